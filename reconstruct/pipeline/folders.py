"""Folders of results that are no release, and that each run of a command replaces."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import pandas as pd


def csv_bytes(table: pd.DataFrame) -> bytes:
    """Write a table with six digits, and with its index if that has a name."""
    return table.to_csv(index=any(table.index.names), float_format="%.6g", lineterminator="\n").encode()


def replace_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """Make a folder hold these files alone. What it held goes only once they are all written."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder.parent) as scratch:
        (new := Path(scratch, "new")).mkdir()
        for name, content in files.items():
            (new / name).write_bytes(content)
        if folder.exists():
            folder.rename(Path(scratch, "old"))
        new.rename(folder)
