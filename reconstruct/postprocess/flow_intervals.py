"""A basin's daily and monthly prediction intervals, each calibrated at its own step.

Each edge is a penalised quantile regression of the out-of-fold error, in fourth roots of flow. It reads
the simulated flow and the time of year, and for the daily interval also how fast the flow has lately
changed. The edges are then moved out until they hold 90% of the errors of years that the regression did
not see. The allowance for drift, 6% of the flow times the root of the years to the training record, is
added in quadrature.

The monthly interval is fitted to monthly errors. The mean of the daily interval would be too wide.

- With under 300 daily values, as at a monthly or ten-day gauge, the daily interval is the monthly one,
  widened by the day-to-day changes of the flow. It has the flag ``unverified_daily``.
- With under 300 days of record in all, there is no interval, and the flag ``no_band`` is set.
- A model that has out-of-fold flow for under half of the record takes its training errors, widened by a
  quarter.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from reconstruct.core.periods import Observations, as_days, axis_step
from reconstruct.postprocess.intervals import Interval, apply_interval, fit_interval

#: Errors on the years that a model trained on are this much smaller than on other years.
IN_SAMPLE_WIDENING = 1.25

#: Gauges and forcing drift like a random walk, by this share of the flow in one year.
_DRIFT = 0.06
#: The walk is counted for at least the first and at most the second of these numbers of years.
_DRIFT_YEARS = (2, 40)

#: What a daily interval that is made from monthly errors adds for each unit of daily swing.
_SWING_ERROR = 0.5


def swings(flow: np.ndarray) -> np.ndarray:
    """Describe how restless a daily flow has been: today's rise, today's fall, and the last 30 days'."""
    change = np.diff(np.sqrt(np.sqrt(flow)), prepend=np.sqrt(np.sqrt(flow[0])))
    total = np.cumsum(np.abs(change))
    total[30:] -= total[:-30].copy()
    return np.stack([np.maximum(change, 0), np.maximum(-change, 0), total / 30])


def drift(years: Sequence[int], time: pd.DatetimeIndex | np.ndarray) -> np.ndarray:
    """Return the error, as a share of the flow, that comes of being far from the observed `years`.

    Neighbouring training years cannot show it. `years` are the first and the last.

    >>> drift([1990, 2000], pd.to_datetime(["1965-07-01", "1995-07-01", "2016-07-01"])).round(2)
    array([0.3 , 0.08, 0.24])
    """
    when = 1970 + as_days(time).astype(np.int64) / 365.25
    return _DRIFT * np.sqrt(np.clip(np.maximum(years[0] - when, when - years[1] - 1), *_DRIFT_YEARS))


def fit_monthly(unseen: np.ndarray, time: pd.DatetimeIndex, observed: Observations) -> Interval | None:
    """Fit the monthly interval to out-of-fold flow on a daily or monthly axis."""
    months = observed.monthly()
    return fit_interval(months.means_of(unseen, time), months) if len(months) else None


def fit_daily(unseen: np.ndarray, time: pd.DatetimeIndex, observed: Observations) -> Interval | None:
    """Fit the daily interval. There is none where the gauge has too few daily values."""
    days = observed[observed.days == 1]
    if axis_step(time) != "daily" or not len(days):
        return None
    first, _ = days.positions(time)
    return fit_interval(unseen[first], days, predictors=swings(unseen)[:, first])


def daily_interval(
    daily: Interval | None,
    monthly: Interval | None,
    flow: np.ndarray,
    time: pd.DatetimeIndex,
    widen: float | np.ndarray,
    drifted: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the daily interval, or without one, the monthly interval widened by the swings of the flow."""
    predictors = swings(flow)
    if daily or not monthly:
        return apply_interval(daily, flow, time, predictors, widen, drifted)
    slopes = _SWING_ERROR * np.ones(3) / monthly.unit**0.25
    lower, upper = replace(monthly.lower, predictors=-slopes), replace(monthly.upper, predictors=slopes)
    return apply_interval(replace(monthly, lower=lower, upper=upper), flow, time, predictors, widen, drifted)
