"""Linear scaling: a factor, or an offset, for each time of year."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from reconstruct.bias_correction.contract import LARGEST_FACTOR, Correction, refuse_negative, samples
from reconstruct.core.periods import DAY, Observations, as_days, axis_step
from reconstruct.evaluation.climatology import calendar_day, each_day, month_of

_SMALLEST_SMOOTH_FACTOR = 0.01

_MONTH_OF_DAY = month_of(np.datetime64("2001-01-01") + np.arange(365) * DAY)


@dataclass(frozen=True, eq=False)
class SeasonalFactors:
    """Factors or offsets for the 12 months, and for the 365 days."""

    monthly: np.ndarray
    daily: np.ndarray


def _smoothest(weights: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Return the yearly cycle of least squared slope that has the given weighted means."""
    apart = np.abs(np.arange(365)[:, None] - np.arange(365)) / 365
    basis = (apart**2 - apart) @ weights.T
    ones = np.ones((len(means), 1))
    system = np.block([[weights @ basis, ones], [ones.T, np.zeros((1, 1))]])
    solution = np.linalg.solve(system, np.r_[means, 0])
    return basis @ solution[:-1] + solution[-1]


def _smooth(monthly: np.ndarray, volume: np.ndarray, additive: bool) -> np.ndarray:
    """Spread 12 values over 365 days, keeping each month's mean weighted by `volume`."""
    weights = (np.arange(12)[:, None] == _MONTH_OF_DAY) * volume
    weights[weights.sum(axis=1) == 0] = (np.arange(12)[:, None] == _MONTH_OF_DAY)[weights.sum(axis=1) == 0]
    weights /= weights.sum(axis=1, keepdims=True)
    if additive:
        return _smoothest(weights, monthly)
    # Factors are smoothed as logarithms to stay positive, so the volumes need Newton's method.
    target = np.log(np.maximum(monthly, _SMALLEST_SMOOTH_FACTOR * monthly.max()))
    curve = _smoothest(weights, target)
    for _ in range(30):
        tilted = weights * np.exp(curve)
        miss = target - np.log(tilted.sum(axis=1))
        if np.abs(miss).max() < 1e-7:
            break
        curve += _smoothest(tilted / tilted.sum(axis=1, keepdims=True), miss)
    return np.minimum(np.exp(curve), 2 * monthly.max())


class LinearScaling(Correction):
    """Match the observed mean of each calendar month, by a factor or, if `additive`, an offset.

    A month that is unobserved, or dry in the model, takes the value of the whole year. No month's
    factor passes ten times the year's.

    Attributes
    ----------
    smooth
        Vary by day, keeping each month's volume, so that there are no steps at month ends.
    shrink
        Pull each month towards the year's value as far as its departure could be chance, judged by
        the scatter among years times this number. 0 keeps the plain monthly means.
    additive
        Whether an offset is added in place of a factor, as for temperature.
    """

    kind: Literal["linear_scaling"] = "linear_scaling"
    additive: bool = False
    smooth: bool = True
    shrink: float = Field(1.0, ge=0)

    def fit(
        self, sim: np.ndarray, time: pd.DatetimeIndex, obs: Observations, *, paired: bool = True
    ) -> SeasonalFactors:
        model, obs = samples(sim, time, obs, paired)
        if not self.additive:
            refuse_negative(model, obs)
        monthly = self._monthly(model, obs)
        if not self.smooth or not monthly.any():
            return SeasonalFactors(monthly, monthly[_MONTH_OF_DAY])
        dates, which = each_day(model)
        daily = axis_step(time) == "daily"
        amount = np.asarray(sim)[np.searchsorted(as_days(time), dates)] if daily else model.value[which]
        volume = np.bincount(calendar_day(dates), None if self.additive else amount, 365).astype(float)
        return SeasonalFactors(monthly, _smooth(monthly, volume, self.additive))

    def apply(self, fitted: SeasonalFactors, sim: np.ndarray, time: pd.DatetimeIndex) -> np.ndarray:
        daily = axis_step(time) == "daily"
        change = fitted.daily[calendar_day(time)] if daily else fitted.monthly[month_of(time)]
        return sim + change if self.additive else np.maximum(sim, 0) * change

    def _monthly(self, model: Observations, obs: Observations) -> np.ndarray:
        """Return the 12 factors or offsets."""
        years = np.union1d(model.years, obs.years)
        (sim_mean, sim_pull, _), (obs_mean, obs_pull, seen) = (_by_month(x, years) for x in (model, obs))
        # One year's monthly means are the observations themselves, not a climate.
        known = np.isfinite(sim_mean + obs_mean) & (seen >= 2)
        if not known.any():
            sim_mean, obs_mean = (np.full(12, np.average(x.value, weights=x.days)) for x in (model, obs))
            known, sim_pull, obs_pull = np.ones(12, bool), 0 * sim_pull, 0 * obs_pull
        days = np.bincount(_MONTH_OF_DAY)
        if self.additive:
            weight, estimates, pull = days, obs_mean - sim_mean, obs_pull - sim_pull
            whole = np.average(estimates[known], weights=days[known])
        else:
            weight = days * sim_mean
            if not weight[known].any():
                return np.ones(12)
            whole = (days * obs_mean)[known].sum() / weight[known].sum()
            known &= sim_mean > 1e-12 * np.nanmax(sim_mean)
            sim_mean = np.where(known, sim_mean, 1.0)
            estimates = np.minimum(obs_mean / sim_mean, LARGEST_FACTOR * whole)
            pull = (obs_pull - estimates * sim_pull) / sim_mean
        noise = self.shrink * (pull**2).sum(axis=0) * seen / np.maximum(seen - 1, 1)
        monthly = np.full(12, whole)
        monthly[known] = _shrunk(estimates[known], noise[known], weight[known])
        return monthly


def _by_month(sample: Observations, years: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each calendar month's mean, each year's pull on it, and its number of years."""
    cell = np.searchsorted(years, sample.years) * 12 + month_of(sample.start)
    days, totals = (
        np.bincount(cell, amount, 12 * len(years)).reshape(-1, 12)
        for amount in (sample.days, sample.value * sample.days)
    )
    covered = np.where(days.any(axis=0), days.sum(axis=0), np.nan)
    mean = totals.sum(axis=0) / covered
    return mean, np.nan_to_num((totals - mean * days) / covered), (days > 0).sum(axis=0)


def _shrunk(estimates: np.ndarray, noise: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Pull estimates with sampling variances `noise` to a common value, keeping their weighted mean."""
    departure = estimates - np.average(estimates, weights=weight)
    if not noise.any() or not departure.any():
        return estimates
    # The variance of the true departures is averaged over its posterior: twelve values fix it poorly.
    signal = np.mean(departure**2) * np.linspace(0.02, 2, 100)[:, None] ** 2
    fit = -0.5 * (np.log(signal + noise) + departure**2 / (signal + noise)).sum(axis=1)
    trust = np.average(signal / (signal + noise), axis=0, weights=np.exp(fit - fit.max()))
    doubt = (1 - trust) * weight
    return trust * estimates + (1 - trust) * np.average(estimates, weights=doubt if doubt.any() else weight)
