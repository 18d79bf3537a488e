"""Tests for a step at a known date, such as a splice in the forcing."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
from scipy import special

from reconstruct.analysis.persistence import Yearly, least_squares
from reconstruct.analysis.settings import MINIMUM_YEARS
from reconstruct.analysis.years import Labelled

#: A shorter side than a trend needs will do, because a product is often extended by a few years only.
YEARS_EACH_SIDE = 3
#: The usual difference in Akaike's criterion below which two fits count as equally good.
_AIC_MARGIN = 2


@dataclass(frozen=True)
class StepTest:
    """The result of a test for a step change on top of a linear trend.

    Attributes
    ----------
    size, percent, standard_error
        The step in the series' unit, as a share of the level just before it, and its error.
    slope_per_year
        The trend that remains beside the step.
    abrupt
        Whether the step explains the series better than a smooth curve does.
    p
        The two-sided p-value of the step.
    """

    size: float = np.nan
    percent: float = np.nan
    standard_error: float = np.nan
    slope_per_year: float = np.nan
    abrupt: bool = False
    p: float = np.nan

    def found(self, alpha: float = 0.05) -> bool:
        """Tell whether the step is abrupt, and significant at the level `alpha`."""
        return self.abrupt and self.p < alpha


def first_year_after(splice: date) -> int:
    """Return the first year that lies mostly after a day.

    >>> first_year_after(date(1979, 1, 1)), first_year_after(date(1979, 10, 1))
    (1979, 1980)
    """
    return splice.year + (splice.month > 6)


def step_test(series: Labelled, year: int, reference: pd.Series | None = None) -> StepTest:
    """Test a yearly series for a step between ``year - 1`` and `year`, by least squares with AR(1) errors.

    A bend looks like a step to a straight line, so the step must also clearly beat a quadratic and a cubic
    by Akaike's criterion.

    Parameters
    ----------
    series : pandas.Series or xarray.DataArray
        One value a year, indexed by years or by dates. Missing years are left out.
    year : int
        The first year after the step.
    reference : pandas.Series, optional
        A related series that has no step, such as a station's or another product's. It takes out the
        year-to-year variation, from which a small step cannot be told.

    Returns
    -------
    StepTest
        NaN with under three years on a side, or ten in all.

    Raises
    ------
    InputError
        If a year has several values.

    Examples
    --------
    >>> rain = pd.Series([99.0, 101.0] * 15 + [109.0, 111.0] * 15, range(1949, 2009))
    >>> step = step_test(rain, 1979)
    >>> step.found(), round(step.percent)
    (True, 10)
    """
    x = Yearly.of(series)
    shared = np.empty((len(x), 0))
    if reference is not None:
        other = Yearly.of(reference)
        years, here, there = np.intersect1d(x.years, other.years, return_indices=True)
        x, shared = Yearly(years, x.values[here]), other.values[there, None]
    after = x.years >= year
    if min(after.sum(), (~after).sum()) < YEARS_EACH_SIDE or len(x) < MINIMUM_YEARS:
        return StepTest()
    time = (x.years - year + 0.5) / 100
    shared = shared - shared.mean(axis=0)
    design = np.column_stack([after, np.vander(time, 2), shared])
    rho = x.persistence(least_squares(design, x.values)[1], 3)
    white, design = x.whiten(x.values, rho), x.whiten(design, rho)
    (size, slope, level, *_), residuals = least_squares(design, white)
    # The floor keeps rounding error in a noiseless series from passing for evidence.
    floor = 1e-12 * (white @ white) + np.finfo(float).tiny
    misfit, freedom = residuals @ residuals + floor, len(x) - design.shape[1]
    error = np.sqrt(misfit / freedom * np.linalg.pinv(design.T @ design)[0, 0])

    def smooth_misfit(terms: int) -> float:
        left = least_squares(x.whiten(np.column_stack([np.vander(time, terms), shared]), rho), white)[1]
        return (left @ left + floor) * np.exp(2 * (terms - 3) / len(x))

    return StepTest(
        size=float(size),
        percent=float(100 * size / abs(level)) if level else np.nan,
        standard_error=float(error),
        slope_per_year=float(slope / 100),
        abrupt=bool(misfit * np.exp(_AIC_MARGIN / len(x)) < min(smooth_misfit(3), smooth_misfit(4))),
        p=float(2 * special.stdtr(freedom, -abs(size / error))),
    )
