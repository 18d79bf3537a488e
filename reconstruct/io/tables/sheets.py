"""Text files and worksheets as rows of cells, before anything is known about their layout."""

import csv
import io
import lzma
import re
import warnings
import zipfile
import zlib
from bisect import bisect
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice, takewhile
from pathlib import Path

import pandas as pd
from pandas.errors import DtypeWarning

from reconstruct.core.errors import InputError
from reconstruct.core.settings import suggestion
from reconstruct.core.source import local_file
from reconstruct.io.messages import file_name
from reconstruct.io.tables.cells import COMMON_GAPS, decimal_mark, is_number
from reconstruct.io.tables.workbooks import worksheets
from reconstruct.io.text import decode

MAX_TEXT_BYTES = 2**30
MAX_WORKBOOK_BYTES = 2**27
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")

_HEAD_ROWS = 120
_QUOTED_LINE = re.compile(r'(?m)^"((?:[^"\n]|"")*+)"$')


class SheetRow(list[str]):
    """The cells of a `line`, without blanks around them, or the empty ones at the end of its `width`."""

    def __init__(self, line: int, cells: Iterable[str]) -> None:
        super().__init__(" ".join(cell.split()) for cell in cells)
        self.line, self.width = line, len(self)
        while self and not self[-1]:
            self.pop()

    def at(self, column: int) -> str:
        return self[column] if column < len(self) else ""


