"""``reconstruct forecast --hindcast``: forecast from every test day, and score by lead."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.archive.names import file_stems
from reconstruct.commands.forecast import inputs
from reconstruct.commands.forecast.models import ModelFile, forecast_folder, ready_models
from reconstruct.commands.forecast.weather import archived_weather, read_archive
from reconstruct.core.csv_tables import csv_bytes
from reconstruct.core.display import displayed
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations
from reconstruct.execution.cache import Entry
from reconstruct.forecast.saved import load_forecaster
from reconstruct.forecast.scores import SCORED_LEVELS, reliability_by_lead, score_by_lead
from reconstruct.forecast.settings import PRETRAINED, ForecastSettings
from reconstruct.models.pretrained.training_set import years_of_gauge
from reconstruct.pipeline.study.inputs import Site
from reconstruct.pipeline.study.recipe import RecipeLike, load_recipe
from reconstruct.pipeline.study.study import Study, open_study

log = logging.getLogger(__name__)

_UPPER_BOUND = "with the recorded weather in place of its forecast, so skill is an upper bound"
_FIGURES = ("hydrographs", "lags")


@displayed("hindcast")
@dataclass(frozen=True)
class Hindcast:
    """Forecasts from every day of the test periods, and their scores.

    Attributes
    ----------
    forecasts : xarray.Dataset
        ``discharge`` and its 90% prediction interval, in m3/s, over (basin, issue_time, lead), and the
        default model's ``quantiles`` and ``chance``.
    scores : DataFrame
        A row for each basin and lead.
    folder : Path
        Where the files were written.
    problems : dict
        Why a basin has no forecasts.
    reliability : DataFrame
        By basin, lead and quantile, the share of observations below it.
    """

    forecasts: xr.Dataset
    scores: pd.DataFrame
    folder: Path
    problems: dict[str, str]
    reliability: pd.DataFrame = field(default_factory=pd.DataFrame)


@dataclass(frozen=True)
class _BasinHindcast:
    """One basin's results. `figures` holds the bytes of PNG files, by the folder that they go in."""

    forecasts: xr.Dataset
    scores: pd.DataFrame
    reliability: pd.DataFrame
    figures: dict[str, np.ndarray]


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

    It writes ``hindcast.nc``, the scores, and figures in the folder of `issue_forecast`.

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

    with open_study(inputs.of_todays_river(load_recipe(recipe)), workspace, workers, scheduler) as study:
        sites, folder = study.gauged, forecast_folder(study)
        archive = read_archive(study, inputs.chosen_basins(study))
        ready = ready_models(study, archive, models, refit)
        jobs = {
            name: {
                "site": sites[name],
                "saved": saved,
                "archive": archive.get(name),
                "upstream": inputs.upstream_records(study, name),
                "shown": study.gauges[name].licensed,
                "settings": study.recipe.forecast,
            }
            for name, saved in ready.done.items()
            if name in sites
        }
        outcome = study.map("hindcast", _hindcast, jobs)
        left_out = {name: study.why_not_gauged(name) for name in ready.done if name not in sites}
        problems = dict(sorted((left_out | ready.failed | outcome.failed).items()))
        if not outcome.done:
            return Hindcast(xr.Dataset(), pd.DataFrame(), folder.path, problems)
        results = {name: entry.load(_BasinHindcast) for name, entry in outcome.done.items()}
        forecasts, scores = _gathered(study, results)
        reliability = pd.concat([result.reliability for result in results.values()], ignore_index=True)
        packed = {name: {"zlib": True, "complevel": 1} for name in forecasts}
        with folder.replacing("hindcast.nc") as draft:
            forecasts.to_netcdf(draft, engine="h5netcdf", encoding=packed)
        folder.write("scores.csv", csv_bytes(scores))
        folder.write("reliability.csv", csv_bytes(reliability))
        with folder.replacing("scores.png") as draft:
            save(skill_figure(scores, reliability, forecasts.attrs["title"]), draft)
        stems = file_stems(study.basins)
        for kind in _FIGURES:
            images = {
                f"{stems[name]}.png": result.figures[kind].tobytes() for name, result in results.items()
            }
            replace(folder, path=folder.path / kind).replace(images)
    return Hindcast(forecasts, scores, folder.path, problems, reliability)


