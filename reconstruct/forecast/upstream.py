"""Gauges up the river, whose water has still to arrive."""

from collections.abc import Iterator, Mapping

import numpy as np

from reconstruct.forecast.series import fading_mean
from reconstruct.models.features import earlier

#: A gauge is read if it shares so many training days with the basin.
_FEWEST_DAYS = 365
#: It is compared with the basin's own gauge of these last days, and over about so many.
_LAGS, _USUAL_DAYS = (0, 1, 2), 30


def upstream_means(upstream: Mapping[str, np.ndarray], flow: np.ndarray) -> dict[str, float]:
    """Return the mean, on the days of the training `flow`, of each gauge that has enough of them."""
    shared = {name: values[~np.isnan(values + flow)] for name, values in sorted(upstream.items())}
    return {name: float(f"{x.mean() + 0.01:.3g}") for name, x in shared.items() if len(x) >= _FEWEST_DAYS}


def upstream_surplus(
    means: Mapping[str, float], upstream: Mapping[str, np.ndarray], flow: np.ndarray
) -> Iterator[np.ndarray]:
    """Yield how far each gauge runs above its recent proportion to the basin's `flow`, and how that changes.

    Where a gauge is silent, both are zero.
    """
    for name, mean in means.items():
        theirs = upstream.get(name, np.full(len(flow), np.nan)) / mean
        both = (fading_mean(np.where(np.isnan(theirs), 0, x), _USUAL_DAYS) + 0.01 for x in (flow, theirs))
        surplus = theirs * np.divide(*both) - flow
        changes = (earlier(surplus, lag) - earlier(surplus, lag + 1) for lag in _LAGS)
        yield from map(np.nan_to_num, (surplus, *changes))
