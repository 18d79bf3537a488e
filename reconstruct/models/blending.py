"""Averaging the flows of several forcing products, which may each cover only part of the time.

Flows are (product, time), and NaN outside a product's span. The first product covers all of it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reconstruct.core.periods import Observations, axis_step

#: A product that starts late first spins up. Weights then change over `_FADE_DAYS`, as they do at its end.
_SPIN_UP_DAYS, _FADE_DAYS = 365, 90
#: Changes slower than this follow the first product. The comparison starts from `_PRIOR_DAYS` of agreement.
_MEMORY_DAYS, _PRIOR_DAYS = 1096, 30
#: The share of the mean error variance that is added to each, which draws the weights towards equality.
#: A product that is best in one decade is often less so in another.
_RIDGE = 0.2
#: How alike the products' errors are taken to be, where there is no gauge to tell.
_UNGAUGED_CORRELATION = 0.8


@dataclass(frozen=True, eq=False)
class Blending:
    """What a basin has taught about its products.

    Attributes
    ----------
    mean_flow : (product,)
        In mm/day, over the training observations or, without any, over all years.
    covariance : (product, product)
        Of the out-of-fold errors, relative to the error of the blend on the training years.
    """

    mean_flow: np.ndarray
    covariance: np.ndarray

    @property
    def weights(self) -> np.ndarray:
        """The weight of each product where all speak."""
        return best_weights(self.covariance, np.ones(len(self.covariance), bool))

    @property
    def level(self) -> float:
        """The blend's mean flow, which is kept whichever products speak."""
        return float(self.weights @ self.mean_flow)


def best_weights(covariance: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Minimise the error variance, with a ridge, by weights that sum to one and are not negative.

    >>> best_weights(np.diag([1.0, 3.0, 1.0]), np.array([True, True, False])).round(2).tolist()
    [0.71, 0.29, 0.0]
    """
    from scipy.optimize import nnls

    errors, weights = covariance[np.ix_(present, present)], np.zeros(len(present))
    root = np.linalg.cholesky(errors + _RIDGE * errors.diagonal().mean() * np.eye(len(errors)))
    weights[present] = nnls(root.T, np.linalg.solve(root, np.ones(len(root))))[0]
    return weights / weights.sum()


def fit_blending(
    flows: np.ndarray, held_out: np.ndarray, time: pd.DatetimeIndex, observed: Observations
) -> Blending:
    """Learn from out-of-fold flows. Without observations, all products count alike."""
    trained = observed.means_of(flows, time) if len(observed) else flows
    mean_flow = (trained[0].mean() + 1e-9) * _relative_to_first(trained, np.nanmean)
    alike = _UNGAUGED_CORRELATION + (1 - _UNGAUGED_CORRELATION) * np.eye(len(flows))
    blending = Blending(mean_flow, alike)
    if not len(observed):
        return blending
    unseen = observed.means_of(held_out * _anchors(blending, flows, time), time)
    covariance = _covariance(unseen - observed.value / blending.mean_flow[0])
    usual = observed.means_of(_variance(covariance, _weights(covariance, flows, time)), time).mean()
    return replace(blending, covariance=covariance / usual)


def blend_factors(
    blending: Blending, flows: np.ndarray, time: pd.DatetimeIndex
) -> tuple[np.ndarray, np.ndarray]:
    """Return what each flow is multiplied by before they are summed, and the relative size of the error."""
    weights, anchors = _weights(blending.covariance, flows, time), _anchors(blending, flows, time)
    absent, factors = np.isnan(flows), weights * anchors
    # While a product that has ended fades out, the first stands in for it, at their last ratio.
    ratios = pd.DataFrame((flows * anchors + 1e-9).T / (flows[0] * anchors[0] + 1e-9)[:, None]).clip(0.5, 2)
    factors[0] += anchors[0] * (weights * absent * ratios.ffill().fillna(0).to_numpy().T).sum(axis=0)
    least = _variance(blending.covariance, blending.weights)
    return blending.level * factors * ~absent, np.sqrt(_variance(blending.covariance, weights).clip(least))


def _steps(days: int, time: pd.DatetimeIndex) -> int:
    return days if axis_step(time) == "daily" else round(days / 30.4)


def _anchors(blending: Blending, flows: np.ndarray, time: pd.DatetimeIndex) -> np.ndarray:
    """Return factors that give each flow a mean of one, and perhaps the slow changes of the first product.

    Products drift apart over decades. Without this, one that starts would bring its drift in as a step.
    Where none starts late, their drifts are left to average out.
    """
    if (np.isfinite(flows[:, 0]) | np.isnan(flows).all(axis=1)).all():
        return np.ones_like(flows) / blending.mean_flow[:, None]
    from scipy.signal import lfilter

    relative, decay = flows / blending.mean_flow[:, None], [1, 1 / _steps(_MEMORY_DAYS, time) - 1]
    first, each = (
        lfilter([1], decay, np.where(np.isnan(flows), 0, flow)) + _steps(_PRIOR_DAYS, time)
        for flow in (relative[0], relative)
    )
    return first / each / blending.mean_flow[:, None]


def _weights(covariance: np.ndarray, flows: np.ndarray, time: pd.DatetimeIndex) -> np.ndarray:
    """Give each step the best weights of the products that speak then, fading from one set to the next."""
    present = np.isfinite(flows)
    present &= present[:, :1] | (present.cumsum(axis=1) > _steps(_SPIN_UP_DAYS, time))
    sets, which = np.unique(present, axis=1, return_inverse=True)
    weights = np.stack([best_weights(covariance, speaking) for speaking in sets.T])[which.ravel()]
    return pd.DataFrame(weights).rolling(_steps(_FADE_DAYS, time), min_periods=1).mean().clip(0).to_numpy().T


def _variance(covariance: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (weights * (covariance @ weights)).sum(axis=0)


def _relative_to_first(values: np.ndarray, statistic: Callable[..., np.ndarray]) -> np.ndarray:
    """Divide a statistic of each row by that of the first row, on the steps that the two share."""
    first = np.where(np.isnan(values), np.nan, values[0])
    return (statistic(values, axis=1) + 1e-9) / (statistic(first, axis=1) + 1e-9)


def _covariance(errors: np.ndarray) -> np.ndarray:
    """Estimate it pair by pair, since two products may share few observations or none."""
    size = _relative_to_first(errors, np.nanstd)
    correlation = pd.DataFrame(errors.T).corr(min_periods=10).fillna(_UNGAUGED_CORRELATION).to_numpy()
    # These are published, and exact ones would tell of a restricted record.
    spreads, axes = np.linalg.eigh(np.round(correlation * np.outer(size, size) / np.mean(size**2), 2))
    return (axes * spreads.clip(0.01)) @ axes.T
