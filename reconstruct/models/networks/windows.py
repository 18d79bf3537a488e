"""Basins' series cut into windows: the batches of training, and the pieces of a long simulation."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reconstruct.models.networks.settings import Network

#: A long record counts as this many days when basins are drawn and when updates are counted.
_LONG_RECORD_DAYS = 15 * 365
#: The shares of training windows that come from other climates, and that hide a daily gauge's signatures.
_SHIFTED_SHARE, _BLANKED_SHARE = 0.3, 0.25


@dataclass(frozen=True)
class Window:
    """A window in steps of the model's axis, which may be months."""

    warm_up: int
    window: int
    look_ahead: int
    lags: int
    year: int

    @classmethod
    def of(cls, network: Network, monthly: bool) -> "Window":
        if monthly:
            return cls(12, 12, min(network.look_ahead, 1), min(network.lags, 12), 12)
        return cls(network.warm_up, network.window, network.look_ahead, network.lags, 365)

    @property
    def targets(self) -> slice:
        """The steps of a window that have targets."""
        return slice(self.warm_up + self.lags, self.warm_up + self.lags + self.window)

    def rows(self, starts: np.ndarray, length: np.ndarray | int) -> np.ndarray:
        """Return the rows, (step, window), that windows with these first targets read.

        Before a series begins its first year is repeated; after it ends, its last step.
        """
        rows = np.arange(-self.warm_up - self.lags, self.window + self.look_ahead)[:, None] + starts
        return np.minimum(np.where(rows < 0, rows % self.year, rows), length - 1)


@dataclass(frozen=True, eq=False)
class Pool:
    """Basins as a network sees them, laid end to end, each in units of its own flow scale.

    Attributes
    ----------
    length, variants, real : (basin,)
        Each basin's steps, and its variants of them. The first `real` variants have the real weather: one
        for each fold's calibration of a simulator, or one in all. The rest are other climates.
    inputs, base : (row, input) and (row,)
        By basin, then variant, then step. `base` is the flow that the network's output is added to.
    target, first, after, fold : (step,)
        The observed mean over the period that holds each step, that period's slice of its basin's steps,
        and its fold, or -1.
    static : (basin, 2, attribute)
        The basin's static attributes, and the same with what only daily gauges tell blanked out.
    weight : (basin,)
        Turns an error into standard deviations of the observations.
    """

    length: np.ndarray
    variants: np.ndarray
    real: np.ndarray
    inputs: np.ndarray
    base: np.ndarray
    target: np.ndarray
    first: np.ndarray
    after: np.ndarray
    fold: np.ndarray
    static: np.ndarray
    weight: np.ndarray

    @cached_property
    def first_step(self) -> np.ndarray:
        return np.cumsum(self.length) - self.length

    @cached_property
    def first_row(self) -> np.ndarray:
        return np.cumsum(self.length * self.variants) - self.length * self.variants

    def observed_inputs(self) -> list[np.ndarray]:
        """Return each basin's real inputs, from its first observed step on."""
        return [
            self.inputs[row : row + length][np.argmax(self.fold[step : step + length] >= 0) :]
            for row, step, length in zip(self.first_row, self.first_step, self.length, strict=True)
        ]


class Batch(NamedTuple):
    """Windows of (step, window, ...) whose targets are means over ``first:after`` of the output."""

    inputs: np.ndarray
    base: np.ndarray
    static: np.ndarray
    target: np.ndarray
    first: np.ndarray
    after: np.ndarray
    weight: np.ndarray


class WindowSampler:
    """Draws windows from the years that one member trains on, or from those that it leaves out."""

    def __init__(self, pool: Pool, shape: Window, left_out: int) -> None:
        self.pool, self.shape, self.left_out = pool, shape, left_out
        self._train = np.flatnonzero((pool.fold >= 0) & (pool.fold != left_out))
        self._first_train = np.searchsorted(self._train, pool.first_step)
        self._trained = np.diff(self._first_train, append=len(self._train))
        counted = np.minimum(self._trained, _LONG_RECORD_DAYS)
        self._chance = np.cumsum(counted) / counted.sum()
        #: The steps in one epoch.
        self.size = int(counted.sum())

    def training(self, windows: int, rng: np.random.Generator) -> Batch:
        """Draw windows, each around a random training step and with a random variant."""
        which, where, climate, variant, blank = rng.random((5, windows))
        pool, basins = self.pool, np.searchsorted(self._chance, which)
        middles = self._train[self._first_train[basins] + (where * self._trained[basins]).astype(int)]
        real = pool.real[basins]
        shifted = (pool.variants[basins] - real) * (climate < _SHIFTED_SHARE)
        variants = np.where(shifted, real + variant * shifted, variant * real).astype(int)
        starts = middles - pool.first_step[basins] - self.shape.window // 2
        return self._batch(basins, starts, variants, (blank < _BLANKED_SHARE).astype(int), training=True)

    def validation(self, most: int, rng: np.random.Generator) -> Batch:
        """Tile the left-out years with windows, and keep at most `most` of them."""
        pool, tiles = self.pool, []
        for basin, (step, length) in enumerate(zip(pool.first_step, pool.length, strict=True)):
            held = step + np.flatnonzero(pool.fold[step : step + length] == self.left_out)
            first, after, at = pool.first[held], pool.after[held], 0
            while at < len(held):
                tiles.append((basin, first[at]))
                at = int(np.searchsorted(after, first[at] + self.shape.window, side="right"))
        basins, starts = np.array(tiles)[np.sort(rng.permutation(len(tiles))[:most])].T
        return self._batch(basins, starts, self.left_out % pool.real[basins], 0 * basins, training=False)

    def _batch(
        self, basins: np.ndarray, starts: np.ndarray, variants: np.ndarray, blanks: np.ndarray, training: bool
    ) -> Batch:
        pool, shape = self.pool, self.shape
        read = shape.rows(starts, pool.length[basins])
        rows = read + pool.first_row[basins] + variants * pool.length[basins]
        steps = read[shape.targets] + pool.first_step[basins]
        first, after, fold = pool.first[steps] - starts, pool.after[steps] - starts, pool.fold[steps]
        counts = read[shape.targets] == np.arange(shape.window)[:, None] + starts
        counts &= (first >= 0) & (after <= shape.window)
        counts &= (fold >= 0) & ((fold != self.left_out) if training else (fold == self.left_out))
        return Batch(
            pool.inputs.take(rows, axis=0),
            pool.base[rows[shape.targets]],
            pool.static[basins, blanks],
            pool.target[steps],
            np.where(counts, first, 0),
            np.where(counts, after, 1),
            counts * pool.weight[basins],
        )
