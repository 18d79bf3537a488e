"""Skill and cost on 100 basins of CAMELS-US, beside a published ensemble and NeuralHydrology."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from benchmarks.lstm_peer import fit_peer
from benchmarks.real_data import DATA, publish, read_recipe, scores_on_test_years
from benchmarks.skill import band_cells, skill_cells
from benchmarks.tables import Tables
from benchmarks.whole_runs import compile_kernels
from reconstruct.evaluation.metrics import nse

FOLDER = DATA / "camels_us"


def observed_runoff() -> pd.DataFrame:
    return xr.load_dataset(FOLDER / "camels_us.nc")["q_obs"].transpose("time", ...).to_pandas()


def with_monthly_gauges(recipe: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Cut every third gauge to monthly means."""
    runoff = observed_runoff().rename_axis("date")
    cut = runoff.columns[::3]
    runoff.drop(columns=cut).to_csv(folder / "daily.csv")
    runoff[cut].resample("MS").mean().to_csv(folder / "monthly.csv")
    return recipe | {
        "gauges": [{"file": str(folder / f"{step}.csv"), "units": "mm/day"} for step in ("daily", "monthly")]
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
    ensemble = published["k19_lstm_ens8"]
    tenth = pd.read_csv(recipe["basins"]["file"], dtype={"basin": str})["basin"][::10].tolist()
    few = recipe | {"basins": recipe["basins"] | {"only": tenth}}

    def on_tenth(label: str, scores: pd.Series, seconds: float | None = None) -> dict[str, Any]:
        return {"Model": label, "NSE": scores[tenth].median(), "CPU s a basin": seconds and f"{seconds:.1f}"}

    with tempfile.TemporaryDirectory() as scratch:
        compile_kernels(root := Path(scratch))
        releases, models, beside = {}, [], [on_tenth("Published ensemble", ensemble)]
        for model in ("hybrid", "lstm", "hbv"):
            releases[model], seconds = publish(recipe | {"model": model}, root / model)
            scores = scores_on_test_years(releases[model], "daily")["nse"]
            better = {
                "Better than the published ensemble in": f"{(scores > ensemble[scores.index]).mean():.0%}"
            }
            models.append({"Model": f"`{model}`"} | skill_cells(releases[model], seconds) | better)
            beside.append(on_tenth(f"`{model}`, run on all 100", scores, seconds / len(scores)))
        yield "models", [*models, {"Model": "Published ensemble", "NSE": ensemble[scores.index].median()}]
        yield "band", [{"Recipe": "`camels_us`"} | band_cells(releases["hybrid"])]

        cut = {
            "Daily": releases["hybrid"],
            "Monthly": publish(with_monthly_gauges(recipe, root), root / "cut")[0],
        }
        test = recipe["split"]["test"]
        yield "monthly", [{"Their gauges": step} | cut_gauge_cells(one, test) for step, one in cut.items()]

        release, seconds = publish(few | {"preset": "paper"}, root / "paper")
        scores = scores_on_test_years(release, "daily")["nse"]
        beside.append(on_tenth("`preset: paper`", scores, seconds / len(tenth)))
        peer = fit_peer(few, root)
        beside.append(on_tenth("NeuralHydrology, single-basin tutorial", peer["nse"], peer["seconds"].mean()))
    yield "tenth", beside
