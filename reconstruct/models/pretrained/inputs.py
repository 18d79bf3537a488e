"""What the pretrained networks read. They need only precipitation, temperature, area and latitude.

Weights are of use only with the inputs that trained them, and saved models hold such weights. So no value
here may change: other inputs are a new `VERSION`, beside this one.
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from reconstruct.core.basin import Basin, basin_mean
from reconstruct.core.errors import InputError
from reconstruct.core.sun import extraterrestrial_radiation, oudin
from reconstruct.models.branches import UNBRANCHED, Branches
from reconstruct.models.features import Columns

VERSION = 1

#: A shallow and quick, a middling, and a deep and cold catchment. They are never calibrated.
_CATCHMENTS = {
    "FC": (70, 220, 600),
    "BETA": (3, 2.5, 2),
    "ECORR": (1.1, 1.3, 1.5),
    "CFMAX": (4.5, 3.2, 2.2),
    "TCORR": (1, 0, -1.5),
    "PERC": (0.6, 1.5, 3),
    "K1": (0.2, 0.1, 0.05),
    "K2": (0.05, 0.015, 0.003),
}
_FIXED = {"TTI": 3, "TSPREAD": 1.5, "MAXBAS": 1, "SP": 0.5}
#: Water that is there on every day, in mm/day, for rivers that aquifers or lakes feed.
_STEADY_MM = 0.3

#: The attributes that the networks know, by their names and units in CAMELS-US.
ATTRIBUTES = (
    "slope_mean",
    "soil_depth_pelletier",
    "soil_depth_statsgo",
    "soil_porosity",
    "soil_conductivity",
    "max_water_content",
    "sand_frac",
    "clay_frac",
    "frac_forest",
    "lai_max",
    "lai_diff",
    "carbonate_rocks_frac",
    "geol_permeability",
)
_SKEWED = ("slope_mean", "soil_depth_pelletier", "soil_conductivity")
#: The series that a basin may lack, and how many of the static values come before those that it may lack.
OPTIONAL_SERIES = ("temperature range", "temperature range, mean 15")
ALWAYS_KNOWN = 16


@dataclass(frozen=True, eq=False)
class Days:
    """A basin's daily inputs: the series that are `read`, and the `water` that flow is drawn from, in mm."""

    read: Columns
    water: Columns


def check_version(version: int) -> None:
    if version != VERSION:
        raise InputError("these networks read the inputs of a later streamflow-reconstruct; upgrade it")


def _weather(
    basin: Basin, forcing: xr.Dataset, pr_factor: float, branches: Branches
) -> tuple[xr.Dataset, Columns]:
    """Return the bands' weather and its series. The recipe's PET is not read, since its methods differ."""
    earlier, running_mean = branches.earlier, branches.running_mean
    day = forcing.indexes["time"].day_of_year.to_numpy()
    sun = extraterrestrial_radiation(basin.lat, np.arange(-10, 377)).astype(np.float32)
    weather = xr.Dataset({"pr": forcing["pr"].clip(min=0) * np.float32(pr_factor), "tas": forcing["tas"]})
    weather["pet"] = ("time", "band"), oudin(forcing["tas"].to_numpy(), sun[day + 10, None])
    pr, tas, pet = (basin_mean(weather[name], basin) for name in ("pr", "tas", "pet"))
    spread = np.full(len(day), np.nan)
    if "tasmin" in forcing and "tasmax" in forcing:
        spread = np.abs(basin_mean(forcing["tasmax"], basin) - basin_mean(forcing["tasmin"], basin))
    return weather, {
        "temperature range": spread,
        "temperature range, mean 15": running_mean(spread, 15),
        "sun": sun[day + 10],
        "sun rising": sun[day + 20] - sun[day],
        "pet": pet,
        "tas": tas,
        "tas near freezing": np.tanh(tas / 4),
        "tas, lag 1": earlier(tas, 1),
        "tas, mean 5": running_mean(tas, 5),
        "tas, mean 30": running_mean(tas, 30),
        "pr": np.log1p(pr / 30),
        **{f"pr, lag {lag}": np.sqrt(earlier(pr, lag)) for lag in range(4)},
        **{f"pr, mean {days}": np.sqrt(running_mean(pr, days)) for days in (4, 15, 60, 365)},
    }


def weather_inputs(basin: Basin, forcing: xr.Dataset) -> Days:
    """Return only the inputs that need no HBV."""
    return Days(_weather(basin, forcing, 1, UNBRANCHED)[1], {})


