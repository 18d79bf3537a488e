"""Drought events by the threshold-level method: runs of flow below a level."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from reconstruct.analysis.years import Flows
from reconstruct.core.errors import InputError
from reconstruct.core.periods import DAY
from reconstruct.core.units import SECONDS_PER_DAY

if TYPE_CHECKING:
    import xarray as xr

#: The default threshold is passed on all but this share of the days with flow.
_BELOW_THRESHOLD = 0.2


def _default_threshold(flow: np.ndarray) -> float:
    return float(np.quantile(flowing, _BELOW_THRESHOLD)) if len(flowing := flow[flow > 0]) else 0.0


def find_droughts(flows: Flows, threshold: float | None = None) -> pd.DataFrame:
    """List the events of every series. ``first`` and ``last`` are positions among the periods."""
    periods, events = flows.periods, []
    lengths, follows = periods.days, periods.start[1:] == periods.end[:-1]
    smoothed = flows.running_mean(flows.low_flow_steps)
    for series, (flow, smooth) in enumerate(zip(flows.values, smoothed, strict=True)):
        level = _default_threshold(flow) if threshold is None else threshold
        # The margin keeps the rounding of a mean from making a drought of a steady flow.
        below = np.flatnonzero(smooth < level * (1 - 1e-6))
        starts = np.flatnonzero(np.r_[True, (np.diff(below) > 1) | ~follows[below[:-1]]][: len(below)])
        volumes = SECONDS_PER_DAY * lengths[below] * (level - smooth[below])
        events.append(
            [
                np.full(len(starts), series),
                below[starts],
                np.maximum.reduceat(below, starts),
                np.add.reduceat(lengths[below], starts),
                np.add.reduceat(volumes, starts),
                np.minimum.reduceat(flow[below], starts),
                np.full(len(starts), level),
            ]
        )
    names = ("series", "first", "last", "days", "deficit_m3", "lowest_m3s", "threshold_m3s")
    return pd.DataFrame(dict(zip(names, map(np.concatenate, zip(*events, strict=True)), strict=True)))


def drought_events(
    discharge: "pd.Series | pd.DataFrame | xr.DataArray", threshold: float | None = None
) -> pd.DataFrame:
    """List the spells in which the 7-day mean of discharge stays below a threshold.

    Parameters
    ----------
    discharge : pandas.Series, pandas.DataFrame or xarray.DataArray
        In m3/s, by date: one series, or one for each realisation. Ten-day and monthly values are used
        as they are. A gap ends an event.
    threshold : float, optional
        In m3/s. By default, the flow that each series exceeds on 80% of its days with flow.

    Returns
    -------
    pandas.DataFrame
        For each event its first and last day (``start``, ``end``), ``days``, ``deficit_m3`` below the
        threshold, ``lowest_m3s`` and ``threshold_m3s``. With several series, ``realisation`` comes first.

    Raises
    ------
    InputError
        If the series lacks dates or has negative values, or the threshold is not positive.

    Examples
    --------
    >>> flow = pd.Series([3.0, 1.0, 1.5, 3.0], pd.date_range("2001-03-01", periods=4, freq="MS"))
    >>> drought_events(flow, threshold=2)[["days", "deficit_m3"]].to_dict("records")
    [{'days': 61, 'deficit_m3': 3931200.0}]
    """
    if threshold is not None and not 0 < threshold < np.inf:
        raise InputError(f"the threshold is {threshold}; give a flow above zero, in m3/s")
    flows = Flows.of(discharge)
    events = find_droughts(flows, threshold).rename(columns={"series": "realisation"})
    events.insert(1, "start", flows.periods.start[events.pop("first")])
    events.insert(2, "end", flows.periods.end[events.pop("last")] - DAY)
    return events if len(flows.values) > 1 else events.drop(columns="realisation")
