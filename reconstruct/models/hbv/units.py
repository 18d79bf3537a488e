"""Response units: the pieces of a basin that HBV keeps separate stores for."""

from collections.abc import Collection
from dataclasses import dataclass
from statistics import NormalDist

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


@dataclass(frozen=True, eq=False)
class Units:
    """Land units, then ice units, in the form that `kernel.simulate` describes.

    `ice_area` is (mass level, ice unit), and `ice_mm` the inventory's mass over the basin.
    """

    band: np.ndarray
    table: np.ndarray
    ground: np.ndarray
    partner: np.ndarray
    ice_area: np.ndarray
    ice_mm: float


def zones_per_band(basin: Basin) -> int:
    return max(1, round(_ZONES / len(basin.bands)))


def response_units(basin: Basin, splits: Collection[str]) -> Units:
    """Cut a basin by band and ice, and by those of "cover", "aspect" and "zones" that `splits` names."""
    shares = basin.bands.unit_fraction
    sunward = _SUNWARD
    if "aspect" not in splits:
        shares, sunward = shares.sum(axis=2, keepdims=True), np.zeros(1)
    green, bare, ice = (shares[:, COVERS.index(cover)] for cover in ("vegetated", "bare", "glacier"))
    height = basin.bands.elevation_m - basin.elevation_m
    zones = zones_per_band(basin) if "zones" in splits else 1
    spreads = [NormalDist().inv_cdf((zone + 0.5) / zones) for zone in range(zones)]

    # Rows hold the band, the columns of the kernel's unit table, and the ground.
    land: list[tuple[float, ...]] = []
    beds: dict[tuple[int, int], int] = {}
    for b, a in np.ndindex(green.shape):
        covers = (
            [(0.0, green[b, a]), (1.0, bare[b, a])]
            if "cover" in splits
            else [(0.0, green[b, a] + bare[b, a])]
        )
        for bareness, share in covers:
            # Where there is ice, half of the open ground of the barest kind is room for it to grow.
            room = share / 2 if ice[b, a] > 0 and bareness == covers[-1][0] and zones > 1 else 0.0
            if share > 0:
                land += [
                    (b, height[b], height[b], s, sunward[a], bareness, (share - room) / zones)
                    for s in spreads
                ]
        if ice[b, a] > 0:
            if zones == 1 and share > 0:
                room = land.pop()[-1]
            beds[b, a] = len(land)
            land.append((b, height[b], height[b], 0.0, sunward[a], bareness, room + ice[b, a]))

    icy: list[tuple[float, ...]] = []
    partner, columns, ice_mm = [], [], 0.0
    if basin.glacier is not None and beds:
        glacier = basin.glacier
        slices, ice_mm = area_table(glacier)
        step = glacier.elevation_m // _ICE_STEP_M
        for (b, a), bed in beds.items():
            for level in np.unique(step[glacier.band == b]):
                part = (glacier.band == b) & (step == level)
                mean_m = (
                    np.average(glacier.elevation_m[part], weights=glacier.fraction[part]) - basin.elevation_m
                )
                icy.append((b, height[b], mean_m, 0.0, sunward[a], 0.0, 0.0))
                partner.append(bed)
                columns.append(slices[:, part].sum(axis=1) * ice[b, a] / ice[b].sum())

    rows = np.array(land + icy)
    ground, on_bed = rows[: len(land), -1], np.array(partner, np.int64)
    ice_area = np.column_stack(columns) if columns else np.zeros((LEVELS + 1, 0))
    covered = ice_area @ (on_bed[:, None] == on_bed)
    ice_area = ice_area * np.minimum(1, (1 - _ALWAYS_BARE) * ground[on_bed] / np.maximum(covered, 1e-12))
    table = np.ascontiguousarray(rows[:, 1:-1], np.float32)
    return Units(rows[:, 0].astype(np.int64), table, ground.astype(np.float32), on_bed, ice_area, ice_mm)
