"""The rows of worksheets, in memory that does not grow with the distance to a stray cell."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from reconstruct.core.errors import InputError
from reconstruct.core.settings import suggestion

#: calamine takes 32 bytes for every place up to a sheet's last row and column, filled or not.
_SPARE_PLACES = 2**20
#: The records in which the binary formats state a sheet's last row and last column.
_XLSB_EXTENT = re.compile(rb"\x94\x01\x10...\0(...)\0..\0\0(..)\0\0", re.DOTALL)
_XLS_EXTENT = re.compile(rb"\0\x02\x0e\0..\0\0(..[\0\x01])\0.\0(.[\0\x01])\0\0", re.DOTALL)


def worksheets(file: Path, wanted: str | None) -> Iterator[tuple[str, dict[int, list]]]:
    """Yield the name of the wanted worksheet, or of each, and its rows by number."""
    from python_calamine import CalamineError, CalamineWorkbook

    sparse = _has_stray_cells(file)
    try:
        with file.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            if wanted is not None and wanted not in book.sheet_names:
                raise InputError(f"there is no sheet {wanted!r}; {suggestion(wanted, book.sheet_names)}")
            for name in [wanted] if wanted else book.sheet_names:
                if sparse:
                    yield name, _sparse_rows(file, name)
                else:
                    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
                    yield name, dict(enumerate(sheet.to_python(skip_empty_area=False), 1))
    except CalamineError as fault:
        raise InputError(f"it is not a workbook ({fault}); save it again as .xlsx or CSV") from None


def _sparse_rows(file: Path, name: str) -> dict[int, list]:
    """Read an .xlsx sheet cell by cell, which is slower. Each run of empty rows or columns becomes one."""
    from openpyxl import load_workbook

    with file.open("rb") as stream, closing(load_workbook(stream, read_only=True, data_only=True)) as book:
        if book[name] not in book.worksheets:
            return {}
        book[name].reset_dimensions()
        rows = enumerate(book[name].values, 1)
        cells = {(line, n): cell for line, row in rows for n, cell in enumerate(row) if cell is not None}
    lines, columns = (sorted({at[axis] + step for at in cells for step in (0, 1)}) for axis in (0, 1))
    return {line: [cells.get((line, column)) for column in columns] for line in lines}


def _has_stray_cells(file: Path) -> bool:
    """Tell whether an .xlsx sheet reaches far beyond its content. Any other format is then refused."""
    if not zipfile.is_zipfile(file):
        _refuse_far_cells(_stated_extents(_XLS_EXTENT, file.read_bytes(), 0), file.stat().st_size)
        return False
    with zipfile.ZipFile(file) as archive:
        for part in filter(re.compile(r"content\.xml|xl/worksheets/[^/]+$").match, archive.namelist()):
            content = archive.read(part)
            if part == "content.xml":
                _refuse_far_cells(map(_ods_extent, content.split(b"<table:table ")), len(content))
            elif part.endswith(".bin"):
                _refuse_far_cells(_stated_extents(_XLSB_EXTENT, content[:1000], 1), len(content))
            elif _xlsx_places(content) > _SPARE_PLACES + len(content):
                return True
    return False


def _refuse_far_cells(extents: Iterable[tuple[int, int]], size: int) -> None:
    for rows, columns in extents:
        if rows * columns > _SPARE_PLACES + size:
            from openpyxl.utils import get_column_letter

            raise InputError(
                f"a sheet reaches as far as cell {get_column_letter(columns)}{rows}; "
                "delete the rows and columns beyond its table, or save it as .xlsx"
            )


def _stated_extents(record: re.Pattern[bytes], content: bytes, offset: int) -> Iterator[tuple[int, int]]:
    for row, column in record.findall(content):
        yield int.from_bytes(row, "little") + offset, int.from_bytes(column, "little") + offset


def _xlsx_places(sheet: bytes) -> int:
    last_row = re.match(rb'.* r="[A-Z]*(\d+)"', sheet, re.DOTALL)
    columns = {*re.findall(rb' r="([A-Z]+)', sheet), b"A"}
    last_column = max(sum((letter - 64) * 26**n for n, letter in enumerate(name[::-1])) for name in columns)
    return int(last_row[1]) * last_column if last_row else 0


def _ods_extent(sheet: bytes) -> tuple[int, int]:
    """Find the last filled row and column. A run of like rows or cells is written once, with its count."""

    def count(tag: bytes, xml: bytes) -> int:
        return sum(int(repeats) - 1 for repeats in re.findall(tag + rb'-repeated="(\d+)', xml))

    line = rows = columns = 0
    for row in re.split(rb"<table:table-row\b(?!-)", sheet)[1:]:
        line += 1 + count(b"rows", row)
        if filled := row.rpartition(b"office:value-type")[0]:
            rows, columns = line, max(columns, filled.count(b"<table:table-cell") + count(b"columns", filled))
    return rows, columns
