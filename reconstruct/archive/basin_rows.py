"""One basin's rows of a table, as plain lists that are cheap to cache, and the table of all basins."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

#: The cells of each column, with None for what is missing.
Columns = dict[str, list[Any]]


def as_columns(table: pd.DataFrame) -> Columns:
    dated = {name: str for name, dtype in table.dtypes.items() if dtype.kind == "M"}
    cells = (table.astype(dated) if dated else table).to_numpy(object, na_value=None)
    return dict(zip(map(str, table.columns), cells.T.tolist(), strict=True))


def stack_tables(basins: Mapping[str, Mapping[str, Columns]]) -> dict[str, pd.DataFrame]:
    """Join each table's rows, given by basin and then by table, under a first column ``basin``."""
    pieces: dict[str, list[Columns]] = {}
    for basin, tables in basins.items():
        for name, columns in tables.items():
            rows = max(map(len, columns.values()), default=0)
            pieces.setdefault(name, []).append({"basin": [basin] * rows} | columns)
    return {name: _stack(gathered) for name, gathered in pieces.items()}


def _stack(pieces: list[Columns]) -> pd.DataFrame:
    """Join the basins' rows before any column is given a type, since one basin's may be all missing."""
    columns: Columns = {name: [] for piece in pieces for name in piece}
    for piece in pieces:
        for name, cells in columns.items():
            cells += [
                np.nan if cell is None else cell for cell in piece.get(name, [None] * len(piece["basin"]))
            ]
    return pd.DataFrame(columns)
