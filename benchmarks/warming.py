"""Which model to project: skill on real basins, and the response to warming that none has seen.

On invented rivers the true response is known, as their own equations can be run under the same warming.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
import yaml

from benchmarks.mountains import kyzylsuu
from benchmarks.real_data import DATA, read_recipe
from benchmarks.tables import Rows, Tables
from reconstruct.climate.changes import YearlyFlows, flow_changes
from reconstruct.climate.response import warming_response
from reconstruct.climate.weather import warmed
from reconstruct.commands.init import workspace_files
from reconstruct.commands.project.project import project
from reconstruct.evaluation.metrics import nse
from reconstruct.example.files import outlines, write_inputs
from reconstruct.example.region import EXAMPLE
from reconstruct.example.rivers import local_weather, runoff
from reconstruct.example.weather import weather
from reconstruct.models.registry import model_from
from reconstruct.pipeline.simulate import Fit, simulate_study
from reconstruct.pipeline.study.study import open_study

NETWORKS = ("deep_lstm", "tlann", "sann", "ffann")
WARMINGS = (4, 8)
#: Climates as degrees warmer and times as wet.
USUAL, CLIMATES = (0, 1), ((2, 1), (4, 1), (2, 1.15), (4, 0.85))
STATISTICS = {
    "mean": "Mean flow",
    "mam": "March to May",
    "jja": "June to August",
    "flood_10": "10-year flood",
    "low_flow_10": "10-year low flow",
}

#: The example's valleys, cut down to below the ice: the invented glaciers never shrink, so they are no truth.
REGION = replace(
    EXAMPLE,
    valleys=tuple(
        replace(one, summit_m=min(one.summit_m, 3850), years=(2004, 2019), monthly=False)
        for one in EXAMPLE.valleys
    ),
    years=(1998, 2019),
)


def fitted(
    recipe: dict[str, Any], folder: Path, kinds: tuple[str, ...]
) -> Iterator[tuple[str, dict[str, Fit]]]:
    """Yield the hybrid, the HBV inside it, and further models."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    with open_study(folder / "recipe.yaml", workers=1) as study:
        hybrid = study.recipe.model
        models = {"`hybrid`": hybrid, "Its HBV": hybrid.base.model_copy(update={"folds": hybrid.folds})}
        for name, model in (models | {f"`{kind}`": model_from(kind) for kind in kinds}).items():
            yield name, simulate_study(study.variant(model=model)).done


def invented(folder: Path) -> Tables:
    write_inputs(REGION, folder / "inputs")
    (folder / "basins.geojson").write_text(outlines(REGION))
    recipe = yaml.safe_load(workspace_files(example=True)["reconstruct.yaml"])
    recipe["basins"] = {"file": "basins.geojson", "id": "id", "dem": "inputs/dem.tif"}
    local = xr.concat([local_weather(REGION, grid) for grid in weather(REGION)], "time")
    truth = {
        (degc, wetter): runoff(REGION, local.assign(tas=local["tas"] + degc, pr=local["pr"] * wetter)).loc[
            "2004":
        ]
        for degc, wetter in {USUAL, *CLIMATES, *((degc, 1) for degc in WARMINGS)}
    }
    changes = {
        f"Change at +{degc} °C": f"{(truth[degc, 1].mean() / truth[USUAL].mean() - 1).mean():+.0%}"
        for degc in WARMINGS
    }
    rows = [{"Mean of the invented rivers": "Truth"} | changes]
    for name, fits in fitted(recipe, folder, ("tlann",)):
        flows = {
            degc: pd.DataFrame({key: flows_of(fit, degc)[0] for key, fit in fits.items()})
            for degc in (0, *WARMINGS)
        }
        row = {"Mean of the invented rivers": name}
        for degc in WARMINGS:
            row[f"Change at +{degc} °C"] = f"{(flows[degc].mean() / flows[0].mean() - 1).mean():+.0%}"
            skill = np.mean([nse(flows[degc][key], truth[degc, 1][key]) for key in fits])
            row[f"NSE at +{degc} °C"] = f"{skill:.2f}"
        rows.append(row)
        if name == "`hybrid`":
            yield "members", members_against_truth(fits, truth)
    yield "invented", rows


def flows_of(fit: Fit, degc: int, wetter: float = 1) -> pd.DataFrame:
    """Return the gauged years' runoff in another climate, in mm/day: corrected, then each member's."""
    saved = fit.load()
    forcing = warmed(fit.site.forcing(), saved.basin, degc)
    forcing["pr"] = forcing["pr"].copy(data=wetter * forcing["pr"].to_numpy())
    prediction = saved.simulate(forcing)
    best = saved.postprocess(forcing, prediction, realisations=False).daily["discharge"]
    flows = np.vstack([best / saved.basin.m3s_per_mm_day, prediction["members"]])
    return pd.DataFrame(flows.T, forcing.indexes["time"]).loc["2004":]


