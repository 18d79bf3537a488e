"""Exact overlaps of grid cells with a basin and with each of its elevation bands."""

from typing import NamedTuple

import numpy as np
import shapely

from reconstruct.basins.terrain import Terrain
from reconstruct.core.errors import InputError
from reconstruct.io.grids.geometry import Cells, Grid
from reconstruct.io.shapes import describe_bounds, polygons_of, turns

#: A basin needs values for this share of its area. The margin is for rounding.
LEAST_COVERAGE = 0.5 - 1e-6
#: A grid of one cell that does not state its size serves basins within this many degrees.
POINT_REACH_DEG = 1.5

_SLIVER = 1e-9


class Overlap(NamedTuple):
    """Cells from south-west to north-east, the part of the basin in each, and that part's share of it."""

    cells: Cells
    pieces: np.ndarray
    share: np.ndarray


def true_areas(shapes: np.ndarray | shapely.Geometry) -> np.ndarray:
    """Measure WGS84 shapes in square degrees of the equator, on a sphere."""
    equal_area = shapely.transform(
        shapely.segmentize(shapes, 0.05),
        lambda lon, lat: (lon, np.degrees(np.sin(np.radians(lat)))),
        interleaved=False,
    )
    return shapely.area(equal_area)


def overlap(grid: Grid, outline: shapely.Geometry) -> Overlap:
    """Cut a WGS84 outline by a grid's cells.

    The cells are ordered by position, so a grid gives the same sums however its axes are stored.

    Raises
    ------
    InputError
        If less than half of the outline lies on the grid.
    """
    if grid.is_point:
        lon, lat = grid.bounds[:2]
        lon += turns(lon, outline.centroid.x)
        near = outline.distance(shapely.Point(lon, lat)) <= POINT_REACH_DEG
        cells = Cells(np.zeros((1, 2), int), np.array([outline]))
        pieces, share = cells.outline, np.array([float(near)])
    else:
        cells = grid.cells_in(outline.bounds)
        order = np.lexsort(np.round(shapely.bounds(cells.outline)[:, :2], 6).T)
        shapely.prepare(outline)
        order = order[shapely.intersects(outline, cells.outline[order])]
        cells = cells.take(order)
        pieces = cells.outline.copy()
        cut = ~shapely.contains(outline, pieces)
        pieces[cut] = shapely.intersection(pieces[cut], outline)
        share = true_areas(pieces) / true_areas(outline)
    if share.sum() < LEAST_COVERAGE:
        raise InputError(
            f"only {share.sum():.0%} of the basin ({describe_bounds(outline.bounds)}) lies on the grid "
            f"({describe_bounds(grid.bounds)}); use files that cover it, and check the outline's CRS"
        )
    kept = share > _SLIVER
    return Overlap(cells.take(kept), pieces[kept], share[kept])


def band_shares(pieces: np.ndarray, terrain: Terrain, edges_m: np.ndarray) -> np.ndarray:
    """Return the share of the basin in each (band, piece). DEM cells on a border are split exactly."""
    raster = terrain.raster
    if raster is None or terrain.inside is None:
        raise ValueError("bands have footprints only on a DEM")
    band, weight = np.zeros(raster.values.size, np.intp), np.zeros(raster.values.size)
    band[terrain.cells] = np.searchsorted(edges_m[1:, 0], terrain.elevation_m, side="right")
    weight[terrain.cells] = terrain.share / terrain.inside
    shapes = [piece if piece.geom_type == "Polygon" else polygons_of(piece) for piece in pieces]
    covered = raster.coverages(np.array(shapes, object))
    return np.column_stack([np.bincount(band[at], weight[at] * part, len(edges_m)) for at, part in covered])
