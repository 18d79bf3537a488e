"""A raster in memory, with the true positions, areas and slopes of its cells in any CRS."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import shapely
from affine import Affine
from exactextract import exact_extract
from exactextract.feature import JSONFeature, JSONFeatureSource
from exactextract.raster import NumPyRasterSource
from pyproj import Geod

from reconstruct.io.shapes import WGS84, Bounds, near_longitude, reproject, transformer

_LATTICE = 33


class Coverage(NamedTuple):
    """The flat indices of the cells that a polygon touches, and the exact share of each under it."""

    cells: np.ndarray
    share: np.ndarray


@dataclass(frozen=True, eq=False)
class Raster:
    """A raster in memory: float32 `values` with NaN for nodata, placed by an affine `transform` in `crs`."""

    values: np.ndarray
    transform: Affine
    crs: Any

    @cached_property
    def _lattice(self) -> dict[str, np.ndarray]:
        """Positions, and metres east and north for each column and row, at points spread over the raster."""
        rows, columns = np.meshgrid(*(np.linspace(0, n, _LATTICE) for n in self.values.shape), indexing="ij")
        to_degrees = transformer(self.crs, WGS84).transform
        transform: Any = self.transform  # Its annotations allow no arrays.
        lon, lat = to_degrees(*transform @ (columns, rows))
        fields = {"lon": np.unwrap(np.unwrap(lon, period=360, axis=0), period=360, axis=1), "lat": lat}
        for axis, (across, down) in (("column", (1e-3, 0)), ("row", (0, 1e-3))):
            beside = to_degrees(*transform @ (columns + across, rows + down))
            azimuth, _, metres = Geod(ellps="WGS84").inv(lon, lat, *beside)
            fields[f"east_by_{axis}"] = 1e3 * metres * np.sin(np.radians(azimuth))
            fields[f"north_by_{axis}"] = 1e3 * metres * np.cos(np.radians(azimuth))
        fields["area"] = fields["east_by_column"] * fields["north_by_row"]
        fields["area"] -= fields["east_by_row"] * fields["north_by_column"]
        return fields

    def _spread(self, name: str, dtype: type = np.float64) -> np.ndarray:
        """Interpolate a field of the lattice to the centre of every cell."""
        down, across = map(_interpolation, self.values.shape)
        return (down @ self._lattice[name]).astype(dtype) @ across.T.astype(dtype)

    @property
    def bounds(self) -> Bounds:
        """The extent in WGS84."""
        lon, lat = self._lattice["lon"], self._lattice["lat"]
        return lon.min(), lat.min(), lon.max(), lat.max()

    def equals(self, other: "Raster") -> bool:
        return self.transform == other.transform and np.array_equal(self.values, other.values, equal_nan=True)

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
        east = (by_column * north_row - by_row * north_column) / area
        return east, (by_row * east_column - by_column * east_row) / area

    def coverages(self, shapes: np.ndarray | list[shapely.Geometry]) -> list[Coverage]:
        """Find the cells under each of some WGS84 polygons."""
        height, width = self.values.shape
        moved = reproject(shapely.segmentize(shapes, 0.01), WGS84, self.crs)
        if self.crs.is_geographic:
            moved = near_longitude(moved, (self.transform @ (width / 2, height / 2))[0])
        # In units of cells, with rows counted from the bottom, every raster is north-up.
        to_cells = Affine(1, 0, 0, 0, -1, height) @ ~self.transform
        outlines = shapely.transform(moved, lambda x, y: to_cells @ (x, y), interleaved=False)
        features = _Outlines(shapely.to_wkb(outlines))
        cells = NumPyRasterSource(np.zeros((height, width), np.int8), 0, 0, width, height)
        ids, shares = "cell_id", "coverage"
        results = (feature["properties"] for feature in exact_extract(cells, features, [ids, shares]))
        return [Coverage(np.asarray(row[ids], np.int64), np.asarray(row[shares], float)) for row in results]


def _interpolation(cells: int) -> np.ndarray:
    """Return the (cell, lattice point) weights that interpolate linearly along one axis."""
    centres = (np.arange(cells)[:, None] + 0.5) / cells * (_LATTICE - 1)
    return np.maximum(1 - np.abs(centres - np.arange(_LATTICE)), 0)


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
