"""Tables with one row for each date: a single series, a column for each basin, or a column of ids."""

import re

import numpy as np
import pandas as pd

from reconstruct.core.errors import InputError
from reconstruct.core.wording import listed
from reconstruct.io.tables.cells import is_number
from reconstruct.io.tables.dates import RAW_DATES, as_typed
from reconstruct.io.tables.headings import PART_NAMES, Heading, row_dates
from reconstruct.io.tables.names import ID_NAMES, find_column, folded, is_unit, require_column, split_heading
from reconstruct.io.tables.plain import rows_with
from reconstruct.io.tables.quantities import (
    QUANTITIES,
    is_other_quantity,
    is_parameter,
    is_quantity,
    mentioned,
    rows_of_quantity,
)
from reconstruct.io.tables.records import NoTable, Record, Request, Station
from reconstruct.io.tables.sheets import Sheet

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


def column_records(sheet: Sheet, heading: Heading, request: Request) -> list[Record]:
    """Read the wanted series. The file is parsed once, however many basins it holds."""
    source, names = request.source, heading.names
    where = {require_column(names, name): value for name, value in source.where.items()}
    labels = _id_columns(sheet, heading, request)
    unit_column = find_column(names, ("units", "unit", "unitofmeasure"))
    keys = {*where, *labels, *([] if unit_column is None else [unit_column])}
    dating = {*heading.dating.values()}
    chosen = _value_columns(sheet, heading, request, keys | dating)
    guard = {len(names) - 1} if sheet.delimiter == " " and len(names) - len(keys | dating) > 1 else set()
    parameters = [
        column
        for column in _parameter_columns(sheet, heading)
        if column not in {*keys, *dating, *chosen} and not is_quantity(names[min(chosen)], request.quantity)
    ]
    types = dict.fromkeys(keys.union(parameters) - dating, "category")
    if heading.dating.get("date") not in {None, *chosen, *guard} and not (
        labels or where or source.date_format
    ):
        types[heading.dating["date"]] = RAW_DATES
    body = sheet.body(heading.first, len(names), dating, {*chosen, *guard} - dating - {*types}, types)
    for column, value in where.items():
        body = body[rows_with(body[column], names[column], value)]
    time, step, typed = row_dates(body, heading.dating, source.date_format)
    undated = np.isnat(time)
    if undated.all() and len(time) and source.date_format:
        raise InputError(f"{typed.iloc[0]!r} does not fit `date_format` {source.date_format!r}; correct it")
    if undated.all():
        return []
    for column in guard:
        _refuse_shifted_cells(body[column][~undated])
    _refuse_one_day_of_month(names, min(chosen), time[~undated])
    typed = typed[undated].map(as_typed)
    kept = ~body.index.isin(_repeated_headings(body, typed, heading, list(chosen)))
    for column in parameters:
        kept[~undated] &= rows_of_quantity(body[column][~undated], names[column], request.quantity)
    if not kept.all():
        body, time = body[kept], time[kept]
    caravan = "total_precipitation_sum" in names or "temperature_2m_mean" in names
    groups = _groups(body, labels, request, time) if None in chosen.values() else {None: slice(None)}
    records = []
    for column, basin in chosen.items():
        name, units = split_heading(names[column])[0], heading.units[column]
        for label, rows in groups.items():
            record = Record(time[rows], body[column].iloc[rows], basin or label, units, step, date_text=typed)
            record.name = name
            if unit_column is not None and (len(groups) == 1 or not label or request.ids.match(label)):
                record.units = _one_unit(body[unit_column].iloc[rows], names[unit_column]) or units
            if caravan:
                record.units = CARAVAN.get(names[column], (None, record.units))[1]
                record.label, record.station = record.label or sheet.file.split(".")[0], Station("Caravan")
            records.append(record)
    return records


def _parameter_columns(sheet: Sheet, heading: Heading) -> list[int]:
    """List the columns that may say which quantity each row holds."""
    first_row = next((row for row in sheet.head[heading.first :] if any(map(is_number, row))), [])
    return [
        column
        for column, name in enumerate(heading.names[:20])
        if is_parameter(name) or any(map(mentioned, first_row[column : column + 1]))
    ]


def _refuse_one_day_of_month(names: list[str], column: int, time: np.ndarray) -> None:
    stem = re.sub(r"\d+$", "", names[column])
    days = [name for name in names if re.fullmatch(rf"{re.escape(stem)}\d\d?", name)]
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


def _id_columns(sheet: Sheet, heading: Heading, request: Request) -> list[int]:
    if request.source.id:
        return [require_column(heading.names, request.source.id)]
    rows = [row for row in sheet.head[heading.first :] if row][:20]
    return [
        column
        for column, name in enumerate(heading.names)
        if column not in heading.dating.values()
        and name != request.source.variable
        and (
            folded(name) in ID_NAMES
            or (
                column < 3
                and len(rows) > 1
                and all(row[column:] and row[column] in request.ids.all for row in rows)
            )
        )
    ]


