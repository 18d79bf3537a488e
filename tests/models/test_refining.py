"""The regression that ends fine-tuning, on flow that a shipped network itself gives for an invented basin."""

import numpy as np
import pytest

from reconstruct.evaluation.metrics import nse
from reconstruct.models.pretrained import inputs
from reconstruct.models.pretrained.network import RunoffModule, simulate
from reconstruct.models.pretrained.refining import Periods, refined
from reconstruct.models.pretrained.running import standardised
from reconstruct.models.pretrained.weights import open_weights

TRAINED = 3000


@pytest.fixture(scope="module")
def network(make_case):
    case, weights = make_case()[0], open_weights()
    series, water = standardised(inputs.daily_inputs(case.basin, case.forcing), weights.series, None, None)
    runoff = {name: values.astype(np.float32) for name, values in weights.networks[0].runoff.items()}
    return runoff, np.zeros(sum(RunoffModule.of(runoff).adapted), np.float32), series, water


def after_refining(network, flow, step=1):
    runoff, adaptation, series, water = network
    means = flow[:TRAINED].reshape(-1, step).mean(axis=1).astype(np.float32)
    periods = Periods(series[:TRAINED], water[:TRAINED], np.full(len(means), step), means)
    return simulate(refined(runoff, adaptation, periods), adaptation, series, water)


@pytest.mark.parametrize(("step", "error_left"), [(1, 0.2), (30, 0.5)])
def test_planted_shares_are_found_and_hold_on_later_days(network, step, error_left):
    runoff, *rest = network
    planted = runoff["shares.bias"] + np.random.default_rng(0).normal(0, 0.4, len(runoff["shares.bias"]))
    flow = simulate(runoff | {"shares.bias": planted.astype(np.float32)}, *rest)
    both = simulate(*network), after_refining(network, flow, step)
    before, after = (1 - nse(sim[TRAINED:], flow[TRAINED:]) for sim in both)
    assert after < error_left * before


def test_noise_is_not_learnt(network):
    flow = simulate(*network)
    noisy = flow * np.random.default_rng(0).lognormal(-0.045, 0.3, len(flow))
    assert nse(after_refining(network, noisy), flow) > 0.99


def test_an_exact_match_stays(network):
    flow = simulate(*network)
    np.testing.assert_allclose(after_refining(network, flow), flow, rtol=1e-3)


def test_a_river_that_never_flows_gives_less_flow_and_no_fault(network):
    before = simulate(*network)
    after = after_refining(network, 0 * before)
    assert after.min() >= 0
    assert after.mean() < before.mean()
