"""Inflate NetCDF-4 chunks with libdeflate, and unshuffle only the wanted cells.

Decompression is most of the cost of building forcing, and HDF5's own zlib is much slower.
"""

from typing import Any

import deflate
import numpy as np

_DEFLATE, _SHUFFLE = 1, 2


def is_plainly_deflated(variable: Any) -> bool:
    """Tell whether an h5py dataset has three dimensions, and no filter but shuffle and deflate."""
    pipeline = variable.id.get_create_plist()
    filters = [pipeline.get_filter(index)[0] for index in range(pipeline.get_nfilters())]
    return variable.ndim == 3 and filters in ([_DEFLATE], [_SHUFFLE, _DEFLATE])


def inflate_cells(variable: Any, during: slice, row: np.ndarray, column: np.ndarray) -> np.ndarray | None:
    """Return the stored (step, cell) values of cells that are sorted by chunk.

    None means that HDF5 must read them: some chunk was never written, skipped a filter, or is damaged.
    """
    if during.stop > variable.shape[0]:
        return None
    length, height, width = variable.chunks
    size = variable.dtype.itemsize
    firsts = range(during.start - during.start % length, during.stop, length)
    values = np.empty((len(firsts), length, len(row)), variable.dtype)
    planes = values.view(np.uint8).reshape(*values.shape, size)
    starts = np.flatnonzero(np.diff(row // height, prepend=-1) | np.diff(column // width, prepend=-1))
    read, chunk_bytes = variable.id.read_direct_chunk, length * height * width * size
    for cells in map(slice, starts, [*starts[1:], None]):
        top, left = int(row[cells.start] // height * height), int(column[cells.start] // width * width)
        try:
            skipped, packed = zip(*[read((first, top, left)) for first in firsts], strict=True)
            if any(skipped):
                return None
            inflated = b"".join([deflate.zlib_decompress(chunk, chunk_bytes) for chunk in packed])
        except (OSError, RuntimeError, deflate.DeflateError):
            return None
        inside = (row[cells] - top) * width + column[cells] - left
        if variable.shuffle:
            shuffled = np.frombuffer(inflated, np.uint8).reshape(len(firsts), size, length, -1)
            for byte, plane in enumerate(shuffled.take(inside, axis=3).swapaxes(0, 1)):
                planes[:, :, cells, byte] = plane
        else:
            whole = np.frombuffer(inflated, variable.dtype).reshape(len(firsts), length, -1)
            values[:, :, cells] = whole.take(inside, axis=2)
    wanted = values.reshape(-1, len(row))[during.start - firsts[0] : during.stop - firsts[0]]
    return wanted.astype(variable.dtype.newbyteorder("="), copy=False)
