"""Finding the heading row and the dates of a table that has one row for each date."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from reconstruct.io.tables.cells import is_number
from reconstruct.io.tables.contract import SeriesQuery
from reconstruct.io.tables.dates import (
    DateColumns,
    as_year,
    day_number,
    looks_like_date,
    month_number,
    parse_dates,
)
from reconstruct.io.tables.names import HEADINGS, PART_NAMES, find_column, folded, split_heading, stated_units
from reconstruct.io.tables.quantities import meaning
from reconstruct.io.tables.sheets import Sheet, SheetRow

DATE_NAMES = HEADINGS["date"]
_SAMPLE = 30


@dataclass(frozen=True)
class Heading:
    """A table's heading: the line `after` which data start, its columns, and the `titles` above it.

    `values` is the column of values, where the layout leaves no choice.
    """

    after: int
    dating: DateColumns
    names: list[str]
    units: list[str | None]
    titles: list[str]
    values: int | None = None


def find_heading(sheet: Sheet, query: SeriesQuery) -> Heading | None:
    """Find the table under any titles, by a column of dates or by columns of years, months and days."""
    given = [SheetRow(0, query.source.columns)] if query.source.columns else []
    place = (
        _by_named_parts(sheet, given)
        or _by_date_column(sheet, given or sheet.head, query.source.date_format)
        or _by_named_parts(sheet, sheet.head)
        or _by_unnamed_parts(sheet)
    )
    if place is None or not (data := [row for row in sheet.data if row.line > place[0]]):
        return None
    (after, dating), width = place, Counter(map(len, data)).most_common(1)[0][0]
    column = next(iter(dating.values()))
    # Spaces part a date from its clock time, which then has no heading.
    clock = "date" in dating and bool(re.fullmatch(r"\d\d?:\d\d(:\d\d)?", data[0].at(column + 1)))
    above = [row for row in sheet.head if row.line <= after and 2 * sum(map(bool, row)) >= width]
    above = [row for row in above if not row.at(column)[:1].isdigit()][-4:]
    unit_rows = {row.line: row for row in above[1:] if _holds_units(row, column)}
    rows = given or [row for row in above if row.line not in unit_rows]
    heading = _heading_row(rows, column, width - clock, query)
    names = _column_names(heading, data, dating, width, clock, sheet.delimiter)
    below = next((row for line, row in unit_rows.items() if line > heading.line > 0), ())
    in_row = dict(enumerate(stated_units(below)))
    units = [in_row.get(n) or split_heading(name)[1] for n, name in enumerate(names)]
    hour = column + 1 if clock else find_column(names, PART_NAMES["hour"])
    if hour is not None and hour != column and "date" in dating:
        dating = {**dating, "hour": hour}
    titles = titles_in([row for row in sheet.head if row.line <= after and row is not heading], sheet)
    # A heading that is longer than its rows has a title among its names.
    titles += heading if len(heading) == 1 or len(names) > max(row.width for row in data) else []
    # Stray rows under the heading are checked with the table, but a station's history is no part of it.
    start = above[-1].line if heading.line else after
    history = any(looks_like_date(row.at(column)) for row in sheet.data if start < row.line <= after)
    return Heading(after if history else start, dating, names, units, titles)


def _column_names(
    heading: SheetRow, data: list[SheetRow], dating: DateColumns, width: int, clock: bool, delimiter: str
) -> list[str]:
    """Put each name of a heading over its column, and number the columns that need a name and have none."""
    names, given = [cell.lstrip("# ") for cell in heading], heading.line == 0
    date_column, last_of_date = next(iter(dating.values())), max(dating.values()) + clock
    if not (given or date_name(heading.at(date_column))):
        # R leaves its row numbers without a heading, and some exports put a title before the first.
        if date_column and len(names) == width - clock - 1 and date_name(heading.at(date_column - 1)):
            names.insert(0, "")
        elif len(names) == width + 1 and date_name(heading.at(date_column + 1)):
            del names[0]
    if clock and delimiter == " " and 1 < len(names) == width - 1:
        names.insert(date_column + 1, "time")
    # Remarks may stand in a column that has no heading; dates and numbers may not.
    if given or len(names) <= last_of_date or (len(names) == 1 and any(is_number(row.at(1)) for row in data)):
        names += [f"column {n + 1}" for n in range(len(names), max(map(len, data)))]
    return names


def titles_in(rows: Sequence[SheetRow], sheet: Sheet) -> list[str]:
    return [title for row in rows for title in ([" ".join(row)] if sheet.delimiter == " " else row)]


def _heading_row(rows: list[SheetRow], column: int, width: int, query: SeriesQuery) -> SheetRow:
    """Choose among the last rows above a table, or return an empty one if they are all titles."""
    # A title may name a basin too. A row of ids is the heading unless another tells the columns apart.
    plain = any(date_name(row.at(column)) and len(set(row)) == len(row) >= width for row in rows)
    last = next((row for row in reversed(rows) if not row[0].startswith("#") or any(map(meaning, row))), None)

    def merit(row: SheetRow) -> tuple[bool, bool, bool, bool]:
        variable, dated = query.source.variable, bool(date_name(row.at(column)) or "year" in named_parts(row))
        named = variable is not None and find_column(row, [folded(variable)]) is not None
        wide = (dated or not plain) and any(map(query.ids.match, row))
        title = row[0].endswith(":") or any(looks_like_date(cell) and not is_number(cell) for cell in row)
        return named and len(row) >= width, wide and len(row) >= width, dated, row is last and not title

    return max([row for row in reversed(rows) if any(merit(row))], key=merit, default=SheetRow(0, []))


def date_name(cell: str) -> str | None:
    return name if (name := folded(cell.partition("(")[0])) in DATE_NAMES else None


def named_parts(row: Sequence[str]) -> DateColumns:
    return {part: n for part, names in PART_NAMES.items() if (n := find_column(row, names)) is not None}


def holds_only_header(sheet: Sheet) -> bool:
    """Tell whether a sheet that gave no values ends with its heading or comments, where they would start."""
    if len(sheet.head) < sheet.text.count("\n"):
        return False
    for row in (SheetRow(0, re.split("[,;\t]", ",".join(row))) for row in reversed(sheet.data)):
        names = len(row) > 1 and len(sheet.data) <= _SAMPLE and not any(map(is_number, row))
        if names or any(map(date_name, row)) or "year" in named_parts(row) or "".join(row)[-1:] == ":":
            return True
        if any(cell[:1].isdigit() for cell in row):
            return False
    return len(sheet.data) <= 1


def _holds_units(row: SheetRow, date_column: int) -> bool:
    cells = [cell for n, cell in enumerate(row) if n != date_column and cell.strip("-#")]
    heads_dates = folded(row.at(date_column)) in (*DATE_NAMES, "year", "yr")
    return not heads_dates and 2 * sum(map(bool, stated_units(cells))) >= max(len(cells), 1)


def _by_date_column(
    sheet: Sheet, head: list[SheetRow], date_format: str | None
) -> tuple[int, DateColumns] | None:
    sample = [row for row in sheet.data if any(cell[-1:].isdigit() or cell[:1].isdigit() for cell in row)]
    sample = sample[-_SAMPLE:]
    titled = {
        column: name
        for row in head
        if not row.at(0)[:1].isdigit()
        for column, cell in enumerate(row[:60])
        if not cell[:1].isdigit() and (name := date_name(cell))
    }

    def is_date(cell: str, column: int) -> bool:
        if date_format:
            if titled.get(column, "day") not in ("day", "month", "time"):
                return any(map(str.isdigit, cell))
            with suppress(ValueError):
                return bool(datetime.strptime(cell, date_format))
        return looks_like_date(cell, bare_numbers=column in titled)

    merits: dict[int, tuple[bool, bool, int]] = {}
    for column in range(max(map(len, sample), default=0)):
        if column <= 3 or column in titled or not merits:
            dates = [row.at(column) for row in sample if is_date(row.at(column), column)]
            # An id such as 201210 has the shape of a month, but never changes.
            is_id = len(dates) > 2 and len(set(dates)) == 1 and is_number(dates[0])
            if dates and (column in titled or (2 * len(dates) >= min(len(sample), 6) and not is_id)):
                merits[column] = (2 * len(dates) >= len(sample), column in titled, len(set(dates)))
    if not merits:
        return None
    column = max(merits, key=merits.__getitem__)
    dated = {row.line: row for row in sheet.data if is_date(row.at(column), column)}
    header = _end_of_dated_header(sheet.head, dated, column, date_format)
    # A title may hold a date too, but then holds no number.
    valued = (line for line, row in dated.items() if any(map(is_number, row[:column] + row[column + 1 :])))
    after = next((line for line in valued if line > header), max(header, *dated))
    while after in dated:
        after -= 1
    return after, {"date": column}


def _end_of_dated_header(
    rows: list[SheetRow], dated: dict[int, SheetRow], column: int, date_format: str | None
) -> int:
    """Return the last line that has only a station's history above it: dates that lie months apart."""
    heading = next((row for row in rows if row.line < min(dated) and date_name(row.at(column))), None)
    for row in reversed(rows):
        if row.line in dated or any(map(is_number, row)) or row.line < min(dated):
            continue
        opens = row != heading and date_name(row.at(column)) if heading else row.line < max(dated)
        if not (opens or "".join(row).endswith(":")) or row.at(0).startswith("#"):
            continue
        # An empty line is a weak sign, so the dates must also lie far from the one below it.
        lines = [*dated][: bisect([*dated], row.line) + (not row)]
        typed = pd.Series({line: dated[line][column] for line in lines})
        # Dates of one series lie within a month of each other, whichever of day and month comes first.
        typed = typed if date_format else typed.str.replace("[/-]", ".", 2, regex=True)
        apart = np.diff(np.unique(parse_dates(typed, date_format)[0])) > np.timedelta64(31, "D")
        if (2 * apart.sum() >= len(apart)) if row else (len(apart) > 1 and apart.all()):
            return row.line
    return 0


