"""GRIB, through ecCodes, with the names and dates that the CDS gives to the same data in NetCDF."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import eccodes
import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.core.errors import InputError
from reconstruct.io.grids.fields import Fields

#: The keys that tell apart fields of one variable and time. Each that does becomes a dimension.
_FURTHER = ("number", "expver", "level")
_KEYS = ("paramId", "md5GridSection", "validityDate", "validityTime", "offset", "totalLength")
#: In place of 9999, which can be a true value. It is read as any fill value is.
_MISSING = 1e20


@contextmanager
def _held(message: Any) -> Iterator[Any]:
    try:
        yield message
    finally:
        eccodes.codes_release(message)


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except eccodes.CodesInternalError as fault:
        raise ValueError(str(fault)) from fault


def open_grib(file: str) -> xr.Dataset:
    """Describe a file's variables, each dated by the time at which its fields are valid."""
    return _described(file, Path(file).stat().st_mtime_ns).copy()


@lru_cache(maxsize=16)
def _described(file: str, modified_ns: int) -> xr.Dataset:
    dataset, rows, grids, parameters = xr.Dataset(), [], {}, {}
    with _decoding(), Path(file).open("rb") as stream:
        while (message := eccodes.codes_grib_new_from_file(stream)) is not None:
            with _held(message):
                row = {key: eccodes.codes_get(message, key) for key in _KEYS}
                row |= {key: _optional(message, key) for key in _FURTHER}
                if row["md5GridSection"] not in grids:
                    grids[row["md5GridSection"]] = _add_grid(dataset, message)
                if row["paramId"] not in parameters:
                    parameters[row["paramId"]] = _attributes(message)
            rows.append(row | {"grid": grids[row["md5GridSection"]]})
    if not rows:
        raise ValueError("it holds no GRIB message")
    table = pd.DataFrame(rows)
    hours, minutes = np.divmod(table["validityTime"], 100)
    days = pd.to_datetime(table["validityDate"].astype(str), format="%Y%m%d").to_numpy("datetime64[m]")
    table["time"] = days.astype(np.int64) + 60 * hours + minutes
    for parameter, messages in table.groupby("paramId", sort=False):
        try:
            _add_variable(dataset, messages, parameters[parameter])
        except InputError as fault:
            # It is no fault of the file unless this variable is the wanted one.
            grid = {dim: dataset.sizes[dim] for dim in messages["grid"].iloc[0]}
            empty = np.broadcast_to(np.nan, [*grid.values()])
            dataset[parameters[parameter]["name"]] = xr.Variable(grid, empty, {}, {"fault": str(fault)})
    return dataset


def _optional(message: Any, key: str) -> Any:
    return eccodes.codes_get(message, key) if eccodes.codes_is_defined(message, key) else 0


def _attributes(message: Any) -> dict[str, str]:
    name, short, units, step = (
        eccodes.codes_get(message, key) for key in ("cfVarName", "shortName", "units", "stepType")
    )
    return {"name": short if name in ("unknown", "~") else name, "units": units, "GRIB_stepType": step}


def _add_grid(dataset: xr.Dataset, message: Any) -> tuple[str, str]:
    """Add the positions of a grid's points, and return its dimensions. Equal grids get equal names."""
    kind = eccodes.codes_get(message, "gridType")
    if kind.startswith(("reduced", "sh", "unstructured")) or _optional(message, "alternativeRowScanning"):
        raise InputError(
            f"its grid ({kind}) has no plain rows and columns; download it with a `grid` such as [0.25, 0.25]"
        )
    lat, lon = (
        eccodes.codes_get_array(message, key).reshape(-1, _row_length(message)).round(6)
        for key in ("latitudes", "longitudes")
    )
    # GRIB 1 has longitudes from -180, and GRIB 2 from 0.
    lon = lon - 360 * (lon[0, 0] >= 180)
    suffix = hashlib.sha256(lat.tobytes() + lon.tobytes()).hexdigest()[:8]
    dims = (f"row_{suffix}", f"column_{suffix}")
    for name, degrees, across in (("latitude", lat, 1), ("longitude", lon, 0)):
        axis = xr.Variable(dims, degrees, {"standard_name": name})
        if kind.startswith("regular"):
            axis = axis.isel({dims[across ^ _optional(message, "jPointsAreConsecutive")]: 0}).copy()
        dataset.coords[f"{name}_{suffix}"] = axis
    return dims


def _row_length(message: Any) -> int:
    return int(eccodes.codes_get(message, "Nj" if _optional(message, "jPointsAreConsecutive") else "Ni"))


def _add_variable(dataset: xr.Dataset, messages: pd.DataFrame, attributes: dict[str, str]) -> None:
    name, grids = attributes["name"], messages["grid"].unique()
    if len(grids) > 1:
        raise InputError(f"its {name} lies on several grids; keep each area in its own file")
    further = [key for key in _FURTHER if messages[key].nunique() > 1 and not messages["time"].is_unique]
    if len(twice := messages["time"][messages.duplicated([*further, "time"])]):
        raise InputError(
            f"it has two fields of {name} for {np.datetime64(int(twice.iloc[0]), 'm')}; "
            "keep one download of each time, and of forecasts one step"
        )
    axes = {}
    for key in (*further, "time"):
        labels, position = np.unique(messages[key], return_inverse=True)
        # Variables that have the same labels share a dimension, so that they can be combined.
        names = (key, *(f"{key}_{other}" for other in (*dataset.data_vars, name)))
        shared = (dim for dim in names if dim in dataset and np.array_equal(dataset[dim], labels))
        dim = next(shared, names[-1] if key in dataset else key)
        dataset.coords[dim] = (dim, labels, {"units": "minutes since 1970-01-01"} if key == "time" else {})
        axes[dim] = position
    places = np.full([*(dataset.sizes[dim] for dim in axes), 2], -1)
    places[tuple(axes.values())] = messages[["offset", "totalLength"]]
    fields = Fields(xr.Variable([*axes, "bytes"], places), _read)
    sizes = {dim: dataset.sizes[dim] for dim in grids[0]}
    # A field is packed as a whole, so it is one chunk.
    dataset[name] = fields.variable(sizes, np.float64, attributes, (1, *sizes.values()))


def _read(file: str, places: np.ndarray, cells: np.ndarray) -> np.ndarray:
    values = np.empty((len(places), len(cells)))
    with _decoding(), Path(file).open("rb") as stream:
        for field, (offset, length) in enumerate(places):
            stream.seek(offset)
            with _held(eccodes.codes_new_from_message(stream.read(length))) as message:
                eccodes.codes_set(message, "missingValue", _MISSING)
                values[field] = eccodes.codes_get_values(message)[cells @ (_row_length(message), 1)]
    return values
