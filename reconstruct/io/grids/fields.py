"""Files that hold a grid as separate fields, one for each time: GRIB's messages and a GeoTIFF's bands."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import xarray as xr

#: ``read(file, places, cells)``: the stored (field, cell) values. `places` is (field, any), and `cells` is
#: (cell, 2) rows and columns.
FieldReader = Callable[[str, np.ndarray, np.ndarray], np.ndarray]


class Fields:
    """Where each field of a variable lies in its file, and the function that reads it from there.

    Parameters
    ----------
    places : xarray.Variable
        On the variable's dimensions other than the grid's, and a last one that `read` alone knows the
        meaning of. It is negative for a field that the file lacks.
    """

    def __init__(self, places: xr.Variable, read: FieldReader) -> None:
        self.places, self._read = places, read

    def variable(
        self, grid: Mapping[str, int], dtype: Any, attributes: Mapping[str, Any], chunks: tuple[int, ...]
    ) -> xr.Variable:
        """Make a variable that has the right shape and no values, and these fields in its encoding."""
        sizes = {**{str(dim): self.places.sizes[dim] for dim in self.places.dims[:-1]}, **grid}
        encoding = {"fields": self, "chunksizes": (*[1] * len(sizes), *chunks)[-len(sizes) :]}
        return xr.Variable(
            sizes, np.broadcast_to(np.zeros((), dtype), [*sizes.values()]), attributes, encoding
        )

    def read(
        self, file: str, chosen: Mapping[str, int | slice], order: list[str], cells: np.ndarray
    ) -> np.ndarray:
        """Return the stored values of some fields, on the dimensions `order` and then the cells."""
        places = self.places.isel(chosen).transpose(*order, ...).to_numpy()
        present = places[..., 0] >= 0
        stored = self._read(file, places[present], cells)
        if present.all():
            return stored.reshape(*present.shape, len(cells))
        values = np.full((*present.shape, len(cells)), np.nan)
        values[present] = stored
        return values
