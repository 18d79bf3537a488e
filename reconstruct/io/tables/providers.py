"""The text formats of GRDC, USGS, CAMELS, MOPEX, IMGW and ZRXP, each known by its content.

- GRDC's daily flow is `Calculated`, or else `Original`, without flag 99. Its monthly flow is `Original`, or
  else `Calculated` if that rests on 80% of the days; the same limit holds for `runoff_mean` in its NetCDF.
  The header gives the id, name, outlet and area. Real files may not be passed on, so tests use invented ones.
- USGS RDB gives the column that ends in `_00060_00003`, for every site in the file.
- CAMELS-US gives flow, `pr`, `tasmin`, `tasmax` and `rsds`, which is turned into a mean over the whole day.
- Caravan gives `streamflow`. Its CSV also gives `pr`, `tas`, `tasmin`, `tasmax`, `ps` and the FAO `pet`.
- MOPEX gives flow, `pr`, `pet`, `tasmin` and `tasmax`.
- IMGW's years start in November, and are turned into calendar years.
- GHCN-Daily's values with a quality flag, gaps that are assumed dry, and totals of several days are left out.
  An order from Climate Data Online needs `units`.
"""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from reconstruct.core.errors import InputError
from reconstruct.core.periods import COMPLETE_MONTH, Step
from reconstruct.io.tables.cells import is_number, numbers
from reconstruct.io.tables.contract import NoRows, NoTable, Record, SeriesQuery, Station
from reconstruct.io.tables.dates import as_year, from_parts, month_number, parse_dates
from reconstruct.io.tables.names import find_column, folded, require_column, split_heading
from reconstruct.io.tables.quantities import is_other_quantity, is_quantity
from reconstruct.io.tables.sheets import Sheet, numbered_lines

_GRDC_DO_NOT_USE, _IMGW_GAP = 99, 99999.999
#: How the keys of GRDC's header begin, in old and new exports.
_GRDC_KEYS = {
    "grdc_no": "grdcno",
    "river": "river",
    "station": "station",
    "country": "country",
    "lat": "latitude",
    "lon": "longitude",
    "area_km2": "catchmentarea",
    "gauge_altitude_m": "altitude",
    "downstream": "nextd",
    "content": "datasetcontent",
}
_CAMELS_COLUMNS = {"pr": "prcp", "tasmax": "tmax", "tasmin": "tmin", "rsds": "srad"}
_MOPEX_COLUMNS = {"pr": "mm/day", "pet": "mm/day", "discharge": "mm/day", "tasmax": "degC", "tasmin": "degC"}


def wanted_column(query: SeriesQuery, provider: str, by_quantity: Mapping[str, str]) -> str:
    """Name the provider's column for the source's `variable` or, without one, for the quantity."""
    if column := query.source.variable or by_quantity.get(query.quantity or ""):
        return column
    held = ", ".join(by_quantity)
    raise InputError(f"{provider} files have no {query.quantity}; use this one for {held}, or set `variable`")


def with_id(records: list[Record], where: Mapping[str, str]) -> list[Record]:
    """Apply `where` to a layout that has no columns to filter on but its ids."""
    kept = [record for record in records if all(value == record.label for value in where.values())]
    if records and not kept:
        labels = ", ".join(dict.fromkeys(record.label for record in records if record.label)) or "it has none"
        raise InputError(f"in this layout `where` can only pick an id ({labels}); correct it")
    return kept


def poorly_covered(percent_of_days: np.ndarray) -> np.ndarray:
    """Mark GRDC's monthly means that rest on too few days. Zero means that no days were needed."""
    return (percent_of_days > 0) & (percent_of_days < 100 * COMPLETE_MONTH)


def _valid(cells: pd.Series) -> np.ndarray:
    values = numbers(cells)
    return np.where(values <= -999, np.nan, values)


def _bare_lines(sheet: Sheet) -> list[str]:
    """Give the first lines without the quotes and empty cells that a spreadsheet puts around them."""
    return [line.strip('"; \t,') for line in sheet.lines]


def grdc_header(sheet: Sheet) -> dict[str, str]:
    """Read the header of GRDC's text under the names of `_GRDC_KEYS`. Any other sheet has none."""
    comments = (line.partition(":") for line in _bare_lines(sheet) if line.startswith("#"))
    entries = [(folded(key), value.strip()) for key, _, value in comments]
    header = {
        name: next((value for key, value in entries if key.startswith(start)), "")
        for name, start in _GRDC_KEYS.items()
    }
    header = {name: "" if cell == "-" or cell.startswith("-999") else cell for name, cell in header.items()}
    header["name"] = " at ".join(filter(None, (header["river"], header["station"])))
    return header if header["grdc_no"] else {}


