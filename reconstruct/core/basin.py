"""What the models know about a basin: its bands, its ice, its forcing and its training record."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from reconstruct.core.periods import Observations
from reconstruct.core.records import Geometry

if TYPE_CHECKING:
    import xarray as xr

COVERS = ("vegetated", "bare", "glacier")
#: Aspects are relative to the sun: south of the equator, slopes that face north count as "south".
ASPECTS = ("north", "south", "east_west")

#: The rate at which forcing temperature is carried to each band's elevation.
LAPSE_DEGC_PER_M = -0.0065


@dataclass(frozen=True, eq=False)
class Bands:
    """Elevation bands from the lowest up, none of them empty.

    Attributes
    ----------
    elevation_m : (band,)
        Area-weighted mean elevation.
    edges_m : (band, 2)
        Lowest and highest elevation.
    unit_fraction : (band, cover, aspect)
        The share of the basin in each response unit, by `COVERS` and `ASPECTS`, in the glacier
        inventory's year. It sums to one. Unknown cover is vegetated; unknown aspect is east-west.
    """

    elevation_m: np.ndarray
    edges_m: np.ndarray
    unit_fraction: np.ndarray

    def __len__(self) -> int:
        return len(self.elevation_m)

    @property
    def fraction(self) -> np.ndarray:
        """The share of the basin in each band."""
        return self.unit_fraction.sum(axis=(1, 2))

    @property
    def glacier_fraction(self) -> np.ndarray:
        """The share of the basin that is ice in each band."""
        return self.unit_fraction[:, COVERS.index("glacier")].sum(axis=1)


@dataclass(frozen=True, eq=False)
class Glacier:
    """A basin's ice in its inventory's year, in thin elevation slices from the lowest up.

    Attributes
    ----------
    year : int or None
        The inventory's year, where it is known.
    elevation_m, fraction, band : (slice,)
        Each slice's mean elevation, its share of the basin, and the index of the band that holds it.
    water_mm : (slice,) or None
        Measured ice thickness as water equivalent.
    body_area_km2 : float
        The typical area of one glacier: the area-weighted mean over the outlines.
    other_areas_km2 : dict
        Ice area inside the basin in the years of other inventories.
    mass_balance_mm : dict
        Measured balance in mm of water, by the year in which the hydrological year ends.
    """

    year: int | None
    elevation_m: np.ndarray
    fraction: np.ndarray
    band: np.ndarray
    water_mm: np.ndarray | None
    body_area_km2: float
    other_areas_km2: dict[int, float] = field(default_factory=dict)
    mass_balance_mm: dict[int, float] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Basin:
    """One basin.

    `lat` and `lon` are the polygon's centroid or the table's position; `outlet` is the gauge's
    (lon, lat) where known; `geometry` is in WGS84. `attributes` are the only further numbers that
    models may use, NaN where missing. `group` is the river system, and `downstream` the id of the
    next basin down the river, if there is one.
    """

    id: str
    area_km2: float
    lat: float
    lon: float
    bands: Bands
    name: str = ""
    group: str = ""
    glacier: Glacier | None = None
    geometry: Geometry | None = None
    outlet: tuple[float, float] | None = None
    attributes: dict[str, float] = field(default_factory=dict)
    # Left out of hashes: it changes with the other basins, and no fit reads it.
    downstream: str = field(default="", compare=False)

    @property
    def elevation_m(self) -> float:
        """The mean elevation."""
        return float(self.bands.elevation_m @ self.bands.fraction)

    @property
    def m3s_per_mm_day(self) -> float:
        """The discharge, in m3/s, of one mm/day of runoff."""
        return self.area_km2 / 86.4


@dataclass(frozen=True, eq=False)
class Case:
    """All that fitting one basin may see.

    Attributes
    ----------
    forcing : xarray.Dataset
        float32 on a gap-free daily or monthly ``time``. ``pr`` and ``pet`` (mm/day) and ``tas``
        (degC, lapsed to the band) are (time, band). Every other variable is a (time,) basin mean
        and an input for the networks; only those with the attribute ``covariate`` may hold NaN.
    observed : Observations
        Runoff in mm/day, of the training period alone, on the forcing's axis.
    """

    basin: Basin
    forcing: "xr.Dataset"
    observed: Observations


def basin_mean(variable: "xr.DataArray", basin: Basin) -> np.ndarray:
    """Average a forcing variable over the basin's bands, giving (time,)."""
    values = variable.to_numpy()
    return (values * basin.bands.fraction.astype(values.dtype)).sum(axis=1) if values.ndim == 2 else values


def down_river(basin: str, downstream: Mapping[str, str]) -> list[str]:
    """List the basins below one, nearest first, given the next of each. A circle is followed once."""
    chain: list[str] = []
    while (basin := downstream.get(basin, "")) and basin not in chain:
        chain.append(basin)
    return chain


def next_among(basin: str, downstream: Mapping[str, str], kept: Container[str]) -> str:
    """Return the first basin below one that is among those `kept`, or empty text.

    >>> next_among("source", {"source": "middle", "middle": "mouth"}, {"source", "mouth"})
    'mouth'
    """
    return next((below for below in down_river(basin, downstream) if below in kept), "")
