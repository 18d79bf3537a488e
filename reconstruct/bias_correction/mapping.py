"""Corrections that match a whole distribution: fitted gammas, or empirical quantiles."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from reconstruct.bias_correction.contract import FEWEST_VALUES, ValueMapping

#: The gamma map is followed between these shares of the wet values, and keeps its ratio beyond them.
_TAIL = 0.001
_KNOTS = 201
_SHAPES = (0.05, 1e4)
_BINS = 100


@dataclass(frozen=True)
class Gamma:
    """A gamma distribution of the wet values, and the share of values that are `dry`."""

    dry: float
    shape: float
    scale: float


@dataclass(frozen=True)
class GammaPair:
    sim: Gamma
    obs: Gamma


@dataclass(frozen=True, eq=False)
class Knots:
    """Simulated quantiles, and the observed ones that they become."""

    sim: np.ndarray
    obs: np.ndarray


def _follow(knots: np.ndarray, mapped: np.ndarray, sim: np.ndarray) -> np.ndarray:
    """Interpolate amounts through the origin and the knots, and keep the last ratio beyond them."""
    inside = np.interp(sim, np.r_[0, knots], np.r_[0, mapped])
    return inside + np.maximum(sim - knots[-1], 0) * (mapped[-1] / knots[-1])


class GammaMapping(ValueMapping):
    """Map each value to the one of equal probability under the observations' gamma distribution.

    Both distributions start at zero and have a mass there for dry days. Zero stays zero, and a new
    extreme is scaled like the simulation's 99.9th percentile. A sample with too few wet values to
    fit is left as it is.

    Attributes
    ----------
    strength
        The share of the change that is made. Matching the observed variance in full adds squared
        error to any simulation whose timing is imperfect.
    method
        Moments follow the high flows, and likelihood the bulk.
    """

    kind: Literal["gamma"] = "gamma"
    strength: float = Field(1.0, gt=0, le=1)
    method: Literal["moments", "likelihood"] = "moments"

    def _distribution(self, values: np.ndarray) -> Gamma | None:
        wet = values[values > 0]
        if len(wet) < FEWEST_VALUES or wet.std() <= 1e-9 * wet.mean():
            return None
        if self.method == "moments":
            shape = wet.mean() ** 2 / wet.var()
        else:
            from scipy.stats import gamma

            shape = gamma.fit(wet, floc=0)[0]
        shape = float(np.clip(shape, *_SHAPES))
        return Gamma(1 - len(wet) / len(values), shape, float(wet.mean()) / shape)

    def fit_values(self, sim: np.ndarray, obs: np.ndarray) -> GammaPair | None:
        model, observed = self._distribution(sim), self._distribution(obs)
        return GammaPair(model, observed) if model and observed else None

    def map_values(self, fitted: GammaPair, sim: np.ndarray) -> np.ndarray:
        from scipy.special import expit, gammaincinv, logit

        # A table, because inverting the gamma for every value costs a microsecond each.
        model, observed = fitted.sim, fitted.obs
        wet_level = expit(np.linspace(-1, 1, _KNOTS) * logit(1 - _TAIL))
        exceeded = (1 - wet_level) * (1 - model.dry) / (1 - observed.dry)
        knots = gammaincinv(model.shape, wet_level) * model.scale
        mapped = gammaincinv(observed.shape, np.maximum(1 - exceeded, 0)) * observed.scale
        return _follow(knots, knots + self.strength * (mapped - knots), sim)


def bin_edges(count: int) -> np.ndarray:
    """Return probabilities that cut a sample into bins of `FEWEST_VALUES` or more, finer at the tails."""
    groups = count // FEWEST_VALUES
    return np.unique(np.round(groups * np.sin(np.linspace(0, np.pi / 2, _BINS + 1)) ** 2)) / groups


def bin_means(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Average the quantile function between probabilities."""
    integral = np.r_[0, np.cumsum(np.sort(values))] / len(values)
    return np.diff(np.interp(edges, np.linspace(0, 1, len(integral)), integral)) / np.diff(edges)


class QuantileMapping(ValueMapping):
    """Map empirical quantiles to the observed ones.

    The knots are means over bins of five values or more, finer towards the tails. Beyond the
    outermost, the last ratio holds, or the last difference if `additive`.

    Attributes
    ----------
    additive
        Whether differences are kept in place of ratios, as for temperature.

    Examples
    --------
    >>> mapping, sim = QuantileMapping(additive=True), np.arange(31.0)
    >>> mapping.map_values(mapping.fit_values(sim, sim + 2), np.array([-10.0, 45.0])).round(6)
    array([-8., 47.])
    """

    kind: Literal["quantile"] = "quantile"
    additive: bool = False

    @property
    def signed(self) -> bool:
        return self.additive

    def fit_values(self, sim: np.ndarray, obs: np.ndarray) -> Knots | None:
        edges = bin_edges(min(len(sim), len(obs)))
        knots, mapped = bin_means(sim, edges), bin_means(obs, edges)
        # Tied simulated values cannot be told apart, so they share the mean of their targets.
        tie = np.r_[0, np.cumsum(np.diff(knots) > 1e-9 * np.abs(knots).max())]
        knots, mapped = (
            np.bincount(tie, means * np.diff(edges)) / np.bincount(tie, np.diff(edges))
            for means in (knots, mapped)
        )
        mapped = np.maximum.accumulate(mapped)
        if self.additive:
            return Knots(knots, mapped)
        # The drizzle that falls on as many days as are observed dry becomes exactly zero.
        dry = float(np.quantile(sim, np.mean(obs == 0))) if (obs == 0).any() else 0.0
        wet = (knots > dry) & (mapped > 0)
        if dry > 0:
            return Knots(np.r_[dry, knots[wet]], np.r_[0, mapped[wet]])
        return Knots(knots[wet], mapped[wet]) if wet.any() else None

    def map_values(self, fitted: Knots, sim: np.ndarray) -> np.ndarray:
        if self.additive:
            return sim + np.interp(sim, fitted.sim, fitted.obs - fitted.sim)
        return _follow(fitted.sim, fitted.obs, sim)
