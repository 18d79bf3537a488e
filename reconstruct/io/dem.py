"""Reading rasters, such as a DEM: tiles in any CRS, joined over a window."""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import shapely
from affine import Affine
from rasterio.enums import Resampling
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window

from reconstruct.core.errors import InputError
from reconstruct.core.source import local_file
from reconstruct.io.messages import file_name, naming
from reconstruct.io.raster import Raster
from reconstruct.io.shapes import (
    LAND_M,
    WGS84,
    Bounds,
    bounds_in_degrees,
    describe_bounds,
    transformer,
    turned,
    turns,
)

MAX_CELLS = 150_000_000

_TURNS = (0, 360, -360)


@dataclass(frozen=True)
class Tile:
    """Where a raster file lies. `bounds` are in WGS84."""

    path: str
    crs: Any
    transform: Affine
    corners: Bounds
    bounds: Bounds

    def turned(self, degrees: float) -> "Tile":
        """Write the tile's longitudes a whole turn further east or west."""
        shift = np.array([degrees, 0, degrees, 0])
        tile = replace(self, bounds=tuple(self.bounds + shift))
        if not self.crs.is_geographic:
            return tile
        transform = Affine.translation(degrees, 0) @ self.transform
        return replace(tile, transform=transform, corners=tuple(self.corners + shift))


@contextmanager
def _opened(path: str) -> Iterator[Any]:
    with naming(file_name(path)), warnings.catch_warnings():
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        try:
            with rasterio.open(local_file(path)) as raster:
                yield raster
        except RasterioError:
            raise InputError("it cannot be read as a raster; download it again, or save as GeoTIFF") from None


@lru_cache(maxsize=50_000)
def _tile(path: str, modified_ns: int) -> Tile:
    with _opened(path) as raster:
        if not raster.crs:
            raise InputError("it has no coordinate reference system (CRS); assign one with gdal_edit -a_srs")
        x, y = raster.transform @ np.meshgrid([0, raster.width], [0, raster.height])
        corners = (x.min(), y.min(), x.max(), y.max())
        bounds = bounds_in_degrees(corners, raster.crs)
        if raster.crs.is_geographic:
            bounds = _beside(bounds, corners)
        return Tile(path, raster.crs, raster.transform, corners, bounds)


def _beside(bounds: Bounds, other: Bounds) -> Bounds:
    """Write bounds in the longitudes of others, which a change of datum does not keep."""
    west, south, east, north = bounds
    return west + turns(west, other[0]), south, east + turns(east, other[2]), north


def _cell_height_deg(tile: Tile) -> float:
    size = math.hypot(tile.transform.b, tile.transform.e) * (1 if tile.crs.is_geographic else 9e-6)
    return float(f"{size:.2g}")


class Mosaic:
    """A mosaic of raster tiles, the finest first, which are read only where they are asked for."""

    def __init__(self, paths: Sequence[str]) -> None:
        self.name = file_name(paths[0])
        located = (_tile(path, Path(local_file(path)).stat().st_mtime_ns) for path in paths)
        self._tiles = sorted(located, key=_cell_height_deg)
        self._bounds = np.array([tile.bounds for tile in self._tiles])
        self.crs = self._tiles[0].crs

    @cached_property
    def _extent(self) -> shapely.Geometry:
        """The WGS84 boxes of all the tiles, joined."""
        return shapely.union_all(shapely.box(*self._bounds.T))

    def extent_around(self, lon: float) -> shapely.Geometry:
        """Give the boxes of the tiles within half a turn of a longitude, unbroken at the 180th meridian."""
        if lon - 90 < self._bounds[:, 0].min() and self._bounds[:, 2].max() < lon + 90:
            return self._extent
        copies = shapely.union_all([turned(self._extent, degrees) for degrees in _TURNS])
        return shapely.clip_by_rect(copies, lon - 180, -91, lon + 180, 91)

    def share_of(self, shape: shapely.Geometry) -> float:
        """Tell how much of a WGS84 polygon lies on the tiles."""
        return shape.intersection(self.extent_around(shape.bounds[0])).area / shape.area

    def read_heights(self, bounds: Bounds, max_pixels: int | None = None) -> Raster:
        """Join the tiles of a DEM over some WGS84 bounds, north-up and on the finest tile's own cells.

        The window has a margin of one cell and ends where the tiles do. With `max_pixels`, every n-th cell
        is taken, which keeps the distribution of heights as it is. Those beyond `LAND_M` are nodata.

        Raises
        ------
        InputError
            If no tile touches the bounds, or the window is larger than `MAX_CELLS`.
        """
        with naming(self.name):
            if not (tiles := self._touching(bounds)):
                extents = f"{describe_bounds(self._extent.bounds)}, not {describe_bounds(bounds)}"
                raise InputError(f"the DEM covers {extents}; add the tiles")
            grid = _grid_over(tiles, bounds, max_pixels)
        return replace(grid, values=_joined(tiles, grid, Resampling.nearest, LAND_M))

    def read_onto(self, grid: Raster, *, average: bool = False) -> np.ndarray:
        """Sample the tiles on a grid's cells, or average them over the cells. NaN where they have nothing."""
        resampling = Resampling.average if average else Resampling.nearest
        return _joined(self._touching(grid.bounds), grid, resampling, (-math.inf, math.inf))

    def _touching(self, bounds: Bounds) -> list[Tile]:
        boxes = self._bounds[:, None] + np.outer(_TURNS, (1, 0, 1, 0))
        overlap = (boxes[..., :2] < bounds[2:]) & (boxes[..., 2:] > bounds[:2])
        return [self._tiles[index].turned(_TURNS[turn]) for index, turn in np.argwhere(overlap.all(axis=2))]


