"""Where the cells of a grid lie: regular, uneven, projected, rotated or curvilinear."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import shapely
import xarray as xr

from reconstruct.core.errors import InputError
from reconstruct.io.shapes import (
    WGS84,
    Bounds,
    bounds_in_degrees,
    near_longitude,
    reproject,
    transformer,
    turns,
)

MAX_CELLS_IN_A_BASIN = 1_000_000

_NAMES = {
    "lon": ("lon", "longitude", "long", "nav_lon", "xlong"),
    "lat": ("lat", "latitude", "nav_lat", "xlat"),
    "x": ("x", "e", "rlon", "easting", "xc", "chx", "projection_x_coordinate", "grid_longitude"),
    "y": ("y", "n", "rlat", "northing", "yc", "chy", "projection_y_coordinate", "grid_latitude"),
}
_UNITS = {"lon": "degrees_east", "lat": "degrees_north"}


@dataclass(frozen=True, eq=False)
class Cells:
    """Grid cells: their (cell, 2) rows and columns, and their outlines in WGS84."""

    index: np.ndarray
    outline: np.ndarray

    def take(self, which: np.ndarray) -> "Cells":
        return Cells(self.index[which], self.outline[which])


@dataclass(frozen=True, eq=False)
class Grid:
    """A grid on the dimensions `dims`, rows first.

    `x` and `y` are each column's and row's (low, high) edges, in `crs` or else in degrees. On a
    curvilinear grid they are the longitudes and latitudes of the corners, (row + 1, column + 1).
    """

    dims: tuple[str, str]
    x: np.ndarray
    y: np.ndarray
    crs: str | None = None
    curvilinear: bool = False

    @cached_property
    def key(self) -> str:
        """Text that is equal for equal grids."""
        return hashlib.sha256(repr((self.x.shape, self.crs)).encode() + self.x.data + self.y.data).hexdigest()

    @property
    def is_point(self) -> bool:
        """Whether this is a lone cell of unknown size."""
        return self.x.size == self.y.size == 2 and self.x.min() == self.x.max()

    @property
    def bounds(self) -> Bounds:
        """West, south, east and north, in degrees."""
        bounds = (self.x.min(), self.y.min(), self.x.max(), self.y.max())
        return bounds_in_degrees(bounds, self.crs) if self.crs else bounds

    def cells_in(self, bounds: Bounds) -> Cells:
        """Find the cells that reach into a box. Their outlines use the box's range of longitudes."""
        if self.curvilinear:
            return self._curvilinear_cells(bounds)
        middle = (bounds[0] + bounds[2]) / 2
        if self.crs:
            to_degrees = transformer(self.crs, WGS84)
            west, south, east, north = to_degrees.transform_bounds(*bounds, direction="INVERSE")
            x = self.x
        else:
            west, south, east, north = bounds
            x = np.round(self.x + turns(self.x.mean(axis=1, keepdims=True), middle), 9)
        columns = np.flatnonzero((x[:, 1] > west) & (x[:, 0] < east))
        # Some global grids repeat their first column at the end.
        columns = columns[np.unique(x[columns, 0], return_index=True)[1]]
        rows = np.flatnonzero((self.y[:, 1] > south) & (self.y[:, 0] < north))
        _check_count(len(rows) * len(columns))
        row, column = (index.ravel() for index in np.meshgrid(rows, columns, indexing="ij"))
        outline = shapely.box(x[column, 0], self.y[row, 0], x[column, 1], self.y[row, 1])
        if self.crs:
            outline = reproject(shapely.segmentize(outline, np.ptp(x[0]) / 3.5), self.crs, WGS84)
            outline = near_longitude(outline, middle)
        return Cells(np.column_stack([row, column]), outline)

    def _curvilinear_cells(self, bounds: Bounds) -> Cells:
        west, south, east, north = bounds
        lat = _corners_of_cells(self.y)
        row, column = np.nonzero((np.maximum.reduce(lat) > south) & (np.minimum.reduce(lat) < north))
        y = np.column_stack([corner[row, column] for corner in lat])
        x = np.column_stack([corner[row, column] for corner in _corners_of_cells(self.x)])
        x += turns(x, x[:, :1])
        x += turns(x[:, :1], (west + east) / 2)
        near = (x.max(axis=1) > west) & (x.min(axis=1) < east)
        _check_count(int(near.sum()))
        corners = np.stack([x[near], y[near]], axis=-1)
        return Cells(np.column_stack([row, column])[near], shapely.polygons(corners))


def _check_count(cells: int) -> None:
    if cells > MAX_CELLS_IN_A_BASIN:
        raise InputError(
            f"{cells:,} grid cells lie around it, and the limit is {MAX_CELLS_IN_A_BASIN:,}; coarsen the grid"
        )


def _corners_of_cells(corners: np.ndarray) -> list[np.ndarray]:
    return [corners[:-1, :-1], corners[:-1, 1:], corners[1:, 1:], corners[1:, :-1]]


