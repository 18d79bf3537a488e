"""The columns of the basin files that ``basins.carry`` copies into a release."""

import re
from collections.abc import Sequence
from contextlib import suppress

import pandas as pd

from reconstruct.basins.files import Column, find_columns, joined_texts, read_files
from reconstruct.basins.settings import BasinSettings
from reconstruct.core.errors import Findings, InputError
from reconstruct.io.tables.cells import COMMON_GAPS, numbers

#: A code is no number: 007 has leading zeros, and 16 digits are more than a spreadsheet keeps.
_PLAIN_NUMBER = re.compile(r"(?!-?\d{16,}$)-?(0|[1-9]\d*)([.,]\d+)*([eE][+-]?\d+)?")


def read_carried(settings: BasinSettings, findings: Findings) -> pd.DataFrame:
    """Read the carried columns, as numbers or as text, indexed by basin."""
    # `read_rows` reports the faults of the files themselves.
    files = read_files(settings, Findings()) if settings.carry else []
    columns: dict[str, list[Column]] = {}
    if settings.carry == "all":
        for file in files:
            for position, heading in enumerate(file.headings):
                if heading and position >= file.aliases and position != file.id_column:
                    columns.setdefault(heading, []).append(Column(file, position))
    else:
        for name in settings.carry if files else ():
            with findings.collecting():
                named = find_columns(files, name)
                columns[named[0].heading] = named
    return pd.DataFrame({heading: _typed(parts) for heading, parts in columns.items()})


def _typed(columns: Sequence[Column]) -> pd.Series:
    """Join a column's cells. They are numbers only if all plainly are, and no GIS file calls them text."""
    cells = pd.Series(joined_texts(columns), dtype=object)
    filled = cells[~cells.isin(COMMON_GAPS)]
    is_text = any(
        column.file.shapes is not None and column.cells.dtype.kind not in "iuf" for column in columns
    )
    if not is_text and len(filled) and all(map(_PLAIN_NUMBER.fullmatch, filled)):
        with suppress(InputError):  # 1,234 leaves its mark in doubt.
            decimal = columns[0].file.decimal or columns[0].cells.attrs.get("decimal")
            values = pd.Series(numbers(filled, decimal if decimal in (".", ",") else None), filled.index)
            return values.astype("Int64") if all(cell.lstrip("-").isdecimal() for cell in filled) else values
    return cells
