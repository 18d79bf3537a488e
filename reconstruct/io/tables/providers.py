"""The text formats of GRDC, USGS, CAMELS and MOPEX, each known by its content."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from reconstruct.core.errors import InputError
from reconstruct.core.periods import COMPLETE_MONTH
from reconstruct.io.tables.cells import is_number, numbers
from reconstruct.io.tables.dates import from_parts, parse_dates
from reconstruct.io.tables.names import find_column, folded, require_column, split_heading
from reconstruct.io.tables.records import Record, Request, Station
from reconstruct.io.tables.sheets import Sheet

_GRDC_DO_NOT_USE = 99
_CAMELS_COLUMNS = {"pr": "prcp", "tasmax": "tmax", "tasmin": "tmin", "rsds": "srad"}
_MOPEX_COLUMNS = {"pr": "mm/day", "pet": "mm/day", "discharge": "mm/day", "tasmax": "degC", "tasmin": "degC"}


def wanted_column(request: Request, provider: str, by_quantity: Mapping[str, str]) -> str:
    """Name the provider's column for the source's `variable` or, without one, for the quantity."""
    if request.source.variable:
        return request.source.variable
    if request.quantity is None or request.quantity not in by_quantity:
        raise InputError(
            f"{provider} files have no {request.quantity}; use this one for {', '.join(by_quantity)}, "
            "or set `variable`"
        )
    return by_quantity[request.quantity]


def poorly_covered(percent_of_days: np.ndarray) -> np.ndarray:
    """Mark GRDC's monthly means that rest on too few days. Zero means that no days were needed."""
    return (percent_of_days > 0) & (percent_of_days < 100 * COMPLETE_MONTH)


def _valid(cells: pd.Series) -> np.ndarray:
    values = numbers(cells)
    return np.where(values <= -999, np.nan, values)


def grdc_records(sheet: Sheet, request: Request) -> list[Record] | None:
    """Read GRDC's daily or monthly text, old or new."""
    lines = [line.strip('"; \t,') for line in sheet.lines]
    keys = {
        folded(key): value.strip()
        for key, _, value in (line.partition(":") for line in lines if line[:1] == "#")
    }
    start = next((n for n, line in enumerate(lines) if line.upper().startswith("YYYY-MM-DD")), None)
    if start is None or "grdcno" not in keys:
        return None
    wanted_column(request, "GRDC", {"discharge": "Value"})

    def header(prefix: str) -> str:
        return next((value for key, value in keys.items() if key.startswith(prefix)), "")

    def figure(prefix: str) -> float | None:
        value = _valid(pd.Series([header(prefix)]))[0] if is_number(header(prefix)) else np.nan
        return None if np.isnan(value) else float(value)

    monthly = bool(
        re.search(r"monthly|_month|\.mon\b", header("datasetcontent") or sheet.file, re.IGNORECASE)
    )
    text = sheet.text.split("\n", start)[-1]
    text = re.sub(r"(?m)^(\d{4}-\d\d)-00", r"\1-01", text) if monthly else text
    table = Sheet(text, sheet.file, known_delimiter=next((m for m in ";\t" if m in lines[start]), ","))
    names = table.head[0]
    table.decimal = "," if table.decimal == "," else "."
    at = {name: find_column(names, [name]) for name in ("value", "original", "calculated", "flag")}
    body = table.body(1, len(names), [0], [column for column in at.values() if column is not None])
    body.index += start
    value, original, calculated, flag = (
        np.full(len(body), np.nan) if column is None else _valid(body[column]) for column in at.values()
    )
    if monthly:
        ranked = (value, original, np.where(poorly_covered(flag), np.nan, calculated))
    else:
        ranked = (value, calculated, original)
    flow = np.select([~np.isnan(choice) for choice in ranked], ranked, np.nan)
    if not monthly:
        flow[flag == _GRDC_DO_NOT_USE] = np.nan
    lon, lat = figure("longitude"), figure("latitude")
    outlet = None if lon is None or lat is None else (lon, lat)
    name = " at ".join(filter(None, (header("river"), header("station"))))
    station = Station("GRDC", name, outlet, figure("catchmentarea"), figure("altitude"))
    time, _ = parse_dates(body[0], request.source.date_format)
    cells = pd.Series(flow, body.index)
    return [Record(time, cells, keys["grdcno"], "m3/s", "monthly" if monthly else "daily", station, body[0])]


