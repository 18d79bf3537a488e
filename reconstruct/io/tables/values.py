"""Which columns of a table hold the wanted values, and in what units."""

import re
from dataclasses import dataclass, field

from reconstruct.core.errors import InputError
from reconstruct.core.wording import listed
from reconstruct.io.tables.cells import is_number
from reconstruct.io.tables.contract import NoTable, SeriesQuery
from reconstruct.io.tables.headings import Heading, named_parts
from reconstruct.io.tables.names import (
    VOCABULARY,
    find_column,
    folded,
    require_column,
    split_heading,
)
from reconstruct.io.tables.quantities import (
    QUANTITIES,
    is_flag,
    is_other_quantity,
    is_quantity,
    meaning,
    refuse_other_titles,
    units_in_titles,
    words_in,
)
from reconstruct.io.tables.sheets import SheetRow


@dataclass(frozen=True)
class Layout:
    """What a provider's manual says of a heading that matches `known_by`.

    `columns` gives each quantity's column and its units, and `where` its rows. Of two rows for one date, the
    one with the higher number in the column `revision` holds.
    """

    provider: str = ""
    known_by: str = ""
    columns: dict[str | None, str] = field(default_factory=dict)
    where: dict[str, str] = field(default_factory=dict)
    date_format: str | None = None
    revision: str | None = None
    id_in_file_name: bool = False


def layout_of(heading: Heading) -> Layout:
    known = (
        entry for entry in VOCABULARY["providers"] if re.search(entry["known_by"], " ".join(heading.names))
    )
    return Layout(**next(known, {}))


def value_columns(
    heading: Heading, sample: list[SheetRow], free: list[int], query: SeriesQuery
) -> dict[int, str | None]:
    """Choose among the `free` columns, and give each the basin that its heading names, if it names one."""
    names, variable = heading.names, query.source.variable
    if heading.values:
        if not variable and is_other_quantity(names[heading.values], query.quantity):
            raise NoTable(f"it holds {names[heading.values]!r}, not {query.quantity}; download that series")
        return {heading.values: None}
    if not free:
        raise InputError("it has dates, and no column of values; add one")
    bare = {n: names[n] if names[n] in query.ids.all else split_heading(names[n])[0] for n in free}
    if variable and "{basin}" in variable:
        basins = {variable.replace("{basin}", basin).casefold(): basin for basin in query.ids.all}
        wide = {n: basins.get(names[n].casefold()) or basins.get(bare[n].casefold()) for n in free}
        if not any(wide.values()):
            raise InputError(f"no column is named like {variable!r}; it has {_listed(names, free)}")
    else:
        basins = query.ids.assign(bare.values())
        wide = {n: basins.get(bare[n]) for n in free}
        if variable and (not basins or find_column(names, [folded(variable)]) is not None):
            return {require_column(names, variable): None}
    if any(wide.values()):
        return {column: basin for column, basin in wide.items() if basin}
    likely = _likely_columns(heading, sample, free, query.quantity)
    if len(likely) != 1:
        example = f", which start with {_listed(sample[0], likely)}; or name them all in `columns`"
        example = example if likely and "column 2" in names else ""
        if len(likely) >= 24:
            example = "; or, if they are hours or days, set `columns: [date, hours]` or [year, month, days]"
        raise (InputError if likely or not all(names[n] for n in free) else NoTable)(
            f"it is not clear which column holds {query.quantity or 'the values'}, and none is named after "
            f"a basin; set `variable` to one of {_listed(names, likely or free)}{example}"
        )
    return {likely[0]: None}


def _likely_columns(
    heading: Heading, sample: list[SheetRow], free: list[int], quantity: str | None
) -> list[int]:
    """List the columns that show the surest sign of the quantity."""
    names, meanings = heading.names, {n: meaning(heading.names[n]) for n in free}
    numeric = [n for n in free if any(is_number(row.at(n)) for row in sample)]
    in_manual = layout_of(heading).columns.get(quantity, "").split()[:1]
    known = [n for n in free if names[n] in in_manual]
    named = [n for n in free if is_quantity(names[n], quantity)]
    means = [n for n in free if meanings[n] == "mean"]
    values = [n for n in free if meanings[n] == "value"]
    # In a heading that is longer than its rows, the quantity's name may be a title that stands over flags.
    filled = any(row.at(n) for row in sample for n in named)
    if len(names) > max(len(row) if filled else row.width for row in sample) and (means or values):
        counts = {n: len({row.at(n) for row in sample}) for n in numeric}
        if all(10 * counts.get(n, 0) <= counts.get((means or values)[0], 0) for n in named):
            return means or values
    exact = [n for n in named if len(words_in(names[n])) == 1]
    in_m3s = [n for n in free if quantity == "discharge" and folded(heading.units[n] or "") == "m3s"]
    # Stage stays among the rest, since what stands beside it may be its grade.
    apart = {*QUANTITIES.values(), *(("min", "max") if means else ())} - {"stage"}
    rest = [n for n in numeric or free if names[n] and not is_flag(names[n])]
    rest = [
        n for n in rest if quantity not in QUANTITIES or not (meanings[n] in apart or named_parts([names[n]]))
    ]
    rest = [] if all(is_other_quantity(names[n], quantity) for n in rest) else rest
    return known or exact or named or values or in_m3s or rest


def _listed(names: list[str], columns: list[int]) -> str:
    return listed((repr(name) for column, name in enumerate(names) if column in columns), 30)


def implied_units(heading: Heading, column: int, query: SeriesQuery) -> str | None:
    """Return the units that the provider's manual or the titles give, unless they are of something else."""
    name, known = heading.names[column], layout_of(heading).columns
    for entry in (known.get(query.quantity, ""), *known.values()):
        if entry.split()[:1] == [name]:
            return entry.split()[1]
    units = units_in_titles(heading.titles, query.quantity)
    stated = units or query.source.variable or heading.units[column] or is_quantity(name, query.quantity)
    if query.quantity == "discharge" and not stated:
        refuse_other_titles(heading.titles)
    # If another column is headed with them, this one is different.
    return None if units in heading.units and meaning(name) != "mean" else units
