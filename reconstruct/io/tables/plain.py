"""Tables without dates, such as those of basins, glaciers and soils."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
import pandas as pd

from reconstruct.core.errors import InputError
from reconstruct.io.messages import file_name, naming
from reconstruct.io.tables.cells import is_number
from reconstruct.io.tables.names import find_column, folded, is_unit
from reconstruct.io.tables.sheets import Sheet, read_sheets


def read_table(path: str, sheet: str | None = None, expect: Sequence[str] = ()) -> pd.DataFrame:
    """Read a table without dates as text, indexed by line number, passing over titles and empty rows.

    The heading is the first row that has one of the `expect` names and is about as wide as the table.
    Units in a row below it are added to the names, in brackets.
    """
    with naming(file_name(path)):
        sheets = read_sheets(path, sheet)
        wanted = [folded(name) for name in expect]
        headed = [(found, line) for found in sheets for line in _wide_rows(found)]
        named = (entry for entry in headed if find_column(entry[0].head[entry[1]], wanted) is not None)
        chosen = next(named, headed[0] if headed else None)
        if chosen is None:
            raise InputError("it has no row of column names; add one")
        found, line = chosen
        names = [found.head[line][0].lstrip("# "), *found.head[line][1:]]
        first = line + 1
        for below, row in enumerate(found.head[first : first + 2], first):
            stated = [cell if is_unit(cell := text.strip("()[]")) else "" for text in row]
            if any(map(is_number, row)):
                break
            if 4 * sum(map(bool, stated)) >= max(sum(map(bool, row)), 1):
                pairs = zip_longest(names, stated[: len(names)])
                names, first = [f"{name} ({unit})" if unit else name for name, unit in pairs], below + 1
        body = found.body(first, len(names), range(len(names)))
        body = body.apply(lambda column: column.str.replace(r"\s+", " ", regex=True).str.strip())
        filled = body.ne("").sum(axis=1)
        remark = body[0].str.startswith("#") & (2 * filled < len(names) + 1)
        table = body[(filled > 0) & ~remark & body.ne(names).any(axis=1)].set_axis(names, axis=1)
    table.attrs["decimal"] = found.decimal
    return table


def _wide_rows(sheet: Sheet) -> list[int]:
    counts = [sum(map(bool, row)) for row in sheet.head]
    usual = np.median(
        [count for count, row in zip(counts, sheet.head, strict=True) if any(map(is_number, row))] or [1]
    )
    return [line for line, count in enumerate(counts[:60]) if count >= max(0.6 * usual, min(usual, 2))]
