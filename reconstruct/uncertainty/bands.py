"""Prediction bands, learnt from the errors of simulations that did not train on those years.

Each edge is a quantile regression of the error on the simulated flow, the time of year and any
further clues. Errors are differences of fourth roots, which are of like size in floods and droughts.
"""

import numpy as np
import pandas as pd

from reconstruct.core.periods import DAY, Observations
from reconstruct.core.state import State
from reconstruct.evaluation.climatology import calendar_day
from reconstruct.evaluation.intervals import LEVEL

#: With fewer months of errors than this, there is no band.
FEWEST_MONTHS = 10

_FLOW_KNOTS = (0.0, 0.1, 0.3, 0.5, 0.7, 0.85, 0.95, 0.995)
_FOLDS = 4
_OFFSET = 0.02
_PENALTY = 2.0
_MEMORY_DAYS = 10

_ANGLE = 2 * np.pi * np.arange(365) / 365
_HARMONICS = np.column_stack([wave(k * _ANGLE) / k for k in (1, 2) for wave in (np.cos, np.sin)])


def _root(flow: np.ndarray, unit: float) -> np.ndarray:
    return np.sqrt(np.sqrt(np.maximum(flow, 0) / unit + _OFFSET))


def _quantile_regression(
    design: np.ndarray, target: np.ndarray, level: float, penalty: np.ndarray, start: np.ndarray, rounds: int
) -> np.ndarray:
    """Minimise the pinball loss plus a quadratic penalty by reweighted least squares."""
    tilt = (2 * level - 1) * design.sum(axis=0)
    for _ in range(rounds):
        weighted = design.T / (np.abs(target - design @ start) + 0.02)
        start = np.linalg.solve(weighted @ design + penalty, weighted @ target + tilt)
    return start


def fit_band(
    sim: np.ndarray,
    obs: Observations,
    level: float = LEVEL,
    clues: np.ndarray | None = None,
) -> State:
    """Learn a band from out-of-sample simulations, one for each observed period.

    `clues`, of shape (clue, period), are further numbers that foretell the size of the error.
    The state holds smooth curves and no error of any one period. It is empty if the record is too short.
    """
    known = np.isfinite(sim)
    clues = np.empty((0, len(sim))) if clues is None else clues
    sim, obs, clues = sim[known], obs[known], clues[:, known]
    if obs.days.sum() < 30 * FEWEST_MONTHS:
        return {}
    unit = float(sim.mean()) or 1.0
    root = _root(sim, unit)
    error = _root(obs.value, unit) - root
    size = float(np.abs(error).mean()) + 1e-6
    error /= size
    knots = np.unique(np.quantile(root, _FLOW_KNOTS))
    centre, scale = clues.mean(axis=1), clues.std(axis=1) + 1e-9
    design = np.column_stack(
        [
            *(np.interp(root, knots, hat) for hat in np.eye(len(knots))),
            _HARMONICS[calendar_day(obs.start)],
            (clues.T - centre) / scale,
        ]
    )
    slopes = np.diff(np.eye(len(knots)), axis=0)
    penalty = np.eye(design.shape[1]) * 2
    penalty[: len(knots), : len(knots)] = slopes.T @ slopes + 1e-6 * np.eye(len(knots))
    penalty *= _PENALTY * max(1.0, _MEMORY_DAYS / obs.days.mean())
    fold = ((obs.start - obs.start[0]) // (min(365, obs.days.sum() // _FOLDS) * DAY)) % _FOLDS
    edges = []
    for tail in ((1 - level) / 2, (1 + level) / 2):
        start = np.zeros(design.shape[1])
        start[: len(knots)] = np.quantile(error, tail)
        fitted = _quantile_regression(design, error, tail, penalty, start, 25)
        # A curve hugs the errors that it was fitted to, so it is moved out to hold those of other years.
        unseen = error.copy()
        for held in (fold == k for k in np.unique(fold)):
            other = _quantile_regression(design[~held], error[~held], tail, penalty, fitted, 10)
            unseen[held] -= design[held] @ other
        flow, season, clue = np.split(fitted * size, [len(knots), len(knots) + _HARMONICS.shape[1]])
        shift = size * np.quantile(unseen, tail, method="weibull") - (clue * centre / scale).sum()
        edges.append({"flow": flow + shift, "season": _HARMONICS @ season, "clue": clue / scale})
    return {"unit": unit, "knots": knots, "edges": edges}


def apply_band(
    state: State,
    sim: np.ndarray,
    time: pd.DatetimeIndex,
    clues: np.ndarray | None = None,
    widen: float | np.ndarray = 1.0,
    drift: float | np.ndarray = 0.0,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the lower and upper edges around a simulation, or NaN if the state is empty.

    `drift` is an error that the fitted periods could not show, as a share of the flow. It joins each edge
    in quadrature.
    """
    if not state:
        return np.full(sim.shape, np.nan), np.full(sim.shape, np.nan)
    root, day = _root(sim, state["unit"]), calendar_day(time)
    drifted = _root(sim * (1 + drift), state["unit"]) - root
    edges = []
    for side, edge in zip((-1, 1), state["edges"], strict=True):
        error = np.interp(root, state["knots"], edge["flow"]) + edge["season"][day]
        for weight, clue in zip(edge["clue"], () if clues is None else clues, strict=True):
            error += weight * clue
        reach = np.sqrt(np.maximum(side * widen * error, 0) ** 2 + drifted**2)
        edges.append((np.square(np.square(np.maximum(root + side * reach, 0))) - _OFFSET) * state["unit"])
    return np.clip(edges[0], 0, sim), np.maximum(edges[1], sim)
