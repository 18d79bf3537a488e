"""What an HRU's plants ask of the soil, and how they share the air's demand with it."""

import math
from typing import Any

from reconstruct.core.simd import absolute, inline, log, maximum, minimum, power, some, where
from reconstruct.models.swat.air import penman_monteith

_LN_10 = math.log(10)


@inline
def plant_demand(hru: Any, plant: Any, air: Any, albedo: Any) -> Any:
    """Return what the HRU's plants would transpire, by Penman-Monteith."""
    height_cm = maximum(100.0 * hru.height, 1.0)
    if some(absolute(height_cm - hru.rough_height) > 0.0):
        level = where(height_cm > 100.0, height_cm + 100.0, 170.0)
        log_height = log(height_cm)
        log_z0_tall, log_z0_short = math.log(0.058) + 1.19 * log_height, math.log(0.123) + log_height
        profile = log(level - 0.667 * height_cm) - where(height_cm > 200.0, log_z0_tall, log_z0_short)
        hru.roughness = 0.41**2 * power(0.001 * level, 0.2) / (profile * (profile + _LN_10))
        hru.rough_height = height_cm
    leaf = plant.GSI * minimum(maximum(1.0 - plant.vpd_slope * (air.deficit - 1.0), 0.1), 1.0)
    return penman_monteith(air, albedo, hru.roughness, 0.5 * leaf * (hru.lai + 0.01))


@inline
def share_demand(available: Any, plants: Any, bareness: Any) -> tuple[Any, Any]:
    """Return the most that soil and plants may take of the demand that the wet canopy has left."""
    soil = available * bareness
    if not some(soil + plants > available):
        return soil, plants
    soil = minimum(soil, soil * available / (soil + plants + 1e-10))
    over = soil + plants > available
    cut_soil = soil * available / (soil + plants + 1e-10)
    # SWAT cuts the plants' share by the soil's new one, not by its old one.
    cut_plants = minimum(plants * available / (cut_soil + plants + 1e-10), available)
    return where(over, minimum(cut_soil, available - cut_plants), soil), where(over, cut_plants, plants)
