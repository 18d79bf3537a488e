"""Tables with hours, days, ten-day periods, months, years or dates across their columns, as in yearbooks.

They are unfolded to one value a row, and then read like any other table.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from reconstruct.core.errors import InputError
from reconstruct.io.tables.cells import is_number
from reconstruct.io.tables.columns import column_records
from reconstruct.io.tables.contract import Record, SeriesQuery
from reconstruct.io.tables.dates import (
    DateColumns,
    as_year,
    day_number,
    from_parts,
    looks_like_date,
    month_number,
)
from reconstruct.io.tables.headings import Heading, find_heading, named_parts, titles_in
from reconstruct.io.tables.names import PART_NAMES, find_column, folded
from reconstruct.io.tables.quantities import is_flag, is_quantity, meaning, mentioned
from reconstruct.io.tables.sheets import Sheet, SheetRow, as_csv

_PARTS = {(*range(first, 13), *range(1, first)): "month" for first in range(1, 13)}
_PARTS |= {(*range(1, 37),): "third", (*range(1, 32),): "day", (*range(1, 367),): "doy"}
_PARTS |= {(*range(first, first + 24),): "hour" for first in (0, 1)}
#: These stand for the common name of columns that have none.
_CLOCK, _YEARS = "00:00", "0000"
#: The words that may end a recipe's `columns`, and how many columns each stands for.
_COUNTS = {"hours": 24, "days": 31, "months": 12}
#: What dates a row, and how to read it.
_KEYS: dict[str, Callable[[str], int | None]] = {
    "date": looks_like_date,
    "day": day_number,
    "month": month_number,
    "year": as_year,
}


class _Run(NamedTuple):
    """The numbered columns under a `heading`: the part of the date that they count, and their common name.

    The `numbers` of hours are clock times, such as 830 or 2400.
    """

    heading: SheetRow
    part: str
    name: str
    columns: tuple[int, ...]
    numbers: tuple[int, ...]


def across_records(sheet: Sheet, query: SeriesQuery) -> list[Record] | None:
    """Read a sheet whose columns are parts of the date; return None for any other."""
    if query.source.columns:
        run = _given_run(sheet.data, query)
    elif turned := _transposed(sheet, query):
        heading = find_heading(turned, query)
        return column_records(turned, heading, query) if heading else None
    else:
        run = next(filter(None, (_run_in(row, query) for row in sheet.data)), None)
        run = run or _unnumbered_run(sheet.data)
    if run is None:
        return None
    start, variable = run.columns[0], query.source.variable
    below = [row for row in sheet.data if row.line > run.heading.line and any(map(is_number, row[start:]))]
    if not (dating := _dating(run, below)):
        return None
    if variable and (named := find_column(run.heading, [folded(variable)])) is not None:
        if run.part == "day" and named in run.columns:
            raise InputError(f"{variable!r} holds one day of each month; remove `variable`")
        return None
    if run.part == "month" and run.numbers[0] != 1:
        raise InputError(
            f"the months start with {run.heading[start]}, so the year of each is ambiguous; "
            "arrange them by calendar year, or save the values with one date to a row"
        )
    lines, rows = zip(*_unfolded(sheet, run, dating, query), strict=True)
    table = Sheet(as_csv(rows), sheet.file, sheet.name, ",", lines)
    table.decimal = sheet.decimal
    keys = [run.heading.at(n) or f"column {n + 1}" for n in range(start)]
    names = [*keys, "year", run.part, "basin", run.name if mentioned(run.name) else ""]
    dating |= ({} if "date" in dating else {"year": start}) | {run.part: start + 1}
    titles = titles_in([row for row in sheet.head if row.line < lines[0] and row is not run.heading], sheet)
    heading = Heading(0, dating, names, [None] * len(names), titles + keys, start + 3)
    return [replace(record, date_text=None) for record in column_records(table, heading, query)]


def _transposed(sheet: Sheet, query: SeriesQuery) -> Sheet | None:
    """Turn a table that has dates for headings, and a row for each series."""
    for top in (row for row in sheet.data if len(row) > 20 and all(map(looks_like_date, row[-15:]))):
        if len({*top[-15:]}) == 15 and not any(map(query.ids.match, top)):
            columns = zip_longest(*(row for row in sheet.rows() if row.line >= top.line), fillvalue="")
            return Sheet(as_csv(map(list, columns)), sheet.file, sheet.name, ",")
    return None


def _given_run(head: list[SheetRow], query: SeriesQuery) -> _Run | None:
    *keys, last = query.source.columns
    dated = (row for row in head if any(as_year(cell) or looks_like_date(cell) for cell in row[: len(keys)]))
    if last not in _COUNTS or not (first := next(dated, None)):
        return None
    numbers = [n * (100 if last == "hours" else 1) for n in range(1, _COUNTS[last] + 1)]
    columns = range(len(keys), len(keys) + len(numbers))
    return _Run(SheetRow(first.line - 1, keys), last[:-1], "", (*columns,), (*numbers,))


def _run_in(row: SheetRow, query: SeriesQuery) -> _Run | None:
    """Find columns such as Jan to Dec, or Q01 to Q31, which may have flags between them."""
    numbered = defaultdict(list)
    for column, cell in enumerate(row[1:] if len(row) > (12 if row.at(0)[:1].isdigit() else 4) else (), 1):
        if match := re.fullmatch(r"(\d\d?):(\d\d)(?::00)?|([01]\d|2[0-4])(00)", cell):
            numbered[_CLOCK].append((column, int("".join(match.groups("")))))
        if year := as_year(cell):
            numbered[_YEARS].append((column, year))
        elif match := re.fullmatch(r"(\D*)(\d{1,3})(?:st|nd|rd|th)?(\D*)", cell):
            numbered[match[1] + match[3]].append((column, int(match[2])))
        elif cell[:1].isalpha() and (month := month_number(cell)):
            numbered["Roman" if re.fullmatch("[IVX]+", cell) else "Names"].append((column, month))

    def merit(name: str) -> tuple[bool, ...]:
        named = bool(name) and name == query.source.variable
        return named, is_quantity(name, query.quantity), meaning(name) == "value", not is_flag(name)

    for name in sorted(numbered, key=merit, reverse=True):
        columns, numbers = zip(*numbered[name], strict=True)
        part = _PARTS.get(numbers)
        # Data may count by chance, and so may the ids of gauges and the members of an ensemble.
        if name in ("", _CLOCK, _YEARS) and any(map(is_number, row[: columns[0]])):
            continue
        if part not in (None, "hour") and name != _CLOCK:
            return _Run(row, part, name, columns, numbers)
        if len(numbers) < 4 or any(query.ids.match(row[n]) for n in columns):
            continue
        if name == _CLOCK and not any(map(looks_like_date, row)):
            numbers = (*numbers[:-1], numbers[-1] or 2400)
            if {*np.diff([n // 100 * 60 + n % 100 for n in numbers])} == {1440 / len(numbers)}:
                return _Run(row, "hour", "", columns, numbers)
        elif part and folded(name) in ("", "h", "uhr", *PART_NAMES["hour"]):
            return _Run(row, part, "", columns, tuple(100 * n for n in numbers))
        elif name == _YEARS and (np.diff(numbers) > 0).all():
            return _Run(row, "year", "", columns, numbers)
    return None


def _unnumbered_run(head: list[SheetRow]) -> _Run | None:
    """Find a year's 12 or 36 values by their count. The year itself stands just before them."""
    for start in (3, 2, 1):
        rows = [row for row in head if len(row) > start and as_year(row[start - 1])]
        if len(rows) < max(len(head) - 12, 1) or len({tuple(row[:start]) for row in rows}) < 0.9 * len(rows):
            continue
        count = max(map(len, rows)) - start
        above = [row for row in head if row.line < rows[0].line and len(row) == start + count]
        # Twelve columns under other names may be twelve gauges. A 37th is the year's mean or total.
        if count in ((36, 37) if above else (12, 36)):
            heading, count = above[0] if above else SheetRow(rows[0].line - 1, []), min(count, 36)
            part = "month" if count == 12 else "third"
            return _Run(heading, part, "", (*range(start, start + count),), (*range(1, count + 1),))
    return None


