"""One basin's part of a release of projections: its runs side by side, and what they come to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.analysis.annual import annual_statistics
from reconstruct.archive.parts import BasinPart, pack_basin
from reconstruct.archive.record import BasinResults, BasinSummary
from reconstruct.climate.changes import flow_changes
from reconstruct.climate.peak_water import peak_water
from reconstruct.climate.response import warming_response
from reconstruct.climate.settings import HISTORICAL, Years
from reconstruct.climate.uncertainty import spread, uncertainty_shares
from reconstruct.commands.project.tasks import ProjectedRun
from reconstruct.core.basin import Basin
from reconstruct.core.flags import FLAG_DTYPE
from reconstruct.core.periods import Observations
from reconstruct.evaluation.grade import grade
from reconstruct.execution.cache import Entry
from reconstruct.pipeline.assess import score
from reconstruct.pipeline.simulate import Fit, Simulation
from reconstruct.postprocess.series import Series

#: By scenario and climate model.
_Runs = Mapping[tuple[str, str], ProjectedRun]


@dataclass(frozen=True)
class ProjectionAxes:
    """The `scenarios`, history first; the series' `last` day; and the `periods` compared with `baseline`.

    The test of warming takes the `calibration` years. `partition` describes `own_weather`.
    """

    scenarios: Sequence[str]
    baseline: Years
    last: date
    periods: Sequence[Years]
    calibration: Years
    own_weather: bool


def _stacked(runs: _Runs, step: str, scenarios: Sequence[str], axis: pd.Index) -> xr.Dataset:
    """Lay one step of the runs out on (scenario, climate_model, axis). A gap has NaN and no flag."""
    datasets = {key: getattr(run.series, step) for key, run in runs.items()}
    like, dims = next(iter(datasets.values())), ("scenario", "climate_model", axis.name)
    models = list(dict.fromkeys(model for _, model in runs))
    shape = len(scenarios), len(models), len(axis)
    data = {
        name: np.zeros(shape, FLAG_DTYPE) if name == "flag" else np.full(shape, np.nan, "f4") for name in like
    }
    for (scenario, model), run in datasets.items():
        at = axis.get_indexer(run.indexes[axis.name])
        place = scenarios.index(scenario), models.index(model), at[at >= 0]
        for name, values in data.items():
            values[place] = run[name].to_numpy()[at >= 0]
    variables = {name: (dims, values, like[name].attrs) for name, values in data.items()}
    return xr.Dataset(variables, dict(zip(dims, (list(scenarios), models, axis), strict=True)))


def _annual(monthly: xr.Dataset, name: str, basin: Basin) -> pd.Series:
    return annual_statistics(monthly[name].to_series(), basin.area_km2)["mean_m3s"].dropna()


def _peaks(runs: _Runs, archive: Series, basin: Basin) -> pd.DataFrame:
    """Find peak water in the archive's own years and then each scenario's. No baseline has a part in it."""
    rows = []
    for name in ("discharge", "discharge_ice") if basin.glacier else ("discharge",):
        if name in archive.monthly:
            past = _annual(archive.monthly, name, basin)
            for (scenario, model), run in runs.items():
                if scenario != HISTORICAL:
                    peak = peak_water(past.combine_first(_annual(run.series.monthly, name, basin)))
                    rows.append({"scenario": scenario, "climate_model": model, "series": name} | vars(peak))
    return pd.DataFrame(rows)


def _changes(runs: _Runs, axes: ProjectionAxes) -> dict[str, pd.DataFrame]:
    changes = {}
    for key, run in runs.items():
        if run.yearly:
            finest = (run.series.daily or run.series.monthly)[["discharge", "flag"]].to_dataframe()
            weather = run.series.annual.to_dataframe()
            changes[key] = flow_changes(run.yearly, finest, weather, axes.baseline, axes.periods)
    table = pd.concat(changes, names=["scenario", "climate_model", "row"]).reset_index().drop(columns="row")
    return {
        "flow_changes": table,
        "flow_change_spread": spread(table, axes.own_weather),
        "uncertainty_shares": uncertainty_shares(table, axes.own_weather),
    }


def pack(
    scored: Fit,
    fit: Fit,
    licensed: Observations,
    results: Mapping[str, Entry],
    axes: ProjectionAxes,
    system: str,
) -> BasinPart:
    """Gather one basin's simulations, by climate model, into its part of the release."""
    site, simulation = scored.site, scored.result.load(Simulation)
    skill = score(site, simulation, site.observed, licensed).released.drop(columns="basin")
    runs = {
        (scenario, model): run
        for model, entry in results.items()
        for scenario, run in entry.load(dict[str, ProjectedRun]).items()
    }
    days = pd.date_range(date(axes.baseline[0], 1, 1), axes.last, name="time")
    observed = site.forcing().sel(time=slice(*map(str, axes.calibration)))
    tables = _changes(runs, axes) | {
        "peak_water": _peaks(runs, fit.series(), site.basin),
        "warming_response": pd.DataFrame([warming_response(site.basin, observed, fit.load().simulate)]),
    }
    record = BasinResults(
        replace(site.basin, group=system),
        _stacked(runs, "monthly", axes.scenarios, days[days.is_month_end] - pd.offsets.MonthBegin()),
        _stacked(runs, "daily", axes.scenarios, days) if site.step == "daily" else None,
        _stacked(runs, "annual", axes.scenarios, pd.Index(days.year.unique(), name="year")),
        skill.drop(columns=skill.filter(regex="^(coverage|interval)").columns),
        BasinSummary(
            "ungauged" if site.ungauged else grade(skill, site.doubtful),
            gauge_step=site.observed.step if site.observed else None,
        ),
        site.split,
        tables=tables,
    )
    return pack_basin(record)
