"""Text files and worksheets as rows of cells, before anything is known about their layout."""

import csv
import io
import lzma
import re
import warnings
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.errors import DtypeWarning

from reconstruct.core.errors import InputError
from reconstruct.core.source import local_file
from reconstruct.io.messages import file_name
from reconstruct.io.tables.cells import decimal_mark, is_number
from reconstruct.io.tables.workbooks import worksheets
from reconstruct.io.text import decode

MAX_TEXT_BYTES = 2**30
MAX_WORKBOOK_BYTES = 2**27
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")

_HEAD_ROWS = 120
#: The commonest gaps, which then leave a column to the parser. `cells.numbers` knows them all.
_GAPS = ["", "NA", "NaN", "nan", "-", "#N/A"]


@dataclass
class Sheet:
    """One text file or worksheet. `name` is the worksheet's, and `file` the file's without its folder."""

    text: str
    file: str
    name: str = ""
    known_delimiter: str | None = None
    line_numbers: Sequence[int] = range(1, 2**31)

    @cached_property
    def lines(self) -> list[str]:
        """The first lines."""
        return [line.rstrip("\n") for line in islice(_lines(self.text), self._head_rows)]

    @cached_property
    def _head_rows(self) -> int:
        """Enough rows to tell a layout by, past any length of opening comments."""
        return _HEAD_ROWS + sum(1 for _ in takewhile(lambda line: line[0] in "#\n", _lines(self.text)))

    @cached_property
    def delimiter(self) -> str:
        """What parts the cells of most rows of numbers; a space stands for any run of blanks."""
        if self.known_delimiter:
            return self.known_delimiter
        data = [line for line in self.lines if not line.startswith("#") and any(map(str.isdigit, line))]
        sample = data[-20:] or self.lines
        for mark in "\t;|,":
            if 2 * sum(len(row) > 1 for row in csv.reader(sample, delimiter=mark)) > len(sample):
                return mark
        return " "

    def numbered_rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield each row's number and cells, without the blanks around them and the empty ones at its end."""
        lines = _lines(self.text)
        if self.delimiter == " ":
            lines = (" ".join(line.split()).replace("# ", "#", 1) for line in lines)
        try:
            rows = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
            for line, row in zip(self.line_numbers, rows, strict=False):
                cells = [" ".join(cell.split()) for cell in row]
                while cells and not cells[-1]:
                    cells.pop()
                yield line, cells
        except csv.Error as fault:
            raise InputError(f"it is not a table ({fault}); look for an unclosed quote") from None

    @cached_property
    def head(self) -> list[list[str]]:
        """The first rows."""
        return [row for _, row in islice(self.numbered_rows(), self._head_rows)]

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark that the first rows show; ``either`` for a table of semicolons that shows none."""
        shown = decimal_mark(cell for row in self.head[-40:] for cell in row[:40])
        return shown or ("either" if self.delimiter == ";" else None)

    def body(
        self,
        first: int,
        width: int,
        text: Collection[int],
        values: Collection[int] = (),
        types: Mapping[int, str] | None = None,
    ) -> pd.DataFrame:
        """Read some columns from row `first` on, indexed by line number.

        `text` columns stay text, unless `types` names a cheaper type for them. `values` come as numbers if
        that is plainly what they are. A number beyond the table's `width` is refused, since an unquoted
        decimal comma shifts cells that way.
        """
        as_text = dict.fromkeys([*text, *(values if self.decimal == "either" else ())], "object")
        as_text |= {**(types or {}), width: "category"}
        heading = self.delimiter.join(map(str, range(width + 1)))
        # An empty first row keeps categories as text: pandas would read the ids 07 and 7 as one number.
        frame = _parsed(
            f"{heading}\n\n{self.text}".encode(),
            sep=r"\s+" if self.delimiter == " " else self.delimiter,
            skiprows=range(2, first + 2),
            usecols=sorted({*as_text, *values}),
            dtype={str(column): kind for column, kind in as_text.items()},
            decimal="," if self.decimal == "," else ".",
            keep_default_na=False,
            na_values={str(column): _GAPS for column in values if column not in as_text},
            index_col=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        ).iloc[1:]
        frame.columns = frame.columns.astype(int)
        frame.index = pd.Index(self.line_numbers[first : first + len(frame)])
        beyond = frame.pop(width)
        for line, cell in beyond[beyond != ""].items():
            below = islice(_lines(self.text), self.line_numbers.index(line), None)
            if is_number(cell) and not next(below, "").startswith("#"):
                raise InputError(
                    f"line {line} has more cells than the table has columns; "
                    "if its numbers hold commas, quote them or part the columns with semicolons"
                )
        frame.attrs["decimal"] = self.decimal
        return frame


def _parsed(data: bytes, **options: Any) -> pd.DataFrame:
    """Parse in pieces, which halves the time, unless a column is numbers in one piece and text in another."""
    try:
        with suppress(DtypeWarning), warnings.catch_warnings(action="error", category=DtypeWarning):
            return pd.read_csv(io.BytesIO(data), low_memory=True, **options)
        return pd.read_csv(io.BytesIO(data), low_memory=False, **options)
    except ValueError as fault:
        raise InputError(f"it is not a table ({fault}); look for an unclosed quote") from None


def _lines(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        yield text[start:end]
        start = end


def read_sheets(path: str, sheet: str | None = None) -> list[Sheet]:
    """Read a text file, which may be compressed, or the named or every filled sheet of a workbook."""
    file = Path(local_file(path))
    name = file_name(path)
    workbook = name.lower().endswith(WORKBOOKS)
    try:
        _refuse_above(file.stat().st_size, MAX_WORKBOOK_BYTES if workbook else MAX_TEXT_BYTES)
        if workbook:
            sheets = [
                Sheet(_as_csv(rows.values()), name, title, ",", [*rows])
                for title, rows in worksheets(file, sheet)
            ]
        else:
            sheets = [Sheet(_text(file, name), name)]
    except (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile) as fault:
        raise InputError(f"it cannot be read ({fault}); save or download it again") from None
    filled = [sheet for sheet in sheets if re.search(r'[^\s,;"]', sheet.text)]
    if not filled:
        raise InputError("it is empty; save or download it again")
    return filled


def _refuse_above(size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"it is larger than the limit of {limit >> 20} MiB; split it by basin or by period")


def _text(file: Path, name: str) -> str:
    import fsspec

    if name.lower().endswith(".zip"):
        with zipfile.ZipFile(file) as archive:
            if sum(not member.startswith("__MACOSX") for member in archive.namelist()) != 1:
                raise InputError("it holds several files; unpack it, and name them with a glob")
    with file.open("rb") as raw:
        stream = fsspec.compression.compr[fsspec.utils.infer_compression(name)](raw, mode="rb")
        data = stream.read(MAX_TEXT_BYTES + 1)
    _refuse_above(len(data), MAX_TEXT_BYTES)
    text = decode(data)
    if "\0" in text:
        raise InputError("it is not text; save it as CSV in UTF-8, or as .xlsx")
    return text


def _as_csv(rows: Iterable[list]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row] for row in rows
    )
    return text.getvalue().replace("\r", " ")
