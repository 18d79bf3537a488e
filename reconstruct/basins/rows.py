"""What the basin file says about each basin, whether it holds polygons, points or a plain table."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import shapely

from reconstruct.basins.network import checked_links
from reconstruct.basins.settings import BasinSettings
from reconstruct.core import units
from reconstruct.core.basin import next_among
from reconstruct.core.errors import Findings, InputError
from reconstruct.io.kinds import is_vector
from reconstruct.io.messages import file_name, naming
from reconstruct.io.sentinels import sentinel_mask
from reconstruct.io.shapes import WGS84, reproject
from reconstruct.io.tables import read_table
from reconstruct.io.tables.cells import is_number, numbers
from reconstruct.io.tables.names import ID_NAMES, find_column, folded, require_column, split_heading
from reconstruct.io.vectors import read_vector

MAX_BASINS = 100_000

#: The headings that give each figure, the likeliest first.
_FIGURES = {
    "lon": ("lon", "longitude", "long", "gaugelon", "outletlon", "longpp", "longorg", "declongva"),
    "lat": ("lat", "latitude", "gaugelat", "outletlat", "latpp", "latorg", "declatva"),
    "x": ("easting", "x"),
    "y": ("northing", "y"),
    "elevation_m": ("elevationm", "elevation", "elevmean", "meanelevation", "elev"),
    "glacier_frac": ("glacierfrac", "glacierfraction"),
    "glacier_year": ("glacieryear",),
}
_UNITS = {"elevation_m": "m", "glacier_frac": "1", "area_km2": "km2"}
_KM2_MARKS = ("grdcno", "gaugelat")
_NAMES = (
    *("name", "basinname", "gaugename", "stationname", "stationnm", "nameen", "nameeng", "название", "имя"),
    *("station", "gauge", "place"),
)
_GROUPS = ("group", "riversystem", "system")
_AREAS = ("areakm2", "area", "catchmentarea", "drainagearea", "basinarea", "areagages2")


@dataclass
class BasinRow:
    """One basin of the file. `figures` and `percentiles` lack what is missing; `shape` is in WGS84."""

    id: str
    name: str = ""
    group: str = ""
    shape: Any = None
    figures: dict[str, float] = field(default_factory=dict)
    percentiles: dict[float, float] = field(default_factory=dict)
    attributes: dict[str, float] = field(default_factory=dict)
    downstream: str = ""

    @property
    def outlined(self) -> bool:
        return self.shape is not None and self.shape.area > 0

    def position(self, crs: Any) -> tuple[float, float] | None:
        """Return the WGS84 (lon, lat) that the row gives, directly or as x and y in `crs`."""
        if isinstance(self.shape, shapely.Point | shapely.MultiPoint) and not self.shape.is_empty:
            return self.shape.centroid.x, self.shape.centroid.y
        if "lon" in self.figures and "lat" in self.figures:
            lon, lat = self.figures["lon"], self.figures["lat"]
        elif "x" in self.figures and "y" in self.figures and self.shape is None:
            point = reproject(shapely.Point(self.figures["x"], self.figures["y"]), crs or WGS84, WGS84)
            lon, lat = point.x, point.y
        else:
            return None
        if not (abs(lat) <= 90 and -180 <= lon <= 360):
            if self.outlined:
                return None
            raise InputError(
                f"longitude {lon:g} and latitude {lat:g} are not on Earth; check their order, "
                "or give easting and northing with `crs`"
            )
        return lon - 360 if lon > 180 else lon, lat


def read_rows(settings: BasinSettings, findings: Findings) -> list[BasinRow]:
    """Read every basin, in the order of the ids. Those with a faulty row go to `findings` instead."""
    if settings.per_basin:
        files = [(path, basin) for basin in settings.values_of("basin") for path in settings.paths(basin)]
    else:
        files = [(path, "") for path in settings.paths()]
    rows, report = [], Findings()
    for path, basin in files:
        if is_vector(path):
            frame = read_vector(path, layer=settings.layer, crs=settings.crs)
            shapes, table = list(frame.geometry), frame.drop(columns=frame.geometry.name)
            table.index += 1
        else:
            table = read_table(path, settings.sheet, [settings.id] if settings.id else ID_NAMES)
            shapes = [None] * len(table)
        with naming(file_name(path)):
            rows += _rows(table, shapes, basin, file_name(path), settings, report)
    counts, name = Counter(row.id for row in rows), file_name(settings.file)
    if unknown := sorted(set(settings.only) - set(counts)):
        raise InputError(f"{name} has no basin {', '.join(unknown)}; correct `only`")
    for basin in (basin for basin, count in counts.items() if count > 1):
        report.error(f"{name}: its id appears more than once; keep one row, or set `id`", basin)
    wanted = {None, *(settings.only or counts)}
    links = checked_links({row.id: row.downstream for row in rows}, name, report)
    for row in rows:
        row.downstream = next_among(row.id, links, settings.only or counts)
    findings.add(*(finding for finding in report.items if finding.basin in wanted))
    sound = wanted - {error.basin for error in report.errors}
    return sorted((row for row in rows if row.id in sound), key=lambda row: row.id)


def as_text(value: Any) -> str:
    """Write an attribute as text, without the ``.0`` that a GIS gives to whole numbers."""
    if pd.isna(value):
        return ""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value).strip()


def locate_column(headings: Sequence[str], given: str | None, usual: Sequence[str]) -> int | None:
    """Find the column that a user has named, or else the first that has a usual heading."""
    return require_column(headings, given) if given else find_column(headings, usual)


def _rows(
    table: pd.DataFrame, shapes: list, basin: str, file: str, settings: BasinSettings, findings: Findings
) -> list[BasinRow]:
    if not len(table):
        raise InputError("it holds no basins; add one row or polygon for each")
    if len(table) > MAX_BASINS:
        raise InputError(f"it has more than the limit of {MAX_BASINS:,} basins; split the recipe by region")
    headings = [str(name) for name in table.columns]

    def texts(given: str | None, usual: Sequence[str], otherwise: str = "") -> list[str]:
        column = locate_column(headings, given, usual)
        return [otherwise] * len(table) if column is None else list(map(as_text, table.iloc[:, column]))

    def figures(column: int, scale: float = 1.0, lowest: float = 0) -> Iterator[tuple[BasinRow, float]]:
        """Pair the rows that have a number in a column with it. Codes for gaps lie below `lowest`."""
        values = _numbers(table.iloc[:, column], ids, file, settings.decimal, findings)
        known = ~np.isnan(values) & ~(sentinel_mask(values) & (values < lowest))
        return compress(zip(rows, (values * scale).tolist(), strict=True), known)

    if not basin and locate_column(headings, settings.id, ID_NAMES) is None:
        columns = ", ".join(headings) or "its columns"
        raise InputError(f"no column is plainly the id; set `id` to one of {columns}")
    ids = texts(settings.id, () if basin else ID_NAMES, basin)
    if "" in ids:
        raise InputError(f"row {table.index[ids.index('')]} has no id; give it one, or remove it")
    # macOS writes accents apart from their letters.
    names = [normalize("NFC", name) for name in texts(settings.name, _NAMES)]
    groups = [normalize("NFC", group) for group in texts(settings.group, _GROUPS)]
    rows = list(map(BasinRow, ids, names, groups, shapes))
    for row, below in zip(rows, texts(settings.downstream, ("downstream",)), strict=True):
        row.downstream = below
    at = {key: find_column(headings, usual) for key, usual in _FIGURES.items()}
    at["area_km2"] = area = _area_column(headings, settings, any(row.outlined for row in rows))
    for key, column in at.items():
        if column is not None:
            stated = split_heading(headings[column])[1]
            scale = units.conversion(stated, _UNITS[key])[0] if stated and key in _UNITS else 1.0
            for row, value in figures(column, scale, -180 if key in ("lon", "x") else 0):
                row.figures[key] = value
    if area is not None and folded(headings[area]) == "areagages2" and not settings.area:
        findings.note(f"{file}: areas are those of {headings[area]}; set `area` to use another column")
    for column, heading in enumerate(headings):
        if match := re.fullmatch(r"elev(?:ation)?[ _]?p(\d+(?:\.\d+)?)", heading, re.IGNORECASE):
            for row, value in figures(column):
                row.percentiles[float(match[1])] = value
    for name in settings.attributes:
        for row, value in figures(require_column(headings, name)):
            row.attributes[name] = value
        for row in (row for row in rows if name not in row.attributes):
            row.attributes[name] = np.nan
            findings.note(f"{file}: the attribute {name} is missing", row.id)
    return rows


def _numbers(
    cells: pd.Series, ids: list[str], file: str, decimal: str | None, findings: Findings
) -> np.ndarray:
    """Read a column of numbers, and blame each cell that is not one on its own basin."""
    if pd.api.types.is_numeric_dtype(cells):
        return cells.to_numpy(np.float64, na_value=np.nan)
    cells, column = cells.map(as_text), f"column {str(cells.name)!r}"
    for (line, cell), basin in zip(cells.items(), ids, strict=True):
        try:
            if not is_number(cell):
                numbers(cells[[line]])
        except InputError as fault:
            findings.error(f"{file}, {column}, {fault}", basin)
            cells[line] = ""
    with naming(column):
        return numbers(cells, decimal)


def _area_column(headings: list[str], settings: BasinSettings, outlined: bool) -> int | None:
    """Find the reported area, if its units are known. A bare ``area`` is km2 for GRDC and Caravan alone."""
    column = locate_column(headings, settings.area, _AREAS)
    if column is None or settings.area or split_heading(headings[column])[1]:
        return column
    if folded(headings[column]) in ("areakm2", "areagages2") or find_column(headings, _KM2_MARKS) is not None:
        return column
    if outlined:
        return None
    raise InputError(
        f"the column {headings[column]!r} does not state its units; name it area_km2, or set `area`"
    )
