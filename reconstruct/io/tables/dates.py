"""Dates in the spellings that people use, read a whole column at a time.

Cells are grouped by shape, which is the text with every digit set to zero. Each shape is understood
once, and its digits are then read as arrays, so mixed spellings cost no more than one.
"""

import re
from datetime import date
from functools import lru_cache

import numpy as np
import pandas as pd

from reconstruct.core.errors import InputError
from reconstruct.core.periods import Step
from reconstruct.io.tables.cells import numbers, whole_number
from reconstruct.io.tables.names import VOCABULARY, folded

FIRST_YEAR, LAST_YEAR = 1678, 2261
EXCEL_EPOCH = np.datetime64("1899-12-30", "s")
#: The columns of a row's date, or of its parts, by role.
DateColumns = dict[str, int]

_MONTHS = {
    folded(spelling): month
    for month, names in enumerate(VOCABULARY["months"], 1)
    for name in names.split()
    for spelling in (name, name[:4], name[:3])
} | {"vii": 7}
_FILLER = re.compile(r"st|nd|rd|th|of|de|[年月日\u0433]|(mon|tue|wed|thu|fri|sat|sun)[a-z]*")
_CLOCK = re.compile(
    r"[t ,]+(?P<hour>00?):(?P<minute>00)(?::00(?:\.0+)?)? ?(?P<half>[ap]m)? ?(?:z|utc|gmt|[+-]00:?0?0?)?$"
)
_FIELDS = ("year", "month", "day", "hour", "minute")
_LONGEST = 48
#: The type in which a parser hands over dates that all differ most cheaply: UTF-8 bytes.
RAW_DATES = f"S{_LONGEST}"
_MANY = 70_000
_MONTH_STARTS = (
    np.arange(str(FIRST_YEAR), f"{LAST_YEAR + 1}-02", dtype="M8[M]").astype("M8[D]").view(np.int64)
)


def as_year(cell: str) -> int | None:
    return year if 1700 <= (year := whole_number(cell) or 0) <= 2200 else None


def day_number(cell: str) -> int | None:
    return day if (day := whole_number(cell)) and day <= 31 else None


def month_number(cell: str) -> int | None:
    """Read a month's name, Roman numeral or number.

    >>> month_number("Okt."), month_number("VIII"), month_number("03")
    (10, 8, 3)
    """
    return number if (number := whole_number(cell)) and number <= 12 else _MONTHS.get(folded(cell))


@lru_cache(maxsize=4096)
def _understand(shape: str) -> dict[str, range | int]:
    """Say where each field's digits are in a date's shape, or give the field's value if a word tells it."""
    text = shape.lower().rstrip()
    fields: dict[str, range | int] = {}
    if clock := _CLOCK.search(text):
        text = text[: clock.start()]
        fields = {name: range(*clock.span(name)) for name in ("hour", "minute")}
        fields["half"] = (None, "am", "pm").index(clock["half"])
    words = [folded(word) for word in re.findall(r"[^\W\d_]+", text) if not _FILLER.fullmatch(word)]
    runs = [range(*match.span()) for match in re.finditer("0+", text)]
    if re.fullmatch(r"\s*0{5}(\.0)?", text):
        return {"serial": runs[0]}
    if re.fullmatch(r"\s*((00){3,7}(\.0)?|0{8}[t/ _](00){2,3}z?)", text):
        pairs = (run[at : at + 2] for run in (runs[0][4:], *runs[1:]) for at in range(0, len(run) - 1, 2))
        return fields | dict(zip(_FIELDS, (runs[0][:4], *pairs), strict=False))
    if not runs or len(words) > 1 or (words and words[0] not in _MONTHS) or ":" in text:
        return {}
    if words:
        fields["month"] = _MONTHS[words[0]]
        names = ["year", "day"] if len(runs) == 1 or len(runs[0]) == 4 else ["day", "year"]
    elif len(runs) > 1 and len(runs[0]) == 4:
        names = ["year", "month", "day"]
    elif len(runs) == 3:
        names, fields["order"] = ["day", "month", "year"], 1 if "." in text else 2
    else:
        names = ["month", "year"] if len(runs) == 2 and len(runs[1]) == 4 else []
    digits = dict(zip(names, runs, strict=False))
    fits = [len(run) in ((2, 4) if name == "year" else (1, 2)) for name, run in digits.items()]
    return fields | digits | {"short": len(digits["year"]) == 2} if sum(fits) == len(runs) else {}


def looks_like_date(cell: str, *, bare_numbers: bool = False) -> bool:
    """Tell whether a cell has the shape of a date. One that is also a number counts only on request."""
    if not bare_numbers and re.fullmatch(r"[+-]?\d*[.,]?\d*", cell):
        return bool(re.fullmatch(r"(1[89]|20)\d\d(0[1-9]|1[0-2])([0-3]\d(\d{4}|\d{6})?)?", cell))
    return bool(_understand(re.sub("[0-9]", "0", cell[:_LONGEST])))


