"""Which model to project: skill on real basins, and the response to warming that none has seen.

On invented rivers the true response is known, as their own equations can be run under the same warming.

python -m benchmarks.warming [invented] [real] [--workspace DIR]
"""

import argparse
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
import yaml

from benchmarks.real_data import print_table, read_recipe
from reconstruct.climate.response import warming_response
from reconstruct.climate.weather import warmed
from reconstruct.evaluation.metrics import nse
from reconstruct.example.files import outlines, write_inputs
from reconstruct.example.region import EXAMPLE
from reconstruct.example.rivers import local_weather, runoff
from reconstruct.example.weather import weather
from reconstruct.models.registry import model_from
from reconstruct.pipeline.init import workspace_files
from reconstruct.pipeline.study import open_study
from reconstruct.pipeline.tasks import Fit

NETWORKS = ("ffann", "sann", "tlann", "deep_lstm")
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
        models = {"hybrid": hybrid, "its HBV": hybrid.base.model_copy(update={"folds": hybrid.folds})}
        for name, model in (models | {kind: model_from(kind) for kind in kinds}).items():
            yield name, study.variant(model=model).fit().done


def invented(folder: Path) -> list[dict[str, Any]]:
    if not (folder / "inputs").exists():
        write_inputs(REGION, folder / "inputs")
    (folder / "basins.geojson").write_text(outlines(REGION))
    recipe = yaml.safe_load(workspace_files(example=True)["reconstruct.yaml"])
    recipe["basins"] = {"file": "basins.geojson", "id": "id", "dem": "inputs/dem.tif"}
    local = xr.concat([local_weather(REGION, grid) for grid in weather(REGION)], "time")
    truth = {
        degc: runoff(REGION, local.assign(tas=local["tas"] + degc)).loc["2004":] for degc in (0, *WARMINGS)
    }
    rows = []
    for name, fits in fitted(recipe, folder, ("tlann",)):
        for degc in WARMINGS:
            table = pd.DataFrame(
                [against_truth(fit, degc, truth[0][basin], truth[degc][basin]) for basin, fit in fits.items()]
            )
            rows.append({"Invented rivers": name, "Warming (degC)": degc, **table.mean()})
    return rows


def against_truth(fit: Fit, degc: int, true_usual: pd.Series, true_warm: pd.Series) -> dict[str, float]:
    saved, forcing = fit.load(), fit.site.forcing()
    usual, warm = (
        saved.run(one).daily["discharge"].to_series().loc["2004":] / saved.basin.m3s_per_mm_day
        for one in (forcing, warmed(forcing, saved.basin, degc))
    )
    change, true_change = (
        100 * (b.mean() / a.mean() - 1) for a, b in ((usual, warm), (true_usual, true_warm))
    )
    miss = ((warm - usual) - (true_warm - true_usual)).groupby(warm.index.month).mean()
    return {
        "NSE today": nse(usual, true_usual),
        "NSE when warmed": nse(warm, true_warm),
        "True change (%)": true_change,
        "Change (%)": change,
        "Error of monthly changes (% of mean flow)": 100 * np.abs(miss).mean() / true_usual.mean(),
    }


def real(folder: Path) -> list[dict[str, Any]]:
    rows = []
    for name, fits in fitted(read_recipe("swiss_era5"), folder, NETWORKS):
        skill = pd.concat([fit.skill() for fit in fits.values()])
        test = skill.query("period == 'test' and step == 'daily' and series == 'corrected'")
        responses = pd.DataFrame(
            [
                warming_response(fit.site.basin, fit.site.forcing(), fit.load().simulate)
                for fit in fits.values()
            ]
        )
        rows.append(
            {
                f"Basins {', '.join(fits)}": name,
                "Median NSE": test["nse"].median(),
                "Lowest": test["nse"].min(),
                "Median KGE": test["kge"].median(),
                "Change in flow (%)": ", ".join(f"{one:+.0f}" for one in responses["flow_percent"]),
                "From December to May (%)": ", ".join(f"{one:+.0f}" for one in responses["early_percent"]),
                "Sensible": f"{responses['sensible'].sum()} of {len(responses)}",
            }
        )
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["invented", "real"])
    parser.add_argument("--workspace", type=Path, help="a folder in which to keep the fits")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part in arguments.parts:
            print_table(
                {"invented": invented, "real": real}[part]((arguments.workspace or Path(scratch)) / part)
            )


if __name__ == "__main__":
    main()