def usgs_records(sheet: Sheet, request: Request) -> list[Record] | None:
    """Read USGS RDB daily values. Each site of a file has a heading of its own."""
    if not any(line.lower().startswith("agency_cd\t") for line in sheet.lines):
        return None
    names_by_site = dict(re.findall(r"(?m)^#\s+USGS (\d+) (.+?)\s*$", sheet.text))
    starts = [match.start() for match in re.finditer(r"(?mi)^agency_cd\t", sheet.text)]
    records = []
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        table = Sheet(sheet.text[start:end], sheet.file, known_delimiter="\t")
        names = table.head[0]
        at_date, column = find_column(names, ["datetime"]), _usgs_column(names, request)
        if at_date is None or column is None:
            continue
        typed_widths = bool(table.head[1:]) and all(re.fullmatch(r"\d+[sdn]", cell) for cell in table.head[1])
        body = table.body(1 + typed_widths, len(names), [0, 1, at_date], [column])
        body.index += sheet.text.count("\n", 0, start)
        for site, rows in body[~body[0].str.startswith("#") & body[1].ne("")].groupby(1):
            units = "ft3/s" if "00060" in names[column] else None
            time, _ = parse_dates(rows[at_date], request.source.date_format)
            station = Station("USGS", names_by_site.get(site, ""))
            records.append(Record(time, rows[column], site.strip(), units, None, station, rows[at_date]))
    if not records:
        raise InputError(
            "this USGS file has no daily mean flow (a column ending _00060_00003); "
            "download the daily values of parameter 00060"
        )
    return records


def _usgs_column(names: list[str], request: Request) -> int | None:
    ending = wanted_column(request, "USGS", {"discharge": "_00060_00003"}).lower()
    found = [column for column, name in enumerate(names) if name.lower().endswith(ending)]
    if len(found) > 1:
        raise InputError(f"it has the series {', '.join(names[n] for n in found)}; set `variable` to one")
    return found[0] if found else None


def _spaced(sheet: Sheet, first: int, width: int, text: Sequence[int], values: Sequence[int]) -> pd.DataFrame:
    body = Sheet(sheet.text, sheet.file, known_delimiter=" ").body(first, width, text, values)
    return body.dropna(subset=values[:1])


def _dates(body: Any, columns: Sequence[int]) -> np.ndarray:
    return from_parts(*(numbers(body[column]) for column in columns))


def camels_records(sheet: Sheet, request: Request) -> list[Record] | None:
    """Read CAMELS-US flow or basin-mean forcing."""
    lines = [line for line in sheet.lines if line.strip()]
    if re.fullmatch(r"\s*\d{8,}\s+\d{4}\s+\d\d?\s+\d\d?\s+-?[\d.]+(\s+[A-Z]\S*)?\s*", lines[0]):
        wanted_column(request, "CAMELS flow", {"discharge": ""})
        return [
            Record(_dates(rows, (1, 2, 3)), rows[4], site, "ft3/s", "daily", Station("CAMELS"))
            for site, rows in _spaced(sheet, 0, 6, [0], [1, 2, 3, 4]).groupby(0)
        ]
    if (
        len(lines) < 4
        or not all(map(is_number, lines[:3]))
        or not lines[3].lower().lstrip().startswith("year")
    ):
        return None
    names = lines[3].split()
    column = require_column(names, wanted_column(request, "CAMELS forcing", _CAMELS_COLUMNS))
    body = _spaced(sheet, sheet.lines.index(lines[3]) + 1, len(names), [], range(len(names)))
    cells = body[column]
    if request.quantity == "rsds":
        # CAMELS averages radiation over the hours of daylight.
        cells = pd.Series(_valid(cells) * _valid(body[require_column(names, "dayl")]) / 86400, body.index)
    station = Station("CAMELS", area_km2=float(lines[2]) / 1e6)
    units = split_heading(names[column])[1]
    return [Record(_dates(body, (0, 1, 2)), cells, sheet.file.split("_")[0], units, "daily", station)]


def mopex_records(sheet: Sheet, request: Request) -> list[Record] | None:
    """Read a MOPEX ``.dly`` file, whose dates are padded with spaces."""
    if not re.match(r"\s*\d{4}[ \d]\d[ \d]\d(?=.{50}\s*\n)( +-?\d*\.\d+){5}", sheet.text[:200] + "\n"):
        return None
    names = list(_MOPEX_COLUMNS)
    column = require_column(names, wanted_column(request, "MOPEX", dict(zip(names, names, strict=True))))
    lines = pd.Series(dict(enumerate(sheet.text.split("\n"), 1)))
    lines = lines[lines.str.strip() != ""]
    parts = {n: lines.str[start:end] for n, (start, end) in enumerate([(0, 4), (4, 6), (6, 8)])}
    cells = lines.str[8 + 10 * column : 18 + 10 * column]
    label, units = sheet.file.split(".")[0], _MOPEX_COLUMNS[names[column]]
    return [Record(_dates(parts, (0, 1, 2)), cells, label, units, "daily", Station("MOPEX"))]
