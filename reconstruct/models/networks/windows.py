"""Basins' series cut into windows: the batches of training, and the pieces of a long simulation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reconstruct.models.networks.settings import Network

#: A long record counts as this many days when basins are drawn and when updates are counted.
_LONG_RECORD_DAYS = 15 * 365
#: The shares of training windows that come from other climates, and that hide a daily gauge's traits.
_SHIFTED_SHARE, _BLANKED_SHARE = 0.3, 0.25


@dataclass(frozen=True)
class Shape:
    """A window in steps of the model's axis, which may be months."""

    warm_up: int
    window: int
    look_ahead: int
    lags: int
    year: int

    @classmethod
    def of(cls, network: Network, monthly: bool) -> "Shape":
        if monthly:
            return cls(12, 12, min(network.look_ahead, 1), min(network.lags, 12), 12)
        return cls(network.warm_up, network.window, network.look_ahead, network.lags, 365)

    def rows(self, starts: np.ndarray, length: np.ndarray | int) -> np.ndarray:
        """Return the rows, (step, window), that windows with these first targets read.

        Before a series begins its first year is repeated; after it ends, its last step.
        """
        rows = np.arange(-self.warm_up - self.lags, self.window + self.look_ahead)[:, None] + starts
        return np.minimum(np.where(rows < 0, rows % self.year, rows), length - 1)


@dataclass(frozen=True, eq=False)
class Record:
    """One basin as a network sees it, in units of the basin's flow scale.

    Attributes
    ----------
    inputs, base : (variant, time, input) and (variant, time)
        There is one variant for each fold's calibration of a simulator, or one in all. `base` is the
        flow that the network's output is added to.
    real
        The number of variants, at the front, that have the real weather. The rest are other climates.
    traits : (variant, trait)
        The basin's description; a second variant has what only daily gauges tell blanked out.
    target, first, after, fold : (time,)
        The observed mean over the period that holds each step, that period's slice, and its fold, or -1.
    weight
        Turns an error into standard deviations of the observations.
    """

    inputs: np.ndarray
    base: np.ndarray
    real: int
    traits: np.ndarray
    target: np.ndarray
    first: np.ndarray
    after: np.ndarray
    fold: np.ndarray
    weight: float


@dataclass(frozen=True)
class Batch:
    """Windows of (step, window, ...) whose targets are means over ``first:after`` of the output."""

    inputs: np.ndarray
    base: np.ndarray
    traits: np.ndarray
    basin: np.ndarray
    target: np.ndarray
    first: np.ndarray
    after: np.ndarray
    weight: np.ndarray


class Windows:
    """Draws windows from the years that one member trains on, or from those that it leaves out."""

    def __init__(self, records: Sequence[Record], shape: Shape, left_out: int) -> None:
        self.records, self.shape, self.left_out = records, shape, left_out
        self._train = [np.flatnonzero((r.fold >= 0) & (r.fold != left_out)) for r in records]
        counted = np.minimum([len(rows) for rows in self._train], _LONG_RECORD_DAYS)
        self._chance = np.cumsum(counted) / counted.sum()
        #: The steps in one epoch.
        self.size = int(counted.sum())

    def training(self, windows: int, rng: np.random.Generator) -> Batch:
        """Draw windows, each around a random training step and with a random variant."""
        draws = rng.random((5, windows))
        basins = np.searchsorted(self._chance, draws[0])
        picks = []
        for basin, (_, where, climate, variant, blank) in zip(basins, draws.T, strict=True):
            record, rows = self.records[basin], self._train[basin]
            start = rows[int(where * len(rows))] - self.shape.window // 2
            shifted = len(record.inputs) - record.real if climate < _SHIFTED_SHARE else 0
            chosen = record.real + variant * shifted if shifted else variant * record.real
            picks.append((basin, start, int(chosen), int(blank < _BLANKED_SHARE)))
        return self._batch(picks, training=True)

    def validation(self, most: int, rng: np.random.Generator) -> Batch:
        """Tile the left-out years with windows, and keep at most `most` of them."""
        picks = []
        for basin, record in enumerate(self.records):
            free = 0
            for row in np.unique(record.first[record.fold == self.left_out]):
                if record.after[row] > free:
                    picks.append((basin, row, self.left_out % record.real, 0))
                    free = row + self.shape.window
        return self._batch([picks[i] for i in np.sort(rng.permutation(len(picks))[:most])], training=False)

    def _batch(self, picks: Sequence[tuple[int, int, int, int]], training: bool) -> Batch:
        shape, records = self.shape, [self.records[pick[0]] for pick in picks]
        basins, starts, variants, blanks = np.array(picks).T
        rows = shape.rows(starts, np.array([len(record.fold) for record in records]))
        own = rows[shape.warm_up + shape.lags :][: shape.window]
        inputs = np.stack(
            [r.inputs[v][at] for r, v, at in zip(records, variants, rows.T, strict=True)], axis=1
        )
        base = np.column_stack([r.base[v][at] for r, v, at in zip(records, variants, own.T, strict=True)])
        target, first, after, fold = (
            np.column_stack([getattr(record, name)[at] for record, at in zip(records, own.T, strict=True)])
            for name in ("target", "first", "after", "fold")
        )
        first, after = first - starts, after - starts
        counts = (own == np.arange(shape.window)[:, None] + starts) & (first >= 0) & (after <= shape.window)
        counts &= (fold >= 0) & ((fold != self.left_out) if training else (fold == self.left_out))
        return Batch(
            inputs,
            base,
            np.stack([record.traits[blank] for record, blank in zip(records, blanks, strict=True)]),
            basins,
            target,
            np.where(counts, first, 0).astype(np.int64),
            np.where(counts, after, 1).astype(np.int64),
            counts * np.array([record.weight for record in records], np.float32),
        )
