"""What a worker does for one basin's projections."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.archive.parts import pack_basin
from reconstruct.archive.record import BasinRecord
from reconstruct.climate.changes import flow_changes, peak_water, spread
from reconstruct.climate.merging import as_run, merge_runs
from reconstruct.climate.response import warming_response
from reconstruct.climate.screening import basin_means
from reconstruct.climate.settings import HISTORICAL, Adjustment, Merger, Years
from reconstruct.climate.weather import scenario_forcing
from reconstruct.climate.years import divided
from reconstruct.core.flags import FLAG_DTYPE, Flag
from reconstruct.core.periods import Period, covered
from reconstruct.core.seeds import generator
from reconstruct.core.state import State
from reconstruct.evaluation.grade import grade
from reconstruct.pipeline.cache import Entry
from reconstruct.pipeline.codec import dataset_from, dataset_state
from reconstruct.pipeline.inputs import Site, load_forcing
from reconstruct.pipeline.packing import yearly_weather
from reconstruct.pipeline.series import Series
from reconstruct.pipeline.tasks import Fit

#: The bands are left out: they describe errors under the observed weather. So are their scores.
_VARIABLES = ("discharge", "discharge_raw", "discharge_rain", "discharge_snow", "discharge_ice", "flag")
_FLAGS = int(Flag.SPIN_UP | Flag.EXTRAPOLATED | Flag.UNVERIFIED_DAILY)
_SPIN_UP_YEARS = 3
_STEPS = ("daily", "monthly", "yearly")

Runs = Mapping[str, Entry]


def merge(
    site: Site,
    runs: Mapping[str, Runs],
    chosen: Mapping[str, Sequence[str]],
    baseline: Years,
    kind: Merger,
    seed: int,
) -> State:
    """Merge the weather of several climate models, for one basin."""
    basin, tables = site.basin, {}
    for model, entries in runs.items():
        cut = divided({scenario: load_forcing(entry) for scenario, entry in entries.items()})
        tables[model] = {
            scenario: basin_means(run.sel(time=slice(str(baseline[0]), None)), basin)
            for scenario, run in cut.items()
        }
    rng = generator(seed, basin.id, "merge")
    merged = merge_runs(basin_means(site.forcing(), basin), tables, chosen, baseline, kind, rng)
    return {scenario: dataset_state(as_run(table, len(basin.bands))) for scenario, table in merged.items()}


def simulate(fit: Fit, runs: Runs | Entry, baseline: Years, adjustment: Adjustment) -> State:
    """Run one basin under one climate model, or under the result of `merge`.

    History and each scenario are one simulation, which reaches back to the glacier inventory and to the
    training years, because the ice is anchored there.
    """
    saved, basin = fit.load(), fit.site.basin
    if isinstance(runs, Entry):
        weather = {scenario: dataset_from(run) for scenario, run in runs.load().items()}
    else:
        weather = {scenario: load_forcing(entry) for scenario, entry in runs.items()}
    anchors = [baseline[0], *([basin.glacier.year or fit.site.split.train[0].year] if basin.glacier else [])]
    lead_in = min(anchors) - _SPIN_UP_YEARS
    results: State = {}
    for scenario, forcing in scenario_forcing(
        basin, fit.site.forcing(), weather, baseline, adjustment, lead_in
    ):
        series = saved.run(forcing)
        series = replace(series, annual=series.annual.merge(yearly_weather(basin, forcing), join="outer"))
        history, future = (
            covered(forcing.indexes["time"][forcing["run"].to_numpy() == run]) for run in (0, 1)
        )
        if not results:
            results[HISTORICAL] = _published(series, [history])
        results[scenario] = _published(
            series, [history, future] if (future[0] - history[1]).days > 1 else [(history[0], future[1])]
        )
    return results


def _published(series: Series, periods: Sequence[Period]) -> State:
    parts = [series.between(period) for period in periods]
    found = {"yearly": xr.concat([part.annual for part in parts], "year")}
    for step in ("monthly",) if series.daily is None else ("daily", "monthly"):
        own = xr.concat(
            [getattr(part, step)[[name for name in _VARIABLES if name in series.monthly]] for part in parts],
            "time",
        )
        found[step] = own.assign(flag=own["flag"] & _FLAGS)
    return {step: dataset_state(dataset) for step, dataset in found.items()}


def _stacked(
    runs: Mapping[tuple[str, str], xr.Dataset],
    scenarios: Sequence[str],
    models: Sequence[str],
    axis: pd.Index,
) -> xr.Dataset:
    """Lay runs out on (scenario, climate_model, axis), with NaN and no flag where there is none."""
    like, dims = next(iter(runs.values())), ("scenario", "climate_model", axis.name)
    shape = len(scenarios), len(models), len(axis)
    data = {
        name: np.zeros(shape, FLAG_DTYPE) if name == "flag" else np.full(shape, np.nan, "f4") for name in like
    }
    for (scenario, model), run in runs.items():
        at = axis.get_indexer(run.indexes[axis.name])
        for name, values in data.items():
            values[scenarios.index(scenario), models.index(model), at[at >= 0]] = run[name].to_numpy()[
                at >= 0
            ]
    variables = {name: (dims, values, like[name].attrs) for name, values in data.items()}
    return xr.Dataset(variables, dict(zip(dims, (list(scenarios), list(models), axis), strict=True)))


def _tables(
    runs: Mapping[tuple[str, str], Mapping[str, xr.Dataset]],
    site: Site,
    baseline: Years,
    periods: Sequence[Years],
) -> dict[str, pd.DataFrame]:
    changes, peaks = {}, []
    for (scenario, model), run in runs.items():
        if scenario == HISTORICAL:
            continue
        finest = run.get("daily", run["monthly"])[["discharge", "flag"]].to_dataframe()
        changes[scenario, model] = flow_changes(
            finest, run["yearly"].to_dataframe(), site.basin.area_km2, baseline, periods
        )
        months = run["monthly"].to_dataframe()
        days = pd.Series(months.index.days_in_month, months.index)
        by_year = months.mul(days, axis=0).groupby(months.index.year).sum(min_count=12)
        by_year = by_year.div(days.groupby(months.index.year).sum(), axis=0)
        by_year = by_year.reindex(range(by_year.index[0], by_year.index[-1] + 1))
        for name in ("discharge", "discharge_ice") if site.basin.glacier else ("discharge",):
            if name in by_year:
                peaks.append(
                    {"scenario": scenario, "climate_model": model, "series": name} | peak_water(by_year[name])
                )
    table = pd.concat(changes, names=["scenario", "climate_model", "row"]).reset_index().drop(columns="row")
    return {"flow_changes": table, "flow_change_spread": spread(table), "peak_water": pd.DataFrame(peaks)}


def pack(
    scored: Fit,
    fit: Fit,
    results: Mapping[str, Entry],
    scenarios: Sequence[str],
    period: Period,
    baseline: Years,
    periods: Sequence[Years],
) -> State:
    """Gather one basin's simulations, by climate model, into its part of the release."""
    site, skill = scored.site, scored.skill().drop(columns="basin")
    runs = {
        (scenario, model): {step: dataset_from(saved) for step, saved in run.items()}
        for model, entry in results.items()
        for scenario, run in entry.load().items()
    }
    days = pd.date_range(*period, name="time")
    axes = days, days[days.is_month_end] - pd.offsets.MonthBegin(), pd.Index(days.year.unique(), name="year")
    stores = {
        step: _stacked(
            {key: run[step] for key, run in runs.items()}, [HISTORICAL, *scenarios], list(results), axis
        )
        for step, axis in zip(_STEPS, axes, strict=True)
        if step in next(iter(runs.values()))
    }
    response = warming_response(
        site.basin, site.forcing().sel(time=slice(*map(str, baseline))), fit.load().simulate
    )
    record = BasinRecord(
        site.basin,
        stores["monthly"],
        stores.get("daily"),
        stores["yearly"],
        skill.drop(columns=skill.filter(regex="^(coverage|interval)").columns),
        {"grade": grade(skill), "has_band": None, "has_glue": None, "gauge_step": site.observed.step},
        site.split,
        tables=_tables(runs, site, baseline, periods) | {"warming_response": pd.DataFrame([response])},
    )
    return pack_basin(record, analysis=None)
