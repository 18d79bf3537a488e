"""Skill, band coverage and cost on the test years of the real recipes, after correction.

python -m benchmarks.skill [RECIPE:MODEL[:EVERY] ...] [--keep DIR]

MODEL is a model's name, "paper" for the preset, "monthly" for the default with a third of the gauges cut
to monthly means, or "neuralhydrology" for the peer. EVERY keeps each n-th basin.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from benchmarks.lstm_peer import fit_peer
from benchmarks.real_data import DATA, print_table, publish, read_recipe, scores_on_test_years
from reconstruct.evaluation.metrics import nse

RUNS = [
    *(
        f"{name}:{model}"
        for name in ("camels_us", "camels_ch", "mopex")
        for model in ("hybrid", "lstm", "hbv")
    ),
    *(f"{name}:hybrid" for name in ("swiss_era5", "ala_archa", "birse_century")),
    "camels_us:monthly",
    *(f"camels_us:{model}:10" for model in ("paper", "neuralhydrology")),
]
PARTS = ["djf", "mam", "jja", "son", "low", "middle", "high"]


def observed_runoff() -> pd.DataFrame:
    return xr.load_dataset(DATA / "camels_us" / "camels_us.nc")["q_obs"].transpose("time", ...).to_pandas()


def with_monthly_gauges(recipe: dict[str, Any], folder: Path) -> dict[str, Any]:
    runoff = observed_runoff().rename_axis("date")
    cut = runoff.columns[::3]
    runoff.drop(columns=cut).to_csv(folder / "daily.csv")
    runoff[cut].resample("MS").mean().to_csv(folder / "monthly.csv")
    return recipe | {
        "gauges": [{"file": str(folder / f"{step}.csv"), "units": "mm/day"} for step in ("daily", "monthly")]
    }


def monthly_cut_row(label: str, release: Path, period: list[Any]) -> dict[str, Any]:
    """Score the basins that `with_monthly_gauges` cuts against their daily records."""
    obs = observed_runoff().iloc[:, ::3].loc[str(period[0]) : str(period[1])]
    store = xr.open_zarr(release / "daily.zarr").sel(basin=list(obs.columns), time=obs.index)
    sim = (store["discharge"] * 86.4 / store["area_km2"]).transpose("time", ...).to_pandas()
    months = [table.resample("MS").mean() for table in (sim, obs)]
    return {
        "Every third basin": label,
        "Daily NSE": np.median(nse(sim.to_numpy().T, obs.to_numpy().T)),
        "Monthly NSE": np.median(nse(*(table.to_numpy().T for table in months))),
    }


def skill_row(label: str, release: Path, seconds: float) -> dict[str, Any]:
    daily, monthly = (scores_on_test_years(release, step) for step in ("daily", "monthly"))
    return {
        "Run": label,
        "Basins": len(monthly),
        "NSE": daily["nse"].median(),
        "Lowest": daily["nse"].min(),
        "Uncorrected": scores_on_test_years(release, "daily", "raw")["nse"].median(),
        "KGE": daily["kge"].median(),
        "Monthly NSE": monthly["nse"].median(),
        "S-test daily, monthly": f"{daily['s_test'].mean():.0%}, {monthly['s_test'].mean():.0%}",
        "Beat climatology": f"{(daily['climatology_skill'] > 0).mean():.0%}",
        "CPU s a basin": f"{seconds / len(monthly):.1f}",
    }


def band_row(label: str, release: Path, step: str) -> dict[str, Any]:
    scores = scores_on_test_years(release, step)
    parts = scores[[f"coverage_{part}" for part in PARTS]].mean()
    return {
        "Band": f"{label}, {step}",
        "Coverage": f"{scores['coverage'].mean():.1%}",
        "Worst season or third of flow": f"{parts.min():.1%}",
        "Interval score, gain on climatology": f"{scores['interval_skill'].median():.0%}",
    }


def measure(runs: list[str], root: Path) -> None:
    skill, bands, cut, by_basin = [], [], [], {}
    for label in runs:
        name, model, *every = label.split(":")
        recipe, folder = read_recipe(name), root / label.replace(":", "-")
        folder.mkdir(parents=True)
        if every:
            table = pd.read_csv(recipe["basins"]["file"], dtype={"basin": str})[:: int(every[0])]
            recipe["basins"]["only"] = table["basin"].tolist()
        if model == "neuralhydrology":
            by_basin[label] = fit_peer(recipe, folder)
            continue
        if model == "monthly":
            recipe = with_monthly_gauges(recipe, folder)
        else:
            recipe["preset" if model == "paper" else "model"] = model
        release, seconds = publish(recipe, folder / "workspace")
        if name == "camels_us" and model in ("hybrid", "monthly") and not every:
            cut.append(monthly_cut_row(label, release, recipe["split"]["test"]))
        if model != "monthly":
            skill.append(skill_row(label, release, seconds))
        if model == "hybrid":
            bands += [band_row(name, release, step) for step in ("daily", "monthly")]
        if name == "camels_us" and model != "monthly":
            scores = scores_on_test_years(release, "daily")["nse"]
            by_basin[label] = pd.DataFrame({"nse": scores, "seconds": seconds / len(scores)})
    for rows in (skill, bands, cut, peer_rows(by_basin)):
        if rows:
            print_table(rows)


def peer_rows(by_basin: dict[str, pd.DataFrame]) -> list[dict[str, Any]]:
    """Compare the runs with the published ensemble, and with each other on the basins that all share."""
    published = pd.read_csv(DATA / "camels_us" / "published_nse.csv", dtype={"basin": str}, index_col="basin")
    ensemble = published["k19_lstm_ens8"]
    common = pd.concat([ensemble, *by_basin.values()], axis=1).dropna().index
    return [
        {
            "Run": label,
            "NSE": one["nse"].median(),
            "Published ensemble": ensemble[one.index].median(),
            "Better in": f"{(one['nse'] > ensemble[one.index]).mean():.0%}",
            f"NSE on the {len(common)} shared basins": one["nse"][common].median(),
            "CPU s a basin": f"{one['seconds'].mean():.1f}",
        }
        for label, one in by_basin.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", default=RUNS)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the workspaces")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        measure(arguments.runs, (arguments.keep or Path(folder)).absolute())


if __name__ == "__main__":
    main()
