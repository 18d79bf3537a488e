import numpy as np
import pandas as pd
import pytest

from reconstruct.core.periods import Observations
from reconstruct.core.simulator import Parameter, ParameterSpace
from reconstruct.models.hbv.simulator import HBV
from reconstruct.sensitivity.analysis import analyse
from reconstruct.sensitivity.chains import Chains
from reconstruct.sensitivity.confounding import confounded, posterior_ranges
from reconstruct.sensitivity.problem import Inference, screen
from reconstruct.sensitivity.settings import SensitivitySettings


class Waves:
    """An invented simulator, in which `gain` and `scale` act only as their product."""

    space = ParameterSpace(
        {name: Parameter(0.2, 5, 1, log=True) for name in ("gain", "scale")}
        | {name: Parameter(0, 0.5, 0.2) for name in ("slow", "fast")}
    )
    time = pd.date_range("2001", periods=365)

    def __call__(self, sets):
        gain, scale, slow, fast = sets.T[..., None]
        days = np.arange(365)
        return gain * scale * (2 + slow * np.sin(days / 58) + fast * np.sin(days) / 2)


OBSERVED = Observations.from_series(pd.Series(Waves()(np.array([[2, 0.5, 0.2, 0.3]]))[0], Waves.time))


def chains(slow):
    """Draws along the ridge on which the product is 1, to within 1%."""
    rng = np.random.default_rng(0)
    gain, (product, first, second) = np.exp(rng.uniform(-1, 1, 4000)), rng.normal(0, 0.01, (3, 4000))
    draws = np.column_stack([gain, np.exp(product) / gain, slow + first, 0.3 + second])
    density = -(product**2 + first**2 + second**2)
    return Chains(Waves.space.names, draws.reshape(4, -1, 4), density.reshape(4, -1), 1000, True)


def test_a_sum_of_others_is_found_with_those_alone_and_an_idle_parameter_is_not():
    a, b, c, noise = np.random.default_rng(0).normal(size=(4, 500))
    columns = {"idle": 0 * a, "a": a, "b": b, "c": 1e6 * c, "sum": a - c + noise / 9, "like": b + noise / 2}
    assert confounded(pd.DataFrame(columns)) == {"sum": ["a", "c"]}


def test_of_two_that_act_as_one_the_less_sensitive_gives_its_place_to_the_next():
    screening = screen(Waves(), OBSERVED, SensitivitySettings(sampled=2), 0)
    first, second = screening.ranks.index[:2]
    assert screening.passed_over == {second: [first]}
    assert screening.sampled == [first, "slow"]
    named = screen(Waves(), OBSERVED, SensitivitySettings(sampled=2, factors=(second,)), 0)
    assert named.sampled == [second, "slow"]


def test_hbvs_threshold_and_temperature_correction_are_not_both_sampled(made):
    hbv = HBV(made.basin, made.forcing, free=["TT", "TCORR", "FC", "TTI"], splits=(), spin_up_years=1)
    screening = screen(hbv, made.observed, SensitivitySettings(sampled=3, points=32), 0)
    assert screening.passed_over == {"TT": ["TCORR"]}


def test_a_factor_on_a_ridge_ranges_only_as_far_as_it_can_without_its_partner():
    draws = chains(0.2).sets()
    ranges, partners = posterior_ranges(Waves.space, draws, np.array([2, 0.5, 0.2, 0.3]), Waves.space.names)
    assert partners == {"scale": ["gain"]}
    assert ranges["gain"] == pytest.approx(2 * np.exp([-0.0196, 0.0196]), rel=2e-3)
    assert ranges["slow"] == pytest.approx(np.quantile(draws[:, 2], [0.025, 0.975]))


@pytest.mark.parametrize(("other_slow", "disjoint"), [(0.23, []), (0.25, ["slow"])])
def test_a_ridge_is_not_crossed_and_disjoint_posteriors_are_pointed_out(other_slow, disjoint):
    settings = SensitivitySettings(methods=["dream"], errors={"box_cox": 0.5, "autocorrelation": 0})
    screening = screen(Waves(), OBSERVED, settings, 0)
    runs = {"box-cox": chains(0.2), "untransformed": chains(other_slow)}
    results = analyse(
        Inference(lambda period: Waves(), OBSERVED, screening, 0), runs, settings, OBSERVED[:0], 1
    )
    first, second = screening.ranks.index[:2]
    assert results.factorial.runs.index.names == [first, "slow", "fast"]
    tables = results.tables()
    assert tables["ranks"]["confounded_with"].tolist() == ["", first, "", ""]
    assert list(tables["parameters"].query("disjoint").index.unique("parameter")) == disjoint
    assert [name for name in (second, "slow") if name in " ".join(results.notes())] == [second, *disjoint]
