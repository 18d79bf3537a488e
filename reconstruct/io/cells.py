"""The meaning of single cells: names, units in headings, ids and numbers as people type them."""

import re
from collections.abc import Iterable, Sequence
from unicodedata import normalize

import numpy as np
import pandas as pd

from reconstruct.core import units
from reconstruct.core.errors import InputError
from reconstruct.core.settings import suggestion

#: Headings of columns that hold ids, the likeliest first.
ID_NAMES = (
    *("basin", "basinid", "gaugeid", "grdcno", "id", "stationid", "siteno", "siteid", "catchmentid", "code"),
    *("gageid", "stationcode", "stationno", "stationnumber", "monitoringlocationid"),
    *("gauge", "gage", "station", "site", "catchment"),
)

#: Numbers that stand for a missing value.
SENTINELS = (-99, -99.9, -99.99, -999, -999.9, -999.99, -7777, -8888, -9999, -9999.9, -32768, -99999, -999999)

_NO_VALUE = (
    "na n/a n.a. nan null none nd n.d. m missing nodata inf -inf infinity #n/a #nv #value! #div/0! #ref! "
    "<na> ice eqp ssn dis rat bkw mnt fld pr tst"
)
_WORDS = dict.fromkeys(_NO_VALUE.split(), np.nan) | dict.fromkeys(["dry", "zfl", "trace", "t"], 0.0)
_DASHES = "-*?./_\N{EN DASH}\N{EM DASH}\N{HORIZONTAL ELLIPSIS}"
_SIGNS = str.maketrans("\N{MINUS SIGN}\N{EN DASH}", "--", " '\N{RIGHT SINGLE QUOTATION MARK}")
_NUMBER = re.compile(r"([+-]?[.,]?\d[\d.,]*(?:e[+-]?\d+)?)(?:\*+|e)?")
_GROUPED = {
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}
_UNIT_IN_HEADING = (
    re.compile(r"(.*?)\s*[(\[](.+)[)\]]"),
    re.compile(r"(.+?)(?:,\s*|\s+in\s+)(.+)"),
    re.compile(
        r"(.+?)[ _]((?:m3|ft3|l|mm)(?:/|_per_|_)?(?:s|sec|d|day|month)|mm|deg_?[cf]|°[cf]|cfs|cms|km2)",
        re.IGNORECASE,
    ),
)


def folded(name: str) -> str:
    """Reduce a heading to its lower-case letters and digits."""
    return re.sub(r"[\W_]", "", normalize("NFKC", name).casefold())


def split_heading(heading: str) -> tuple[str, str | None]:
    """Part a heading into its name and the units that it states.

    >>> split_heading("Discharge [m³/s]"), split_heading("flow (gauged)")
    (('Discharge', 'm3/s'), ('flow (gauged)', None))
    """
    for pattern in _UNIT_IN_HEADING:
        match = pattern.fullmatch(normalize("NFKC", heading))
        if match and is_unit(match[2]):
            return match[1], match[2]
    return heading, None


def is_unit(cell: str) -> bool:
    return bool(re.search(r"[^\W\d]|%", cell)) and not is_number(cell) and units.is_known(cell)


def find_column(headings: Sequence[str], names: Iterable[str]) -> int | None:
    """Return the position of the first of some folded names, whatever units follow it."""
    whole = [folded(heading) for heading in headings]
    bare = [folded(split_heading(heading)[0]) for heading in headings]
    return next((known.index(name) for name in names for known in (whole, bare) if name in known), None)


def require_column(headings: Sequence[str], name: str) -> int:
    """Return the position of the column that a user named, forgiving letter case and left-out units."""
    for reduce in (str, folded, lambda heading: folded(split_heading(heading)[0])):
        wanted = name if reduce is str else folded(name)
        found = [position for position, heading in enumerate(headings) if reduce(heading) == wanted]
        if len(found) == 1:
            return found[0]
        if found:
            listed = " and ".join(repr(headings[position]) for position in found)
            raise InputError(f"{name!r} could be the columns {listed}; give one its own, full name")
    raise InputError(f"there is no column {name!r}; {suggestion(name, [h for h in headings[:40] if h])}")


