"""``manifest.json``: what a release is, what it was made from, and the checksum of every file."""

import hashlib
import json
import platform
import re
from contextlib import suppress
from importlib import metadata
from typing import Any

from reconstruct.core.errors import ReconstructError

MANIFEST = "manifest.json"
FORMAT_VERSION = 2

_LIBRARIES = ("streamflow-reconstruct", "numpy", "scipy", "pandas", "xarray", "zarr", "numba", "torch")
_BLANK = b"0" * 64
_OWN_CHECKSUM = re.compile(rb'(?<="checksum": ")[0-9a-f]{64}(?="\n}\n\Z)')

_ROOT = r"(?:file://|~|[A-Za-z]:|\\|\.\.)?[/\\]"
_WHOLE_PATH = re.compile(rf"\A{_ROOT}(?:[^\n]*[/\\])?")
#: A folder in a sentence. Its name may hold spaces, but not after what looks like a file's name.
_FOLDER = r"""(?![^/\\\n]*\.\w+[,;:.]?\s)[^\s/\\'"`][^\n/\\'"`;:]*(?<!\s)[/\\]+"""
_FOLDERS = re.compile(rf"""(?<![^\s'"`(\[=,;]){_ROOT}(?:{_FOLDER})+""")
_URL = re.compile(r"""\b([a-z][a-z0-9+]*://)(?:[^\s/]*@)?([^\s?'"]*)(?:\?[^\s'"]*)?""")
_SECRET_KEYS = ("storage_options",)


def has_escapes(manifest: dict[str, Any]) -> bool:
    """Tell whether a release's tables escape their text, as they do from format 2."""
    return manifest["format_version"] >= 2


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def stream_checksum(file: Any) -> str:
    return hashlib.file_digest(file, "sha256").hexdigest()


def software() -> dict[str, str]:
    """Name the versions of the code that values depend on."""
    versions = {"python": platform.python_version()}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    return versions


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


def dump_manifest(manifest: dict[str, Any]) -> bytes:
    """Serialise a manifest, ending with the checksum that it has when that checksum is all zeros."""
    content = {key: value for key, value in manifest.items() if key != "checksum"}
    text = json.dumps(content | {"checksum": _BLANK.decode()}, indent=1, ensure_ascii=False, default=str)
    blank = f"{text}\n".encode()
    return _OWN_CHECKSUM.sub(checksum(blank).encode(), blank)


def load_manifest(data: bytes, where: str) -> dict[str, Any]:
    """Read a manifest, refusing one that is damaged or of a later format."""
    stated = _OWN_CHECKSUM.search(data)
    if not stated or stated[0].decode() != checksum(_OWN_CHECKSUM.sub(_BLANK, data)):
        raise ReconstructError(f"{where}/{MANIFEST} does not match its own checksum; restore it from a copy")
    manifest = json.loads(data)
    if manifest["format_version"] > FORMAT_VERSION:
        raise ReconstructError(
            f"{where} has release format {manifest['format_version']}; upgrade this package to read it"
        )
    return manifest