def grdc_records(sheet: Sheet, query: SeriesQuery) -> list[Record] | None:
    """Read GRDC's daily or monthly text, old or new."""
    lines = _bare_lines(sheet)
    start = next((n for n, line in enumerate(lines) if line.upper().startswith("YYYY-MM-DD")), None)
    if start is None or not (header := grdc_header(sheet)):
        return None
    wanted_column(query, "GRDC", {"discharge": "Value"})
    monthly = re.search(r"(?i)monthly|_month|\.mon\b", header["content"] or sheet.file)
    text = sheet.text.split("\n", start)[-1]
    text = re.sub(r"(?m)^(\d{4}-\d\d)-00", r"\1-01", text) if monthly else text
    delimiter = next((mark for mark in ";\t" if mark in lines[start]), ",")
    table = Sheet(text, sheet.file, "", delimiter, range(start + 1, 2**31))
    table.decimal = "," if table.decimal == "," else "."
    columns = [find_column(table.head[0], [name]) for name in ("value", "original", "calculated", "flag")]
    body = table.body(start + 1, len(table.head[0]), [0], [n for n in columns if n is not None])
    value, original, calculated, flag = (
        np.full(len(body), np.nan) if n is None else _valid(body[n]) for n in columns
    )
    if monthly:
        ranked = np.array([value, original, np.where(poorly_covered(flag), np.nan, calculated)])
    else:
        ranked = np.where(flag == _GRDC_DO_NOT_USE, np.nan, [value, calculated, original])
    flow = pd.Series(np.select(list(~np.isnan(ranked)), list(ranked), np.nan), body.index)
    lon, lat, area_km2, elevation_m = (
        numbers(pd.Series([header[name]])).item() if is_number(header[name]) else None
        for name in ("lon", "lat", "area_km2", "gauge_altitude_m")
    )
    outlet = None if lon is None or lat is None else (lon, lat)
    station = Station("GRDC", header["name"], outlet, area_km2, elevation_m)
    time, _ = parse_dates(body[0], query.source.date_format)
    step: Step = "monthly" if monthly else "daily"
    return [Record(time, flow, header["grdc_no"], "m3/s", step, station, body[0])]


def usgs_records(sheet: Sheet, query: SeriesQuery) -> list[Record] | None:
    """Read USGS RDB daily values. Each site of a file has a heading of its own."""
    if not any(line.lower().startswith("agency_cd\t") for line in sheet.lines):
        return None
    ending = wanted_column(query, "USGS", {"discharge": "_00060_00003"}).lower()
    names_by_site = dict(re.findall(r"(?m)^#\s+USGS (\d+) (.+?)\s*$", sheet.text))
    comments, *blocks = re.split(r"(?mi)^(?=agency_cd\t)", sheet.text)
    records, line = [], comments.count("\n") + 1
    for block in blocks:
        table = Sheet(block, sheet.file, "", "\t", range(line, 2**31))
        line += block.count("\n")
        names, at_date = table.head[0], find_column(table.head[0], ["datetime"])
        columns = [column for column, name in enumerate(names) if name.lower().endswith(ending)]
        if len(columns) > 1:
            raise InputError(
                f"it has the series {', '.join(names[n] for n in columns)}; set `variable` to one"
            )
        if at_date is None or not columns:
            continue
        widths = [row for row in table.head[1:2] if all(re.fullmatch(r"\d+[sdn]", cell) for cell in row)]
        body = table.body(names.line + len(widths), len(names), [0, 1, at_date], columns)
        units = "ft3/s" if "00060" in names[columns[0]] else None
        for site, rows in body[~body[0].str.startswith("#") & body[1].ne("")].groupby(1):
            time, _ = parse_dates(rows[at_date], query.source.date_format)
            station = Station("USGS", names_by_site.get(site, ""))
            records.append(Record(time, rows[columns[0]], site.strip(), units, None, station, rows[at_date]))
    if ending not in sheet.text.lower():
        raise InputError(
            "this USGS file has no daily mean flow (a column ending _00060_00003); "
            "download the daily values of parameter 00060"
        )
    if not records:
        raise NoRows("it holds only a header")
    return records


def _dates(*year_month_day: pd.Series) -> np.ndarray:
    return from_parts(*map(numbers, year_month_day))


def camels_records(sheet: Sheet, query: SeriesQuery) -> list[Record] | None:
    """Read CAMELS-US flow or basin-mean forcing."""
    lines, spaced = [line for line in sheet.lines if line.strip()], replace(sheet, known_delimiter=" ")
    if lines and re.fullmatch(r"\s*\d{8,}\s+\d{4}\s+\d\d?\s+\d\d?\s+-?[\d.]+(\s+[A-Z]\S*)?\s*", lines[0]):
        wanted_column(query, "CAMELS flow", {"discharge": "flow"})
        return [
            Record(_dates(rows[1], rows[2], rows[3]), rows[4], site, "ft3/s", "daily", Station("CAMELS"))
            for site, rows in spaced.body(0, 6, [0], [1, 2, 3, 4]).dropna(subset=1).groupby(0)
        ]
    if len(lines) < 4 or not all(map(is_number, lines[:3])) or lines[3].lstrip()[:4].lower() != "year":
        return None
    names = lines[3].split()
    column = require_column(names, wanted_column(query, "CAMELS forcing", _CAMELS_COLUMNS))
    body = spaced.body(sheet.lines.index(lines[3]) + 1, len(names), [], range(len(names))).dropna(subset=0)
    cells, units = body[column], split_heading(names[column])[1]
    if query.quantity == "rsds":
        # CAMELS averages radiation over the hours of daylight.
        cells = pd.Series(_valid(cells) * _valid(body[require_column(names, "dayl")]) / 86400, body.index)
    station = Station("CAMELS", area_km2=numbers(pd.Series(lines[2:3])).item() / 1e6)
    time = _dates(body[0], body[1], body[2])
    return [Record(time, cells, sheet.file.split("_")[0], units, "daily", station)]


