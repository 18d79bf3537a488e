"""Observations as means over periods, and the split of a record into training and test years."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal, Self

import numpy as np
import pandas as pd

Step = Literal["daily", "ten-day", "monthly"]

#: First and last day, both included.
Period = tuple[date, date]

#: A period that holds no day: the training period of an ungauged basin.
NO_DAYS: Period = (date.max, date.min)

#: A month counts when observations cover at least this share of its days.
COMPLETE_MONTH = 0.8

DAY, MONTH, YEAR = np.timedelta64(1, "D"), np.timedelta64(1, "M"), np.timedelta64(1, "Y")


def as_days(time: pd.DatetimeIndex | np.ndarray) -> np.ndarray:
    """Drop the time of day."""
    return np.asarray(time).astype("datetime64[D]")


def period_bounds(time: pd.DatetimeIndex | np.ndarray, step: Step) -> tuple[np.ndarray, np.ndarray]:
    """Return the first day of the period that holds each date, and the day after its last.

    Ten-day periods are days 1-10, 11-20 and 21 to the month's end.
    """
    days = as_days(time)
    if step == "daily":
        return days, days + DAY
    month = days.astype("datetime64[M]")
    first, after = as_days(month), as_days(month + MONTH)
    if step == "monthly":
        return first, after
    third = np.minimum((days - first) // (10 * DAY), 2)
    start = first + third * 10 * DAY
    return start, np.where(third == 2, after, start + 10 * DAY)


def axis_step(time: pd.DatetimeIndex | np.ndarray) -> Step:
    """Tell the step of a gap-free model time axis, which is daily or monthly."""
    days = as_days(time[:2])
    return "daily" if len(days) < 2 or days[1] - days[0] == DAY else "monthly"


def covered(time: pd.DatetimeIndex | np.ndarray) -> Period:
    """Return the first and the last day that a daily or monthly axis covers."""
    first, after = period_bounds(time[[0, -1]], axis_step(time))
    return first[0].item(), (after[-1] - DAY).item()


def in_period(time: pd.DatetimeIndex | np.ndarray, period: Period) -> np.ndarray:
    """Mark the dates that lie in a period."""
    days = as_days(time)
    return (days >= np.datetime64(period[0], "D")) & (days <= np.datetime64(period[1], "D"))


def overlap(period: Period, other: Period) -> Period:
    """Return the days that two periods share. If there are none, the first comes after the last."""
    return max(period[0], other[0]), min(period[1], other[1])


def share_a_day(period: Period, other: Period) -> bool:
    """Tell whether two periods overlap."""
    return period[0] <= other[1] and other[0] <= period[1]


@dataclass(frozen=True)
class Split:
    """A basin's training and test periods. No observation outside `train` is ever fitted."""

    train: Period
    test: Period | None


