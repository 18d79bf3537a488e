"""Tables with one row for each date: a single series, a column for each basin, or a column of ids."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from reconstruct.core.errors import InputError
from reconstruct.io.tables.cells import is_number, numbers
from reconstruct.io.tables.contract import Record, SeriesQuery, Station
from reconstruct.io.tables.dates import RAW_DATES, as_typed, row_dates
from reconstruct.io.tables.headings import Heading
from reconstruct.io.tables.names import HEADINGS, find_column, folded, is_unit, require_column, split_heading
from reconstruct.io.tables.plain import rows_with
from reconstruct.io.tables.quantities import is_quantity, may_be_parameter, meaning, rows_of_quantity
from reconstruct.io.tables.sheets import Sheet, SheetRow
from reconstruct.io.tables.values import implied_units, layout_of, value_columns


def column_records(sheet: Sheet, heading: Heading, query: SeriesQuery) -> list[Record]:
    """Read the wanted series. The file is parsed once, however many basins it holds."""
    source, names, layout = query.source, heading.names, layout_of(heading)
    sample = [row for row in sheet.head if row and row.line > heading.after]
    date_format = source.date_format or layout.date_format

    dating, ids = {*heading.dating.values()}, _id_columns(sample[:20], heading, query)
    where = {require_column(names, name): value for name, value in (layout.where | source.where).items()}
    unit_columns = [n for n in [find_column(names, HEADINGS["units"])] if n is not None and n not in dating]
    revisions = [n for n, name in enumerate(names) if name == layout.revision]
    keys = {*where, *ids, *unit_columns, *revisions} - dating
    free = [column for column in range(len(names)) if column not in keys | dating]
    chosen = value_columns(heading, sample, free, query)
    implied = implied_units(heading, min(chosen), query)
    parameters = _parameter_columns(names, sample, free, chosen, query.quantity)
    # Between spaces, a missing cell shows in the last column.
    guard = {len(names) - 1} if sheet.delimiter == " " and len(free) > 1 else set()

    types = dict.fromkeys([*keys, *parameters], "category")
    if heading.dating.get("date") not in {None, *chosen, *guard} and not (ids or where or date_format):
        types[heading.dating["date"]] = RAW_DATES
    body = sheet.body(heading.after, len(names), dating, {*chosen, *guard} - dating - {*types}, types)
    for column, value in where.items():
        body = body[rows_with(body[column], names[column], value)]
    for column in revisions:
        body = body.iloc[np.argsort(numbers(body[column].astype(str)), kind="stable")]
        body = body.drop_duplicates([*({*ids} - {column}), *dating], keep="last")

    time, step, typed = row_dates(body, heading.dating, date_format)
    if not (dated := ~np.isnat(time)).any():
        if len(time) and date_format:
            raise InputError(f"{typed.iloc[0]!r} does not fit `date_format` {date_format!r}; correct it")
        return []
    for column in guard:
        _refuse_shifted_cells(body[column][dated])
    typed = typed[~dated].map(as_typed)
    kept = ~body.index.isin(_repeated_headings(body, typed, heading, list(chosen)))
    for column in parameters:
        kept[dated] &= rows_of_quantity(body[column][dated], names[column], query.quantity)
    if not kept.all():
        body, time = body[kept], time[kept]

    groups = _groups(body, ids if None in chosen.values() else {}, query, time)
    records, station = [], Station(layout.provider)
    in_name = sheet.file.split(".")[0] if layout.id_in_file_name else None
    for column, basin in chosen.items():
        for label, rows in groups.items():
            units = heading.units[column] or implied
            for n in unit_columns if len(groups) == 1 or not label or query.ids.match(label) else ():
                units = _single_unit(body[n].iloc[rows], names[n]) or units
            cells, name, owner = body[column].iloc[rows], split_heading(names[column])[0], basin or label
            records.append(Record(time[rows], cells, owner or in_name, units, step, station, typed, name))
    return records


def _parameter_columns(
    names: list[str], sample: list[SheetRow], free: list[int], chosen: Collection[int], quantity: str | None
) -> list[int]:
    """Find the columns that may say which quantity each row holds."""
    first = next((row for row in sample if any(map(is_number, row))), SheetRow(0, []))
    # Beside a column that is headed as the quantity, one such as `type` holds flags.
    headed = is_quantity(names[min(chosen)], quantity)
    others = [n for n in free[:20] if n not in chosen and (not headed or "param" in folded(names[n]))]
    return [n for n in others if may_be_parameter(names[n], first.at(n))]


def _id_columns(sample: list[SheetRow], heading: Heading, query: SeriesQuery) -> dict[int, bool]:
    """Find the columns that may hold ids, and tell which of them are headed so."""
    if query.source.id:
        return {require_column(heading.names, query.source.id): True}
    columns = {}
    for n, name in enumerate(heading.names):
        if n not in {*heading.dating.values(), heading.values} and name != query.source.variable:
            cells = {row.at(n) for row in sample} - {""} if n < 3 and len(sample) > 1 else set()
            leads = n < min(heading.dating.values()) < len(heading.names) - 1 and not meaning(name)
            constant = leads and len(cells) == 1 and not may_be_parameter(name, *cells)
            if folded(name) in HEADINGS["id"] or (cells and cells <= {*query.ids.all}) or constant:
                columns[n] = folded(name) in HEADINGS["id"]
    return columns


def _refuse_shifted_cells(last: pd.Series) -> None:
    blank = last.isna() | last.eq("")
    if blank.any() and any(is_number(str(cell)) for cell in last[~blank][:5]):
        raise InputError(
            f"line {blank.idxmax()} lacks a cell, and spaces do not show which; write -999 for gaps"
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


def _groups(body: pd.DataFrame, columns: dict[int, bool], query: SeriesQuery, time: np.ndarray) -> dict:
    """Split the rows by the column of ids that names the most basins."""
    splits, dated = [], ~np.isnat(time)
    for column, headed in columns.items():
        codes, distinct = pd.factorize(body[column])
        stripped, labels = pd.factorize(np.array([label.strip() for label in distinct], object))
        codes, matches = stripped[codes], len(query.ids.assign(labels))
        rows = slice(None) if dated.all() else dated
        may_be_ids = matches > 0 or not query.source.per_basin
        if query.source.id or ((headed or matches) and _parts_series(codes[rows], time[rows], may_be_ids)):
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
