"""Numbers that stand for a missing value, in files that do not say so."""

import numpy as np

SENTINELS = (
    -99,
    -99.9,
    -99.99,
    -999,
    -999.9,
    -999.99,
    -7777,
    -8888,
    -9999,
    -9999.9,
    -32767,
    -32768,
    -99999,
    -999999,
)
#: Anything of this size is a fill value.
LARGEST = 1e19


def sentinel_mask(values: np.ndarray) -> np.ndarray:
    """Mark codes for missing values: the usual negative ones, fill values, and a lone run of nines."""
    mask = np.abs(values) >= LARGEST
    low = np.flatnonzero(values <= -99)
    mask[low] |= np.isclose(values[low, None], SENTINELS, rtol=1e-6).any(axis=1)
    top = np.fmax.reduce(values[~mask], initial=0)
    # A large river can really carry 9999 m3/s, but not without flows anywhere near it.
    if top in (999, 999.9, 9999, 9999.9, 99999, 999999) and not ((values > top / 3) & (values < top)).any():
        mask |= values == top
    return mask
