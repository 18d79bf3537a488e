"""Learning a basin's error process from simulations that did not train on the observed years."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import ndimage, optimize, special

from reconstruct.core.basin import Basin
from reconstruct.core.periods import Observations, axis_step
from reconstruct.postprocess.flow_intervals import swings
from reconstruct.postprocess.intervals import FEWEST_MONTHS, fit_quantiles, flow_root
from reconstruct.postprocess.realisations.drawing import draw_without_drift, monthly_covariance
from reconstruct.postprocess.realisations.errors import (
    SCALES_DAYS,
    USUAL_SHARES,
    USUAL_YEARLY_ERROR,
    ErrorDistribution,
    ErrorProcess,
    usual_process,
)

_DAILY_SCORES = np.array([-2.2, -1.6, -0.8, 0, 0.8, 1.6, 2.4])
_MONTHLY_SCORES = np.array([-1.6, -0.8, 0, 0.8, 1.6])
_DAILY_LAGS = np.array([1, 2, 4, 8, 16, 32, 64, 128, 256, 365])
_MONTHLY_LAGS = np.array([1, 2, 3, 4, 6, 9, 12])
#: A smaller unit than the intervals', so that flows down to a thousandth of the mean keep their ratios.
_UNIT = 0.05
#: What is usual on other rivers counts as this many years of a basin's own.
_PRIOR_YEARS = 2
_LARGEST_YEARLY_ERROR = np.array([0.8, 0.5, 0.7])
#: Large daily errors partly cancel, as when a flood comes a day late, and the correlogram of their normal
#: scores misses this. With this weight on the two slow parts, yearly errors have their observed size.
_SLOW_WEIGHT = 0.7
#: How firmly one year's factors are held towards one.
_RIDGE = 0.1


def fit_process(
    basin: Basin, unseen: np.ndarray, time: pd.DatetimeIndex, observed: Observations, widen: float, seed: int
) -> ErrorProcess | None:
    """Learn the errors of out-of-fold runoff: by day if the gauge allows, or else by month.

    `widen` is what `draw` will multiply them by. Returns None if the record is too short.
    """
    days = observed[observed.days == 1]
    monthly = axis_step(time) != "daily" or len(days) < 30 * FEWEST_MONTHS
    obs = observed.monthly() if monthly else days
    if obs.days.sum() < 30 * FEWEST_MONTHS:
        return None
    sim, at = obs.means_of(unseen, time), obs.positions(time)[0]
    unit = _UNIT * (float(sim.mean()) or 1.0)
    scores = _MONTHLY_SCORES if monthly else _DAILY_SCORES
    predictors = np.empty((0, len(sim))) if monthly else swings(unseen)[:, at]
    knots, curves = fit_quantiles(sim, obs, special.ndtr(scores), predictors, unit)
    distribution = ErrorDistribution(unit, knots, scores, curves, monthly)
    quantiles = distribution.roots(sim, obs.start) if monthly else distribution.roots(unseen, time)[:, at]
    passed = np.clip(
        (flow_root(obs.value, unit) - quantiles[:-1]) / (np.diff(quantiles, axis=0) + 1e-9), 0, 1
    )
    errors = scores[0] + np.diff(scores) @ passed

    process = replace(usual_process(distribution, seed), years_learnt=round(int(obs.days.sum()) / 365.25, 1))
    dry_below = 1e-5 * unit if (obs.value <= 0).any() else 0.0
    process = replace(process, shares=_persistence(process, errors, sim, obs), dry_below=dry_below)
    drawn = obs.means_of(draw_without_drift(process, basin, unseen, time, widen), time)
    return _matched(process, drawn, obs)


def _persistence(process: ErrorProcess, errors: np.ndarray, sim: np.ndarray, obs: Observations) -> np.ndarray:
    """Share out the variance among the time scales, to fit the errors' correlogram in each regime of flow."""
    if process.distribution.monthly:
        steps, lags = obs.start.astype("datetime64[M]").astype(int), _MONTHLY_LAGS
        variance = monthly_covariance(np.zeros(1))[0]
        correlation = monthly_covariance(lags) / variance
    else:
        steps, lags, variance = obs.start.astype(int), _DAILY_LAGS, np.ones(len(SCALES_DAYS))
        correlation = np.exp(-lags[:, None] / SCALES_DAYS)
    steps = steps - steps[0]
    error, weight = np.zeros((2, steps[-1] + 1 + lags[-1]))
    error[steps] = errors
    shares = np.zeros_like(USUAL_SHARES)
    for regime, hat in enumerate(np.eye(3)):
        # A dry day tells only that the error was below some value.
        weight[steps] = np.interp(sim, process.regimes, hat) * (obs.value > 0)
        seen = []
        for lag in lags:
            now, before, both = error[lag:], error[:-lag], weight[lag:] * weight[:-lag]
            seen.append(2 * both @ (now * before) / (both @ (now**2 + before**2) + 1e-9))
        # Months cannot tell the fast parts apart, and at low flow those are small.
        fitted = slice((2, 1, 1)[regime] * process.distribution.monthly, None)
        # The last row makes the shares sum to one.
        design = np.vstack([correlation, np.full(len(SCALES_DAYS), 10)])[:, fitted]
        shares[fitted, regime] = optimize.nnls(design, np.r_[seen, 10])[0] / variance[fitted]
    shares[2:] *= 1 if process.distribution.monthly else _SLOW_WEIGHT
    shares = process.years_learnt * shares / shares.sum(axis=0) + _PRIOR_YEARS * USUAL_SHARES
    return (shares / shares.sum(axis=0)).round(3)


