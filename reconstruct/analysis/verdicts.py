"""Tests of change that carry the reconstruction's own error, and what a gauge says of each.

A change is set beside the gauge on all years that both have, training and test years alike. Two changes
match if they go the same way and neither is more than twice the other.

- ``confirmed``: the gauge's change matches both the simulated and the published one. Or neither is
  significant, and they differ by less than half the standard deviation of the years. It takes 15 gauged
  years, and half of the tested years on each side of a shift.
- ``contradicted``: they do not match, and one of them or their difference has p < 0.05. It takes ten gauged
  years, with five on each side of a shift.
- ``unverified``: all other cases. A gauge of monthly or ten-day means says nothing of the daily `max_m3s` and
  `min_m3s`.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special

from reconstruct.analysis.persistence import Yearly, least_squares
from reconstruct.analysis.settings import MINIMUM_YEARS
from reconstruct.analysis.trends import change_point, compare_periods, trend
from reconstruct.evaluation.intervals import central_range

CONFIRMED, CONTRADICTED, UNVERIFIED = "confirmed", "contradicted", "unverified"

#: The level of the tests on the gauged years. Each basin is judged alone, so it is not adjusted.
_ALPHA = 0.05
#: To say anything of a shift, a gauge needs this many years on each side of it.
_FEWEST_EACH_SIDE = 5
#: To confirm, it needs this many years, and this share of the tested years on each side.
_FEWEST_TO_CONFIRM, _SHARE_TO_CONFIRM = 15, 0.5
#: Two changes are as good as equal if they differ by less than this share of the years' standard deviation.
_NEGLIGIBLE = 0.5

#: The cells of one row of a table.
Row = dict[str, Any]


@dataclass(frozen=True)
class _Change:
    """A slope or a shift, and its two-sided p-value."""

    size: float
    p: float

    @classmethod
    def fit(cls, series: Yearly, pattern: np.ndarray, persistent: bool = True) -> Self:
        """Regress on `pattern`, which is the years or a step. `persistent` errors are taken as AR(1)."""
        design = np.column_stack([pattern - pattern.mean(), np.ones(len(series))])
        (size, _), residuals = least_squares(design, series.values)
        rho = series.persistence(residuals, 2) if persistent else 0.0
        independent = max(len(series) * (1 - rho) / (1 + rho) - 2, 3)
        error = np.sqrt(residuals @ residuals / independent / (design[:, 0] @ design[:, 0]))
        floor = 1e-9 * np.abs(series.values).max() + 1e-300
        return cls(float(size), float(2 * special.stdtr(independent, -abs(size) / max(error, floor))))

    def matches(self, other: "_Change") -> bool:
        """Tell whether both go the same way, and neither is over twice the other."""
        return abs(self.size - other.size) <= max(abs(self.size), abs(other.size)) / 2


@dataclass(frozen=True)
class _Uncertainty:
    """A change's p-value with the reconstruction's error, and its 90% range among the realisations."""

    p: float = np.nan
    lower: float = np.nan
    upper: float = np.nan


@dataclass(frozen=True)
class _GaugeCheck:
    """The verdict, and the change on the gauged years: at the gauge, and in the reconstruction."""

    verdict: str = UNVERIFIED
    gauged_years: int = 0
    observed: float = np.nan
    simulated: float = np.nan


@dataclass(frozen=True, eq=False)
class Evidence:
    """One variable's yearly values: in each of the `realisations`, and at the gauge, with NaN for its gaps.

    The tests are made on the `mean` of the realisations, and each gives one row of its table.
    """

    years: np.ndarray
    realisations: np.ndarray
    observed: np.ndarray

    @classmethod
    def of(cls, years: np.ndarray, realisations: np.ndarray, observed: pd.Series | None) -> Self:
        whole = np.isfinite(realisations).all(axis=0)
        gauged = pd.Series(observed, dtype=float).reindex(years[whole])
        return cls(years[whole], realisations[:, whole], gauged.to_numpy())

    @property
    def mean(self) -> pd.Series:
        """The realisations' mean, at the level of their median. A wide bias in log flow would raise it."""
        levels = self.realisations.sum(axis=1)
        scale = np.median(levels) / levels.mean() if levels.any() else 1
        return pd.Series(scale * self.realisations.mean(axis=0), self.years)

    def trend(self) -> Row:
        line = trend(mean := self.mean)
        row = {"mean": mean.mean(), **asdict(line)}
        return row | self._judged(_Change(line.slope_per_year, line.p), [np.ones(len(self.years), bool)])

    def change_point(self) -> Row:
        shift = change_point(self.mean)
        after = self.years >= (shift.year or 0)
        return asdict(shift) | self._judged(
            _Change(shift.mean_after - shift.mean_before, shift.p), [~after, after]
        )

    def periods(self, periods: Sequence[tuple[int, int]]) -> list[Row]:
        rows = []
        for change in compare_periods(self.mean, periods):
            spans = (map(int, name.split("-")) for name in (change.earlier, change.later))
            sides = [(self.years >= first) & (self.years <= last) for first, last in spans]
            rows.append(
                asdict(change)
                | self._judged(_Change(change.mean_later - change.mean_earlier, change.p), sides)
            )
        return rows

    def _judged(self, change: _Change, sides: list[np.ndarray]) -> Row:
        """Judge a change. `sides` marks the years of a slope, or those before and after a shift."""
        pattern = (self.years if len(sides) == 1 else sides[1]).astype(float)
        if np.isnan(change.p):
            return vars(_Uncertainty()) | vars(_GaugeCheck())
        uncertainty = self._uncertainty(change, np.any(sides, axis=0), pattern)
        return vars(uncertainty) | vars(self._gauge_check(change, sides, pattern))

    def _uncertainty(self, change: _Change, tested: np.ndarray, pattern: np.ndarray) -> _Uncertainty:
        centred = pattern[tested] - pattern[tested].mean()
        sizes = self.realisations[:, tested] @ centred / (centred @ centred)
        errors = sizes - sizes.mean()
        p = change.p
        # Sen's slope is zero where most years are dry.
        if len(errors) > 1 and (size := change.size or sizes.mean()) and p < 1:
            # The test's p-value implies a standard error, to which the realisations' spread is added.
            chance = size / special.ndtri(max(p, 1e-300) / 2)
            p = float(2 * special.ndtr(-abs(size) / np.hypot(chance, errors.std(ddof=1))))
        return _Uncertainty(p, *(change.size + central_range(errors)))

    def _gauge_check(self, change: _Change, sides: list[np.ndarray], pattern: np.ndarray) -> _GaugeCheck:
        gauged_sides = np.array(sides) & np.isfinite(self.observed)
        shared, counts = gauged_sides.any(axis=0), gauged_sides.sum(axis=1)
        if shared.sum() < MINIMUM_YEARS or counts.min() < _FEWEST_EACH_SIDE:
            return _GaugeCheck(gauged_years=int(shared.sum()))
        years, pattern, obs = self.years[shared], pattern[shared], self.observed[shared]
        sim = self.mean.to_numpy()[shared]
        simulated, observed = (_Change.fit(Yearly(years, values), pattern) for values in (sim, obs))
        # An error that persists is what makes a false trend, so here persistence excuses nothing.
        difference = _Change.fit(Yearly(years, sim - obs), pattern, persistent=False)
        no_change = (
            min(change.p, observed.p) >= _ALPHA
            and abs(difference.size) * np.ptp(pattern) <= _NEGLIGIBLE * obs.std()
        )
        verdict = UNVERIFIED
        if no_change or (observed.matches(simulated) and observed.matches(change)):
            enough = (
                len(years) >= _FEWEST_TO_CONFIRM
                and (counts >= _SHARE_TO_CONFIRM * np.sum(sides, axis=1)).all()
            )
            verdict = CONFIRMED if enough else UNVERIFIED
        elif not observed.matches(simulated) and min(simulated.p, observed.p, difference.p) < _ALPHA:
            verdict = CONTRADICTED
        return _GaugeCheck(verdict, len(years), observed.size, simulated.size)
