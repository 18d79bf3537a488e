"""Running each basin's fitted model through all of its forcing, and post-processing the prediction."""

from dataclasses import dataclass, replace

import pandas as pd

from reconstruct.bias_correction.chain import Chain
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations, Period
from reconstruct.core.records import Dataset, returned_by
from reconstruct.evaluation.disclosure import blurred
from reconstruct.execution.cache import Entry
from reconstruct.execution.stages import Outcome
from reconstruct.models.contract import Model
from reconstruct.pipeline.fit.due import FitPlan
from reconstruct.pipeline.fit.posterior import PosteriorSets, posterior_members, with_posterior
from reconstruct.pipeline.fit.saved import SavedModel, StoredModel
from reconstruct.pipeline.fit.stages import Fitted, fit_basins
from reconstruct.pipeline.fit.tasks import TrainingSet
from reconstruct.pipeline.study.inputs import Site
from reconstruct.pipeline.study.study import NEEDS_GAUGES, Study
from reconstruct.postprocess.postprocessor import Glue, fit_postprocessor
from reconstruct.postprocess.series import Series
from reconstruct.postprocess.ungauged import ungauged_postprocessor
from reconstruct.sensitivity.settings import SAMPLING_REVISION, SensitivitySettings


@dataclass(frozen=True, eq=False)
class Simulation:
    """A basin's model and its series.

    `comparison` holds any other runoff that is scored beside it. `pretrained` and `unlike_training` are what
    `Model.pretrained_years` and `Model.unlike_training` say of the basin.
    """

    model: StoredModel
    series: Series
    comparison: Dataset
    pretrained: list[Period]
    unlike_training: list[str]

    def skill(self, site: Site, observed: Observations) -> pd.DataFrame:
        """Give the basin's rows of the skill table."""
        from reconstruct.postprocess.skill import skill_table

        return skill_table(self.series, site.basin, observed, site.split, self.comparison, self.pretrained)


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
        observed = self.site.observed if observed is None else observed
        return self.result.load(Simulation).skill(self.site, observed)


def simulate_study(study: Study, final: bool = False) -> Outcome[Fit]:
    """Fit the recipe's model as far as that is due, and simulate every basin. `final` trains on all years."""
    return simulate_basins(fit_basins(FitPlan(study, final)))


def simulate_gauged(study: Study) -> Outcome[Fit]:
    """Like `simulate_study`, for work that judges a model on its training years, which needs a gauge."""
    if not (sites := study.gauged):
        raise InputError(NEEDS_GAUGES)
    return simulate_basins(fit_basins(FitPlan(study, sites=sites.values())))


def simulate_basins(fitted: Fitted) -> Outcome[Fit]:
    """Simulate the basins that were fitted. The outcome has the failures of the fit too."""
    study, trainings = fitted.plan.study, fitted.plan.trainings
    shared = {name: () if trainings[name].site.ungauged else tuple(fitted.shared) for name in fitted.basins}
    recipe, common = study.recipe, {"model": study.recipe.model, "seed": study.recipe.seed}
    sampled = [name for name in fitted.plan.gauged if name in fitted.basins and recipe.members == "posterior"]
    to_sample = {
        name: {"training": trainings[name], "settings": recipe.sensitivity, **common} for name in sampled
    }
    drawn = study.runner.map("posterior", _draw_posterior, to_sample, SAMPLING_REVISION)
    jobs = {
        name: {
            "site": trainings[name].site,
            "training": trainings[name],
            "fitted": _FittedModel(fitted.plan.model, entry, shared[name], drawn.done.get(name)),
            "correction": recipe.correction,
            "glue": recipe.glue,
            "restricted": study.gauges[name].restricted,
            "seed": recipe.seed,
        }
        for name, entry in fitted.basins.items()
        if name not in drawn.failed
    }
    outcome = study.map("simulation", _simulate, jobs)
    fits = {name: Fit(trainings[name].site, entry, shared[name]) for name, entry in outcome.done.items()}
    return Outcome(fits, dict(sorted((fitted.failed | drawn.failed | outcome.failed).items())))


def _draw_posterior(
    model: Model, training: TrainingSet, settings: SensitivitySettings, seed: int
) -> PosteriorSets:
    return posterior_members(training.case(), model, settings, seed)


@dataclass(frozen=True)
class _FittedModel:
    """A model with all that it has learnt for one basin, as handles that a worker loads."""

    model: Model
    fitted: Entry
    shared: tuple[Entry, ...]
    posterior: Entry | None


def _simulate(
    site: Site,
    training: TrainingSet,
    fitted: _FittedModel,
    correction: Chain,
    glue: Glue,
    restricted: bool,
    seed: int,
) -> Simulation:
    """Predict a site's runoff, then learn from the model's `training` days how to post-process it."""
    case, model = site.case(), fitted.model
    basin, forcing, observed = case.basin, case.forcing, case.observed.within(training.observed)
    learnt = fitted.fitted.load(returned_by(model.fit))
    shared = [part.load(returned_by(model.fit_shared)) for part in fitted.shared]
    drawn = fitted.posterior.load(PosteriorSets) if fitted.posterior else None
    prediction = with_posterior(model.predict(basin, forcing, learnt, shared), drawn, model, basin, forcing)

    if site.ungauged:
        postprocessor = ungauged_postprocessor(training.case(), prediction, seed)
    else:
        seen = replace(case, observed=blurred(observed) if restricted else observed)
        postprocessor = fit_postprocessor(seen, prediction, correction, glue, seed)

    units = {str(name): variable.attrs.get("units", "") for name, variable in forcing.data_vars.items()}
    saved = SavedModel(
        model, replace(basin, downstream=""), units, learnt, shared, postprocessor, drawn, site.ungauged
    )
    return Simulation(
        saved.stored(),
        saved.postprocess(forcing, prediction, site.split, site.observed),
        prediction[[name for name in prediction if name == "comparison"]],
        model.pretrained_years(basin),
        model.unlike_training(basin, forcing),
    )
