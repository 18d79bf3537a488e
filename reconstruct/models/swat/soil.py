"""Below the surface: soil temperature, percolation, drying by air and roots, and the aquifers."""

import math
from typing import Any

from reconstruct.core.simd import absolute, exp, inline, lanes, maximum, minimum, some, where
from reconstruct.models.swat.surface import TINY, s_curve

_ROOT_SCALE = 1 / (1 - math.exp(-10))


@inline
def warm_soil(hru: Any, layers: Any, bare: Any, cover: Any, annual_tas: Any) -> None:
    """Move each layer towards a temperature between the surface's and the annual mean."""
    wetness = hru.soil_water * hru.damping_scale
    dryness = (1.0 - wetness) / (1.0 + wetness)
    x = dryness * dryness
    shelter = s_curve(cover, 7.563, 0.0001297)
    if some(hru.snow > 0.0):
        shelter = maximum(shelter, s_curve(hru.snow, 6.055, 0.3002))
    surface = bare + 0.5 * shelter * (layers[1].temperature - bare)
    for k in range(len(layers)):
        layer = layers[k]
        damping = layer.damping_2 + x * (layer.damping_3 + x * layer.damping_4)
        damping = layer.damping_0 + x * (layer.damping_1 + x * damping)
        layer.temperature += 0.2 * (surface + (annual_tas - surface) * damping - layer.temperature)


@inline
def percolate(layers: Any, infiltration: Any) -> tuple[Any, Any, Any]:
    """Pass water down the profile. Returns lateral flow, bottom percolation and overflow at the surface."""
    down, lateral = infiltration, lanes(0.0)
    overfull = lateral > 0.0
    for k in range(len(layers)):
        layer = layers[k]
        # Each layer waits for the one above, so all that can be is worked out before `down` is needed.
        thawed = where(layer.temperature > 0.0, 1.0, 0.0)
        percolating = thawed * layer.percolation_rate
        draining = thawed * layer.lateral_rate + percolating
        free = maximum(down + (layer.water - layer.capacity), 0.0)
        spilled = maximum(down + (layer.water - layer.saturation) - free * draining, 0.0)
        layer.water += down - free * draining - layer.passes_down * spilled
        down = free * percolating + layer.passes_down * spilled
        lateral += free * (thawed * layer.lateral_rate)
        overfull |= layer.water > layer.saturation
    up = lanes(0.0)
    if some(overfull):
        for k in range(len(layers) - 1, -1, -1):
            layer = layers[k]
            water = layer.water + up
            up = maximum(water - layer.saturation, 0.0)
            layer.water = water - up
    return lateral, down, up


@inline
def evaporate(layers: Any, demand: Any) -> Any:
    """Dry the upper layers, and return what they gave."""
    left = demand
    for k in range(len(layers)):
        layer = layers[k]
        if not some(layer.evaporation_share > 0.0):
            break
        moisture = exp(2.5 * minimum(layer.water * layer.per_capacity - 1.0, 0.0))
        taken = minimum(minimum(demand * layer.evaporation_share * moisture, 0.8 * layer.water), left)
        layer.water = maximum(layer.water - taken, TINY)
        left -= taken
    return demand - left


@inline
def transpire(hru: Any, layers: Any, demand: Any, roots: Any) -> Any:
    """Draw on the layers within `roots` mm of the surface, and return what they gave."""
    if some(absolute(roots - hru.roots) > 0.0):
        hru.roots, decay = roots, -10.0 / roots
        for k in range(len(layers)):
            layer = layers[k]
            layer.root_share = _ROOT_SCALE * (1.0 - exp(decay * minimum(layer.bottom, roots)))
    taken, wanted_above = lanes(0.0), lanes(0.0)
    for k in range(len(layers)):
        layer = layers[k]
        wanted = demand * layer.root_share
        asked = maximum(wanted - wanted_above + hru.EPCO * (wanted_above - taken), 0.0)
        stress = 20.0 * layer.water * layer.per_capacity - 5.0
        if some(stress < 0.0):
            asked *= exp(minimum(stress, 0.0))
        given = where(layer.top < roots, minimum(asked, layer.water), 0.0)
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
    storage = hru.shallow + shallow
    flow = shallow + hru.shallow_keep * (hru.baseflow - shallow)
    revap = minimum(hru.GW_REVAP * pet, maximum(storage - hru.REVAPMN, 0.0))
    storage -= revap
    hru.baseflow = minimum(flow, maximum(storage - hru.GWQMN, 0.0))
    hru.shallow = storage - hru.baseflow
    hru.deep_flow = deep + hru.deep_keep * (hru.deep_flow - deep)
    return revap
