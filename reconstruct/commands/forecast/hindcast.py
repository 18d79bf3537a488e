"""``reconstruct forecast --hindcast``: forecast from every test day, and score by lead."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.commands.forecast.inputs import archived_weather, of_todays_river, read_archive
from reconstruct.commands.forecast.models import ModelFile, forecast_folder, ready_models
from reconstruct.core.csv_tables import csv_bytes
from reconstruct.core.errors import InputError
from reconstruct.execution.cache import Entry
from reconstruct.forecast.saved import load_forecaster
from reconstruct.forecast.scores import score_by_lead
from reconstruct.pipeline.study.inputs import Site
from reconstruct.pipeline.study.recipe import RecipeLike, load_recipe
from reconstruct.pipeline.study.study import Study, open_study

log = logging.getLogger(__name__)

_UPPER_BOUND = "with the recorded weather in place of its forecast, so skill is an upper bound"


@dataclass(frozen=True)
class Hindcast:
    """Forecasts from every day of the test periods, and their scores.

    Attributes
    ----------
    forecasts : xarray.Dataset
        ``discharge`` and its 90% prediction interval, in m3/s, over (basin, issue_time, lead).
    scores : DataFrame
        A row for each basin and lead.
    folder : Path
        Where the files were written.
    problems : dict
        Why a basin has no forecasts.
    """

    forecasts: xr.Dataset
    scores: pd.DataFrame
    folder: Path
    problems: dict[str, str]


@dataclass(frozen=True)
class _BasinHindcast:
    forecasts: xr.Dataset
    scores: pd.DataFrame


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

    It writes ``hindcast.nc``, ``scores.csv`` and ``scores.png`` in the folder of `issue_forecast`.

    Parameters
    ----------
    recipe, workspace, workers, scheduler, models, refit
        As for `issue_forecast`.

    Returns
    -------
    Hindcast
        Its ``forecasts`` are in m3/s over (basin, issue_time, lead), its ``scores`` have a row for each basin
        and lead, and ``problems`` says why a basin has none.

    Raises
    ------
    InputError
        If the recipe or its inputs have a fault.
    """
    from reconstruct.report.figures.forecast import skill_figure
    from reconstruct.report.figures.style import save

    with open_study(of_todays_river(load_recipe(recipe)), workspace, workers, scheduler) as study:
        sites, archive, folder = study.gauged, read_archive(study), forecast_folder(study)
        ready = ready_models(study, archive, models, refit)
        jobs = {
            name: {"site": sites[name], "saved": saved, "archive": archive.get(name)}
            for name, saved in ready.done.items()
            if name in sites
        }
        outcome = study.map("hindcast", _hindcast, jobs)
        left_out = {name: study.why_not_gauged(name) for name in ready.done if name not in sites}
        problems = dict(sorted((left_out | ready.failed | outcome.failed).items()))
        if not outcome.done:
            return Hindcast(xr.Dataset(), pd.DataFrame(), folder.path, problems)
        forecasts, scores = _gathered(study, outcome.done)
        packed = {name: {"zlib": True, "complevel": 1} for name in forecasts}
        with folder.replacing("hindcast.nc") as draft:
            forecasts.to_netcdf(draft, engine="h5netcdf", encoding=packed)
        folder.write("scores.csv", csv_bytes(scores))
        with folder.replacing("scores.png") as draft:
            save(skill_figure(scores, forecasts.attrs["title"]), draft)
    return Hindcast(forecasts, scores, folder.path, problems)


def _hindcast(site: Site, saved: ModelFile, archive: Entry | None) -> _BasinHindcast:
    model, test = load_forecaster(saved.path), site.split.test
    if test is None:
        raise InputError("it has no test period; set `split.test`")
    if model.was_trained_on(test):
        raise InputError("the model was trained on {} to {}; choose other test years".format(*model.trained))
    weather = archived_weather(archive, model.weather_ahead, model.leads)
    forecasts = model.hindcast(site.forcing(), site.observed, test, weather)
    if forecasts["discharge"].isnull().all():
        raise InputError(
            "no day from {} to {} has the daily discharge and weather to forecast from; "
            "change `split.test`".format(*test)
        )
    discharge = site.observed.scaled(site.basin.m3s_per_mm_day)
    scores = score_by_lead(forecasts, discharge, site.split.train, test)
    scores.insert(0, "model", model.variant)
    scores.insert(0, "basin", site.basin.id)
    scores["nse_validation"] = model.validation()[model.variant].to_numpy()
    return _BasinHindcast(forecasts, scores)


def _gathered(study: Study, entries: Mapping[str, Entry]) -> tuple[xr.Dataset, pd.DataFrame]:
    """Join the basins' forecasts, and their scores."""
    results = [entry.load(_BasinHindcast) for entry in entries.values()]
    scores = pd.concat([result.scores for result in results], ignore_index=True)
    parts, gauges = [result.forecasts for result in results], [study.gauges[name] for name in entries]
    # A hindcast holds no observation, but its first lead is so close to them that it shares their terms.
    terms = ["restricted" if gauge.restricted else gauge.license for gauge in gauges]
    if "restricted" in terms:
        log.warning("hindcast.nc closely follows restricted observations; do not pass it on.")
    title = f"Hindcasts of {study.recipe.name}"
    if any(part.attrs["future_weather"] == "recorded" for part in parts):
        log.warning("These hindcasts are made %s.", _UPPER_BOUND)
        title += f", {_UPPER_BOUND}"
    forecasts = xr.concat(parts, pd.Index(list(entries), object, name="basin"), join="outer").assign_coords(
        area_km2=("basin", [study.basins[name].area_km2 for name in entries], {"units": "km2"}),
        model=("basin", scores.drop_duplicates("basin")["model"].to_numpy(object)),
        observations_license=("basin", np.array(terms, object)),
    )
    return forecasts.assign_attrs(title=title), scores
