"""``reconstruct forecast``: issue forecasts from the newest data."""

import logging
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path

import pandas as pd

from reconstruct.archive.names import file_stems
from reconstruct.commands.folders import ResultFolder
from reconstruct.commands.forecast import inputs
from reconstruct.commands.forecast.models import ModelFile, forecast_folder, ready_models
from reconstruct.core.basin import Basin
from reconstruct.core.csv_tables import csv_bytes
from reconstruct.core.errors import Findings, InputError
from reconstruct.core.periods import covered
from reconstruct.core.wording import grouped
from reconstruct.execution.cache import Entry
from reconstruct.forecast.drivers import recorded_weather
from reconstruct.forecast.saved import load_forecaster
from reconstruct.io.gauges import Gauge
from reconstruct.pipeline.study.inputs import load_forcing
from reconstruct.pipeline.study.recipe import RecipeLike, load_recipe
from reconstruct.pipeline.study.study import open_study

log = logging.getLogger(__name__)

_TOO_NARROW = "the interval leaves out the weather forecast's own error"


@dataclass(frozen=True)
class Issue:
    """The forecasts from one day.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each basin and lead, as in ``forecast.csv``. Discharge is in m3/s.
    folder : Path
        Where the files were written.
    problems : dict
        Why a basin has no forecast.
    """

    table: pd.DataFrame
    folder: Path
    problems: dict[str, str]


@dataclass(frozen=True)
class _Job:
    """What a worker needs for one basin. `coming` is the weather forecast, unless `archive` holds it."""

    basin: Basin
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
    ``private/<name>/forecast/`` if a gauge is restricted.

    Parameters
    ----------
    recipe, workspace, workers, scheduler
        As for `open_study`.
    day
        The last day of data to read. By default, the newest.
    models
        A folder of saved models to use as they are. The recipe then needs only the last year or two of data.
    refit
        Train again, on the recipe's present training period.

    Returns
    -------
    Issue
        Its ``table`` has a row for each basin and lead, in m3/s, and ``problems`` says why a basin has none.

    Raises
    ------
    InputError
        If the recipe or its inputs have a fault.
    """
    with open_study(inputs.of_todays_river(load_recipe(recipe)), workspace, workers, scheduler) as study:
        folder = forecast_folder(study)
        archive, coming = inputs.read_archive(study), inputs.read_coming(study)
        ready, forcing = ready_models(study, archive, models, refit), inputs.read_past(study)
        plots = {name: f"plots/{stem}.png" for name, stem in file_stems(study.basins).items()}
        basins, gauges, jobs = study.basins, study.gauges, []
        for name, model in ready.done.items():
            weather = archive.get(name), coming.get(name)
            jobs.append(_Job(basins[name], model, forcing[name], gauges.get(name), *weather, plots[name]))
        last = study.recipe.period and study.recipe.period[1]
        made = study.runner.each(partial(_forecast, day=day, period_ends=last, folder=folder), jobs)
        findings = Findings(finding for _, basin_findings in made for finding in basin_findings.items)
        for note in grouped(findings.notes, most=1):
            log.info("Note: %s", note)
        failed = {str(error.basin): error.message for error in findings.errors}
        problems = dict(sorted((ready.failed | failed).items()))
        if not (tables := [table for table, _ in made if table is not None]):
            return Issue(pd.DataFrame(), folder.path, problems)
        if coming:
            log.warning("The models were trained on recorded weather, so %s.", _TOO_NARROW)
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
    from reconstruct.report.figures.forecast import forecast_figure
    from reconstruct.report.figures.style import save

    findings, name = Findings(), job.basin.id
    with findings.collecting(name):
        if job.gauge is None:
            raise InputError("it has no gauge record; add its recent discharge")
        model, forcing = load_forecaster(job.model.path), load_forcing(job.forcing)
        weather = inputs.archived_weather(job.archive, model.weather_ahead, model.leads)
        if job.coming:
            weather = recorded_weather(model.basin, load_forcing(job.coming), model.leads)
        table = model.issue(forcing, job.gauge.runoff, day, weather).assign(model=model.variant)
        table.insert(0, "basin", name)
        issued, last = table["issue_time"].iloc[0].date(), covered(forcing.indexes["time"])[1]
        newest = job.gauge.runoff.start[-1].item()
        if day is None and issued < last:
            findings.note(f"issued from {issued}, where the gauge ends; the forcing runs to {last}", name)
        elif day is None and newest > last:
            what = "`period`" if last == period_ends else "the forcing"
            findings.note(f"issued from {last}, where {what} ends; the gauge runs to {newest}", name)
        if model.trained[0] <= issued < model.trained[1]:
            findings.note("the model was trained on the days that it forecasts, which flatters it", name)
        # Plots are passed on, so they show only observations that may be published.
        shown = job.gauge.licensed[job.gauge.licensed.days == 1].scaled(model.basin.m3s_per_mm_day)
        title = f"{name} {job.basin.name}".strip()
        title += f" ({_TOO_NARROW})" if model.future_weather == "recorded" else ""
        with folder.replacing(job.plot) as draft:
            save(forecast_figure(table, title, shown.to_series()), draft)
        return table, findings
    return None, findings
