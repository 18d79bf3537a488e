"""Where the flow came from: rain, snowmelt and ice melt, followed through HBV's stores."""

import numpy as np

from reconstruct.core.compiled import kernel
from reconstruct.core.simd import LANES, inline, lanes, load, maximum, store, where
from reconstruct.core.simulator import SOURCES
from reconstruct.models.hbv import kernel as k

#: Inputs mix with this much water on their way through pack and soil. Mixing with the whole soil would
#: tell where the molecules came from; a small volume tells which input caused the flow (Weiler et al. 2018).
_MIXING_MM = 10.0


@inline
def _mix(share, volume, marked, inflow):  # type: ignore[no-untyped-def]
    share = (share * (volume + 1e-6) + marked) / (volume + 1e-6 + inflow)
    return where(share > 1e-9, share, 0)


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
            soil = _mix(soil, _MIXING_MM, on_land[source], on_land[0] + on_land[1])
            glacier = _mix(glacier, glacier_mm, on_ice[source], on_ice[0] + on_ice[1] + on_ice[2])
            upper = _mix(upper, upper_mm, soil * recharge, recharge)
            percolation = maximum(upper_mm + recharge - quick - load(trace, (t, k.UPPER)), 0)
            lower = _mix(lower, lower_mm, upper * percolation, percolation)
            store(out, (source, t), upper * quick + lower * slow + glacier * load(trace, (t, k.GLACIER_FLOW)))
            upper_mm, lower_mm = load(trace, (t, k.UPPER)), load(trace, (t, k.LOWER))
            glacier_mm = load(trace, (t, k.GLACIER_WATER))
    return out
