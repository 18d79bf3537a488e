from datetime import date

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import signal, stats

from benchmarks.trends import STEP, marked
from reconstruct.analysis.annual import annual_statistics, flow_duration
from reconstruct.analysis.baseflow import baseflow_index
from reconstruct.analysis.settings import AnalysisSettings
from reconstruct.analysis.splices import basin_steps, judge_steps, step_affected
from reconstruct.analysis.steps import step_test
from reconstruct.analysis.tables import across_basins, analyse_basin
from reconstruct.analysis.trends import change_point, compare_periods, false_discovery, trend
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations

YEARS = np.arange(1901, 2020)
SHARE = np.linspace(0, 1, len(YEARS))


def noise(rho, count, spread=1.0):
    white = np.random.default_rng(1).standard_normal((count, len(YEARS) + 50))
    return [
        pd.Series(100 + spread * x[50:], YEARS)
        for x in signal.lfilter([np.sqrt(1 - rho**2)], [1, -rho], white)
    ]


def test_annual_statistics_agree_with_pandas():
    time = pd.date_range("1999-03-05", "2002-12-31")
    flow = pd.Series(np.random.default_rng(0).gamma(2, 5, len(time)), time)
    annual = annual_statistics(flow, 432.0)
    assert annual.loc[1999].dropna().index.tolist() == ["mam_mm", "jja_mm", "son_mm"]
    leap = flow["2000"]
    assert annual.loc[2000, ["runoff_mm", "mean_m3s", "max_m3s", "min_m3s"]].tolist() == pytest.approx(
        [leap.sum() * 86400 / 432e6 * 1000, leap.mean(), leap.max(), leap.min()]
    )
    assert annual.loc[2000, "djf_mm"] == pytest.approx(flow["1999-12":"2000-02"].sum() * 0.2)


@pytest.mark.parametrize("dates", ["months", "month ends", "ten days"])
def test_longer_means_are_weighted_by_their_days(dates):
    days = pd.date_range("2001-01-01", "2001-12-31")
    time = days[
        {"months": days.day == 1, "month ends": days.is_month_end, "ten days": days.day.isin([1, 11, 21])}[
            dates
        ]
    ]
    assert annual_statistics(pd.Series(1.0 * (time.month == 2), time), 86.4).loc[
        2001, "runoff_mm"
    ] == pytest.approx(28)


def test_a_year_with_a_missing_month_has_no_total():
    flow = pd.Series(1.0, pd.date_range("2001-01-01", "2003-12-31"))
    flow["2002-07-01":"2002-07-20"] = np.nan
    flow["2003-07-01":"2003-07-03"] = np.nan
    annual = annual_statistics(flow, 86.4)
    np.testing.assert_allclose(annual["runoff_mm"], [365, np.nan, 365])
    np.testing.assert_allclose(annual["max_m3s"], [1, np.nan, 1])
    assert annual_statistics(flow * np.nan, 86.4).empty


def test_series_of_the_wrong_step_are_refused():
    hourly = pd.Series(1.0, pd.date_range("2001-01-01", periods=50, freq="h"))
    with pytest.raises(InputError, match="several values for 2001-01-01"):
        annual_statistics(hourly, 1.0)
    with pytest.raises(InputError, match="one value a year"):
        trend(hourly)


@pytest.mark.parametrize("zone", ["Asia/Bishkek", "America/Lima"])
def test_dates_with_a_time_zone_count_as_their_local_days(zone):
    flow = pd.Series(np.arange(730.0), pd.date_range("2001-01-01", "2002-12-31"))
    pd.testing.assert_frame_equal(annual_statistics(flow.tz_localize(zone), 1), annual_statistics(flow, 1))


def test_the_baseflow_index_pairs_series_by_date():
    flow = pd.Series([1.0, 2.0, 4.0, 8.0], pd.date_range("2001-01-01", periods=4))
    assert baseflow_index(flow[:3] / 2, flow[1:]) == 0.5


def test_flow_duration_ignores_gaps():
    assert flow_duration(np.array([3.0, np.nan, 1.0, 2.0]), [25, 50, 75]).tolist() == [3, 2, 1]


def test_sen_slope_agrees_with_scipy_across_gaps():
    series = (noise(0.3, 1)[0] + 0.02 * YEARS).drop(range(1940, 1955))
    assert trend(series).slope_per_year == pytest.approx(stats.theilslopes(series, series.index).slope)
    assert trend(series[::-1]) == trend(series)


