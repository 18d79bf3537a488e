"""One basin's part of a release of projections: its runs side by side, and what they come to."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.analysis.annual import annual_statistics
from reconstruct.archive.parts import pack_basin
from reconstruct.archive.record import BasinRecord
from reconstruct.climate.changes import flow_changes, peak_water, spread
from reconstruct.climate.response import warming_response
from reconstruct.climate.settings import HISTORICAL, Years
from reconstruct.core.flags import FLAG_DTYPE
from reconstruct.core.periods import Observations, Period
from reconstruct.core.state import State
from reconstruct.evaluation.grade import grade
from reconstruct.execution.cache import Entry
from reconstruct.execution.codec import dataset_from
from reconstruct.pipeline.publish.scoring import score
from reconstruct.pipeline.simulate import Fit
from reconstruct.pipeline.study.inputs import Site

_STEPS = ("daily", "monthly", "yearly")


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
        place = scenarios.index(scenario), models.index(model), at[at >= 0]
        for name, values in data.items():
            values[place] = run[name].to_numpy()[at >= 0]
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
        for name in ("discharge", "discharge_ice") if site.basin.glacier else ("discharge",):
            if name in run["monthly"]:
                years = annual_statistics(run["monthly"][name].to_series(), site.basin.area_km2)
                labels = {"scenario": scenario, "climate_model": model, "series": name}
                peaks.append(labels | vars(peak_water(years["mean_m3s"])))
    table = pd.concat(changes, names=["scenario", "climate_model", "row"]).reset_index().drop(columns="row")
    return {"flow_changes": table, "flow_change_spread": spread(table), "peak_water": pd.DataFrame(peaks)}


def pack(
    scored: Fit,
    fit: Fit,
    licensed: Observations,
    results: Mapping[str, Entry],
    scenarios: Sequence[str],
    period: Period,
    baseline: Years,
    periods: Sequence[Years],
) -> State:
    """Gather one basin's simulations, by climate model, into its part of the release."""
    site, skill = scored.site, score(scored, scored.site.observed, licensed).released.drop(columns="basin")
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
        {
            "grade": grade(skill, site.doubtful),
            "has_band": None,
            "has_glue": None,
            "gauge_step": site.observed.step,
        },
        site.split,
        tables=_tables(runs, site, baseline, periods) | {"warming_response": pd.DataFrame([response])},
    )
    return pack_basin(record, analysis=None)
