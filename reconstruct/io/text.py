"""Users' text, whatever program saved it.

A code page cannot be told from one very short word, and a few Polish or Czech letters pass for Western ones.
"""

import codecs
import io

import numpy as np
from chardetng_py import detect

_SAMPLE_BYTES = 2**16


def decode(data: bytes) -> str:
    """Read UTF-8, UTF-16 with its mark, or the code page that the text shows, and unify the ends of lines.

    >>> decode("Débit".encode("cp1252")), decode("Нарын".encode("cp1251")), decode("m³/s".encode("utf-16"))
    ('Débit', 'Нарын', 'm³/s')
    """
    # The detector is slow, so it gets whole lines from the first one that is not ASCII.
    start = data.rfind(b"\n", 0, np.argmax(np.frombuffer(data or b" ", np.uint8) > 127)) + 1
    sample = data[start : data.find(b"\n", start + _SAMPLE_BYTES) + 1 or None]
    # A western domain makes it take a lone sign, as in m³/s, for Windows-1252.
    marked = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = "utf-16" if marked else detect(sample, allow_utf8=True, tld=b"de")
    text = data.decode(encoding, errors="replace").removeprefix("\N{BYTE ORDER MARK}")
    return io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)
