"""Floods, low flows, droughts and days without flow: of any series, and as a table of a release.

``analysis/extremes.csv`` has a row for each `basin`, `statistic` and `return_period` of 2, 5, 10, 20, 50
and 100 years. Return periods need ten whole years. The statistics, each with its `unit`, are:

- `max_1day`: each year's highest daily mean. The peak within that day is higher.
- `min_7day`: each year's lowest mean of seven days.
- `drought_deficit`, `drought_days`: the largest deficit, in m3, and the longest duration among the droughts
  that start in each year.
- `mean_max_1day`, `mean_min_7day`, `dry_days`: the means over the years of that peak, of that low and of the
  days without flow. They have no return period.
- `max_1month` and `min_1month` are given for monthly forcing.

The other columns are:

- `value`: the median over the realisations, on all whole years.
- `lower`, `upper`: the 90% interval. For a return period it holds the sampling error of so few years as well
  as the reconstruction's error.
- `gauged_years`, `observed`: the gauge's own figure, if it has ten whole years at the step of the series.
  From a restricted record it has two significant digits.
- `simulated`, `simulated_lower`, `simulated_upper`: the median and the 90% range of the realisations on those
  same days, training years included.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from reconstruct.analysis.droughts import find_droughts
from reconstruct.analysis.frequency import RETURN_PERIODS, return_levels
from reconstruct.analysis.settings import MINIMUM_YEARS
from reconstruct.analysis.years import Flows
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations
from reconstruct.evaluation.intervals import central_range

if TYPE_CHECKING:
    import xarray as xr

_NAMES = {
    "daily": ("max_1day", "min_7day"),
    "ten-day": ("max_10day", "min_10day"),
    "monthly": ("max_1month", "min_1month"),
}


@dataclass(frozen=True, eq=False)
class _Statistic:
    """One value for each series and whole year. `sign` is 1 where high values are rare, and -1 where low."""

    name: str
    unit: str
    values: np.ndarray
    sign: int = 1


def _statistics(flows: Flows) -> list[_Statistic]:
    """Return the yearly peak, low, drought deficit, drought length and dry days, in that order."""
    (highest, lowest), whole = _NAMES[flows.periods.step], flows.whole
    events = find_droughts(flows)
    worst = np.zeros((2, len(flows.values), len(flows.years)))
    for yearly, name in zip(worst, ("deficit_m3", "days"), strict=True):
        np.maximum.at(
            yearly, (events["series"].to_numpy(), flows.year[events["first"]]), events[name].to_numpy(float)
        )
    return [
        _Statistic(highest, "m3 s-1", flows.peaks()[:, whole]),
        _Statistic(lowest, "m3 s-1", np.nan_to_num(flows.lows()[:, whole]), -1),
        _Statistic("drought_deficit", "m3", worst[0][:, whole]),
        _Statistic("drought_days", "days", worst[1][:, whole]),
        _Statistic("dry_days", "days", flows.monthly_totals(flows.values == 0).sum(axis=-1)[:, whole]),
    ]


def annual_extremes(
    discharge: "pd.Series | pd.DataFrame | xr.DataArray", *, first_month: int = 1
) -> pd.DataFrame:
    """Give each whole year's flood, low flow, worst drought and days without flow.

    Parameters
    ----------
    discharge : pandas.Series, pandas.DataFrame or xarray.DataArray
        In m3/s, by date: one series, or one for each realisation. A year counts if each of its months
        is 80% covered.
    first_month : int
        The month that starts a year, such as 10. A water year is named for the year in which it ends.

    Returns
    -------
    pandas.DataFrame
        By ``year``, and first by ``realisation`` if there are several: ``max_1day`` and ``min_7day`` (of
        longer steps, ``max_10day`` or ``max_1month`` and so on); the largest ``drought_deficit`` (m3) and
        ``drought_days`` of the `drought_events` that start in the year; and ``dry_days``.

    Raises
    ------
    InputError
        If the series lacks dates or has negative values.

    Examples
    --------
    >>> flow = pd.Series(2.0, pd.date_range("2000-10-01", "2001-09-30"))
    >>> flow["2001-08"] = 0
    >>> annual_extremes(flow, first_month=10)[["max_1day", "min_7day", "dry_days"]].to_dict("index")
    {2001: {'max_1day': 2.0, 'min_7day': 0.0, 'dry_days': 31.0}}
    """
    flows = Flows.of(discharge, first_month)
    index = pd.MultiIndex.from_product(
        [range(len(flows.values)), flows.years[flows.whole]], names=["realisation", "year"]
    )
    table = pd.DataFrame(
        {statistic.name: statistic.values.ravel() for statistic in _statistics(flows)}, index
    )
    return table if len(flows.values) > 1 else table.droplevel("realisation")


def flood_frequency(
    discharge: "pd.Series | pd.DataFrame | xr.DataArray",
    return_periods: Sequence[float] = RETURN_PERIODS,
    *,
    days: int | None = None,
    first_month: int = 1,
) -> pd.DataFrame:
    """Estimate the floods of some return periods, from a GEV fitted to the yearly peaks by L-moments.

    Parameters
    ----------
    discharge : pandas.Series, pandas.DataFrame or xarray.DataArray
        By date: one series, or one for each realisation. A year counts if each month is 80% covered.
    return_periods : sequence of float
        In years, each above one.
    days : int, optional
        For daily flow, the length of the mean whose peak is taken. By default, one step of the series.
    first_month : int
        The month that starts a year, such as 10.

    Returns
    -------
    pandas.DataFrame
        By ``return_period``, in the series' unit: ``value``, the median over the realisations, and its
        90% interval from ``lower`` to ``upper``, which holds their spread and the chance of so few years.

    Raises
    ------
    InputError
        If there are fewer than ten whole years, or the series lacks dates or has negative values.

    Examples
    --------
    >>> flow = pd.Series(1.0, pd.date_range("1991", "2020-12-31"))
    >>> flow[flow.index.day_of_year == 150] = np.arange(11.0, 41.0)
    >>> flood_frequency(flow, [2, 10])["value"].round().tolist()
    [25.0, 37.0]
    """
    return _frequency(Flows.of(discharge, first_month), 1, days, return_periods)


def low_flow_frequency(
    discharge: "pd.Series | pd.DataFrame | xr.DataArray",
    return_periods: Sequence[float] = RETURN_PERIODS,
    *,
    days: int | None = None,
    first_month: int = 1,
) -> pd.DataFrame:
    """Estimate the low flows of some return periods, such as the 7-day, 10-year low flow.

    The yearly minima get a Weibull distribution by L-moments, beside the share of years that fall dry.

    Parameters
    ----------
    discharge, return_periods, first_month
        As in `flood_frequency`. Start the year in the wet season, so that no drought is cut in two.
    days : int, optional
        For daily flow, the length of the mean whose minimum is taken: 7 by default.

    Returns
    -------
    pandas.DataFrame
        By ``return_period``: ``value``, and its 90% interval from ``lower`` to ``upper``.

    Raises
    ------
    InputError
        If there are fewer than ten whole years, or the series lacks dates or has negative values.
    """
    return _frequency(Flows.of(discharge, first_month), -1, days, return_periods)


def _frequency(flows: Flows, sign: int, days: int | None, return_periods: Sequence[float]) -> pd.DataFrame:
    periods, is_daily = np.atleast_1d(return_periods).astype(float), flows.periods.step == "daily"
    if not ((periods > 1) & np.isfinite(periods)).all():
        raise InputError(f"the return periods are {periods.tolist()}; give years, each above 1")
    if days is None:
        days = flows.low_flow_steps if sign < 0 else 1
    elif not is_daily:
        raise InputError(f"`days` needs daily flow, and this is {flows.periods.step}; leave it out")
    elif days not in range(1, 366):
        raise InputError(f"days is {days!r}; give a whole number from 1 to 365")
    yearly = flows.extreme(np.fmax if sign > 0 else np.fmin, int(days))
    yearly = yearly[:, np.isfinite(yearly).all(axis=0)]
    if yearly.shape[1] < MINIMUM_YEARS:
        raise InputError(
            f"the series has {yearly.shape[1]} whole years, and return periods need {MINIMUM_YEARS}; "
            "a year counts if each of its months is 80% covered"
        )
    levels = return_levels(yearly, sign, periods)
    return pd.DataFrame(levels.T, pd.Index(periods, name="return_period"), ["value", "lower", "upper"])


def _summary(flows: Flows, with_sampling: bool) -> pd.DataFrame:
    """Give the return levels, if there are years enough, and then the means of the yearly values."""
    peak, low, deficit, length, dry = _statistics(flows)
    periods, rows = np.array(RETURN_PERIODS, float), []
    for statistic in (peak, low, deficit, length) if flows.whole.sum() >= MINIMUM_YEARS else ():
        levels = return_levels(statistic.values, statistic.sign, periods, with_sampling)
        rows += [
            (statistic.name, period, *levels[:, at], statistic.unit) for at, period in enumerate(periods)
        ]
    for prefix, statistic in (("mean_", peak), ("mean_", low), ("", dry)) if flows.whole.any() else ():
        means = statistic.values.mean(axis=1)
        rows.append(
            (prefix + statistic.name, np.nan, np.median(means), *central_range(means), statistic.unit)
        )
    return pd.DataFrame(rows, columns=["statistic", "return_period", "value", "lower", "upper", "unit"])


def extremes_table(flows: Flows, observed: Observations | None) -> pd.DataFrame:
    """Give a basin's rows of ``extremes.csv``, from its realisations and any gauge record of the same step.

    With ten gauged years, the gauge's figures are set beside the realisations' on the same days.
    """
    table = _summary(flows, with_sampling=True)
    if observed and (gauge := Flows.of(observed, flows.first_month)).whole.sum() >= MINIMUM_YEARS:
        shared = _summary(flows.on(observed), with_sampling=False)
        table["gauged_years"] = gauge.whole.sum()
        table["observed"] = _summary(gauge, with_sampling=False)["value"]
        table[["simulated", "simulated_lower", "simulated_upper"]] = shared[["value", "lower", "upper"]]
    return table
