import numpy as np
import pandas as pd
import pytest
import xarray as xr

from reconstruct.analysis.settings import AnalysisSettings
from reconstruct.analysis.tables import across_basins, analyse_basin
from reconstruct.analysis.use_scores import use_scores
from reconstruct.analysis.verdicts import Evidence
from reconstruct.core.periods import Observations
from reconstruct.evaluation.grade import USES, grade, grade_use

YEARS = np.arange(1961, 2021)
RISE = np.linspace(-1, 1, len(YEARS))
RNG = np.random.default_rng(0)
WEATHER = 100 + 8 * RNG.standard_normal(len(YEARS))
ERRORS = 3 * RNG.standard_normal((31, len(YEARS)))


def all_tests(simulated, observed, since=1961, drift=0.0):
    drawn = WEATHER + simulated * RISE + ERRORS[1:] + drift * np.linspace(-1.7, 1.7, 30)[:, None] * RISE
    gauge = pd.Series(WEATHER + observed * RISE + ERRORS[0], YEARS).loc[since:]
    evidence = Evidence.of(YEARS, drawn, gauge)
    return pd.DataFrame(
        [evidence.trend(), evidence.change_point(), *evidence.periods([(1961, 1990), (1991, 2020)])]
    )


@pytest.mark.parametrize(
    ("simulated", "observed", "since", "verdict"),
    [
        (20, 20, 1961, "confirmed"),
        (0, 0, 1961, "confirmed"),
        (20, -20, 1961, "contradicted"),
        (20, 0, 1961, "contradicted"),
        (0, 20, 1961, "contradicted"),
        (20, 20, 2001, "unverified"),
        (20, -20, 2015, "unverified"),
        (20, 20, 2021, "unverified"),
    ],
)
def test_the_gauge_judges_trends_change_points_and_periods(simulated, observed, since, verdict):
    assert set(all_tests(simulated, observed, since)["verdict"]) == {verdict}


def test_a_change_that_the_reconstructions_drift_could_make_is_not_significant():
    steady, drifting = all_tests(20, 20), all_tests(20, 20, drift=15)
    assert steady["p"].max() < 0.05 < drifting["p"].min()
    assert (
        drifting.loc[0, "lower"]
        < 0
        < steady.loc[0, "lower"]
        < steady.loc[0, "slope_per_year"]
        < steady.loc[0, "upper"]
    )


TIME = pd.date_range("1991-01-01", "2020-12-31")
STORMS = pd.Series(RNG.gamma(0.3, 9, len(TIME)), TIME).ewm(halflife=2).mean()
RIVER = (0.5 + STORMS) * WEATHER[TIME.year - 1991] ** 2 / 1e4


def series_of(best, drawn=None):
    spread = np.linspace(0.97, 1.03, 11)[:, None] * (best if drawn is None else drawn).to_numpy()
    flows = {
        "discharge": ("time", best.to_numpy()),
        "discharge_realisations": (("realisation", "time"), spread),
    }
    return xr.Dataset(flows, {"time": TIME})


def judged(series, observed):
    tables = analyse_basin(
        series, 100, AnalysisSettings(periods=[(1991, 2005), (2006, 2020)]), observed=observed
    )
    tables = {name: table.assign(basin="A") for name, table in tables.items()}
    return tables | across_basins(tables, pd.Series({"A": ""}), 0.05)


def test_what_the_gauge_contradicts_is_never_significant_for_any_variable():
    rising = series_of(RIVER * np.linspace(0.5, 1.6, len(TIME)))
    hidden, gauged = judged(rising, None), judged(rising, Observations.from_series(RIVER))
    for name in ("trends", "change_points", "periods"):
        assert hidden[name]["significant"].sum() >= 2
        assert set(hidden[name]["verdict"]) == {"unverified"}
        assert set(gauged[name]["verdict"]) == {"contradicted"}
        assert not gauged[name]["significant"].any()
    assert gauged["river_systems"]["rising"].sum() == 0


def test_extremes_stand_beside_a_daily_gauges_own_and_a_monthly_gauge_judges_none():
    daily = judged(series_of(RIVER), Observations.from_series(2 * RIVER["2001":]))["extremes"]
    flows = daily[daily["unit"] != "days"]
    np.testing.assert_allclose(flows["observed"], 2 * flows["simulated"], rtol=1e-6)
    assert set(daily["gauged_years"]) == {20}
    peak = daily.set_index("statistic").loc["mean_max_1day", "value"]
    assert peak == pytest.approx(RIVER.resample("YS").max().mean())
    monthly = judged(series_of(RIVER), Observations.from_series(RIVER.resample("MS").mean(), "monthly"))
    assert "observed" not in monthly["extremes"]
    verdicts = monthly["trends"].set_index("variable")["verdict"]
    assert verdicts[["jja_mm", "max_m3s", "min_m3s"]].tolist() == ["confirmed", "unverified", "unverified"]


def grades(series, observed=RIVER, step="daily"):
    row = {"step": step, "period": "test", "series": "corrected", "count": 999, "s_test": True}
    row |= {"nse": 0.9, "pbias": 0.0, "climatology_skill": 0.6}
    skill = pd.DataFrame([row | use_scores(series, Observations.from_series(observed, step))])
    return [grade(skill), *(grade_use(skill, use) for use in USES)]


def test_each_use_is_graded_by_its_own_scores():
    best = "very good"
    assert grades(series_of(RIVER)) == [best] * 4
    assert grades(series_of(RIVER, RIVER.mask(RIVER > 9, 0.7 * RIVER)))[2:] == ["fair", best]
    assert grades(series_of(RIVER.mask(RIVER > 9, 0.7 * RIVER), RIVER))[2:] == ["fair", best]
    assert grades(series_of(RIVER.mask(RIVER < 2, 0.3 * RIVER)))[2:] == [best, "poor"]
    assert grades(series_of(RIVER), RIVER[:"1994"])[1:] == ["untested"] * 3
    monthly = RIVER.resample("MS").mean()
    assert grades(series_of(RIVER), monthly, "monthly") == [best, best, "untested", "untested"]


def test_no_use_is_good_only_by_where_the_years_are_cut():
    # A flood in the first autumn, which whole calendar years leave out and water years hold.
    observed = RIVER["1991-10":"2001-09"].copy()
    observed["1991-11-15"] = 10 * RIVER.max()
    scores = use_scores(series_of(RIVER), Observations.from_series(observed))
    assert scores["peak_bias"] == pytest.approx(0, abs=1e-3)
    assert grades(series_of(RIVER), observed)[2:] == ["fair", "very good"]


def test_yearly_runoff_is_not_good_while_the_realisations_are_too_wet():
    assert grades(series_of(RIVER, RIVER + 0.3 * RIVER.mean()))[1] == "fair"


def test_no_basin_is_good_while_its_years_are_worse_than_their_mean():
    reversed_years = (0.5 + STORMS) * (200 - WEATHER[TIME.year - 1991]) ** 2 / 1e4
    assert grades(series_of(reversed_years))[:2] == ["fair", "poor"]


def test_a_wide_lasting_bias_does_not_raise_the_tested_series():
    drawn = WEATHER * np.exp(np.linspace(-1.5, 1.5, 31))[:, None]
    assert Evidence.of(YEARS, drawn, None).trend()["mean"] == pytest.approx(WEATHER.mean())
