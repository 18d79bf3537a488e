"""Drawing a basin's realisations from its best estimate and its error process."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reconstruct.core.basin import Basin
from reconstruct.core.periods import as_days, axis_step, period_bounds, slice_means
from reconstruct.postprocess.flow_intervals import swings
from reconstruct.postprocess.intervals import flow_root, root_flow
from reconstruct.postprocess.realisations.errors import SCALES_DAYS, ErrorProcess
from reconstruct.postprocess.realisations.noise import EVEN_SCORES, REALISATIONS, Noise

#: No error lies outside these normal scores. A river's storage bounds how far it can fall.
_LOWEST_SCORE, _HIGHEST_SCORE = -2.2, 3.2
#: No draw is below this share of the best estimate. On a river that falls dry the bound is far lower,
#: and only decides which days are the driest.
_LOWEST_SHARE, _LOWEST_SHARE_IF_DRY = 0.05, 0.001

#: Gauges and forcing drift with this time scale. The standard deviation of log flow is the root sum of
#: squares of a constant and a multiple of the basin's yearly error: for low flows, all flows and floods.
_DRIFT_MONTHS = 40 * 12
_DRIFT = np.array([0.15, 0.07, 0.13])
_DRIFT_PER_ERROR = np.array([0.8, 0.6, 0.5])
#: A monthly gauge does not show the daily lows and peaks, whose means are then unknown by this much more.
_UNSEEN_BY_MONTHS = np.array([0.3, 0, 0.2])

#: Realisations keep this many of float32's 23 bits, and so are within 0.8% of what was drawn.
_KEPT_BITS = 6


def monthly_covariance(lags: np.ndarray) -> np.ndarray:
    """Return the covariance of 30-day means that are `lags` months apart, as (lag, time scale)."""
    apart = np.arange(-29, 30)
    days = np.abs(30 * lags[:, None] + apart)[..., None]
    return ((30 - np.abs(apart))[:, None] * np.exp(-days / SCALES_DAYS)).sum(axis=1) / 900


def _normal_scores(
    process: ErrorProcess, noise: Noise, flow: np.ndarray, time: pd.DatetimeIndex
) -> np.ndarray:
    """Sum the errors' parts, each by its share at that step's flow."""
    first, after = (bound.astype(np.int64) for bound in period_bounds(time, axis_step(time)))
    shares = process.shares
    if process.distribution.monthly:
        shares = shares / (monthly_covariance(np.zeros(1))[0] @ shares)
    weights = np.sqrt([np.interp(flow, process.regimes, share) for share in shares], dtype=np.float32)
    scores = np.zeros((REALISATIONS, len(time)), np.float32)
    for scale, weight in zip(SCALES_DAYS, weights, strict=True):
        part = noise.persistent(f"{scale:g} days", scale, first[0], after[-1])
        scores += weight * (
            part if part.shape[1] == len(time) else slice_means(part, first - first[0], after - first[0])
        )
    return scores


def _at_scores(quantiles: np.ndarray, scores: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Interpolate (score, time) at some rows of normal scores. The first and last lines go on outwards."""
    bounds = np.r_[_LOWEST_SCORE, scores[1:-1], _HIGHEST_SCORE].astype(np.float32)
    slopes = np.diff(quantiles, axis=0) / np.diff(scores)[:, None]
    start = quantiles[0] - slopes[0] * scores[0] - (bounds[1:-1, None] * slopes[1:]).sum(axis=0)
    values = np.tile(start, (len(wanted), 1))
    for lowest, highest, slope in zip(bounds[:-1], bounds[1:], slopes, strict=True):
        values += slope * np.clip(wanted, lowest, highest)
    return values


