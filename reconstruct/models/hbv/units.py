"""Response units: the pieces of a basin that HBV keeps separate storages for."""

from collections.abc import Collection
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from reconstruct.core.basin import ASPECTS, COVERS, Basin
from reconstruct.models.hbv.glacier import LEVELS, area_table

#: Basins with fewer bands get zones of warmer and colder ground in each, to make about this many.
_ZONES = 5
#: Ice is cut finer than bands, because a tongue's melt changes quickly with height.
_ICE_STEP_M = 250.0
#: Growing ice leaves at least this share of a unit's ground bare.
_ALWAYS_BARE = 0.01
_SUNWARD = np.array([{"north": -1.0, "south": 1.0, "east_west": 0.0}[aspect] for aspect in ASPECTS])


class _Place(NamedTuple):
    """Where one response unit lies. Heights are above the basin's mean elevation."""

    band: int
    band_height_m: float
    height_m: float
    sunward: float  #: -1 on north slopes, and 1 on south slopes.
    spread: float = 0.0  #: The zone's warmth within its band, as a normal score.
    bareness: float = 0.0
    ground: float = 0.0  #: For land: its share of the basin, were all ice gone.
    bed: int = 0  #: For ice: the land unit that it lies on.


_PLACE = np.dtype([(name, "i8" if kind is int else "f4") for name, kind in _Place.__annotations__.items()])


@dataclass(frozen=True, eq=False)
class ResponseUnits:
    """A basin's response units.

    Attributes
    ----------
    table
        A record of `_Place` for each: the land, lowest first, and then the ice.
    ice_area
        Shares of the basin, (mass level, ice unit), as in `area_table`.
    ice_mm
        The inventory's mass over the basin.
    """

    table: np.ndarray
    ice_area: np.ndarray
    ice_mm: float


def zones_per_band(basin: Basin) -> int:
    return max(1, round(_ZONES / len(basin.bands)))


def response_units(basin: Basin, splits: Collection[str]) -> ResponseUnits:
    """Cut a basin by band and ice, and by those of "cover", "aspect" and "zones" that `splits` names."""
    shares = basin.bands.unit_fraction
    sunward = _SUNWARD
    if "aspect" not in splits:
        shares, sunward = shares.sum(axis=2, keepdims=True), np.zeros(1)
    green, bare, ice = (shares[:, COVERS.index(cover)] for cover in ("vegetated", "bare", "glacier"))
    height = basin.bands.elevation_m - basin.elevation_m
    zones = zones_per_band(basin) if "zones" in splits else 1
    spreads = [NormalDist().inv_cdf((zone + 0.5) / zones) for zone in range(zones)]

    land: list[_Place] = []
    beds: dict[tuple[int, int], int] = {}
    for b, a in np.ndindex(green.shape):
        place = _Place(b, height[b], height[b], sunward[a])
        covers = [green[b, a], bare[b, a]] if "cover" in splits else [green[b, a] + bare[b, a]]
        for bareness, share in enumerate(covers):
            # Where there is ice, half of the open ground of the barest kind is room for it to grow.
            room = share / 2 if ice[b, a] > 0 and bareness == len(covers) - 1 and zones > 1 else 0.0
            place = place._replace(bareness=bareness, ground=(share - room) / zones)
            land += [place._replace(spread=spread) for spread in spreads if share > 0]
        if ice[b, a] > 0:
            if zones == 1 and share > 0:
                room = land.pop().ground
            beds[b, a] = len(land)
            land.append(place._replace(ground=room + ice[b, a]))
    glacier = basin.glacier
    if glacier is None or not beds:
        return ResponseUnits(np.array(land, _PLACE), np.zeros((LEVELS + 1, 0)), 0.0)

    icy, areas = [], []
    (slices, ice_mm), step = area_table(glacier), glacier.elevation_m // _ICE_STEP_M
    for (b, a), bed in beds.items():
        for level in np.unique(step[glacier.band == b]):
            part = (glacier.band == b) & (step == level)
            elevation_m = np.average(glacier.elevation_m[part], weights=glacier.fraction[part])
            icy.append(_Place(b, height[b], elevation_m - basin.elevation_m, sunward[a], bed=bed))
            areas.append(slices[:, part].sum(axis=1) * ice[b, a] / ice[b].sum())
    ice_area, on_bed = np.reshape(areas, (-1, len(slices))).T.copy(), np.array([place.bed for place in icy])
    most = (1 - _ALWAYS_BARE) * np.array([land[bed].ground for bed in on_bed])
    ice_area *= np.minimum(1, most / np.maximum(ice_area @ (on_bed[:, None] == on_bed), 1e-12))
    return ResponseUnits(np.array(land + icy, _PLACE), ice_area, ice_mm)
