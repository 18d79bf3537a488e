"""Parameter sets drawn without regard to their scores."""

from collections.abc import Callable

import numpy as np

from reconstruct.core.simulator import ParameterSpace

#: Maps (set, parameter) to one cost for each set. Lower is better.
Cost = Callable[[np.ndarray], np.ndarray]

_BATCH = 128


def latin_hypercube(sets: int, dimensions: int, rng: np.random.Generator) -> np.ndarray:
    """Return points of the unit cube, one in each of `sets` equal slices of every dimension."""
    slices = rng.permuted(np.tile(np.arange(sets), (dimensions, 1)), axis=1).T
    return (slices + rng.random((sets, dimensions))) / sets


def in_batches(function: Callable[[np.ndarray], np.ndarray], sets: np.ndarray) -> np.ndarray:
    """Evaluate many sets a batch at a time, so that their hydrographs are never all in memory."""
    return np.concatenate([function(sets[i : i + _BATCH]) for i in range(0, len(sets), _BATCH)])


def monte_carlo(
    cost: Cost, space: ParameterSpace, rng: np.random.Generator, runs: int = 3000
) -> tuple[np.ndarray, np.ndarray]:
    """Draw sets uniformly between their bounds. Return them and their costs, the best first."""
    sets = rng.uniform(space.lower, space.upper, (runs, len(space)))
    costs = in_batches(cost, sets)
    order = np.argsort(costs)
    return sets[order], costs[order]
