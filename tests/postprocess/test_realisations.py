from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from reconstruct.analysis.extremes import annual_extremes
from reconstruct.core.periods import Observations
from reconstruct.postprocess.flow_intervals import fit_daily
from reconstruct.postprocess.realisations.drawing import draw, rounded
from reconstruct.postprocess.realisations.errors import process_from_intervals
from reconstruct.postprocess.realisations.fitting import fit_process
from reconstruct.postprocess.realisations.noise import Noise

YEARS = (1981, 2000)


@pytest.fixture(scope="module")
def flow(river):
    return river.prediction["runoff"].to_series()["1961":"2000"]


def with_errors(flow, fast=0.35, slow=0.0):
    """Invent a river: the flow with errors of two days and of a year."""
    white = np.random.default_rng(3).standard_normal((2, len(flow)))
    parts = [
        lfilter([np.sqrt(1 - memory**2)], [1, -memory], x)
        for memory, x in zip((0.6, 0.997), white, strict=True)
    ]
    return flow * np.exp(fast * parts[0] + slow * parts[1])


def learnt(river, flow, truth, step="daily"):
    gauge = truth["1981":] if step == "daily" else truth["1981":].resample("MS").mean()
    return fit_process(
        river.basin, flow.to_numpy(), flow.index, Observations.from_series(gauge, step), 1.0, 0
    )


def drawn(river, flow, process, *others):
    return pd.DataFrame(draw(process, river.basin, flow.to_numpy(), flow.index, YEARS, *others).T, flow.index)


@pytest.fixture(scope="module")
def process(river, flow):
    return learnt(river, flow, with_errors(flow))


def test_realisations_have_the_peaks_and_lows_that_the_best_estimate_lacks(river, flow, process):
    names, unseen = ["max_1day", "min_7day"], slice(None, "1980")
    truth = annual_extremes(with_errors(flow)[unseen])[names].mean()
    assert annual_extremes(flow[unseen])["max_1day"].mean() < 0.7 * truth["max_1day"]
    means = annual_extremes(drawn(river, flow, process)[unseen])[names].groupby("realisation").mean()
    # Twenty years to learn from and twenty to test on each leave about 5% to chance.
    np.testing.assert_allclose(means.median(), truth, rtol=0.12)
    assert ((means.quantile(0.05) < truth) & (truth < means.quantile(0.95))).all()


@pytest.mark.parametrize("step", ["daily", "monthly"])
def test_errors_persist_as_the_gauges_did(river, flow, step):
    def yearly_error(truth):
        means = drawn(river, flow, learnt(river, flow, truth, step))["1981":].resample("YS").mean()
        return np.log(means).sub(np.log(flow["1981":].resample("YS").mean()), axis=0).std().mean()

    slow = with_errors(flow, 0.15, 0.3)
    planted = np.log(slow / flow)["1981":].resample("YS").mean().std()
    assert yearly_error(slow) == pytest.approx(planted, rel=0.3)
    assert yearly_error(with_errors(flow)) < planted / 2


def test_a_river_that_falls_dry_has_dry_days_and_one_that_never_did_has_none(river, flow, process):
    truth = np.maximum(with_errors(flow, 0.2, 0.1) - 2.8, 0)
    share = (drawn(river, flow, learnt(river, flow, truth))[:"1980"] == 0).to_numpy().mean()
    assert 0.15 < share == pytest.approx((truth[:"1980"] == 0).mean(), abs=0.05)
    assert drawn(river, flow, process).min(axis=None) > 0


@pytest.mark.parametrize(("simulated", "observed"), [(0, 0), (1, 0), (0, 1), (1, 1)])
def test_flows_that_never_vary_are_drawn_as_they_were_observed(river, flow, simulated, observed):
    steady = flow["1996":] * 0
    process = learnt(river, steady + simulated, steady + observed)
    assert drawn(river, steady + simulated, process).mean(axis=None) == pytest.approx(
        observed, rel=0.1, abs=0.001
    )


def test_the_error_of_a_decade_grows_away_from_the_gauge_and_where_the_forcing_changed(river, flow, process):
    def spread(series, decade):
        return np.log(series[str(decade) : str(decade + 9)].mean()).std()

    plain, spliced = (
        drawn(river, flow, process),
        drawn(river, flow, process, 1.0, [0.3 * (flow.index.year < 1971)]),
    )
    assert spread(plain, 1961) > 1.3 * spread(plain, 1986)
    assert spread(spliced, 1961) == pytest.approx(np.hypot(0.3, spread(plain, 1961)), rel=0.15)
    pd.testing.assert_frame_equal(spliced["1971":], plain["1971":])


def test_a_later_start_of_the_forcing_gives_the_same_days_the_same_errors(river, flow, process):
    np.testing.assert_allclose(
        drawn(river, flow["1975-03-09":], process)["1976":], drawn(river, flow, process)["1976":], rtol=0.002
    )


@pytest.fixture(scope="module")
def interval(flow):
    return fit_daily(flow.to_numpy(), flow.index, Observations.from_series(with_errors(flow)))


def test_an_interval_alone_gives_realisations_that_fill_it(river, flow, interval):
    errors = np.log(drawn(river, flow, process_from_intervals(interval, None, 0, True)).div(flow, axis=0))
    assert errors.to_numpy().std() == pytest.approx(0.35, rel=0.2)
    assert errors.mean().std() < 0.1
    assert process_from_intervals(None, None, 0) is None


def test_without_a_gauge_the_realisations_have_a_lasting_bias_about_the_best_estimate(river, flow, interval):
    ratios = drawn(river, flow, process_from_intervals(interval, None, 0)).mean() / flow.mean()
    assert np.log(ratios).std() > 0.15
    assert ratios.median() == pytest.approx(1, abs=0.06)


def test_noise_is_standard_normal_and_shared_by_distance(river):
    def noise(name, degrees_north, seed=0):
        basin = replace(river.basin, id=name, lat=river.basin.lat + degrees_north)
        return Noise(basin, seed).persistent("fast", 1.5, -4000, 4000)

    here = noise("A", 0)
    assert (here.mean(), here.std()) == pytest.approx((0, 1), abs=0.02)
    assert np.mean(here[:, 1:] * here[:, :-1]) == pytest.approx(np.exp(-1 / 1.5), abs=0.02)
    for degrees in (0, 1, 20):
        expected = 0.5 * np.exp(-111 * degrees / 200)
        assert np.mean(here * noise("B", degrees)) == pytest.approx(expected, abs=0.03)
    assert abs(np.mean(here * noise("A", 0, seed=1))) < 0.02


def test_rounding_is_within_a_percent_and_has_no_bias(flow):
    ratio = rounded(flow.to_numpy()) / flow
    assert np.abs(ratio - 1).max() < 0.008
    assert ratio.mean() == pytest.approx(1, abs=1e-4)
