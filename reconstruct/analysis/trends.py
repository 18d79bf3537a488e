"""Trends, change points and differences between periods, in series of one value a year."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special, stats

from reconstruct.analysis.persistence import Yearly, least_squares
from reconstruct.analysis.settings import MINIMUM_YEARS, PERIODS
from reconstruct.analysis.years import Labelled
from reconstruct.core.seeds import generator

BOOTSTRAP_DRAWS = 1999


@dataclass(frozen=True)
class Trend:
    """A linear trend by Sen's slope. The line is ``level + slope_per_year * (year - middle_year)``.

    Attributes
    ----------
    years
        How many years have a value.
    slope_per_year, percent_per_decade
        The slope in the series' unit, and as a share of its mean.
    persistence
        The lag-one correlation that the test allowed for.
    p
        The two-sided p-value of the Mann-Kendall test.
    """

    years: int
    slope_per_year: float = np.nan
    percent_per_decade: float = np.nan
    level: float = np.nan
    middle_year: float = np.nan
    persistence: float = np.nan
    p: float = np.nan


def trend(series: Labelled) -> Trend:
    """Estimate Sen's slope, and test it by Mann-Kendall after removing persistence.

    The test sees ``x[t] - rho x[t - 1]``, where rho is estimated about a straight line and corrected
    for its bias.

    Parameters
    ----------
    series : pandas.Series or xarray.DataArray
        One value a year, indexed by years or by dates. Missing years are left out.

    Returns
    -------
    Trend
        With fewer than ten years, every field but `years` is NaN.

    Raises
    ------
    InputError
        If a year has several values.

    Examples
    --------
    >>> line = trend(pd.Series(np.arange(30) * 2.0 + [0, 1, -1] * 10, range(1991, 2021)))
    >>> line.slope_per_year, line.p < 0.001
    (2.0, True)
    """
    x = Yearly.of(series)
    if len(x) < MINIMUM_YEARS:
        return Trend(len(x))
    middle = float(np.median(x.years))
    time = x.years - middle
    first, second = np.triu_indices(len(x), 1)
    slope = float(np.median((x.values[second] - x.values[first]) / (time[second] - time[first])))
    rho = x.persistence(least_squares(np.vander(time, 2), x.values)[1], 2)
    tested = x.values[x.later] - rho * x.values[x.later - 1] if rho > 0 else x.values
    time_tested = time[x.later] if rho > 0 else time
    p = stats.kendalltau(time_tested, tested, method="asymptotic").pvalue if np.ptp(tested) else 1.0
    # Rho is itself uncertain, so the score is read against Student's t for the independent years.
    p = 2 * special.stdtr(max(len(tested) * (1 - rho) / (1 + rho), 3), special.ndtri(max(p, 1e-300) / 2))
    mean = abs(x.values.mean())
    percent = float(1000 * slope / mean) if mean else np.nan
    return Trend(len(x), slope, percent, float(np.median(x.values - slope * time)), middle, rho, float(p))


@dataclass(frozen=True)
class ChangePoint:
    """Pettitt's change point: the likeliest single shift in level. `year` is the first year after it."""

    year: int | None = None
    mean_before: float = np.nan
    mean_after: float = np.nan
    p: float = np.nan


def _pettitt(ranks: np.ndarray) -> np.ndarray:
    """Return the size of Pettitt's statistic for a break after each year but the last."""
    return np.abs(np.cumsum(2 * ranks - (ranks.shape[-1] + 1), axis=-1))[..., :-1]


@lru_cache(maxsize=512)
def _pettitt_null(n: int, rho: float) -> np.ndarray:
    """Draw the statistic under AR(1) noise. It depends on ranks alone, so many series share the draws."""
    noise = generator(0, "pettitt", n).standard_normal((n, BOOTSTRAP_DRAWS))
    noise[0] /= np.sqrt(1 - rho**2)
    for year in range(1, n):
        noise[year] += rho * noise[year - 1]
    return _pettitt(noise.T.argsort(axis=1).argsort(axis=1) + 1).max(axis=1)


