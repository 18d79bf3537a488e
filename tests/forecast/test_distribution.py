"""Forecast distributions and their scores, against SciPy's distributions and closed forms."""

import numpy as np
import pytest
from scipy import stats

from reconstruct.evaluation.probabilistic import crps, reliability, share_below
from reconstruct.forecast import distribution
from reconstruct.forecast.distribution import DEVIATES, FLOOR
from reconstruct.forecast.scores import SCORED_LEVELS

LEVELS = np.array(SCORED_LEVELS)


def test_quantiles_and_chances_are_those_of_a_lognormal_beyond_the_stored_range_too():
    held, truth = 0.4 + 0.7 * DEVIATES, stats.lognorm(0.7, -FLOOR, np.exp(0.4))
    levels, flows = np.array([0.001, 0.3, 0.5, 0.999]), np.array([0.1, 2, 40])
    np.testing.assert_allclose(distribution.quantiles_at(held, levels), truth.ppf(levels))
    np.testing.assert_allclose(distribution.chance_above(held, flows), truth.sf(flows))


def test_a_mixture_has_the_weighted_mean_of_its_members_probabilities():
    rng = np.random.default_rng(0)
    centres, weights = rng.normal(0, 0.5, 20), rng.dirichlet(np.ones(20))
    mixed = distribution.mixture(centres[:, None] + 0.4 * DEVIATES, weights)
    # Each member is known by eleven quantiles, so the pooled ones are right to about a hundredth.
    np.testing.assert_allclose(
        stats.norm(centres, 0.4).cdf(mixed[:, None]) @ weights, stats.norm.cdf(DEVIATES), atol=0.012
    )


def test_equal_members_and_one_without_weight_leave_a_distribution_as_it_is():
    members = np.stack([DEVIATES, DEVIATES, np.full(11, np.nan), DEVIATES + 5])
    np.testing.assert_allclose(distribution.mixture(members, np.array([0.5, 0.5, 0, 0])), DEVIATES, atol=1e-6)


@pytest.mark.parametrize("centre", [0, np.log(FLOOR)], ids=["flowing", "often dry"])
def test_calibration_mends_a_forecast_that_is_too_narrow_and_too_low(centre):
    obs = distribution.flow_of(np.random.default_rng(0).normal(centre, 1, (20_000, 1)))
    forecast = np.tile(centre - 0.2 + 0.6 * DEVIATES, (len(obs), 1, 1))
    mended = distribution.calibrated(forecast, distribution.fit_calibration(forecast, obs), np.zeros(1))
    before, after = (
        reliability(share_below(distribution.quantiles_at(x[:, 0], LEVELS), LEVELS, obs[:, 0]), LEVELS)
        for x in (forecast, mended)
    )
    assert before < 0.9
    assert after > 0.985


def test_crps_agrees_with_the_closed_form_of_a_normal_and_skips_missing_days():
    obs = np.random.default_rng(0).normal(0, 1.3, 5000)
    exact = obs * (2 * stats.norm.cdf(obs) - 1) + 2 * stats.norm.pdf(obs) - 1 / np.sqrt(np.pi)
    quantiles = np.tile(stats.norm.ppf(LEVELS), (5001, 1))
    assert crps(quantiles, LEVELS, np.r_[obs, np.nan]) == pytest.approx(exact.mean(), rel=0.005)
