import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconstruct.climate.downscaling import scenario_forcing
from reconstruct.climate.quantile_delta import QuantileDeltaMapping
from reconstruct.climate.weather import warmed
from reconstruct.climate.years import choose_baseline
from reconstruct.core.basin import basin_mean
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations
from reconstruct.models.products import join_products

BASELINE = (1985, 2014)
TIME = pd.date_range("1985-01-01", "2014-12-31")
METHODS = ["quantile_delta", "linear_scaling", "change_factors"]


def fitted(sim, obs, **settings):
    mapping = QuantileDeltaMapping(**settings)
    state = mapping.fit(sim, TIME, Observations.from_series(pd.Series(obs, TIME)), paired=False)
    return lambda values, time=TIME: mapping.apply(state, values, time)


def rain(seed, wet, scale):
    rng = np.random.default_rng(seed)
    return rng.gamma(0.8, scale, len(TIME)) * (rng.random(len(TIME)) < wet)


@pytest.mark.parametrize("wet", [0.15, 1.0])
def test_a_model_that_is_too_dry_or_drizzles_gets_the_observed_wet_days_in_every_decade(wet):
    obs, sim = rain(0, 0.4, 8), rain(1, wet, 3)
    mapped = pd.Series(fitted(sim, obs)(sim), TIME)
    assert mapped.mean() == pytest.approx(obs.mean(), rel=1e-3)
    assert mapped.quantile([0.8, 0.99]).tolist() == pytest.approx(np.quantile(obs, [0.8, 0.99]), rel=0.03)
    assert (mapped > 0).groupby((TIME.year - 1985) // 10).mean().tolist() == pytest.approx(
        [0.4] * 3, abs=0.03
    )


def test_a_change_in_the_wettest_days_alone_stays_there():
    obs, sim = rain(0, 0.6, 8), rain(1, 0.6, 3)
    future = np.where(sim > np.quantile(sim, 0.95), 1.3 * sim, sim)
    mapping, levels = fitted(sim, obs), [0.7, 0.9, 0.99]
    ratios = np.quantile(mapping(future), levels) / np.quantile(mapping(sim), levels)
    assert ratios == pytest.approx([1, 1, 1.3], abs=0.02)
    assert mapping(future).mean() / mapping(sim).mean() == pytest.approx(
        future.mean() / sim.mean(), rel=0.005
    )


def test_steady_warming_is_kept_where_plain_quantile_mapping_would_double_it():
    rng, later = np.random.default_rng(0), pd.date_range("2015-01-01", "2100-12-31")
    obs, sim = rng.normal(0, 4, len(TIME)), rng.normal(3, 2, len(TIME))
    future = rng.normal(3, 2, len(later)) + 0.05 * (later.year.to_numpy() - 2000)
    mapped = fitted(sim, obs, additive=True)(future, later)
    last = later.year > 2070
    assert mapped[last].mean() - obs.mean() == pytest.approx(future[last].mean() - sim.mean(), abs=0.05)


@given(st.floats(0, 1), st.floats(0, 1), st.floats(0, 1), st.floats(1e-3, 1e3))
def test_amounts_stay_finite_and_never_negative_and_nan_stays_nan(obs_wet, sim_wet, future_wet, scale):
    future = rain(2, future_wet, scale)
    future[5] = np.nan
    mapped = fitted(rain(1, sim_wet, 3), rain(0, obs_wet, 8))(future)
    assert np.isnan(mapped[5])
    assert (np.delete(mapped, 5) >= 0).all()
    assert np.isfinite(np.delete(mapped, 5)).all()


def means(forcing, basin, first, last):
    return {
        name: basin_mean(variable.sel(time=slice(str(first), str(last))), basin).mean()
        for name, variable in forcing.items()
    }


