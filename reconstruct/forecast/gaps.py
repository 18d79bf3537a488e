"""Bridge gaps in the gauge record from the last observation and the weather since."""

from dataclasses import dataclass

import numpy as np

from reconstruct.forecast.drivers import DailyInputs

#: No forecast is made when the newest observation is older than this.
LONGEST_GAP_DAYS = 30

_PENALTY = 1e-3
#: Below one, so that a long gap forgets its last observation and cannot run away.
_MOST_MEMORY = 0.99


@dataclass(frozen=True, eq=False)
class GapFiller:
    """A first-order autoregression of the root of flow, with `weights` on today's and yesterday's drivers."""

    memory: float
    weights: np.ndarray
    constant: float


def _predictors(drivers: DailyInputs) -> np.ndarray:
    """Return today's and yesterday's inputs."""
    today = np.column_stack([drivers.weather, drivers.now]).astype(float)
    return np.column_stack([today, np.vstack([today[:1], today[:-1]])])


def fit_filler(flow: np.ndarray, drivers: DailyInputs) -> GapFiller:
    """Regress the root of each day's flow on that of the day before, and on both days' inputs."""
    root = np.sqrt(flow)
    days = 1 + np.flatnonzero(~np.isnan(root[1:] + root[:-1]))
    design = np.column_stack([root[days - 1], _predictors(drivers)[days]])
    centre, spread = design.mean(axis=0), design.std(axis=0) + 1e-3
    scaled = (design - centre) / spread
    gram = scaled.T @ scaled + len(days) * _PENALTY * np.eye(len(centre))
    memory = float(np.clip(np.linalg.solve(gram, root[days] @ scaled)[0] / spread[0], 0, _MOST_MEMORY))
    rest = root[days] - memory * root[days - 1]
    weights = np.linalg.solve(gram[1:, 1:], rest @ scaled[:, 1:]) / spread[1:]
    return GapFiller(memory, weights, rest.mean() - centre[1:] @ weights)


def filled(filler: GapFiller, flow: np.ndarray, drivers: DailyInputs) -> np.ndarray:
    """Step the regression through each gap. The observation that ends a gap is never read inside it."""
    push = ((_predictors(drivers) * filler.weights).sum(axis=1) + filler.constant).tolist()
    root, memory = [0.0, *np.sqrt(flow).tolist()], filler.memory
    for day in np.flatnonzero(np.isnan(flow)).tolist():
        root[day + 1] = max(memory * root[day] + push[day], 0.0)
    return np.where(np.isnan(flow), np.square(root[1:]), flow)
