"""The recent past as inputs of each day, for networks that have no memory of their own."""

import numpy as np
from scipy.signal import lfilter

from reconstruct.models.features import Columns, earlier

_LAGGED = (
    "pr root",
    "pr relative",
    "store 0 recharge",
    "store 1 recharge",
    "store 0 melt",
    "store 0 ice_melt",
)
_AVERAGED = ("tas", *_LAGGED[1:])
_LAGS = (1, 2, 3)
#: The times, in steps, in which the running means forget.
_MEMORIES = (3, 10, 40)
#: Water that is drawn on by the day of its arrival; the rest changes too slowly for that to matter.
_QUICK_WATER = ("pr", "recharge", "ice")


def _running_mean(values: np.ndarray, memory: int) -> np.ndarray:
    first = values[..., :1]
    return (first + lfilter([1 / memory], [1, 1 / memory - 1], values - first)).astype(np.float32)


def history(columns: Columns) -> Columns:
    """Return the last steps and the running means of those of `columns` that bring water or warmth.

    >>> found = history({"pr relative": np.array([0.0, 3.0, 0.0]), "wind": np.ones(3)})
    >>> found["pr relative, lag 1"], found["pr relative, mean 3"].round(2)
    (array([0., 0., 3.]), array([0.  , 1.  , 0.67], dtype=float32))
    """
    lagged = {
        f"{name}, lag {lag}": earlier(columns[name], lag)
        for name in _LAGGED
        if name in columns
        for lag in _LAGS
    }
    return lagged | {
        f"{name}, mean {memory}": _running_mean(columns[name], memory)
        for name in _AVERAGED
        if name in columns
        for memory in _MEMORIES
    }


def arrivals(water: Columns) -> Columns:
    """Return the water that a day's flow may be drawn from: that of the day and of the two before it."""
    return {
        f"water {name}, lag {lag}": earlier(values, lag)
        for name, values in water.items()
        for lag in range(3 if name.startswith(_QUICK_WATER) else 1)
    }
