"""Attempts to work out an invented restricted record from releases, and where its private files lie."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import reconstruct
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations
from reconstruct.evaluation.disclosure import blurred, whole_blocks

TRAIN = ["2002-01-01", "2005-12-31"]


def scores_on_test_days(release):
    rows = release.table("skill").query("step == 'daily' and period == 'test' and series == 'corrected'")
    return rows.iloc[0] if len(rows) else None


def simulated(release):
    return release.store("daily")["discharge"][0].to_series().astype(float)


def total_from_pbias(release, days):
    return simulated(release)[days].sum() / (1 - scores_on_test_days(release)["pbias"] / 100)


def test_an_appended_day_changes_no_score(creek):
    creek.flow["2008-07-01"] = 37.31
    split = {"train": TRAIN, "test": ["2006-01-01", "2008-12-31"]}
    old, new = (creek.run(creek.flow[:last], split=split).release for last in ("2008-06-30", "2008-07-01"))
    pd.testing.assert_frame_equal(old.table("skill"), new.table("skill"))
    assert scores_on_test_days(new)["count"] == 912


def test_a_filled_gap_is_known_only_roughly(creek):
    split, day = {"train": TRAIN, "test": ["2006-01-01", "2008-12-31"]}, pd.Timestamp("2007-05-17")
    records, days = [creek.flow.drop(day), creek.flow], slice("2006", None)
    old, new = (total_from_pbias(creek.run(flow, split=split).release, flow[days].index) for flow in records)
    assert new == pytest.approx(creek.flow[days].sum(), rel=1e-3)
    assert new - old != pytest.approx(creek.flow[day], rel=0.02)


def test_short_test_periods_give_neither_the_day_nor_the_peak(creek):
    release = creek.run(creek.flow, split={"train": TRAIN, "test": ["2007-05-17", "2007-05-17"]}).release
    assert set(release.table("skill")["period"]) == {"train"}
    assert release.table("basins")["grade"].item() == "untested"
    release = creek.run(creek.flow, split={"train": TRAIN, "test": ["2007-05-01", "2007-06-09"]}).release
    scores = scores_on_test_days(release)
    assert np.isnan(scores["high_flow_bias"])
    assert (scores["count"], scores["nse"], scores["pbias"] % 1) == (31, round(scores["nse"], 2), 0)


def test_the_owner_has_exact_scores_and_outputs_holds_only_releases(creek):
    release = creek.run(creek.flow).release
    exact = pd.read_csv(creek.folder / "private/creek/skill.csv")["nse"]
    assert (exact != exact.round(3)).all()
    np.testing.assert_allclose(release.table("skill")["nse"], exact.round(3))
    recipe = creek.folder / "reconstruct.yaml"
    models = {label: {"kind": "hbv", "runs": runs, "folds": 2} for label, runs in (("a", 64), ("b", 96))}
    (earlier := creek.folder / "outputs/creek/compare").mkdir()
    (earlier / "flow_duration.csv").write_text("from when the gauge had a licence")
    private = [reconstruct.compare(recipe, models, workers=1).folder / "flow_duration.csv"]
    private += [reconstruct.private_report(recipe), creek.folder / "private/creek/skill.csv"]
    shared = [
        path for path in (creek.folder / "outputs").rglob("*") if path.is_file() and path.stat().st_size
    ]
    assert all(path.is_relative_to(Path(release.root)) for path in shared)
    for path in (*private, creek.folder / "private", creek.folder / "private/.cache"):
        assert path.is_relative_to(creek.folder / "private")
        assert os.name == "nt" or not path.stat().st_mode & 0o077
    with pytest.raises(InputError, match="would be shared"):
        reconstruct.private_report(recipe, out=creek.folder / "outputs/page")


@pytest.mark.parametrize(("every", "step"), [("D", "daily"), ("7D", "daily"), ("MS", "monthly")])
def test_a_growing_record_adds_no_value_or_a_block(every, step):
    series = pd.Series(1.0, pd.date_range("2001-01-17", periods=200, freq=every))
    record = Observations.from_series(series, step)
    counts = [len(whole_blocks(record[:count], record[:0])) for count in range(60, 201)]
    added = np.diff(counts)
    assert added[added != 0].min() >= 6
    assert counts[-1] >= 150


def test_a_few_restricted_values_among_licensed_ones_are_left_out():
    record = Observations.from_series(pd.Series(1.0, pd.date_range("2001-01-17", periods=400)))
    licensed = record[np.arange(400) % 100 != 50]
    np.testing.assert_array_equal(whole_blocks(record, licensed).start, licensed.start)


def test_blurred_sums_do_not_follow_one_value():
    flow = pd.Series(np.linspace(2, 3, 120), pd.date_range("2001-01-01", periods=120, freq="MS"))
    sums = set()
    for flow.iloc[0] in np.linspace(2, 2.2, 20):
        hidden = blurred(Observations.from_series(flow, "monthly"))
        np.testing.assert_allclose(hidden.value, flow, rtol=0.011)
        sums.add(hidden.value[::12].sum().round(9))
    assert len(sums) <= 2


def test_a_run_withdraws_results_of_a_gauge_that_has_become_restricted(creek, caplog):
    gauges = {"file": "gauge.csv", "variable": "q", "units": "m3/s"}
    files = ["forecast/hindcast.nc", "compare/flow_duration.csv", "sensitivity/A1/ranks.csv"]
    shared, private = creek.folder / "outputs/creek", creek.folder / "private/creek"
    for file in files:
        (shared / file).parent.mkdir(parents=True)
        (shared / file).write_text(file)
    creek.run(creek.flow, gauges=gauges | {"license": "CC0-1.0"})
    assert all((shared / file).exists() for file in files)
    creek.run(creek.flow, gauges=gauges | {"license": "none"})
    assert [(private / file).read_text() for file in files] == files
    assert not any((shared / file).exists() for file in files)
    assert "Version 1.0.0 holds the restricted observations of A1" in caplog.text


@pytest.mark.parametrize("is_dataset", [False, True])
def test_a_run_moves_private_pages_from_among_the_releases(creek, is_dataset):
    old = creek.folder / "outputs/creek-private/1.0.0"
    old.mkdir(parents=True)
    for name in ["report.html", "manifest.json"][: 1 + is_dataset]:
        (old / name).write_text("{}")
    creek.run(creek.flow)
    assert old.exists() == is_dataset != (creek.folder / "private/creek/report/1.0.0/report.html").exists()
