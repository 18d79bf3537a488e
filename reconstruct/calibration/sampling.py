"""Random sampling of parameter sets, and what every search takes and returns."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from reconstruct.core.simulator import ParameterSpace

#: Maps (set, parameter) to one value for each set, or to (set, response).
Output = Callable[[np.ndarray], np.ndarray]

_BATCH = 128


class RankedSets(NamedTuple):
    """Parameter sets, (set, parameter), and their costs, the lowest first."""

    sets: np.ndarray
    costs: np.ndarray

    @classmethod
    def of(cls, sets: np.ndarray, costs: np.ndarray) -> Self:
        order = np.argsort(costs)
        return cls(sets[order], costs[order])


def latin_hypercube(sets: int, dimensions: int, rng: np.random.Generator) -> np.ndarray:
    """Return points of the unit cube, one in each of `sets` equal slices of every dimension."""
    slices = rng.permuted(np.tile(np.arange(sets), (dimensions, 1)), axis=1).T
    return (slices + rng.random((sets, dimensions))) / sets


def in_batches(function: Output, sets: np.ndarray) -> np.ndarray:
    """Evaluate many sets a batch at a time, so that their hydrographs are never all in memory."""
    return np.concatenate([function(sets[i : i + _BATCH]) for i in range(0, len(sets), _BATCH)])


def monte_carlo(
    cost: Output, space: ParameterSpace, rng: np.random.Generator, runs: int = 3000
) -> RankedSets:
    """Draw sets uniformly between their bounds, and rank them."""
    sets = rng.uniform(space.lower, space.upper, (runs, len(space)))
    return RankedSets.of(sets, in_batches(cost, sets))
