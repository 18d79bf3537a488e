"""All that a forecast reads beside the gauge: weather, storages, covariates and a weather forecast.

No day's values depend on anything later, save the weather forecast that was issued on that day.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.archive.redaction import public_data
from reconstruct.core.basin import Basin, Case
from reconstruct.core.errors import InputError
from reconstruct.core.periods import axis_step
from reconstruct.evaluation.climatology import calendar_day
from reconstruct.forecast.checks import YEAR_DAYS, covariates_of
from reconstruct.forecast.covariates import LEAST_DELAY_DAYS, Covariate, fit_covariate, known_anomaly
from reconstruct.forecast.series import delayed
from reconstruct.forecast.settings import ForecastSettings
from reconstruct.models.conceptual import Calibration, Conceptual
from reconstruct.models.contract import check_like_fitted
from reconstruct.models.features import forcing_columns, profile
from reconstruct.models.hbv.model import Hbv
from reconstruct.models.hbv.simulator import HBV, free_parameters
from reconstruct.models.profile import Profile
from reconstruct.models.registry import model_from

#: A simulator warms up on its own first four years. These are put before the forcing, so that the
#: first years' forecasts do not start from their own future.
LEAD_IN_DAYS = 4 * YEAR_DAYS + 1


@dataclass(frozen=True)
class DailyInputs:
    """Daily inputs on the forcing's days, and on a lead-in of saved weather before them.

    Attributes
    ----------
    forcing
        The weather by band, as it was known on each day.
    weather : (time, input)
        Read over the past weeks. The first input is the root of precipitation.
    now : (time, input)
        Read on the issue day alone.
    ahead : (time, lead, input)
        From the weather forecast of each day; NaN where there is none.
    """

    time: pd.DatetimeIndex
    forcing: xr.Dataset
    weather: np.ndarray
    now: np.ndarray
    ahead: np.ndarray


@dataclass(frozen=True, eq=False)
class CalibratedSimulator:
    """The settings of a simulator, without any file's name, and its calibration on the training years."""

    model: dict[str, Any]
    fitted: Calibration


@dataclass(frozen=True, eq=False)
class DriverSetup:
    """What `drivers` needs to know of the training years.

    Attributes
    ----------
    units
        Those of each forcing variable.
    coarse
        The variables that are means over ten days or a month.
    lead_in
        A year of each variable that is no covariate, by calendar day.
    weather_ahead
        The variables whose forecasts are read, for `leads` days.
    """

    units: dict[str, str]
    coarse: list[str]
    lead_in: dict[str, np.ndarray]
    covariates: dict[str, Covariate]
    leads: int
    weather_ahead: list[str]
    profile: Profile
    simulator: CalibratedSimulator | None


def fit_drivers(case: Case, settings: ForecastSettings, model: Conceptual | None, seed: int) -> DriverSetup:
    """Learn, from the training years, all that `drivers` needs. `model` is the simulator to read, if any."""
    if getattr(model, "weather", None) == "project":
        raise InputError("`forecast.state` needs a simulator that runs on the forcing; set `weather: recipe`")
    first, after = case.observed.positions(case.forcing.indexes["time"])
    trained = case.forcing.isel(time=slice(first[0], after[-1]))
    time, delays = trained.indexes["time"], settings.delay_days
    slow = {name: trained[name].to_numpy() for name in covariates_of(trained)}
    covariates = {name: fit_covariate(values, time, delays.get(name)) for name, values in slow.items()}
    units = {str(name): variable.attrs.get("units", "") for name, variable in trained.items()}
    one_year = np.unique(calendar_day(time), return_index=True)[1]
    lead_in = {name: trained[name].to_numpy()[one_year] for name in units if name not in slow}
    coarse = [name for name in lead_in if trained[name].attrs.get("step", "daily") != "daily"]
    known, simulator = replace(case, forcing=_known_weather(case.forcing, lead_in, coarse)), None
    # The static attributes hold signatures of the record, which a forecast does not read.
    scales = replace(profile(known, ["stores"]), static={})
    if model is not None:
        model = _without_calendar_means(model, case.basin)
        calibration = model.prepare(known, seed)
        simulator = CalibratedSimulator(public_data(model.model_dump(mode="json")), calibration)
    ahead = settings.leads, settings.weather_ahead
    return DriverSetup(units, coarse, lead_in, covariates, *ahead, scales, simulator)


def _without_calendar_means(model: Conceptual, basin: Basin) -> Conceptual:
    """Turn off HBV's uses of calendar-day means, which are taken over years that may follow the issue day."""
    if not isinstance(model, Hbv):
        return model
    free = model.free or [name for name in free_parameters(basin, model.splits) if name not in model.fixed]
    changes = {"free": tuple(name for name in free if name != "Cet"), "fixed": model.fixed | {"Cet": 0.0}}
    return model.model_copy(update=changes | {"mean_pet": False})