def find_grid(dataset: xr.Dataset, name: str, crs: str | None = None) -> Grid | None:
    """Find the grid on which a variable lies, or None if it has no two horizontal dimensions."""
    dims = set(dataset.variables[name].dims)
    lon, lat, x, y = (_coordinate(dataset, role, dims) for role in _NAMES)
    if lon is not None and lat is not None:
        if lon.ndim == lat.ndim == 1 and lon.dims != lat.dims:
            return _on_axes(dataset, lon, lat, None)
        if lon.ndim == lat.ndim == 2 and min(lon.shape) > 1 and crs is None:
            return _curvilinear(lon, lat.transpose(*lon.dims))
    if x is None or y is None or x.ndim != 1 or y.ndim != 1 or x.dims == y.dims:
        return None
    return _on_axes(dataset, x, y, _projection(dataset, name, crs))


def _coordinate(dataset: xr.Dataset, role: str, dims: set[Any]) -> xr.Variable | None:
    usable = {str(key): axis for key, axis in dataset.variables.items() if axis.dims and {*axis.dims} <= dims}
    for key, axis in usable.items():
        if {key.lower(), axis.attrs.get("standard_name")} & set(_NAMES[role]):
            return axis
    for key, axis in usable.items():
        # Rotated coordinates are sometimes labelled as if they were true ones.
        if role in _UNITS and axis.attrs.get("units") == _UNITS[role] and key not in ("rlon", "rlat"):
            return axis
    return None


def _projection(dataset: xr.Dataset, name: str, given: str | None) -> str | None:
    """Return the CRS of x and y as WKT, or None if they are longitude and latitude."""
    from pyproj import CRS
    from pyproj.exceptions import CRSError

    named = (dataset.variables[name].attrs.get("grid_mapping"), "spatial_ref", "crs")
    mapping = next((dataset.variables[key].attrs for key in named if key in dataset.variables), {})
    try:
        crs = CRS.from_user_input(given) if given else CRS.from_cf(dict(mapping))
    except (CRSError, KeyError) as fault:
        problem = f"`crs` {given!r} is unknown" if given else "its grid has no latitudes and no usable CRS"
        raise InputError(f"{problem}; set `crs` to a code such as EPSG:2056") from fault
    return None if crs.is_geographic and not crs.is_derived else crs.to_wkt()


def _numbers(variable: xr.Variable) -> np.ndarray:
    """Read coordinates so that single and double precision copies of one grid are equal."""
    values = variable.to_numpy()
    if not np.isfinite(values).all():
        raise InputError("its coordinates have missing values; cut the grid to where they are known")
    if values.dtype == np.float32 and values.ndim == 1:
        values = values.astype(str)
    return np.round(values.astype(np.float64) * variable.attrs.get("scale_factor", 1.0), 9)


def _on_axes(dataset: xr.Dataset, x: xr.Variable, y: xr.Variable, crs: str | None) -> Grid:
    x_edges, y_edges = _edges(dataset, x, periodic=crs is None), _edges(dataset, y, periodic=False)
    # A lone row or column is as wide as the other axis' cells.
    for edges, other in ((x_edges, y_edges), (y_edges, x_edges)):
        if edges.min() == edges.max():
            edges += np.ptp(other[0]) * np.array([-0.5, 0.5])
    if crs is None and np.abs(y_edges.mean(axis=1)).max() > 90.001:
        raise InputError("its latitudes pass 90 degrees; if they are projected, name them y and set `crs`")
    if crs and str(x.attrs.get("units")).startswith(("km", "kilomet")):
        from pyproj import CRS

        scale = 1000 / CRS(crs).axis_info[0].unit_conversion_factor
        x_edges, y_edges = x_edges * scale, y_edges * scale
    return Grid((str(y.dims[0]), str(x.dims[0])), x_edges, y_edges if crs else y_edges.clip(-90, 90), crs)


def _edges(dataset: xr.Dataset, axis: xr.Variable, periodic: bool) -> np.ndarray:
    centres = _numbers(axis)
    bounds = dataset.variables.get(axis.attrs.get("bounds"))
    if bounds is not None and bounds.shape == (len(centres), 2):
        edges = _numbers(bounds)
        return np.sort(edges + turns(edges, centres[:, None]) if periodic else edges, axis=1)
    if len(centres) == 1:
        return np.repeat(centres, 2)[None]
    centres = np.unwrap(centres, period=360) if periodic else centres
    order = np.argsort(centres)
    gaps = np.diff(centres[order])
    below, above = np.append(gaps[0], gaps), np.append(gaps, gaps[-1])
    # A cell beside a hole in the axis does not reach into the hole.
    below, above = np.where(below > 1.9 * above, above, below), np.where(above > 1.9 * below, below, above)
    edges = np.empty((len(centres), 2))
    edges[order] = np.column_stack([centres[order] - below / 2, centres[order] + above / 2])
    return np.round(edges, 9)


def _curvilinear(lon: xr.Variable, lat: xr.Variable) -> Grid:
    def corners(centres: np.ndarray) -> np.ndarray:
        padded = np.pad(centres, 1, mode="reflect", reflect_type="odd")
        return np.ascontiguousarray(np.add.reduce(_corners_of_cells(padded)) / 4)

    east = np.unwrap(np.unwrap(_numbers(lon), period=360, axis=1), period=360, axis=0)
    return Grid((str(lon.dims[0]), str(lon.dims[1])), corners(east), corners(_numbers(lat)), curvilinear=True)
