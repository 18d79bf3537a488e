"""Tables with one row for each date: a single series, a column for each basin, or a column of ids."""

import numpy as np
import pandas as pd

from reconstruct.core.errors import InputError
from reconstruct.core.wording import listed
from reconstruct.io.tables.cells import is_number
from reconstruct.io.tables.dates import RAW_DATES, as_typed
from reconstruct.io.tables.headings import PART_NAMES, Heading, row_dates
from reconstruct.io.tables.names import ID_NAMES, find_column, folded, is_unit, require_column, split_heading
from reconstruct.io.tables.plain import rows_with
from reconstruct.io.tables.records import Record, Request, Station
from reconstruct.io.tables.sheets import Sheet

#: Headings that say which quantity a column holds, so that a source needs no `variable`.
QUANTITY_NAMES = {
    "discharge": (
        *("discharge", "q", "qobs", "flow", "streamflow", "runoff", "dischargevol", "obsrunoff", "abfluss"),
        *("débit", "debit", "caudal", "расход"),
    ),
    "pr": (
        "pr",
        "p",
        "prcp",
        "prec",
        "precip",
        "precipitation",
        "rain",
        "rainfall",
        "niederschlag",
        "tp",
        "totalprecipitation",
    ),
    "tas": (
        "tas",
        "t",
        "t2m",
        "temp",
        "temperature",
        "tmean",
        "tavg",
        "temperaturemean",
        "2mtemperature",
        "temperature2m",
    ),
    "tasmin": ("tasmin", "tmin", "temperaturemin"),
    "tasmax": ("tasmax", "tmax", "temperaturemax"),
    "pet": ("pet", "eto", "et0", "petsim"),
}

#: Caravan's columns, the preferred first, and their units.
CARAVAN = {
    "discharge": (("streamflow",), "mm/day"),
    "pr": (("total_precipitation_sum",), "mm/day"),
    "tas": (("temperature_2m_mean",), "degC"),
    "tasmin": (("temperature_2m_min",), "degC"),
    "tasmax": (("temperature_2m_max",), "degC"),
    "ps": (("surface_pressure_mean",), "kPa"),
    "pet": (("potential_evaporation_sum_FAO_PENMAN_MONTEITH",), "mm/day"),
}


def column_records(sheet: Sheet, heading: Heading, request: Request) -> list[Record]:
    """Read the wanted series. The file is parsed once, however many basins it holds."""
    source, names = request.source, heading.names
    where = {require_column(names, name): value for name, value in source.where.items()}
    labels = _id_columns(sheet, heading, request)
    unit_column = find_column(names, ("units", "unit", "unitofmeasure"))
    units_at = [] if unit_column is None else [unit_column]
    text = {*heading.dating.values(), *where, *labels, *units_at}
    chosen = _value_columns(sheet, heading, request, text)
    guard = {len(names) - 1} if sheet.delimiter == " " and len(names) - len(text) > 1 else set()
    keys = {*where, *labels, *units_at} - {*heading.dating.values()}
    types = dict.fromkeys(keys, "category")
    if heading.dating.get("date") not in {None, *chosen, *guard} and not (
        labels or where or source.date_format
    ):
        types[heading.dating["date"]] = RAW_DATES
    body = sheet.body(heading.first, len(names), text, {*chosen, *guard} - text, types)
    for column, value in where.items():
        body = rows_with(body, column, names[column], value)
    time, step, typed = row_dates(body, heading.dating, source.date_format)
    undated = np.isnat(time)
    if undated.all() and len(time) and source.date_format:
        raise InputError(f"{typed.iloc[0]!r} does not fit `date_format` {source.date_format!r}; correct it")
    if undated.all():
        return []
    for column in guard:
        _refuse_shifted_cells(body[column][~undated])
    typed = typed[undated].map(as_typed)
    if again := _repeated_headings(body, typed, heading, list(chosen)):
        body, time = body.drop(index=again), time[~body.index.isin(again)]
    caravan = "total_precipitation_sum" in names or "temperature_2m_mean" in names
    groups = _groups(body, labels, request, time) if None in chosen.values() else {None: slice(None)}
    records = []
    for column, basin in chosen.items():
        for label, rows in groups.items():
            units = heading.units[column]
            if unit_column is not None:
                units = _one_unit(body[unit_column].iloc[rows]) or units
            record = Record(time[rows], body[column].iloc[rows], basin or label, units, step, date_text=typed)
            record.name = split_heading(names[column])[0]
            if caravan:
                record.units = next(
                    (unit for known, unit in CARAVAN.values() if names[column] in known), units
                )
                record.label, record.station = record.label or sheet.file.split(".")[0], Station("Caravan")
            records.append(record)
    return records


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
    caravan = [column for column in free if names[column] in CARAVAN.get(request.quantity or "", ((),))[0]]
    aliases = QUANTITY_NAMES.get(request.quantity or "", (request.quantity,))
    named = caravan or [column for column in free if folded(bare[column]) in aliases]
    named = named or [column for column in free if folded(bare[column]) == "value"]
    if not named:
        others = {name for known in (*QUANTITY_NAMES.values(), *PART_NAMES.values()) for name in known}
        others = others if request.quantity in QUANTITY_NAMES else set()
        rows = sheet.head[heading.first :]
        numeric = [n for n in free if any(is_number(cell) for row in rows for cell in row[n : n + 1])]
        named = [n for n in numeric or free if names[n] and folded(bare[n]) not in others]
    if len(named) != 1:
        raise InputError(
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


def _one_unit(cells: pd.Series) -> str | None:
    stated = {cell.strip() for cell in cells.unique() if is_unit(cell)}
    # Several units mean several quantities, whose dates repeat and are refused, or a change of unit.
    return " and ".join(sorted(stated)) or None
