"""Forecast skill by lead for every variant, on four Swiss and twenty CAMELS-US basins, and its speed.

python -m benchmarks.forecast [--workspace DIR] [--workers N] [--only skill|inputs|speed]
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.real_data import DATA, print_table, read_recipe
from reconstruct.forecast.fitting import fit_forecaster
from reconstruct.forecast.scores import REFERENCES, score_by_lead
from reconstruct.forecast.settings import VARIANTS, ForecastSettings
from reconstruct.pipeline.forecast import issue_forecast
from reconstruct.pipeline.hindcast import hindcast
from reconstruct.pipeline.study import open_study
from reconstruct.report.figures.forecast import forecast_figure
from reconstruct.report.figures.style import png

DEFAULT = ForecastSettings().model[0]


def recipes(folder: Path) -> dict[str, dict[str, Any]]:
    """Add leaf area to the Swiss recipe, and keep every fifth of the hundred CAMELS-US basins."""
    swiss, camels = read_recipe("swiss_era5"), read_recipe("camels_us")
    swiss["covariates"] = {"lai": str(DATA / "swiss_era5" / "lai_0p5_daily_2000_2018.nc")}
    pd.read_csv(camels["basins"]["file"], dtype=str).iloc[::5].to_csv(folder / "basins.csv", index=False)
    camels["basins"]["file"] = str(folder / "basins.csv")
    return {"Swiss": swiss, "CAMELS-US": camels}


def scores_of(recipe: dict[str, Any], folder: Path, workers: int | None, **settings: Any) -> pd.DataFrame:
    result = hindcast(recipe | {"forecast": settings}, folder, workers, refit=True)
    if result.problems:
        raise SystemExit(result.problems)
    return result.scores


def by_lead(scores: pd.DataFrame, column: str, statistic: str = "median") -> dict[str, float]:
    return {f"Lead {lead}": value for lead, value in scores.groupby("lead")[column].agg(statistic).items()}


def skill(folder: Path, workers: int | None) -> None:
    found = {}
    for region, recipe in recipes(folder).items():
        found[region] = {name: scores_of(recipe, folder, workers, model=name) for name in VARIANTS}
        default = found[region][DEFAULT]
        title = f"{region}: median test NSE"
        rows = [{title: name} | by_lead(scores, "nse") for name, scores in found[region].items()]
        print_table(rows + [{title: name} | by_lead(default, f"nse_{name}") for name in REFERENCES])
        default = default.assign(wins=default["skill_linear"] > 0)
        shown = {
            "median KGE": ("kge", "median"),
            "median peak error, %": ("peak_error", "median"),
            "basins in which it beats linear": ("wins", "sum"),
            "coverage, mean": ("coverage", "mean"),
            "coverage, lowest basin": ("coverage", "min"),
            "coverage, highest basin": ("coverage", "max"),
        }
        print_table([{f"{region}: {DEFAULT}": name} | by_lead(default, *how) for name, how in shown.items()])
    both = {name: pd.concat([one[name] for one in found.values()], ignore_index=True) for name in VARIANTS}
    pd.concat(both).to_csv(folder / "variants.csv", index=False)
    print_table(
        [
            {"All basins and leads": name}
            | {"Mean validation NSE": f"{scores['nse_validation'].mean():.4f}"}
            | {"Mean test NSE": f"{scores['nse'].mean():.4f}"}
            for name, scores in both.items()
        ]
    )
    rows = []
    for whole, apart in zip(VARIANTS[:3], VARIANTS[3:], strict=True):
        gain = (both[apart]["nse"] - both[whole]["nse"]).groupby(both[whole]["basin"]).mean()
        rows.append(
            {"Gain from separation": whole, "Mean test NSE": f"{gain.mean():+.4f}"}
            | {
                "Standard error": f"{gain.sem():.4f}",
                "Basins that gain": f"{(gain > 0).sum()} of {len(gain)}",
            }
        )
    print_table(rows)


def inputs(folder: Path, workers: int | None) -> None:
    """Try the optional inputs, and a gauge that is silent for ten days of every month."""
    swiss, title = recipes(folder)["Swiss"], f"Swiss, {DEFAULT}: median test NSE"
    cases = {
        "with the simulator's state": (swiss, {"state": True}),
        "with recorded weather ahead": (swiss, {"weather": swiss["forcing"]}),
        "without leaf area": (swiss | {"covariates": {}}, {}),
    }
    rows = [
        {title: name} | by_lead(scores_of(recipe, folder, workers, **settings), "nse")
        for name, (recipe, settings) in cases.items()
    ]
    gappy = []
    with open_study(swiss, folder, workers) as study:
        for site in study.sites.values():
            flow = site.observed.scaled(site.basin.m3s_per_mm_day)
            kept = flow.to_series().loc[lambda series: series.index.day > 10]
            found = fit_forecaster(site.case()).hindcast(site.forcing(), kept, site.split.test)
            gappy.append(
                score_by_lead(found.where(found["gap_days"] > 0), flow, site.split.train, site.split.test)
            )
    rows.append({title: "issued 1 to 10 days into a gap"} | by_lead(pd.concat(gappy), "nse"))
    rows.append({title: "coverage there, mean"} | by_lead(pd.concat(gappy), "coverage", "mean"))
    print_table(rows)


def speed(folder: Path, workers: int | None) -> None:
    swiss, rows = recipes(folder)["Swiss"], []
    issue_forecast(swiss, folder, 1)
    started = time.process_time()
    basins = issue_forecast(swiss, folder, 1).table["basin"].nunique()
    whole = (time.process_time() - started) / basins
    with open_study(swiss, folder, workers) as study:
        site = study.sites["2044"]
        case = site.case()
    for name in VARIANTS:
        clock = [time.process_time()]
        model = fit_forecaster(case, ForecastSettings(model=name))
        clock.append(time.process_time())
        table = model.issue(case.forcing, site.observed)
        clock.append(time.process_time())
        png(forecast_figure(table, name, site.observed.to_series()), 200)
        seconds = np.diff([*clock, time.process_time()]).round(2).astype(str)
        rows.append({"CPU seconds": name} | dict(zip(("Train", "Issue", "Plot"), seconds, strict=True)))
    print_table(rows)
    print(f"\nThe whole command with saved models, after start-up: {whole:.2f} CPU seconds a basin")


def main() -> None:
    parts = {"skill": skill, "inputs": inputs, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workspace", type=Path, help="keeps the fits, so that a second run resumes")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--only", choices=list(parts))
    given, _ = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as spare:
        folder = (given.workspace or Path(spare)).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        for name in [given.only] if given.only else parts:
            parts[name](folder, given.workers)


if __name__ == "__main__":
    main()
