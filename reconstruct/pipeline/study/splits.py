"""Which years of a record train its model, and which test it."""

from datetime import date, timedelta

import numpy as np

from reconstruct.core.periods import Observations, Period, Split, span

_ONE_DAY = timedelta(days=1)


def choose_split(
    observed: Observations,
    train: Period | None = None,
    test: Period | None = None,
    recorded: Period | None = None,
) -> Split:
    """Complete a split for one record.

    With neither period given, the earliest quarter of the observed years is the test and the rest
    trains. With one given, the other is the side of it that has more observed days.

    Parameters
    ----------
    observed : Observations
        The record, as far as the forcing covers it.
    recorded : Period, optional
        The test period that an earlier release chose. It stays while it still divides the record, and
        takes in years that are added before it, unless it would then hold over a third of the record.

    Examples
    --------
    >>> import pandas as pd
    >>> months = pd.Series(1.0, pd.date_range("2001-01-01", "2008-12-01", freq="MS"))
    >>> split = choose_split(Observations.from_series(months, "monthly"))
    >>> print(*split.test, *split.train)
    2001-01-01 2002-12-31 2003-01-01 2008-12-31
    """
    if train and test:
        return Split(train, test)
    if train:
        return Split(train, _fuller_side(observed, train))
    first, last = span(observed)
    if test:
        return Split(_fuller_side(observed, test) or (test[1] + _ONE_DAY, test[1] + _ONE_DAY), test)
    years = np.unique(observed.years).tolist()
    start = date(years[0], 1, 1)
    if recorded and first < recorded[0]:
        recorded = start, recorded[1]
        recorded = recorded if 3 * observed.within(recorded).days.sum() <= observed.days.sum() else None
    if not (recorded and len(observed.within(recorded)) and recorded[1] < last):
        if len(years) == 1:
            return Split((first, last), None)
        recorded = start, date(years[(len(years) + 2) // 4 - 1], 12, 31)
    return Split((recorded[1] + _ONE_DAY, last), recorded)


def _fuller_side(observed: Observations, period: Period) -> Period | None:
    first, last = span(observed)
    sides = [(period[1] + _ONE_DAY, last), (first, period[0] - _ONE_DAY)]
    fuller = max((observed.within(side) for side in sides), key=lambda part: part.days.sum())
    return span(fuller) if len(fuller) else None
