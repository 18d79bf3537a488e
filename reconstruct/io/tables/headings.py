"""Finding the heading row and the dates of a table that has one row for each date."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from reconstruct.core.periods import Step
from reconstruct.io.tables.cells import is_number, numbers, whole_number
from reconstruct.io.tables.dates import from_parts, looks_like_date, month_number, parse_dates, time_of_day
from reconstruct.io.tables.names import find_column, folded, is_unit, split_heading
from reconstruct.io.tables.records import Request
from reconstruct.io.tables.sheets import Sheet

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
    """A table's column names and units, its first row of data, and the columns that date it by role."""

    names: list[str]
    units: list[str | None]
    first: int
    dating: dict[str, int]


def as_year(cell: str) -> int | None:
    return year if 1700 <= (year := whole_number(cell) or 0) <= 2200 else None


def _cell(row: list[str], column: int) -> str:
    return row[column] if column < len(row) else ""


def find_heading(sheet: Sheet, request: Request) -> Heading | None:
    """Find the table under any titles, by a column of dates or by columns of years, months and days."""
    rows = [(line, row) for line, row in enumerate(sheet.head) if row]
    data = [(line, row) for line, row in rows if not row[0].startswith("#")]
    found = _by_date_column(rows, data, request) or _by_parts(rows, data)
    if found is None:
        return None
    start, dating = found
    column = next(iter(dating.values()))
    width = Counter(len(row) for line, row in data if line >= start).most_common(1)[0][0]
    above = [
        (line, row)
        for line, row in rows
        if line < start and 2 * sum(map(bool, row)) >= width and not _cell(row, column)[:1].isdigit()
    ][-4:]
    unit_rows = [(line, row) for line, row in above[1:] if _holds_units(row, column)]
    candidates = [entry for entry in above if entry not in unit_rows]
    if not candidates:
        width = max(len(row) for line, row in data if line >= start)
        return Heading([f"column {n + 1}" for n in range(width)], [None] * width, start, dating)

    def dated(row: list[str]) -> bool:
        return folded(_cell(row, column).partition("(")[0]) in DATE_NAMES

    # A title may name a basin too. A row of ids is the heading unless another tells the columns apart.
    plain = any(dated(row) and len(set(row)) == len(row) >= width for _, row in candidates)

    def merit(entry: tuple[int, list[str]]) -> tuple[bool, bool, bool, int]:
        line, row = entry
        variable = request.source.variable
        named = variable is not None and find_column(row, [folded(variable)]) is not None
        wide = (dated(row) or not plain) and any(request.ids.match(cell) for cell in row)
        return named and len(row) >= width, wide and len(row) >= width, dated(row), line

    line, names = max(candidates, key=merit)
    names = [names[0].lstrip("# "), *names[1:]]
    # Remarks may stand in a column that has no heading; numbers may not.
    remarks = all(not is_number(_cell(row, len(names))) for n, row in data if n >= start)
    if len(names) == 1 and not remarks:
        names += [f"column {n + 1}" for n in range(1, width)]
    below = next((row for n, row in unit_rows if n > line), [])
    stated = [_cell(below, n).strip("()[]") for n in range(len(names))]
    units = [
        unit if is_unit(unit) else split_heading(name)[1] for unit, name in zip(stated, names, strict=True)
    ]
    if "date" in dating and (clock := find_column(names, PART_NAMES["hour"])) not in (None, column):
        dating = {**dating, "hour": clock or 0}
    return Heading(names, units, above[-1][0] + 1, dating)


def _holds_units(row: list[str], date_column: int) -> bool:
    cells = [cell.strip("()[]") for n, cell in enumerate(row) if n != date_column and cell.strip("-#")]
    return folded(_cell(row, date_column)) not in (*DATE_NAMES, *PART_NAMES["year"][:2]) and 2 * sum(
        map(is_unit, cells)
    ) >= max(len(cells), 1)


Rows = list[tuple[int, list[str]]]


def _by_date_column(rows: Rows, data: Rows, request: Request) -> tuple[int, dict[str, int]] | None:
    sample = [row for _, row in data if any(cell[-1:].isdigit() or cell[:1].isdigit() for cell in row)][
        -_SAMPLE:
    ]
    titled = {
        column: name
        for _, row in rows
        if not row[0][:1].isdigit()
        for column, cell in enumerate(row[:60])
        if not cell[:1].isdigit() and (name := folded(cell.partition("(")[0])) in DATE_NAMES
    }

    def is_date(cell: str, column: int) -> bool:
        if date_format := request.source.date_format:
            if titled.get(column, "day") not in ("day", "month", "time"):
                return any(map(str.isdigit, cell))
            with suppress(ValueError):
                return bool(datetime.strptime(cell, date_format))
        return looks_like_date(cell, bare_numbers=column in titled)

    best = None
    for column in range(max(map(len, sample), default=0)):
        if column > 3 and column not in titled and best:
            continue
        dates = [cell for row in sample if is_date(cell := _cell(row, column), column)]
        if dates and (column in titled or 2 * len(dates) >= min(len(sample), 6)):
            merit = (2 * len(dates) >= len(sample), column in titled, len(set(dates)))
            best = max(best, (merit, -column)) if best else (merit, -column)
    if best is None:
        return None
    column = -best[1]
    dated = [(line, row) for line, row in data if is_date(_cell(row, column), column)]
    valued = (
        line for line, row in dated if any(is_number(cell) for n, cell in enumerate(row) if n != column)
    )
    # A title may hold a date too, but then holds no number.
    start = next(valued, dated[-1][0])
    earlier = {line for line, _ in dated}
    while start - 1 in earlier:
        start -= 1
    return start, {"date": column}


def _by_parts(rows: Rows, data: Rows) -> tuple[int, dict[str, int]] | None:
    for line, row in rows:
        if any(cell[:1].isalpha() for cell in row):
            found = {part: find_column(row, names) for part, names in PART_NAMES.items()}
            dating = {part: column for part, column in found.items() if column is not None}
            if "year" in dating and ("month" in dating or "doy" in dating):
                years = (n for n, below in data if n > line and as_year(_cell(below, dating["year"])))
                return None if (start := next(years, None)) is None else (start, dating)
    dated = [(line, row) for line, row in data if len(row) > 2 and as_year(row[0]) and month_number(row[1])]
    if not dated or 2 * len(dated) < len(data):
        return None
    days = len({tuple(row[:2]) for _, row in dated}) < len(dated)
    return dated[0][0], {"year": 0, "month": 1} | ({"day": 2} if days else {})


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
            time.astype("datetime64[Y]").view(np.int64) + 1970 == year, time, np.datetime64("NaT")
        ), None
    if finest == "month":
        return from_parts(year, number, 1), "monthly"
    if finest == "third":
        day = np.where((number >= 1) & (number <= 36), (number - 1) % 3 * 10 + 1, 0)
        return from_parts(year, read("month"), day), "ten-day"
    return from_parts(year, read("month"), number), None