@pytest.mark.parametrize("rho", [0.0, 0.5])
def test_every_test_gives_about_five_percent_false_alarms(rho):
    samples = noise(rho, 400)
    p_values = {
        "trend": [trend(x).p for x in samples],
        "change point": [change_point(x).p for x in samples],
        "periods": [compare_periods(x)[2].p for x in samples],
        "step": [step_test(x, 1979).p for x in samples],
    }
    for name, p in p_values.items():
        # Three binomial standard errors of 400 trials are 0.033. The bootstrap errs on the safe side.
        lowest = 0.005 if name == "change point" else 0.017
        assert lowest < np.mean(np.array(p) < 0.05) < 0.083, name
    if rho:
        assert np.mean([stats.kendalltau(YEARS, x).pvalue < 0.05 for x in samples]) > 0.15


def test_real_trends_and_shifts_are_found():
    samples = noise(0.3, 40)
    assert np.mean([trend(x + 2 * SHARE).p < 0.05 for x in samples]) > 0.9
    shifts = [change_point(x + 1.5 * (YEARS >= 1960)) for x in samples]
    assert np.mean([shift.p < 0.05 for shift in shifts]) > 0.85
    assert np.median([shift.year for shift in shifts]) == 1960


def test_period_comparison_is_welchs_test_without_persistence():
    series = noise(-0.4, 1)[0] + SHARE
    change = compare_periods(series)[2]
    assert (change.earlier, change.later) == ("1901-1930", "1991-2019")
    assert change.p == pytest.approx(
        stats.ttest_ind(series.loc[:1930], series.loc[1991:], equal_var=False).pvalue
    )


def test_flat_and_short_series_give_no_finding():
    for level in (0.0, 3.3):
        flat = pd.Series(level, YEARS)
        assert (trend(flat).slope_per_year, trend(flat).p, change_point(flat).year) == (0, 1, None)
        assert not step_test(flat, 1979).found()
        assert not any(change.p < 0.05 for change in compare_periods(flat))
    short = noise(0, 1)[0][:9]
    assert np.isnan([trend(short).p, change_point(short).p, step_test(short, 1905).p]).all()
    assert np.isnan(false_discovery(np.array([np.nan]))).all()


def test_a_ten_percent_step_is_found_and_smooth_trends_are_not():
    samples = noise(0.2, 100, spread=5)
    steps = [step_test(x * (1 + 0.1 * (YEARS >= 1979)), 1979) for x in samples]
    assert np.mean([step.found() for step in steps]) > 0.9
    assert np.mean([step.percent for step in steps]) == pytest.approx(10, abs=1)
    for curve in (0.2 * SHARE, 0.3 * SHARE**2, 0.3 * SHARE**4, 0.2 * np.exp(-(((YEARS - 1990) / 30) ** 2))):
        assert np.mean([step_test(x * (1 + curve), 1979).found() for x in samples]) <= 0.1


def test_a_reference_reveals_a_step_that_the_weather_hides():
    weather, local = noise(0.2, 50, spread=20), noise(0.0, 100, spread=0.03 * 100)[50:]
    products = [
        x * error / 100 * (1 + 0.1 * (YEARS >= 1979)) for x, error in zip(weather, local, strict=True)
    ]
    assert np.mean([step_test(x, 1979).found() for x in products]) < 0.5
    assert all(step_test(x, 1979, station).found() for x, station in zip(products, weather, strict=True))


