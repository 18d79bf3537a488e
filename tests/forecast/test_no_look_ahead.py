"""With the fitted model fixed, nothing after the issue time moves a forecast."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from reconstruct.forecast.covariates import fit_covariate, known_anomaly
from reconstruct.forecast.fitting import fit_forecaster
from reconstruct.forecast.settings import VARIANTS, ForecastSettings
from reconstruct.forecast.weather import recorded_weather
from reconstruct.models.registry import model_from

#: In the first year, where a simulator's usual warm-up would read the years that follow.
DAY = pd.Timestamp("2000-09-12")
PERIOD = date(2000, 8, 1), date(2000, 9, 30)


def scrambled(forcing):
    changed = forcing.copy(deep=True)
    for variable in changed.values():
        later = variable.values[forcing.indexes["time"] > DAY]
        variable.values[-len(later) :] = np.random.default_rng(0).uniform(0, 30, later.shape)
    return changed


def assert_blind(model, forcing, discharge, changed=None, weathers=(None, None)):
    # The issue day lies in a gap, which must not be bridged towards the observation that ends it.
    discharge = discharge.drop(pd.date_range("2000-09-11", "2000-09-14"))
    before = model.hindcast(forcing, discharge, PERIOD, weathers[0])
    changed = scrambled(forcing) if changed is None else changed
    after = model.hindcast(changed, discharge.mask(discharge.index > DAY, 77.0), PERIOD, weathers[1])
    assert before.notnull().all().to_dataarray().all()
    xr.testing.assert_identical(
        *(forecasts.sel(issue_time=slice(None, DAY)) for forecasts in (before, after))
    )
    next_day = {"issue_time": DAY + pd.Timedelta(days=1)}
    assert not before["discharge"].sel(next_day).equals(after["discharge"].sel(next_day))


@pytest.mark.parametrize("variant", VARIANTS)
def test_no_variant_reads_later_flow_weather_or_covariates(river, quick, variant):
    assert_blind(quick(variant), river.forcing, river.discharge)


@pytest.mark.parametrize("name", ["lyne-hollick", "chapman", "chapman-maxwell"])
def test_no_filter_reads_later_flow(river, name):
    settings = ForecastSettings(model="bs-ann", baseflow={"filter": name}, **river.quick)
    assert_blind(fit_forecaster(river.case, settings), river.forcing, river.discharge)


def test_the_simulators_state_is_blind_to_a_later_inventory_and_to_calendar_means(river):
    hbv = model_from({"kind": "hbv", "folds": 2, "runs": 64, "mean_pet": True, "fixed": {"Cet": 0.2}})
    model = fit_forecaster(river.case, ForecastSettings(model="ann", **river.quick), simulator=hbv)
    assert_blind(model, river.forcing, river.discharge)


def test_no_member_of_a_later_weather_forecast_is_read(river, informed):
    archive = xr.concat([recorded_weather(river.basin, river.forcing, 3) * k for k in (0.5, 1.5)], "member")
    assert_blind(
        informed,
        river.forcing,
        river.discharge,
        weathers=(archive, archive.where(archive["issue_time"] <= DAY, 25.0)),
    )


def test_the_recorded_weather_is_read_no_further_than_the_last_lead(river, informed):
    before, after = (
        informed.hindcast(x, river.discharge, PERIOD) for x in (river.forcing, scrambled(river.forcing))
    )
    same = (before["quantiles"] == after["quantiles"]).all(["lead", "quantile"])
    assert (same == (before["issue_time"] + np.timedelta64(3, "D") <= DAY)).all()


def test_only_the_weather_forecast_of_the_issue_day_is_read(river):
    archive = recorded_weather(river.basin, river.forcing, 3)
    settings = ForecastSettings(model="ann", weather_archive={"pr": "pr.nc"}, **river.quick)
    model = fit_forecaster(river.case, settings, weather=archive)
    later = archive.where(archive["issue_time"] <= DAY, 25.0)
    assert_blind(model, river.forcing, river.discharge, weathers=(archive, later))


def test_a_monthly_mean_among_the_forcing_is_not_read_inside_its_month(river):
    def monthly(forcing):
        means = forcing["tas"].isel(band=0).to_series().resample("MS").transform("mean")
        return forcing.assign(index=("time", means.to_numpy(), {"units": "1", "step": "monthly"}))

    forcing = monthly(river.forcing)
    model = fit_forecaster(replace(river.case, forcing=forcing), ForecastSettings(model="ann", **river.quick))
    assert_blind(model, forcing, river.discharge, monthly(scrambled(river.forcing)))


@pytest.mark.parametrize("spacing", [8, 31, 365, 1826])
@pytest.mark.parametrize("drawn", ["linear", "sparse"])
def test_a_covariate_never_holds_part_of_its_next_survey(spacing, drawn):
    time = pd.date_range("1980", "2019")
    day = np.arange(len(time))
    surveys = np.random.default_rng(0).uniform(1, 3, len(day[::spacing]))

    def series(values):
        line = np.interp(day, day[::spacing], values).astype(np.float32)
        return line if drawn == "linear" else np.where(day % spacing, np.nan, line)

    state, k = fit_covariate(series(surveys), time), len(surveys) // 2
    changed = np.r_[surveys[:k], 4 - surveys[k:]]
    before, after = (known_anomaly(state, series(values), time) for values in (surveys, changed))
    first_moved = np.flatnonzero(before != after)[0]
    assert k * spacing < first_moved <= k * spacing + 40


def test_a_covariate_that_has_ended_is_taken_as_usual_for_the_season(river):
    lai, time = river.forcing["lai"].to_numpy(), river.forcing.indexes["time"]
    anomaly = pd.Series(known_anomaly(fit_covariate(lai, time), lai, time), time)
    assert (anomaly["2008":"2009-02"] != 0).all()
    assert (anomaly["2009-04":] == 0).all()


@pytest.mark.parametrize(("variant", "day"), [("bs-former", "2002-03-04"), ("pretrained", "2008-03-04")])
def test_a_longer_record_leaves_a_forecast_as_it_was(river, quick, variant, day):
    model = quick(variant)
    issued = model.issue(river.forcing.sel(time=slice(None, day)), river.discharge[:day])
    whole = model.hindcast(river.forcing, river.discharge, (date(2002, 1, 1), date(2008, 6, 1))).sel(
        issue_time=day
    )
    for name in ("discharge", "discharge_lower", "discharge_upper"):
        # Products of matrices round differently for one row and for many.
        np.testing.assert_allclose(issued[name], whole[name], rtol=1e-4)


def test_a_yearly_mean_that_is_held_over_its_days_is_not_read_inside_its_year():
    time = pd.date_range("1990", "2009-12-31")
    values = np.random.default_rng(0).uniform(1, 3, 20)[time.year - 1990]
    state, changed = fit_covariate(values, time), np.where(time.year == 2000, 2.0, values)
    moved = time[known_anomaly(state, values, time) != known_anomaly(state, changed, time)]
    assert moved[0] == pd.Timestamp("2001-01-01")
