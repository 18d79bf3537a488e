"""Invented flows: a true river, and what each product makes of it."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from reconstruct.core.periods import Observations
from reconstruct.models.blending import blend_factors, fit_blending

TIME = pd.date_range("1901", "1980-12-31")
RNG = np.random.default_rng(0)
RIVER = lfilter([0.1], [1, -0.9], RNG.gamma(0.4, 6, len(TIME))) + 0.1
GAUGE = Observations.from_series(pd.Series(RIVER, TIME)["1965":"1974"])


def product(error, first=1901, last=1980):
    flow = RIVER * RNG.lognormal(-(error**2) / 2, error, len(TIME))
    return np.where((TIME.year >= first) & (TIME.year <= last), flow, np.nan)


def blended(flows, gauge=GAUGE):
    factors, scale = blend_factors(fit_blending(flows, flows, TIME, gauge), flows, TIME)
    return pd.Series(np.nansum(factors * flows, axis=0), TIME), pd.Series(scale, TIME)


def test_independent_errors_are_weighted_by_their_inverse_variance():
    flows = np.stack([product(0.1), product(0.2), product(0.2)])
    # Variances of 1, 4 and 4 each gain a ridge of 0.6. Ten years of sampling move a weight by about 0.02.
    assert fit_blending(flows, flows, TIME, GAUGE).weights == pytest.approx([0.59, 0.205, 0.205], abs=0.03)


@pytest.mark.parametrize("gauge", [GAUGE, GAUGE.monthly(), Observations.none()])
def test_a_product_that_has_drifted_starts_without_a_step(gauge):
    drift = np.interp(TIME.year, [1940, 1965], [1.4, 1])
    flow, _ = blended(np.stack([product(0.2), drift * product(0.2, first=1940)]), gauge)
    yearly = flow.groupby(TIME.year).sum() / pd.Series(RIVER).groupby(TIME.year).sum()
    # A plain average would rise by 20%.
    assert yearly.loc[1940:1946].to_numpy() == pytest.approx(yearly.loc[1930:1939].mean(), rel=0.04)


def test_the_error_scale_is_that_of_the_real_errors_as_products_come_and_go():
    flow, scale = blended(np.stack([product(0.2), product(0.2, first=1930), product(0.2, 1950, 1975)]))
    error = flow / RIVER - 1
    for years, speaking in {("1905", "1929"): 1, ("1932", "1949"): 2, ("1977", "1980"): 2}.items():
        assert scale[slice(*years)].mean() == pytest.approx(np.sqrt(3 / speaking), rel=0.05)
        assert error[slice(*years)].std() / error["1965":"1974"].std() == pytest.approx(
            scale[slice(*years)].mean(), rel=0.1
        )


def test_a_product_that_ends_fades_out_and_changes_no_earlier_value():
    flows = np.stack([RIVER, RIVER * np.where(TIME.year < 1976, 1, 1.3)])
    whole, _ = blended(flows)
    flows[1, TIME.year > 1978] = np.nan
    ended, _ = blended(flows)
    pd.testing.assert_series_equal(ended[:"1978"], whole[:"1978"])
    ratio = (ended / RIVER)["1978-12":]
    assert (ratio.iloc[0], ratio.iloc[-1]) == pytest.approx((1.15, 1))
    assert ratio.diff().abs().max() < 0.002


def test_products_that_share_no_observed_year_are_each_used_in_their_own():
    flow, _ = blended(np.stack([product(0.3), product(0.05, last=1969), product(0.05, first=1970)]))
    error = flow / RIVER - 1
    assert max(error["1950":"1969"].std(), error["1972":].std()) < 0.08
