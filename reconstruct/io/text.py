"""Users' text, whatever program saved it."""

import io

from bs4 import UnicodeDammit
from chardetng_py import detect

_SAMPLE_BYTES = 2**16


def decode(data: bytes) -> str:
    """Read UTF-8, UTF-16 with its mark, or the code page that the text shows, and unify the ends of lines.

    >>> decode("Débit".encode("cp1252")), decode("Нарын".encode("cp1251")), decode("m³/s".encode("utf-16"))
    ('Débit', 'Нарын', 'm³/s')
    """
    # A western domain makes the detector take a lone sign, as in m³/s, for Windows-1252.
    found = UnicodeDammit(data, user_encodings=["utf-8", detect(data[:_SAMPLE_BYTES], tld=b"de")])
    return io.IncrementalNewlineDecoder(None, translate=True).decode(found.unicode_markup or "", final=True)
