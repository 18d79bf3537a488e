"""Tables without dates, such as those of basins, glaciers and soils."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest

import numpy as np
import pandas as pd

from reconstruct.core.errors import InputError
from reconstruct.core.wording import listed
from reconstruct.io.messages import file_name, naming
from reconstruct.io.tables.cells import is_number
from reconstruct.io.tables.contract import NoRows
from reconstruct.io.tables.names import (
    find_column,
    folded,
    loose_id,
    require_column,
    split_heading,
    stated_units,
)
from reconstruct.io.tables.sheets import Sheet, SheetRow, read_sheets

_SUMMARIES = ("total", "summe", "mean", "average", "итого", "всего", "среднее", "合计")


def read_table(
    path: str, sheet: str | None = None, expect: Sequence[str] = (), where: Mapping[str, str] | None = None
) -> pd.DataFrame:
    """Read a table as text, passing over titles, empty rows and a total.

    Parameters
    ----------
    path, sheet : str
        The file, and the worksheet if only one is to be searched.
    expect : sequence of str
        The heading is the first row that has one of these names and is about as wide as the table.
    where : mapping, optional
        Keeps the rows with these values.

    Returns
    -------
    pandas.DataFrame
        Indexed by line number. Units in a row below the heading are added to the names, in brackets.
    """
    with naming(file_name(path)):
        table = table_in(read_sheets(path, sheet), expect)
        for name, value in (where or {}).items():
            table = table[rows_with(table.iloc[:, require_column(list(table), name)], name, value)]
    return table


def table_in(sheets: Sequence[Sheet], expect: Sequence[str]) -> pd.DataFrame:
    """Do as `read_table` does, with a file that has been read."""
    wanted = [folded(name) for name in expect]
    if not (candidates := [(sheet, row) for sheet in sheets for row in _wide_rows(sheet)]):
        raise InputError("it has no row of column names; add one")
    sheet, heading = max(candidates, key=lambda candidate: find_column(candidate[1], wanted) is not None)
    names = _with_units(sheet, heading)
    body = sheet.body(names.line, len(names), range(len(names))).apply(_without_blanks)
    filled = body.ne("").sum(axis=1)
    remark = body[0].str.startswith("#") & (2 * filled < len(names) + 1)
    body = body[(filled > 0) & ~remark & body.ne(names).any(axis=1)]
    if len(body) > 2 and folded(body[0].iloc[-1]) in _SUMMARIES:
        body = body[:-1]
    table = body.set_axis(list(names), axis=1)
    table.attrs["decimal"] = sheet.decimal
    return table


def rows_with(cells: pd.Series, name: str, value: str) -> pd.Series:
    """Mark the cells of the column `name` that hold a value, in any letter case; ``*`` marks them all.

    If no cell holds it, those count that a spreadsheet has made a number of it.
    """
    present = list(cells.unique())
    wanted = [cell for cell in present if value.casefold() in ("*", cell.strip().casefold())]
    wanted = wanted or [cell for cell in present if loose_id(cell) == loose_id(value)]
    if not wanted:
        raise NoRows(f"no row has {name} = {value!r}; set `where` to one of {listed(present, 30)}")
    return cells.isin(wanted)


def _wide_rows(sheet: Sheet) -> list[SheetRow]:
    usual = np.median([sum(map(bool, row)) for row in sheet.head if any(map(is_number, row))] or [1])
    return [row for row in sheet.head[:60] if sum(map(bool, row)) >= max(0.6 * usual, min(usual, 2))]


def _with_units(sheet: Sheet, heading: SheetRow) -> SheetRow:
    """Join a heading and any units below it into one row, which has the last one's line."""
    names = SheetRow(heading.line, heading)
    names[0] = names[0].lstrip("# ")
    for row in [row for row in sheet.head if row.line > heading.line][:2]:
        if any(map(is_number, row)):
            break
        stated = stated_units(row)
        # A dash is the unit of what has none.
        if row and 4 * sum(map(bool, stated)) >= sum(bool(cell.strip("()[]-")) for cell in row):
            pairs = list(zip_longest(names, stated[: len(names)]))
            names[:] = [f"{split_heading(name)[0]} ({unit})" if unit else name for name, unit in pairs]
            names.line = row.line
    return names


def _without_blanks(column: pd.Series) -> pd.Series:
    return column.map({cell: " ".join(cell.split()) for cell in column.unique()}).astype(str)
