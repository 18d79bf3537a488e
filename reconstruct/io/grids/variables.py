"""Find one variable in one file, and say how to read it. No values are read here."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
import xarray as xr

from reconstruct.core.errors import InputError
from reconstruct.core.settings import suggestion
from reconstruct.core.source import Source
from reconstruct.core.wording import listed
from reconstruct.io.grids import products
from reconstruct.io.grids.fields import Fields
from reconstruct.io.grids.files import labels_in
from reconstruct.io.grids.geometry import find_grid
from reconstruct.io.grids.time import DAY_S, Dating, Stamps, find_time, read_stamps
from reconstruct.io.messages import file_name

#: A chunk is decompressed whole, so it must fit in a worker's memory.
MAX_CHUNK_BYTES = 2 * 2**30

_BASIN_DIMENSION = re.compile(r"(basin|gauge|gage|station|catchment|site)s?(_?(id|no))?|id", re.IGNORECASE)
_ENSEMBLE_DIMENSIONS = ("number", "member", "realization")
_SCALING = ("scale_factor", "add_offset", "_Unsigned")
# Unchunked files are read in tiles of this many rows and columns.
_TILE = 64


class NoSuchVariable(InputError):
    """A file lacks the variable, which is no fault if other files of the source have it."""


class Packing(NamedTuple):
    """How a variable is packed: CF's attributes of scale, offset and sign, and its fill values."""

    scaling: dict[str, object]
    fills: tuple[float, ...]

    @classmethod
    def of(cls, attributes: Mapping[str, Any], missing: tuple[float, ...] = ()) -> Self:
        scaling = {key: attributes[key] for key in _SCALING if key in attributes}
        fills = [np.ravel(attributes.get(key, ())) for key in ("_FillValue", "missing_value")]
        return cls(scaling, tuple(map(float, chain(*fills, missing))))


@dataclass(frozen=True)
class FileVariable:
    """One variable in one file, seen as (time, row, column).

    Attributes
    ----------
    names, formula
        The variables to read, and the key in `products.FORMULAS` that combines them, if several.
    dims
        The dimensions of time, rows and columns; None where there is none. Basins are rows.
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
    window_hours
        The hours that each field of a GRIB file covers, if these are the same for all. Else 0.
    deflated
        Whether it is compressed NetCDF-4 that is stored as (time, row, column).
    fields
        For each name, where its fields lie, if the file is GRIB or GeoTIFF.
    """

    path: str
    names: tuple[str, ...]
    formula: str | None
    dims: tuple[str | None, str | None, str | None]
    chunks: tuple[int, int, int]
    units: str | None
    packing: dict[str, Packing]
    picked: dict[str, int]
    merged: dict[str, str]
    grid: str | None
    ids: tuple[str, ...] | None
    orography: str | None
    product: str
    step_type: str | None
    window_hours: int
    deflated: bool
    fields: dict[str, Fields]

    @property
    def label(self) -> str:
        file = file_name(self.path)
        return file if self.names[0] == products.UNNAMED else f"{self.names[0]} in {file}"

    def description(self, units: str | None = None) -> products.Description:
        """Describe the variable, in `units` if a source overrides those of the file."""
        return products.Description(self.names[0], units or self.units, self.step_type, self.window_hours)

    def stamps(self, dataset: xr.Dataset, dating: Dating, *, use_bounds: bool) -> Stamps:
        """Read the variable's dates from its file."""
        time, count = find_time(dataset, self.names[0]), dataset.sizes.get(self.dims[0], 1)
        read = partial(read_stamps, dataset, time, count, file_name(self.path), dating)
        stamps = read(use_bounds=use_bounds)
        # The bounds of a running total reach back to midnight, so their middles say nothing.
        total = self.description().short_name in products.ACCUMULATED
        if stamps.centred and total and (abs(np.diff(stamps.seconds)) < DAY_S / 2).any():
            return read(use_bounds=False)
        return stamps


