"""GeoTIFF weather, through rasterio: a band for each time, a band for each variable, or both."""

import math
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import xarray as xr
from rasterio.errors import NotGeoreferencedWarning
from rasterio.io import DatasetReader
from rasterio.windows import Window

from reconstruct.core.errors import InputError
from reconstruct.io.grids.fields import Fields
from reconstruct.io.grids.labels import DATE
from reconstruct.io.grids.products import UNNAMED, is_known_name

#: One read takes all bands of a window, since they may be interleaved, and at most so many values.
_WINDOW_VALUES = 2**25


class _Stack(DatasetReader):
    """rasterio lists all bands anew for each that it reads, which takes minutes for a century of days."""

    @property
    def indexes(self) -> range:
        return range(1, self.count + 1)


@contextmanager
def _opened(file: str) -> Iterator[Any]:
    # Listing a folder of thousands of days would take longer than reading each.
    with (
        warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
        rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="TRUE"),
    ):
        with Path(file).open("rb") as stream:
            prefix = "/vsigzip/" if stream.read(2) == b"\x1f\x8b" else ""
        with _Stack(prefix + file, driver="GTiff") as raster:
            yield raster


def open_geotiff(file: str) -> xr.Dataset:
    """Describe a file's variables. Their time coordinates hold the labels of their bands."""
    with _opened(file) as raster:
        variables, (rows, columns) = _coordinates(raster)
        labels, tags = [label or "" for label in raster.descriptions], raster.tags()
        side = max(math.isqrt(_WINDOW_VALUES // raster.count), 16)
        groups = _by_variable(labels)
        # Variables that have the same dates share a dimension, so that they can be combined.
        dates = [[DATE.findall(labels[band - 1]) for band in bands] for bands in groups.values()]
        alike = all(other == dates[0] for other in dates)
        for name, bands in groups.items():
            time = "time" if alike else f"time_{name}"
            variables.setdefault(time, _time(raster, time, bands, labels, tags))
            fields = Fields(xr.Variable([time, "band"], np.array(bands)[:, None]), _read)
            chunks = (len(bands), min(side, raster.height), min(side, raster.width))
            sizes = {rows: raster.height, columns: raster.width}
            variables[name] = fields.variable(
                sizes, raster.dtypes[0], _attributes(raster, bands, tags), chunks
            )
    return xr.Dataset(coords=xr.Coordinates(variables, indexes={}))


def _coordinates(raster: Any) -> tuple[dict[str, xr.Variable], tuple[str, str]]:
    """Give the centres and edges of the cells with their CRS, and the dimensions of rows and columns."""
    grid = raster.transform
    if grid.is_identity or grid.b or grid.d:
        raise InputError(
            "its cells have no position, or are rotated; georeference it, or warp it with gdalwarp"
        )
    is_degrees = raster.crs and raster.crs.is_geographic and "ob_tran" not in raster.crs.to_wkt()
    dims = ("lat", "lon") if is_degrees else ("y", "x")
    variables = {"crs": xr.Variable((), 0, {"crs_wkt": raster.crs.to_wkt()})} if raster.crs else {}
    for dim, start, step, count in zip(dims, (grid.f, grid.c), (grid.e, grid.a), raster.shape, strict=True):
        edges = start + step * (np.arange(count)[:, None] + np.array([0, 1]))
        variables[dim] = xr.Variable(dim, edges.mean(axis=1), {"bounds": f"{dim}_bounds"})
        variables[f"{dim}_bounds"] = xr.Variable((dim, "edge"), edges)
    return variables, dims


def _by_variable(labels: list[str]) -> dict[str, list[int]]:
    """Group the bands, from 1, by what their labels say besides a date or a count.

    >>> _by_variable(["20010101_tmin", "20010101_tmax", "20010102_tmin"]), _by_variable(["Day 1", "Day 2"])
    ({'tmin': [1, 3], 'tmax': [2]}, {'unnamed': [1, 2]})
    """
    names = [DATE.sub("", label).strip("_-. ") for label in labels]
    uncounted = [re.sub(r"^\d+_|[-_. ]?\d+$", "", name) for name in names]
    if len(set(uncounted)) < len(set(names)):
        names = uncounted
    bands = defaultdict(list)
    # Dates in another order than year, month and day leave each band a name of its own.
    lone = len({re.sub(r"[\W\d_]", "", name) for name in names}) == 1
    for band, name in enumerate(names, 1):
        bands[(names[0] if is_known_name(names[0]) else UNNAMED) if lone else name or UNNAMED].append(band)
    return dict(bands)


def _time(raster: Any, dim: str, bands: list[int], labels: list[str], tags: dict[str, str]) -> xr.Variable:
    """Give the bands' times if GDAL kept them from a NetCDF file, and else their labels."""
    if "time#units" in tags and "NETCDF_DIM_time" in raster.tags(1):
        attributes = {key: tags[f"time#{key}"] for key in ("units", "calendar") if f"time#{key}" in tags}
        return xr.Variable(dim, [float(raster.tags(band)["NETCDF_DIM_time"]) for band in bands], attributes)
    return xr.Variable(dim, np.array([labels[band - 1] for band in bands], str))


def _attributes(raster: Any, bands: list[int], tags: dict[str, str]) -> dict[str, Any]:
    first, scales, offsets = bands[0] - 1, raster.scales, raster.offsets
    if len({(scales[band - 1], offsets[band - 1]) for band in bands}) > 1:
        raise InputError("its bands differ in scale or offset; apply them with gdal_translate -unscale")
    stated = {key.lower(): value for key, value in (tags | raster.tags(bands[0])).items()}
    attributes = {"units": raster.units[first] or stated.get("units") or stated.get("unit") or ""}
    if (scales[first], offsets[first]) != (1, 0):
        attributes |= {"scale_factor": scales[first], "add_offset": offsets[first]}
    return attributes if raster.nodata is None else attributes | {"_FillValue": raster.nodata}


def _read(file: str, places: np.ndarray, cells: np.ndarray) -> np.ndarray:
    low, high = cells.min(axis=0), cells.max(axis=0) + 1
    with _opened(file) as raster:
        window = Window.from_slices(*zip(low.tolist(), high.tolist(), strict=True))
        return raster.read(places[:, 0].tolist(), window=window)[:, *(cells - low).T]