def change_between(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
    """Give what `project` would for two climates' flows, of which the first column is the published one."""
    first, last = before.index.year[[0, -1]]
    # 28 years later, the same years are leap years.
    flows = pd.concat([before, after.set_axis(after.index + pd.DateOffset(years=28))])
    values = flows.to_numpy().T
    yearly = YearlyFlows.of(values, values[:1], flows.index, "daily", 86.4)
    series = pd.DataFrame({"discharge": values[0], "flag": 0}, flows.index)
    unknown = pd.DataFrame(columns=["precipitation_mm", "temperature_degc"], dtype=float)
    changes = flow_changes(yearly, series, unknown, (first, last), [(first + 28, last + 28)])
    return changes.set_index("statistic").loc[list(STATISTICS)]


def members_against_truth(fits: dict[str, Fit], truth: dict[tuple[int, float], pd.DataFrame]) -> Rows:
    """Set the spread among the flow model's members beside its true error."""
    cases = []
    for key, fit in fits.items():
        usual = flows_of(fit, *USUAL)
        for climate in CLIMATES:
            change = change_between(usual, flows_of(fit, *climate))
            true = change_between(truth[USUAL][[key]], truth[climate][[key]])["change_percent"]
            error = change["change_percent"] - true
            cases.append(change.assign(error=error, held=error.abs() < 1.645 * change["flow_model_sd"]))
    return [
        {
            "Change in": STATISTICS[name],
            "Error (RMS, % of the baseline)": f"{np.sqrt((rows['error'] ** 2).mean()):.1f}",
            "Members' SD": f"{np.sqrt((rows['flow_model_sd'] ** 2).mean()):.1f}",
            "Truth within 1.645 SD": f"{rows['held'].sum()} of {len(rows)}",
        }
        for name, rows in pd.concat(cases).groupby("statistic", sort=False)
    ]


def swiss(folder: Path) -> Tables:
    rows = []
    for name, fits in fitted(read_recipe("swiss_era5"), folder, NETWORKS):
        skill = pd.concat([fit.skill() for fit in fits.values()])
        test = skill.query("period == 'test' and step == 'daily' and series == 'corrected'")["nse"]
        responses = pd.DataFrame(
            warming_response(fit.site.basin, fit.site.forcing(), fit.load().simulate) for fit in fits.values()
        )
        rows.append(
            {
                "Model": name,
                "Median daily test NSE": f"{test.median():.2f}",
                "Lowest": f"{test.min():.2f}",
                "Each basin's flow at +4 °C (%)": ", ".join(map("{:+.0f}".format, responses["flow_percent"])),
                "Sensible": f"{responses['sensible'].sum()} of {len(responses)}",
            }
        )
    yield "swiss", rows


def kyzylsuu_to_2100(**settings: Any) -> dict[str, Any]:
    """Return a recipe with a multi-model mean's SSP2-4.5 temperature, and precipitation unchanged."""
    temperature = {"file": f"{DATA}/tianshan_kyzylsuu/bias_correction_t2m/scenario.csv.gz", "units": "K"}
    climate = {"scenarios": ["ssp245"], "models": ["CMIP6 mean"], "forcing": {"tas": temperature}}
    given = kyzylsuu()
    return given | {
        "name": "kyzylsuu",
        "basins": given["basins"] | {"id": "LABEL_1"},
        "climate": climate | settings,
    }


def rhone_to_2100() -> dict[str, Any]:
    """Return a recipe with three monthly CMIP6 models of the Piave, the nearest at hand."""
    names = "{scenario}_stats_time_{model}.nc", "stats_time-{model}_{scenario}.nc"
    forcing = {
        name: [
            {"file": f"{DATA}/piave_era5_cmip6/cmip6/{file}", "variable": variable, "units": units}
            for file in names
        ]
        for name, variable, units in (("pr", "precip", "mm/month"), ("tas", "temp", "degC"))
    }
    return read_recipe("rhone") | {"climate": {"scenarios": ["ssp245", "ssp585"], "forcing": forcing}}


def glacier(folder: Path) -> Tables:
    rows, rhone = [], rhone_to_2100() | {"final_fit": False}
    recipes = {
        "Kyzylsuu, `hybrid`": kyzylsuu_to_2100(),
        "Kyzylsuu, its HBV": kyzylsuu_to_2100(response="simulator"),
        "Rhone, `hybrid`": rhone,
        "Rhone, `hbv`": rhone | {"model": "hbv"},
    }
    for name, recipe in recipes.items():
        release = project(recipe, folder, workers=1).release
        spread = release.table("flow_change_spread").query("period == '2071-2100' and scenario == 'ssp245'")
        change = spread.set_index("statistic")["median"]
        ice = release.store("yearly")["glacier_area_km2"].sel(scenario="ssp245", year=[2000, 2100]).load()
        peaks = release.table("peak_water").query("series == 'discharge_ice' and scenario == 'ssp245'")
        rows.append(
            {
                "1985-2014 to 2071-2100": name,
                "Warming (°C)": f"{change['temperature']:.1f}",
                "Mean flow": f"{change['mean']:+.0f}%",
                "March to May": f"{change['mam']:+.0f}%",
                "June to August": f"{change['jja']:+.0f}%",
                "Ice in 2000 and 2100 (km²)": "{:.0f}, {:.0f}".format(
                    *ice.median("climate_model").to_numpy()[0]
                ),
                "Peak of ice melt": f"{peaks['earliest'].min()}-{peaks['latest'].max()}",
            }
        )
    yield "glaciers", rows


def measure() -> Tables:
    for part in (swiss, invented, glacier):
        with tempfile.TemporaryDirectory() as scratch:
            yield from part(Path(scratch))
