"""Read the values of chosen cells, touching each chunk once and only where those cells lie."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache
from itertools import pairwise

import h5py
import numpy as np
import xarray as xr

from reconstruct.io.grids.chunks import inflate_cells, is_plainly_deflated
from reconstruct.io.grids.files import on_disk, open_raw, unreadable
from reconstruct.io.grids.products import FORMULAS
from reconstruct.io.grids.variables import FileVariable, Packing
from reconstruct.io.sentinels import LARGEST, SENTINELS

#: One read brings at most this many values into memory, unless a single chunk is larger.
READ_VALUES = 2**20


def distinct_cells(cells: np.ndarray, chunks: tuple[int, int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Sort (cell, 2) rows and columns by chunk for `read_cells`, each once. Return each cell's place too.

    >>> cells, place = distinct_cells(np.array([[0, 3], [50, 50], [1, 12], [0, 3]]), (1, 10, 10))
    >>> cells.tolist(), place
    ([[0, 3], [1, 12], [50, 50]], array([0, 2, 1, 0]))
    """
    keys, place = np.unique(np.hstack([cells // chunks[1:], cells]), axis=0, return_inverse=True)
    return keys[:, 2:], place.ravel()


def read_cells(
    variable: FileVariable, cells: np.ndarray, steps: range
) -> Iterator[tuple[slice, slice, np.ndarray]]:
    """Yield places among `steps` and `cells`, and their unpacked (step, cell) values, NaN where missing.

    The cells are read in windows that share no chunk, and hold no chunk without one of the cells.
    """
    length, height, width = variable.chunks
    down, along = (cells // (height, width)).T
    across = max(1, READ_VALUES // (length * height * width))
    apart = (np.diff(down) != 0) | (np.diff(along) > 1) | (np.diff(along // across) != 0)
    with unreadable(variable.path), ExitStack() as files:
        reader = _Reader(variable, files)
        for first, after in pairwise([0, *np.flatnonzero(apart) + 1, len(cells)]):
            # Whole chunks are inflated, however little of them the window holds.
            inflated = int(along[after - 1] - along[first] + 1) * height * width
            for run in chunk_runs(steps, length, READ_VALUES // inflated):
                during, window = slice(run.start, run.stop), cells[first:after]
                read = [reader.read(name, during, window) for name in variable.names]
                values = FORMULAS[variable.formula].function(*read) if variable.formula else read[0]
                yield slice(run.start - steps.start, run.stop - steps.start), slice(first, after), values


def chunk_runs(steps: range, chunk: int, most: int) -> list[range]:
    """Cut steps at chunk borders into runs of at most `most` steps, or of one chunk.

    >>> chunk_runs(range(5, 50), chunk=10, most=25)
    [range(5, 20), range(20, 40), range(40, 50)]
    """
    length = max(1, most // chunk) * chunk
    starts = range(steps.start - steps.start % chunk, steps.stop, length)
    return [range(max(start, steps.start), min(start + length, steps.stop)) for start in starts]


class _Reader:
    """Reads a variable's cells straight from its chunks where it can, and through xarray where not."""

    def __init__(self, variable: FileVariable, files: ExitStack) -> None:
        self._variable, self._direct = variable, {}
        self._dataset = cache(lambda: files.enter_context(open_raw(variable.path)))
        if variable.deflated:
            file = files.enter_context(h5py.File(on_disk(variable.path)))
            self._direct = {name: file[name] for name in variable.names if is_plainly_deflated(file[name])}

    def read(self, name: str, during: slice, cells: np.ndarray) -> np.ndarray:
        stored = inflate_cells(self._direct[name], during, *cells.T) if name in self._direct else None
        stored = self._select(name, during, cells) if stored is None else stored
        values = _unpack(stored, self._variable.packing[name])
        for rule in self._variable.merged.values():
            if rule in ("first", "last"):
                values = values if rule == "first" else values[::-1]
                values = np.take_along_axis(values, np.isfinite(values).argmax(axis=0)[None], axis=0)[0]
            else:
                values = sum(values[1:], values[0]) / len(values)
        return values

    def _select(self, name: str, during: slice, cells: np.ndarray) -> np.ndarray:
        """Return stored values on (merged dimensions, step, cell)."""
        variable, low, high = self._variable, cells.min(axis=0), cells.max(axis=0) + 1
        if fields := variable.fields.get(name):
            time = str(variable.dims[0])
            chosen: dict[str, int | slice] = {**variable.picked, time: during}
            return fields.read(on_disk(variable.path), chosen, [*variable.merged, time], cells)
        window = (during, *map(slice, low.tolist(), high.tolist()))
        where = {dim: part for dim, part in zip(variable.dims, window, strict=True) if dim}
        part = self._dataset().variables[name].isel({**variable.picked, **where})
        stored = part.to_numpy().transpose([part.dims.index(dim) for dim in (*variable.merged, *where)])
        stored = np.expand_dims(stored, [axis - 3 for axis, dim in enumerate(variable.dims) if dim is None])
        row, column = (cells - low).T
        if not stored.flags.c_contiguous:
            return stored[..., row, column]
        return stored.reshape(*stored.shape[:-2], -1).take(row * stored.shape[-1] + column, axis=-1)


def _unpack(stored: np.ndarray, packing: Packing) -> np.ndarray:
    """Apply a variable's own scale and offset, and put NaN for fill values, declared or not."""
    values = stored
    if packing.scaling:
        packed = xr.Variable([f"dim_{axis}" for axis in range(stored.ndim)], stored, packing.scaling)
        values = xr.conventions.decode_cf_variable("values", packed).to_numpy()
    fills = packing.fills + (() if packing.scaling else SENTINELS)
    if values.dtype.kind != "f":
        values = values.astype(np.float64)
    low, high = np.fmin.reduce(stored, axis=None), np.fmax.reduce(stored, axis=None)
    for fill in np.array(fills, stored.dtype if stored.dtype.kind == "f" else float):
        if low <= fill <= high:
            values[stored == fill] = np.nan
    if max(-float(low), float(high)) > LARGEST:
        values[np.abs(values) > LARGEST] = np.nan
    return values
