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


def invented(folder: Path) -> Rows:
    write_inputs(REGION, folder / "inputs")
    (folder / "basins.geojson").write_text(outlines(REGION))
    recipe = yaml.safe_load(workspace_files(example=True)["reconstruct.yaml"])
    recipe["basins"] = {"file": "basins.geojson", "id": "id", "dem": "inputs/dem.tif"}
    local = xr.concat([local_weather(REGION, grid) for grid in weather(REGION)], "time")
    truth = {
        degc: runoff(REGION, local.assign(tas=local["tas"] + degc)).loc["2004":] for degc in (0, *WARMINGS)
    }
    usual = truth[0].mean()
    changes = {
        f"Change at +{degc} °C": f"{(truth[degc].mean() / usual - 1).mean():+.0%}" for degc in WARMINGS
    }
    rows = [{"Mean of the invented rivers": "Truth"} | changes]
    for name, fits in fitted(recipe, folder, ("tlann",)):
        flows = {degc: pd.DataFrame({key: flow_of(fit, degc) for key, fit in fits.items()}) for degc in truth}
        row = {"Mean of the invented rivers": name}
        for degc in WARMINGS:
            row[f"Change at +{degc} °C"] = f"{(flows[degc].mean() / flows[0].mean() - 1).mean():+.0%}"
            skill = np.mean([nse(flows[degc][key], truth[degc][key]) for key in fits])
            row[f"NSE at +{degc} °C"] = f"{skill:.2f}"
        rows.append(row)
    return rows


def flow_of(fit: Fit, degc: int) -> pd.Series:
    """Return the corrected runoff of the gauged years under warming, in mm/day."""
    saved = fit.load()
    daily = saved.run(warmed(fit.site.forcing(), saved.basin, degc)).daily
    return daily["discharge"].to_series().loc["2004":] / saved.basin.m3s_per_mm_day


def swiss(folder: Path) -> Rows:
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
    return rows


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


def glacier(folder: Path) -> Rows:
    rows = []
    for name, response in (("`hybrid`", "model"), ("Its HBV", "simulator")):
        release = project(kyzylsuu_to_2100(response=response), folder, workers=1).release
        change = (
            release.table("flow_change_spread")
            .query("period == '2071-2100'")
            .set_index("statistic")["median"]
        )
        ice = release.store("yearly")["glacier_area_km2"].sel(scenario="ssp245", year=[2000, 2100])
        rows.append(
            {
                "1985-2014 to 2071-2100": name,
                "Warming (°C)": f"{change['temperature']:.1f}",
                "Mean flow": f"{change['mean']:+.0f}%",
                "March to May": f"{change['mam']:+.0f}%",
                "June to August": f"{change['jja']:+.0f}%",
                "Ice in 2000 and 2100 (km²)": ", ".join(f"{km2:.0f}" for km2 in ice.to_numpy().ravel()),
                "Peak of ice melt": release.table("peak_water")
                .set_index("series")
                .loc["discharge_ice", "year"],
            }
        )
    return rows


def measure() -> Tables:
    for key, part in {"swiss": swiss, "invented": invented, "kyzylsuu": glacier}.items():
        with tempfile.TemporaryDirectory() as scratch:
            yield key, part(Path(scratch))
