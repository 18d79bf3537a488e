"""The default model's skill, coverage and cost on the test years of real recipes, after correction."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from benchmarks.real_data import first_basins, publish, read_recipe, scores_on_test_years
from benchmarks.tables import Tables
from benchmarks.whole_runs import compile_kernels

RECIPES = ("camels_us", "camels_us_short", "camels_us_ungauged", "camels_ch", "mopex")
SMALL_RECIPES = ("swiss_era5", "ala_archa", "birse_century")
PARTS = ["djf", "mam", "jja", "son", "low", "middle", "high"]


def skill_cells(release: Path, seconds: float) -> dict[str, Any]:
    daily, monthly = (scores_on_test_years(release, step) for step in ("daily", "monthly"))
    return {
        "NSE": daily["nse"].median(),
        "Uncorrected": scores_on_test_years(release, "daily", "raw")["nse"].median(),
        "KGE": daily["kge"].median(),
        "Monthly NSE": monthly["nse"].median(),
        "S-test passed, daily and monthly": f"{daily['s_test'].mean():.0%}, {monthly['s_test'].mean():.0%}",
        "CPU s a basin": f"{seconds / len(monthly):.1f}",
        "Lowest NSE": daily["nse"].min(),
    }


def band_cells(release: Path) -> dict[str, Any]:
    steps = [scores_on_test_years(release, step) for step in ("daily", "monthly")]
    worst = min(scores[[f"coverage_{part}" for part in PARTS]].mean().min() for scores in steps)
    gains = [scores["interval_skill"].median() for scores in steps]
    return {
        "Coverage, daily and monthly": ", ".join(f"{scores['coverage'].mean():.1%}" for scores in steps),
        "Basins with 80% or more": f"{(steps[0]['coverage'] >= 0.8).mean():.0%}",
        "Worst season or third of flow": f"{worst:.1%}",
        "Interval score, daily and monthly": ", ".join(f"{gain:.0%}" for gain in gains if np.isfinite(gain)),
    }


def growth_cells(whole: Path, folder: Path) -> dict[str, Any]:
    """Set some `camels_ch` basins beside the same without their last training year."""
    recipe = first_basins(read_recipe("camels_ch"), every=4)
    shorter, _ = publish(
        recipe | {"split": recipe["split"] | {"train": ["2001-01-01", "2019-12-31"]}}, folder
    )
    before, after = (xr.open_zarr(release / "daily.zarr")["discharge"] for release in (shorter, whole))
    moved = abs(after / before - 1).load().median("time")
    return {
        "Basins": len(moved),
        "Median basin": f"{moved.median():.2%}",
        "Worst basin": f"{moved.max():.2%}",
    }


def measure() -> Tables:
    recipes = {f"`{name}`": read_recipe(name) for name in (*RECIPES, *SMALL_RECIPES)}
    plain = read_recipe("camels_us_ungauged")
    del plain["basins"]["attributes"]
    recipes["`camels_us_ungauged`, no attributes"] = plain
    recipes["`camels_ch`, with `network: {}`"] = read_recipe("camels_ch") | {
        "model": {"kind": "hybrid", "network": {}}
    }
    with tempfile.TemporaryDirectory() as scratch:
        compile_kernels(root := Path(scratch))
        runs = {label: publish(recipes[label], root / str(i)) for i, label in enumerate(sorted(recipes))}
        yield "recipes", [{"Recipe": label} | skill_cells(*run) for label, run in runs.items()]
        yield "bands", [{"Recipe": label} | band_cells(release) for label, (release, _) in runs.items()]
        yield "growth", [growth_cells(runs["`camels_ch`"][0], root / "shorter")]
