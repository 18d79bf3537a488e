"""Yearly and seasonal statistics, and flow-duration curves."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reconstruct.analysis.years import Flows, Labelled, as_observations
from reconstruct.core.periods import Observations, Step
from reconstruct.evaluation.climatology import SEASONS

EXCEEDANCE = (0.1, 0.2, 0.5, 1, 2, 3, *range(5, 100, 5), 97, 98, 99, 99.5, 99.8, 99.9)


def yearly_values(flows: Flows, area_km2: float) -> dict[str, np.ndarray]:
    """Return the columns of `annual_statistics` for several series at once, each as (series, year)."""
    depths = flows.monthly_totals(flows.values) * (86.4 / area_km2)
    runoff = depths.sum(axis=-1)
    # Winter takes the December before, which the first year lacks.
    from_december = np.roll(depths.reshape(len(depths), -1), 1, axis=1).reshape(depths.shape)
    from_december[:, :1, 0] = np.nan
    seasons = {
        f"{name}_mm": from_december[..., 3 * at : 3 * at + 3].sum(axis=-1) for at, name in enumerate(SEASONS)
    }
    mean = runoff / flows.year_days * (area_km2 / 86.4)
    extremes = {"max_m3s": flows.peaks(), "min_m3s": flows.extreme(np.fmin)}
    return {"runoff_mm": runoff, **seasons, "mean_m3s": mean, **extremes}


def annual_statistics(
    discharge: "Labelled | Observations", area_km2: float, *, step: Step | None = None
) -> pd.DataFrame:
    """Summarise daily, ten-day or monthly discharge (m3/s) by calendar year.

    Parameters
    ----------
    discharge : pandas.Series, xarray.DataArray or Observations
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
    flows = Flows.of(as_observations(discharge, step))
    columns = {name: values[0] for name, values in yearly_values(flows, area_km2).items()}
    return pd.DataFrame(columns, pd.Index(flows.years, name="year"))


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