class Ids:
    """Finds the basin that a label means, even after a spreadsheet has taken the id for a number.

    >>> Ids(["01022500", "A1"]).match("1022500.0"), Ids(["01", "001"]).match("1")
    ('01022500', None)
    """

    def __init__(self, ids: Iterable[str]) -> None:
        self.all = dict.fromkeys(ids)
        self._loose: dict[str, str | None] = {}
        for basin in self.all:
            key = self._key(basin)
            self._loose[key] = None if key in self._loose else basin

    @staticmethod
    def _key(label: str) -> str:
        return re.sub(r"^(?:usgs-)?0*(\d+)(?:\.0)?$", r"\1", label.strip().casefold())

    def match(self, label: str) -> str | None:
        return label if label in self.all else self._loose.get(self._key(label))

    def assign(self, labels: Iterable[str]) -> dict[str, str]:
        """Map labels to basins. A label that is spelt exactly keeps its basin from look-alikes."""
        present = set(labels)
        found = ((label, self.match(label)) for label in present)
        return {label: basin for label, basin in found if basin and (label == basin or basin not in present)}


def _plain(cell: str) -> str:
    return normalize("NFKC", cell).strip().lower().translate(_SIGNS)


def whole_number(cell: str) -> int | None:
    """Read a count such as a year or a day, which an export may have written as ``1990.0``."""
    digits = cell.strip().removesuffix(".0").removesuffix(",0")
    return int(digits) if digits.isdecimal() and len(digits) < 10 else None


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(_plain(cell)) is not None


def numbers(cells: pd.Series, decimal: str | None = None) -> np.ndarray:
    """Read a column as float64, with NaN for blanks and for words such as ``NA`` or ``Ice``.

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
    plain = [_plain(str(cell)) for cell in distinct]
    matches = [_NUMBER.fullmatch(cell) for cell in plain]
    typed = {match[1]: position for position, match in enumerate(matches) if match}

    def place(position: int) -> str:
        return f"line {cells.index[np.argmax(codes == position)]}: {distinct[position]!r}"

    if decimal:
        grouping, doubtful = "," if decimal == "." else ".", None
    else:
        grouping, doubtful = _thousands_mark(list(typed), cells.attrs.get("decimal"))
    if doubtful:
        raise InputError(
            f"{place(typed[doubtful])} may have a decimal mark or a thousands separator; "
            "set `decimal` to '.' or ',', or save the table without thousands separators"
        )
    values = np.full(len(plain), np.nan)
    for position, (cell, match) in enumerate(zip(plain, matches, strict=True)):
        try:
            if match:
                grouped = grouping and _GROUPED[grouping].fullmatch(match[1])
                values[position] = float(
                    (match[1].replace(grouping, "") if grouped else match[1]).replace(",", ".")
                )
            elif cell.strip(_DASHES):
                values[position] = _WORDS[cell]
        except (KeyError, ValueError):
            raise InputError(f"{place(position)} is not a number; correct it, or leave it empty") from None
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


def _thousands_mark(typed: list[str], in_table: str | None) -> tuple[str, str | None]:
    """Return the mark that groups thousands, if any does, and a number that leaves this in doubt."""
    marked = {mark: [cell for cell in typed if mark in cell] for mark in ".,"}
    for mark, other in ((",", "."), (".", ",")):
        if not marked[mark] or not all(map(_GROUPED[mark].fullmatch, marked[mark])):
            continue
        if any(other in cell or cell.count(mark) > 1 for cell in marked[mark]):
            return mark, None
        # Thousands come with hundreds, which do not carry their mark.
        hundreds = any(mark not in cell and re.match(r"[+-]?\d{3}", cell) for cell in typed)
        if marked[other]:
            return (mark, None) if hundreds else ("", marked[mark][0])
        if in_table == other:
            return mark, None
        if in_table != mark and (mark == "," or (in_table == "either" and hundreds)):
            return "", marked[mark][0]
    return "", None


def sentinel_mask(values: np.ndarray) -> np.ndarray:
    """Mark codes for missing values: the usual negative ones, fill values, and a lone run of nines."""
    mask = np.abs(values) >= 1e19
    low = np.flatnonzero(values <= -99)
    mask[low] |= np.isclose(values[low, None], SENTINELS, rtol=1e-6).any(axis=1)
    top = np.fmax.reduce(values[~mask], initial=0)
    # A large river can really carry 9999 m3/s, but not without flows anywhere near it.
    if top in (999, 999.9, 9999, 9999.9, 99999, 999999) and not ((values > top / 3) & (values < top)).any():
        mask |= values == top
    return mask
