"""Planted changes, shares and peaks, in invented yearly values."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.signal import lfilter

from reconstruct.climate.changes import YearlyFlows, chance_of, flow_changes
from reconstruct.climate.peak_water import peak_water
from reconstruct.climate.uncertainty import partition, spread, uncertainty_shares
from reconstruct.core.flags import Flag

YEARS = np.arange(1985, 2101)
BASELINE, FUTURE = (1985, 2014), (2071, 2100)
NAMES = ("mean_m3s", "djf_mm", "mam_mm", "jja_mm", "son_mm", "max_m3s", "flood", "low_flow")
WEATHER = pd.DataFrame({"precipitation_mm": 900.0, "temperature_degc": 5.0}, YEARS)
SERIES = pd.DataFrame({"discharge": 1.0, "flag": 0}, pd.date_range("1985", "2100-12", freq="MS"))


def changes_of(runs, realisations=None):
    """Take (series, year), whose first is the published one, for every yearly variable."""

    def labelled(values, names):
        return xr.Dataset(dict.fromkeys(names, (("series", "year"), values)), {"year": YEARS})

    drawn = runs[:1] if realisations is None else realisations
    yearly = YearlyFlows(labelled(runs, NAMES), labelled(drawn, NAMES[-2:]))
    return flow_changes(yearly, SERIES, WEATHER, BASELINE, [FUTURE])


def standard(rng, count):
    values = rng.standard_normal(count)
    return (values - values.mean()) / values.std(ddof=1)


@pytest.fixture(scope="module")
def planted():
    """40 models under 2 scenarios. In percent, the scenarios' SD is 6, the models' 5, the members' 4."""
    rng, tables = np.random.default_rng(0), {}
    ramp = np.interp(YEARS, [2014, 2071], [0, 1])
    for model, effect in enumerate(5 * standard(rng, 40)):
        past = rng.normal(0, 20, 30)
        for scenario, shift in {"low": -6, "high": 6}.items():
            flow = 100 + (shift + effect) * ramp + np.r_[past, rng.normal(0, 20, 86)]
            members = flow + 4 * standard(rng, 12)[:, None] * ramp
            tables[scenario, model] = changes_of(np.vstack([flow, members]))
    return pd.concat(tables, names=["scenario", "climate_model"]).reset_index()


def test_planted_shares_come_back(planted):
    shares = uncertainty_shares(planted).query("statistic == 'mean'").set_index("source")
    # Two means of 30 years with an SD of 20 give the natural variability. 40 models are a small sample.
    variances = np.array([6**2, 5**2, 4**2, 2 * 20**2 / 30])
    assert shares["share_percent"].tolist() == pytest.approx(100 * variances / variances.sum(), abs=5)
    assert shares["sd"].tolist() == pytest.approx(np.sqrt(variances), abs=0.7)


def test_the_whole_range_holds_all_three_sources_of_a_scenario(planted):
    row = spread(planted).query("statistic == 'mean' and scenario == 'high'").iloc[0]
    half = 1.645 * np.sqrt(5**2 + 4**2 + 2 * 20**2 / 30)
    assert [row["lower"], row["upper"]] == pytest.approx([6 - half, 6 + half], abs=2.5)


def runs_of(changes, flow_model=0.0, chance=0.0):
    rows = [(*key, change) for key, change in changes.items()]
    table = pd.DataFrame(rows, columns=["scenario", "climate_model", "change_percent"])
    return table.assign(flow_model_sd=flow_model, baseline_sd=chance, future_sd=chance)


def test_a_model_that_lacks_a_scenario_makes_no_difference_between_scenarios():
    changes = {("a", "x"): 0, ("b", "x"): 0, ("a", "y"): 2, ("b", "y"): 2, ("a", "z"): 40}
    assert partition(runs_of(changes)).scenario == 0


def test_one_run_has_no_share_for_scenarios_or_models():
    variances = partition(runs_of({("a", "x"): 5}, flow_model=3, chance=2))
    assert list(variances) == pytest.approx([np.nan, np.nan, 9, 8], nan_ok=True)


@pytest.mark.parametrize(("own_weather", "variance"), [(True, 50 - 8), (False, 50)])
def test_chance_is_taken_out_only_of_runs_with_their_own_weather(own_weather, variance):
    runs = runs_of({("a", "x"): 0, ("a", "y"): 10}, chance=2)
    assert partition(runs, own_weather).climate_model == pytest.approx(variance)


