"""Monthly forcing for a daily model: invented days that keep each month's means, and the way back.

The invented days have a storm every fifth day and a warm spell every week.
"""

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.core.periods import as_days, covered, monthly_means

#: Every month has the same storms and warm spells, so that they add no noise to its flow. Saved models need
#: them as they are.
_STORM = np.array([0, 0.7, 0.3, 0, 0])
_SPELL_DAYS, _SPELL_DEGC = 7.5, 3.5


def spread_over_days(forcing: xr.Dataset) -> xr.Dataset:
    """Let each month's precipitation fall on some of its days, and its temperature vary around its mean."""
    time = pd.date_range(*covered(forcing.indexes["time"]), unit="ns")
    month = np.searchsorted(as_days(forcing.indexes["time"]), as_days(time), side="right") - 1
    day = time.day.to_numpy() - 1
    storms, warmth = _STORM[day % len(_STORM)], np.sin(2 * np.pi * day / _SPELL_DAYS)

    def monthly(values: np.ndarray) -> np.ndarray:
        return (np.bincount(month, values) / np.bincount(month))[month]

    def on_days(values: np.ndarray) -> xr.Variable:
        return xr.Variable("time", values.astype(np.float32))

    days = forcing.isel(time=month).assign_coords(time=time)
    shift = on_days(_SPELL_DEGC * (warmth - monthly(warmth)))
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
