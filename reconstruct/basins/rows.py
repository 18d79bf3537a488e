"""What the basin files say about each basin, whether they hold polygons, points or plain tables."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import compress
from typing import Any
from unicodedata import normalize

import pandas as pd
import shapely

from reconstruct.basins.files import BasinFile, Column, find_columns, joined_figures, joined_texts, read_files
from reconstruct.basins.network import checked_links
from reconstruct.basins.settings import BasinSettings
from reconstruct.core.basin import next_among
from reconstruct.core.errors import Findings, InputError
from reconstruct.core.wording import listed
from reconstruct.io.messages import file_name, naming
from reconstruct.io.shapes import WGS84, area_km2, transformer
from reconstruct.io.tables.names import Ids, find_column, folded, split_heading
from reconstruct.io.tables.plain import rows_with
from reconstruct.io.vectors import to_wgs84

#: The headings that give each figure, the likeliest first.
_FIGURES = {
    "lon": "lon longitude long gaugelon outletlon longpp longorg declongva geox",
    "lat": "lat latitude gaugelat outletlat latpp latorg declatva geoy",
    "x": "easting x",
    "y": "northing y",
    "elevation_m": "elevationm elevation elevmean meanelevation elevationmean meanelev elev",
    "glacier_frac": "glacierfrac glacierfraction",
    "glacier_year": "glacieryear",
    # CAMELS-CH gives the ice in Switzerland and that abroad.
    "swiss_ice_km2": "glacarea",
    "foreign_ice_km2": "glacareaneighbours",
}
_UNITS = {"elevation_m": "m", "glacier_frac": "1"}
_LABELS = {
    "name": "name basinname gaugename stationname stationnm nameen nameeng название имя station gauge place",
    "group": "group riversystem system",
    "downstream": "downstream",
}
_AREAS = "areakm2 area catchmentarea drainagearea basinarea areagages2"
#: Beside these headings, of GRDC and Caravan, a bare ``area`` is in km2.
_KM2_MARKS = ("grdcno", "geox", "gaugelat")
_HEIGHT = r"(?:elev(?:ation)?|alt(?:itude)?)"
_LEVELS = {"min": 0, "minimum": 0, "med": 50, "median": 50, "max": 100, "maximum": 100}
_RELIEF = re.compile(
    rf"(?:{_HEIGHT}[ _]?(?:p|q|pct|percentile)?[ _]?(\d+(?:\.\d+)?|[a-z]+)|([a-z]+)[ _]?{_HEIGHT})(?:[ _]m)?"
)


@dataclass
class BasinRow:
    """One basin of the files. `shape` is in WGS84.

    `figures` and `percentiles` lack what is missing. While a row is checked, they hold NaN for a cell whose
    fault has been reported.
    """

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

    @cached_property
    def outline_km2(self) -> float:
        return area_km2(self.shape)

    def position(self, crs: Any) -> tuple[float, float] | None:
        """Return the WGS84 (lon, lat) that the row gives, directly or as x and y in `crs`."""
        if isinstance(self.shape, shapely.Point | shapely.MultiPoint) and not self.shape.is_empty:
            return self.shape.centroid.x, self.shape.centroid.y
        if "lon" in self.figures and "lat" in self.figures:
            lon, lat = self.figures["lon"], self.figures["lat"]
            # LamaH's lon and lat are in metres.
            if crs and self.shape is None and min(abs(lon), abs(lat)) > 360:
                lon, lat = transformer(crs, WGS84).transform(lon, lat)
        elif "x" in self.figures and "y" in self.figures and self.shape is None:
            lon, lat = transformer(crs or WGS84, WGS84).transform(self.figures["x"], self.figures["y"])
        else:
            return None
        if abs(lat) > 90 or lon < -180 or lon > 360:
            if self.outlined:
                return None
            raise InputError(
                f"longitude {lon:g} and latitude {lat:g} are not on Earth; check their order, "
                "or give easting and northing with `crs`"
            )
        return lon - 360 if lon > 180 else lon, lat


def read_rows(
    settings: BasinSettings, findings: Findings, check: Callable[[BasinRow, Findings], None] | None = None
) -> list[BasinRow]:
    """Read the chosen basins, in the order of the ids. Those with a fault go to `findings` instead.

    `check` adds the further faults of each row, so that all come in one pass.
    """
    report, name = Findings(), file_name(settings.file)
    files = read_files(settings, report)
    rows = {basin: BasinRow(basin) for file in files for basin in file.ids if basin}
    chosen = _chosen(list(rows), files, settings, report) if rows else set()
    try:
        _read_shapes({basin: rows[basin] for basin in chosen}, files)
    except InputError as fault:
        report.error(str(fault))
        chosen = set()
    _read_labels(rows, files, settings, report)
    _read_figures(rows, files, settings, report)
    links = checked_links({basin: row.downstream for basin, row in rows.items()}, name, report)
    for basin in sorted(chosen):
        rows[basin].downstream = next_among(basin, links, chosen)
        if check:
            check(rows[basin], report)
    findings.add(*(finding for finding in report.items if finding.basin is None or finding.basin in chosen))
    sound = chosen - {error.basin for error in report.errors}
    return [rows[basin] for basin in sorted(sound) if _is_readable(rows[basin])]


def _read_shapes(rows: dict[str, BasinRow], files: list[BasinFile]) -> None:
    for file in reversed(files):
        if file.shapes is not None:
            wanted = [basin in rows for basin in file.ids]
            with naming(file.name):
                shapes = to_wgs84(file.shapes[wanted])
            for basin, shape in zip(compress(file.ids, wanted), shapes, strict=True):
                if shape is not None and not shape.is_empty:
                    _place(rows[basin], shape)


def _place(row: BasinRow, shape: Any) -> None:
    """Give a row a shape. Of a point and an outline, the outline is kept and the point is the outlet."""
    if row.shape is not None and row.outlined != (shape.area > 0):
        point, shape = sorted((row.shape, shape), key=shapely.area)
        row.figures |= {"lon": point.centroid.x, "lat": point.centroid.y}
    row.shape = shape


def _is_readable(row: BasinRow) -> bool:
    return not any(map(math.isnan, (*row.figures.values(), *row.percentiles.values())))


def _chosen(ids: list[str], files: list[BasinFile], settings: BasinSettings, findings: Findings) -> set[str]:
    """Apply `only` and `where`."""
    name, known = file_name(settings.file), set(ids)
    ids = sorted(known.intersection(settings.available)) if settings.available else ids
    matches = {
        wanted: [wanted] if wanted in known else [basin for basin in ids if fnmatchcase(basin, wanted)]
        for wanted in settings.only
    }
    if unknown := [wanted for wanted, basins in matches.items() if not basins]:
        findings.error(f"{name} has no basin {', '.join(unknown)}; set `only` to ids like {listed(ids, 3)}")
    chosen = set().union(*matches.values()) if matches else set(ids)
    for heading, value in settings.where.items():
        with findings.collecting():
            cells = pd.Series(joined_texts(find_columns(files, heading)), dtype=object)
            with naming(name):
                chosen &= set(cells.index[rows_with(cells, heading, value)])
    if not chosen and not unknown:
        findings.error(f"{name}: no basin is left; widen `only` or `where`")
    return chosen


def _read_labels(
    rows: dict[str, BasinRow], files: list[BasinFile], settings: BasinSettings, findings: Findings
) -> None:
    ids = Ids(rows)
    for key, usual in _LABELS.items():
        with findings.collecting():
            columns = find_columns(files, getattr(settings, key), usual.split())
            for basin, text in joined_texts(columns).items():
                # macOS writes accents apart from their letters.
                setattr(rows[basin], key, (key == "downstream" and ids.match(text)) or normalize("NFC", text))


def _read_figures(
    rows: dict[str, BasinRow], files: list[BasinFile], settings: BasinSettings, findings: Findings
) -> None:
    """Give each row its numbers. Of several files, the first that has one counts."""
    figures = {"area_km2": dict.fromkeys(rows, math.nan)}
    with findings.collecting():
        figures["area_km2"] = joined_figures(_area_columns(files, settings, findings), findings, "km2")
    for key, usual in _FIGURES.items():
        # 99 degrees west is no code for a gap.
        codes_below = -180 if key in ("lon", "x") else 0
        columns = find_columns(files, None, usual.split())
        figures[key] = joined_figures(columns, findings, _UNITS.get(key), codes_below)
    for basin, row in rows.items():
        row.figures = {key: values[basin] for key, values in figures.items() if basin in values} | row.figures
        if "swiss_ice_km2" in row.figures and row.figures.get("area_km2"):
            ice_km2 = row.figures["swiss_ice_km2"] + row.figures.get("foreign_ice_km2", 0)
            row.figures.setdefault("glacier_frac", ice_km2 / row.figures["area_km2"])
    for column in (Column(file, position) for file in files for position in range(len(file.headings))):
        if (level := _percentile(column.heading)) is not None and not settings.dem:
            for basin, value in joined_figures([column], findings, "m").items():
                rows[basin].percentiles.setdefault(level, value)
    for name in settings.attributes:
        with findings.collecting():
            values = joined_figures(columns := find_columns(files, name), findings)
            for basin, row in rows.items():
                row.attributes[name] = values.get(basin, math.nan)
                if basin not in values:
                    findings.note(f"{columns[0].file.name}: the attribute {name} is missing", basin)


def _percentile(heading: str) -> float | None:
    """Tell which percentile of a basin's elevations a column holds.

    >>> [_percentile(name) for name in ("elev_min", "elevation_p2.5", "Max elevation (ft)", "elev_2010")]
    [0, 2.5, 100, None]
    """
    if not (match := _RELIEF.fullmatch(split_heading(heading)[0].lower())):
        return None
    level = match[1] or match[2]
    return float(level) if level[0].isdigit() and float(level) <= 100 else _LEVELS.get(level)


def _area_columns(files: Sequence[BasinFile], settings: BasinSettings, findings: Findings) -> list[Column]:
    """Find the reported areas whose units are known."""
    columns = find_columns(files, settings.area, _AREAS.split())
    known = [
        column
        for column in columns
        if settings.area
        or split_heading(column.heading)[1]
        or folded(column.heading) in ("areakm2", "areagages2")
        or find_column(column.file.headings, _KM2_MARKS) is not None
    ]
    shapes = (file.shapes.to_numpy() for file in files if file.shapes is not None)
    if columns and not known and not any((shapely.area(some) > 0).any() for some in shapes):
        raise InputError(
            f"{columns[0].file.name}: the column {columns[0].heading!r} does not state its units; "
            "name it area_km2, or set `area`"
        )
    if known and folded(known[0].heading) == "areagages2" and not settings.area:
        message = f"areas are those of {known[0].heading}; set `area` to use another column"
        findings.note(f"{known[0].file.name}: {message}")
    return known
