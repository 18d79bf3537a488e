"""Merging and simulating one basin's climate models, on a worker."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import xarray as xr

from reconstruct.climate.merging import as_run, merge_runs
from reconstruct.climate.screening import basin_means
from reconstruct.climate.settings import HISTORICAL, Adjustment, Merger, Years
from reconstruct.climate.weather import scenario_forcing
from reconstruct.climate.years import divided
from reconstruct.core.flags import Flag
from reconstruct.core.periods import Period, covered
from reconstruct.core.seeds import generator
from reconstruct.core.state import State
from reconstruct.execution.cache import Entry
from reconstruct.execution.codec import dataset_from, dataset_state
from reconstruct.pipeline.publish.packing import yearly_weather
from reconstruct.pipeline.simulate import Fit
from reconstruct.pipeline.study.inputs import Site, load_forcing
from reconstruct.postprocess.series import Series

#: The bands are left out: they describe errors under the observed weather. So are their scores.
_VARIABLES = ("discharge", "discharge_raw", "discharge_rain", "discharge_snow", "discharge_ice", "flag")
_FLAGS = int(Flag.SPIN_UP | Flag.EXTRAPOLATED | Flag.UNVERIFIED_DAILY)
_SPIN_UP_YEARS = 3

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
