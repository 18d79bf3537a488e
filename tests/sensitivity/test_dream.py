from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from scipy import stats
from scipy.signal import lfilter

from reconstruct.core.errors import InputError
from reconstruct.core.records import dumps, loads
from reconstruct.core.simulator import Parameter, ParameterSpace
from reconstruct.sensitivity.chains import NotConvergedError
from reconstruct.sensitivity.dream import DreamState, dream
from reconstruct.sensitivity.likelihood import Likelihood
from reconstruct.sensitivity.predictive import (
    interval_scores,
    prediction_intervals,
    residual_checks,
    residuals,
)
from reconstruct.sensitivity.problem import Subset
from reconstruct.sensitivity.settings import Errors, Sampler


def cube(dimensions, half_width):
    return ParameterSpace({f"x{k}": Parameter(-half_width, half_width, 0) for k in range(dimensions)})


def bowl(sets):
    return -0.5 * (sets**2).sum(axis=1)


def test_a_correlated_ten_dimensional_gaussian_is_recovered():
    scale, mean = np.sqrt(np.arange(1, 11)), np.arange(10.0)
    covariance = (0.5 + 0.5 * np.eye(10)) * np.outer(scale, scale)
    chains = dream(stats.multivariate_normal(mean, covariance).logpdf, cube(10, 50), 0, Sampler(r_hat=1.02))
    sets = chains.sets()
    # Four standard errors, at the effective sample size that is asserted.
    assert chains.diagnostics["ess"].min() > 1000
    np.testing.assert_allclose((sets.mean(axis=0) - mean) / scale, 0, atol=0.13)
    np.testing.assert_allclose(sets.std(axis=0), scale, rtol=0.09)
    np.testing.assert_allclose(np.corrcoef(sets.T), 0.5 + 0.5 * np.eye(10), atol=0.1)


def test_two_distant_peaks_get_their_right_shares():
    def peaks(sets):
        return np.logaddexp(np.log(1 / 3) + bowl(sets + 5), np.log(2 / 3) + bowl(sets - 5))

    sets = dream(peaks, cube(5, 20)).sets()
    upper = sets[:, 0] > 0
    assert upper.mean() == pytest.approx(2 / 3, abs=0.05)
    np.testing.assert_allclose(sets[upper].std(axis=0), 1, atol=0.1)
    np.testing.assert_allclose(sets[~upper].mean(axis=0), -5, atol=0.2)


def test_the_prior_is_uniform_on_each_scale_and_impossible_sets_are_avoided():
    space = ParameterSpace({"a": Parameter(0, 2, 1), "k": Parameter(0.01, 100, 1, log=True)})
    a, k = dream(lambda sets: np.where(sets[:, 0] < 1, 0.0, np.nan), space).sets().T
    np.testing.assert_allclose(np.quantile(a, [0.1, 0.5, 1]), [0.1, 0.5, 1], atol=0.05)
    np.testing.assert_allclose(np.quantile(np.log10(k), [0.1, 0.5, 0.9]), [-1.6, 0, 1.6], atol=0.2)
    with pytest.raises(InputError, match="no starting parameter set"):
        dream(lambda sets: sets[:, 0] * np.nan, space)


def test_a_stopped_run_is_no_posterior_and_resumes_to_the_same_draws():
    saved, batches = [], set()

    def counted(sets):
        batches.add(len(sets))
        return bowl(sets)

    whole = dream(counted, cube(2, 10), checkpoint=lambda state: saved.append(dumps(state)))
    assert batches == {32}
    for state in (saved[3], saved[12], saved[-2], saved[-1]):
        np.testing.assert_array_equal(
            dream(bowl, cube(2, 10), resume=loads(state, DreamState)).draws, whole.draws
        )
    short = dream(bowl, cube(2, 10), sampler=Sampler(max_generations=40))
    assert set(short.to_datatree().children) == {"warmup_posterior", "warmup_sample_stats"}
    with pytest.raises(NotConvergedError, match="max_generations"):
        short.summary()


def test_saved_chains_have_the_layout_of_arviz(tmp_path):
    chains = dream(bowl, cube(2, 10))
    chains.to_datatree().to_netcdf(tmp_path / "posterior.nc", engine="h5netcdf")
    with xr.open_datatree(tmp_path / "posterior.nc", engine="h5netcdf") as tree:
        assert tree["posterior"]["x0"].dims == ("chain", "draw")
        np.testing.assert_array_equal(tree["posterior"]["x1"], chains.draws[..., 1])
        np.testing.assert_allclose(tree["sample_stats"]["lp"][0], bowl(chains.draws[0]))


