"""A 90% prediction interval for each lead, from cross-validated errors, and wider in a gap of the record."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reconstruct.core.periods import DAY, Observations
from reconstruct.evaluation.intervals import LEVEL, coverage
from reconstruct.forecast.gaps import LONGEST_GAP_DAYS
from reconstruct.forecast.samples import FLOOR, Samples
from reconstruct.postprocess.intervals import Interval, apply_interval, fit_interval

#: The last observation's greatest age in each class, in days.
_AGES = (0, 1, 3, 7, LONGEST_GAP_DAYS)
_FACTORS = 1.1 ** np.arange(32)
#: The lengths of the gaps that are cut into the training record in turn, three days apart.
_TRIAL_GAPS = (1, 3, 1, 7, 3, LONGEST_GAP_DAYS, 2)


def with_trial_gaps(flow: np.ndarray, first: int) -> np.ndarray:
    """Blank out stretches of a record, to see how much they cost. The pattern starts at a position."""
    kept = np.concatenate([[True] * 3 + [False] * length for length in _TRIAL_GAPS])
    return np.where(kept[(np.arange(len(flow)) - first) % len(kept)], flow, np.nan)


def _predictors(sim: np.ndarray, samples: Samples) -> np.ndarray:
    """Errors are larger while it rains, and when a large change is forecast."""
    change = np.log((sim + FLOOR) / (samples.latest.sum(axis=1) + FLOOR))
    return np.stack([samples.rain, change, np.abs(change)])


@dataclass(frozen=True, eq=False)
class ForecastIntervals:
    """Each lead's interval, and the (lead, class) `factors` that widen it, for gaps of up to `ages` days."""

    by_lead: list[Interval | None]
    ages: tuple[int, ...]
    factors: np.ndarray

    def around(self, sim: np.ndarray, issued: pd.DatetimeIndex, samples: Samples) -> np.ndarray:
        """Return the lower and upper edges around forecasts of shape (day, lead), as (2, day, lead)."""
        edges, widening = [], self.factors[:, np.searchsorted(self.ages, samples.age)]
        for lead, (interval, flow, factor) in enumerate(zip(self.by_lead, sim.T, widening, strict=True), 1):
            valid = issued + lead * DAY
            edges.append(apply_interval(interval, flow, valid, _predictors(flow, samples), factor))
        return np.stack(edges, axis=2)


def fit_intervals(
    time: pd.DatetimeIndex, obs: np.ndarray, sim: np.ndarray, whole: Samples, cut: np.ndarray, gappy: Samples
) -> ForecastIntervals:
    """Learn from cross-validated forecasts of `obs` (day, lead), issued at `time`.

    `sim` is forecast from the `whole` inputs, and `cut` from the `gappy` ones, which have trial gaps.
    """
    intervals, factors = [], np.ones((obs.shape[1], len(_AGES)))
    age_class = np.searchsorted(_AGES, gappy.age)
    for index, (seen, flow, bridged) in enumerate(zip(obs.T, sim.T, cut.T, strict=True)):
        valid, known = time + (index + 1) * DAY, ~np.isnan(seen)
        observed = Observations.from_series(pd.Series(seen, valid))
        interval = fit_interval(flow[known], observed, predictors=_predictors(flow, whole)[:, known])
        edges = apply_interval(interval, bridged, valid, _predictors(bridged, gappy), _FACTORS[:, None])
        for k in range(1, len(_AGES)):
            short = coverage(*edges, np.where(age_class == k, seen, np.nan)) < LEVEL
            factors[index, k] = _FACTORS[min(short.sum(), len(_FACTORS) - 1)]
        intervals.append(interval)
    return ForecastIntervals(intervals, _AGES, np.maximum.accumulate(factors, axis=1))
