"""Slow inputs, as they were known on each day.

A daily series of leaf area or land use is mostly drawn between surveys, so a day's value holds part of
the next survey. Each is therefore read with a delay that is fixed when the model is fitted.
It is read as a departure from its seasonal cycle, which is zero once the last value is stale.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reconstruct.evaluation.climatology import calendar_day
from reconstruct.forecast.series import delayed, last_known

#: Longer than any month, so that a mean held over its month is over before it is read.
LEAST_DELAY_DAYS = 32


@dataclass(frozen=True, eq=False)
class Covariate:
    """How one slow input is read.

    Attributes
    ----------
    delay, keeps
        The days after its date on which a value is known, and those for which it is then used.
    cycle
        The coefficients of its mean and of two seasonal harmonics.
    range
        The limits of its anomaly from that cycle.
    """

    delay: int
    keeps: int
    cycle: np.ndarray
    range: np.ndarray


def longest_ramp(values: np.ndarray) -> int:
    """Count the days of the longest sloping straight line in a series: the mark of interpolation.

    >>> longest_ramp(np.interp(np.arange(100), [0, 8, 24, 30], [1, 3, 2, 5]))
    16
    """
    rounding = 4 * np.finfo(np.float32).eps * np.abs(np.nan_to_num(values)).max(initial=0)
    bends = ~(np.abs(np.diff(values.astype(float), 2)) <= rounding)
    ends = np.r_[0, 1 + np.flatnonzero(bends), len(values) - 1]
    sloping = np.abs(np.diff(values[ends])) > 100 * rounding
    return int(np.diff(ends)[sloping].max(initial=0))


def usual_hold(values: np.ndarray) -> int:
    """Count the days for which a series mostly keeps one value: the mark of a mean over a period.

    >>> usual_hold(np.repeat([1.0, 3.0, 2.0, 4.0], [100, 365, 366, 20]))
    366
    """
    holds = np.diff(np.flatnonzero(np.diff(values)))
    # One more day allows for a leap year.
    return int(np.median(holds)) + 1 if len(holds) else 0


def _waves(time: pd.DatetimeIndex) -> np.ndarray:
    angle = 2 * np.pi * calendar_day(time) / 365
    return np.column_stack([np.ones(len(time)), *(f(k * angle) for k in (1, 2) for f in (np.cos, np.sin))])


def fit_covariate(values: np.ndarray, time: pd.DatetimeIndex, delay: int | None = None) -> Covariate:
    """Learn a covariate's delay, seasonal cycle and range from the training years. NaN is missing."""
    known = np.flatnonzero(~np.isnan(values))
    if delay is None:
        ramp = longest_ramp(values)
        # The value at a ramp's far end may itself be a mean of the days that follow its date.
        delay = max(LEAST_DELAY_DAYS, ramp + min(ramp, LEAST_DELAY_DAYS), usual_hold(values))
    if len(known) < 2:
        return Covariate(delay, 0, np.zeros(5), np.zeros(2))
    waves = _waves(time[known])
    cycle = np.linalg.solve(waves.T @ waves + np.diag([0, 1, 1, 1, 1]), waves.T @ values[known].astype(float))
    anomaly = values[known] - waves @ cycle
    keeps = LEAST_DELAY_DAYS + 2 * int(np.median(np.diff(known)))
    varies = np.ptp(values[known]) > 0
    return Covariate(delay, keeps, cycle, np.quantile(anomaly, [0.01, 0.99]) * varies)


def known_anomaly(covariate: Covariate, values: np.ndarray, time: pd.DatetimeIndex) -> np.ndarray:
    """Return the latest known departure from the seasonal cycle, or 0 once that is too old to tell."""
    anomaly, age = last_known(delayed(values - (_waves(time) * covariate.cycle).sum(axis=1), covariate.delay))
    return np.where(age <= covariate.keeps, np.clip(anomaly, *covariate.range), 0)
