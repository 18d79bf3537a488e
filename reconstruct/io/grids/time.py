"""The time axis of a gridded file, as seconds in the file's own calendar."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from functools import cache, partial
from typing import NamedTuple

import cftime
import numpy as np
import xarray as xr

from reconstruct.core.errors import InputError
from reconstruct.core.periods import DAY, YEAR, Step, period_bounds
from reconstruct.io.grids.files import labels_in
from reconstruct.io.grids.labels import WrittenDate, dates_in
from reconstruct.io.steps import STEPS

DAY_S = 86400
MAX_STEPS = 10_000_000

#: Calendars by their spellings in lower-case letters and digits.
_CALENDARS = {
    **dict.fromkeys(["standard", "gregorian", "iso8601", "utc", "tai", "none", ""], "standard"),
    "prolepticgregorian": "proleptic_gregorian",
    "julian": "julian",
    **dict.fromkeys(["noleap", "365day", "365days", "365"], "noleap"),
    **dict.fromkeys(["allleap", "366day", "366days", "366"], "all_leap"),
    **dict.fromkeys(["360day", "360days", "360"], "360_day"),
}
_RELATIVE = re.compile(r"\s*(\w+)\s+(?:since|after|from)\s+(.+)", re.IGNORECASE)
_SHORT_UNIT = re.compile(r"\s*(hour|hr|minute|min|second|sec)s?\b", re.IGNORECASE)
_TIME_NAME = re.compile(r"(valid_?)?(time|date|day|month|year)s?(_.+)?|t", re.IGNORECASE)
_SET_START = "set `start` to the first date, and `step` unless they are days"


class Stamps(NamedTuple):
    """Seconds since 1970. With `centred`, the file gave bounds and these are their middles."""

    seconds: np.ndarray
    calendar: str
    centred: bool = False


class Dating(NamedTuple):
    """What a source says of the dates in its files."""

    start: date | None = None
    step: Step | None = None
    date_format: str | None = None


def _attribute(time: xr.Variable, name: str) -> str:
    return next((str(value) for key, value in time.attrs.items() if key.lower() in (name, name[:-1])), "")


def find_time(dataset: xr.Dataset, name: str) -> str | None:
    """Name the coordinate that dates a variable, by its units or else by its name."""
    dims, ranked = dataset.variables[name].dims, []
    for order, (key, time) in enumerate(dataset.variables.items()):
        # The last dimension of characters runs along the text.
        along = time.dims[:-1] if time.dtype == "S1" else time.dims
        if len(along) <= 1 and set(along) <= set(dims) and key != name:
            counted = bool(_RELATIVE.fullmatch(_attribute(time, "units")))
            if counted or _TIME_NAME.fullmatch(str(key)):
                ranked.append(
                    (not counted, -len(along), key != "valid_time", key not in dims, order, str(key))
                )
    return min(ranked)[-1] if ranked else None


def read_stamps(
    dataset: xr.Dataset, coordinate: str | None, count: int, file: str, dating: Dating, *, use_bounds: bool
) -> Stamps:
    """Date `count` steps: from the source's `start`, by their coordinate, or else by the file's name."""
    if count > MAX_STEPS:
        raise InputError(f"it has {count:,} time steps, and the limit is {MAX_STEPS:,}; average to days")
    time = dataset.variables.get(coordinate)
    if dating.start:
        return Stamps(_from_start(dating.start, dating.step, count, time), "standard")
    if time is None:
        return _from_file_name(file, count, dating.date_format)
    written = _attribute(time, "calendar")
    if (exact := _CALENDARS.get(re.sub(r"[\W_]", "", written.lower()))) is None:
        raise InputError(f"its calendar {written!r} is not known; if it is the standard one, {_SET_START}")
    units = _attribute(time, "units")
    # Julian day numbers count real days. Their epoch, in 4713 BC, is the same in the standard calendar.
    exact = "standard" if exact == "julian" and re.search(r"\s-\d{4}-", units) else exact
    calendar = "standard" if exact == "proleptic_gregorian" else exact
    decode = partial(_seconds, units=units, calendar=exact, date_format=dating.date_format)
    if (seconds := decode(np.atleast_1d(time.to_numpy()))) is None:
        return _from_file_name(file, count, dating.date_format)
    bounds = dataset.variables.get(time.attrs.get("bounds"))
    if use_bounds and bounds is not None and bounds.shape == (count, 2):
        with suppress(InputError):
            if (edges := decode(bounds.to_numpy().ravel())) is not None:
                centres = edges.reshape(-1, 2).sum(axis=1) // 2
                # Tools that change the epoch often forget the bounds.
                if np.abs(centres - seconds).max(initial=0) <= 17 * DAY_S:
                    return Stamps(centres, calendar, centred=True)
    return Stamps(seconds, calendar)


def _from_start(start: date, step: Step | None, count: int, time: xr.Variable | None) -> np.ndarray:
    """Date steps from the day of the first. A coordinate that counts hours or less keeps its spacing."""
    if time is not None and time.dtype.kind in "iuf" and step in (None, "daily"):
        unit = _SHORT_UNIT.match(_attribute(time, "units"))
        if unit and np.isfinite(counts := np.atleast_1d(time.to_numpy()).astype(np.float64)).all():
            seconds = _since(counts, unit[1].lower(), "1970-01-01", "standard")
            return seconds + (np.datetime64(start).astype(np.int64) - seconds.min() // DAY_S) * DAY_S
    days = np.datetime64(start) + np.arange(count * (1 if step in (None, "daily") else 31)) * DAY
    return np.unique(period_bounds(days, step or "daily")[0])[:count].astype(np.int64) * DAY_S


def _seconds(values: np.ndarray, units: str, calendar: str, date_format: str | None) -> np.ndarray | None:
    """Decode counts since an epoch, fractional years, or written dates. None if they are none of these."""
    if values.dtype.kind not in "iuf":
        return _from_labels(labels_in(values), calendar, date_format)
    values = values.astype(np.float64)
    if not (np.abs(values) < 9e18).all():
        raise InputError("some of its dates are missing; remove those steps")
    if relative := _RELATIVE.fullmatch(units):
        counted = _since(values, unit := relative[1].lower(), relative[2], calendar)
        # Fractions of months and years date nothing finer than a month.
        is_finer = unit.startswith(("month", "year")) and 2 * len(set(counted)) < len(set(values))
        return None if is_finer else counted
    if len(values) > 1 and 1600 < values.min() < 2300 and np.allclose(np.diff(values), 1 / 12, atol=0.01):
        return _since(values - 1600, "years", "1600-01-01", calendar)
    # CDO writes 20010101.5 for noon, under units such as "day as %Y%m%d.%f".
    whole, each = np.unique(np.floor(values), return_inverse=True)
    if (seconds := _from_labels(labels_in(whole), calendar, date_format)) is None:
        return None
    return seconds[each] + np.round(values % 1 * 1440).astype(np.int64) * 60


def _since(values: np.ndarray, unit: str, epoch: str, calendar: str) -> np.ndarray:
    """Decode CF's times with arithmetic alone, however many they are."""
    # An epoch may be a bare year or month, or have other marks than hyphens.
    epoch = re.sub(r"^(\d{4})(-\d\d?)?$", lambda short: f"{short[1]}{short[2] or '-1'}-1", epoch.strip())
    epoch = re.sub(r"^(\d{4})([/.]|(?=\d{4}))(\d\d?)\2(\d\d?)(?!\d)", r"\1-\3-\4", epoch)
    try:
        if re.match(r"\d\d?-\d\d?-\d{4}", epoch):
            raise ValueError("cftime would take its day for the year")
        start = cftime.num2date(0, f"days since {epoch}", calendar)
        if unit.startswith(("month", "year")):
            # A twelfth of a year is never stored exactly.
            elapsed = np.floor(values if unit.startswith("month") else 12 * values + 0.1).astype(np.int64)
            return _first_days(12 * (start.year - 1970) + start.month - 1 + elapsed, calendar) * DAY_S
        nano = unit.startswith("nanosec")
        length = (
            1e-9 if nano else (cftime.num2date(1, f"{unit} since {epoch}", calendar) - start).total_seconds()
        )
    except (ValueError, OverflowError, TypeError):
        raise InputError(f"its time units '{unit} since {epoch}' are not CF's; {_SET_START}") from None
    # Rounding to the minute undoes the error of times that were stored as fractions of days.
    origin = cftime.date2num(start, "seconds since 1970-01-01", calendar)
    return np.round((origin + values * length) / 60).astype(np.int64) * 60


