from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from reconstruct.calibration.sufi2 import next_ranges, sufi2, sufi2_search, t_statistics
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations
from reconstruct.core.simulator import Parameter, ParameterSpace


class Wave:
    """A simulator whose third parameter does nothing."""

    space = ParameterSpace(
        {"level": Parameter(1, 9, 5), "swing": Parameter(0, 1, 0), "idle": Parameter(0, 1, 0)}
    )
    time = pd.date_range("2000", periods=366)

    def __call__(self, sets):
        return sets[:, :1] + sets[:, 1:2] * np.sin(np.arange(366) / 20)


def observed(step="daily"):
    flow = pd.Series(Wave()(np.array([[2.5, 0.8, 0]]))[0], Wave.time)
    return Observations.from_series(flow.resample("MS").mean() if step == "monthly" else flow, step)


@pytest.mark.parametrize("step", ["daily", "monthly"])
def test_ranges_close_in_on_known_parameters(step):
    fit = sufi2(Wave(), observed(step), np.random.default_rng(0), rounds=5, runs=200)
    table = fit.parameters
    assert table["best"].iloc[:2].tolist() == pytest.approx([2.5, 0.8], abs=0.05)
    assert table.loc["level", "lower"] < 2.5 < table.loc["level", "upper"] < 4
    assert table.loc["level", "p_value"] < 1e-6 < 0.01 < table.loc["idle", "p_value"]
    assert fit.rounds["r_factor"].is_monotonic_decreasing
    assert fit.rounds["p_factor"].iloc[-1] > 0.9
    assert fit.rounds["nse"].max() > 0.99


def test_p_and_r_factors_are_those_of_the_band():
    fit = sufi2(Wave(), observed(), np.random.default_rng(0), rounds=1, runs=50)
    low, high, obs = fit.band["lower"], fit.band["upper"], observed().value
    assert fit.rounds.loc[1, "p_factor"] == pytest.approx(((low <= obs) & (obs <= high)).mean())
    assert fit.rounds.loc[1, "r_factor"] == pytest.approx((high - low).mean() / obs.std())


def noisy(spread):
    record = observed()
    return replace(record, value=record.value + np.random.default_rng(0).normal(0, spread, len(record)))


def test_the_narrowest_ranges_that_bracket_the_observations_are_returned_with_the_best_set_of_all():
    record = noisy(0.4)
    fit = sufi2(Wave(), record, np.random.default_rng(0), rounds=7, runs=100)
    (number,) = fit.rounds.index[fit.rounds["returned"]]
    assert fit.brackets
    assert fit.rounds.loc[7, "p_factor"] < 0.3
    assert 1 < number == fit.rounds.index[fit.rounds["p_factor"] >= 0.7][-1]
    assert fit.scores.loc["calibration", "nse"] == pytest.approx(fit.rounds["nse"].max())
    best, lower, upper = fit.parameters[["best", "lower", "upper"]].to_numpy().T
    assert ((lower <= best) & (best <= upper)).all()
    flows = Wave()(np.random.default_rng(1).uniform(lower, upper, (2000, 3)))
    low, high = np.quantile(flows, [0.025, 0.975], axis=0)
    assert ((low <= record.value) & (record.value <= high)).mean() > 0.7


def test_where_no_ranges_bracket_the_observations_those_that_hold_the_most_are_returned():
    fit = sufi2(Wave(), noisy(20), np.random.default_rng(0), runs=50)
    assert not fit.brackets
    assert fit.scores.loc["calibration", "p_factor"] == fit.rounds["p_factor"].max() < 0.3


def test_a_monthly_band_is_that_of_the_runs_monthly_means():
    months = observed("monthly")
    fit = sufi2(Wave(), months[:8], np.random.default_rng(0), rounds=1, runs=50, validation=months[8:])
    means = months[8:].means_of(Wave()(fit.runs[Wave.space.names].to_numpy()), Wave.time)
    np.testing.assert_allclose(fit.compared.loc["validation", "upper"], np.quantile(means, 0.975, axis=0))


def test_new_ranges_follow_the_published_equations():
    points = np.random.default_rng(1).uniform(0.3, 0.7, (12, 2))
    costs = ((points - 0.45) ** 2).sum(axis=1)
    jacobian = np.array(
        [(costs[i] - costs[j]) / (points[i] - points[j]) for i, j in combinations(range(12), 2)]
    )
    half = stats.t.ppf(0.975, 10) * np.sqrt(np.diag(costs.var(ddof=1) * np.linalg.inv(jacobian.T @ jacobian)))
    low, high = points[costs.argmin()] - half, points[costs.argmin()] + half
    margin = np.maximum(low - 0.3, 0.7 - high) / 2
    ranges = next_ranges(points, costs, np.array([[0.3, 0.3], [0.7, 0.7]]))
    np.testing.assert_allclose(ranges, [low - margin, high + margin])


def test_t_statistics_agree_with_scipy():
    x, noise = np.random.default_rng(0).random((2, 30))
    line = stats.linregress(x, x / 2 + noise)
    t, p = t_statistics(x[:, None], x / 2 + noise)
    assert (t[0], p[0]) == pytest.approx((line.slope / line.stderr, line.pvalue))


def test_failed_runs_never_win_and_too_few_runs_are_refused():
    def cost(sets):
        return np.where(sets[:, 0] > 6, np.nan, (sets[:, 0] - 5) ** 2)

    assert sufi2_search(cost, Wave.space, np.random.default_rng(0), 400)[0][0, 0] == pytest.approx(
        5, abs=0.05
    )
    with pytest.raises(InputError, match="at least 5 runs"):
        sufi2_search(cost, Wave.space, np.random.default_rng(0), 16)
