"""The daily water balance of ponds, wetlands and reservoirs, as in section 8:1 of SWAT's theory.

A reservoir's volumes are in m3. A subbasin's ponds and wetlands are shared among its HRUs, so theirs are
in mm over the land. An area is the volume that 1 mm of rain adds.
"""

from typing import Any

import numpy as np

from reconstruct.core.compiled import kernel
from reconstruct.core.simd import inline, lanes, load, maximum, minimum, power, store, where
from reconstruct.io.swat.project import TARGET_RELEASE, UNCONTROLLED
from reconstruct.models.swat.blocks import DAM_MONTH, WATER_BODY


@inline
def _area(body: Any) -> Any:
    return body.area * power(maximum(body.volume / body.principal, 1e-12), body.exponent)


@inline
def _fill(body: Any, inflow: Any, area: Any, pr: Any, pet: Any) -> Any:
    """Add inflow and rain, and take evaporation and then seepage from what there is. Returns the seepage."""
    volume = maximum(body.volume + (inflow + area * (pr - body.evaporation * pet)), 0.0)
    seepage = minimum(area * body.seepage_rate, volume)
    body.volume = volume - seepage
    return seepage


@inline
def _target_release(body: Any, target: Any, month: int, wetness: Any) -> Any:
    """Release towards a target. Where that is 0, keep room for floods in their season: more on wet soil."""
    after, before = body.safe_after < month + 1, body.safe_before > month + 1
    safe = (after & before) | ((body.safe_before <= body.safe_after) & (after | before))
    in_flood_season = body.principal + 0.5 * (1.0 - minimum(wetness, 1.0)) * (body.emergency - body.principal)
    target = where(target > 0.0, target, where(safe, body.emergency, in_flood_season))
    return maximum(body.volume - target, 0.0) / body.release_days


@inline
def impound(hru: Any, bodies: Any, water: Any, pr: Any, pet: Any, month: int) -> Any:
    """Pass an HRU's yield through its wetland and then its pond, and return what enters the reach."""
    hru.seepage = lanes(0.0)
    for b in range(len(bodies)):
        body = bodies[b]
        caught, area = body.drained * water, minimum(_area(body), 1.0)
        # The ground under the water yields nothing.
        hru.seepage += _fill(body, caught * (1.0 - area), area, pr, pet)
        release = _target_release(body, body.target, month, hru.soil_water / hru.total_capacity)
        outflow = where(body.volume > body.emergency, body.volume - body.emergency, release)
        body.volume -= outflow
        water = water - caught + outflow
    return water


@kernel
def run_reservoir(
    reservoirs: np.ndarray,
    operation: np.ndarray,
    rule: int,
    months: np.ndarray,
    measured: np.ndarray,
    prs: np.ndarray,
    pets: np.ndarray,
    wetness: np.ndarray,
    flows: np.ndarray,
) -> None:
    """Turn `flows`, (day, lane), from a reservoir's inflow into its outflow.

    `rule` is IRESCO, `months` counts each day's month from the year 0, and `measured` is each day's outflow.
    """
    body = WATER_BODY.at(reservoirs, 0)
    for t in range(len(flows)):
        month, inflow, before = months[t] % 12, load(flows, t), body.volume
        now = DAM_MONTH.at(operation, month)
        _fill(body, inflow, _area(body), load(prs, t), load(pets, t))
        withdrawn = minimum(now.withdrawal, body.volume)
        body.volume -= withdrawn
        spill = maximum(body.volume - body.emergency, 0.0)
        if rule == UNCONTROLLED:
            between_spillways = maximum(minimum(body.volume, body.emergency) - body.principal, 0.0)
            outflow = spill + minimum(between_spillways, body.release_rate)
        elif rule == TARGET_RELEASE:
            outflow = _target_release(body, now.target, month, load(wetness, t))
        else:
            outflow = maximum(spill, measured[t])
        outflow = minimum(minimum(maximum(outflow, now.least), now.most), body.volume)
        built = body.first_month <= months[t]
        body.volume = where(built, body.volume - outflow, before)
        store(flows, t, where(built, outflow + body.returned * withdrawn, inflow))
