"""Forcing from dated tables: weather stations, and basin means that were made elsewhere."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from reconstruct.core.basin import Basin
from reconstruct.core.errors import Finding, Findings, InputError
from reconstruct.forcing.feeds import Wanted, scale_to, target_units
from reconstruct.forcing.series import Slab, Stored, Tally, save_timeline
from reconstruct.forcing.timeline import Timeline
from reconstruct.forcing.variables import variable_of
from reconstruct.forcing.weights import series_weights
from reconstruct.io.messages import file_name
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
    observed, variable = series.observations, variable_of(wanted.name)
    label = f"{wanted.source.variable or wanted.name} in {file_name(wanted.source.paths(basin.id)[0])}"
    if not len(observed):
        raise InputError(f"{label} has no values; correct `variable`")
    target = target_units(wanted, series.units)
    scale, offset = scale_to(target, series.units, observed.days, label)
    values = observed.value * scale + offset
    wrong = (values < variable.possible[0]) | (values > variable.possible[1])
    tally = Tally(len(values), int(wrong.sum()), float(values[wrong][0]) if wrong.any() else np.nan)
    if variable.lapsed:
        values += (
            series_weights(basin, wanted.source, 0, lapsed=True, stated_m=series.elevation_m).shifts().item()
        )
    slab = Slab(f"{stem}.f32", 0, len(values))
    Path(slab.path).write_bytes(np.where(wrong, np.nan, values).astype(np.float32).data)
    coarsest = STEPS[int(np.digitize(observed.days.max(), [2, 12]))]
    timeline = Timeline.of_periods(observed.start, observed.end, coarsest)
    return Stored(
        label, target, save_timeline(timeline, stem.with_suffix(".days")), ((slab, 0),), tally=tally
    )
