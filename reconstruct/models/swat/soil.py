"""Below the surface: soil temperature, percolation, drying by air and roots, and the aquifers."""

import math
from typing import Any

import numpy as np

from reconstruct.core.simd import exp, inline, lanes, maximum, minimum, some, where
from reconstruct.models.swat.blocks import layer_at
from reconstruct.models.swat.surface import TINY, s_curve

_ROOT_SCALE = 1 / (1 - math.exp(-10))


@inline
def warm_soil(hru: Any, layers: np.ndarray, bare: Any, cover: Any) -> None:
    """Move each layer towards a temperature between the surface's and the annual mean."""
    wetness = hru.soil_water * hru.damping_scale
    dryness = (1.0 - wetness) / (1.0 + wetness)
    per_depth = 0.5 / (hru.damping_max * exp(hru.damping_log * dryness * dryness))
    shelter = maximum(s_curve(cover, 7.563, 0.0001297), s_curve(hru.snow, 6.055, 0.3002))
    surface = bare + 0.5 * shelter * (layer_at(layers, 1).temperature - bare)
    for k in range(len(layers)):
        layer = layer_at(layers, k)
        depth_weight = s_curve((layer.top + layer.bottom) * per_depth, -0.8669, 2.0775)
        layer.temperature += 0.2 * (surface + (hru.annual_tas - surface) * depth_weight - layer.temperature)


@inline
def percolate(layers: np.ndarray, infiltration: Any) -> tuple[Any, Any, Any]:
    """Pass water down the profile. Returns lateral flow, bottom percolation and overflow at the surface."""
    down, lateral = infiltration, lanes(0.0)
    for k in range(len(layers)):
        layer = layer_at(layers, k)
        water = layer.water + down
        free = where(layer.temperature > 0.0, maximum(water - layer.capacity, 0.0), 0.0)
        sideways, down = free * layer.lateral_rate, free * layer.percolation_rate
        water -= sideways + down
        spilled = layer.passes_down * maximum(water - layer.saturation, 0.0)
        layer.water = water - spilled
        down += spilled
        lateral += sideways
    up = lanes(0.0)
    for k in range(len(layers) - 1, -1, -1):
        layer = layer_at(layers, k)
        water = layer.water + up
        up = maximum(water - layer.saturation, 0.0)
        layer.water = water - up
    return lateral, down, up


@inline
def evaporate(layers: np.ndarray, demand: Any) -> Any:
    """Dry the upper layers, and return what they gave."""
    left = demand
    for k in range(len(layers)):
        layer = layer_at(layers, k)
        if not some(layer.evaporation_share > 0.0):
            break
        moisture = exp(2.5 * minimum(layer.water * layer.per_capacity - 1.0, 0.0))
        taken = minimum(minimum(demand * layer.evaporation_share * moisture, 0.8 * layer.water), left)
        layer.water = maximum(layer.water - taken, TINY)
        left -= taken
    return demand - left


@inline
def transpire(hru: Any, layers: np.ndarray, demand: Any, roots: Any) -> Any:
    """Draw on the layers within `roots` mm of the surface, and return what they gave."""
    taken, wanted_above = lanes(0.0), lanes(0.0)
    decay = -10.0 / roots
    for k in range(len(layers)):
        layer = layer_at(layers, k)
        wanted = demand * _ROOT_SCALE * (1.0 - exp(decay * minimum(layer.bottom, roots)))
        asked = wanted - wanted_above + hru.EPCO * (wanted_above - taken)
        moisture = exp(5.0 * minimum(4.0 * layer.water * layer.per_capacity - 1.0, 0.0))
        given = where(layer.top < roots, minimum(maximum(asked, 0.0) * moisture, layer.water), 0.0)
        layer.water -= given
        taken += given
        wanted_above = wanted
    return taken


@inline
def drain_aquifers(hru: Any, percolation: Any, pet: Any) -> Any:
    """Delay recharge, set the day's shallow and deep baseflow, and return the water that rises again."""
    hru.recharge = maximum(percolation + hru.recharge_keep * (hru.recharge - percolation), TINY)
    deep = hru.RCHRG_DP * hru.recharge
    shallow = hru.recharge - deep
    store = hru.shallow + shallow
    flow = shallow + hru.shallow_keep * (hru.baseflow - shallow)
    revap = minimum(hru.GW_REVAP * pet, maximum(store - hru.REVAPMN, 0.0))
    store -= revap
    hru.baseflow = minimum(flow, maximum(store - hru.GWQMN, 0.0))
    hru.shallow = store - hru.baseflow
    hru.deep_flow = deep + hru.deep_keep * (hru.deep_flow - deep)
    return revap
