"""Invented gauge records, from the recipe's sources to checked runoff."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from reconstruct.core.basin import Bands, Basin
from reconstruct.core.errors import Findings
from reconstruct.core.periods import Observations
from reconstruct.io.gauge_checks import check_against_precipitation, why_unfit
from reconstruct.io.gauge_settings import GaugeSources
from reconstruct.io.gauges import read_gauges
from reconstruct.io.steps import merge

DAYS = pd.date_range("1990-01-01", "1991-12-31")
FLOW = pd.Series(2 + np.sin(np.arange(len(DAYS)) / 58).round(4), DAYS, name="q")


def basin(name, area_km2=86.4):
    """At this area, 1 m3/s is 1 mm/day."""
    return Basin(name, area_km2, 42, 75, Bands(np.zeros(1), np.zeros((1, 2)), np.full((1, 3, 3), 1 / 9)))


@pytest.fixture
def read(tmp_path):
    def gauges_of(sources, basins=("A",), unrecorded=None, **files):
        for name, series in files.items():
            series.to_csv(tmp_path / f"{name}.csv", index_label="date")
        findings = Findings()
        settings = TypeAdapter(GaugeSources).validate_python(sources, context={"folder": tmp_path})
        gauges = read_gauges(
            settings, [basin(b) if isinstance(b, str) else b for b in basins], findings, unrecorded
        )
        assert not any(str(tmp_path) in note.message for note in findings.notes)
        return gauges, findings

    return gauges_of


PER_BASIN = {"file": "{basin}.csv", "units": "m3/s"}


def test_a_sentinel_is_missing_and_zero_is_a_measurement(read):
    gauges, findings = read(
        {"file": "A.csv", "units": "ft3/s"}, A=pd.Series([10, -999, 0, 20], DAYS[:4], name="q")
    )
    assert len(gauges["A"].runoff) == 3
    assert gauges["A"].runoff.value.mean() == pytest.approx(0.283, abs=5e-4)
    assert "sentinels" in findings.notes[0].message


def test_monthly_depths_are_spread_over_their_own_days(read):
    gauges, _ = read({"file": "A.csv", "units": "mm"}, A=FLOW.resample("MS").count() * 3)
    np.testing.assert_allclose(gauges["A"].runoff.value, 3)


def test_sources_join_and_only_licensed_values_may_be_published(read):
    sources = [
        {"file": "months.csv", "units": "m3/s", "name": "Yearbook"},
        {"file": "days.csv", "units": "l/s", "license": "CC0-1.0"},
        {"file": "later.csv", "units": "m3/s"},
    ]
    days = FLOW["1991-01-01":"1991-12-03"]
    gauges, _ = read(sources, months=FLOW.resample("MS").mean(), days=days * 1000, later=days + 1)
    gauge = gauges["A"]
    assert gauge.runoff.days.tolist() == [*DAYS[:365].days_in_month[DAYS[:365].day == 1], *[1] * 334, 31]
    np.testing.assert_allclose(gauge.licensed.value, days[:334])
    assert (gauge.license, gauge.source) == ("CC0-1.0", "Yearbook; days.csv")


def test_each_source_may_serve_other_basins(read, tmp_path):
    array = xr.DataArray([FLOW, 2 * FLOW], {"basin": ["B", "Z"], "time": DAYS}, attrs={"units": "mm/day"})
    array.rename("q_obs").to_netcdf(tmp_path / "array.nc")
    unrecorded = {}
    gauges, findings = read([PER_BASIN, "array.nc"], ["A", basin("B", 500), "C"], unrecorded, A=FLOW)
    for gauge in gauges.values():
        np.testing.assert_allclose(gauge.runoff.value, FLOW)
    assert (list(gauges), findings.errors) == (["A", "B"], [])
    assert list(unrecorded) == ["C"]


def test_a_source_may_name_its_basin(read):
    gauges, findings = read([{"file": "chu.csv", "units": "m3/s", "basin": "B"}], ["A", "B"], chu=FLOW)
    assert (list(gauges), findings.errors) == (["B"], [])


def test_a_source_that_serves_no_basin_is_an_error(read):
    _, findings = read([PER_BASIN, {"file": "typo_{basin}.csv"}], A=FLOW)
    assert "typo_A.csv" in findings.errors[0].message


def test_a_file_without_rows_is_only_its_own_basin_s_lack_of_record(read):
    checked, unrecorded = FLOW.to_frame().assign(status="checked"), {}
    files = {"A": checked, "B": checked[:0], "C": checked.assign(status="raw"), "D": checked[:0]}
    sources = [
        {"file": "{basin}.csv", "units": "m3/s", "where": {"status": "checked"}},
        {"file": "D.csv", "basin": "D"},
    ]
    gauges, findings = read(sources, list(files), unrecorded, **files)
    assert (list(gauges), list(unrecorded), findings.errors) == (["A"], ["B", "C", "D"], [])
    assert "B.csv: it holds only a header" in unrecorded["B"]
    assert "no row has status" in unrecorded["C"]


def test_every_fault_is_found_in_one_pass(read):
    files = {
        "litres": FLOW * 1000,
        "twice": pd.concat([FLOW, FLOW[:1]]),
        "spike": FLOW.mask(DAYS == "1990-05-05", 7777),
        "changed": FLOW.mask(DAYS >= "1991-03-12", FLOW * 1000),
        "zero": FLOW * 0,
        "good": FLOW,
    }
    gauges, findings = read(PER_BASIN, list(files), **files)
    errors = {finding.basin: finding.message for finding in findings.errors}
    assert list(gauges) == ["zero", "good"]
    for name, cause in {
        "litres": "`units`",
        "twice": "duplicate",
        "spike": "1990-05-05",
        "changed": "from 1991-03-12 to 1991-12-31",
    }.items():
        assert cause in errors[name]
        assert f"{name}.csv" in errors[name]


def test_units_are_never_assumed(read):
    assert "set `units`" in read("A.csv", A=FLOW)[1].errors[0].message


def test_what_real_rivers_do_is_a_note(read):
    flow = FLOW.copy()
    flow["1990-02":"1990-03"], flow["1990-07":"1990-08"], flow["1991-06-01":"1991-06-10"] = 1.2345, 0, np.nan
    flow["1991-09-09"] = -1
    gauges, findings = read(PER_BASIN, A=flow)
    notes = "\n".join(note.message for note in findings.notes)
    assert (len(gauges["A"].runoff), findings.errors) == (730 - 11, [])
    for words in ("1 negative", "1991-06-01 to 1991-06-10", "flat lines", "dry spells"):
        assert words in notes
    # Neither a value, nor the dates or the length of a spell of known values.
    assert not any(words in notes for words in ("1.23", "1990", "59", "62"))


@pytest.mark.parametrize(("area_km2", "levels"), [(0.01, ["error"]), (80, ["note"]), (99, [])])
def test_a_reported_area_must_agree_with_the_basin(read, tmp_path, area_km2, levels):
    text = "# GRDC-No.: 1\n# Catchment area (km2): 100\nYYYY-MM-DD;hh:mm;Value\n1990-01-01;--:--;2.0\n"
    (tmp_path / "1.txt").write_text(text)
    _, findings = read("1.txt", [basin("1", area_km2)])
    assert [(f.level, "reports an area of 100" in f.message) for f in findings.items] == [
        (x, True) for x in levels
    ]


@pytest.mark.parametrize(
    ("pr", "levels"), [(4, []), (1.5, ["note"]), (0.1, ["error"]), (50, ["note"]), (100, ["error"])]
)
def test_runoff_against_precipitation(pr, levels):
    findings = Findings()
    ratio = check_against_precipitation("A", Observations.from_series(FLOW), np.full(730, pr), 86.4, findings)
    assert [finding.level for finding in findings.items] + ["error"] * bool(ratio.scant) == levels
    assert not any(character.isdigit() for note in findings.notes for character in note.message)


@pytest.mark.parametrize(
    ("years", "rain_mm", "share", "runs_dry", "scant"),
    [
        (5, 600, 0.0012, True, False),
        (5, 600, 0.0012, False, False),
        (2, 850, 0.0012, False, False),
        (1, 1000, 1e-6, True, False),
        (5, 1700, 0.018, False, False),
        (2, 900, 0.0004, False, True),
        (5, 1400, 0.0005, True, True),
        (5, 250, 1e-6, True, True),
    ],
)
def test_little_runoff_is_a_note_as_far_as_real_rivers_go(years, rain_mm, share, runs_dry, scant):
    days = pd.date_range("1990-01-01", periods=365 * years)
    flow = pd.Series(days.month == 2 if runs_dry else 2 + np.sin(days.month), days, float)
    runoff, findings = Observations.from_series(flow / flow.mean() * share * rain_mm / 365), Findings()
    ratio = check_against_precipitation("A", runoff, np.full(len(days), rain_mm / 365), 86.4, findings)
    assert (bool(ratio.scant), len(findings.notes), findings.errors) == (scant, 1 - scant, [])


@pytest.mark.parametrize(("months", "unfit"), [(6, True), (24, False)])
def test_length_counts_days_and_not_values(months, unfit):
    record = pd.Series(np.arange(months), pd.date_range("1990-01-01", periods=months, freq="MS"))
    assert bool(why_unfit(Observations.from_series(record, "monthly"))) == unfit


@given(
    st.lists(
        st.tuples(st.sampled_from(["daily", "ten-day", "monthly"]), st.sets(st.integers(0, 89))), min_size=1
    )
)
def test_joined_records_never_overlap_or_invent_values(offers):
    records = []
    for number, (step, days) in enumerate(offers):
        record = Observations.from_series(pd.Series(float(number), DAYS[sorted(days)]), step)
        records.append(record[np.unique(record.start, return_index=True)[1]])
    joined, origin = merge(records)
    assert (joined.start[1:] >= joined.end[:-1]).all()
    assert (joined.value == origin).all()
    assert 4 * joined.days.sum() >= max(record.days.sum() for record in records)
