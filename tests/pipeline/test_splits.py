from datetime import date

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconstruct.core.periods import Observations
from reconstruct.pipeline.study.splits import choose_split


def record(years):
    months = [f"{year}-{month:02}-01" for year in years for month in range(1, 13)]
    return Observations.from_series(pd.Series(1.0, pd.to_datetime(months)), "monthly")


def years(first, last):
    return date(first, 1, 1), date(last, 12, 31)


def test_the_test_period_is_the_earliest_quarter_of_the_observed_years_not_of_the_span():
    split = choose_split(record([1950, 1951, *range(2001, 2011)]))
    assert (split.test, split.train) == (years(1950, 2001), years(2002, 2010))


@pytest.mark.parametrize(("first", "last_tested"), [(2001, 2002), (1999, 2002), (1980, 1989)])
def test_a_recorded_test_period_takes_in_earlier_years_unless_they_are_many(first, last_tested):
    split = choose_split(record(range(first, 2020)), recorded=years(2001, 2002))
    assert (split.test, split.train) == (years(first, last_tested), years(last_tested + 1, 2019))


@pytest.mark.parametrize("recorded", [years(1960, 1965), years(2005, 2010)])
def test_a_recorded_test_period_that_no_longer_divides_the_record_is_chosen_again(recorded):
    assert choose_split(record(range(2001, 2009)), recorded=recorded).test == years(2001, 2002)


def test_one_given_period_is_completed_by_the_fuller_side():
    observed = record(range(2001, 2021))
    assert choose_split(observed, train=years(2004, 2012)).test == years(2013, 2020)
    assert choose_split(observed, test=years(2015, 2017)).train == years(2001, 2014)
    assert choose_split(observed, train=years(2001, 2020)).test is None
    assert not len(observed.within(choose_split(observed, test=years(2001, 2020)).train))


@given(st.sets(st.integers(1900, 2020), min_size=2, max_size=60), st.none() | st.integers(1900, 2020))
def test_the_default_split_gives_each_observation_to_one_side_and_most_to_training(observed_years, kept):
    observed = record(sorted(observed_years))
    split = choose_split(observed, recorded=kept and years(kept, kept))
    train, test = len(observed.within(split.train)), len(observed.within(split.test))
    assert train + test == len(observed)
    assert 0 < test <= train
    assert split.test[1] < split.train[0]
