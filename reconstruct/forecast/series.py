"""Daily series with gaps: laying them on an axis, moving them in time, and averaging their past."""

from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations
from reconstruct.evaluation.climatology import calendar_day
from reconstruct.forecast.checks import YEAR_DAYS

#: A gauge's record: a daily Series, or `Observations`.
Record: TypeAlias = pd.Series | Observations
#: The standard deviation of the window that smooths a seasonal cycle.
_SEASON_DAYS = 12


def on_days(record: Record, time: pd.DatetimeIndex, series_factor: float = 1) -> np.ndarray:
    """Lay a record's daily values on an axis. Means over longer periods count as gaps."""
    if not isinstance(record, Observations):
        if not isinstance(record, pd.Series) or not isinstance(record.index, pd.DatetimeIndex):
            raise InputError("discharge must be a pandas Series with dates as its index")
        days = record.index.tz_localize(None).normalize()
        if days.has_duplicates or (record < 0).any() or np.isinf(record).any():
            raise InputError("discharge needs one value a day, none negative; mark missing days as NaN")
        record = Observations.from_series(record.set_axis(days)).scaled(series_factor)
    return record.values_on(time).astype(float)


def last_known(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each day's latest value that is not NaN, and its age in days. Before any, both are NaN.

    >>> last_known(np.array([np.nan, 2.0, np.nan]))
    (array([nan,  2.,  2.]), array([nan,  0.,  1.]))
    """
    day = np.arange(len(values))
    latest = np.maximum.accumulate(np.where(np.isnan(values), 0, day))
    return values[latest], np.where(np.isnan(values[latest]), np.nan, day - latest)


def delayed(values: np.ndarray, days: int) -> np.ndarray:
    """Move a series later along its first axis."""
    moved = np.full_like(values, np.nan)
    moved[days:] = values[: max(len(values) - days, 0)]
    return moved


def following(values: np.ndarray, days: np.ndarray, leads: int) -> np.ndarray:
    """Return the values that follow each position, as (day, lead, ...), with NaN beyond the end.

    >>> following(np.array([1.0, 2, 3]), np.array([0, 1]), 2)
    array([[ 2.,  3.],
           [ 3., nan]])
    """
    padded = np.concatenate([values, np.full((leads, *values.shape[1:]), np.nan, values.dtype)])
    return padded[days[:, None] + np.arange(1, leads + 1)]


def fading_mean(values: np.ndarray, days: float) -> np.ndarray:
    """Average the past with weights that fade in `days`, from a start at zero."""
    return lfilter([1 / days], [1, 1 / days - 1], values)


def seasonal_cycle(values: np.ndarray, time: pd.DatetimeIndex) -> np.ndarray:
    """Return smooth means of (time, ...) by calendar day. NaN is missing, and a season without any is 0."""
    sums = np.zeros((2, YEAR_DAYS, *values.shape[1:]))
    np.add.at(sums[0], calendar_day(time), np.nan_to_num(values))
    np.add.at(sums[1], calendar_day(time), ~np.isnan(values))
    total, count = gaussian_filter1d(sums, _SEASON_DAYS, axis=1, mode="wrap")
    return (total / (count + 1e-9)).astype(np.float32)
