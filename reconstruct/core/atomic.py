"""Writing a file or a folder so that a reader never meets half of it."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

#: Files by their paths inside a folder: all at once, or one after another.
Contents = Mapping[str, bytes] | Iterable[tuple[str, bytes]]


@contextmanager
def replacing(target: Path, *, private: bool = False) -> Iterator[Path]:
    """Give a path at which to make a file or a folder, which then takes the place of `target`.

    After a fault, `target` is as it was. Only its owner can read what is `private`.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=target.parent) as scratch:
        draft = Path(scratch, target.name)
        yield draft
        if private:
            make_private(draft)
        if draft.is_dir() and target.exists():
            target.rename(f"{draft}.old")
        draft.replace(target)


def make_private(path: Path) -> None:
    """Let only its owner read a file, or a folder and all in it."""
    for entry in (path, *path.rglob("*")):
        entry.chmod(0o700 if entry.is_dir() else 0o600)


def replace_file(target: Path, content: bytes, *, private: bool = False) -> None:
    with replacing(target, private=private) as draft:
        draft.write_bytes(content)


def replace_folder(target: Path, files: Contents, *, private: bool = False) -> None:
    """Make a folder hold these files alone."""
    with replacing(target, private=private) as draft:
        draft.mkdir()
        for name, content in files.items() if isinstance(files, Mapping) else files:
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(content)
