"""The invented land: basins, relief and ice."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import rasterio
import rasterio.features
import shapely

from reconstruct.core.seeds import generator

#: The first and last year of the weather.
YEARS = (1901, 2019)
PLAIN_M = 500.0
ICE_ABOVE_M = 3900.0
DEM_STEP_DEG = 1 / 120
GRID_STEP_DEG = 0.5
KM_PER_DEG = 111.2

_HARMONICS = np.arange(2, 9)


@dataclass(frozen=True)
class Valley:
    """One basin: a bowl with an uneven rim, open at its outlet.

    Attributes
    ----------
    heading : float
        The direction from the centre to the outlet, in radians anticlockwise from east.
    years : tuple of int
        The first and last year of its gauge, which reports monthly means if `monthly`.
    """

    id: str
    name: str
    system: str
    lon: float
    lat: float
    radius_km: float
    heading: float
    outlet_m: float
    summit_m: float
    years: tuple[int, int]
    monthly: bool = False

    def rim_km(self, angle: np.ndarray) -> np.ndarray:
        """Return the distance from the centre to the divide, by angle from the outlet."""
        phase = generator(0, self.id, "rim").uniform(0, 2 * np.pi, len(_HARMONICS))
        ripples = (0.14 / k * np.cos(k * angle + shift) for k, shift in zip(_HARMONICS, phase, strict=True))
        return self.radius_km * (0.8 + 0.14 * np.cos(2 * angle) + sum(ripples))

    def _place(self, angle: np.ndarray, share: float = 1.0) -> np.ndarray:
        offset = share * self.rim_km(angle) * np.exp(1j * (angle + self.heading)) / KM_PER_DEG
        lon = self.lon + offset.real / np.cos(np.radians(self.lat))
        return np.column_stack([lon, self.lat + offset.imag]).round(4)

    @property
    def outline(self) -> shapely.Polygon:
        return shapely.Polygon(self._place(np.linspace(0, 2 * np.pi, 48, endpoint=False)))

    @property
    def outlet(self) -> tuple[float, float]:
        """The gauge's longitude and latitude."""
        lon, lat = self._place(np.zeros(1), 0.98)[0].tolist()
        return lon, lat

    @property
    def area_km2(self) -> float:
        return self.outline.area * KM_PER_DEG**2 * np.cos(np.radians(self.lat))

    def relief(self, lon: np.ndarray, lat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the elevation in metres in and around this valley, and whether each place is in it."""
        east = (lon - self.lon) * np.cos(np.radians(self.lat))
        place = (east + 1j * (lat - self.lat)) * KM_PER_DEG * np.exp(-1j * self.heading)
        angle = np.angle(place)
        outward = np.abs(place) / self.rim_km(angle)
        within = np.minimum(outward, 1)
        upstream = np.abs(within * np.exp(1j * angle) - 1) / 2
        spurs = 0.2 * within * (1 - within) * np.cos(9 * angle)
        rise = upstream * (0.55 + 0.45 * within**2 + spurs)
        inner = self.outlet_m + (self.summit_m - self.outlet_m) * rise
        return PLAIN_M + (inner - PLAIN_M) * np.exp(-2.5 * (outward - within)), outward <= 1


@dataclass(frozen=True)
class Headwater:
    """The upper part of a `valley`: a basin nested in it, which has no gauge."""

    id: str
    name: str
    valley: Valley

    @property
    def system(self) -> str:
        return self.valley.system

    @property
    def outlet(self) -> tuple[float, float]:
        """The centre of the valley."""
        return self.valley.lon, self.valley.lat

    @property
    def outline(self) -> shapely.Polygon:
        """The third of the valley that lies farthest from its gauge."""
        rim = self.valley.outline.exterior.coords
        return shapely.Polygon([self.outlet, *rim[len(rim) // 3 : 2 * len(rim) // 3 + 1]])


@dataclass(frozen=True)
class Region:
    """Valleys inside `bounds` (west, south, east, north; WGS84), whose weather is cut into files by years."""

    bounds: tuple[float, float, float, float]
    valleys: tuple[Valley, ...]
    years_per_file: int
    years: tuple[int, int] = YEARS

    def centres(self, step: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the longitudes, eastwards, and latitudes, southwards, of a grid's cells."""
        west, south, east, north = self.bounds
        return np.arange(west + step / 2, east, step), np.arange(north - step / 2, south, -step)

    @property
    def transform(self) -> rasterio.Affine:
        """The place of the DEM's cells."""
        return rasterio.Affine(DEM_STEP_DEG, 0, self.bounds[0], 0, -DEM_STEP_DEG, self.bounds[3])

    @cached_property
    def terrain(self) -> tuple[np.ndarray, np.ndarray]:
        """Each DEM cell's elevation in metres, and the index of its valley or -1."""
        lon, lat = self.centres(DEM_STEP_DEG)
        elevation, owner = np.full((len(lat), len(lon)), PLAIN_M), np.full((len(lat), len(lon)), -1)
        for index, valley in enumerate(self.valleys):
            reach = 4 * valley.radius_km / KM_PER_DEG
            near = np.ix_(np.abs(lat - valley.lat) < reach, np.abs(lon - valley.lon) < 1.4 * reach)
            height, inside = valley.relief(lon[near[1]], lat[near[0]])
            # A neighbour's outer slope ends at this valley's divide.
            higher = inside | ((owner[near] < 0) & (height > elevation[near]))
            elevation[near] = np.where(higher, height, elevation[near])
            owner[near] = np.where(inside, index, owner[near])
        return elevation.round(), owner

    @property
    def grid_elevation_m(self) -> np.ndarray:
        """The mean elevation of each weather cell."""
        cells = round(GRID_STEP_DEG / DEM_STEP_DEG)
        elevation = self.terrain[0]
        return elevation.reshape(elevation.shape[0] // cells, cells, -1, cells).mean(axis=(1, 3))

    def glaciers(self) -> list[shapely.Polygon]:
        """Outline the ice, which covers all the high ground."""
        ice = self.terrain[0] > ICE_ABOVE_M
        outlines = rasterio.features.shapes(ice.astype(np.uint8), ice, transform=self.transform)
        return [shapely.geometry.shape(outline) for outline, _ in outlines]

    def write_raster(self, path: Path, values: np.ndarray) -> None:
        """Save values on the DEM's cells as a GeoTIFF."""
        size = {"height": values.shape[0], "width": values.shape[1], "count": 1, "dtype": values.dtype}
        place = {"crs": "EPSG:4326", "transform": self.transform}
        with rasterio.open(path, "w", compress="deflate", **size, **place) as file:
            file.write(values, 1)
            file.update_tags(comment="Invented data")


EXAMPLE = Region(
    bounds=(77.0, 41.5, 79.0, 43.0),
    valleys=(
        Valley("N1", "Larch River", "North", 77.42, 42.52, 24, 1.9, 1100, 4700, (1996, 2019)),
        Valley("N2", "Icefall River", "North", 77.98, 42.46, 19, 1.5, 1700, 5300, (2000, 2019)),
        Valley("N3", "Meadow Creek", "North", 78.52, 42.55, 21, 1.0, 800, 3100, (2000, 2015)),
        Valley("S1", "Marmot River", "South", 77.66, 42.02, 26, 4.3, 1300, 4500, (1975, 1994), monthly=True),
        Valley("S2", "Juniper Creek", "South", 78.32, 42.06, 22, 5.2, 900, 3700, (2004, 2019)),
    ),
    years_per_file=60,
)
HEADWATERS = (Headwater("N4", "Upper Meadow Creek", EXAMPLE.valleys[2]),)
