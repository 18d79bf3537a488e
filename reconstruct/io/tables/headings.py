"""Finding the heading row and the dates of a table that has one row for each date."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
import pandas as pd

from reconstruct.core.periods import Step
from reconstruct.io.tables.cells import is_number, numbers
from reconstruct.io.tables.contract import SeriesQuery
from reconstruct.io.tables.dates import (
    as_year,
    from_parts,
    looks_like_date,
    month_number,
    parse_dates,
    time_of_day,
)
from reconstruct.io.tables.names import find_column, folded, is_unit, split_heading
from reconstruct.io.tables.sheets import Sheet, SheetRow

DATE_NAMES = (
    *("date", "datetime", "datum", "fecha", "дата", "日期", "timestamp", "validtime", "time", "dates"),
    *("yearmonth", "yyyymmdd", "yyyymm", "day", "month"),
)
PART_NAMES = {
    "year": ("year", "yr", "yyyy", "jahr", "année", "annee", "año", "anno", "год", "年"),
    "month": ("month", "mon", "mnth", "mo", "mm", "monat", "mois", "mes", "месяц", "月"),
    "day": ("day", "dy", "dd", "tag", "jour", "día", "dia", "день", "число", "日"),
    "third": ("dekad", "decade", "dekade", "декада"),
    "doy": ("doy", "dayofyear", "yday", "jday", "julianday"),
    "hour": ("hour", "hr", "hh", "time", "hhmm", "zeit", "uhrzeit"),
}
_SAMPLE = 30


@dataclass(frozen=True)
class Heading:
    """A table's heading: the line `after` which data start, its columns of dates by role, and all names."""

    after: int
    dating: dict[str, int]
    names: list[str] = field(default_factory=list)
    units: list[str | None] = field(default_factory=list)


def find_heading(sheet: Sheet, query: SeriesQuery) -> Heading | None:
    """Find the table under any titles, by a column of dates or by columns of years, months and days."""
    table = _by_date_column(sheet, query.source.date_format) or _by_parts(sheet)
    if table is None:
        return None
    dating, column = table.dating, next(iter(table.dating.values()))
    data = [row for row in sheet.data if row.line > table.after]
    width = Counter(map(len, data)).most_common(1)[0][0]
    above = [row for row in sheet.head if row.line <= table.after and 2 * sum(map(bool, row)) >= width]
    above = [row for row in above if not row.at(column)[:1].isdigit()][-4:]
    if not above:
        width = max(map(len, data))
        return Heading(table.after, dating, [f"column {n + 1}" for n in range(width)], [None] * width)
    unit_rows = {row.line: row for row in above[1:] if _holds_units(row, column)}
    candidates = [row for row in above if row.line not in unit_rows]
    # A title may name a basin too. A row of ids is the heading unless another tells the columns apart.
    plain = any(_date_name(row.at(column)) and len(set(row)) == len(row) >= width for row in candidates)

    def merit(row: SheetRow) -> tuple[bool, bool, bool, int]:
        variable, dated = query.source.variable, bool(_date_name(row.at(column)))
        named = variable is not None and find_column(row, [folded(variable)]) is not None
        wide = (dated or not plain) and any(map(query.ids.match, row))
        return named and len(row) >= width, wide and len(row) >= width, dated, row.line

    heading = max(candidates, key=merit)
    names = [heading[0].lstrip("# "), *heading[1:]]
    # Remarks may stand in a column that has no heading; numbers may not.
    if len(names) == 1 and any(is_number(row.at(1)) for row in data):
        names += [f"column {n + 1}" for n in range(1, width)]
    below = next((row for line, row in unit_rows.items() if line > heading.line), SheetRow(0, []))
    units = [
        unit if is_unit(unit := below.at(n).strip("()[]")) else split_heading(name)[1]
        for n, name in enumerate(names)
    ]
    if "date" in dating and (clock := find_column(names, PART_NAMES["hour"])) not in (None, column):
        dating = {**dating, "hour": clock or 0}
    return Heading(above[-1].line, dating, names, units)


def _date_name(cell: str) -> str | None:
    return name if (name := folded(cell.partition("(")[0])) in DATE_NAMES else None


