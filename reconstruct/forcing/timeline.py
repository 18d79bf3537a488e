"""From a source's own stamps, in any calendar and at any step, to Gregorian days."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

import numpy as np

from reconstruct.core import records
from reconstruct.core.errors import InputError
from reconstruct.core.periods import DAY, Period, Step, period_bounds
from reconstruct.io.grids.time import DAY_S, from_gregorian, to_gregorian
from reconstruct.io.steps import STEPS, infer_steps

# Two years tell running totals from hourly ones in any climate, and later files then change nothing.
_DAYS_TO_TELL = 730


class DuplicateDate(InputError):
    """Two values, at `positions` among the stamps, describe the same period."""

    def __init__(self, date: np.datetime64, positions: tuple[int, int]) -> None:
        super().__init__(f"there are two values for {date}")
        self.positions = positions


@dataclass(frozen=True, eq=False)
class Timeline:
    """An index from each day to the values of a source that make it up.

    Attributes
    ----------
    columns : (day, part)
        Positions among the source's values, -1 where it has none. A day has several parts if the source
        is sub-daily; the days of a month all point to one value if it is monthly.
    restart
        The part of each day that comes first after midnight UTC.
    """

    first: np.datetime64
    step: Step
    columns: np.ndarray
    restart: int = 0

    @classmethod
    def of_periods(cls, start: np.ndarray, end: np.ndarray, step: Step) -> Self:
        """Point every day to the period that holds it. The periods are in any order, and do not overlap."""
        days = _days_between(start.min(), end.max() - DAY)
        order = np.argsort(start)
        holder = order[np.searchsorted(start[order], days, side="right") - 1]
        return cls(days[0], step, np.where(days < end[holder], holder, -1)[:, None])

    @classmethod
    def load(cls, path: Path) -> Self:
        saved = records.plain(path.read_bytes())
        return cls(**saved | {"first": np.datetime64(saved["first"], "D")})

    def save(self, path: Path) -> Path:
        """Leave it in a scratch file, which spares every task a copy."""
        compact = {"first": str(self.first), "columns": self.columns.astype(np.int32)}
        path.write_bytes(records.dumps(vars(self) | compact))
        return path

    @property
    def parts(self) -> int:
        return self.columns.shape[1]

    def around(self, period: Period) -> Self:
        """Keep a period and a year on either side, which filling gaps and running totals may need."""
        start, stop = (int((np.datetime64(day, "D") - self.first) // DAY) for day in period)
        start = max(start - 400, 0)
        return replace(self, first=self.first + start * DAY, columns=self.columns[start : max(stop + 400, 0)])

    def pick(self, values: np.ndarray) -> np.ndarray:
        """Arrange (row, value) as (row, day, part)."""
        flat = self.columns.ravel()
        if flat[0] >= 0 and (np.diff(flat) == 1).all():
            picked = values[:, flat[0] : flat[-1] + 1]
        else:
            picked = values.take(flat, axis=1, mode="clip")
            picked[:, flat < 0] = np.nan
        return picked.reshape(len(values), *self.columns.shape)


def step_seconds(seconds: np.ndarray) -> int:
    """Return the usual distance between stamps: a day, if there is only one."""
    distances, counts = np.unique(np.diff(np.unique(seconds)), return_counts=True)
    return int(distances[counts.argmax()]) if len(distances) else DAY_S


def make_timeline(
    seconds: np.ndarray,
    calendar: str = "standard",
    *,
    step: Step | None = None,
    stamp: Literal["start", "end"] = "start",
    utc_offset: float = 0.0,
) -> tuple[Timeline, np.ndarray]:
    """Lay stamps, in any order, out on days.

    Returns the timeline, and the length in days of the period that each stamp stands for.

    Examples
    --------
    Hourly totals that are stamped at their ends, from 01:00 to the next midnight, make one day.

    >>> timeline, _ = make_timeline(np.arange(1, 25) * 3600, stamp="end")
    >>> timeline.first, timeline.columns.shape
    (np.datetime64('1970-01-01'), (1, 24))
    """
    distance, offset = step_seconds(seconds), round(utc_offset * 3600)
    if distance <= DAY_S // 2:
        apart = f"its values are {distance / 3600:g} hours apart"
        if step not in (None, "daily"):
            raise InputError(f"{apart}, and not {step}; remove `step`")
        if DAY_S % distance:
            raise InputError(f"{apart}, which makes no whole day; average it to days")
        parts, lead = DAY_S // distance, distance // 2 if stamp == "end" else 0
        timeline = _lay_out((seconds + offset - lead) // distance, calendar, parts)
        restart = (distance // 2 + offset) // distance % parts
        return replace(timeline, restart=restart), np.full(len(seconds), 1 / parts)
    if utc_offset:
        raise InputError("`utc_offset` can only move the days of sub-daily values; remove it")
    if step is None and distance > 2 * DAY_S:
        # Stamps that follow no step, such as those of eight-day composites, are days with gaps between.
        steps = infer_steps(np.unique(to_gregorian(seconds // DAY_S, calendar)))
        step = None if steps is None else STEPS[steps.min()]
    day = (seconds - (DAY_S // 2 if stamp == "end" else 0)) // DAY_S
    if step is None or step == "daily":
        return _lay_out(day, calendar, 1), np.ones(len(seconds))
    start, end = period_bounds(to_gregorian(day, calendar), step)
    _refuse_duplicates(start, start)
    return Timeline.of_periods(start, end, step), (end - start) / DAY


def _lay_out(slot: np.ndarray, calendar: str, parts: int) -> Timeline:
    """Place values that are numbered in the calendar's own days, or in equal parts of them."""
    day = slot // parts
    dates = to_gregorian(day, calendar)
    _refuse_duplicates(slot, dates)
    # A stretched 360-day year moves days by up to three.
    days = _days_between(dates.min(), dates.max(), margin=4)
    source_day = from_gregorian(days, calendar) - day.min()
    table = np.full((day.max() - day.min() + 1, parts), -1)
    table[day - day.min(), slot % parts] = np.arange(len(slot))
    inside = (source_day >= 0) & (source_day < len(table))
    if not inside.any():
        raise InputError("it holds no day of the standard calendar; give more of the record")
    return Timeline(days[inside][0], "daily", table[source_day[inside]])


