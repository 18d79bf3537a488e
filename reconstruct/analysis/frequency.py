"""Return levels of yearly highs and lows, by L-moments (Hosking, 1990).

Highs follow the generalised extreme value (GEV) distribution, and lows its mirror image, which is Weibull's
with three parameters. Years without flow are a mass at zero, and the curve is fitted to the others.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from reconstruct.core.seeds import generator
from reconstruct.evaluation.intervals import central_range

RETURN_PERIODS = (2, 5, 10, 20, 50, 100)

_BOOTSTRAP_DRAWS = 600
#: The GEV's L-skewness falls with its shape. The grid leaves out zero, where the formula has only a limit.
_SHAPES = np.linspace(9.995, -0.895, 1090)
_SKEWNESS = 2 * (1 - 3**-_SHAPES) / (1 - 2**-_SHAPES) - 3


@dataclass(frozen=True, eq=False)
class FrequencyCurve:
    """Fitted distributions, whose fields end in an axis of length one. `sign` is -1 for lows."""

    sign: int
    zero_share: np.ndarray
    location: np.ndarray
    scale: np.ndarray
    shape: np.ndarray

    @classmethod
    def fit(cls, yearly: np.ndarray, sign: int) -> Self:
        """Fit a curve to the last axis of values that are not negative."""
        ordered = np.sort(yearly, axis=-1)
        count = (ordered > 0).sum(axis=-1, keepdims=True)
        rank = np.arange(yearly.shape[-1]) - (yearly.shape[-1] - count)
        first = rank / np.maximum(count - 1, 1)
        b0, b1, b2 = (
            (weight * ordered).sum(axis=-1, keepdims=True) / np.maximum(count, 1)
            for weight in (1, first, first * (rank - 1) / np.maximum(count - 2, 1))
        )
        spread = np.maximum(2 * b1 - b0, 0)
        skewness = np.where(count > 2, (6 * b2 - 6 * b1 + b0) / np.maximum(spread, 1e-300), 0)
        shape = np.interp(sign * skewness, _SKEWNESS, _SHAPES)
        shape = np.where(np.abs(shape) < 1e-6, 1e-6, shape)
        gamma = special.gamma(1 + shape)
        scale = spread * shape / ((1 - 2**-shape) * gamma)
        return cls(sign, 1 - count / yearly.shape[-1], sign * b0 - scale * (1 - gamma) / shape, scale, shape)

    def quantile(self, probability: np.ndarray) -> np.ndarray:
        """Return the value that a year stays below with some probability."""
        flowing = (probability - self.zero_share) / np.maximum(1 - self.zero_share, 1e-9)
        below = np.clip(flowing if self.sign > 0 else 1 - flowing, 1e-9, 1 - 1e-9)
        value = self.sign * (self.location - self.scale * special.boxcox(-np.log(below), self.shape))
        return np.where(flowing > 0, np.maximum(value, 0), 0)

    def levels(self, return_periods: np.ndarray) -> np.ndarray:
        """Return the values that are passed once in so many years, as (..., return period)."""
        return self.quantile(1 - 1 / return_periods if self.sign > 0 else 1 / return_periods)


def return_levels(
    yearly: np.ndarray, sign: int, return_periods: np.ndarray, with_sampling: bool = True
) -> np.ndarray:
    """Estimate return levels from (series, year): the value and its 90% interval, as (3, return period).

    The value is the median over the series, and the interval holds their differences. `with_sampling`, it
    also holds the chance of so few years: records as long are drawn from each curve, and fitted again.
    """
    curve = FrequencyCurve.fit(yearly, sign)
    levels = spread = curve.levels(return_periods)
    if with_sampling:
        chances = generator(0, "return levels").random((_BOOTSTRAP_DRAWS // len(yearly) + 1, *yearly.shape))
        spread = np.concatenate(FrequencyCurve.fit(curve.quantile(chances), sign).levels(return_periods))
    value, (lower, upper) = np.median(levels, axis=0), central_range(spread)
    return np.stack([value, np.minimum(lower, value), np.maximum(upper, value)])
