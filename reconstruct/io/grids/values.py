"""Read the values of chosen cells, touching each chunk once and only where those cells lie."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import cached_property
from typing import NamedTuple

import h5py
import numpy as np
import xarray as xr

from reconstruct.io.grids.chunks import inflate_cells, is_plainly_deflated
from reconstruct.io.grids.files import on_disk, open_raw, unreadable
from reconstruct.io.grids.layers import Layer
from reconstruct.io.grids.products import FORMULAS
from reconstruct.io.sentinels import LARGEST, SENTINELS

#: One read brings at most this many values into memory, unless a single chunk is larger.
READ_VALUES = 2**20


class Window(NamedTuple):
    """A rectangle within neighbouring chunks, and the rows and columns of the cells wanted from it."""

    rows: slice
    columns: slice
    row: np.ndarray
    column: np.ndarray


def plan_windows(
    row: np.ndarray, column: np.ndarray, chunks: tuple[int, int, int]
) -> tuple[list[Window], np.ndarray]:
    """Cover some cells with windows that share no chunk and hold no chunk without one of the cells.

    Returns the windows, and each cell's place among the distinct cells that `read_cells` yields.

    >>> windows, place = plan_windows(np.array([0, 50, 1, 0]), np.array([3, 50, 12, 3]), (1, 10, 10))
    >>> [(w.rows.start, w.rows.stop, w.columns.start, w.columns.stop) for w in windows], place
    ([(0, 2, 3, 13), (50, 51, 50, 51)], array([0, 2, 1, 0]))
    """
    keys = np.column_stack([row // chunks[1], column // chunks[2], row, column])
    cells, place = np.unique(keys, axis=0, return_inverse=True)
    across = max(1, READ_VALUES // (chunks[0] * chunks[1] * chunks[2]))
    apart = (np.diff(cells[:, 0]) != 0) | (np.diff(cells[:, 1]) > 1) | (np.diff(cells[:, 1] // across) != 0)
    windows = []
    for part in np.split(cells[:, 2:], np.flatnonzero(apart) + 1):
        low, high = part.min(axis=0), part.max(axis=0) + 1
        inside = (part - low).T
        windows.append(Window(slice(int(low[0]), int(high[0])), slice(int(low[1]), int(high[1])), *inside))
    return windows, place.ravel()


def read_cells(
    layer: Layer, windows: list[Window], steps: range
) -> Iterator[tuple[slice, slice, np.ndarray]]:
    """Yield (steps, cells, values) until all are read: unpacked (time, cell) values, NaN where missing."""
    with unreadable(layer.path), ExitStack() as files:
        reader, first_cell = _Reader(layer, files), 0
        for window in windows:
            cells = slice(first_cell, first_cell + len(window.row))
            # Whole chunks are inflated, however little of them the window holds.
            height, width = (
                ((part.stop - 1) // chunk - part.start // chunk + 1) * chunk
                for part, chunk in zip(window[:2], layer.chunks[1:], strict=True)
            )
            for run in chunk_runs(steps, layer.chunks[0], READ_VALUES // (height * width)):
                during = slice(run.start, run.stop)
                read = [reader.read(name, during, window) for name in layer.names]
                yield during, cells, FORMULAS[layer.formula].function(*read) if layer.formula else read[0]
            first_cell = cells.stop


def chunk_runs(steps: range, chunk: int, most: int) -> list[range]:
    """Cut steps at chunk borders into runs of at most `most` steps, or of one chunk.

    >>> chunk_runs(range(5, 50), chunk=10, most=25)
    [range(5, 20), range(20, 40), range(40, 50)]
    """
    length = max(1, most // chunk) * chunk
    starts = range(steps.start - steps.start % chunk, steps.stop, length)
    return [range(max(start, steps.start), min(start + length, steps.stop)) for start in starts]


class _Reader:
    """Reads a layer's windows straight from its chunks where it can, and through xarray where not."""

    def __init__(self, layer: Layer, files: ExitStack) -> None:
        self._layer, self._files = layer, files
        self._direct = {}
        if layer.deflated:
            file = files.enter_context(h5py.File(on_disk(layer.path), locking=False))
            self._direct = {name: file[name] for name in layer.names if is_plainly_deflated(file[name])}

    @cached_property
    def _dataset(self) -> xr.Dataset:
        return self._files.enter_context(open_raw(self._layer.path))

    def read(self, name: str, during: slice, window: Window) -> np.ndarray:
        stored = None
        if name in self._direct:
            cells = window.row + window.rows.start, window.column + window.columns.start
            stored = inflate_cells(self._direct[name], during, *cells)
        values = unpack(
            self._select(name, during, window) if stored is None else stored, self._layer.packing[name]
        )
        for rule in self._layer.merged.values():
            if rule in ("first", "last"):
                values = values if rule == "first" else values[::-1]
                values = np.take_along_axis(values, np.isfinite(values).argmax(axis=0)[None], axis=0)[0]
            else:
                values = sum(values[1:], values[0]) / len(values)
        return values

    def _select(self, name: str, during: slice, window: Window) -> np.ndarray:
        """Return stored values on (merged dimensions, step, cell)."""
        layer = self._layer
        where = {dim: part for dim, part in zip(layer.dims, (during, *window[:2]), strict=True) if dim}
        part = self._dataset.variables[name].isel({**layer.picked, **where})
        stored = part.to_numpy().transpose([part.dims.index(dim) for dim in (*layer.merged, *where)])
        stored = np.expand_dims(stored, [axis - 3 for axis, dim in enumerate(layer.dims) if dim is None])
        if not stored.flags.c_contiguous:
            return stored[..., window.row, window.column]
        return stored.reshape(*stored.shape[:-2], -1).take(
            window.row * stored.shape[-1] + window.column, axis=-1
        )


def unpack(stored: np.ndarray, attributes: dict) -> np.ndarray:
    """Apply a variable's own scale and offset, and put NaN for fill values, declared or not."""
    packing = {
        key: attributes[key] for key in ("scale_factor", "add_offset", "_Unsigned") if key in attributes
    }
    fills = [value for key in ("_FillValue", "missing_value") for value in np.ravel(attributes.get(key, ()))]
    fills = [float(fill) for fill in fills]
    values = stored
    if packing:
        packed = xr.Variable([f"dim_{axis}" for axis in range(stored.ndim)], stored, packing)
        values = xr.conventions.decode_cf_variable("values", packed).to_numpy()
    else:
        fills += SENTINELS
    if values.dtype.kind != "f":
        values = values.astype(np.float64)
    low, high = np.fmin.reduce(stored, axis=None), np.fmax.reduce(stored, axis=None)
    for fill in np.array(fills, stored.dtype if stored.dtype.kind == "f" else float):
        if low <= fill <= high:
            values[stored == fill] = np.nan
    if max(-float(low), float(high)) > LARGEST:
        values[np.abs(values) > LARGEST] = np.nan
    return values
