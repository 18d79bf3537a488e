"""Keeping the producer's folders and credentials out of what is published."""

import re
from typing import Any

_ROOT = r"(?:file://|~|[A-Za-z]:|\\|\.\.)?[/\\]"
_WHOLE_PATH = re.compile(rf"\A{_ROOT}(?:[^\n]*[/\\])?")
#: A folder in a sentence. Its name may hold spaces, but not after what looks like a file's name.
_FOLDER = r"""(?![^/\\\n]*\.\w+[,;:.]?\s)[^\s/\\'"`][^\n/\\'"`;:]*(?<!\s)[/\\]+"""
_FOLDERS = re.compile(rf"""(?<![^\s'"`(\[=,;]){_ROOT}(?:{_FOLDER})+""")
_URL = re.compile(r"""\b([a-z][a-z0-9+]*://)(?:[^\s/]*@)?([^\s?'"]*)(?:\?[^\s'"]*)?""")
_SECRET_KEYS = ("storage_options",)


def public_text(text: str) -> str:
    """Take the producer's folders, passwords and tokens out of a sentence.

    >>> public_text("/data/my gauges/a.csv has gaps of 3 mm/day; see https://me:pw@host/x.nc?token=1")
    'a.csv has gaps of 3 mm/day; see https://host/x.nc'
    """
    return _URL.sub(r"\1\2", _FOLDERS.sub("", text))


def public_path(path: str) -> str:
    """Reduce a path that leaves the recipe's folder to the file's name."""
    return public_text(_WHOLE_PATH.sub("", path.rstrip("/\\")))


def public_data(data: Any) -> Any:
    """Apply `public_path` to the settings in a recipe, and drop any credentials."""
    if isinstance(data, dict):
        return {key: public_data(value) for key, value in data.items() if key not in _SECRET_KEYS}
    if isinstance(data, list | tuple):
        return [public_data(item) for item in data]
    return public_path(data) if isinstance(data, str) else data
