"""Finding the weather that lies outside the range of the training years."""

from typing import TYPE_CHECKING

import numpy as np

from reconstruct.core.basin import Basin, basin_mean
from reconstruct.core.periods import axis_step
from reconstruct.core.state import State

if TYPE_CHECKING:
    import xarray as xr

#: Weather is judged over the last day, month and year.
_WINDOWS = {"daily": (1, 30, 365), "monthly": (1, 12)}

#: Any long record passes a short one's extremes a little, which is no cause for a flag.
_MARGIN_DEGC = 1.0
_MARGIN_OF_WETTEST = 0.2


def _trailing_means(basin: Basin, forcing: "xr.Dataset", name: str) -> np.ndarray:
    """Return (window, time), with NaN until a window is full."""
    total = np.r_[0, np.cumsum(basin_mean(forcing[name], basin), dtype=np.float64)]
    windows = _WINDOWS[axis_step(forcing.indexes["time"])]
    means = np.full((len(windows), len(total) - 1), np.nan)
    for row, steps in zip(means, windows, strict=True):
        row[steps - 1 :] = (total[steps:] - total[:-steps]) / steps
    return means


def fit_range(basin: Basin, forcing: "xr.Dataset", trained: np.ndarray) -> State:
    """Record the limits of temperature and precipitation over the steps marked as `trained`."""
    limits = {}
    for name in ("tas", "pr"):
        means = _trailing_means(basin, forcing, name)[:, trained]
        low, high = np.fmin.reduce(means, axis=1), np.fmax.reduce(means, axis=1)
        margin = _MARGIN_DEGC if name == "tas" else _MARGIN_OF_WETTEST * high
        limits[name] = np.stack([low - margin, high + margin])
    return limits


def outside_range(limits: State, basin: Basin, forcing: "xr.Dataset") -> np.ndarray:
    """Mark the steps at which the last day's, month's or year's weather passes its limits."""
    outside = np.zeros(forcing.sizes["time"], bool)
    for name, (low, high) in limits.items():
        means = _trailing_means(basin, forcing, name)
        outside |= ((means < low[:, None]) | (means > high[:, None])).any(axis=0)
    return outside