def _choose(dataset: xr.Dataset, quantity: str, variable: str | None) -> tuple[tuple[str, ...], str | None]:
    """Find the variables that hold a quantity, and the formula that combines them."""
    present = {str(name).lower(): str(name) for name in dataset.variables if name not in dataset.dims}
    aliases = {products.SHORT_NAMES.get(key, key): name for key, name in present.items()} | present
    if products.UNNAMED in present and not variable:
        return (products.UNNAMED,), None
    if variable in dataset.variables:
        return (str(variable),), None
    for name in [variable.lower()] if variable else products.NAMES.get(quantity, quantity.lower()).split():
        if name in aliases:
            return (aliases[name],), None
    widest = max((array.ndim for array in dataset.variables.values()), default=0)
    fields = [name for name in present.values() if dataset.variables[name].ndim >= min(widest, 2)]
    fields = [name for name in fields if not re.search("bnds|bounds", name)]
    if variable is None:
        formula = products.FORMULAS.get(quantity)
        if formula and all(name in aliases for name in formula.names):
            return tuple(aliases[name] for name in formula.names), quantity
        if quantity in ("tasmin", "tasmax"):  # The extremes of sub-daily temperature.
            return _choose(dataset, "tas", None)
        if quantity not in products.NAMES and len(fields) == 1:
            return (fields[0],), None
    hint = suggestion(variable or quantity, fields) if fields else "it has none"
    raise NoSuchVariable(f"no variable {variable or quantity!r}; set `variable`: {hint}")


def find_variable(
    dataset: xr.Dataset, path: str, quantity: str, source: Source, select: Mapping[str, str], crs: str | None
) -> FileVariable:
    """Describe a source's variable in a raw dataset. For "elevation", its first time step is taken."""
    names, formula = _choose(dataset, quantity, source.variable)
    arrays = [dataset.variables[name] for name in names]
    attributes, time = arrays[0].attrs, find_time(dataset, names[0])
    for array in (array for array in arrays if "fault" in array.encoding):
        raise InputError(array.encoding["fault"])
    if arrays[0].dtype.kind not in "fiu":
        raise InputError(f"{names[0]} does not hold numbers; correct `variable`")
    if any(array.sizes != arrays[0].sizes for array in arrays):
        raise InputError(f"{' and '.join(names)} differ in their times or cells; download them alike")
    grid = find_grid(dataset, names[0], crs)
    further = [str(dim) for dim in arrays[0].dims if dim not in (grid.dims if grid else ())]
    if time:
        time_dim = next((dim for dim in further if dim in dataset.variables[time].dims), None)
    else:
        unlabelled = (dim for dim in further if dim not in select and not _BASIN_DIMENSION.fullmatch(dim))
        time_dim = max(unlabelled, key=dataset.sizes.__getitem__, default=None)
    further = [dim for dim in further if dim != time_dim]
    if unknown := [dim for dim in select if dim not in further]:
        raise InputError(f"{names[0]} has no further dimension {unknown[0]!r}; correct `select`")
    basin_dim = None if grid else _basin_dimension(dataset, [dim for dim in further if dim not in select])
    ids = _labels(dataset, basin_dim) if basin_dim else None
    if source.id and quantity != "elevation":
        along = [str(name) for name, array in dataset.variables.items() if {*array.dims[:1]} & {*further}]
        if source.id not in along:
            remedy = suggestion(source.id, along) if along else "remove `id`"
            raise InputError(f"there are no ids in {source.id!r}; {remedy}")
        labels = dataset.variables[source.id]
        basin_dim, ids = str(labels.dims[0]), labels_in(labels.to_numpy())
    dims = (time_dim, *grid.dims) if grid else (time_dim, basin_dim, None)
    units = str(attributes.get("units", attributes.get("unit", ""))).strip()
    return FileVariable(
        path,
        names,
        formula,
        dims,
        _chunks(arrays[0], dims),
        (formula and products.FORMULAS[formula].units) or units or None,
        {name: Packing.of(dataset.variables[name].attrs, source.codes) for name in names},
        *_settle(dataset, [dim for dim in further if dim != basin_dim], select),
        grid=grid.key if grid else None,
        ids=None if ids is None else tuple(ids),
        orography=_orography(dataset, grid.dims, time_dim) if grid else None,
        product=products.isimip_product(file_name(path), dataset.attrs),
        step_type=products.grib_step_type(attributes, dataset.attrs),
        window_hours=int(attributes.get("window_hours", 0)),
        deflated=all(array.encoding.get("zlib") and array.dims == dims for array in arrays),
        fields={
            name: array.encoding["fields"]
            for name, array in zip(names, arrays, strict=True)
            if "fields" in array.encoding
        },
    )