def mopex_records(sheet: Sheet, query: SeriesQuery) -> list[Record] | None:
    """Read a MOPEX ``.dly`` file, whose dates are padded with spaces."""
    if not re.match(r"\s*\d{4}[ \d]\d[ \d]\d(?=.{50}\s*\n)( +-?\d*\.\d+){5}", sheet.text[:200] + "\n"):
        return None
    names = list(_MOPEX_COLUMNS)
    column = require_column(names, wanted_column(query, "MOPEX", {name: name for name in names}))
    text = numbered_lines(sheet.text).str
    time, cells = _dates(text[:4], text[4:6], text[6:8]), text[8 + 10 * column : 18 + 10 * column]
    units = _MOPEX_COLUMNS[names[column]]
    return [Record(time, cells, sheet.file.split(".")[0], units, "daily", Station("MOPEX"))]


def imgw_records(sheet: Sheet, query: SeriesQuery) -> list[Record] | None:
    """Read IMGW's daily or monthly flows, whose years start in November and count their months from there."""
    rows = [row for row in sheet.data if len(row) == 10 and as_year(row[3])]
    if not rows or any(
        month_number(row[9]) != ((month_number(row[4]) or np.nan) + 9) % 12 + 1 for row in rows
    ):
        return None
    wanted_column(query, "IMGW", {"discharge": "flow"})
    body = sheet.body(rows[0].line - 1, 10, [0], [3, 4, 5, 7])
    body = body[body[0] != ""]
    year, month, day, flow = (numbers(body[n]) for n in (3, 4, 5, 7))
    # In place of the day, a monthly file numbers its minimum, mean and maximum.
    step: Step = "monthly" if day.max() <= 3 else "daily"
    time = from_parts(year - (month <= 2), (month + 9) % 12 + 1, day)
    flows, sites = pd.Series(np.where(flow == _IMGW_GAP, np.nan, flow), body.index), body[0].str.strip()
    labels = [*filter(query.ids.match, sites.unique())] or sites.unique()
    chosen = {site: sites.eq(site).to_numpy() & ((day == 2) | (step == "daily")) for site in labels}
    return [Record(time[at], flows[at], site, "m3/s", step, Station("IMGW")) for site, at in chosen.items()]


def zrxp_records(sheet: Sheet, query: SeriesQuery) -> list[Record] | None:
    """Read ZRXP, the exchange format of WISKI. Each series has a header of its own."""
    if not any(re.match(r"#.*[|;]\*[|;]", line) for line in sheet.lines):
        return None
    records: list[Record] = []
    keys: dict[str, str] = {}
    for block in re.finditer(r"((?:#.*\n\s*)+)((?:(?!#).*\n)*)", sheet.text + "\n"):
        keys = dict(re.findall(r"[#|;](SANR|SNAME|CNAME|CUNIT|RINVAL|LAYOUT)([^|;\n]*)", block[1])) or keys
        column = find_column(keys.get("LAYOUT", "").split(","), ["value"]) or 1
        lines = numbered_lines(block[2], sheet.text.count("\n", 0, block.start(2)) + 1)
        if lines.empty:
            continue
        words = lines.str.split(expand=True).reindex(columns=[0, column])
        flows = pd.Series(numbers(words[column]), lines.index)
        flows = flows.mask(flows == numbers(pd.Series([keys.get("RINVAL", "")]))[0])
        station, name = Station(name=keys.get("SNAME", "")), keys.get("CNAME", "")
        time, site = parse_dates(words[0])[0], keys.get("SANR")
        records.append(Record(time, flows, site, keys.get("CUNIT"), None, station, words[0], name))
    if not records:
        raise NoRows("it holds only a header")
    variable = query.source.variable
    named = [r for r in records if (r.name == variable if variable else is_quantity(r.name, query.quantity))]
    if not (wanted := named or [r for r in records if not is_other_quantity(r.name, query.quantity)]):
        raise NoTable(f"it holds {records[0].name!r}, which is not {query.quantity}; download that series")
    return wanted


READERS = (grdc_records, usgs_records, camels_records, mopex_records, imgw_records, zrxp_records)
