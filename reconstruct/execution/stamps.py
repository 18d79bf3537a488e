"""Telling, without reading it, whether an input is as it was."""

from pathlib import Path
from typing import Any

from reconstruct.core.buckets import storage_options
from reconstruct.core.errors import InputError
from reconstruct.core.source import is_url

#: What object stores and file servers call the marks of a file's version, in lower case.
_VERSION_MARKS = ("etag", "generation", "lastmodified", "last_modified", "mtime", "modify", "created")


def file_stamp(path: Path) -> list[int]:
    """Return what a write, or another file in this one's place, cannot leave as it was."""
    status = path.stat()
    return [status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns]


def stamp(path: str) -> dict[str, Any] | None:
    """Stamp a file, or each file of a folder, here or in a store. None if that tells nothing, as by HTTP."""
    if not is_url(path):
        files = [Path(path), *Path(path).rglob("*")]
        return {file.relative_to(path).as_posix(): file_stamp(file) for file in files if file.is_file()}
    if path.startswith(("http://", "https://")):
        return None
    import fsspec

    try:
        filesystem, root = fsspec.url_to_fs(path, **storage_options(path))
        filesystem.invalidate_cache()
        listing = filesystem.find(root, detail=True)
    except PermissionError:
        # A bucket may be read and yet not listed.
        return None
    except (OSError, ImportError, ValueError) as fault:
        raise InputError(f"cannot list {path}: {fault}; check the address") from fault
    marks = {
        name.removeprefix(root): {key: str(about[key]) for key in about if key.lower() in _VERSION_MARKS}
        for name, about in listing.items()
    }
    return marks if marks and all(marks.values()) else None
