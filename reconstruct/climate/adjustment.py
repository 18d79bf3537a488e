"""Two ways to lay a climate model's variable on a basin: adjusting its days, or changing observed ones."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from reconstruct.bias_correction.contract import Correction
from reconstruct.climate.change_factors import Run, change_factors
from reconstruct.climate.settings import Years
from reconstruct.climate.years import day_after, in_years, repeated, whole_years
from reconstruct.core.periods import Observations, period_bounds

_ADDITIVE = ("tas", "hurs", "ps")
#: A gap between history and a scenario is bridged with this many years from each side.
_BRIDGE_YEARS = 10


def is_additive(name: str, observed: np.ndarray) -> bool:
    """Tell whether a variable changes by differences, and not by ratios."""
    return name in _ADDITIVE or bool((observed < 0).any())


@dataclass(frozen=True)
class Timeline:
    """The steps of one simulation, which opens with a lead-in, and the position at which each part begins."""

    time: pd.DatetimeIndex
    baseline: int
    after_baseline: int
    gap: int
    scenario: int

    @classmethod
    def of(
        cls, time: pd.DatetimeIndex, baseline: Years, past: pd.DatetimeIndex, begins: pd.Timestamp
    ) -> Self:
        """`past` is the historical run's axis, and `begins` the scenario's first step."""
        usual = in_years(time, baseline)
        return cls(time, usual.start, usual.stop, *time.searchsorted([day_after(past), begins]))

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

    def lay_on(self, rows: np.ndarray, future: Run, line: Timeline) -> None:
        """Change (row, time) values that repeat the baseline's years, in place."""
        # What is left of history after the baseline must not depend on the scenario.
        parts = (
            ([self.history], slice(line.after_baseline, line.gap)),
            ([self.history, future], slice(line.gap, None)),
        )
        change = np.add if self.additive else np.multiply
        for runs, part in parts:
            factors = change_factors(runs, self.baseline, line.time[part], additive=self.additive)
            change(rows[:, part], factors, out=rows[:, part])


class AdjustedModel:
    """The model's own days, with a correction for each row that is fitted over the baseline."""

    def __init__(self, correction: Correction, history: Run, observed: Run, baseline: Years) -> None:
        (sim, self._time), (obs, seen) = history, observed
        own, usual = in_years(self._time, baseline), in_years(seen, baseline)
        bounds = period_bounds(seen[usual], "daily")
        self._correction = correction
        self._states = [
            correction.fit(row[own], self._time[own], Observations(*bounds, target[usual]), paired=False)
            for row, target in zip(np.broadcast_to(sim, (len(obs), sim.shape[1])), obs, strict=True)
        ]
        self._history = self._apply(history)
        # Ranked among its own years alone, the baseline has exactly the observed distribution.
        if own.stop < len(self._time):
            self._history[:, own] = self._apply((sim[:, own], self._time[own]))

    def _apply(self, run: Run) -> np.ndarray:
        values, time = run
        pairs = zip(self._states, np.broadcast_to(values, (len(self._states), len(time))), strict=True)
        return np.stack([self._correction.apply(state, row, time) for state, row in pairs])

    def lay_on(self, rows: np.ndarray, future: Run, line: Timeline) -> None:
        """Replace all but the lead-in by the history, a bridge over any gap, and the scenario."""
        adjusted, gap = self._apply(future), line.time[line.gap : line.scenario]
        (first, last), (begins, ends) = whole_years(self._time), whole_years(future[1])
        before = repeated(gap[: len(gap) // 2], self._time, (max(first, last - _BRIDGE_YEARS + 1), last))
        after = repeated(gap[len(gap) // 2 :], future[1], (begins, min(ends, begins + _BRIDGE_YEARS - 1)))
        parts = [self._history, self._history[:, before], adjusted[:, after], adjusted]
        rows[:, line.baseline :] = np.hstack(parts)
