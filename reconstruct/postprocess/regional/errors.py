"""A gauge's errors, in the form in which they inform other basins.

Errors are differences of square roots of flow over its mean. All series lie on one daily axis.
"""

from dataclasses import dataclass

import numpy as np

from reconstruct.core.periods import Observations, Period, span
from reconstruct.postprocess.regional.gaps import with_means

_OFFSET = 0.01
#: By how much more, as a share of the flow, a simulation must change than its river to be blamed for a break.
_CLEARLY_MORE = 0.05


def to_root(flow: np.ndarray, mean: float) -> np.ndarray:
    return np.sqrt(flow / mean + _OFFSET)


def from_root(root: np.ndarray, mean: float) -> np.ndarray:
    return np.maximum(np.square(np.maximum(root, 0)) - _OFFSET, 0) * mean


@dataclass(frozen=True, eq=False)
class GaugeErrors:
    """The `root` of a basin's simulated flow, and its `error`, which is NaN where the gauge is silent.

    Without `is_daily`, the errors are those of ten-day or monthly means, spread smoothly over their days.
    """

    basin: str
    is_daily: bool
    root: np.ndarray
    error: np.ndarray


def gauge_errors(basin: str, sim: np.ndarray, obs: Observations, days: np.ndarray) -> list[GaugeErrors]:
    """Give the errors of a gauge's daily values and, if it has any, those of its longer means.

    The latter take in the months of daily values too, so that what is learnt there serves the other years.
    """
    if not len(obs) or not (mean := float(obs.means_of(sim, days).mean())):
        return []
    root, daily, flows = to_root(sim, mean), obs[obs.days == 1], {}
    if len(daily):
        flows[True] = daily.values_on(days)
    means = obs.monthly().within(span(obs)) if len(daily) else obs
    if len(daily) < len(obs) and len(means):
        flows[False] = with_means(sim, means, days)
    return [
        GaugeErrors(basin, is_daily, root.astype(np.float32), (to_root(flow, mean) - root).astype(np.float32))
        for is_daily, flow in flows.items()
    ]


def reliable(obs: Observations, consistent: Period, sim: np.ndarray, days: np.ndarray) -> Observations:
    """Drop what lies beyond a break in a record, unless it is the simulation that changes and not the river.

    Forcing that drifts looks like a break too, and is just what a long gauge should correct.
    """
    kept = obs.inside(consistent)
    if not kept.any():
        return obs[kept]
    flows = np.stack([obs.value, obs.means_of(sim, days)]) + 1e-9
    usual, earlier = flows[:, kept].mean(axis=1), obs.start < obs.start[kept][0]
    for side in (~kept & earlier, ~kept & ~earlier):
        if side.any():
            of_river, of_simulation = np.abs(np.log(flows[:, side].mean(axis=1) / usual))
            kept = kept | (side & (of_simulation > of_river + _CLEARLY_MORE))
    return obs[kept]


@dataclass(frozen=True, eq=False)
class Update:
    """What some neighbours make of a basin's flow.

    Attributes
    ----------
    days, flow
        The positions of the days that they update, and the new flow on them.
    weights
        How much of each neighbour's error is passed on, by its position among those given.
    unexplained
        The share of the squared error that is expected to remain.
    daily_width, monthly_width
        The factors by which the prediction intervals shrink.
    """

    days: np.ndarray
    flow: np.ndarray
    weights: dict[int, float]
    unexplained: float
    daily_width: float
    monthly_width: float


def reporting_sets(reporting: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Group the days of a mask (gauge, day) by who reports. Give each set and its days, most days first."""
    starts = np.flatnonzero(np.r_[True, (reporting[:, 1:] != reporting[:, :-1]).any(axis=0)])
    sets, which = np.unique(reporting[:, starts], axis=1, return_inverse=True)
    of_day = np.repeat(which.ravel(), np.diff(starts, append=reporting.shape[1]))
    days = np.split(np.argsort(of_day, kind="stable"), np.cumsum(np.bincount(of_day))[:-1])
    groups = [(np.flatnonzero(gauges), at) for gauges, at in zip(sets.T, days, strict=True) if gauges.any()]
    return sorted(groups, key=lambda group: -len(group[1]))
