"""GHCN-Daily station files: ``.dly``, the long CSV by station or year, and the wide CSV."""

import re

import numpy as np
import pandas as pd

from reconstruct.core.errors import InputError
from reconstruct.io.tables.cells import numbers
from reconstruct.io.tables.contract import Record, SeriesQuery, Station
from reconstruct.io.tables.dates import from_parts, parse_dates
from reconstruct.io.tables.names import find_column
from reconstruct.io.tables.providers import wanted_column
from reconstruct.io.tables.sheets import Sheet

_ELEMENTS = {"pr": "PRCP", "tas": "TAVG", "tasmin": "TMIN", "tasmax": "TMAX", "sfcwind": "AWND"}
#: The size of one stored unit, and the units that result.
_SCALES = {
    **dict.fromkeys(["TAVG", "TMIN", "TMAX", "TOBS"], (0.1, "degC")),
    **dict.fromkeys(["PRCP", "EVAP"], (0.1, "mm/day")),
    **dict.fromkeys(["SNOW", "SNWD"], (1.0, "mm")),
    "AWND": (0.1, "m/s"),
}
_STATION = r"[A-Z]{2}[0-9A-Z]{9}"
_ASSUMED_DRY = "P"


def ghcn_records(sheet: Sheet, query: SeriesQuery) -> list[Record] | None:
    """Read one element. Values that failed a quality check, and gaps assumed dry, are left out."""
    start = "\n".join(sheet.lines[:5])
    if re.search(rf"(?m)^{_STATION}\d{{6}}[A-Z][A-Z0-9]{{3}}[ \d-]{{5}}", start):
        read = _fixed_width
    elif re.search(rf'(?m)^"?{_STATION}\W+\d{{8}}\W+[A-Z][A-Z0-9]{{3}}\W+\d', start):
        read = _long
    elif re.match(r'"?STATION\b.*\bDATE\b.*\b(PRCP|TMAX|TMIN|TAVG)\b', start) and re.search(_STATION, start):
        read = _wide
    else:
        return None
    element = wanted_column(query, "GHCN-Daily", _ELEMENTS).upper()
    table = read(sheet, element, query)
    if table.empty:
        remedy = "give `tasmin` and `tasmax` instead" if element == "TAVG" else "choose another station"
        raise InputError(f"this GHCN-Daily file has no {element}; {remedy}")
    scale, units = _SCALES.get(element, (1.0, None))
    # Orders hold whole units and put the name before the date; the archive's own files hold tenths.
    if read is _wide and not re.match(r"(?i).*\bDATE\b.*\bNAME\b", start):
        if not query.source.units:
            raise InputError("a Climate Data Online order does not say if it is metric or US; set `units`")
        scale, units = 1.0, None
    values = numbers(table["value"])
    usable = (values != -9999) & table["quality"].str.strip().eq("") & table["measurement"].ne(_ASSUMED_DRY)
    table["value"] = np.where(usable, values * scale, np.nan)
    records = []
    for label, rows in table.groupby("station"):
        height = numbers(rows["elevation"][:1])[0] if "elevation" in rows else np.nan
        station = Station("GHCN-Daily", elevation_m=float(height) if height > -999 else None)
        records.append(Record(rows["time"], rows["value"], label, units, "daily", station))
    return records


def _fixed_width(sheet: Sheet, element: str, query: SeriesQuery) -> pd.DataFrame:
    months = {
        n: line.ljust(269) for n, line in enumerate(sheet.text.split("\n"), 1) if line[17:21] == element
    }
    groups = [line[start : start + 8] for line in months.values() for start in range(21, 269, 8)]
    lines = pd.Series(months, dtype=object)
    year, month = (np.repeat(numbers(lines.str[a:b]), 31) for a, b in ((11, 15), (15, 17)))
    columns = {
        "station": np.repeat(lines.str[:11].to_numpy(), 31),
        "time": from_parts(year, month, np.tile(np.arange(1, 32), len(lines))),
        "value": [group[:5] for group in groups],
        "measurement": [group[5] for group in groups],
        "quality": [group[6] for group in groups],
    }
    return pd.DataFrame(columns, np.repeat(lines.index, 31))


def _long(sheet: Sheet, element: str, query: SeriesQuery) -> pd.DataFrame:
    names = ["station", "time", "element", "value", "measurement", "quality"]
    body = sheet.body(0, 8, range(6)).set_axis(names, axis=1)
    body = body[body["element"] == element]
    return body.assign(time=parse_dates(body["time"])[0])


def _wide(sheet: Sheet, element: str, query: SeriesQuery) -> pd.DataFrame:
    names = {"station": "station", "date": "time", "elevation": "elevation"}
    names |= {element.lower(): "value", f"{element.lower()}attributes": "flags"}
    at = {n: role for name, role in names.items() if (n := find_column(sheet.head[0], [name])) is not None}
    if "value" not in at.values():
        return pd.DataFrame()
    body = sheet.body(1, len(sheet.head[0]), at).rename(columns=at)
    body = body[body["station"] != ""]
    flags = (body.get("flags", pd.Series("", body.index)) + ",").str.split(",")
    time, _ = parse_dates(body["time"], query.source.date_format)
    return body.assign(time=time, measurement=flags.str[0], quality=flags.str[1])
