"""One run of `fetch`: where it writes, what it has got, and what has failed."""

import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import TypeVar

from reconstruct.core.atomic import replace_file
from reconstruct.core.credits import Credit
from reconstruct.core.errors import Findings, InputError
from reconstruct.downloads.web import CONNECTIONS, Damaged, Unavailable, Web

Item = TypeVar("Item")
Result = TypeVar("Result")

#: The hidden folder, beside some downloads, that holds what only `fetch` needs.
WORK_FOLDER = ".fetch"


@dataclass
class Tally:
    """How many files of one kind were downloaded, or in a dry run would be, and about how many bytes."""

    source: str
    variable: str
    folder: Path
    downloaded: int = 0
    kept: int = 0
    size: float = 0

    def count(self, downloaded: bool) -> None:
        self.downloaded += downloaded
        self.kept += not downloaded


@dataclass
class Fetching:
    """What all services share. `folder` is the recipe's. A `dry_run` asks for sizes, and writes nothing."""

    folder: Path
    web: Web
    dry_run: bool
    findings: Findings = field(default_factory=Findings)
    tallies: list[Tally] = field(default_factory=list)

    def start(self, source: str, variable: str, folder: Path, *credits: Credit) -> Tally:
        """Begin a line of the summary, and put the citation and terms in the files' folder."""
        if credits:
            terms = "".join(f"{credit}\n" for credit in credits).replace("{year}", str(date.today().year))
            self.write(folder / "CITATION-AND-TERMS.txt", terms.encode())
        self.tallies.append(Tally(source, variable, folder))
        return self.tallies[-1]

    def write(self, path: Path, content: bytes) -> bool:
        """Replace a file unless it has this content, and tell whether it had another."""
        changed = not path.exists() or path.read_bytes() != content
        if changed and not self.dry_run:
            replace_file(path, content)
        return changed

    @contextmanager
    def service(self, name: str) -> Iterator[None]:
        """Record the fault that ends the work with one service, and carry on with the others."""
        try:
            yield
        except (InputError, Unavailable) as fault:
            self.findings.error(f"{name}: {fault}")


def concurrently(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Make requests to a bucket side by side. After a fault or Ctrl-C, no further one starts."""
    pool = ThreadPoolExecutor(CONNECTIONS)
    try:
        yield from pool.map(work, items)
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def understood(service: str) -> Iterator[None]:
    """Report a reply that lacks what it should hold."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as fault:
        raise InputError(
            f"the reply of {service} is not in the form that it should have ({fault!r})"
        ) from fault


def verify_zip(path: Path) -> None:
    """Check every member of an archive against its CRC-32."""
    try:
        with zipfile.ZipFile(path) as archive:
            if member := archive.testzip():
                raise Damaged(f"{member} fails its checksum")
    except (zipfile.BadZipFile, zlib.error, EOFError) as fault:
        raise Damaged(str(fault)) from fault
