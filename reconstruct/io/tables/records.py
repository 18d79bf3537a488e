"""The checked form of a record: one series of means over periods."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reconstruct.core import units
from reconstruct.core.errors import InputError
from reconstruct.core.periods import DAY, Observations, Step, as_days
from reconstruct.core.source import Source
from reconstruct.io.messages import naming
from reconstruct.io.sentinels import gap_codes, sentinel_mask
from reconstruct.io.steps import STEPS, as_observations, infer_steps, merge, whole_days
from reconstruct.io.tables.cells import is_number, numbers
from reconstruct.io.tables.contract import Record, SeriesQuery, Station

Note = Callable[[str], None]


class Disagreement(InputError):
    """Two parts of a series give different values for one period."""


@dataclass(frozen=True, eq=False)
class DatedSeries:
    """A time series in its file's units, without its gaps.

    Attributes
    ----------
    observations : Observations
    units : str or None
    station : Station
    name : str
        The column's heading.
    readings : pandas.Series or None
        The values by time stamp, if there are several a day.
    """

    observations: Observations
    units: str | None
    station: Station
    name: str = ""
    readings: pd.Series | None = None

    @property
    def elevation_m(self) -> float | None:
        return self.station.elevation_m

    @property
    def step(self) -> Step:
        return self.observations.step

    def to_series(self) -> pd.Series:
        return self.observations.to_series()


def checked(record: Record, query: SeriesQuery, note: Note) -> DatedSeries:
    """Read a record's numbers, drop its gaps, and give each value its period."""
    source, time, cells = query.source, record.time, record.cells
    if (undated := np.isnat(time)).any():
        _check_undated(record, undated, source.codes, note)
        time, cells = time[~undated], cells[~undated]
    values = numbers(cells, source.decimal, source.missing or ())
    if (time[1:] <= time[:-1]).any():
        order = np.argsort(time, kind="stable")
        time, values = time[order], values[order]
        _refuse_duplicates(time, cells.index[order])
    values = _without_codes(values, source, bool(record.station.provider), note)
    stated = source.units or record.units
    if source.units and record.units and not same_units(source.units, record.units):
        note(f"the file says {record.units}, and is read as {source.units} as the recipe asks")
    at_end = source.stamp == "end" and record.step is None
    days, readings = as_days(time), None
    if 2 * (days[1:] == days[:-1]).sum() >= max(len(days) - 1, 4) and not np.isnan(values).all():
        readings = pd.Series(values, time)
        totals = bool(stated and units.is_amount(stated))
        days, values = whole_days(time - np.timedelta64(int(at_end), "s"), values, totals=totals)
        steps = np.zeros(len(days), int)
    else:
        steps = _steps(days, ~np.isnan(values), source.step or record.step, query.quantity)
        days = days - DAY if at_end else days
    if not (present := ~np.isnan(values)).all():
        days, values, steps = days[present], values[present], steps[present]
    return DatedSeries(as_observations(days, values, steps), stated, record.station, record.name, readings)


def same_units(first: str, second: str) -> bool:
    try:
        return first == second or bool(np.allclose(units.conversion(second, first, days=1), (1, 0)))
    except InputError:
        return False


def _refuse_duplicates(time: np.ndarray, lines: pd.Index) -> None:
    if twice := np.flatnonzero(time[1:] == time[:-1]).tolist():
        when = str(time[twice[0]]).removesuffix("T00:00:00")
        raise InputError(
            f"duplicate dates: {when} is on lines {lines[twice[0]]} and {lines[twice[0] + 1]} ({len(twice)} "
            "repeats in all); keep one row for each date, or set `id` or `where` to part several series"
        )


def _without_codes(values: np.ndarray, source: Source, provider: bool, note: Note) -> np.ndarray:
    """Turn codes for gaps into NaN. Those that the recipe or a provider's format states need no note."""
    usual = sentinel_mask(values)
    # Arrays may hold a code in single precision.
    single = np.where(usual, np.nan, values).astype(np.float32)
    single[np.isin(single, np.array(source.codes, np.float32))] = np.nan
    guessed = np.isin(single, [] if source.missing == () else gap_codes(single))
    if (noted := guessed if provider else guessed | usual).any():
        codes = ", ".join(f"{code:g}" for code in np.unique(values[noted]))
        remedy = "; set `missing: []` if they were measured" if guessed.any() else ""
        note(f"{noted.sum()} values of {codes} are sentinels, and are read as missing{remedy}")
    return np.where(np.isnan(single) | guessed, np.nan, values)


def _check_undated(record: Record, undated: np.ndarray, codes: Sequence[float], note: Note) -> None:
    """Pass over blank rows, comments, repeated headings and totals, but never over a value."""
    last_dated = record.cells.index[~undated].max() if not undated.all() else np.inf
    for line, cell in record.cells[undated].dropna().items():
        if not is_number(str(cell)):
            continue
        # Yearbooks fill 30 February with their code for a gap, or with zero.
        value = numbers(pd.Series([cell]), ".")
        if sentinel_mask(value)[0] or value[0] in codes or len(gap_codes(value)):
            continue
        if record.date_text is None:
            if not value[0]:
                continue
            raise InputError(f"line {line}: {cell} stands on a day that does not exist; move or remove it")
        if (typed := record.date_text[line].strip()).startswith("#"):
            continue
        if typed[:1].isdigit() or line < last_dated:
            raise InputError(f"line {line}: {typed!r} is not a date; correct it, or set `date_format`")
        note(f"line {line}, below the last date, is left out")


def _steps(days: np.ndarray, present: np.ndarray, given: Step | None, quantity: str | None) -> np.ndarray:
    if given:
        return np.full(len(days), STEPS.index(given))
    steps = infer_steps(days)
    if steps is None:
        if quantity == "discharge" and present.any():
            raise InputError(
                f"dates such as {', '.join(map(str, days[:3]))} are not plainly daily, ten-day or monthly; "
                "set `step`"
            )
        return np.zeros(len(days), int)
    # In a wide table of days, a monthly gauge fills only one row a month.
    if (
        not steps.any()
        and 6 <= present.sum() < len(days)
        and (coarser := infer_steps(days[present])) is not None
    ):
        steps[present] = coarser
    return steps


def joined(parts: Sequence[DatedSeries], places: Sequence[str]) -> DatedSeries:
    """Join the files or sheets of one source. They may overlap only where they agree."""
    first, records = parts[0], [part.observations for part in parts]
    if len(parts) == 1:
        return first
    for n, part in enumerate(parts):
        if part.units and first.units and part.units != first.units:
            with naming(places[n]):
                scale, offset = units.conversion(part.units, first.units, days=records[n].days)
            records[n] = replace(records[n], value=records[n].value * scale + offset)
    merged, origin = merge(records)
    for place, record in zip(places, records, strict=True):
        _, here, there = np.intersect1d(record.start, merged.start, assume_unique=True, return_indices=True)
        same_period = record.end[here] == merged.end[there]
        if clash := there[same_period & ~np.isclose(record.value[here], merged.value[there])].tolist():
            raise Disagreement(
                f"duplicate dates: {places[origin[clash[0]]]} and {place} give different values "
                f"for {merged.start[clash[0]]}; narrow `file` or set `sheet` to read only one"
            )
    stated = next((part.units for part in parts if part.units), None)
    alike = all(part.readings is not None and part.units == first.units for part in parts)
    readings = pd.concat([part.readings for part in parts]) if alike else None
    return replace(first, observations=merged, units=stated, readings=readings)
