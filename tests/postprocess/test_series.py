from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from reconstruct.bias_correction.chain import chain_from
from reconstruct.core.flags import Flag
from reconstruct.core.periods import Observations, period_bounds
from reconstruct.core.records import dumps, loads, plain
from reconstruct.evaluation.grade import grade
from reconstruct.postprocess.postprocessor import Postprocessor, fit_postprocessor
from reconstruct.postprocess.series import apply_series
from reconstruct.postprocess.skill import skill_table


def publish(river, correction="default", glue="weighted", **changed):
    given = vars(river) | changed
    basin, forcing, prediction, observed, split = (
        given[name] for name in ("basin", "forcing", "prediction", "observed", "split")
    )
    case = replace(river.case, forcing=forcing, observed=observed.within(split.train))
    state = loads(dumps(fit_postprocessor(case, prediction, chain_from(correction), glue, 0)), Postprocessor)
    series = apply_series(state, basin, forcing, prediction, split, observed)
    table = skill_table(series, basin, observed, split, prediction)
    return state, series, table


def row(table, step, period="test", series="corrected"):
    return table.set_index(["step", "period", "series"]).loc[step, period, series]


def has(store, bit):
    return (store["flag"] & bit).to_series() > 0


@pytest.fixture
def no_drift(monkeypatch):
    """The invented river does not drift, so its coverage tests the band without that allowance."""
    monkeypatch.setattr("reconstruct.postprocess.flow_intervals._DRIFT", 0.0)


@pytest.fixture(scope="module")
def published(river):
    return publish(river)


def test_discharge_is_in_cubic_metres_and_the_correction_removes_the_bias(river, published):
    _, series, table = published
    np.testing.assert_allclose(series.daily["discharge_raw"], 2 * river.prediction["runoff"], rtol=1e-6)
    assert row(table, "daily", series="raw")["pbias"] == pytest.approx(17, abs=1)
    assert abs(row(table, "daily")["pbias"]) < 2
    assert grade(table) == "very good"


def test_monthly_is_the_mean_of_daily_and_components_sum(published):
    _, series, _ = published
    names = ["discharge", "discharge_raw", "discharge_snow", "glue_members"]
    by_month = series.daily[names].to_dataframe().groupby(["member", pd.Grouper(level="time", freq="MS")])
    np.testing.assert_allclose(
        by_month.mean(), series.monthly[names].to_dataframe(["member", "time"]), rtol=1e-5
    )
    for store in (series.daily, series.monthly):
        parts = store["discharge_rain"] + store["discharge_snow"] + store["discharge_ice"]
        np.testing.assert_allclose(parts, store["discharge"], rtol=1e-5)
        assert (store["discharge_lower"] <= store["discharge"]).all()
        assert (store["discharge"] <= store["discharge_upper"]).all()
        assert (store["glue_p05"] < store["glue_p95"]).all()


@pytest.mark.parametrize("step", ["daily", "monthly"])
def test_bands_hold_nine_in_ten_of_the_test_years(river, no_drift, step):
    scores = row(publish(river)[2], step)
    assert 0.86 <= scores["coverage"] <= 0.94
    assert scores.filter(like="coverage_").min() > 0.8
    assert scores["interval_skill"] > 1 / 3


def test_the_band_widens_with_distance_from_the_training_years(river, published):
    monthly = published[1].monthly
    width = ((monthly["discharge_upper"] - monthly["discharge_lower"]) / monthly["discharge"]).to_series()
    assert width[:36].mean() > 1.3 * width[slice(*map(str, river.split.train))].mean()


def test_test_observations_change_only_the_test_scores(river, published):
    noise = np.random.default_rng(1).gamma(2, size=len(river.observed))
    observed = replace(
        river.observed, value=np.where(river.observed.years < 1981, noise, river.observed.value)
    )
    _, series, table = publish(river, observed=observed)
    xr.testing.assert_identical(series.daily, published[1].daily)
    pd.testing.assert_frame_equal(table.query("period == 'train'"), published[2].query("period == 'train'"))
    assert grade(table) == "poor"


def test_longer_forcing_leaves_the_fit_and_earlier_values_identical(river, published):
    early = {"time": slice(None, "2001-03-17")}
    state, series, _ = publish(
        river, forcing=river.forcing.sel(early), prediction=river.prediction.sel(early)
    )
    assert dumps(state) == dumps(published[0])
    whole = published[1].between((date(1950, 1, 1), date(2001, 3, 17)))
    xr.testing.assert_identical(series.daily, whole.daily)
    xr.testing.assert_identical(series.monthly, whole.monthly)


def test_flags_mark_spin_up_and_the_observed_days_of_each_period(river):
    gap = (river.observed.years == 1985) | (river.observed.start == np.datetime64("1986-01-05"))
    _, series, _ = publish(river, observed=river.observed[~gap])
    for store in (series.daily, series.monthly):
        assert set(has(store, Flag.SPIN_UP).loc[lambda x: x].index.year) == {1950}
        assert set(has(store, Flag.HELD_OUT).loc[lambda x: x].index.year) == set(range(1951, 1981))
        assert set(has(store, Flag.FITTED).loc[lambda x: x].index.year) == set(range(1981, 2001)) - {1985}
        assert not has(store, Flag.UNVERIFIED_DAILY | Flag.NO_BAND | Flag.NO_BEHAVIOURAL_RUNS).any()
    assert not has(series.daily, Flag.FITTED)["1986-01-05"]


