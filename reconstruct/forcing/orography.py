"""The elevation at which a grid's temperatures hold: its own orography, or else the DEM's mean."""

from typing import TYPE_CHECKING

import numpy as np
import shapely

from reconstruct.basins.terrain import mosaics
from reconstruct.core import units
from reconstruct.core.errors import InputError
from reconstruct.core.source import Source
from reconstruct.io.grids.files import members, open_raw, unreadable
from reconstruct.io.grids.geometry import find_grid
from reconstruct.io.grids.layers import NoSuchVariable, find_layer
from reconstruct.io.grids.values import plan_windows, read_cells
from reconstruct.io.kinds import is_array
from reconstruct.io.messages import file_name, naming
from reconstruct.io.shapes import LAND_M

if TYPE_CHECKING:
    from reconstruct.io.dem import Mosaic

#: A sample of this size gives a cell's mean elevation to a few metres.
_DEM_SAMPLE = 500_000


def dem_means(dem: "Mosaic", outlines: np.ndarray) -> np.ndarray:
    """Average a DEM over WGS84 outlines, leaving out nodata. NaN where it has nothing."""
    raster = dem.read_heights(tuple(shapely.total_bounds(outlines)), max(_DEM_SAMPLE, 16 * len(outlines)))
    heights = raster.values.ravel()
    area = np.where(np.isnan(heights), 0, raster.cell_areas_m2().ravel())
    volume = np.nan_to_num(heights) * area
    sums = np.array(
        [((volume[at] * part).sum(), (area[at] * part).sum()) for at, part in raster.coverages(outlines)]
    )
    return sums[:, 0] / np.where(sums[:, 1] > 0, sums[:, 1], np.nan)


def source_means(source: Source, basin: str, outlines: np.ndarray, expected_m: float) -> np.ndarray:
    """Average an orography, geopotential or DEM over WGS84 outlines."""
    paths = source.paths(basin)
    if not is_array(paths[0]):
        heights = dem_means(mosaics(source)(basin), outlines) * units.conversion(source.units or "m", "m")[0]
    else:
        with unreadable(paths[0]):
            inside = members(paths[0])
        faults = []
        for path in [*inside, *paths[1:]]:
            try:
                heights = grid_means(path, source.variable, source.units, outlines, expected_m)
                break
            except NoSuchVariable as fault:
                faults.append(f"{file_name(path)}: {fault}")
        else:
            raise InputError(f"`elevation`: {faults[0]}")
    if np.isnan(heights).all():
        raise InputError(f"{file_name(paths[0])} has no elevations over the basin; correct `elevation`")
    return heights


def grid_means(
    path: str, variable: str | None, given_units: str | None, outlines: np.ndarray, expected_m: float
) -> np.ndarray:
    """Average a gridded orography or geopotential over outlines, which are usually its own cells."""
    with open_raw(path) as dataset:
        layer = find_layer(dataset, path, "elevation", variable)
        grid = find_grid(dataset, layer.names[0])
    if grid is None:
        raise InputError(f"{layer.label} is not on a grid; give `elevation` as a grid, or in metres")
    cells = grid.cells_in(tuple(shapely.total_bounds(outlines)))
    if not len(cells.row):
        return np.full(len(outlines), np.nan)
    windows, place = plan_windows(cells.row, cells.column, layer.chunks)
    stored = np.hstack([values[0] for _, _, values in read_cells(layer, windows, range(1))])[place]
    with naming(layer.label):
        if not (given_units or layer.units):
            raise InputError("it states no units; give `elevation` a `file` and `units`: m, or m2 s-2")
        heights = units.convert(stored.astype(float), str(given_units or layer.units), "m")
    outline, cell = shapely.STRtree(cells.outline).query(outlines)
    area = shapely.area(shapely.intersection(outlines[outline], cells.outline[cell])) * ~np.isnan(
        heights[cell]
    )
    total = np.bincount(outline, area, len(outlines))
    known = total > 1e-3 * shapely.area(outlines)
    means = np.bincount(outline, area * np.nan_to_num(heights[cell]), len(outlines)) / np.where(
        known, total, np.nan
    )
    if known.any():
        _check_heights(float(means[known].mean()), None if given_units else expected_m, layer.label)
    return means


def _check_heights(mean_m: float, expected_m: float | None, label: str) -> None:
    """Refuse geopotential that is labelled as metres, and metres that are labelled as geopotential."""
    mixed_up = False
    if expected_m is not None and abs(mean_m - expected_m) > 700:
        other = mean_m * units.GRAVITY_M_S2 ** (1 if mean_m < expected_m else -1)
        mixed_up = abs(other - expected_m) < abs(mean_m - expected_m) / 3
    if mixed_up or not LAND_M[0] < mean_m < LAND_M[1]:
        raise InputError(
            f"{label} has implausible units: it puts the basin's cells at {mean_m:.0f} m; give `elevation` a "
            "`file` and the `units` that its values really have: m, or m2 s-2 for geopotential"
        )
