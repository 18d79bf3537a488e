"""Cross-validation over the training years."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations, as_days


@dataclass(frozen=True, eq=False)
class Folds:
    """K-fold cross-validation over blocks of time: consecutive blocks go to the folds in turn.

    `edges` are the blocks' first days and the day after the last, counted from 1970. Blocks are years
    from October, and a year's fold follows from its number alone: when a record grows, networks that
    were trained before still have not seen the years that they are said to leave out. A record too
    short or patchy for that is cut into equal parts.
    """

    edges: np.ndarray
    fold: np.ndarray

    @classmethod
    def of(cls, observed: Observations, folds: int) -> Self:
        if len(observed) < folds:
            raise InputError(f"{len(observed)} training observations are too few for {folds} folds")
        years = (observed.start.astype("datetime64[M]").astype(np.int64) + 3) // 12
        block, total = years, observed.days.sum()
        if np.bincount(years % folds, observed.days, folds).min() < 0.4 * total / folds:
            block = np.arange(len(observed)) * folds // len(observed)
        labels, firsts = np.unique(block, return_index=True)
        return cls(np.r_[observed.start[firsts], observed.end[-1]].astype(np.int64), labels % folds)

    def at(self, time: pd.DatetimeIndex | np.ndarray) -> np.ndarray:
        """Return each date's fold, or -1 outside the training period."""
        return np.r_[-1, self.fold, -1][np.searchsorted(self.edges, as_days(time).astype(np.int64), "right")]

    def held_out(
        self, members: np.ndarray, left_out: Sequence[int] | np.ndarray, time: pd.DatetimeIndex
    ) -> np.ndarray:
        """Average, on each day, the members (member, time) that left its fold out. NaN where none did."""
        unseen = np.asarray(left_out)[:, None] == self.at(time)
        count = unseen.sum(axis=0)
        return np.divide(
            (members * unseen).sum(axis=0), count, out=np.full(len(time), np.nan), where=count > 0
        )

    def validation_nse(
        self, members: np.ndarray, left_out: np.ndarray, time: pd.DatetimeIndex, observed: Observations
    ) -> np.ndarray:
        """Score each member on the years that it left out.

        Errors are set against the variance of the whole record, or one dry year would condemn a member.
        """
        unseen = left_out[:, None] == self.at(observed.start)
        squares = (observed.means_of(members, time) - observed.value) ** 2
        spread = np.maximum(unseen.sum(axis=1) * observed.value.var(), 1e-12)
        # These are published, and exact ones would give a restricted value back.
        return np.round(1 - (squares * unseen).sum(axis=1) / spread, 3)
