"""The basins of a recipe that is being fetched: their table, and an outline for each."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
import shapely

from reconstruct.archive.names import file_stems
from reconstruct.basins.delineation import delineate_growing, delineate_rows, windows_around
from reconstruct.basins.rows import BasinRow, read_rows
from reconstruct.basins.settings import BasinSettings
from reconstruct.core.credits import known
from reconstruct.core.csv_tables import csv_bytes
from reconstruct.core.errors import Findings, InputError
from reconstruct.downloads.agencies import Station
from reconstruct.downloads.dem import Tiles
from reconstruct.downloads.fetching import Fetching, understood
from reconstruct.downloads.records import AGENCIES
from reconstruct.downloads.settings import OUTLINES, STATIONS, FetchSettings, GaugeId
from reconstruct.downloads.web import Unavailable
from reconstruct.execution.progress import tracked
from reconstruct.io.messages import naming
from reconstruct.io.shapes import KM_PER_DEGREE, area_km2
from reconstruct.io.vectors import read_vector

#: An agency's outline is used if its area is within this factor of the reported one.
AREA_RATIO = 1.1
#: The largest basin that is delineated, and the height of the largest window of tiles that is got for one.
LARGEST_KM2, _TALLEST_DEG = 100_000, 12
#: A window with more cells is thinned, which keeps the memory under 2 GiB.
_MOST_CELLS = 16_000_000
_FIGURES = ("lon", "lat", "area_km2")


@dataclass(frozen=True)
class Place:
    """Where a basin lies, and the hours by which its days are ahead of UTC's."""

    id: str
    outline: shapely.Geometry
    utc_offset: int

    @classmethod
    def of(cls, row: BasinRow, utc_offset: int | None) -> "Place":
        """Place a basin. Without an outline, it gets the square around a circle of its area."""
        outline = row.shape
        if not row.outlined:
            lon, lat = row.figures["lon"], row.figures["lat"]
            tall = math.sqrt(row.figures.get("area_km2", 400) / math.pi) / KM_PER_DEGREE
            wide = tall / math.cos(math.radians(lat))
            outline = shapely.box(lon - wide, lat - tall, lon + wide, lat + tall)
        return cls(row.id, outline, round(outline.centroid.x / 15) if utc_offset is None else utc_offset)


def places_in_file(
    basins: BasinSettings, utc_offset: int | None, tiles: Tiles | None, fetching: Fetching
) -> list[Place]:
    """Place the basins of a recipe's own file. `tiles` are given if its DEM is fetched."""
    places = []
    for row in read_rows(basins, fetching.findings):
        with fetching.findings.collecting(row.id):
            if basins.dem and not row.outlined:
                row = replace(row, shape=_delineated(row, basins, tiles, fetching))
            places.append(Place.of(_located(row, basins.crs), utc_offset))
    return places


def fetch_outlines(
    settings: FetchSettings,
    basins: BasinSettings,
    stations: Mapping[GaugeId, Station],
    tiles: Tiles | None,
    fetching: Fetching,
) -> list[Place]:
    """Write the table of the gauges and outlets, and an outline for each of them that lacks one."""
    gauges = {gauge.id: gauge for gauge in settings.gauge_ids}
    rows = listed_rows(settings, stations, fetching.findings)
    fetching.write(fetching.folder / STATIONS, _table(rows, gauges))
    tally, places = fetching.start("Agency or DEM", "outline", (fetching.folder / OUTLINES).parent), []
    for row in tracked(rows, "Outlines", len(rows), brief=True):
        path, gauge = fetching.folder / OUTLINES.format(basin=row.id), gauges.get(row.id)
        with fetching.findings.collecting(row.id):
            outline = kept = _kept_outline(row, path)
            if kept is None:
                outline, origin = row.shape, "given"
                if outline is None and gauge and not fetching.dry_run:
                    outline, origin = _from_agency(row, gauge, stations[gauge], fetching), gauge.agency
                if outline is None:
                    outline, origin = _delineated(row, basins, tiles, fetching), "delineated"
                fetching.write(path, _geojson(row, outline, origin))
            tally.count(kept is None)
            offset = stations[gauge].utc_offset if gauge else settings.utc_offset
            places.append(Place.of(replace(row, shape=outline), offset))
    return places


def _located(row: BasinRow, crs: str | None) -> BasinRow:
    """Give a row's outlet as ``lon`` and ``lat``, and leave it a shape only if that is an outline."""
    position = row.position(crs)
    if position is None and not row.outlined:
        raise InputError("its outlet has no position; give lon and lat, or easting and northing with `crs`")
    if row.figures.get("area_km2", 1) <= 0:
        raise InputError("its area is not above zero; correct it, or leave it out")
    figures = row.figures | dict(zip(("lon", "lat"), position or (), strict=False))
    return replace(row, shape=row.shape if row.outlined else None, figures=figures)


