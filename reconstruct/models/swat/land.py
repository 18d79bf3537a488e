"""The land phase: a subbasin's HRUs and parameter sets, day by day, in SWAT's order of processes.

Work that no lane needs on a day is skipped, which changes no lane's result.
"""

import numpy as np

from reconstruct.core.compiled import kernel
from reconstruct.core.simd import exp, lanes, load, maximum, minimum, some, store, where
from reconstruct.io.swat.project import END_OF_YEAR, PENMAN_MONTEITH
from reconstruct.models.swat import blocks
from reconstruct.models.swat.demand import plant_demand, share_demand
from reconstruct.models.swat.impoundments import impound
from reconstruct.models.swat.plants import advance, dormancy, grow, is_due, is_pending, operate, root_depth
from reconstruct.models.swat.soil import drain_aquifers, evaporate, percolate, transpire, warm_soil
from reconstruct.models.swat.sources import melt_yield, mix_melt
from reconstruct.models.swat.surface import TINY, intercept, melt_snow, runoff, set_curve_number, sublimate


@kernel
def run_land(
    subbasins: np.ndarray,
    band_table: np.ndarray,
    days: np.ndarray,
    method: int,
    airs: np.ndarray,
    band_airs: np.ndarray,
    hrus: np.ndarray,
    profiles: np.ndarray,
    depths: np.ndarray,
    snowpacks: np.ndarray,
    plants: np.ndarray,
    waiting: np.ndarray,
    melt_shares: np.ndarray,
    ponds: np.ndarray | None,
    schedule: np.ndarray,
    species: np.ndarray,
    yields: np.ndarray,
    pets: np.ndarray,
    soils: np.ndarray,
    traces: np.ndarray,
) -> None:
    """Carry each vector of HRUs through the stretch of days that `run_air` has prepared.

    Adds each lane's water yield (m3) to `yields` and sets `pets` (mm), both (day, lane). Unless they are
    empty, adds its soil water (m3) to `soils`, and to `traces`, (day, field, lane). The other arrays are laid
    out in `blocks`. Where `ponds` is None, the kernel is compiled without ponds and `soils`, which saves 5%.
    """
    count = band_table.shape[1]
    subbasin, bands = blocks.SUBBASIN.at(subbasins, 0), blocks.BAND.several_at(band_table, 0, count)
    for v in range(len(hrus)):
        hru, plant = blocks.HRU.at(hrus, v), blocks.PLANT.at(plants, v)
        layers = blocks.LAYER.several_at(profiles, v, depths[v])
        packs = blocks.PACK.several_at(snowpacks, v, count)
        pending, shares = blocks.PENDING.at(waiting, v), blocks.MELT_SHARE.several_at(melt_shares, v, 2)
        # The curve number of the .mgt file holds from the first day until an operation brings another.
        set_curve_number(hru, hru.CN2)
        hru.CN2 = lanes(0.0)
        for t in range(len(days)):
            air, above = blocks.AIR.at(airs, t), blocks.BAND_AIR.several_at(band_airs, t, count)
            day, half_range = days[t], 0.5 * (days[t].tasmax - days[t].tasmin)

            cover = 0.8 * hru.biomass + hru.residue
            bareness = exp(-0.00005 * (cover + 0.1))
            albedo = where(hru.lai > 0.0, 0.23 + bareness * (hru.soil_albedo - 0.23), hru.soil_albedo)
            albedo = where(hru.snow > 0.5, 0.8, albedo)
            bare = air.tas + half_range * 0.05 * (air.radiation * (1.0 - albedo) - 14.0)
            warm_soil(hru, layers, bare, cover, subbasin.annual_tas)

            through = intercept(hru, plant, air.pr)
            melt, ice_melt = lanes(0.0), lanes(0.0)
            if some((air.snowfall > 0.0) | (hru.snow > 0.0)):
                melt, ice_melt = melt_snow(hru, packs, subbasin, bands, above, through)
            water = through * maximum(air.pr - air.snowfall, 0.0) + melt
            surface = runoff(hru, water, layers[1].temperature <= 0.0)

            # Every schedule ends with the end of a year, which is never due, so this loop ends too.
            due = is_due(hru, pending, day)
            while some(due):
                operate(hru, plant, pending, due)
                advance(hrus, plants, waiting, v, due, schedule, species)
                due = is_due(hru, pending, day)

            lateral, percolation, overflow = percolate(layers, water - surface)

            pet, growing, demand = air.pet, hru.growing > 0.5, lanes(0.0)
            if method != PENMAN_MONTEITH:
                demand = maximum(pet - hru.canopy, 0.0) * minimum(hru.lai * (1.0 / 3.0), 1.0)
            else:
                pet = where(hru.snow > 0.5, air.pet_over_snow, pet)
                if some(growing):
                    demand = minimum(plant_demand(hru, plant, air, albedo), pet)
            dried = minimum(hru.canopy, pet)
            hru.canopy -= dried
            demand = where(growing, demand, 0.0)
            from_soil, demand = share_demand(pet - dried, demand, where(hru.snow >= 0.5, 0.5, bareness))
            sublimated = sublimate(hru, packs, above, from_soil)
            et = dried + sublimated + evaporate(layers, from_soil - sublimated)

            awake = growing & (hru.dormant < 0.5)
            if some(awake):
                transpired = transpire(hru, layers, where(awake, demand, 0.0), root_depth(hru, plant))
                et += transpired
                supplied = where(demand > 0.01, transpired / maximum(demand, 0.01), 1.0)
                grow(hru, plant, air, awake, supplied, air.tas - half_range > subbasin.annual_tas - 15.0)
            dormancy(hru, plant, subbasin.dormant_hours > day.daylength)
            hru.residue = maximum(hru.residue * where(layers[0].temperature > 0.0, 0.99, 1.0), TINY)
            hru.base_heat += air.heat
            soil_water = lanes(0.0)
            for k in range(len(layers)):
                soil_water += layers[k].water
            hru.soil_water = soil_water

            if len(traces):
                mix_melt(shares[0], hru, melt - ice_melt, water, surface, lateral, percolation)
                mix_melt(shares[1], hru, ice_melt, water, surface, lateral, percolation)
            revap = drain_aquifers(hru, percolation if ponds is None else percolation + hru.seepage, pet)
            surface += hru.runoff_storage
            lateral += hru.lateral_storage
            hru.runoff_storage = maximum(surface * (1.0 - hru.runoff_release), TINY)
            hru.lateral_storage = maximum(lateral * (1.0 - hru.lateral_release), TINY)
            surface *= hru.runoff_release
            lateral *= hru.lateral_release
            baseflow = hru.baseflow + hru.deep_flow
            released = surface + lateral + baseflow
            if ponds is not None:
                bodies = blocks.WATER_BODY.several_at(ponds, v, ponds.shape[1])
                released = impound(hru, bodies, released, air.pr, pet, day.month)
                if len(soils):
                    store(soils, t, load(soils, t) + hru.share * soil_water)
            store(yields, t, load(yields, t) + hru.share * released)
            store(pets, t, pet)

            if day.last_of_year:
                hru.base_heat = lanes(0.0)
                advance(hrus, plants, waiting, v, is_pending(pending, END_OF_YEAR), schedule, species)

            if len(traces):
                trace, weight = blocks.TRACE.at(traces, t), hru.basin_share
                trace.pr += weight * air.pr
                trace.snowfall += weight * through * air.snowfall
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
                trace.gauged += hru.gauged_share * (surface + lateral + baseflow)
                trace.from_snow += hru.gauged_share * melt_yield(shares[0], surface, lateral, baseflow)
                trace.from_ice += hru.gauged_share * melt_yield(shares[1], surface, lateral, baseflow)
