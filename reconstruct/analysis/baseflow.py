"""Baseflow by recursive digital filters, the recession constant and the baseflow index.

Flow is daily, in any unit, with time on the last axis. Missing days stay missing, and a filter starts
afresh after them. Every filter reads forward only unless more passes are asked for, so a longer record
leaves earlier values as they were.
"""

from typing import Literal, TypeVar, get_args

import numpy as np
import pandas as pd

from reconstruct.core.compiled import kernel
from reconstruct.core.errors import InputError
from reconstruct.core.periods import DAY, as_days
from reconstruct.core.settings import suggestion

Filter = Literal["eckhardt", "lyne-hollick", "chapman", "chapman-maxwell"]
Flow = TypeVar("Flow", np.ndarray, pd.Series)

#: Eckhardt's usual recession constant, and his largest index for a perennial river on a porous aquifer.
RECESSION, BFI_MAX = 0.98, 0.8
_LYNE_HOLLICK = 0.925
#: Quick flow is taken to have passed after this many days of falling flow.
_FALLING_DAYS = 3
_FEWEST_RECESSION_DAYS = 10


@kernel
def _forward(flow: np.ndarray, keep: float, today: float, yesterday: float) -> np.ndarray:
    base = np.empty_like(flow)
    steady = (today + yesterday) / (1 - keep)
    for row in range(flow.shape[0]):
        last_base = last_flow = np.nan
        for day in range(flow.shape[1]):
            q = flow[row, day]
            if np.isnan(q) or np.isnan(last_flow):
                last_base = min(steady, 1.0) * q
            else:
                last_base = min(max(keep * last_base + today * q + yesterday * last_flow, 0.0), q)
            base[row, day], last_flow = last_base, q
    return base


def _coefficients(method: Filter, a: float, most: float) -> tuple[float, float, float]:
    """Return the weights of yesterday's baseflow, today's flow and yesterday's flow."""
    return {
        "eckhardt": ((1 - most) * a / (1 - a * most), (1 - a) * most / (1 - a * most), 0.0),
        "lyne-hollick": (a, (1 - a) / 2, (1 - a) / 2),
        "chapman": ((3 * a - 1) / (3 - a), (1 - a) / (3 - a), (1 - a) / (3 - a)),
        "chapman-maxwell": (a / (2 - a), (1 - a) / (2 - a), 0.0),
    }[method]


def _daily(flow: np.ndarray | pd.Series) -> tuple[np.ndarray, np.ndarray | slice]:
    """Return flow on consecutive days, and where the given values lie among them."""
    values = np.asarray(flow, np.float64)
    if (values < 0).any() or np.isinf(values).any():
        raise InputError("flow is negative or infinite on some days; mark missing days as NaN")
    if not isinstance(flow, pd.Series) or not isinstance(flow.index, pd.DatetimeIndex) or len(flow) < 2:
        return values, slice(None)
    days = as_days(flow.index.tz_localize(None))
    at = (days - days[0]) // DAY
    if np.diff(at).min() != 1:
        raise InputError("baseflow needs daily flow in order of date; sort the series, or average it to days")
    every = np.full(at[-1] + 1, np.nan)
    every[at] = values
    return every, at


