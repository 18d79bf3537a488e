"""A basin's ground as a list of patches, from a DEM or from percentiles of elevation.

Each DEM cell counts by the true area of its part inside the outline. Scale, offset and nodata are applied,
and heights outside -500 to 9,000 m count as nodata. A fine DEM is thinned to 4 million cells over each basin.
A slope faces north or south if it is within 45 degrees of that true direction; south of the equator the two
are swapped. Slopes under 3 degrees count as east-west. Between percentiles the hypsometric curve is straight,
except that its top or bottom piece is bent to meet the mean elevation.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from reconstruct.core.basin import ASPECTS
from reconstruct.core.errors import Findings, InputError
from reconstruct.core.source import Files

if TYPE_CHECKING:
    from reconstruct.io.dem import Mosaic
    from reconstruct.io.raster import Raster

#: A finer DEM is thinned to this many cells over a basin's bounds.
MAX_PIXELS = 4_000_000
#: Gentler slopes face nowhere.
FLAT_DEGREES = 3.0
#: The least shares of a basin that must lie on the DEM's tiles, and have heights. Voids are scattered,
#: but a missing tile takes away one end of the basin.
MIN_ON_TILES, MIN_WITH_HEIGHTS = 0.9, 0.5

_NEUTRAL = ASPECTS.index("east_west")
_QUANTILES = 4000


@dataclass(frozen=True, eq=False)
class Terrain:
    """Patches of ground with their elevation, share of the basin, and index into `ASPECTS`.

    Where they come from a DEM, `cells` are their flat indices in `raster`, and `inside` is the share
    of each cell that lies in the basin.
    """

    elevation_m: np.ndarray
    share: np.ndarray
    aspect: np.ndarray
    raster: "Raster | None" = None
    cells: np.ndarray | None = None
    inside: np.ndarray | None = None

    def share_under(self, shape: Any) -> np.ndarray:
        """Tell how much of each patch lies under a WGS84 polygon that is clipped to the basin."""
        if self.raster is None or self.inside is None or shape.is_empty:
            return np.zeros(len(self.share))
        cells, covered = self.raster.coverages([shape])[0]
        under = np.zeros(self.raster.values.size)
        under[cells] = covered
        return np.minimum(under[self.cells] / self.inside, 1)


def mosaics(files: Files) -> "Callable[[str], Mosaic]":
    """Give each basin its raster tiles. Those that all share are located once."""
    from reconstruct.io.dem import Mosaic

    return files.by_basin(Mosaic)


def level_terrain(elevation_m: float) -> Terrain:
    """The ground of a basin whose relief is unknown."""
    return Terrain(np.array([elevation_m]), np.ones(1), np.array([_NEUTRAL]))


def terrain_from_percentiles(percentiles: dict[float, float], mean_m: float | None = None) -> Terrain:
    """Spread a basin over its hypsometric curve, which runs straight between and beyond the percentiles.

    Summits and valley floors take less area than a straight line gives them. So where the mean elevation
    is known, the curve's last or first piece is bent to meet it, as far as a fourth power allows.

    >>> ground = terrain_from_percentiles({0: 1000, 50: 1500, 100: 3000}, mean_m=1650)
    >>> round(float(ground.elevation_m @ ground.share))
    1650
    """
    levels, heights = np.array(sorted(percentiles.items())).T
    if levels[0] > 0:
        lowest = heights[0] - levels[0] * (heights[1] - heights[0]) / (levels[1] - levels[0])
        levels, heights = np.r_[0, levels], np.r_[max(lowest, min(heights[0], 0)), heights]
    if levels[-1] < 100:
        highest = heights[-1] + (100 - levels[-1]) * (heights[-1] - heights[-2]) / (levels[-1] - levels[-2])
        levels, heights = np.r_[levels, 100], np.r_[heights, highest]
    position = (np.arange(_QUANTILES) + 0.5) / _QUANTILES * 100
    elevation = np.interp(position, levels, heights)
    if mean_m is not None:
        excess = elevation.mean() - mean_m
        inner, outer = (-2, -1) if excess > 0 else (1, 0)
        along = (position - levels[inner]) / (levels[outer] - levels[inner])
        reach = (heights[outer] - heights[inner]) * abs(levels[outer] - levels[inner]) / 100
        power = 1 / max(0.5 - excess / reach, 0.2) - 1 if reach else 1
        elevation[along > 0] = heights[inner] + (heights[outer] - heights[inner]) * along[along > 0] ** power
    return Terrain(elevation, np.full(_QUANTILES, 1 / _QUANTILES), np.full(_QUANTILES, _NEUTRAL))


def terrain_from_dem(basin: str, outline: Any, area_km2: float, dem: "Mosaic", findings: Findings) -> Terrain:
    """Weigh each DEM cell by its true area inside a WGS84 outline."""
    raster = dem.read_heights(outline.bounds, MAX_PIXELS)
    cells, inside = raster.coverages([outline])[0]
    elevation = raster.values.ravel()[cells].astype(np.float64)
    area = raster.cell_areas_m2().ravel()[cells] * inside
    valid = ~np.isnan(elevation) & (area > 0)
    zero = elevation == 0
    # A DEM that was clipped to the outline and lost its nodata tag has zeros along the rim.
    if 0 < area[zero].sum() < 0.05 * area.sum() and elevation[valid & ~zero].min(initial=9000) > 200:
        valid &= ~zero
    covered = area[valid].sum() / 1e6 / area_km2
    message = f"{dem.name}: the DEM has heights for {covered:.0%} of the basin"
    if covered < MIN_WITH_HEIGHTS or dem.share_of(outline) < MIN_ON_TILES:
        raise InputError(f"{message}; add the missing tiles, and check that its heights are in metres")
    if covered < 0.97:
        findings.note(f"{message}, and the rest is taken to be like them", basin)
    cells = cells[valid]
    east, north = (rise.ravel()[cells] for rise in raster.gradient())
    towards_pole = north if outline.centroid.y >= 0 else -north
    sloping = (np.abs(north) > np.abs(east)) & (np.hypot(east, north) > np.tan(np.radians(FLAT_DEGREES)))
    # Ground that rises towards the pole faces the sun.
    facing = np.where(towards_pole > 0, ASPECTS.index("south"), ASPECTS.index("north"))
    aspect = np.where(sloping, facing, _NEUTRAL)
    return Terrain(elevation[valid], area[valid] / area[valid].sum(), aspect, raster, cells, inside[valid])
