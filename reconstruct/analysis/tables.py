"""The analysis tables of a release: first each basin's rows, then what needs all basins at once."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import date

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.analysis.annual import SEASONS, annual_statistics, flow_duration
from reconstruct.analysis.settings import MINIMUM_YEARS, AnalysisSettings
from reconstruct.analysis.steps import step_test
from reconstruct.analysis.trends import change_point, compare_periods, false_discovery, trend
from reconstruct.core.periods import Observations, axis_step

DEPTHS = ("runoff_mm", *(f"{season}_mm" for season in SEASONS))
WEATHER = ("precipitation_mm", "temperature_degc")

#: Each table of tests, and the columns that pick out one family of tests across the basins.
FAMILIES = {
    "trends": ["variable"],
    "change_points": ["variable"],
    "periods": ["variable", "earlier", "later"],
    "steps": ["variable", "splice"],
}


def analyse_basin(
    series: xr.Dataset,
    area_km2: float,
    settings: AnalysisSettings,
    *,
    yearly: xr.Dataset | None = None,
    observed: Observations | None = None,
    splices: Sequence[date] = (),
) -> dict[str, pd.DataFrame]:
    """Return one basin's rows of each table. `series` and `observed` are discharge, in m3/s."""
    time = series["time"].to_numpy()
    discharge = pd.Series(series["discharge"].to_numpy(), time)
    annual = annual_statistics(discharge, area_km2, step=axis_step(time))
    flows = dict(annual.items())
    if yearly is not None:
        annual = annual.join(yearly.to_dataframe()[list(yearly.data_vars)])
    weather = {name: annual[name] for name in WEATHER if name in annual}
    curves = {
        name: flow_duration(series[name].to_numpy())
        for name in ("discharge", "discharge_raw")
        if name in series
    }
    rows = {
        "trends": [{"variable": name, "mean": x.mean(), **asdict(trend(x))} for name, x in flows.items()],
        "change_points": [{"variable": name, **asdict(change_point(flows[name]))} for name in DEPTHS],
        "periods": [
            {"variable": name, **asdict(change)}
            for name, x in flows.items()
            for change in compare_periods(x, settings.periods)
        ],
        "steps": [
            # A splice in the second half of a year leaves that year mostly to the earlier product.
            {"variable": name, "splice": str(day), **asdict(step_test(x, day.year + (day.month > 6)))}
            for day in splices
            for name, x in (flows | weather).items()
        ],
        "observed_trends": [] if observed is None else _shared_trends(annual, observed, area_km2),
    }
    return {
        "annual": annual.reset_index(),
        "flow_duration": pd.DataFrame(curves).reset_index(),
        **{name: pd.DataFrame(table) for name, table in rows.items() if table},
    }


def _shared_trends(annual: pd.DataFrame, observed: Observations, area_km2: float) -> list[dict]:
    both = {"simulated": annual["runoff_mm"], "observed": annual_statistics(observed, area_km2)["runoff_mm"]}
    shared = pd.DataFrame(both).dropna()
    if len(shared) < MINIMUM_YEARS:
        return []
    row = {"first_year": shared.index[0], "last_year": shared.index[-1], "years": len(shared)}
    for name, values in shared.items():
        found = trend(values)
        row |= {f"{name}_slope_per_year": found.slope_per_year, f"{name}_p": found.p}
    return [row]


def across_basins(
    tables: Mapping[str, pd.DataFrame], groups: pd.Series, alpha: float
) -> dict[str, pd.DataFrame]:
    """Add ``q`` and ``significant`` to each test, mark the trends that a step affects, and summarise.

    `groups` gives each basin's river system.
    """
    judged = {}
    for name, family in FAMILIES.items():
        if name in tables:
            q = tables[name].groupby(family)["p"].transform(false_discovery)
            judged[name] = tables[name].assign(q=q, significant=q < alpha)
    judged["change_points"]["year"] = judged["change_points"]["year"].astype("Int64")
    trends = judged["trends"]
    trends["step_affected"] = False
    if "steps" in judged:
        steps = judged["steps"]
        steps["significant"] &= steps["abrupt"]
        found = steps[steps["significant"]]
        # A step in the weather or in the year's total reaches every statistic of the basin.
        everywhere = found.loc[found["variable"].isin(["runoff_mm", *WEATHER]), "basin"]
        own = pd.MultiIndex.from_frame(trends[["basin", "variable"]]).isin(
            list(zip(found["basin"], found["variable"], strict=True))
        )
        trends["step_affected"] = own | trends["basin"].isin(everywhere)
    return judged | {"river_systems": river_systems(trends, groups)}


def river_systems(trends: pd.DataFrame, groups: pd.Series) -> pd.DataFrame:
    """Summarise trends by river system. Medians are used, since sums would count nested basins twice."""
    sign = np.sign(trends["slope_per_year"]) * trends["significant"]
    system = trends["basin"].map(groups).replace("", "other" if (groups != "").any() else "all basins")
    return (
        trends.assign(river_system=system, up=sign > 0, down=sign < 0)
        .groupby(["river_system", "variable"], sort=False)
        .agg(
            basins=("basin", "size"),
            median=("mean", "median"),
            median_percent_per_decade=("percent_per_decade", "median"),
            rising=("up", "sum"),
            falling=("down", "sum"),
            step_affected=("step_affected", "sum"),
        )
        .reset_index()
    )
