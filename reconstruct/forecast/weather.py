"""Weather forecasts, as basin means over (issue_time, lead) and perhaps ``member``."""

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.core.basin import Basin, basin_mean
from reconstruct.forecast.series import following

#: What is read of a weather forecast. The extremes of temperature count only in the default method.
FORECAST_VARIABLES = ("pr", "tas", "tasmin", "tasmax")


def recorded_weather(basin: Basin, forcing: xr.Dataset, leads: int) -> xr.Dataset:
    """Lay dated band forcing out as a weather forecast: basin means over (issue_time, lead)."""
    issued, ahead = forcing.indexes["time"] - pd.Timedelta(days=1), {}
    for name in (name for name in FORECAST_VARIABLES if name in forcing):
        values = np.r_[basin_mean(forcing[name], basin), np.full(leads - 1, np.nan)]
        ahead[name] = ("issue_time", "lead"), np.lib.stride_tricks.sliding_window_view(values, leads)
    return xr.Dataset(ahead, {"issue_time": issued.to_numpy(), "lead": np.arange(leads) + 1})


def forecasts_of(weather: xr.Dataset, issued: pd.DatetimeIndex, leads: int) -> dict[str, np.ndarray]:
    """Return the weather forecasts of some issue times as (member, day, lead), with NaN for missing ones."""
    laid = weather.reindex(issue_time=issued.to_numpy(), lead=np.arange(leads) + 1)
    (laid,) = xr.broadcast(laid if "member" in laid.dims else laid.expand_dims("member"))
    laid = laid.transpose("member", "issue_time", "lead")
    return {name: laid[name].to_numpy() for name in FORECAST_VARIABLES if name in laid}


def weather_bias(
    archive: xr.Dataset, basin: Basin, forcing: xr.Dataset, days: np.ndarray, leads: int
) -> dict[str, np.ndarray]:
    """Return, by lead, the factor on ``pr`` and the offset on ``tas`` that match an archive to the forcing.

    `days` are the positions in the forcing of the issue days that are compared.
    """
    bias, forecasts = {}, forecasts_of(archive, forcing.indexes["time"][days], leads)
    for name in sorted({"pr", "tas"} & set(forecasts)):
        recorded = following(basin_mean(forcing[name], basin), days, leads)
        both = np.stack(np.broadcast_arrays(recorded, forecasts[name]))
        true, forecast = both.mean(axis=(1, 2), where=~np.isnan(both).any(axis=0))
        bias[name] = ((true + 0.01) / (forecast + 0.01)).clip(0.25, 4) if name == "pr" else true - forecast
    return bias
