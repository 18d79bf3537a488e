"""Invented gauge records with breaks, gaps and dead years, checked and published as a user would."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.signal import lfilter

import reconstruct

DAYS = pd.date_range("1981-01-01", "2004-12-31", name="date")
RECIPE = {
    "name": "rivers",
    "basins": {"file": "basins.csv", "id": "id"},
    "forcing": {
        "pr": {"file": "weather_{basin}.csv", "variable": "pr", "units": "mm/day"},
        "tas": {"file": "weather_{basin}.csv", "variable": "tas", "units": "degC"},
    },
    "gauges": {"file": "flow_{basin}.csv", "units": "m3/s"},
    "final_fit": False,
    "model": {"kind": "hbv", "runs": 256, "folds": 2},
}
RNG = np.random.default_rng(0)
WEATHER = pd.DataFrame(
    {"pr": RNG.gamma(0.4, 14, len(DAYS)), "tas": 9 - 5 * np.cos(DAYS.day_of_year / 58.1)}, DAYS
)
FLOW = pd.Series(
    lfilter([0.08], [1, -0.9], WEATHER["pr"]) * RNG.lognormal(0, 0.05, len(DAYS)), DAYS, name="q"
)
SHIFTED = FLOW.mask(DAYS >= "1994-01-01", 1.3 * FLOW)


@pytest.fixture
def write(tmp_path):
    def recipe(flows, weather=None, degrees_apart=10, **keys):
        rows = [f"{name},86.4,45,{degrees_apart * k},500" for k, name in enumerate(flows)]
        (tmp_path / "basins.csv").write_text("\n".join(["id,area_km2,lat,lon,elevation_m", *rows]))
        for name, flow in flows.items():
            flow.to_csv(tmp_path / f"flow_{name}.csv", float_format="%.4f")
            (weather or {}).get(name, WEATHER).to_csv(tmp_path / f"weather_{name}.csv", float_format="%.2f")
        (tmp_path / "reconstruct.yaml").write_text(yaml.safe_dump(RECIPE | keys))
        return tmp_path

    return recipe


def site_and_notes(folder):
    with reconstruct.open_study(folder, workers=1) as study:
        return study.sites["A"], "\n".join(note.message for note in study.findings.notes)


def test_by_default_the_side_of_the_test_years_is_published_and_not_graded_good(write):
    result = reconstruct.run(write({"A": SHIFTED, "B": FLOW}), workers=1)
    early = result.release.store("daily")["discharge"].sel(basin="A", time=slice("1982", "1992"))
    assert float(early.mean()) == pytest.approx(FLOW["1982":"1992"].mean(), rel=0.03)
    assert result.skill.loc["A", "grade"] == "fair"
    assert "good" in result.skill.loc["B", "grade"]
    notes = "\n".join(note["message"] for note in result.release.manifest["notes"])
    assert "clear break in the gauge record about 1994-01: afterwards the river has about 30% more" in notes
    assert "4018 of 8766 observations are neither fitted nor scored: 4018 lie beyond a break" in notes


@pytest.mark.parametrize(
    ("keys", "trained", "first_tested", "doubtful"),
    [
        ({"breaks": {"fit": "before"}}, (1984, 1993), 1981, False),
        ({"breaks": {"fit": "before", "basins": {"A": {"fit": "after"}}}}, (1997, 2004), 1994, False),
        ({"breaks": {"fit": "after"}, "split": {"test": [1981, 1984]}}, (1994, 2004), 1981, True),
        ({"split": {"test": [2001, 2004]}}, (1994, 2000), 2001, True),
        ({"breaks": {"fit": "all"}}, (1987, 2004), 1981, True),
        ({"breaks": {"basins": {"A": {"dates": []}}}}, (1987, 2004), 1981, False),
        ({"breaks": {"basins": {"A": {"dates": [1996], "fit": "before"}}}}, (1985, 1995), 1981, False),
    ],
)
def test_the_recipe_chooses_the_side_or_gives_the_dates(write, keys, trained, first_tested, doubtful):
    site, _ = site_and_notes(write({"A": SHIFTED}, **keys))
    assert tuple(day.year for day in site.split.train) == trained
    assert (site.split.test[0].year, site.doubtful) == (first_tested, doubtful)


def test_a_break_at_the_test_years_is_reported_and_steers_only_a_final_fit(write):
    noisy = FLOW.mask(DAYS.year < 1987, np.random.default_rng(1).uniform(0, 100, len(DAYS)))
    site, notes = site_and_notes(write({"A": noisy}, split={"test": [1981, 1986]}))
    assert site.split.train == (date(1987, 1, 1), date(2004, 12, 31))
    assert site.consistent[0].year == 1987
    assert site.doubtful
    assert "about 1987-0" in notes


def test_a_neighbour_shows_a_break_with_its_training_years_alone(write):
    rng = np.random.default_rng(0)
    erratic = FLOW * np.exp(lfilter([0.03], [1, -0.995], rng.normal(size=len(DAYS))))
    shifted, other = (
        erratic.mask(DAYS >= "1994-01-01", 1.3 * erratic),
        erratic * rng.lognormal(0, 0.2, len(DAYS)),
    )
    noisy = other.mask(DAYS.year < 1987, rng.uniform(0, 100, len(DAYS)))
    ends = [
        site_and_notes(write({"A": shifted, "B": neighbour}, degrees_apart=apart))[0].split.train[1]
        for neighbour, apart in ((other, 10), (other, 0.5), (noisy, 0.5))
    ]
    assert ends == [date(2004, 12, 31), date(1993, 12, 31), date(1993, 12, 31)]


@pytest.mark.parametrize(("others", "level"), [(1, "left out"), (1 / 35.3, "error")])
def test_too_little_runoff_stops_the_other_basins_only_if_their_units_are_in_doubt(write, others, level):
    report = reconstruct.check(write({"A": FLOW[:"1984"] / 1000, "B": others * FLOW[:"1984"]}), workers=1)
    faults = report.query("level != 'note'")
    assert (faults["basin"].iloc[0], set(faults["level"])) == ("A", {level})
    assert "the training record is short: 3.0 years" in set(report["message"]) or level == "error"


def test_a_large_step_in_a_record_too_short_to_search_is_a_possible_break(write):
    site, notes = site_and_notes(write({"A": FLOW.mask(DAYS >= "1983-07-01", 5 * FLOW)[:"1985"]}))
    assert "possible break in the gauge record about 1983-07" in notes
    assert any(f"about {percent}% more" in notes for percent in range(350, 460, 10))
    assert site.doubtful


def test_check_names_a_change_of_unit_and_a_misspelt_basin(write):
    flow = FLOW.mask(DAYS >= "2003-06-14", FLOW / 35.3)
    report = reconstruct.check(write({"A": flow}, breaks={"basins": {"a": {"dates": []}}}), workers=1)
    misspelt, unit = report.query("level == 'error'")["message"]
    assert "did you mean 'A'" in misspelt
    assert "from 2003-06-14 to 2004-12-31" in unit


def test_dead_gauges_and_short_forcing_cost_the_other_basins_nothing(write):
    flows = {"A": FLOW["1995":], "short": FLOW, "zero": 0 * FLOW, "stuck": 0 * FLOW + 7.3}
    flows["wet_once"] = (0 * FLOW).mask(DAYS == "1999-05-05", 0.5)
    folder = write(flows, {"short": WEATHER["1996-03-15":"2003"]})
    report, result = reconstruct.check(folder, workers=1), reconstruct.run(folder, workers=1)
    assert report.query("level == 'left out'").set_index("basin")["message"].to_dict() == result.missing
    assert sorted(result.missing) == ["stuck", "wet_once", "zero"]
    assert "untested" not in set(result.skill["grade"])
    days = result.release.store("daily")["discharge"].count("time").to_series().to_dict()
    assert days == {"A": len(DAYS), "short": len(WEATHER["1996-03-15":"2003"])}
    assert report["message"].str.contains("5918 lie outside the forcing").any()


def test_years_added_before_a_record_are_fitted_or_scored(write):
    reconstruct.run(write({"A": FLOW["1997":]}), workers=1)
    site, notes = site_and_notes(write({"A": FLOW}))
    assert sum(len(site.observed.within(period)) for period in (site.split.train, site.split.test)) == 8766
    assert not notes.count("neither")


@pytest.mark.parametrize(("model", "left_out"), [("hybrid", []), ("hbv", ["A"])])
def test_check_asks_for_daily_forcing_only_where_a_run_would(write, model, left_out):
    folder = write({"A": FLOW}, {"A": WEATHER.resample("MS").mean()}, model=model)
    assert reconstruct.check(folder, workers=1).query("level == 'left out'")["basin"].tolist() == left_out


def test_a_final_fit_stops_at_a_break_and_a_later_run_keeps_its_date(write):
    result = reconstruct.run(write({"A": SHIFTED}, final_fit=True), workers=1)
    late = result.release.store("daily")["discharge"].sel(time=slice("1995", None))
    assert float(late.mean()) == pytest.approx(FLOW["1995":].mean(), rel=0.03)
    site, _ = site_and_notes(write({"A": FLOW.mask(DAYS >= "1994-04-01", 1.3 * FLOW)}, final_fit=True))
    assert site.split.train[1] == date(1993, 12, 31)
