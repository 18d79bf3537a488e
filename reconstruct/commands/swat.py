"""``reconstruct swat calibrate``: fit a project on its own weather by SUFI-2, as one would in SWAT-CUP."""

import logging
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from reconstruct.calibration.sufi2 import P_FACTOR, Sufi2, sufi2
from reconstruct.core.atomic import make_private
from reconstruct.core.basin import Bands, Basin
from reconstruct.core.csv_tables import csv_bytes
from reconstruct.core.errors import Findings, InputError
from reconstruct.core.periods import Observations, Period, overlap
from reconstruct.core.seeds import generator
from reconstruct.core.simulator import ParameterSpace
from reconstruct.io.gauge_settings import GaugeSource
from reconstruct.io.gauges import Gauge, read_gauges
from reconstruct.io.swat.project import Project
from reconstruct.io.swat.reader import read_project
from reconstruct.io.swat.writer import copy_swat, new_folder, refuse_taken
from reconstruct.models.swat.simulator import SWAT, Ranges

Discharge: TypeAlias = pd.Series | GaugeSource | Mapping[str, Any]
Years: TypeAlias = tuple[int | str | date, int | str | date]

log = logging.getLogger(__name__)


def calibrate_swat(
    folder: Path | str,
    discharge: Discharge,
    out: Path | str | None = None,
    ranges: Ranges | None = None,
    *,
    period: Years | None = None,
    validation: Years | None = None,
    reach: int | str | None = None,
    rounds: int = 4,
    runs: int = 512,
    criterion: str = "nse",
    p_factor: float = P_FACTOR,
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
        A new folder for the calibrated ``TxtInOut``, and the result's tables and figures.
    ranges : mapping, optional
        The lowest and highest amount of each change. By default, `usual_ranges`.
    period : (first, last), optional
        The years, months or days to fit, both included. By default, all outside `validation`.
    validation : (first, last), optional
        Those that are only scored. By default, all after `period`, or if there are none, before it.
    reach : int or str, optional
        The reach that ends at the gauge, or a reservoir such as ``"reservoir_1"``. By default, the outlet.
    rounds, runs, criterion, p_factor
        As for `sufi2`.
    seed : int
        The seed of the random samples.

    Returns
    -------
    Sufi2
        Its flows are in m3/s. If no ranges bracket the observations, a warning is logged too.

    Raises
    ------
    InputError
        If the project, the gauge or a range is faulty, the periods overlap or hold too few observations,
        or `out` is taken.
    """
    if out is not None:
        refuse_taken(Path(out), Path(folder))
    project = read_project(folder)
    simulator = SWAT(project, ranges, period=_after_warm_up(project), reach=reach)
    # Reading a gauge needs no more of its basin than the area.
    nowhere = Bands(np.zeros(0), np.zeros((0, 2)), np.zeros((0, 3, 3)))
    basin = Basin("", simulator.area_km2, 0, 0, nowhere)
    gauge = _gauge(discharge, basin)
    fitted, scored = _split(gauge.runoff.on_axis(simulator.time), period, validation)
    rng, to_m3s = generator(seed, "sufi2"), basin.m3s_per_mm_day
    fit = sufi2(
        simulator,
        fitted,
        rng,
        rounds=rounds,
        runs=runs,
        criterion=criterion,
        p_factor=p_factor,
        validation=scored,
    )
    band, compared = fit.band.rename_axis("date") * to_m3s, fit.compared * to_m3s
    fit = replace(fit, band=band, compared=compared, licensed=not gauge.restricted)
    if not fit.brackets:
        log.warning("%s", _why_not_bracketed(fit.compared.loc["calibration"], p_factor))
    if out is not None:
        with new_folder(Path(out), Path(folder)) as target:
            copy_swat(folder, target / "TxtInOut", fit.parameters["best"])
            _write(target, fit, simulator.space, criterion)
    return fit


def _split(
    observed: Observations, period: Years | None, validation: Years | None
) -> tuple[Observations, Observations | None]:
    """Divide a record into what is fitted, and what is only scored, if anything."""
    if period and validation:
        first, last = overlap(_days(*period), _days(*validation))
        if first <= last:
            raise InputError(
                f"{first} to {last} is both fitted and validated; give periods that do not overlap"
            )
        return observed.within(_days(*period)), observed.within(_days(*validation))
    if validation:
        return _outside(observed, _days(*validation)), observed.within(_days(*validation))
    if period:
        # The years before the fitted ones have often been left out as further warm-up.
        rest = _outside(observed, _days(*period))
        later = rest[rest.start > np.datetime64(_days(*period)[1])]
        return observed.within(_days(*period)), next((part for part in (later, rest) if len(part) > 1), None)
    return observed, None


def _outside(observed: Observations, period: Period) -> Observations:
    """Keep the means that share no day with a period."""
    return observed[(observed.end <= np.datetime64(period[0])) | (observed.start > np.datetime64(period[1]))]


def _why_not_bracketed(compared: pd.DataFrame, p_factor: float) -> str:
    obs = compared["observed"]
    below, above = obs < compared["lower"], obs > compared["upper"]
    dry = (below & (obs == 0)).mean()
    return (
        f"no ranges bracket the observations. At best the 95PPU holds {1 - (below | above).mean():.0%} of "
        f"them, where {p_factor:.0%} is asked; {above.mean():.0%} lie above it and {below.mean():.0%} below"
        + f" ({dry:.0%} where the river is dry and the model is not)" * bool(dry >= 0.01)
        + ". The best set stands, but its band is too narrow: widen the ranges, or add parameters."
    )


def _write(folder: Path, fit: Sufi2, space: ParameterSpace, criterion: str) -> None:
    from reconstruct.report.figures.style import save
    from reconstruct.report.figures.swat import dotty_figure, ppu_figure

    fit.parameters["best"].to_csv(folder / "changes.txt", sep=" ", header=False)
    fit.parameters[["lower", "upper"]].to_csv(folder / "ranges.txt", sep=" ", header=False)
    tables = {"parameters": fit.parameters, "95ppu": fit.band, "rounds": fit.rounds, "scores": fit.scores}
    for name, table in (tables | {"runs": fit.runs}).items():
        (folder / f"{name}.csv").write_bytes(csv_bytes(table))
    save(ppu_figure(fit, show_observed=True), folder / "95ppu.png")
    save(dotty_figure(fit, space, criterion), folder / "dotty.png")
    if not fit.licensed:
        # The figure shows the record, and scores with all their digits can give back a short one.
        for name in ("95ppu.png", "rounds.csv", "scores.csv", "runs.csv"):
            make_private(folder / name)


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
        log.info("Note: %s", note.message)
    return gauges[basin.id]