def test_tables_mark_the_trends_that_a_step_affects():
    months = pd.date_range("1901-01-01", "2019-12-01", freq="MS")
    wobble = noise(0, 1, spread=2)[0].to_numpy()
    flows = {
        "stepped": wobble * (1 + 0.1 * (YEARS >= 1979)),
        "smooth": wobble * (1 - 0.2 * SHARE),
        "steady": wobble,
    }
    pieces = {}
    for basin, yearly in flows.items():
        flow = pd.Series(np.repeat(yearly, 12), months)
        observed = Observations.from_series(2 * flow["1990":], "monthly")
        series = xr.Dataset({"discharge": ("time", flow.to_numpy())}, {"time": months})
        found = analyse_basin(series, 100, AnalysisSettings(), observed=observed, splices=[date(1979, 1, 1)])
        for name, table in found.items():
            pieces.setdefault(name, []).append(table.assign(basin=basin))
    tables = {name: pd.concat(frames, ignore_index=True) for name, frames in pieces.items()}
    judged = across_basins(tables, pd.Series({"stepped": "Ili", "smooth": "Ili", "steady": ""}), 0.05)
    annual = judged["trends"].query("variable == 'runoff_mm'")
    assert annual["significant"].tolist() == [True, True, False]
    assert annual["step_affected"].tolist() == [True, False, False]
    systems = judged["river_systems"].query("variable == 'runoff_mm'")
    assert systems[["river_system", "basins", "rising", "falling"]].to_numpy().tolist() == [
        ["Ili", 2, 1, 1],
        ["other", 1, 0, 0],
    ]
    shared = tables["observed_trends"]
    assert shared["years"].tolist() == [30] * 3
    np.testing.assert_allclose(shared["observed_slope_per_year"], 2 * shared["simulated_slope_per_year"])


def test_overlapping_periods_are_refused():
    with pytest.raises(ValueError, match="share the year 1930"):
        AnalysisSettings(periods=[[1901, 1930], [1930, 1960]])


@pytest.mark.parametrize(
    ("gauged", "factor", "lowest", "highest"),
    [
        (None, STEP, 0.2, 0.8),
        (slice(1950, None), STEP, 0.9, 1),
        (slice(1950, None), 1.0, 0, 0.15),
    ],
)
def test_a_gauge_that_spans_the_splice_reveals_a_step(gauged, factor, lowest, highest):
    rng = np.random.default_rng(0)
    assert lowest <= np.mean([marked(rng, 0.1, factor, 1, gauged) for _ in range(20)]) <= highest


def test_basins_together_reveal_a_step_that_few_show_alone():
    rain = {str(at): x * STEP for at, x in enumerate(noise(0.2, 30, spread=25))} | {
        "dry": pd.Series(0.0, YEARS),
        "unstepped": noise(0, 31, spread=1)[-1] * 5,
    }
    tables = {basin: x.rename_axis("year").to_frame("precipitation_mm") for basin, x in rain.items()}
    trends = pd.DataFrame({"basin": list(rain), "variable": "jja_mm"})
    annual = pd.concat(tables, names=["basin"]).reset_index()
    rows = [
        row | {"basin": basin}
        for basin, table in tables.items()
        for row in basin_steps(table, pd.DataFrame(), [date(1979, 1, 1)])
    ]
    steps, regional = judge_steps(annual, pd.DataFrame(rows), 0.05)
    assert steps["significant"].sum() <= 3
    assert regional[["basins", "significant"]].to_numpy().tolist() == [[31, True]]
    assert regional["percent"].item() == pytest.approx(10, abs=4)
    affected = step_affected(trends, steps, regional).to_numpy()
    assert affected[:30].sum() >= 27
    assert not affected[30:].any()


def test_a_trend_that_the_gauge_lacks_is_told_from_one_that_it_shares():
    months = pd.date_range("1901-01-01", "2019-12-01", freq="MS")
    truth = noise(0.2, 1, spread=20)[0] * (1 + 0.5 * SHARE)
    observed = Observations.from_series(
        pd.Series(np.repeat(truth.to_numpy(), 12), months)["1980":], "monthly"
    )
    for drift, differs in ((0, False), (30, True)):
        flow = np.repeat((truth + noise(0, 2, spread=2)[1] - 100 + drift * SHARE).to_numpy(), 12)
        series = xr.Dataset({"discharge": ("time", flow)}, {"time": months})
        shared = analyse_basin(series, 100, AnalysisSettings(), observed=observed)["observed_trends"]
        assert (shared["p"].item() < 0.05) == differs


def test_a_data_array_gives_what_its_series_gives():
    days = pd.date_range("1961-01-01", "2000-12-31", name="time")
    flow = pd.Series(np.random.default_rng(0).gamma(2, size=len(days)), days)
    annual = annual_statistics(flow, 100)
    pd.testing.assert_frame_equal(annual_statistics(flow.to_xarray(), 100), annual)
    runoff = annual["runoff_mm"]
    for test in (trend, change_point, compare_periods, lambda series: step_test(series, 1980)):
        assert test(runoff.to_xarray()) == test(runoff)
    with pytest.raises(InputError, match="select one basin"):
        annual_statistics(flow.to_xarray().expand_dims(basin=["A", "B"]), 100)
