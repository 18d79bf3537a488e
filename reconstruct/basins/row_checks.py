"""The faults that a basin's row can have. Each is looked for whatever the others, and NaN passes them all."""

import math
from collections.abc import Iterator
from itertools import pairwise

from reconstruct.basins.rows import BasinRow
from reconstruct.basins.settings import BasinSettings
from reconstruct.core.errors import Findings, InputError
from reconstruct.io.gauge_checks import check_areas
from reconstruct.io.messages import file_name
from reconstruct.io.shapes import LAND_M

_LARGEST_BASIN_KM2 = 8e6


def check_row(row: BasinRow, findings: Findings, settings: BasinSettings) -> None:
    """Add every fault of a row to `findings`."""
    file, reported = file_name(settings.file), row.figures.get("area_km2")
    faults = [*_position_faults(row, settings), *_ice_faults(row, settings)]
    faults += [] if settings.dem else _relief_faults(row)
    if reported is None:
        faults += [] if row.outlined or settings.dem else [_lacks("area_km2")]
    elif reported <= 0 or reported >= _LARGEST_BASIN_KM2:
        faults.append(f"its area of {reported:g} km2 is impossible; give it in square kilometres")
    elif row.outlined and not math.isnan(reported):
        with findings.collecting(row.id):
            check_areas(row.outline_km2, reported, file, row.id, findings)
    for fault in faults:
        findings.error(f"{file}: {fault}", row.id)


def _lacks(what: str) -> str:
    return f"it has neither a polygon nor {what}; add that, or a `dem` to delineate on"


def _position_faults(row: BasinRow, settings: BasinSettings) -> Iterator[str]:
    # Eastings and northings may be in the CRS of the DEM, which is yet to be opened.
    if row.outlined or (settings.dem and not {"lon", "lat"} <= row.figures.keys()):
        return
    try:
        if row.position(settings.crs) is None:
            yield _lacks("lat and lon")
    except InputError as fault:
        yield str(fault)


def _relief_faults(row: BasinRow) -> Iterator[str]:
    mean_m = row.figures.get("elevation_m", math.nan)
    heights = [height for _, height in sorted(row.percentiles.items()) if not math.isnan(height)]
    if any(height <= LAND_M[0] or height >= LAND_M[1] for height in (*heights, mean_m)):
        yield "its elevations are not those of land; give them in metres"
    if any(lower > upper for lower, upper in pairwise(heights)):
        yield "its elevation percentiles fall; the 0th or minimum is the lowest ground, and the 100th the top"
    elif mean_m < row.percentiles.get(0, -math.inf) or mean_m > row.percentiles.get(100, math.inf):
        yield f"its mean elevation of {mean_m:g} m lies outside its hypsometry; correct one of them"


def _ice_faults(row: BasinRow, settings: BasinSettings) -> Iterator[str]:
    glaciers, fraction = settings.glaciers, row.figures.get("glacier_frac", 0)
    if (fraction < 0 or fraction > 1) and (not glaciers or glaciers.per_basin):
        yield f"its glacier_frac is {fraction:g}; give a fraction, not a percentage"
    year = row.figures.get("glacier_year")
    if year and (year < 1700 or year > 2200) and not (glaciers and glaciers.year):
        yield f"its glacier_year is {year:g}; give a year with four digits"
