"""The land phase: a vector of HRUs and parameter sets, day by day, in SWAT's order of processes."""

import numpy as np

from reconstruct.core.compiled import kernel
from reconstruct.core.simd import exp, lanes, load, maximum, minimum, some, store, where
from reconstruct.io.swat.project import HARGREAVES, PENMAN_MONTEITH
from reconstruct.models.swat.blocks import hru_at, layer_at, month_at, pending_at, plant_at, trace_at
from reconstruct.models.swat.demand import hargreaves, penman_monteith, saturation_pressure, share_demand
from reconstruct.models.swat.plants import advance, at_year_end, grow, is_due, operate, rest, root_depth
from reconstruct.models.swat.soil import drain_aquifers, evaporate, percolate, transpire, warm_soil
from reconstruct.models.swat.surface import TINY, intercept, runoff, set_curve_number, snow, sublimate


@kernel
def run_land(
    hrus: np.ndarray,
    layers: np.ndarray,
    bands: np.ndarray,
    months: np.ndarray,
    plants: np.ndarray,
    waiting: np.ndarray,
    schedule: np.ndarray,
    species: np.ndarray,
    days: np.ndarray,
    method: int,
    yields: np.ndarray,
    pets: np.ndarray,
    traces: np.ndarray,
) -> None:
    """Simulate one vector of lanes that share a subbasin's weather.

    Adds each lane's water yield (m3) to `yields` and sets `pets` (mm), both (day, lane). Adds to `traces`,
    (day, field, lane), unless it is empty. The other arrays are laid out in `blocks`.
    """
    hru, plant, pending = hru_at(hrus, 0), plant_at(plants, 0), pending_at(waiting, 0)
    set_curve_number(hru, hru.CN2)
    for t in range(len(days)):
        day = days[t]
        month = month_at(months, day.month)
        gauge_tas = month.TMPINC + 0.5 * (day.tasmax + day.tasmin)
        half_range = 0.5 * (day.tasmax - day.tasmin)
        tas = gauge_tas + hru.warming
        radiation = maximum(month.RADINC + day.radiation, 0.0)
        saturated = saturation_pressure(tas)
        deficit = saturated * (1.0 - minimum(maximum(month.HUMINC + day.humidity, 0.01), 0.99))

        cover = 0.8 * hru.biomass + hru.residue
        bareness = exp(-0.00005 * (cover + 0.1))
        albedo = where(hru.lai > 0.0, 0.23 + bareness * (hru.soil_albedo - 0.23), hru.soil_albedo)
        albedo = where(hru.snow > 0.5, 0.8, albedo)
        warm_soil(hru, layers, tas + half_range * 0.05 * (radiation * (1.0 - albedo) - 14.0), cover)
        frozen = layer_at(layers, 1).temperature <= 0.0

        gauge_pr = month.pr_factor * day.pr
        pr, through = intercept(hru, plant, bands, gauge_pr)
        snowfall, melt = snow(
            hru, bands, gauge_pr, through, gauge_tas, gauge_tas + half_range, day.melt_season
        )
        water = maximum(pr * through - snowfall, 0.0) + melt
        surface = runoff(hru, water, frozen)

        # Every schedule ends with the end of a year, which is never due, so this loop ends too.
        due = is_due(hru, pending, day)
        while some(due):
            operate(hru, plant, pending, due)
            advance(hrus, plants, waiting, due, schedule, species)
            due = is_due(hru, pending, day)

        lateral, percolation, overflow = percolate(layers, water - surface)

        if method == PENMAN_MONTEITH:
            pet, thirst = penman_monteith(hru, plant, day, tas, radiation, saturated, deficit, albedo)
        else:
            pet = hargreaves(tas, 2.0 * half_range, day.clear_sky) if method == HARGREAVES else lanes(day.pet)
            thirst = maximum(pet - hru.canopy, 0.0) * minimum(hru.lai * (1.0 / 3.0), 1.0)
        dried = minimum(hru.canopy, pet)
        hru.canopy -= dried
        thirst = where(hru.growing > 0.5, thirst, 0.0)
        from_soil, thirst = share_demand(pet - dried, thirst, where(hru.snow >= 0.5, 0.5, bareness))
        sublimated = sublimate(hru, bands, from_soil)
        et = dried + sublimated + evaporate(layers, from_soil - sublimated)

        awake = (hru.growing > 0.5) & (hru.dormant < 0.5)
        if some(awake):
            transpired = transpire(hru, layers, where(awake, thirst, 0.0), root_depth(hru, plant))
            et += transpired
            supplied = where(thirst > 0.01, transpired / maximum(thirst, 0.01), 1.0)
            grow(hru, plant, awake, supplied, tas, tas - half_range, radiation, deficit)
        rest(hru, plant, day.daylength)
        hru.residue = maximum(hru.residue * where(layer_at(layers, 0).temperature > 0.0, 0.99, 1.0), TINY)
        hru.base_heat += maximum(tas, 0.0) / hru.annual_heat
        soil_water = lanes(0.0)
        for k in range(len(layers)):
            soil_water += layer_at(layers, k).water
        hru.soil_water = soil_water

        revap = drain_aquifers(hru, percolation, pet)
        surface += hru.runoff_store
        lateral += hru.lateral_store
        hru.runoff_store = maximum(surface * (1.0 - hru.runoff_release), TINY)
        hru.lateral_store = maximum(lateral * (1.0 - hru.lateral_release), TINY)
        surface *= hru.runoff_release
        lateral *= hru.lateral_release
        baseflow = hru.baseflow + hru.deep_flow
        store(yields, t, load(yields, t) + hru.share * (surface + lateral + baseflow))
        store(pets, t, pet)

        if day.last_of_year:
            hru.base_heat = lanes(0.0)
            advance(hrus, plants, waiting, at_year_end(pending), schedule, species)

        if len(traces):
            trace, weight = trace_at(traces, t), hru.basin_share
            trace.pr += weight * pr
            trace.snowfall += weight * snowfall
            trace.snowmelt += weight * melt
            trace.pet += weight * pet
            trace.et += weight * et
            trace.soil_water += weight * soil_water
            trace.swe += weight * hru.snow
            trace.percolation += weight * percolation
            trace.recharge += weight * hru.recharge
            trace.revap += weight * revap
            trace.surface_runoff += weight * surface
            trace.lateral_flow += weight * lateral
            trace.baseflow += weight * baseflow
            trace.lai += weight * hru.lai
            trace.overflow += weight * overflow
