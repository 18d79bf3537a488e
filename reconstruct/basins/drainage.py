"""Where water goes on a DEM: D8 directions on the filled surface, closed hollows, and snapped outlets."""

import math
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module

import numpy as np
from scipy import ndimage

from reconstruct.core.errors import InputError
from reconstruct.io.raster import Raster
from reconstruct.io.shapes import KM_PER_DEGREE

#: In snapping, a move by the whole radius weighs as much as this relative error in area.
DISTANCE_WEIGHT = 0.1
#: Without a reported area, an outlet moves no further than this to find its river.
BLIND_SNAP_M = 150.0

#: A hollow may be truly closed, as in karst, if it is this deep and floods this share of its catchment.
#: The pits that a DEM makes in gorges are deep too, but tiny beside the land above them.
HOLLOW_DEPTH_M, HOLLOW_SHARE = 20.0, 0.01
#: It is taken as closed only if that brings the area within this share of the reported one.
HOLLOW_FIT = 0.02

_NODATA = -9999.0
#: Nodata that is narrower than this is a seam.
_SEAM_CELLS = 5
#: Steps in rows and columns, clockwise from east, in the order of the D8 codes 1, 2, 4 ... 128.
_D8 = ((0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1))


@dataclass(frozen=True, eq=False)
class Hollow:
    """A depression: its flat cell indices, the area that drains to it, and the cells of its overflow."""

    cells: np.ndarray
    depth_m: float
    catchment_km2: float
    overflow: np.ndarray


@dataclass(frozen=True, eq=False)
class Outlet:
    """A snapped outlet: its flat cell index, how far it moved, what it drains, and a hollow left out."""

    cell: int
    moved_m: float
    area_km2: float
    closed: Hollow | None = None


def _turn_to_steepest(directions: np.ndarray, filled: np.ndarray, raster: Raster) -> None:
    """Point each cell down its steepest slope. Filling takes the lowest neighbour, often a diagonal."""
    height, width = filled.shape
    across, down = abs(raster.transform.a), abs(raster.transform.e)
    if raster.crs.is_geographic:
        across *= math.cos(math.radians(raster.transform.f - down * height / 2))
    around = np.pad(filled, 1, constant_values=np.nan)
    steepest = np.zeros_like(filled)
    for bit, (row, column) in enumerate(_D8):
        neighbour = around[1 + row : 1 + row + height, 1 + column : 1 + column + width]
        slope = (filled - neighbour) / math.hypot(row * down, column * across)
        directions[slope > steepest] = 1 << bit
        np.fmax(steepest, slope, out=steepest)


def _bridged(heights: np.ndarray) -> np.ndarray:
    """Give heights to the voids that would swallow a river. Nodata around the land stays.

    A seam between tiles takes its lowest neighbours. An enclosed void is made a pit, which fills to its rim.
    """
    missing = np.isnan(heights)
    if not missing.any():
        return heights
    thin = missing & ~ndimage.maximum_filter(ndimage.minimum_filter(missing, _SEAM_CELLS), _SEAM_CELLS)
    lowest = ndimage.minimum_filter(np.where(missing, np.inf, heights), _SEAM_CELLS)
    heights = np.where(thin & np.isfinite(lowest), lowest, heights)
    enclosed = ndimage.binary_fill_holes(~np.isnan(heights), np.ones((3, 3))) & np.isnan(heights)
    return np.where(enclosed, np.nanmin(heights), heights)


class Drainage:
    """The flow network of one raster. `unknown` marks the nodata that no water crosses."""

    def __init__(self, raster: Raster) -> None:
        # pyflwdir caches its compiled code, so on a read-only installation it needs our folder for that.
        import_module("reconstruct.core.compiled")
        import pyflwdir

        if np.isnan(raster.values).all():
            raise InputError("the DEM has no heights around its outlet; add the missing tiles")
        heights = _bridged(raster.values)
        missing = np.isnan(heights)
        heights = np.where(missing, _NODATA, heights)
        filled, directions = pyflwdir.dem.fill_depressions(heights, nodata=_NODATA)
        self.raster, self.unknown = raster, missing
        _turn_to_steepest(directions, np.where(missing, np.nan, filled), raster)
        self._flow = pyflwdir.from_array(directions, ftype="d8", check_ftype=False)
        self._depth_m = np.nan_to_num(filled - raster.values)
        self._cell_km2 = raster.cell_areas_m2() / 1e6
        self._upstream_km2 = np.where(missing, 0, self._flow.accuflux(self._cell_km2)).ravel()

    @cached_property
    def hollows(self) -> list[Hollow]:
        """The depressions that may be closed."""
        labels, _ = ndimage.label(self._depth_m > 0, np.ones((3, 3)))
        deep = np.isin(labels, labels[self._depth_m >= HOLLOW_DEPTH_M])
        hollows = []
        for where in ndimage.value_indices((labels * deep).ravel(), ignore_value=0).values():
            cells = where[0]
            leaving = cells[~np.isin(self._flow.idxs_ds[cells], cells)]
            catchment = float(self._upstream_km2[leaving].sum())
            if len(leaving) and self._cell_km2.flat[cells].sum() >= HOLLOW_SHARE * catchment:
                overflow = [int(leaving[self._upstream_km2[leaving].argmax()])]
                while (below := int(self._flow.idxs_ds[overflow[-1]])) != overflow[-1]:
                    overflow.append(below)
                depth_m = float(self._depth_m.flat[cells].max())
                hollows.append(Hollow(cells, depth_m, catchment, np.array(overflow)))
        return hollows

    def snap(self, position: tuple[float, float], reported_km2: float | None, snap_m: float) -> Outlet:
        """Move a (lon, lat) to the near cell whose area fits best or, without an area, onto the river."""
        lon, lat = self.raster.lon_lat()
        east = ((lon - position[0] + 180) % 360 - 180) * math.cos(math.radians(position[1]))
        metres = 1000 * KM_PER_DEGREE * np.hypot(east, lat - position[1]).ravel()
        cell_m = 1000 * math.sqrt(self._cell_km2.flat[metres.argmin()])
        radius = max(snap_m if reported_km2 else min(snap_m, BLIND_SNAP_M), 1.5 * cell_m)
        near = np.flatnonzero((metres <= radius) & (self._upstream_km2 > 0))
        if not len(near):
            raise InputError("the DEM has no heights at its outlet; check the position, or add the tiles")
        upstream, distance = self._upstream_km2[near], metres[near]
        if not reported_km2:
            best = int(np.where(upstream >= 0.5 * upstream.max(), distance, np.inf).argmin())
            return Outlet(int(near[best]), float(distance[best]), float(upstream[best]))
        areas, misfits = [upstream], [np.abs(np.log(upstream / reported_km2))]
        for hollow in self.hollows:
            areas.append(np.maximum(upstream - hollow.catchment_km2, 1e-9))
            misfit = np.abs(np.log(areas[-1] / reported_km2))
            fits = np.isin(near, hollow.overflow) & (misfit <= HOLLOW_FIT)
            misfits.append(np.where(fits, misfit + HOLLOW_FIT, np.inf))
        option, best = divmod(int(np.argmin(misfits + DISTANCE_WEIGHT * distance / radius)), len(near))
        closed = self.hollows[option - 1] if option else None
        return Outlet(int(near[best]), float(distance[best]), float(areas[option][best]), closed)

    def above(self, outlet: Outlet) -> np.ndarray:
        """Mark the cells that drain to an outlet."""
        closed = outlet.closed.cells if outlet.closed else np.empty(0, int)
        return self._flow.basins(idxs=np.append(outlet.cell, closed)) == 1
