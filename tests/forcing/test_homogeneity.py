"""Invented centuries of weather, with and without planted changes."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from reconstruct.core.basin import Bands, Basin
from reconstruct.forcing.homogeneity import drift_note, flow_errors

TIME = pd.date_range("1901-01-01", "2019-12-31")
BASIN = Basin("A", 100, 45, 10, Bands(np.zeros(1), np.zeros((1, 2)), np.full((1, 3, 3), 1 / 9)))
TRAINED = 1985, 2004


def weather(factor=1.0, wet=0.35, seed=0, splices=()):
    """Rain whose mean is proportional to `factor`, whatever the share of `wet` days."""
    rng = np.random.default_rng(seed)
    pr = (rng.random(len(TIME)) < wet) * rng.gamma(0.8, 3.5, len(TIME)) / wet * factor
    values = {"pr": pr, "tas": rng.normal(8, 4, len(TIME))}
    changes = json.dumps([{"variable": "pr", "date": day} for day in splices])
    variables = {name: (("time", "band"), series[:, None]) for name, series in values.items()}
    return xr.Dataset(variables, {"time": TIME}, {"splices": changes})


def errors(forcing):
    return flow_errors(BASIN, forcing, forcing["pr"][:, 0].to_numpy() / 2, TRAINED)


def test_steady_weather_seldom_drifts():
    assert sum(drift_note(BASIN, weather(seed=seed), TRAINED) is not None for seed in range(20)) <= 3
    assert not errors(weather()).any()


@pytest.mark.parametrize("step", ["daily", "monthly"])
def test_drier_early_decades_widen_those_decades_by_their_effect_on_flow(step):
    forcing = weather(np.where(TIME.year < 1940, 0.8, 1))
    forcing = forcing if step == "daily" else forcing.resample(time="MS").mean()
    [drift], year = errors(forcing), forcing.indexes["time"].year
    # Half of the rain runs off, so flow changes by twice as much.
    assert drift[year < 1930].mean() == pytest.approx(-2 * np.log(0.8), rel=0.25)
    assert not drift[year > 1950].any()
    assert "precipitation differs by up to -2" in drift_note(BASIN, forcing, TRAINED)


def test_a_change_of_wet_days_is_found_at_the_same_total():
    forcing = weather(wet=np.where(TIME.year < 1950, 0.7, 0.35))
    assert errors(forcing)[0, TIME.year < 1940].min() > 0.1
    assert "the number of wet days differs by up to +" in drift_note(BASIN, forcing, TRAINED)


@pytest.mark.parametrize(("factor", "expected"), [(1, 0.1), (0.8, 0.45)])
def test_a_change_of_source_widens_its_far_side_and_counts_once(factor, expected):
    forcing = weather(np.where(TIME.year < 1979, factor, 1), splices=["2015-01-01", "1979-01-01"])
    drift, early, late = errors(forcing)
    np.testing.assert_allclose(early, expected * (TIME.year < 1979), rtol=0.2)
    np.testing.assert_allclose(late, 0.1 * (TIME.year >= 2015), rtol=0.02)
    assert np.hypot(drift, early)[TIME.year < 1979].mean() < 1.2 * expected


def test_later_forcing_leaves_earlier_errors_as_they_were():
    forcing = weather(np.where(TIME.year > 2004, 1.3, 1), splices=["1979-01-01"])
    whole, part = errors(forcing), errors(forcing.sel(time=slice("2013-06-30")))
    assert part[0, -1] > 0
    np.testing.assert_array_equal(part, whole[:, : part.shape[1]])


@pytest.mark.parametrize(
    "days", [slice("1901", "1950"), slice("2010-03", "2010-09"), slice("1985-03", "1987")]
)
def test_forcing_with_few_training_years_or_none_has_no_drift(days):
    assert not errors(weather(np.where(TIME.year < 1920, 0.5, 1)).sel(time=days)).any()
