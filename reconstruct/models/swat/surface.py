"""Canopy, snow and curve-number runoff: from the day's precipitation to the water that enters the soil."""

from typing import Any

import numpy as np

from reconstruct.core.simd import exp, inline, lanes, log, maximum, minimum, some, where
from reconstruct.models.swat.blocks import band_at

#: Stores that only ever decay stop here, short of subnormal numbers, which are slow.
TINY = 1e-20


@inline
def s_curve(x: Any, a: Any, b: Any) -> Any:
    """SWAT's S-shaped curve, which rises from 0 to 1."""
    return x / (x + exp(a - b * x))


@inline
def _band_precipitation(band: Any, pr: Any) -> Any:
    return where(pr > 0.01, maximum(pr + band.extra_pr, 0.0), pr)


@inline
def intercept(hru: Any, plant: Any, bands: np.ndarray, pr: Any) -> tuple[Any, Any]:
    """Fill the canopy. Returns the mean precipitation over the bands, and the share that falls through."""
    total = lanes(0.0)
    for b in range(len(bands)):
        band = band_at(bands, b)
        total += band.fraction * _band_precipitation(band, pr)
    caught = minimum(total, maximum(hru.CANMX * hru.lai / maximum(plant.BLAI, 1e-3) - hru.canopy, 0.0))
    hru.canopy += caught
    return total, 1.0 - caught / maximum(total, TINY)


@inline
def snow(
    hru: Any, bands: np.ndarray, pr: Any, through: Any, tas: Any, tasmax: Any, season: float
) -> tuple[Any, Any]:
    """Build and melt each band's pack from the gauge's weather. Returns snowfall and melt."""
    factor = hru.melt_mean + hru.melt_swing * season
    snowfall, melt, pack, warm_pack = lanes(0.0), lanes(0.0), lanes(0.0), lanes(0.0)
    for b in range(len(bands)):
        band = band_at(bands, b)
        air, warmest = tas + band.warming, tasmax + band.warming
        band.pack_temperature += hru.TIMP * (air - band.pack_temperature)
        snowing = (air < hru.SFTMP) | ((air <= hru.SFTMP) & (hru.banded < 0.5))
        if not some(snowing | (band.snow > 0.0)):
            continue
        fallen = where(snowing, through * _band_precipitation(band, pr), 0.0)
        depth = band.snow + fallen
        cover = where(depth < hru.SNOCOVMX, s_curve(depth / hru.SNOCOVMX, hru.cover_a, hru.cover_b), 1.0)
        potential = factor * cover * (0.5 * (band.pack_temperature + warmest) - hru.SMTMP)
        # Unlike a subbasin without bands, a band never melts on a day that is cold enough for snow.
        melting = (warmest > hru.SMTMP) & ~(snowing & (hru.banded > 0.5))
        melted = where(melting, minimum(maximum(potential, 0.0), depth), 0.0)
        depth -= melted
        band.snow = where(depth > 1e-12, depth, 0.0)
        band.warm = where(air > 0.0, 1.0, 0.0)
        snowfall += band.fraction * fallen
        melt += band.fraction * melted
        pack += band.fraction * band.snow
        warm_pack += band.fraction * band.snow * band.warm
    hru.snow, hru.warm_snow = pack, warm_pack
    return snowfall, melt


@inline
def sublimate(hru: Any, bands: np.ndarray, demand: Any) -> Any:
    """Take up to `demand` from the packs of the bands that are above freezing."""
    taken = minimum(demand, hru.warm_snow)
    if some(taken > 0.0):
        share = taken / maximum(hru.warm_snow, TINY)
        for b in range(len(bands)):
            band = band_at(bands, b)
            band.snow *= 1.0 - share * band.warm
        hru.snow -= taken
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
    retention = where(frozen, hru.retention_max * (1.0 - exp(-hru.CN_FROZ * retention)), retention)
    pervious = _excess(water, maximum(retention, 3.0))
    return pervious + hru.FCIMP * (_excess(water, 25400.0 / 98.0 - 254.0) - pervious)
