"""How often the analysis raises a false alarm on AR(1) noise, and how often it finds a planted step."""

from collections.abc import Callable
from datetime import date

import numpy as np
import pandas as pd
from scipy import signal, stats

from benchmarks.tables import Rows, Tables
from reconstruct.analysis.splices import basin_steps, judge_steps, step_affected
from reconstruct.analysis.steps import step_test
from reconstruct.analysis.trends import change_point, compare_periods, trend

SERIES, REGIONS = 1000, 200
YEARS = pd.RangeIndex(1901, 2020, name="year")
STEP, SMOOTH = 1 + 0.1 * (YEARS >= 1979), 1 + 0.3 * np.linspace(0, 1, len(YEARS)) ** 2


def noise(rng: np.random.Generator, rho: float, count: int, years: int = len(YEARS)) -> np.ndarray:
    """Draw yearly series of unit variance, on (series, year)."""
    white = rng.standard_normal((count, years + 50))
    return signal.lfilter([np.sqrt(1 - rho**2)], [1, -rho], white)[:, 50:]


def false_alarms() -> Rows:
    def thirds(x: pd.Series) -> list[tuple[int, int]]:
        return [(x.index[0], x.index[len(x) // 3]), (x.index[-len(x) // 3], 2019)]

    tests: dict[str, Callable[[pd.Series], bool]] = {
        "`trend`": lambda x: trend(x).p < 0.05,
        "`change_point`": lambda x: change_point(x).p < 0.05,
        "`compare_periods`": lambda x: compare_periods(x, thirds(x))[0].p < 0.05,
        "`step_test`": lambda x: step_test(x, x.index[2 * len(x) // 3]).found(),
        "Plain Mann-Kendall": lambda x: stats.kendalltau(x.index, x, method="asymptotic").pvalue < 0.05,
    }
    samples = {
        f"{years} years, {rho:g}": [
            pd.Series(x, YEARS[-years:]) for x in noise(np.random.default_rng(0), rho, SERIES, years)
        ]
        for years, rho in [(119, 0.0), (119, 0.3), (119, 0.6), (30, 0.6)]
    }
    return [
        {"Test": name}
        | {case: f"{np.mean(list(map(alarm, sample))):.1%}" for case, sample in samples.items()}
        for name, alarm in tests.items()
    ]


def marked(
    rng: np.random.Generator, variation: float, factor: np.ndarray | float, basins: int, gauged: slice | None
) -> float:
    """Invent a region whose precipitation is off by `factor`, and return the share of trends marked.

    Half of the variance of a basin's weather is shared with the others. Runoff follows precipitation, and
    the gauge follows the true runoff, each with an error of a third of the variation.
    """
    rain, warmth = ((noise(rng, 0.2, 1) + noise(rng, 0.2, basins)) / np.sqrt(2) for _ in range(2))
    runoff = rain + noise(rng, 0.2, basins) / 3
    measured = runoff + noise(rng, 0.2, basins) / 3
    tables, rows = {}, []
    for at in range(basins):
        depths = {"runoff_mm": runoff[at], "precipitation_mm": rain[at]}
        columns = {name: 500 * (1 + variation * x) * factor for name, x in depths.items()}
        tables[at] = pd.DataFrame(columns | {"temperature_degc": warmth[at]}, YEARS)
        gauge = pd.DataFrame({"runoff_mm": 500 * (1 + variation * measured[at])}, YEARS)
        found = basin_steps(tables[at], gauge.loc[gauged] if gauged else pd.DataFrame(), [date(1979, 1, 1)])
        rows += [row | {"basin": at} for row in found]
    judged = judge_steps(pd.concat(tables, names=["basin"]).reset_index(), pd.DataFrame(rows), 0.05)
    return step_affected(pd.DataFrame({"basin": range(basins), "variable": "runoff_mm"}), *judged).mean()


def planted_steps() -> Rows:
    releases = {
        "One basin": (1, None),
        "One basin, gauged since 1950": (1, slice(1950, None)),
        "Ten basins": (10, None),
    }
    cases = [("A 10% step", STEP, variation) for variation in (0.05, 0.1, 0.2)]
    cases += [("No step", 1.0, 0.1), ("A smooth 30% rise", SMOOTH, 0.1)]
    rng = np.random.default_rng(0)
    return [
        {"Planted": planted, "Year-to-year variation": f"{variation:.0%}"}
        | {
            name: f"{np.mean([marked(rng, variation, factor, *release) for _ in range(REGIONS)]):.0%}"
            for name, release in releases.items()
        }
        for planted, factor, variation in cases
    ]


def measure() -> Tables:
    yield "false-alarms", false_alarms()
    yield "steps", planted_steps()
