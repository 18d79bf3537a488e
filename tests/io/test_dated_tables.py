"""Invented tables, as people save and type them."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconstruct.core.errors import Findings, InputError
from reconstruct.core.source import Source
from reconstruct.io.tables import read_series, sheets

CLEAN = "date,flow\n1982-01-12,0.5\n1982-01-13,1234.25\n1982-01-14,7\n"
EXPECTED = [("1982-01-12", 1, 0.5), ("1982-01-13", 1, 1234.25), ("1982-01-14", 1, 7.0)]

SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'date,flow\n1982-01-12,"0,5"\n1982-01-13,"1234,25"\n1982-01-14,7\n',
    "thousands points": "Datum;Abfluss\n12.01.1982;0,5\n13.01.1982;1.234,25\n14.01.1982;7\n",
    "thousands commas": CLEAN.replace("1234.25", '"1,234.25"'),
    "thousands spaces": CLEAN.replace("1234", "1\xa0234"),
    "tabs in UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "spaces": CLEAN.replace(",", "   "),
    "commented heading": "# date flow\n" + CLEAN[10:].replace(",", " "),
    "byte-order mark and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "Windows code page": CLEAN.replace("flow", "Débit [m³/s]").encode("cp1252"),
    "Russian code page": CLEAN.replace("date,flow", "Дата,Уровень,Расход")
    .replace("1982-01-12", "12 янв 1982,1")
    .replace("1982-01-13", "13 янв 1982,2")
    .replace("1982-01-14", "14 янв 1982,3")
    .encode("cp1251"),
    "titles": f"River Chu, daily flow\nExported,2024-05-01\n\n{CLEAN}",
    "long comments": "# remark; 1\n" * 400 + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,\n\n"),
    "empty columns": CLEAN.replace("\n", ",,\n,")[:-1].join([",", ""]),
    "row numbers": "id,date,flow\n1,1982-01-12,0.5\n2,1982-01-13,1234.25\n3,1982-01-14,7\n",
    "quality codes": "date,flow,code\n1982-01-12,0.5,A\n1982-01-13,1234.25,E\n1982-01-14,7,A\n",
    "days that end at 24:00": CLEAN.replace("2,", "2 24:00,")
    .replace("3,", "3 24:00,")
    .replace("4,", "4 24:00,"),
    "semicolons in remarks": CLEAN.replace("\n", ",checked; good\n").replace("checked; good", "note", 1),
    "each line in quotes": "".join(f'"{line}"\n' for line in CLEAN.splitlines()),
    "upper case": CLEAN.upper(),
    "no heading": CLEAN[10:],
    "a clock time beyond the heading": "flow,date\n"
    + "".join(f"{flow},{day},08:00\n" for day, _, flow in EXPECTED),
    "date last and without a name": "flow\n0.5,1982-01-12\n1234.25,1982-01-13\n7,1982-01-14\n",
    "index without a name": CLEAN[4:],
    "units row": CLEAN.replace("flow\n", "flow\n#,m³/s\n"),
    "repeated heading": CLEAN.replace("1982-01-14", "date,flow\n1982-01-14"),
    "total and remark": f"{CLEAN}Total,1241.75\nSource: invented\n",
    "newest first": "date,flow\n1982-01-14,7\n1982-01-13,1234.25\n1982-01-12,0.5\n",
    "date last": "flow,note,TIMESTAMP\n0.5,,1982-01-12\n1234.25,est,1982-01-13\n7,,1982-01-14\n",
    "month first": "date,flow\n1/12/1982,0.5\n1/13/1982,1234.25\n1/14/1982,7\n",
    "mixed spellings": 'date,flow\n12 Jan 1982,0.5\n"January 13th, 1982",1234.25\n1982/1/14,7\n',
    "packed dates": CLEAN.replace("-", ""),
    "serial dates": "date,flow\n29963,0.5\n29964,1234.25\n29965,7\n",
    "local clock": CLEAN.replace("2,", "2T00:00:00+06:00,").replace("3,", "3 9:00 AM,"),
    "date in parts": "Year,Month,Day,Q\n1982,Jan,12,0.5\n,,13,1234.25\n1982.0,1,14,7\n",
    "parts without heading": "1982 1 12 0.5\n1982 1 13 1234.25\n1982 1 14 7\n",
    "day of year": "year,doy,Q\n1982,12,0.5\n1982,13,1234.25\n1982,14,7\n",
    "gaps of every kind": CLEAN
    + "".join(f"1982-01-{15 + n},{g}\n" for n, g in enumerate(["", "-", "NA", "-999"])),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it_reads_like_a_clean_one(read_text, periods, form):
    assert periods(read_text(SAVED[form])) == EXPECTED


REFUSED = {
    "date,q\n01/02/1982,1\n02/02/1982,2\n": "read both ways; set `date_format`",
    "date,q\n13/02/1982,1\n02/14/1982,2\n": "day first",
    "date,q\n13/02/31,1\n14/02/31,2\n": "century",
    CLEAN + "1982-01-13,2\n": "duplicate dates: 1982-01-13 is on lines 3 and 5",
    "date,q\n1982-11-01,1\n1982-12-01,2\n13/01/1982,3\n": "swapped day and month",
    CLEAN + "1982-02-30,2\n": "line 5: '1982-02-30' is not a date",
    CLEAN.replace("1982-01-12", "198-01-12"): "line 2: '198-01-12' is not a date",
    CLEAN.replace("1982-01-13", ""): "line 3: '' is not a date",
    CLEAN.replace("7", "high"): "line 4: 'high' is not a number",
    CLEAN.replace(".", ","): "line 2 has more cells",
    "date;q\n1982-01-12;1,234\n1982-01-13;980\n": "line 2: '1,234' may have a decimal mark",
    "date;q\n1982-01-12;1.234\n1982-01-13;980\n": "line 2: '1.234' may have a decimal mark",
    "date;q\n1982-01-12;1.234\n1982-01-13;1,25\n": "may have a decimal mark",
    "date,upper,lower\n1982-01-12,1,2\n1982-01-13,1,2\n": "set `variable` to one of 'upper', 'lower'",
    "date,tmax\n1982-01-12,1\n1982-01-13,1\n": "not clear which column holds discharge",
    "date q level\n1982-01-12 1 2\n1982-01-13 2\n": "line 3 lacks a cell",
    "date,q\n1982-01-01,1\n1982-01-08,1\n1982-01-15,2\n1982-01-22,2\n": "set `step`",
    "date,q\n1982-01-01,1\n1983-01-01,1\n1984-01-01,2\n": "set `step`",
    "when,q\nfirst,1\nsecond,2\n": "no dated values",
    '{"date": "1982-01-13", "q": 1}': "download it as CSV",
    " \n": "empty",
    "PK\x03\x04\x00\x00": "not text",
}


@pytest.mark.parametrize("text", REFUSED, ids=REFUSED.values())
def test_what_is_ambiguous_or_wrong_is_refused_with_its_cause(read_text, text):
    with pytest.raises(InputError, match=r"flow\.csv") as fault:
        read_text(text)
    assert REFUSED[text] in str(fault.value)


def test_a_code_page_may_show_only_far_down_a_file(read_text):
    rows = [f"A,{day},1" for day in pd.date_range("1950", periods=6000).date] + ["Нарын,1982-01-13,2"]
    series = read_text("\n".join(["station,date,q", *rows]).encode("cp1251"), ["A", "Нарын"])
    assert series["Нарын"].to_series().tolist() == [2]


def test_settings_settle_what_is_ambiguous(read_text, periods):
    both_ways = "date,q\n01/02/1982,1\n02/02/1982,2\n"
    assert periods(read_text(both_ways, date_format="%d/%m/%Y"))[1] == ("1982-02-02", 1, 2.0)
    assert periods(read_text(both_ways, date_format="%m/%d/%Y", step="daily"))[0] == ("1982-01-02", 1, 1.0)
    assert (
        periods(read_text("date,q\n13/02/68,1\n14/02/68,2\n", date_format="%d/%m/%y"))[0][0] == "1968-02-13"
    )
    assert periods(read_text("when,q\n82.013,1\n82.014,2\n", date_format="%y.%j"))[0][0] == "1982-01-13"
    grouped = "date\tq\n1982-01-12\t1.234\n1982-01-13\t980\n"
    assert [read_text(grouped, decimal=mark).to_series().iloc[0] for mark in ",."] == [1234, 1.234]


@pytest.mark.parametrize(
    ("heading", "units"),
    [("Q (l/s)", "l/s"), ("discharge_m3_per_sec", "m3_per_sec"), ('"Q, m3/s"', "m3/s"), ("Q (gauged)", None)],
)
def test_units_come_from_the_heading(read_text, heading, units):
    assert read_text(CLEAN.replace("flow", heading)).units == units


def test_the_recipe_overrides_units_and_says_so(read_text):
    findings = Findings()
    assert read_text(CLEAN.replace("flow", "Q (l/s)"), units="m3/s", findings=findings).units == "m3/s"
    assert "the file says l/s" in findings.notes[0].message


def test_a_word_far_down_a_column_of_decimal_commas_changes_no_number(read_text):
    """The parser takes a large file in pieces, and sees numbers in the first and text in the last."""
    days = pd.date_range("1901-01-01", periods=9000)
    rows = [f"{day};1,5" + ";" * 200 for day in days.strftime("%d.%m.%Y")]
    rows[0], rows[-1] = rows[0].replace("1,5", "1,234"), rows[-1].replace("1,5", "Ice")
    found = read_text("\n".join(["date;q" + "".join(f";c{n}" for n in range(200)), *rows])).to_series()
    assert found.tolist() == [1.234] + [1.5] * 8998


def test_nines_are_a_sentinel_only_far_from_the_other_flows(read_text):
    assert len(read_text("date,q\n1982-01-12,9999\n1982-01-13,12\n").observations) == 1
    assert len(read_text("date,q\n1982-01-12,9999\n1982-01-13,8700\n").observations) == 2


def table(times, values=None):
    values = range(1, len(times) + 1) if values is None else values
    return "date,q\n" + "".join(f"{time},{value}\n" for time, value in zip(times, values, strict=True))


@pytest.mark.parametrize(
    ("dates", "settings", "days"),
    [
        (["2000-01-01", "2000-02-01", "2000-03-01"], {}, [31, 29, 31]),
        (["2000-01-31", "2000-02-29", "2000-03-31"], {}, [31, 29, 31]),
        (["2000-01-16T12:00Z", "2000-02-15T12:00Z", "2000-03-16T12:00Z"], {}, [31, 29, 31]),
        (["2000 Jan", "2000-02", "03/2000"], {}, [31, 29, 31]),
        (["2000-02-01", "2000-03-01", "2000-04-01"], {"stamp": "end"}, [31, 29, 31]),
        (["2000-01-10", "2000-01-20", "2000-01-31", "2000-02-10"], {}, [10, 10, 11, 10]),
        (["2000-01-11", "2000-01-21", "2000-02-01"], {"stamp": "end"}, [10, 10, 11]),
        (["2000-01-02", "2000-01-03"], {"stamp": "end"}, [1, 1]),
    ],
)
def test_steps_are_inferred(read_text, dates, settings, days):
    found = read_text(table(dates), **settings).observations
    assert (str(found.start[0]), found.days.tolist()) == ("2000-01-01", days)


def test_one_record_may_change_its_step(read_text):
    months = pd.date_range("1990-01-01", periods=12, freq="MS").date
    thirds = [day for day in pd.date_range("1991-01-01", "1991-12-31").date if day.day in (1, 11, 21)]
    days = pd.date_range("1992-01-01", periods=40).date
    found = read_text(table([*months, *thirds, *days])).observations
    assert (found.start[1:] == found.end[:-1]).all()
    assert found.days.sum() == 365 + 365 + 40


def test_lone_days_in_a_daily_record_are_not_months(read_text):
    dates = [*pd.date_range("1990-01-01", periods=31).date, "1990-02-01", "1990-03-15", "1990-04-01"]
    assert set(read_text(table(dates)).observations.days) == {1}


def test_hours_make_whole_days_only(read_text, periods):
    hours = table(pd.date_range("2000-01-01 01:00", periods=54, freq="h"), [2] * 54)
    assert periods(read_text(hours, units="mm", stamp="end")) == [
        ("2000-01-01", 1, 48),
        ("2000-01-02", 1, 48),
    ]
    assert periods(read_text(hours.replace(" ", ",").replace("date", "date,time"), units="m3/s")) == [
        ("2000-01-01", 1, 2),
        ("2000-01-02", 1, 2),
    ]


def test_hourly_readings_stay_at_hand_with_their_heading(read_text):
    hours = table(pd.date_range("2000-01-01", periods=48, freq="h")).replace(",q", ",tp (m)")
    series = read_text(hours, quantity="pr")
    assert (series.name, series.readings["2000-01-02 00:00"]) == ("tp", 25)


def test_daily_readings_before_a_logger_are_kept(read_text):
    times = [
        *pd.date_range("2000-01-01 08:00", periods=40),
        *pd.date_range("2000-02-10", periods=50 * 24, freq="h"),
    ]
    assert len(read_text(table(times, [1] * len(times))).observations) == 90


def test_a_table_pasted_twice_is_not_taken_for_hours(read_text):
    with pytest.raises(InputError, match="duplicate dates"):
        read_text(table([*pd.date_range("2000-01-01", periods=9).date] * 2))


def test_a_wide_table_holds_daily_and_monthly_gauges(read_text):
    days = pd.date_range("1990-01-01", "1990-12-31")
    wide = pd.DataFrame({"1022500": 1.5, "B (l/s)": np.where(days.day == 1, 4, np.nan), "other": 9}, days)
    found = read_text(wide.to_csv(), ["01022500", "B"])
    assert [(s.step, len(s.observations), s.units) for s in found.values()] == [
        ("daily", 365, None),
        ("monthly", 12, "l/s"),
    ]


@pytest.mark.parametrize(
    "heading", ["Station,A,B\nName,Chu,Naryn\nUnits,l/s,l/s", "Gauge,A,B\ndate,Q,Q\n,l/s,l/s"]
)
def test_a_wide_table_may_have_several_rows_of_heading(read_text, heading):
    found = read_text(f"{heading}\n1982-01-13,1,2\n1982-01-14,3,4\n", ["A", "B"])
    assert [(s.to_series().tolist(), s.units) for s in found.values()] == [([1, 3], "l/s"), ([2, 4], "l/s")]


def test_a_title_that_names_the_basin_is_not_the_heading(read_text):
    found = read_text("Gauge,A,Chu\ndate,level,q\n1982-01-13,1,2\n1982-01-14,3,4\n")
    assert found.to_series().tolist() == [2, 4]


def test_an_id_is_the_same_with_its_accent_apart_as_macos_writes_it(read_text):
    found = read_text("date,Rho\u0302ne,B\n1982-01-13,1,2\n", ["Rhône", "B"])
    assert found["Rhône"].to_series().tolist() == [1]


def test_one_bad_column_spoils_one_basin(read_text):
    findings = Findings()
    found = read_text("date,A,B\n1982-01-12,1,x\n1982-01-13,2,3\n", ["A", "B", "C"], findings=findings)
    assert list(found) == ["A"]
    assert [finding.basin for finding in findings.errors] == ["B", "C"]


def test_a_long_table_is_split_by_the_column_that_names_the_basins(read_text):
    rows = [
        f"Chu,{code},{kind},1982-01-1{day},{day}" for code in ("07", "7") for kind in "QP" for day in (3, 4)
    ]
    text = "\n".join(["basin,code,type,date,value", *rows])
    found = read_text(
        text.replace("Chu,7,Q,1982-01-13,3", "Chu,7,Q,1982-01-13,8"), ["07", "7"], where={"type": "Q"}
    )
    assert [series.to_series().tolist() for series in found.values()] == [[3, 4], [8, 4]]


@pytest.mark.parametrize("ids", [["15194", "16279"], ["07", "7"], ["1e3", "1000"], ["TRUE", "False"]])
def test_ids_that_look_like_numbers_stay_text(read_text, ids):
    rows = [f"{station},1982-01-1{day},{n + day}" for n, station in enumerate(ids) for day in (3, 4)]
    series = read_text("\n".join(["station,date,Q", *rows]), ids)
    assert [series[station].to_series().tolist() for station in ids] == [[3, 4], [4, 5]]


@pytest.mark.parametrize(
    ("last", "flows", "verdict"),
    [("14,4", [3, 4, 5], "this basin's too"), ("14,9", [3, 4], "another station's, since its values differ")],
)
def test_a_retyped_id_is_the_same_station_unless_its_values_differ(read_text, last, flows, verdict):
    findings = Findings()
    text = f"station,date,Q\n007,1982-01-13,3\n007,1982-01-14,4\n7,1982-01-{last}\n7,1982-01-15,5\n"
    assert read_text(text, "007", findings=findings).to_series().tolist() == flows
    assert [note.message for note in findings.notes] == [f"flow.csv: the id 7 is taken to be {verdict}"]


def test_where_finds_an_id_that_lost_its_zeros(read_text):
    text = "code,date,Q\n7,1982-01-13,3\n8,1982-01-13,4\n"
    assert read_text(text, where={"code": "007"}).to_series().tolist() == [3]


def test_one_series_serves_many_basins_as_weather_but_never_as_flow(tmp_path):
    (tmp_path / "one.csv").write_text(CLEAN)
    source = Source(file=str(tmp_path / "one.csv"))
    assert list(read_series(source, ["A", "B"], shared=True)) == ["A", "B"]
    with pytest.raises(InputError, match="names none of the basins"):
        read_series(source, ["A", "B"])


def test_files_join_where_they_agree(tmp_path):
    (tmp_path / "a.csv").write_text("date,q (m3/s)\n1982-01-12,1\n1982-01-13,2\n")
    (tmp_path / "b.csv.gz").write_bytes(gzip.compress(b"date,q (l/s)\n1982-01-13,2000\n1982-01-14,3000\n"))
    source = Source(file=str(tmp_path / "*"))
    assert read_series(source, ["A"])["A"].to_series().tolist() == pytest.approx([1, 2, 3])
    (tmp_path / "c.csv").write_text("date,q (m3/s)\n1982-01-14,4\n1982-01-15,4\n")
    with pytest.raises(InputError, match=r"b\.csv\.gz and c\.csv give different values for 1982-01-14"):
        read_series(source, ["A"])


def test_a_workbook_has_a_sheet_for_each_basin(read_text, periods):
    content = io.BytesIO()
    clean = pd.read_csv(io.StringIO(CLEAN), parse_dates=["date"])
    with pd.ExcelWriter(content, engine="openpyxl") as book:
        pd.DataFrame({"About": ["Invented flows"]}).to_excel(book, sheet_name="Notes", index=False)
        clean.to_excel(book, sheet_name="A", index=False, startrow=2, startcol=1)
        clean.assign(flow=2).to_excel(book, sheet_name="B", index=False)
    found = read_text(content.getvalue(), ["A", "B"], name="flow.xlsx")
    assert (periods(found["A"]), found["B"].to_series().tolist()) == (EXPECTED, [2, 2, 2])
    with pytest.raises(InputError, match="no sheet 'Note'"):
        read_text(content.getvalue(), name="flow.xlsx", sheet="Note")


def test_size_and_damage_are_refused(read_text, monkeypatch):
    packed = gzip.compress(CLEAN.encode() + b"\n" * 5000)
    with pytest.raises(InputError, match="download it again"):
        read_text(packed[:-20], name="flow.csv.gz")
    monkeypatch.setattr(sheets, "MAX_TEXT_BYTES", 1000)
    with pytest.raises(InputError, match="larger than the limit"):
        read_text(packed, name="flow.csv.gz")


@given(
    start=st.dates(pd.Timestamp("1850-01-01").date(), pd.Timestamp("2020-01-01").date()),
    cents=st.lists(st.integers(0, 10**7) | st.none(), min_size=32, max_size=45),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|."]),
    spelling=st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%Y%m%d", "%d-%b-%Y %H:%M"]),
    title=st.sampled_from(["", "Gauge 12\n\n", "# since 1901-01-01\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    order=st.randoms(use_true_random=False),
)
def test_any_way_of_saving_gives_the_values_back(
    read_text, start, cents, marks, spelling, title, encoding, order
):
    flow = pd.Series([3.25, 1.5, *cents], pd.date_range(start, periods=len(cents) + 2), float)
    flow.iloc[2:] /= 100
    saved = flow.rename("Q (m³/s)").to_csv(
        sep=marks[0], decimal=marks[1], date_format=spelling, index_label="Date"
    )
    heading, *rows = saved.splitlines()
    order.shuffle(rows)
    found = read_text((title + "\n".join([heading, *rows])).encode(encoding), step="daily")
    assert found.units == "m3/s"
    assert found.to_series().to_dict() == pytest.approx(flow.dropna().to_dict())


CELLS = [
    "date",
    "year",
    "month",
    "q",
    "A",
    "1982",
    "1",
    "13",
    "1982-01-13",
    "13/1/1982",
    "1,5",
    "",
    '"',
    "#",
    "Jan",
]


@given(st.lists(st.lists(st.sampled_from(CELLS), max_size=15), max_size=6), st.sampled_from(",; \t"))
def test_any_table_is_read_or_refused_in_words(read_text, rows, delimiter):
    try:
        found = read_text("\n".join(map(delimiter.join, rows))).observations
    except InputError as fault:
        assert "flow.csv" in str(fault)
    else:
        assert np.isfinite(found.value).all()
        assert (found.start[1:] >= found.end[:-1]).all()
