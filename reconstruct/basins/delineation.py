"""Basin outlines from outlets and a DEM, by D8 flow directions on the depression-filled surface."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from rasterio import features

from reconstruct.basins.rows import Row, read_rows
from reconstruct.basins.settings import BasinSettings
from reconstruct.core.errors import Findings, InputError
from reconstruct.io.dem import Raster, read_dem, tiles_of
from reconstruct.io.sheets import naming, short_name
from reconstruct.io.vectors import WGS84, area_km2, reproject

if TYPE_CHECKING:
    import geopandas as gpd

#: The delineated area may differ from the reported one by this factor.
MAX_AREA_RATIO = 1.25
#: In snapping, a move by the whole radius weighs as much as this relative error in area.
DISTANCE_WEIGHT = 0.1
#: Without a reported area, an outlet moves no further than this, or one cell, to find its river.
BLIND_SNAP_M = 150.0

_KM_PER_DEGREE = 111.2
_RIM_CELLS = 2


@dataclass(frozen=True, eq=False)
class _Drainage:
    raster: Raster
    flow: Any
    upstream_km2: np.ndarray


def delineate(
    outlets: str | Path, dem: str | Path, *, findings: Findings | None = None, **settings: Any
) -> "gpd.GeoDataFrame":
    """Delineate the basin above each outlet.

    Parameters
    ----------
    outlets
        Points, or a table with ids and either ``lon`` and ``lat`` or ``easting`` and ``northing``. An
        ``area_km2`` steers each outlet to the river of that size.
    dem
        A raster, or a glob of tiles.
    findings
        Takes the notes, and the faults by basin. Without it, faults are raised.
    **settings
        Other keys of a recipe's ``basins``, such as ``id``, ``crs`` and ``snap_m``.

    Returns
    -------
    geopandas.GeoDataFrame
        In WGS84: ``basin``, ``name``, ``group``, the outline's ``area_km2``, ``reported_km2``, the snapped
        ``lon`` and ``lat``, ``moved_m``, and ``nested_in``: the next basin downstream, or empty text.
    """
    import geopandas as gpd

    report = findings if findings is not None else Findings()
    section = BasinSettings.model_validate({"file": outlets, "dem": dem, **settings})
    rows = delineate_rows(read_rows(section, report), section, report)
    if findings is None:
        report.raise_errors()
    parents = nesting({row.id: row.shape for row in rows})
    columns = {
        "basin": [row.id for row in rows],
        "name": [row.name for row in rows],
        "group": [row.group for row in rows],
        "area_km2": [area_km2(row.shape) for row in rows],
        "reported_km2": [row.figures.get("area_km2", math.nan) for row in rows],
        **{name: [row.figures[name] for row in rows] for name in ("lon", "lat", "moved_m")},
        "nested_in": [parents.get(row.id, "") for row in rows],
    }
    return gpd.GeoDataFrame(columns, geometry=[row.shape for row in rows], crs=WGS84)


def nesting(outlines: dict[str, Any]) -> dict[str, str]:
    """Map each nested basin to the smallest one that holds nine tenths of it.

    >>> nesting({"upper": shapely.box(0, 0, 1, 1), "lower": shapely.box(0, 0, 2, 1)})
    {'upper': 'lower'}
    """
    ids = sorted(outlines, key=lambda basin: (outlines[basin].area, basin))
    tree = shapely.STRtree([outlines[basin] for basin in ids])
    parents = {}
    for position, basin in enumerate(ids):
        shape = outlines[basin]
        larger = (ids[other] for other in np.sort(tree.query(shape)) if other > position)
        if parent := next(
            (o for o in larger if shape.intersection(outlines[o]).area > 0.9 * shape.area), None
        ):
            parents[basin] = parent
    return parents


def delineate_rows(rows: list[Row], settings: BasinSettings, findings: Findings) -> list[Row]:
    """Give each outlet its outline and snapped position. No basin's result depends on the others."""
    if settings.dem is None:
        raise InputError("outlets need a `dem` to be delineated on; add one")
    settings.dem.paths()
    done: list[Row] = []
    latest: list[_Drainage] = []
    for row in rows:
        with findings.collecting(row.id):
            done.append(_delineated(row, settings.dem.paths(row.id), settings, latest))
    for basin, parent in nesting({row.id: row.shape for row in done}).items():
        findings.note(f"it is nested in basin {parent}", basin)
    return done


