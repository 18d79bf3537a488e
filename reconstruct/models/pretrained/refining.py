"""The last step of fine-tuning: one Gauss-Newton step of the layer that gives the shares, on all days.

Gradient updates see a few hundred days each, so they must be gentle. This step sees the whole record at once.
It is a ridge regression of the remaining errors, whose penalty is their own variance: a long record with
precise forcing moves the shares far, and a short or noisy one hardly at all.
"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import expit

from reconstruct.core.periods import slice_means
from reconstruct.models.pretrained.network import RunoffModule
from reconstruct.models.pretrained.records import Tensors

#: The shares may follow so many principal components of the network's state. Each is divided by its variance
#: to this power, which leaves the leading ones a little freer than the rest.
_COMPONENTS, _WHITENING = 20, 0.25
#: Errors grow as flow does to this power. They count linearly beyond so many standard deviations.
_ERROR_GROWTH, _OUTLYING = 0.75, 3.0
#: The inverse of each coefficient's prior variance.
_RIDGE = 30.0
#: The shares are not linear, so the step is shortened where that fits better.
_STEP_LENGTHS = (0.0, 0.25, 0.5, 1.0)


@dataclass(frozen=True, eq=False)
class Periods:
    """Observed periods: their days' inputs end to end as (day, input), their lengths, and their mean flow."""

    series: np.ndarray
    water: np.ndarray
    days: np.ndarray
    flow: np.ndarray

    def means(self, daily: np.ndarray) -> np.ndarray:
        """Average (day, ...) over each period."""
        after = np.cumsum(self.days)
        return daily if len(daily) == len(after) else slice_means(daily.T, after - self.days, after).T


def _components(state: np.ndarray) -> np.ndarray:
    """Return (cell, component), which turn a centred `state` into components of unit total variance."""
    variances, axes = np.linalg.eigh((state.T @ state).astype(float) / len(state))
    variances, axes = variances[-_COMPONENTS:].clip(1e-6), axes[:, -_COMPONENTS:]
    scales = variances**-_WHITENING
    return (axes * scales / np.sqrt(variances @ scales**2)).astype(np.float32)


def refined(runoff: Tensors, adaptation: np.ndarray, periods: Periods) -> Tensors:
    """Return a tuned network with its shares refitted to some periods."""
    with torch.no_grad():
        parts = RunoffModule.of(runoff).parts(*map(torch.from_numpy, (periods.series, adaptation[None])))
    state, logits, factor = (part.numpy() for part in parts)
    water, centre = periods.water * factor, state.mean(axis=0)
    axes = _components(state - centre)
    read = np.column_stack([np.ones(len(state), np.float32), (state - centre) @ axes])

    shares = expit(logits)
    sim = periods.means((shares * water).sum(axis=1))
    weights = (sim + 0.1 * periods.flow.mean() + 0.005) ** -_ERROR_GROWTH
    errors = (periods.flow - sim) * weights
    weights *= np.sqrt(np.minimum(_OUTLYING * errors.std() / (np.abs(errors) + 1e-9), 1))
    errors = (periods.flow - sim) * weights

    slopes = shares * (1 - shares) * water * np.repeat(weights, periods.days)[:, None].astype(np.float32)
    slopes = periods.means((slopes[:, :, None] * read[:, None]).reshape(len(read), -1))
    normal = (slopes.T @ slopes).astype(float)
    # Without the second term, a record that is matched exactly would leave no penalty.
    ridge = _RIDGE * np.mean(errors**2) + 1e-6 * normal.diagonal().max() + 1e-12
    step = np.linalg.solve(normal + ridge * np.eye(len(normal)), slopes.T @ errors)
    step = step.reshape(water.shape[1], -1).astype(np.float32)
    change = read @ step.T

    def loss(length: float) -> float:
        moved = periods.means((expit(logits + length * change) * water).sum(axis=1))
        return float(np.square((periods.flow - moved) * weights).sum())

    step *= min(_STEP_LENGTHS, key=loss)
    on_state = step[:, 1:] @ axes.T
    return runoff | {
        "shares.weight": runoff["shares.weight"] + on_state,
        "shares.bias": runoff["shares.bias"] + step[:, 0] - on_state @ centre,
    }
