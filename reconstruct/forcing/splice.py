"""Extend one product with others, each adjusted on its overlap with what came before."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from reconstruct.core.errors import Findings, InputError
from reconstruct.core.periods import DAY, Observations, covered, monthly_means, period_bounds
from reconstruct.core.records import Dataset
from reconstruct.forcing.series import Daily, Origin, runs
from reconstruct.io.grids.products import ISIMIP_SPLICE, joined_products
from reconstruct.io.steps import STEPS

#: A shorter stretch from another source patches a gap. It is flagged, but is no step to test for.
SPLICE_DAYS = 365


class Splice(NamedTuple):
    """The ISO date on which a variable changes its source, and the sources before and after it."""

    date: str
    before: str
    after: str


class Spliced(NamedTuple):
    """A series joined from `parts`. `places` holds the place of each day's part, or -1 in a gap."""

    series: Daily
    places: np.ndarray
    parts: Sequence[Daily]

    def between(self, first: np.datetime64, after: np.datetime64) -> "Spliced":
        """Cut or pad to a span of days. The step is the coarsest of the parts that remain."""
        places = Daily(self.series.first, self.places[None]).between(first, after).mean
        places = np.nan_to_num(places, nan=-1).astype(np.int8)
        steps = [part.step for place, part in enumerate(self.parts) if (places == place).any()]
        series = replace(self.series.between(first, after), step=max(steps, key=STEPS.index, default="daily"))
        return Spliced(series, places, self.parts)

    def splices(self) -> list[Splice]:
        """List where the source changes, between the parts or inside one of them."""
        first, places, parts = self.series.first, self.places, self.parts
        stretches = sorted(
            (start, place)
            for place in range(len(parts))
            for start, stop in zip(*runs(places == place), strict=True)
            if stop - start >= SPLICE_DAYS or start == 0 or stop == len(places)
        )
        changes = [
            Splice(str(first + start * DAY), parts[before].label, parts[place].label)
            for (_, before), (start, place) in pairwise(stretches)
            if before != place
        ]
        inside = int((np.datetime64(ISIMIP_SPLICE) - first) // DAY)
        spans_it = 0 < inside < len(places) and places[inside - 1] == places[inside] >= 0
        if spans_it and (joined := joined_products(parts[places[inside]].origin.product)):
            changes.append(Splice(ISIMIP_SPLICE, *joined))
        return sorted(changes)


def splice(parts: Sequence[Daily], adjust: Sequence[bool], findings: Findings, *, additive: bool) -> Spliced:
    """Take each day from the first source that has it. `adjust` says which are adjusted to those before."""
    first, after = min(part.first for part in parts), max(part.after for part in parts)
    joined, units = parts[0].between(first, after).values, parts[0].origin.units
    places = -np.isnan(joined[0]).astype(np.int8)
    for place, part in enumerate(parts[1:], 1):
        if part.origin.units != units:
            raise InputError(f"its sources are in {units} and in {part.origin.units}; convert one of them")
        if adjust[place]:
            part = _adjusted(part, Daily(first, joined).between(part.first, part.after), additive, findings)
        values = part.between(first, after).values
        taken = (places < 0) & ~np.isnan(values[0])
        joined, places[taken] = np.where(taken, values, joined), place
    origin = Origin(" with ".join(part.label for part in parts), units)
    return Spliced(Daily(first, joined, origin=origin), places, parts)


def _adjusted(series: Daily, reference: Daily, additive: bool, findings: Findings) -> Daily:
    """Give every row the reference's mean in each calendar month of the overlap."""
    from reconstruct.bias_correction.scaling import LinearScaling

    time = pd.date_range(series.first, periods=series.values.shape[1], unit="s")
    months, wanted = monthly_means(reference.values, time)
    given = monthly_means(series.mean, time)[1]
    shared = np.isfinite(wanted[0] + given)
    if len(np.unique(months[shared].astype("datetime64[M]").astype(int) % 12)) < 12:
        raise InputError(
            f"{series.label} overlaps the sources before it by {shared.sum()} whole months, and adjusting "
            "it needs every calendar month; give a longer overlap, or set `adjust: false`"
        )
    start, end = period_bounds(months[shared], "monthly")
    # Factors that change within a month would invent daily weather for a monthly product.
    scaling = LinearScaling(additive=additive, smooth=series.step == "daily", shrink=0)
    rows = [
        scaling.apply(scaling.fit(row, time, Observations(start, end, target[shared])), row, time)
        for row, target in zip(series.values.astype(float), wanted, strict=True)
    ]
    before, after = given[shared].mean(), wanted[0, shared].mean()
    change = f"{after - before:+.2f}" if additive else f"a factor of {after / max(before, 1e-9):.2f}"
    overlap = f"{start[0]} to {end[-1] - DAY}"
    findings.note(f"{series.label} is adjusted by {change} on average, from its overlap of {overlap}")
    return replace(series, values=np.array(rows, np.float32))


def splice_dates(forcing: Dataset) -> list[date]:
    """List the days on which any variable of a basin's forcing changes its source."""
    splices = json.loads(forcing.attrs.get("splices", "[]"))
    return sorted({date.fromisoformat(change["date"]) for change in splices})


def with_spans(forcing: Dataset, products: Mapping[str, Dataset]) -> Dataset:
    """Add to a forcing's splices the days on which products that are used beside it start or end."""
    (first, last), splices = covered(forcing.indexes["time"]), json.loads(forcing.attrs.get("splices", "[]"))
    for name, weather in products.items():
        start, end = covered(weather.indexes["time"])
        changes = {
            start: (f"without {name}", f"with {name}"),
            end + timedelta(1): (f"with {name}", f"without {name}"),
        }
        splices += [
            {"variable": "pr", **Splice(str(day), *sides)._asdict()}
            for day, sides in changes.items()
            if first < day <= last
        ]
    return forcing.assign_attrs(splices=json.dumps(splices))
