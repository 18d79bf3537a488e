"""Generalised likelihood uncertainty estimation: the spread among the runs that are good enough.

The runs of ``hybrid`` blend each network with each parameter set of its fold. All runs go through the
basin's correction. Monthly percentiles are those of the runs' monthly means. A basin with fewer than ten
behavioural runs has missing members. One with none has no GLUE values, and has the flag
``no_behavioural_runs``.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reconstruct.evaluation.metrics import S_TEST_NSE

MEMBERS = 10
LEVELS = (0.05, 0.95)


@dataclass(frozen=True, eq=False)
class BehaviouralRuns:
    """The indices of the runs that GLUE keeps, their weights if any, and which ten of them are published."""

    runs: np.ndarray
    weights: np.ndarray | None
    published: np.ndarray


def weighted_quantiles(runs: np.ndarray, weights: np.ndarray, levels: Sequence[float]) -> np.ndarray:
    """Return, at each step of (member, time), the first flow whose cumulative weight reaches each level.

    >>> weighted_quantiles(np.array([[1.0], [3.0], [2.0]]), np.array([1, 1, 98]), [0.05, 0.995])
    array([[2.],
           [3.]])
    """
    by_time = np.ascontiguousarray(runs.T)
    order = np.argsort(by_time, axis=1)
    reached = np.cumsum((weights / weights.sum())[order], axis=1)
    steps = np.arange(len(by_time))
    return np.stack([by_time[steps, order[steps, (reached < p - 1e-12).sum(axis=1)]] for p in levels])


def select_weighted(validation_nse: np.ndarray, rng: np.random.Generator) -> BehaviouralRuns:
    """Keep the runs with a validation NSE of 0.5 or more, with that NSE as their likelihood."""
    runs = np.flatnonzero(validation_nse >= S_TEST_NSE)
    weights = validation_nse[runs].astype(np.float64) / validation_nse[runs].sum(dtype=np.float64)
    published = np.arange(len(runs))
    if len(runs) > MEMBERS:
        published = np.sort(rng.choice(published, MEMBERS, replace=False, p=weights))
    return BehaviouralRuns(runs, weights, published)


def select_like_paper(
    validation_nse: np.ndarray, passes: np.ndarray, rng: np.random.Generator
) -> BehaviouralRuns:
    """Leave out the best run, and draw ten of the others that pass the S-test. They have no weights."""
    good = passes & (validation_nse >= S_TEST_NSE)
    good[np.argmax(np.nan_to_num(validation_nse, nan=-np.inf))] = False
    runs = np.sort(rng.permutation(np.flatnonzero(good))[:MEMBERS])
    return BehaviouralRuns(runs, None, np.arange(len(runs)))


def spread(selection: BehaviouralRuns, runs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the 5th and 95th percentiles of the selected runs, (run, time), and ten members.

    Members that a basin lacks are NaN, and so is everything where no run is behavioural.
    """
    members = np.full((MEMBERS, runs.shape[1]), np.nan, np.float32)
    if not len(runs):
        return members[0], members[0], members
    members[: len(selection.published)] = runs[selection.published]
    weights = selection.weights
    low, high = np.quantile(runs, LEVELS, 0) if weights is None else weighted_quantiles(runs, weights, LEVELS)
    return low, high, members
