"""An invented mountain range the size of the Tianshan: a DEM, basins, and ISIMIP3a-like decade files."""

import shutil
from datetime import date
from pathlib import Path

import geopandas as gpd
import netCDF4
import numpy as np
import pandas as pd
import rasterio
import shapely
import xarray as xr
from rasterio.transform import from_origin
from scipy.ndimage import zoom

WEST, SOUTH, EAST, NORTH = 67.0, 36.0, 95.0, 46.0
LON, LAT = np.arange(WEST + 0.25, EAST, 0.5), np.arange(NORTH - 0.25, SOUTH, -0.5)

#: Units, mean and spread.
WEATHER = {
    "pr": ("kg m-2 s-1", 0.0, 5e-5),
    "tas": ("K", 275.0, 6.0),
    "tasmin": ("K", 265.0, 1.0),
    "tasmax": ("K", 285.0, 1.0),
    "hurs": ("%", 55.0, 8.0),
    "ps": ("Pa", 75000.0, 500.0),
    "rsds": ("W m-2", 190.0, 30.0),
    "sfcwind": ("m s-1", 4.0, 0.6),
}


def outlines(count: int = 89) -> gpd.GeoDataFrame:
    """Draw ragged basins of about 100 to 40,000 km2, with 400 vertices each."""
    rng = np.random.default_rng(0)
    angle = np.linspace(0, 2 * np.pi, 400, endpoint=False)
    shapes = []
    for _ in range(count):
        lon, lat = rng.uniform(WEST + 2.5, EAST - 2.5), rng.uniform(SOUTH + 2, NORTH - 2)
        ragged = sum(np.sin(k * angle + rng.uniform(0, 6.3)) * 0.25 / k for k in range(2, 30))
        radius = np.exp(rng.uniform(np.log(0.05), 0)) * (1 + ragged)
        shapes.append(
            shapely.Polygon(np.c_[lon + 1.3 * radius * np.cos(angle), lat + radius * np.sin(angle)])
        )
    return gpd.GeoDataFrame({"id": [f"B{number:03}" for number in range(count)]}, geometry=shapes, crs=4326)


def weather(name: str, first: int, last: int) -> xr.DataArray:
    """Noise with the size of real weather. It compresses about as badly."""
    units, mean, spread = WEATHER[name]
    time = pd.date_range(f"{first}-01-01", f"{last}-12-31")
    noise = np.random.default_rng([first, *name.encode()]).standard_normal(
        (len(time), len(LAT), len(LON)), np.float32
    )
    values = np.maximum(mean + spread * noise, 0)
    return xr.DataArray(values, {"time": time, "lat": LAT, "lon": LON}, name=name, attrs={"units": units})


def write_region(folder: Path) -> None:
    """Write basins.gpkg, dem.tif and the files of 1901-2019."""
    rng = np.random.default_rng(1)
    relief = sum(
        height * zoom(rng.random((n, n * 14 // 5)), 1200 // n, order=1)
        for n, height in ((10, 3500), (100, 3500))
    )
    profile = {
        "driver": "GTiff",
        "count": 1,
        "dtype": "int16",
        "crs": 4326,
        "tiled": True,
        "compress": "deflate",
    }
    place = {"height": 1200, "width": 3360, "transform": from_origin(WEST, NORTH, 1 / 120, 1 / 120)}
    with rasterio.open(folder / "dem.tif", "w", **profile, **place) as dem:
        dem.write(np.asarray(relief, np.int16), 1)
    packing = {"zlib": True, "complevel": 1, "chunksizes": (1, len(LAT), len(LON)), "_FillValue": 1e20}
    for name in WEATHER:
        # Decades of one length share their values, which saves most of the compressing.
        by_length: dict[int, Path] = {}
        for first in range(1901, 2020, 10):
            last = min(first + 9, 2019)
            path = folder / f"gswp3-w5e5_obsclim_{name}_invented_daily_{first}_{last}.nc"
            model = by_length.setdefault((date(last, 12, 31) - date(first, 1, 1)).days, path)
            if model == path:
                weather(name, first, last).to_netcdf(path, encoding={name: packing})
            else:
                with netCDF4.Dataset(shutil.copy(model, path), "a") as copy:
                    copy["time"].units = f"days since {first}-01-01"
    outlines().to_file(folder / "basins.gpkg")
