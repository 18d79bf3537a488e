"""What projected flow comes to: changes by period, their spread among models, and peak water."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reconstruct.analysis.annual import SEASONS, annual_statistics, flow_duration
from reconstruct.climate.settings import Years
from reconstruct.climate.years import in_years
from reconstruct.core.flags import Flag

#: Each statistic's unit.
STATISTICS = {
    "mean": "m3 s-1",
    **dict.fromkeys(SEASONS, "mm"),
    "high": "m3 s-1",
    "low": "m3 s-1",
    "annual_maximum": "m3 s-1",
    "precipitation": "mm",
    "temperature": "degC",
    "extrapolated": "1",
}
#: The length of the running mean whose highest value is the peak.
PEAK_YEARS = 21

_COLUMNS = {
    "mean_m3s": "mean",
    "max_m3s": "annual_maximum",
    "precipitation_mm": "precipitation",
    "temperature_degc": "temperature",
}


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
    annual = annual.rename(columns=_COLUMNS | {f"{season}_mm": season for season in SEASONS})

    def statistics(years: Years) -> pd.Series:
        within = series.iloc[in_years(series.index, years)]
        high, low = flow_duration(within["discharge"], (5, 95))
        outside = np.mean(within["flag"].to_numpy() & Flag.EXTRAPOLATED > 0)
        found = {**annual.loc[years[0] : years[1]].mean(), "high": high, "low": low, "extrapolated": outside}
        return pd.Series({name: found[name] for name in STATISTICS}, dtype=float)

    before, tables = statistics(baseline), []
    relative = (before > 0) & ~before.index.isin(["temperature", "extrapolated"])
    for first, last in periods:
        if 2 * (count := len(annual.loc[first:last])) >= last - first + 1:
            after = statistics((first, last))
            columns = {
                "period": f"{first}-{last}",
                "years": count,
                "statistic": before.index,
                "unit": pd.Series(STATISTICS),
            }
            columns |= {"baseline": before, "future": after, "change": after - before}
            tables.append(
                pd.DataFrame(columns | {"change_percent": 100 * (after / before.where(relative) - 1)})
            )
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def spread(changes: pd.DataFrame) -> pd.DataFrame:
    """Summarise `flow_changes`, with its ``scenario``, over the climate models.

    Changes are in percent, but in degC for temperature. ``extrapolated`` is a share of the period.
    """
    statistic = changes["statistic"]
    value = changes["change_percent"].mask(statistic == "temperature", changes["change"])
    value = value.mask(statistic == "extrapolated", 100 * changes["future"])
    keys = [
        changes["scenario"],
        changes["period"],
        statistic,
        pd.Series(np.where(statistic == "temperature", "degC", "%"), changes.index, name="unit"),
    ]
    grouped = value.groupby(keys, sort=False)
    table = {
        "models": grouped.count(),
        "lowest": grouped.min(),
        "p10": grouped.quantile(0.1),
        "median": grouped.median(),
    }
    table |= {"p90": grouped.quantile(0.9), "highest": grouped.max()}
    table |= {
        "rising": (changes["change"] > 0).groupby(keys, sort=False).sum(),
        "falling": (changes["change"] < 0).groupby(keys, sort=False).sum(),
    }
    return pd.DataFrame(table).reset_index()


def peak_water(annual: pd.Series) -> dict[str, object]:
    """Find the year in which a running mean of yearly values is highest.

    ``timing`` is "passed" if that is the first year with a whole window, so that the peak is then or earlier;
    "not reached" if it is the last; and otherwise "within". Missing years are passed over, and so is a window
    that lacks half of its years.

    >>> years = np.arange(1985, 2101)
    >>> peak = peak_water(pd.Series(5000.0 - (years - 2040) ** 2, years))
    >>> peak["year"], peak["timing"]
    (2040, 'within')
    """
    annual = annual.loc[annual.first_valid_index() : annual.last_valid_index()]
    length = min(PEAK_YEARS, len(annual))
    total, known = (one.rolling(length, center=True).sum() for one in (annual.fillna(0), annual.notna()))
    running = (total / known)[2 * known > length]
    year = int(running.idxmax())
    timing = (
        "passed" if year == running.index[0] else "not reached" if year == running.index[-1] else "within"
    )
    return {"year": year, "timing": timing, "peak_m3s": running[year], "last_m3s": running.iloc[-1]}
