"""Extend one product with others, each adjusted on its overlap with what came before.

The means of calendar months are matched band by band: by offsets for temperature and other signed variables,
and by factors for the rest. If both sources are daily, the distribution of the days is matched too, by
quantile mapping: month by month with five years of overlap, and else over the whole year. Surplus drizzle
becomes zero. A source with too few wet days gains none, and the note gives both shares.
"""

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
from reconstruct.evaluation.climatology import month_of
from reconstruct.forcing.series import Daily, Origin, runs
from reconstruct.io.grids.products import ISIMIP_SPLICE, joined_products
from reconstruct.io.steps import STEPS

#: A shorter stretch from another source patches a gap. It is flagged, but is no step to test for.
SPLICE_DAYS = 365
#: The least precipitation of a wet day.
WET_DAY_MM = 1.0
#: With this many shared days in every calendar month, each month has its own distribution.
_BY_MONTH_DAYS = 140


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
            step = max((earlier.step for earlier in parts[:place]), key=STEPS.index)
            reference = Daily(first, joined, step).between(part.first, part.after)
            part = _adjusted(part, reference, additive, findings)
        values = part.between(first, after).values
        taken = (places < 0) & ~np.isnan(values[0])
        joined, places[taken] = np.where(taken, values, joined), place
    origin = Origin(" with ".join(part.label for part in parts), units)
    return Spliced(Daily(first, joined, origin=origin), places, parts)


def _adjusted(series: Daily, reference: Daily, additive: bool, findings: Findings) -> Daily:
    """Give every row the reference's calendar-month means and, if both are daily, its distribution."""
    from reconstruct.bias_correction.scaling import LinearScaling

    time = pd.date_range(series.first, periods=series.values.shape[1], unit="s")
    months, wanted = monthly_means(reference.values, time)
    given = monthly_means(series.mean, time)[1]
    shared = np.isfinite(wanted[0] + given)
    if len(np.unique(month_of(months[shared]))) < 12:
        raise InputError(
            f"{series.label} overlaps the sources before it by {shared.sum()} whole months, and adjusting "
            "it needs every calendar month; give a longer overlap, or set `adjust: false`"
        )
    start, end = period_bounds(months[shared], "monthly")
    # Factors that change within a month would invent daily weather for a monthly product.
    scaling = LinearScaling(additive=additive, smooth=series.step == "daily", shrink=0)

    def scaled(rows: np.ndarray) -> np.ndarray:
        fits = (
            scaling.fit(row, time, Observations(start, end, means[shared]))
            for row, means in zip(rows, wanted, strict=True)
        )
        return np.array([scaling.apply(fitted, row, time) for fitted, row in zip(fits, rows, strict=True)])

    rows, matched = scaled(series.values.astype(float)), ""
    if series.step == reference.step == "daily":
        both = np.isfinite(series.mean + reference.mean)
        rows = scaled(_mapped(rows, reference.values, both, time, additive))
        matched = ", and to the distribution of the days"
        if series.origin.units == "mm/day":
            was, now, aim = (
                np.mean(row[both] >= WET_DAY_MM) for row in (series.mean, rows[0], reference.mean)
            )
            matched += f" ({was:.0%} had {WET_DAY_MM:g} mm or more and {now:.0%} do, against {aim:.0%})"
    before, after = given[shared].mean(), wanted[0, shared].mean()
    change = f"{after - before:+.2f}" if additive else f"a factor of {after / max(before, 1e-9):.2f}"
    overlap = f"{start[0]} to {end[-1] - DAY}"
    findings.note(
        f"{series.label} is adjusted by {change} on average{matched}, from its overlap of {overlap}"
    )
    return replace(series, values=rows.astype(np.float32))


def _mapped(
    rows: np.ndarray, reference: np.ndarray, both: np.ndarray, time: pd.DatetimeIndex, additive: bool
) -> np.ndarray:
    """Map each row's quantiles, and its dry days, to the reference's on the days that `both` have."""
    from reconstruct.bias_correction.mapping import QuantileMapping

    mapping, mapped, month = QuantileMapping(additive=additive), rows.copy(), time.month.to_numpy()
    by_month = np.bincount(month[both])[1:].min() >= _BY_MONTH_DAYS
    for days in [month == number for number in range(1, 13)] if by_month else [month > 0]:
        for row, target in zip(mapped, reference, strict=True):
            if knots := mapping.fit_values(row[days & both], target[days & both].astype(float)):
                row[days] = mapping.map_values(knots, row[days])
    return mapped


def splices_of(forcing: Dataset) -> list[dict[str, str]]:
    """List a forcing's changes of source, each with a ``variable`` and the fields of `Splice`."""
    return json.loads(forcing.attrs.get("splices", "[]"))


def splice_dates(forcing: Dataset) -> list[date]:
    """List the days on which any variable of a basin's forcing changes its source."""
    return sorted({date.fromisoformat(change["date"]) for change in splices_of(forcing)})


def with_spans(forcing: Dataset, products: Mapping[str, Dataset]) -> Dataset:
    """Add to a forcing's splices the days on which products that are used beside it start or end."""
    (first, last), splices = covered(forcing.indexes["time"]), splices_of(forcing)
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
