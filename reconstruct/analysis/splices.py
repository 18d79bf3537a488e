"""Looking for steps where the forcing changes its source, in each basin and in all of them together.

The weather's own variation hides a step of 10% in most single series. Two things take much of it out: a gauge
whose record spans the splice, which felt the same weather but not the step; and the mean of many basins,
which share the step but only part of their weather.
"""

from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import date

import numpy as np
import pandas as pd

from reconstruct.analysis.steps import StepTest, step_test
from reconstruct.analysis.trends import with_significance

TEMPERATURE = "temperature_degc"
WEATHER = ("precipitation_mm", TEMPERATURE)
#: A step in one of these reaches every statistic of a basin.
TOTALS = ("runoff_mm", *WEATHER)


def _test(series: pd.Series, splice: date, gauged: pd.Series | None = None) -> StepTest:
    # A splice in the second half of a year leaves that year mostly to the earlier product.
    found = step_test(series, splice.year + (splice.month > 6), gauged)
    return replace(found, percent=np.nan) if series.name == TEMPERATURE else found


def basin_steps(annual: pd.DataFrame, gauged: pd.DataFrame, splices: Sequence[date]) -> list[dict]:
    """Test each column of `annual` at each splice, beside the gauge where that is the more precise.

    `gauged` holds the gauge's annual statistics, and may be empty. Precipitation is set beside its runoff.
    """
    rows = []
    for splice in splices:
        for name, series in annual.items():
            found, reference = _test(series, splice), None
            if (column := "runoff_mm" if name == "precipitation_mm" else name) in gauged:
                beside = _test(series, splice, gauged[column])
                # An error that is estimated from few years may be small by chance, so it must be far smaller.
                if beside.standard_error < 0.7 * found.standard_error:
                    # The slope beside a reference is only the drift from it, so the series keeps its own.
                    found, reference = replace(beside, slope_per_year=found.slope_per_year), "gauge"
            rows.append({"variable": name, "splice": str(splice), **asdict(found), "reference": reference})
    return rows


def judge_steps(annual: pd.DataFrame, steps: pd.DataFrame, alpha: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    """From all basins' rows, return the tests of each basin and of the region, with their significance."""
    regional = pd.DataFrame(_regional_steps(annual, steps))
    return _judged(steps, alpha), _judged(regional, alpha) if len(regional) else regional


def _judged(tests: pd.DataFrame, alpha: float) -> pd.DataFrame:
    # Any of the totals marks a basin, so they are one family, or false alarms would add up over them.
    family = tests["variable"].mask(tests["variable"].isin(TOTALS), "totals")
    tests = with_significance(tests, ["splice", family], alpha)
    return tests.assign(significant=tests["significant"] & tests["abrupt"])


def _regional_steps(annual: pd.DataFrame, steps: pd.DataFrame) -> list[dict]:
    """Test the mean of the basins that share a splice.

    Depths are averaged as shares of each basin's mean, and erratic basins, such as arid ones, weigh less.
    """
    rows = []
    for (splice, name), tested in steps[steps["variable"].isin(TOTALS)].groupby(["splice", "variable"]):
        series = annual.pivot(index="year", columns="basin", values=name)[tested["basin"]]
        series = series.loc[:, series.std() > 0].dropna()
        if series.shape[1] > 1:
            scale = 1.0 if name == TEMPERATURE else series.mean() / series.to_numpy().mean()
            variance = (series / scale).var()
            weights = 1 / variance.clip(lower=variance.median())
            mean = ((series / scale) @ (weights / weights.sum())).rename(name)
            found = _test(mean, date.fromisoformat(splice))
            rows.append({"variable": name, "splice": splice, "basins": series.shape[1], **asdict(found)})
    return rows


def step_affected(trends: pd.DataFrame, steps: pd.DataFrame, regional: pd.DataFrame) -> pd.Series:
    """Mark the trends of a variable that has a step, and all those of a basin whose `TOTALS` have one.

    A basin has its region's step unless its own test puts the step two standard errors below that.
    """
    found = steps[steps["significant"]]
    stepped = set(found.loc[found["variable"].isin(TOTALS), "basin"])
    for shared in regional[regional["significant"]].itertuples() if len(regional) else ():
        own = steps[(steps["variable"] == shared.variable) & (steps["splice"] == shared.splice)]
        expected = shared.size
        if shared.variable != TEMPERATURE:
            expected = shared.percent * own["size"] / own["percent"]
        stepped |= set(
            own.loc[(expected - own["size"]) * np.sign(shared.size) < 2 * own["standard_error"], "basin"]
        )
    pairs = pd.MultiIndex.from_frame(trends[["basin", "variable"]])
    return trends["basin"].isin(stepped) | pairs.isin(
        list(zip(found["basin"], found["variable"], strict=True))
    )
