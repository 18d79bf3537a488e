"""An invented coast and its weather, in the formats and chunks of the real stores.

The four agencies' gauges lie side by side, where the Greenwich meridian crosses 50 N.
"""

import io
import tempfile
import zipfile
from functools import cache
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
import shapely
import xarray as xr
from affine import Affine
from scipy.signal import lfilter

from reconstruct.io.shapes import area_km2

#: Valleys a tenth of a degree wide run north from a ridge. Each gauge lies in the middle of one.
RIDGE, GAUGE_LAT = 49.92, 50.03
GUID = "0a1b2c3d-0000-4000-8000-000000000001"
VALLEYS = {"01000500": -0.3, "05AA001": -0.2, "A000000101": -0.1, GUID: -0.4}
GAUGES = ["usgs:01000500", "eccc:05AA001", "hubeau:A000000101", "ea:SX00F001"]
ICE = shapely.box(-0.32, 49.93, -0.28, 49.95)
#: The fourth tile around the corner is sea.
TILES = {
    "Copernicus_DSM_COG_30_N49_00_W001_00_DEM": (-1, 49),
    "Copernicus_DSM_COG_30_N49_00_E000_00_DEM": (0, 49),
    "Copernicus_DSM_COG_30_N50_00_W001_00_DEM": (-1, 50),
}

LAT, LON = np.arange(49.5, 50.6, 0.25), np.arange(-0.75, 0.8, 0.25)
ISIMIP_WEATHER = {
    "pr": (3 / 86400, "kg m-2 s-1"),
    "tas": (280, "K"),
    "tasmin": (275, "K"),
    "tasmax": (285, "K"),
    "hurs": (60, "%"),
    "ps": (80_000, "Pa"),
    "rsds": (150, "W m-2"),
    "sfcwind": (3, "m s-1"),
}


def valley(lon):
    return shapely.box(lon - 0.05, RIDGE, lon + 0.05, GAUGE_LAT)


def hour(when):
    return int(np.datetime64(when, "h").astype(int))


AREA_KM2, FIRST_HOUR = area_km2(valley(0)), hour("1940-01-01")


@cache
def _rain():
    random, days = np.random.default_rng(0), 31_000
    wet = np.repeat(random.random(days) < 0.4, 24) * (random.random(24 * days) < 0.4)
    return np.round(wet * random.gamma(1, 0.9, 24 * days), 1)


def weather(variable, hours):
    """Hourly values, the same in every cell but for a temperature that shows which cell it is."""
    season, noon = -np.cos(hours / 8766 * 2 * np.pi), -np.cos(hours / 24 * 2 * np.pi)
    rain = np.where(hours < FIRST_HOUR + 7, np.nan, _rain()[hours - FIRST_HOUR])
    air = 9 + 8 * season + 3 * noon - np.nan_to_num(rain)
    series = {
        "precipitation": rain,
        "shortwave_radiation": 0 * rain + np.maximum(noon, 0) * (400 + 250 * season),
        "temperature_2m": air,
        "dew_point_2m": air - 4 + 2 * np.sin(hours / 100),
        "wind_u_component_10m": 3 + np.sin(hours / 70),
        "wind_v_component_10m": np.full(len(hours), -4.0),
    }[variable]
    place = (4 * (LAT[:, None] - 50) + 0.4 * LON) * (variable == "temperature_2m")
    return series + place[..., None]


@cache
def flow(first, last):
    """Daily m3/s, to three decimals, from a linear reservoir."""
    days = pd.date_range(first, last)
    rain = _rain()[hour(first) - FIRST_HOUR + 1 :][: 24 * len(days)].reshape(-1, 24).sum(1)
    discharge = np.round((lfilter([0.05], [1, -0.9], rain) + 0.2) * AREA_KM2 / 86.4, 3)
    return dict(zip(days.strftime("%Y-%m-%d"), discharge.tolist(), strict=True))


def om_file(values, chunks, scale):
    from omfiles import OmFileWriter

    with tempfile.TemporaryDirectory() as folder:
        writer, values = OmFileWriter(f"{folder}/file.om"), values.astype(np.float32)
        writer.close(
            writer.write_array(values, chunks, scale_factor=scale, compression="pfor_delta_2d_int16")
        )
        return Path(folder, "file.om").read_bytes()


@cache
def era5_file(variable, start, stop, end, warming):
    hours = np.arange(start, stop)
    values = weather(variable, hours) + warming * (variable == "temperature_2m")
    values[..., hours >= end] = np.nan
    scale = {"precipitation": 10, "shortwave_radiation": 1}.get(variable, 20)
    return om_file(values, [1, 6, min(len(hours), 1095)], scale)


@cache
def dem_tile(west, south):
    """Cell centres lie on whole degrees, and from 50 N on the cells are half as wide again."""
    width = 800 if south >= 50 else 1200
    lon, lat = west + np.arange(width) / width, south + 1 - np.arange(1200)[:, None] / 1200
    heights = 600 + 6000 * np.abs((lon + 0.05) % 0.1 - 0.05) - 500 * np.abs(lat - RIDGE)
    transform = Affine(1 / width, 0, west - 0.5 / width, 0, -1 / 1200, south + 1 + 0.5 / 1200)
    with rasterio.MemoryFile() as file:
        profile = {"crs": "EPSG:4326", "transform": transform, "tiled": True, "compress": "deflate"}
        with file.open("GTiff", width, 1200, 1, dtype="float32", predictor=3, zlevel=1, **profile) as tile:
            tile.write(heights.astype(np.float32), 1)
        return file.read()


@cache
def rgi_archive(name):
    regions = {
        "RGI_CODE": [11, 13],
        "geometry": [shapely.box(-0.34, 40, -0.26, 55), shapely.box(60, 30, 99, 50)],
    }
    glaciers = {"RGIId": ["RGI60-11.1", "RGI60-11.2"], "BgnDate": "20030799", "Name": "Glacier inventé"}
    layers = {
        "00_rgi60_regions": {"00_rgi60_O1Regions": regions, "00_rgi60_O2Regions": regions},
        "11_rgi60_CentralEurope": {name: glaciers | {"geometry": [ICE, shapely.box(7, 46, 7.1, 46.1)]}},
    }[name]
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for layer, columns in layers.items():
            gpd.GeoDataFrame(columns, crs=4326).to_file(f"{folder}/{layer}.shp")
        for path in sorted(Path(folder).iterdir()):
            archive.write(path, path.name)
    return buffer.getvalue()


def isimip_rain(lon, lat):
    """In mm/day. It shows which cell it is."""
    return 3 * (1 + (lon - 74.5 + 2 * (lat - 42.5)) / 1000)


def cut_out(path, west, east, south, north):
    """A box of ISIMIP3a, with the same weather on every day."""
    name, *_, first, last = Path(path).stem.split("_")[2:]
    lat, lon = np.arange(89.75, -90, -0.5), np.arange(-179.75, 180, 0.5)
    coords = {
        "time": pd.date_range(f"{first}-01-01", f"{last}-12-31"),
        "lat": lat[(south < lat) & (lat < north)],
        "lon": lon[(west < lon) & (lon < east)],
    }
    mean, units = ISIMIP_WEATHER[name]
    values = xr.DataArray(mean, coords, list(coords), name, {"units": units}).astype(np.float32)
    if name == "pr":
        values[:] = isimip_rain(coords["lon"], coords["lat"][:, None]) / 86400
    return bytes(values.to_netcdf(engine="h5netcdf"))
