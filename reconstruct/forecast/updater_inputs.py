"""What the updating network reads: the gauge beside the simulation so far, and the simulation ahead.

Flows are in units of the basin's mean. Weights are of use only with the inputs that trained them, and saved
models hold such weights, so no value here may change.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from reconstruct.core.basin import Basin
from reconstruct.core.periods import DAY
from reconstruct.evaluation.climatology import calendar_day
from reconstruct.forecast.distribution import FLOOR, log_flow
from reconstruct.forecast.series import fading_mean, last_known, seasonal_cycle
from reconstruct.models.features import earlier

#: The share of the last known error that is left after each day of a gap.
_GAP_MEMORY = 0.94
#: The columns of a run that are read for each lead too: runoff, precipitation, recharge, melt, warmth, snow.
_AHEAD = 7


def mean_flow(runoff: np.ndarray) -> float:
    """Return the unit of a basin's flows, in mm/day, which even a dry river has."""
    return float(np.nanmean(runoff)) + 0.01


def _change(difference: np.ndarray) -> np.ndarray:
    """Stretch small differences of logarithms, as in a recession, and compress large ones."""
    return np.arcsinh(8 * difference)


def bridged(flow: np.ndarray, sim: np.ndarray) -> np.ndarray:
    """Fill each gap with the simulation and its last known error, which fades.

    >>> bridged(np.array([4.0, np.nan]), np.array([1.0, 1.0])).round(2)
    array([4.  , 3.73])
    """
    error, age = last_known(flow**0.25 - sim**0.25)
    return np.where(
        np.isnan(flow), np.maximum(sim**0.25 + np.nan_to_num(error * _GAP_MEMORY**age), 0) ** 4, flow
    )


def _regressors(flow: np.ndarray, sim: np.ndarray, following: np.ndarray) -> np.ndarray:
    """Return the roots of the last two observed flows, and of the simulated ones from tomorrow's back."""
    return np.sqrt(np.column_stack([flow, earlier(flow, 1), following, sim, earlier(sim, 1)]))


@dataclass(frozen=True, eq=False)
class Signatures:
    """What the training years say of a gauge and of the simulation's errors there.

    Attributes
    ----------
    unit
        The mean runoff, in mm/day.
    cycle : (calendar day, 2)
        The usual observed and simulated flow.
    static
        The basin's size, the variability of its flow, and the size and memory of the errors.
    """

    unit: float
    cycle: np.ndarray
    static: np.ndarray

    @classmethod
    def of(cls, basin: Basin, time: pd.DatetimeIndex, runoff: np.ndarray, simulated: np.ndarray) -> Self:
        """Learn from daily runoff in mm/day, which is NaN outside the training record."""
        unit = mean_flow(runoff)
        flow, sim = runoff / unit, simulated / unit
        cycle = seasonal_cycle(np.column_stack([flow, np.where(np.isnan(flow), np.nan, sim)]), time)
        days = np.flatnonzero(~np.isnan(flow[:-1] + flow[1:]))
        design = _regressors(bridged(flow, sim), sim, np.roll(sim, -1))[days]
        today, tomorrow, error = flow[days], flow[days + 1], flow - sim
        weights = np.linalg.solve(design.T @ design + 0.1 * np.eye(5), np.sqrt(tomorrow) @ design)
        sizes = [
            unit,
            basin.area_km2,
            today.std(),
            np.median(today),
            np.abs(tomorrow - today).mean(),
            (tomorrow - today).std(),
            np.abs(np.diff(sim)[days]).mean(),
            error[days].std(),
            (np.square(design @ weights) - tomorrow).std(),
            np.median(np.abs(log_flow(tomorrow) - log_flow(today))),
        ]
        memory = error[days] @ error[days + 1] / (error[days] @ error[days] + 1e-6)
        # Exact sums and quantiles could give a restricted value back.
        return cls(unit, cycle, np.r_[np.log(np.add(sizes, 0.01)), memory, weights].round(2))


@dataclass(frozen=True, eq=False)
class Situation:
    """The issue days' own inputs, which no weather forecast changes.

    Attributes
    ----------
    read : (day, input)
    flow : (day,)
        The observation, bridged if it is missing.
    recent : (day, 2, column)
        The flow model's columns on the day before and on the day.
    season : (day, 1 + lead, 2)
        The usual observed and simulated flow, from the issue day on.
    usual : (day, lead)
        The flow model's runoff in the usual weather.
    """

    signatures: Signatures
    read: np.ndarray
    flow: np.ndarray
    recent: np.ndarray
    season: np.ndarray
    usual: np.ndarray