def test_four_degrees_of_warming_and_a_spliced_source_are_flagged(river, published):
    state, series, _ = published
    source = ("time", (river.forcing["time"].dt.year.values > 2003).astype("int8"))
    warm = river.forcing.assign(tas=river.forcing["tas"] + 4).assign_coords(pr_source=source)
    future = apply_series(state, river.basin, warm, river.prediction)
    assert has(series.daily, Flag.EXTRAPOLATED).mean() < 0.01
    assert has(future.daily, Flag.EXTRAPOLATED)["1951":].all()
    assert has(future.monthly, Flag.SPLICED_FORCING).sum() == 24
    assert not has(future.daily, Flag.FITTED | Flag.HELD_OUT).any()


def test_a_basin_without_behavioural_runs_gets_a_flag_and_no_glue_band(river):
    poor = river.prediction.assign(member_nse=river.prediction["member_nse"] - 0.5)
    _, series, _ = publish(river, prediction=poor)
    assert series.daily[["glue_p05", "glue_p95", "glue_members"]].to_dataarray().isnull().all()
    assert has(series.monthly, Flag.NO_BEHAVIOURAL_RUNS).all()
    assert series.daily["discharge_upper"].notnull().all()


@pytest.mark.parametrize("step", ["monthly", "ten-day"])
def test_a_gauge_of_period_means_gets_a_flagged_daily_band_that_holds(river, step):
    daily = river.observed.to_series()
    means = daily.groupby(period_bounds(daily.index, step)[0]).mean()
    _, series, table = publish(river, observed=Observations.from_series(means, step))
    assert set(table["step"]) == {step, "monthly"}
    assert has(series.daily, Flag.UNVERIFIED_DAILY).all()
    assert not has(series.monthly, Flag.UNVERIFIED_DAILY).any()
    truth = 2 * daily.to_numpy()
    assert (
        (series.daily["discharge_lower"] <= truth) & (truth <= series.daily["discharge_upper"])
    ).mean() > 0.85


def by_month(dataset):
    months = dataset["time"].values.astype("datetime64[M]").astype("datetime64[ns]")
    first = np.flatnonzero(np.r_[True, months[1:] != months[:-1]])
    days = np.diff(np.r_[first, len(months)])
    monthly = dataset.isel(time=first)
    for name, values in dataset.items():
        if "time" in values.dims:
            sums = np.add.reduceat(values.transpose(..., "time").values, first, axis=-1)
            monthly[name] = (values.transpose(..., "time").dims, sums / days)
    return monthly.transpose("member", "time", ..., missing_dims="ignore")


def test_monthly_forcing_gives_a_monthly_series(river, no_drift):
    _, series, table = publish(river, forcing=by_month(river.forcing), prediction=by_month(river.prediction))
    assert series.daily is None
    assert set(table["step"]) == {"monthly"}
    assert row(table, "monthly")["nse"] > 0.9
    assert 0.85 < row(table, "monthly")["coverage"] < 0.96


def test_the_papers_separate_monthly_model_and_comparison(river):
    separate = by_month(river.prediction[["runoff", "held_out", "members", "member_nse"]])
    separate = separate.rename({name: f"{name}_monthly" for name in separate}).rename(time="month")
    separate["runoff_monthly"] *= 0.5
    prediction = river.prediction.merge(separate).assign(comparison=river.prediction["runoff"] * 1.2)
    state, series, table = publish(river, "paper", "paper", prediction=prediction)
    np.testing.assert_allclose(series.monthly["discharge_raw"], 2 * separate["runoff_monthly"], rtol=1e-6)
    assert abs(row(table, "monthly", "train")["pbias"]) < 0.1
    assert abs(row(table, "daily", series="hbv")["pbias"]) < 2
    assert len(state.main.glue.runs) == 10
    assert state.main.glue.runs.max() < 11
    parts = sum(series.monthly[f"discharge_{source}"] for source in ("rain", "snow", "ice"))
    np.testing.assert_allclose(parts, series.monthly["discharge"], rtol=1e-5)


def test_half_a_year_of_record_gets_a_flag_and_no_band(river):
    split = replace(river.split, train=(date(1981, 1, 1), date(1981, 6, 30)), test=None)
    _, series, table = publish(river, split=split)
    assert has(series.daily, Flag.NO_BAND).all()
    assert series.monthly["discharge_lower"].isnull().all()
    assert series.daily["discharge"].notnull().all()
    assert grade(table) == "untested"


def test_in_sample_errors_are_widened(river, published):
    _, series, _ = publish(
        river, prediction=river.prediction.assign(held_out=river.prediction["runoff"] * np.nan)
    )
    assert (series.daily["discharge_upper"] > published[1].daily["discharge_upper"]).all()


def numbers_in(state):
    if isinstance(state, dict | list):
        parts = state.values() if isinstance(state, dict) else state
        return np.concatenate([[], *map(numbers_in, parts)])
    return np.ravel(state) if isinstance(state, float | np.ndarray) else []


def test_the_state_holds_no_observation(river):
    chain = chain_from(["loci", "power", "gamma", "quantile", "linear_scaling"])
    state, _, _ = publish(river, chain)
    values = np.sort(river.case.observed.value)
    saved = numbers_in(plain(dumps(state)))
    nearest = np.abs(saved[:, None] - values).min(axis=1)
    assert nearest.min() > 1e-10
    assert len(saved) < 0.7 * len(values)
    assert np.abs(saved - values[-1]).min() > 0.01
