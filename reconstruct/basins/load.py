"""From the ``basins`` section of a recipe to `Basin` objects."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from reconstruct.basins.bands import NOMINAL_ELEVATION_M, band_index, build_bands
from reconstruct.basins.ice import IceReader
from reconstruct.basins.network import nesting
from reconstruct.basins.row_checks import check_row
from reconstruct.basins.rows import BasinRow, read_rows
from reconstruct.basins.settings import BasinSettings
from reconstruct.basins.tasks import Map, in_tasks
from reconstruct.basins.terrain import (
    Terrain,
    level_terrain,
    mosaics,
    terrain_from_dem,
    terrain_from_percentiles,
)
from reconstruct.core.basin import Basin, down_river
from reconstruct.core.errors import Finding, Findings, InputError
from reconstruct.io.messages import reporting

if TYPE_CHECKING:
    from reconstruct.io.dem import Mosaic


def load_basins(settings: BasinSettings, findings: Findings | None = None, map: Map = map) -> list[Basin]:
    """Load every basin with its bands and ice, in the order of the ids.

    Outlets without polygons are delineated if there is a DEM. Notes and faults go to `findings`, and
    a basin with a fault is left out. Without `findings`, faults are raised as one `InputError`, and
    notes are logged. `map` runs the tasks, if there are enough basins on a DEM to make several.
    """
    basins: list[Basin] = []
    with reporting(findings) as report, report.collecting():
        rows = read_rows(settings, report, partial(check_row, settings=settings))
        for files in filter(None, (settings.dem, settings.glaciers, settings.land_cover)):
            try:
                files.paths()
            except InputError as fault:
                report.error(str(fault))
                rows = []
        tasks = [(part, settings, len(rows) == 1) for part in (in_tasks(rows) if settings.dem else [rows])]
        outlets = {row.id for row in rows if settings.dem and not row.outlined}
        for loaded, more in map(_read_terrain, tasks) if len(tasks) != 1 else [_read_terrain(tasks[0])]:
            basins += loaded
            report.add(*more)
        basins = _linked(basins, {row.id: row.downstream for row in rows}, report)
        for basin in (basin for basin in basins if basin.id in outlets and basin.downstream):
            report.note(f"it is nested in basin {basin.downstream}", basin.id)
    return basins


def _linked(basins: list[Basin], stated: dict[str, str], findings: Findings) -> list[Basin]:
    """Give each basin the next one down the river: that which its row states, or else by the outlines."""
    areas = {basin.id: basin.area_km2 for basin in basins}
    links = nesting({basin.id: basin.geometry for basin in basins if basin.geometry is not None})
    links = {basin: below for basin, below in links.items() if basin not in down_river(below, stated)}
    for basin, area_km2 in areas.items():
        if (below := stated[basin]) in areas:
            links[basin] = below
            if areas[below] < 0.9 * area_km2:
                findings.note(f"basin {below} is said to lie downstream, but is smaller; check both", basin)
    return [replace(basin, downstream=links.get(basin.id, "")) for basin in basins]


def _read_terrain(task: tuple[Sequence[BasinRow], BasinSettings, bool]) -> tuple[list[Basin], list[Finding]]:
    """Make basins of some rows, given the settings and whether the recipe has a single basin."""
    rows, settings, alone = task
    basins, findings = [], Findings()
    if settings.dem and (outlets := [row for row in rows if not row.outlined]):
        from reconstruct.basins.delineation import delineate_rows

        delineated = delineate_rows(outlets, settings, findings)
        for row in delineated:
            check_row(row, findings, settings)
        rows = [row for row in rows if row.outlined] + delineated
    region = [row.shape.bounds for row in rows if row.outlined]
    ice = IceReader(settings.glaciers, region, alone, findings)
    dem = mosaics(settings.dem) if settings.dem else None
    for row in sorted(rows, key=lambda row: row.id):
        with findings.collecting(row.id):
            basins.append(_basin(row, settings, dem(row.id) if dem else None, ice, findings))
    return basins, findings.items


def _basin(
    row: BasinRow, settings: BasinSettings, dem: "Mosaic | None", ice: IceReader, findings: Findings
) -> Basin:
    outlet = row.position(settings.crs)
    area_km2 = row.outline_km2 if row.outlined else row.figures["area_km2"]
    row = row if row.outlined else replace(row, shape=None)
    lon, lat = outlet if outlet and not row.outlined else row.shape.centroid.coords[0]
    lon -= 360 * (lon > 180)
    if dem:
        terrain = terrain_from_dem(row.id, row.shape, area_km2, dem, findings)
    else:
        terrain = _tabled_terrain(row, findings)
    band = band_index(terrain.elevation_m, settings.band_m)
    bare = mapped_ice = np.zeros(len(band))
    if settings.land_cover:
        from reconstruct.basins.land_cover import cover_shares

        bare, mapped_ice = cover_shares(row.id, row.shape, terrain, settings.land_cover, findings)
    icy, glacier = ice.place(row, area_km2, terrain, band, mapped_ice * (settings.glaciers is None))
    # Ground that the land cover shows as ice, and the inventory does not, is bare.
    both = np.minimum(mapped_ice, icy)
    open_and_bare = np.clip((bare + mapped_ice - both) / np.maximum(1 - both, 1e-9), 0, 1)
    bands = build_bands(terrain, band, settings.band_m, icy, open_and_bare)
    return Basin(
        row.id, area_km2, lat, lon, bands, row.name, row.group, glacier, row.shape, outlet, row.attributes
    )


def _tabled_terrain(row: BasinRow, findings: Findings) -> Terrain:
    levels, mean_m = row.percentiles.keys(), row.figures.get("elevation_m")
    if levels and min(levels) <= 25 and max(levels) >= 75:
        return terrain_from_percentiles(row.percentiles, mean_m)
    if levels:
        findings.note("its relief is not used, since it lacks the low or the high ground; add both", row.id)
    if (mean_m := row.percentiles.get(50) if mean_m is None else mean_m) is None:
        findings.note(
            "its elevation is unknown, so temperature is used as given; add a `dem` or elevation_m", row.id
        )
    return level_terrain(NOMINAL_ELEVATION_M if mean_m is None else mean_m)
