"""Find one variable in one file, and say how to read it. No values are read here."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr

from reconstruct.core.errors import InputError
from reconstruct.core.settings import suggestion
from reconstruct.core.wording import listed
from reconstruct.io.grids import products
from reconstruct.io.grids.files import labels_in
from reconstruct.io.grids.geometry import find_grid
from reconstruct.io.grids.time import DAY_S, Stamps, find_time, read_stamps
from reconstruct.io.messages import file_name

#: A chunk is decompressed whole, so it must fit in a worker's memory.
MAX_CHUNK_BYTES = 2 * 2**30

_BASIN_DIMENSION = re.compile(r"(basin|gauge|gage|station|catchment|site)s?(_?(id|no))?|id", re.IGNORECASE)
_ENSEMBLE_DIMENSIONS = ("number", "member", "realization")
_PACKING = ("scale_factor", "add_offset", "_Unsigned", "_FillValue", "missing_value")
# Unchunked files are read in tiles of this many rows and columns.
_TILE = 64


class NoSuchVariable(InputError):
    """A file lacks the variable, which is no fault if other files of the source have it."""


@dataclass(frozen=True)
class Layer:
    """One variable in one file, seen as (time, row, column).

    Attributes
    ----------
    names, formula
        The variables to read, and the key in `products.FORMULAS` that combines them, if several.
    dims
        The dimensions of time, rows and columns; None where there is none. Basins are rows.
    packing
        Each variable's scale, offset and fill values.
    picked, merged
        For every further dimension, its index, or else a rule: "mean", "ensemble" (a mean that nobody
        asked for), or the "first" or "last" that has a value.
    grid
        The key of the grid, or None for series by basin and lone series.
    ids
        The basins along the rows, if these are basins.
    orography
        The variable that gives the cells' elevations in the same file.
    step_type
        See `products.grib_step_type`.
    deflated
        Whether it is compressed NetCDF-4 that is stored as (time, row, column).
    """

    path: str
    names: tuple[str, ...]
    formula: str | None
    dims: tuple[str | None, str | None, str | None]
    chunks: tuple[int, int, int]
    units: str | None
    packing: dict[str, dict[str, Any]]
    picked: dict[str, int] = field(default_factory=dict)
    merged: dict[str, str] = field(default_factory=dict)
    grid: str | None = None
    ids: tuple[str, ...] | None = None
    orography: str | None = None
    product: str = ""
    step_type: str | None = None
    deflated: bool = False

    @property
    def label(self) -> str:
        return f"{self.names[0]} in {file_name(self.path)}"

    def description(self, units: str | None = None) -> products.Description:
        """Describe the variable, in `units` if a source overrides those of the file."""
        return products.Description(self.names[0], units or self.units, self.step_type)


def choose_variable(
    dataset: xr.Dataset, quantity: str, variable: str | None
) -> tuple[tuple[str, ...], str | None]:
    """Find the variables that hold a quantity, and the formula that combines them."""
    present = {str(name).lower(): str(name) for name in dataset.variables if name not in dataset.dims}
    present = {products.SHORT_NAMES.get(key, key): name for key, name in present.items()} | present
    if variable in dataset.variables:
        return (str(variable),), None
    for name in [variable.lower()] if variable else products.NAMES.get(quantity, quantity.lower()).split():
        if name in present:
            return (present[name],), None
    widest = max((found.ndim for found in dataset.variables.values()), default=0)
    fields = [
        name for name in dict.fromkeys(present.values()) if dataset.variables[name].ndim >= min(widest, 2)
    ]
    fields = [name for name in fields if not re.search("bnds|bounds", name)]
    if variable is None:
        formula = products.FORMULAS.get(quantity)
        if formula and all(name in present for name in formula.names):
            return tuple(present[name] for name in formula.names), quantity
        if quantity in ("tasmin", "tasmax"):  # The extremes of sub-daily temperature.
            return choose_variable(dataset, "tas", None)
        if quantity not in products.NAMES and len(fields) == 1:
            return (fields[0],), None
    hint = suggestion(variable or quantity, fields) if fields else "it has none"
    raise NoSuchVariable(f"no variable {variable or quantity!r}; set `variable`: {hint}")


def find_layer(
    dataset: xr.Dataset,
    path: str,
    quantity: str,
    variable: str | None = None,
    *,
    select: dict[str, str] | None = None,
    crs: str | None = None,
    ids: str | None = None,
) -> Layer:
    """Describe a variable of a raw dataset. For the quantity "elevation", its first time step is taken.

    `variable`, `select`, `crs` and `ids` are what a source gives, the last as its ``id``.
    """
    names, formula = choose_variable(dataset, quantity, variable)
    found = dataset.variables[names[0]]
    if found.dtype.kind not in "fiu":
        raise InputError(f"{names[0]} does not hold numbers; correct `variable`")
    time = find_time(dataset, names[0])
    time_dim = next(map(str, dataset.variables[time].dims), None) if time else None
    if time is None and quantity != "elevation":
        raise InputError(
            f"{names[0]} has no time coordinate with units such as 'days since 1900-01-01'; add one"
        )
    grid = find_grid(dataset, names[0], crs)
    further = [str(dim) for dim in found.dims if dim != time_dim and dim not in (grid.dims if grid else ())]
    select = select or {}
    if unknown := [dim for dim in select if dim not in further]:
        raise InputError(f"{names[0]} has no further dimension {unknown[0]!r}; correct `select`")
    basin_dim = None if grid else _basin_dimension(dataset, [dim for dim in further if dim not in select])
    labels = _labels(dataset, basin_dim) if basin_dim else None
    if ids:
        along = [str(name) for name, one in dataset.variables.items() if set(one.dims[:1]) & set(further)]
        if ids not in along:
            raise InputError(
                f"there are no ids in {ids!r}; {suggestion(ids, along) if along else 'remove `id`'}"
            )
        basin_dim, labels = str(dataset.variables[ids].dims[0]), labels_in(dataset.variables[ids].to_numpy())
    picked, merged = _settle(dataset, [dim for dim in further if dim != basin_dim], select)
    dims = (time_dim, grid.dims[0], grid.dims[1]) if grid else (time_dim, basin_dim, None)
    formula_units = products.FORMULAS[formula].units if formula else None
    return Layer(
        path,
        names,
        formula,
        dims,
        _chunks(found, dims),
        formula_units or str(found.attrs.get("units", found.attrs.get("unit", ""))).strip() or None,
        {name: {k: v for k, v in dataset.variables[name].attrs.items() if k in _PACKING} for name in names},
        picked,
        merged,
        grid=grid.key if grid else None,
        ids=None if labels is None else tuple(labels),
        orography=_orography(dataset, grid.dims, time_dim) if grid else None,
        product=products.isimip_product(file_name(path), dataset.attrs),
        step_type=products.grib_step_type(found.attrs, dataset.attrs),
        deflated=all(
            dataset.variables[name].encoding.get("zlib") and dataset.variables[name].dims == dims
            for name in names
        ),
    )


def layer_stamps(dataset: xr.Dataset, layer: Layer, *, use_bounds: bool) -> Stamps:
    """Read a layer's dates."""
    time = str(find_time(dataset, layer.names[0]))
    stamps = read_stamps(dataset, time, use_bounds=use_bounds)
    # The bounds of a running total reach back to midnight, so their middles say nothing.
    total = layer.description().short_name in products.ACCUMULATED
    if stamps.centred and total and (abs(np.diff(stamps.seconds)) < DAY_S / 2).any():
        return read_stamps(dataset, time, use_bounds=False)
    return stamps