def _known_weather(forcing: xr.Dataset, lead_in: dict[str, np.ndarray], coarse: list[str]) -> xr.Dataset:
    """Put the lead-in before the forcing, and hold back means over periods until those are over."""
    given = forcing.indexes["time"]
    time = pd.date_range(end=given[-1], periods=LEAD_IN_DAYS + len(given))
    day, variables = calendar_day(time[:LEAD_IN_DAYS]), {}
    for name, year in lead_in.items():
        variable = forcing[name].transpose("time", ...)
        values = np.concatenate([year[day], variable.to_numpy()], dtype=np.float32)
        if name in coarse:
            values = np.nan_to_num(delayed(values, LEAST_DELAY_DAYS), nan=float(year.mean()))
        variables[name] = variable.dims, values, variable.attrs
    return xr.Dataset(variables, {"time": time}, forcing.attrs)


def _simulated(saved: CalibratedSimulator, basin: Basin, weather: xr.Dataset, scale: float) -> np.ndarray:
    """Return the mean states of the calibrated simulators."""
    model, fitted = model_from(saved.model), saved.fitted
    assert isinstance(model, Conceptual)
    simulator = model.build(basin, weather, None, model.restored(fitted.description))
    if isinstance(simulator, HBV):
        # Moving ice is anchored to the inventory's year, and so to the weather up to that year.
        simulator.moving_ice = False
    states = model.network_inputs(simulator.details(fitted.parameters), fitted, scale)
    return np.array([values.mean(axis=0) for values in states.values()])


def _ahead(setup: DriverSetup, time: pd.DatetimeIndex, forecast: xr.Dataset | None) -> np.ndarray:
    columns = [np.empty((len(time), setup.leads, 0))]
    for name in setup.weather_ahead:
        if forecast is None or name not in forecast:
            raise InputError(f"the forecast model reads a weather forecast of {name}; give one")
        laid = forecast[name].reindex(issue_time=time.to_numpy(), lead=np.arange(setup.leads) + 1)
        laid = laid.mean("member") if "member" in laid.dims else laid
        values = laid.transpose("issue_time", "lead").to_numpy()[..., None]
        if name == "pr":
            values = np.maximum(values, 0)
            columns += [np.sqrt(values), np.sqrt(values.cumsum(axis=1))]
        columns.append(values)
    return np.concatenate(columns, axis=2, dtype=np.float32)


def member_inputs(setup: DriverSetup, issued: pd.DatetimeIndex, forecast: xr.Dataset) -> np.ndarray:
    """Return `DailyInputs.ahead` of some days under each member, as (day, member, lead, input)."""
    members = range(forecast.sizes.get("member", 1))
    return np.stack(
        [_ahead(setup, issued, forecast.isel(member=i, missing_dims="ignore")) for i in members], 1
    )


def drivers(
    setup: DriverSetup, basin: Basin, forcing: xr.Dataset, forecast: xr.Dataset | None
) -> DailyInputs:
    """Compute the inputs of every day, or refuse forcing that is unlike that of the training years.

    `forecast` has ``pr`` (mm/day) or ``tas`` (degC), as basin means over (issue_time, lead). Of an
    ensemble along ``member``, the mean is read.
    """
    days = forcing.indexes["time"]
    if not len(days) or axis_step(days) != "daily" or (days[-1] - days[0]).days != len(days) - 1:
        raise InputError("a forecast needs daily forcing without gaps")
    check_like_fitted(forcing, basin, setup.units)
    if gappy := [name for name in setup.lead_in if not np.isfinite(forcing[name].to_numpy()).all()]:
        raise InputError(f"{gappy[0]} has gaps; fill them, or end the forcing before them")
    known = _known_weather(forcing, setup.lead_in, setup.coarse)
    time, groups = known.indexes["time"], ("weather", "season", "stores")
    weather, season, storages = (forcing_columns(group, basin, known, setup.profile) for group in groups)
    del weather["pet"]
    now = [*season.values(), *storages.values()]
    for name, covariate in setup.covariates.items():
        values = np.r_[np.full(LEAD_IN_DAYS, np.nan), forcing[name].to_numpy()]
        now.append(known_anomaly(covariate, values, time))
    if setup.simulator:
        now.extend(_simulated(setup.simulator, basin, known, setup.profile.scale))
    past = np.column_stack([weather.pop("pr root"), *weather.values()])
    return DailyInputs(time, known, past, np.column_stack(now).astype("f4"), _ahead(setup, time, forecast))
