"""Extend one product with others, each adjusted on its overlap with what came before."""

import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from reconstruct.core.errors import InputError
from reconstruct.core.periods import DAY, Observations, monthly_means, period_bounds
from reconstruct.forcing.checks import Note
from reconstruct.forcing.series import Daily, runs
from reconstruct.io.grids.products import ISIMIP_SPLICE, joined_products
from reconstruct.io.steps import STEPS

if TYPE_CHECKING:
    import xarray as xr

#: A shorter stretch from another source patches a gap. It is flagged, but is no step to test for.
SPLICE_DAYS = 365


class Part(NamedTuple):
    """One source's series. `product` is its ISIMIP3a forcing, if it is one."""

    series: Daily
    label: str
    units: str
    adjust: bool
    product: str


class Spliced(NamedTuple):
    """A variable from one or more parts. `origin` is the place of each day's part, or -1 in a gap."""

    series: Daily
    origin: np.ndarray
    parts: Sequence[Part]

    @property
    def label(self) -> str:
        return " with ".join(part.label for part in self.parts)

    def between(self, first: np.datetime64, after: np.datetime64) -> "Spliced":
        """Cut or pad to a span of days. The step is the coarsest of the parts that remain."""
        origin = Daily(self.series.first, self.origin[None]).between(first, after).values[0]
        origin = np.nan_to_num(origin, nan=-1).astype(np.int8)
        steps = [part.series.step for place, part in enumerate(self.parts) if (origin == place).any()]
        series = replace(self.series.between(first, after), step=max(steps, key=STEPS.index, default="daily"))
        return Spliced(series, origin, self.parts)

    def splices(self) -> list[dict[str, str]]:
        """List where the source changes, between the parts or inside one of them."""
        first, origin, parts = self.series.first, self.origin, self.parts
        stretches = sorted(
            (start, place)
            for place in range(len(parts))
            for start, stop in zip(*runs(origin == place), strict=True)
            if stop - start >= SPLICE_DAYS or start == 0 or stop == len(origin)
        )
        changes = [
            (str(first + start * DAY), parts[before].label, parts[place].label)
            for (_, before), (start, place) in pairwise(stretches)
            if before != place
        ]
        inside = int((np.datetime64(ISIMIP_SPLICE) - first) // DAY)
        spans_it = 0 < inside < len(origin) and origin[inside - 1] == origin[inside] >= 0
        if spans_it and (joined := joined_products(parts[origin[inside]].product)):
            changes.append((ISIMIP_SPLICE, *joined))
        return [{"date": day, "before": old, "after": new} for day, old, new in sorted(changes)]


def splice(parts: Sequence[Part], *, additive: bool, note: Note) -> Spliced:
    """Take each day from the first source that has it."""
    first, after = min(part.series.first for part in parts), max(part.series.after for part in parts)
    joined = parts[0].series.between(first, after).values
    origin = -np.isnan(joined[0]).astype(np.int8)
    for place, part in enumerate(parts[1:], 1):
        if part.units != parts[0].units:
            raise InputError(f"its sources are in {parts[0].units} and in {part.units}; convert one of them")
        series = part.series
        if part.adjust:
            series = _adjusted(part, Daily(first, joined).between(series.first, series.after), additive, note)
        values = series.between(first, after).values
        taken = (origin < 0) & ~np.isnan(values[0])
        joined, origin[taken] = np.where(taken, values, joined), place
    return Spliced(Daily(first, joined), origin, parts)


def _adjusted(part: Part, reference: Daily, additive: bool, note: Note) -> Daily:
    """Give every row the reference's mean in each calendar month of the overlap."""
    from reconstruct.bias_correction.scaling import LinearScaling

    series = part.series
    time = pd.date_range(series.first, periods=series.values.shape[1], unit="s")
    months, wanted = monthly_means(reference.values, time)
    own = monthly_means(series.values[0], time)[1]
    shared = np.isfinite(wanted[0] + own)
    if len(np.unique(months[shared].astype("datetime64[M]").astype(int) % 12)) < 12:
        raise InputError(
            f"{part.label} overlaps the sources before it by {shared.sum()} whole months, and adjusting "
            "it needs every calendar month; give a longer overlap, or set `adjust: false`"
        )
    start, end = period_bounds(months[shared], "monthly")
    # Factors that change within a month would invent daily weather for a monthly product.
    scaling = LinearScaling(additive=additive, smooth=series.step == "daily", shrink=0)
    rows = [
        scaling.apply(scaling.fit(row, time, Observations(start, end, target[shared])), row, time)
        for row, target in zip(series.values.astype(float), wanted, strict=True)
    ]
    before, after = own[shared].mean(), wanted[0, shared].mean()
    change = f"{after - before:+.2f}" if additive else f"a factor of {after / max(before, 1e-9):.2f}"
    note(
        f"{part.label} is adjusted by {change} on average, from its overlap of {start[0]} to {end[-1] - DAY}"
    )
    return replace(series, values=np.array(rows, np.float32))


def splice_dates(forcing: "xr.Dataset") -> list[date]:
    """List the days on which any variable of a basin's forcing changes its source."""
    return sorted({date.fromisoformat(one["date"]) for one in json.loads(forcing.attrs.get("splices", "[]"))})
