"""What a worker does with one basin's fitted model, and the small handle to its result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from reconstruct.bias_correction.chain import Chain
from reconstruct.core.periods import Observations
from reconstruct.core.records import Dataset, returned_by
from reconstruct.evaluation.disclosure import blurred
from reconstruct.execution.cache import Entry
from reconstruct.models.contract import Model
from reconstruct.pipeline.fit.posterior import PosteriorSets, posterior_members, with_posterior
from reconstruct.pipeline.fit.saved import SavedModel, StoredModel
from reconstruct.pipeline.fit.tasks import Training
from reconstruct.pipeline.study.inputs import Site
from reconstruct.postprocess.postprocessor import Glue, fit_postprocessor
from reconstruct.postprocess.series import Series, apply_series
from reconstruct.sensitivity.settings import SensitivitySettings


@dataclass(frozen=True, eq=False)
class Simulation:
    """A basin's model and its series. `comparison` holds any other runoff that is scored beside it."""

    model: StoredModel
    series: Series
    comparison: Dataset


@dataclass(frozen=True)
class Fit:
    """One basin's fitted model and what it gives on the recipe's forcing, both in the cache."""

    site: Site
    result: Entry
    shared: tuple[Entry, ...]

    def load(self) -> SavedModel:
        return SavedModel.restore(self.result.load(Simulation).model, [part.load() for part in self.shared])

    def series(self) -> Series:
        """Return the release variables."""
        return self.result.load(Simulation).series

    def skill(self, observed: Observations | None = None) -> pd.DataFrame:
        """Give the basin's rows of the skill table, for the site's observations or for others."""
        from reconstruct.postprocess.skill import skill_table

        site, simulation = self.site, self.result.load(Simulation)
        observed = site.observed if observed is None else observed
        return skill_table(simulation.series, site.basin, observed, site.split, simulation.comparison)


def posterior(model: Model, training: Training, settings: SensitivitySettings, seed: int) -> PosteriorSets:
    return posterior_members(training.case(), model, settings, seed)


def simulate(
    site: Site,
    training: Training,
    model: Model,
    fitted: Entry,
    shared: Sequence[Entry],
    posterior: Entry | None,
    correction: Chain,
    glue: Glue,
    restricted: bool,
    seed: int,
) -> Simulation:
    """Run a fitted model through the whole forcing, and post-process its prediction."""
    case = site.case()
    basin, forcing = case.basin, case.forcing
    inputs = {str(name): variable.attrs.get("units", "") for name, variable in forcing.data_vars.items()}
    learnt, parts = (
        fitted.load(returned_by(model.fit)),
        [x.load(returned_by(model.fit_shared)) for x in shared],
    )
    drawn = posterior.load(PosteriorSets) if posterior else None
    prediction = with_posterior(model.predict(basin, forcing, learnt, parts), drawn, model, basin, forcing)
    trained = case.observed.within(training.observed)
    seen = replace(case, observed=blurred(trained) if restricted else trained)
    postprocessor = fit_postprocessor(seen, prediction, correction, glue, seed)
    return Simulation(
        SavedModel(model, basin, inputs, learnt, parts, postprocessor, drawn).stored(),
        apply_series(postprocessor, basin, forcing, prediction, site.split, site.observed),
        prediction[[name for name in prediction if name == "comparison"]],
    )
