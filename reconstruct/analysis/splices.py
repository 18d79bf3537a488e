"""Looking for steps where the forcing changes its source, in each basin and in all of them together.

The weather's variation hides a step of 10% in most single series. Two things take much of it out: a gauge
whose record spans the splice, which felt the same weather but not the step; and the mean of many basins,
which share the step but only part of their weather.

A basin's own series needs three years on each side of the splice, and ten in all. It is tested beside the
gauge's if that cuts the error by 30%. A basin is taken to have the step of the mean of all basins, unless
its own test is two standard errors short of it.

A trend is marked `step_affected` when its own variable, annual runoff, precipitation or temperature has a
step. The last three share one false-discovery rate, so that their false alarms do not add up.
"""

from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import date

import numpy as np
import pandas as pd

from reconstruct.analysis.steps import StepTest, first_year_after, step_test
from reconstruct.analysis.trends import with_significance

TEMPERATURE = "temperature_degc"
WEATHER = ("precipitation_mm", TEMPERATURE)
#: A step in one of these reaches every statistic of a basin.
TOTALS = ("runoff_mm", *WEATHER)


def _test(series: pd.Series, splice: date, gauged: pd.Series | None = None) -> StepTest:
    step = step_test(series, first_year_after(splice), gauged)
    return replace(step, percent=np.nan) if series.name == TEMPERATURE else step


def basin_steps(annual: pd.DataFrame, gauged: pd.DataFrame, splices: Sequence[date]) -> list[dict]:
    """Test each column of `annual` at each splice, beside the gauge where that is the more precise.

    `gauged` holds the gauge's annual statistics, and may be empty. Precipitation is set beside its runoff.
    """
    rows = []
    for splice in splices:
        for name, series in annual.items():
            step, reference = _test(series, splice), None
            if (column := "runoff_mm" if name == "precipitation_mm" else name) in gauged:
                beside = _test(series, splice, gauged[column])
                # An error that is estimated from few years may be small by chance, so it must be far smaller.
                if beside.standard_error < 0.7 * step.standard_error:
                    # The slope beside a reference is only the drift from it, so the series' slope stays.
                    step, reference = replace(beside, slope_per_year=step.slope_per_year), "gauge"
            rows.append({"variable": name, "splice": str(splice), **asdict(step), "reference": reference})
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
            step = _test(mean, date.fromisoformat(splice))
            rows.append({"variable": name, "splice": splice, "basins": series.shape[1], **asdict(step)})
    return rows


def step_affected(trends: pd.DataFrame, steps: pd.DataFrame, regional: pd.DataFrame) -> pd.Series:
    """Mark the trends of a variable that has a step, and all those of a basin whose `TOTALS` have one.

    A basin has its region's step unless its test puts the step two standard errors below that.
    """
    significant = steps[steps["significant"]]
    stepped = set(significant.loc[significant["variable"].isin(TOTALS), "basin"])
    for shared in regional[regional["significant"]].itertuples() if len(regional) else ():
        local = steps[(steps["variable"] == shared.variable) & (steps["splice"] == shared.splice)]
        size = local["size"]
        expected = shared.size if shared.variable == TEMPERATURE else shared.percent * size / local["percent"]
        stepped |= set(local["basin"][(expected - size) * np.sign(shared.size) < 2 * local["standard_error"]])
    tested, marked = (pd.MultiIndex.from_frame(rows[["basin", "variable"]]) for rows in (trends, significant))
    return trends["basin"].isin(stepped) | tested.isin(marked)
