"""Placing a basin's ice on its ground, and cutting it into thin slices of elevation."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from reconstruct.basins.terrain import Terrain
from reconstruct.core.basin import Glacier
from reconstruct.core.errors import InputError

SLICE_M = 10.0
#: Without outlines, a basin's ice is taken to lie in glaciers of at most this size.
TYPICAL_BODY_KM2 = 5.0


class IceCover(NamedTuple):
    """The share of each patch of ground that is ice, and the glacier that it makes, if any."""

    share: np.ndarray
    glacier: Glacier | None = None


def ice_on_highest_ground(terrain: Terrain, fraction: float) -> np.ndarray:
    """Cover the top of a basin with a given share of ice. Returns the share of each patch.

    >>> ground = Terrain(np.array([1000.0, 3000.0]), np.array([0.8, 0.2]), np.zeros(2, int))
    >>> ice_on_highest_ground(ground, 0.4).round(2).tolist()
    [0.25, 1.0]
    """
    order = np.argsort(-terrain.elevation_m, kind="stable")
    above = np.cumsum(terrain.share[order]) - terrain.share[order]
    ice = np.empty(len(order))
    ice[order] = np.clip((fraction - above) / terrain.share[order], 0, 1)
    return ice


def sliced(
    terrain: Terrain, band: np.ndarray, ice: np.ndarray, area_km2: float, water_mm: np.ndarray | None = None
) -> Glacier | None:
    """Sum the ice of patches into slices that lie within bands. `water_mm` is NaN where unmeasured."""
    icy = ice * terrain.share > 1e-12
    if not icy.any():
        return None
    elevation, weight = terrain.elevation_m[icy], (ice * terrain.share)[icy]
    # Both terms rise with elevation, so their sum changes wherever either does.
    _, first, which, _ = np.unique_all(np.floor(elevation / SLICE_M) + band[icy])
    fraction = np.bincount(which, weight)
    mean = np.bincount(which, weight * elevation) / fraction
    water = None
    if water_mm is not None:
        measured = weight * ~np.isnan(water_mm[icy])
        if (covered := measured.sum() / weight.sum()) < 0.5:
            raise InputError(f"`thickness` covers {covered:.0%} of the ice; add its other files")
        known = np.bincount(which, measured)
        totals = np.bincount(which, measured * np.nan_to_num(water_mm[icy]))
        water = np.interp(mean, mean[known > 0], totals[known > 0] / known[known > 0])
    return Glacier(None, mean, fraction, band[icy][first], water, _body_km2(fraction, area_km2))


def _body_km2(fraction: np.ndarray, area_km2: float) -> float:
    return min(float(fraction.sum()) * area_km2, TYPICAL_BODY_KM2)


def from_profile(profile: pd.DataFrame, terrain: Terrain, band: np.ndarray, area_km2: float) -> IceCover:
    """Lay a table of ice by elevation over the ground.

    Ice for which its own band has no room, as on a smoothed DEM, counts towards the next band down.
    """
    elevation, fraction = profile["elevation_m"].to_numpy(), profile["fraction"].to_numpy()
    room = np.bincount(band, terrain.share)
    lowest = np.full(len(room), np.inf)
    np.minimum.at(lowest, band, terrain.elevation_m)
    floors = np.floor(lowest / SLICE_M) * SLICE_M
    holder = np.maximum(np.searchsorted(floors, elevation, side="right") - 1, 0)
    free, current = room.copy(), len(room) - 1
    for index in reversed(range(len(holder))):
        current = min(current, holder[index])
        while current > 0 and fraction[index] > free[current] + 1e-12:
            current -= 1
        holder[index] = current
        free[current] -= fraction[index]
    if free[0] < -1e-9:
        raise InputError("the glacier profile has more ice than the basin has ground that high; check both")
    water = profile["water_mm"].to_numpy() if "water_mm" in profile else None
    glacier = Glacier(None, elevation, fraction, holder, water, _body_km2(fraction, area_km2))
    return IceCover(np.minimum(np.bincount(holder, fraction, len(room)) / room, 1)[band], glacier)
