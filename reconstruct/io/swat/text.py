"""One of SWAT's text files, read by line and column, with errors that point at the place."""

import math
import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from reconstruct.core.errors import InputError
from reconstruct.io.swat.layout import LINES, OPTIONAL_FROM, ROWS, Columns

_LABEL = re.compile(r"\|\s*(\w+)")


class InputFile:
    """A SWAT input file. Bytes that are not UTF-8, as in ArcSWAT's comments, pass through untouched."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            text = file.read()
            self.newline = file.newlines if isinstance(file.newlines, str) else "\r\n"
        self.lines = text.rstrip().split("\n")
        # SWAT may read the blank lines at a file's end, so a copy keeps them.
        self._end = text[len(text.rstrip()) :]

    def save(self, path: Path) -> None:
        text = "\n".join(self.lines) + self._end
        path.write_text(text, encoding="utf-8", errors="surrogateescape", newline=self.newline)

    def fault(self, line: int, message: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {message}")

    def line(self, line: int) -> str:
        if line > len(self.lines):
            raise self.fault(line, "the file ends early; write it again from ArcSWAT, QSWAT or SWAT Editor")
        return self.lines[line - 1]

    def field(self, line: int) -> str:
        """Return what stands before a line's label."""
        return self.line(line).partition("|")[0].strip()

    def number(self, line: int, word: str, name: str) -> float:
        """Read one word or fixed-width field of a line. A blank is 0, as it is to SWAT."""
        with suppress(ValueError):
            if math.isfinite(value := float(word.strip() or 0)):
                return value
        raise self.fault(line, f"{name} is {word.strip()!r}; write a number, with a point for decimals")

    def row(self, row: Columns, name: str) -> np.ndarray:
        """Read a list of numbers."""
        return np.array([self.number(n, word, name) for n in row.lines for word in self.words(n, row, name)])

    def words(self, line: int, row: Columns, name: str) -> list[str]:
        """Return the fields of a list on one of its lines."""
        if row.width:
            starts = range(row.indent, row.indent + row.per_line * row.width, row.width)
            return [self.line(line)[start : start + row.width] for start in starts]
        words = [word.rstrip(",") for word in self.line(line).split()[: row.per_line]]
        if len(words) < row.per_line:
            raise self.fault(line, f"{name} is missing; write {row.per_line} numbers, with blanks between")
        return words

    def values(self, extension: str) -> dict[str, np.ndarray | float]:
        """Read all that the layout lists for this kind of file, under names such as ``CN2.mgt``."""
        lines, values = LINES.get(extension, {}), {}
        for name, line in lines.items():
            absent = line > len(self.lines) and line >= OPTIONAL_FROM.get(extension, math.inf)
            label = None if absent else _LABEL.search(self.line(line))
            if label and lines.get(label[1], line) != line:
                raise self.fault(
                    line, f"{label[1]} stands where SWAT reads {name}; undo the added or lost line"
                )
            values[name] = 0.0 if absent else self.number(line, "".join(self.field(line).split()[:1]), name)
        rows = {name: self.row(row, name) for name, row in ROWS.get(extension, {}).items()}
        return {f"{name}.{extension}": value for name, value in (values | rows).items()}


class Folder:
    """A TxtInOut folder. Names match in any case, as they do on Windows, where projects are made."""

    def __init__(self, path: Path | str) -> None:
        path = Path(path)
        self.path = path.parent if path.name.lower() == "file.cio" else path
        if not self.path.is_dir():
            raise InputError(f"{path} is not a folder; give the SWAT project's TxtInOut folder, unpacked")
        self._names = {file.name.lower(): file for file in sorted(self.path.iterdir())}

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._names

    def open(self, name: str) -> InputFile:
        if name not in self:
            raise InputError(f"{self.path} has no file {name!r}; give a whole SWAT2012 TxtInOut folder")
        exact = self.path / name
        return InputFile(exact if exact.is_file() else self._names[name.lower()])
