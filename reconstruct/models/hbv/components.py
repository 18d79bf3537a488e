"""Where the flow came from: rain, snowmelt and ice melt, followed through HBV's storages."""

import numpy as np

from reconstruct.core.compiled import kernel
from reconstruct.core.mixing import MIXING_MM, mix
from reconstruct.core.simd import LANES, lanes, maximum, store
from reconstruct.core.simulator import SOURCES
from reconstruct.models.hbv.kernel import TRACE


@kernel
def unrouted_components(trace: np.ndarray) -> np.ndarray:
    """Split each traced day's flow by `SOURCES`, giving (source, step, lane)."""
    out = np.empty((len(SOURCES), len(trace), LANES), np.float32)
    for source in range(len(SOURCES)):
        soil = upper = lower = glacier = lanes(0.5 * (source < 2))
        upper_mm = lower_mm = glacier_mm = lanes(0)
        for t in range(len(trace)):
            day = TRACE.at(trace, t)
            on_land = day.rain, day.snowmelt, lanes(0)
            on_ice = day.glacier_rain, day.glacier_snowmelt, day.ice_melt
            soil = mix(soil, MIXING_MM, on_land[source], on_land[0] + on_land[1])
            glacier = mix(glacier, glacier_mm, on_ice[source], on_ice[0] + on_ice[1] + on_ice[2])
            upper = mix(upper, upper_mm, soil * day.recharge, day.recharge)
            percolation = maximum(upper_mm + day.recharge - day.quick_flow - day.upper, 0)
            lower = mix(lower, lower_mm, upper * percolation, percolation)
            flow = upper * day.quick_flow + lower * day.slow_flow + glacier * day.glacier_flow
            store(out, (source, t), flow)
            upper_mm, lower_mm, glacier_mm = day.upper, day.lower, day.glacier_water
    return out
