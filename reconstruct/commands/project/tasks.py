"""Merging and simulating one basin's climate models, on a worker."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from reconstruct.climate.changes import YearlyFlows
from reconstruct.climate.downscaling import scenario_forcing
from reconstruct.climate.merging import as_run, merge_runs
from reconstruct.climate.reading import Loader
from reconstruct.climate.screening import basin_means
from reconstruct.climate.settings import HISTORICAL, Adjustment, Merger, Years
from reconstruct.climate.years import divided
from reconstruct.core.flags import Flag
from reconstruct.core.periods import Period, axis_step, covered
from reconstruct.core.seeds import generator
from reconstruct.execution.cache import Entry
from reconstruct.pipeline.assess import yearly_weather
from reconstruct.pipeline.fit.saved import SavedModel
from reconstruct.pipeline.simulate import Fit
from reconstruct.pipeline.study.inputs import Site
from reconstruct.postprocess.realisations.drawing import draw_without_drift
from reconstruct.postprocess.series import Series

#: Prediction intervals are left out: they describe errors under the observed weather. So are their scores.
_VARIABLES = ("discharge", "discharge_raw", "discharge_rain", "discharge_snow", "discharge_ice", "flag")
_FLAGS = int(Flag.SPIN_UP | Flag.EXTRAPOLATED | Flag.UNVERIFIED_DAILY | Flag.UNGAUGED)
_SPIN_UP_YEARS = 3

#: One climate model's band forcing, by scenario.
Runs = Mapping[str, Loader]


@dataclass(frozen=True)
class RunSettings:
    """The year in which the climate models' history `start`s, and what the recipe says of every run."""

    start: int
    calibration: Years
    adjustment: Adjustment
    first_month: int
    seed: int


@dataclass(frozen=True, eq=False)
class ProjectedRun:
    """One basin under one climate model and scenario. History alone has no `yearly`."""

    series: Series
    yearly: YearlyFlows | None = None


def merge(
    site: Site,
    runs: Mapping[str, Runs],
    chosen: Mapping[str, Sequence[str]],
    kind: Merger,
    settings: RunSettings,
) -> dict[str, xr.Dataset]:
    """Merge the weather of several climate models for one basin, giving band forcing by scenario."""
    basin, tables = site.basin, {}
    for model, loaders in runs.items():
        cut = divided({scenario: load() for scenario, load in loaders.items()})
        tables[model] = {
            name: basin_means(run, basin).loc[str(settings.start) :] for name, run in cut.items()
        }
    rng = generator(settings.seed, basin.id, "merge")
    merged = merge_runs(basin_means(site.forcing(), basin), tables, chosen, settings.calibration, kind, rng)
    return {scenario: as_run(table, len(basin.bands)) for scenario, table in merged.items()}


def simulate(fit: Fit, model: str, runs: Runs | Entry, settings: RunSettings) -> dict[str, ProjectedRun]:
    """Run one basin under one climate model, or under the result of `merge`.

    History and each scenario are one simulation, which reaches back to the glacier inventory and to the
    training years, because the ice is anchored there.
    """
    saved, basin, reference = fit.load(), fit.site.basin, fit.site.forcing()
    weather = runs.load() if isinstance(runs, Entry) else {name: load() for name, load in runs.items()}
    first_fitted = fit.site.covered[0] if fit.site.ungauged else fit.site.split.train[0]
    anchors = [settings.start, *([basin.glacier.year or first_fitted.year] if basin.glacier else [])]
    forcings = scenario_forcing(
        basin,
        reference,
        weather,
        settings.calibration,
        settings.adjustment,
        start=settings.start,
        lead_in=min(anchors) - _SPIN_UP_YEARS,
        seed=(settings.seed, model),
    )
    results: dict[str, ProjectedRun] = {}
    for scenario, forcing in forcings:
        prediction = saved.simulate(forcing)
        series = saved.postprocess(forcing, prediction, realisations=False)
        time, run = forcing.indexes["time"], forcing["run"].to_numpy()
        series = replace(series, annual=series.annual.merge(yearly_weather(basin, forcing), join="outer"))
        history, future = covered(time[run == 0]), covered(time[run == 1])
        if not results:
            results[HISTORICAL] = ProjectedRun(_published(series, [history]))
        has_gap = (future[0] - history[1]).days > 1
        results[scenario] = ProjectedRun(
            _published(series, [history, future] if has_gap else [(history[0], future[1])]),
            _yearly(saved, series, prediction, run >= 0, settings.first_month),
        )
    return results


def _yearly(
    saved: SavedModel, series: Series, prediction: xr.Dataset, kept: np.ndarray, first_month: int
) -> YearlyFlows:
    """Reduce the `kept` steps of a run, of the flow model's members and of its realisations to years."""
    basin, errors, time = saved.basin, saved.postprocessor.main, prediction.indexes["time"]
    per_mm = float(basin.m3s_per_mm_day)
    discharge = (series.daily or series.monthly)["discharge"].to_numpy()
    # Where GLUE keeps too few to show a spread, all are what the estimate rests on.
    behavioural = errors.glue.runs if len(errors.glue.runs) > 1 else slice(None)
    members = prediction["members"].transpose(..., "time").to_numpy()[behavioural]
    runs, drawn = np.vstack([discharge, per_mm * members]), discharge[None]
    if process := errors.process:
        # The drift of gauges and forcing is no part of a climate model's weather.
        drawn = draw_without_drift(process, basin, discharge.astype(float) / per_mm, time, errors.widen)
        drawn = per_mm * drawn * (drawn >= process.dry_below)
    return YearlyFlows.of(
        runs[:, kept], drawn[:, kept], time[kept], axis_step(time), basin.area_km2, first_month
    )


def _published(series: Series, periods: Sequence[Period]) -> Series:
    """Keep the periods, the variables and the flags that a release of projections has."""
    parts, names = list(map(series.between, periods)), [name for name in _VARIABLES if name in series.monthly]

    def joined(step: str) -> xr.Dataset:
        flows = xr.concat([getattr(part, step)[names] for part in parts], "time")
        return flows.assign(flag=flows["flag"] & _FLAGS)

    annual = xr.concat([part.annual for part in parts], "year")
    return Series(series.daily and joined("daily"), joined("monthly"), annual)