@pytest.mark.parametrize(
    ("method", "monthly"), [*((dataset, False) for dataset in METHODS), ("quantile_delta", True)]
)
def test_every_method_removes_the_bias_and_keeps_the_change(basin, weather, method, monthly):
    reference, faults = (
        weather(1980, 2019),
        {"warmer": -4, "drizzle": 0.3, "per_year": 0.05, "monthly": monthly},
    )
    runs = {
        "historical": weather(1970, 2014, seed=1, wetter=1.5, **faults),
        "hot": weather(2015, 2100, seed=2, wetter=1.8, **faults),
    }
    [(name, forcing)] = scenario_forcing(basin, reference, runs, BASELINE, method, lead_in=1982)
    assert name == "hot"
    assert forcing.indexes["time"].equals(pd.date_range("1982-01-01", "2100-12-31"))
    assert np.array_equal(forcing["pr"].sel(time="1983"), reference["pr"].sel(time="1983"))
    for variable in ("pr", "tas"):
        adjusted, seen = (
            dataset[variable].sel(time=slice("1985", "2014")).mean("time") for dataset in (forcing, reference)
        )
        assert adjusted.to_numpy() == pytest.approx(seen.to_numpy(), abs=0.01)
    before, after = means(forcing, basin, *BASELINE), means(forcing, basin, 2071, 2100)
    raw_before, raw_after = means(runs["historical"], basin, *BASELINE), means(runs["hot"], basin, 2071, 2100)
    for variable in ("tas", "tasmin", "tasmax"):
        assert after[variable] - before[variable] == pytest.approx(
            raw_after[variable] - raw_before[variable], abs=0.08
        )
    assert after["pr"] / before["pr"] == pytest.approx(raw_after["pr"] / raw_before["pr"], abs=0.025)
    assert after["pet"] > 1.2 * before["pet"]


@pytest.mark.parametrize("method", METHODS)
def test_tasmin_never_passes_tasmax_even_where_it_does_in_the_model(basin, weather, method):
    future = weather(2015, 2050, seed=2)
    future["tasmin"] = future["tasmin"] + 7
    runs = {"historical": weather(1985, 2014, seed=1), "odd": future}
    [(_, forcing)] = scenario_forcing(basin, weather(*BASELINE), runs, BASELINE, method)
    assert (future["tasmin"] > future["tasmax"]).mean() > 0.2
    assert (forcing["tasmin"] <= forcing["tasmax"]).all()


def test_what_a_model_lacks_repeats_the_baseline_and_given_pet_follows_temperature(basin, weather):
    reference = weather(*BASELINE)
    reference = reference.assign(pet=1.3 * reference["pet"]).assign_attrs(pet_method="given")
    both = weather(1980, 2074, seed=1, per_year=0.05)[["tas"]]
    [(_, forcing)] = scenario_forcing(basin, reference, {"historical": both, "hot": both}, BASELINE)
    before, after = means(forcing, basin, *BASELINE), means(forcing, basin, 2040, 2069)
    assert after["pr"] == pytest.approx(before["pr"], rel=0.002)
    expected = means(warmed(weather(*BASELINE), basin, after["tas"] - before["tas"]), basin, *BASELINE)["pet"]
    assert after["pet"] == pytest.approx(1.3 * expected, rel=0.02)


def test_the_baselines_own_warming_does_not_come_back_as_a_sawtooth(basin, weather):
    runs = {"historical": weather(1985, 2014, monthly=True), "still": weather(2015, 2074, monthly=True)}
    [(_, forcing)] = scenario_forcing(
        basin, weather(*BASELINE, per_year=0.1), runs, BASELINE, "change_factors"
    )
    # Years of independent days have an SD of 0.16 degC, and that warming one of 0.87.
    assert forcing["tas"].sel(time=slice("2015", None)).resample(time="YS").mean()[:, 0].std() < 0.3


@pytest.mark.parametrize("method", METHODS)
def test_a_gap_before_the_scenario_is_bridged_and_marked(basin, weather, method):
    runs = {"historical": weather(1985, 2014, seed=1), "late": weather(2027, 2060, seed=2, warmer=2)}
    [(_, forcing)] = scenario_forcing(basin, weather(*BASELINE), runs, BASELINE, method)
    assert set(forcing["time"].dt.year[forcing["run"] < 0].to_numpy()) == set(range(2015, 2027))
    assert means(forcing, basin, 2015, 2026)["tas"] == pytest.approx(6, abs=0.4)


def test_monthly_forcing_stays_monthly_under_a_daily_model(basin, weather):
    runs = {"historical": weather(1985, 2014, seed=1), "hot": weather(2015, 2074, seed=2, warmer=3)}
    [(_, forcing)] = scenario_forcing(basin, weather(*BASELINE, monthly=True), runs, BASELINE)
    assert forcing.sizes["time"] == 90 * 12
    assert means(forcing, basin, 2045, 2074)["tas"] == pytest.approx(8, abs=0.15)


@pytest.mark.parametrize(("chosen", "observed"), [(None, (2012, 2020)), ((1981, 2010), (1990, 2020))])
def test_a_baseline_that_is_not_shared_is_refused(chosen, observed):
    with pytest.raises(InputError, match="historical runs 1850-2014"):
        choose_baseline(chosen, observed, [(1850, 2014)])


