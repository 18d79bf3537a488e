"""``reconstruct forecast``: issue forecasts from the newest data."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from pathlib import Path

import pandas as pd

from reconstruct.archive.names import file_stems
from reconstruct.commands.folders import ResultFolder
from reconstruct.commands.forecast import inputs
from reconstruct.commands.forecast.models import ModelFile, forecast_folder, ready_models
from reconstruct.commands.forecast.weather import archived_weather, coming_weather, read_archive, read_coming
from reconstruct.core.basin import Basin
from reconstruct.core.csv_tables import csv_bytes
from reconstruct.core.display import displayed
from reconstruct.core.errors import Findings, InputError
from reconstruct.core.periods import Observations, covered
from reconstruct.core.wording import grouped
from reconstruct.execution.cache import Entry
from reconstruct.forecast.forecaster import LATEST_FORCING_DAYS, Forecaster
from reconstruct.forecast.saved import load_forecaster
from reconstruct.forecast.settings import PRETRAINED, ForecastSettings
from reconstruct.io.gauges import Gauge
from reconstruct.pipeline.study.inputs import load_forcing
from reconstruct.pipeline.study.recipe import RecipeLike, load_recipe
from reconstruct.pipeline.study.study import open_study

log = logging.getLogger(__name__)

_TOO_NARROW = "the interval leaves out the weather forecast's own error"


@displayed("issue")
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
    thresholds : pandas.DataFrame
        The ``discharge`` of each ``basin`` and ``threshold`` whose chance the table gives.
    """

    table: pd.DataFrame
    folder: Path
    problems: dict[str, str]
    thresholds: pd.DataFrame = field(default_factory=pd.DataFrame)


@dataclass(frozen=True)
class _Job:
    """What a worker needs for one basin. `coming` is the weather forecast, unless `archive` holds it."""

    basin: Basin
    model: ModelFile
    forcing: Entry
    gauge: Gauge | None
    upstream: dict[str, Observations]
    archive: Entry | None
    coming: tuple[Entry, ...]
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

    It writes ``forecast.csv``, ``thresholds.csv`` and ``plots/<basin>.png`` in ``outputs/<name>/forecast/``,
    or in ``private/<name>/forecast/`` if a gauge is restricted.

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
        folder, chosen = forecast_folder(study), inputs.chosen_basins(study)
        archive, coming = read_archive(study, chosen), read_coming(study, chosen)
        ready, forcing = ready_models(study, archive, models, refit), inputs.read_past(study)
        plots = {name: f"plots/{stem}.png" for name, stem in file_stems(study.basins).items()}
        basins, gauges, jobs = study.basins, study.gauges, []
        for name, model in ready.done.items():
            flows = gauges.get(name), inputs.upstream_records(study, name)
            weather = archive.get(name), coming.get(name, ())
            jobs.append(_Job(basins[name], model, forcing[name], *flows, *weather, plots[name]))
        last = study.recipe.period and study.recipe.period[1]
        task = partial(_forecast, settings=study.recipe.forecast, day=day, period_ends=last, folder=folder)
        made = study.runner.each(task, jobs)
        findings = Findings(finding for _, basin_findings in made for finding in basin_findings.items)
        for note in grouped(findings.notes, most=1):
            log.info("Note: %s", note)
        failed = {str(error.basin): error.message for error in findings.errors}
        problems = dict(sorted((ready.failed | failed).items()))
        if not (tables := [table for table, _ in made if table is not None]):
            return Issue(pd.DataFrame(), folder.path, problems)
        table, thresholds = (pd.concat(parts, ignore_index=True) for parts in zip(*tables, strict=True))
        table["model"] = table.pop("model")
        if table.pop("too_narrow").any():
            log.warning("The models were trained on recorded weather, so %s.", _TOO_NARROW)
        folder.write("forecast.csv", csv_bytes(table))
        folder.write("thresholds.csv", csv_bytes(thresholds))
        # An older plot of a basin that has no forecast now must not pass for today's.
        for name in plots.keys() - set(table["basin"]):
            (folder.path / plots[name]).unlink(missing_ok=True)
    return Issue(table, folder.path, problems, thresholds)


