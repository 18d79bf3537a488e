"""Area-weighted means of a grid that is already in memory, over any polygons."""

from collections.abc import Mapping

import numpy as np
import shapely
import xarray as xr

from reconstruct.core.errors import InputError
from reconstruct.forcing.overlap import LEAST_COVERAGE, overlap
from reconstruct.forcing.weights import WeightMatrix, Weights
from reconstruct.io.grids.geometry import Grid, find_grid
from reconstruct.io.messages import naming
from reconstruct.io.shapes import in_one_piece


class BasinMeans:
    """Area-weighted means over polygons, for any array on one grid. The exact overlaps are computed once.

    Missing cells are left out. A mean is NaN when less than half of its polygon has values.

    Parameters
    ----------
    grid
        Any array on the grid. Only its coordinates are read.
    outlines
        WGS84 polygons by basin id, such as a GeoSeries.
    crs
        The CRS of a projected grid that does not state it.

    Raises
    ------
    InputError
        If the array has no horizontal coordinates, or less than half of a polygon lies on the grid.

    Examples
    --------
    >>> cells = {"lat": [0.5], "lon": [0.5, 1.5]}
    >>> rain = xr.DataArray([[[10, np.nan]], [[10, 20]], [[np.nan] * 2]], cells, ("time", "lat", "lon"))
    >>> means = BasinMeans(rain, {"A1": shapely.box(0, 0, 2, 1)})
    >>> means(rain).values, means.coverage(rain).values
    (array([[10., 15., nan]], dtype=float32), array([[0.5, 1. , 0. ]], dtype=float32))
    """

    def __init__(
        self, grid: xr.DataArray, outlines: Mapping[str, shapely.Geometry], crs: str | None = None
    ) -> None:
        self._crs = crs
        self._grid = self._grid_of(grid)
        self._ids, weights = [], []
        for basin, outline in outlines.items():
            with naming(f"basin {basin}"):
                cells, _, share = overlap(self._grid, in_one_piece([outline])[0])
            self._ids.append(str(basin))
            flat_index = cells.index @ (grid.sizes[self._grid.dims[1]], 1)
            weights.append(Weights(cells.index, share[None], flat_index))
        used = np.unique(np.concatenate([basin.name for basin in weights]))
        places = [np.searchsorted(used, basin.name) for basin in weights]
        self._matrix = WeightMatrix.stack(weights, used, places, LEAST_COVERAGE)

    def __call__(self, values: xr.DataArray) -> xr.DataArray:
        """Average over each basin.

        Parameters
        ----------
        values
            An array on the same grid, with any further dimensions.

        Returns
        -------
        xarray.DataArray
            float32 means in the same units. ``basin`` comes first, in place of the grid's two dimensions.

        Raises
        ------
        InputError
            If the array is on another grid.
        """
        if self._grid_of(values).key != self._grid.key:
            raise InputError("these values are on another grid; make a BasinMeans for it")
        others = [dim for dim in values.dims if dim not in self._grid.dims]
        laid = values.transpose(*others, *self._grid.dims).to_numpy()
        flat = np.ascontiguousarray(laid, np.result_type(laid, np.float32))
        means, _, _ = self._matrix.means(flat.reshape(-1, np.prod(laid.shape[-2:])), self._matrix.cells)
        kept = {name: coord for name, coord in values.coords.items() if set(coord.dims) <= set(others)}
        coords, dims = {"basin": self._ids, **kept}, ("basin", *others)
        return xr.DataArray(means.reshape(-1, *laid.shape[:-2]), coords, dims, values.name, values.attrs)

    def coverage(self, values: xr.DataArray) -> xr.DataArray:
        """Give the share of each basin that has values.

        Parameters
        ----------
        values
            An array on the same grid, NaN where missing.

        Returns
        -------
        xarray.DataArray
            Shares of the basin's area from 0 to 1, on the dimensions of the means.
        """
        on_grid = np.add.reduceat(self._matrix.weights, self._matrix.starts[:-1]).astype(np.float32)
        valid = self(values.copy(data=values.notnull().to_numpy()))
        return (valid * xr.DataArray(on_grid, dims="basin")).drop_attrs().rename("coverage")

    def _grid_of(self, values: xr.DataArray) -> Grid:
        grid = find_grid(values.to_dataset(name="values"), "values", self._crs)
        if grid is None:
            raise InputError("the array has no coordinates such as lat and lon, or y and x; add them")
        return grid
