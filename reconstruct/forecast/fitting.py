"""Fitting one basin's forecast model, and choosing among its variants."""

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.core.basin import Case
from reconstruct.core.device import Device, first_gpu, training_on
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations, span
from reconstruct.evaluation.metrics import nse
from reconstruct.forecast.checks import check_record, check_settings, need_a_year
from reconstruct.forecast.drivers import drivers, fit_drivers, recorded_weather
from reconstruct.forecast.ensemble import fit_ensemble
from reconstruct.forecast.forecaster import Forecaster
from reconstruct.forecast.intervals import fit_intervals, with_trial_gaps
from reconstruct.forecast.samples import fit_preprocessing
from reconstruct.forecast.settings import ForecastSettings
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
    device: Device = "cpu",
) -> Forecaster:
    """Fit one basin's forecast model: of the variants that the settings name, the best in cross-validation.

    Parameters
    ----------
    case
        The basin, its daily forcing and its training record, as from ``study.sites[id].case()``.
    settings
        A recipe's ``forecast`` section. By default, seven leads by ``bs-former``.
    weather
        Past weather forecasts, if the settings name an archive of them: basin means of ``pr`` (mm/day) or
        ``tas`` (degC) over (issue_time, lead).
    simulator
        A model such as ``hbv``, to calibrate on the training years and read the states of.
    seed
        Seeds the networks and the calibration.
    device
        Where the networks train: "cpu", or "cuda" for the first GPU. They forecast on the CPU.

    Returns
    -------
    Forecaster

    Raises
    ------
    InputError
        If the forcing is not daily, the record has a year of daily values or less, or the device is absent.
    """
    if device != "cpu" and (device != "cuda" or first_gpu() is None):
        raise InputError(f"there is no device {device!r} here; use 'cpu', or 'cuda' if PyTorch sees a GPU")
    settings = settings or ForecastSettings()
    check_settings(settings, case.forcing)
    check_record(case)
    observed = case.observed[case.observed.days == 1]
    if settings.weather:
        weather = recorded_weather(case.basin, case.forcing, settings.leads)
    # Nothing after the last training day may shape the fit.
    forcing = case.forcing.sel(time=slice(None, span(observed)[1].isoformat()))
    setup = fit_drivers(Case(case.basin, forcing, observed), settings, simulator, seed)
    known = drivers(setup, case.basin, forcing, weather)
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
    scores, fits = {}, {}
    for variant in settings.model:
        steps = fit_preprocessing(settings.baseflow if variant.startswith("bs-") else None, flow, known, days)
        parts = np.where(np.isnan(flow), np.nan, steps.flow_parts(flow, known).T)
        targets = np.stack([_by_lead(part, days, settings.leads) for part in parts])
        whole, obs = steps.samples(flow, known, days), targets.sum(axis=0)
        with training_on(device):
            ensemble = fit_ensemble(variant, settings.network, whole, targets, fold, seed)
        sim, linear = ensemble.predict(whole, fold)
        gappy = steps.samples(with_trial_gaps(flow, days[0]), known, days)
        intervals = fit_intervals(known.time[days], obs, sim, whole, ensemble.predict(gappy, fold)[0], gappy)
        scores[variant], fits[variant] = nse(sim.T, obs.T), (steps, ensemble, intervals, nse(linear.T, obs.T))
    best = max(scores, key=lambda variant: np.nan_to_num(scores[variant]).mean())
    steps, ensemble, intervals, scores["linear"] = fits[best]
    trained, ahead = span(observed), settings.future_weather
    return Forecaster(case.basin, unit, setup, steps, ensemble, intervals, trained, ahead, scores)
