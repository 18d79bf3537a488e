"""Two ways to downscale a climate model's variable: bias adjustment of its days, or change factors."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reconstruct.bias_correction.contract import Correction
from reconstruct.climate.change_factors import Run, change_factors
from reconstruct.climate.settings import Years
from reconstruct.climate.years import in_years, repeated, whole_years
from reconstruct.core.periods import Observations, period_bounds

_ADDITIVE = ("tas", "hurs", "ps")
#: A gap between history and a scenario is bridged with this many years from each side.
_BRIDGE_YEARS = 10


def is_additive(name: str, observed: np.ndarray) -> bool:
    """Tell whether a variable changes by differences, and not by ratios."""
    return name in _ADDITIVE or bool((observed < 0).any())


@dataclass(frozen=True)
class Segments:
    """The steps of one simulation, which opens with a lead-in, and the position at which each part begins."""

    time: pd.DatetimeIndex
    baseline: int
    after_baseline: int
    gap: int
    scenario: int

    @property
    def marks(self) -> np.ndarray:
        """0 in history, 1 in the scenario, and -1 in the lead-in and the gap."""
        lengths = np.diff([0, self.baseline, self.gap, self.scenario, len(self.time)])
        return np.repeat(np.array([-1, 0, -1, 1], np.int8), lengths)


@dataclass(frozen=True)
class ChangedObservations:
    """The observed days, moved by the model's change factors."""

    history: Run
    baseline: Years
    additive: bool

    def lay_on(self, rows: np.ndarray, future: Run, segments: Segments) -> None:
        """Change (row, time) values that repeat the baseline's years, in place."""
        # What is left of history after the baseline must not depend on the scenario.
        past, later = slice(segments.after_baseline, segments.gap), slice(segments.gap, None)
        change = np.add if self.additive else np.multiply
        for runs, part in (([self.history], past), ([self.history, future], later)):
            factors = change_factors(runs, self.baseline, segments.time[part], additive=self.additive)
            change(rows[:, part], factors, out=rows[:, part])


class AdjustedModel:
    """Bias adjustment of the model's days, by a correction for each row, fitted over the baseline."""

    def __init__(self, correction: Correction, history: Run, observed: Run, baseline: Years) -> None:
        (sim, self._time), (obs, obs_time) = history, observed
        sim_days, obs_days = in_years(self._time, baseline), in_years(obs_time, baseline)
        sim, time = np.broadcast_to(sim, (len(obs), len(self._time)))[:, sim_days], self._time[sim_days]
        bounds = period_bounds(obs_time[obs_days], "daily")
        self._correction = correction
        self._fits = [
            correction.fit(row, time, Observations(*bounds, target), paired=False)
            for row, target in zip(sim, obs[:, obs_days], strict=True)
        ]
        self._history = self._apply(*history)
        # Ranked among its years alone, the baseline has exactly the observed distribution.
        if sim_days.stop < len(self._time):
            self._history[:, sim_days] = self._apply(sim, time)

    def _apply(self, sim: np.ndarray, time: pd.DatetimeIndex) -> np.ndarray:
        pairs = zip(self._fits, np.broadcast_to(sim, (len(self._fits), len(time))), strict=True)
        return np.stack([self._correction.apply(fitted, row, time) for fitted, row in pairs])

    def lay_on(self, rows: np.ndarray, future: Run, segments: Segments) -> None:
        """Replace all but the lead-in by the history, a bridge over any gap, and the scenario."""
        adjusted, gap = self._apply(*future), segments.time[segments.gap : segments.scenario]
        (first, last), (begins, ends) = whole_years(self._time), whole_years(future[1])
        before = repeated(gap[: len(gap) // 2], self._time, (max(first, last - _BRIDGE_YEARS + 1), last))
        after = repeated(gap[len(gap) // 2 :], future[1], (begins, min(ends, begins + _BRIDGE_YEARS - 1)))
        parts = [self._history, self._history[:, before], adjusted[:, after], adjusted]
        rows[:, segments.baseline :] = np.hstack(parts)