def _value_columns(
    sheet: Sheet, heading: Heading, request: Request, taken: set[int]
) -> dict[int, str | None]:
    """Choose the columns to read, each with the basin that its heading names, if it names one."""
    names, variable = heading.names, request.source.variable
    free = [column for column in range(len(names)) if column not in taken]
    if not free:
        raise InputError("it has dates, and no column of values; add one")
    if variable and "{basin}" in variable:
        wanted = {variable.replace("{basin}", basin).casefold(): basin for basin in request.ids.all}
        found = {
            n: wanted.get(names[n].casefold()) or wanted.get(split_heading(names[n])[0].casefold())
            for n in free
        }
        if not any(found.values()):
            raise InputError(f"no column is named like {variable!r}; it has {_listed(names, free)}")
        return {column: basin for column, basin in found.items() if basin}
    bare = {n: names[n] if names[n] in request.ids.all else split_heading(names[n])[0] for n in free}
    basins = request.ids.assign(bare.values())
    wide: dict[int, str | None] = {column: basins[name] for column, name in bare.items() if name in basins}
    if variable and not (wide and find_column(names, [folded(variable)]) is None):
        return {require_column(names, variable): None}
    if wide:
        return wide
    named = [n for n in free if names[n] in CARAVAN and CARAVAN[names[n]][0] == request.quantity]
    named = named or [n for n in free if is_quantity(names[n], request.quantity)]
    named = named or [n for n in free if folded(bare[n]) == "value"]
    if not named:
        others = {name for name, quantity in QUANTITIES.items() if quantity != "stage"}.union(
            *PART_NAMES.values()
        )
        others = others if request.quantity in QUANTITIES else set()
        rows = sheet.head[heading.first :]
        numeric = [n for n in free if any(is_number(cell) for row in rows for cell in row[n : n + 1])]
        named = [n for n in numeric or free if names[n] and folded(bare[n]) not in others]
        named = [] if all(is_other_quantity(names[n], request.quantity) for n in named) else named
    if len(named) != 1:
        # In a workbook, a sheet of other quantities is passed over.
        raise (InputError if named or not all(names[n] for n in free) else NoTable)(
            f"it is not clear which column holds {request.quantity or 'the values'}, and none is named after "
            f"a basin; set `variable` to one of {_listed(names, named or free)}"
        )
    return {named[0]: None}


def _listed(names: list[str], columns: list[int]) -> str:
    return listed((repr(names[column]) for column in columns), 30)


def _refuse_shifted_cells(last: pd.Series) -> None:
    blank = last.isna() | last.eq("")
    if blank.any() and any(is_number(str(cell)) for cell in last[~blank][:5]):
        raise InputError(
            f"line {last.index[blank][0]} lacks a cell, and spaces do not show which; write -999 for gaps"
        )


def _groups(body: pd.DataFrame, columns: list[int], request: Request, time: np.ndarray) -> dict:
    """Split the rows by the column of ids that names the most basins."""
    splits = []
    for column in columns:
        codes, distinct = pd.factorize(body[column])
        stripped, labels = pd.factorize(np.array([label.strip() for label in distinct], object))
        codes, matches = stripped[codes], len(request.ids.assign(labels))
        if request.source.id or _parts_series(codes, time, bool(matches), request.source.per_basin):
            splits.append((matches, codes, labels))
    if not splits:
        return {None: slice(None)}
    _, codes, labels = max(splits, key=lambda split: split[0])
    if "" in labels:
        # An id that is written once, or in merged cells, holds for the rows below it.
        above = (
            pd.Series(codes).mask((labels[codes] == "") & ~np.isnat(time)).ffill().fillna(pd.Series(codes))
        )
        codes = above.to_numpy(int)
    ends = np.cumsum(np.bincount(codes))
    rows: list = list(map(slice, [0, *ends], ends))
    if (codes[1:] < codes[:-1]).any():
        order = np.argsort(codes.astype(np.min_scalar_type(len(labels))), kind="stable")
        rows = [order[part] for part in rows]
    return {
        label or None: part
        for label, part in zip(labels, rows, strict=False)
        if not np.isnat(time[part]).all()
    }


def _parts_series(codes: np.ndarray, time: np.ndarray, names_basins: bool, per_basin: bool) -> bool:
    """Tell a column of ids from row numbers and quality codes, which also go by ``id`` and ``code``."""
    if np.isnat(time).any():
        codes, time = codes[~np.isnat(time)], time[~np.isnat(time)]
    if (codes == codes[0]).all() or not pd.Index(time.view(np.int64)).is_unique:
        return True
    # No date comes twice, so these are series only if they follow one another.
    count = len(np.unique(codes))
    in_blocks = bool(np.count_nonzero(np.diff(codes[np.argsort(time)])) < count)
    return in_blocks and 2 * count <= len(codes) and (names_basins or not per_basin)


def _one_unit(cells: pd.Series, heading: str) -> str | None:
    stated = sorted({cell.strip() for cell in cells.unique() if is_unit(cell)})
    if len(stated) > 1:
        raise InputError(
            f"its column {heading!r} holds {' and '.join(stated)} for one series; "
            f"pick rows with `where: {{{heading}: ...}}`"
        )
    return stated[0] if stated else None
