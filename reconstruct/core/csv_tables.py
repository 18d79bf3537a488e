r"""The CSV tables that the package writes: text in a spreadsheet, and exact for a program.

A backslash stands before whatever a spreadsheet would take for a formula, and before a backslash.
pandas removes it with ``escapechar="\\"``.
"""

import io
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

_TEXT_COLUMNS = (
    "basin",
    "name",
    "file",
    "river_system",
    "source",
    "scenario",
    "climate_model",
    "item",
    "downstream",
    "neighbour",
)

# Under some languages' settings, a spreadsheet also starts a cell after a semicolon, a tab or a line break.
UNSAFE = re.compile(r"""(?=\\)|^(?=[\t\r\n])|(?:^|(?<=[;\t\r\n]))[ "]*(?=[=+\-@])""")


def escaped(cell: Any) -> Any:
    r"""Keep text from being run as a formula. Numbers stay as they are.

    >>> print(escaped("=1+1"), escaped("Ala-Archa"), escaped(-1.5))
    \=1+1 Ala-Archa -1.5
    """
    return UNSAFE.sub(r"\g<0>\\", cell) if isinstance(cell, str) else cell


def csv_bytes(table: "pd.DataFrame", float_format: str | None = "%.6g") -> bytes:
    """Write a table, with its index if that has a name. A `float_format` of None keeps every digit."""
    import pandas as pd

    table = table.reset_index(drop=not any(table.index.names))
    for name in table.columns[[dtype.kind == "O" for dtype in table.dtypes]]:
        table[name] = pd.Series([escaped(cell) for cell in table[name].tolist()], dtype=object)
    headings = [escaped(name) for name in table.columns]
    # With this line end, a lone carriage return in a cell is quoted too.
    return table.to_csv(
        index=False, header=headings, float_format=float_format, lineterminator="\r\n"
    ).encode()


def reader_options(is_escaped: bool = True, text: Iterable[str] = ()) -> dict[str, Any]:
    """Tell pandas to keep ids such as ``007``, ``NA`` and ``=1+1``, and further columns of `text`.

    Release format 1 is not escaped.
    """
    types = dict.fromkeys([*_TEXT_COLUMNS, *text], "str")
    options = {"dtype": types, "keep_default_na": False, "na_values": [""]}
    return options | ({"escapechar": "\\"} if is_escaped else {})


def read_table(content: bytes, *, is_escaped: bool = True, text: Iterable[str] = ()) -> "pd.DataFrame":
    """Read what `csv_bytes` wrote."""
    import pandas as pd

    return pd.read_csv(io.BytesIO(content), **reader_options(is_escaped, text))
