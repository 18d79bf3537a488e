"""Quantile delta mapping: a model takes on the observed distribution and keeps its own change."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from pydantic import Field

from reconstruct.bias_correction.contract import (
    FEWEST_VALUES,
    LARGEST_FACTOR,
    Correction,
    refuse_negative,
    samples,
)
from reconstruct.bias_correction.mapping import bin_edges, bin_means
from reconstruct.climate.settings import CLIMATE_YEARS
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations, as_days
from reconstruct.core.state import State
from reconstruct.evaluation.climatology import month_of

#: This share of the mean is added to both terms of a ratio, so that drizzle cannot change a hundredfold.
TRACE = 0.02
_GOLDEN = (5**0.5 - 1) / 2


class QuantileDeltaMapping(Correction):
    """Give each value the observed quantile of its rank, changed as much as the model's own quantile has.

    For a value x at probability p among its calendar month's values in the years around it, the result is
    ``obs(p) * x / sim(p)``, or ``obs(p) + x - sim(p)`` if `additive` (Cannon, Sobie and Murdock, 2015).
    Changes in the quantiles of an amount need not add up to the change in its mean, which is what rivers
    feel, so each month is then scaled to keep that too.

    Unlike a correction of flow, it reads the years around each value.

    Attributes
    ----------
    window
        The years among which a value is ranked. The window moves by a third of its length at a time.

    Examples
    --------
    A model that is 3 degC too cold, and half as variable as it should be, keeps its warming of 4 degC.

    >>> time = pd.date_range("1985-01-01", "2014-12-31")
    >>> obs = np.random.default_rng(0).normal(10, 4, len(time))
    >>> sim, mapping = obs / 2 + 2, QuantileDeltaMapping(additive=True)
    >>> state = mapping.fit(sim, time, Observations.from_series(pd.Series(obs, time)), paired=False)
    >>> future = mapping.apply(state, sim + 4, time)
    >>> round(float(future.mean() - obs.mean()), 1), round(float(future.std() / obs.std()), 1)
    (4.0, 1.0)
    """

    additive: bool = False
    window: int = Field(CLIMATE_YEARS, ge=3)

    def fit(
        self, sim: np.ndarray, time: pd.DatetimeIndex, obs: Observations, *, paired: bool = True
    ) -> State:
        pair = samples(sim, time, obs, paired)
        if not self.additive:
            refuse_negative(*pair)
        calendars, months = [month_of(sample.start) for sample in pair], []
        for month in range(12):
            model, seen = (one.value[at == month] for one, at in zip(pair, calendars, strict=True))
            if (count := min(len(model), len(seen))) < FEWEST_VALUES:
                raise InputError(
                    f"quantile delta mapping needs {FEWEST_VALUES} values in every calendar month, and month "
                    f"{month + 1} has {count}; give longer series"
                )
            edges = bin_edges(count)
            months.append(
                {
                    "levels": (edges[1:] + edges[:-1]) / 2,
                    "sim": bin_means(model, edges),
                    "obs": bin_means(seen, edges),
                    "dry": [np.mean(model == 0), np.mean(seen == 0)],
                    "means": [model.mean(), seen.mean()],
                }
            )
        return {"months": months, "trace": TRACE * pair[0].value.mean() + 1e-30}

    def apply(self, state: State, sim: np.ndarray, time: pd.DatetimeIndex) -> np.ndarray:
        sim = np.asarray(sim, np.float64)
        if sim.ndim > 1:
            return np.stack([self.apply(state, row, time) for row in sim])
        if not self.additive:
            sim = np.maximum(sim, 0)
        days = as_days(time)
        years, months = np.divmod(days.astype("datetime64[M]").astype(int), 12)
        # Ties, such as dry days, are ranked in a scattered order: by date, late years would be wetter.
        ranked = sim + 1e-6 * state["trace"] * (days.astype(int) * _GOLDEN % 1)
        corrected, known = np.full(len(sim), np.nan), np.isfinite(sim)
        for month, fitted in enumerate(state["months"]):
            at = np.flatnonzero((months == month) & known)
            for around, own in self._windows(years[at]):
                values = ranked[at[around]]
                order = at[around][
                    np.argsort(_detrended(values, years[at[around]]) if self.additive else values)
                ]
                mapped = self._mapped(fitted, sim[order], state["trace"])
                kept = (order >= at[own][0]) & (order <= at[own][-1])
                corrected[order[kept]] = mapped[kept]
        return corrected

    def _windows(self, years: np.ndarray) -> Iterator[tuple[slice, slice]]:
        """Yield each window, and the part of it that it corrects. At the ends, windows lie off centre."""
        if not len(years):
            return
        first, after, step = years[0], years[-1] + 1, self.window // 3
        starts = np.arange(first, after, step if after - first > self.window else self.window)
        lows = np.clip(starts - step, first, max(after - self.window, first))
        edges = np.c_[lows, lows + self.window, starts, np.r_[starts[1:], after]]
        for low, high, start, stop in np.asarray(years.searchsorted(edges)):
            if start < stop:
                yield slice(low, high), slice(start, stop)

    def _mapped(self, fitted: State, ordered: np.ndarray, trace: float) -> np.ndarray:
        level = (np.arange(len(ordered)) + 0.5) / len(ordered)
        model, seen = (np.interp(level, fitted["levels"], fitted[name]) for name in ("sim", "obs"))
        if self.additive:
            return ordered + seen - model
        was_dry, is_dry = (level < share for share in fitted["dry"])
        mapped = seen * change_ratio(ordered, model * ~was_dry, trace)
        mapped[is_dry | ((ordered == 0) & ~was_dry)] = 0
        wanted = fitted["means"][1] * change_ratio(ordered.mean(), fitted["means"][0], trace / 100)
        return mapped * min(wanted / mapped.mean(), LARGEST_FACTOR) if mapped.any() else mapped


def _detrended(values: np.ndarray, years: np.ndarray) -> np.ndarray:
    """Take out a window's warming, or its last years would rank high and be corrected as hot spells are."""
    apart = years - years.mean()
    return values - apart * (apart @ values / (apart @ apart + 1e-9))


def change_ratio(future: np.ndarray, baseline: np.ndarray, trace: np.ndarray | float) -> np.ndarray:
    """Return the relative change of an amount, which stays bounded where the baseline is nearly nothing."""
    return np.minimum((future + trace) / (baseline + trace), LARGEST_FACTOR)
