"""Distances on the Earth."""

import numpy as np
from numpy.typing import ArrayLike

EARTH_RADIUS_KM = 6371.0


def great_circle_km(lat: float, lon: float, lats: ArrayLike, lons: ArrayLike) -> np.ndarray:
    """Return the distance from one point to each of many, all in degrees.

    >>> great_circle_km(0, 179.5, [0, 90], [-179.5, 0]).round()
    array([  111., 10008.])
    """
    here, north, east = np.radians(lat), np.radians(lats), np.radians(np.subtract(lons, lon))
    haversine = np.sin((north - here) / 2) ** 2 + np.cos(north) * np.cos(here) * np.sin(east / 2) ** 2
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(np.minimum(haversine, 1)))
