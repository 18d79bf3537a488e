"""Numbers that stand for a missing value, in files that do not say so."""

import numpy as np

from reconstruct.core.errors import InputError

SENTINELS = (
    *(-99, -99.9, -99.99, -999, -999.9, -999.99, -7777, -8888, -9999, -9999.9),
    *(-32767, -32768, -99999, -999999),
)
#: Anything of this size is a fill value.
LARGEST = 1e19

#: These are codes even if they come only once.
_NINES = np.array([999, 999.9, 9999, 9999.9, 99999, 999999], np.float32)
_RUNS = [99, *(int(digit * length) for digit in "789" for length in range(3, 8))]
_SIZES = [32767, 65535, *(run / 10**places for run in _RUNS for places in range(4) if run > 10**places)]
#: Numbers such as 999, 99.9 and -888, which may be codes or measurements.
_SUSPECTS = np.unique(np.outer([1, -1], _SIZES).astype(np.float32))


def sentinel_mask(values: np.ndarray) -> np.ndarray:
    """Mark what is never a measurement: the usual negative codes, and fill values."""
    mask = np.abs(values) >= LARGEST
    low = np.flatnonzero(values <= -99)
    mask[low] |= np.isclose(values[low, None], SENTINELS, rtol=1e-6).any(axis=1)
    return mask


def gap_codes(values: np.ndarray) -> np.ndarray:
    """Find the codes for gaps that lie beyond all the measurements of a record, which is in order of time.

    >>> gap_codes(np.array([310, 999, 999, 620.0])), gap_codes(np.array([310, 999, 999, 940.0]))
    (array([999.], dtype=float32), array([], dtype=float32))

    Raises
    ------
    InputError
        If another value behaves like a code, and yet could be a measurement.
    """
    values = values[~np.isnan(values)].astype(np.float32)
    distinct, counts = np.unique(values, return_counts=True)
    suspect = _SUSPECTS.take(np.searchsorted(_SUSPECTS, distinct), mode="clip") == distinct
    size, peak = np.abs(distinct), np.abs(distinct[~suspect]).max(initial=0)
    # A large river can really carry 9999 m3/s, but not without flows anywhere near it.
    sure = suspect & np.where(counts > 1, size > max(1.25 * peak, 77), size > 3 * peak)
    sure[sure] = (counts[sure] > 1) | np.isin(distinct[sure], _NINES)
    codes, distinct, counts, suspect = distinct[sure], distinct[~sure], counts[~sure], suspect[~sure]
    doubtful = []
    for at in np.flatnonzero(suspect & (counts >= 5)):
        near = slice(*np.searchsorted(distinct, np.sort(distinct[at] * np.array([1 / 1.5, 1.5], np.float32))))
        if np.count_nonzero(3 * counts[near] >= counts[at]) == 1:
            doubtful.append(at)
    if len(distinct) > 30 and counts[-1] >= 5 and distinct[-1] > 1.5 * distinct[-2] > 0:
        doubtful.append(len(distinct) - 1)
    for at in doubtful:
        if _comes_by_jumps(values, distinct[at], distinct):
            raise InputError(
                f"{distinct[at]:g} comes {counts[at]} times and stands apart from the other values; set "
                f"`missing: [{distinct[at]:g}]` if it stands for a gap, or `missing: []` if it was measured"
            )
    return codes


def _comes_by_jumps(values: np.ndarray, code: float, distinct: np.ndarray) -> bool:
    """Tell a code from a flat line, a gauge's ceiling, or one step of a coarse rounding."""
    edges = np.flatnonzero(np.diff(values == code))
    beside = np.where(values[edges] == code, values[edges + 1], values[edges])
    skipped = np.abs(np.searchsorted(distinct, beside) - np.searchsorted(distinct, code))
    return 2 * np.count_nonzero((np.abs(beside - code) > 0.2 * abs(code)) & (skipped > 10)) > len(edges)
