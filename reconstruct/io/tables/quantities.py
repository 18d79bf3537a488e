"""The names of quantities, by which flow is told from stage or weather in headings, cells and titles.

- A column that is headed as another known quantity is never read unless `variable` names it.
- A column such as `parameter`, `element` or `type` says what each row holds. If it names the quantity (`Q`,
  `00060`, `PRCP`), those rows are read. If it holds several other entries, or one series has several units,
  an error asks for `where`.
- A sheet that is named or headed as another quantity is passed over. The others are joined if they are named
  after years or headed as the quantity. In doubt, an error asks for `sheet`, or for `variable` to join them.
- Files of one source are not joined if one is headed as the quantity and another as something else.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np
import pandas as pd

from reconstruct.core import units
from reconstruct.core.errors import InputError
from reconstruct.core.wording import listed
from reconstruct.io.tables.contract import NoTable
from reconstruct.io.tables.names import HEADINGS, QUANTITY_NAMES, folded, split_heading

QUANTITIES = {name: quantity for quantity, names in QUANTITY_NAMES.items() for name in (quantity, *names)}
_MEANINGS = QUANTITIES | {
    word: role for role in ("value", "mean", "plain", "min", "max") for word in HEADINGS[role]
}
#: Headings of a column that says which quantity each row holds.
_PARAMETER = re.compile(
    r"(code|id)?(para?m(eter|etre|etro)?|var(iable)?|element|quantity|measure|characteristic|kind|sensor"
    r"|(data|value|parameter)?type?|observedproperty|grandeur(hydro(elab)?)?|messgrosse|ts|timeseries"
    r"|statistic)(cd|code|id|name|no|number|type)?"
)
#: A shorter word in a title may mean anything, as in "sea level".
_SURE_LETTERS = 9


def words_in(text: str) -> list[str]:
    return [folded(word) for word in re.findall(r"[^\W_]+", split_heading(text)[0])]


@lru_cache(maxsize=2**14)
def meaning(heading: str) -> str | None:
    """Return the quantity that a heading names, a word such as ``value`` or ``max``, or else None.

    >>> [meaning(name) for name in ("Mean daily flow", "Max Temp (°C)", "Wert", "Max flow", "Flow quality")]
    ['discharge', 'tasmax', 'value', None, None]
    """
    roles = {_MEANINGS.get(word) for word in words_in(heading)} - {"plain"}
    roles = roles - {"value", "mean"} or roles - {"value"} or roles
    roles = next(({f"tas{end}"} for end in ("min", "max") if roles == {"tas", end}), roles)
    return QUANTITIES.get(folded(split_heading(heading)[0]), roles.pop() if len(roles) == 1 else None)


def is_quantity(name: str, quantity: str | None) -> bool:
    return quantity is not None and quantity in (meaning(name), folded(split_heading(name)[0]))


def is_flag(name: str) -> bool:
    return any(word in HEADINGS["flag"] for word in words_in(name)[:1]) and not mentioned(name)


def mentioned(text: str, letters: int = 3) -> set[str]:
    """Return the quantities that a text speaks of in words so long. All temperatures count as ``tas``.

    >>> mentioned("Mean water level (cm)"), mentioned("Q"), mentioned("Table P")
    ({'stage'}, {'discharge'}, set())
    """
    words = words_in(text)
    names = [word for word in (*words, *map(str.__add__, words, words[1:])) if len(word) >= letters]
    names += re.findall(r"(?=([一-龥]{2}))", text) + (["".join(words)] if letters < _SURE_LETTERS else [])
    return {QUANTITIES[name].removesuffix("min").removesuffix("max") for name in names if name in QUANTITIES}


def is_other_quantity(text: str, quantity: str | None) -> bool:
    wanted, named = mentioned(quantity or ""), mentioned(text)
    return bool(wanted and named and not wanted & named)


def units_in_titles(titles: Sequence[str], quantity: str | None) -> str | None:
    """Return the units that the lines above a table give, if just one of theirs can be the quantity's.

    >>> units_in_titles(["Datum [m]: 412", "Einheit:", "[m³/s]"], "discharge")
    'm³/s'
    """
    wanted = "degC" if (quantity or "").startswith("tas") else "mm/day"
    parts = (re.split(r"[()\[\],;=]|:(?:\s|$)|\b[ie]n\b", title) for title in titles)
    fitting = {}
    for part in dict.fromkeys(part.strip() for title in parts for part in title):
        rain = quantity in ("pr", "pet") and re.search("mm$|millimet", part)
        if len(part) > 1 and (quantity in QUANTITIES or "/" in part):
            with suppress(InputError):
                to, days = wanted if quantity in QUANTITIES else part, 30 if rain or "/" in part else None
                fitting["{:.6g} {:.6g}".format(*units.conversion(part, to, area_km2=7, days=days))] = part
    # "350 m3/s" is a flood, and "0.1 mm" may be the unit or only the precision.
    return next((part for part in fitting.values() if len(fitting) == 1 and not part[0].isdigit()), None)


def refuse_other_titles(titles: Sequence[str]) -> None:
    """Refuse to take values for flow under titles that speak only of something else."""
    others = [title for title in titles if mentioned(title, _SURE_LETTERS)]
    if others and not any("discharge" in mentioned(title) for title in titles):
        raise NoTable(
            f"its header says {others[0]!r}, and nothing of discharge; download that series or, if this is "
            "it, set `variable` to its column, such as 'column 2'"
        )


def may_be_parameter(heading: str, cell: str = "") -> bool:
    """Tell whether a column may say which quantity each row holds, by its heading or its first cell."""
    return bool(_PARAMETER.fullmatch(folded(heading.partition("/")[0])) or mentioned(cell))


def rows_of_quantity(cells: pd.Series, heading: str, quantity: str | None) -> np.ndarray:
    """Mark the rows that hold a quantity by a column that may say so, and refuse one that leaves it open."""
    kinds = [cell for cell in cells.unique() if cell.strip()]
    named = [kind for kind in kinds if mentioned(kind)]
    # Under any other heading, a lone P or T may be a quality flag.
    if not may_be_parameter(heading) and (named != kinds or len("".join(kinds)) < 2):
        return np.ones(len(cells), bool)
    wanted = [kind for kind in kinds if is_quantity(kind, quantity)]
    # Canada's tables number flow 1 and stage 2.
    other = any(is_other_quantity(kind, quantity) or (heading, kind) == ("PARAM", "2") for kind in kinds)
    if not wanted and (len(kinds) > 1 or other):
        raise InputError(
            f"its column {heading!r} holds {listed(map(repr, kinds))}, so not every row may be "
            f"{quantity or 'wanted'}; pick rows with `where: {{{heading}: ...}}`, or all of them with '*'"
        )
    # What is written once, or in merged cells, holds for the rows below it.
    return ~cells.mask(cells == "").ffill().isin({*kinds} - {*(wanted or kinds)}).to_numpy()