def _delineated(row: Row, paths: list[str], settings: BasinSettings, latest: list[_Drainage]) -> Row:
    tiles = tiles_of(paths)
    with naming(short_name(settings.file)):
        outlet = row.position(settings.crs or (None if tiles[0].crs.is_geographic else tiles[0].crs))
        if outlet is None:
            raise InputError("its outlet has no position; give lon and lat, or easting and northing")
        reported = row.figures.get("area_km2")
        if reported is not None and reported <= 0:
            raise InputError(f"its area of {reported:g} km2 is impossible; correct it, or leave it empty")
    lon, lat = outlet
    extent = shapely.union_all([shapely.box(*tile.bounds) for tile in tiles])
    if not extent.intersects(shapely.Point(outlet)):
        raise InputError(
            f"its outlet at longitude {lon:.3f}, latitude {lat:.3f} is off the DEM; check the order of the "
            "coordinates and `crs`, or add the tiles"
        )
    # The window grows until it holds the whole basin, so that a continent of tiles is never read.
    reach = (2 * math.sqrt(reported or 400) + settings.snap_m / 1000) / _KM_PER_DEGREE
    while True:
        wide = reach / math.cos(math.radians(lat))
        window = shapely.box(lon - wide, lat - reach, lon + wide, lat + reach)
        drainage = _drainage(read_dem(paths, window.intersection(extent.envelope).bounds), latest)
        cell, moved_m = _snap(drainage, outlet, reported, settings.snap_m)
        inside = drainage.flow.basins(idxs=np.array([cell])) > 0
        at_rim = inside.sum() > inside[_RIM_CELLS:-_RIM_CELLS, _RIM_CELLS:-_RIM_CELLS].sum()
        found = float(drainage.upstream_km2.flat[cell])
        agrees = reported is None or max(found / reported, reported / found) <= MAX_AREA_RATIO
        if (
            (agrees and not at_rim)
            or window.covers(extent)
            or (not at_rim and reported and reach > 8 * math.sqrt(reported) / _KM_PER_DEGREE)
        ):
            break
        reach *= 2
    if not agrees:
        raise InputError(
            f"no river within {settings.snap_m:g} m of its outlet drains the reported {reported:g} km2 (the best "
            f"has {found:.4g}); check the position and the area, raise `snap_m`, or extend the DEM"
        )
    if reported is None and at_rim and _is_cut(inside):
        raise InputError("it runs off the edge of the DEM; add the missing tiles, or give its area_km2")
    raster = drainage.raster
    pieces = features.shapes(inside.view(np.uint8), mask=inside, transform=raster.transform)
    outline = shapely.union_all([shapely.geometry.shape(piece) for piece, _ in pieces])
    line, column = np.unravel_index(cell, inside.shape)
    snapped = reproject(shapely.Point(raster.transform * (column + 0.5, line + 0.5)), raster.crs, WGS84)
    figures = row.figures | {"lon": snapped.x, "lat": snapped.y, "moved_m": moved_m}
    return replace(row, shape=reproject(outline, raster.crs, WGS84), figures=figures)


def _is_cut(inside: np.ndarray) -> bool:
    """Tell a basin that the raster's edge cuts through from one that only touches it."""
    rim = inside.sum() - inside[_RIM_CELLS:-_RIM_CELLS, _RIM_CELLS:-_RIM_CELLS].sum()
    return bool(rim > 0.2 * math.sqrt(inside.sum()))


def _drainage(raster: Raster, latest: list[_Drainage]) -> _Drainage:
    """Route water over a window, unless it is the one that was routed last."""
    import pyflwdir

    if not (
        latest
        and latest[0].raster.transform == raster.transform
        and np.array_equal(latest[0].raster.values, raster.values, equal_nan=True)
    ):
        if np.isnan(raster.values).all():
            raise InputError("the DEM has no heights around its outlet; add the missing tiles")
        flow = pyflwdir.from_dem(
            np.nan_to_num(raster.values, nan=-9999),
            nodata=-9999,
            transform=raster.transform,
            latlon=raster.crs.is_geographic,
        )
        upstream = np.where(np.isnan(raster.values), 0, flow.accuflux(raster.cell_areas_m2() / 1e6))
        latest[:] = [_Drainage(raster, flow, upstream)]
    return latest[0]


def _snap(
    drainage: _Drainage, outlet: tuple[float, float], reported: float | None, snap_m: float
) -> tuple[int, float]:
    """Choose the outlet's cell. Returns its flat index, and its distance in metres."""
    lon, lat = drainage.raster.lon_lat()
    metres = (
        1000
        * _KM_PER_DEGREE
        * np.hypot((lon - outlet[0]) * math.cos(math.radians(outlet[1])), lat - outlet[1])
    )
    cell_m = math.sqrt(drainage.raster.cell_areas_m2().flat[metres.argmin()])
    radius = max(snap_m if reported else min(snap_m, BLIND_SNAP_M), 1.5 * cell_m)
    near = np.flatnonzero((metres <= radius) & (drainage.upstream_km2 > 0))
    if not len(near):
        raise InputError("the DEM has no heights at its outlet; check the position, or add the missing tiles")
    upstream, distance = drainage.upstream_km2.flat[near], metres.flat[near]
    if reported:
        best = np.argmin(np.abs(np.log(upstream / reported)) + DISTANCE_WEIGHT * distance / radius)
    else:
        best = np.argmin(np.where(upstream >= 0.5 * upstream.max(), distance, np.inf))
    return int(near[best]), float(distance[best])
