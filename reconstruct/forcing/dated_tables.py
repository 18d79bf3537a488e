"""Forcing from dated tables: weather stations, and basin means that were made elsewhere."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from reconstruct.core.basin import Basin
from reconstruct.core.errors import Finding, Findings, InputError
from reconstruct.forcing.ecmwf import Timing, find_timing
from reconstruct.forcing.series import Origin, Slab, StoredSeries, Tally
from reconstruct.forcing.sources import NamedSource, about, scale_to
from reconstruct.forcing.timeline import Timeline, make_timeline, running_delay
from reconstruct.forcing.weights import series_weights
from reconstruct.io.grids.products import END_STAMPED, UPWARD, Description
from reconstruct.io.grids.time import Stamps
from reconstruct.io.messages import file_name, naming
from reconstruct.io.steps import STEPS
from reconstruct.io.tables import read_series
from reconstruct.io.tables.records import DatedSeries


def read_tables(
    task: tuple[NamedSource, Sequence[Basin], Path],
) -> tuple[dict[str, StoredSeries], list[Finding]]:
    """Read one source for some basins, and leave each basin's values in a scratch file."""
    named, basins, stem = task
    findings, stored, ids = Findings(), {}, [basin.id for basin in basins]
    with about(named.name, findings) as report:
        series = read_series(named.source, ids, quantity=named.name, findings=report, shared=True)
        for index, basin in enumerate(basins):
            if basin.id in series:
                with report.collecting(basin.id):
                    stored[basin.id] = _store(named, basin, series[basin.id], f"{stem}-{index}")
    return stored, findings.items


def _store(named: NamedSource, basin: Basin, series: DatedSeries, stem: str) -> StoredSeries:
    described, target = Description(series.name, series.units), named.target_units(series.units)
    label = f"{named.source.variable or named.name} in {file_name(named.source.paths(basin.id)[0])}"
    with naming(label):
        values, (timeline, days, rule) = _dated(named, series, described)
    scale, offset = scale_to(target, series.units, days, label)
    sign = -1 if described.short_name in UPWARD and np.nansum(values) < 0 else 1
    values, (low, high) = sign * values * scale + offset, named.variable.possible_in(timeline.parts)
    tally = Tally(len(values)) + Tally.of_impossible(values[:, None], (low, high))
    values[(values < low) | (values > high)] = np.nan
    values += series_weights(basin, named, stated_m=series.elevation_m).lapse
    values.astype(np.float32).tofile(stem)
    slabs = [Slab(stem, 0, len(values))]
    return StoredSeries(Origin(label, target), timeline.save(Path(f"{stem}.days")), slabs, rule, tally)


def _dated(named: NamedSource, series: DatedSeries, described: Description) -> tuple[np.ndarray, Timing]:
    """Date a reanalysis' hours and daily totals as those of a grid. A station's are already days."""
    source, observed = named.source, series.observations
    if series.readings is not None:
        readings = series.readings.groupby(level=0).first()
        seconds, values = readings.index.as_unit("s").asi8, readings.to_numpy()
        stated = source.accumulation or source.utc_offset or described.short_name in END_STAMPED
        if stated or (named.variable.flux and _are_running(seconds, values)):
            return values, find_timing(named.name, source, described, [Stamps(seconds, "standard")])
    elif source.utc_offset:
        raise InputError("`utc_offset` can only move the days of sub-daily values; remove it")
    if not len(observed):
        raise InputError("it has no values; correct `variable`")
    step = STEPS[int(np.digitize(observed.days.max(), [2, 12]))]
    ecmwf = described.is_native_total or described.window_hours == 24 or source.accumulation == "running"
    if ecmwf and step == "daily" and not source.stamp:
        # Stating the metres that a table leaves out does not say which hours they fell in.
        unstated, days = source.model_copy(update={"units": None}), observed.start.astype("datetime64[s]")
        stamps = [Stamps(days.view(np.int64), "standard")]
        return observed.value, find_timing(named.name, unstated, described._replace(step_type=""), stamps)
    timeline = Timeline.of_periods(observed.start, observed.end, step)
    unclear = step != "daily" and described.is_native_total
    return observed.value, Timing(timeline, observed.days, "daily or monthly totals" if unclear else "mean")


def _are_running(seconds: np.ndarray, values: np.ndarray) -> bool:
    with suppress(InputError):  # Readings at odd times.
        return running_delay(make_timeline(seconds)[0].pick(values[None])[0], 0) is not None
    return False
