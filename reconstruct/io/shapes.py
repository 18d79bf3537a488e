"""Measuring shapes on the Earth, and moving them between coordinate systems.

A shape across the 180th meridian is kept in one piece, with longitudes that run on past 180.
"""

from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

if TYPE_CHECKING:
    from pyproj import Transformer

WGS84 = "EPSG:4326"
KM_PER_DEGREE = 111.195
#: The heights between which all the Earth's land lies.
LAND_M = (-500.0, 9000.0)

#: West, south, east and north.
Bounds = tuple[float, float, float, float]

_EQUAL_AREA = "+proj=cea +datum=WGS84 +over"


def describe_bounds(bounds: Bounds) -> str:
    """Write an extent for a message.

    >>> describe_bounds((60, 40, 70.25, 45))
    '60 to 70.25 E, 40 to 45 N'
    """
    west, south, east, north = (round(float(edge), 2) for edge in bounds)
    return f"{west:g} to {east:g} E, {south:g} to {north:g} N"


@lru_cache(maxsize=64)
def transformer(source: Any, target: Any) -> "Transformer":
    """Return the transformation between two coordinate systems, with x or longitude first."""
    from pyproj import Transformer

    return Transformer.from_crs(source, target, always_xy=True)


def reproject(shapes: Any, source: Any, target: Any) -> Any:
    """Move shapes from one coordinate system to another."""
    return shapely.transform(shapes, transformer(source, target).transform, interleaved=False)


def turns(lon: Any, near: Any) -> Any:
    """Give the whole turns, in degrees, that bring longitudes nearest to another."""
    return 360.0 * np.round((near - lon) / 360.0)


def turned(shapes: Any, degrees: float) -> Any:
    """Add degrees to the longitudes of shapes."""
    return shapely.transform(shapes, lambda lon, lat: (lon + degrees, lat), interleaved=False)


def near_longitude(shapes: Any, near: float) -> Any:
    """Write each longitude of some shapes within half a turn of another."""
    return shapely.transform(shapes, lambda lon, lat: (lon + turns(lon, near), lat), interleaved=False)


def in_one_piece(shapes: Any) -> np.ndarray:
    """Give valid WGS84 shapes that begin between -180 and 180, and are not torn where longitudes end.

    >>> halves = shapely.MultiPolygon([shapely.box(179, 0, 180, 1), shapely.box(-180, 0, -178, 1)])
    >>> in_one_piece([halves])[0].equals(shapely.box(179, 0, 182, 1))
    True
    """
    shapes = np.array(shapes, object)
    west, _, east, _ = shapely.bounds(shapes).T
    for index in np.flatnonzero(east - west > 180):
        whole = near_longitude(shapes[index], east[index])
        left, _, right, _ = whole.bounds
        # No basin is as wide, so any other shape truly runs round the Earth.
        if 0 < right - left < 120:
            shapes[index], west[index] = whole, left
    for beyond, degrees in ((west >= 180, -360), (west < -180, 360)):
        shapes[beyond] = turned(shapes[beyond], degrees)
    broken = ~shapely.is_valid(shapes) & ~shapely.is_missing(shapes)
    shapes[broken] = shapely.make_valid(shapes[broken], method="structure", keep_collapsed=False)
    return shapes


def bounds_in_degrees(bounds: Bounds, crs: Any) -> Bounds:
    """Bring the bounds of something in a CRS to WGS84, with east beyond west."""
    west, south, east, north = transformer(crs, WGS84).transform_bounds(*bounds)
    return west, south, east + 360 * (east < west), north


def polygons_of(shape: shapely.Geometry) -> shapely.MultiPolygon:
    """Drop the lines and points that clipping leaves behind."""
    parts = shapely.get_parts(shapely.get_parts(shape))
    return shapely.MultiPolygon([part for part in parts if isinstance(part, shapely.Polygon) and part.area])


def area_km2(shapes: Any) -> Any:
    """Measure one WGS84 shape, or an array of them, on the ellipsoid and less their holes.

    >>> round(area_km2(shapely.box(0, 60, 1, 61)))
    6123
    """
    areas = shapely.area(reproject(shapely.segmentize(shapes, 0.01), WGS84, _EQUAL_AREA)) / 1e6
    return areas if np.ndim(areas) else float(areas)