def _matched(process: ErrorProcess, drawn: np.ndarray, obs: Observations) -> ErrorProcess:
    """Give the draws the gauge's dry share and its mean yearly low, flow and peak.

    Right errors on each day leave these free, since they also rest on which days err together. The results
    are rounded, so that they give back no year's value.
    """
    flows = np.vstack([obs.value, drawn])
    years = max(round(process.years_learnt), 1)
    starts = np.arange(years) * len(obs) // years
    weekly = flows if process.distribution.monthly else ndimage.uniform_filter1d(flows, 7).clip(0)
    lows, peaks = np.minimum.reduceat(weekly, starts, axis=1), np.maximum.reduceat(flows, starts, axis=1)
    yearly = np.stack(
        [lows, np.add.reduceat(flows, starts, axis=1) / np.diff(starts, append=len(obs)), peaks]
    )
    # Flows under a thousandth of the mean do not count.
    floor = process.distribution.unit / 50
    levels, gauged = np.median(yearly[:, 1:].mean(axis=2), axis=1) + floor, yearly[:, 0].mean(axis=1) + floor
    relative = yearly[:, 1:].mean(axis=1) / levels[:, None] - yearly[:, 0] / gauged[:, None]
    variance = (years * relative.var(axis=1) + _PRIOR_YEARS * USUAL_YEARLY_ERROR**2) / (
        years - 1 + _PRIOR_YEARS
    )

    # The lows and the peaks have a factor each, and all flows between them share the third.
    anchors = np.sort(np.r_[levels[[0, 2]], np.sqrt(levels[[0, 2]] * levels[1])])
    hats = np.eye(3)[:, [0, 1, 1, 2]]
    effects = [
        [np.mean(values * np.interp(values**0.25, anchors**0.25, hat)) / level for hat in hats]
        for values, level in zip((lows[1:], drawn[::5], peaks[1:]), levels, strict=True)
    ]
    # Each mean is linear in the factors. Those of a short record are held towards one.
    design = np.vstack([effects, np.sqrt(_RIDGE / years) * np.eye(3)])
    change = np.linalg.lstsq(design, np.r_[gauged / levels - 1, np.zeros(3)])[0]
    factors = np.clip(1 + change @ hats, 0.5, 2).round(2)
    driest = np.quantile(drawn[::3], round(float(np.mean(obs.value <= 0)), 3)) if process.dry_below else 0.0
    dry_below = max(driest * np.interp(driest**0.25, anchors**0.25, factors), process.dry_below)
    return replace(
        process,
        yearly_error=np.minimum(np.sqrt(variance), _LARGEST_YEARLY_ERROR).round(2),
        levels=anchors,
        factors=factors,
        dry_below=float(f"{dry_below:.2g}"),
    )
