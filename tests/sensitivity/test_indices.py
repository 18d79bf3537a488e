import numpy as np
import pytest

from reconstruct.core.errors import InputError
from reconstruct.core.simulator import Parameter, ParameterSpace
from reconstruct.sensitivity.indices import morris, sobol

SPACE = ParameterSpace({name: Parameter(-np.pi, np.pi, 0) for name in ("x1", "x2", "x3", "idle")})


def ishigami(sets):
    x1, x2, x3, _ = sets.T
    return np.sin(x1) + 7 * np.sin(x2) ** 2 + 0.1 * x3**4 * np.sin(x1)


def test_sobols_intervals_hold_the_known_indices_of_ishigamis_function():
    first, second, pair = (1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0.01 * np.pi**8 * (1 / 18 - 1 / 50)
    known = {"first_order": [first, second, 0, 0], "total": [first + pair, second, pair, 0]}
    table = sobol(ishigami, SPACE, np.random.default_rng(0), 2048).loc["response"]
    for name, variances in known.items():
        shares = np.array(variances) / (first + second + pair)
        np.testing.assert_allclose(table[name], shares, atol=0.02)
        assert ((table[f"{name}_lower"] <= shares) & (shares <= table[f"{name}_upper"])).all()
        assert (table[f"{name}_upper"] - table[f"{name}_lower"]).max() < 0.16


def test_morris_tells_linear_effects_from_interactions_on_each_parameters_scale():
    space = ParameterSpace(SPACE.parameters | {"rate": Parameter(0.01, 10, 1, log=True)})

    def output(sets):
        return -2 * sets[:, 0] + sets[:, 1] * sets[:, 2] + np.log10(sets[:, 4])

    table = morris(output, space, np.random.default_rng(0)).loc["response"]
    linear = table.loc[["x1", "idle", "rate"]]
    np.testing.assert_allclose(linear["mu"], [-4 * np.pi, 0, 3], atol=1e-9)
    np.testing.assert_allclose(linear["sigma"], 0, atol=1e-9)
    # The effect of x2 is its range times x3, whose eight levels lie 4/7 of pi from zero on average.
    assert table.loc["x2", "mu_star_lower"] < 2 * np.pi * 4 * np.pi / 7 < table.loc["x2", "mu_star_upper"]
    assert table.loc["x2", "sigma"] > 5 * abs(table.loc["x2", "mu"])


@pytest.mark.parametrize(("method", "measure"), [(sobol, "total"), (morris, "mu_star")])
def test_failed_runs_are_left_out_and_a_seed_gives_the_same_table(method, measure):
    def output(sets):
        return np.column_stack([np.where(sets[:, 2] > 3, np.nan, sets[:, 0]), np.ones(len(sets))])

    table, again = (method(output, SPACE, np.random.default_rng(1), 64, ["x1", "flat"]) for _ in range(2))
    assert table.equals(again)
    assert (table.loc["x1", measure] > 0.5).tolist() == [True, False, False, False]
    assert not (table.loc["flat", measure] > 0).any()
    with pytest.raises(InputError, match="no finite output"):
        method(lambda sets: sets[:, 0] * np.nan, SPACE, np.random.default_rng(1), 64)