def as_typed(cell: str | bytes) -> str:
    """Return the text of a cell that may have been read as `RAW_DATES`."""
    return cell if isinstance(cell, str) else cell.decode(errors="ignore")


def _characters(cells: np.ndarray) -> np.ndarray:
    """Return the code points of text, as (place, cell)."""
    if isinstance(cells[0], bytes):
        codes = cells.astype(RAW_DATES).view(np.uint8).reshape(len(cells), -1)
        used = np.bitwise_or.reduce(codes.view(np.uint64)).view(np.uint8)
        if used.max() < 128:
            return np.ascontiguousarray(codes[:, : np.count_nonzero(used) or 1].T)
    text = list(map(as_typed, cells.tolist()))
    padded = np.array(text, f"U{min(max(map(len, text)), _LONGEST) or 1}")
    return np.ascontiguousarray(padded.view(np.uint32).reshape(len(text), -1).T)


def _read_fields(cells: np.ndarray) -> dict[str, np.ndarray]:
    characters = _characters(cells)
    digits = characters - ord("0")
    shapes = characters - digits * (digits < 10)
    # Shapes change seldom, so only the first cell of each run is looked at.
    starts = np.flatnonzero(np.append(True, (shapes[:, 1:] != shapes[:, :-1]).any(axis=0)))
    texts = np.ascontiguousarray(shapes[:, starts].T, np.uint32).view(f"U{len(shapes)}").ravel()
    distinct, of_run = np.unique(texts, return_inverse=True)
    groups: list = [slice(None)]
    if len(distinct) > 1:
        which = np.repeat(of_run, np.diff(starts, append=len(cells)))
        groups = np.split(np.argsort(which, kind="stable"), np.cumsum(np.bincount(which))[:-1])
    fields = {name: np.zeros(len(cells), np.int32) for name in (*_FIELDS, "half", "order", "short", "serial")}
    fields["day"] -= 1
    for shape, rows in zip(distinct.tolist(), groups, strict=True):
        for name, where in _understand(shape).items():
            if isinstance(where, range):
                fields[name][rows] = sum(digits[at, rows] * np.int32(10 ** (where[-1] - at)) for at in where)
            else:
                fields[name][rows] = where
    return fields


def from_parts(year: np.ndarray, month: np.ndarray | int, day: np.ndarray | int) -> np.ndarray:
    """Join numbers into datetime64[s], with NaT for days that no calendar has."""
    valid = (year >= FIRST_YEAR) & (year <= LAST_YEAR) & (month >= 1) & (month <= 12) & (day >= 1)
    index = np.where(valid, (year - FIRST_YEAR) * 12 + month - 1, 0).astype(np.intp)
    days = _MONTH_STARTS[index] + np.where(valid, day, 1).astype(np.int64) - 1
    time = (days * 86400).view("datetime64[s]")
    time[~valid | (days >= _MONTH_STARTS[index + 1])] = np.datetime64("NaT", "D")
    return time


def time_of_day(hour: np.ndarray, minute: np.ndarray) -> np.ndarray:
    """Return the time since midnight. 24:00 stays in the day that it ends."""
    return np.minimum(hour * 3600 + minute * 60, 86399).astype("timedelta64[s]")


def _refuse_half_converted(time: np.ndarray, stored: np.ndarray) -> None:
    """Refuse a column in which a spreadsheet took the days up to 12 for months, and left the rest as text."""
    if stored.all() or not stored.any():
        return
    time, stored = time[~np.isnat(time)], stored[~np.isnat(time)]
    forwards = time[1:] > time[:-1]
    early = pd.DatetimeIndex(time).day <= 12
    if (early == stored).all() and not stored.all() and forwards.any() and not forwards.all():
        raise InputError(
            "a spreadsheet seems to have swapped day and month in the dates up to the 12th; "
            "import the original again with its dates as text"
        )


