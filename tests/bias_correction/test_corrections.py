import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from reconstruct.bias_correction.chain import chain_from
from reconstruct.bias_correction.intensity import LocalIntensity, Power
from reconstruct.bias_correction.mapping import GammaMapping, QuantileMapping
from reconstruct.bias_correction.scaling import LinearScaling
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations, period_bounds
from reconstruct.core.records import dumps, plain

TIME = pd.date_range("1991-01-01", "2000-12-31")
EVERY = [
    GammaMapping(),
    GammaMapping(method="likelihood", by_month=True),
    QuantileMapping(),
    QuantileMapping(by_month=True),
    LocalIntensity(),
    Power(),
    LinearScaling(),
    LinearScaling(smooth=False, shrink=0),
    chain_from("default"),
    chain_from("paper"),
]
every = pytest.mark.parametrize("correction", EVERY, ids=range(len(EVERY)))


def days(count):
    return pd.date_range(TIME[0], periods=count)


def corrected(correction, sim, obs, values=None, paired=True):
    observed = Observations.from_series(pd.Series(obs, days(len(obs))))
    state = correction.restore(plain(dumps(correction.fit(sim, days(len(sim)), observed, paired=paired))))
    values = sim if values is None else np.array(values, float)
    return correction.apply(state, values, days(values.shape[-1]))


def flow(seed=0, shape=2.0):
    return np.random.default_rng(seed).gamma(shape, 2, len(TIME))


def month_means(values):
    return pd.Series(values, TIME).groupby(TIME.month).mean()


@pytest.mark.parametrize("method", ["moments", "likelihood"])
def test_gamma_mapping_doubles_a_value_below_the_sample(method):
    sim = 0.1 + np.random.default_rng(0).gamma(0.8, 5, 2000)
    assert corrected(GammaMapping(method=method), sim, 2 * sim, [0.01]) == pytest.approx(0.02, rel=1e-3)


def test_gamma_mapping_agrees_with_scipy():
    sim, obs, values = flow(0, 4), flow(1, 1.5), np.linspace(2, 25, 30)
    model, observed = (stats.gamma(*stats.gamma.fit(sample, floc=0)) for sample in (sim, obs))
    mapped = corrected(GammaMapping(method="likelihood"), sim, obs, values)
    np.testing.assert_allclose(mapped, observed.ppf(model.cdf(values)), rtol=1e-3)


def test_quantile_mapping_skips_and_keeps_missing_values():
    sim = np.arange(1.0, 101)
    for paired in (True, False):
        mapped = corrected(QuantileMapping(), sim, np.r_[2 * sim, np.nan], [50, np.nan, 100], paired)
        np.testing.assert_allclose(mapped, [100, np.nan, 200])


def test_additive_corrections_carry_the_offset_beyond_the_sample():
    sim = np.arange(31.0)
    for correction in (QuantileMapping(additive=True), LinearScaling(additive=True)):
        np.testing.assert_allclose(corrected(correction, sim, sim + 2, [-10, 45]), [-8, 47])


@every
@pytest.mark.parametrize("trickle", [0, 1e-9])
def test_a_july_that_is_dry_in_the_model_stays_finite(correction, trickle):
    sim = np.where(TIME.month == 7, trickle * flow(1), flow())
    mapped = corrected(correction, sim, np.where(TIME.month == 7, 1, sim), np.full(365, 5.0))
    assert (mapped >= 0).all()
    assert mapped.max() < 150


@every
def test_a_longer_observed_sample_gives_the_same_mapping(correction):
    # Four years, so that the repeats keep their calendar days.
    sim, obs = flow(0)[:1461], flow(1, 3)[:1461]
    if isinstance(correction, LinearScaling) or "steps" in type(correction).model_fields:
        obs = 1.7 * sim
    once, thrice = (corrected(correction, sim, np.tile(obs, n), paired=False) for n in (1, 3))
    np.testing.assert_allclose(once, thrice, rtol=2e-2 if "steps" in type(correction).model_fields else 1e-6)