def _labels(dataset: xr.Dataset, dim: str) -> list[str]:
    """Read a dimension's labels as text, from its coordinate or else from a variable of ids along it."""
    along = [name for name, array in dataset.variables.items() if array.dims[:1] == (dim,)]
    name = dim if dim in along else next((n for n in along if _BASIN_DIMENSION.fullmatch(str(n))), None)
    return labels_in(np.arange(dataset.sizes[dim]) if name is None else dataset.variables[name].to_numpy())


def _basin_dimension(dataset: xr.Dataset, further: list[str]) -> str | None:
    named = [dim for dim in further if _BASIN_DIMENSION.fullmatch(dim)]
    long = [dim for dim in further if dataset.sizes[dim] > 1 and dim not in (*_ENSEMBLE_DIMENSIONS, "expver")]
    return named[0] if named else long[0] if len(long) == 1 and long[0] in dataset.variables else None


def _settle(
    dataset: xr.Dataset, dims: list[str], select: Mapping[str, str]
) -> tuple[dict[str, int], dict[str, str]]:
    picked, merged = {}, {}
    for dim in dims:
        labels = _labels(dataset, dim)
        if (choice := select.get(dim)) == "mean":
            merged[dim] = "mean"
        elif choice in labels or (choice is None and len(labels) == 1):
            picked[dim] = labels.index(choice) if choice else 0
        elif choice is None and dim in _ENSEMBLE_DIMENSIONS:
            merged[dim] = "ensemble"
        elif choice is None and dim == "expver":
            # Final data (1) are preferred to preliminary data (5).
            merged[dim] = "first" if labels == sorted(labels) else "last"
        else:
            remedy = f"set `select: {{{dim}: ...}}` to mean or one of {listed(labels)}"
            raise InputError(f"it has a further dimension {dim!r}; {remedy}")
    return picked, merged


def _chunks(array: xr.Variable, dims: tuple[str | None, ...]) -> Any:
    stored = array.encoding.get("chunksizes") or array.encoding.get("chunks")
    if not stored:
        # In an unchunked file, only the last dimension is cheap to read in long runs.
        return (2**31 if array.dims[-1:] == dims[:1] and dims[1] and not dims[2] else 1, _TILE, _TILE)
    if np.prod(stored, dtype=float) * array.dtype.itemsize > MAX_CHUNK_BYTES:
        raise InputError(f"its chunks are over {MAX_CHUNK_BYTES >> 30} GiB; rechunk it, as with nccopy -c")
    sizes = dict(zip(array.dims, stored, strict=True))
    return tuple(int(sizes.get(dim, 1)) for dim in dims)


def _orography(dataset: xr.Dataset, grid_dims: tuple[str, str], time_dim: str | None) -> str | None:
    for name, array in dataset.variables.items():
        varying = {
            dim for dim, size in array.sizes.items() if dim in grid_dims or (size > 1 and dim != time_dim)
        }
        if not products.is_stand_in("elevation", (str(name),)) and varying == {*grid_dims}:
            return str(name)
    return None