def listed_rows(
    settings: FetchSettings, stations: Mapping[GaugeId, Station], findings: Findings
) -> list[BasinRow]:
    """List the gauges and the outlets. What an outlet gives corrects the gauge of its id."""
    report, rows = Findings(), []
    outlets = {row.id: row for row in read_rows(settings.outlets, report)} if settings.outlets else {}
    for gauge in settings.gauge_ids:
        row = outlets.pop(gauge.id, BasinRow(gauge.id))
        if station := stations.get(gauge):
            figures = {} if row.shape or "x" in row.figures else {"lon": station.lon, "lat": station.lat}
            figures |= {"area_km2": station.area_km2} if station.area_km2 else {}
            rows.append(replace(row, name=row.name or station.name, figures=figures | row.figures))
    located, stems = [], file_stems([*(gauge.id for gauge in settings.gauge_ids), *outlets])
    for row in (*rows, *outlets.values()):
        with report.collecting(row.id):
            if stems[row.id] != row.id:
                raise InputError("its id cannot name a file of its own; use letters, digits, - and _")
            located.append(_located(row, settings.outlets.crs if settings.outlets else None))
    # A table that lacked some outlets would be taken for the whole.
    report.raise_errors()
    findings.add(*report.items)
    return sorted(located, key=lambda row: row.id)


def _table(rows: list[BasinRow], gauges: Mapping[str, GaugeId]) -> bytes:
    credits = [known(gauges[row.id].agency) if row.id in gauges else None for row in rows]
    columns = {
        **{key: [getattr(row, key) for row in rows] for key in ("id", "name", "group", "downstream")},
        **{key: [row.figures.get(key, math.nan) for row in rows] for key in _FIGURES},
        "agency": [credit and credit.name for credit in credits],
        "license": [credit and credit.license for credit in credits],
    }
    return csv_bytes(pd.DataFrame(columns), "%.9g")


def _made_for(row: BasinRow) -> str:
    """Name all that a basin's outline follows from."""
    given = [*map(row.figures.get, _FIGURES), row.shape and row.shape.wkb_hex]
    return hashlib.sha256(json.dumps(given).encode()).hexdigest()[:16]


def _geojson(row: BasinRow, outline: shapely.Geometry | None, origin: str) -> bytes:
    properties = {"origin": origin, "made_for": _made_for(row)}
    feature = {"type": "Feature", "properties": properties, "geometry": outline and outline.__geo_interface__}
    return json.dumps({"type": "FeatureCollection", "features": [feature]}).encode()


def _kept_outline(row: BasinRow, path: Path) -> shapely.Geometry | None:
    """Read a basin's outline, unless it was made for another outlet. One that a user put here stays."""
    if not path.exists():
        return None
    features = read_vector(str(path))
    if "made_for" in features and (features["made_for"] != _made_for(row)).any():
        return None
    if not (outline := features.union_all()).area:
        raise InputError(f"{path.name} holds no polygon; remove it")
    return outline


def _from_agency(
    row: BasinRow, gauge: GaugeId, station: Station, fetching: Fetching
) -> shapely.Geometry | None:
    """Get the agency's outline, if it has one of the reported area."""
    reported = row.figures.get("area_km2")
    try:
        with understood(known(gauge.agency).name):
            outline = AGENCIES[gauge.agency](fetching.web).outline(station)
    except Unavailable as fault:
        # The service fails for some stations every time, which must not hold up the other basins.
        remedy = f"to ask again, remove {OUTLINES.format(basin=row.id)}"
        fetching.findings.note(f"no outline came ({fault}), so the basin is delineated; {remedy}", row.id)
        return None
    if outline and reported and not 1 / AREA_RATIO <= area_km2(outline) / reported <= AREA_RATIO:
        areas = f"{area_km2(outline):.4g} km2, and not the reported {reported:g}"
        fetching.findings.note(f"the agency's outline has {areas}, so the basin is delineated", row.id)
        return None
    return outline


def _delineated(
    row: BasinRow, basins: BasinSettings, tiles: Tiles | None, fetching: Fetching
) -> shapely.Geometry | None:
    """Delineate a basin on the fetched DEM, or else the recipe's own. A dry run only counts the tiles."""
    if tiles is None:
        findings = Findings()
        outlined = delineate_rows([row], basins, findings)
        fetching.findings.add(*findings.notes)
        if findings.errors:
            raise InputError(findings.errors[0].message)
        return outlined[0].shape
    row, reported = _located(row, basins.crs), row.figures.get("area_km2")
    if reported is None:
        unchecked = "no area is reported, so nothing shows that its outline is of the right river; look at it"
        fetching.findings.note(unchecked, row.id)

    def tiles_of(window: shapely.Geometry) -> list[str]:
        if window.bounds[3] - window.bounds[1] > _TALLEST_DEG or (reported or 0) > LARGEST_KM2:
            raise InputError(f"it is too large to delineate (the limit is {LARGEST_KM2:,} km2)")
        if not (paths := tiles.fetch([window])):
            raise InputError("it lies in the open sea; check the order and the signs of lon and lat")
        # The first tile sets the grid, and cells are wider from 50 degrees on. On a finer grid they would
        # make terraces, which lead water along a slope instead of down it.
        return sorted(map(str, paths), reverse=True)

    position = row.figures["lon"], row.figures["lat"]
    with naming("delineating", ". `fetch.outlets` can give it another position or area, or an outline"):
        if fetching.dry_run:
            tiles_of(next(windows_around(position, reported, basins.snap_m)))
            return None
        return delineate_growing(row, tiles_of, basins.snap_m, _MOST_CELLS, fetching.findings).shape
