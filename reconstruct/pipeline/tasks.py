"""What a worker does with one basin's fitted model, and the small handle to its result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import pandas as pd

from reconstruct.bias_correction.chain import Chain
from reconstruct.core.basin import Case
from reconstruct.core.periods import Period
from reconstruct.core.state import State
from reconstruct.models.contract import Model
from reconstruct.pipeline.cache import Entry
from reconstruct.pipeline.codec import dataset_from, dataset_state, frame_from, frame_state
from reconstruct.pipeline.inputs import Site
from reconstruct.pipeline.saved import SavedModel
from reconstruct.pipeline.training import Training
from reconstruct.sensitivity.settings import SensitivitySettings

if TYPE_CHECKING:
    from reconstruct.pipeline.series import Series


@dataclass(frozen=True)
class Fit:
    """One basin's fitted model and what it gives on the recipe's forcing, both in the cache."""

    site: Site
    result: Entry
    shared: tuple[Entry, ...]

    def load(self) -> SavedModel:
        return SavedModel.from_state(self.result.load()["model"], [part.load() for part in self.shared])

    def series(self) -> "Series":
        """Return the release variables."""
        from reconstruct.pipeline.series import Series

        saved = self.result.load()
        daily = saved["daily"] and dataset_from(saved["daily"])
        return Series(daily, dataset_from(saved["monthly"]), dataset_from(saved["annual"]))

    def skill(self) -> pd.DataFrame:
        """Return the basin's rows of the skill table."""
        return frame_from(self.result.load()["skill"])


def posterior(model: Model, training: Training, settings: SensitivitySettings, seed: int) -> State:
    from reconstruct.pipeline.posterior import posterior_members

    return posterior_members(training.case(), model, settings, seed)


def simulate(
    site: Site,
    training: Training,
    model: Model,
    fitted: Entry,
    shared: Sequence[Entry],
    posterior: Entry | None,
    correction: Chain,
    glue: Literal["weighted", "paper"],
    period: Period,
    seed: int,
) -> State:
    """Run a fitted model through the whole forcing, then correct, band and score it."""
    from reconstruct.pipeline.series import SeriesSettings, apply_series, fit_series
    from reconstruct.pipeline.skill import skill_table

    case = site.case()
    basin, forcing = case.basin, case.forcing
    inputs = {str(name): variable.attrs.get("units", "") for name, variable in forcing.data_vars.items()}
    parts = [part.load() for part in shared]
    saved = SavedModel(
        model, basin, inputs, fitted.load(), parts, {}, posterior.load() if posterior else None
    )
    prediction = saved.simulate(forcing)
    seen = Case(basin, forcing, case.observed.within(training.observed))
    corrected = fit_series(seen, prediction, SeriesSettings(correction=correction, glue=glue), seed)
    series = apply_series(corrected, basin, forcing, prediction, site.split, site.observed).between(period)
    return {
        "model": replace(saved, series=corrected).to_state(),
        "daily": None if series.daily is None else dataset_state(series.daily),
        "monthly": dataset_state(series.monthly),
        "annual": dataset_state(series.annual),
        "skill": frame_state(skill_table(series, basin, site.observed, site.split, prediction)),
    }
