"""What projected flow comes to: changes by period, their spread among models, and peak water."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from reconstruct.analysis.annual import annual_statistics, flow_duration
from reconstruct.climate.settings import Years
from reconstruct.climate.years import in_years
from reconstruct.core.flags import Flag
from reconstruct.evaluation.climatology import SEASONS

#: The column from which each statistic is taken, and its unit.
STATISTICS = {
    "mean": ("mean_m3s", "m3 s-1"),
    **{season: (f"{season}_mm", "mm") for season in SEASONS},
    "high": ("high", "m3 s-1"),
    "low": ("low", "m3 s-1"),
    "annual_maximum": ("max_m3s", "m3 s-1"),
    "precipitation": ("precipitation_mm", "mm"),
    "temperature": ("temperature_degc", "degC"),
    "extrapolated": ("extrapolated", "1"),
}
#: The length of the running mean whose highest value is the peak.
PEAK_YEARS = 21

Timing = Literal["passed", "within", "not reached"]


@dataclass(frozen=True)
class PeakWater:
    """The year in which a running mean of yearly flow is highest, that mean, and the last one.

    `timing` is "passed" if that is the first year with a whole window, so that the peak is then or earlier,
    and "not reached" if it is the last.
    """

    year: int
    timing: Timing
    peak_m3s: float
    last_m3s: float


def reached(periods: Sequence[Years], future: Years) -> list[Years]:
    """Keep the periods of which half or more is projected. If none is, take all the projected years.

    >>> reached([(2021, 2050), (2071, 2100)], (2015, 2060)), reached([(2071, 2100)], (2015, 2030))
    ([(2021, 2050)], [(2015, 2030)])
    """
    kept = [(a, b) for a, b in periods if 2 * (min(b, future[1]) - max(a, future[0]) + 1) >= b - a + 1]
    return kept or [future]


def flow_changes(
    series: pd.DataFrame, yearly: pd.DataFrame, area_km2: float, baseline: Years, periods: Sequence[Years]
) -> pd.DataFrame:
    """Compare one run's periods with its own baseline.

    Parameters
    ----------
    series
        ``discharge`` and ``flag``, daily or monthly. High and low flow are exceeded 5% and 95% of the time.
    yearly
        ``precipitation_mm`` and ``temperature_degc`` by year.

    Returns
    -------
    pandas.DataFrame
        A row for each of `STATISTICS` in each period of which the run has half the years or more.
    """
    series = series.dropna(subset="discharge")
    annual = annual_statistics(series["discharge"], area_km2).join(yearly).dropna(subset="mean_m3s")
    columns, units = zip(*STATISTICS.values(), strict=True)

    def statistics(years: Years) -> pd.Series:
        within = series.iloc[in_years(series.index, years)]
        high, low = flow_duration(within["discharge"], (5, 95))
        outside = np.mean(within["flag"].to_numpy() & Flag.EXTRAPOLATED > 0)
        means = {**annual.loc[years[0] : years[1]].mean(), "high": high, "low": low, "extrapolated": outside}
        return pd.Series([means[column] for column in columns], list(STATISTICS), float)

    before, tables = statistics(baseline), []
    relative = (before > 0) & ~before.index.isin(["temperature", "extrapolated"])
    for first, last in periods:
        if 2 * (count := len(annual.loc[first:last])) >= last - first + 1:
            after = statistics((first, last))
            labels = {"period": f"{first}-{last}", "years": count, "statistic": before.index, "unit": units}
            table = pd.DataFrame(labels | {"baseline": before, "future": after, "change": after - before})
            tables.append(table.assign(change_percent=100 * (after / before.where(relative) - 1)))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def spread(changes: pd.DataFrame) -> pd.DataFrame:
    """Summarise `flow_changes`, with its ``scenario``, over the climate models.

    Changes are in percent, but in degC for temperature. ``extrapolated`` is a share of the period.
    """
    statistic, change = changes["statistic"], changes["change"]
    value = changes["change_percent"].mask(statistic == "temperature", change)
    value = value.mask(statistic == "extrapolated", 100 * changes["future"])
    unit = np.where(statistic == "temperature", "degC", "%")
    table = changes.assign(value=value, unit=unit, rising=change > 0, falling=change < 0)
    groups = table.groupby(["scenario", "period", "statistic", "unit"], sort=False)
    summary = groups["value"].agg(models="count", lowest="min", median="median", highest="max")
    summary.insert(2, "p10", groups["value"].quantile(0.1))
    summary.insert(4, "p90", groups["value"].quantile(0.9))
    return summary.join(groups[["rising", "falling"]].sum()).reset_index()


def peak_water(annual: pd.Series) -> PeakWater:
    """Find the peak of yearly flow. Missing years are passed over, and so is a window that lacks half.

    >>> years = np.arange(1985, 2101)
    >>> peak = peak_water(pd.Series(5000.0 - (years - 2040) ** 2, years))
    >>> peak.year, peak.timing
    (2040, 'within')
    """
    annual = annual.loc[annual.first_valid_index() : annual.last_valid_index()]
    length = min(PEAK_YEARS, len(annual))
    total, known = (
        yearly.rolling(length, center=True).sum() for yearly in (annual.fillna(0), annual.notna())
    )
    running = (total / known)[2 * known > length]
    year, (first, last) = int(running.idxmax()), running.index[[0, -1]]
    timing: Timing = "passed" if year == first else "not reached" if year == last else "within"
    return PeakWater(year, timing, running[year], running[last])
