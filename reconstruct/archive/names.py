"""File names for ids that may hold anything."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", re.IGNORECASE)
_LONGEST_BYTES = 120


def _tagged(stem: str, name: str) -> str:
    return f"{stem}~{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def file_stem(name: str) -> str:
    """Keep a name that is safe as a file name and in a URL; mend any other, and tag it with its hash.

    >>> file_stem("01022500"), file_stem("Ала-Арча"), file_stem("../up")
    ('01022500', 'Ала-Арча', 'up~8c722b8a')
    """
    stem = "".join(c if unicodedata.category(c)[0] in "LMN" or c in "-_. " else "_" for c in name)
    stem = stem.encode()[:_LONGEST_BYTES].decode(errors="ignore").strip(". ")
    if stem and stem == name and not _RESERVED_ON_WINDOWS.match(stem):
        return stem
    return _tagged(stem.replace(".", "_").strip("_- ") or "id", name)


def file_stems(names: Iterable[str]) -> dict[str, str]:
    """Give each name a stem that stays distinct on file systems that ignore case."""
    stems = {name: file_stem(name) for name in names}
    folded = {name: unicodedata.normalize("NFKD", stem).casefold() for name, stem in stems.items()}
    uses = Counter(folded.values())
    return {name: stem if uses[folded[name]] == 1 else _tagged(stem, name) for name, stem in stems.items()}