@pytest.mark.parametrize("memory", [0, 0.3])
def test_the_chance_of_a_mean_is_found_under_a_trend_and_with_persistence(memory):
    noise = lfilter([1], [1, -memory], np.random.default_rng(0).standard_normal((300, 60)))[:, 30:]
    chances = [chance_of(100 + np.arange(30) + years, lambda draws: draws.mean(axis=-1)) for years in noise]
    assert np.sqrt(np.mean(np.square(chances))) == pytest.approx(noise.mean(axis=1).std(), rel=0.12)


def test_floods_and_low_flows_are_the_realisations_return_levels():
    rng = np.random.default_rng(0)
    drawn = np.where(YEARS > 2050, 1.2, 1) * rng.gumbel(100, 20, (200, len(YEARS)))
    table = changes_of(np.full((1, len(YEARS)), 80.0), drawn).set_index("statistic")
    assert table.loc["flood_10", "baseline"] == pytest.approx(100 - 20 * np.log(-np.log(0.9)), rel=0.02)
    assert table.loc["low_flow_10", "baseline"] == pytest.approx(100 - 20 * np.log(-np.log(0.1)), rel=0.02)
    assert table.loc[["flood_100", "low_flow_2"], "change_percent"].tolist() == pytest.approx([20, 20], abs=3)
    assert table.loc["annual_maximum", "change_percent"] == 0


def test_a_river_that_falls_dry_loses_all_and_no_more_and_one_that_was_dry_has_no_percent():
    wet = np.random.default_rng(0).gamma(4, 1, (3, len(YEARS)))
    drying, wetting = (
        changes_of(wet * flows).assign(scenario="a", climate_model="x")
        for flows in (YEARS < 2050, YEARS > 2050)
    )
    row = spread(drying).set_index("statistic").loc["low_flow_10"]
    assert row[["lower", "median", "upper"]].tolist() == pytest.approx([-100] * 3, abs=0.01)
    row = spread(wetting).set_index("statistic").loc["low_flow_10"]
    assert np.isnan(row["median"])
    assert row["rising"] == 1
    assert "low_flow_10" not in set(uncertainty_shares(wetting)["statistic"])


@pytest.mark.parametrize(("width", "noise"), [(25, 0.1), (25, 0.3), (60, 0.2)])
def test_the_range_of_peak_water_holds_the_true_peak(width, noise):
    rng, true = np.random.default_rng(0), np.exp(-0.5 * ((YEARS - 2040) / width) ** 2)
    peaks = [peak_water(pd.Series(true * rng.normal(1, noise, len(YEARS)), YEARS)) for _ in range(60)]
    assert np.mean([peak.earliest <= 2040 <= peak.latest for peak in peaks]) >= 0.9
    assert np.median([peak.latest - peak.earliest for peak in peaks]) < 1.5 * width


def test_changes_are_those_worked_out_by_hand():
    time = pd.date_range("2001-01-01", "2020-12-31")
    later, summer = time.year > 2010, time.month.isin([6, 7, 8])
    series = pd.DataFrame(
        {"discharge": 2.0 + 2 * (later & summer), "flag": Flag.EXTRAPOLATED * (time.year > 2015)}, time
    )
    years = np.arange(2001, 2021)
    yearly = pd.DataFrame(
        {"precipitation_mm": 800.0 + 80 * (years > 2010), "temperature_degc": 3.0 * (years > 2010)}, years
    )
    flow = series["discharge"].to_numpy()[None]
    changes = flow_changes(
        YearlyFlows.of(flow, flow, time, "daily", 86.4),
        series,
        yearly,
        (2001, 2010),
        [(2011, 2020), (2041, 2070)],
    )
    expected = {"mean": 100 * 92 / 365.25, "jja": 100, "mam": 0, "high": 100, "low": 0, "annual_maximum": 100}
    expected |= {"precipitation": 10, "temperature": 3, "extrapolated": 50, "flood_10": 100, "low_flow_10": 0}
    summary = spread(changes.assign(scenario="hot", climate_model="x")).set_index("statistic")
    assert set(summary["period"]) == {"2011-2020"}
    assert summary["median"][list(expected)].to_dict() == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(("slope", "timing"), [(1, "not reached"), (-1, "passed")])
def test_a_peak_outside_the_series_is_said_to_be(slope, timing):
    years = np.arange(1985, 2101)
    assert peak_water(pd.Series(slope * years, years, float)).timing == timing


def test_one_wet_year_beside_a_gap_makes_no_peak():
    years = np.arange(1985, 2101)
    flow = pd.Series(100 - 0.3 * np.abs(years - 2070), years).mask((years > 2014) & (years < 2040))
    flow[2040] = 130
    assert peak_water(flow).year == 2070
