import numpy as np
import pytest

from reconstruct.core.errors import InputError
from reconstruct.core.simulator import Parameter, ParameterSpace
from reconstruct.models.hbv.simulator import HBV
from reconstruct.sensitivity.factorial import factorial
from reconstruct.sensitivity.problem import screen
from reconstruct.sensitivity.responses import flow_responses, seasonal_responses
from reconstruct.sensitivity.screening import lh_oat
from reconstruct.sensitivity.settings import Response, SensitivitySettings

SPACE = ParameterSpace({name: Parameter(-1, 1, 0) for name in "abcd"})
RANGES = dict.fromkeys("abc", (-1, 1))


def test_a_dummy_parameter_ranks_last_and_is_not_sampled(made):
    # The basin has no ice, so the ice melt factor does nothing.
    hbv = HBV(made.basin, made.forcing, free=["CFGlacier", *made.hbv.space.names], splits=(), spin_up_years=1)
    screened = screen(hbv, made.observed, SensitivitySettings(sampled=3), 0)
    assert screened.ranks.loc["CFGlacier", ["effect", "rank", "rank_lower"]].tolist() == [0, 5, 5]
    held = screened.ranks.index[3]
    assert screened.sampled == [n for n in hbv.space.names if n not in (held, "CFGlacier")]
    assert screened.base[hbv.space.names.index(held)] == pytest.approx(made.truth[held], rel=0.2)


def test_effects_match_the_formula_and_near_ties_share_their_rank_intervals():
    def output(sets):
        return np.exp(sets[:, 0]) * (3 + sets[:, 1]) * (3 - sets[:, 2])

    table = lh_oat(output, SPACE, np.random.default_rng(0))
    assert table.loc["a", "effect"] == pytest.approx(100 * 2 * np.tanh(0.05) / 0.05)
    assert table[["rank_lower", "rank_upper"]].to_numpy().tolist() == [[1, 1], [2, 3], [2, 3], [4, 4]]


def test_an_additive_function_shows_no_interaction():
    design = factorial(lambda x: 2 * x[:, 0] + x[:, 1] ** 2 + np.exp(x[:, 2]), SPACE, SPACE.default, RANGES)
    terms = design.terms.loc["response"]
    assert terms.loc[["a", "b", "c"], "share"].sum() == pytest.approx(1)
    assert terms.drop(["a", "b", "c"])["share"].max() < 1e-20
    assert (terms.loc["a", "effect"], terms.loc["b", "curvature"]) == pytest.approx((4, -1))


def test_interactions_get_their_known_shares_which_sum_to_one():
    def output(sets):
        a, b, c, d = sets.T
        return a + 3 * b * c + a * b * c * d

    terms = factorial(output, SPACE, np.ones(4), RANGES).terms.loc["response"]
    variances = {"a": 2 / 3, "b x c": 4, "higher order": 8 / 27}
    for name, variance in variances.items():
        assert terms.loc[name, "share"] == pytest.approx(variance / sum(variances.values()))
    assert terms["share"].sum() == pytest.approx(1)
    assert terms.loc["b x c", "effect"] == pytest.approx(6)
    with pytest.raises(InputError, match="not a sampled parameter"):
        factorial(output, SPACE, np.ones(4), {"e": (0, 1)})


def test_the_flood_season_follows_the_gauge_and_users_may_name_responses(made):
    responses = seasonal_responses(made.observed)
    assert 3 in responses["flood season"].months
    assert 8 in responses["outside the flood season"].months
    sets = made.hbv.space.default[None]
    values = flow_responses(made.hbv, responses | {"peak": Response(statistic="maximum", months=(5,))})(sets)
    flood, rest, year, peak = values[0]
    assert flood > year > rest
    assert peak == made.hbv(sets)[0, made.hbv.time.month == 5].max()
