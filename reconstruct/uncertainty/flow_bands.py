"""A basin's daily and monthly prediction bands, each calibrated at its own step."""

import numpy as np
import pandas as pd

from reconstruct.core.periods import Observations, axis_step
from reconstruct.core.state import State
from reconstruct.uncertainty.bands import apply_band, fit_band

#: Errors on the years that a model trained on are this much smaller than on other years.
IN_SAMPLE_WIDENING = 1.25

#: Gauges and forcing drift over the decades, by more than neighbouring training years can show.
_DRIFT = 0.1

#: What a daily band that is made from monthly errors adds for each unit of daily swing.
_SWING_ERROR = 0.5


def swings(flow: np.ndarray) -> np.ndarray:
    """Describe how restless a daily flow has been: today's rise, today's fall, and the last 30 days'."""
    change = np.diff(np.sqrt(np.sqrt(flow)), prepend=np.sqrt(np.sqrt(flow[0])))
    total = np.cumsum(np.abs(change))
    total[30:] -= total[:-30].copy()
    return np.stack([np.maximum(change, 0), np.maximum(-change, 0), total / 30])


def fit_monthly(unseen: np.ndarray, time: pd.DatetimeIndex, observed: Observations) -> State:
    """Fit the monthly band to out-of-fold flow on a daily or monthly axis."""
    months = observed.monthly()
    return fit_band(months.means_of(unseen, time), months, drift=_DRIFT) if len(months) else {}


def fit_daily(unseen: np.ndarray, time: pd.DatetimeIndex, observed: Observations) -> State:
    """Fit the daily band. It is empty where the gauge has too few daily values."""
    days = observed[observed.days == 1]
    if axis_step(time) != "daily" or not len(days):
        return {}
    first, _ = days.positions(time)
    return fit_band(unseen[first], days, clues=swings(unseen)[:, first], drift=_DRIFT)


def daily_band(
    daily: State, monthly: State, flow: np.ndarray, time: pd.DatetimeIndex, widen: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the daily band, or without one, the monthly band widened by the swings of the flow."""
    clues = swings(flow)
    if daily or not monthly:
        return apply_band(daily, flow, time, clues, widen)
    weights = _SWING_ERROR * np.ones(3) / monthly["unit"] ** 0.25
    edges = [{**edge, "clue": sign * weights} for sign, edge in zip((-1, 1), monthly["edges"], strict=True)]
    return apply_band({**monthly, "edges": edges}, flow, time, clues, widen)
