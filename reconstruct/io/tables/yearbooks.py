"""Yearbook sheets: days down and months across, or a row for each year or month."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from reconstruct.core.errors import InputError
from reconstruct.core.periods import Step
from reconstruct.io.tables.cells import is_number, whole_number
from reconstruct.io.tables.dates import from_parts, month_number
from reconstruct.io.tables.headings import PART_NAMES, as_year
from reconstruct.io.tables.names import ID_NAMES, find_column, is_unit
from reconstruct.io.tables.plain import rows_with
from reconstruct.io.tables.quantities import is_parameter, rows_of_quantity
from reconstruct.io.tables.records import Record, Request, with_id
from reconstruct.io.tables.sheets import Sheet

_NUMBERS = [str(number) for number in range(1, 32)]
_TEN_DAY_MEANS = re.compile("|".join(PART_NAMES["third"]), re.IGNORECASE)
_NAMED_YEAR = re.compile(rf"\b(?:{'|'.join(PART_NAMES['year'])})\W{{0,3}}(\d{{4}})\b", re.IGNORECASE)
_YEAR_IN_TEXT = re.compile(r"(?<![\d.])(1[7-9]\d\d|20\d\d)(?!\.?\d)")


class _Entry(NamedTuple):
    label: str | None
    line: int
    year: int
    month: int
    day: int
    cell: str


def yearbook_records(sheet: Sheet, request: Request) -> list[Record] | None:
    """Read a sheet whose columns are months, ten-day periods or days; return None for any other."""
    head = [row for row in sheet.head if row and not row[0].startswith("#")]
    if not any(len(row) > 12 for row in head):
        return None
    across = next(
        ((n, start) for n, row in enumerate(head) if (start := _months_start(row)) is not None), None
    )
    step: Step
    if across and _has_days_down(head[across[0] + 1 :], across[1]):
        entries, step = _days_down(sheet, request), "daily"
    elif any(_days_start(row) for row in head[:30]):
        entries, step = _days_across(sheet), "daily"
    elif layout := _year_rows_layout(head, across):
        entries, step = _year_rows(sheet, *layout), "monthly" if layout[2] == 12 else "ten-day"
    else:
        return None
    table = pd.DataFrame(entries, columns=_Entry._fields).set_index("line").fillna({"label": ""})
    where = dict(request.source.where)
    heading = next((row[:6] for row in head if len(row) > 12 and any(map(is_parameter, row[:6]))), [])
    for column, name in enumerate(heading):
        if is_parameter(name):
            kinds = pd.Series(
                {line: "".join(row[column : column + 1]) for line, row in sheet.numbered_rows()}
            )[table.index]
            given = where.pop(name, None)
            table = table[
                rows_with(kinds, name, given) if given else rows_of_quantity(kinds, name, request.quantity)
            ]
            table = table.assign(label="") if column == 0 else table
    units = _units_in_titles(head)
    records = [
        Record(
            from_parts(*rows[["year", "month", "day"]].to_numpy().T), rows["cell"], label or None, units, step
        )
        for label, rows in table.groupby("label", sort=False)
    ]
    return with_id(records, where)


def _units_in_titles(head: list[list[str]]) -> str | None:
    cells = (cell for row in head[:10] for cell in row[:3])
    parts = (part.strip() for cell in cells for part in re.split(r"[()\[\],:]|\bin\b", cell))
    stated = {part for part in parts if "/" in part and is_unit(part)}
    return stated.pop() if len(stated) == 1 else None


def _months_start(row: list[str]) -> int | None:
    """Find the column at which a heading of twelve months starts."""
    for start in range(1, min(len(row) - 11, 6)):
        if not month_number(row[start]) or (
            row[0][:1].isdigit() and row[start].isdigit() and not as_year(row[0])
        ):
            continue
        months = [month_number(cell) for cell in row[start : start + 12]]
        if months[0] and months == [(months[0] + n - 1) % 12 + 1 for n in range(12)]:
            # A year's row of data may count from 1 to 12 by chance.
            numbered = row[start].isdigit() and (
                as_year(row[start - 1]) or row[start + 12 : start + 13] == ["13"]
            )
            return None if numbered else start
    return None


def _days_start(row: list[str]) -> int | None:
    """Find the column at which a heading of 31 days starts, after those of the year and month."""
    if len(row) < 33 or find_column(row[:6], PART_NAMES["month"]) is None:
        return None
    numbers = [re.sub(r"^\D*0?", "", cell) for cell in row]
    return next((n for n in range(2, 7) if numbers[n : n + 31] == _NUMBERS), None)


def _day(cell: str) -> int | None:
    return day if (day := whole_number(cell)) and day <= 31 else None


def _has_days_down(rows: list[list[str]], start: int) -> bool:
    return [_day(row[start - 1]) for row in rows if len(row) >= start and _day(row[start - 1])][:2] == [1, 2]


def _require_calendar_year(heading: list[str], start: int) -> None:
    if month_number(heading[start]) != 1:
        raise InputError(
            f"the months start with {heading[start]}, so the year of each is ambiguous; "
            "arrange them by calendar year, or save the values with one date to a row"
        )


def _years_in(text: str, request: Request) -> set[int]:
    years = set(_YEAR_IN_TEXT.findall(text))
    return {int(year) for year in years - set(request.ids.all)}


def _days_down(sheet: Sheet, request: Request) -> Iterator[_Entry]:
    """Read blocks of days by months. A year stands beside, above, or in the sheet's or file's name."""
    start, last_day, year = 0, 31, 0
    titles: list[str] = []
    label: str | None = None
    for line, row in sheet.numbered_rows():
        if (found := _months_start(row)) is not None:
            _require_calendar_year(row, found)
            start, last_day = found, 31
            titles.append(" ".join(row[:found]))
        elif start and len(row) >= start and (day := _day(row[start - 1])):
            beside = [
                at for cell in row[: start - 1] if (at := as_year(cell)) and cell not in request.ids.all
            ]
            if day <= 3 and _TEN_DAY_MEANS.search(" ".join([*titles[-1:], *row[:start]])):
                titles.append("decade" if day < 3 else "")
                continue
            if beside:
                year = beside[-1]
            elif day <= last_day:
                year = _year_of_block([*reversed(titles), sheet.name, sheet.file], line, request)
            words = [
                word
                for text in (*row[: start - 1], *titles)
                for word in (text, *re.split(r"[\s,;:()]+", text))
            ]
            label = next((word for word in words if word in request.ids.all and word != str(year)), label)
            cells = row[start : start + 12]
            if sheet.delimiter == " " and len(cells) < 12:
                cells = _place_short_row(cells, year, day, line)
            yield from (_Entry(label, line, year, month, day, cell) for month, cell in enumerate(cells, 1))
            last_day, titles = day, []
        elif row and sum(map(is_number, row)) < 6:
            titles.append(" ".join(row))
        elif start and row and last_day < 31 and row[start - 1][:1].isdigit():
            raise InputError(f"line {line}: {row[start - 1]!r} is not a day of the month; correct it")


def _year_of_block(places: list[str], line: int, request: Request) -> int:
    """Take the year from the nearest title that names one, unless the titles disagree."""
    *titles, sheet_name, file = places
    if named := _NAMED_YEAR.search("\n".join(titles)):
        return int(named[1])
    for texts in (titles, [sheet_name], [file]):
        years = _years_in(" ".join(texts), request)
        if len(years) == 1:
            return years.pop()
        if years:
            break
    raise InputError(
        f"the year of the block at line {line} is not clear; write 'Year 1990' or the like above it"
    )


def _place_short_row(cells: list[str], year: int, day: int, line: int) -> list[str]:
    """Spread the cells of a row that spaces align over the months that have such a day."""
    exists = ~np.isnat(from_parts(np.full(12, year), np.arange(1, 13), day))
    if exists.sum() != len(cells):
        raise InputError(f"line {line} lacks a cell, and spaces do not show which; write - for gaps")
    remaining = iter(cells)
    return [next(remaining) if there else "" for there in exists]


def _days_across(sheet: Sheet) -> Iterator[_Entry]:
    start, year = None, 0
    columns: tuple[int, int, int | None] = (0, 0, None)
    for line, row in sheet.numbered_rows():
        if found := _days_start(row):
            start = found
            at_year, at_month = (find_column(row[:found], PART_NAMES[part]) for part in ("year", "month"))
            if at_year is None or at_month is None:
                raise InputError(
                    f"line {line}: the days need a column of years and one of months before them"
                )
            columns = (at_year, at_month, find_column(row[:found], ID_NAMES))
        elif start and len(row) > start and (month := month_number(row[columns[1]])):
            year = (as_year(row[columns[0]]) or 0) if row[columns[0]] else year
            label = None if columns[2] is None else row[columns[2]]
            yield from (
                _Entry(label, line, year, month, *pair) for pair in enumerate(row[start : start + 31], 1)
            )


def _year_rows_layout(head: list[list[str]], across: tuple[int, int] | None) -> tuple[int, int, int] | None:
    """Find the column of years, that of the first value, and the number of values in a year."""
    for column in (across[1] - 1,) if across else (2, 1, 0):
        rows = [row for row in head if len(row) > column + 1 and as_year(row[column])]
        years = [tuple(row[: column + 1]) for row in rows]
        if not rows or (not across and (len(set(years)) < 0.9 * len(years) or len(rows) < len(head) - 12)):
            continue
        count = max(map(len, rows)) - column - 1
        if across:
            _require_calendar_year(head[across[0]], across[1])
            return column, column + 1, 12
        above = head[: head.index(rows[0])]
        heading = next((row[column + 1 :] for row in above if len(row) == count + column + 1), None)
        # Twelve columns under other names may be twelve gauges. A 37th is the year's mean or total.
        numbered = heading is None or [re.sub(r"^\D*0?", "", cell) for cell in heading] == _NUMBERS[:12]
        if (count == 12 and numbered) or count == 36 or (count == 37 and heading):
            return column, column + 1, min(count, 36)
    return None


def _year_rows(sheet: Sheet, at_year: int, start: int, count: int) -> Iterator[_Entry]:
    each = count // 12
    label = None
    for line, row in sheet.numbered_rows():
        if len(row) <= start or row[0].startswith("#"):
            continue
        if not (year := as_year(row[at_year])):
            if re.fullmatch(r"\d\w{1,4}\*?", row[at_year]) and sum(map(is_number, row)) > 6:
                raise InputError(f"line {line}: {row[at_year]!r} is not a year; write it with four digits")
            continue
        if sheet.delimiter == " " and len(row) < start + count:
            raise InputError(f"line {line} lacks a cell, and spaces do not show which; write - for gaps")
        label = (row[0] or label) if at_year else None
        for n, cell in enumerate(row[start : start + count]):
            yield _Entry(label, line, year, n // each + 1, n % each * 10 + 1, cell)