def _bounds_in(bounds: Bounds, crs: Any) -> Bounds:
    moved = transformer(WGS84, crs).transform_bounds(*bounds)
    return _beside(moved, bounds) if crs.is_geographic else moved


def _corners_in(tile: Tile, crs: Any) -> Bounds:
    return tile.corners if tile.crs == crs else _bounds_in(tile.bounds, crs)


def _grid_over(tiles: Sequence[Tile], bounds: Bounds, max_pixels: int | None) -> Raster:
    """Lay out an empty raster on the first tile's cells."""
    crs, grid = tiles[0].crs, tiles[0].transform
    covered = np.array([_corners_in(tile, crs) for tile in tiles])
    wanted = _bounds_in(bounds, crs)
    size = np.array([math.hypot(grid.a, grid.d), math.hypot(grid.b, grid.e)])
    origin = np.array([grid.c, grid.f])
    asked, available = ((np.reshape(box, (-1, 2)) - origin) / size for box in (wanted, covered))
    low = np.maximum(np.floor(asked[0]) - 1, np.round(available.min(axis=0)))
    high = np.minimum(np.ceil(asked[1]) + 1, np.round(available.max(axis=0)))
    counts = np.maximum(high - low, 1)
    stride = math.ceil(math.sqrt(counts.prod() / max_pixels)) if max_pixels else 1
    width, height = np.ceil(counts / stride).astype(int)
    if width * height > MAX_CELLS:
        raise InputError(f"{width} x {height} cells are over the limit of {MAX_CELLS:,}; use a coarser DEM")
    west, north = origin + size * (low[0], high[1])
    transform = Affine(size[0] * stride, 0, west, 0, -size[1] * stride, north)
    return Raster(np.broadcast_to(np.float32(np.nan), (height, width)), transform, crs)


def _joined(
    tiles: Sequence[Tile], grid: Raster, resampling: Resampling, valid: tuple[float, float]
) -> np.ndarray:
    """Fill a north-up grid from one tile after another, each read only where it lies and cells are empty."""
    values = np.full(grid.values.shape, np.nan, np.float32)
    height, width = grid.values.shape
    target = {"crs": grid.crs, "transform": grid.transform, "width": width, "height": height}
    for tile in tiles:
        west, south, east, north = _corners_in(tile, grid.crs)
        (left, top), (right, bottom) = ~grid.transform @ (west, north), ~grid.transform @ (east, south)
        rows = slice(*np.clip([top - 2, bottom + 2], 0, height).astype(int))
        columns = slice(*np.clip([left - 2, right + 2], 0, width).astype(int))
        empty = np.isnan(values[rows, columns])
        if not empty.any():
            continue
        with _opened(tile.path) as raster:
            how = {"src_transform": tile.transform, "resampling": resampling}
            with WarpedVRT(raster, **target, **how, dtype="float32", nodata=np.nan) as warped:
                stored = warped.read(1, window=Window.from_slices(rows, columns))
            part = stored * np.float32(raster.scales[0]) + np.float32(raster.offsets[0])
        np.copyto(values[rows, columns], part, where=empty & (part >= valid[0]) & (part <= valid[1]))
    return values