def _is_too_narrow(table: pd.DataFrame) -> bool:
    """Tell whether a model that was trained on recorded weather took a single forecast for the truth."""
    return "weather_members" not in table or bool((table["weather_members"] == 1).any())


def _forecast(
    job: _Job,
    settings: ForecastSettings,
    day: date | str | None,
    period_ends: date | None,
    folder: ResultFolder,
) -> tuple[tuple[pd.DataFrame, pd.DataFrame] | None, Findings]:
    """Issue and plot one basin's forecast. Return its table and its thresholds, or after an error nothing."""
    from reconstruct.report.figures.forecast import forecast_figure
    from reconstruct.report.figures.style import save

    findings, name = Findings(), job.basin.id
    with findings.collecting(name):
        if job.gauge is None:
            raise InputError("it has no gauge record; add its recent discharge")
        model, forcing = load_forecaster(job.model.path), load_forcing(job.forcing)
        weather = archived_weather(job.archive, model.weather_ahead, model.leads)
        if job.coming:
            weather = coming_weather(job.coming, model.basin, model.leads)
        thresholds = inputs.thresholds_for(model, settings)
        table = model.issue(
            forcing,
            job.gauge.runoff,
            day,
            weather,
            upstream=job.upstream,
            quantiles=settings.quantiles,
            thresholds=thresholds,
        )
        table.insert(0, "basin", name)
        issued, last = table["issue_time"].iloc[0].date(), covered(forcing.indexes["time"])[1]
        newest = job.gauge.runoff.start[-1].item()
        if day is None and issued < last:
            findings.note(f"issued from {issued}, where the gauge ends; the forcing runs to {last}", name)
        elif day is None and newest > last:
            what = "`period`" if last == period_ends else "the forcing"
            can_wait = model.variant == PRETRAINED and (newest - last).days <= LATEST_FORCING_DAYS
            remedy = ", which --issue-time can name" * can_wait
            findings.note(f"issued from {last}, where {what} ends; the gauge runs to {newest}{remedy}", name)
        elif issued > last:
            findings.note(
                f"the forcing ends on {last}, so forecast or usual weather stands in after it", name
            )
        for caveat in _caveats(model, settings, table, job.upstream):
            findings.note(caveat, name)
        # Plots are passed on, so they show only observations that may be published.
        shown = job.gauge.licensed[job.gauge.licensed.days == 1].scaled(model.basin.m3s_per_mm_day)
        title = f"{name} {job.basin.name}".strip()
        too_narrow = model.future_weather == "recorded" and _is_too_narrow(table)
        title += f" ({_TOO_NARROW})" * too_narrow
        with folder.replacing(job.plot) as draft:
            save(forecast_figure(table, title, shown.to_series(), thresholds), draft)
        levels = pd.DataFrame(
            {"basin": name, "threshold": list(thresholds), "discharge": list(thresholds.values())}
        )
        return (table.assign(model=model.variant, too_narrow=too_narrow), levels), findings
    return None, findings


def _caveats(
    model: Forecaster, settings: ForecastSettings, table: pd.DataFrame, upstream: dict[str, Observations]
) -> Iterator[str]:
    """Say what a forecast had to do without."""
    issued = table["issue_time"].iloc[0].date()
    if model.trained[0] <= issued < model.trained[1]:
        yield "the model was trained on the days that it forecasts, which flatters it"
    if settings.weather_ahead and not model.weather_ahead:
        yield "the model was trained without a weather forecast, so the recipe's is not read for any lead"
    if "weather_members" in table and len(blind := table["date"][table["weather_members"] == 0]):
        yield f"the weather forecast lacks {blind.iloc[0]:%Y-%m-%d}, so it is not read from that day on"
    for name in model.upstream:
        if name not in upstream or not len(upstream[name].within((issued, issued))):
            yield f"the upstream gauge {name} has no value for {issued}, so it is not read"
    if model.variant == PRETRAINED and (unknown := set(settings.return_periods) - set(model.return_levels)):
        yield f"the training years are too few to tell the flood of {min(unknown)} years or more"