def _from_labels(labels: Sequence[str], calendar: str, date_format: str | None) -> np.ndarray | None:
    """Date labels that each give a day or each a month. A bare year dates nothing."""
    dates = [next(iter(dates_in(label, date_format)), WrittenDate(0)) for label in labels]
    if {written.parts for written in dates} not in ({2}, {3}):
        return None
    year, month, day, minute = np.array(dates).T
    first, after = (_first_days(12 * (year - 1970) + month + later, calendar) for later in (-1, 0))
    if (wrong := day > after - first).any():
        raise InputError(f"{labels[wrong.argmax()]!r} is no date of its calendar; correct it")
    return (first + np.maximum(day - 1, 0)) * DAY_S + 60 * minute


def _from_file_name(file: str, count: int, date_format: str | None) -> Stamps:
    """Date steps that exactly fill the day, month, year or range of them in a file's name."""
    if dates := dates_in(file, date_format):
        first, last = (
            np.datetime64("-".join(f"{n:02}" for n in end[: end.parts])) for end in (dates[0], dates[-1])
        )
        if count == 1 and dates[0].parts > 1:
            return Stamps(
                np.array([first], "datetime64[s]").astype(np.int64) + 60 * dates[0].minute, "standard"
            )
        days = np.arange(first, last + 1, dtype="datetime64[D]")
        for step in STEPS:
            starts = np.unique(period_bounds(days, step)[0])
            # Three bands are more likely three variables than a month's thirds.
            if len(starts) == count > 3:
                return Stamps(starts.astype(np.int64) * DAY_S, "standard")
    if count == 1:
        raise InputError(
            "it has no date, nor does its name; set `date_format` to that of the names, such as %d_%m_%Y"
        )
    raise InputError(f"its {count:,} time steps have no dates that can be read; {_SET_START}")


