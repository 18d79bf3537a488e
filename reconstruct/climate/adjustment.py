"""Three ways to downscale a climate model's variable: adjust its days or its months, or take its changes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reconstruct.bias_correction.contract import LARGEST_FACTOR, Correction
from reconstruct.climate.change_factors import Run, change_factors
from reconstruct.climate.settings import Years
from reconstruct.climate.years import day_after, in_years, repeated, whole_years
from reconstruct.core.periods import Observations, axis_step, monthly_means, period_bounds

_ADDITIVE = ("tas", "hurs", "ps")
#: A gap between history and a scenario is bridged with this many years from each side.
_BRIDGE_YEARS = 10


def is_additive(name: str, observed: np.ndarray) -> bool:
    """Tell whether a variable changes by differences, and not by ratios."""
    return name in _ADDITIVE or bool((observed < 0).any())


def by_months(run: Run) -> Run:
    months, means = monthly_means(*run)
    return means, pd.DatetimeIndex(months)


@dataclass(frozen=True)
class ChangedObservations:
    """The observed days, moved by the model's change factors."""

    history: Run
    calibration: Years
    additive: bool

    def lay_on(self, rows: np.ndarray, time: pd.DatetimeIndex, future: Run) -> None:
        """Change observed (row, time) values after the calibration years, in place."""
        # What is left of history must not depend on the scenario.
        end = time.searchsorted(day_after(self.history[1]))
        past, later = slice(in_years(time, self.calibration).stop, end), slice(end, None)
        change = np.add if self.additive else np.multiply
        for runs, part in (([self.history], past), ([self.history, future], later)):
            factors = change_factors(runs, self.calibration, time[part], additive=self.additive)
            change(rows[:, part], factors, out=rows[:, part])


class AdjustedModel:
    """Bias adjustment of the model's own steps, by a correction for each row."""

    def __init__(self, correction: Correction, history: Run, observed: Run, calibration: Years) -> None:
        (sim, self._time), (obs, obs_time) = history, observed
        sim_steps, obs_steps = in_years(self._time, calibration), in_years(obs_time, calibration)
        sim, time = np.broadcast_to(sim, (len(obs), len(self._time)))[:, sim_steps], self._time[sim_steps]
        bounds = period_bounds(obs_time[obs_steps], axis_step(obs_time))
        self._correction = correction
        self._fits = [
            correction.fit(row, time, Observations(*bounds, target), paired=False)
            for row, target in zip(sim, obs[:, obs_steps], strict=True)
        ]
        self._history = self._apply(*history)
        # Ranked among themselves alone, the calibration years have the observed distribution.
        if len(time) < len(self._time):
            self._history[:, sim_steps] = self._apply(sim, time)

    def _apply(self, sim: np.ndarray, time: pd.DatetimeIndex) -> np.ndarray:
        pairs = zip(self._fits, np.broadcast_to(sim, (len(self._fits), len(time))), strict=True)
        return np.stack([self._correction.apply(fitted, row, time) for fitted, row in pairs])

    def adjusted(self, future: Run) -> np.ndarray:
        """Return the history, a bridge over any gap, and the scenario, as (row, step)."""
        step = "D" if axis_step(self._time) == "daily" else "MS"
        scenario, gap = self._apply(*future), pd.date_range(self._time[-1], future[1][0], freq=step)[1:-1]
        (first, last), (begins, ends) = whole_years(self._time), whole_years(future[1])
        before = repeated(gap[: len(gap) // 2], self._time, (max(first, last - _BRIDGE_YEARS + 1), last))
        after = repeated(gap[len(gap) // 2 :], future[1], (begins, min(ends, begins + _BRIDGE_YEARS - 1)))
        return np.hstack([self._history, self._history[:, before], scenario[:, after], scenario])


def analogue_years(pr: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Find, for each month, the observed year whose same calendar month had the most similar precipitation.

    Both are monthly from a January, and years count from 0. The nearest ratio wins, so that a month with
    any rain is never given a dry one.

    >>> analogue_years(np.array([0.0, 0.2, 9.0]), np.repeat([0.0, 2.0, 8.0], 12))
    array([0, 1, 2])
    """
    candidates = observed.reshape(-1, 12)[:, np.arange(len(pr)) % 12]
    return np.abs(np.log((candidates + 1e-9) / (pr + 1e-9))).argmin(axis=0)


def match_months(rows: np.ndarray, month: np.ndarray, means: np.ndarray, additive: bool) -> None:
    """Shift or scale (row, step) values in place, so that each step's `month` has the given (row, month)."""
    _, first, steps = np.unique(month, return_index=True, return_counts=True)
    present = np.add.reduceat(rows, first, axis=1) / steps
    if additive:
        rows += (means - present).repeat(steps, axis=1)
    else:
        rows *= np.minimum(means / (present + 1e-30), LARGEST_FACTOR).repeat(steps, axis=1)
