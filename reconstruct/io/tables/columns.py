"""Tables with one row for each date: a single series, a column for each basin, or a column of ids."""

import re

import numpy as np
import pandas as pd

from reconstruct.core.errors import InputError
from reconstruct.core.wording import listed
from reconstruct.io.tables.cells import is_number
from reconstruct.io.tables.contract import NoTable, Record, SeriesQuery, Station
from reconstruct.io.tables.dates import RAW_DATES, as_typed
from reconstruct.io.tables.headings import PART_NAMES, Heading, find_heading, row_dates
from reconstruct.io.tables.names import ID_NAMES, find_column, folded, is_unit, require_column, split_heading
from reconstruct.io.tables.plain import rows_with
from reconstruct.io.tables.quantities import (
    QUANTITIES,
    is_other_quantity,
    is_quantity,
    may_be_parameter,
    rows_of_quantity,
)
from reconstruct.io.tables.sheets import Sheet, SheetRow

#: Caravan's columns, with their quantities and units.
CARAVAN = {
    "streamflow": ("discharge", "mm/day"),
    "total_precipitation_sum": ("pr", "mm/day"),
    "temperature_2m_mean": ("tas", "degC"),
    "temperature_2m_min": ("tasmin", "degC"),
    "temperature_2m_max": ("tasmax", "degC"),
    "surface_pressure_mean": ("ps", "kPa"),
    "potential_evaporation_sum_FAO_PENMAN_MONTEITH": ("pet", "mm/day"),
}
_UNIT_HEADINGS = (
    *("units", "unit", "unitofmeasure", "uom", "unitname", "unitsymbol", "tsunitname", "tsunitsymbol"),
    *(
        "einheit",
        "unité",
        "unite",
        "unidad",
        "unidade",
        "unità",
        "единица",
        "единицаизмерения",
        "单位",
        "単位",
    ),
)


def column_records(sheet: Sheet, query: SeriesQuery) -> list[Record] | None:
    """Read the wanted series. The file is parsed once, however many basins it holds."""
    if (heading := find_heading(sheet, query)) is None:
        return None
    source, names, dating = query.source, heading.names, {*heading.dating.values()}
    sample = [row for row in sheet.head if row and row.line > heading.after]
    where = {require_column(names, name): value for name, value in source.where.items()}
    labels = _id_columns(sample[:20], heading, query)
    unit_column = find_column(names, _UNIT_HEADINGS)
    unit_column = None if unit_column in dating else unit_column
    keys = {*where, *labels, *([] if unit_column is None else [unit_column])} - dating
    free = [column for column in range(len(names)) if column not in keys | dating]
    chosen = _value_columns(sample, names, free, query)
    # Between spaces, a missing cell shows in the last column.
    guard = {len(names) - 1} if sheet.delimiter == " " and len(free) > 1 else set()
    first_values = next((row for row in sample if any(map(is_number, row))), SheetRow(0, []))
    parameters = [n for n in free[:20] if n not in chosen and may_be_parameter(names[n], first_values.at(n))]
    parameters = [] if is_quantity(names[min(chosen)], query.quantity) else parameters
    types = dict.fromkeys([*keys, *parameters], "category")
    if heading.dating.get("date") not in {None, *chosen, *guard} and not (
        labels or where or source.date_format
    ):
        types[heading.dating["date"]] = RAW_DATES
    body = sheet.body(heading.after, len(names), dating, {*chosen, *guard} - dating - {*types}, types)
    for column, value in where.items():
        body = body[rows_with(body[column], names[column], value)]
    time, step, typed = row_dates(body, heading.dating, source.date_format)
    if not (dated := ~np.isnat(time)).any():
        if len(time) and source.date_format:
            raise InputError(
                f"{typed.iloc[0]!r} does not fit `date_format` {source.date_format!r}; correct it"
            )
        return None
    for column in guard:
        _refuse_shifted_cells(body[column][dated])
    _refuse_one_day_of_month(names, min(chosen), time[dated])
    typed = typed[~dated].map(as_typed)
    kept = ~body.index.isin(_repeated_headings(body, typed, heading, list(chosen)))
    for column in parameters:
        kept[dated] &= rows_of_quantity(body[column][dated], names[column], query.quantity)
    if not kept.all():
        body, time = body[kept], time[kept]
    groups = _groups(body, labels if None in chosen.values() else [], query, time)
    records = []
    for column, basin in chosen.items():
        name, units = split_heading(names[column])[0], heading.units[column]
        for label, rows in groups.items():
            record = Record(
                time[rows], body[column].iloc[rows], basin or label, units, step, Station(), typed, name
            )
            if unit_column is not None and (len(groups) == 1 or not label or query.ids.match(label)):
                record.units = _single_unit(body[unit_column].iloc[rows], names[unit_column]) or units
            if "total_precipitation_sum" in names or "temperature_2m_mean" in names:
                record.units = CARAVAN.get(names[column], (None, record.units))[1]
                record.label, record.station = record.label or sheet.file.split(".")[0], Station("Caravan")
            records.append(record)
    return records


