"""Corrections of wet-day frequency, intensity and variability (Fang et al. 2015)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from reconstruct.bias_correction.contract import FEWEST_VALUES, ValueMapping

_EXPONENTS = (0.25, 4.0)


@dataclass(frozen=True)
class WetDays:
    """The largest simulated value that is dry, and the factor on the others."""

    threshold: float
    factor: float


@dataclass(frozen=True)
class PowerLaw:
    """The exponent and the factor, for values as shares of the `largest` that was fitted."""

    exponent: float
    largest: float
    factor: float


class LocalIntensity(ValueMapping):
    """Local intensity scaling (LOCI), by calendar month.

    Values up to a threshold become zero, so that the share of wet days is the observed one. The
    rest are scaled to the observed wet-day mean.
    """

    kind: Literal["loci"] = "loci"
    by_month: bool = True

    def fit_values(self, sim: np.ndarray, obs: np.ndarray) -> WetDays:
        observed = obs[obs > 0]
        dry = round(len(sim) * (1 - len(observed) / len(obs)))
        threshold = float(np.sort(sim)[dry - 1]) if dry else 0.0
        wet = sim[sim > threshold]
        enough = min(len(wet), len(observed)) >= FEWEST_VALUES
        factor = observed.mean() / wet.mean() if enough else 1.0
        return WetDays(threshold, float(factor))

    def map_values(self, fitted: WetDays, sim: np.ndarray) -> np.ndarray:
        return np.where(sim <= fitted.threshold, 0.0, sim * fitted.factor)


class Power(ValueMapping):
    """The power transformation a x^b, by calendar month.

    The exponent, between 1/4 and 4, matches the coefficient of variation, and the factor the mean.
    Above the largest fitted value the ratio is held, so that a new extreme cannot explode.
    """

    kind: Literal["power"] = "power"
    by_month: bool = True

    def fit_values(self, sim: np.ndarray, obs: np.ndarray) -> PowerLaw | None:
        from scipy.optimize import brentq

        if min((sim > 0).sum(), (obs > 0).sum()) < FEWEST_VALUES:
            return None
        scaled = sim / sim.max()

        def excess(exponent: float) -> float:
            powered = scaled**exponent
            return powered.std() / powered.mean() - obs.std() / obs.mean()

        low, high = _EXPONENTS
        exponent = low if excess(low) >= 0 else high if excess(high) <= 0 else brentq(excess, low, high)
        factor = obs.mean() / sim.max() / np.mean(scaled**exponent)
        return PowerLaw(float(exponent), float(sim.max()), float(factor))

    def map_values(self, fitted: PowerLaw, sim: np.ndarray) -> np.ndarray:
        scaled = sim / fitted.largest
        powered = np.minimum(scaled, 1) ** fitted.exponent * np.maximum(scaled, 1)
        return fitted.factor * fitted.largest * powered
