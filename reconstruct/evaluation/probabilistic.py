"""Scores of forecast distributions. `quantiles` are (time, level), for rising `levels`; NaN is missing."""

import numpy as np

from reconstruct.evaluation.metrics import skill_score
from reconstruct.evaluation.paired import mean


def crps(quantiles: np.ndarray, levels: np.ndarray, obs: np.ndarray) -> float:
    """Return the mean continuous ranked probability score, in the data's unit. Lower is better.

    It is twice the pinball loss, summed over the levels, each weighted by the probability nearest to it.
    For a forecast without any spread, that is its mean absolute error.

    >>> crps(np.array([[2.0, 2.0], [0.0, 4.0]]), np.array([0.25, 0.75]), np.array([5.0, 2.0]))
    2.0
    """
    miss, weights = obs[:, None] - quantiles, np.diff(np.r_[0, (levels[1:] + levels[:-1]) / 2, 1])
    return float(mean(2 * np.maximum(levels * miss, (levels - 1) * miss) @ weights))


def share_below(quantiles: np.ndarray, levels: np.ndarray, obs: np.ndarray) -> np.ndarray:
    """Return the share of observations below each quantile. If forecasts are reliable, that is its level.

    Observations that equal the quantile, as in a dry river, count as far as that brings the share nearer.

    >>> share_below(np.array([[0.0, 2.0], [0.0, 2.0]]), np.array([0.25, 0.75]), np.array([0.0, 3.0]))
    array([0.25, 0.5 ])
    """
    side = np.sign(quantiles.T - obs)
    return np.clip(levels, mean(np.maximum(side, 0)), mean(np.minimum(side, 0) + 1))


def reliability(shares: np.ndarray, levels: np.ndarray) -> float:
    """Return 1 less twice the mean distance of `share_below` from the levels: 1 at best, and 0 at worst."""
    return float(1 - 2 * np.abs(shares - levels).mean())


def brier_skill(chance: np.ndarray, usual: np.ndarray, happened: np.ndarray) -> float:
    """Return 1 less the Brier score over that of the `usual` chance. It is NaN if the event never `happened`.

    >>> brier_skill(np.array([0.75, 0.25]), np.array([0.5, 0.5]), np.array([1.0, 0.0]))
    0.75
    """
    return float(skill_score(chance, happened, usual)) if np.nansum(happened) else np.nan
