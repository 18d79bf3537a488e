"""What the calendar alone predicts: the references that a reconstruction has to beat."""

import numpy as np
import pandas as pd

from reconstruct.core.periods import DAY, YEAR, Observations, as_days
from reconstruct.evaluation.intervals import TAILS
from reconstruct.evaluation.metrics import correlation

SEASONS = ("djf", "mam", "jja", "son")

#: The days on each side of a calendar day that its climatological distribution draws on.
_WINDOW_DAYS = 15


def month_of(time: pd.DatetimeIndex | np.ndarray) -> np.ndarray:
    """Return the calendar month of each date, from 0."""
    return np.asarray(time).astype("datetime64[M]").astype(int) % 12


def season_of(time: pd.DatetimeIndex | np.ndarray) -> np.ndarray:
    """Return each date's index in `SEASONS`."""
    return (month_of(time) + 1) % 12 // 3


def calendar_day(time: pd.DatetimeIndex | np.ndarray) -> np.ndarray:
    """Return the day of a 365-day year, from 0. 29 February counts as the 28th.

    >>> calendar_day(pd.to_datetime(["2000-02-29", "2000-03-01", "2001-03-01"])).tolist()
    [58, 59, 59]
    """
    days = as_days(time)
    year = days.astype("datetime64[Y]")
    day = (days - as_days(year)) // DAY
    leap = as_days(year + YEAR) - as_days(year) == 366 * DAY
    return day - (leap & (day > 58))


def each_day(periods: Observations) -> tuple[np.ndarray, np.ndarray]:
    """Return every day in the periods, and the index of its period."""
    which = np.repeat(np.arange(len(periods)), periods.days)
    offset = np.arange(len(which)) - (np.cumsum(periods.days) - periods.days)[which]
    return periods.start[which] + offset * DAY, which


def day_of_year_mean(train: Observations, at: Observations) -> np.ndarray:
    """Predict the periods of `at` by the mean of `train` on the same calendar days.

    Calendar days that `train` never covers are interpolated between their neighbours.
    """
    dates, which = each_day(train)
    seen, group = np.unique(calendar_day(dates), return_inverse=True)
    means = np.bincount(group, train.value[which]) / np.bincount(group)
    cycle = np.interp(np.arange(365), seen, means, period=365)
    dates, which = each_day(at)
    return np.bincount(which, cycle[calendar_day(dates)]) / at.days


def near_in_season(days: np.ndarray, time: np.ndarray) -> np.ndarray:
    """Mark, as (day, time), the dates that lie within 15 days of each `calendar_day`, in any year."""
    apart = np.abs(days[:, None].astype(np.int16) - calendar_day(time).astype(np.int16))
    return np.minimum(apart, 365 - apart) <= _WINDOW_DAYS


def climatological_interval(train: Observations, at: Observations) -> tuple[np.ndarray, np.ndarray]:
    """Return the 5th and 95th percentiles of `train` at the time of year of each period of `at`.

    They are those of the periods that start within 15 days of the same calendar day; NaN if none does.
    """
    days, which = np.unique(calendar_day(at.start), return_inverse=True)
    order = np.argsort(train.value)
    edges, ordered = np.full((len(days), 2), np.nan), train.value[order]
    for pair, near in zip(edges, near_in_season(days, train.start[order]), strict=True):
        if len(sample := ordered[near]):
            pair[:] = np.interp(TAILS * (len(sample) - 1), np.arange(len(sample)), sample)
    return edges[which, 0], edges[which, 1]


def anomaly_correlation(sim: np.ndarray, obs: Observations) -> float:
    """Correlate the yearly mean anomalies of `obs` and of `sim`, which holds the same periods.

    Each series has its own seasonal cycle taken out first, so that gaps do not pass for wet or dry
    years. Years count when 80% of their days are observed, and fewer than three give NaN.
    """
    year = obs.years - obs.years[0]
    covered = np.bincount(year, obs.days)
    whole = covered >= 0.8 * 365
    if whole.sum() < 3:
        return np.nan
    pair = (Observations(obs.start, obs.end, sim), obs)
    totals = [np.bincount(year, (x.value - day_of_year_mean(x, x)) * obs.days) for x in pair]
    return float(correlation(*(np.round(total[whole] / covered[whole], 10) for total in totals)))