@given(
    st.sampled_from(EVERY),
    st.integers(0, 1000),
    st.sampled_from([0, 0.5, 0.999, 1]),
    st.sampled_from([0, 0.5, 0.999, 1]),
    st.sampled_from([20, 400, 1500]),
)
def test_any_input_gives_monotone_finite_and_non_negative_output(correction, seed, dry_sim, dry_obs, count):
    rng = np.random.default_rng(seed)
    sim, obs = (
        rng.lognormal(0, rng.uniform(0, 3), count) * (rng.random(count) >= d) for d in (dry_sim, dry_obs)
    )
    values = np.r_[0, np.geomspace(1e-9, 1e9, 50)][:, None] * np.ones(365)
    mapped = corrected(correction, sim, obs, values)
    assert np.isfinite(mapped).all()
    assert (mapped[0] == 0).all()
    assert (np.diff(mapped, axis=0) >= -1e-12 * mapped[1:]).all()


@pytest.mark.parametrize("correction", [LocalIntensity(), QuantileMapping(), GammaMapping()])
def test_drizzle_becomes_as_many_dry_days_as_observed(correction):
    obs = flow(1) * (flow(2) > np.quantile(flow(2), 0.4))
    mapped = corrected(correction, flow(0), obs)
    assert (mapped == 0).mean() == pytest.approx(0.4, abs=0.02)
    assert mapped.mean() == pytest.approx(obs.mean(), rel=0.02)


def test_the_power_transformation_recovers_a_power_law():
    np.testing.assert_allclose(
        corrected(Power(), flow(), 0.7 * flow() ** 1.4), 0.7 * flow() ** 1.4, rtol=1e-6
    )


@pytest.mark.parametrize("additive", [False, True])
def test_smooth_scaling_keeps_monthly_volumes_without_steps(additive):
    sim = flow() * (1.2 + np.sin(TIME.day_of_year.to_numpy() / 58))
    obs = sim * np.array([1, 2, 1.5, 0.6, 0.5, 1, 1.3, 2, 1, 0.7, 0.9, 1.1])[TIME.month - 1]
    smooth, plain = (LinearScaling(smooth=s, shrink=0, additive=additive) for s in (True, False))
    for scaling in (smooth, plain):
        np.testing.assert_allclose(month_means(corrected(scaling, sim, obs)), month_means(obs), rtol=1e-6)
    jumps = np.abs(np.diff(corrected(smooth, sim, obs, np.ones(730))))
    month_end = days(730).is_month_end[:-1]
    assert jumps[month_end].max() <= 1.1 * jumps[~month_end].max()


def test_shrinking_removes_chance_seasons_and_keeps_real_ones():
    rng = np.random.default_rng(0)
    sim, ones = flow()[:1461], np.ones(365)
    chance = np.repeat(rng.lognormal(0, 0.3, 49), 30)[:1461]
    plain, shrunk = (corrected(LinearScaling(shrink=s), sim, sim * chance, ones) for s in (0, 1))
    assert shrunk.std() < 0.6 * plain.std()
    assert corrected(LinearScaling(), sim, sim * chance).mean() == pytest.approx(
        (sim * chance).mean(), rel=1e-3
    )
    real = np.where(days(1461).month > 6, 2.0, 0.5)
    factors = corrected(LinearScaling(), sim, sim * real * chance**0.2, ones)
    assert factors[[100, 280]] == pytest.approx([0.5, 2], rel=0.15)


@every
@pytest.mark.parametrize("step", ["ten-day", "monthly"])
def test_period_means_correct_the_daily_series(correction, step):
    means = pd.Series(1.5 * flow(), TIME).groupby(period_bounds(TIME, step)[0]).mean()
    state = correction.fit(flow(), TIME, Observations.from_series(means, step))
    np.testing.assert_allclose(
        correction.apply(state, flow(), TIME)[flow() > 4.5], 1.5 * flow()[flow() > 4.5], rtol=0.02
    )


