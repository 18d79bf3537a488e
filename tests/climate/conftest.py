"""An invented basin with its weather, and a small invented workspace with climate models."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
import yaml

import reconstruct
from reconstruct.core.basin import Bands, Basin
from reconstruct.core.periods import monthly_means
from reconstruct.example.climate import write_climate
from reconstruct.example.files import outlines, write_inputs
from reconstruct.example.region import EXAMPLE
from reconstruct.forcing.pet import add_pet

#: A basin with ice, and one with none.
REGION = replace(
    EXAMPLE,
    valleys=tuple(replace(EXAMPLE.valleys[index], years=(2005, 2014)) for index in (0, 2)),
    years=(2001, 2014),
)
RECIPE = {
    "name": "small",
    "basins": {
        "file": "basins.geojson",
        "id": "id",
        "dem": "inputs/dem.tif",
        "glaciers": {"file": "inputs/glaciers.geojson", "year": 2002, "thickness": "inputs/thickness.tif"},
    },
    "forcing": {name: f"inputs/weather/*_{name}_*.nc" for name in ("pr", "tas")},
    "gauges": {"file": "inputs/gauges/{basin}.csv", "variable": "discharge", "units": "m3/s"},
    "final_fit": False,
    "model": {"kind": "hybrid", "folds": 2, "base": {"runs": 640, "criteria": ["nse"]}},
    "climate": {
        "scenarios": ["historical", "ssp245", "ssp585"],
        "forcing": {name: f"inputs/climate/{name}_*_{{model}}_{{scenario}}_*.nc" for name in ("pr", "tas")},
    },
}


@pytest.fixture(scope="session")
def basin():
    units = np.zeros((2, 3, 3))
    units[:, 0, 2] = 0.6, 0.4
    return Basin(
        "A", 100.0, 46.0, 8.0, Bands(np.array([1e3, 2e3]), np.array([[500, 1500], [1500, 2500]]), units)
    )


@pytest.fixture(scope="session")
def weather(basin):
    def make(first, last, *, seed=0, warmer=0.0, per_year=0.0, wetter=1.0, drizzle=0.0, monthly=False):
        time, rng = pd.date_range(f"{first}-01-01", f"{last}-12-31"), np.random.default_rng(seed)
        season = np.cos(2 * np.pi * (time.day_of_year.to_numpy() - 200) / 365.25)
        tas = 5 + warmer + per_year * (time.year.to_numpy() - 2000) + 9 * season + rng.normal(0, 3, len(time))
        pr = wetter * (drizzle + rng.gamma(0.8, 8, len(time)) * (rng.random(len(time)) < 0.4))
        half = rng.gamma(4, 1, len(time))
        data = {
            "pr": (("time", "band"), pr[:, None] * [0.8, 1.3]),
            "tas": (("time", "band"), tas[:, None] + [2.6, -3.9]),
            "tasmin": ("time", tas - half),
            "tasmax": ("time", tas + half),
        }
        forcing = xr.Dataset(data, {"time": time}).astype("f4")
        if monthly:
            means = {name: monthly_means(variable.to_numpy().T, time) for name, variable in forcing.items()}
            data = {name: (forcing[name].dims, values.T) for name, (_, values) in means.items()}
            forcing = xr.Dataset(data, {"time": means["pr"][0]})
        return add_pet(forcing, basin)

    return make


class Place:
    def __init__(self, folder):
        self.folder, self.recipe = folder, folder / "reconstruct.yaml"
        self.files = folder / "inputs" / "climate"

    def set(self, **climate):
        recipe = yaml.safe_load(self.recipe.read_text())
        self.recipe.write_text(yaml.safe_dump(recipe | {"climate": recipe["climate"] | climate}))
        return self

    def project(self):
        return reconstruct.project(self.recipe, workers=1)


@pytest.fixture(scope="session")
def projected(tmp_path_factory):
    """The workspace, and what `project` gave in it."""
    place = Place(tmp_path_factory.mktemp("climate"))
    write_inputs(REGION, place.folder / "inputs")
    # Thin enough to run out within the century.
    REGION.write_raster(place.folder / "inputs" / "thickness.tif", np.full(REGION.terrain[0].shape, 8, "f4"))
    write_climate(REGION, place.folder / "inputs", (2005, 2100))
    (place.folder / "basins.geojson").write_text(outlines(REGION))
    place.recipe.write_text(yaml.safe_dump(RECIPE))
    return place, place.project()


@pytest.fixture
def place(projected, tmp_path):
    return Place(shutil.copytree(projected[0].folder, tmp_path / "copy"))
