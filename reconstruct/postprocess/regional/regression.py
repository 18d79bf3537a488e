"""Ridge regression of a basin's error on its neighbours', for each set of them that reports together."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from reconstruct.core.periods import Observations, slice_means
from reconstruct.evaluation.intervals import LEVEL
from reconstruct.postprocess.regional.errors import GaugeErrors, Update, from_root, reporting_sets, to_root

#: The fewest daily values, and the fewest longer means, that a gauge must share with a neighbour.
_FEWEST_DAYS, _FEWEST_MEANS = 365, 24
_FOLDS = 5
#: The ridge penalties that are tried, as shares of each predictor's variance.
_PENALTIES = np.array([0.0003, 0.003, 0.03, 0.3, 3])
#: Cross-validation must leave less than this share of the squared error, both of flows and of roots.
_MOST_UNEXPLAINED = 0.95
#: How many sets of neighbours are fitted, beside each neighbour alone. Rarer sets use their best subset.
_MOST_SETS = 24


@dataclass(frozen=True, eq=False)
class _Fit:
    """One regression, with `slopes` on (neighbour, predictor), and its `validated` flow on some `rows`."""

    neighbours: np.ndarray
    slopes: np.ndarray
    intercept: float
    unexplained: float
    is_better: bool
    rows: np.ndarray
    validated: np.ndarray


class Regression:
    """The regressions of one basin's errors, cross-validated over blocks of its record.

    Each neighbour gives its error on the day, and its simulation less the basin's, which lets its observed
    flow speak where both models are wrong. A daily record also takes the day before and the day after.

    Parameters
    ----------
    sim, obs, days
        The basin's simulated daily flow, its observations, and the axis.
    neighbours, correlation
        The other gauges' errors, and how well each is expected to correlate.

    Attributes
    ----------
    shares_years : (neighbour,)
        Whether a neighbour's weight could be learnt.
    """

    def __init__(
        self,
        sim: np.ndarray,
        obs: Observations,
        days: np.ndarray,
        neighbours: Sequence[GaugeErrors],
        correlation: np.ndarray,
    ) -> None:
        is_daily = (obs.days == 1).sum() >= _FEWEST_DAYS
        self._obs = obs = obs[obs.days == 1] if is_daily else obs.monthly() if obs.step == "daily" else obs
        self._fewest, self._correlation = _FEWEST_DAYS if is_daily else _FEWEST_MEANS, correlation
        self.shares_years = np.zeros(len(neighbours), bool)
        if len(obs) < self._fewest or not obs.value.any():
            return
        first, after = obs.positions(days)
        self._sim, self._mean = slice_means(sim, first, after), float(obs.value.mean())
        self._root = to_root(sim, self._mean)
        self._predictors = np.stack([_predictors(self._root, other, is_daily) for other in neighbours])
        self._known = slice_means(self._predictors, first, after)
        self._shared = np.isfinite(self._known[:, 0] + self._sim)
        self.shares_years = self._shared.sum(axis=1) >= self._fewest

    def updates(self) -> list[Update]:
        """Update each day by the regression that validates best, of those whose neighbours all report."""
        if not self.shares_years.any():
            return []
        reporting = np.isfinite(self._predictors[:, 0]) & self.shares_years[:, None]
        alone = {index: self._fit(np.array([index])) for index in np.flatnonzero(self.shares_years).tolist()}
        sets = {
            self._with_shared_years(sorted(gauges, key=lambda index: alone[index].unexplained))
            for gauges, _ in reporting_sets(reporting)[:_MOST_SETS]
        }
        sets |= {gauges[:3] for gauges in sets}
        fits = [*alone.values(), *(self._fit(np.array(gauges)) for gauges in sorted(sets) if len(gauges) > 1)]
        waiting, updates = np.ones(reporting.shape[1], bool), []
        for fit in sorted((fit for fit in fits if fit.is_better), key=lambda fit: fit.unexplained):
            if len(days := np.flatnonzero(waiting & reporting[fit.neighbours].all(axis=0))):
                waiting[days] = False
                updates.append(self._update(fit, days))
        return updates

    def _with_shared_years(self, ranked: list[int]) -> tuple[int, ...]:
        """Take the neighbours in turn, but none that leaves less than half of what the first shares."""
        rows, kept = self._shared[ranked[0]], []
        fewest = max(self._fewest, rows.sum() / 2)
        for index in ranked:
            if (rows & self._shared[index]).sum() >= fewest:
                rows = rows & self._shared[index]
                kept.append(index)
        return tuple(kept)

    def _fit(self, neighbours: np.ndarray) -> _Fit:
        rows = np.flatnonzero(self._shared[neighbours].all(axis=0))
        design = self._known[neighbours].take(rows, axis=2).reshape(-1, len(rows)).astype(float)
        obs, sim = self._obs.value[rows], self._sim[rows]
        root = to_root(sim, self._mean)
        error = to_root(obs, self._mean) - root
        centre, bias = design.mean(axis=1), error.mean()
        design -= centre[:, None]
        # The less alike a neighbour is expected to be, the more evidence its weight needs.
        doubt = (self._correlation[neighbours].max() / self._correlation[neighbours]) ** 2
        slopes, predicted = _ridge(design, error - bias, np.repeat(doubt, len(design) // len(neighbours)))
        flows = from_root(root + bias + predicted, self._mean)
        of_flows = np.square(flows - obs).mean(axis=1) / (np.square(sim - obs).mean() + 1e-30)
        of_roots = np.square(bias + predicted - error).mean(axis=1) / (error.var() + 1e-30)
        best = np.argmin(of_flows + of_roots)
        unexplained = (of_flows[best] + of_roots[best]) / 2
        # A small gain is the likeliest to be lost in other decades, so only a part of such an update is made.
        trust = max(1 - unexplained**4, 0)
        return _Fit(
            neighbours,
            trust * slopes[best].reshape(len(neighbours), -1),
            trust * (bias - slopes[best] @ centre),
            unexplained,
            max(of_flows[best], of_roots[best]) < _MOST_UNEXPLAINED and error.var() > 0,
            rows,
            from_root(root + trust * (bias + predicted[best]), self._mean),
        )

    def _update(self, fit: _Fit, days: np.ndarray) -> Update:
        change = np.tensordot(fit.slopes, self._predictors[fit.neighbours].take(days, axis=2), 2)
        flow = from_root(self._root[days] + fit.intercept + change, self._mean)
        obs = self._obs[fit.rows]
        flows = np.stack([obs.value, self._sim[fit.rows], fit.validated])
        months = np.unique(obs.start.astype("datetime64[M]"), return_index=True)[1]
        monthly = _width(np.add.reduceat(flows, months, axis=1) / np.diff(months, append=len(obs)))
        # Longer means cannot show how much of the error of single days is left.
        daily = _width(flows) if obs.step == "daily" else np.sqrt(monthly)
        weights = dict(zip(fit.neighbours.tolist(), fit.slopes[:, 1:].sum(axis=1).tolist(), strict=True))
        return Update(days, flow, weights, fit.unexplained, daily, monthly)


def _predictors(root: np.ndarray, neighbour: GaugeErrors, with_lags: bool) -> np.ndarray:
    """Return (predictor, day): the difference of the simulations, then the errors. Gaps are NaN."""
    error = neighbour.error
    difference = (neighbour.root - root + 0 * error).astype(np.float32)
    lagged = [np.r_[error[:1], error[:-1]], np.r_[error[1:], error[-1:]]] if with_lags else []
    return np.stack([difference, error, *(np.where(np.isnan(other), error, other) for other in lagged)])


def _ridge(design: np.ndarray, target: np.ndarray, doubt: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each penalty, give the slopes on `design` (predictor, row), and the out-of-fold predictions."""
    folds = [slice(*ends) for ends in pairwise(np.arange(_FOLDS + 1) * len(target) // _FOLDS)]
    products = np.stack([design[:, fold] @ design[:, fold].T for fold in folds])
    moments = np.stack([design[:, fold] @ target[fold] for fold in folds])
    penalty = _PENALTIES[:, None, None, None] * np.diag(doubt * products.sum(axis=0).diagonal() + 1e-6)
    others = products.sum(axis=0) - products + penalty
    slopes = np.linalg.solve(others, (moments.sum(axis=0) - moments)[None, ..., None])[..., 0]
    predicted = np.hstack([slopes[:, index] @ design[:, fold] for index, fold in enumerate(folds)])
    return slopes.mean(axis=1), predicted


def _width(flows: np.ndarray) -> float:
    """Tell how far an interval shrinks, from rows of observed, simulated and updated flow."""
    roots = np.sqrt(np.sqrt(flows + 0.02 * flows[0].mean()))
    before, after = np.quantile(np.abs(roots[1:] - roots[0]), LEVEL, axis=1)
    return float(min(after / (before + 1e-30), 1))
