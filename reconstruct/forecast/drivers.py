"""All that a forecast reads beside the gauge: weather, stores, covariates and a weather forecast.

No day's values depend on anything later, save the weather forecast that was issued on that day.
"""

from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.archive.manifest import public_data
from reconstruct.core import records
from reconstruct.core.basin import Basin, Case, basin_mean
from reconstruct.core.errors import InputError
from reconstruct.core.state import State
from reconstruct.evaluation.climatology import calendar_day
from reconstruct.forecast.checks import YEAR, check_forcing, covariates_of
from reconstruct.forecast.covariates import LEAST_DELAY_DAYS, delayed, fit_covariate, known_anomaly
from reconstruct.forecast.settings import ForecastSettings
from reconstruct.models.conceptual import Calibration, Conceptual
from reconstruct.models.features import forcing_columns, profile
from reconstruct.models.hbv.model import Hbv
from reconstruct.models.hbv.simulator import HBV, free_parameters
from reconstruct.models.profile import profile_from_format_1
from reconstruct.models.registry import model_from

#: A simulator warms up on its own first four years. These are put before the forcing, so that the
#: first years' forecasts do not start from their own future.
_LEAD_IN_DAYS = 4 * YEAR + 1


@dataclass(frozen=True)
class Drivers:
    """Daily inputs on the forcing's days, and on a lead-in of saved weather before them.

    Attributes
    ----------
    weather : (time, input)
        Read over the past weeks. The first input is the root of precipitation.
    now : (time, input)
        Read on the issue day alone.
    ahead : (time, lead, input)
        From the weather forecast of each day; NaN where there is none.
    """

    time: pd.DatetimeIndex
    weather: np.ndarray
    now: np.ndarray
    ahead: np.ndarray


def fit_drivers(case: Case, settings: ForecastSettings, simulator: Conceptual | None, seed: int) -> State:
    """Learn, from the training years, all that `drivers` needs."""
    forcing, time = case.forcing, case.forcing.indexes["time"]
    first, after = case.observed.positions(time)
    trained = forcing.isel(time=slice(first[0], after[-1]))
    slow = covariates_of(forcing)
    weather = trained.drop_vars(slow)
    one_year = np.unique(calendar_day(trained.indexes["time"]), return_index=True)[1]
    state: State = {
        "units": {str(name): variable.attrs.get("units", "") for name, variable in forcing.items()},
        "coarse": [str(name) for name in weather if weather[name].attrs.get("step", "daily") != "daily"],
        "lead_in": {str(name): variable.to_numpy()[one_year] for name, variable in weather.items()},
        "covariates": {
            name: fit_covariate(
                trained[name].to_numpy(), trained.indexes["time"], settings.delay_days.get(name)
            )
            for name in slow
        },
        "leads": settings.leads,
        "weather_ahead": settings.weather_ahead,
        "simulator": None,
    }
    known = Case(case.basin, _known_weather(state, forcing), case.observed)
    summary = profile(known, ["stores"])
    state["summary"] = {
        "scale": summary.scale,
        "pr_spread": summary.pr_spread,
        "stores": asdict(summary)["storages"],
    }
    if getattr(simulator, "weather", None) == "project":
        raise InputError("`forecast.state` needs a simulator that runs on the forcing; set `weather: recipe`")
    if simulator is not None:
        simulator = _without_calendar_means(simulator, case.basin)
        fitted = records.plain(records.dumps(simulator.prepare(known, seed)))
        state["simulator"] = {"model": public_data(simulator.model_dump(mode="json")), "fitted": fitted}
    return state


def _without_calendar_means(model: Conceptual, basin: Basin) -> Conceptual:
    """Turn off HBV's uses of calendar-day means, which are taken over years that may follow the issue day."""
    if not isinstance(model, Hbv):
        return model
    free = model.free or [name for name in free_parameters(basin, model.splits) if name not in model.fixed]
    changes = {"free": tuple(name for name in free if name != "Cet"), "fixed": model.fixed | {"Cet": 0.0}}
    return model.model_copy(update=changes | {"mean_pet": False})


