"""Small invented grids, basins and DEMs."""

import itertools

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
import xarray as xr
from rasterio.transform import from_origin

from reconstruct.basins.load import load_basins
from reconstruct.basins.settings import BasinSettings
from reconstruct.core.basin import Bands, Basin
from reconstruct.core.errors import Findings
from reconstruct.forcing.build import basin_forcing


@pytest.fixture
def grid():
    """Make an array on two cells that lie between 60 and 61 E, and between 40 and 40.5 N."""

    def make(
        values, units, start="2000-01-01", steps=None, freq="D", lon=(60.25, 60.75), lat=(40.25,), name="v"
    ):
        values = np.asarray(values, np.float32)
        values = values[:, None, None] if values.ndim == 1 else values
        steps = steps or (len(values) if values.ndim == 3 else 3)
        time = start if isinstance(start, pd.Index) else pd.date_range(start, periods=steps, freq=freq)
        full = np.broadcast_to(values, (len(time), len(lat), len(lon))).copy()
        coords = {"time": time, "lat": list(lat), "lon": list(lon)}
        return xr.DataArray(full, coords, name=name, attrs={"units": units} if units else {})

    return make


@pytest.fixture
def save(tmp_path):
    numbers = itertools.count()

    def write(data, name=None, **options):
        path = tmp_path / (name or f"file{next(numbers)}.nc")
        data.to_netcdf(path, **options)
        return str(path)

    return write


@pytest.fixture
def flat_basin():
    """Make a basin of one band at 1000 m, by default over both cells of `grid`."""

    def make(shape=None, id="A1", elevation_m=1000.0):
        shape = shape or shapely.box(60, 40, 61, 40.5)
        units = np.zeros((1, 3, 3))
        units[0, 0, 2] = 1
        bands = Bands(np.array([elevation_m]), np.full((1, 2), elevation_m), units)
        return Basin(id, 100.0, shape.centroid.y, shape.centroid.x, bands, geometry=shape)

    return make


@pytest.fixture
def build(flat_basin, save):
    """Return one basin's forcing and its notes as text. Steady weather fills in what is not given."""

    def run(basin=None, days=("1890-01-01", "2030-12-31"), options=None, **sources):
        time = pd.date_range(*days)
        for name, units in (("pr", "mm/day"), ("tas", "degC")):
            if name not in sources:
                steady = xr.DataArray(
                    2 + np.arange(len(time)) % 2, {"time": time}, name=name, attrs={"units": units}
                )
                sources[name] = save(steady)
        basin, findings = basin or flat_basin(), Findings()
        given = {name: source for name, source in sources.items() if source is not None}
        forcing = basin_forcing(given, [basin], findings=findings, **(options or {}))[basin.id]
        return forcing, "\n".join(map(str, findings.notes))

    return run


@pytest.fixture(scope="session")
def mountains(tmp_path_factory):
    """Three basins on a DEM of 60-62 E, 40-41.5 N, whose cells do not line up with those of the weather."""
    folder = tmp_path_factory.mktemp("mountains")
    size = 0.0123
    y, x = np.mgrid[0:130, 0:170] * size
    heights = (1800 + 900 * np.sin(3 * x) * np.cos(4 * y) + 500 * x).astype(np.float32)
    transform = from_origin(59.97, 41.55, size, size)
    profile = {"driver": "GTiff", "count": 1, "dtype": "float32", "crs": 4326, "height": 130, "width": 170}
    with rasterio.open(folder / "dem.tif", "w", transform=transform, **profile) as dem:
        dem.write(heights, 1)
    shapes = [
        shapely.Point(60.7, 40.6).buffer(0.45),
        shapely.Polygon([(60.9, 40.2), (61.9, 40.4), (61.6, 41.4), (61.3, 40.7)]),
        shapely.box(60.1, 41.1, 60.3, 41.3),
    ]
    gpd.GeoDataFrame({"id": ["A", "B", "C"]}, geometry=shapes, crs=4326).to_file(folder / "basins.gpkg")
    settings = BasinSettings.model_validate(
        {"file": "basins.gpkg", "dem": "dem.tif"}, context={"folder": folder}
    )
    return load_basins(settings), folder / "dem.tif"


@pytest.fixture
def weather(grid):
    """Random daily precipitation and temperature on the half-degree cells over `mountains`."""

    def make(days=40, start="2000-01-01"):
        rng = np.random.default_rng(0)
        cells = {"lon": np.arange(60.25, 62, 0.5), "lat": np.arange(40.25, 41.5, 0.5), "start": start}
        return {
            "pr": grid(rng.gamma(1, 3, (days, 3, 4)), "mm/day", name="pr", **cells),
            "tas": grid(rng.normal(280, 5, (days, 3, 4)), "K", name="tas", **cells),
        }

    return make
