import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from reconstruct.core.periods import Observations, monthly_means

DAYS = pd.date_range("2000-01-01", "2001-12-31")


@given(st.sampled_from(["daily", "ten-day", "monthly"]), st.sets(st.integers(0, 23), min_size=1))
def test_period_means_equal_plain_means(step, months):
    dates = pd.date_range("2000-01-01", periods=24, freq="MS")[sorted(months)] + pd.Timedelta(days=24)
    observed = Observations.from_series(pd.Series(1.0, dates), step)
    sim = pd.Series(np.sqrt(np.arange(len(DAYS))), DAYS)
    expected = [
        sim[first : after - np.timedelta64(1, "D")].mean()
        for first, after in zip(observed.start, observed.end, strict=True)
    ]
    np.testing.assert_allclose(observed.means_of(sim.to_numpy(), DAYS), expected)


def test_ten_day_means_are_weighted_by_their_days_and_thin_months_dropped():
    dates = pd.to_datetime(["2000-01-10", "2000-01-20", "2000-01-31", "2000-02-10", "2000-02-20"])
    months = Observations.from_series(pd.Series([0, 0, 31, 1, 1], dates), "ten-day").monthly()
    assert months.to_series().to_dict() == {pd.Timestamp("2000-01-01"): 11}


def test_only_whole_months_get_a_mean():
    months, means = monthly_means(np.arange(60.0), pd.date_range("2001-01-31", periods=60))
    assert pd.DatetimeIndex(months).month.tolist() == [2, 3]
    assert means.tolist() == [14.5, 44]
