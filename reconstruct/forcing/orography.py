"""The elevation at which a grid's temperatures hold: its own orography, or else the DEM's mean."""

from typing import TYPE_CHECKING

import numpy as np
import shapely

from reconstruct.basins.terrain import mosaics
from reconstruct.core import units
from reconstruct.core.basin import Basin
from reconstruct.core.errors import InputError
from reconstruct.core.source import Source
from reconstruct.io.grids.files import members, open_raw
from reconstruct.io.grids.geometry import find_grid
from reconstruct.io.grids.values import distinct_cells, read_cells
from reconstruct.io.grids.variables import NoSuchVariable, find_variable
from reconstruct.io.kinds import is_array, is_raster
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


def source_means(source: Source, basin: Basin, outlines: np.ndarray) -> np.ndarray:
    """Average an orography, geopotential or DEM over WGS84 outlines."""
    paths, faults = source.paths(basin.id), []
    if is_array(paths[0]) and not is_raster(paths[0]):
        for path in [*members(paths[0]), *paths[1:]]:
            try:
                heights = grid_means(path, source, basin, outlines)
                break
            except NoSuchVariable as fault:
                faults.append(f"{file_name(path)}: {fault}")
        else:
            raise InputError(f"`elevation`: {faults[0]}")
    else:
        heights = units.convert(dem_means(mosaics(source)(basin.id), outlines), source.units or "m", "m")
    if np.isnan(heights).all():
        raise InputError(f"{file_name(paths[0])} has no elevations over the basin; correct `elevation`")
    return heights


def grid_means(path: str, source: Source, basin: Basin, outlines: np.ndarray) -> np.ndarray:
    """Average a gridded orography or geopotential over outlines, which are usually its own cells."""
    with open_raw(path) as dataset:
        variable = find_variable(dataset, path, "elevation", source, {}, None)
        grid = find_grid(dataset, variable.names[0])
    if grid is None:
        raise InputError(f"{variable.label} is not on a grid; give `elevation` as a grid, or in metres")
    cells = grid.cells_in(tuple(shapely.total_bounds(outlines)))
    if not len(cells.index):
        return np.full(len(outlines), np.nan)
    ordered, place = distinct_cells(cells.index, variable.chunks)
    stored = np.hstack([values[0] for _, _, values in read_cells(variable, ordered, range(1))])[place]
    with naming(variable.label):
        if not (given := source.units or variable.units):
            raise InputError("it states no units; give `elevation` a `file` and `units`: m, or m2 s-2")
        heights = units.convert(stored.astype(float), given, "m")
    outline, cell = shapely.STRtree(cells.outline).query(outlines)
    shared = shapely.intersection(outlines[outline], cells.outline[cell])
    area = shapely.area(shared) * ~np.isnan(heights[cell])
    total = np.bincount(outline, area, len(outlines))
    total = np.where(total > 1e-3 * shapely.area(outlines), total, np.nan)
    means = np.bincount(outline, area * np.nan_to_num(heights[cell]), len(outlines)) / total
    if not np.isnan(means).all():
        mean_m = float(np.nanmean(means))
        # Geopotential may be labelled as metres, and metres as geopotential.
        miss_m, gravity = abs(mean_m - basin.elevation_m), units.GRAVITY_M_S2
        other_m = mean_m * gravity if mean_m < basin.elevation_m else mean_m / gravity
        mixed_up = not source.units and miss_m > max(700, 3 * abs(other_m - basin.elevation_m))
        if mixed_up or not LAND_M[0] < mean_m < LAND_M[1]:
            raise InputError(
                f"{variable.label} has implausible units: it puts the basin's cells at {mean_m:.0f} m; give "
                "`elevation` a `file` and the `units` that its values really have: m, or m2 s-2",
                "impossible values",
            )
    return means
