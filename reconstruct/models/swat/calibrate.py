"""Calibrate a project on its own weather by SUFI-2, as one would in SWAT-CUP."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from reconstruct.basins.bands import build_bands
from reconstruct.basins.terrain import level_terrain
from reconstruct.calibration.sufi2 import Sufi2, sufi2
from reconstruct.core.basin import Basin
from reconstruct.core.errors import Findings, InputError
from reconstruct.core.periods import Observations, Period
from reconstruct.core.seeds import generator
from reconstruct.io.gauge_settings import GaugeSource
from reconstruct.io.gauges import read_gauges
from reconstruct.io.swat.reader import read_project
from reconstruct.io.swat.writer import new_folder, write_copy
from reconstruct.models.swat.simulator import SWAT


def calibrate_swat(
    folder: Path | str,
    discharge: GaugeSource | pd.Series,
    out: Path | str,
    ranges: Mapping[str, tuple[float, float]] | None = None,
    *,
    period: Period | None = None,
    reach: int | None = None,
    rounds: int = 4,
    runs: int = 512,
    criterion: str = "nse",
    seed: int = 0,
) -> Sufi2:
    """Fit a TxtInOut folder to a table of observed discharge, or to a daily Series in m3/s.

    Only observations within `period` are fitted, and none in the project's NYSKIP years or its first.
    The new folder `out` gets a calibrated ``TxtInOut``, its ``changes.txt``, and the result's tables as
    ``parameters.csv``, ``rounds.csv`` and ``95ppu.csv``. The band is in m3/s, for all days after warm-up.
    """
    project = read_project(folder)
    days = project.weather.time if project.weather else pd.DatetimeIndex([])
    first = date(days[0].year + max(int(project.values["NYSKIP.cio"][0]), 1), 1, 1)
    if first > days[-1].date():
        raise InputError(f"{folder}: the whole period in file.cio is warm-up; raise NBYR, or lower NYSKIP")
    simulator = SWAT(project, ranges, period=(first, days[-1].date()), reach=reach)
    m3s_per_mm_day = simulator.area_km2 / 86.4
    if isinstance(discharge, pd.Series):
        observed = Observations.from_series(discharge[discharge >= 0] / m3s_per_mm_day)
    else:
        observed = _gauged_runoff(discharge, simulator.area_km2)
    with new_folder(Path(out), Path(folder)) as target:
        found = sufi2(
            simulator,
            observed.within(period) if period else observed,
            generator(seed, "sufi2"),
            rounds=rounds,
            runs=runs,
            criterion=criterion,
        )
        found = replace(found, band=found.band.rename_axis("date") * m3s_per_mm_day)
        best = found.parameters["best"]
        write_copy(folder, target / "TxtInOut", best.to_dict())
        best.to_csv(target / "changes.txt", sep=" ", header=False)
        for name, table in {
            "parameters": found.parameters,
            "rounds": found.rounds,
            "95ppu": found.band,
        }.items():
            table.to_csv(target / f"{name}.csv", float_format="%.6g")
    return found


def _gauged_runoff(source: GaugeSource, area_km2: float) -> Observations:
    """Read and check a gauge as a recipe would. Only the basin's area matters."""
    nothing, findings = np.zeros(1), Findings()
    bands = build_bands(level_terrain(0), np.zeros(1, int), 500, nothing, nothing)
    basin = Basin(Path(source.file).name.partition(".")[0], area_km2, 0, 0, bands)
    gauges = read_gauges(source, [basin], findings)
    findings.raise_errors()
    for note in findings.notes:
        logging.getLogger(__name__).info("Note: %s", note.message)
    return gauges[basin.id].runoff
