"""Measuring shapes on the Earth, and moving them between coordinate systems."""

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
