"""Prediction intervals, learnt from the errors of simulations that did not train on those years.

Each edge is a quantile regression of the error on the simulated flow, the time of year and any
further predictors. Errors are differences of fourth roots, which are of like size in floods and droughts.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reconstruct.core.periods import DAY, Observations
from reconstruct.evaluation.climatology import calendar_day
from reconstruct.evaluation.intervals import LEVEL

#: With fewer months of errors than this, there is no interval.
FEWEST_MONTHS = 10

_FLOW_KNOTS = (0.0, 0.1, 0.3, 0.5, 0.7, 0.85, 0.95, 0.995)
_FOLDS = 4
_OFFSET = 0.02
_PENALTY = 2.0
_MEMORY_DAYS = 10

_ANGLE = 2 * np.pi * np.arange(365) / 365
_HARMONICS = np.column_stack([wave(k * _ANGLE) / k for k in (1, 2) for wave in (np.cos, np.sin)])


@dataclass(frozen=True, eq=False)
class Edge:
    """One edge's distance from the simulation, in fourth roots, as a sum of three terms.

    They are given at the knots of `flow`, for each day of the `season`, and as slopes on the `predictors`.
    """

    flow: np.ndarray
    season: np.ndarray
    predictors: np.ndarray

    def at(
        self, root: np.ndarray, knots: np.ndarray, day: np.ndarray, predictors: np.ndarray | None
    ) -> np.ndarray:
        """Evaluate it at roots of flow, on calendar days."""
        error = np.interp(root, knots, self.flow) + self.season[day]
        for weight, predictor in zip(self.predictors, () if predictors is None else predictors, strict=True):
            error += weight * predictor
        return error


@dataclass(frozen=True, eq=False)
class Interval:
    """A fitted prediction interval: smooth curves, which hold no error of any one period.

    Flow is divided by `unit` before its root is taken. `knots` are such roots.
    """

    unit: float
    knots: np.ndarray
    lower: Edge
    upper: Edge


def interval_from_format_1(stored: dict[str, Any]) -> Interval | None:
    """Read an interval as saved models and forecast models of format 1 hold it."""
    if not stored:
        return None
    lower, upper = (Edge(edge["flow"], edge["season"], edge["clue"]) for edge in stored["edges"])
    return Interval(stored["unit"], stored["knots"], lower, upper)


def flow_root(flow: np.ndarray, unit: float) -> np.ndarray:
    return np.sqrt(np.sqrt(np.maximum(flow, 0) / unit + _OFFSET))


def root_flow(root: np.ndarray, unit: float) -> np.ndarray:
    """Invert `flow_root`. A root below that of a dry river gives a flow a little below zero."""
    return (np.square(np.square(np.maximum(root, 0))) - _OFFSET) * unit


def _quantile_regression(
    design: np.ndarray, target: np.ndarray, level: float, penalty: np.ndarray, start: np.ndarray, rounds: int
) -> np.ndarray:
    """Minimise the pinball loss plus a quadratic penalty by reweighted least squares."""
    tilt = (2 * level - 1) * design.sum(axis=0)
    # One symmetric product of these rows gives both sides of the normal equations.
    rows = np.ascontiguousarray(np.vstack([design.T, target]))
    weighted = np.empty_like(rows)
    for _ in range(rounds):
        np.multiply(rows, 1 / np.sqrt(np.abs(np.append(-start, 1) @ rows) + 0.02), out=weighted)
        sums = weighted @ weighted.T
        start = np.linalg.solve(sums[:-1, :-1] + penalty, sums[-1, :-1] + tilt)
    return start


class _Regression:
    """Quantile regressions of one record's errors, in units of their mean size, on one design."""

    def __init__(self, sim: np.ndarray, obs: Observations, predictors: np.ndarray, unit: float) -> None:
        root = flow_root(sim, unit)
        error = flow_root(obs.value, unit) - root
        self.size = float(np.abs(error).mean()) + 1e-6
        self.error = error / self.size
        self.knots = knots = np.unique(np.quantile(root, _FLOW_KNOTS))
        self.centre, self.scale = predictors.mean(axis=1), predictors.std(axis=1) + 1e-9
        self.design = np.column_stack(
            [
                *(np.interp(root, knots, hat) for hat in np.eye(len(knots))),
                _HARMONICS[calendar_day(obs.start)],
                (predictors.T - self.centre) / self.scale,
            ]
        )
        slopes = np.diff(np.eye(len(knots)), axis=0)
        penalty = np.eye(self.design.shape[1]) * 2
        penalty[: len(knots), : len(knots)] = slopes.T @ slopes + 1e-6 * np.eye(len(knots))
        self.penalty = penalty * (_PENALTY * max(1.0, _MEMORY_DAYS / obs.days.mean()))

    def fit(self, level: float, rounds: int) -> np.ndarray:
        start = np.zeros(self.design.shape[1])
        start[: len(self.knots)] = np.quantile(self.error, level)
        return _quantile_regression(self.design, self.error, level, self.penalty, start, rounds)

    def edge(self, fitted: np.ndarray, shift: float = 0.0) -> Edge:
        flow, season, slope = np.split(
            fitted * self.size, len(self.knots) + np.array([0, _HARMONICS.shape[1]])
        )
        shift = self.size * shift - (slope * self.centre / self.scale).sum()
        return Edge(flow + shift, _HARMONICS @ season, slope / self.scale)


