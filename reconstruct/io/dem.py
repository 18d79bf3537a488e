"""Rasters of terrain: tiles joined over a window, with true positions, areas and slopes in any CRS."""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import shapely
from affine import Affine
from exactextract import exact_extract
from exactextract.feature import JSONFeature, JSONFeatureSource
from exactextract.raster import NumPyRasterSource
from pyproj import Geod
from rasterio.enums import Resampling
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.vrt import WarpedVRT

from reconstruct.core.errors import InputError
from reconstruct.core.source import local_file
from reconstruct.io.sheets import naming, short_name
from reconstruct.io.vectors import WGS84, Bounds, reproject, transformer

#: Heights outside the range of the Earth's land are undeclared nodata.
LAND_M = (-500.0, 9000.0)
MAX_CELLS = 150_000_000

_LATTICE = 33


@dataclass(frozen=True, eq=False)
class Raster:
    """float32 `values` with NaN for nodata, on cells placed by an affine `transform` in `crs`."""

    values: np.ndarray
    transform: Affine
    crs: Any

    @cached_property
    def _lattice(self) -> dict[str, np.ndarray]:
        """Positions, and metres east and north for each column and row, at points spread over the raster."""
        rows, columns = np.meshgrid(*(np.linspace(0, n, _LATTICE) for n in self.values.shape), indexing="ij")
        to_degrees = transformer(self.crs, WGS84).transform
        lon, lat = to_degrees(*_apply(self.transform, columns, rows))
        fields = {"lon": lon, "lat": lat}
        for axis, (across, down) in (("column", (1e-3, 0)), ("row", (0, 1e-3))):
            beside = to_degrees(*_apply(self.transform, columns + across, rows + down))
            azimuth, _, metres = Geod(ellps="WGS84").inv(lon, lat, *beside)
            fields[f"east_by_{axis}"] = 1e3 * metres * np.sin(np.radians(azimuth))
            fields[f"north_by_{axis}"] = 1e3 * metres * np.cos(np.radians(azimuth))
        fields["area"] = (
            fields["east_by_column"] * fields["north_by_row"]
            - fields["east_by_row"] * fields["north_by_column"]
        )
        return fields

    def _spread(self, name: str, dtype: type = np.float64) -> np.ndarray:
        """Interpolate a field of the lattice to the centre of every cell."""
        down, across = (
            np.maximum(
                1 - np.abs((np.arange(n)[:, None] + 0.5) / n * (_LATTICE - 1) - np.arange(_LATTICE)), 0
            )
            for n in self.values.shape
        )
        return (down @ self._lattice[name]).astype(dtype) @ across.T.astype(dtype)

    def cell_areas_m2(self) -> np.ndarray:
        """The true area of each cell."""
        return np.abs(self._spread("area"))

    def lon_lat(self) -> tuple[np.ndarray, np.ndarray]:
        """The WGS84 position of each cell's centre."""
        return self._spread("lon"), self._spread("lat")

    def gradient(self) -> tuple[np.ndarray, np.ndarray]:
        """The rise for each metre towards true east and true north, NaN beside nodata."""
        if min(self.values.shape) < 2:
            return np.zeros_like(self.values), np.zeros_like(self.values)
        by_row, by_column = np.gradient(self.values)
        names = ("east_by_column", "east_by_row", "north_by_column", "north_by_row", "area")
        east_column, east_row, north_column, north_row, area = (self._spread(n, np.float32) for n in names)
        return (
            (by_column * north_row - by_row * north_column) / area,
            (by_row * east_column - by_column * east_row) / area,
        )

    def coverage(self, shape: shapely.Geometry) -> tuple[np.ndarray, np.ndarray]:
        """Return the flat indices of the cells that a WGS84 polygon touches, and the exact share of each."""
        return self.coverages(np.array([shape]))[0]

    def coverages(self, shapes: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Find the `coverage` of many polygons at once."""
        height, width = self.values.shape
        placed = reproject(shapely.segmentize(shapes, 0.01), WGS84, self.crs)
        # In units of cells, with rows counted from the bottom, every raster is north-up.
        to_cells = Affine(1, 0, 0, 0, -1, height) @ ~self.transform
        outlines = shapely.transform(placed, partial(_apply, to_cells), interleaved=False)
        features = _Outlines(shapely.to_wkb(outlines))
        cells = NumPyRasterSource(np.zeros((height, width), np.int8), 0, 0, width, height)
        found = (feature["properties"] for feature in exact_extract(cells, features, ["cell_id", "coverage"]))
        return [(np.asarray(one["cell_id"], np.int64), np.asarray(one["coverage"], float)) for one in found]


class _Outline(JSONFeature):
    """A polygon in WKB, which exactextract takes in far faster than GeoJSON."""

    def __init__(self, wkb: bytes) -> None:
        super().__init__()
        self._wkb = wkb

    def geometry(self) -> bytes:
        return self._wkb


class _Outlines(JSONFeatureSource):
    def __iter__(self) -> Iterator[_Outline]:
        return map(_Outline, self.src)


def _apply(transform: Affine, x: Any, y: Any) -> tuple[Any, Any]:
    return transform @ (x, y)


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
    with naming(short_name(path)), warnings.catch_warnings():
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
    name = short_name(paths[0])
    if not tiles:
        extent = shapely.total_bounds([shapely.box(*tile.bounds) for tile in everywhere])
        raise InputError(f"{name}: the DEM covers {_extent(extent)}, not {_extent(bounds)}; add the tiles")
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
    lon, lat = grid._lattice["lon"], grid._lattice["lat"]
    tiles = _touching(tiles_of(paths), (lon.min(), lat.min(), lon.max(), lat.max()))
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


def _extent(bounds: Sequence[float]) -> str:
    return "longitudes {0:.2f} to {2:.2f} and latitudes {1:.2f} to {3:.2f}".format(*bounds)
