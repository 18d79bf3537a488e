"""Scores of an interval against observations, with the calling convention of `metrics`."""

import numpy as np

from reconstruct.evaluation.paired import Values, mean, over_time, ratio, variance

#: The share of observations that a prediction interval should hold.
LEVEL = 0.9


def coverage(lower: Values, upper: Values, obs: Values, *, dim: str = "time") -> Values:
    """Return the share of observations inside the interval, its edges included (SUFI-2's P-factor).

    >>> float(coverage([0, 0, 0], [1, 1, 1], [1, 2, np.nan]))
    0.5
    """

    def formula(low: np.ndarray, high: np.ndarray, o: np.ndarray) -> np.ndarray:
        return mean(np.where(np.isnan(o), np.nan, (low <= o) & (o <= high)))

    return over_time(formula, lower, upper, obs, dim=dim)


def relative_width(lower: Values, upper: Values, obs: Values, *, dim: str = "time") -> Values:
    """Return the mean width over the standard deviation of the observations (SUFI-2's R-factor)."""
    return over_time(
        lambda low, high, o: ratio(mean(high - low), np.sqrt(variance(o))), lower, upper, obs, dim=dim
    )


def interval_score(
    lower: Values, upper: Values, obs: Values, *, level: float = LEVEL, dim: str = "time"
) -> Values:
    """Return the mean width plus 2 / (1 - level) times the mean miss, in the data's unit.

    Lower is better, and no interval scores better on average than the true quantiles.

    >>> float(interval_score([0, 0], [1, 1], [0.5, 2]).round(6))
    11.0
    """

    def formula(low: np.ndarray, high: np.ndarray, o: np.ndarray) -> np.ndarray:
        return mean(high - low + 2 / (1 - level) * (np.maximum(low - o, 0) + np.maximum(o - high, 0)))

    return over_time(formula, lower, upper, obs, dim=dim)
