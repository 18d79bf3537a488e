"""Flow through one reach, by variable storage or Muskingum's method. Volumes are in m3."""

import math
from typing import Any

import numpy as np

from reconstruct.core import simd
from reconstruct.core.compiled import kernel
from reconstruct.core.simd import inline, lanes, load, maximum, minimum, power, some, sqrt, store, where
from reconstruct.models.swat.blocks import REACH
from reconstruct.models.swat.surface import TINY

_FLOODPLAIN_SIDE = 4.0
_FLOODPLAIN_BANKS = 2 * math.hypot(1, _FLOODPLAIN_SIDE)


@inline
def _section(reach: Any, flow: Any, perimeter: Any, iterations: int) -> tuple[Any, Any, Any]:
    """Return the area, wetted perimeter and top width at the first 1 cm step that carries `flow` m3/s.

    SWAT tries the steps one by one. Here Manning's equation is solved for the area, from a guess at the
    `perimeter` whose error shrinks about fivefold or more with each iteration, and the depth is rounded up.
    """
    flooded = flow > reach.bankfull_flow
    bottom = where(flooded, 5.0 * reach.width, reach.bottom)
    side = where(flooded, _FLOODPLAIN_SIDE, reach.side)
    banks = where(flooded, _FLOODPLAIN_BANKS, 2.0 * sqrt(1.0 + reach.side * reach.side))
    area_below = where(flooded, reach.bankfull_area, 0.0)
    bed = where(flooded, reach.bankfull_perimeter + 4.0 * reach.width, reach.bottom)
    scale = power(flow / reach.conveyance, 1.0 / 1.6666)
    depth = lanes(0.0)
    for _ in range(iterations):
        area = maximum(scale * power(maximum(perimeter, bed), 0.6666 / 1.6666) - area_below, 0.0)
        depth = 2.0 * area / (bottom + sqrt(bottom * bottom + 4.0 * side * area))
        perimeter = bed + banks * depth
    depth = 0.01 * (simd.floor(100.0 * depth) + 1.0)
    return area_below + (bottom + side * depth) * depth, bed + banks * depth, bottom + 2.0 * side * depth


@kernel
def run_reach(reaches: np.ndarray, muskingum: bool, pets: np.ndarray, flows: np.ndarray) -> None:
    """Turn `flows`, (day, lane), from a reach's inflow into its outflow."""
    reach = REACH.at(reaches, 0)
    hours = 24.0 / reach.steps
    per_second = 1.0 / (3600.0 * hours)
    storage, bank, last_inflow, last_outflow = lanes(0.0), lanes(0.0), lanes(0.0), lanes(0.0)
    for t in range(len(flows)):
        inflow, pet = load(flows, t) / reach.steps, load(pets, t)
        total, seeped, perimeter = lanes(0.0), lanes(0.0), lanes(0.0)
        step = 0
        while some(reach.steps > step):
            running = reach.steps > step
            step += 1
            volume = inflow + storage
            flow = maximum(volume * per_second, TINY)
            area, perimeter, width = _section(reach, flow, perimeter, 4 if step == 1 else 1)
            if muskingum:
                outflow = reach.inflow_weight * inflow + reach.last_inflow_weight * last_inflow
                outflow = minimum(maximum(outflow + reach.last_outflow_weight * last_outflow, 0.0), volume)
            else:
                outflow = volume * 24.0 * flow / (reach.length * area / 3.6 + 24.0 * flow)
            most_seepage = hours * reach.CH_K2 * reach.length * perimeter
            seepage = where(outflow > 0.0, minimum(most_seepage, volume), 0.0)
            evaporation = where(outflow > 0.0, reach.EVRCH * pet * reach.length * width / reach.steps, 0.0)
            kept = maximum(volume - seepage - evaporation, 0.0) / maximum(volume, TINY)
            storage = where(running, (volume - outflow) * kept, storage)
            last_outflow = where(running, outflow * kept, last_outflow)
            last_inflow = inflow
            total += where(running, last_outflow, 0.0)
            seeped += where(running, seepage, 0.0)
        total += where(storage < 10.0, storage, 0.0)
        storage = where(storage < 10.0, 0.0, storage)
        bank += seeped * (1.0 - reach.TRNSRCH)
        bank = maximum(bank - reach.GW_REVAP * pet * reach.length * reach.width, 0.0)
        returned = where(bank > 1e-9, bank * reach.bank_release, bank)
        bank -= returned
        store(flows, t, total + returned)
