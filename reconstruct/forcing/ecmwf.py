"""What a source's values stand for in time, which ECMWF's products leave to their names and conventions.

A day's total of hourly ERA5 runs from 01:00 to the next 00:00. Final data are preferred to preliminary data.
Hourly and running totals are told apart by their values. Running totals of `pr`, `rsds` and `pet` are
recognised under any name, if they have at least eight values a day.

The same rules hold for the columns of a table, and under the long names of ARCO-ERA5, WeatherBench2 and Earth
Engine, such as `total_precipitation`. Totals named `..._hourly`, `..._6hr` or `..._24hr` cover the hours
before their stamps, and overlapping ones count once. Those named `..._sum` are taken as they are. Monthly
metres under a long name need `units: m/month` or `m/day`, unless they are too large to be one day's.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from reconstruct.core import units
from reconstruct.core.errors import InputError
from reconstruct.forcing.series import DailyRule
from reconstruct.forcing.settings import ForcingSource
from reconstruct.forcing.timeline import Timeline, make_timeline, step_seconds
from reconstruct.forcing.variables import variable_of
from reconstruct.io.grids.products import ACCUMULATED, END_STAMPED, Description
from reconstruct.io.grids.time import DAY_S, Stamps

# Tools stamp the mean of 24 hours at midnight or in their middle.
_HOURS_OF_MEANS = (0, 11, 11.5)
_EXTREMES: dict[str, DailyRule] = {"tasmin": "min", "tasmax": "max"}


class Timing(NamedTuple):
    """The values that make each day, the length in days that each covers, and how a day's values combine."""

    timeline: Timeline
    days: np.ndarray
    rule: DailyRule


def find_timing(name: str, source: ForcingSource, described: Description, stamps: Sequence[Stamps]) -> Timing:
    """Date the values of the forcing variable `name`, whose files have these stamps."""
    seconds = np.concatenate([part.seconds for part in stamps])
    distance, window = step_seconds(seconds), described.window_hours * 3600
    ended = distance <= DAY_S and (source.accumulation == "running" or window >= distance)
    ended |= distance <= DAY_S // 2 and described.short_name in END_STAMPED
    stamp = source.stamp or ("end" if ended and not stamps[0].centred else "start")
    timeline, days = make_timeline(
        seconds, stamps[0].calendar, step=source.step, stamp=stamp, utc_offset=source.utc_offset
    )
    if window >= distance and timeline.step == "daily":
        # WeatherBench2's totals overlap, so only those that follow each other are kept.
        every = window // distance
        kept = replace(timeline, columns=timeline.columns[:, every - 1 :: every])
        return Timing(kept, days * every, _EXTREMES.get(name, "mean"))
    if timeline.parts == 1:
        _refuse_samples(source, described, timeline, stamps)
    if timeline.step != "daily" and described.is_native_total:
        # ECMWF's monthly means are labelled as totals, but hold one day's. Earth Engine's hold the month's.
        if described.name in ACCUMULATED or described.step_type is not None:
            return Timing(timeline, np.ones_like(days), "mean")
        return Timing(timeline, days, "daily or monthly totals")
    return Timing(timeline, days, _daily_rule(name, source, described))


def _daily_rule(name: str, source: ForcingSource, described: Description) -> DailyRule:
    if name in _EXTREMES:
        return _EXTREMES[name]
    if source.accumulation:
        return "running" if source.accumulation == "running" else "mean"
    if described.short_name in ACCUMULATED:
        return "hourly or running totals"
    return "mean or running" if variable_of(name).flux else "mean"


def _refuse_samples(
    source: ForcingSource, described: Description, timeline: Timeline, stamps: Sequence[Stamps]
) -> None:
    """Refuse single hours that would pass for a whole day or month, unless the source says what they are."""
    hours = np.concatenate([[], *(part.seconds % DAY_S / 3600 for part in stamps if not part.centred)])
    if source.accumulation == "running":
        if hours.any() or timeline.step != "daily":
            raise InputError(
                "only the running totals of 00:00 UTC cover a whole day; download that hour of every day"
            )
        return
    if described.step_type is None:
        return
    total = described.short_name in ACCUMULATED and not (source.units or source.accumulation)
    hourly = described.step_type in ("instant", "accum")
    odd_hours = not np.isin(hours, _HOURS_OF_MEANS).all()
    if timeline.step != "daily":
        if (hourly or (odd_hours and not described.step_type)) and (total or source.step is None):
            also = f" and `units`, such as {described.units}/day" if total else ""
            raise InputError(
                "it looks monthly, but holds single hours of ERA5 and not their means; download the monthly "
                f"means or every hour or, if you averaged it yourself, set `step: {timeline.step}`{also}"
            )
    elif total and units.is_amount(described.units or ""):
        raise InputError(
            f"it has one value a day in {described.units}, which can mean three things; set "
            f"`units: {described.units}/day` for daily sums, `units: {described.units}/h` for daily means of "
            "hourly totals, or `accumulation: running` for ERA5-Land's totals at 00:00"
        )
    elif odd_hours and source.step is None and described.short_name not in ACCUMULATED:
        raise InputError(
            "it looks daily, but holds one hour of each day of ERA5; download every hour or, if you "
            "averaged it yourself, set `step: daily`"
        )
