"""Skill, band coverage and cost on the test years of real recipes, after correction."""

import tempfile
from pathlib import Path
from typing import Any

from benchmarks.real_data import publish, read_recipe, scores_on_test_years
from benchmarks.tables import Tables
from benchmarks.whole_runs import compile_kernels

RUNS = [
    *((name, model) for name in ("camels_ch", "mopex") for model in ("hybrid", "lstm", "hbv")),
    *((name, "hybrid") for name in ("swiss_era5", "ala_archa", "birse_century")),
]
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
    }


def band_cells(release: Path) -> dict[str, Any]:
    steps = [scores_on_test_years(release, step) for step in ("daily", "monthly")]
    worst = min(scores[[f"coverage_{part}" for part in PARTS]].mean().min() for scores in steps)
    return {
        "Coverage, daily and monthly": ", ".join(f"{one['coverage'].mean():.1%}" for one in steps),
        "Worst season or third of flow": f"{worst:.1%}",
        "Interval score, daily and monthly": ", ".join(
            f"{one['interval_skill'].median():.0%}" for one in steps
        ),
    }


def measure() -> Tables:
    skill, bands = [], []
    with tempfile.TemporaryDirectory() as scratch:
        compile_kernels(Path(scratch))
        for name, model in RUNS:
            release, seconds = publish(read_recipe(name) | {"model": model}, Path(scratch, name, model))
            lowest = {"Lowest NSE": scores_on_test_years(release, "daily")["nse"].min()}
            skill.append(
                {"Recipe": f"`{name}`", "Model": f"`{model}`"} | skill_cells(release, seconds) | lowest
            )
            if model == "hybrid":
                bands.append({"Recipe": f"`{name}`"} | band_cells(release))
    yield "recipes", skill
    yield "bands", bands
