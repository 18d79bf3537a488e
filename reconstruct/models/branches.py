"""Series that branch: a trunk of recorded days, and stretches of other weather that follow some of them."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Branches:
    """The layout of a daily series that holds its trunk first, and then each branch in turn.

    Attributes
    ----------
    starts : (branch,)
        The day of the trunk that each branch follows. Several may follow one day.
    days
        The length of every branch.

    Examples
    --------
    >>> Branches(np.array([0, 2]), 2).earlier(np.array([1, 2, 3, 11, 12, 31, 32]), 1)
    array([ 1,  1,  2,  1, 11,  3, 31])
    """

    starts: np.ndarray
    days: int

    @property
    def size(self) -> int:
        """The days of all branches together."""
        return len(self.starts) * self.days

    def split(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a series' trunk, and its branches as (branch, day)."""
        trunk = len(values) - self.size
        return values[:trunk], values[trunk:].reshape(-1, self.days)

    def earlier(self, values: np.ndarray, lag: int) -> np.ndarray:
        """Return the values of `lag` days before. A branch's past is the trunk up to its start."""
        trunk, branches = self.split(values)
        padded = np.concatenate([trunk[:1].repeat(lag), trunk])
        before = padded[self.starts[:, None] + np.arange(1, lag + 1)]
        return np.concatenate([padded[: len(trunk)], np.hstack([before, branches])[:, : self.days].ravel()])

    def running_mean(self, values: np.ndarray, days: float) -> np.ndarray:
        """Average with weights that fade in `days`. The first year's mean stands for the time before."""
        from scipy.signal import lfilter

        (trunk, branches), kept = self.split(values), 1 - 1 / days
        means = lfilter([1 / days], [1, -kept], trunk, zi=[trunk[:365].mean(dtype=float) * kept])[0]
        ahead = lfilter([1 / days], [1, -kept], branches, zi=means[self.starts, None] * kept)[0]
        return np.concatenate([means, ahead.ravel()])


UNBRANCHED = Branches(np.empty(0, int), 1)
