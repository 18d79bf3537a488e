"""Invented climate models and scenarios, in files named and laid out as CMIP6's are."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.signal import lfilter

from reconstruct.core.seeds import generator
from reconstruct.example.region import Region

#: Warming by 2100, in degC, of a model with sensitivity 1. The names are CMIP6's; the numbers are invented.
SCENARIOS = {"ssp245": 2.4, "ssp585": 4.8}

_STEP_DEG = 1.0
_DAYS = {"noleap": 365, "360_day": 360}


class InventedModel(NamedTuple):
    """A model's faults: too warm by `bias` degC and too wet by the factor `wetness`. It drizzles, too."""

    calendar: str
    monthly: bool
    bias: float
    wetness: float
    sensitivity: float
    wetter_per_degc: float


MODELS = {
    "Invented-A": InventedModel("noleap", False, -2.5, 1.4, 1.0, 0.02),
    "Invented-B": InventedModel("360_day", False, 1.5, 0.7, 1.25, -0.015),
    "Invented-C": InventedModel("360_day", True, 3.0, 1.1, 0.8, 0.005),
    # Its precipitation is in metres though labelled as millimetres, as has happened to a real model.
    "Invented-D": InventedModel("360_day", True, 0.0, 0.001, 1.0, 0.0),
}


def write_climate(region: Region, folder: Path, years: tuple[int, int] = (1985, 2100)) -> None:
    """Write ``pr`` and ``tas`` into ``climate/``, for each model's history to 2014 and for its scenarios."""
    (folder / "climate").mkdir()
    spans = {"historical": (years[0], 2014)} | dict.fromkeys(SCENARIOS, (2015, years[1]))
    for name, model in MODELS.items():
        for scenario, (first, last) in spans.items():
            run = _run(region, name, scenario, first, last)
            for variable in run:
                file = f"{variable}_{'Amon' if model.monthly else 'day'}_{name}_{scenario}_{first}-{last}.nc"
                run[[variable]].to_netcdf(folder / "climate" / file, engine="netcdf4")


def _run(region: Region, name: str, scenario: str, first: int, last: int) -> xr.Dataset:
    model, rng = MODELS[name], generator(0, "climate", name, scenario)
    west, south, east, north = region.bounds
    lon, lat = (
        np.arange(np.floor(a), b, _STEP_DEG) + _STEP_DEG / 2 for a, b in ((west, east), (south, north))
    )
    day = np.arange((last - first + 1) * _DAYS[model.calendar]) + 0.5
    year = first + day / _DAYS[model.calendar]
    storm, warmth = (
        lfilter([np.sqrt(1 - m**2)], [1, -m], rng.standard_normal(len(day))) for m in (0.55, 0.8)
    )
    summer, spring = (np.cos(2 * np.pi * (year - peak / 365)) for peak in (200, 140))
    warming = 0.02 * (np.minimum(year, 2015) - 2000)
    warming += model.sensitivity * SCENARIOS.get(scenario, 0) * np.maximum(year - 2015, 0) / 86
    wet = 0.15 + 5.5 * np.maximum(storm + 0.25 * spring - 0.2, 0) ** 1.3
    values = {
        "pr": (model.wetness * wet * (1 + model.wetter_per_degc) ** warming / 86400, "kg m-2 s-1"),
        "tas": (277 + model.bias + 13 * summer + 2.4 * warmth - 0.7 * storm + warming, "K"),
    }
    days = 30 if model.monthly else 1
    cells = np.ones((len(lat), len(lon)), np.float32)
    variables = {
        key: (
            ("time", "lat", "lon"),
            np.multiply.outer(series.reshape(-1, days).mean(axis=1).astype("f4"), cells),
            {"units": units},
        )
        for key, (series, units) in values.items()
    }
    coords = {
        "time": (
            "time",
            day.reshape(-1, days).mean(axis=1),
            {"units": f"days since {first}-01-01", "calendar": model.calendar},
        ),
        "lat": ("lat", lat, {"units": "degrees_north"}),
        "lon": ("lon", lon, {"units": "degrees_east"}),
    }
    return xr.Dataset(
        variables, coords, {"title": "An invented climate model; not CMIP6 output", "source_id": name}
    )
