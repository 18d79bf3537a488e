"""Basins, datasets and tables as states, for the cache and for saved models."""

from dataclasses import fields
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from reconstruct.core.basin import Bands, Basin, Glacier
from reconstruct.core.state import State

if TYPE_CHECKING:
    import xarray as xr


def _array_state(values: np.ndarray) -> State:
    if values.dtype.kind in "OU":
        return {"dtype": values.dtype.str, "values": values.tolist()}
    return {
        "dtype": values.dtype.str,
        "values": values.view(np.int64) if values.dtype.kind in "Mm" else values,
    }


def _array_from(saved: State) -> np.ndarray:
    return np.asarray(saved["values"], object if saved["dtype"] == "|O" else None).astype(
        saved["dtype"], copy=False
    )


def dataset_state(dataset: "xr.Dataset") -> State:
    """Turn a dataset into a state.

    >>> import xarray as xr
    >>> rain = xr.Dataset({"pr": ("time", [1.0], {"units": "mm/day"})}, {"time": pd.to_datetime(["2000"])})
    >>> dataset_from(dataset_state(rain)).identical(rain)
    True
    """

    def states(variables: Any) -> State:
        return {
            name: {"dims": variable.dims, "attrs": variable.attrs, **_array_state(variable.to_numpy())}
            for name, variable in variables.items()
        }

    return {"data": states(dataset.data_vars), "coords": states(dataset.coords), "attrs": dataset.attrs}


def dataset_from(saved: State) -> "xr.Dataset":
    """Invert `dataset_state`."""
    import xarray as xr

    def variables(states: State) -> dict[str, Any]:
        return {name: (one["dims"], _array_from(one), one["attrs"]) for name, one in states.items()}

    return xr.Dataset(variables(saved["data"]), variables(saved["coords"]), saved["attrs"])


def frame_state(table: pd.DataFrame) -> State:
    """Turn a table's columns, but not its index, into a state."""
    return {str(name): _array_state(column.to_numpy()) for name, column in table.items()}


def frame_from(saved: State) -> pd.DataFrame:
    """Invert `frame_state`."""
    return pd.DataFrame({name: _array_from(column) for name, column in saved.items()})


def _fields(value: Any) -> State:
    return {field.name: getattr(value, field.name) for field in fields(value)}


def basin_state(basin: Basin) -> State:
    """Turn a basin into a state."""
    return _fields(basin) | {
        "bands": _fields(basin.bands),
        "glacier": basin.glacier and _fields(basin.glacier),
        "geometry": None if basin.geometry is None else np.frombuffer(basin.geometry.wkb, np.uint8),
    }


def basin_from(saved: State) -> Basin:
    """Invert `basin_state`, after the state has been saved and loaded."""
    import shapely

    ice = saved["glacier"]
    if ice:
        by_year = ("other_areas_km2", "mass_balance_mm")
        ice = Glacier(**ice | {name: {int(year): x for year, x in ice[name].items()} for name in by_year})
    restored = {
        "bands": Bands(**saved["bands"]),
        "glacier": ice,
        "geometry": None if saved["geometry"] is None else shapely.from_wkb(saved["geometry"].tobytes()),
        "outlet": saved["outlet"] and tuple(saved["outlet"]),
    }
    return Basin(**saved | restored)
