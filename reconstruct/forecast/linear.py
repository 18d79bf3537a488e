"""The linear autoregression: the forecast that the networks correct, and the one that they must beat."""

import numpy as np

#: Ridge penalties to choose from, for each training day.
_PENALTIES = 10.0 ** np.arange(-4.5, 1.1, 0.5)


def _solve(gram: np.ndarray, moment: np.ndarray, days: int, free: np.ndarray) -> np.ndarray:
    """Return the coefficients for every penalty, (penalty, input), from one decomposition."""
    inverse, across = np.linalg.pinv(gram[np.ix_(free, free)], hermitian=True), gram[np.ix_(free, ~free)]
    shares = inverse @ across
    size, axes = np.linalg.eigh(gram[np.ix_(~free, ~free)] - across.T @ shares)
    along = (moment[~free] - moment[free] @ shares) @ axes
    coefficients = np.empty((len(_PENALTIES), len(free)))
    coefficients[:, ~free] = along / (size + days * _PENALTIES[:, None]) @ axes.T
    coefficients[:, free] = inverse @ moment[free] - coefficients[:, ~free] @ shares.T
    return coefficients


def fit_ridge(
    design: np.ndarray, target: np.ndarray, fold: np.ndarray, free: np.ndarray, least_penalty: float = 0
) -> np.ndarray:
    """Regress on standardised inputs, with the penalty that does best on the years left out.

    Parameters
    ----------
    design, target, fold : (day, input), (day,), (day,)
        Days with a NaN target are skipped. Folds count from 0.
    free : (input,) of bool
        The inputs that bear no penalty, such as the constant.
    least_penalty
        The smallest penalty that may be chosen, for each training day.

    Returns
    -------
    (fold + 1, input)
        The coefficients without each fold, and last those from all days.
    """
    days = [(fold == k) & ~np.isnan(target) for k in range(fold.max() + 1)]
    parts = [(design[held].astype(float), target[held].astype(float)) for held in days]
    sums = [(x.T @ x, y @ x, len(y)) for x, y in parts]
    gram, moment, count = (np.sum(terms, axis=0) for terms in zip(*sums, strict=True))
    without = [_solve(gram - g, moment - m, count - n, free) for g, m, n in sums]
    paths = np.stack([*without, _solve(gram, moment, count, free)])
    errors = sum(np.square(path @ x.T - y).sum(axis=1) for path, (x, y) in zip(paths, parts, strict=False))
    return paths[:, np.argmin(np.where(least_penalty <= _PENALTIES, errors, np.inf))]


def fit_autoregression(design: np.ndarray, targets: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """Fit `Samples.flat` to each part of the flow (part, day, lead), giving (part, fold + 1, input, lead)."""
    # The constant and the latest flow are certain to matter.
    free = np.arange(design.shape[1]) <= len(targets)
    return np.stack([np.dstack([fit_ridge(design, lead, fold, free) for lead in part.T]) for part in targets])
