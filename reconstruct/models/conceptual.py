"""A model made of a simulator alone: the mean of several calibrations, each blind to some years."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from reconstruct.core.basin import Basin, Case
from reconstruct.core.periods import Observations, Period, span
from reconstruct.core.records import Dataset, build, returned_by
from reconstruct.core.seeds import generator
from reconstruct.core.simulator import Simulator
from reconstruct.models.contract import Model
from reconstruct.models.folds import Folds

#: One calibration reads at most this many observed days. A longer record is shared out among them.
_STRETCH_DAYS = 7305


@dataclass(frozen=True, eq=False)
class Calibration:
    """A simulator's calibrated parameter sets, one for each fold and criterion.

    Attributes
    ----------
    description
        What `Conceptual.describe` gave, as a record or as its plain data.
    names, parameters
        The free parameters, and their values as (set, parameter).
    left_out, member_nse : (set,)
        The fold that each set did not see, and its score there.
    """

    description: Any
    names: list[str]
    parameters: np.ndarray
    folds: Folds
    left_out: np.ndarray
    member_nse: np.ndarray


def _stretch(observed: Observations, position: float) -> Observations:
    """Take one calibration's part of a long record: its start at `position` 0, and its end at 1."""
    days = np.cumsum(observed.days)
    skipped = position * (days[-1] - _STRETCH_DAYS)
    return (
        observed
        if days[-1] <= _STRETCH_DAYS
        else observed[(days > skipped) & (days <= skipped + _STRETCH_DAYS)]
    )


class Conceptual(Model):
    """Calibrate a simulator once for each fold and criterion. Subclasses say which simulator.

    Attributes
    ----------
    folds
        Each calibration leaves out one of this many sets of training years, and is scored on it.
    criteria
        The scores that each fold is calibrated to. NSE favours floods, and NSE of square roots favours the
        other days.
    runs
        The number of simulations in each calibration.
    search
        Differential evolution (JADE), or four rounds of SUFI-2.
    """

    revision = 1
    #: Whether the simulator may be started on any day of the forcing.
    starts_anywhere: ClassVar[bool] = False

    folds: int = Field(5, ge=2, le=32)
    criteria: tuple[Literal["nse", "nse_sqrt", "kge", "rmse"], ...] = Field(("nse", "nse_sqrt"), min_length=1)
    runs: int = Field(4000, ge=64)
    search: Literal["evolution", "sufi2"] = "evolution"

    def describe(self, case: Case) -> Any:
        """Return a record of what `build` needs beside the basin and its forcing, to save with the model."""

    def restored(self, description: Any) -> Any:
        """Make the record that `describe` returns from its plain data."""
        return build(returned_by(self.describe), description)

    def build(self, basin: Basin, forcing: Dataset, period: Period | None, description: Any) -> Simulator:
        """Set up the simulator. `description` is from `describe`, or None before any fit."""
        raise NotImplementedError

    def simulator(self, basin: Basin, forcing: Dataset, period: Period | None = None) -> Simulator:
        """Set up the uncalibrated simulator.

        Parameters
        ----------
        basin : Basin
        forcing : xarray.Dataset
            Daily forcing by elevation band, as in `Case.forcing`.
        period : (date, date), optional
            The days to give. By default, all of the forcing.

        Returns
        -------
        Simulator
            A function from parameter sets to runoff in mm/day.
        """
        return self.build(basin, forcing, period, None)

    def calibrate(
        self, simulator: Simulator, observed: Observations, criterion: str, rng: np.random.Generator
    ) -> np.ndarray:
        """Return the best parameter set that the search finds."""
        from reconstruct.calibration.evolution import differential_evolution
        from reconstruct.calibration.objectives import Objective
        from reconstruct.calibration.sufi2 import sufi2_search

        search = sufi2_search if self.search == "sufi2" else differential_evolution
        return search(Objective(simulator, observed, criterion), simulator.space, rng, self.runs)[0][0]

    def prepare(self, case: Case, seed: int, base: Any = None) -> Calibration:
        description = self.describe(case)
        simulator = self.build(case.basin, case.forcing, span(case.observed), description)
        observed = case.observed.on_axis(simulator.time)
        folds = Folds.of(observed, self.folds)
        left_out = np.repeat(np.arange(self.folds), len(self.criteria))
        best = []
        for i, fold in enumerate(left_out.tolist()):
            criterion = self.criteria[i % len(self.criteria)]
            stretch, shortened = _stretch(observed, i / (len(left_out) - 1)), simulator
            if stretch is not observed:
                shortened = self.build(case.basin, case.forcing, span(stretch), description)
            rng = generator(seed, case.basin.id, "calibration", fold, criterion)
            best.append(self.calibrate(shortened, stretch[folds.at(stretch.start) != fold], criterion, rng))
        sets = np.stack(best)
        member_nse = folds.validation_nse(simulator(sets), left_out, simulator.time, observed)
        return Calibration(description, simulator.space.names, sets, folds, left_out, member_nse)

    def fit(self, case: Case, prepared: Calibration, shared: Sequence[Any], seed: int) -> Calibration:
        return prepared

    def details(self, basin: Basin, forcing: Dataset, fitted: Calibration) -> Dataset:
        """Run every calibrated set through the whole forcing."""
        return self.build(basin, forcing, None, self.restored(fitted.description)).details(fitted.parameters)

    def drift(self, basin: Basin, forcing: Dataset, fitted: Calibration, runoff: np.ndarray) -> np.ndarray:
        """Return the part of `runoff`, (set, time), that is due to slow changes of the basin itself.

        A short record cannot teach a network these, so they are added to its flow.
        """
        return np.zeros_like(runoff)

    def steady_runoff(self, basin: Basin, forcing: Dataset, fitted: Calibration) -> np.ndarray:
        """Run every calibrated set without the `drift`, giving (set, time)."""
        runoff = self.build(basin, forcing, None, self.restored(fitted.description))(fitted.parameters)
        return runoff - self.drift(basin, forcing, fitted, runoff)

    def network_inputs(self, details: Dataset, fitted: Calibration, scale: float) -> dict[str, np.ndarray]:
        """Say what a network reads of `details`, as (set, time). `scale` is a typical flow, in mm/day."""
        daily = {str(name): array for name, array in details.items() if array.dims == ("set", "time")}
        return {name: np.arcsinh(array.to_numpy() / scale) for name, array in daily.items()}

    def predict(self, basin: Basin, forcing: Dataset, fitted: Calibration, shared: Sequence[Any]) -> Dataset:
        from reconstruct.models.prediction import prediction, water_sources

        details = self.details(basin, forcing, fitted)
        members, time = details["runoff"].to_numpy(), details.indexes["time"]
        held_out = fitted.folds.held_out(members, fitted.left_out, time)
        runoff = prediction(time, members.mean(axis=0), held_out, members, fitted.member_nse)
        return runoff.merge(water_sources(details))


def simulator_of(model: Model) -> Conceptual | None:
    """Return the model itself if it is a simulator, or else the simulator that feeds its networks, if any."""
    part = getattr(model, "base", model)
    return part if isinstance(part, Conceptual) else None
