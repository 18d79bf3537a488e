from datetime import date

import numpy as np
import pandas as pd
import pytest

from reconstruct.core.errors import InputError
from reconstruct.forcing.splice import splice_dates

DAYS = pd.date_range("2000-01-01", "2007-12-31")
SEASON = np.sin(2 * np.pi * DAYS.day_of_year.to_numpy() / 365.25)
RAIN = np.random.default_rng(0).gamma(0.8, 4, len(DAYS))
WARMTH = 5 + 10 * SEASON + np.random.default_rng(1).normal(0, 2, len(DAYS))
OLD, NEW = DAYS.year < 2006, DAYS.year > 2001


@pytest.fixture
def products(grid):
    def make(truth, biased, units):
        return [grid(truth[OLD], units, start=DAYS[OLD]), grid(biased[NEW], units, start=DAYS[NEW])]

    return make


def test_a_later_product_loses_its_seasonal_bias_and_is_flagged(build, products):
    rain = products(RAIN, RAIN * (1.5 + 0.3 * SEASON), "mm/day")
    forcing, notes = build(pr=rain, tas=products(WARMTH, WARMTH - 3 + SEASON, "degC"))
    np.testing.assert_array_equal(forcing.pr[OLD, 0], RAIN[OLD].astype(np.float32))
    np.testing.assert_allclose(forcing.pr[~OLD, 0], RAIN[~OLD], rtol=0.02)
    np.testing.assert_allclose(forcing.tas[~OLD, 0], WARMTH[~OLD], atol=0.05)
    for flag in ("pr_source", "tas_source", "source"):
        np.testing.assert_array_equal(forcing.coords[flag], ~OLD)
    assert splice_dates(forcing) == [date(2006, 1, 1)]
    assert "adjusted by +3.00" in notes


def test_the_adjustment_is_the_same_whatever_the_period_or_a_longer_extension(build, products):
    old, new = products(RAIN, 2 * RAIN, "mm/day")
    whole, _ = build(pr=[old, new])
    part, _ = build(pr=[old, new[:-365]], options={"period": ("2006-06-01", "2006-12-31")})
    np.testing.assert_array_equal(part.pr, whole.pr.sel(time=part.time))
    assert splice_dates(part) == []


def test_a_second_source_patches_gaps_without_making_a_splice(build, products):
    old, new = products(RAIN, 2 * RAIN, "mm/day")
    old[1000:1005] = np.nan
    forcing, _ = build(pr=[old, new[: -2 * 365]])
    np.testing.assert_allclose(forcing.pr[:, 0], RAIN[OLD], rtol=1e-4)
    assert forcing.pr_source.sum() == 5 and splice_dates(forcing) == []


def test_without_an_overlap_nothing_is_adjusted_unasked(build, products, save):
    old, new = products(RAIN, 2 * RAIN, "mm/day")
    late = save(new.sel(time=slice("2006", None)).rename("pr"))
    with pytest.raises(InputError, match=r"by 0 whole months.*adjust: false"):
        build(pr=[old, late])
    forcing, _ = build(pr=[old, {"file": late, "adjust": False}])
    np.testing.assert_allclose(forcing.pr[~OLD, 0], 2 * RAIN[~OLD], rtol=1e-6)


@pytest.mark.parametrize("overlap_from", [2000, 2004])
def test_a_drizzling_product_takes_the_first_one_s_wet_days_and_spread(build, grid, overlap_from):
    rain, later = np.where(RAIN > 2, RAIN, 0), DAYS.year >= overlap_from
    drizzle, damped = 0.5 + 0.6 * RAIN, 5 + 10 * SEASON + 0.5 * (WARMTH - 5 - 10 * SEASON)

    def sources(truth, other, units):
        return [grid(truth[OLD], units, start=DAYS[OLD]), grid(other[later], units, start=DAYS[later])]

    forcing, notes = build(pr=sources(rain, drizzle, "mm/day"), tas=sources(WARMTH, damped, "degC"))
    pr = forcing.pr[~OLD, 0].to_numpy()
    assert (pr == 0).mean() == pytest.approx((rain[~OLD] == 0).mean(), abs=0.02)
    np.testing.assert_allclose(
        np.quantile(pr, [0.7, 0.9, 0.99]), np.quantile(rain[~OLD], [0.7, 0.9, 0.99]), 0.1
    )
    assert "had 1 mm or more" in notes
    if overlap_from == 2000:
        assert np.std(forcing.tas[~OLD, 0].to_numpy() - 10 * SEASON[~OLD]) > 1.5