def baseflow(
    flow: Flow,
    method: Filter = "eckhardt",
    *,
    recession: float | None = None,
    bfi_max: float = BFI_MAX,
    passes: int = 1,
) -> Flow:
    """Separate the baseflow b from daily flow Q, keeping 0 <= b <= Q.

    With the recession constant a, and primes for the day before:

    - ``eckhardt``: b = ((1 - B) a b' + (1 - a) B Q) / (1 - a B), where B is `bfi_max`;
    - ``lyne-hollick``: b = a b' + (1 - a) (Q + Q') / 2;
    - ``chapman``: b = ((3 a - 1) b' + (1 - a) (Q + Q')) / (3 - a);
    - ``chapman-maxwell``: b = (a b' + (1 - a) Q) / (2 - a).

    A filter starts from the baseflow that it would give had the first flow always held.

    Parameters
    ----------
    flow : array of shape (..., time), or Series
        Dates that a Series lacks count as missing.
    method : {"eckhardt", "lyne-hollick", "chapman", "chapman-maxwell"}
    recession : float, optional
        By default 0.925 for Lyne-Hollick, and 0.98 for the others. See `recession_constant`.
    bfi_max : float
        0.8 suits perennial rivers on porous aquifers, 0.5 ephemeral ones, and 0.25 hard rock.
    passes : int
        Each further pass filters the last one's result in the opposite direction, as Lyne-Hollick's
        usual three do. They read later flow, so they have no place in a forecast.

    Returns
    -------
    ndarray or Series
        Baseflow, in the shape and the unit of `flow`. Missing days stay missing.

    Raises
    ------
    InputError
        If flow is negative or not daily, or a setting is out of range.

    Examples
    --------
    >>> baseflow(np.array([1.0, 9.0, 3.0, 1.0]), "lyne-hollick", recession=0.9)
    array([1.  , 1.4 , 1.86, 1.  ])
    """
    if method not in get_args(Filter):
        raise InputError(f"unknown baseflow filter {method!r}: {suggestion(method, list(get_args(Filter)))}")
    if recession is None:
        recession = _LYNE_HOLLICK if method == "lyne-hollick" else RECESSION
    if not (0 < recession < 1 and 0 < bfi_max < 1 and passes >= 1):
        raise InputError(
            "recession and bfi_max must lie between 0 and 1, and passes be 1 or more, "
            f"not {recession}, {bfi_max} and {passes}"
        )
    values, given = _daily(flow)
    base, weights = values.reshape(-1, values.shape[-1] or 1), _coefficients(method, recession, bfi_max)
    for done in range(passes):
        way = -1 if done % 2 else 1
        base = _forward(np.array(base[:, ::way], order="C"), *weights)[:, ::way]
    base = base.reshape(values.shape)[..., given]
    return pd.Series(base, flow.index, name="baseflow") if isinstance(flow, pd.Series) else base


def recession_constant(flow: np.ndarray | pd.Series) -> float:
    """Estimate the share of a day's baseflow that is left on the next, from one daily series.

    It is the median ratio of one day's flow to the last, over days that follow three of falling flow,
    and over the lower half of their flows, where the least quick flow is left.

    Parameters
    ----------
    flow : ndarray, (time,), or Series
        Daily flow in any unit.

    Returns
    -------
    float
        NaN with under ten days that follow three of falling flow.

    Raises
    ------
    InputError
        If flow is negative or not daily.

    Examples
    --------
    >>> round(recession_constant(5 * 0.95 ** np.arange(60)), 6)
    0.95
    """
    values, run = _daily(flow)[0], _FALLING_DAYS + 1
    if len(values) <= run:
        return np.nan
    falling = (values[1:] < values[:-1]) & (values[1:] > 0)
    days = run + np.flatnonzero(np.lib.stride_tricks.sliding_window_view(falling, run).all(axis=1))
    if len(days) < _FEWEST_RECESSION_DAYS:
        return np.nan
    days = days[values[days] <= np.median(values[days])]
    return float(np.median(values[days] / values[days - 1]))


def baseflow_index(base: np.ndarray | pd.Series, flow: np.ndarray | pd.Series) -> float:
    """Return baseflow's share of the volume, over the days that have both.

    Parameters
    ----------
    base, flow : ndarray or Series
        Daily baseflow and total flow, in one unit. Two Series are paired by date.

    Returns
    -------
    float
        NaN for a dry river.

    Examples
    --------
    >>> baseflow_index(np.array([1.0, 2.0, 5.0]), np.array([1.0, 3.0, np.nan]))
    0.75
    """
    if isinstance(base, pd.Series) and isinstance(flow, pd.Series):
        base, flow = base.align(flow)
    base, flow = np.asarray(base, np.float64), np.asarray(flow, np.float64)
    both = np.isfinite(base + flow)
    total = flow[both].sum()
    return float(base[both].sum() / total) if total > 0 else np.nan
