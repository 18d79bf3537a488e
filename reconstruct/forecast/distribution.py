"""Forecast distributions, held as the quantiles of `log_flow` at `DEVIATES` on a last axis.

Between and beyond those, the logarithm is linear in the normal deviate, so each tail is lognormal. All that
lies below the logarithm of no flow is a dry river.
"""

from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

#: The standard normal deviates of the quantiles, which run from 0.6% to 99.4%.
DEVIATES = np.linspace(-2.5, 2.5, 11)
#: Added to flow, as a share of its mean, before its logarithm.
FLOOR = 0.03
#: A calibration leaves the network's quantiles only as far as this many days of evidence against it allow.
_PRIOR_DAYS = 365
_FURTHEST_DEVIATE = 6


def log_flow(flow: np.ndarray) -> np.ndarray:
    return np.log(flow + FLOOR)


def flow_of(logarithm: np.ndarray) -> np.ndarray:
    return np.maximum(np.exp(logarithm) - FLOOR, 0)


def _interpolated(x: np.ndarray, knots: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Interpolate along the last axes of arrays that otherwise broadcast, and extend the outer pieces."""
    piece: Any = sum((knots[..., [i]] <= x for i in range(1, knots.shape[-1] - 1)), np.int16(0))
    rows = np.broadcast_shapes(piece.shape[:-1], values.shape[:-1])

    def at(array: np.ndarray, index: np.ndarray) -> np.ndarray:
        array, index = (np.broadcast_to(a, (*rows, a.shape[-1])) for a in (array, index))
        return np.take_along_axis(array, index, -1)

    share = (x - at(knots, piece)) / np.maximum(at(knots, piece + 1) - at(knots, piece), 1e-9)
    return at(values, piece) + share * (at(values, piece + 1) - at(values, piece))


def quantiles_at(distribution: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Return the flows that are not passed with some probabilities, on a last axis.

    >>> quantiles_at(log_flow(5 + DEVIATES), ndtr([0, 1])).round(6)
    array([5., 6.])
    """
    return flow_of(_interpolated(ndtri(levels), DEVIATES, distribution))


def chance_above(distribution: np.ndarray, flows: np.ndarray) -> np.ndarray:
    """Return the probability of passing each of some flows, which lie on a last axis.

    >>> chance_above(log_flow(5 + DEVIATES), np.array([5, 6])).round(3)
    array([0.5  , 0.159])
    """
    return ndtr(-_interpolated(log_flow(flows), distribution, DEVIATES))


def probability_below(distribution: np.ndarray, obs: np.ndarray) -> np.ndarray:
    """Return each observation's place in its forecast, which is uniform if the forecasts are reliable.

    The days of a dry river are spread evenly over the probability of one.
    """
    even = (np.arange(1, len(obs) + 1) * (np.sqrt(5) - 1) / 2 % 1).reshape(-1, *[1] * (obs.ndim - 1))
    return (1 - chance_above(distribution, obs[..., None])[..., 0]) * np.where(obs == 0, even, 1)


def mixture(distributions: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Pool (..., member, deviate) by weights (..., member) that sum to one. A NaN member needs no weight.

    >>> apart = np.stack([DEVIATES, 10 + DEVIATES])
    >>> mixture(apart, np.array([0.5, 0.5]))[[3, 7]].round(1)
    array([-0.5, 10.5])
    """
    edges = np.r_[0, ndtr(DEVIATES[:-1] + np.diff(DEVIATES) / 2), 1]
    # Each quantile stands for the probability around it, of which a part lies above it.
    shares = np.diff(edges), edges[1:] - ndtr(DEVIATES)
    weights = np.broadcast_to(weights, distributions.shape[:-1])[..., None]
    pooled = np.where(weights > 0, distributions, np.nan).reshape(*distributions.shape[:-2], -1)
    order = pooled.argsort(axis=-1)
    mass, above = (np.take_along_axis((weights * x).reshape(pooled.shape), order, -1) for x in shares)
    deviates = ndtri(np.clip(mass.cumsum(axis=-1) - above, 1e-9, 1 - 1e-9))
    return _interpolated(
        DEVIATES, deviates, np.fmax.accumulate(np.take_along_axis(pooled, order, -1), axis=-1)
    )


def fit_calibration(distribution: np.ndarray, obs: np.ndarray) -> np.ndarray:
    """Find, as (lead, deviate), where each quantile must be read to hold its share of `obs` (day, lead)."""
    deviates = ndtri(probability_below(distribution, obs)).clip(-_FURTHEST_DEVIATE, _FURTHEST_DEVIATE)
    days = np.isfinite(deviates).sum(axis=0)[:, None]
    observed = np.nanquantile(deviates, ndtr(DEVIATES), axis=0).T
    calibration = (days * observed + _PRIOR_DAYS * DEVIATES) / (days + _PRIOR_DAYS)
    # Quiet days outnumber floods, and must not thin the tail that a warning rests on.
    calibration[:, -1] = np.maximum(calibration[:, -1], DEVIATES[-1])
    return calibration.round(3)


def calibrated(distribution: np.ndarray, calibration: np.ndarray, age: np.ndarray) -> np.ndarray:
    """Calibrate (day, lead, deviate). That was learnt on observed days, so it fades with a gap's `age`."""
    return _interpolated(
        DEVIATES + (calibration - DEVIATES) / (1 + age[:, None, None]), DEVIATES, distribution
    )
