"""The analysis tables of a release: first each basin's rows, then what needs all basins at once.

They cover whole calendar years, and winter takes the December before its year. `annual`, `flow_duration`,
`observed_trends` and the steps describe ``discharge``. The other tests are made on the realisations. A
trend, a change point or a period needs ten years.

- `annual` has a row for each basin and year: `runoff_mm`; the seasons `djf_mm`, `mam_mm`, `jja_mm` and
  `son_mm`; `mean_m3s`, `max_m3s` and `min_m3s`; and the values of glaciers and weather.
- `trends` has a row for each basin and variable: the mean, Sen's slope, `percent_per_decade` and
  `step_affected`.
- `change_points` has a row for each basin and depth of runoff: the first year after the likeliest shift, and
  the means before and after it.
- `periods` has a row for each basin, variable and pair of periods: the two means and the change.
- `steps` has a row for each basin, variable and splice: the step in flow, precipitation and temperature where
  the forcing changes source, and the slope beside it. `reference` is ``gauge`` if the series was tested
  beside the gauge's.
- `regional_steps` has the same for the mean of the basins, if there are several.
- `flow_duration` has a row for each basin and exceedance: the flow before and after correction.
- `observed_trends` has a row for each basin: the simulated and observed trends of annual runoff on the whole
  years that both have, and `drift_per_year`, the trend of simulated less observed.
- `river_systems` has a row for each river system and variable: medians, and how many basins rise and fall.
  `area_km2` and, for depths, `volume_km3` are sums over the `outermost_basins`, so that nested basins count
  once.
- `nesting` has a row for each basin with others inside it: its flow against theirs.

Each test has `p`, and `q`, which is adjusted for the number of basins by the method of Benjamini and
Hochberg. `significant` means that `q` is below ``analysis.alpha`` and that no gauge contradicts the change.

In `trends`, `change_points` and `periods`, `lower` and `upper` are the 90% range of the change among the
realisations: a slope for each year, or a later mean less an earlier one. `observed` and `simulated` are the
slope or the shift by least squares, on the `gauged_years` that both have. From a restricted record,
`observed` has two digits, and is withheld for `max_m3s` and `min_m3s`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.analysis.annual import annual_statistics, flow_duration, yearly_values
from reconstruct.analysis.extremes import extremes_table
from reconstruct.analysis.settings import MINIMUM_YEARS, AnalysisSettings
from reconstruct.analysis.splices import WEATHER, basin_steps, judge_steps, step_affected
from reconstruct.analysis.trends import trend, with_significance
from reconstruct.analysis.verdicts import CONTRADICTED, Evidence, Row
from reconstruct.analysis.years import Flows, realisations_of
from reconstruct.core.periods import Observations, axis_step, period_bounds
from reconstruct.evaluation.climatology import SEASONS

EXTREMES = ("max_m3s", "min_m3s")
DEPTHS = ("runoff_mm", *(f"{season}_mm" for season in SEASONS))

#: Each table of tests, and the columns that pick out one family of tests across the basins.
FAMILIES: dict[str, list] = {
    "trends": ["variable"],
    "change_points": ["variable"],
    "periods": ["variable", "earlier", "later"],
    "observed_trends": ["variable"],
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
    """Return one basin's rows of each table. `series` and `observed` are discharge, in m3/s.

    Tests and extremes rest on the realisations. Without any, the tests are of `discharge` alone.
    """
    time = series["time"].to_numpy()
    discharge = Observations(*period_bounds(time, axis_step(time)), series["discharge"].to_numpy())
    annual = annual_statistics(discharge, area_km2)
    gauged = pd.DataFrame() if observed is None else annual_statistics(observed, area_km2)
    # A gauge's peaks and lows can be set beside ours only at our own step.
    same_step = observed and (
        observed[observed.days == 1] if axis_step(time) == "daily" else observed
    ).on_axis(time)
    comparable = gauged.drop(columns=list(EXTREMES), errors="ignore")
    if same_step:
        comparable = comparable.join(annual_statistics(same_step, area_km2)[list(EXTREMES)])
    realisations = realisations_of(series)
    flows = Flows.of(discharge) if realisations is None else Flows(discharge, realisations)
    rows = _tests_of_change(flows, area_km2, comparable, settings)
    tested = [*annual, *WEATHER]
    if yearly is not None:
        annual = annual.join(yearly.to_dataframe()[list(yearly.data_vars)])
    rows["steps"] = basin_steps(annual.filter(tested), gauged, splices)
    rows["observed_trends"] = _shared_trends(annual, gauged) if len(gauged) else []
    discharges = [name for name in ("discharge", "discharge_raw") if name in series]
    curves = {name: flow_duration(series[name].to_numpy()) for name in discharges}
    tables = {
        "annual": annual.reset_index(),
        "flow_duration": pd.DataFrame(curves).reset_index(),
        **{name: pd.DataFrame(table) for name, table in rows.items() if table},
    }
    if realisations is not None and flows.whole.any():
        tables["extremes"] = extremes_table(replace(flows, first_month=settings.first_month), same_step)
    return tables


def _tests_of_change(
    flows: Flows, area_km2: float, gauged: pd.DataFrame, settings: AnalysisSettings
) -> dict[str, list[Row]]:
    trends, change_points, periods = [], [], []
    for name, values in yearly_values(flows, area_km2).items():
        evidence = Evidence.of(flows.years, values, gauged.get(name))
        trends.append({"variable": name} | evidence.trend())
        if name in DEPTHS:
            change_points.append({"variable": name} | evidence.change_point())
        periods += [{"variable": name} | row for row in evidence.periods(settings.periods)]
    return {"trends": trends, "change_points": change_points, "periods": periods}


def _shared_trends(annual: pd.DataFrame, gauged: pd.DataFrame) -> list[dict]:
    """Set the simulated trend beside the observed one, and test for a trend in their difference."""
    shared = pd.DataFrame({"simulated": annual["runoff_mm"], "observed": gauged["runoff_mm"]}).dropna()
    if len(shared) < MINIMUM_YEARS:
        return []
    row = {"first_year": shared.index[0], "last_year": shared.index[-1], "years": len(shared)}
    for name, values in shared.items():
        line = trend(values)
        row |= {f"{name}_slope_per_year": line.slope_per_year, f"{name}_p": line.p}
    drift = trend(shared["simulated"] - shared["observed"])
    return [row | {"variable": "runoff_mm", "drift_per_year": drift.slope_per_year, "p": drift.p}]


def across_basins(
    tables: Mapping[str, pd.DataFrame], groups: pd.Series, alpha: float
) -> dict[str, pd.DataFrame]:
    """Add ``q`` and ``significant`` to each test, mark the trends that a step affects, and summarise.

    What a gauge contradicts is never significant. `groups` gives each basin's river system.
    """
    tested = [name for name in FAMILIES if name in tables]
    judged = {name: with_significance(tables[name], FAMILIES[name], alpha) for name in tested}
    for tests in judged.values():
        if "verdict" in tests:
            tests["significant"] &= tests["verdict"] != CONTRADICTED
    judged["change_points"]["year"] = judged["change_points"]["year"].astype("Int64")
    trends = judged["trends"]
    trends["step_affected"] = False
    if "steps" in tables:
        judged["steps"], regional = judge_steps(tables["annual"], tables["steps"], alpha)
        judged |= {"regional_steps": regional} if len(regional) else {}
        trends["step_affected"] = step_affected(trends, judged["steps"], regional)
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