def _by_named_parts(sheet: Sheet, head: list[SheetRow]) -> tuple[int, DateColumns] | None:
    for row in (row for row in head if any(cell[:1].isalpha() for cell in row)):
        dating = named_parts(row)
        if "month" not in dating and dating.get("day", 0) - 1 == dating.get("year"):
            dating["doy"] = dating.pop("day")
        if "year" in dating and ("month" in dating or "doy" in dating):
            years = (below.line for below in sheet.data if as_year(below.at(dating["year"])))
            return next(((line - 1, dating) for line in years if line > row.line), None)
    return None


def _by_unnamed_parts(sheet: Sheet) -> tuple[int, DateColumns] | None:
    """Find year, month and day side by side, after any id, if only one order of them makes dates."""
    fitting = []
    for year, month, day in ((0, 1, 2), (1, 2, 3), (2, 1, 0), (2, 0, 1), (3, 2, 1), (3, 1, 2)):
        rows = [row for row in sheet.data if len(row) > max(year, month + 1) and as_year(row[year])]
        dated = [row for row in rows if month_number(row[month]) and (day_number(row[day]) or day > year)]
        if dated and 2 * len(rows) >= len(sheet.data) and len(dated) >= 0.9 * len(rows):
            # With the year first, the third number is a value unless a month comes twice.
            daily = day < year or len({tuple(row[: month + 1]) for row in dated}) < len(dated)
            dating = {"year": year, "month": month} | ({"day": day} if daily else {})
            fitting.append((rows[0].line - 1, dating))
    return fitting[0] if len(fitting) == 1 else None