def _known_weather(state: State, forcing: xr.Dataset) -> xr.Dataset:
    """Put the lead-in before the forcing, and hold back means over periods until those are over."""
    given = forcing.indexes["time"]
    time = pd.date_range(end=given[-1], periods=_LEAD_IN_DAYS + len(given))
    day, variables = calendar_day(time[:_LEAD_IN_DAYS]), {}
    for name, year in state["lead_in"].items():
        variable = forcing[name].transpose("time", ...)
        values = np.concatenate([year[day], variable.to_numpy()], dtype=np.float32)
        if name in state["coarse"]:
            values = np.nan_to_num(delayed(values, LEAST_DELAY_DAYS), nan=float(year.mean()))
        variables[name] = variable.dims, values, variable.attrs
    return xr.Dataset(variables, {"time": time})


def _simulated(state: State, basin: Basin, weather: xr.Dataset) -> list[np.ndarray]:
    """Return the mean state of the reconstruction's calibrated simulators."""
    model, fitted = (
        model_from(state["simulator"]["model"]),
        records.build(Calibration, state["simulator"]["fitted"]),
    )
    assert isinstance(model, Conceptual)
    simulator = model.build(basin, weather, None, model.restored(fitted.description))
    if isinstance(simulator, HBV):
        # Moving ice is anchored to the inventory's year, and so to the weather up to that year.
        simulator.moving_ice = False
    states = model.network_inputs(simulator.details(fitted.parameters), fitted, state["summary"]["scale"])
    return [values.mean(axis=0) for values in states.values()]


def recorded_weather(basin: Basin, forcing: xr.Dataset, leads: int) -> xr.Dataset:
    """Lay dated band forcing out as a weather forecast: ``pr`` and ``tas`` over (issue_time, lead)."""
    days = forcing.indexes["time"]
    ahead = {}
    for name in ("pr", "tas"):
        values = np.r_[basin_mean(forcing[name], basin), np.full(leads - 1, np.nan)]
        ahead[name] = ("issue_time", "lead"), np.lib.stride_tricks.sliding_window_view(values, leads)
    return xr.Dataset(
        ahead, {"issue_time": (days - pd.Timedelta(days=1)).to_numpy(), "lead": np.arange(leads) + 1}
    )


def _ahead(state: State, time: pd.DatetimeIndex, forecast: xr.Dataset | None) -> np.ndarray:
    columns = [np.empty((len(time), state["leads"], 0))]
    for name in state["weather_ahead"]:
        if forecast is None or name not in forecast:
            raise InputError(f"the forecast model reads a weather forecast of {name}; give one")
        laid = forecast[name].reindex(issue_time=time.to_numpy(), lead=np.arange(state["leads"]) + 1)
        values = laid.transpose("issue_time", "lead").to_numpy()[..., None]
        if name == "pr":
            values = np.maximum(values, 0)
            columns += [np.sqrt(values), np.sqrt(values.cumsum(axis=1))]
        columns.append(values)
    return np.concatenate(columns, axis=2, dtype=np.float32)


def drivers(state: State, basin: Basin, forcing: xr.Dataset, forecast: xr.Dataset | None = None) -> Drivers:
    """Compute the inputs of every day.

    `forecast` has ``pr`` (mm/day) or ``tas`` (degC), as basin means over (issue_time, lead).
    """
    check_forcing(state, basin, forcing)
    known, summary = _known_weather(state, forcing), profile_from_format_1({"traits": {}} | state["summary"])
    time = known.indexes["time"]
    weather = forcing_columns("weather", basin, known, summary)
    del weather["pet"]
    now = [
        values
        for group in ("season", "stores")
        for values in forcing_columns(group, basin, known, summary).values()
    ]
    for name, fitted in state["covariates"].items():
        values = np.r_[np.full(_LEAD_IN_DAYS, np.nan), forcing[name].to_numpy()]
        now.append(known_anomaly(fitted, values, time))
    if state["simulator"]:
        now += _simulated(state, basin, known)
    past = np.column_stack([weather.pop("pr root"), *weather.values()])
    return Drivers(time, past, np.column_stack(now).astype(np.float32), _ahead(state, time, forecast))
