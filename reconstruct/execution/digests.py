"""Hashes of content: of values, and of the input files that they name."""

import dataclasses
import hashlib
import json
import logging
import posixpath
import time
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from reconstruct.core.errors import InputError
from reconstruct.core.settings import Method
from reconstruct.core.source import Files, Source, is_url, local_file, sidecars
from reconstruct.core.wording import listed
from reconstruct.execution.stamps import file_stamp, stamp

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


@dataclasses.dataclass(frozen=True, eq=False)
class _Named:
    """The files that a pattern matched for a basin, each with its stamp from before it was read."""

    files: Files
    basin: str | None
    stamps: dict[str, Any]
    digest: str


class Digests:
    """SHA-256 hashes of values, in which an input file counts by its content and never by its place.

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
        self._files: dict[str, tuple[Any, str]] = {}
        self._bytes_read = 0
        # By the identity of the settings, which are held here so that no other object can take it.
        self._patterns: dict[tuple[int, str | None], _Named] = {}
        self._behind: dict[str, set[_Named]] = {}

    def of(self, value: object, basin: str | None = None) -> str:
        """Hash a value. With `basin`, only that basin's files of a ``{basin}`` pattern count."""
        patterns: set[_Named] = set()
        outline = json.dumps(self._outline(value, basin, patterns), sort_keys=True)
        digest = hashlib.sha256(outline.encode()).hexdigest()
        self._behind.setdefault(digest, set()).update(patterns)
        return digest

    def file(self, path: str) -> str:
        """Hash the content of a file, a folder or a URL."""
        if path not in self._files:
            before = stamp(path)
            self._files[path] = (
                before,
                self._remote(path, before) if is_url(path) else self._local(Path(path)),
            )
        return self._files[path][1]

    def confirm(self, digests: Iterable[str] | None = None) -> None:
        """Check that the files behind some hashes, or behind all, have stayed as they were hashed.

        Otherwise what was read from them since would be kept under the hash of other content.
        """
        behind = self._behind.values() if digests is None else map(self._behind.__getitem__, digests)
        for named in set().union(*behind):
            now = {path: stamp(path) for paths in _matches(named.files, named.basin) for path in paths}
            if changed := [
                path for path in now | named.stamps if now.get(path, 0) != named.stamps.get(path, 0)
            ]:
                raise InputError(f"{listed(changed, 3)} changed while this command ran; run it again")

    def _local(self, path: Path) -> str:
        if path.is_dir():
            inside = (file for file in path.rglob("*") if file.is_file())
            return self.of({file.relative_to(path).as_posix(): self._local(file) for file in inside})
        size, _, *changed_ns = now = file_stamp(path)
        *before, digest = self.known.get(str(path), [""])
        if before != now:
            if self._bytes_read <= _LONG_READ_BYTES < self._bytes_read + size:
                log.info("Taking the checksums of new and changed input files.")
            self._bytes_read += size
            digest = _read(path)
            if time.time_ns() - max(changed_ns) > _SETTLING_NS and file_stamp(path) == now:
                self.known[str(path)] = [*now, digest]
        return digest

    def _remote(self, url: str, listing: object) -> str:
        if not url.rstrip("/").endswith(".zarr"):
            return _read(Path(local_file(url)))
        # A store may be far larger than what is read of it, so its listing stands for it. One that has no
        # listing must be read on every run.
        return self.of(listing or uuid.uuid4().hex)

    def _outline(self, value: Any, basin: str | None, patterns: set[_Named]) -> Any:
        if value is None or isinstance(value, str | int | float):
            return value
        inner = partial(self._outline, basin=basin, patterns=patterns)
        if isinstance(value, np.ndarray | np.generic):
            if value.dtype == object:
                return inner(value.tolist())
            return [value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
        if isinstance(value, bytes):
            return hashlib.sha256(value).hexdigest()
        if isinstance(value, date):
            return value.isoformat()
        if isinstance(value, Mapping):
            return {str(key): inner(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return list(map(inner, value))
        if isinstance(value, Files):
            # A catalog's entry may name each basin's files where the pattern itself does not.
            whose = basin if value.per_basin or (isinstance(value, Source) and value.entry) else None
            if (id(value), whose) not in self._patterns:
                self._patterns[id(value), whose] = self._name(value, whose)
            patterns.add(named := self._patterns[id(value), whose])
            return inner({**dict(value), "file": named.digest})
        if isinstance(value, BaseModel):
            return [type(value).__name__, inner(dict(value))]
        if dataclasses.is_dataclass(value):
            fields = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.compare}
            return [type(value).__name__, inner(fields)]
        if hasattr(value, "wkb"):
            return inner(value.wkb)
        raise TypeError(f"cannot hash a {type(value).__name__}")

    def _name(self, files: Files, basin: str | None) -> _Named:
        matches = _matches(files, basin)
        # Names say which basin, year or variable a file holds, so they count below the folder they share.
        names = [Path(paths[0]).as_posix() for paths in matches]
        shared = posixpath.commonpath([posixpath.dirname(name) for name in names] or [""])
        content = [
            [name.removeprefix(shared) if len(names) > 1 or "{" in files.file else "", *map(self.file, paths)]
            for name, paths in zip(names, matches, strict=True)
        ]
        stamps = {path: self._files[path][0] for paths in matches for path in paths}
        return _Named(files, basin, stamps, self.of(uuid.uuid4().hex if _unlisted(files, basin) else content))


def _unlisted(files: Files, basin: str | None) -> bool:
    """A server need not list its files, so there is no telling that those of a pattern are as they were."""
    return is_url(files.file) and "{" in (files.filled(basin=basin) if basin else files).file


def _matches(files: Files, basin: str | None) -> list[list[str]]:
    """List each file with its sidecars. A pattern that matches nothing is for its reader to report."""
    with suppress(ValueError):
        return [] if _unlisted(files, basin) else [[path, *sidecars(path)] for path in files.paths(basin)]
    return []


def _read(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
