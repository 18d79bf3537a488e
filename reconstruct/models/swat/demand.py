"""The air's demand for water, and how soil and plants share it."""

import math
from typing import Any

from reconstruct.core.simd import exp, inline, log, maximum, minimum, power, sqrt, where

_REFERENCE_WIND = 0.17**0.2 / 114
_LN_10 = math.log(10)


@inline
def saturation_pressure(tas: Any) -> Any:
    """Return the vapour pressure of saturated air, in kPa."""
    return exp((16.78 * tas - 116.9) / (tas + 237.3))


@inline
def hargreaves(tas: Any, spread: Any, clear_sky: float) -> Any:
    latent_heat = 2.501 - 0.002361 * tas
    return maximum(0.0023 * 1.253 * clear_sky / latent_heat * (tas + 17.8) * sqrt(maximum(spread, 0.0)), 0.0)


@inline
def penman_monteith(
    hru: Any, plant: Any, day: Any, tas: Any, radiation: Any, saturated: Any, deficit: Any, albedo: Any
) -> tuple[Any, Any]:
    """Return the demand over alfalfa, which is SWAT's PET, and that of the HRU's own plants."""
    slope = 4098.0 * saturated / ((tas + 237.3) * (tas + 237.3))
    latent_heat = 2.501 - 0.002361 * tas
    gamma = hru.gamma_lambda / latent_heat
    kelvin_squared = (tas + 273.15) * (tas + 273.15)
    clearness = 0.1 + radiation * (0.9 / day.clear_sky if day.clear_sky > 1e-4 else 0.0)
    longwave = (
        4.9e-9 * kelvin_squared * kelvin_squared * (0.34 - 0.139 * sqrt(saturated - deficit)) * clearness
    )
    drying = gamma * (1710.0 - 6.85 * tas) * deficit

    conductance = day.wind * _REFERENCE_WIND
    net = where(hru.snow > 0.5, 0.2, 0.77) * radiation - longwave
    resisted = gamma * (1.0 + 49.0 * hru.canopy_resistance * conductance)
    pet = maximum((slope * net + drying * conductance) / (latent_heat * (slope + resisted)), 0.0)

    height_cm = maximum(100.0 * hru.height, 1.0)
    level = where(height_cm > 100.0, height_cm + 100.0, 170.0)
    log_height = log(height_cm)
    log_roughness = where(
        height_cm > 200.0, math.log(0.058) + 1.19 * log_height, math.log(0.123) + log_height
    )
    profile = log(level - 0.667 * height_cm) - log_roughness
    conductance = 0.41**2 * day.wind * power(0.001 * level, 0.2) / (profile * (profile + _LN_10))
    stomata = plant.GSI * minimum(maximum(1.0 - plant.vpd_slope * (deficit - 1.0), 0.1), 1.0)
    resisted = gamma * (1.0 + 2.0 * hru.canopy_resistance * conductance / (stomata * (hru.lai + 0.01)))
    net = (1.0 - albedo) * radiation - longwave
    own = (slope * net + drying * conductance) / (latent_heat * (slope + resisted))
    return pet, minimum(maximum(own, 0.0), pet)


@inline
def share_demand(available: Any, plants: Any, bareness: Any) -> tuple[Any, Any]:
    """Return the most that soil and plants may take of the demand that the wet canopy has left."""
    soil = available * bareness
    soil = minimum(soil, soil * available / (soil + plants + 1e-10))
    over = soil + plants > available
    cut_soil = soil * available / (soil + plants + 1e-10)
    # SWAT cuts the plants' share by the soil's new one, not by its old one.
    cut_plants = minimum(plants * available / (cut_soil + plants + 1e-10), available)
    return where(over, minimum(cut_soil, available - cut_plants), soil), where(over, cut_plants, plants)
