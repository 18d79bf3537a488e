"""Names in a table: the headings of columns with their units, and the ids of basins."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from unicodedata import normalize

import yaml

from reconstruct.core import units
from reconstruct.core.errors import InputError
from reconstruct.core.settings import suggestion

_UNIT_IN_HEADING = (
    re.compile(r"(.*?)\s*[(\[](?:[ie]n )?([^()\[\]]+|.+)[)\]]"),
    re.compile(r"(.+?)(?:,\s*|\s+in\s+)(.+)"),
    re.compile(
        r"(.+?)[ _]((?:m3|ft3|l|ml|mm)(?:/|_per_|_)?(?:s|sec|d|day|month)|mm|deg_?[cf]|°[cf]|cfs|cms|km2)",
        re.IGNORECASE,
    ),
)


@lru_cache(maxsize=2**14)
def folded(name: str) -> str:
    """Reduce a heading to its lower-case letters and digits, without accents."""
    return re.sub(r"[\W_]", "", normalize("NFKD", name).casefold())


VOCABULARY = yaml.safe_load(Path(__file__).with_name("words.yaml").read_bytes())


def _words(section: str) -> dict[str, tuple[str, ...]]:
    return {meaning: tuple(map(folded, words.split())) for meaning, words in VOCABULARY[section].items()}


QUANTITY_NAMES, PART_NAMES, HEADINGS, CELL_WORDS = map(_words, ("quantities", "parts", "headings", "cells"))
ID_NAMES = HEADINGS["id"]


@lru_cache(maxsize=2**14)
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
    return bool(re.search(r"[^\W\deE]|%", cell)) and units.is_known(cell)


def stated_units(row: Iterable[str]) -> list[str | None]:
    """Read a row that may give the units of the columns, with None for a cell that is no unit."""
    return [unit if is_unit(unit := cell.strip("()[]")) else None for cell in row]


def find_column(headings: Sequence[str], names: Iterable[str]) -> int | None:
    """Return the position of the first of some folded names, whatever units follow it."""
    whole = [folded(heading) for heading in headings]
    bare = [folded(split_heading(heading)[0]) for heading in headings]
    return next((known.index(name) for name in names for known in (whole, bare) if name in known), None)


def columns_named(headings: Sequence[str], name: str) -> list[int]:
    """List the columns that a name fits best: exactly, in any case, without units, or as ``column 3``."""
    spellings = (
        (name, headings),
        (folded(name), map(folded, headings)),
        (folded(name), (folded(split_heading(heading)[0]) for heading in headings)),
        (folded(name), (f"column{n + 1}" for n in range(len(headings)))),
    )
    matches = ([n for n, heading in enumerate(known) if heading == wanted] for wanted, known in spellings)
    return next(filter(None, matches), [])


def require_column(headings: Sequence[str], name: str) -> int:
    """Return the position of the one column that a user has named."""
    if not (matches := columns_named(headings, name)):
        raise InputError(f"there is no column {name!r}; {suggestion(name, [h for h in headings[:40] if h])}")
    if len(matches) > 1:
        listed = " and ".join(f"'column {n + 1}' ({headings[n]})" for n in matches)
        raise InputError(f"{name!r} could be {listed}; name one by its position")
    return matches[0]


def locate_column(headings: Sequence[str], given: str | None, usual: Sequence[str]) -> int | None:
    """Find the column that a user has named, or else the first that has a usual heading."""
    return require_column(headings, given) if given else find_column(headings, usual)


def loose_id(label: str) -> str:
    """Reduce an id to what a spreadsheet or a provider leaves of it."""
    return re.sub(r"^(?:usgs-)?0*(\d+)(?:\.0)?$", r"\1", normalize("NFC", label).strip().casefold())


class Ids:
    """A set of basin ids, in which a label is matched even after a spreadsheet has made it a number.

    >>> Ids(["01022500", "A1"]).match("1022500.0"), Ids(["01", "001"]).match("1")
    ('01022500', None)
    """

    def __init__(self, ids: Iterable[str]) -> None:
        self.all = dict.fromkeys(ids)
        self._loose: dict[str, str | None] = {}
        for basin in self.all:
            key = loose_id(basin)
            self._loose[key] = None if key in self._loose else basin

    def match(self, label: str) -> str | None:
        return label if label in self.all else self._loose.get(loose_id(label))

    def assign(self, labels: Iterable[str]) -> dict[str, str]:
        """Map labels to basins. A label that is spelt exactly keeps its basin from look-alikes."""
        present = set(labels)
        pairs = ((label, self.match(label)) for label in present)
        return {label: basin for label, basin in pairs if basin and (label == basin or basin not in present)}