@cache
def _leap_cycle(calendar: str) -> np.ndarray:
    """Number the first days of 49 months from 1970. All calendars but the standard one then repeat."""
    firsts = [cftime.datetime(1970 + n // 12, n % 12 + 1, 1, calendar=calendar) for n in range(49)]
    return cftime.date2num(firsts, "days since 1970-01-01", calendar)


def _first_days(months: np.ndarray, calendar: str) -> np.ndarray:
    """Number the calendar's days on which months begin. Both count from 1970."""
    if calendar in ("standard", "proleptic_gregorian"):
        return months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
    cycles, month = np.divmod(months, 48)
    return cycles * _leap_cycle(calendar)[-1] + _leap_cycle(calendar)[month]


def _same_dates(days: np.ndarray, months: np.ndarray, source: str, target: str) -> np.ndarray:
    """Renumber days of some months in another calendar, as the month's last day if it has no such day."""
    moved = days - _first_days(months, source) + _first_days(months, target)
    return np.minimum(moved, _first_days(months + 1, target) - 1)


def to_gregorian(day: np.ndarray, calendar: str) -> np.ndarray:
    """Date a calendar's day numbers in the same Gregorian month, on its last day if it has no such day."""
    if calendar != "standard":
        cycles, within = np.divmod(day, _leap_cycle(calendar)[-1])
        months = 48 * cycles + np.searchsorted(_leap_cycle(calendar), within, side="right") - 1
        day = _same_dates(day, months, calendar, "standard")
    return day.astype("datetime64[D]")


def from_gregorian(days: np.ndarray, calendar: str) -> np.ndarray:
    """Give the number of the calendar's day that stands for each Gregorian day.

    Without leap days, 28 February stands for the 29th too. A 360-day year is stretched by repeating
    five or six evenly spread days, so that none of its extremes is lost.

    >>> from_gregorian(np.arange("1972-02-28", "1972-03-02", dtype="datetime64[D]"), "noleap")
    array([788, 788, 789])
    """
    if calendar == "standard":
        return days.astype(np.int64)
    if calendar == "360_day":
        year = days.astype("datetime64[Y]")
        first, after = year.astype("datetime64[D]"), (year + YEAR).astype("datetime64[D]")
        within = ((days - first).astype(int) + 0.5) * 360 // (after - first).astype(int)
        return year.astype(np.int64) * 360 + within.astype(np.int64)
    months = days.astype("datetime64[M]").astype(np.int64)
    return _same_dates(days.astype(np.int64), months, "standard", calendar)
