"""The invented rivers.

Their flow shares no equation with this package's HBV, so that fitting them is a real task. Snow melts
by temperature and sunshine once its cold content is spent, and the soil and the river are the two
non-linear storages of GR4J (Perrin et al., 2003). The weather that they feel is not quite the grid's.
"""

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.core.seeds import generator
from reconstruct.example.region import GRID_STEP_DEG, ICE_ABOVE_M, Region, Valley

_ZONES = 16
_WARM_UP_YEARS = 4


def local_weather(region: Region, grid: xr.Dataset) -> xr.Dataset:
    """Pick, on (time, basin), the grid cell at the centre of each valley."""
    lon, lat = region.centres(GRID_STEP_DEG)
    cells = {
        "lon": xr.DataArray([np.abs(lon - valley.lon).argmin() for valley in region.valleys], dims="basin"),
        "lat": xr.DataArray([np.abs(lat - valley.lat).argmin() for valley in region.valleys], dims="basin"),
    }
    elevation = xr.DataArray(region.grid_elevation_m, dims=("lat", "lon"))
    return grid[["pr", "tas", "rsds"]].assign_coords(elevation=elevation).isel(cells)


def runoff(region: Region, local: xr.Dataset) -> pd.DataFrame:
    """Return each valley's true runoff in mm/day, from some years before the first gauge."""
    first_gauged = min(valley.years[0] for valley in region.valleys)
    local = local.sel(time=slice(str(first_gauged - _WARM_UP_YEARS), None))
    days, count = local["pr"].shape
    rng = generator(0, "rivers")
    elevation, owner = region.terrain
    levels = (np.arange(_ZONES) + 0.5) / _ZONES
    zones_m = np.array([np.quantile(elevation[owner == index], levels) for index in range(count)])
    above_km = (zones_m - local["elevation"].to_numpy()[:, None]) / 1000
    ice = np.clip((zones_m - ICE_ABOVE_M) / 200 + 0.5, 0, 1)
    catch = rng.uniform(0.85, 1.2, (count, 1)) * (1 + 0.12 * above_km)
    soil_mm, river_mm, deep_share = rng.uniform([120, 60, 0.2], [350, 160, 0.45], (count, 3)).T
    pr, tas, rsds = local["pr"].to_numpy() * 86400, local["tas"].to_numpy() - 273.15, local["rsds"].to_numpy()

    snow, cold = np.zeros((2, count, _ZONES))
    soil, river, deep, channel = soil_mm / 2, river_mm / 2, np.full(count, 40.0), np.zeros(count)
    flow = np.empty((days, count))
    for day in range(days):
        miss = rng.standard_normal((2, count, 1))
        air = tas[day, :, None] + 1.2 * miss[0] - 5.8 * above_km
        fall = pr[day, :, None] * np.exp(0.45 * miss[1] - 0.1) * catch
        liquid = np.clip((air + 1) / 4, 0, 1)
        snow += fall * (1 - liquid)
        cold = np.minimum(0.6 * cold + 0.4 * air, 0)
        energy = np.maximum(air, 0) * (1.2 + 0.008 * rsds[day, :, None]) * (cold == 0)
        melt = np.minimum(snow, energy * np.minimum(0.15 + snow / 150, 1))
        snow -= melt
        ice_melt = (1.5 * energy * ice * np.exp(-snow / 40)).mean(axis=1)
        water = (fall * liquid + melt).mean(axis=1)
        demand = (np.maximum(air + 5, 0) * (snow < 10)).mean(axis=1) * rsds[day] / 1900

        fill = soil / soil_mm
        soaked = water * (1 - fill**2) / (1 + fill * water / soil_mm)
        soil = soil + soaked - demand * fill * (2 - fill)
        drained = soil * (1 - (1 + (soil / (2.25 * soil_mm)) ** 4) ** -0.25)
        soil -= drained
        channel = 0.4 * channel + 0.6 * (water - soaked + drained + ice_melt)
        deep = 0.994 * deep + deep_share * channel
        river = river + 0.9 * (1 - deep_share) * channel
        released = river * (1 - (1 + (river / river_mm) ** 4) ** -0.25)
        river -= released
        flow[day] = released + 0.1 * (1 - deep_share) * channel + 0.006 * deep
    return pd.DataFrame(flow, local.indexes["time"], [valley.id for valley in region.valleys])


def gauge_record(valley: Valley, runoff_mm: pd.Series) -> pd.Series:
    """Return what a valley's gauge reports, in m3/s: its years alone, with errors and a few gaps."""
    rng = generator(0, valley.id, "gauge")
    true = runoff_mm[str(valley.years[0]) : str(valley.years[1])] * valley.area_km2 / 86.4
    measured = true * np.exp(rng.normal(0, 0.04, len(true)))
    for start in rng.integers(365, len(true) - 600, 3):
        measured.iloc[start : start + rng.integers(10, 200)] = np.nan
    if valley.monthly:
        measured = measured.resample("MS").mean().where(measured.notna().resample("MS").min())
    return measured.rename("discharge").rename_axis("date")
