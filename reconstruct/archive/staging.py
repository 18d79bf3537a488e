"""A release is drafted in a hidden local folder, and then appears in one step.

On a disk that step is a rename. An object store has none, so there each writer puts down a claim of
its own and goes on only if it then sees no other. The manifest, without which no version counts, goes last.
"""

import hashlib
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

import fsspec
from filelock import FileLock
from fsspec.implementations.local import LocalFileSystem

from reconstruct.archive.manifest import MANIFEST, checksum
from reconstruct.archive.names import file_stem
from reconstruct.archive.published import Location, reaching
from reconstruct.archive.versions import dataset_url
from reconstruct.core.errors import ReconstructError

#: The files through which readers enter, in the order of their upload.
_ENTRANCES = (".zmetadata", "catalog.yaml", MANIFEST)


def work_folder(outputs: Location, catalogs: Path) -> Path:
    """Return the local folder for drafts and locks: beside the releases, unless they are remote."""
    protocol, path = fsspec.core.split_protocol(str(outputs))
    is_local = protocol in (None, *LocalFileSystem.protocol)
    work = (Path(path).expanduser() if is_local else catalogs.parent / "outputs").absolute() / ".staging"
    work.mkdir(parents=True, exist_ok=True)
    return work


class Draft:
    """A release being written, and the checksum and the size of each file so far."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.checksums: dict[str, str] = {}
        self.sizes: dict[str, int | None] = {}

    def write(self, name: str, data: bytes | memoryview) -> None:
        relative = PurePosixPath(name)
        if relative.is_absolute() or ".." in relative.parts or name in self.checksums:
            raise ValueError(f"{name!r} is outside the release, or is already in it")
        path = self.folder / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        self.checksums[name], self.sizes[name] = checksum(data), len(data)

    def adopt(self) -> None:
        """Take in the files that other libraries have written into the folder."""
        for path in sorted(self.folder.iterdir()):
            if path.is_file() and path.name not in self.checksums:
                with path.open("rb") as file:
                    self.checksums[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
                self.sizes[path.name] = path.stat().st_size


class Destination:
    """The folder of a dataset's versions. Use it inside `drafting`."""

    def __init__(self, url: str, ticket: Path) -> None:
        with reaching(url):
            self.fs, self.root = fsspec.url_to_fs(url)
        self._ticket = ticket
        self._claim: str | None = None

    def reserve(self, version: str) -> bool:
        """Tell whether this writer may publish the version."""
        target = f"{self.root}/{version}"
        if isinstance(self.fs, LocalFileSystem):
            return not Path(target).exists()
        # Not every store can create a file only if it is absent. Of two writers who each write and then
        # list, at least one sees the other.
        prefix = f"{self.root}/.{version}.claim"
        claim = f"{prefix}-{self._token()}"
        self.fs.makedirs(self.root, exist_ok=True)
        self.fs.invalidate_cache()
        # This workspace is locked, so a claim in its name was left by a run that was killed.
        resumed = self.fs.exists(claim)
        self.fs.pipe_file(claim, b"claimed")
        self.fs.invalidate_cache()
        claims = [path for path in self.fs.ls(self.root, detail=False) if path.startswith(prefix)]
        if len(claims) > 1 or self.fs.exists(f"{target}/{MANIFEST}" if resumed else target):
            self.fs.rm_file(claim)
            return False
        self._claim = claim
        self._clear(target)
        return True

    def _token(self) -> str:
        """Name this writer until its claim is released. Containers may share an address and paths."""
        if not self._ticket.exists():
            self._ticket.write_text(uuid.uuid4().hex, "utf-8")
        return checksum(f"{uuid.getnode()} {self._ticket} {self._ticket.read_text('utf-8')}".encode())[:32]

    def _clear(self, target: str) -> None:
        self.fs.invalidate_cache()
        if self.fs.exists(target) and not self.fs.exists(f"{target}/{MANIFEST}"):
            self.fs.rm(self.fs.find(target))

    def commit(self, draft: Draft, version: str) -> None:
        target = f"{self.root}/{version}"
        if isinstance(self.fs, LocalFileSystem):
            Path(self.root).mkdir(parents=True, exist_ok=True)
            draft.folder.rename(target)
            return
        names = [*draft.checksums, MANIFEST]
        batches = [[name for name in names if not name.endswith(_ENTRANCES)]]
        batches += [[name for name in names if name.endswith(entrance)] for entrance in _ENTRANCES]
        try:
            for batch in batches:
                self.fs.put(
                    [str(draft.folder / name) for name in batch], [f"{target}/{name}" for name in batch]
                )
        except BaseException as fault:
            # Where the store is out of reach, the claim stays, and the next run clears up and resumes.
            claim, self._claim = self._claim, None
            with suppress(Exception):
                self._clear(target)
                self._claim = claim
            if isinstance(fault, Exception):
                raise OSError(fault) from fault
            raise

    def release_claim(self) -> None:
        if self._claim:
            with suppress(OSError):
                self.fs.rm_file(self._claim)
                self._ticket.unlink()


@contextmanager
def drafting(outputs: Location, name: str, catalogs: Path) -> Iterator[tuple[Draft, Destination]]:
    """Wait for any other writer of this dataset, and give an empty draft that never outlives the block."""
    try:
        work = work_folder(outputs, catalogs)
        folder = work / f"{file_stem(name)}.draft"
        with FileLock(work / f"{folder.name}.lock"):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            destination = Destination(dataset_url(outputs, name), folder.with_suffix(".ticket"))
            try:
                yield Draft(folder), destination
            finally:
                shutil.rmtree(folder, ignore_errors=True)
                destination.release_claim()
    except OSError as fault:
        raise ReconstructError(
            f"could not write the release to {outputs}: {fault}. Nothing was published and earlier versions "
            "are unharmed; check the free space and the permissions there, and run again"
        ) from fault
