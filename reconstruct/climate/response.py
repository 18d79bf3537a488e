"""Whether a fitted model responds sensibly to warming that it never saw.

The basin is warmed by 4 degC, with precipitation unchanged. The model must keep account of its ice, and melt
no more than there is. Flow may gain no more than the ice loses, and what is missing from that sum may not
pass twice the rise in PET. In a snowy basin, flow must come earlier.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import xarray as xr

from reconstruct.climate.weather import warmed
from reconstruct.core.basin import Basin, basin_mean

WARMING_DEGC = 4.0

#: The water balance may miss by these shares of the flow and of the extra loss of ice.
_SLACK_OF_FLOW, _SLACK_OF_ICE = 0.02, 0.2
#: Evaporation can rise by more than PET, as snow leaves the ground sooner, but not by this many times.
_EVAPORATION_PER_PET = 2.0
#: A basin is snowy if this share of its precipitation falls below freezing, and icy with this much ice.
_SNOWY, _ICY = 0.15, 0.01


@dataclass(frozen=True)
class WarmingResponse:
    """What changes when a basin is warmed.

    Attributes
    ----------
    flow_percent, flow_mm, ice_loss_mm, pet_mm
        The changes in flow, in the loss of ice and in PET. Depths are for a year, over the basin.
    early_percent
        The change in flow from December to May (June to November in the south).
    sensible, fault
        Whether the model passes the test and, if not, why.
    """

    flow_percent: float
    flow_mm: float
    ice_loss_mm: float
    pet_mm: float
    early_percent: float
    sensible: bool
    fault: str


def _ice_loss_mm(prediction: xr.Dataset, basin: Basin) -> float:
    """Return the yearly loss of ice over the basin: NaN if there is much, and the model keeps no account."""
    if "mass_balance_mm" not in prediction:
        return np.nan if basin.bands.glacier_fraction.sum() > _ICY else 0.0
    return -float((prediction["mass_balance_mm"] * prediction["glacier_area_km2"]).mean()) / basin.area_km2


def _spare_ice_mm(prediction: xr.Dataset, basin: Basin) -> float:
    """Spread the ice that a run leaves over the basin and its years. Warming can add no more melt."""
    from reconstruct.models.hbv.glacier import LEVELS, area_table

    if basin.glacier is None or "glacier_area_km2" not in prediction:
        return np.inf
    (areas, inventory_mm), km2 = area_table(basin.glacier), prediction["glacier_area_km2"].to_numpy()
    level = np.interp(km2[-1] / basin.area_km2, areas.sum(axis=1), np.arange(len(areas)))
    return float(inventory_mm * level / LEVELS / len(km2))


def warming_response(
    basin: Basin, forcing: xr.Dataset, simulate: Callable[[xr.Dataset], xr.Dataset]
) -> WarmingResponse:
    """Warm a basin's forcing by 4 degC, with precipitation unchanged, and judge what a model makes of it.

    Flow comes earlier if the months from December to May (June to November in the south) gain in volume or,
    without ice, in their share.
    """
    early = (forcing.indexes["time"].month.to_numpy() % 12 < 6) == (basin.lat >= 0)

    def yearly_mm(degc: float) -> tuple[np.ndarray, xr.Dataset]:
        prediction = simulate(weather := warmed(forcing, basin, degc))
        flow, pet = prediction["runoff"].to_numpy(), basin_mean(weather["pet"], basin)
        rates = [365.25 * values.mean(dtype=float) for values in (flow, flow * early, pet)]
        return np.array([*rates, _ice_loss_mm(prediction, basin)]), prediction

    usual, prediction = yearly_mm(0)
    flow, sooner, demand, melt = change = yearly_mm(WARMING_DEGC)[0] - usual
    flow_percent, early_percent = 100 * change[:2] / (usual[:2] + 1e-30)
    slack = _SLACK_OF_FLOW * usual[0] + _SLACK_OF_ICE * abs(melt)
    frozen = basin_mean(forcing["pr"].where(forcing["tas"] < 0, 0), basin).sum()
    snowy = frozen > _SNOWY * basin_mean(forcing["pr"], basin).sum()
    icy = basin.bands.glacier_fraction.sum() > _ICY
    faults = {
        "its glaciers never shrink, since it keeps no account of ice": np.isnan(melt),
        "it melts more ice than there is": melt - _spare_ice_mm(prediction, basin) > slack,
        "its flow rises with no more water to draw on": flow - melt > slack,
        "it loses more water than could evaporate": melt - flow > _EVAPORATION_PER_PET * demand + slack,
        "its snow melts no sooner": snowy and sooner <= 0 and (icy or early_percent <= flow_percent),
    }
    fault = "; ".join(text for text, holds in faults.items() if holds)
    return WarmingResponse(flow_percent, flow, melt, demand, early_percent, not fault, fault)
