"""A correction made only as far as it helps on years that it has not seen."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from reconstruct.bias_correction.contract import FEWEST_VALUES, Correction, samples
from reconstruct.bias_correction.kinds import Step
from reconstruct.core.periods import Observations

_FOLDS = 3
#: The strength is the lower end of this confidence interval for the best one.
_CONFIDENCE = 0.95
#: A record with fewer years is cut into this many equal blocks.
_FEWEST_BLOCKS = 4


@dataclass(frozen=True, eq=False)
class PartlyCorrected:
    """The share of a step's change that is made, and what the step learnt. At no strength that is None."""

    strength: float
    fitted: Any


def _safe_strength(gains: np.ndarray, sizes: np.ndarray) -> float:
    """Bound ``gains.sum() / sizes.sum()`` from below, by the jackknife over the years.

    On a flashy river one or two floods make nearly all of both sums. Student's t with the effective number
    of years then trusts them as little as it would trust a record of one or two years.
    """
    from scipy.special import stdtrit

    if np.count_nonzero(sizes) < 2:
        return 0.0
    without_each = (gains.sum() - gains) / np.maximum(sizes.sum() - sizes, 1e-12 * sizes.sum())
    error = np.sqrt((len(sizes) - 1) * without_each.var())
    years = sizes.sum() ** 2 / (sizes @ sizes)
    return gains.sum() / sizes.sum() - stdtrit(max(years - 1, 0.5), (1 + _CONFIDENCE) / 2) * error


class CrossValidated(Correction):
    """Apply another step only as far as it helps on years that it has not seen.

    The step is fitted without a third of the training years in turn, and is applied to the model's
    out-of-fold flow in those years. Its strength, from 0 to 1 in tenths, is the lower end of the 95%
    confidence interval for the strength of least squared error there. The interval comes from the jackknife
    over the years, and is wider where a few floods decide it. A simulation that is not `paired` has no errors
    to judge by, and gets all of the change.

    Attributes
    ----------
    step
        The correction whose strength is chosen.
    """

    kind: Literal["cross_validated"] = "cross_validated"
    step: Step

    def fit(
        self, sim: np.ndarray, time: pd.DatetimeIndex, obs: Observations, *, paired: bool = True
    ) -> PartlyCorrected:
        return self.fit_validated(sim, sim, time, obs, paired)

    def fit_validated(
        self, sim: np.ndarray, held_out: np.ndarray, time: pd.DatetimeIndex, obs: Observations, paired: bool
    ) -> PartlyCorrected:
        fitted = self.step.fit(sim, time, obs, paired=paired)
        strength = self._strength(sim, held_out, time, obs) if paired else 1.0
        return PartlyCorrected(strength, fitted if strength else None)

    def _strength(
        self, sim: np.ndarray, held_out: np.ndarray, time: pd.DatetimeIndex, obs: Observations
    ) -> float:
        obs = samples(sim, time, obs, paired=True)[1]
        block = np.unique(obs.years, return_inverse=True)[1]
        if obs.days.sum() < 365 * _FEWEST_BLOCKS:
            block = np.arange(len(obs)) * _FEWEST_BLOCKS // len(obs)
        unseen, change = obs.means_of(held_out, time), np.zeros(len(obs))
        for fold in range(_FOLDS):
            left_out = block % _FOLDS == fold
            if (~left_out).sum() >= FEWEST_VALUES:
                corrected = self.step.apply(self.step.fit(sim, time, obs[~left_out]), held_out, time)
                change[left_out] = (obs.means_of(corrected, time) - unseen)[left_out]
        gains, sizes = (np.bincount(block, obs.days * change * part) for part in (obs.value - unseen, change))
        # Rounded, because it is published, and a restricted record's sums of products must not be.
        return round(float(np.clip(_safe_strength(gains, sizes), 0, 1)), 1)

    def apply(self, fitted: PartlyCorrected, sim: np.ndarray, time: pd.DatetimeIndex) -> np.ndarray:
        if not fitted.strength:
            return sim
        return (1 - fitted.strength) * sim + fitted.strength * self.step.apply(fitted.fitted, sim, time)

    def restore(self, stored: Any) -> PartlyCorrected:
        plain = super().restore(stored)
        return PartlyCorrected(plain.strength, self.step.restore(plain.fitted) if plain.strength else None)
