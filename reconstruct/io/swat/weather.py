"""A project's gauge files and the monthly statistics of its weather generator."""

import logging
from typing import NamedTuple

import numpy as np
import pandas as pd

from reconstruct.core.errors import InputError
from reconstruct.io.swat.layout import Columns
from reconstruct.io.swat.project import LEAP_MONTH_DAYS, Weather
from reconstruct.io.swat.text import Folder, InputFile

#: The lines of a .wgn file.
_STATISTICS = {"tasmax": 5, "tasmin": 6, "pr": 9, "wet_days": 14, "radiation": 16, "humidity": 17, "wind": 18}
_WET_AFTER_DRY, _WET_AFTER_WET = 12, 13


class _Gauges(NamedTuple):
    """A kind of gauge: its switch and lines of file names in file.cio, and its key in .sub files."""

    switch: str
    lines: tuple[int, ...]
    key: str
    variables: tuple[str, ...]


_GAUGES = (
    _Gauges("PCPSIM", (35, 36, 37), "IRGAGE", ("pr",)),
    _Gauges("TMPSIM", (39, 40, 41), "ITGAGE", ("tasmax", "tasmin")),
    _Gauges("SLRSIM", (42,), "ISGAGE", ("radiation",)),
    _Gauges("RHSIM", (43,), "IHGAGE", ("humidity",)),
    _Gauges("WINDSIM", (44,), "IWGAGE", ("wind",)),
)

#: Monthly means in place of more days than this would turn storms into drizzle.
MOST_MISSING = 0.1


def read_statistics(text: InputFile) -> dict[str, np.ndarray]:
    """Read a .wgn file's monthly means."""
    means = {name: text.row(Columns((line,), 12, 6), name) for name, line in _STATISTICS.items()}
    p, q = text.row(Columns((_WET_AFTER_DRY, _WET_AFTER_WET), 12, 6), "a wet day's probability").reshape(
        2, 12
    )
    # SWAT trusts the file's count of wet days only where the two probabilities are not plausible.
    from_chain = LEAP_MONTH_DAYS * p / np.maximum(1 - q + p, 1e-6)
    return means | {"wet_days": np.where((p > 0) & (q > p), from_chain, means["wet_days"])}


def simulated_days(cio: InputFile) -> pd.DatetimeIndex:
    """Return the days that file.cio asks for."""
    values = cio.values("cio")
    years, year, first, last = (int(values[f"{name}.cio"]) for name in ("NBYR", "IYR", "IDAF", "IDAL"))
    if years < 1 or not 1700 <= year <= 2262 - years:
        raise cio.fault(8, f"NBYR {years} and IYR {year} are not a period between 1700 and 2261")
    days = pd.date_range(f"{year}-01-01", f"{year + years - 1}-12-31", name="time")[max(first, 1) - 1 :]
    days = days[(days.year < year + years - 1) | (days.day_of_year <= (last or 366))]
    if days.empty:
        raise cio.fault(11, "the last day, IDAL, comes before the first, IDAF")
    return days


def _columns(text: InputFile, header: int, width: int, decimals: int, time: pd.DatetimeIndex) -> np.ndarray:
    """Read a gauge file's fixed-width columns for some days, giving (column, time). -99 becomes NaN."""
    where = {line[:7].replace(" ", "0"): n for n, line in enumerate(text.lines[header:], header + 1)}
    if len(where) < sum(bool(line.strip()) for line in text.lines[header:]):
        raise InputError(f"{text.path}: a date is repeated or missing; start each line with its year and day")
    numbers = [where.get(str(key), 0) for key in time.year * 1000 + time.day_of_year]
    if not all(numbers):
        lacking = time[numbers.index(0)].date()
        raise InputError(f"{text.path} has no line for {lacking}; add it, or shorten the period in file.cio")
    lines = [text.line(n)[7:].rstrip() for n in numbers]
    size = max(-(-max(map(len, lines)) // width), 1) * width
    fields = np.array([line.ljust(size) for line in lines]).view(f"U{width}").reshape(len(lines), -1)
    words, first, which = np.unique(fields, return_index=True, return_inverse=True)
    values = np.empty(len(words))
    for i, (word, at) in enumerate(zip(words.tolist(), first // fields.shape[1], strict=True)):
        values[i] = text.number(numbers[at], word, "a value")
        if not word.strip() or (values[i] and "." not in word):
            taken = f"a value is {word.strip()!r}, which SWAT takes for {values[i] / 10**decimals:g}"
            raise text.fault(
                numbers[at], f"{taken}; write {width} characters with a point, or -99.0 for a gap"
            )
    return np.where(values > -97, values, np.nan)[which.reshape(fields.shape)].T


def read_weather(folder: Folder, cio: InputFile, values: dict[str, np.ndarray]) -> Weather:
    """Read the measured weather of each subbasin for the period in file.cio."""
    time = simulated_days(cio)
    series, elevations = {}, {}
    for switch, lines, gauge_name, names in _GAUGES:
        essential = len(lines) > 1
        files = [name for n in lines for name in cio.field(n).split()]
        gauge = values[f"{gauge_name}.sub"].astype(int) - 1
        if values[f"{switch}.cio"][0] != 1 or not files or (gauge < 0).all():
            if essential:
                raise InputError(
                    f"{cio.path}: {switch} leaves {names[0]} to the weather generator; give gauge files, "
                    "or run the project on a recipe's forcing"
                )
            continue
        header, width, decimals = (4, 5, 1) if essential else (1, 8, 3)
        texts = [folder.open(name) for name in files]
        tables = [_columns(text, header, width, decimals, time) for text in texts]
        columns = np.concatenate(tables)
        if (gauge.max() + 1) * len(names) > len(columns) or (essential and gauge.min() < 0):
            raise InputError(
                f"{folder.path}: {gauge_name} in the .sub files runs from {gauge.min() + 1} to "
                f"{gauge.max() + 1}, but {', '.join(files)} has gauges 1 to {len(columns) // len(names)}"
            )
        for offset, name in enumerate(names):
            series[name] = np.where(gauge[:, None] < 0, np.nan, columns[gauge * len(names) + offset])
        if essential:
            rows = [Columns((4,), len(table) // len(names), 5 * len(names), indent=7) for table in tables]
            heights = [text.row(row, "a gauge's elevation") for text, row in zip(texts, rows, strict=True)]
            elevations[gauge_name] = np.concatenate(heights)[gauge]
            _check_gaps(series[names[0]], texts[0], gauge)
    series = {name: values.astype(np.float32) for name, values in series.items()}
    return Weather((time[0].date(), time[-1].date()), series, elevations["IRGAGE"], elevations["ITGAGE"])


def _check_gaps(series: np.ndarray, text: InputFile, gauge: np.ndarray) -> None:
    missing = np.isnan(series).sum(axis=1)
    worst = missing.argmax()
    gaps = f"{text.path.name}: gauge {gauge[worst] + 1} lacks {missing[worst]} of {series.shape[1]} days"
    if missing[worst] > MOST_MISSING * series.shape[1]:
        raise InputError(f"{gaps}; fill them, shorten the period, or run the project on a recipe's forcing")
    if missing[worst]:
        logging.getLogger(__name__).info("%s; gaps take the weather generator's monthly means", gaps)
