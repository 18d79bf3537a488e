"""Packing a basin's charts for the page, which unpacks them only when that basin is shown.

Long series are kept to three significant digits, which is what the page prints, and short ones to five.
A long one becomes small whole numbers whose day-to-day differences deflate to under a byte a value.
"""

import base64
import zlib
from typing import Any

import deflate
import numpy as np
import orjson

#: Longer arrays are packed; `assets/unpack.js` undoes it.
LONG = 250
_LOWEST_POWER = -8
_MISSING, _ZERO, _FIRST = 0, 1, 2


def three_digit_codes(values: np.ndarray) -> np.ndarray:
    """Number the values 1.00e-8, 1.01e-8 ... in order, after one code for NaN and one for zero.

    >>> three_digit_codes(np.array([np.nan, 0.0, 1e-8, 9.99e-8, 9.996e-8, 1.01e-7])).tolist()
    [0, 1, 2, 901, 902, 903]
    """
    positive = np.isfinite(values) & (values >= 10.0**_LOWEST_POWER)
    usable = np.where(positive, values, 1).astype(float)
    power = np.floor(np.log10(usable)).astype(int) - _LOWEST_POWER
    scale = 10.0 ** (2 - _LOWEST_POWER - np.arange(power.max() + 1))
    codes = _FIRST + 900 * power + np.rint(usable * scale[power]) - 100
    return np.where(positive, codes, np.where(np.isfinite(values), _ZERO, _MISSING)).astype(np.int32)


def deflated(content: bytes) -> str:
    """Return bytes deflated and in base64, which needs no escaping in a page."""
    return base64.b64encode(deflate.zlib_compress(content)).decode()


def pack(content: Any, shorten: bool = True) -> str:
    """Return JSON and the long arrays that it points to, each deflated and in base64, joined by a dot."""
    arrays = bytearray()

    def plain(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        whole = value.dtype.kind == "i"
        if not shorten or (whole and len(value) <= LONG):
            return value.tolist()
        if len(value) <= LONG:
            return [float(f"{item:.5g}") for item in value.tolist()]
        codes = value if whole else three_digit_codes(value)
        change = np.diff(codes, prepend=codes[0]).astype(np.int32)
        if np.abs(change).max() >= 1 << 15:
            return value.tolist()
        # Small changes of either sign become small numbers, whose high bytes are nearly all zero.
        folded = ((change << 1) ^ (change >> 31)).astype("<u2")
        pointer = {"packed_at": len(arrays), "length": len(value), "first": int(codes[0]), "whole": whole}
        arrays.extend(folded.view(np.uint8).reshape(-1, 2).T.tobytes())
        return pointer

    data = deflated(orjson.dumps(content, default=plain))
    # Such numbers have few repeats to find, and looking only for runs is both faster and smaller.
    runs = zlib.compressobj(strategy=zlib.Z_RLE)
    return f"{data}.{base64.b64encode(runs.compress(arrays) + runs.flush()).decode()}"
