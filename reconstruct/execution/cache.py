"""The results of stages, on disk under the name of all that made them."""

import hashlib
import logging
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, overload

from reconstruct.core import records
from reconstruct.core.errors import ReconstructError
from reconstruct.core.records import Record

log = logging.getLogger(__name__)

_HEADER_BYTES = 64


class DamagedEntryError(ReconstructError):
    """An entry was changed or removed while it was in use."""


@dataclass(frozen=True)
class Entry:
    """A stored record. It is small enough to hand to a worker, and equal to any with the same content."""

    digest: str
    path: Path = field(compare=False)

    def read(self) -> bytes:
        """Return the serialised record."""
        stored = _read(self.path)
        if stored is None or stored[0] != self.digest:
            raise DamagedEntryError(f"{self.path} was damaged during the run; run again to rebuild it")
        return stored[1]

    @overload
    def load(self) -> Any: ...
    @overload
    def load(self, kind: type[Record]) -> Record: ...
    def load(self, kind: Any = Any) -> Any:
        """Return the record, which is of the given kind."""
        return records.loads(self.read(), kind)


@dataclass(frozen=True)
class Cache:
    """A folder of entries. Each appears whole or not at all, and carries its own checksum.

    Attributes
    ----------
    folder : Path
        Where entries are written.
    beneath : Path, optional
        Another cache, which is read and never changed.
    """

    folder: Path
    beneath: Path | None = None

    def find(self, stage: str, key: str) -> Entry | None:
        """Look an entry up. A damaged one counts as absent."""
        for folder in filter(None, (self.folder, self.beneath)):
            path = folder / stage / key
            if stored := _read(path):
                if folder == self.folder:
                    # The time of last use is what `prune` goes by; another user's entry may refuse it.
                    with suppress(PermissionError):
                        path.touch()
                return Entry(stored[0], path)
            if path.exists():
                log.warning("A damaged cache entry of the stage %r will be rebuilt.", stage)
        return None

    def draft(self, data: bytes) -> Entry:
        """Write a serialised record that no command will find until it is kept."""
        self.folder.mkdir(parents=True, exist_ok=True)
        entry = Entry(hashlib.sha256(data).hexdigest(), self.folder / f"{uuid.uuid4().hex}.partial")
        try:
            with entry.path.open("wb") as stream:
                stream.writelines([entry.digest.encode(), data])
        except OSError as fault:
            entry.path.unlink(missing_ok=True)
            raise OSError(fault.errno, fault.strerror, str(self.folder)) from fault
        return entry

    def keep(self, stage: str, key: str, draft: Entry) -> Entry:
        """Put a draft under its key."""
        (self.folder / stage).mkdir(exist_ok=True)
        return Entry(draft.digest, draft.path.replace(self.folder / stage / key))

    def store(self, stage: str, key: str, data: bytes) -> Entry:
        """Keep a serialised record at once."""
        return self.keep(stage, key, self.draft(data))

    def prune(self, days: float) -> tuple[int, int]:
        """Remove what no command has used for some days. Returns the number of files and of bytes."""
        oldest = time.time() - days * 86400
        files = {path: path.stat() for path in self.folder.rglob("*") if path.is_file()}
        stale = [
            path for path, status in files.items() if status.st_mtime <= oldest or path.suffix == ".partial"
        ]
        for path in stale:
            path.unlink()
        return len(stale), sum(files[path].st_size for path in stale)


def _read(path: Path) -> tuple[str, bytes] | None:
    try:
        with path.open("rb", buffering=0) as stream:
            header, data = stream.read(_HEADER_BYTES), stream.readall()
    except FileNotFoundError:
        return None
    digest = hashlib.sha256(data).hexdigest()
    return (digest, data) if header == digest.encode() else None