def _hindcast(
    site: Site,
    saved: ModelFile,
    archive: Entry | None,
    upstream: dict[str, Observations],
    shown: Observations,
    settings: ForecastSettings,
) -> _BasinHindcast:
    """Forecast, score and draw one basin. Figures are passed on, so they show only what is `shown`."""
    from reconstruct.report.figures.forecast import hindcast_figure
    from reconstruct.report.figures.lags import lag_figure
    from reconstruct.report.figures.style import png

    model, test = load_forecaster(saved.path), site.split.test
    if test is None:
        raise InputError("it has no test period; set `split.test`")
    if model.was_trained_on(test):
        raise InputError("the model was trained on {} to {}; choose other test years".format(*model.trained))
    weather = archived_weather(archive, model.weather_ahead, model.leads)
    forecasts = model.hindcast(
        site.forcing(),
        site.observed,
        test,
        weather,
        upstream=upstream,
        quantiles=(*SCORED_LEVELS, *settings.quantiles),
        thresholds=inputs.thresholds_for(model, settings),
    )
    if forecasts["discharge"].isnull().all():
        raise InputError(
            "no day from {} to {} has the daily discharge and weather to forecast from; "
            "change `split.test`".format(*test)
        )
    discharge = site.observed.scaled(site.basin.m3s_per_mm_day)
    scored, reliability = forecasts, pd.DataFrame(columns=["lead", "quantile", "share_below"], dtype=float)
    if "quantiles" in forecasts:
        scored, forecasts = (
            forecasts.sel(quantile=np.unique(x)) for x in (SCORED_LEVELS, settings.quantiles)
        )
        reliability = reliability_by_lead(scored, discharge, test)
    reliability.insert(0, "basin", site.basin.id)
    scores = score_by_lead(scored, discharge, site.split.train, test)
    scores.insert(0, "model", model.variant)
    scores.insert(0, "basin", site.basin.id)
    scores["nse_validation"] = model.validation()[model.variant].to_numpy()
    title, shown = f"{site.basin.id} {site.basin.name}".strip(), shown[shown.days == 1].within(test)
    title += ", with the recorded weather ahead" * (model.future_weather == "recorded")
    drawn = (
        hindcast_figure(forecasts, title, shown.scaled(site.basin.m3s_per_mm_day).to_series()),
        lag_figure(site.case()),
    )
    figures = {
        kind: np.frombuffer(png(fig, 150), np.uint8) for kind, fig in zip(_FIGURES, drawn, strict=True)
    }
    return _BasinHindcast(forecasts, scores, reliability, figures)


def _gathered(study: Study, results: Mapping[str, _BasinHindcast]) -> tuple[xr.Dataset, pd.DataFrame]:
    """Join the basins' forecasts, and their scores."""
    scores = pd.concat([result.scores for result in results.values()], ignore_index=True)
    parts, gauges = (
        [result.forecasts for result in results.values()],
        [study.gauges[name] for name in results],
    )
    # A hindcast holds no observation, but its first lead is so close to them that it shares their terms.
    terms = ["restricted" if gauge.restricted else gauge.license for gauge in gauges]
    if "restricted" in terms:
        log.warning("hindcast.nc closely follows restricted observations; do not pass it on.")
    title = f"Hindcasts of {study.recipe.name}"
    if any(part.attrs["future_weather"] == "recorded" for part in parts):
        log.warning("These hindcasts are made %s.", _UPPER_BOUND)
        title += f", {_UPPER_BOUND}"
    weights = inputs.pretrained_weights(study.recipe)
    for name in scores["basin"][scores["model"] == PRETRAINED].unique():
        site = study.sites[name]
        if site.split.test and site.observed.within(site.split.test).share_inside(
            years_of_gauge(weights, site.basin)
        ):
            log.info(
                "Note: basin %s: test years of its gauge pretrained the model, which flatters the scores.",
                name,
            )
    forecasts = xr.concat(parts, pd.Index(list(results), object, name="basin"), join="outer").assign_coords(
        area_km2=("basin", [study.basins[name].area_km2 for name in results], {"units": "km2"}),
        model=("basin", scores.drop_duplicates("basin")["model"].to_numpy(object)),
        observations_license=("basin", np.array(terms, object)),
    )
    return forecasts.assign_attrs(title=title), scores