def test_a_monthly_variable_among_daily_ones_keeps_the_observed_days(basin, weather):
    reference = weather(*BASELINE)
    reference["hurs"] = "time", np.random.default_rng(0).uniform(30, 100, len(TIME)).astype("f4")
    runs = {"historical": weather(*BASELINE, seed=1), "dry": weather(2015, 2074, seed=2)}
    for run, level in zip(runs.values(), (70, 60), strict=True):
        run["hurs"] = "time", np.full(run.sizes["time"], level, "f4"), {"step": "monthly"}
    [(_, forcing)] = scenario_forcing(basin, reference, runs, BASELINE)
    later, observed = forcing["hurs"].sel(time=slice("2045", None)).to_numpy(), reference["hurs"].to_numpy()
    assert [later.mean(), later.std()] == pytest.approx([observed.mean() - 10, observed.std()], abs=0.3)


def yearly_pr(forcing):
    return forcing["pr"][:, 0].to_series().loc["2015":].resample("YS").mean()


def test_a_monthly_model_keeps_its_own_wet_and_dry_years_on_days_like_the_observed(basin, weather):
    reference = weather(*BASELINE)
    both = weather(1985, 2100, seed=1, wetter=0.5, drizzle=1, monthly=True)
    [(_, forcing)] = scenario_forcing(basin, reference, {"historical": both, "same": both}, BASELINE)
    assert yearly_pr(forcing).corr(yearly_pr(both)) > 0.9
    assert abs(yearly_pr(forcing).autocorr(30)) < 0.3
    days, observed = (pr[:, 0].to_series() for pr in (forcing["pr"], reference["pr"]))
    assert (days > 0).mean() == pytest.approx((observed > 0).mean(), abs=0.01)
    assert days.resample("YS").max().mean() == pytest.approx(observed.resample("YS").max().mean(), rel=0.08)


@pytest.mark.parametrize(
    ("method", "variables"), [("change_factors", ["pr", "tas"]), ("quantile_delta", ["tas"])]
)
def test_models_that_repeat_the_observed_years_each_have_their_own_order(basin, weather, method, variables):
    both = weather(1985, 2074, monthly=True)[variables]
    runs = {"historical": both, "same": both}
    first, second = (
        yearly_pr(
            next(scenario_forcing(basin, weather(*BASELINE), runs, BASELINE, method, seed=(0, name)))[1]
        )
        for name in ("A", "B")
    )
    assert abs(first.corr(second)) < 0.4


def test_a_dry_season_stays_dry_and_its_rare_rain_keeps_its_volume(basin, weather):
    reference, model = weather(*BASELINE), weather(1985, 2074, seed=1, monthly=True)
    month, year = reference["time"].dt.month, reference["time"].dt.year
    reference["pr"] = reference["pr"].where((month < 6) | (month > 7) | ((month == 6) & (year % 3 == 0)), 0)
    [(_, forcing)] = scenario_forcing(basin, reference, {"historical": model, "same": model}, BASELINE)
    past, observed = (
        pr.sel(time=slice("2014")).groupby("time.month").mean() for pr in (forcing["pr"], reference["pr"])
    )
    assert past.to_numpy() == pytest.approx(observed.to_numpy(), rel=0.02)


@pytest.mark.parametrize("monthly", [False, True])
def test_further_products_keep_their_climate_and_share_their_days(basin, weather, monthly):
    recipes, model = weather(1981, 2014), weather(1985, 2050, seed=1, monthly=monthly)
    reference = join_products(recipes, {"wet": weather(1981, 2014, wetter=1.5), "late": weather(2001, 2014)})
    [(_, forcing)] = scenario_forcing(
        basin, reference, {"historical": model, "a": model}, BASELINE, lead_in=1982
    )
    assert forcing["pr@wet"].to_numpy() == pytest.approx(1.5 * forcing["pr"].to_numpy(), rel=1e-3)
    assert "pr@late" not in forcing


@pytest.mark.parametrize("method", METHODS)
def test_an_earlier_start_leaves_the_later_weather_as_it_was(basin, weather, method):
    reference, model = weather(1971, 2014), weather(1971, 2050, seed=1, monthly=True)
    usual, longer = (
        next(
            scenario_forcing(
                basin, reference, {"historical": model, "a": model}, BASELINE, method, start=start
            )
        )[1]
        for start in (None, 1971)
    )
    assert (longer["run"].sel(time=slice("2014")) == 0).all()
    assert longer["pr"].sel(time=usual["time"]).to_numpy() == pytest.approx(usual["pr"].to_numpy(), rel=1e-5)