def _labels(dataset: xr.Dataset, dim: str) -> list[str]:
    """Read a dimension's labels as text, from its coordinate or else from a variable of ids along it."""
    along = [name for name, found in dataset.variables.items() if found.dims[:1] == (dim,)]
    name = dim if dim in along else next((n for n in along if _BASIN_DIMENSION.fullmatch(str(n))), None)
    return labels_in(np.arange(dataset.sizes[dim]) if name is None else dataset.variables[name].to_numpy())


def _basin_dimension(dataset: xr.Dataset, further: list[str]) -> str | None:
    named = [dim for dim in further if _BASIN_DIMENSION.fullmatch(dim)]
    long = [dim for dim in further if dataset.sizes[dim] > 1 and dim not in (*_ENSEMBLE_DIMENSIONS, "expver")]
    return named[0] if named else long[0] if len(long) == 1 and long[0] in dataset.variables else None


def _settle(
    dataset: xr.Dataset, dims: list[str], select: dict[str, str]
) -> tuple[dict[str, int], dict[str, str]]:
    picked, merged = {}, {}
    for dim in dims:
        labels = _labels(dataset, dim)
        if select.get(dim) == "mean" or (
            dim in _ENSEMBLE_DIMENSIONS and dim not in select and len(labels) > 1
        ):
            merged[dim] = "mean" if dim in select else "ensemble"
        elif dim in select and select[dim] in labels:
            picked[dim] = labels.index(select[dim])
        elif dim not in select and len(labels) == 1:
            picked[dim] = 0
        elif dim == "expver" and dim not in select:
            # Final data (1) are preferred to preliminary data (5).
            merged[dim] = "first" if labels == sorted(labels) else "last"
        else:
            shown = listed(labels)
            raise InputError(
                f"it has a further dimension {dim!r}; set `select: {{{dim}: ...}}` to mean or one of {shown}"
            )
    return picked, merged


def _chunks(found: xr.Variable, dims: tuple[str | None, ...]) -> Any:
    stored = found.encoding.get("chunksizes") or found.encoding.get("chunks")
    if not stored:
        # In an unchunked file, only the last dimension is cheap to read in long runs.
        return (2**31 if found.dims[-1:] == dims[:1] and dims[1] and not dims[2] else 1, _TILE, _TILE)
    if np.prod(stored, dtype=float) * found.dtype.itemsize > MAX_CHUNK_BYTES:
        raise InputError(
            f"its chunks are over {MAX_CHUNK_BYTES >> 30} GiB each; rechunk it, as with nccopy -c"
        )
    sizes = dict(zip(found.dims, stored, strict=True))
    return tuple(int(sizes.get(dim, 1)) for dim in dims)


def _orography(dataset: xr.Dataset, grid_dims: tuple[str, str], time_dim: str | None) -> str | None:
    for name, found in dataset.variables.items():
        if not products.is_stand_in("elevation", (str(name),)) and {*found.dims} - {time_dim} == {*grid_dims}:
            return str(name)
    return None
