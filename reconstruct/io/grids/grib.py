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
#: In place of 9999, which can be a true value.
_MISSING = 1e20
_DAY = 1440
#: The minutes in each of GRIB's units of time, by its code.
_MINUTES = {0: 1, 1: 60, 2: _DAY, 10: 180, 11: 360, 12: 720}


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
                row |= {key: _optional(message, key) for key in _FURTHER} | {"window": _window(message)}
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


def _window(message: Any) -> int:
    """Give the minutes over which a field was summed or otherwise gathered. They end when it is valid."""
    if eccodes.codes_get(message, "stepType") not in ("accum", "avg", "min", "max"):
        return 0
    start, end, unit = (eccodes.codes_get(message, key, int) for key in ("startStep", "endStep", "stepUnits"))
    return (end - start) * _MINUTES.get(unit, 0)


def _own_windows(messages: pd.DataFrame, further: list[str], attributes: dict[str, Any]) -> pd.DataFrame:
    """Take from each total the one before it in its forecast, whose place goes in two further columns.

    Totals that run from midnight through one day stay as they are, as they do in ERA5-Land's NetCDF.
    """
    messages = messages.assign(start=messages["time"] - messages["window"]).sort_values("time")
    earlier = messages.groupby([*further, "start"])[["offset", "totalLength", "window"]].shift(fill_value=0)
    if (messages["start"] % _DAY == 0).all() and messages["window"].max() <= _DAY:
        earlier *= 0
    elif earlier["window"].any():
        messages["window"] -= earlier["window"]
        if attributes["GRIB_stepType"] != "accum" or messages["window"].nunique() > 1:
            raise InputError(
                f"its fields of {attributes['name']} cover overlapping times; keep those of one length"
            )
    if messages["window"].min() > _DAY:
        messages["time"] -= messages["window"]
    return messages.assign(earlier_offset=earlier["offset"], earlier_length=earlier["totalLength"])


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


def _add_variable(dataset: xr.Dataset, messages: pd.DataFrame, attributes: dict[str, Any]) -> None:
    name, grids = attributes["name"], messages["grid"].unique()
    if len(grids) > 1:
        raise InputError(f"its {name} lies on several grids; keep each area in its own file")
    further = [key for key in _FURTHER if messages[key].nunique() > 1 and not messages["time"].is_unique]
    if len(twice := messages["time"][messages.duplicated([*further, "time"])]):
        raise InputError(
            f"it has two fields of {name} for {np.datetime64(int(twice.iloc[0]), 'm')}; "
            "keep one download of each time, and of forecasts one step"
        )
    messages = _own_windows(messages, further, attributes)
    if len(windows := messages["window"].unique()) == 1 and windows[0] / 60 in (2, 3, 4, 6, 8, 12, 24):
        attributes = attributes | {"window_hours": int(windows[0]) // 60}
    axes = {}
    for key in (*further, "time"):
        labels, position = np.unique(messages[key], return_inverse=True)
        # Variables that have the same labels share a dimension, so that they can be combined.
        names = (key, *(f"{key}_{other}" for other in (*dataset.data_vars, name)))
        shared = (dim for dim in names if dim in dataset and np.array_equal(dataset[dim], labels))
        dim = next(shared, names[-1] if key in dataset else key)
        dataset.coords[dim] = (dim, labels, {"units": "minutes since 1970-01-01"} if key == "time" else {})
        axes[dim] = position
    places = np.full([*(dataset.sizes[dim] for dim in axes), 4], -1)
    places[tuple(axes.values())] = messages[["offset", "totalLength", "earlier_offset", "earlier_length"]]
    fields = Fields(xr.Variable([*axes, "bytes"], places), _read)
    sizes = {dim: dataset.sizes[dim] for dim in grids[0]}
    # A field is packed as a whole, so it is one chunk.
    dataset[name] = fields.variable(sizes, np.float64, attributes, (1, *sizes.values()))


def _read(file: str, places: np.ndarray, cells: np.ndarray) -> np.ndarray:
    values = np.empty((len(places), len(cells)))
    with _decoding(), Path(file).open("rb") as stream:

        def decoded(offset: int, length: int) -> np.ndarray:
            stream.seek(offset)
            with _held(eccodes.codes_new_from_message(stream.read(length))) as message:
                eccodes.codes_set(message, "missingValue", _MISSING)
                stored = eccodes.codes_get_values(message)[cells @ (_row_length(message), 1)]
            return np.where(stored == _MISSING, np.nan, stored)

        for field, place in enumerate(places):
            values[field] = decoded(*place[:2]) - (decoded(*place[2:]) if place[3] else 0)
    return values
