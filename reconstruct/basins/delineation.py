"""Basin outlines from outlets and a DEM."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import shapely
from rasterio import features
from scipy import ndimage

from reconstruct.basins.drainage import Drainage, Outlet
from reconstruct.basins.network import nesting
from reconstruct.basins.rows import BasinRow, read_rows
from reconstruct.basins.settings import BasinSettings
from reconstruct.core.errors import Findings, InputError
from reconstruct.io.dem import Mosaic
from reconstruct.io.messages import file_name, in_words, naming, reporting
from reconstruct.io.shapes import KM_PER_DEGREE, WGS84, area_km2, in_one_piece, reproject, turns

if TYPE_CHECKING:
    import geopandas as gpd

#: The delineated area may differ from the reported one by this factor.
MAX_AREA_RATIO = 1.25
#: Without a reported area, this share of a basin may lack heights.
MAX_VOID_SHARE = 0.1

_RIM_CELLS = 2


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
        Takes the notes, and the faults by basin. Without it, faults are raised and notes logged.
    **settings
        Other keys of a recipe's ``basins``, such as ``id``, ``crs`` and ``snap_m``.

    Returns
    -------
    geopandas.GeoDataFrame
        In WGS84: ``basin``, ``name``, ``group``, the outline's ``area_km2``, ``reported_km2``, the snapped
        ``lon`` and ``lat``, ``moved_m``, and ``nested_in``: the next basin downstream, or empty text.

    Raises
    ------
    InputError
        If a setting or a file is wrong or, without `findings`, if an outlet is off the DEM or fits no river.
    """
    import geopandas as gpd

    with in_words():
        section = BasinSettings.model_validate({"file": outlets, "dem": dem, **settings})
    with reporting(findings) as report:
        rows = delineate_rows(read_rows(section, report), section, report)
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


def delineate_rows(rows: list[BasinRow], settings: BasinSettings, findings: Findings) -> list[BasinRow]:
    """Give each outlet its outline and snapped position. No basin's result depends on the others."""
    if settings.dem is None:
        raise InputError("outlets need a `dem` to be delineated on; add one")
    settings.dem.paths()
    dem, drainage, delineated = settings.dem.by_basin(Mosaic), None, []
    for row in rows:
        with findings.collecting(row.id):
            tiles, reported = dem(row.id), row.figures.get("area_km2")
            with naming(file_name(settings.file)):
                position = row.position(settings.crs or (None if tiles.crs.is_geographic else tiles.crs))
                if position is None:
                    raise InputError("its outlet has no position; give lon and lat, or easting and northing")
                if reported is not None and reported <= 0:
                    raise InputError(
                        f"its area of {reported:g} km2 is impossible; correct it, or leave it out"
                    )
            windows = zip(windows_around(position, reported, settings.snap_m), repeat(tiles))
            traced = _trace(position, reported, windows, settings.snap_m, drainage)
            drainage = traced.drainage
            _check(traced, reported, settings.snap_m, partial(findings.note, basin=row.id))
            delineated.append(_outlined(row, traced))
    return delineated


def delineate_growing(
    row: BasinRow,
    tiles_of: Callable[[shapely.Geometry], list[str]],
    snap_m: float,
    most_cells: int,
    findings: Findings,
) -> BasinRow:
    """Delineate an outlet at ``lon`` and ``lat`` on a DEM whose tiles are got as the basin needs them.

    A window of more than `most_cells` is thinned.
    """
    position, reported = (row.figures["lon"], row.figures["lat"]), row.figures.get("area_km2")
    windows = ((window, Mosaic(tiles_of(window))) for window in windows_around(position, reported, snap_m))
    traced = _trace(position, reported, windows, snap_m, most_cells=most_cells)
    _check(traced, reported, snap_m, partial(findings.note, basin=row.id))
    return _outlined(row, traced)


def windows_around(
    position: tuple[float, float], reported: float | None, snap_m: float
) -> Iterator[shapely.Geometry]:
    """Yield ever larger squares around an outlet. The first holds most basins of the `reported` km2."""
    (lon, lat), tall = position, (2 * math.sqrt(reported or 400) + snap_m / 1000) / KM_PER_DEGREE
    while True:
        wide = tall / math.cos(math.radians(lat))
        yield shapely.box(lon - wide, lat - tall, lon + wide, lat + tall)
        tall *= 2


class _Catchment(NamedTuple):
    """A snapped outlet on the flow network of a DEM's window, and a mask of the cells that drain to it."""

    dem: Mosaic
    drainage: Drainage
    outlet: Outlet
    inside: np.ndarray


