"""Where a recipe's releases, catalogs and private files live."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from reconstruct.core.errors import InputError
from reconstruct.execution.cache import Cache

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Workspace:
    """The folders of one dataset. Several datasets may share a `root`, and then share its cache.

    All in ``outputs/`` and ``catalogs/`` may be shared. Whatever holds or gives back restricted observations
    goes in ``private/``, which only its owner can read.
    """

    root: Path
    name: str
    temporary: Path | None = None

    @property
    def read_only(self) -> bool:
        """Whether all that a command writes goes to a `temporary` folder."""
        return self.temporary is not None

    @property
    def outputs(self) -> Path:
        """The dataset's own folder, ``outputs/<name>``."""
        return self.root / "outputs" / self.name

    @property
    def catalogs(self) -> Path:
        return self.root / "catalogs"

    @property
    def private(self) -> Path:
        return self.root / "private"

    def private_folder(self) -> Path:
        """Return the dataset's own private folder, ``private/<name>``, having made it."""
        return self._made_private(self.private / self.name)

    def _made_private(self, folder: Path) -> Path:
        if not self.private.exists():
            self.private.mkdir(0o700, parents=True, exist_ok=True)
            (self.private / ".gitignore").write_text("*\n", "utf-8")
        # The user may have made `private` with any permissions.
        folder.mkdir(0o700, exist_ok=True)
        return folder

    @property
    def cache(self) -> Path:
        return self.private / ".cache"

    @property
    def scratch(self) -> Path:
        """A folder that workers share, for what need not outlive a command."""
        return self.temporary or self.private / ".work" / self.name

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other commands off this dataset, waiting for any that is at work on it."""
        try:
            self._made_private(self.cache)
            self._made_private(self.scratch.parent)
            # Version 0.2.0 kept its cache among the releases. No later code can use it.
            shutil.rmtree(self.outputs.with_name(".cache"), ignore_errors=True)
            lock = FileLock(self.scratch.with_name(f"{self.name}.lock"), is_singleton=True)
            try:
                lock.acquire(blocking=False)
            except Timeout:
                log.info("Another command is at work on %s; waiting for it to finish.", self.name)
                lock.acquire()
        except OSError as fault:
            raise InputError(
                f"cannot write in {self.root} ({fault.strerror}); choose another folder with --workspace"
            ) from fault
        with ExitStack() as stack:
            stack.callback(lock.release)
            if lock.lock_counter == 1:
                # A command that was killed has left its own behind.
                shutil.rmtree(self.scratch, ignore_errors=True)
                stack.callback(shutil.rmtree, self.scratch, ignore_errors=True)
            yield

    @contextmanager
    def held_with_neighbours(self) -> Iterator[None]:
        """Hold every dataset that uses this cache."""
        with ExitStack() as stack:
            for name in sorted(lock.stem for lock in self.scratch.parent.glob("*.lock")):
                stack.enter_context(Workspace(self.root, name).held())
            yield


def prune(workspace: str | Path = ".", days: float = 30) -> tuple[int, int]:
    """Remove the cache entries that no command has used lately.

    Releases are never touched, and a later run takes its fitted models from the newest one.

    Parameters
    ----------
    workspace : path
        The folder that holds ``outputs/``.
    days : float
        Keep what was used within this many days. With 0, all goes.

    Returns
    -------
    entries, size : int
        How many entries were removed, and their bytes.

    Raises
    ------
    InputError
        If the folder is no workspace.
    """
    place = Workspace(Path(workspace).expanduser().absolute(), "any")
    if not (place.cache.is_dir() or place.outputs.parent.is_dir()):
        raise InputError(f"{place.root} has no outputs/ folder, so it is no workspace; name the one to prune")
    with place.held_with_neighbours():
        return Cache(place.cache).prune(days)