def _dating(run: _Run, below: list[SheetRow]) -> DateColumns | None:
    """Find the columns that date the rows, the finest first, or None if they leave no room for the run."""
    start = run.columns[0]
    named = named_parts(run.heading[:start])
    if not below or (run.part in named and run.part != "hour"):
        return None
    dates = [n for n, cell in enumerate(below[0][:start]) if looks_like_date(cell)]
    if dates and not ("year" in named and "month" in named) and run.part in ("day", "hour"):
        return {"date": min(dates, key=lambda n: is_number(below[0][n]))}
    if run.part == "hour" and not {"year", "month"} <= {*named}:
        return None
    if run.part == "year":
        return {part: named[part] for part in ("day", "month") if part in named and "month" in named}
    last = max((n for n, cell in enumerate(below[0][:start]) if cell), default=0)
    for key in {"hour": ["day"], "day": ["month"], "month": ["day", "year"]}.get(run.part, ["year"]):
        firsts = [_KEYS[key](row[named.get(key, last)]) for row in below[:2]]
        if firsts[0] and (key != "day" or run.part == "hour" or key in named or firsts == [1, 2]):
            return {key: last} | {part: named[part] for part in (key, "month", "year") if part in named}
    return None


def _unfolded(sheet: Sheet, run: _Run, dating: DateColumns, query: SeriesQuery) -> Iterator[tuple[int, list]]:
    """Yield each value's line and row: the cells before the run, its year, its number, an id, and itself."""
    (key, column), start, top = next(iter(dating.items())), run.columns[0], run.heading.line
    titles: list[str] = []
    year, label, last = 0, "", 31
    for row in filter(None, sheet.rows()):
        number = _KEYS[key](row.at(column)) if row.line > top and not row[0].startswith("#") else None
        if not number or (key == "year" and len(row) <= start):
            if again := _run_in(row, query):
                if again.columns != run.columns:
                    raise InputError(f"line {row.line} starts a table with other columns; save it apart")
                titles, last = [*titles, " ".join(row[:start])], 31
            elif sum(map(is_number, row)) < 6:
                titles.append(" ".join(row))
            elif row.line > top and row.at(column)[:1].isdigit() and (key != "day" or last < 31):
                raise InputError(f"line {row.line}: {row[column]!r} is not a {key}; correct it")
            continue
        if key == "day" and number <= 3 and _is_of_ten_days([*titles[-1:], *row[:start]]):
            titles.append("decade" if number < 3 else "")
            continue
        keys, title = [row.at(n) for n in range(start)], " ".join(titles)
        beside = [keys[dating["year"]]] if "year" in dating else [c for c in keys if c not in query.ids.all]
        if years := [*filter(None, map(as_year, beside))]:
            year = years[-1]
        elif (
            key != "date"
            and run.part != "year"
            and not ("year" in dating and year)
            and (number <= last or _years_in(title, query))
        ):
            year = _year_of_block(titles[::-1], () if year else (sheet.name, sheet.file), row.line, query)
        words = [*titles, *re.split(r"[\s,;:()]+", title)] if key != "year" else []
        label = next((word for word in words if word in query.ids.all and word != str(year)), label)
        numbers, cells = np.array(run.numbers), [row.at(n) for n in run.columns]
        if sheet.delimiter == " " and "" in cells:
            # Spaces leave out the days that do not exist.
            if {key, run.part} == {"day", "month"}:
                month, day = (numbers, number) if key == "day" else (number, numbers)
                numbers = numbers[~np.isnat(from_parts(np.full(len(numbers), year), month, day))]
            if len(numbers) != cells.index(""):
                raise InputError(f"line {row.line} lacks a cell, and spaces hide which; write - for gaps")
        for n, cell in zip(numbers.tolist(), cells, strict=False):
            yield row.line, [*keys, year, f"{n:04}" if run.part == "hour" else n, label, cell]
        last, titles = number, []


def _is_of_ten_days(texts: list[str]) -> bool:
    return any(name in folded(text) for text in texts for name in PART_NAMES["third"])


def _years_in(text: str, query: SeriesQuery) -> set[str]:
    return set(re.findall(r"(?<![\d.])(1[7-9]\d\d|20\d\d)(?!\.?\d)", text)) - {*query.ids.all}


def _year_of_block(titles: list[str], names: tuple[str, ...], line: int, query: SeriesQuery) -> int:
    """Take the year from the nearest title that names one, or else from the `names` of sheet and file."""
    for word, year in re.findall(r"([^\W\d]+)\W{0,3}(\d{4})\b", "\n".join(titles)):
        if folded(word) in PART_NAMES["year"]:
            return int(year)
    alone = [title for title in titles[:1] if as_year(title)]
    years = next(filter(None, (_years_in(text, query) for text in (*alone, " ".join(titles), *names))), ())
    if len(years) != 1:
        raise InputError(
            f"the year of the block at line {line} is not clear; write 'Year 1990' or the like above it"
        )
    return int(*years)
