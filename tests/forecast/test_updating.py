"""The default method on the invented river: its skill, its distribution, ensembles, and what comes late."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from reconstruct.core import records
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations
from reconstruct.forecast.fitting import fit_forecaster
from reconstruct.forecast.forecaster import Forecaster
from reconstruct.forecast.scores import SCORED_LEVELS, score_by_lead
from reconstruct.forecast.settings import ForecastSettings
from reconstruct.forecast.weather import recorded_weather
from reconstruct.models.branches import Branches
from reconstruct.models.pretrained.inputs import daily_inputs, table

DAY, YEARS = "2002-06-01", (date(2002, 1, 1), date(2003, 12, 31))
SHORT = {"folds": 2, "leads": 3}


def scored(river, model, discharge=None, **options):
    discharge = river.discharge if discharge is None else discharge
    hindcast = model.hindcast(river.forcing, discharge, YEARS, quantiles=SCORED_LEVELS, **options)
    return score_by_lead(hindcast, Observations.from_series(river.discharge), river.train, YEARS)


def rain_of(members, leads=3):
    """Make the weather forecast of `DAY`, with each member's daily rain."""
    pr = xr.DataArray(np.outer(members, np.ones(leads))[None], dims=("issue_time", "member", "lead"))
    coords = {"issue_time": [pd.Timestamp(DAY)], "lead": np.arange(leads) + 1}
    return xr.Dataset({"pr": pr, "tas": xr.full_like(pr, 15.0)}, coords)


def test_a_branch_gives_the_inputs_of_a_run_that_had_its_weather(river):
    starts, days = np.array([3000, 2100, 2100]), np.arange(1, 5)
    other = np.array([100, 200, 900])[:, None] + days
    dates = river.forcing["time"].to_numpy()[starts[:, None] + days].ravel()
    whole = xr.concat(
        [river.forcing, river.forcing.isel(time=other.ravel()).assign_coords(time=dates)], "time"
    )
    branched = table(daily_inputs(river.basin, whole, branches=Branches(starts, 4)).read)
    np.testing.assert_array_equal(branched[:-12], table(daily_inputs(river.basin, river.forcing).read))
    for i, start in enumerate(starts):
        rows = np.r_[: start + 1, river.forcing.sizes["time"] + 4 * i + days - 1]
        straight = table(daily_inputs(river.basin, whole.isel(time=rows)).read)
        np.testing.assert_allclose(branched[rows[-4:]], straight[-4:], rtol=1e-5)


def test_it_beats_the_autoregression_and_its_distribution_is_reliable(river, quick):
    scores = scored(
        river, quick("pretrained"), thresholds={"high": river.discharge.quantile(0.9), "never": 1e6}
    )
    assert scores["skill_linear"][0] > 0.2
    assert (scores["crps_skill"] > 0.1).all()
    assert (scores["reliability"] > 0.9).all()
    assert scores["coverage"].between(0.84, 0.96).all()
    assert scores["brier_skill_high"][0] > 0.7
    assert scores["brier_skill_never"].isna().all()


def test_the_weather_ahead_carries_skill_to_the_last_lead(river, quick, informed):
    scores = scored(river, informed)
    assert scores["nse"][2] > max(0.85, scored(river, quick("pretrained"))["nse"][2] + 0.2)
    # A perfect forecast that is given must do as the recorded weather does.
    given = scored(river, informed, weather=recorded_weather(river.basin, river.forcing, 3))
    np.testing.assert_allclose(given["rmse"], scores["rmse"], rtol=1e-3)


def test_recorded_weather_may_run_on_after_the_training_years(river):
    case = replace(river.case, observed=river.observed.within((date(2004, 1, 1), date(2006, 12, 31))))
    model = fit_forecaster(case, ForecastSettings(weather={"pr": "pr.nc", "tas": "tas.nc"}, **SHORT))
    assert (scored(river, model)["nse"] > 0.8).all()


def test_in_a_gap_the_forecast_widens_and_stays_useful(river, quick):
    model, gappy = quick("pretrained"), river.discharge[river.discharge.index.day < 8]
    whole, cut = scored(river, model), scored(river, model, gappy)
    assert cut["nse"][0] > 0.8
    assert cut["crps"][0] > whole["crps"][0]
    assert cut["coverage"][0] > 0.8


def test_chances_agree_with_quantiles_and_return_levels_with_the_peaks(river, quick):
    model = quick("pretrained")
    forecast = model.issue(river.forcing, river.discharge, DAY, quantiles=[0.025, 0.9])
    again = model.issue(river.forcing, river.discharge, DAY, thresholds={"alert": forecast["q90"][2]})
    assert again["chance_alert"][2] == pytest.approx(0.1, abs=1e-3)
    assert (forecast["q2.5"] < forecast["discharge_lower"]).all()
    peaks = river.discharge["2004-10":"2009-09"].resample("YE-SEP").max()
    assert list(model.return_levels) == [2, 5, 10]
    assert model.return_levels[2] == pytest.approx(peaks.median(), rel=0.15)


