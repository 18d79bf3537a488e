"""Fitting one basin's forecast model, and choosing among its variants."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.analysis.frequency import RETURN_PERIODS, return_levels
from reconstruct.analysis.years import Flows
from reconstruct.core.basin import Case
from reconstruct.core.device import Device, first_gpu, training_on
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations, span
from reconstruct.core.source import Files
from reconstruct.evaluation.metrics import nse
from reconstruct.forecast.checks import check_record, check_settings, need_a_year
from reconstruct.forecast.contract import Known, TrainingDays
from reconstruct.forecast.drivers import drivers, fit_drivers
from reconstruct.forecast.flow_model import fit_flow_model
from reconstruct.forecast.forecaster import Forecaster
from reconstruct.forecast.local_networks import LocalNetworks, fit_local_networks
from reconstruct.forecast.samples import Preprocessing, fit_preprocessing
from reconstruct.forecast.series import Record, following, on_days
from reconstruct.forecast.settings import PRETRAINED, ForecastSettings
from reconstruct.forecast.updater_inputs import mean_flow
from reconstruct.forecast.updating import Updating, fit_updating
from reconstruct.forecast.weather import recorded_weather
from reconstruct.models.conceptual import Conceptual
from reconstruct.models.folds import Folds

#: Return levels need so many whole years, and reach to this many times their number.
_FEWEST_YEARS, _LONGEST_REACH = 5, 3


class _Fit(NamedTuple):
    """One variant's parts of a `Forecaster`, and by lead its cross-validated NSE and its autoregression's."""

    unit: float
    steps: Preprocessing
    method: Updating | LocalNetworks
    nse: np.ndarray
    linear_nse: np.ndarray


def fit_forecaster(
    case: Case,
    settings: ForecastSettings | None = None,
    *,
    weather: xr.Dataset | None = None,
    upstream: Mapping[str, Record] | None = None,
    pretrained: Files | bool = True,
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
        A recipe's ``forecast`` section. By default, seven leads by the model ``pretrained``.
    weather
        Past weather forecasts, if the settings name an archive of them: basin means of ``pr`` (mm/day) or
        ``tas`` (degC) over (issue_time, lead), and over ``member`` if they are ensembles.
    upstream
        The records of gauges up the river, by id, in any unit.
    pretrained
        The flow model's weights, as a model's ``pretrained`` setting names them. By default, the package's.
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
    # Nothing after the last training day may shape the fit.
    forcing = case.forcing.sel(time=slice(None, span(observed)[1].isoformat()))
    read = recorded_weather(case.basin, case.forcing, settings.leads) if settings.weather else weather
    setup = fit_drivers(Case(case.basin, forcing, observed), settings, simulator, seed)
    daily = drivers(setup, case.basin, forcing, read)
    others = {name: on_days(record, daily.time) for name, record in (upstream or {}).items()}
    runoff, archive = on_days(observed, daily.time), weather if settings.weather_archive else None
    fits: dict[str, _Fit] = {}
    for variant in settings.model:
        unit = mean_flow(runoff) if variant == PRETRAINED else float(observed.value.mean()) or 1.0
        known = Known(case.basin, daily, runoff / unit, others, archive)
        days, with_weather = _issue_days(known, settings.leads)
        separation = settings.baseflow if variant == PRETRAINED or variant.startswith("bs-") else None
        steps = fit_preprocessing(separation, known.flow, daily, with_weather)
        training = _training_days(known, steps, with_weather, settings)
        method: Updating | LocalNetworks
        with training_on(device):
            if variant == PRETRAINED:
                folds = Folds.of(observed, settings.folds)
                given = Case(case.basin, daily.forcing.sel(time=forcing["time"]), observed)
                flow_model = fit_flow_model(given, folds, pretrained, seed)
                every = (
                    _training_days(known, steps, days, settings)
                    if len(days) > len(with_weather)
                    else training
                )
                method, validated = fit_updating(
                    flow_model, folds.at(daily.time), unit, known, every, training
                )
            else:
                method, validated = fit_local_networks(
                    variant, settings.network, known, steps, training, seed
                )
        obs = training.targets.sum(axis=0).T
        fits[variant] = _Fit(unit, steps, method, *(nse(sim.T, obs) for sim in validated))
    best = max(fits.values(), key=lambda fit: np.nan_to_num(fit.nse).mean())
    return Forecaster(
        case.basin,
        best.unit,
        setup,
        best.steps,
        best.method,
        trained=span(observed),
        future_weather=settings.future_weather,
        validation_nse={variant: fit.nse for variant, fit in fits.items()} | {"linear": best.linear_nse},
        return_levels=_return_levels(observed.scaled(case.basin.m3s_per_mm_day), case.basin.lat),
    )


def _issue_days(known: Known, leads: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the issue days to train on, and those of them that have their whole weather forecast."""
    days = np.flatnonzero(~np.isnan(known.flow))
    pairs = ~np.isnan(following(known.flow, days, leads))
    need_a_year(pairs.sum(axis=0).min(), "pairs of observations at some lead")
    informed = pairs & ~np.isnan(known.daily.ahead[days]).any(axis=(1, 2))[:, None]
    need_a_year(informed.sum(axis=0).min(), "days with a whole weather forecast in `weather_archive`")
    return days[pairs.any(axis=1)], days[informed.any(axis=1)]


def _training_days(
    known: Known, steps: Preprocessing, days: np.ndarray, settings: ForecastSettings
) -> TrainingDays:
    flow, daily = known.flow, known.daily
    issued = Observations.from_series(pd.Series(flow[days], daily.time[days]))
    parts = np.where(np.isnan(flow), np.nan, steps.flow_parts(flow, daily).T)
    targets = np.stack([following(part, days, settings.leads) for part in parts])
    fold = Folds.of(issued, settings.folds).at(issued.start)
    return TrainingDays(days, steps.samples(flow, daily, days), targets, fold)


def _return_levels(discharge: Observations, lat: float) -> dict[int, float]:
    """Fit a GEV to the peaks of the hydrological years. Three digits give no observation back."""
    flows = Flows.of(discharge, 10 if lat >= 0 else 4)
    peaks = flows.peaks()[:, flows.whole]
    if peaks.size < _FEWEST_YEARS:
        return {}
    periods = [years for years in RETURN_PERIODS if years <= _LONGEST_REACH * peaks.size]
    levels = return_levels(peaks, 1, np.array(periods), with_sampling=False)[0]
    return {years: float(f"{level:.3g}") for years, level in zip(periods, levels, strict=True)}
