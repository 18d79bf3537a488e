"""The skill and the cost of filling, on real recipes and in gaps cut from their records."""

import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.real_data import DATA, read_recipe
from benchmarks.tables import Rows, Tables
from reconstruct import open_study
from reconstruct.core.periods import as_days, in_period
from reconstruct.pipeline.filling import FilledBasin, fill_basins
from reconstruct.pipeline.simulate import Fit, simulate_study
from reconstruct.pipeline.study.study import Study
from reconstruct.postprocess.regional.errors import gauge_errors
from reconstruct.postprocess.regional.filling import from_neighbours, with_observations
from reconstruct.postprocess.regional.neighbours import choose_neighbours, places_of
from reconstruct.postprocess.regional.series import filled_variables

RECIPES = ("thur_nested", "camels_ch", "camels_us")
#: Each length of gap, and the days from the start of one to the start of the next.
GAPS = {3: 23, 30: 130, 365: 1000}


def daily_test(skill: pd.DataFrame) -> pd.DataFrame:
    return skill.query("step == 'daily' and period == 'test'").set_index("series")


def skill_row(study: Study, fits: Mapping[str, Fit], ungauged: bool) -> dict[str, Any]:
    """Score the gauged or the ungauged basins, each with its own test years hidden."""
    start = time.process_time()
    filled = fill_basins(study, fits, fits, restricted=True).done
    seconds = (time.process_time() - start) / len(fits)
    scores = {}
    for name, fit in fits.items():
        if fit.site.ungauged == ungauged and len(without := daily_test(fit.skill())):
            skill = filled[name].load(FilledBasin).skill
            # A basin without a neighbour has no scores of its own, since nothing changes.
            rows = daily_test(skill.exact) if skill else without.rename({"corrected": "filled"})
            scores[name] = [
                without["nse"]["corrected"],
                *rows.loc["filled", ["nse", "coverage"]],
                rows["nse"].get("move1"),
            ]
    table = pd.DataFrame(scores, ["without", "filled", "coverage", "move1"], dtype=float).T
    return {
        "Basins": len(table),
        "`discharge`": table["without"].median(),
        "Filled": table["filled"].median(),
        "MOVE.1": table["move1"].median(),
        "Least gain": (table["filled"] - table["without"]).min(),
        "In the interval": f"{table['coverage'].median():.1%}",
        "CPU s a basin": f"{seconds:.2f}",
    }


def gap_row(study: Study, fits: Mapping[str, Fit]) -> dict[str, str]:
    """Cut gaps into the test years, and set the filled error against that of the better simple way."""
    places, series = places_of(study.basins), {name: fit.series().daily for name, fit in fits.items()}
    days = as_days(next(iter(series.values())).indexes["time"])
    sims = {name: daily["discharge"].to_numpy().astype(float) for name, daily in series.items()}
    records = {
        name: fit.site.observed.on_axis(days).scaled(fit.site.basin.m3s_per_mm_day)
        for name, fit in fits.items()
    }
    errors = {name: gauge_errors(name, sims[name], records[name], days) for name in fits}
    years, results = {name: np.unique(record.years) for name, record in records.items()}, {}
    for name, record in records.items():
        chosen = choose_neighbours(places[name], [places[other] for other in fits], years)
        neighbours, obs = [part for other in chosen for part in errors[other.id]], record.values_on(days)
        for length, spacing in GAPS.items():
            cut = in_period(days, fits[name].site.split.test) & (np.arange(len(days)) % spacing < length)
            cut &= np.isfinite(obs)
            if not cut.any():
                continue
            kept = record[~cut[record.positions(days)[0]]]
            filled = from_neighbours(places[name], sims[name], kept, days, neighbours, places)
            flow, lower, upper, _ = (
                filled_variables(with_observations(filled, kept, days), series[name], days)
                .to_array()
                .to_numpy()
            )
            straight = np.interp(days.astype(int), kept.start.astype(int), kept.value)
            error, *simple = np.abs(np.stack([flow, straight, sims[name]]) - obs)[:, cut].mean(axis=1)
            held = ((lower <= obs) & (obs <= upper))[cut].mean()
            results.setdefault(length, []).append([1 - error / min(simple), held])
    return {
        f"{length} days": "{:.0%} ({:.0%})".format(*np.median(rows, axis=0))
        for length, rows in results.items()
    }


def real_tables(workspaces: Mapping[str, Path]) -> Tables:
    """Measure the recipes in these workspaces, which may hold their fits already."""
    skill: Rows = []
    gaps: Rows = []
    for name, workspace in workspaces.items():
        recipe = read_recipe(name)
        with open_study(recipe, workspace, workers=1) as study:
            fits = simulate_study(study).done
            skill.append({"Recipe": f"`{name}`", **skill_row(study, fits, ungauged=False)})
            gaps.append({"Recipe": f"`{name}`", **gap_row(study, fits)})
        if name == "camels_ch":
            ids = pd.read_csv(DATA / name / "basins.csv", dtype=str)["basin"]
            recipe["basins"]["ungauged"] = sorted(ids)[::3]
            with open_study(recipe, workspace, workers=1) as study:
                row = skill_row(study, simulate_study(study).done, ungauged=True)
            skill.append({"Recipe": f"`{name}`, every third basin ungauged", **row})
    yield "skill", skill
    yield "gaps", gaps


def measure() -> Tables:
    with tempfile.TemporaryDirectory() as folder:
        yield from real_tables(dict.fromkeys(RECIPES, Path(folder)))
