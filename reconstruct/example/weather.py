"""The invented weather: eight daily variables on a half-degree grid, in a reanalysis's units."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
import xarray as xr
from scipy.signal import lfilter

from reconstruct.core.seeds import generator
from reconstruct.example.region import GRID_STEP_DEG, Region

_TITLE = "Invented weather; not a measurement or a reanalysis"
_WAVES = 12


def red_noise(rng: np.random.Generator, memory: float, *shape: int) -> np.ndarray:
    """Draw AR(1) series of unit variance, along the first axis."""
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.standard_normal(shape), axis=0)


def gridded(fields: Mapping[str, tuple], time: object, lat: np.ndarray, lon: np.ndarray) -> xr.Dataset:
    """Lay out each variable's (time, lat, lon) values and its units."""
    dims = "time", "lat", "lon"
    axes = {"lat": ("lat", lat, {"units": "degrees_north"}), "lon": ("lon", lon, {"units": "degrees_east"})}
    variables = {name: (dims, values, {"units": units}) for name, (values, units) in fields.items()}
    return xr.Dataset(variables, {"time": time, **axes})


def weather(region: Region) -> Iterator[xr.Dataset]:
    """Yield the region's weather, one file's years at a time. It warms by 1.6 degC, mostly after 1970."""
    lon, lat = region.centres(GRID_STEP_DEG)
    time = pd.date_range(f"{region.years[0]}-01-01", f"{region.years[1]}-12-31")
    rng = generator(0, "weather")
    east, north = rng.normal(0, 0.45, (2, _WAVES // 2, 1, 1))
    phase = east * lon + north * lat[:, None]
    # Each wave's sine and cosine together give every cell unit variance.
    waves = (np.concatenate([np.sin(phase), np.cos(phase)]) / np.sqrt(_WAVES / 2)).astype(np.float32)
    memories = {"storm": 0.55, "spell": 0.997, "warmth": 0.8, "wind": 0.4}
    series = [red_noise(generator(0, name), memory, len(time), _WAVES) for name, memory in memories.items()]
    height_km = (region.grid_elevation_m / 1000).astype(np.float32)

    for first in range(region.years[0], region.years[1] + 1, region.years_per_file):
        chosen = (time.year >= first) & (time.year < first + region.years_per_file)
        days = time[chosen]
        storm, spell, warmth, wind = (np.tensordot(noise[chosen].astype("f4"), waves, 1) for noise in series)
        day = days.day_of_year.to_numpy(np.float32)[:, None, None]
        year = days.year.to_numpy(np.float32)[:, None, None] + day / 366
        summer, spring, sun = (
            np.cos((day - peak) * np.float32(2 * np.pi / 365.25)) for peak in (200, 140, 172)
        )
        wet = np.maximum(storm + 0.15 * spell + 0.25 * spring - 0.35, 0)
        cloud = 1 / (1 + np.exp(-1.6 * storm))
        tas = 287.0 - 6.2 * height_km + 12 * summer + 2.8 * warmth - 0.7 * storm - 0.3 * spell
        tas += 1.6 * ((year - 1901) / 119) ** 3
        spread = 7 - 3.5 * cloud + summer
        fields = {
            "pr": (wet**1.5 * (4.5 + 1.2 * height_km) / 86400, "kg m-2 s-1"),
            "tas": (tas, "K"),
            "tasmin": (tas - spread, "K"),
            "tasmax": (tas + spread, "K"),
            "hurs": (38 + 48 * cloud - 7 * summer, "%"),
            "ps": (101325 * np.exp(-height_km / 8.3) - 350 * storm, "Pa"),
            "rsds": ((245 + 135 * sun) * (1 - 0.55 * cloud), "W m-2"),
            "sfcwind": (2.4 * np.exp(0.3 * wind + 0.1 * storm), "m s-1"),
        }
        yield gridded(fields, days, lat, lon).assign_attrs(title=_TITLE)
