"""From dated values to means over days, ten-day periods and months.

Ten-day periods are days 1-10, 11-20 and 21 to the month's end. A record may change its step: a coarser
stretch is recognised once it lasts six months. A day's total needs every reading. Its mean needs readings in
each quarter of the day, or in as many quarters as is usual at the time. Between sources, the finer step wins
where it covers at least half of the coarser period.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reconstruct.core.errors import InputError
from reconstruct.core.periods import DAY, MONTH, Observations, Step, as_days, period_bounds

STEPS: tuple[Step, ...] = ("daily", "ten-day", "monthly")

#: Within a finer record, a coarser step is believed after this many months in a row.
_RUN_MONTHS = 6
#: Mid-month stamps of a climate model stray by a day or two when its calendar is converted.
_MONTH_STAMPS = (1, *range(12, 19))
_TEN_DAY_STAMPS = (1, 5, 6, 10, 11, 15, 16, 20, 21, 25, 26, 28, 29, 30, 31)


def infer_steps(days: np.ndarray) -> np.ndarray | None:
    """Give each sorted date the index of its step in `STEPS`, or None if the dates follow no step.

    >>> infer_steps(np.array(["2000-01-10", "2000-01-20", "2000-01-31"], "datetime64[D]")).tolist()
    [1, 1, 1]
    >>> infer_steps(np.array(["1850-01-14", "1850-02-13", "1850-03-17"], "datetime64[D]")).tolist()
    [2, 2, 2]
    """
    gaps = np.diff(days.view(np.int64))
    daily = len(days) < 2 or bool((gaps == 1).any())
    if daily and (gaps > 4).sum() < _RUN_MONTHS - 1:
        return np.zeros(len(days), int)
    months, which, counts = np.unique(days.astype("datetime64[M]"), return_inverse=True, return_counts=True)
    number = (days - as_days(months)[which]) // DAY + 1
    last = days + DAY == as_days(months + MONTH)[which]
    crowded = np.append(False, gaps < 5) | np.append(gaps < 5, False)
    on_thirds = np.bincount(which, ~np.isin(number, _TEN_DAY_STAMPS) | crowded) == 0
    on_months = np.bincount(which, ~(np.isin(number, _MONTH_STAMPS) | last) | crowded) == 0
    single, thirds = on_months & (counts == 1), on_thirds & (counts <= 3)
    if single.all():
        return np.full(len(days), 2) if (np.diff(months.view(np.int64)) == 1).any() else None
    monthly = _in_long_runs(single)
    if (thirds | monthly).all():
        return np.where(monthly, 2, 1)[which]
    if not daily:
        return None
    return np.select([monthly, _in_long_runs(thirds & ~monthly)], [2, 1])[which]


def _in_long_runs(mask: np.ndarray) -> np.ndarray:
    run = np.cumsum(~mask)
    return mask & (np.bincount(run, mask)[run] >= _RUN_MONTHS)


def as_observations(days: np.ndarray, values: np.ndarray, steps: np.ndarray) -> Observations:
    """Give each value the period that holds its date, and refuse two values for one period."""
    start, end = days.copy(), days + DAY
    for index in range(1, steps.max(initial=0) + 1):
        start[steps == index], end[steps == index] = period_bounds(days[steps == index], STEPS[index])
    clash = np.flatnonzero(start[1:] < end[:-1])
    if len(clash):
        raise InputError(
            f"{days[clash[0]]} and {days[clash[0] + 1]} fall in one {STEPS[steps[clash[0] + 1]]} period; "
            "remove the duplicate, or correct `step` or `stamp`"
        )
    return Observations(start, end, values)


def whole_days(time: np.ndarray, values: np.ndarray, *, totals: bool) -> tuple[np.ndarray, np.ndarray]:
    """Reduce sorted sub-daily values to days, with NaN for days that are not covered.

    Totals need every reading of their day. Means need readings in every quarter of it, or as many as
    is usual at the time, and weight the hours equally.
    """
    present = ~np.isnan(values)
    dates, seconds = np.divmod(time[present].astype("datetime64[s]").view(np.int64), 86400)
    # 24:00 is stamped just before midnight, and is an hour of its own.
    hours, hour = np.unique(dates * 25 + seconds // 3600 + (seconds >= 86398), return_inverse=True)
    days, day = np.unique((hours // 25).view("datetime64[D]"), return_inverse=True)
    sums, readings = np.bincount(hour, values[present]), np.bincount(hour)
    if totals:
        expected = round(86400 / float(np.median(np.diff(time) / np.timedelta64(1, "s"))))
        return days, np.where(np.bincount(day, readings) >= expected, np.bincount(day, sums), np.nan)
    quarters = np.unique(day * 4 + np.minimum(hours % 25 // 6, 3))
    covered = np.bincount(quarters // 4)
    usual = pd.Series(covered).rolling(31, center=True, min_periods=1).median().to_numpy()
    means = np.bincount(day, sums / readings) / np.bincount(day)
    return days, np.where(covered >= usual, means, np.nan)


def merge(records: Sequence[Observations]) -> tuple[Observations, np.ndarray]:
    """Join records into one, and tell which of them each value came from.

    Where they overlap, the finer step wins if it covers at least half of the coarser period, and
    among equal steps the earlier record wins.
    """
    origin = np.repeat(np.arange(len(records)), [len(record) for record in records])
    if len(records) == 1:
        return records[0], origin
    joined = Observations(
        *(np.concatenate([getattr(r, name) for r in records]) for name in ("start", "end", "value"))
    )
    step = np.digitize(joined.days, [2, 12])
    kept = np.empty(0, int)
    for index in range(len(STEPS)):
        offered = np.flatnonzero(step == index)
        offered = offered[np.unique(joined.start[offered], return_index=True)[1]]
        if not len(offered):
            continue
        holder = np.searchsorted(joined.start[offered], joined.start[kept], side="right") - 1
        inside = (holder >= 0) & (joined.end[kept] <= joined.end[offered][holder])
        covered = np.bincount(holder[inside], joined.days[kept][inside], len(offered))
        wins = 2 * covered < joined.days[offered]
        kept = np.concatenate([kept[~(inside & wins[holder])], offered[wins]])
    kept = kept[np.argsort(joined.start[kept])]
    return joined[kept], origin[kept]
