"""Weighted means of grid cells, as one pass over the values."""

import numpy as np

from reconstruct.core.compiled import kernel

# Steps that are transposed together: enough to fill vector registers, few enough to stay in cache.
_TILE = 32


@kernel
def weighted_means(
    values: np.ndarray,
    used: np.ndarray,
    starts: np.ndarray,
    cells: np.ndarray,
    weights: np.ndarray,
    shifts: np.ndarray,
    least: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Average cells for each row of a sparse matrix, leaving out those that are NaN.

    Every mean is summed in the matrix's own order, in double precision, without fused operations. It
    therefore depends on nothing but its own cells: not on other rows, nor on how time is cut up.

    Parameters
    ----------
    values : (time, any)
    used : (cell,)
        The columns of `values` that `cells` counts.
    starts, cells, weights
        The matrix, in compressed sparse row form.
    shifts
        Added to each cell's value before it is weighted.
    least : (row,)
        A mean whose valid cells weigh less than this is NaN.

    Returns
    -------
    means : (row, time) float32
    partial : (row,)
        The number of means that lacked some of their cells.
    lowest : (row,)
        The smallest weight on which a mean rests.
    """
    steps, rows = values.shape[0], len(starts) - 1
    means = np.empty((rows, steps), np.float32)
    partial, lowest = np.zeros(rows, np.int64), np.full(rows, np.inf)
    total, shift = np.zeros(rows), np.zeros(rows)
    for row in range(rows):
        for entry in range(starts[row], starts[row + 1]):
            total[row] += weights[entry]
            shift[row] += weights[entry] * shifts[entry]
    tile = np.zeros((len(used), _TILE), values.dtype)
    sums = np.empty(_TILE)
    for first in range(0, steps, _TILE):
        count = min(_TILE, steps - first)
        for step in range(count):
            line = values[first + step]
            for cell in range(len(used)):
                tile[cell, step] = line[np.uint64(used[cell])]
        for row in range(rows):
            if total[row] < least[row]:
                means[row, first : first + count] = np.nan
                continue
            sums[:] = shift[row]
            for entry in range(starts[row], starts[row + 1]):
                weight, series = weights[entry], tile[cells[entry]]
                for step in range(_TILE):
                    sums[step] += weight * series[step]
            scale, out, spoilt = 1 / total[row], means[row, first : first + count], False
            for step in range(count):
                out[step] = sums[step] * scale
                spoilt |= np.isnan(sums[step])
            for step in range(count if spoilt else 0):
                if np.isnan(sums[step]):
                    mean, valid = 0.0, 0.0
                    for entry in range(starts[row], starts[row + 1]):
                        value = tile[cells[entry], step]
                        if not np.isnan(value):
                            mean += weights[entry] * (value + shifts[entry])
                            valid += weights[entry]
                    if valid >= least[row]:
                        out[step] = mean / valid
                        partial[row] += 1
                        lowest[row] = min(lowest[row], valid)
    return means, partial, lowest
