"""A recipe's forcing as a project's weather."""

import numpy as np
import xarray as xr

from reconstruct.basins.bands import has_elevation
from reconstruct.core.basin import LAPSE_DEGC_PER_M, Basin, basin_mean
from reconstruct.core.errors import InputError
from reconstruct.core.periods import axis_step, covered
from reconstruct.core.units import convert
from reconstruct.io.swat.project import Project, Weather


def weather_from(forcing: xr.Dataset, basin: Basin, project: Project) -> Weather:
    """Give each subbasin a gauge at its elevation, between the forcing's bands.

    The day's range of temperature, radiation, humidity and wind are the basin's means where the forcing
    has them, and come from the project's monthly statistics where it has not.
    """
    time = forcing.indexes["time"]
    if axis_step(time) != "daily":
        raise InputError("SWAT needs daily forcing; give daily files, or choose `model: lstm`")
    elevation, levels = project.values["ELEV.sub"], basin.bands.elevation_m
    if not has_elevation(basin):
        levels = levels + np.average(elevation, weights=project.values["SUB_KM.sub"])
    weights = np.stack([np.interp(elevation, levels, unit) for unit in np.eye(len(levels))], axis=1)

    def between(name: str) -> np.ndarray:
        # Band by band, since the rounding of a matrix product may depend on the length of the forcing.
        pairs = zip(weights.T, forcing[name].to_numpy().T, strict=True)
        return np.asarray(sum(weight[:, None] * band for weight, band in pairs))

    tas = between("tas") + (LAPSE_DEGC_PER_M * (elevation - weights @ levels))[:, None]
    if "tasmax" in forcing and "tasmin" in forcing:
        spread = abs(basin_mean(forcing["tasmax"], basin) - basin_mean(forcing["tasmin"], basin))
    else:
        spread = (project.climate["tasmax"] - project.climate["tasmin"])[:, time.month - 1]
    series = {name: between(name) for name in ("pr", "pet")}
    series["tasmax"], series["tasmin"] = tas + spread / 2, tas - spread / 2
    others = {"radiation": ("rsds", "MJ m-2 day-1"), "humidity": ("hurs", "%"), "wind": ("sfcwind", "m s-1")}
    for name, (variable, units) in others.items():
        if variable in forcing:
            values = convert(basin_mean(forcing[variable], basin), forcing[variable].attrs["units"], units)
            values = np.clip(values / 100, 0.01, 0.99) if name == "humidity" else values
            series[name] = np.broadcast_to(values, tas.shape)
    return Weather(covered(time), series, elevation, elevation)
