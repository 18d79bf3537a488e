"""Dates that stand in text: in the labels of bands and time steps, and in the names of files."""

import re
from datetime import date, timedelta
from typing import NamedTuple

import pandas as pd

DATE = re.compile(
    r"""(?<!\d) (?P<year> 1[6-9]\d\d | 2[0-2]\d\d )
    (?: (?P<mark> [-_./]? ) (?P<month> 0[1-9] | 1[0-2] )
        (?: (?P=mark) (?P<day> 0[1-9] | [12]\d | 3[01] )
            (?: [T_\ .-]? (?P<hour> [01]\d | 2[0-3] ) (?: :? (?P<minute> [0-5]\d ) (?: :? [0-5]\d )? )? )?
        )?
      | [-_.]? (?P<day_of_year> (?!000) [0-2]\d\d | 3[0-5]\d | 36[0-6] )
    )? (?!\d)""",
    re.VERBOSE,
)


class WrittenDate(NamedTuple):
    """A date in any calendar. Its month and day are 0 where the text gives none."""

    year: int
    month: int = 0
    day: int = 0
    minute: int = 0

    @property
    def parts(self) -> int:
        return 1 + bool(self.month) + bool(self.day)


def dates_in(text: str, date_format: str | None = None) -> list[WrittenDate]:
    """List the fullest dates in some text. Without a ``strptime`` format, each must begin with its year.

    >>> [tuple(found) for found in dates_in("v2.0_1800m.2001.02.03T06") + dates_in("A2001034")]
    [(2001, 2, 3, 360), (2001, 2, 3, 0)]
    """
    if date_format:
        stamp = pd.to_datetime(text, format=date_format, exact=False, errors="coerce")
        if pd.isna(stamp):
            return []
        has_day = "%d" in date_format or "%j" in date_format
        month = stamp.month * (has_day or bool(re.search("%[mbB]", date_format)))
        return [WrittenDate(stamp.year, month, stamp.day * has_day, 60 * stamp.hour + stamp.minute)]
    dates = list(map(_written, DATE.finditer(text)))
    return [written for written in dates if written.parts == max(other.parts for other in dates)]


def _written(match: re.Match[str]) -> WrittenDate:
    year, month, day, hour, minute = (
        int(match[key] or 0) for key in ("year", "month", "day", "hour", "minute")
    )
    if match["day_of_year"]:
        return WrittenDate(*(date(year, 1, 1) + timedelta(int(match["day_of_year"]) - 1)).timetuple()[:3])
    return WrittenDate(year, month, day, 60 * hour + minute)