def change_point(series: Labelled) -> ChangePoint:
    """Find Pettitt's change point, with a p-value from a bootstrap of AR(1) series like this one.

    A steady trend also gives a significant change point: read the two together.

    Parameters
    ----------
    series : pandas.Series or xarray.DataArray
        One value a year, indexed by years or by dates. Missing years are left out.

    Returns
    -------
    ChangePoint
        Its `year` is None, and the rest NaN, for a constant series or one of under ten years.

    Raises
    ------
    InputError
        If a year has several values.

    Examples
    --------
    >>> change_point(pd.Series([1.0, 2.0] * 10 + [5.0, 6.0] * 10, range(1961, 2001))).year
    1981
    """
    x = Yearly.of(series)
    if len(x) < MINIMUM_YEARS or not np.ptp(x.values):
        return ChangePoint()
    ranks = stats.rankdata(x.values)
    statistic = _pettitt(ranks)
    at = int(statistic.argmax()) + 1
    scores = special.ndtri((ranks - 0.5) / len(x))
    rho = round(x.persistence(scores - scores.mean(), 1) * 50) / 50
    p = (1 + (_pettitt_null(len(x), rho) >= statistic.max()).sum()) / (1 + BOOTSTRAP_DRAWS)
    return ChangePoint(int(x.years[at]), float(x.values[:at].mean()), float(x.values[at:].mean()), float(p))


@dataclass(frozen=True)
class PeriodChange:
    """How the mean of a later period differs from that of an earlier one."""

    earlier: str
    later: str
    mean_earlier: float
    mean_later: float
    change_percent: float
    p: float


def compare_periods(series: Labelled, periods: Sequence[tuple[int, int]] = PERIODS) -> list[PeriodChange]:
    """Compare each pair of periods by Welch's t-test, on sample sizes reduced for persistence.

    Parameters
    ----------
    series : pandas.Series or xarray.DataArray
        One value a year, indexed by years or by dates. Missing years are left out.
    periods : sequence of (first year, last year)
        Periods that do not overlap. One with fewer than ten years of values is left out.

    Returns
    -------
    list of PeriodChange
        Each period is named by the years that it has. ``pandas.DataFrame`` makes a table of the list.

    Raises
    ------
    InputError
        If a year has several values.
    """
    x = Yearly.of(series)
    spans = [(x.years >= first) & (x.years <= last) for first, last in sorted(periods)]
    spans = [span for span in spans if span.sum() >= MINIMUM_YEARS]
    if len(spans) < 2:
        return []
    mean = np.array([x.values[span].mean() for span in spans])
    years = np.sum(spans, axis=1)
    used = np.any(spans, axis=0)
    rho = Yearly(x.years[used], x.values[used]).persistence((x.values - mean @ spans)[used], len(spans))
    independent = np.maximum(years * (1 - rho) / (1 + rho), 2)
    spread = np.array([x.values[span].std() for span in spans]) * np.sqrt(independent / (independent - 1))
    a, b = np.array(list(combinations(range(len(spans)), 2))).T
    with np.errstate(divide="ignore", invalid="ignore"):
        test = stats.ttest_ind_from_stats(
            mean[a], spread[a], independent[a], mean[b], spread[b], independent[b], equal_var=False
        )
        change = np.where(mean[a] != 0, 100 * (mean[b] - mean[a]) / np.abs(mean[a]), np.nan)
    names = [f"{x.years[span][0]}-{x.years[span][-1]}" for span in spans]
    return [
        PeriodChange(names[i], names[j], float(mean[i]), float(mean[j]), float(percent), float(p))
        for i, j, percent, p in zip(a, b, change, test.pvalue, strict=True)
    ]


def false_discovery(p: pd.Series | np.ndarray) -> np.ndarray:
    """Adjust p-values for their number by Benjamini and Hochberg's method. NaN stays NaN.

    >>> false_discovery(np.array([0.01, np.nan, 0.04]))
    array([0.02,  nan, 0.04])
    """
    q = np.array(p, float)
    tested = np.isfinite(q)
    q[tested] = stats.false_discovery_control(q[tested])
    return q


def with_significance(tests: pd.DataFrame, family: list[str | pd.Series], alpha: float) -> pd.DataFrame:
    """Add ``q``, adjusted among the rows that agree in the `family` columns, and ``significant``."""
    q = tests.groupby(family)["p"].transform(false_discovery)
    return tests.assign(q=q, significant=q < alpha)
