"""``reconstruct forecast``: issue forecasts from the newest data, or score past ones."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.archive.names import file_stems
from reconstruct.core import state
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations
from reconstruct.core.state import State
from reconstruct.forecast.drivers import recorded_weather
from reconstruct.forecast.forecaster import Forecaster
from reconstruct.forecast.scores import score_by_lead
from reconstruct.io.gauges import Gauge
from reconstruct.pipeline.cache import Entry
from reconstruct.pipeline.codec import dataset_from, dataset_state, frame_from, frame_state
from reconstruct.pipeline.forecast_models import (
    CODE,
    forecast_folder,
    forecaster_from,
    given_models,
    overlap,
    own_models,
    put,
)
from reconstruct.pipeline.forecast_weather import archived_weather, forcing_of, read_archive
from reconstruct.pipeline.inputs import Site, load_forcing
from reconstruct.pipeline.progress import tracked
from reconstruct.pipeline.recipe import RecipeLike
from reconstruct.pipeline.stages import Outcome
from reconstruct.pipeline.study import Study, open_study
from reconstruct.report.figures.forecast import forecast_figure, skill_figure
from reconstruct.report.figures.style import save

log = logging.getLogger(__name__)

_DPI = 150
_UPPER_BOUND = "with the recorded weather in place of its forecast, so skill is an upper bound"
_NARROW_BAND = "the band leaves out the weather forecast's own error"


@dataclass(frozen=True)
class Hindcast:
    """Forecasts from every day of the test periods, and their scores.

    Attributes
    ----------
    forecasts : xarray.Dataset
        ``discharge`` and its band, in m3/s, over (basin, issue_time, lead).
    scores : DataFrame
        A row for each basin and lead.
    problems : dict
        Why a basin has no forecasts.
    """

    forecasts: xr.Dataset
    scores: pd.DataFrame
    folder: Path
    problems: dict[str, str]


@dataclass(frozen=True)
class Issue:
    """The forecasts from one day, a row for each basin and lead, and why a basin has none."""

    table: pd.DataFrame
    folder: Path
    problems: dict[str, str]


def _models(
    study: Study, archive: Mapping[str, Entry], models: str | Path | None, refit: bool
) -> Outcome[State]:
    if models is None:
        return own_models(study, archive, refit)
    if refit:
        raise InputError("--models uses saved models as they are, and --refit trains new ones; choose one")
    return given_models(study, Path(models).expanduser())


def _archived(model: Forecaster, archive: Entry | None) -> xr.Dataset | None:
    return archived_weather(archive, model.state["method"]["weather_ahead"], model.leads)


def _hindcast(site: Site, saved: Entry, archive: Entry | None) -> State:
    model, test = forecaster_from(saved.load()), site.split.test
    if test is None:
        raise InputError("it has no test period; set `split.test`")
    if overlap(test, model.trained):
        raise InputError("the model was trained on {} to {}; choose other test years".format(*model.trained))
    found = model.hindcast(site.forcing(), site.observed, test, _archived(model, archive))
    if found["discharge"].isnull().all():
        raise InputError(
            "no day from {} to {} has the daily discharge and weather to forecast from; "
            "change `split.test`".format(*test)
        )
    scores = score_by_lead(found, site.observed.scaled(site.basin.m3s_per_mm_day), site.split.train, test)
    scores.insert(0, "model", model.variant)
    scores.insert(0, "basin", site.basin.id)
    scores["nse_validation"] = model.validation()[model.variant].to_numpy()
    return {"forecasts": dataset_state(found), "scores": frame_state(scores)}


def _mark_restricted(study: Study, forecasts: xr.Dataset) -> None:
    """A hindcast holds no observation, but its first lead is so close to them that it shares their terms."""
    gauges = [study.gauges[name] for name in forecasts.indexes["basin"]]
    terms = [
        gauge.license if gauge.license and len(gauge.licensed or ()) >= len(gauge.runoff) else "restricted"
        for gauge in gauges
    ]
    forecasts.coords["observations_license"] = "basin", np.array(terms, object)
    if "restricted" in terms:
        log.warning("hindcast.nc closely follows observations that have no licence; do not pass it on.")


def hindcast(
    recipe: RecipeLike = "reconstruct.yaml",
    workspace: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    *,
    models: str | Path | None = None,
    refit: bool = False,
) -> Hindcast:
    """Forecast from each day of the test period, and score the forecasts by lead.

    It writes ``hindcast.nc``, ``scores.csv`` and ``scores.png`` in ``outputs/<name>/forecast/``. The
    arguments are those of `issue_forecast`.
    """
    with open_study(recipe, workspace, workers, scheduler) as study:
        sites, archive, folder = study.sites, read_archive(study), forecast_folder(study)
        ready = _models(study, archive, models, refit)
        arguments = {}
        for name in filter(sites.__contains__, ready.done):
            data = state.dumps(ready.done[name])
            saved = study.runner.cache.store("forecast models", study.runner.digests.of(data), data)
            arguments[name] = {"site": sites[name], "saved": saved, "archive": archive.get(name)}
        outcome = study.runner.map("hindcast", _hindcast, arguments, CODE)
        left_out = {name: study.left_out[name] for name in ready.done if name not in sites}
        problems = dict(sorted((left_out | ready.failed | outcome.failed).items()))
        results = {name: entry.load() for name, entry in outcome.done.items()}
        if not results:
            return Hindcast(xr.Dataset(), pd.DataFrame(), folder, problems)
        scores = pd.concat([frame_from(one["scores"]) for one in results.values()], ignore_index=True)
        parts = [dataset_from(one["forecasts"]) for one in results.values()]
        forecasts = xr.concat(parts, pd.Index(list(results), object, name="basin"), join="outer")
        forecasts.coords["area_km2"] = (
            "basin",
            [sites[name].basin.area_km2 for name in results],
            {"units": "km2"},
        )
        forecasts.coords["model"] = (
            "basin",
            scores.groupby("basin", sort=False)["model"].first().to_numpy(object),
        )
        forecasts.attrs["title"] = f"Hindcasts of {study.recipe.name}"
        if forecasts.attrs["future_weather"] == "recorded":
            log.warning("These hindcasts are made %s.", _UPPER_BOUND)
            forecasts.attrs["title"] += f", {_UPPER_BOUND}"
        _mark_restricted(study, forecasts)
        packed = {name: {"zlib": True, "complevel": 1} for name in forecasts}
        put(study, folder / "hindcast.nc", partial(forecasts.to_netcdf, engine="h5netcdf", encoding=packed))
        put(study, folder / "scores.csv", partial(scores.to_csv, index=False, float_format="%.6g"))
        put(
            study,
            folder / "scores.png",
            partial(save, skill_figure(scores, forecasts.attrs["title"]), dpi=_DPI),
        )
    return Hindcast(forecasts, scores, folder, problems)


def _issue(
    model: Forecaster,
    forcing: xr.Dataset,
    observed: Observations,
    day: date | None,
    weather: xr.Dataset | None,
) -> pd.DataFrame:
    table = model.issue(forcing, observed, day, weather)
    name, issued, last = (
        model.basin.id,
        table["issue_time"].iloc[0].date(),
        forcing.indexes["time"][-1].date(),
    )
    if day is None and issued < last:
        log.info(
            "Note: basin %s: issued from %s, where the gauge ends; the forcing runs to %s.",
            name,
            issued,
            last,
        )
    elif day is None and (newest := observed.start[-1].item()) > last:
        log.info(
            "Note: basin %s: issued from %s, where the forcing ends; the gauge runs to %s.",
            name,
            last,
            newest,
        )
    table.insert(0, "basin", name)
    return table.assign(model=model.variant)


def _draw(study: Study, model: Forecaster, table: pd.DataFrame, gauge: Gauge, target: Path) -> None:
    """Plot a forecast. Plots are passed on, so they show only observations that have a licence."""
    basin, shown = study.basins[model.basin.id], gauge.licensed if gauge.license else None
    observed = shown[shown.days == 1].scaled(basin.m3s_per_mm_day).to_series() if shown else None
    title = f"{basin.id} {basin.name}".strip() + (f" ({_NARROW_BAND})" * (model.future_weather == "recorded"))
    put(study, target, partial(save, forecast_figure(table, title, observed), dpi=_DPI))


def issue_forecast(
    recipe: RecipeLike = "reconstruct.yaml",
    workspace: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    *,
    day: date | None = None,
    models: str | Path | None = None,
    refit: bool = False,
) -> Issue:
    """Forecast every basin from its newest data, with its saved model, which is trained if there is none.

    It writes ``forecast.csv`` and ``plots/<basin>.png`` in ``outputs/<name>/forecast/``. The first four
    arguments are those of `open_study`.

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
        settings, folder, archive = study.recipe.forecast, forecast_folder(study), read_archive(study)
        ready = _models(study, archive, models, refit)
        forcing, stems = forcing_of(study), file_stems(study.basins)
        coming = (
            forcing_of(study, forcing=settings.weather, covariates={}, period=None)
            if settings.weather
            else {}
        )
        tables, problems = [], dict(ready.failed)
        for name, saved in tracked(ready.done.items(), "Forecasts", len(ready.done)):
            model, plot = forecaster_from(saved), folder / "plots" / f"{stems[name]}.png"
            try:
                if name not in study.gauges:
                    raise InputError("it has no gauge record; add its recent discharge")
                weather = _archived(model, archive.get(name))
                if name in coming:
                    weather = recorded_weather(model.basin, load_forcing(coming[name]), model.leads)
                table = _issue(model, load_forcing(forcing[name]), study.gauges[name].runoff, day, weather)
            except InputError as fault:
                problems[name] = str(fault)
                continue
            _draw(study, model, table, study.gauges[name], plot)
            tables.append(table)
        problems = dict(sorted(problems.items()))
        if not tables:
            return Issue(pd.DataFrame(), folder, problems)
        if coming:
            log.warning("The models were trained on recorded weather, so %s.", _NARROW_BAND)
        table = pd.concat(tables, ignore_index=True)
        put(study, folder / "forecast.csv", partial(table.to_csv, index=False, float_format="%.6g"))
        # An older plot of a basin that failed must not pass for today's.
        for name in problems:
            (folder / "plots" / f"{stems[name]}.png").unlink(missing_ok=True)
    return Issue(table, folder, problems)
