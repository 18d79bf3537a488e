"""Yearbook sheets: days down and months across, or a row for each year or month."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from reconstruct.core.errors import InputError
from reconstruct.core.periods import Step
from reconstruct.io.tables.cells import is_number, whole_number
from reconstruct.io.tables.contract import Record, SeriesQuery
from reconstruct.io.tables.dates import as_year, from_parts, month_number
from reconstruct.io.tables.headings import PART_NAMES
from reconstruct.io.tables.names import ID_NAMES, find_column, is_unit
from reconstruct.io.tables.plain import rows_with
from reconstruct.io.tables.providers import with_id
from reconstruct.io.tables.quantities import may_be_parameter, rows_of_quantity
from reconstruct.io.tables.sheets import Sheet, SheetRow

_TEN_DAY_MEANS = re.compile("|".join(PART_NAMES["third"]), re.IGNORECASE)
_NAMED_YEAR = re.compile(rf"\b(?:{'|'.join(PART_NAMES['year'])})\W{{0,3}}(\d{{4}})\b", re.IGNORECASE)
_YEAR_IN_TEXT = re.compile(r"(?<![\d.])(1[7-9]\d\d|20\d\d)(?!\.?\d)")
_SHORT_ROW = "lacks a cell, and spaces do not show which; write - for gaps"


class _Entry(NamedTuple):
    """One cell with its date, and its series' id if it has one."""

    label: str
    line: int
    year: int
    month: int
    day: int
    cell: str


def yearbook_records(sheet: Sheet, query: SeriesQuery) -> list[Record] | None:
    """Read a sheet whose columns are months, ten-day periods or days; return None for any other."""
    if not (wide := [row for row in sheet.data if len(row) > 12]):
        return None
    months = next(filter(_months_start, wide), None)
    step: Step
    if months and _has_days_down(sheet, months):
        entries, step = _days_down(sheet, query), "daily"
    elif any(map(_days_start, sheet.data[:30])):
        entries, step = _days_across(sheet), "daily"
    elif columns := _columns_of_a_year(sheet.data, months):
        entries, step = _year_rows(sheet, columns), "monthly" if len(columns) == 12 else "ten-day"
    else:
        return None
    table, where = pd.DataFrame(entries, columns=_Entry._fields).set_index("line"), dict(query.source.where)
    for column, name in enumerate(wide[0][:6]):
        if may_be_parameter(name):
            kinds = pd.Series({row.line: row.at(column) for row in sheet.rows()})[table.index]
            given = where.pop(name, None)
            table = table[
                rows_with(kinds, name, given) if given else rows_of_quantity(kinds, name, query.quantity)
            ]
            table = table.assign(label="") if column == 0 else table
    units = _units_in_titles(sheet.data)
    records = [
        Record(
            from_parts(*rows[["year", "month", "day"]].to_numpy().T), rows["cell"], label or None, units, step
        )
        for label, rows in table.groupby("label", sort=False)
    ]
    return with_id(records, where)


def _units_in_titles(rows: list[SheetRow]) -> str | None:
    parts = (part.strip() for row in rows[:10] for part in re.split(r"[()\[\],:]|\bin\b", ",".join(row[:3])))
    stated = {part for part in parts if "/" in part and is_unit(part)}
    return stated.pop() if len(stated) == 1 else None


def _counts_to(cells: list[str], last: int) -> bool:
    return [re.sub(r"^\D*0?", "", cell) for cell in cells] == [str(n + 1) for n in range(last)]


def _months_start(row: SheetRow) -> int:
    """Find the column at which a heading of twelve months starts, or else 0."""
    for start in range(1, min(len(row) - 11, 6)):
        first, numbered = month_number(row[start]), row[start].isdigit()
        if not first or (numbered and row[0][:1].isdigit() and not as_year(row[0])):
            continue
        if all(month_number(row[start + n]) == (first + n - 1) % 12 + 1 for n in range(12)):
            # A year's row of data may count from 1 to 12 by chance.
            return 0 if numbered and (as_year(row[start - 1]) or row.at(start + 12) == "13") else start
    return 0


def _days_start(row: SheetRow) -> int:
    """Find the column at which a heading of 31 days starts, after those of the year and month, or else 0."""
    if len(row) < 33 or find_column(row[:6], PART_NAMES["month"]) is None:
        return 0
    return next((n for n in range(2, 7) if _counts_to(row[n : n + 31], 31)), 0)


def _day(cell: str) -> int | None:
    return day if (day := whole_number(cell)) and day <= 31 else None


def _has_days_down(sheet: Sheet, months: SheetRow) -> bool:
    days = (_day(row.at(_months_start(months) - 1)) for row in sheet.data if row.line > months.line)
    return list(filter(None, days))[:2] == [1, 2]


def _require_calendar_year(first_month: str) -> None:
    if month_number(first_month) != 1:
        raise InputError(
            f"the months start with {first_month}, so the year of each is ambiguous; "
            "arrange them by calendar year, or save the values with one date to a row"
        )