def daily_inputs(
    basin: Basin, forcing: xr.Dataset, pr_factor: float = 1.0, branches: Branches = UNBRANCHED
) -> Days:
    """Turn daily band forcing into the networks' inputs."""
    from reconstruct.models.hbv.branching import BranchingHBV

    earlier, running_mean = branches.earlier, branches.running_mean
    weather, read = _weather(basin, forcing, pr_factor, branches)
    pr = basin_mean(weather["pr"], basin)
    simulator = BranchingHBV(basin, weather, branches, free=list(_CATCHMENTS), fixed=_FIXED, spin_up_years=6)
    traces = simulator.traces(np.array(list(_CATCHMENTS.values())).T)
    mm = {name: np.maximum(values, 0) for name, values in traces.items()}
    melt, ice = mm["snowmelt"] + mm["glacier_snowmelt"], mm["glacier_flow"][1]
    read |= {
        "rain": np.sqrt(mm["rain"][1] + mm["glacier_rain"][1]),
        "melt, mean 7": np.sqrt(running_mean(melt[1], 7)),
        "snow cover": mm["snow_cover"][1],
        "ice melt": np.sqrt(mm["ice_melt"][1]),
        "glacier flow": np.sqrt(ice),
    }
    water = {
        "steady": np.full(len(pr), _STEADY_MM),
        "ice": ice,
        **{f"pr, lag {lag}": 0.3 * earlier(pr, lag) for lag in range(3)},
    }
    for i, capacity in enumerate(_CATCHMENTS["FC"]):
        recharge = mm["recharge"][i]
        read |= {
            f"soil {i}": mm["soil"][i] / capacity,
            f"snow {i}": np.log1p(np.minimum(mm["snow"][i], 3000) / 5),
            f"melt {i}": np.sqrt(melt[i]),
            f"recharge {i}": np.sqrt(recharge),
            f"recharge {i}, lag 1": np.sqrt(earlier(recharge, 1)),
            f"quick flow {i}": np.sqrt(mm["quick_flow"][i]),
            f"slow flow {i}": np.sqrt(mm["slow_flow"][i]),
        }
        water |= {
            f"recharge {i}": 0.5 * recharge,
            f"recharge {i}, lag 1": 0.5 * earlier(recharge, 1),
            f"quick flow {i}": earlier(mm["quick_flow"][i], 1),
            f"slow flow {i}": mm["slow_flow"][i],
        }
    supply = 0.5 * (mm["recharge"][0] + mm["recharge"][1]) + ice
    delayed = {
        **{f"supply, lag {lag}": earlier(supply, lag) for lag in (2, 3, 4)},
        **{f"supply, routed {days}": running_mean(running_mean(supply, days), days) for days in (2, 4, 10)},
    }
    water |= {name: 0.5 * values for name, values in delayed.items()}
    read |= {name: np.sqrt(values) for name, values in delayed.items()}
    read |= {f"supply, mean {days}": np.sqrt(running_mean(supply, days)) for days in (90, 700)}
    read["runoff"] = np.sqrt(mm["runoff"][1])
    return Days(read, water)


def table(columns: Columns) -> np.ndarray:
    """Lay series side by side, as (day, input)."""
    return np.ascontiguousarray(np.array(list(columns.values()), np.float32).T)


def static_inputs(basin: Basin, days: Days, usual: slice) -> dict[str, float]:
    """Describe a basin, and the climate of its `usual` days. What is not known is NaN."""
    read = {name: values[usual].astype(float) for name, values in days.read.items()}
    pr, tas, pet = read["pr, lag 0"] ** 2, read["tas"], read["pet"]
    total, warmth = pr.sum() + 1e-3, read["tas, mean 30"] - read["tas, mean 30"].mean()
    change, surplus = pr - pr.mean(), np.sqrt(pr.mean() / (pet.mean() + 0.05))
    edges = basin.bands.edges_m
    static = {
        "area": np.log(basin.area_km2),
        "latitude": abs(basin.lat),
        "ice": np.sqrt(basin.bands.glacier_fraction.sum()),
        "precipitation": np.log(pr.mean() + 0.05),
        "temperature": tas.mean(),
        "evaporation": pet.mean(),
        "humidity": np.log(surplus + 0.05),
        "runoff": np.log(np.square(read.get("runoff", np.nan)).mean() + 0.02),
        "snow share": np.sqrt(pr[tas < 0].sum() / total),
        "temperature seasonality": warmth.std(),
        "summer precipitation": pr @ warmth / total / (warmth.std() + 1),
        "precipitation seasonality": (read["pr, mean 60"] ** 2).std() / (pr.mean() + 0.01),
        "dry days": (pr < 1).mean(),
        "drizzle": ((pr > 0.15) & (pr < 1)).mean(),
        "storm size": np.log(pr @ pr / total + 1),
        "storm length": change[1:] @ change[:-1] / (change @ change + 1e-3),
        "elevation": np.sqrt(max(basin.elevation_m, 0)) if edges.any() else np.nan,
        "relief": np.sqrt(np.ptp(edges)) or np.nan,
        "temperature range": read["temperature range"].mean(),
    }
    for name in ATTRIBUTES:
        value = basin.attributes.get(name, np.nan)
        static[name] = np.log(max(value, 0) + 0.1) if name in _SKEWED else value
    return {name: float(value) for name, value in static.items()}
