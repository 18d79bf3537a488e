"""Forecast skill by lead on four Swiss and twenty CAMELS-US basins, the six variants, and their cost."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from benchmarks.real_data import DATA, read_recipe
from benchmarks.tables import Rows, Tables
from benchmarks.timing import best_time
from reconstruct.commands.forecast.issue import issue_forecast
from reconstruct.commands.forecast.models import load_forecaster
from reconstruct.forecast.fitting import fit_forecaster
from reconstruct.forecast.scores import REFERENCES, score_by_lead
from reconstruct.forecast.settings import VARIANTS, ForecastSettings
from reconstruct.models.conceptual import Conceptual
from reconstruct.models.registry import model_from
from reconstruct.pipeline.study.inputs import Site
from reconstruct.pipeline.study.study import open_study

DEFAULT = ForecastSettings().model[0]
#: The optional inputs are tried with the separated variant that trains fastest.
QUICKEST = "bs-ann"


def recipes(folder: Path) -> dict[str, dict[str, Any]]:
    """Add leaf area to the Swiss recipe, and keep every fifth of the hundred CAMELS-US basins."""
    swiss, camels = read_recipe("swiss_era5"), read_recipe("camels_us")
    swiss["covariates"] = {"lai": str(DATA / "swiss_era5" / "lai_0p5_daily_2000_2018.nc")}
    pd.read_csv(camels["basins"]["file"], dtype=str).iloc[::5].to_csv(folder / "basins.csv", index=False)
    camels["basins"]["file"] = str(folder / "basins.csv")
    return {"Swiss": swiss, "CAMELS-US": camels}


def sites_of(recipe: dict[str, Any], folder: Path) -> list[Site]:
    with open_study(recipe, folder, workers=1) as study:
        return list(study.sites.values())


def scores_of(
    sites: list[Site], simulator: Conceptual | None = None, silent_days: int = 0, **settings: Any
) -> pd.DataFrame:
    """Train and score each basin. If the gauge is silent early in each month, only those days are scored."""
    tables = []
    for site in sites:
        started = time.process_time()
        model = fit_forecaster(site.case(), ForecastSettings(**settings), simulator=simulator)
        seconds, flow = time.process_time() - started, site.observed.scaled(site.basin.m3s_per_mm_day)
        kept = flow.to_series().loc[lambda series: series.index.day > silent_days]
        found = model.hindcast(site.forcing(), kept, site.split.test)
        found = found.where(found["gap_days"] > 0) if silent_days else found
        scores = score_by_lead(found, flow, site.split.train, site.split.test)
        validation = model.validation()[model.variant].to_numpy()
        tables.append(scores.assign(basin=site.basin.id, validation=validation, seconds=seconds))
    return pd.concat(tables, ignore_index=True)


def by_lead(scores: pd.DataFrame, column: str = "nse", statistic: str = "median", digits: int = 3) -> dict:
    found = scores.groupby("lead")[column].agg(statistic)
    return {f"Lead {lead}": f"{value:.{digits}f}" for lead, value in found.items()}


def details(scores: pd.DataFrame) -> Rows:
    scores = scores.assign(wins=scores["skill_linear"] > 0)
    shown = {
        "Basins in which it beats `linear`": ("wins", "sum", 0),
        "Median KGE": ("kge",),
        "Median peak error (%)": ("peak_error", "median", 0),
        "Share in the interval: mean": ("coverage", "mean"),
        "Lowest basin": ("coverage", "min"),
        "Highest basin": ("coverage", "max"),
    }
    title = f"All {scores['basin'].nunique()} basins"
    return [{title: name} | by_lead(scores, *how) for name, how in shown.items()]


def variants(sites: list[Site], default: pd.DataFrame) -> Tables:
    own = default[default["basin"].isin([site.basin.id for site in sites])].reset_index(drop=True)
    found = {name: own if name == DEFAULT else scores_of(sites, model=name) for name in VARIANTS}
    rows = [
        {"Median test NSE": f"`{name}`"}
        | by_lead(scores)
        | {
            "Mean validation NSE": scores["validation"].mean(),
            "CPU s to train": f"{scores['seconds'].median():.1f}",
        }
        for name, scores in found.items()
    ]
    yield "variants", rows
    rows = []
    for whole, apart in zip(VARIANTS[:3], VARIANTS[3:], strict=True):
        gain = (found[apart]["nse"] - found[whole]["nse"]).groupby(own["basin"]).mean()
        rows.append(
            {
                "Gain from separation": f"`{whole}`",
                "Mean test NSE": f"{gain.mean():+.4f}",
                "Standard error": f"{gain.sem():.4f}",
                "Basins that gain": f"{(gain > 0).sum()} of {len(gain)}",
            }
        )
    yield "separation", rows


def inputs(swiss: dict[str, Any], folder: Path) -> Rows:
    sites, plain = sites_of(swiss, folder), sites_of(swiss | {"covariates": {}}, folder)
    cases = {
        "The usual inputs": scores_of(sites, model=QUICKEST),
        "Without leaf area": scores_of(plain, model=QUICKEST),
        "With `state: true`": scores_of(sites, model_from("hybrid").base, model=QUICKEST),
        "With the recorded weather ahead": scores_of(sites, model=QUICKEST, weather=swiss["forcing"]),
        "Issued 1 to 10 days into a gap": (gappy := scores_of(sites, silent_days=10, model=QUICKEST)),
    }
    rows = [{"Median test NSE": name} | by_lead(scores) for name, scores in cases.items()]
    return [*rows, {"Median test NSE": "Share in the interval there"} | by_lead(gappy, "coverage", "mean")]


def issuing(swiss: dict[str, Any], folder: Path) -> Rows:
    """Issuing costs the same however long a model was trained, so these are barely trained."""
    recipe = swiss | {"forecast": {"network": {"epochs": 0.01, "min_steps": 1}}}
    issue_forecast(recipe, folder, 1)
    whole, issued = best_time(lambda: issue_forecast(recipe, folder, 1))
    sites = sites_of(recipe, folder)
    model = load_forecaster(issued.folder / "models" / f"{sites[0].basin.id}.safetensors")
    forcing = sites[0].forcing()
    seconds = {
        "`Forecaster.issue`": best_time(lambda: model.issue(forcing, sites[0].observed))[0],
        "`issue_forecast`, with its table and plots": whole / len(sites),
    }
    return [
        {"With saved models, after start-up": name, "CPU s a basin": one} for name, one in seconds.items()
    ]


def measure() -> Tables:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        given = recipes(folder)
        sites = {region: sites_of(recipe, folder) for region, recipe in given.items()}
        found = {region: scores_of(own) for region, own in sites.items()}
        columns = {f"**`{DEFAULT}`**": "nse"} | {f"`{name}`": f"nse_{name}" for name in REFERENCES[::-1]}
        rows = [
            {"Basins": region, "Median test NSE": name} | by_lead(scores, column)
            for region, scores in found.items()
            for name, column in columns.items()
        ]
        yield "skill", rows
        default = pd.concat(found.values())
        yield "details", details(default)
        yield from variants([site for own in sites.values() for site in own[::2]], default)
        yield "inputs", inputs(given["Swiss"], folder)
        yield "issuing", issuing(given["Swiss"], folder)