def _days_down(sheet: Sheet, query: SeriesQuery) -> Iterator[_Entry]:
    """Read blocks of days by months. A year stands beside, above, or in the sheet's or file's name."""
    start, last_day, year, label = 0, 31, 0, ""
    titles: list[str] = []
    for row in filter(None, sheet.rows()):
        if january := _months_start(row):
            _require_calendar_year(row[january])
            start, last_day = january, 31
            titles.append(" ".join(row[:start]))
        elif start and (day := _day(row.at(start - 1))):
            if day <= 3 and _TEN_DAY_MEANS.search(" ".join([*titles[-1:], *row[:start]])):
                titles.append("decade" if day < 3 else "")
                continue
            beside, cells = row[: start - 1], row[start : start + 12]
            if years := [
                number for cell in beside if (number := as_year(cell)) and cell not in query.ids.all
            ]:
                year = years[-1]
            elif day <= last_day:
                year = _year_of_block(titles[::-1], sheet, row.line, query)
            words = (word for text in (*beside, *titles) for word in (text, *re.split(r"[\s,;:()]+", text)))
            label = next((word for word in words if word in query.ids.all and word != str(year)), label)
            months = np.arange(1, len(cells) + 1)
            if sheet.delimiter == " " and len(cells) < 12:
                # Spaces leave out the months that have no such day.
                months = np.flatnonzero(~np.isnat(from_parts(np.full(12, year), np.arange(1, 13), day))) + 1
                if len(months) != len(cells):
                    raise InputError(f"line {row.line} {_SHORT_ROW}")
            for month, cell in zip(months.tolist(), cells, strict=True):
                yield _Entry(label, row.line, year, month, day, cell)
            last_day, titles = day, []
        elif sum(map(is_number, row)) < 6:
            titles.append(" ".join(row))
        elif start and last_day < 31 and row[start - 1][:1].isdigit():
            raise InputError(f"line {row.line}: {row[start - 1]!r} is not a day of the month; correct it")


def _year_of_block(titles: list[str], sheet: Sheet, line: int, query: SeriesQuery) -> int:
    """Take the year from the nearest title that names one, unless the titles disagree."""
    if named := _NAMED_YEAR.search("\n".join(titles)):
        return int(named[1])
    places = (" ".join(titles), sheet.name, sheet.file)
    years = next(filter(None, (set(_YEAR_IN_TEXT.findall(text)) - {*query.ids.all} for text in places)), ())
    if len(years) != 1:
        raise InputError(
            f"the year of the block at line {line} is not clear; write 'Year 1990' or the like above it"
        )
    return int(*years)


def _days_across(sheet: Sheet) -> Iterator[_Entry]:
    start = year = 0
    for row in sheet.rows():
        if first_day := _days_start(row):
            start = first_day
            at_year, at_month = (find_column(row[:start], PART_NAMES[part]) for part in ("year", "month"))
            at_id = find_column(row[:start], ID_NAMES)
            if at_year is None or at_month is None:
                raise InputError(
                    f"line {row.line}: the days need a column of years and one of months before them"
                )
            year_column, month_column = at_year, at_month
        elif start and len(row) > start and (month := month_number(row[month_column])):
            year = (as_year(row[year_column]) or 0) if row[year_column] else year
            for day, cell in enumerate(row[start : start + 31], 1):
                yield _Entry("" if at_id is None else row[at_id], row.line, year, month, day, cell)


def _columns_of_a_year(head: list[SheetRow], months: SheetRow | None) -> range | None:
    """Find the columns of a year's 12 or 36 values. The year itself stands just before them."""
    for start in (_months_start(months),) if months else (3, 2, 1):
        rows = [row for row in head if len(row) > start and as_year(row[start - 1])]
        if rows and months:
            _require_calendar_year(months[start])
            return range(start, start + 12)
        if (
            not rows
            or len({tuple(row[:start]) for row in rows}) < 0.9 * len(rows)
            or len(rows) < len(head) - 12
        ):
            continue
        count = max(map(len, rows)) - start
        heading = next(
            (row[start:] for row in head if row.line < rows[0].line and len(row) == start + count), None
        )
        # Twelve columns under other names may be twelve gauges. A 37th is the year's mean or total.
        if (
            (count == 12 and (heading is None or _counts_to(heading, 12)))
            or count == 36
            or (count == 37 and heading)
        ):
            return range(start, start + min(count, 36))
    return None


def _year_rows(sheet: Sheet, columns: range) -> Iterator[_Entry]:
    each, start, label = len(columns) // 12, columns.start, ""
    for row in sheet.rows():
        if len(row) <= start or row[0].startswith("#"):
            continue
        if not (year := as_year(row[start - 1])):
            if re.fullmatch(r"\d\w{1,4}\*?", row[start - 1]) and sum(map(is_number, row)) > 6:
                raise InputError(
                    f"line {row.line}: {row[start - 1]!r} is not a year; write it with four digits"
                )
            continue
        if sheet.delimiter == " " and len(row) < columns.stop:
            raise InputError(f"line {row.line} {_SHORT_ROW}")
        label = (row[0] or label) if start > 1 else ""
        for n, cell in enumerate(row[start : columns.stop]):
            yield _Entry(label, row.line, year, n // each + 1, n % each * 10 + 1, cell)