def test_one_year_of_monthly_means_cannot_be_read_back():
    obs = Observations.from_series(
        pd.Series(flow()[:12], pd.date_range("1991", periods=12, freq="MS")), "monthly"
    )
    assert np.ptp(LinearScaling(smooth=False, shrink=0).fit(flow(), TIME, obs).monthly) < 1e-12


def test_temperature_and_missing_overlap_get_a_remedy():
    with pytest.raises(InputError, match="additive: true"):
        corrected(GammaMapping(), flow() - 5, flow())
    with pytest.raises(InputError, match="dates overlap"):
        LinearScaling().fit(
            flow(), TIME, Observations.from_series(pd.Series(1.0, TIME - pd.Timedelta(days=9000)))
        )


def test_chains_come_from_names_lists_and_files(tmp_path):
    (tmp_path / "bias_correction").mkdir()
    (tmp_path / "bias_correction" / "mine.yaml").write_text(
        "steps:\n- loci\n- {kind: power, by_month: false}\n"
    )
    expected = chain_from(["loci", {"kind": "power", "by_month": False}])
    for name in ("mine", "mine.yaml", "bias_correction/mine.yaml"):
        assert chain_from(name, tmp_path) == expected
    np.testing.assert_array_equal(corrected(chain_from("none"), flow(), flow(1)), flow())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("steps: [gama]", "'gamma'"),
        ("steps: [", "not valid YAML"),
        ("", "mine.yaml"),
        ("step: []", "'steps'"),
    ],
)
def test_a_faulty_chain_file_is_explained(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        chain_from("mine.yaml", tmp_path)
    with pytest.raises(InputError, match="did you mean 'paper'"):
        chain_from("papre", tmp_path)


def by_default(sim, obs, held_out=None):
    chain = chain_from("default")
    fitted = chain.fit(sim, TIME, Observations.from_series(pd.Series(obs, TIME)), held_out=held_out)
    return fitted, chain.apply(fitted, sim, TIME)


def test_the_default_runs_dry_as_often_as_the_river_though_the_model_never_does():
    sim = flow() + 0.01
    obs = np.maximum(sim * np.exp(0.3 * np.random.default_rng(1).standard_normal(len(sim))) - 2.5, 0)
    assert (obs == 0).mean() > 0.3
    assert (by_default(sim, obs)[1] == 0).mean() == pytest.approx((obs == 0).mean(), abs=0.01)


def test_the_default_leaves_an_unbiased_simulation_alone_though_it_is_too_smooth():
    sim = flow()
    obs = sim * flow(1) / 4
    assert obs.std() > 1.4 * sim.std()
    np.testing.assert_array_equal(by_default(sim, obs)[1], sim)


def test_the_default_s_strength_follows_the_out_of_fold_flow():
    sim, obs = flow(), 1.2 * flow()
    np.testing.assert_allclose(by_default(sim, obs)[1], obs, rtol=1e-6)
    np.testing.assert_array_equal(by_default(sim, obs, held_out=1.21 * sim)[1], sim)


def test_two_years_of_floods_do_not_set_the_default_s_strength():
    sim = flow()
    floods = np.isin(TIME.year, np.unique(TIME.year)[[1, 3]]) & (TIME.month == 4)
    sim = np.where(floods, 100 * sim, sim)
    obs = np.where(floods, np.where(TIME.year == TIME.year[floods][0], 1.6, 2) * sim, sim)
    np.testing.assert_array_equal(by_default(sim, obs)[1], sim)


def test_the_threshold_and_the_strengths_do_not_tell_whether_one_value_is_zero():
    sim = flow()
    obs = np.where(sim < np.quantile(sim, 0.3), 0, sim)
    other = np.where(np.arange(len(obs)) == obs.argmin(), 1e-3, obs)
    (dry, *steps), (other_dry, *other_steps) = by_default(sim, obs)[0], by_default(sim, other)[0]
    assert dry == other_dry != [None]
    assert [step.strength for step in steps] == [step.strength for step in other_steps]
