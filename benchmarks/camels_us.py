"""The default model on 100 basins of CAMELS-US, beside a published ensemble and NeuralHydrology."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from benchmarks.lstm_peer import fit_peer
from benchmarks.real_data import DATA, first_basins, publish, read_recipe, scores_on_test_years
from benchmarks.tables import Tables
from benchmarks.whole_runs import compile_kernels
from reconstruct.evaluation.metrics import nse

FOLDER = DATA / "camels_us"


def observed_runoff() -> pd.DataFrame:
    return xr.load_dataset(FOLDER / "camels_us.nc")["q_obs"].transpose("time", ...).to_pandas()


def with_monthly_gauges(recipe: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Keep every third basin, with its gauge cut to monthly means."""
    observed_runoff().rename_axis("date").iloc[:, ::3].resample("MS").mean().to_csv(folder / "monthly.csv")
    return first_basins(recipe, every=3) | {
        "gauges": {"file": str(folder / "monthly.csv"), "units": "mm/day"}
    }


def cut_gauge_cells(release: Path, period: list[Any]) -> dict[str, Any]:
    """Score the basins that `with_monthly_gauges` cuts against their daily records."""
    obs = observed_runoff().iloc[:, ::3].loc[str(period[0]) : str(period[1])]
    store = xr.open_zarr(release / "daily.zarr").sel(basin=list(obs.columns), time=obs.index)
    sim = (store["discharge"] * 86.4 / store["area_km2"]).transpose("time", ...).to_pandas()
    months = [table.resample("MS").mean() for table in (sim, obs)]
    return {
        "Daily NSE": np.median(nse(sim.to_numpy().T, obs.to_numpy().T)),
        "Monthly NSE": np.median(nse(*(table.to_numpy().T for table in months))),
    }


def measure() -> Tables:
    recipe = read_recipe("camels_us")
    published = pd.read_csv(FOLDER / "published_nse.csv", dtype={"basin": str}, index_col="basin")
    ensemble, tenth = published["k19_lstm_ens8"], first_basins(recipe, every=10)["basins"]["only"]

    def only(basin: str) -> dict[str, Any]:
        return recipe | {"basins": recipe["basins"] | {"only": [basin]}}

    with tempfile.TemporaryDirectory() as scratch:
        compile_kernels(root := Path(scratch))
        whole, _ = publish(recipe, root / "whole")
        ours = scores_on_test_years(whole, "daily")["nse"]
        alone = [publish(only(basin), root / basin) for basin in tenth]
        each = pd.concat(scores_on_test_years(release, "daily")["nse"] for release, _ in alone)
        yield (
            "published",
            [
                {
                    "Basins": label,
                    "NSE": scores.median(),
                    "Published ensemble": ensemble[scores.index].median(),
                    "Better than it in": f"{(scores > ensemble[scores.index]).mean():.0%}",
                }
                for label, scores in {
                    "All 100": ours,
                    "Every tenth, run among all": ours[tenth],
                    "Every tenth, each in a recipe alone": each,
                }.items()
            ],
        )

        peer = fit_peer(only(tenth[0]), root).iloc[0]
        costs = {"`hybrid`": (each.iloc[0], alone[0][1]), "NeuralHydrology": (peer["nse"], peer["seconds"])}
        yield "alone", [{"Model": k, "NSE": score, "CPU s": f"{s:.1f}"} for k, (score, s) in costs.items()]

        third = with_monthly_gauges(recipe, root)
        cut, test = {"Daily": whole, "Monthly": publish(third, root / "cut")[0]}, recipe["split"]["test"]
        yield "monthly", [{"Their gauges": step} | cut_gauge_cells(run, test) for step, run in cut.items()]
