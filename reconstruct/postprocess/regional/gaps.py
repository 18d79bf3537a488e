"""Making an estimate of daily flow meet the gauge's own observations."""

import numpy as np

from reconstruct.core.periods import Observations

#: The lags, in days, at which the persistence of errors is measured. None is taken to outlast the last.
_LAGS = np.array([0, 1, 2, 3, 5, 8, 13, 21, 34, 55, 90, 150, 240, 365])
#: A correlation under this counts as none, so that days far from an observation stay as they are.
_WEAKEST = 0.05
#: The offset of the logarithms, as a share of the mean flow.
_OFFSET = 0.05


def with_means(flow: np.ndarray, obs: Observations, days: np.ndarray) -> np.ndarray:
    """Scale daily flow to the observed means, without steps between periods. Other days are NaN.

    >>> days = np.arange("2001-01-01", "2001-01-05", dtype="datetime64[D]")
    >>> two_days = Observations(days[:1], days[2:3], np.array([4.0]))
    >>> with_means(np.array([1.0, 3, 1, 1]), two_days, days).round(3)
    array([ 2.,  6., nan, nan])
    """
    first, after = obs.positions(days)
    inside = np.flatnonzero(obs.overlaps(days))
    # A river that is simulated as dry must be able to take up the observed water.
    scaled, starts = flow[inside] + 1e-6 * obs.value.mean(), np.cumsum(obs.days) - obs.days

    def factors() -> np.ndarray:
        return obs.value * obs.days / np.maximum(np.add.reduceat(scaled, starts), 1e-30)

    for _ in range(3):
        scaled *= np.interp(inside, (first + after - 1) / 2, np.clip(factors(), 0.25, 4))
    matched = np.full(len(days), np.nan)
    matched[inside] = scaled * np.repeat(factors(), obs.days)
    return matched


def bridge(flow: np.ndarray, known: np.ndarray, certainty: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Carry the errors at both ends of each gap into it, by kriging with their own autocorrelation.

    Parameters
    ----------
    flow, known
        The estimate, and the observed flow with NaN in its gaps.
    certainty
        The share of the day's squared error that each known value takes away.

    Returns
    -------
    flow, explained
        The known values with their gaps filled, and the share of each day's squared error that is gone.
    """
    seen, gaps = np.flatnonzero(np.isfinite(known)), np.flatnonzero(np.isnan(known))
    offset = _OFFSET * float(known[seen].mean() + flow[seen].mean()) / 2 or 1.0
    error = np.log((known + offset) / (flow + offset))
    persistence = _autocorrelation(error[seen[0] : seen[-1] + 1])
    following = np.searchsorted(seen, gaps)
    ends = np.r_[-np.inf, seen, np.inf][[following, following + 1]]
    to_ends = np.interp(np.abs(ends - gaps), _LAGS, persistence)
    across = np.interp(ends[1] - ends[0], _LAGS, persistence)
    weights = np.maximum(to_ends - across * to_ends[::-1], 0) / (1 - across**2)
    ends = ends.clip(seen[0], seen[-1]).astype(int)
    filled, explained = known.copy(), certainty.copy()
    change = (flow[gaps] + offset) * np.expm1((weights * error[ends]).sum(axis=0))
    filled[gaps] = np.maximum(flow[gaps] + change, 0)
    explained[gaps] = np.minimum((weights * to_ends * certainty[ends]).sum(axis=0), 0.99)
    return filled, explained


def _autocorrelation(error: np.ndarray) -> np.ndarray:
    """Measure the correlation about zero at `_LAGS`, and make it fall steadily. `error` may have gaps."""
    correlation = np.zeros(len(_LAGS))
    correlation[0] = 1
    for index, lag in enumerate(_LAGS[1:-1], 1):
        earlier, later = error[:-lag], error[lag:]
        paired = np.isfinite(earlier + later)
        if paired.sum() >= 3 * lag:
            earlier, later = earlier[paired], later[paired]
            correlation[index] = min(
                2 * (earlier @ later) / (earlier @ earlier + later @ later + 1e-12), 0.999
            )
    # Scattered observations may have no pairs at the shortest lags.
    correlation = np.maximum.accumulate(correlation[::-1])[::-1]
    return np.where(correlation < _WEAKEST, 0, correlation)
