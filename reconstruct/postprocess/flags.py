"""The flags that depend on the date and the weather, such as weather beyond the training years' range.

A day is ``extrapolated`` if the basin's mean temperature over the last 1, 30 or 365 days is more than 1
degC outside its range on the days of the training observations. It also is if precipitation is outside its
range by more than a fifth of its maximum. In an ungauged basin, the range is that of the forcing at its
fit.

A month carries every flag of its days, except ``unverified_daily``.
"""

from typing import TYPE_CHECKING

import numpy as np

from reconstruct.core.basin import Basin, basin_mean
from reconstruct.core.flags import FLAG_DTYPE, Flag
from reconstruct.core.periods import DAY, Observations, Split, as_days, axis_step, in_period

if TYPE_CHECKING:
    import xarray as xr

#: For ``tas`` and ``pr``, the lowest and the highest mean over each window, as (2, window).
WeatherRange = dict[str, np.ndarray]

_SPIN_UP = 365 * DAY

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


def fit_range(basin: Basin, forcing: "xr.Dataset", observed: Observations) -> WeatherRange:
    """Record the limits of temperature and precipitation over the observed steps."""
    limits, trained = {}, observed.overlaps(forcing.indexes["time"])
    for name in ("tas", "pr"):
        means = _trailing_means(basin, forcing, name)[:, trained]
        low, high = np.fmin.reduce(means, axis=1), np.fmax.reduce(means, axis=1)
        margin = _MARGIN_DEGC if name == "tas" else _MARGIN_OF_WETTEST * high
        limits[name] = np.stack([low - margin, high + margin])
    return limits


def outside_range(limits: WeatherRange, basin: Basin, forcing: "xr.Dataset") -> np.ndarray:
    """Mark the steps at which the last day's, month's or year's weather passes its limits."""
    outside = np.zeros(forcing.sizes["time"], bool)
    for name, (low, high) in limits.items():
        means = _trailing_means(basin, forcing, name)
        outside |= ((means < low[:, None]) | (means > high[:, None])).any(axis=0)
    return outside


def date_flags(
    limits: WeatherRange,
    basin: Basin,
    forcing: "xr.Dataset",
    split: Split | None,
    observed: Observations | None,
) -> np.ndarray:
    """Flag each step of the forcing. Without `observed`, all of a period of the split is flagged."""
    time = forcing.indexes["time"]
    marks = {
        Flag.SPIN_UP: as_days(time) < as_days(time[:1]) + _SPIN_UP,
        Flag.EXTRAPOLATED: outside_range(limits, basin, forcing),
    }
    if sources := [forcing[name].to_numpy() for name in forcing.coords if str(name).endswith("_source")]:
        marks[Flag.SPLICED_FORCING] = np.any(sources, axis=0)
    for bit, period in ((Flag.FITTED, split.train), (Flag.HELD_OUT, split.test)) if split else ():
        if period is not None:
            marks[bit] = (
                in_period(time, period) if observed is None else observed.within(period).overlaps(time)
            )
    return np.stack([int(bit) * marked for bit, marked in marks.items()]).sum(axis=0).astype(FLAG_DTYPE)