def test_an_ensemble_gives_the_mixture_of_its_members(river, informed):
    dry, wet = (informed.issue(river.forcing, river.discharge, DAY, rain_of([rain])) for rain in (0, 40))
    between = {"between": np.sqrt(dry["discharge_upper"][2] * wet["discharge_lower"][2])}
    mixed = informed.issue(
        river.forcing, river.discharge, DAY, rain_of([0, 0, np.nan, 0, 40]), thresholds=between
    )
    assert mixed["weather_members"].tolist() == [4, 4, 4]
    assert mixed["chance_between"][2] == pytest.approx(0.25, abs=0.08)
    assert mixed["discharge"][2] == pytest.approx(
        0.75 * dry["discharge"][2] + 0.25 * wet["discharge"][2], rel=1e-3
    )


def test_leads_beyond_the_weather_forecast_are_forecast_without_it(river, quick, informed):
    short = informed.issue(river.forcing, river.discharge, DAY, rain_of([40], leads=2))
    blind = quick("pretrained").issue(river.forcing, river.discharge, DAY)
    assert short["weather_members"].tolist() == [1, 1, 0]
    assert short["discharge"][1] > 2 * blind["discharge"][1]
    np.testing.assert_allclose(short.filter(like="discharge")[2:], blind.filter(like="discharge")[2:], 1e-3)
    with pytest.raises(InputError, match="weather forecast of 2002-06-01 must cover"):
        informed.issue(river.forcing, river.discharge, DAY)


def test_late_forcing_is_continued_by_the_weather_forecast_or_the_usual_weather(river, quick, informed):
    late, weather = (
        river.forcing.sel(time=slice("2002-05-27")),
        recorded_weather(river.basin, river.forcing, 3),
    )
    on_time, continued = (informed.issue(x, river.discharge, DAY, weather) for x in (river.forcing, late))
    np.testing.assert_allclose(continued["discharge"], on_time["discharge"], rtol=0.02)
    usual = quick("pretrained").issue(late, river.discharge, DAY)
    assert usual["discharge"][0] == pytest.approx(river.discharge["2002-06-02"], rel=0.3)
    with pytest.raises(InputError, match="forcing covers 2000-01-01 to 2002-05-27"):
        informed.issue(late, river.discharge, "2002-06-07", weather)


def test_an_archive_is_freed_of_its_bias_and_trusted_as_far_as_it_has_skill(river, quick):
    truth = recorded_weather(river.basin, river.forcing, 3)[["pr"]]
    # Twice too wet, in two members, and with no skill at the last lead. It starts in the third training year.
    archive = 2 * truth.where(truth["lead"] < 3, truth.roll(issue_time=100))
    archive = xr.concat([0.8 * archive, 1.2 * archive], "member")
    settings = ForecastSettings(weather_archive={"pr": "pr.nc"}, **SHORT)
    model = fit_forecaster(river.case, settings, weather=archive.sel(issue_time=slice("2006", None)))
    np.testing.assert_allclose(model.method.guesser.bias["pr"], 0.5, rtol=0.1)
    scores, blind = scored(river, model, weather=archive), scored(river, quick("pretrained"))
    assert (scores["crps"][1:] < 0.8 * blind["crps"][1:]).all()
    assert scores["coverage"].between(0.82, 0.97).all()
    assert model.method.trust[2] > 0.8
    useless = archive.roll(issue_time=200).isel(member=0).sel(issue_time=slice("2008", None))
    assert (
        fit_forecaster(
            replace(river.case, observed=river.observed[-730:]), settings, weather=useless
        ).method.trust[2]
        < 0.2
    )


def test_a_gauge_up_the_river_adds_skill_and_may_fall_silent(river):
    """Half of the flow passed the other gauge a day before, and the weather does not explain that half."""
    rng = np.random.default_rng(1)
    above = pd.Series(rng.gamma(2, 1.5, len(river.discharge)), river.discharge.index).ewm(2).mean()
    below = river.discharge + above.shift(1).bfill()
    case = replace(river.case, observed=Observations.from_series(below / 2).within(river.train))
    model = fit_forecaster(
        case, ForecastSettings(folds=2, leads=1), upstream={"up": above, "new": above[-50:]}
    )
    hindcasts = (model.hindcast(river.forcing, below, YEARS, upstream=x) for x in ({"up": above}, {}))
    heard, silent = (score_by_lead(x, Observations.from_series(below), river.train, YEARS) for x in hindcasts)
    assert model.upstream == ["up"]
    assert heard["rmse"][0] < 0.85 * silent["rmse"][0]
    assert silent["skill_persistence"][0] > 0
    later = above.mask(above.index > DAY, 99.0)
    issued = [model.issue(river.forcing, below, DAY, upstream={"up": x}) for x in (above, later)]
    assert issued[0].equals(issued[1])


def test_a_saved_model_gives_the_same_forecast(river, informed):
    given = river.forcing, river.discharge, DAY, rain_of([3, 9])
    assert records.loads(records.dumps(informed), Forecaster).issue(*given).equals(informed.issue(*given))


def test_settings_of_a_network_choose_one_and_it_refuses_thresholds():
    assert ForecastSettings().model == ("pretrained",)
    assert (
        ForecastSettings(network={"epochs": 2}).model == ForecastSettings(baseflow={}).model == ("bs-former",)
    )
    with pytest.raises(ValueError, match="remove `thresholds`"):
        ForecastSettings(model="lstm", thresholds={"alert": 5})
