"""One basin's part of a release of projections: its runs side by side, and what they come to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.analysis.annual import annual_statistics
from reconstruct.archive.parts import BasinPart, pack_basin
from reconstruct.archive.record import BasinResults, BasinSummary
from reconstruct.climate.changes import flow_changes, peak_water, spread
from reconstruct.climate.response import warming_response
from reconstruct.climate.settings import HISTORICAL, Years
from reconstruct.core.basin import Basin
from reconstruct.core.flags import FLAG_DTYPE
from reconstruct.core.periods import Observations
from reconstruct.evaluation.grade import grade
from reconstruct.execution.cache import Entry
from reconstruct.pipeline.assess import score
from reconstruct.pipeline.simulate import Fit, Simulation
from reconstruct.postprocess.series import Series

#: By scenario and climate model.
_Runs = Mapping[tuple[str, str], Series]


@dataclass(frozen=True)
class ProjectionAxes:
    """The `scenarios`, history first; the series' `last` day; and the `periods` compared with `baseline`."""

    scenarios: Sequence[str]
    baseline: Years
    last: date
    periods: Sequence[Years]


def _stacked(runs: _Runs, step: str, scenarios: Sequence[str], axis: pd.Index) -> xr.Dataset:
    """Lay one step of the runs out on (scenario, climate_model, axis). A gap has NaN and no flag."""
    datasets = {key: getattr(series, step) for key, series in runs.items()}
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


def _tables(runs: _Runs, basin: Basin, axes: ProjectionAxes) -> dict[str, pd.DataFrame]:
    changes, peaks = {}, []
    for (scenario, model), run in runs.items():
        if scenario == HISTORICAL:
            continue
        finest = (run.daily or run.monthly)[["discharge", "flag"]].to_dataframe()
        yearly = run.annual.to_dataframe()
        changes[scenario, model] = flow_changes(finest, yearly, basin.area_km2, axes.baseline, axes.periods)
        for name in ("discharge", "discharge_ice") if basin.glacier else ("discharge",):
            if name in run.monthly:
                flow = annual_statistics(run.monthly[name].to_series(), basin.area_km2)["mean_m3s"]
                peak = peak_water(flow)
                peaks.append({"scenario": scenario, "climate_model": model, "series": name} | vars(peak))
    table = pd.concat(changes, names=["scenario", "climate_model", "row"]).reset_index().drop(columns="row")
    return {"flow_changes": table, "flow_change_spread": spread(table), "peak_water": pd.DataFrame(peaks)}


def pack(
    scored: Fit, fit: Fit, licensed: Observations, results: Mapping[str, Entry], axes: ProjectionAxes
) -> BasinPart:
    """Gather one basin's simulations, by climate model, into its part of the release."""
    site, simulation = scored.site, scored.result.load(Simulation)
    skill = score(site, simulation, site.observed, licensed).released.drop(columns="basin")
    runs = {
        (scenario, model): run
        for model, entry in results.items()
        for scenario, run in entry.load(dict[str, Series]).items()
    }
    days = pd.date_range(date(axes.baseline[0], 1, 1), axes.last, name="time")
    baseline = site.forcing().sel(time=slice(*map(str, axes.baseline)))
    response = pd.DataFrame([warming_response(site.basin, baseline, fit.load().simulate)])
    record = BasinResults(
        site.basin,
        _stacked(runs, "monthly", axes.scenarios, days[days.is_month_end] - pd.offsets.MonthBegin()),
        _stacked(runs, "daily", axes.scenarios, days) if site.step == "daily" else None,
        _stacked(runs, "annual", axes.scenarios, pd.Index(days.year.unique(), name="year")),
        skill.drop(columns=skill.filter(regex="^(coverage|interval)").columns),
        BasinSummary(
            "ungauged" if site.ungauged else grade(skill, site.doubtful),
            gauge_step=site.observed.step if site.observed else None,
        ),
        site.split,
        tables=_tables(runs, site.basin, axes) | {"warming_response": response},
    )
    return pack_basin(record)