@dataclass(frozen=True, eq=False)
class Observations:
    """Mean values over periods that are sorted and do not overlap. Gaps are absent, never NaN.

    Daily, ten-day and monthly gauges differ only in their bounds, and one record may mix them.

    Attributes
    ----------
    start, end : datetime64[D] arrays
        The first day of each period, and the day after its last.
    value : float64 array
        The mean over each period. Models see runoff, in mm/day.

    Examples
    --------
    >>> observed = Observations.from_series(pd.Series([5.0], pd.to_datetime(["2000-01-15"])), "ten-day")
    >>> observed.means_of(np.arange(1.0, 32.0), pd.date_range("2000-01-01", "2000-01-31"))
    array([15.5])
    """

    start: np.ndarray
    end: np.ndarray
    value: np.ndarray

    @classmethod
    def none(cls) -> Self:
        """Return a record without a value."""
        return cls(as_days(np.empty(0)), as_days(np.empty(0)), np.empty(0))

    @classmethod
    def from_series(cls, series: pd.Series, step: Step = "daily") -> Self:
        """Build from values dated anywhere inside their periods, dropping the missing ones."""
        series = series.dropna().sort_index()
        return cls(*period_bounds(series.index, step), series.to_numpy(np.float64))

    def to_series(self) -> pd.Series:
        """Return the values, dated on the first day of their periods."""
        return pd.Series(self.value, pd.DatetimeIndex(self.start.astype("datetime64[ns]"), name="time"))

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, which: np.ndarray | slice) -> Self:
        return replace(self, start=self.start[which], end=self.end[which], value=self.value[which])

    @property
    def days(self) -> np.ndarray:
        """The length of each period."""
        return (self.end - self.start) // DAY

    @property
    def years(self) -> np.ndarray:
        """The calendar year of each period."""
        return self.start.astype("datetime64[Y]").astype(int) + 1970

    @property
    def step(self) -> Step:
        """The finest step in the record."""
        shortest = self.days.min(initial=31)
        return "daily" if shortest == 1 else "ten-day" if shortest <= 11 else "monthly"

    @property
    def mixed(self) -> bool:
        """Whether the record has more than one step."""
        return bool(self.days.max() > 1.5 * self.days.min())

    def scaled(self, factor: float) -> Self:
        """Change the unit."""
        return replace(self, value=self.value * factor)

    def inside(self, period: Period) -> np.ndarray:
        """Mark the periods that lie wholly inside another."""
        return in_period(self.start, period) & in_period(self.end - DAY, period)

    def share_inside(self, periods: Sequence[Period]) -> float:
        """Return the share of the observed days that lie in any of some periods."""
        inside = np.any([self.inside(period) for period in (NO_DAYS, *periods)], axis=0)
        return float(np.average(inside, weights=self.days))

    def within(self, period: Period) -> Self:
        """Keep the periods that lie wholly inside another."""
        return self[self.inside(period)]

    def on_axis(self, time: pd.DatetimeIndex | np.ndarray) -> Self:
        """Keep what a simulation on this axis can be compared with: monthly means, if it is monthly."""
        return (self if axis_step(time) == "daily" else self.monthly()).within(covered(time))

    def values_on(self, time: pd.DatetimeIndex | np.ndarray) -> np.ndarray:
        """Lay the values on a daily or monthly axis, as float32. Longer means are never spread over days."""
        fitting = self.on_axis(time)
        if axis_step(time) == "daily":
            fitting = fitting[fitting.days == 1]
        values = np.full(len(time), np.nan, np.float32)
        values[fitting.positions(time)[0]] = fitting.value
        return values

    def monthly(self) -> Self:
        """Average to calendar months, weighted by days, and drop months under `COMPLETE_MONTH`."""
        months, which = np.unique(self.start.astype("datetime64[M]"), return_inverse=True)
        start, end = period_bounds(months, "monthly")
        seen = np.bincount(which, self.days)
        means = replace(self, start=start, end=end, value=np.bincount(which, self.value * self.days) / seen)
        return means[seen >= COMPLETE_MONTH * means.days]

    def overlaps(self, time: pd.DatetimeIndex | np.ndarray) -> np.ndarray:
        """Mark the steps of a daily or monthly axis that overlap an observed period."""
        start, end = period_bounds(time, axis_step(time))
        return np.searchsorted(self.start, end) > np.searchsorted(self.end, start, side="right")

    def positions(self, time: pd.DatetimeIndex | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each period's slice bounds on a time axis that covers it (see `on_axis`)."""
        days = as_days(time)
        return np.searchsorted(days, self.start), np.searchsorted(days, self.end)

    def means_of(self, sim: np.ndarray, time: pd.DatetimeIndex | np.ndarray) -> np.ndarray:
        """Average simulations of shape (..., time) over each period, giving (..., period)."""
        return slice_means(sim, *self.positions(time))


def span(observed: Observations) -> Period:
    """Return the first and the last day of a record."""
    return observed.start[0].item(), (observed.end[-1] - DAY).item()


def slice_means(values: np.ndarray, first: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Average the last axis over sorted, non-empty slices. A NaN spoils its own slice alone."""
    lengths = after - first
    if (lengths == 1).all():
        return values[..., first]
    bounds = np.column_stack([first, after]).ravel()[:-1]
    return np.add.reduceat(values[..., : after[-1]], bounds, axis=-1, dtype=np.float64)[..., ::2] / lengths


def monthly_means(values: np.ndarray, time: pd.DatetimeIndex | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Average (..., time) to the calendar months that the axis wholly covers.

    Returns the first day of each month, and the means.
    """
    months = np.unique(as_days(time).astype("datetime64[M]"))
    whole = Observations(*period_bounds(months, "monthly"), np.zeros(len(months))).on_axis(time)
    return whole.start.astype("datetime64[ns]"), whole.means_of(values, time)
