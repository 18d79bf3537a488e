"""Differential evolution that gives a whole generation to the simulator at once."""

import numpy as np

from reconstruct.calibration.sampling import Output, RankedSets, latin_hypercube
from reconstruct.core.simulator import ParameterSpace


def differential_evolution(
    cost: Output, space: ParameterSpace, rng: np.random.Generator, runs: int = 6400, population: int = 32
) -> RankedSets:
    """Minimise a cost by JADE (Zhang and Sanderson 2009), which tunes its own step and crossover.

    SciPy's solver has no such strategy, and spends longer on a generation than HBV does.
    Returns the last population.

    >>> from reconstruct.core.simulator import Parameter
    >>> space = ParameterSpace({"a": Parameter(-5, 5, 0), "b": Parameter(-5, 5, 0)})
    >>> rng = np.random.default_rng(0)
    >>> differential_evolution(lambda x: ((x - [1, 2]) ** 2).sum(1), space, rng).sets[0].round(3)
    array([1., 2.])
    """
    n, d = population, len(space)

    def evaluate(points: np.ndarray) -> np.ndarray:
        costs = cost(space.from_unit(points))
        return np.where(np.isnan(costs), np.inf, costs)

    points = latin_hypercube(n, d, rng)
    costs = evaluate(points)
    beaten = points.copy()
    mean_step, mean_crossover = 0.6, 0.8
    for _ in range(runs // n - 1):
        step = np.clip(mean_step + 0.1 * rng.standard_cauchy(n), 0.1, 1)
        crossover = np.clip(mean_crossover + 0.1 * rng.standard_normal(n), 0.05, 1)
        leader, plus, minus, forced = (rng.random((4, n)) * [[max(n // 5, 2)], [n], [2 * n], [d]]).astype(int)
        leaders = points[np.argsort(costs)[leader]]
        towards = leaders - points + points[plus] - np.vstack([points, beaten])[minus]
        changed = rng.random((n, d)) < crossover[:, None]
        changed[np.arange(n), forced] = True
        trial = points + changed * step[:, None] * towards
        trial = np.where(trial < 0, points / 2, np.where(trial > 1, (points + 1) / 2, trial))
        trial_costs = evaluate(trial)
        better = trial_costs < costs
        if better.any():
            beaten[better], points[better], costs[better] = points[better], trial[better], trial_costs[better]
            good = step[better]
            mean_step += 0.1 * (good @ good / good.sum() - mean_step)
            mean_crossover += 0.1 * (crossover[better].mean() - mean_crossover)
    return RankedSets.of(space.from_unit(points), costs)