def fit_interval(
    sim: np.ndarray,
    obs: Observations,
    level: float = LEVEL,
    predictors: np.ndarray | None = None,
) -> Interval | None:
    """Learn an interval from out-of-sample simulations, one for each observed period.

    `predictors`, of shape (predictor, period), are further numbers that foretell the size of the error.
    Returns None if the record is too short.
    """
    known = np.isfinite(sim)
    predictors = np.empty((0, len(sim))) if predictors is None else predictors
    sim, obs, predictors = sim[known], obs[known], predictors[:, known]
    if obs.days.sum() < 30 * FEWEST_MONTHS:
        return None
    unit = float(sim.mean()) or 1.0
    regression = _Regression(sim, obs, predictors, unit)
    design, error = regression.design, regression.error
    fold = ((obs.start - obs.start[0]) // (min(365, obs.days.sum() // _FOLDS) * DAY)) % _FOLDS
    edges = []
    for tail in ((1 - level) / 2, (1 + level) / 2):
        fitted = regression.fit(tail, 25)
        # A curve hugs the errors that it was fitted to, so it is moved out to hold those of other years.
        unseen = error.copy()
        for held in (fold == k for k in np.unique(fold)):
            other = _quantile_regression(design[~held], error[~held], tail, regression.penalty, fitted, 10)
            unseen[held] -= design[held] @ other
        edges.append(regression.edge(fitted, np.quantile(unseen, tail, method="weibull")))
    return Interval(unit, regression.knots, *edges)


def fit_quantiles(
    sim: np.ndarray, obs: Observations, levels: np.ndarray, predictors: np.ndarray, unit: float
) -> tuple[np.ndarray, list[Edge]]:
    """Return the knots, and the curve of the error at each of its `levels` of probability."""
    regression = _Regression(sim, obs, predictors, unit)
    return regression.knots, [regression.edge(regression.fit(level, 20)) for level in levels]


def apply_interval(
    interval: Interval | None,
    sim: np.ndarray,
    time: pd.DatetimeIndex,
    predictors: np.ndarray | None = None,
    widen: float | np.ndarray = 1.0,
    drift: float | np.ndarray = 0.0,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the lower and upper edges around a simulation, or NaN without an interval.

    `drift` is an error that the fitted periods could not show, as a share of the flow. It joins each edge
    in quadrature.
    """
    if interval is None:
        return np.full(sim.shape, np.nan), np.full(sim.shape, np.nan)
    root, day = flow_root(sim, interval.unit), calendar_day(time)
    drifted = flow_root(sim * (1 + drift), interval.unit) - root
    edges = []
    for side, edge in ((-1, interval.lower), (1, interval.upper)):
        error = edge.at(root, interval.knots, day, predictors)
        reach = np.sqrt(np.maximum(side * widen * error, 0) ** 2 + drifted**2)
        edges.append(root_flow(root + side * reach, interval.unit))
    return np.clip(edges[0], 0, sim), np.maximum(edges[1], sim)