def _trace(
    position: tuple[float, float],
    reported: float | None,
    windows: Iterator[tuple[shapely.Geometry, Mosaic]],
    snap_m: float,
    last: Drainage | None = None,
    most_cells: int | None = None,
) -> _Catchment:
    """Snap an outlet and mark its basin. `last` is the window that was routed last, which may serve again.

    The window grows until it holds the whole basin, so that a continent of tiles is never read.
    """
    grown = False
    while True:
        window, dem = next(windows)
        extent = dem.extent_around(position[0])
        if not extent.intersects(shapely.Point(position)):
            raise InputError(
                "its outlet at longitude {:.3f}, latitude {:.3f} is off the DEM; check the order of the "
                "coordinates and `crs`, or add the tiles".format(*position)
            )
        raster = dem.read_heights(window.intersection(extent.envelope).bounds, most_cells)
        if last is None or not last.raster.equals(raster):
            last = Drainage(raster)
        outlet = last.snap(position, reported, snap_m)
        inside = last.above(outlet)
        if window.covers(extent) or (not _on_rim(inside) and (_agrees(outlet, reported) or grown)):
            return _Catchment(dem, last, outlet, inside)
        grown = True


def _outlined(row: BasinRow, catchment: _Catchment) -> BasinRow:
    raster, outlet, inside = catchment.drainage.raster, catchment.outlet, catchment.inside
    pieces = features.shapes(inside.view(np.uint8), mask=inside, transform=raster.transform)
    outline = shapely.union_all([shapely.geometry.shape(piece) for piece, _ in pieces])
    line, column = np.unravel_index(outlet.cell, inside.shape)
    snapped = reproject(shapely.Point(raster.transform @ (column + 0.5, line + 0.5)), raster.crs, WGS84)
    figures = row.figures | {
        "lon": snapped.x + turns(snapped.x, 0),
        "lat": snapped.y,
        "moved_m": outlet.moved_m,
    }
    return replace(row, shape=in_one_piece([reproject(outline, raster.crs, WGS84)])[0], figures=figures)


def _check(catchment: _Catchment, reported: float | None, snap_m: float, note: Callable[[str], None]) -> None:
    """Refuse a basin that misses its reported area, and note the voids and hollows that shaped it."""
    dem, drainage, outlet, inside = catchment
    if not _agrees(outlet, reported):
        raise InputError(
            f"no river within {snap_m:g} m of its outlet drains the reported {reported:g} km2 (the best has "
            f"{outlet.area_km2:.4g}); check the position and area, raise `snap_m`, or extend the DEM"
        )
    if reported is None:
        _check_divide(inside, drainage, dem, note)
    if voids := np.isnan(drainage.raster.values[inside]).sum():
        note(f"water is led across void cells of the DEM ({voids:,} in the basin)")
    for hollow in drainage.hollows:
        about = f"a hollow {hollow.depth_m:.0f} m deep that drains {hollow.catchment_km2:.3g} km2"
        if hollow is outlet.closed:
            note(f"{about} is left out as closed, which gives the reported area")
        elif not reported and inside.flat[hollow.cells[0]] and hollow.catchment_km2 > 0.02 * outlet.area_km2:
            note(f"{about} is taken to overflow; give area_km2 if it drains elsewhere")


def _check_divide(inside: np.ndarray, drainage: Drainage, dem: Mosaic, note: Callable[[str], None]) -> None:
    """Refuse a basin that the DEM may cut short, when no reported area vouches for it."""
    beyond = drainage.unknown & ndimage.maximum_filter(inside, 2 * _RIM_CELLS + 1)
    lon, lat = (degrees[beyond] for degrees in drainage.raster.lon_lat())
    # A divide may touch the edge of a DEM that was cut to fit, but does not run along it.
    longest = 0.2 * math.sqrt(inside.sum())
    extent = dem.extent_around(drainage.raster.bounds[0])
    if _on_rim(inside) + (~shapely.intersects_xy(extent, lon, lat)).sum() > longest:
        raise InputError("it runs off the edge of the DEM; add the missing tiles, or give its area_km2")
    if np.isnan(drainage.raster.values[inside]).mean() > MAX_VOID_SHARE:
        raise InputError(
            f"over {MAX_VOID_SHARE:.0%} of it is void in the DEM; fill that, or give its area_km2"
        )
    if beyond.sum() > longest:
        note("its divide runs along the DEM's nodata; give area_km2, unless the DEM was clipped to the basin")


def _agrees(outlet: Outlet, reported: float | None) -> bool:
    return reported is None or 1 / MAX_AREA_RATIO <= outlet.area_km2 / reported <= MAX_AREA_RATIO


def _on_rim(inside: np.ndarray) -> int:
    return int(inside.sum() - inside[_RIM_CELLS:-_RIM_CELLS, _RIM_CELLS:-_RIM_CELLS].sum())
