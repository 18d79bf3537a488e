"""Quantile delta mapping: a model takes on the observed distribution and keeps its own change."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import Field

from reconstruct.bias_correction import contract
from reconstruct.bias_correction.contract import FEWEST_VALUES, LARGEST_FACTOR, Correction
from reconstruct.bias_correction.mapping import bin_edges, bin_means
from reconstruct.climate.settings import CLIMATE_YEARS
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations, as_days
from reconstruct.evaluation.climatology import month_of

#: This share of the mean is added to both terms of a ratio, so that drizzle cannot change a hundredfold.
TRACE = 0.02
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class Distribution:
    """One calendar month's `quantiles` at some `levels`, its `mean`, and its share of `dry` days."""

    levels: np.ndarray
    quantiles: np.ndarray
    mean: float
    dry: float


@dataclass(frozen=True, eq=False)
class MonthlyDistributions:
    """The model's and the observed distributions, January first, and the amount that counts as a `trace`."""

    sim: list[Distribution]
    obs: list[Distribution]
    trace: float


class QuantileDeltaMapping(Correction):
    """Give each value the observed quantile of its rank, changed as much as the model's own quantile has.

    For a value x at probability p among its calendar month's values in the years around it, the result is
    ``obs(p) * x / sim(p)``, or ``obs(p) + x - sim(p)`` if `additive` (Cannon, Sobie and Murdock, 2015).
    Changes in the quantiles of an amount need not add up to the change in its mean, which is what rivers
    feel, so each month is then scaled to keep that too.

    Unlike a correction of flow, it reads the years around each value.

    Parameters
    ----------
    additive
        Keep changes as differences, as for temperature, and not as ratios.
    window
        The years among which a value is ranked. The window moves by a third of its length at a time.

    Examples
    --------
    A model that is 3 degC too cold, and half as variable as it should be, keeps its warming of 4 degC.

    >>> time = pd.date_range("1985-01-01", "2014-12-31")
    >>> obs = np.random.default_rng(0).normal(10, 4, len(time))
    >>> sim, mapping = obs / 2 + 2, QuantileDeltaMapping(additive=True)
    >>> fitted = mapping.fit(sim, time, Observations.from_series(pd.Series(obs, time)), paired=False)
    >>> future = mapping.apply(fitted, sim + 4, time)
    >>> round(float(future.mean() - obs.mean()), 1), round(float(future.std() / obs.std()), 1)
    (4.0, 1.0)
    """

    additive: bool = False
    window: int = Field(CLIMATE_YEARS, ge=3)

    def fit(
        self, sim: np.ndarray, time: pd.DatetimeIndex, obs: Observations, *, paired: bool = True
    ) -> MonthlyDistributions:
        """Learn each calendar month's modelled and observed distribution.

        Parameters
        ----------
        sim : (time,)
            The model's baseline, in the unit of `obs`. NaN is left out.
        time
            Its gap-free daily or monthly axis.
        obs
            The observed baseline.
        paired
            False for a climate model, whose days are not the observed days.

        Returns
        -------
        MonthlyDistributions

        Raises
        ------
        InputError
            If a calendar month has fewer than five values, or an amount is negative.
        """
        pair = contract.samples(sim, time, obs, paired)
        if not self.additive:
            contract.refuse_negative(*pair)
        calendars = [month_of(sample.start) for sample in pair]
        fitted = MonthlyDistributions([], [], TRACE * pair[0].value.mean() + 1e-30)
        for month in range(12):
            samples = [sample.value[months == month] for sample, months in zip(pair, calendars, strict=True)]
            if (count := min(map(len, samples))) < FEWEST_VALUES:
                raise InputError(
                    f"quantile delta mapping needs {FEWEST_VALUES} values in every calendar month, and month "
                    f"{month + 1} has {count}; give longer series"
                )
            edges = bin_edges(count)
            levels = (edges[1:] + edges[:-1]) / 2
            for values, side in zip(samples, (fitted.sim, fitted.obs), strict=True):
                dry = np.mean(values == 0)
                side.append(Distribution(levels, bin_means(values, edges), values.mean(), dry))
        return fitted

    def apply(self, fitted: MonthlyDistributions, sim: np.ndarray, time: pd.DatetimeIndex) -> np.ndarray:
        """Adjust a run of the model, of any years.

        Parameters
        ----------
        fitted
            What `fit` returned.
        sim : (..., time)
            Values in the unit of the fit.
        time
            Their dates, in order.

        Returns
        -------
        numpy.ndarray
            The adjusted values, of the same shape. NaN stays NaN.
        """
        sim = np.asarray(sim, np.float64)
        if sim.ndim > 1:
            return np.stack([self.apply(fitted, row, time) for row in sim])
        if not self.additive:
            sim = np.maximum(sim, 0)
        days = as_days(time)
        years, months = np.divmod(days.astype("datetime64[M]").astype(int), 12)
        # Ties, such as dry days, are ranked in a scattered order: by date, late years would be wetter.
        ranked = sim + 1e-6 * fitted.trace * (days.astype(int) * _GOLDEN % 1)
        corrected, known = np.full(len(sim), np.nan), np.isfinite(sim)
        for month in range(12):
            at = np.flatnonzero((months == month) & known)
            for around, kept in self._windows(years[at]):
                windows = at[around]
                values = _detrended(ranked[windows], years[windows]) if self.additive else ranked[windows]
                order = np.argsort(values)
                ordered, kept = (np.take_along_axis(part, order, 1) for part in (windows, kept))
                mapped = self._mapped(sim[ordered], fitted.sim[month], fitted.obs[month], fitted.trace)
                corrected[ordered[kept]] = mapped[kept]
        return corrected

    def _windows(self, years: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield windows of one length as (window, position), and mark what each corrects.

        At the ends, windows lie off centre.
        """
        if not len(years):
            return
        first, after, step = years[0], years[-1] + 1, self.window // 3
        starts = np.arange(first, after, step if after - first > self.window else self.window)
        lows = np.clip(starts - step, first, max(after - self.window, first))
        bounds = np.column_stack([lows, lows + self.window, starts, np.r_[starts[1:], after]])
        edges = years.searchsorted(bounds)
        edges = edges[edges[:, 2] < edges[:, 3]]
        lengths = edges[:, 1] - edges[:, 0]
        for length in set(lengths):
            low, _, start, stop = edges[lengths == length].T[..., None]
            around = low + np.arange(length)
            yield around, (around >= start) & (around < stop)

    def _mapped(self, ordered: np.ndarray, sim: Distribution, obs: Distribution, trace: float) -> np.ndarray:
        """Adjust (window, rank)."""
        level = (np.arange(ordered.shape[1]) + 0.5) / ordered.shape[1]
        modelled, observed = (np.interp(level, side.levels, side.quantiles) for side in (sim, obs))
        if self.additive:
            return ordered + observed - modelled
        was_wet = level >= sim.dry
        mapped = observed * change_ratio(ordered, modelled * was_wet, trace)
        mapped[(level < obs.dry) | ((ordered == 0) & was_wet)] = 0
        wanted = obs.mean * change_ratio(ordered.mean(axis=1), sim.mean, trace / 100)
        return mapped * np.minimum(wanted / (mapped.mean(axis=1) + 1e-300), LARGEST_FACTOR)[:, None]


def _detrended(values: np.ndarray, years: np.ndarray) -> np.ndarray:
    """Take out a window's warming, or its last years would rank high and be corrected as hot spells are."""
    apart = years - years.mean(axis=1, keepdims=True)
    return values - apart * ((apart * values).sum(axis=1) / ((apart**2).sum(axis=1) + 1e-9))[:, None]


def change_ratio(future: np.ndarray, baseline: np.ndarray | float, trace: np.ndarray | float) -> np.ndarray:
    """Return the relative change of an amount, which stays bounded where the baseline is nearly nothing."""
    return np.minimum((future + trace) / (baseline + trace), LARGEST_FACTOR)
