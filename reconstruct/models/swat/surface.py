"""Canopy, snow and curve-number runoff: from the day's precipitation to the water that enters the soil."""

from typing import Any

from reconstruct.core.simd import exp, inline, lanes, log, maximum, minimum, some, where

#: Storages that only ever decay stop here, short of subnormal numbers, which are slow.
TINY = 1e-20


@inline
def s_curve(x: Any, a: Any, b: Any) -> Any:
    """SWAT's S-shaped curve, which rises from 0 to 1."""
    return x / (x + exp(a - b * x))


@inline
def intercept(hru: Any, plant: Any, pr: Any) -> Any:
    """Fill the canopy, and return the share of the precipitation that falls through."""
    if not some(pr > 0.0):
        return lanes(1.0)
    caught = minimum(pr, maximum(hru.CANMX * hru.lai / maximum(plant.BLAI, 1e-3) - hru.canopy, 0.0))
    hru.canopy += caught
    return 1.0 - caught / maximum(pr, TINY)


@inline
def _ablate(pack: Any, water: Any) -> Any:
    """Take water from the snow, and then from the ice beneath. Returns what the ice gave."""
    from_ice = maximum(water - pack.snow, 0.0)
    pack.snow = where(pack.snow - water > 1e-12, pack.snow - water, 0.0)
    pack.ice = maximum(pack.ice - from_ice, 0.0)
    return from_ice


@inline
def melt_snow(
    hru: Any, packs: Any, subbasin: Any, bands: Any, band_airs: Any, through: Any
) -> tuple[Any, Any]:
    """Build and melt each band's pack. Returns all the melt, and the part of it that was ice."""
    melt, ice_melt, lying, lying_warm = lanes(0.0), lanes(0.0), lanes(0.0), lanes(0.0)
    for b in range(len(packs)):
        pack, above, fraction = packs[b], band_airs[b], bands[b].fraction
        pack.snow += through * above.snowfall
        depth = pack.snow + pack.ice
        melting = (above.melt > 0.0) & (depth > 0.0)
        if some(melting):
            melted, patchy = above.melt, melting & (depth < subbasin.SNOCOVMX)
            if some(patchy):
                cover = s_curve(depth / subbasin.SNOCOVMX, subbasin.cover_a, subbasin.cover_b)
                melted = where(patchy, melted * cover, melted)
            melted = minimum(melted, depth)
            melt += fraction * melted
            ice_melt += fraction * _ablate(pack, melted)
            depth = pack.snow + pack.ice
        lying += fraction * depth
        lying_warm += fraction * depth * above.warm
    hru.snow, hru.warm_snow = lying, lying_warm
    return melt, ice_melt


@inline
def sublimate(hru: Any, packs: Any, band_airs: Any, demand: Any) -> Any:
    """Take up to `demand` from the packs of the bands that are above freezing."""
    taken = minimum(demand, hru.warm_snow)
    if some(taken > 0.0):
        share = taken / maximum(hru.warm_snow, TINY)
        for b in range(len(packs)):
            pack = packs[b]
            _ablate(pack, share * band_airs[b].warm * (pack.snow + pack.ice))
        hru.snow -= taken
        hru.warm_snow -= taken
    return taken


@inline
def set_curve_number(hru: Any, number: Any) -> None:
    """Fit retention to soil water, through field capacity and saturation, where `number` is above 0."""
    cn2 = minimum(maximum(number, 35.0), 98.0)
    k = 100.0 - cn2
    dry = 25400.0 / maximum(cn2 - 20.0 * k / (k + exp(2.533 - 0.0636 * k)), 0.4 * cn2) - 254.0
    wet = 25400.0 / (cn2 * exp(0.006729 * k)) - 254.0
    at_capacity = log(hru.total_capacity * wet / (dry - wet))
    at_saturation = log(hru.total_saturation * 2.54 / (dry - 2.54))
    slope = (at_capacity - at_saturation) / (hru.total_saturation - hru.total_capacity)
    given = number > 0.0
    hru.retention_max = where(given, dry, hru.retention_max)
    hru.retention_a = where(given, at_capacity + slope * hru.total_capacity, hru.retention_a)
    hru.retention_b = where(given, slope, hru.retention_b)


@inline
def _excess(water: Any, retention: Any) -> Any:
    above = maximum(water - 0.2 * retention, 0.0)
    return above * above / (above + retention)


@inline
def runoff(hru: Any, water: Any, frozen: Any) -> Any:
    """Return the part of throughfall and melt that runs off."""
    if not some(water > 0.1):
        return lanes(0.0)
    retention = hru.retention_max * (1.0 - s_curve(hru.soil_water, hru.retention_a, hru.retention_b))
    if some(frozen):
        retention = where(frozen, hru.retention_max * (1.0 - exp(-hru.CN_FROZ * retention)), retention)
    pervious = _excess(water, maximum(retention, 3.0))
    return pervious + hru.FCIMP * (_excess(water, 25400.0 / 98.0 - 254.0) - pervious)
