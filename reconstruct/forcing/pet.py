"""Potential evaporation by elevation band.

Equation numbers are those of Allen, Pereira, Raes and Smith (1998), FAO Irrigation and Drainage Paper 56.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from reconstruct.core.basin import Basin, basin_mean
from reconstruct.core.periods import DAY, as_days, axis_step, period_bounds
from reconstruct.core.sun import extraterrestrial_radiation, oudin
from reconstruct.io.grids.products import saturation_kpa

#: With all of these, PET is Penman-Monteith's. Pressure is used if given, and else follows from elevation.
PENMAN_INPUTS = ("tasmin", "tasmax", "hurs", "rsds", "sfcwind")

MJ_PER_WATT_DAY = 0.0864
#: Equation 47, from the 10 m of reanalyses and climate models to 2 m.
WIND_AT_2_M = float(4.87 / np.log(67.8 * 10 - 5.42))


def standard_pressure_kpa(elevation_m: Any) -> Any:
    """Air pressure from elevation (equation 7).

    >>> round(standard_pressure_kpa(1800), 1)
    81.8
    """
    return 101.3 * ((293 - 0.0065 * elevation_m) / 293) ** 5.26


def penman_monteith(
    *,
    tasmin: Any,
    tasmax: Any,
    hurs: Any,
    solar_mj: Any,
    top_mj: Any,
    wind_2m: Any,
    pressure_kpa: Any,
    elevation_m: Any,
) -> Any:
    """Daily reference evaporation of grass in mm/day (equation 6), never negative.

    Temperatures are in degC, mean relative humidity in %, radiation in MJ/m2 a day and wind in m/s.
    The arguments broadcast. As FAO-56 prescribes, the mean temperature is that of the two extremes
    and a day's soil heat flux is zero. Relative radiation is kept between 0.3 and 1, and is 0.3 in
    the polar night.
    """
    mean = (tasmin + tasmax) / 2
    saturation = (saturation_kpa(tasmin) + saturation_kpa(tasmax)) / 2
    vapour = saturation * (np.minimum(hurs, 100) / 100)
    slope = 4098 * saturation_kpa(mean) / np.square(mean + 237.3)
    psychrometric = 0.665e-3 * pressure_kpa
    transmitted = solar_mj / np.maximum(top_mj, 1e-3) * (top_mj > 0)
    clearness = np.clip(transmitted / (0.75 + 2e-5 * elevation_m), 0.3, 1)
    emitted = 4.903e-9 / 2 * (np.square(np.square(tasmin + 273.16)) + np.square(np.square(tasmax + 273.16)))
    net = 0.77 * solar_mj - emitted * (0.34 - 0.14 * np.sqrt(vapour)) * (1.35 * clearness - 0.35)
    drying = psychrometric * (900 * wind_2m) / (mean + 273) * (saturation - vapour)
    return np.maximum((0.408 * slope * net + drying) / (slope + psychrometric * (1 + 0.34 * wind_2m)), 0)


def band_pet(
    weather: Mapping[str, np.ndarray], tas: np.ndarray, time: np.ndarray, basin: Basin
) -> tuple[np.ndarray, str]:
    """Compute (band, time) PET by the best method that the inputs allow, and name the method.

    `tas` is (band, time), and `weather` holds (time,) basin means. Temperature extremes and pressure
    are carried to each band; relative humidity, radiation and wind are the same in all.
    """
    first, after = period_bounds(time, axis_step(time))
    middle = first + (after - first) // DAY // 2
    year = extraterrestrial_radiation(basin.lat, np.arange(1, 367)).astype(np.float32)
    top = year[(middle - middle.astype("datetime64[Y]")) // DAY]
    if not all(name in weather for name in PENMAN_INPUTS):
        return oudin(tas, top), "oudin"
    mean = (tas * basin.bands.fraction.astype(np.float32)[:, None]).sum(axis=0)
    mean_pressure = float(standard_pressure_kpa(basin.elevation_m))
    relative_pressure = weather["ps"] / (1000 * mean_pressure) if "ps" in weather else 1.0
    solar, wind = weather["rsds"] * MJ_PER_WATT_DAY, weather["sfcwind"] * WIND_AT_2_M
    below, above = weather["tasmin"] - mean, weather["tasmax"] - mean
    # One band at a time keeps the temporaries in the processor's cache.
    bands = [
        penman_monteith(
            tasmin=band + below,
            tasmax=band + above,
            hurs=weather["hurs"],
            solar_mj=solar,
            top_mj=top,
            wind_2m=wind,
            pressure_kpa=relative_pressure * standard_pressure_kpa(elevation),
            elevation_m=elevation,
        )
        for band, elevation in zip(tas, basin.bands.elevation_m.tolist(), strict=True)
    ]
    return np.stack(bands), "penman-monteith"


def add_pet(forcing: xr.Dataset, basin: Basin) -> xr.Dataset:
    """Compute ``pet`` anew from a basin's other forcing, and record the method in ``pet_method``."""
    names = [name for name in (*PENMAN_INPUTS, "ps") if name in forcing]
    weather = {name: basin_mean(forcing[name], basin) for name in names}
    tas = np.ascontiguousarray(forcing["tas"].transpose("band", "time"))
    pet, method = band_pet(weather, tas, as_days(forcing["time"].to_numpy()), basin)
    variable = (("time", "band"), np.ascontiguousarray(pet.T, np.float32), {"units": "mm/day"})
    return forcing.assign(pet=variable).assign_attrs(pet_method=method)
