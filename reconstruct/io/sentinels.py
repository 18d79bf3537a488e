"""Numbers that stand for a missing value, in files that do not say so.

- -99, -999, -9999 and similar codes, and fill values such as 1e20, are gaps.
- A run of sevens, eights or nines (99.9, 999, 8888), 32767 or 65535 is a gap, with a note, if it comes twice
  and is a quarter larger than every other value. A single 99.99, 999, 9999 or the like is a gap if no other
  value reaches a third of it.
- An error asks for `missing` if such a run lies among the other values, and comes five times, by jumps, and
  three times as often as any value near it. It also does for any other number that comes five times, by
  jumps, and is half as large again as the next, unless that is one spell of up to 31 values.

These rules found no code in 68,824 series made from 2,458 real records: their flow, precipitation and
temperature in 14 units and roundings, whole and cut to three years. Then 60 days of a code were put into
7,320 of the series. Above the record's peak, every code was found. Within its range 76% were, and 6 of the
559 others moved the mean by more than 5%.
"""

import numpy as np

from reconstruct.core.errors import InputError

SENTINELS = (
    *(-99, -99.9, -99.99, -999, -999.9, -999.99, -777, -7777, -8888, -9999, -9999.9, -9999.99),
    *(-32767, -32768, -99999, -999999),
)
#: Anything of this size is a fill value.
LARGEST = 1e19

#: These are codes even if they come only once.
_USUAL = np.array([99.99, 999, 999.9, 999.99, 8888, 9999, 9999.9, 32767, 65535, 99999, 999999], np.float32)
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
    values = values[~np.isnan(values)].astype(np.float32, copy=False)
    distinct, counts = np.unique(values, return_counts=True)
    first, last = (np.searchsorted(distinct, _SUSPECTS, side) for side in ("left", "right"))
    suspects = first[last > first]
    peak, size = np.abs(np.delete(distinct, suspects)).max(initial=0), np.abs(distinct[suspects])
    # A large river can really carry 9999 m3/s, but not without flows anywhere near it.
    lone = np.isin(distinct[suspects], _USUAL) & (size > 3 * peak)
    sure = lone | ((counts[suspects] > 1) & (size > max(1.25 * peak, 77)))
    doubtful = [at for at in suspects[~sure] if counts[at] >= 5 and _is_spike(at, distinct, counts)]
    top = len(distinct) - 1 - np.count_nonzero(distinct[suspects[sure]] > 0)
    if top > 30 and counts[top] >= 5 and distinct[top] > 1.5 * distinct[top - 1] > 0:
        # The mean of the wettest month may have been written on each of its days.
        span = np.ptp(np.flatnonzero(values == distinct[top]))
        doubtful += [top] if span >= min(counts[top], 31) else []
    for at in doubtful:
        if _comes_by_jumps(values, distinct[at], distinct):
            raise InputError(
                f"{distinct[at]:g} comes {counts[at]} times and stands apart from the other values; set "
                f"`missing: [{distinct[at]:g}]` if it stands for a gap, or `missing: []` if it was measured"
            )
    return distinct[suspects[sure]]


def _is_spike(at: int, distinct: np.ndarray, counts: np.ndarray) -> bool:
    """Tell whether a value comes three times as often as any within a factor of 1.5."""
    near = slice(*np.searchsorted(distinct, np.sort(distinct[at] * np.array([1 / 1.5, 1.5], np.float32))))
    return bool(np.count_nonzero(3 * counts[near] >= counts[at]) == 1)


def _comes_by_jumps(values: np.ndarray, code: float, distinct: np.ndarray) -> bool:
    """Tell a code from a flat line, a gauge's ceiling, or one step of a coarse rounding."""
    edges = np.flatnonzero(np.diff(values == code))
    beside = np.where(values[edges] == code, values[edges + 1], values[edges])
    skipped = np.abs(np.searchsorted(distinct, beside) - np.searchsorted(distinct, code))
    jumps = (np.abs(beside - code) > 0.2 * abs(code)) & (skipped > 10)
    return bool(2 * jumps.sum() > len(edges))
