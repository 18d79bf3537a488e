"""Where an HRU's yield came from: snowmelt and ice melt, followed through its storages. The rest is rain."""

from typing import Any

from reconstruct.core.mixing import MIXING_MM, mix
from reconstruct.core.simd import inline, maximum


@inline
def _in_transit(flow: Any, keep: Any) -> Any:
    """Return the water that a linear reservoir, which gives `flow` today, has yet to give."""
    return flow * keep / maximum(1.0 - keep, 1e-4)


@inline
def mix_melt(
    share: Any, hru: Any, melt: Any, water: Any, surface: Any, lateral: Any, percolation: Any
) -> None:
    """Mix one kind of `melt`, a part of the day's `water`, into the storages before they release any."""
    soil = share.soil = mix(share.soil, MIXING_MM, melt, water)
    underground = _in_transit(hru.recharge, hru.recharge_keep) + _in_transit(hru.baseflow, hru.shallow_keep)
    underground += _in_transit(hru.deep_flow, hru.deep_keep)
    share.surface = mix(share.surface, hru.runoff_storage, soil * surface, surface)
    share.lateral = mix(share.lateral, hru.lateral_storage, soil * lateral, lateral)
    share.ground = mix(share.ground, underground, soil * percolation, percolation)


@inline
def melt_yield(share: Any, surface: Any, lateral: Any, baseflow: Any) -> Any:
    """Return the part of the day's released water that was this kind of melt."""
    return share.surface * surface + share.lateral * lateral + share.ground * baseflow
