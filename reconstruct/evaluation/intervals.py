"""Intervals: their level, and their scores against observations, which are called as `metrics` are."""

import numpy as np

from reconstruct.evaluation.paired import Values, mean, over_time, ratio, variance

#: The share of observations that a prediction interval should hold.
LEVEL = 0.9
#: The probabilities of its lower and upper edge.
TAILS = np.array([1 - LEVEL, 1 + LEVEL]) / 2


def central_range(draws: np.ndarray) -> np.ndarray:
    """Return the bounds, along the first axis, that a further draw lies between with a chance of 90%.

    That takes Weibull's plotting positions. NumPy's usual percentiles of 30 draws would hold only 84%.

    >>> central_range(np.arange(1, 40)).round(6)
    array([ 2., 38.])
    """
    return np.quantile(draws, TAILS, axis=0, method="weibull")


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
