"""Merging and simulating one basin's climate models, on a worker."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import xarray as xr

from reconstruct.climate.merging import as_run, merge_runs
from reconstruct.climate.reading import Loader
from reconstruct.climate.screening import basin_means
from reconstruct.climate.settings import HISTORICAL, Adjustment, Merger, Years
from reconstruct.climate.weather import scenario_forcing
from reconstruct.climate.years import divided
from reconstruct.core.flags import Flag
from reconstruct.core.periods import Period, covered
from reconstruct.core.seeds import generator
from reconstruct.execution.cache import Entry
from reconstruct.pipeline.assess import yearly_weather
from reconstruct.pipeline.simulate import Fit
from reconstruct.pipeline.study.inputs import Site
from reconstruct.postprocess.series import Series

#: Prediction intervals are left out: they describe errors under the observed weather. So are their scores.
_VARIABLES = ("discharge", "discharge_raw", "discharge_rain", "discharge_snow", "discharge_ice", "flag")
_FLAGS = int(Flag.SPIN_UP | Flag.EXTRAPOLATED | Flag.UNVERIFIED_DAILY | Flag.UNGAUGED)
_SPIN_UP_YEARS = 3

#: One climate model's band forcing, by scenario.
Runs = Mapping[str, Loader]


def merge(
    site: Site,
    runs: Mapping[str, Runs],
    chosen: Mapping[str, Sequence[str]],
    baseline: Years,
    kind: Merger,
    seed: int,
) -> dict[str, xr.Dataset]:
    """Merge the weather of several climate models for one basin, giving band forcing by scenario."""
    basin, tables = site.basin, {}
    for model, loaders in runs.items():
        cut = divided({scenario: load() for scenario, load in loaders.items()})
        tables[model] = {name: basin_means(run, basin).loc[str(baseline[0]) :] for name, run in cut.items()}
    rng = generator(seed, basin.id, "merge")
    merged = merge_runs(basin_means(site.forcing(), basin), tables, chosen, baseline, kind, rng)
    return {scenario: as_run(table, len(basin.bands)) for scenario, table in merged.items()}


def simulate(fit: Fit, runs: Runs | Entry, baseline: Years, adjustment: Adjustment) -> dict[str, Series]:
    """Run one basin under one climate model, or under the result of `merge`.

    History and each scenario are one simulation, which reaches back to the glacier inventory and to the
    training years, because the ice is anchored there.
    """
    saved, basin, reference = fit.load(), fit.site.basin, fit.site.forcing()
    weather = runs.load() if isinstance(runs, Entry) else {name: load() for name, load in runs.items()}
    first_fitted = fit.site.covered[0] if fit.site.ungauged else fit.site.split.train[0]
    anchors = [baseline[0], *([basin.glacier.year or first_fitted.year] if basin.glacier else [])]
    lead_in = min(anchors) - _SPIN_UP_YEARS
    results: dict[str, Series] = {}
    for scenario, forcing in scenario_forcing(basin, reference, weather, baseline, adjustment, lead_in):
        series = saved.postprocess(forcing, saved.simulate(forcing), realisations=False)
        time = forcing.indexes["time"]
        series = replace(series, annual=series.annual.merge(yearly_weather(basin, forcing), join="outer"))
        history, future = (covered(time[forcing["run"].to_numpy() == run]) for run in (0, 1))
        if not results:
            results[HISTORICAL] = _published(series, [history])
        has_gap = (future[0] - history[1]).days > 1
        results[scenario] = _published(series, [history, future] if has_gap else [(history[0], future[1])])
    return results


def _published(series: Series, periods: Sequence[Period]) -> Series:
    """Keep the periods, the variables and the flags that a release of projections has."""
    parts, names = list(map(series.between, periods)), [name for name in _VARIABLES if name in series.monthly]

    def joined(step: str) -> xr.Dataset:
        flows = xr.concat([getattr(part, step)[names] for part in parts], "time")
        return flows.assign(flag=flows["flag"] & _FLAGS)

    annual = xr.concat([part.annual for part in parts], "year")
    return Series(series.daily and joined("daily"), joined("monthly"), annual)
