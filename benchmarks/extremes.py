"""Realisations, verdicts and grades by use, beside the gauges on the test years of three real recipes."""

import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

import reconstruct
from benchmarks.real_data import publish, read_recipe
from benchmarks.tables import Tables
from reconstruct.analysis.frequency import FrequencyCurve
from reconstruct.evaluation.grade import USABLE
from reconstruct.evaluation.intervals import central_range

RECIPES = ("camels_us", "camels_ch", "mopex")
RATIOS = {"peak": "Mean annual peak", "low": "7-day minimum", "spread": "Year-to-year spread"}
RANGES = {"peak": "Mean annual peak", "flood": "10-year flood", "decade": "A decade's mean", "trend": "Trend"}
USES = {"annual": ("mean", "spread"), "floods": ("peak", "flood"), "low_flows": ("low",)}


def statistics(flows: pd.DataFrame, first_month: int) -> pd.DataFrame:
    """Summarise the whole years of each column, on the days that all have."""
    flows = flows.dropna()
    yearly = reconstruct.annual_extremes(flows, first_month=first_month)
    peaks, lows = (yearly[name].unstack() for name in ("max_1day", "min_7day"))
    means = flows.groupby(flows.index.year + (flows.index.month >= first_month) * (first_month > 1)).mean()
    means = means.loc[peaks.columns]
    columns = {
        "peak": peaks.mean(axis=1),
        "flood": FrequencyCurve.fit(peaks.to_numpy(), 1).levels(np.array([10.0]))[:, 0],
        "low": lows.mean(axis=1),
        "mean": means.mean(),
        "spread": means.std(),
        "decade": means[:10].mean(),
        "trend": np.polyfit(means.index, means, 1)[0],
        "dry": (flows == 0).mean(),
    }
    return pd.DataFrame({name: np.asarray(values) for name, values in columns.items()})


def by_basin(release: reconstruct.Published, recipe: dict[str, Any]) -> pd.DataFrame:
    """Give each basin's statistics: the gauge's, `discharge`'s, and the realisations' median and range."""
    test = slice(*map(str, recipe["split"]["test"]))
    runoff = xr.load_dataset(recipe["gauges"]["file"])[recipe["gauges"]["variable"]].sel(time=test)
    runoff["basin"] = runoff["basin"].astype(str)
    store, rows = release.store("daily").sel(time=test), {}
    for basin in store["basin"].values:
        flows = store.sel(basin=basin)
        table = flows["discharge_realisations"].to_pandas().T
        table.insert(0, "discharge", flows["discharge"].to_series())
        table.insert(0, "gauge", runoff.sel(basin=basin).to_series() * float(flows["area_km2"]) / 86.4)
        summary = statistics(table, pd.Timestamp(test.start).month)
        lower, upper = (pd.Series(bound, summary.columns) for bound in central_range(summary[2:].to_numpy()))
        parts = {"gauge": summary.loc[0], "best": summary.loc[1], "median": summary[2:].median()}
        rows[basin] = pd.concat(parts | {"lower": lower, "upper": upper})
    return pd.DataFrame(rows).T


def tables_of(releases: Mapping[str, Path]) -> Tables:
    """Measure releases that have been made already, by the name of their recipe."""
    rows: dict[str, list[dict[str, Any]]] = {"ratios": [], "ranges": [], "judgements": []}
    for name, folder in releases.items():
        release = reconstruct.Published(folder)
        for key, cells in _cells(release, by_basin(release, read_recipe(name))):
            rows[key].append({"Recipe": f"`{name}`"} | cells)
    yield from rows.items()


def _cells(release: reconstruct.Published, basins: pd.DataFrame) -> Iterator[tuple[str, dict[str, Any]]]:
    gauge = basins["gauge"]
    drawn, best = basins["median"] / gauge, basins["best"] / gauge
    ratios = {head: f"{drawn[key].median():.2f} ({best[key].median():.2f})" for key, head in RATIOS.items()}
    dry = (basins["median"] - gauge)["dry"][gauge["dry"] >= 0.05].abs()
    misses = f"{dry.median():.2f}, {dry.max():.2f} ({len(dry)} rivers)" if len(dry) else ""
    yield "ratios", ratios | {"Error in the dry share: median, worst": misses}

    held = (basins["lower"] <= gauge) & (gauge <= basins["upper"])
    yield "ranges", {head: f"{held[key].mean():.0%}" for key, head in RANGES.items()}

    grades, judgements = release.table("basins").set_index("basin"), {}
    for use, keys in USES.items():
        good = grades.index[grades[f"grade_{use}"].isin(USABLE)]
        off = ((drawn.loc[good, list(keys)] - 1).abs() > 0.25).any(axis=1)
        judgements[f"`grade_{use}` good; off by over 25%"] = f"{len(good)}; {off.sum()}"
    trends = release.table("trends")
    for column, head in (("q", "Trends with q < 0.05"), ("p", "With p < 0.05")):
        verdicts = trends.loc[trends[column] < 0.05, "verdict"]
        judgements[f"{head}; contradicted"] = f"{len(verdicts)}; {(verdicts == 'contradicted').sum()}"
    yield "judgements", judgements


def measure() -> Tables:
    with tempfile.TemporaryDirectory() as scratch:
        yield from tables_of({name: publish(read_recipe(name), Path(scratch, name))[0] for name in RECIPES})
