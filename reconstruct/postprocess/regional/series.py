"""From a filled daily flow to the variables of a release, with their prediction intervals, and its table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.archive.variables import FILLED
from reconstruct.core.flags import FLAG_DTYPE
from reconstruct.core.periods import as_days, axis_step, period_bounds, slice_means
from reconstruct.postprocess.regional.filling import Filled
from reconstruct.postprocess.regional.neighbours import Place, distances_km
from reconstruct.postprocess.series import Series

_SIMULATED = ("discharge", "discharge_lower", "discharge_upper")


def on_days(series: xr.Dataset, days: np.ndarray) -> np.ndarray:
    """Lay a daily or monthly ``discharge`` on a daily axis that holds it. Other days are NaN."""
    first, after = _positions(series, days)
    flow = np.full(len(days), np.nan)
    flow[first[0] : after[-1]] = np.repeat(series["discharge"].to_numpy(), after - first)
    return flow


def _positions(series: xr.Dataset, days: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    time = as_days(series["time"].to_numpy())
    first, after = period_bounds(time, axis_step(time) if len(time) > 1 else "monthly")
    return (first - days[0]).astype(int), (after - days[0]).astype(int)


def filled_series(filled: Filled, series: Series, days: np.ndarray) -> dict[str, xr.Dataset]:
    """Give the filled flow, its interval and its sources at each step of a basin's series.

    A value that nothing informs is exactly that of `series`, and so is its interval.
    """
    steps = {"daily": series.daily, "monthly": series.monthly}
    return {step: filled_variables(filled, at, days) for step, at in steps.items() if at is not None}


def filled_variables(filled: Filled, series: xr.Dataset, days: np.ndarray) -> xr.Dataset:
    first, after = _positions(series, days)
    sim, lower, upper = simulated = np.stack([series[name].to_numpy() for name in _SIMULATED]).astype(float)
    flow, source = (
        slice_means(filled.flow, first, after),
        np.bitwise_or.reduceat(filled.source[: after[-1]], first),
    )
    if (after - first == 1).all():
        width = filled.daily_width[first]
    else:
        # The errors of a few missing days do not cancel as those of a whole month do.
        missing = slice_means(filled.monthly_width > 0, first, after)
        width = slice_means(filled.monthly_width, first, after) * (2 - missing)
    offset = 0.02 * np.maximum(sim, flow) + 1e-12
    root, roots = (flow + offset) ** 0.25, (np.stack([sim, lower, upper]) + offset) ** 0.25
    reach = roots[1:] - roots[0]
    # A lower bound at zero says only that the error may be at least that large.
    reach[0] = np.where(lower == 0, np.minimum(reach[0], -reach[1]), reach[0])
    lower, upper = np.maximum(root + width * reach, 0) ** 4 - offset
    bounds = np.where(width > 0, [np.clip(lower, 0, flow), np.maximum(upper, flow)], flow)
    values = np.where(source > 0, [flow, *bounds], simulated).astype(np.float32)
    rows = zip(FILLED, [*values, source.astype(FLAG_DTYPE)], strict=True)
    return xr.Dataset({name: ("time", row) for name, row in rows}, {"time": series["time"]})


def neighbour_table(filled: Filled, places: Sequence[Place], days: np.ndarray) -> pd.DataFrame:
    """Tell when each neighbour informs the first of the `places`, and its mean weight on those days."""
    basin, rows = places[0], []
    for other, distance_km in zip(places, distances_km(basin, places), strict=True):
        weight = filled.weights.get(other.id, np.nan)
        if len(used := np.flatnonzero(np.isfinite(weight))):
            when = [str(days[used[0]]), str(days[used[-1]]), len(used)]
            rows.append(
                [other.id, basin.relation_of(other), round(distance_km, 1), *when, np.nanmean(weight)]
            )
    columns = ["neighbour", "relation", "distance_km", "first_day", "last_day", "days", "weight"]
    return pd.DataFrame(rows, columns=columns).astype({"weight": float}).round({"weight": 3})
