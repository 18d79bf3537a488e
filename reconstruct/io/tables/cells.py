"""Numbers as people type them, and the words and codes that stand for none."""

import re
from collections.abc import Callable, Collection, Iterable
from unicodedata import normalize

import numpy as np
import pandas as pd

from reconstruct.core.errors import InputError
from reconstruct.io.tables.names import CELL_WORDS, folded

#: A cell of dashes or other signs alone folds to nothing.
_WORDS = dict.fromkeys(["", *CELL_WORDS["gap"]], np.nan) | dict.fromkeys(CELL_WORDS["zero"], 0.0)
#: The commonest gaps, which leave a column one of plain numbers.
COMMON_GAPS = ["", "NA", "NaN", "nan", "-", "N/A", "#N/A"]
_SIGNS = str.maketrans("\N{MINUS SIGN}\N{EN DASH}", "--", " '\N{RIGHT SINGLE QUOTATION MARK}")
_NUMBER = re.compile(r"([+-]?[.,]?\d[\d.,]*(?:e[+-]?\d+)?)(?:\*+|e)?")
_GROUPED = {
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}


def _plain(cell: str) -> str:
    return normalize("NFKC", cell).strip().lower().translate(_SIGNS)


def whole_number(cell: str) -> int | None:
    """Read a count such as a year or a day, which an export may have written as ``1990.0``."""
    return (
        int(match[1])
        if (match := re.fullmatch(r"\s*(\d{1,9})(?:[.,]00?|[年月日년월일])?\s*", cell))
        else None
    )


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(_plain(cell)) is not None


def is_value(cell: str) -> bool:
    """Tell whether a cell is a number, or a word for a gap or for zero."""
    return is_number(cell) or folded(cell) in _WORDS


def numbers(
    cells: pd.Series, decimal: str | None = None, gaps: Collection[object] | None = None
) -> np.ndarray:
    """Read a column as float64, with NaN for blanks, words such as ``NA`` or ``Ice``, and a recipe's `gaps`.

    The decimal mark is the one that the column as a whole shows, or else its table, in ``attrs["decimal"]``.
    The index holds line numbers.

    >>> numbers(pd.Series(["1.234,5", "0,25", "-"])).tolist()
    [1234.5, 0.25, nan]

    Raises
    ------
    InputError
        If a cell is not a number, or if a mark could part either decimals or thousands.
    """
    if pd.api.types.is_numeric_dtype(cells):
        return cells.to_numpy(np.float64)
    codes, distinct = pd.factorize(cells.fillna(""))
    stated = {_plain(gap) for gap in gaps or () if isinstance(gap, str)}
    plain = ["" if cell in stated else cell for cell in map(_plain, map(str, distinct))]
    digits = [match[1] if (match := _NUMBER.fullmatch(cell)) else "" for cell in plain]

    def fault(position: int, message: str) -> InputError:
        return InputError(
            f"line {cells.index[np.argmax(codes == position)]}: {distinct[position]!r} {message}"
        )

    grouping = (
        {".": ",", ",": "."}[decimal]
        if decimal
        else _thousands_mark(digits, cells.attrs.get("decimal"), fault)
    )
    values = np.full(len(plain), np.nan)
    for position, (cell, number) in enumerate(zip(plain, digits, strict=True)):
        try:
            if number:
                grouped = grouping and _GROUPED[grouping].fullmatch(number)
                values[position] = float(
                    (number.replace(grouping, "") if grouped else number).replace(",", ".")
                )
            else:
                values[position] = _WORDS[folded(cell)]
        except (KeyError, ValueError):
            remedy = f"set `missing: [{distinct[position].strip()!r}]` if it stands for a gap"
            if gaps is None or not any(digits):
                remedy = "leave it empty" if gaps is None else "set `variable` to a column of numbers"
            raise fault(position, f"is not a number; correct it, or {remedy}") from None
    return values[codes]


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark, if some numbers show it beyond doubt and none shows the other.

    >>> decimal_mark(["1.234", "0,5"]), decimal_mark(["1,234"])
    (',', None)
    """
    shown = {
        match[1]
        for cell in cells
        if (match := re.fullmatch(r"[+-]?[\d.,]*\d([.,])\d+", cell))
        and cell.count(match[1]) == 1
        and not _GROUPED[match[1]].fullmatch(cell)
    }
    return shown.pop() if len(shown) == 1 else None


def _thousands_mark(typed: list[str], in_table: str | None, fault: Callable[[int, str], InputError]) -> str:
    """Return the mark that groups thousands, if any does, and refuse a number that leaves this in doubt."""
    marked = {mark: [cell for cell in typed if mark in cell] for mark in ".,"}
    for mark, other in ((",", "."), (".", ",")):
        if not marked[mark] or not all(map(_GROUPED[mark].fullmatch, marked[mark])):
            continue
        # Thousands come with hundreds, which do not carry their mark.
        hundreds = any(mark not in cell and re.match(r"[+-]?\d{3}", cell) for cell in typed)
        certain = any(other in cell or cell.count(mark) > 1 for cell in marked[mark])
        if certain or (hundreds if marked[other] else in_table == other):
            return mark
        # Between semicolons either mark is a decimal one, unless the numbers beside it are hundreds.
        if marked[other] or (in_table != mark and (hundreds if in_table == "either" else mark == ",")):
            raise fault(
                typed.index(marked[mark][0]),
                "may have a decimal mark or a thousands separator; "
                "set `decimal` to '.' or ',', or save the table without thousands separators",
            )
    return ""
