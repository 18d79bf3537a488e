"""Whether a fitted model responds sensibly to warming that it never saw."""

from collections.abc import Callable

import numpy as np
import xarray as xr

from reconstruct.climate.weather import warmed
from reconstruct.core.basin import Basin, basin_mean

WARMING_DEGC = 4.0

#: Changes of flow within this share of it count as none.
_TOLERANCE = 0.02
#: Evaporation can rise by more than PET, as snow leaves the ground sooner, but not by this many times.
_EVAPORATION_PER_PET = 2.5
#: A basin is snowy if this share of its precipitation falls below freezing, and icy with this much ice.
_SNOWY, _ICY = 0.15, 0.01


def warming_response(
    basin: Basin, forcing: xr.Dataset, simulate: Callable[[xr.Dataset], xr.Dataset]
) -> dict[str, object]:
    """Warm a basin's forcing by 4 degC, with precipitation unchanged, and judge what a model makes of it.

    Three things must hold whatever the model. Without ice, flow falls, as evaporation rises. It does not
    fall by much more than PET rises. In a snowy basin, more of it comes in winter and spring.

    Returns
    -------
    dict
        The changes in ``flow_percent``, ``flow_mm`` and ``pet_mm`` a year and in ``early_share``, the
        percentage of flow from December to May (June to November in the south); whether that is
        ``sensible``; and if not, the ``fault``.
    """
    weathers = forcing, warmed(forcing, basin, WARMING_DEGC)
    flows = [simulate(weather)["runoff"].to_numpy().astype(float) for weather in weathers]
    early = (forcing.indexes["time"].month.to_numpy() % 12 < 6) == (basin.lat >= 0)
    usual, warm = (365.25 * flow.mean() for flow in flows)
    shift = np.diff([100 * flow[early].sum() / (flow.sum() + 1e-30) for flow in flows]).item()
    demand = (
        365.25 * np.diff([basin_mean(weather["pet"], basin).mean(dtype=float) for weather in weathers]).item()
    )
    frozen = basin_mean(forcing["pr"].where(forcing["tas"] < 0, 0), basin).sum()
    snowy = frozen > _SNOWY * basin_mean(forcing["pr"], basin).sum()
    icy, slack = basin.bands.glacier_fraction.sum() > _ICY, _TOLERANCE * usual
    faults = {
        "its flow rises with no more water to draw on": not icy and warm > usual + slack,
        "it loses more water than could evaporate": not icy
        and usual - warm > _EVAPORATION_PER_PET * demand + slack,
        "its snow melts no sooner": snowy and not icy and shift <= 0,
    }
    found = "; ".join(fault for fault, holds in faults.items() if holds)
    return {
        "flow_percent": 100 * (warm / (usual + 1e-30) - 1),
        "flow_mm": warm - usual,
        "pet_mm": demand,
        "early_share": shift,
        "sensible": not found,
        "fault": found,
    }
