"""Invented yearbook sheets. Each value spells its own date, so that a misplaced one shows."""

import calendar
import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconstruct.core.errors import InputError

MONTHS = list(calendar.month_abbr[1:])
ROMAN = "I II III IV V VI VII VIII IX X XI XII".split()  # noqa: SIM905


def value(year, month, day):
    return f"{year}{month:02}.{day:02}" if day <= calendar.monthrange(year, month)[1] else ""


def block(year, months=MONTHS):
    days = [[day, *(value(year, month, day) for month in range(1, 13))] for day in range(1, 32)]
    return [
        ["Day", *months],
        *days,
        ["Dekad"],
        *([n, *[4.5] * 12] for n in (1, 2, 3)),
        ["Mean", *[5.5] * 12],
        ["Max", *[9.5] * 12],
    ]


def text(rows, delimiter=","):
    return "\n".join(delimiter.join(map(str, row)) for row in rows)


def assert_in_place(series, count):
    found = series.to_series()
    assert len(found) == count
    assert found.tolist() == [float(day.strftime("%Y%m.%d")) for day in found.index]


@given(st.integers(1850, 2020), st.sampled_from([MONTHS, ROMAN, range(1, 13)]), st.sampled_from(",;\t "))
def test_days_down_in_a_block_for_each_year(read_text, year, months, delimiter):
    rows = [
        ["Discharge (m3/s)"],
        [f"Year {year}"],
        *block(year, months),
        [],
        [year + 1],
        *block(year + 1, months),
    ]
    found = read_text(text(rows, delimiter))
    assert_in_place(found, 730 + calendar.leapdays(year, year + 2))
    assert found.units == "m3/s"


def test_the_year_may_be_a_column_or_the_name_of_a_sheet_or_file(read_text):
    heading, *days = block(1984)[:32]
    assert_in_place(read_text(text([["Year", *heading], *([1984, *row] for row in days)])), 366)
    assert_in_place(read_text(text(block(1984)), name="chu_1984.csv"), 366)
    content = io.BytesIO()
    with pd.ExcelWriter(content, engine="openpyxl") as book:
        for year in (1983, 1984):
            rows = pd.DataFrame([dict(enumerate(row)) for row in block(year)])
            rows.to_excel(book, sheet_name=str(year), header=False, index=False)
    assert_in_place(read_text(content.getvalue(), name="chu.xlsx"), 731)


def test_an_id_that_looks_like_a_year_is_an_id(read_text):
    rows = [["Gauge 2019, 1983"], *block(1983), ["Gauge 2044, 1984"], *block(1984)]
    found = read_text(text(rows), ["2019", "2044"])
    assert_in_place(found["2019"], 365)
    assert_in_place(found["2044"], 366)


@pytest.mark.parametrize("count", [12, 36])
@pytest.mark.parametrize("headed", [False, True])
def test_a_row_for_each_year(read_text, count, headed):
    days = (1,) if count == 12 else (1, 11, 21)
    rows = [[year, *(value(year, m, d) for m in range(1, 13) for d in days)] for year in (1931, 1932, 1933)]
    rows[-1] = rows[-1][:6]
    if headed:
        heading = ["Year", *(MONTHS if count == 12 else range(1, 37)), "Annual"]
        rows = [heading, [*rows[0], 7], [*rows[1], 7], rows[2], ["Mean", *[3] * count]]
    found = read_text(text(rows))
    assert_in_place(found, 2 * count + 5)
    assert (found.observations.start[1:] == found.observations.end[:-1]).all()


def test_a_row_for_each_month(read_text):
    rows = [["A", 1984, month, *(value(1984, month, day) for day in range(1, 32))] for month in (1, 2, 3)]
    assert_in_place(read_text(text([["id", "year", "month", *(f"d{d}" for d in range(1, 32))], *rows])), 91)


def test_what_cannot_be_placed_is_refused(read_text):
    with pytest.raises(InputError, match="year of the block"):
        read_text(text(block(1984)))
    with pytest.raises(InputError, match=r"line 31: 198402\.29 stands on a day that does not exist"):
        read_text(text([["Year 1983"], *block(1984)]))
    with pytest.raises(InputError, match="months start with Oct"):
        read_text(text([["Year", *MONTHS[9:], *MONTHS[:9]], [1984, *[2.5] * 12]]))
    with pytest.raises(InputError, match="no dated values"):
        read_text(text([["Year", *"ABCDEFGHJKLM"], [1983, *[2.5] * 12], [1984, *[2.5] * 12]]))
    with pytest.raises(InputError, match="lacks a cell"):
        read_text(text([[1983, *[2.5] * 12], [1984, *[2.5] * 11]], " "))
