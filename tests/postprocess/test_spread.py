import numpy as np
import pandas as pd
import pytest

from reconstruct.core.periods import Observations
from reconstruct.evaluation.intervals import coverage
from reconstruct.postprocess import glue
from reconstruct.postprocess.intervals import apply_interval, fit_interval

TIME = pd.date_range("1961-01-01", "2000-12-31")


def test_weighted_quantiles_agree_with_numpy():
    rng = np.random.default_rng(0)
    runs, weights = rng.random((23, 50)), rng.random(23)
    expected = np.quantile(runs, [0.05, 0.95], axis=0, weights=weights, method="inverted_cdf")
    np.testing.assert_array_equal(glue.weighted_quantiles(runs, weights, [0.05, 0.95]), expected)


def test_only_behavioural_runs_count_and_missing_members_stay_missing():
    selection = glue.select_weighted(np.array([0.9, 0.49, np.nan, 0.6]), np.random.default_rng(0))
    np.testing.assert_allclose(selection.weights, [0.6, 0.4])
    low, high, members = glue.spread(selection, np.arange(4.0)[selection.runs, None])
    assert (low, high) == (0, 3)
    np.testing.assert_array_equal(members[:, 0], [0, 3] + [np.nan] * 8)


def test_the_papers_draw_leaves_out_the_best_and_the_failures():
    scores, passes = np.linspace(0.4, 0.9, 30), np.arange(30) != 20
    drawn = [glue.select_like_paper(scores, passes, np.random.default_rng(k)).runs for k in range(30)]
    assert {len(runs) for runs in drawn} == {10}
    assert set(np.concatenate(drawn)) == set(range(6, 29)) - {20}


def held_out_band(sim, obs):
    train = TIME.year <= 1975
    state = fit_interval(sim[train], Observations.from_series(pd.Series(obs, TIME)[train]))
    return apply_interval(state, sim, TIME), ~train


def test_the_band_follows_errors_that_grow_with_flow_and_in_spring():
    rng = np.random.default_rng(0)
    sim = rng.lognormal(0, 1, len(TIME))
    obs = sim * rng.lognormal(0, 0.25 + 0.15 * np.sin(2 * np.pi * TIME.day_of_year.to_numpy() / 365))
    (lower, upper), test = held_out_band(sim, obs)
    for group in (sim < 0.5, sim > 3, TIME.month == 4, TIME.month == 10):
        at = test & group
        assert coverage(lower[at], upper[at], obs[at]) == pytest.approx(0.9, abs=0.04)


def test_dry_days_lie_inside_the_band_of_an_ephemeral_river():
    rng = np.random.default_rng(0)
    sim = rng.lognormal(-1, 2, len(TIME))
    obs = np.maximum(sim * rng.lognormal(0, 0.4, len(TIME)) - 0.3, 0)
    (lower, upper), _ = held_out_band(sim, obs)
    assert coverage(lower[obs == 0], upper[obs == 0], obs[obs == 0]) > 0.9
    assert lower.min() == 0


def test_a_river_that_never_flows_has_a_band_of_nothing():
    (lower, upper), _ = held_out_band(np.zeros(len(TIME)), np.zeros(len(TIME)))
    assert lower.max() == 0
    assert upper.max() < 1e-6
