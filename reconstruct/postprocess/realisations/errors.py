"""A basin's errors as a random process: their distribution, their persistence and their drift.

The errors are those of the corrected out-of-fold flow on the training years.

- **Size and skew** come from seven quantile regressions of the error, on the simulated flow, its recent
  changes and the time of year.
- **Persistence** comes from four AR(1) parts of 1.5, 8, 50 and 400 days. Their shares fit the correlogram of
  the errors at low, middle and high flow.
- **Three factors** give the training years the gauge's mean 7-day minimum, mean flow and mean annual peak.
- **Dry days** are those below a level, which gives the training years the gauge's share of dry days.
- **Drift** is an AR(1) error of 40 years in all flows, in lows and in floods. Its mean over the training
  years is zero, and it is larger in basins with larger yearly errors.
- **Each change of source or drift in the forcing** adds one more error, on its far side from the training
  years.
- **The correlation between basins** is 0.5 at the same place, and falls by a factor of e in 200 km.

The random numbers depend on the seed, the basin and the date. So longer forcing leaves the past as it was,
and a saved model draws the same realisations. The numbers for days to years repeat after 179 years. Daily
values are rounded to within 0.8%, and monthly values are their means.

Some cases differ:

- A monthly or ten-day gauge gives monthly errors, with daily errors as large as the day's rise or fall. Peaks
  and lows get wider ranges.
- Monthly forcing gives monthly realisations only.
- In an ungauged basin, the size comes from the prediction interval and the persistence from an average river.
  The errors of days to years leave the mean of ``discharge`` as it is. Each realisation also has a lasting
  bias, which is larger where the interval is wider. The realisations fall dry only where ``discharge`` does.
  A saved model of version 0.3.0 or earlier is treated in the same way, without that bias.
- With under 300 days of record there are no realisations and no extremes, and the trends are those of
  ``discharge``.
"""

from dataclasses import dataclass, field, replace
from statistics import NormalDist

import numpy as np
import pandas as pd

from reconstruct.evaluation.climatology import calendar_day
from reconstruct.evaluation.intervals import LEVEL
from reconstruct.postprocess.flow_intervals import swings
from reconstruct.postprocess.intervals import Edge, Interval, flow_root, root_flow

#: An error is a sum of AR(1) parts with these time scales.
SCALES_DAYS = np.array([1.5, 8.0, 50.0, 400.0])

#: The mean shares of those parts on real rivers, at low, middle and high flow.
USUAL_SHARES = np.array([[0.14, 0.18, 0.48], [0.38, 0.48, 0.37], [0.33, 0.23, 0.12], [0.15, 0.11, 0.03]])
#: An ungauged basin's interval is pooled over rivers. These parts of its lower and upper half are the error
#: within one river. They and the bias were chosen on 94 records that did not pretrain the networks.
_WITHIN_RIVER = (0.3, 0.75)
#: The lasting bias of such a basin's low flows, all flows and floods, over the error that its interval shows.
_BETWEEN_RIVERS = np.array([1.4, 0.55, 0.45])
#: The usual relative error of one year's lowest week, mean and peak.
USUAL_YEARLY_ERROR = np.array([0.45, 0.14, 0.35])


@dataclass(frozen=True, eq=False)
class ErrorDistribution:
    """The quantiles of the error, given the simulated flow and the time of year.

    Attributes
    ----------
    unit, knots
        As in `Interval`.
    scores, quantiles
        Normal scores in rising order, and the error's curve at each.
    monthly
        Whether these are errors of monthly means.
    """

    unit: float
    knots: np.ndarray
    scores: np.ndarray
    quantiles: list[Edge]
    monthly: bool

    def roots(
        self, flow: np.ndarray, time: pd.DatetimeIndex | np.ndarray, widen: float | np.ndarray = 1.0
    ) -> np.ndarray:
        """Return the quantiles of the river's flow in fourth roots, as (score, time)."""
        root, day = flow_root(flow, self.unit), calendar_day(time)
        predictors = None if self.monthly else swings(flow)
        errors = np.sort([curve.at(root, self.knots, day, predictors) for curve in self.quantiles], axis=0)
        # Beyond the last knot the error stays the same share of the flow.
        return root + errors * (widen * np.maximum(root / self.knots[-1], 1))


@dataclass(frozen=True, eq=False)
class ErrorProcess:
    """All that realisations are drawn from. It holds no observation, and no error of any one period.

    Attributes
    ----------
    regimes : (3,)
        A low, a middle and a high simulated flow, in mm/day.
    shares : (part, regime)
        The share of the error's variance at each of `SCALES_DAYS`.
    yearly_error : (3,)
        The relative error of one year's lowest week, mean and peak.
    years_learnt
        How many years of observations taught it.
    levels, factors
        Drawn flows at these levels are scaled by these factors, to give the gauge's lows, mean and peaks.
    dry_below
        A drawn flow under this many mm/day is zero.
    keeps_mean
        Whether each step's draws are scaled to have the best estimate as their mean. That stands in for the
        `factors`, where no gauge can give them.
    bias : (3,)
        The standard deviation of a lasting error in log flow: for low flows, all flows and floods.
    """

    distribution: ErrorDistribution
    regimes: np.ndarray
    shares: np.ndarray
    seed: int
    yearly_error: np.ndarray
    years_learnt: float
    levels: np.ndarray
    factors: np.ndarray
    dry_below: float = 0.0
    keeps_mean: bool = False
    bias: np.ndarray = field(default_factory=lambda: np.zeros(3))


def usual_process(distribution: ErrorDistribution, seed: int) -> ErrorProcess:
    """Give errors of a known size the persistence and the drift of an average river."""
    roots = np.quantile(distribution.knots, [0.2, 0.43, 0.8])
    regimes = np.maximum(root_flow(roots, distribution.unit), 0)
    return ErrorProcess(
        distribution, regimes, USUAL_SHARES, seed, USUAL_YEARLY_ERROR, 10.0, np.ones(1), np.ones(1)
    )


def process_from_intervals(
    daily: Interval | None, monthly: Interval | None, seed: int, gauged: bool = False
) -> ErrorProcess | None:
    """Describe the errors of a basin that has only a prediction interval to go by."""
    if (interval := daily or monthly) is None:
        return None
    below, above = (1.0, 1.0) if gauged else _WITHIN_RIVER
    score = NormalDist().inv_cdf((1 + LEVEL) / 2)
    curves = [
        Edge(size * edge.flow, size * edge.season, size * edge.predictors)
        for size, edge in ((below, interval.lower), (0, interval.lower), (above, interval.upper))
    ]
    scores = score * np.array([-1, 0, 1])
    process = usual_process(
        ErrorDistribution(interval.unit, interval.knots, scores, curves, daily is None), seed
    )
    # At the mean flow the root is one, and an error in log flow is four times that of the root.
    error = 4 * np.interp(1, interval.knots, interval.upper.flow - interval.lower.flow) / (2 * score)
    return replace(process, keeps_mean=True, bias=(not gauged) * error * _BETWEEN_RIVERS)
