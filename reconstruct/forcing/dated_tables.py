"""Forcing from dated tables: weather stations, and basin means that were made elsewhere."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from reconstruct.core.basin import Basin
from reconstruct.core.errors import Finding, Findings, InputError
from reconstruct.forcing.ecmwf import Timing, find_timing
from reconstruct.forcing.feeds import Wanted, scale_to, target_units
from reconstruct.forcing.series import Slab, Stored, Tally, save_timeline
from reconstruct.forcing.timeline import Timeline, make_timeline, running_delay
from reconstruct.forcing.variables import variable_of
from reconstruct.forcing.weights import series_weights
from reconstruct.io.grids.products import END_STAMPED, UPWARD, Description
from reconstruct.io.grids.time import Stamps
from reconstruct.io.messages import file_name, naming
from reconstruct.io.steps import STEPS
from reconstruct.io.tables import read_series
from reconstruct.io.tables.records import DatedSeries


def read_tables(task: tuple[Wanted, Sequence[Basin], Path]) -> tuple[dict[str, Stored], list[Finding]]:
    """Read one source for some basins, and leave each basin's values in a scratch file."""
    wanted, basins, stem = task
    findings, stored = Findings(), {}
    found = read_series(
        wanted.source, [b.id for b in basins], quantity=wanted.name, findings=findings, shared=True
    )
    for index, basin in enumerate(basins):
        if basin.id in found:
            with findings.collecting(basin.id):
                stored[basin.id] = _store(wanted, basin, found[basin.id], Path(f"{stem}-{index}"))
    return stored, [Finding(f.level, f"{wanted.name}: {f.message}", f.basin) for f in findings.items]


def _store(wanted: Wanted, basin: Basin, series: DatedSeries, stem: Path) -> Stored:
    variable, about = variable_of(wanted.name), Description(series.name, series.units)
    label = f"{wanted.source.variable or wanted.name} in {file_name(wanted.source.paths(basin.id)[0])}"
    with naming(label):
        values, (timeline, days, rule) = _dated(wanted, series, about)
    target = target_units(wanted, series.units)
    scale, offset = scale_to(target, series.units, days, label)
    sign = -1 if about.short_name in UPWARD and np.nansum(values) < 0 else 1
    values, (low, high) = sign * values * scale + offset, variable.possible_in(timeline.parts)
    tally = Tally.of(values[:, None], (low, high))
    values[(values < low) | (values > high)] = np.nan
    if variable.lapsed:
        weights = series_weights(basin, wanted.source, 0, lapsed=True, stated_m=series.elevation_m)
        values += weights.shifts().item()
    slab = Slab(f"{stem}.f32", 0, len(values))
    Path(slab.path).write_bytes(values.astype(np.float32).data)
    saved = save_timeline(timeline, stem.with_suffix(".days"))
    return Stored(label, target, saved, ((slab, 0),), rule=rule, tally=tally)


def _dated(wanted: Wanted, series: DatedSeries, about: Description) -> tuple[np.ndarray, Timing]:
    """Date a reanalysis' sub-daily values as those of a grid. A station's are already days."""
    source, observed = wanted.source, series.observations
    if series.readings is not None:
        readings = series.readings.groupby(level=0).first()
        seconds, values = readings.index.as_unit("s").asi8, readings.to_numpy()
        stated = source.accumulation or source.utc_offset or about.short_name in END_STAMPED
        if stated or (variable_of(wanted.name).flux and _are_running(seconds, values)):
            return values, find_timing(wanted.name, source, about, [Stamps(seconds, "standard")])
    elif source.utc_offset:
        raise InputError("`utc_offset` can only move the days of sub-daily values; remove it")
    if not len(observed):
        raise InputError("it has no values; correct `variable`")
    step = STEPS[int(np.digitize(observed.days.max(), [2, 12]))]
    ended = (
        step == "daily"
        and not source.stamp
        and (source.accumulation == "running" or about.window_hours == 24)
    )
    timeline = Timeline.of_periods(observed.start - int(ended), observed.end - int(ended), step)
    unclear = step != "daily" and about.is_native_total
    return observed.value, Timing(timeline, observed.days, "daily or monthly totals" if unclear else "mean")


def _are_running(seconds: np.ndarray, values: np.ndarray) -> bool:
    with suppress(InputError):  # Readings at odd times.
        return running_delay(make_timeline(seconds)[0].pick(values[None])[0], 0) is not None
    return False