def _days_between(first: np.datetime64, last: np.datetime64, margin: int = 0) -> np.ndarray:
    if (last - first) // DAY > 366 * 3000:
        raise InputError(f"its dates, {first} to {last}, pass the limit of 3,000 years; check its time units")
    return np.arange(first - margin * DAY, last + (margin + 1) * DAY)


def _refuse_duplicates(keys: np.ndarray, dates: np.ndarray) -> None:
    order = np.argsort(keys, kind="stable")
    twice = np.flatnonzero(keys[order][1:] == keys[order][:-1])
    if len(twice):
        raise DuplicateDate(dates[order[twice[0]]], (int(order[twice[0]]), int(order[twice[0] + 1])))


def is_running(totals: np.ndarray, restart: int, *, expected: bool) -> bool:
    """Tell totals since midnight, as ERA5-Land's, from those of each step, given (day, part) values.

    Within a day, running totals grow and hardly ever shrink, and they fall back after midnight. Other
    totals fall as much as they rise. Unless their name makes them `expected`, the evidence must be strong.
    """
    flat = totals[:_DAYS_TO_TELL].ravel()
    before, after = flat[:-1], flat[1:]
    known = np.isfinite(before + after)
    fresh = np.arange(1, len(flat)) % totals.shape[1] == restart % totals.shape[1]
    change = (after - before)[known & ~fresh]
    rises, falls = change[change > 0].sum(), -change[change < 0].sum()
    late, early = np.abs(before[known & fresh]).sum(), np.abs(after[known & fresh]).sum()
    if expected:
        return bool(min(rises, falls) < 0.25 * max(rises, falls) and (late == 0 or early < 0.9 * late))
    return bool(totals.shape[1] >= 8 and (change > 0).sum() >= 20 and falls < rises / 50 and early < late / 2)


def running_delay(totals: np.ndarray, restart: int) -> int | None:
    """Recognise running totals under any name: 1 if they are stamped at their ends, 0 if not, else None."""
    return next((late for late in (1, 0) if is_running(totals, restart + late, expected=False)), None)


def undo_running(totals: np.ndarray, restart: int, late: int = 0) -> np.ndarray:
    """Turn (row, day, part) totals since midnight, which stand `late` parts too late, into each part's."""
    flat = np.pad(totals.reshape(len(totals), -1)[:, late:], ((0, 0), (0, late)), constant_values=np.nan)
    amounts = np.diff(flat.astype(np.float64), axis=1, prepend=np.nan).reshape(totals.shape)
    amounts[:, :, restart] = flat.reshape(totals.shape)[:, :, restart]
    return amounts