def parse_dates(cells: pd.Series, date_format: str | None = None) -> tuple[np.ndarray, bool]:
    """Read a column of text as datetime64[s] on its own clock, with NaT where a cell is not a date.

    Also tells whether the dates name months and not days. The index holds line numbers. Without a
    `date_format`, the cells may be `RAW_DATES`.

    >>> parse_dates(pd.Series(["01/02/1982", "13/02/1982", "3 Mar 1982"]))[0].astype("datetime64[D]").tolist()
    [datetime.date(1982, 2, 1), datetime.date(1982, 2, 13), datetime.date(1982, 3, 3)]

    Raises
    ------
    InputError
        If day and month could be either way round, or the century is left out.
    """
    if cells.empty:
        return np.empty(0, "datetime64[s]"), False
    if len(cells) > _MANY and isinstance(cells.iloc[0], str):
        # So many rows hold several series, which share their dates.
        codes, distinct = pd.factorize(cells)
        if len(distinct) < len(cells):
            first = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
            time, monthly = parse_dates(cells.iloc[first], date_format)
            return time[codes], monthly
    if date_format:
        return _with_format(cells, date_format), not re.search("%[dej]", date_format)
    fields = _read_fields(cells.to_numpy())
    year, month, day, order = (fields[name] for name in ("year", "month", "day", "order"))

    def example(mask: np.ndarray) -> str:
        return f"{as_typed(cells.iloc[mask.argmax()])!r} (line {cells.index[mask.argmax()]})"

    if fields["short"].any():
        raise InputError(
            f"dates such as {example(fields['short'])} leave out the century; write four-digit years, "
            "or set `date_format`, such as '%d/%m/%y', if they lie within the last hundred years"
        )
    day_first, month_first = (order > 0) & (day > 12), (order > 0) & (month > 12) & (day <= 12)
    either = (order == 2) & (day != month)
    if day_first.any() and month_first.any():
        raise InputError(
            f"{example(day_first)} has the day first and {example(month_first)} the month; "
            "write all dates one way"
        )
    if month_first.any():
        day, month = np.where(order > 0, month, day), np.where(order > 0, day, month)
    elif either.any() and not day_first.any():
        raise InputError(
            f"dates such as {example(either)} read both ways; set `date_format` to '%d/%m/%Y' or '%m/%d/%Y'"
        )
    time = from_parts(year, month, np.abs(day))
    if fields["hour"].any() or fields["minute"].any():
        hour = np.where(fields["half"], fields["hour"] % 12 + 12 * (fields["half"] - 1), fields["hour"])
        time += time_of_day(hour, fields["minute"])
    _refuse_half_converted(time, order == 0)
    serial = fields["serial"] > 0
    time[serial] = EXCEL_EPOCH + fields["serial"][serial].astype("timedelta64[D]")
    return time, bool(year.any() and (day[year > 0] < 0).all())


def _with_format(cells: pd.Series, date_format: str) -> np.ndarray:
    text = cells.str.strip()
    try:
        time = pd.to_datetime(text, format=date_format, errors="coerce", utc=True).dt.tz_localize(None)
    except ValueError as fault:
        raise InputError(f"`date_format` {date_format!r} is not a format ({fault}); try '%d/%m/%Y'") from None
    if "%y" in date_format:
        time = time.where(time.dt.year <= date.today().year, time - pd.DateOffset(years=100))
    # A spreadsheet turns some cells of a column into true dates, which reach us year first.
    stored = time.isna() & text.str.fullmatch(r"\d{4}-\d\d-\d\d( [\d:]+)?")
    time = time.fillna(pd.to_datetime(text[stored], format="ISO8601", errors="coerce")).to_numpy("M8[s]")
    _refuse_half_converted(time, stored.to_numpy())
    return time


def row_dates(
    body: pd.DataFrame, dating: DateColumns, date_format: str | None
) -> tuple[np.ndarray, Step | None, pd.Series]:
    """Return each row's time, the step if the way of dating fixes it, and the dates as they were read."""
    if "date" in dating:
        typed = body[dating["date"]]
        time, monthly = parse_dates(typed, date_format)
        step: Step | None = "monthly" if monthly else None
        if "day" in dating:
            years, months = np.divmod(time.astype("datetime64[M]").view(np.int64), 12)
            time, step = from_parts(years + 1970, months + 1, numbers(body[dating["day"]])), None
    else:
        text = {part: body[column].str.strip() for part, column in dating.items() if part != "hour"}
        typed = text["year"].str.cat([cells for part, cells in text.items() if part != "year"], sep=" ")
        time, step = _from_columns(text)
    if "hour" in dating:
        clock = body[dating["hour"]].str.extract(r"^(\d\d?)(?::?(\d\d))?(?::\d\d)?\s*$").fillna("0")
        time = time + time_of_day(numbers(clock[0]), numbers(clock[1]))
    return time, step, typed


def _from_columns(text: dict[str, pd.Series]) -> tuple[np.ndarray, Step | None]:
    finest = next(part for part in ("day", "doy", "third", "month") if part in text)

    def read(part: str) -> np.ndarray:
        # Merged cells name a year or a month only once.
        cells = text[part] if part == finest else text[part].mask(text[part] == "").ffill().fillna("")
        codes, distinct = pd.factorize(cells)
        return np.array([whole_number(cell) or month_number(cell) or 0 for cell in distinct], int)[codes]

    year, number = read("year"), read(finest)
    if finest == "doy":
        time = from_parts(year, np.ones_like(year), 1) + (number - 1).astype("timedelta64[D]")
        time[time.astype("datetime64[Y]").view(np.int64) + 1970 != year] = np.datetime64("NaT", "D")
        return time, None
    month = read("month") if "month" in text else (number + 2) // 3
    months, years = np.abs(np.diff(month)), np.abs(np.diff(year))
    if ((months == 1) & (years == 1)).sum() and 2 * (years[months == 11] == 0).sum() > (months == 11).sum():
        raise InputError("its years do not start in January; give calendar years, not water years")
    if finest == "third":
        day = np.where((number >= 1) & (number <= 36), (number - 1) % 3 * 10 + 1, 0)
        return from_parts(year, month, day), "ten-day"
    return from_parts(year, month, number if finest == "day" else 1), None if finest == "day" else "monthly"
