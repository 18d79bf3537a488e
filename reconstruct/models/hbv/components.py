"""Where the flow came from: rain, snowmelt and ice melt, followed through HBV's stores."""

import numpy as np

from reconstruct.core.compiled import kernel
from reconstruct.core.mixing import MIXING_MM, mix
from reconstruct.core.simd import LANES, lanes, load, maximum, store
from reconstruct.core.simulator import SOURCES
from reconstruct.models.hbv import kernel as k


@kernel
def unrouted_components(trace: np.ndarray) -> np.ndarray:
    """Split each traced day's flow by `SOURCES`, giving (source, step, lane)."""
    out = np.empty((len(SOURCES), len(trace), LANES), np.float32)
    for source in range(len(SOURCES)):
        soil = upper = lower = glacier = lanes(0.5 * (source < 2))
        upper_mm = lower_mm = glacier_mm = lanes(0)
        for t in range(len(trace)):
            on_land = load(trace, (t, k.RAIN)), load(trace, (t, k.SNOWMELT)), lanes(0)
            on_ice = (
                load(trace, (t, k.GLACIER_RAIN)),
                load(trace, (t, k.GLACIER_SNOWMELT)),
                load(trace, (t, k.ICE_MELT)),
            )
            recharge, quick, slow = (
                load(trace, (t, k.RECHARGE)),
                load(trace, (t, k.QUICK_FLOW)),
                load(trace, (t, k.SLOW_FLOW)),
            )
            soil = mix(soil, MIXING_MM, on_land[source], on_land[0] + on_land[1])
            glacier = mix(glacier, glacier_mm, on_ice[source], on_ice[0] + on_ice[1] + on_ice[2])
            upper = mix(upper, upper_mm, soil * recharge, recharge)
            percolation = maximum(upper_mm + recharge - quick - load(trace, (t, k.UPPER)), 0)
            lower = mix(lower, lower_mm, upper * percolation, percolation)
            store(out, (source, t), upper * quick + lower * slow + glacier * load(trace, (t, k.GLACIER_FLOW)))
            upper_mm, lower_mm = load(trace, (t, k.UPPER)), load(trace, (t, k.LOWER))
            glacier_mm = load(trace, (t, k.GLACIER_WATER))
    return out
