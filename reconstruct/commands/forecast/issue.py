"""``reconstruct forecast``: issue forecasts from the newest data."""

import logging
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path

import pandas as pd

from reconstruct.archive.names import file_stems
from reconstruct.commands.folders import ResultFolder
from reconstruct.commands.forecast.inputs import archived_weather, read_archive, read_coming, read_past
from reconstruct.commands.forecast.models import ModelFile, forecast_folder, ready_models
from reconstruct.core.csv_tables import csv_bytes
from reconstruct.core.errors import Findings, InputError
from reconstruct.core.periods import covered
from reconstruct.core.wording import grouped
from reconstruct.execution.cache import Entry
from reconstruct.forecast.drivers import recorded_weather
from reconstruct.forecast.forecaster import Forecaster
from reconstruct.io.gauges import Gauge
from reconstruct.pipeline.study.inputs import load_forcing
from reconstruct.pipeline.study.recipe import RecipeLike
from reconstruct.pipeline.study.study import open_study

log = logging.getLogger(__name__)

_NARROW_BAND = "the band leaves out the weather forecast's own error"


@dataclass(frozen=True)
class Issue:
    """The forecasts from one day, a row for each basin and lead, and why a basin has none."""

    table: pd.DataFrame
    folder: Path
    problems: dict[str, str]


@dataclass(frozen=True)
class _Job:
    """What a worker needs for one basin. `coming` is the weather forecast, unless `archive` holds it."""

    basin: str
    title: str
    model: ModelFile
    forcing: Entry
    gauge: Gauge | None
    archive: Entry | None
    coming: Entry | None
    plot: str


def issue_forecast(
    recipe: RecipeLike = "reconstruct.yaml",
    workspace: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    *,
    day: date | str | None = None,
    models: str | Path | None = None,
    refit: bool = False,
) -> Issue:
    """Forecast every basin from its newest data, with its saved model, which is trained if there is none.

    It writes ``forecast.csv`` and ``plots/<basin>.png`` in ``outputs/<name>/forecast/``, or in
    ``private/<name>/forecast/`` if a gauge is restricted. The first four arguments are those of `open_study`.

    Parameters
    ----------
    day
        The last day of data to read. By default, the newest.
    models
        A folder of saved models to use as they are. The recipe then needs only the last year or two of data.
    refit
        Train again, on the recipe's present training period.
    """
    with open_study(recipe, workspace, workers, scheduler) as study:
        folder, archive, coming = forecast_folder(study), read_archive(study), read_coming(study)
        ready, forcing = ready_models(study, archive, models, refit), read_past(study)
        plots = {name: f"plots/{stem}.png" for name, stem in file_stems(study.basins).items()}
        jobs = [
            _Job(
                name,
                f"{name} {study.basins[name].name}".strip(),
                model,
                forcing[name],
                study.gauges.get(name),
                archive.get(name),
                coming.get(name),
                plots[name],
            )
            for name, model in ready.done.items()
        ]
        last = study.recipe.period and study.recipe.period[1]
        made = study.runner.each(partial(_forecast, day=day, period_ends=last, folder=folder), jobs)
        findings = Findings(finding for _, found in made for finding in found.items)
        for note in grouped(findings.notes, most=1):
            log.info("Note: %s", note)
        problems = dict(
            sorted((ready.failed | {str(one.basin): one.message for one in findings.errors}).items())
        )
        if not (tables := [table for table, _ in made if table is not None]):
            return Issue(pd.DataFrame(), folder.path, problems)
        if coming:
            log.warning("The models were trained on recorded weather, so %s.", _NARROW_BAND)
        table = pd.concat(tables, ignore_index=True)
        folder.write("forecast.csv", csv_bytes(table))
        # An older plot of a basin that has no forecast now must not pass for today's.
        for name in plots.keys() - set(table["basin"]):
            (folder.path / plots[name]).unlink(missing_ok=True)
    return Issue(table, folder.path, problems)


def _forecast(
    job: _Job, day: date | str | None, period_ends: date | None, folder: ResultFolder
) -> tuple[pd.DataFrame | None, Findings]:
    """Issue and plot one basin's forecast. After an error there is no table."""
    findings = Findings()
    with findings.collecting(job.basin):
        if job.gauge is None:
            raise InputError("it has no gauge record; add its recent discharge")
        model, forcing = job.model.load(), load_forcing(job.forcing)
        weather = (
            recorded_weather(model.basin, load_forcing(job.coming), model.leads)
            if job.coming
            else archived_weather(job.archive, model.weather_ahead, model.leads)
        )
        table = model.issue(forcing, job.gauge.runoff, day, weather).assign(model=model.variant)
        table.insert(0, "basin", job.basin)
        issued, last = table["issue_time"].iloc[0].date(), covered(forcing.indexes["time"])[1]
        newest = job.gauge.runoff.start[-1].item()
        if day is None and issued < last:
            findings.note(
                f"issued from {issued}, where the gauge ends; the forcing runs to {last}", job.basin
            )
        elif day is None and newest > last:
            what = "`period`" if last == period_ends else "the forcing"
            findings.note(f"issued from {last}, where {what} ends; the gauge runs to {newest}", job.basin)
        if model.trained[0] <= issued < model.trained[1]:
            findings.note("the model was trained on the days that it forecasts, which flatters it", job.basin)
        with folder.replacing(job.plot) as draft:
            _plot(table, job.title, model, job.gauge, draft)
        return table, findings
    return None, findings


def _plot(table: pd.DataFrame, title: str, model: Forecaster, gauge: Gauge, path: Path) -> None:
    """Plots are passed on, so they show only observations that have a licence."""
    from reconstruct.report.figures.forecast import forecast_figure
    from reconstruct.report.figures.style import save

    shown = gauge.licensed[gauge.licensed.days == 1]
    observed = shown.scaled(model.basin.m3s_per_mm_day).to_series() if len(shown) else None
    if model.future_weather == "recorded":
        title += f" ({_NARROW_BAND})"
    save(forecast_figure(table, title, observed), path)
