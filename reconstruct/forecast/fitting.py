"""Fitting one basin's forecast model, and choosing among its variants."""

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.core.basin import Case
from reconstruct.core.periods import Observations, span
from reconstruct.core.state import State
from reconstruct.evaluation.metrics import nse
from reconstruct.forecast import ensemble
from reconstruct.forecast.checks import check_record, check_settings, need_a_year
from reconstruct.forecast.drivers import Drivers, drivers, fit_drivers, recorded_weather
from reconstruct.forecast.forecaster import Forecaster
from reconstruct.forecast.gaps import fit_filler
from reconstruct.forecast.samples import fit_scaling, fit_separation, fit_week, flow_parts, samples
from reconstruct.forecast.settings import ForecastSettings
from reconstruct.forecast.spread import fit_spread, with_trial_gaps
from reconstruct.models.conceptual import Conceptual
from reconstruct.models.folds import Folds


def _by_lead(values: np.ndarray, days: np.ndarray, leads: int) -> np.ndarray:
    """Return the values that follow each position, as (day, lead), with NaN beyond the end."""
    return np.r_[values, np.full(leads, np.nan)][days[:, None] + np.arange(1, leads + 1)]


def fit_forecaster(
    case: Case,
    settings: ForecastSettings | None = None,
    *,
    weather: xr.Dataset | None = None,
    simulator: Conceptual | None = None,
    seed: int = 0,
) -> Forecaster:
    """Fit each variant that the settings name, and keep the best on left-out training years.

    Parameters
    ----------
    weather
        Past weather forecasts, if the settings name an archive of them.
    simulator
        A model such as ``hbv``, to calibrate on the training years and read the state of.
    """
    settings = settings or ForecastSettings()
    check_settings(settings, case.forcing)
    check_record(case)
    observed = case.observed[case.observed.days == 1]
    if settings.weather:
        weather = recorded_weather(case.basin, case.forcing, settings.leads)
    # Nothing after the last training day may shape the fit.
    forcing = case.forcing.sel(time=slice(None, span(observed)[1].isoformat()))
    fitted = fit_drivers(Case(case.basin, forcing, observed), settings, simulator, seed)
    known = drivers(fitted, case.basin, forcing, weather)
    unit = float(observed.value.mean()) or 1.0
    flow = observed.values_on(known.time).astype(float) / unit
    days = np.flatnonzero(~np.isnan(flow))
    pairs = ~np.isnan(_by_lead(flow, days, settings.leads))
    need_a_year(pairs.sum(axis=0).min(), "pairs of observations at some lead")
    pairs &= ~np.isnan(known.ahead[days]).any(axis=(1, 2))[:, None]
    need_a_year(pairs.sum(axis=0).min(), "days with a whole weather forecast in `weather_archive`")
    days = days[pairs.any(axis=1)]
    issued = Observations.from_series(pd.Series(flow[days], known.time[days]))
    fold = Folds.of(issued, settings.folds).at(issued.start)
    common = {"unit": unit, "filler": fit_filler(flow, known), "week": fit_week(flow, known)}
    tried = {
        name: _fit_variant(name, settings, common, flow, known, days, fold, seed) for name in settings.model
    }
    best = max(tried, key=lambda name: np.nan_to_num(tried[name][1][name]).mean())
    state, scores = tried[best]
    described = {
        "method": settings.method,
        "trained": [day.isoformat() for day in span(observed)],
        "validation": {name: found[1][name] for name, found in tried.items()} | {"linear": scores["linear"]},
    }
    return Forecaster(case.basin, state | described | {"drivers": fitted})


def _fit_variant(
    variant: str,
    settings: ForecastSettings,
    common: State,
    flow: np.ndarray,
    known: Drivers,
    days: np.ndarray,
    fold: np.ndarray,
    seed: int,
) -> tuple[State, dict[str, np.ndarray]]:
    """Return the variant's state, and its own and the regression's validation NSE by lead."""
    separated = variant.startswith("bs-")
    state: State = common | {"separation": fit_separation(settings.baseflow, flow) if separated else None}
    parts = flow_parts(state, flow, known)
    state["scaling"] = fit_scaling(parts, known, days)
    whole = samples(state, flow, parts, known, days)
    targets = np.stack([_by_lead(np.where(np.isnan(flow), np.nan, p), days, settings.leads) for p in parts.T])
    state["ensemble"] = ensemble.fit_ensemble(variant, settings.network, whole, targets, fold, seed)
    unseen, linear = ensemble.held_out(state["ensemble"], whole, fold)
    cut = with_trial_gaps(flow, days[0])
    gappy = samples(state, cut, flow_parts(state, cut, known), known, days)
    bridged, obs = ensemble.held_out(state["ensemble"], gappy, fold)[0], targets.sum(axis=0)
    state["spread"] = fit_spread(known.time[days], obs, (unseen, whole), (bridged, gappy))
    return state, {variant: nse(unseen.T, obs.T), "linear": nse(linear.T, obs.T)}
