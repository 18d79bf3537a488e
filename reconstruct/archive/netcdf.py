"""The optional NetCDF copy of a store, for tools that do not read Zarr."""

from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from reconstruct.archive.variables import BITS


def write_netcdf(store: xr.Dataset, path: Path) -> None:
    """Copy a store chunk by chunk, so that memory does not grow with its size."""
    import dask

    copy = store.drop_encoding()
    encoding: dict[Any, Any] = {name: {"_FillValue": None} for name in store.coords}
    for name, variable in store.data_vars.items():
        chunks = variable.encoding["chunks"]
        copy[name] = copy[name].chunk(dict(zip(variable.dims, chunks, strict=True)))
        encoding[name] = {"zlib": True, "complevel": 1, "shuffle": True, "chunksizes": chunks}
    for name, labels in store.coords.items():
        if labels.dtype.kind in "UO":
            # CF's coordinate variables are numbers; labels are arrays of characters.
            encoding[name] |= {"dtype": "S1"}
    if "time" in store.coords:
        encoding["time"] |= {key: store["time"].encoding[key] for key in ("units", "calendar", "dtype")}
    for name in filter(copy.__contains__, BITS):
        # JSON has no integer widths, but CF wants the masks in the variable's own type.
        copy[name].attrs["flag_masks"] = np.asarray(copy[name].attrs["flag_masks"], copy[name].dtype)
    with dask.config.set(scheduler="synchronous"):
        copy.to_netcdf(path, engine="h5netcdf", encoding=encoding)
