"""Tables without dates, such as those of basins, glaciers and soils."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest

import numpy as np
import pandas as pd

from reconstruct.core.errors import InputError
from reconstruct.core.wording import listed
from reconstruct.io.messages import file_name, naming
from reconstruct.io.tables.cells import is_number
from reconstruct.io.tables.names import find_column, folded, is_unit, require_column, split_heading
from reconstruct.io.tables.sheets import Sheet, read_sheets

#: MOPEX's list of stations has no heading, and ends each line with a name of several words.
_MOPEX_STATIONS, _MOPEX_COLUMNS = ".gls", ["basin", "lon", "lat", "area (mi2)"]
_SUMMARIES = ("total", "summe", "mean", "average", "итого", "всего", "среднее", "合计")


def read_table(
    path: str, sheet: str | None = None, expect: Sequence[str] = (), where: Mapping[str, str] | None = None
) -> pd.DataFrame:
    """Read a table as text, indexed by line number, passing over titles, empty rows and a total.

    The heading is the first row that has one of the `expect` names and is about as wide as the table.
    Units in a row below it are added to the names, in brackets. `where` keeps the rows with some values.
    """
    with naming(file_name(path)):
        sheets = read_sheets(path, sheet)
        if path.endswith(_MOPEX_STATIONS):
            words = {
                n: line.split()[:4] for n, line in enumerate(sheets[0].text.split("\n"), 1) if line.strip()
            }
            return (
                pd.DataFrame.from_dict(words, "index")
                .reindex(columns=range(4))
                .set_axis(_MOPEX_COLUMNS, axis=1)
            )
        found, line = _find_heading(sheets, [folded(name) for name in expect])
        names, first = _with_units(found, line)
        body = found.body(first, len(names), range(len(names))).apply(_without_blanks)
        filled = body.ne("").sum(axis=1)
        remark = body[0].str.startswith("#") & (2 * filled < len(names) + 1)
        body = body[(filled > 0) & ~remark & body.ne(names).any(axis=1)]
        if len(body) > 2 and folded(body[0].iloc[-1]) in _SUMMARIES:
            body = body[:-1]
        for name, value in (where or {}).items():
            body = body[rows_with(body[require_column(names, name)], name, value)]
    table = body.set_axis(names, axis=1)
    table.attrs["decimal"] = found.decimal
    return table


def rows_with(cells: pd.Series, name: str, value: str) -> pd.Series:
    """Mark the cells of the column `name` that hold a value, in any letter case; ``*`` marks them all."""
    present = list(cells.unique())
    wanted = [cell for cell in present if value.casefold() in ("*", cell.strip().casefold())]
    if not wanted:
        raise InputError(f"no row has {name} = {value!r}; set `where` to one of {listed(present, 30)}")
    return cells.isin(wanted)


def _find_heading(sheets: list[Sheet], wanted: list[str]) -> tuple[Sheet, int]:
    headed = [(sheet, line) for sheet in sheets for line in _wide_rows(sheet)]
    if not headed:
        raise InputError("it has no row of column names; add one")
    named = ((sheet, line) for sheet, line in headed if find_column(sheet.head[line], wanted) is not None)
    return next(named, headed[0])


def _wide_rows(sheet: Sheet) -> list[int]:
    counts = [sum(map(bool, row)) for row in sheet.head]
    usual = np.median(
        [count for count, row in zip(counts, sheet.head, strict=True) if any(map(is_number, row))] or [1]
    )
    return [line for line, count in enumerate(counts[:60]) if count >= max(0.6 * usual, min(usual, 2))]


def _with_units(sheet: Sheet, line: int) -> tuple[list[str], int]:
    """Return the names in a heading, with any units below them, and the first row of data."""
    names, first = [sheet.head[line][0].lstrip("# "), *sheet.head[line][1:]], line + 1
    for below, row in enumerate(sheet.head[first : first + 2], first):
        stated = [cell if is_unit(cell := text.strip("()[]")) else "" for text in row]
        if any(map(is_number, row)):
            break
        # A dash is the unit of what has none.
        if row and 4 * sum(map(bool, stated)) >= sum(bool(cell.strip("()[]-")) for cell in row):
            pairs = zip_longest(names, stated[: len(names)])
            names, first = (
                [f"{split_heading(name)[0]} ({unit})" if unit else name for name, unit in pairs],
                below + 1,
            )
    return names, first


def _without_blanks(column: pd.Series) -> pd.Series:
    codes, distinct = pd.factorize(column)
    return pd.Series(np.array([" ".join(cell.split()) for cell in distinct], object)[codes], column.index)
