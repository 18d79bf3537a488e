"""Invented tables and workbooks that hold flow beside other quantities."""

import io

import pandas as pd
import pytest

from reconstruct.core.errors import InputError


def long_table(heading, flow, stage):
    rows = [f"A,{kind},2001-01-1{day},{day}" for day, kind in enumerate([flow, flow, stage, stage], 3)]
    return "\n".join([f"ID,{heading},Date,Value", *rows])


def workbook(**sheets):
    content = io.BytesIO()
    with pd.ExcelWriter(content, engine="openpyxl") as book:
        for year, (name, heading) in enumerate(sheets.items(), 2001):
            table = pd.DataFrame({"date": pd.date_range(str(year), periods=2), heading: [year, year]})
            table.to_excel(book, sheet_name=name, index=False)
    return content.getvalue()


@pytest.mark.parametrize(
    "kinds", [("type", "Q", "H"), ("Größe", "Abfluss", "Wasserstand"), ("parameter_cd", "00060", "00065")]
)
def test_rows_that_name_the_quantity_are_picked(read_text, kinds):
    assert read_text(long_table(*kinds)).to_series().tolist() == [3, 4]


@pytest.mark.parametrize(
    "kinds",
    [
        ("PARAM", "1", "2"),
        ("unit", "m3/s", "m"),
        ("Einheit", "m³/s", "cm"),
        ("grandeur_hydro", "QmM", "HIX"),
        ("ts_name", "Q.DayMean", "W.DayMean"),
    ],
)
def test_rows_of_unnamed_quantities_need_where(read_text, kinds):
    with pytest.raises(InputError, match=f"`where: {{{kinds[0]}: "):
        read_text(long_table(*kinds), units="m3/s")
    assert read_text(long_table(*kinds), where={kinds[0]: kinds[1]}).to_series().tolist() == [3, 4]


def test_a_station_with_stage_alone_has_no_flow(read_text):
    with pytest.raises(InputError, match="`where"):
        read_text(long_table("PARAM", "1", "2").replace("A,2", "B,2"), ["A", "B"])
    with pytest.raises(InputError, match="holds '2'"):
        read_text(long_table("PARAM", "2", "2"))
    with pytest.raises(InputError, match="holds 'Water level'"):
        read_text(long_table("what", "Water level", "Water level"))
    for heading in ("Mean water level (m),Stage", "level,grade"):
        with pytest.raises(InputError, match="not clear which column holds discharge"):
            read_text(f"date,{heading}\n2001-01-13,1,1\n2001-01-14,2,1\n", units="m3/s")


def test_flags_are_not_quantities(read_text):
    assert len(read_text(long_table("flag", "P", "A")).observations) == 4
    assert len(read_text(long_table("type", "read", "guessed").replace("Value", "Q")).observations) == 4
    assert len(read_text(long_table("type", "read", "guessed"), where={"type": "*"}).observations) == 4


def test_a_yearbook_may_hold_several_quantities(read_text):
    rows = [f"A,{kind},{year}" + f",{kind}" * 12 for kind, year in ((1, 2001), (2, 2002))]
    text = "\n".join(["id,param,year," + ",".join(map(str, range(1, 13))), *rows])
    with pytest.raises(InputError, match="`where"):
        read_text(text)
    assert read_text(text, where={"param": "1"}).to_series().tolist() == [1] * 12


@pytest.mark.parametrize("sheets", [{"Flow": "value", "Water level": "value"}, {"x": "Q", "y": "Stage (cm)"}])
def test_sheets_of_other_quantities_are_passed_over(read_text, sheets):
    assert read_text(workbook(**sheets), name="flow.xlsx").to_series().tolist() == [2001, 2001]


def test_sheets_are_joined_only_if_they_are_alike(read_text):
    for sheets in ({"old": "Q", "new": "Abfluss"}, {"1990s": "Lectura", "2000s": "Lectura"}):
        assert len(read_text(workbook(**sheets), name="flow.xlsx").observations) == 4
    opaque = {"s-101": "Lectura", "s-016": "Lectura"}
    for sheets in (
        opaque,
        {"x": "Q", "y": "Lectura"},
        {"A": "Q", "B": "Q"},
        {"x": "Q (m3/s)", "y": "Q (l/s)"},
    ):
        with pytest.raises(InputError, match="set `sheet`"):
            read_text(workbook(**sheets), name="flow.xlsx", units="m3/s")
    assert len(read_text(workbook(**opaque), name="flow.xlsx", variable="Lectura").observations) == 4


def test_one_day_never_stands_for_its_month(read_text):
    days = pd.DataFrame(1.5, pd.date_range("2001", periods=3, freq="MS"), [f"Q{n:02}" for n in range(1, 32)])
    with pytest.raises(InputError, match="one day of each month"):
        read_text(days.to_csv(), variable="Q24")