def draw_without_drift(
    process: ErrorProcess, basin: Basin, flow: np.ndarray, time: pd.DatetimeIndex, widen: float | np.ndarray
) -> np.ndarray:
    """Add the errors of days to years to `flow`, giving (realisation, time) without dry days."""
    distribution, noise = process.distribution, Noise(basin, process.seed)
    unit, scores = distribution.unit, distribution.scores.astype(np.float32)
    quantiles = np.maximum(root_flow(distribution.roots(flow, time, widen), unit), 0)
    quantiles *= np.interp(quantiles**0.25, process.levels**0.25, process.factors)
    roots = flow_root(quantiles, unit).astype(np.float32)
    drawn = _at_scores(roots, scores, _normal_scores(process, noise, flow, time))
    if distribution.monthly and axis_step(time) == "daily":
        # Monthly errors cannot show those of single days, which are about as large as the day's rise or fall.
        swing = swings(flow / unit)[:2].sum(axis=0).astype(np.float32)
        first = as_days(time)[0].astype(np.int64)
        drawn += swing * noise.persistent("swing", 1.0, first, first + len(time))
    lowest = process.factors[0] * (_LOWEST_SHARE_IF_DRY if process.dry_below else _LOWEST_SHARE)
    floor = (lowest * flow).astype(np.float32)
    drawn = np.maximum(root_flow(drawn, unit), floor)
    if process.keeps_mean:
        expected = np.maximum(root_flow(_at_scores(roots, scores, EVEN_SCORES[:, None]), unit), floor)
        drawn *= flow / (expected.mean(axis=0) + 1e-12)
    return drawn


def _drift(
    process: ErrorProcess, noise: Noise, flow: np.ndarray, time: pd.DatetimeIndex, years: tuple[int, int]
) -> np.ndarray:
    """Return the error in log flow that lasts for decades. It is smallest in the observed `years`."""
    months, steps = np.unique(as_days(time).astype("datetime64[M]").astype(np.int64), return_counts=True)
    learnt = 12 * (max(years[0], 1700) - 1970), 12 * (min(years[1], 2300) - 1969)
    low, middle, high = process.regimes
    flood = min(2 * high, root_flow(process.distribution.knots[-1], process.distribution.unit))
    acts_on = {
        "low flows": np.interp(flow, [low, middle], [1, 0]),
        "all flows": np.ones(len(flow)),
        "floods": np.interp(flow, [high, flood], [0, 1]),
    }
    sizes = np.hypot(_DRIFT, _DRIFT_PER_ERROR * process.yearly_error)
    # A few years give the means only so well.
    unseen = _UNSEEN_BY_MONTHS * (process.distribution.monthly and axis_step(time) == "daily")
    biases = np.hypot(process.yearly_error / np.sqrt(process.years_learnt), np.hypot(unseen, process.bias))
    drift = np.zeros((REALISATIONS, len(time)), np.float32)
    for (name, weight), size, bias in zip(acts_on.items(), sizes, biases, strict=True):
        walk = noise.persistent(name, _DRIFT_MONTHS, months[0], months[-1] + 1)
        walk -= noise.persistent(name, _DRIFT_MONTHS, *learnt).mean(axis=1, keepdims=True)
        error = size * walk + bias * noise.constant(f"mean of {name}")
        centred = error - error.mean(axis=0)
        drift += weight.astype(np.float32) * centred.astype(np.float32).repeat(steps, axis=1)
    return drift


def draw(
    process: ErrorProcess,
    basin: Basin,
    flow: np.ndarray,
    time: pd.DatetimeIndex,
    years: tuple[int, int],
    widen: float | np.ndarray = 1.0,
    forcing_errors: np.ndarray | Sequence[np.ndarray] = (),
) -> np.ndarray:
    """Draw the realisations of a best estimate. No value depends on later flow.

    Parameters
    ----------
    flow : (time,)
        Runoff in mm/day, by day or by month.
    years
        The first and the last year of the observations that taught the process.
    widen
        A factor on the errors of days to years.
    forcing_errors : (cause, time)
        For each known change of the forcing, the standard deviation of the error in log flow.

    Returns
    -------
    numpy.ndarray
        Runoff as float32, on (realisation, time).
    """
    noise = Noise(basin, process.seed)
    drift = _drift(process, noise, flow, time, years)
    for cause, size in enumerate(forcing_errors):
        if size.any():
            drift += size.astype(np.float32) * noise.constant(f"forcing {cause}")
    drawn = draw_without_drift(process, basin, flow, time, widen) * np.exp(drift)
    return drawn * (drawn >= process.dry_below)


def rounded(values: np.ndarray) -> np.ndarray:
    """Round realisations to `_KEPT_BITS`. The other bits are noise that would treble the files.

    >>> rounded(np.array([0.0, 1.001, 100.3])).tolist()
    [0.0, 1.0, 100.0]
    """
    dropped = 23 - _KEPT_BITS
    bits = values.astype(np.float32).view(np.uint32)
    return ((bits + (1 << dropped - 1)) >> dropped << dropped).view(np.float32)