def _holds_units(row: SheetRow, date_column: int) -> bool:
    cells = [cell.strip("()[]") for n, cell in enumerate(row) if n != date_column and cell.strip("-#")]
    heads_dates = folded(row.at(date_column)) in (*DATE_NAMES, "year", "yr")
    return not heads_dates and 2 * sum(map(is_unit, cells)) >= max(len(cells), 1)


def _by_date_column(sheet: Sheet, date_format: str | None) -> Heading | None:
    sample = [row for row in sheet.data if any(cell[-1:].isdigit() or cell[:1].isdigit() for cell in row)]
    sample = sample[-_SAMPLE:]
    titled = {
        column: name
        for row in sheet.head
        if not row.at(0)[:1].isdigit()
        for column, cell in enumerate(row[:60])
        if not cell[:1].isdigit() and (name := _date_name(cell))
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
            if dates and (column in titled or 2 * len(dates) >= min(len(sample), 6)):
                merits[column] = (2 * len(dates) >= len(sample), column in titled, len(set(dates)))
    if not merits:
        return None
    column = max(merits, key=merits.__getitem__)
    dated = {row.line: row for row in sheet.data if is_date(row.at(column), column)}
    # A title may hold a date too, but then holds no number.
    valued = (line for line, row in dated.items() if any(map(is_number, row[:column] + row[column + 1 :])))
    after = next(valued, max(dated))
    while after in dated:
        after -= 1
    return Heading(after, {"date": column})


def _by_parts(sheet: Sheet) -> Heading | None:
    for row in (row for row in sheet.head if any(cell[:1].isalpha() for cell in row)):
        dating = {part: n for part, names in PART_NAMES.items() if (n := find_column(row, names)) is not None}
        if "year" in dating and ("month" in dating or "doy" in dating):
            years = [
                below for below in sheet.data if below.line > row.line and as_year(below.at(dating["year"]))
            ]
            return Heading(years[0].line - 1, dating) if years else None
    dated = [row for row in sheet.data if len(row) > 2 and as_year(row[0]) and month_number(row[1])]
    if not dated or 2 * len(dated) < len(sheet.data):
        return None
    days = len({tuple(row[:2]) for row in dated}) < len(dated)
    return Heading(dated[0].line - 1, {"year": 0, "month": 1} | ({"day": 2} if days else {}))


def row_dates(
    body: pd.DataFrame, dating: dict[str, int], date_format: str | None
) -> tuple[np.ndarray, Step | None, pd.Series]:
    """Return each row's time, the step if the way of dating fixes it, and the dates as they were read."""
    if "date" in dating:
        typed = body[dating["date"]]
        time, monthly = parse_dates(typed, date_format)
        step: Step | None = "monthly" if monthly else None
    else:
        text = {part: body[column].str.strip() for part, column in dating.items() if part != "hour"}
        typed = text["year"].str.cat([cells for part, cells in text.items() if part != "year"], sep=" ")
        time, step = _from_columns(text)
    if "hour" in dating:
        clock = body[dating["hour"]].str.extract(r"^(\d\d?)(?::?(\d\d))?(?::\d\d)?\s*$").fillna("0")
        time = time + time_of_day(numbers(clock[0]), numbers(clock[1]))
    return time, step, typed


def _from_columns(text: dict[str, pd.Series]) -> tuple[np.ndarray, Step | None]:
    finest = next(part for part in ("day", "doy", "third", "month") if part in text)

    def read(part: str) -> np.ndarray:
        # Merged cells name a year or a month only once.
        cells = text[part] if part == finest else text[part].mask(text[part] == "").ffill().fillna("")
        if part in ("month", "third"):
            cells = cells.map({cell: month_number(cell) or cell for cell in cells.unique()})
        return pd.to_numeric(cells, errors="coerce").fillna(0).to_numpy(np.int64)

    year, number = read("year"), read(finest)
    if finest == "doy":
        time = from_parts(year, np.ones_like(year), 1) + (number - 1).astype("timedelta64[D]")
        return np.where(
            time.astype("datetime64[Y]").view(np.int64) + 1970 == year, time, np.datetime64("NaT", "D")
        ), None
    if finest == "month":
        return from_parts(year, number, 1), "monthly"
    if finest == "third":
        day = np.where((number >= 1) & (number <= 36), (number - 1) % 3 * 10 + 1, 0)
        return from_parts(year, read("month"), day), "ten-day"
    return from_parts(year, read("month"), number), None
