"""Calibrate a project on its weather by SUFI-2, as one would in SWAT-CUP."""

import logging
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from reconstruct.calibration.sufi2 import Sufi2, sufi2
from reconstruct.core.atomic import make_private
from reconstruct.core.basin import Bands, Basin
from reconstruct.core.csv_tables import csv_bytes
from reconstruct.core.errors import Findings, InputError
from reconstruct.core.periods import Period
from reconstruct.core.seeds import generator
from reconstruct.io.gauge_settings import GaugeSource
from reconstruct.io.gauges import Gauge, read_gauges
from reconstruct.io.swat.project import Project
from reconstruct.io.swat.reader import read_project
from reconstruct.io.swat.writer import copy_swat, new_folder, refuse_taken
from reconstruct.models.swat.simulator import SWAT, Ranges

Discharge: TypeAlias = pd.Series | GaugeSource | Mapping[str, Any]


def calibrate_swat(
    folder: Path | str,
    discharge: Discharge,
    out: Path | str | None = None,
    ranges: Ranges | None = None,
    *,
    period: tuple[int | str | date, int | str | date] | None = None,
    reach: int | None = None,
    rounds: int = 4,
    runs: int = 512,
    criterion: str = "nse",
    seed: int = 0,
) -> Sufi2:
    """Fit a SWAT2012 project to observed discharge. Its NYSKIP years, or at least its first, are warm-up.

    Parameters
    ----------
    folder : path
        The TxtInOut folder.
    discharge : Series or mapping
        Daily, ten-day or monthly m3/s by date, or a source as under a recipe's ``gauges``.
    out : path, optional
        A new folder for the calibrated ``TxtInOut``, its ``changes.txt``, and the result's tables as
        ``parameters.csv``, ``rounds.csv`` and ``95ppu.csv``.
    ranges : mapping, optional
        The lowest and highest amount of each change. By default, `usual_ranges`.
    period : (first, last), optional
        The years, months or days to fit, both included.
    reach : int, optional
        The reach that ends at the gauge. By default, the outlet.
    rounds, runs, criterion
        As for `sufi2`.
    seed : int
        The seed of the random samples.

    Returns
    -------
    Sufi2
        Three DataFrames. The ``band`` is in m3/s, for all days after warm-up.

    Raises
    ------
    InputError
        If the project, the gauge or a range is faulty, too few observations lie in the period, or `out`
        is taken.
    """
    if out is not None:
        refuse_taken(Path(out), Path(folder))
    project = read_project(folder)
    simulator = SWAT(project, ranges, period=_after_warm_up(project), reach=reach)
    # Reading a gauge needs no more of its basin than the area.
    nowhere = Bands(np.zeros(0), np.zeros((0, 2)), np.zeros((0, 3, 3)))
    basin = Basin("", simulator.area_km2, 0, 0, nowhere)
    gauge = _gauge(discharge, basin)
    observed = gauge.runoff.within(_days(*period)) if period else gauge.runoff
    fit = sufi2(simulator, observed, generator(seed, "sufi2"), rounds=rounds, runs=runs, criterion=criterion)
    fit = replace(fit, band=fit.band.rename_axis("date") * basin.m3s_per_mm_day)
    if out is not None:
        with new_folder(Path(out), Path(folder)) as target:
            copy_swat(folder, target / "TxtInOut", fit.parameters["best"])
            fit.parameters["best"].to_csv(target / "changes.txt", sep=" ", header=False)
            tables = {"parameters": fit.parameters, "rounds": fit.rounds, "95ppu": fit.band}
            for name, table in tables.items():
                (target / f"{name}.csv").write_bytes(csv_bytes(table))
            if gauge.restricted:
                # Scores with all their digits can give back a short record.
                make_private(target / "rounds.csv")
    return fit


def _after_warm_up(project: Project) -> Period:
    start, last = project.weather.time  # type: ignore[union-attr]
    first = date(start.year + max(int(project.values["NYSKIP.cio"][0]), 1), 1, 1)
    if first > last:
        raise InputError("the whole period in file.cio is warm-up; raise NBYR, or lower NYSKIP")
    return first, last


def _days(first: int | str | date, last: int | str | date) -> Period:
    try:
        return pd.Period(str(first)).start_time.date(), pd.Period(str(last)).end_time.date()
    except ValueError:
        raise InputError(f"{first} to {last} is no period; give years or dates, such as 2003 2009") from None


def _gauge(discharge: Discharge, basin: Basin) -> Gauge:
    """Read and check a gauge as a recipe would, and a Series as if it were in a file."""
    if isinstance(discharge, pd.Series):
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, "discharge.csv")
            discharge.rename("discharge").to_csv(file, index_label="date")
            return _gauge({"file": str(file), "units": "m3/s"}, basin)
    source, findings = GaugeSource.model_validate(discharge), Findings()
    # A file with a column of stations is most often named after the station that is meant.
    basin = replace(basin, id=source.basin or Path(source.file).name.partition(".")[0])
    gauges = read_gauges(source, [basin], findings)
    if findings.errors:
        raise InputError("\n".join(error.message for error in findings.errors))
    for note in findings.notes:
        logging.getLogger(__name__).info("Note: %s", note.message)
    return gauges[basin.id]
