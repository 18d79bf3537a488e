"""Yearly and seasonal statistics, and flow-duration curves."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations, Step

#: Each season's first month, counted from the year's January. Winter starts in the December before.
SEASONS = {"djf": -1, "mam": 2, "jja": 5, "son": 8}

EXCEEDANCE = (0.1, 0.2, 0.5, 1, 2, 3, *range(5, 100, 5), 97, 98, 99, 99.5, 99.8, 99.9)


def as_observations(series: pd.Series | Observations, step: Step | None = None) -> Observations:
    """Give a dated series its periods. Without `step` it is told from the closest pair of dates."""
    if isinstance(series, Observations):
        return series
    if not isinstance(series.index, pd.DatetimeIndex):
        raise InputError("the series needs dates as its index; use pandas.to_datetime")
    series = series.tz_localize(None)
    if step is None:
        closest = np.diff(series.index.sort_values()).min(initial=np.timedelta64(31, "D"))
        days = closest / np.timedelta64(1, "D")
        step = "daily" if days < 8 else "ten-day" if days < 28 else "monthly"
    observations = Observations.from_series(series, step)
    repeated = observations.start[1:][np.diff(observations.start).astype(int) == 0]
    if len(repeated):
        raise InputError(f"the series has several values for {repeated[0]}; average it to {step} means first")
    return observations


def annual_statistics(
    discharge: pd.Series | Observations, area_km2: float, *, step: Step | None = None
) -> pd.DataFrame:
    """Summarise daily, ten-day or monthly discharge (m3/s) by calendar year.

    Parameters
    ----------
    discharge : pandas.Series or Observations
        By date, with or without gaps. Dates with a time zone count as the local days that they show.
    area_km2 : float
    step : {"daily", "ten-day", "monthly"}, optional
        By default, it is told from the closest pair of dates.

    Returns
    -------
    pandas.DataFrame
        By ``year``: ``runoff_mm``, the seasons' depths ``djf_mm`` to ``son_mm``, and ``mean_m3s``,
        ``max_m3s`` and ``min_m3s``, whose extremes are of the series' step. A year or season is
        missing unless each of its months is at least 80% covered.

    Raises
    ------
    InputError
        If the index is not of dates, or one step has several values.

    Examples
    --------
    >>> flow = pd.Series(1.0, pd.date_range("2001-01-01", "2001-12-31"))
    >>> annual_statistics(flow, 86.4)[["runoff_mm", "djf_mm", "mam_mm"]].to_dict("index")
    {2001: {'runoff_mm': 365.0, 'djf_mm': nan, 'mam_mm': 92.0}}
    """
    flow = as_observations(discharge, step)
    monthly = flow.monthly()
    years = np.arange(monthly.years[0], monthly.years[-1] + 1) if len(monthly) else np.arange(0)
    # One month of padding at the front stands for the December before the first year.
    depth, days = np.full((2, 12 * len(years) + 1), np.nan)
    slot = monthly.start.astype("datetime64[M]").astype(int) - 12 * (years[:1] - 1970) + 1
    days[slot] = monthly.days
    depth[slot] = monthly.value * monthly.days * (86.4 / area_km2)

    def total(values: np.ndarray, first: int, months: int) -> np.ndarray:
        return values[12 * np.arange(len(years))[:, None] + first + 1 + np.arange(months)].sum(axis=1)

    runoff = total(depth, 0, 12)
    columns = {"runoff_mm": runoff} | {f"{name}_mm": total(depth, at, 3) for name, at in SEASONS.items()}
    columns["mean_m3s"] = runoff / total(days, 0, 12) * (area_km2 / 86.4)
    whole = np.isfinite(runoff)
    present, first = np.unique(flow.years, return_index=True)
    for name, extreme in (("max_m3s", np.maximum), ("min_m3s", np.minimum)):
        columns[name] = np.full(len(years), np.nan)
        columns[name][whole] = extreme.reduceat(flow.value, first)[np.isin(present, years[whole])]
    return pd.DataFrame(columns, pd.Index(years, name="year"))


def flow_duration(values: pd.Series | np.ndarray, exceedance: Sequence[float] = EXCEEDANCE) -> pd.Series:
    """Return the flow that is exceeded for each percentage of the time, by Weibull plotting positions.

    Parameters
    ----------
    values : array_like, (time,)
        Flow in any unit. Missing values are left out.
    exceedance : sequence of float
        Percentages of the time.

    Returns
    -------
    pandas.Series
        Flow by ``exceedance_percent``; NaN if no value is given.

    Examples
    --------
    >>> flow_duration(np.arange(1.0, 100.0), [10, 50]).round(6).tolist()
    [90.0, 50.0]
    """
    flow = np.asarray(values, float)
    flow = np.sort(flow[np.isfinite(flow)])
    shares = 1 - np.asarray(exceedance) / 100
    curve = np.quantile(flow, shares, method="weibull") if len(flow) else np.nan
    return pd.Series(curve, pd.Index(exceedance, float, name="exceedance_percent"))
