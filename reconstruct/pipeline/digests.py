"""Names for content: of values, and of the input files that they name."""

import dataclasses
import hashlib
import json
import logging
import posixpath
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from reconstruct.core.settings import Method
from reconstruct.core.source import Files, Source, is_url, local_file, sidecars

log = logging.getLogger(__name__)

#: Reading this much takes long enough to be worth a word.
_LONG_READ_BYTES = 4 * 10**9
#: A file this young could change again within the resolution of its time stamp.
_SETTLING_NS = 2 * 10**9


def identity(value: object) -> object:
    """Reduce settings to what they say and to the revisions of their methods. No name in the code counts."""
    if isinstance(value, BaseModel) and not isinstance(value, Files):
        revisions = value.revisions() if isinstance(value, Method) else []
        return [revisions, identity(dict(value))]
    if isinstance(value, Mapping):
        return {key: identity(item) for key, item in value.items()}
    return list(map(identity, value)) if isinstance(value, list | tuple) else value


class Digests:
    """SHA-256 names of values, in which an input file counts by its content and never by its place.

    Parameters
    ----------
    known : dict, optional
        `known` of an earlier instance. A file whose size, inode and times of change are as they were
        is not read again.

    Examples
    --------
    >>> digests = Digests()
    >>> digests.of({"a": np.ones(2), "b": 1}) == digests.of({"b": 1, "a": np.ones(2)})
    True
    """

    def __init__(self, known: Mapping[str, list[Any]] | None = None) -> None:
        self.known = dict(known or {})
        self._files: dict[str, str] = {}
        self._bytes_read = 0
        # By the identity of the settings, which are held here so that no other object can take it.
        self._patterns: dict[tuple[int, str | None], tuple[Files, str]] = {}

    def of(self, value: object, basin: str | None = None) -> str:
        """Name a value. With `basin`, only that basin's files of a ``{basin}`` pattern count."""
        return hashlib.sha256(json.dumps(self._outline(value, basin), sort_keys=True).encode()).hexdigest()

    def file(self, path: str) -> str:
        """Name the content of a file, a folder or a URL."""
        if path not in self._files:
            self._files[path] = self._remote(path) if is_url(path) else self._local(Path(path))
        return self._files[path]

    def _local(self, path: Path) -> str:
        if path.is_dir():
            inside = (file for file in path.rglob("*") if file.is_file())
            return self.of({file.relative_to(path).as_posix(): self._local(file) for file in inside})
        status = path.stat()
        stamp = [status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns]
        *known_stamp, digest = self.known.get(str(path), [""])
        if known_stamp != stamp:
            if self._bytes_read <= _LONG_READ_BYTES < self._bytes_read + status.st_size:
                log.info("Taking the checksums of new and changed input files.")
            self._bytes_read += status.st_size
            digest = _read(path)
            if time.time_ns() - status.st_ctime_ns > _SETTLING_NS:
                self.known[str(path)] = [*stamp, digest]
        return digest

    def _remote(self, url: str) -> str:
        import fsspec

        if not url.rstrip("/").endswith(".zarr"):
            return _read(Path(local_file(url)))
        # A remote store may be far larger than what is read of it, so its metadata stands for it.
        store = fsspec.get_mapper(url)
        return self.of([store.get(name) for name in ("zarr.json", ".zmetadata", ".zattrs")])

    def _outline(self, value: Any, basin: str | None) -> Any:
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, np.ndarray | np.generic):
            if value.dtype == object:
                return self._outline(value.tolist(), basin)
            return [value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
        if isinstance(value, bytes):
            return hashlib.sha256(value).hexdigest()
        if isinstance(value, date):
            return value.isoformat()
        if isinstance(value, Mapping):
            return {str(key): self._outline(item, basin) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._outline(item, basin) for item in value]
        if isinstance(value, Files):
            # A catalog's entry may name each basin's files where the pattern itself does not.
            whose = basin if value.per_basin or (isinstance(value, Source) and value.entry) else None
            if (id(value), whose) not in self._patterns:
                self._patterns[id(value), whose] = value, self.of(list(self._content(value, basin)))
            return self._outline({**dict(value), "file": self._patterns[id(value), whose][1]}, basin)
        if isinstance(value, BaseModel):
            return [type(value).__name__, self._outline(dict(value), basin)]
        if dataclasses.is_dataclass(value):
            fields = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.compare}
            return [type(value).__name__, self._outline(fields, basin)]
        if hasattr(value, "wkb"):
            return self._outline(value.wkb, basin)
        raise TypeError(f"cannot name the content of a {type(value).__name__}")

    def _content(self, files: Files, basin: str | None) -> Iterator[list[str]]:
        if is_url(files.file) and "{" in (files.filled(basin=basin) if basin else files).file:
            # A server need not list its files, so there is no telling that they are as they were.
            yield [uuid.uuid4().hex]
            return
        paths = []
        # A pattern that matches nothing is for its reader to report.
        with suppress(ValueError):
            paths = files.paths(basin)
        # Names say which basin, year or variable a file holds, so they count below the folder they share.
        shared = posixpath.commonpath([posixpath.dirname(Path(path).as_posix()) for path in paths] or [""])
        named = len(paths) > 1 or "{" in files.file
        for path in paths:
            name = Path(path).as_posix().removeprefix(shared) if named else ""
            yield [name, *map(self.file, [path, *sidecars(path)])]


def _read(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