def _id_columns(sample: list[SheetRow], heading: Heading, query: SeriesQuery) -> list[int]:
    if query.source.id:
        return [require_column(heading.names, query.source.id)]
    of_ids = [n for n in range(3) if len(sample) > 1 and all(row.at(n) in query.ids.all for row in sample)]
    return [
        column
        for column, name in enumerate(heading.names)
        if column not in heading.dating.values() and name != query.source.variable
        if folded(name) in ID_NAMES or column in of_ids
    ]


def _value_columns(
    sample: list[SheetRow], names: list[str], free: list[int], query: SeriesQuery
) -> dict[int, str | None]:
    """Choose the columns to read, each with the basin that its heading names, if it names one."""
    variable, quantity = query.source.variable, query.quantity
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
    named = [n for n in free if names[n] in CARAVAN and CARAVAN[names[n]][0] == quantity]
    named = named or [n for n in free if is_quantity(names[n], quantity)]
    named = named or [n for n in free if folded(bare[n]) == "value"]
    if not named:
        others = {name for name, other in QUANTITIES.items() if other != "stage"}.union(*PART_NAMES.values())
        numeric = [n for n in free if any(is_number(row.at(n)) for row in sample)]
        named = [
            n
            for n in numeric or free
            if names[n] and not (quantity in QUANTITIES and folded(bare[n]) in others)
        ]
        named = [] if all(is_other_quantity(names[n], quantity) for n in named) else named
    if len(named) != 1:
        raise (InputError if named or not all(names[n] for n in free) else NoTable)(
            f"it is not clear which column holds {quantity or 'the values'}, and none is named after "
            f"a basin; set `variable` to one of {_listed(names, named or free)}"
        )
    return {named[0]: None}


def _listed(names: list[str], columns: list[int]) -> str:
    return listed((repr(names[column]) for column in columns), 30)


def _refuse_shifted_cells(last: pd.Series) -> None:
    blank = last.isna() | last.eq("")
    if blank.any() and any(is_number(str(cell)) for cell in last[~blank][:5]):
        raise InputError(
            f"line {blank.idxmax()} lacks a cell, and spaces do not show which; write -999 for gaps"
        )


def _refuse_one_day_of_month(names: list[str], column: int, time: np.ndarray) -> None:
    stem = re.escape(names[column].rstrip("0123456789"))
    days = [name for name in names if re.fullmatch(rf"{stem}\d\d?", name)]
    if len(days) == 31 and names[column] in days and len(np.unique(time.astype("M8[M]"))) == len(time) > 1:
        raise InputError(
            f"{names[column]!r} holds one day of each month; put columns of year and month before the days"
        )


def _repeated_headings(
    body: pd.DataFrame, undated: pd.Series, heading: Heading, read: list[int]
) -> list[int]:
    """List the lines on which the heading comes again."""
    dating = heading.names[next(iter(heading.dating.values()))]
    lines = [line for line, cell in undated.items() if cell.strip() == dating]
    if len(read) == 1 and body[read[0]][lines].ne(heading.names[read[0]]).any():
        raise InputError(f"line {lines[0]} starts a table with other columns; give it its own file")
    return lines


def _groups(body: pd.DataFrame, columns: list[int], query: SeriesQuery, time: np.ndarray) -> dict:
    """Split the rows by the column of ids that names the most basins."""
    splits, dated = [], ~np.isnat(time)
    for column in columns:
        codes, distinct = pd.factorize(body[column])
        stripped, labels = pd.factorize(np.array([label.strip() for label in distinct], object))
        codes, matches = stripped[codes], len(query.ids.assign(labels))
        rows = slice(None) if dated.all() else dated
        if query.source.id or _parts_series(
            codes[rows], time[rows], matches > 0 or not query.source.per_basin
        ):
            splits.append((matches, codes, labels))
    if not splits:
        return {None: slice(None)}
    _, codes, labels = max(splits, key=lambda split: split[0])
    if "" in labels:
        # An id that is written once, or in merged cells, holds for the rows below it.
        written = (labels[codes] != "") | ~dated
        codes = codes[np.maximum.accumulate(np.arange(len(codes)) * written)]
    ends = np.cumsum(np.bincount(codes))
    parts: list = list(map(slice, [0, *ends], ends))
    if (codes[1:] < codes[:-1]).any():
        order = np.argsort(codes.astype(np.min_scalar_type(len(labels))), kind="stable")
        parts = [order[part] for part in parts]
    return {label or None: part for label, part in zip(labels, parts, strict=False) if dated[part].any()}


def _parts_series(codes: np.ndarray, time: np.ndarray, may_be_ids: bool) -> bool:
    """Tell a column of ids from row numbers and quality codes, which also go by ``id`` and ``code``."""
    if (codes == codes[0]).all() or not pd.Index(time.view(np.int64)).is_unique:
        return True
    # No date comes twice, so these are series only if they follow one another.
    count, changes = len(np.unique(codes)), int(np.count_nonzero(np.diff(codes[np.argsort(time)])))
    return may_be_ids and changes < count <= len(codes) / 2


def _single_unit(cells: pd.Series, heading: str) -> str | None:
    stated = sorted({cell.strip() for cell in cells.unique() if is_unit(cell)})
    if len(stated) > 1:
        raise InputError(
            f"its column {heading!r} holds {' and '.join(stated)} for one series; "
            f"pick rows with `where: {{{heading}: ...}}`"
        )
    return stated[0] if stated else None
