"""The names of quantities, by which flow is told from stage or weather in headings, cells and sheets."""

import re

import numpy as np
import pandas as pd

from reconstruct.core.errors import InputError
from reconstruct.core.wording import listed
from reconstruct.io.tables.names import folded, split_heading

_NAMES = {
    "discharge": (
        "q qobs flow streamflow runoff dischargevol obsrunoff abfluss débit debit caudal расход 00060"
    ),
    "stage": "h w level waterlevel gageheight gaugeheight wasserstand niveau nivel cota уровень 水位 00065",
    "pr": "p prcp prec precip precipitation rain rainfall niederschlag tp totalprecipitation",
    "tas": "t t2m temp temperature tmean tavg temperaturemean 2mtemperature temperature2m",
    "tasmin": "tmin temperaturemin",
    "tasmax": "tmax temperaturemax",
    "pet": "eto et0 petsim",
}
QUANTITIES = {name: quantity for quantity, names in _NAMES.items() for name in (quantity, *names.split())}
#: Headings of a column that says which quantity each row holds.
_PARAMETER = re.compile(
    r"(par[aá]?m(eter|ètre|etro)?|var(iable)?|element|quantity|measure|characteristic|(data|value)?type|kind"
    r"|observedproperty|grandeur(hydro(elab)?)?|messgrösse|ts|timeseries|parametertype)(cd|code|id|name)?"
)


def is_quantity(name: str, quantity: str | None) -> bool:
    """Tell whether a name, without its units, is a usual one for a quantity."""
    bare = folded(split_heading(name)[0])
    return QUANTITIES.get(bare, bare) == quantity


def mentioned(text: str) -> set[str]:
    """Return the quantities that a heading or a title speaks of. All temperatures count as ``tas``.

    >>> mentioned("Mean water level (cm)"), mentioned("Q"), mentioned("Table P")
    ({'stage'}, {'discharge'}, set())
    """
    words = [folded(split_heading(text)[0]), *re.findall(r"[^\W\d_]{3,}", text.casefold())]
    return {QUANTITIES[word].removesuffix("min").removesuffix("max") for word in words if word in QUANTITIES}


def is_other_quantity(text: str, quantity: str | None) -> bool:
    wanted, named = mentioned(quantity or ""), mentioned(text)
    return bool(wanted and named and not wanted & named)


def may_be_parameter(heading: str, cell: str = "") -> bool:
    """Tell whether a column may say which quantity each row holds, by its heading or its first cell."""
    return bool(_PARAMETER.fullmatch(folded(heading)) or mentioned(cell))


def rows_of_quantity(cells: pd.Series, heading: str, quantity: str | None) -> np.ndarray:
    """Mark the rows that hold a quantity, by a column that may say what each row holds.

    Raises
    ------
    InputError
        If the column shows several quantities or another one, and does not name the wanted one.
    """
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
