import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.stats import pearsonr

from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations
from reconstruct.evaluation import intervals, metrics
from reconstruct.evaluation.climatology import anomaly_correlation, climatological_interval, day_of_year_mean
from reconstruct.evaluation.grade import USABLE, grade
from reconstruct.evaluation.ranking import compromise_distance, rating_index
from reconstruct.evaluation.table import interval_scores, series_scores

SIM, OBS = np.array([2.0, 2, 5, 7]), np.array([1.0, 3, 5, 11])


def test_scores_match_hand_computed_values():
    r = pearsonr(SIM, OBS).statistic
    expected = {
        "nse": 1 - 18 / 56,
        "kge": 1 - np.sqrt((r - 1) ** 2 + (np.sqrt(18 / 56) - 1) ** 2 + 0.2**2),
        "pbias": 20,
        "rsr": np.sqrt(18 / 56),
        "s_test": True,
        "r2": r**2,
        "rmse": np.sqrt(4.5),
        "mae": 1.5,
        "high_flow_bias": 100 * (7 / 11 - 1),
        "low_flow_bias": 0,
    }
    assert metrics.scores(SIM, OBS) == pytest.approx(expected)


@pytest.mark.parametrize("metric", metrics.METRICS.values())
def test_gaps_batches_and_labels_give_the_same_score(metric):
    expected = pytest.approx(metric(SIM, OBS))
    sim, obs = np.r_[SIM, np.nan, 99], np.r_[OBS, 50, np.nan]
    time = pd.date_range("2000-01-01", periods=6)
    assert metric(sim, obs) == expected
    assert metric(np.stack([2 * sim, sim]), obs)[1] == expected
    assert metric(pd.Series(sim, time), pd.Series(obs, time)[::-1][1:]) == expected
    labelled = xr.DataArray(np.stack([sim, 2 * sim], axis=1), {"time": time, "basin": ["a", "b"]})
    for observed in (xr.DataArray(obs, {"time": time})[::-1], pd.Series(obs, time)):
        assert metric(labelled, observed).sel(basin="a").item() == expected
    assert (
        metric(labelled.chunk(time=2), labelled[:, 0].copy(data=obs).drop_vars("basin")).values[0] == expected
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("obs", [[0.1, 0.1, 0.1], [np.nan] * 3, []])
def test_undefined_scores_are_nan_and_fail_the_s_test(obs):
    scores = metrics.scores(np.arange(len(obs)), obs)
    assert np.isnan([scores[name] for name in ("nse", "kge", "rsr", "r2")]).all()
    assert not scores["s_test"]


def test_each_limit_of_the_s_test_counts():
    obs = np.array([0.0, 0, 0, 40])
    assert metrics.s_test(obs + 2.4, obs)
    assert not metrics.s_test(obs + 2.6, obs)
    between = obs + np.array([1, -1, 1, -1]) * np.sqrt(0.495 * obs.var())
    assert metrics.nse(between, obs) > 0.5
    assert not metrics.s_test(between, obs)


def test_the_mean_flow_has_a_kge_of_one_minus_root_two():
    assert metrics.kge(np.full(4, 5.0), OBS) == pytest.approx(1 - np.sqrt(2))


def test_the_true_quantiles_have_the_best_interval_score():
    obs = np.random.default_rng(0).normal(size=20_000)
    narrow, true, wide = (intervals.interval_score(-z + 0 * obs, z + 0 * obs, obs) for z in (1.3, 1.645, 2))
    assert true < min(narrow, wide)
    assert intervals.relative_width([0, 0], [1, 3], [1, 5]) == 1


@pytest.fixture(scope="module")
def melt():
    time = pd.date_range("1981-01-01", "2000-12-31")
    rng = np.random.default_rng(0)
    cycle = pd.Series(10 + 8 * np.sin(2 * np.pi * time.day_of_year / 365.25), time)
    flow = cycle + rng.normal(size=20)[time.year - 1981] + rng.normal(size=len(time))
    return cycle, flow, Observations.from_series(flow[:"1990"]), Observations.from_series(flow["1991":])


def graded(sim, test, train):
    row = {"step": "daily", "period": "test", "series": "corrected"} | series_scores(sim, test, train)
    return row, grade(pd.DataFrame([row]))


def test_climatology_passes_the_s_test_and_gets_no_good_grade(melt):
    cycle, _, train, test = melt
    for sim in (day_of_year_mean(train, test), cycle["1991":].to_numpy()):
        row, given = graded(sim, test, train)
        assert row["s_test"]
        assert given not in USABLE
    assert graded(test.value + 0.3, test, train)[1] == "very good"
    assert graded(test.value[:100], test[:100], train)[1] == "untested"


def test_the_day_of_year_mean_agrees_with_pandas(melt):
    _, flow, train, test = melt
    march_on = flow[:"1990"][lambda x: x.index.month > 2]
    expected = march_on.groupby([march_on.index.month, march_on.index.day]).mean()
    np.testing.assert_allclose(day_of_year_mean(train, test)[59:365], expected)
    monthly = day_of_year_mean(train.monthly(), test.monthly())
    np.testing.assert_allclose(monthly[2:12], expected.groupby(level=0).mean())


def test_the_climatological_interval_has_no_skill_over_itself(melt):
    _, _, train, test = melt
    lower, upper = climatological_interval(train, train)
    scores = interval_scores(lower, lower, upper, train, train)
    assert scores["interval_skill"] == 0
    assert 0.89 < scores["coverage"] < 0.97
    assert np.isnan(climatological_interval(train[:30], test)[0][180])


def test_anomaly_correlation_sees_wet_years_and_not_the_seasons(melt):
    _, _, train, test = melt
    assert anomaly_correlation(3 * test.value + 1, test) == pytest.approx(1)
    gappy = test[(test.years % 2 == 0) | (np.arange(len(test)) % 365 > 60)]
    assert np.isnan(anomaly_correlation(day_of_year_mean(train, gappy), gappy))
    assert np.isnan(anomaly_correlation(test.value[:730], test[:730]))


TABLE = pd.DataFrame({"nse": [0.9, 0.6, 0.5], "r2": [0.9, 0.7, 0.7], "pbias": [-9, 4, 10]}, index=list("abc"))


def test_the_rating_index_ranks_bias_by_size_and_shares_ties():
    np.testing.assert_allclose(rating_index(TABLE), [1 - 4 / 9, 1 - 5 / 9, 1 - 8 / 9])


def test_percent_or_fraction_gives_the_same_distance():
    distance = compromise_distance(TABLE)
    pd.testing.assert_series_equal(distance, compromise_distance(TABLE.assign(pbias=TABLE["pbias"] / 100)))
    assert distance.idxmin() == "a"


def test_a_failed_candidate_ranks_last_and_an_unknown_score_is_refused():
    failed = TABLE.reindex(list("abcd"))
    assert rating_index(failed).idxmin() == "d"
    assert compromise_distance(failed)["d"] == 3
    with pytest.raises(InputError, match="cost"):
        rating_index(TABLE.assign(cost=1))


def test_a_series_little_better_than_the_observed_mean_is_poor_whatever_it_beats():
    row = {"period": "test", "series": "corrected", "step": "daily", "count": 366, "s_test": False}
    rows = [row | {"nse": value, "climatology_skill": 0.4} for value in (-0.8, 0.1, 0.4)]
    assert [grade(pd.DataFrame([scored])) for scored in rows] == ["poor", "poor", "fair"]
