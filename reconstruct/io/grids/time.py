"""The time axis of a gridded file, as seconds in the file's own calendar."""

import re
from typing import Any, NamedTuple

import cftime
import numpy as np
import xarray as xr

from reconstruct.core.errors import InputError
from reconstruct.core.periods import DAY, YEAR

DAY_S = 86400
MAX_STEPS = 10_000_000

#: Calendars whose years all have the same length.
YEAR_DAYS = {"noleap": 365, "all_leap": 366, "360_day": 360}
_SYNONYMS = {
    "gregorian": "standard",
    "proleptic_gregorian": "standard",
    "julian": "standard",  # IMERG says so. The two have the same leap years from 1901 to 2099.
    "365_day": "noleap",
    "366_day": "all_leap",
}


class Stamps(NamedTuple):
    """Seconds since 1970. With `centred`, the file gave bounds and these are their middles."""

    seconds: np.ndarray
    calendar: str
    centred: bool = False


def find_time(dataset: xr.Dataset, name: str) -> str | None:
    """Name the coordinate that dates a variable."""
    dims = dataset.variables[name].dims
    dated = [
        (-time.ndim, key != "valid_time", key not in dims, order, str(key))
        for order, (key, time) in enumerate(dataset.variables.items())
        if time.ndim <= 1 and set(time.dims) <= set(dims) and " since " in str(time.attrs.get("units"))
    ]
    return min(dated)[-1] if dated else None


def read_stamps(dataset: xr.Dataset, coordinate: str, *, use_bounds: bool) -> Stamps:
    """Decode a time coordinate with arithmetic alone, however long it is."""
    time = dataset.variables[coordinate]
    if time.size > MAX_STEPS:
        raise InputError(f"it has {time.size:,} time steps, and the limit is {MAX_STEPS:,}; average to days")
    units, written = str(time.attrs["units"]), str(time.attrs.get("calendar", "standard")).lower()
    calendar = _SYNONYMS.get(written, written)
    if calendar != "standard" and calendar not in YEAR_DAYS:
        raise InputError(f"its calendar {written!r} is not supported; convert it to the standard calendar")
    values = np.atleast_1d(time.to_numpy()).astype(np.float64)
    if not (np.abs(values) < 9e18).all():
        raise InputError("some of its dates are missing; remove those steps")
    seconds = _seconds(values, units, written)
    bounds = dataset.variables.get(time.attrs.get("bounds"))
    if use_bounds and bounds is not None and bounds.shape == (len(values), 2):
        middles = bounds.to_numpy().astype(np.float64).mean(axis=1)
        if np.isfinite(middles).all():
            centres = _seconds(middles, units, written)
            # Tools that change the epoch often forget the bounds.
            if np.abs(centres - seconds).max(initial=0) <= 17 * DAY_S:
                return Stamps(centres, calendar, centred=True)
    return Stamps(seconds, calendar)


def _seconds(values: np.ndarray, units: str, calendar: str) -> np.ndarray:
    unit, _, epoch = units.partition(" since ")

    def count(dates: Any) -> np.ndarray:
        return np.asarray(cftime.date2num(dates, "seconds since 1970-01-01", calendar), np.float64)

    try:
        start = cftime.num2date(0, f"days since {epoch}", calendar)
        if re.fullmatch("months?", unit.lower()):
            months = (divmod(int(month) + start.month - 1, 12) for month in np.floor(values))
            firsts = [
                start.replace(year=start.year + years, month=month + 1, day=1) for years, month in months
            ]
            return count(firsts).astype(np.int64)
        nano = unit.startswith("nanosec")
        length = 1e-9 if nano else (cftime.num2date(1, units, calendar) - start).total_seconds()
    except (ValueError, OverflowError):
        raise InputError(f"its time units {units!r} are not CF's; rewrite them as 'days since ...'") from None
    # Rounding to the minute undoes the error of times that were stored as fractions of days.
    return np.round((count(start) + values * length) / 60).astype(np.int64) * 60


def _month_starts(calendar: str) -> np.ndarray:
    lengths = [31, 28 + (calendar == "all_leap"), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]
    return np.cumsum([0, *([30] * 12 if calendar == "360_day" else lengths)])


def to_gregorian(day: np.ndarray, calendar: str) -> np.ndarray:
    """Date a calendar's day numbers in the same Gregorian month, on its last day if it has no such day."""
    if calendar == "standard":
        return day.astype("datetime64[D]")
    year, within = np.divmod(day, YEAR_DAYS[calendar])
    starts = _month_starts(calendar)
    month = np.searchsorted(starts, within, side="right") - 1
    first, after = ((year * 12 + month + k).astype("datetime64[M]").astype("datetime64[D]") for k in (0, 1))
    return np.minimum(first + (within - starts[month]) * DAY, after - DAY)


def from_gregorian(days: np.ndarray, calendar: str) -> np.ndarray:
    """Give the number of the calendar's day that stands for each Gregorian day.

    Without leap days, 28 February stands for the 29th too. A 360-day year is stretched by repeating
    five or six evenly spread days, so that none of its extremes is lost.

    >>> from_gregorian(np.arange("1972-02-28", "1972-03-02", dtype="datetime64[D]"), "noleap")
    array([788, 788, 789])
    """
    if calendar == "standard":
        return days.astype(np.int64)
    year = days.astype("datetime64[Y]")
    if calendar == "360_day":
        first, after = year.astype("datetime64[D]"), (year + YEAR).astype("datetime64[D]")
        within = ((days - first).astype(int) + 0.5) * 360 // (after - first).astype(int)
        return year.astype(np.int64) * 360 + within.astype(np.int64)
    month = days.astype("datetime64[M]")
    starts, index = _month_starts(calendar), month.astype(np.int64) % 12
    within = np.minimum(starts[index] + (days - month).astype(int), starts[index + 1] - 1)
    return year.astype(np.int64) * YEAR_DAYS[calendar] + within
