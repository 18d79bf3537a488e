"""Reading rasters, such as a DEM: tiles in any CRS, joined over a window."""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import shapely
from affine import Affine
from rasterio.enums import Resampling
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.vrt import WarpedVRT

from reconstruct.core.errors import InputError
from reconstruct.core.source import local_file
from reconstruct.io.messages import file_name, naming
from reconstruct.io.raster import Raster
from reconstruct.io.shapes import WGS84, Bounds, describe_bounds, transformer

#: Heights outside the range of the Earth's land are undeclared nodata.
LAND_M = (-500.0, 9000.0)
MAX_CELLS = 150_000_000


@dataclass(frozen=True)
class Tile:
    """Where a raster file lies. `bounds` are in WGS84."""

    path: str
    crs: Any
    transform: Affine
    corners: Bounds
    bounds: Bounds


@contextmanager
def _opened(path: str) -> Iterator[Any]:
    with naming(file_name(path)), warnings.catch_warnings():
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        try:
            with rasterio.open(local_file(path)) as raster:
                yield raster
        except RasterioError:
            raise InputError(
                "it cannot be read as a raster; download it again, or save it as GeoTIFF"
            ) from None


@lru_cache(maxsize=50_000)
def _tile(path: str, modified_ns: int) -> Tile:
    with _opened(path) as raster:
        if not raster.crs:
            raise InputError(
                "it has no coordinate reference system (CRS); assign one, as gdal_edit -a_srs does"
            )
        x, y = raster.transform @ (
            np.array([0, 0, 1, 1]) * raster.width,
            np.array([0, 1, 0, 1]) * raster.height,
        )
        corners = (x.min(), y.min(), x.max(), y.max())
        bounds = transformer(raster.crs, WGS84).transform_bounds(*corners)
        return Tile(path, raster.crs, raster.transform, corners, bounds)


def tiles_of(paths: Sequence[str]) -> list[Tile]:
    """Locate raster files without reading their cells, the finest first."""
    tiles = [_tile(path, Path(local_file(path)).stat().st_mtime_ns) for path in paths]
    return sorted(tiles, key=_cell_height_deg)


def _cell_height_deg(tile: Tile) -> float:
    size = math.hypot(tile.transform.b, tile.transform.e) * (1 if tile.crs.is_geographic else 9e-6)
    return float(f"{size:.2g}")


def _touching(tiles: Sequence[Tile], bounds: Bounds) -> list[Tile]:
    west, south, east, north = bounds
    return [
        t
        for t in tiles
        if t.bounds[0] < east and t.bounds[2] > west and t.bounds[1] < north and t.bounds[3] > south
    ]


def tiled_area(paths: Sequence[str], bounds: Bounds = (-360, -90, 360, 90)) -> shapely.Geometry:
    """Join the WGS84 boxes of the tiles that touch some bounds."""
    return shapely.union_all([shapely.box(*tile.bounds) for tile in _touching(tiles_of(paths), bounds)])


def read_dem(paths: Sequence[str], bounds: Bounds, max_pixels: int | None = None) -> Raster:
    """Join the tiles of a DEM over some WGS84 bounds, north-up and on the finest tile's own cells.

    The window has a margin of one cell and ends where the tiles do. With `max_pixels`, every n-th cell is
    taken, which keeps the distribution of heights as it is.

    Raises
    ------
    InputError
        If no tile touches the bounds, or the window is larger than `MAX_CELLS`.
    """
    everywhere = tiles_of(paths)
    tiles = _touching(everywhere, bounds)
    name = file_name(paths[0])
    if not tiles:
        extent = shapely.total_bounds([shapely.box(*tile.bounds) for tile in everywhere])
        raise InputError(
            f"{name}: the DEM covers {describe_bounds(extent)}, not {describe_bounds(bounds)}; add the tiles"
        )
    crs, grid = tiles[0].crs, tiles[0].transform
    to_grid = transformer(WGS84, crs).transform_bounds
    covered = np.array([tile.corners if tile.crs == crs else to_grid(*tile.bounds) for tile in tiles])
    wanted = to_grid(*bounds)
    size = np.array([math.hypot(grid.a, grid.d), math.hypot(grid.b, grid.e)])
    origin = np.array([grid.c, grid.f])
    low = np.maximum(
        np.floor((wanted[:2] - origin) / size) - 1, np.round((covered[:, :2].min(0) - origin) / size)
    )
    high = np.minimum(
        np.ceil((wanted[2:] - origin) / size) + 1, np.round((covered[:, 2:].max(0) - origin) / size)
    )
    counts = np.maximum(high - low, 1)
    stride = math.ceil(math.sqrt(counts.prod() / max_pixels)) if max_pixels else 1
    width, height = np.ceil(counts / stride).astype(int)
    if width * height > MAX_CELLS:
        raise InputError(
            f"{name}: {width} x {height} cells are over the limit of {MAX_CELLS:,}; use a coarser DEM"
        )
    west, north = origin + size * (low[0], high[1])
    transform = Affine(size[0] * stride, 0, west, 0, -size[1] * stride, north)
    empty = Raster(np.broadcast_to(np.float32(np.nan), (height, width)), transform, crs)
    return Raster(_mosaic(tiles, empty, Resampling.nearest, LAND_M), transform, crs)


def read_onto(paths: Sequence[str], grid: Raster, *, average: bool = False) -> np.ndarray:
    """Sample other rasters on a grid's cells, or average them over the cells. NaN where they have nothing."""
    tiles = _touching(tiles_of(paths), grid.bounds)
    return _mosaic(tiles, grid, Resampling.average if average else Resampling.nearest, (-math.inf, math.inf))


def _mosaic(
    tiles: Sequence[Tile], grid: Raster, resampling: Resampling, valid: tuple[float, float]
) -> np.ndarray:
    values = np.full(grid.values.shape, np.nan, np.float32)
    height, width = grid.values.shape
    target = {"crs": grid.crs, "transform": grid.transform, "width": width, "height": height}
    for tile in tiles:
        with _opened(tile.path) as raster:
            with WarpedVRT(raster, **target, dtype="float32", nodata=np.nan, resampling=resampling) as warped:
                part = warped.read(1) * np.float32(raster.scales[0]) + np.float32(raster.offsets[0])
            np.copyto(values, part, where=np.isnan(values) & (part >= valid[0]) & (part <= valid[1]))
        if not np.isnan(values).any():
            break
    return values
