"""What a layout finds in a file, and its checked form: one series of means over periods."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from reconstruct.core import units
from reconstruct.core.errors import InputError
from reconstruct.core.periods import DAY, Observations, Step, as_days
from reconstruct.core.source import Source
from reconstruct.io.sentinels import gap_codes, sentinel_mask
from reconstruct.io.steps import STEPS, as_observations, infer_steps, whole_days
from reconstruct.io.tables.cells import is_number, numbers
from reconstruct.io.tables.names import Ids


class NoTable(InputError):
    """A sheet holds no dated table. In a workbook, another sheet may."""


@dataclass(frozen=True)
class Request:
    """What is wanted from a file: a quantity, such as ``discharge`` or ``pr``, for some basins."""

    source: Source
    ids: Ids
    quantity: str | None


@dataclass(frozen=True)
class Station:
    """What a file says about the place of its measurements. `outlet` is (lon, lat)."""

    provider: str = ""
    name: str = ""
    outlet: tuple[float, float] | None = None
    area_km2: float | None = None
    elevation_m: float | None = None


@dataclass(eq=False)
class Record:
    """One series as it stands in a file.

    Attributes
    ----------
    time : datetime64[s] array
        NaT where a row has no valid date.
    cells : pandas.Series
        Text or numbers, indexed by line number.
    label : str or None
        The id that the file gives to the series.
    step : str or None
        Given where the layout itself fixes the periods.
    date_text : pandas.Series or None
        What stands in place of each missing date, by line number.
    name : str
        The column's heading, without its units.
    """

    time: np.ndarray
    cells: pd.Series
    label: str | None = None
    units: str | None = None
    step: Step | None = None
    station: Station = field(default_factory=Station)
    date_text: pd.Series | None = None
    name: str = ""


@dataclass(frozen=True, eq=False)
class DatedSeries:
    """A series in its file's own `units`, without its gaps.

    `name` is the column's heading. `readings` are the values by time stamp, if there are several a day.
    """

    observations: Observations
    units: str | None
    station: Station = field(default_factory=Station)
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


def checked(record: Record, request: Request, note: Callable[[str], None]) -> DatedSeries:
    """Read a record's numbers, drop its gaps, and give each value its period."""
    source = request.source
    time, values = _dated_values(record, source, note)
    stated = source.units or record.units
    if source.units and record.units and not same_units(source.units, record.units):
        note(f"the file says {record.units}, and is read as {source.units} as the recipe asks")
    at_end = source.stamp == "end" and record.step is None
    days, readings = as_days(time), None
    if 2 * (days[1:] == days[:-1]).sum() >= max(len(days) - 1, 4) and not np.isnan(values).all():
        readings = pd.Series(values, time)
        totals = stated is not None and units.is_amount(stated)
        days, values = whole_days(time - int(at_end), values, totals=totals)
        steps = np.zeros(len(days), int)
    else:
        steps = _steps(days, ~np.isnan(values), source.step or record.step, request.quantity)
        days = days - DAY if at_end else days
    if not (present := ~np.isnan(values)).all():
        days, values, steps = days[present], values[present], steps[present]
    return DatedSeries(as_observations(days, values, steps), stated, record.station, record.name, readings)


def with_id(records: list[Record], where: dict[str, str]) -> list[Record]:
    """Apply `where` to a layout that has no columns to filter on but its ids."""
    kept = [record for record in records if all(value == record.label for value in where.values())]
    if records and not kept:
        labels = ", ".join(dict.fromkeys(record.label for record in records if record.label))
        raise InputError(
            f"in this layout `where` can only pick an id ({labels or 'it has none'}); correct it"
        )
    return kept


def same_units(one: str, other: str) -> bool:
    try:
        return bool(np.allclose(units.conversion(other, one, days=1), (1, 0)))
    except InputError:
        return False


def _dated_values(
    record: Record, source: Source, note: Callable[[str], None]
) -> tuple[np.ndarray, np.ndarray]:
    time, cells = record.time, record.cells
    undated = np.isnat(time)
    if undated.any():
        _check_undated(record, undated, source.missing or (), note)
        time, cells = time[~undated], cells[~undated]
    values = numbers(cells, source.decimal)
    if (time[1:] <= time[:-1]).any():
        order = np.argsort(time, kind="stable")
        time, values, lines = time[order], values[order], cells.index[order]
        twice = np.flatnonzero(time[1:] == time[:-1])
        if len(twice):
            first = twice[0]
            when = str(time[first]).removesuffix("T00:00:00")
            raise InputError(
                f"duplicate dates: {when} is on lines {lines[first]} and {lines[first + 1]} ({len(twice)} "
                "repeats in all); keep one row for each date, or set `id` or `where` to part several series"
            )
    return time, _without_codes(values, source.missing, bool(record.station.provider), note)


def _without_codes(
    values: np.ndarray, stated: tuple[float, ...] | None, of_provider: bool, note: Callable[[str], None]
) -> np.ndarray:
    """Turn codes for gaps into NaN. Those that the recipe or a provider's format states need no note."""
    usual = sentinel_mask(values)
    single = np.where(usual, np.nan, values).astype(np.float32)
    single[np.isin(single, np.array(stated or (), np.float32))] = np.nan
    guessed = np.isin(single, [] if stated == () else gap_codes(single))
    if (noted := guessed if of_provider else guessed | usual).any():
        codes = ", ".join(f"{code:g}" for code in np.unique(values[noted]))
        remedy = "; set `missing: []` if they were measured" if guessed.any() else ""
        note(f"{noted.sum()} values of {codes} are sentinels, and are read as missing{remedy}")
    return np.where(guessed | np.isnan(single), np.nan, values)


def _check_undated(
    record: Record, undated: np.ndarray, codes: tuple[float, ...], note: Callable[[str], None]
) -> None:
    """Pass over blank rows, comments, repeated headings and totals, but never over a value."""
    last_dated = record.cells.index[~undated].max() if not undated.all() else np.inf
    for line, cell in record.cells[undated].dropna().items():
        if not is_number(str(cell)):
            continue
        # Yearbooks fill 30 February with their code for a gap.
        value = numbers(pd.Series([cell]), ".")
        if sentinel_mask(value)[0] or value[0] in codes or len(gap_codes(value)):
            continue
        typed = "?" if record.date_text is None else record.date_text[line].strip()
        if typed.startswith("#"):
            continue
        if record.date_text is None:
            raise InputError(f"line {line}: {cell} stands on a day that does not exist; move or remove it")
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
    if not steps.any() and not present.all() and (own := infer_steps(days[present])) is not None:
        steps[present] = own if present.sum() >= 6 else 0
    return steps