def situation(
    signatures: Signatures,
    time: pd.DatetimeIndex,
    runoff: np.ndarray,
    run: np.ndarray,
    days: np.ndarray,
    usual: np.ndarray,
) -> Situation:
    """Describe some `days`, from observed `runoff` and the flow model's `run` on all of `time`."""
    sim, age = run[:, 0] / signatures.unit, last_known(runoff)[1]
    flow = bridged(runoff / signatures.unit, sim)
    observed, simulated = log_flow(flow), log_flow(sim)
    error, steps = observed - simulated, [np.diff(x, prepend=x[:1]) for x in (observed, simulated)]
    rises = [np.maximum(np.diff(x, prepend=x[:1]), 0) for x in (flow, sim)]
    series = [
        observed,
        np.sqrt(flow),
        simulated,
        np.log1p(np.nan_to_num(age, nan=99)),
        np.arcsinh(3 * error),
        *(_change(earlier(steps[0], lag)) for lag in range(4)),
        *(_change(earlier(steps[1], lag)) for lag in range(3)),
        *(_change(observed - log_flow(fading_mean(flow, span))) for span in (5, 30)),
        observed - fading_mean(observed, 90),
        observed - np.min([earlier(observed, lag) for lag in range(1, 11)], axis=0),
        *(np.arcsinh(3 * fading_mean(error, span)) for span in (5, 30)),
        *(log_flow(fading_mean(flow, span)) - log_flow(fading_mean(sim, span)) for span in (8, 40, 200)),
        *(np.log(np.divide(*(fading_mean(x, span) + 0.02 for x in rises))) for span in (6, 40)),
        *(np.log(fading_mean(np.abs(steps[0] - steps[1]), span) + 0.003) for span in (4, 25)),
        *(earlier(run[:, 1], lag) for lag in (1, 2)),
        *(earlier(run[:, column], 1) for column in (2, 5)),
        *run[:, 1:].T,
    ]
    read = np.column_stack([np.array(series, np.float32).T[days], np.tile(signatures.static, (len(days), 1))])
    dates = time.to_numpy()[days, None] + np.arange(usual.shape[1] + 1) * DAY
    season, recent = signatures.cycle[calendar_day(dates)], run[np.maximum(days[:, None] + [-1, 0], 0)]
    return Situation(
        signatures, read.astype(np.float32), flow[days].astype(np.float32), recent, season, usual
    )


def lead_inputs(now: Situation, ahead: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Return what is read for each lead, and the flows that its forecast is made of, as (day, lead, input).

    `ahead` is the flow model's run into a weather forecast. Without one, the weather is unknown.
    """
    unit, leads = now.signatures.unit, now.usual.shape[1]
    columns = np.pad(now.recent[..., :_AHEAD], ((0, 0), (0, leads), (0, 0)))
    if ahead is None:
        columns[:, 2:, 0] = now.usual
    else:
        columns[:, 2:] = ahead[..., :_AHEAD]
    sim, pr, usual = columns[..., 0] / unit, np.square(columns[..., 1]), now.usual / unit
    simulated, season, lead = log_flow(sim), log_flow(now.season), np.arange(1.0, leads + 1)
    steps, flow, today = np.diff(simulated), now.flow[:, None], sim[:, [1]]
    read = [
        float(ahead is not None),
        np.log(lead),
        1 / lead,
        simulated[:, 2:],
        _change(simulated[:, 2:] - simulated[:, [1]]),
        _change(steps[:, 1:]),
        _change(steps[:, :-1]),
        _change(simulated[:, 2:] - log_flow(usual)),
        _change(log_flow(usual) - simulated[:, [1]]),
        np.arcsinh(3 * (simulated[:, 2:] - log_flow(flow))),
        season[:, 1:, 0],
        season[:, 1:, 0] - season[:, 1:, 1],
        _change(season[:, 1:, 0] - season[:, :1, 0]),
        np.sqrt(pr[:, 2:].cumsum(axis=1)),
        columns[:, 1:-1, 1],
        *np.moveaxis(columns[:, 2:, 1:], 2, 0),
    ]
    ratio = np.minimum((flow + FLOOR) / (today + FLOOR), 4)
    parts = [
        flow,
        sim[:, 2:],
        sim[:, 1:-1],
        sim[:, 2:] * ratio,
        np.maximum(sim[:, 2:] - usual, 0),
        np.maximum(sim[:, 2:] - today, 0),
        0.3 * now.season[:, 1:, 0],
        0.03 * pr[:, 2:] / (unit + 0.3),
        0.03 * pr[:, 1:-1] / (unit + 0.3),
        FLOOR,
    ]
    return _stacked(read), _stacked(parts)


def _stacked(inputs: list) -> np.ndarray:
    return np.stack(np.broadcast_arrays(*inputs), axis=2, dtype=np.float32)
