"""The slow drift of a region's forcing, as the long gauges around a basin show it.

A regression on a few recent years cannot learn how far such errors reach, since those years hold none.
"""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d

from reconstruct.postprocess.regional.errors import GaugeErrors

_YEAR_DAYS = 365
#: The standard deviation, in years, of the window over which errors are smoothed.
_WINDOW_YEARS = 2
#: How far one gauge wanders from its simulation for reasons of its own, as a share of the root of flow.
_OWN_DRIFT = 0.015
#: A drift counts only beyond this many standard errors.
_CLEAR = 1.5
#: How far the weather itself moves the root of flow from decade to decade.
_SLACK = 0.06
#: The distance at which a gauge's drift counts for half.
_REACH_KM = 250


def regional_drift(
    neighbours: Sequence[GaugeErrors], distance_km: np.ndarray, anchored: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Estimate the factor by which the root of simulated flow is too low, on each day.

    It is one on the `anchored` days, on average, and exactly one where the gauges show no clear drift.
    Also returns which neighbours show it on each day, as (neighbour, day).
    """
    errors, roots = (np.stack([getattr(other, name) for other in neighbours]) for name in ("error", "root"))
    reporting, starts = np.isfinite(errors), np.arange(0, errors.shape[1], _YEAR_DAYS)

    def by_year(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(np.where(reporting, values, 0), starts, axis=1, dtype=float)

    def smoothed(yearly: np.ndarray) -> np.ndarray:
        return gaussian_filter1d(yearly, _WINDOW_YEARS, axis=1, mode="constant")

    error, root, whole = by_year(errors), by_year(roots), by_year(reporting) > _YEAR_DAYS / 2
    shared = whole & (np.add.reduceat(anchored, starts) > _YEAR_DAYS / 2)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        slow = smoothed(error) / smoothed(root)
        level = (error * shared).sum(axis=1) / (root * shared).sum(axis=1)
        drift = np.where(whole, (1 + slow) / (1 + level[:, None]) - 1, np.nan)
        # Forcing that drifts moves the simulation and not the river. Any other slow error is the basin's own.
        days = by_year(reporting)
        moved = (root * shared).sum(axis=1) / (days * shared).sum(axis=1)
        moved = moved[:, None] * smoothed(days) / smoothed(root) - 1
        drift = np.clip(drift, np.minimum(moved - _SLACK, 0), np.maximum(moved + _SLACK, 0))
        # The scatter of single years tells how well a gauge knows its own slow error, and its level.
        scatter = np.nanvar(np.where(whole, error / root - slow, np.nan), axis=1)
        years = smoothed(whole.astype(float)) * 3.5 * _WINDOW_YEARS
        variance = _OWN_DRIFT**2 + scatter[:, None] * (1 / years + 1 / shared.sum(axis=1)[:, None])
        witnesses = np.isfinite(drift)
        reach = 1 / (1 + (distance_km[:, None] / _REACH_KM) ** 4)
        weights = np.where(witnesses, reach / variance, 0)
        # The median, since one gauge may have a new rating curve or a new dam.
        common = np.nanmedian(drift, axis=0) * (weights * reach).sum(axis=0) / weights.sum(axis=0)
        noise = 1 / weights.sum(axis=0) + _OWN_DRIFT**2 / 2
        clear = np.nan_to_num(common * np.maximum(1 - (_CLEAR**2 * noise / common**2) ** 2, 0))
    days = np.arange(errors.shape[1])
    factor = 1 + np.interp(days, starts + _YEAR_DAYS // 2, clear)
    near = witnesses | np.roll(witnesses, 1, axis=1) | np.roll(witnesses, -1, axis=1)
    return factor, near[:, days // _YEAR_DAYS] & (factor != 1)
