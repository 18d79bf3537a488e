"""Invented climate models and scenarios, in files named and laid out as CMIP6's are."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import xarray as xr

from reconstruct.core.seeds import generator
from reconstruct.example.region import Region
from reconstruct.example.weather import gridded, red_noise

#: Warming by 2100, in degC, of a model with sensitivity 1. The names are CMIP6's; the numbers are invented.
SCENARIOS = {"ssp245": 2.4, "ssp585": 4.8}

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
    # The cells are one degree wide, and all have the same weather.
    lon, lat = np.arange(np.floor(west), east) + 0.5, np.arange(np.floor(south), north) + 0.5
    day = np.arange((last - first + 1) * _DAYS[model.calendar]) + 0.5
    year = first + day / _DAYS[model.calendar]
    storm, warmth = red_noise(rng, 0.55, len(day)), red_noise(rng, 0.8, len(day))
    summer, spring = (np.cos(2 * np.pi * (year - peak / 365)) for peak in (200, 140))
    warming = 0.02 * (np.minimum(year, 2015) - 2000)
    warming += model.sensitivity * SCENARIOS.get(scenario, 0) * np.maximum(year - 2015, 0) / 86
    wet = 0.15 + 5.5 * np.maximum(storm + 0.25 * spring - 0.2, 0) ** 1.3
    pr = model.wetness * wet * (1 + model.wetter_per_degc) ** warming / 86400
    tas = 277 + model.bias + 13 * summer + 2.4 * warmth - 0.7 * storm + warming
    if model.monthly:
        day, pr, tas = (daily.reshape(-1, 30).mean(axis=1) for daily in (day, pr, tas))
    pr, tas = (np.tile(series.astype("f4")[:, None, None], (len(lat), len(lon))) for series in (pr, tas))
    time = "time", day, {"units": f"days since {first}-01-01", "calendar": model.calendar}
    run = gridded({"pr": (pr, "kg m-2 s-1"), "tas": (tas, "K")}, time, lat, lon)
    return run.assign_attrs(title="An invented climate model; not CMIP6 output", source_id=name)
