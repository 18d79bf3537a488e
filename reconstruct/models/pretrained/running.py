"""Running one basin's networks on any weather."""

import numpy as np
import xarray as xr

from reconstruct.core.basin import Basin, basin_mean
from reconstruct.core.errors import InputError
from reconstruct.models.branches import UNBRANCHED, Branches
from reconstruct.models.pretrained import inputs
from reconstruct.models.pretrained.network import simulate
from reconstruct.models.pretrained.records import Scaling, TunedNetworks

#: A climate's warmth is the mean of so many days.
_CLIMATE_DAYS = 3652


def standardised(
    days: inputs.Days,
    series: Scaling,
    further: np.ndarray,
    further_series: Scaling | None,
    branches: Branches = UNBRANCHED,
) -> tuple[np.ndarray, np.ndarray]:
    """Return what the networks read and their water, as (day, input). What is missing counts as its mean."""
    read = np.nan_to_num(series.standardised(inputs.table(days.read)), copy=False)
    if further_series:
        today = np.nan_to_num(further_series.standardised(further))
        read = np.column_stack([read, today, *(branches.running_mean(x, 15) for x in today.T)]).astype("f4")
    return read, inputs.table(days.water)


def further_inputs(basin: Basin, forcing: xr.Dataset, names: list[str]) -> np.ndarray:
    """Return some variables' basin means, as (day, variable)."""
    if lacking := [name for name in names if name not in forcing]:
        raise InputError(f"the networks were trained with {', '.join(lacking)}, which this forcing lacks")
    return inputs.table({name: basin_mean(forcing[name], basin) for name in names})


def _trailing_mean(values: np.ndarray, days: int) -> np.ndarray:
    total, after = np.r_[0, np.cumsum(values, dtype=float)], np.arange(1, len(values) + 1)
    first = np.maximum(after - days, 0)
    return (total[after] - total[first]) / (after - first)


def _warming_factor(tuned: TunedNetworks, tas: np.ndarray) -> np.ndarray:
    """Interpolate the factors at the warmth of the last ten years, and extend them as far again."""
    yearly = _trailing_mean(tas, 365)
    yearly[:364] = yearly[364]
    shifts = np.r_[2 * tuned.shifts_degc[0], tuned.shifts_degc, 2 * tuned.shifts_degc[-1]]
    factors = np.r_[tuned.factors[0] ** 2, tuned.factors, tuned.factors[-1] ** 2]
    return np.interp(_trailing_mean(yearly, _CLIMATE_DAYS) - tuned.usual_degc, shifts, factors).astype("f4")


def run_tuned(tuned: TunedNetworks, basin: Basin, forcing: xr.Dataset) -> np.ndarray:
    """Return each network's runoff in mm/day, (fold, time), with ice of the inventory's area."""
    inputs.check_version(tuned.inputs)
    days = inputs.daily_inputs(basin, forcing, tuned.pr_factor)
    further = further_inputs(basin, forcing, tuned.further)
    series, water = standardised(days, tuned.series, further, tuned.further_series)
    pairs = zip(tuned.runoff, tuned.adaptations, strict=True)
    flows = np.stack([simulate(runoff, adaptation, series, water) for runoff, adaptation in pairs])
    return flows * _warming_factor(tuned, days.read["tas"])
