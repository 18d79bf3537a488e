"""One variable of one basin on Gregorian days, and the scratch files that carry it between tasks."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np

from reconstruct.core.basin import LAPSE_DEGC_PER_M, Basin
from reconstruct.core.errors import InputError
from reconstruct.core.periods import DAY, Step
from reconstruct.forcing.timeline import Timeline, is_running, running_delay, undo_running

#: How the values of a day combine. Where there are two ways, the values tell which.
DailyRule = Literal[
    "mean", "min", "max", "running", "mean or running", "hourly or running totals", "daily or monthly totals"
]
#: So many different impossible values are no codes for gaps.
EXAMPLES = 5


def runs(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the starts and stops of the runs of True.

    >>> runs(np.array([True, False, True, True]))
    (array([0, 2]), array([1, 4]))
    """
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges[::2], edges[1::2]


class Origin(NamedTuple):
    """A series' variable and files in words, its units, and its ISIMIP3a forcing if it is one."""

    label: str = ""
    units: str = ""
    product: str = ""


@dataclass(frozen=True, eq=False)
class Daily:
    """A daily series of shape (row, day), NaN where missing.

    The first row is the basin's mean, and any others are its bands. If `step` is longer than a day,
    every day holds the mean of its period.
    """

    first: np.datetime64
    values: np.ndarray
    step: Step = "daily"
    origin: Origin = field(default_factory=Origin)

    @property
    def after(self) -> np.datetime64:
        return self.first + self.values.shape[1] * DAY

    @property
    def mean(self) -> np.ndarray:
        return self.values[0]

    @property
    def label(self) -> str:
        return self.origin.label

    def between(self, first: np.datetime64, after: np.datetime64) -> Self:
        """Cut or pad to a span of days."""
        start, stop = int((first - self.first) // DAY), int((after - self.first) // DAY)
        known = self.values[:, max(start, 0) : max(stop, 0)]
        if known.shape[1] == stop - start:
            return replace(self, first=first, values=known)
        values = np.full((len(known), stop - start), np.nan, np.float32)
        values[:, max(-start, 0) : max(-start, 0) + known.shape[1]] = known
        return replace(self, first=first, values=values)

    def trimmed(self) -> Self:
        """Drop the missing days at both ends."""
        valid = ~np.isnan(self.mean)
        start = int(valid.argmax())
        stop = len(valid) - int(valid[::-1].argmax()) if valid[start] else start
        return replace(self, first=self.first + start * DAY, values=self.values[:, start:stop])

    def by_band(self, basin: Basin, *, lapsed: bool) -> Self:
        """Give every band a row. A band without values of its own takes the basin's mean, lapsed to it."""
        mean, bands = self.values[:1], self.values[1:]
        if len(bands) and not np.isnan(bands).any():
            return self
        rise = (basin.bands.elevation_m - basin.elevation_m)[:, None] * lapsed
        spread = mean + (LAPSE_DEGC_PER_M * rise).astype(np.float32)
        bands = np.where(np.isnan(bands), spread, bands) if len(bands) else spread
        return replace(self, values=np.vstack([mean, bands]))


@dataclass(frozen=True)
class Tally:
    """Counts of the faults among one basin's `values`.

    `partial` means lacked some cells, and the worst of them rests on the share `lowest` of the basin.
    `impossible` values were out of range, with `examples` among them, at these `positions` in time.
    """

    values: int = 0
    partial: int = 0
    lowest: float = 1.0
    impossible: int = 0
    examples: tuple[float, ...] = ()
    positions: tuple[int, ...] = ()

    @classmethod
    def of_impossible(cls, values: np.ndarray, possible: tuple[float, float], position: int = 0) -> Self:
        """Count only the impossible ones among (step, cell) values that start at a position."""
        wrong = (values < possible[0]) | (values > possible[1])
        examples, steps = np.unique(values[wrong])[:EXAMPLES], position + np.flatnonzero(wrong.any(axis=1))
        return cls(impossible=int(wrong.sum()), examples=(*examples.tolist(),), positions=(*steps.tolist(),))

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.values + other.values,
            self.partial + other.partial,
            min(self.lowest, other.lowest),
            self.impossible + other.impossible,
            tuple(dict.fromkeys(self.examples + other.examples))[:EXAMPLES],
            self.positions + other.positions,
        )


class Slab(NamedTuple):
    """A scratch file of float32 (row, step) values, their position in the source, and a basin's first row."""

    path: str
    position: int
    steps: int
    row: int = 0


@dataclass(frozen=True)
class StoredSeries:
    """One source's values for one basin, as `rows` rows of scratch files, and how they become days."""

    origin: Origin
    timeline: Path
    slabs: list[Slab]
    rule: DailyRule
    tally: Tally
    rows: int = 1

    def load(self) -> Daily:
        timeline = Timeline.load(self.timeline)
        values = np.empty((self.rows, max(slab.position + slab.steps for slab in self.slabs)), np.float32)
        for path, position, steps, row in self.slabs:
            read = np.fromfile(path, np.float32, self.rows * steps, offset=4 * row * steps)
            values[:, position : position + steps] = read.reshape(self.rows, -1)
        parts = timeline.pick(values)
        days = parts[:, :, 0] if timeline.parts == 1 else self._combine(parts, timeline)
        return Daily(timeline.first, days, timeline.step, self.origin)

    def impossible_days(self) -> np.ndarray:
        """List the days on which any value was impossible."""
        timeline = Timeline.load(self.timeline)
        return timeline.first + np.flatnonzero(np.isin(timeline.columns, self.tally.positions).any(axis=1))

    def _combine(self, parts: np.ndarray, timeline: Timeline) -> np.ndarray:
        if self.rule in ("min", "max"):
            return parts.min(axis=2) if self.rule == "min" else parts.max(axis=2)
        restart, totals = timeline.restart, self.rule == "hourly or running totals"
        if self.rule == "running" or (totals and is_running(parts[0], restart, expected=True)):
            parts = undo_running(parts, restart)
        elif self.rule == "mean or running" and (late := running_delay(parts[0], restart)) is not None:
            parts = undo_running(parts, restart, late)
        elif totals and timeline.parts < 24:
            raise InputError(
                f"{self.origin.label} holds only {timeline.parts} of each day's 24 hourly totals; download "
                "every hour or, if each value covers its whole step, set `accumulation: interval`"
            )
        return np.ascontiguousarray(parts).mean(axis=2, dtype=np.float64).astype(np.float32)
