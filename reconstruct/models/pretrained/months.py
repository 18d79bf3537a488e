"""Monthly forcing for a daily model: invented days that keep each month's means, and the way back."""

from functools import cache

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.core.periods import as_days, covered, monthly_means

#: The invented weather repeats after this prime number of days.
_CYCLE = 10007
_DAILY_SPREAD_DEGC = 2.5


@cache
def _anomalies() -> np.ndarray:
    """Return two series of unit variance that last a few days. Saved models need them as they are."""
    # Squares under a modulus, since no random generator promises to keep its numbers.
    day = np.arange(_CYCLE + 2, dtype=np.int64)
    uniform = [(day**3 * factor + day**2 * 7919) % 104729 / 104729 for factor in (611, 1777)]
    noise = np.sqrt(12) * (np.array(uniform) - 0.5)
    return (noise[:, 2:] + 0.6 * noise[:, 1:-1] + 0.3 * noise[:, :-2]) / np.sqrt(1.45)


def spread_over_days(forcing: xr.Dataset) -> xr.Dataset:
    """Let each month's precipitation fall on some of its days, and its temperature vary around its mean."""
    time = pd.date_range(*covered(forcing.indexes["time"]), unit="ns")
    month = np.searchsorted(as_days(forcing.indexes["time"]), as_days(time), side="right") - 1
    wetness, warmth = _anomalies()[:, as_days(time).astype(np.int64) % _CYCLE]
    storms = np.maximum(wetness - 0.1, 0) ** 2 + 1e-3

    def monthly(values: np.ndarray) -> np.ndarray:
        return (np.bincount(month, values) / np.bincount(month))[month]

    def on_days(values: np.ndarray) -> xr.Variable:
        return xr.Variable("time", values.astype(np.float32))

    days = forcing.isel(time=month).assign_coords(time=time)
    shift = on_days(_DAILY_SPREAD_DEGC * (warmth - monthly(warmth)))
    warmed = {name: days[name] + shift for name in ("tas", "tasmin", "tasmax") if name in days}
    return days.assign(warmed | {"pr": days["pr"] * on_days(storms / monthly(storms))})


def back_to_months(daily: xr.Dataset) -> xr.Dataset:
    """Average a prediction to months. The shares of rain, snow and ice are weighted by the flow."""
    time, weight = daily.indexes["time"], daily["runoff"].to_numpy() + 1e-9
    months, total = monthly_means(weight, time)
    monthly = daily.drop_dims("time").assign_coords(time=months)
    for name, variable in daily.items():
        if "time" in variable.dims:
            shared = str(name).startswith("share_")
            means = monthly_means(variable.to_numpy() * (weight if shared else 1), time)[1]
            monthly[name] = variable.dims, (means / (total if shared else 1)).astype(np.float32)
    return monthly
