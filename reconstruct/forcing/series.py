"""One variable of one basin on Gregorian days, and the scratch files that carry it between tasks."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np

from reconstruct.core import state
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


@dataclass(frozen=True, eq=False)
class Daily:
    """Values of shape (row, day), NaN where missing.

    The first row is the basin's mean, and any others are its bands. If `step` is longer than a day,
    every day holds the mean of its period.
    """

    first: np.datetime64
    values: np.ndarray
    step: Step = "daily"

    @property
    def after(self) -> np.datetime64:
        return self.first + self.values.shape[1] * DAY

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
        valid = ~np.isnan(self.values[0])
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
        return replace(
            self, values=np.vstack([mean, np.where(np.isnan(bands), spread, bands) if len(bands) else spread])
        )


@dataclass(frozen=True)
class Tally:
    """What reading one basin's values came across.

    `impossible` of the `values` were out of range, with `examples` among them, at these `positions` in
    time. `partial` means lacked some cells, and the worst of them rests on the share `lowest` of the basin.
    """

    values: int = 0
    impossible: int = 0
    examples: tuple[float, ...] = ()
    positions: tuple[int, ...] = ()
    partial: int = 0
    lowest: float = 1.0

    @classmethod
    def of(cls, values: np.ndarray, possible: tuple[float, float], position: int = 0) -> Self:
        """Count the impossible ones among (step, cell) values that start at a position."""
        wrong = (values < possible[0]) | (values > possible[1])
        examples, steps = np.unique(values[wrong])[:EXAMPLES], np.flatnonzero(wrong.any(axis=1))
        return cls(values.size, int(wrong.sum()), (*examples.tolist(),), (*(position + steps).tolist(),))

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.values + other.values,
            self.impossible + other.impossible,
            tuple(dict.fromkeys(self.examples + other.examples))[:EXAMPLES],
            self.positions + other.positions,
            self.partial + other.partial,
            min(self.lowest, other.lowest),
        )


class Slab(NamedTuple):
    """A scratch file of float32 (row, step) values that start at a position among the source's values."""

    path: str
    position: int
    steps: int


@dataclass(frozen=True)
class Stored:
    """Where one source's values for one basin wait, and how they become days.

    Attributes
    ----------
    label
        The variable and its files, for messages.
    slabs
        Each slab, and the basin's first row in it.
    """

    label: str
    units: str
    timeline: str
    slabs: tuple[tuple[Slab, int], ...]
    rows: int = 1
    rule: DailyRule = "mean"
    product: str = ""
    tally: Tally = field(default_factory=Tally)

    def load(self) -> Daily:
        timeline = load_timeline(self.timeline)
        last = self.slabs[-1][0]
        values = np.empty((self.rows, last.position + last.steps), np.float32)
        for slab, row in self.slabs:
            read = np.fromfile(slab.path, np.float32, self.rows * slab.steps, offset=4 * row * slab.steps)
            values[:, slab.position : slab.position + slab.steps] = read.reshape(self.rows, -1)
        parts = timeline.pick(values)
        days = parts[:, :, 0] if timeline.parts == 1 else self._combine(parts, timeline)
        return Daily(timeline.first, days, timeline.step)

    def impossible_days(self) -> np.ndarray:
        """List the days on which any value was impossible."""
        timeline = load_timeline(self.timeline)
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
                f"{self.label} holds {timeline.parts} of each day's 24 hourly totals, so it misses the rest; "
                "download every hour or, if each value covers its whole step, set `accumulation: interval`"
            )
        return np.ascontiguousarray(parts).mean(axis=2, dtype=np.float64).astype(np.float32)


def save_timeline(timeline: Timeline, path: Path) -> str:
    saved = {"first": str(timeline.first), "columns": timeline.columns.astype(np.int32)}
    path.write_bytes(state.dumps({**saved, "step": timeline.step, "restart": timeline.restart}))
    return str(path)


def load_timeline(path: str) -> Timeline:
    saved = state.loads(Path(path).read_bytes())
    return Timeline(**{**saved, "first": np.datetime64(saved["first"], "D")})
