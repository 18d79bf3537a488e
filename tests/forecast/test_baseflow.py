import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconstruct.analysis.baseflow import baseflow, baseflow_index, recession_constant
from reconstruct.core.errors import InputError

FILTERS = ["eckhardt", "lyne-hollick", "chapman", "chapman-maxwell"]
FLOWS = st.lists(st.floats(0, 1e6) | st.just(np.nan), max_size=60).map(np.array)


@pytest.mark.parametrize(
    ("method", "first", "second"),
    [
        ("lyne-hollick", 2, 0.9 * 2 + 0.1 * (10 + 2) / 2),
        ("chapman", 1, (1.7 * 1 + 0.1 * (10 + 2)) / 2.1),
        ("chapman-maxwell", 1, (0.9 * 1 + 0.1 * 10) / 1.1),
        ("eckhardt", 0.5, (0.75 * 0.9 * 0.5 + 0.1 * 0.25 * 10) / (1 - 0.9 * 0.25)),
    ],
)
def test_filters_give_hand_computed_values(method, first, second):
    base = baseflow(np.array([2.0, 10.0]), method, recession=0.9, bfi_max=0.25)
    assert base == pytest.approx([first, second])


def test_lyne_hollick_agrees_with_its_published_form_on_quick_flow():
    flow = np.random.default_rng(0).gamma(0.5, 4, 500)
    base = flow
    for way in (1, -1, 1):
        total, quick = base[::way], np.zeros(len(flow))
        for t in range(1, len(flow)):
            quick[t] = max(0.925 * quick[t - 1] + (1 + 0.925) / 2 * (total[t] - total[t - 1]), 0)
        base = (total - quick)[::way]
    assert baseflow(flow, "lyne-hollick", passes=3) == pytest.approx(base)


@given(FLOWS, FLOWS, st.sampled_from(FILTERS))
def test_baseflow_lies_within_the_flow_and_never_reads_later_days(flow, later, method):
    base = baseflow(flow, method)
    known = ~np.isnan(flow)
    assert (np.isnan(base) == ~known).all()
    assert ((base[known] >= 0) & (base[known] <= flow[known])).all()
    np.testing.assert_array_equal(baseflow(np.r_[flow, later], method)[: len(flow)], base)


def test_absent_dates_are_gaps_and_rows_are_separate_rivers():
    flow = pd.Series(np.random.default_rng(0).gamma(2, 2, 40), pd.date_range("2000-01-01", periods=40))
    gappy = flow.mask(flow.index.day == 9)
    pd.testing.assert_series_equal(baseflow(gappy.dropna()), baseflow(gappy).dropna())
    np.testing.assert_array_equal(baseflow(np.stack([flow, gappy]))[1], baseflow(gappy))


def test_the_recession_of_a_slow_store_is_recovered_beneath_storms():
    from scipy.signal import lfilter

    rain = np.random.default_rng(0).gamma(0.5, 20, 5000) * (np.random.default_rng(1).random(5000) < 0.08)
    flow = lfilter([0.03], [1, -0.97], rain) + lfilter([0.6], [1, -0.4], rain)
    assert recession_constant(flow) == pytest.approx(0.97, abs=0.002)


def test_a_dry_river_has_no_recession_and_no_index():
    dry = np.zeros(100)
    assert np.isnan(recession_constant(dry))
    assert np.isnan(baseflow_index(baseflow(dry), dry))


@pytest.mark.parametrize(
    ("flow", "options", "said"),
    [
        (np.array([1.0, -999]), {}, "negative"),
        (np.ones(3), {"method": "ekhardt"}, "did you mean 'eckhardt'"),
        (np.ones(3), {"recession": 98}, "between 0 and 1"),
        (pd.Series(1.0, pd.date_range("2000", periods=5, freq="MS")), {}, "daily flow"),
    ],
)
def test_bad_input_is_explained(flow, options, said):
    with pytest.raises(InputError, match=said):
        baseflow(flow, **options)
