import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

from reconstruct.analysis.droughts import drought_events
from reconstruct.analysis.extremes import annual_extremes, flood_frequency, low_flow_frequency
from reconstruct.analysis.frequency import FrequencyCurve, return_levels
from reconstruct.core.errors import InputError

TIME = pd.date_range("1981-01-01", "2010-12-31")
FLOW = pd.Series(np.random.default_rng(0).gamma(2, 5, len(TIME)), TIME)
PERIODS = np.array([2.0, 10, 100])


@pytest.mark.parametrize("shape", [-0.2, 0, 0.3])
def test_l_moments_recover_a_known_distribution_of_floods(shape):
    truth = stats.genextreme(shape, 100, 20)
    peaks = truth.ppf((np.arange(20000) + 0.5) / 20000)
    np.testing.assert_allclose(
        FrequencyCurve.fit(peaks, 1).levels(PERIODS), truth.isf(1 / PERIODS), rtol=0.003
    )


def test_low_flows_are_weibull_beside_the_share_of_dry_years():
    truth = stats.weibull_min(1.7, 1, 3)
    lows = np.r_[np.zeros(5000), truth.ppf((np.arange(20000) + 0.5) / 20000)]
    levels = FrequencyCurve.fit(lows, -1).levels(np.array([2.0, 4, 10]))
    np.testing.assert_allclose(levels, [truth.ppf(0.3 / 0.8), truth.ppf(0.05 / 0.8), 0], rtol=0.003)


def test_the_interval_holds_the_true_flood_of_most_records():
    truth = stats.genextreme(-0.1, 100, 30)
    records = truth.rvs((150, 1, 40), random_state=1)
    _, lower, upper = np.stack([return_levels(peaks, 1, PERIODS) for peaks in records], axis=1)
    floods = truth.isf(1 / PERIODS)
    # 150 records give the share within about 0.05.
    np.testing.assert_allclose(((lower <= floods) & (floods <= upper)).mean(axis=0), 0.88, atol=0.07)


@pytest.mark.parametrize("yearly", [[0] * 12, [3] * 12, [0] * 11 + [4], [0] * 10 + [1, 9], [1] * 11 + [1e6]])
@pytest.mark.parametrize("sign", [1, -1])
def test_odd_records_give_finite_levels_in_order(yearly, sign):
    value, lower, upper = return_levels(np.array([yearly], float), sign, PERIODS)
    assert np.isfinite(upper).all()
    assert ((lower >= 0) & (lower <= value) & (value <= upper)).all()
    assert (sign * np.diff(value) >= 0).all()


def test_water_years_agree_with_pandas_and_leave_out_a_year_with_a_long_gap():
    flow = FLOW.mask(FLOW < 1, 0).drop(pd.date_range("1990-11-01", "1990-11-20"))
    table = annual_extremes(flow, first_month=10)
    assert table.index.tolist() == [year for year in range(1982, 2011) if year != 1991]
    year = slice("1999-10-01", "2000-09-30")
    expected = [flow[year].max(), flow.rolling(7, center=True).mean()[year].min(), (flow[year] == 0).sum()]
    assert table.loc[2000, ["max_1day", "min_7day", "dry_days"]].tolist() == pytest.approx(expected)


def test_a_drought_has_its_dates_and_deficit_and_a_shower_does_not_split_it():
    flow = pd.Series(4.0, pd.date_range("2001-01-01", "2001-12-31"))
    flow["2001-07-01":"2001-08-29"] = 0.5
    flow["2001-08-01"] = 4
    (event,) = drought_events(flow, threshold=2).to_dict("records")
    assert (event["start"], event["end"]) == (pd.Timestamp("2001-07-02"), pd.Timestamp("2001-08-28"))
    # The weekly mean lacks 1.5 m3/s on 58 days, less the shower's 3.5 and 1 + 0.5 at each end.
    assert event["deficit_m3"] == pytest.approx((58 * 1.5 - 3.5 - 3) * 86400)
    assert len(drought_events(flow.drop(pd.Timestamp("2001-07-20")), threshold=2)) == 2
    assert drought_events(flow * 0 + 0.1).empty
    assert drought_events(flow * 0).empty


def test_realisations_give_the_median_and_a_wider_interval_in_any_form():
    table = pd.DataFrame({factor: factor * FLOW for factor in (0.7, 1.0, 1.3)})
    array = xr.DataArray(table.to_numpy().T[None], {"time": TIME}, ("basin", "realisation", "time"))
    alone, several = flood_frequency(FLOW), flood_frequency(table)
    pd.testing.assert_frame_equal(several, flood_frequency(array))
    pd.testing.assert_frame_equal(alone, flood_frequency(FLOW[::-1].tz_localize("UTC").astype("Float64")))
    np.testing.assert_allclose(several["value"], alone["value"])
    assert (several["upper"] > 1.1 * alone["upper"]).all()
    assert annual_extremes(array).index.names == ["realisation", "year"]
    assert set(drought_events(array)["realisation"]) == {0, 1, 2}


def test_monthly_flow_has_monthly_extremes():
    monthly = FLOW.resample("MS").mean()
    assert annual_extremes(monthly).loc[1990, "min_1month"] == monthly["1990"].min()
    assert low_flow_frequency(monthly, [2])["value"].item() > low_flow_frequency(FLOW, [2])["value"].item()


@pytest.mark.parametrize("days", [0, 1, 5])
def test_a_series_without_a_whole_year_has_no_extremes(days):
    assert annual_extremes(FLOW[:days]).empty
    assert drought_events(FLOW[:days]).empty


@pytest.mark.parametrize(
    ("flow", "options", "message"),
    [
        (FLOW[:"1989"], {}, "9 whole years, and return periods need 10"),
        (FLOW.mask(TIME == "1990-05-02", -999), {}, "1990-05-02 is negative"),
        (FLOW.astype(object).mask(TIME == "1990-05-02", "ice"), {}, "holds text"),
        (FLOW.reset_index(drop=True), {}, "needs dates"),
        (FLOW.to_numpy(), {}, "needs dates"),
        (xr.DataArray(np.ones((2, 3)), {"time": TIME[:3]}, ("basin", "time")), {}, "select one basin"),
        (FLOW, {"return_periods": [0.01]}, "each above 1"),
        (FLOW, {"first_month": 13}, "from 1 to 12"),
        (FLOW, {"days": 0}, "from 1 to 365"),
        (FLOW.resample("MS").mean(), {"days": 7}, "needs daily flow"),
    ],
)
def test_bad_input_is_refused_with_its_remedy(flow, options, message):
    with pytest.raises(InputError, match=message):
        low_flow_frequency(flow, **options)