@pytest.mark.parametrize("step", ["daily", "monthly"])
def test_the_likelihood_is_the_multivariate_normal_density_with_its_jacobian(made, step):
    observed = made.observed[:200] if step == "daily" else made.observed.monthly()
    steps = np.flatnonzero(np.arange(len(observed)) % 11 > 2)
    observed = observed[steps]
    likelihood = Likelihood(made.hbv, observed)
    sets = likelihood.space.from_unit(np.random.default_rng(0).random((35, 6)))
    sets[:3, 4:] = [[0, 0.5], [1, 0], [0.0009, 0.99]]
    expected = []
    for sim, (exponent, phi) in zip(made.hbv(sets[:, :4]), sets[:, 4:], strict=True):
        obs, sim = (
            x + 0.05 * observed.value.mean() for x in (observed.value, observed.means_of(sim, made.hbv.time))
        )
        errors = stats.boxcox(obs, exponent) - stats.boxcox(sim.astype(float), exponent)
        shape = phi ** np.abs(steps[:, None] - steps) / (1 - phi**2)
        variance = errors @ np.linalg.solve(shape, errors) / len(errors)
        density = stats.multivariate_normal(cov=variance * shape).logpdf(errors)
        expected.append(density + (exponent - 1) * np.log(obs).sum())
    # They differ by a constant, and by float32 rounding.
    assert np.ptp(likelihood(sets) - expected) < 0.005


def test_known_hbv_parameters_and_lambda_are_recovered(made):
    likelihood = Likelihood(made.hbv, made.observed)
    chains = dream(likelihood, likelihood.space)
    for name, row in chains.summary().iterrows():
        assert abs(row["mean"] - made.truth[name]) < 3 * row["std"]
        assert row["std"] < 0.15 * made.truth[name]
    bands = prediction_intervals(likelihood, chains, made.hbv, made.observed, np.random.default_rng(0))
    scores = interval_scores(bands, made.observed.to_series())
    assert scores["total_coverage"] == pytest.approx(0.9, abs=0.025)
    assert scores["parameter_coverage"] < 0.3
    checks = residual_checks(residuals(likelihood, chains))
    assert checks.loc["raw", "size_with_flow"] > 0.3
    assert checks.loc["transformed", "lag_one"] > 0.5
    assert checks.loc["innovation"].abs().max() < 0.3


def test_errors_that_persist_for_months_leave_the_volume_and_the_band_right(made):
    drift = lfilter([0.05], [1, -0.99], np.random.default_rng(1).normal(size=len(made.observed)))
    flow = made.hbv(np.array([list(made.truth.values())[:4]]))[0] * np.exp(drift - drift.mean())
    observed = replace(made.observed, value=flow)
    likelihood = Likelihood(made.hbv, observed)
    chains = dream(likelihood, likelihood.space)
    bands = prediction_intervals(likelihood, chains, made.hbv, observed, np.random.default_rng(0))
    scores = interval_scores(bands, observed.to_series())
    assert abs(scores["pbias"]) < 10
    assert scores["total_coverage"] == pytest.approx(0.9, abs=0.04)


def test_a_simulators_other_knowledge_counts_against_a_set_through_a_subset(made):
    class Doubtful(Subset):
        def with_misfit(self, parameters):
            return self(parameters), np.array([0, 0.15])

    names, sets = made.hbv.space.names, np.array([[200, 0.3, 0.5]] * 2)
    doubtful = Subset(Doubtful(made.hbv, names, made.hbv.space.default), ["FC"], made.hbv.space.default)
    plausible, implausible = Likelihood(doubtful, made.observed)(sets)
    assert plausible - implausible == pytest.approx(len(made.observed) / 2 * np.log(2))


def test_fixed_error_parameters_are_not_sampled_and_poor_records_are_refused(made):
    plain = Likelihood(made.hbv, made.observed, Errors(box_cox=1, autocorrelation=0))
    sets = made.hbv.space.default[None]
    squares = ((made.hbv(sets)[0] - made.observed.value) ** 2).sum()
    assert plain.space.names == made.hbv.space.names
    assert plain(sets) == pytest.approx(-len(made.observed) / 2 * np.log(squares))
    with pytest.raises(InputError, match="12 or more"):
        Likelihood(made.hbv, made.observed[:5])