@dataclass
class Sheet:
    """The content of one text file or worksheet.

    Attributes
    ----------
    text : str
        All of it, with a line feed after each line. A worksheet is written as CSV.
    file, name : str
        The file's name without its folder, and the worksheet's name.
    known_delimiter : str or None
        Without it, the delimiter is detected.
    line_numbers : sequence of int
        Each row's number in the file.
    """

    text: str
    file: str
    name: str = ""
    known_delimiter: str | None = None
    line_numbers: Sequence[int] = range(1, 2**31)

    def _lines(self) -> Iterator[str]:
        return (match[0] for match in re.finditer(r".*\n|.+", self.text))

    @cached_property
    def lines(self) -> list[str]:
        """Enough lines to tell a layout by, past any length of opening comments."""
        comments = sum(1 for _ in takewhile(lambda line: line[0] in "#\n", self._lines()))
        return [line.rstrip("\n") for line in islice(self._lines(), comments + _HEAD_ROWS)]

    @cached_property
    def delimiter(self) -> str:
        """What parts the cells of most rows of numbers; a space stands for any run of blanks."""
        if self.known_delimiter:
            return self.known_delimiter
        data = [line for line in self.lines if not line.startswith("#") and any(map(str.isdigit, line))]
        sample = data[-20:] or self.lines
        # A comma right after the date shows that any semicolons are in remarks.
        dated = all(re.match(r"\d{4}-[\d:TZ -]{5,},(?! ?\d\d?:)", line) for line in sample)
        for mark in "," if dated else "\t;|,":
            if 2 * sum(len(row) > 1 for row in csv.reader(sample, delimiter=mark)) > len(sample):
                return mark
        return " "

    def rows(self) -> Iterator[SheetRow]:
        """Go through every row, as a list of its cells that also has the number of its `line`."""
        lines = self._lines()
        if self.delimiter == " ":
            lines = (" ".join(line.split()).replace("# ", "#", 1) for line in lines)
        cells = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
        try:
            yield from map(SheetRow, self.line_numbers, cells)
        except csv.Error as fault:
            raise _not_a_table(fault) from None

    @cached_property
    def head(self) -> list[SheetRow]:
        """The rows of the first `lines`."""
        return list(islice(self.rows(), len(self.lines)))

    @cached_property
    def data(self) -> list[SheetRow]:
        """Those of the first rows that are neither empty nor comments."""
        return [row for row in self.head if row and not row[0].startswith("#")]

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark that the first rows show; ``either`` for a table of semicolons that shows none."""
        shown = decimal_mark(cell for row in self.head[-40:] for cell in row[:40])
        return shown or ("either" if self.delimiter == ";" else None)

    def body(
        self,
        after: int,
        width: int,
        text: Collection[int],
        values: Collection[int] = (),
        types: Mapping[int, str] | None = None,
    ) -> pd.DataFrame:
        """Read some columns of a table quickly.

        Parameters
        ----------
        after : int
            The number of the last line above the table, or 0.
        width : int
            A number beyond so many columns is refused, since an unquoted decimal comma shifts cells that way.
        text, values : collection of int
            Columns, from 0, that stay text; and those that come as numbers if that is plainly what they are.
        types : mapping, optional
            Cheaper types for columns of text, such as ``category``.

        Returns
        -------
        pandas.DataFrame
            Columns by position, and rows by line number.
        """
        as_text = dict.fromkeys([*text, *(values if self.decimal == "either" else ())], "object")
        as_text |= {**(types or {}), width: "category"}
        first, heading = bisect(self.line_numbers, after), self.delimiter.join(map(str, range(width + 1)))
        # An empty first row keeps categories as text: pandas would read the ids 07 and 7 as one number.
        data = f"{heading}\n\n{self.text}".encode()
        parse = partial(
            pd.read_csv,
            sep=r"\s+" if self.delimiter == " " else self.delimiter,
            skiprows=range(2, first + 2),
            usecols=sorted({*as_text, *values}),
            dtype={str(column): kind for column, kind in as_text.items()},
            decimal="," if self.decimal == "," else ".",
            keep_default_na=False,
            na_values={str(column): COMMON_GAPS for column in values if column not in as_text},
            index_col=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
        frame = _parsed(parse, data).iloc[1:]
        frame.columns = frame.columns.astype(int)
        frame.index = pd.Index(self.line_numbers[first : first + len(frame)])
        beyond = frame.pop(width)
        for line, cell in beyond[beyond != ""].items():
            below = islice(self._lines(), bisect(self.line_numbers, line) - 1, None)
            if is_number(cell) and not next(below, "").startswith("#"):
                raise InputError(
                    f"line {line} has more cells than the table has columns; "
                    "if its numbers hold commas, quote them or part the columns with semicolons"
                )
        frame.attrs["decimal"] = self.decimal
        return frame


def _parsed(parse: partial[pd.DataFrame], data: bytes) -> pd.DataFrame:
    """Parse in pieces, which halves the time, unless a column is numbers in one piece and text in another."""
    try:
        with suppress(DtypeWarning), warnings.catch_warnings(action="error", category=DtypeWarning):
            return parse(io.BytesIO(data), low_memory=True)
        return parse(io.BytesIO(data), low_memory=False)
    except ValueError as fault:
        raise _not_a_table(fault) from None


def _not_a_table(fault: Exception) -> InputError:
    return InputError(f"it is not a table ({fault}); look for an unclosed quote")


def read_sheets(path: str, wanted: str | None = None) -> list[Sheet]:
    """Read a text file, which may be compressed, or the wanted or every part of a workbook or ZIP archive."""
    import fsspec

    file, name = Path(local_file(path)), file_name(path)
    workbook = name.lower().endswith(WORKBOOKS)
    try:
        _refuse_above(file.stat().st_size, MAX_WORKBOOK_BYTES if workbook else MAX_TEXT_BYTES)
        if workbook:
            books = worksheets(file, wanted)
            sheets = [Sheet(as_csv(rows.values()), name, title, ",", [*rows]) for title, rows in books]
        elif name.lower().endswith(".zip"):
            sheets = _members(file, wanted)
        else:
            with file.open("rb") as raw:
                stream = fsspec.compression.compr[fsspec.utils.infer_compression(name)](raw, mode="rb")
                sheets = [Sheet(_text(stream.read(MAX_TEXT_BYTES + 1)), name)]
    except (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile, RuntimeError) as fault:
        raise InputError(f"it cannot be read ({fault}); save or download it again") from None
    if filled := [sheet for sheet in sheets if "\0" not in sheet.text and re.search(r'[^\s,;"]', sheet.text)]:
        return filled
    if any("\0" in sheet.text for sheet in sheets):
        raise InputError("it is not text; save it as CSV in UTF-8, or as .xlsx")
    raise InputError("it is empty; save or download it again")


def _refuse_above(size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"it is larger than the limit of {limit >> 20} MiB; split it by basin or by period")


def _members(file: Path, wanted: str | None) -> list[Sheet]:
    with zipfile.ZipFile(file) as archive:
        members = {Path(m.filename): m for m in archive.infolist() if not m.filename.startswith("__MACOSX")}
        chosen = {path: member for path, member in members.items() if wanted in (None, path.stem, path.name)}
        if wanted and not chosen:
            raise InputError(f"it holds no {wanted!r}; {suggestion(wanted, [path.stem for path in members])}")
        _refuse_above(sum(member.file_size for member in chosen.values()), MAX_TEXT_BYTES)
        return [Sheet(_text(archive.read(member)), path.name, path.stem) for path, member in chosen.items()]


def _text(data: bytes) -> str:
    _refuse_above(len(data), MAX_TEXT_BYTES)
    text = decode(data)
    # A spreadsheet that took each line for one cell has saved it in quotes.
    if _QUOTED_LINE.fullmatch(text[-5000:].rstrip().rpartition("\n")[2]):
        return _QUOTED_LINE.sub(lambda line: line[1].replace('""', '"'), text)
    return text


def numbered_lines(text: str, first: int = 1) -> pd.Series:
    lines = enumerate(text.split("\n"), first)
    return pd.Series({n: line for n, line in lines if line.strip()}, dtype=object)


def as_csv(rows: Iterable[list]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row] for row in rows
    )
    return text.getvalue().replace("\r", " ")
