"""Forecast skill by lead on CAMELS-US, beside the six networks, and with gauges upstream or silent."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import pandas as pd
import xarray as xr

from benchmarks.real_data import DATA, first_basins, publish, read_recipe, scores_on_test_years
from benchmarks.tables import Rows, Tables
from reconstruct.commands.forecast.inputs import upstream_records
from reconstruct.core.periods import Observations
from reconstruct.forecast.fitting import fit_forecaster
from reconstruct.forecast.forecaster import Forecaster
from reconstruct.forecast.scores import SCORED_LEVELS, score_by_lead
from reconstruct.forecast.settings import VARIANTS
from reconstruct.forecast.weather import recorded_weather
from reconstruct.pipeline.study.inputs import Site
from reconstruct.pipeline.study.study import open_study

LEADS = (1, 2, 3, 7)


class Fit(NamedTuple):
    site: Site
    upstream: dict[str, Observations]
    model: Forecaster


def fits(recipe: dict[str, Any], folder: Path, **settings: Any) -> Iterator[Fit]:
    with open_study(recipe | {"forecast": settings}, folder, workers=1) as study:
        for name in settings.get("basins", study.sites):
            site, upstream = study.sites[name], upstream_records(study, name)
            yield Fit(site, upstream, fit_forecaster(site.case(), study.recipe.forecast, upstream=upstream))


def scored(fit: Fit, weather: xr.Dataset | None = None, silent_days: int = 0) -> pd.DataFrame:
    """Score the test years. If the gauge is silent early in each month, only those days are scored."""
    site, upstream, model = fit
    flow = site.observed.scaled(site.basin.m3s_per_mm_day)
    kept = flow.to_series().loc[lambda series: series.index.day > silent_days]
    asked = {"quantiles": SCORED_LEVELS, "thresholds": {"2y": model.return_levels[2]}}
    made = model.hindcast(site.forcing(), kept, site.split.test, weather, upstream=upstream, **asked)
    if silent_days:
        made = made.where(made["gap_days"] > 0).drop_dims("threshold")
    scores = score_by_lead(made, flow, site.split.train, site.split.test)
    return scores.assign(basin=site.basin.id)


def by_lead(scores: pd.DataFrame, column: str = "nse", statistic: str = "median", digits: int = 3) -> dict:
    values = scores.groupby("lead")[column].agg(statistic)
    return {f"Day {lead}": f"{values[lead]:.{digits}f}" for lead in LEADS}


def skill(scores: pd.DataFrame, rival: str, column: str) -> Rows:
    """Tabulate the default beside a rival, whose NSE is in `column`."""
    saved = 100 * (1 - (1 - scores["nse"]) / (1 - scores[column]))
    scores = scores.assign(saved=saved, wins=saved > 0)
    shown = {
        "**NSE**": ("nse",),
        f"NSE of {rival}": (column,),
        "Squared error saved (%)": ("saved", "median", 1),
        "Basins that gain": ("wins", "sum", 0),
        "Peak error (%)": ("peak_error", "median", 0),
        "CRPS skill": ("crps_skill",),
        "Reliability": ("reliability",),
        "90% coverage": ("coverage",),
    }
    return [{"Median": name} | by_lead(scores, *how) for name, how in shown.items()]


def camels(folder: Path) -> Tables:
    """A model that reads the weather ahead holds the default one too, for days without a weather forecast."""
    recipe, blind, informed = read_recipe("camels_us"), [], []
    for fit in fits(recipe, folder, weather=recipe["forcing"]):
        recorded = recorded_weather(fit.site.basin, fit.site.forcing(), fit.model.leads)
        blind.append(scored(fit, recorded.isel(issue_time=[0])))
        informed.append(scored(fit))
    yield "skill", skill(pd.concat(blind), "the autoregression", "nse_linear")
    archive = scores_on_test_years(publish(recipe, folder / "archive")[0], "daily")["nse"].rename("archive")
    yield "weather", skill(pd.concat(informed).join(archive, "basin"), "the archive", "archive")


def variants(folder: Path) -> Rows:
    leaf_area = {"covariates": {"lai": str(DATA / "swiss_era5" / "lai_0p5_daily_2000_2018.nc")}}
    swiss = read_recipe("swiss_era5") | leaf_area
    with open_study(swiss, folder, workers=1) as study:
        sets = [(swiss, {"basins": list(study.sites)[::2]}), (first_basins(read_recipe("camels_us"), 10), {})]
    rows = []
    for name in VARIANTS:
        made = (fit for recipe, chosen in sets for fit in fits(recipe, folder, model=name, **chosen))
        rows.append({"Median NSE": f"`{name}`"} | by_lead(pd.concat(map(scored, made))))
    return rows


def gauges(folder: Path) -> Rows:
    thur, nested = read_recipe("thur_nested"), ["2044", "2181", "2468"]
    alone = list(fits(thur, folder, basins=nested, upstream=False))
    gappy = pd.concat(scored(fit, silent_days=10) for fit in alone)
    rows = {
        "With upstream gauges": by_lead(pd.concat(map(scored, fits(thur, folder, basins=nested)))),
        "Without": by_lead(pd.concat(map(scored, alone))),
        "Without, in a gap": by_lead(gappy),
        "90% coverage there": by_lead(gappy, "coverage"),
    }
    return [{"Median NSE": name} | row for name, row in rows.items()]


def measure() -> Tables:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        yield from camels(folder)
        yield "variants", variants(folder)
        yield "gauges", gauges(folder)
