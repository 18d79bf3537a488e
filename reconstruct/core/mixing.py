"""Following water from one source, such as snowmelt, through a simulator's storages."""

from typing import Any

from reconstruct.core.simd import inline, where

#: Inputs mix with this much water on their way through pack and soil. Mixing with the whole soil would
#: tell where the molecules came from; a small volume tells which input caused the flow (Weiler et al. 2018).
MIXING_MM = 10.0


@inline
def mix(share: Any, volume: Any, marked: Any, inflow: Any) -> Any:
    """Return a source's share of a well-mixed storage after an inflow, of which it gave `marked`."""
    share = (share * (volume + 1e-6) + marked) / (volume + 1e-6 + inflow)
    return where(share > 1e-9, share, 0)
