"""What the basin file says about each basin, whether it holds polygons, points or a plain table."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import shapely

from reconstruct.basins.settings import BasinSettings
from reconstruct.core import units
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
_UNITS = {"elevation_m": "m", "glacier_frac": "1"}
_NAMES = (
    *("name", "basinname", "gaugename", "stationname", "stationnm", "nameen", "nameeng", "название", "имя"),
    *("station", "gauge", "place"),
)
_GROUPS = ("group", "riversystem", "system")
_AREAS = ("areakm2", "area", "catchmentarea", "drainagearea", "basinarea", "areagages2")


@dataclass
class Row:
    """One basin of the file. `figures` and `percentiles` lack what is missing; `shape` is in WGS84."""

    id: str
    name: str = ""
    group: str = ""
    shape: Any = None
    figures: dict[str, float] = field(default_factory=dict)
    percentiles: dict[float, float] = field(default_factory=dict)
    attributes: dict[str, float] = field(default_factory=dict)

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


def read_rows(settings: BasinSettings, findings: Findings) -> list[Row]:
    """Read every basin, in the order of the ids. Those with a faulty row go to `findings` instead."""
    if settings.per_basin:
        files = [(path, basin) for basin in settings.values_of("basin") for path in settings.paths(basin)]
    else:
        files = [(path, "") for path in settings.paths()]
    rows: list[Row] = []
    own = Findings()
    for path, basin in files:
        table, shapes = _read(path, settings)
        with naming(file_name(path)):
            rows += _rows(table, shapes, basin, file_name(path), settings, own)
    known = [*(row.id for row in rows), *(fault.basin for fault in own.errors if fault.basin)]
    if unknown := sorted(set(settings.only) - set(known)):
        raise InputError(f"{file_name(settings.file)} has no basin {', '.join(unknown)}; correct `only`")
    wanted = {None, *(settings.only or known)}
    findings.add(*(finding for finding in own.items if finding.basin in wanted))
    rows = [row for row in rows if row.id in wanted]
    twice = [basin for basin, count in Counter(row.id for row in rows).items() if count > 1]
    for basin in twice:
        findings.error(
            f"{file_name(settings.file)}: its id appears more than once; keep one row, or set `id`", basin
        )
    return sorted((row for row in rows if row.id not in twice), key=lambda row: row.id)


def _read(path: str, settings: BasinSettings) -> tuple[pd.DataFrame, list | None]:
    if is_vector(path):
        frame = read_vector(path, layer=settings.layer, crs=settings.crs)
        table = pd.DataFrame(frame.drop(columns=frame.geometry.name))
        return table.set_axis(table.index + 1), list(frame.geometry)
    return read_table(path, settings.sheet, [settings.id] if settings.id else ID_NAMES), None


def as_text(value: Any) -> str:
    """Write an attribute as text, without the ``.0`` that a GIS gives to whole numbers."""
    if pd.isna(value):
        return ""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value).strip()


def _rows(
    table: pd.DataFrame,
    shapes: list | None,
    basin: str,
    file: str,
    settings: BasinSettings,
    findings: Findings,
) -> list[Row]:
    if not len(table):
        raise InputError("it holds no basins; add one row or polygon for each")
    if len(table) > MAX_BASINS:
        raise InputError(f"it has more than the limit of {MAX_BASINS:,} basins; split the recipe by region")
    headings = [str(name) for name in table.columns]

    def locate(given: str | None, names: tuple[str, ...]) -> int | None:
        return require_column(headings, given) if given else find_column(headings, names)

    def texts(column: int | None) -> list[str]:
        return [""] * len(table) if column is None else [as_text(value) for value in table.iloc[:, column]]

    at_id = locate(settings.id, () if basin else ID_NAMES)
    if at_id is None and not basin:
        raise InputError(
            f"no column is plainly the id; set `id` to one of {', '.join(headings) or 'its columns'}"
        )
    ids = texts(at_id) if at_id is not None else [basin] * len(table)
    if "" in ids:
        raise InputError(f"row {table.index[ids.index('')]} has no id; give it one, or remove it")
    # macOS writes accents apart from their letters.
    names, groups = (
        [normalize("NFC", text) for text in texts(locate(given, usual))]
        for given, usual in ((settings.name, _NAMES), (settings.group, _GROUPS))
    )
    rows = [Row(*values) for values in zip(ids, names, groups, shapes or [None] * len(ids), strict=True)]
    faulty: set[str] = set()

    def figures(column: int) -> list[float]:
        values = _figures(
            table.iloc[:, column],
            ids,
            faulty,
            f"{file}, column {headings[column]!r}",
            settings.decimal,
            findings,
        )
        return np.where(sentinel_mask(np.minimum(values, 0)), np.nan, values).tolist()

    for key, known in _FIGURES.items():
        if (column := find_column(headings, known)) is not None:
            stated = split_heading(headings[column])[1]
            scale = units.conversion(stated, _UNITS[key])[0] if stated and key in _UNITS else 1.0
            _store([row.figures for row in rows], key, np.multiply(figures(column), scale))
    outlined = any(shape is not None and shape.area for shape in shapes or [])
    if area := _area_column(headings, settings, outlined):
        _store([row.figures for row in rows], "area_km2", np.multiply(figures(area[0]), area[1]))
        if folded(headings[area[0]]) == "areagages2" and not settings.area:
            findings.note(f"{file}: areas are those of {headings[area[0]]}; set `area` to use another column")
    for column, heading in enumerate(headings):
        if match := re.fullmatch(r"elev(?:ation)?[ _]?p(\d+(?:\.\d+)?)", heading, re.IGNORECASE):
            _store([row.percentiles for row in rows], float(match[1]), np.array(figures(column)))
    for name in settings.attributes:
        for row, value in zip(rows, figures(require_column(headings, name)), strict=True):
            row.attributes[name] = value
            if np.isnan(value) and row.id not in faulty:
                findings.note(f"{file}: the attribute {name} is missing", row.id)
    return [row for row in rows if row.id not in faulty]


def _figures(
    cells: pd.Series, ids: list[str], faulty: set[str], place: str, decimal: str | None, findings: Findings
) -> np.ndarray:
    """Read a column of numbers, and blame each cell that is not one on its own basin."""
    if pd.api.types.is_numeric_dtype(cells):
        return cells.to_numpy(np.float64, na_value=np.nan)
    cells = cells.map(as_text)
    for (line, cell), basin in zip(cells.items(), ids, strict=True):
        try:
            if not is_number(cell):
                numbers(cells[[line]])
        except InputError as fault:
            findings.error(f"{place}, {fault}", basin)
            faulty.add(basin)
            cells[line] = ""
    with naming(place.partition(", ")[2]):
        return numbers(cells, decimal)


def _store(targets: list[dict], key: object, values: np.ndarray) -> None:
    for target, value in zip(targets, values.tolist(), strict=True):
        if not np.isnan(value):
            target[key] = value


def _area_column(headings: list[str], settings: BasinSettings, outlined: bool) -> tuple[int, float] | None:
    """Find the reported area, and its size in km2. A bare ``area`` is km2 for GRDC and Caravan alone."""
    column = require_column(headings, settings.area) if settings.area else find_column(headings, _AREAS)
    if column is None:
        return None
    stated = split_heading(headings[column])[1]
    known = settings.area or folded(headings[column]) in ("areakm2", "areagages2")
    if stated or known or find_column(headings, ("grdcno", "gaugelat")) is not None:
        return column, units.conversion(stated or "km2", "km2")[0]
    if outlined:
        return None
    raise InputError(
        f"the column {headings[column]!r} does not state its units; name it area_km2, or set `area`"
    )
