"""The least of plant growth and management that the water balance needs."""

from typing import Any

import numpy as np

from reconstruct.core.simd import LANES, exp, inline, lanes, maximum, minimum, some, sqrt, where
from reconstruct.io.swat.project import END_OF_YEAR, HARVEST, HARVEST_AND_KILL, KILL, PLANT, TILL
from reconstruct.models.swat.blocks import HRU, PENDING
from reconstruct.models.swat.surface import s_curve, set_curve_number

_NEXT, _CODE, _PLANT, _FIRED = map(PENDING.names.index, ("next", "code", "plant", "fired"))
_SET = HRU.names.index("set")


@inline
def is_pending(pending: Any, code: int) -> Any:
    return (pending.code > code - 0.5) & (pending.code < code + 0.5)


@inline
def is_due(hru: Any, pending: Any, day: Any) -> Any:
    """Mark the lanes whose next operation falls today. At the year's end, so do those that wait for heat."""
    last = 366.5 if day.last_of_year else day.day_of_year + 0.5
    by_date = (pending.day > day.day_of_year - 0.5) & (pending.day < last)
    heat = lanes(1e9) if day.last_of_year else where(hru.growing > 0.5, hru.heat, hru.base_heat)
    by_heat = (pending.day < 0.5) & (heat > pending.heat_fraction)
    return (by_date | by_heat) & ~is_pending(pending, END_OF_YEAR)


@inline
def operate(hru: Any, plant: Any, pending: Any, due: Any) -> None:
    """Carry out the pending operation in some lanes."""
    sown, cut = due & is_pending(pending, PLANT), due & is_pending(pending, HARVEST)
    reaped = due & is_pending(pending, HARVEST_AND_KILL)
    killed = reaped | (due & is_pending(pending, KILL))
    above_ground = 0.6 + 0.2 * hru.heat
    straw = where(plant.tree > 0.5, plant.BIO_LEAF, above_ground * where(reaped, 1.0 - plant.HVSTI, 1.0))
    hru.residue += where(killed, maximum(straw, 0.0) * hru.biomass, 0.0)
    hru.residue *= where(due & is_pending(pending, TILL), 0.4, 1.0)
    kept = where(killed | sown, 0.0, where(cut, 1.0 - minimum(above_ground * plant.HVSTI, 1.0), 1.0))
    hru.biomass = where(sown, pending.biomass, hru.biomass * kept)
    hru.lai = where(sown, pending.lai, hru.lai * kept)
    hru.heat *= kept
    hru.leaf_curve *= kept
    hru.growing = where(sown, 1.0, where(killed, 0.0, hru.growing))
    hru.dormant = where(sown | killed, 0.0, hru.dormant)
    hru.base_heat = where(killed, 0.0, hru.base_heat)
    hru.heat_units = where(sown, pending.heat_units, hru.heat_units)
    set_curve_number(hru, where(due, pending.curve_number, 0.0))


@inline
def advance(
    hrus: np.ndarray,
    plant: np.ndarray,
    pending: np.ndarray,
    v: int,
    due: Any,
    schedule: np.ndarray,
    species: np.ndarray,
) -> None:
    """Give each `due` lane of vector `v` its next operation, and those that have just sown their plant."""
    PENDING.at(pending, v).fired = where(due, 1.0, 0.0)
    for lane in range(LANES):
        if pending[v, _FIRED, lane]:
            if pending[v, _CODE, lane] == PLANT:
                member, kind = int(hrus[v, _SET, lane]), int(pending[v, _PLANT, lane])
                for field in range(species.shape[0]):
                    plant[v, field, lane] = species[field, member, kind]
            row = int(pending[v, _NEXT, lane])
            for field in range(_FIRED):
                pending[v, field, lane] = schedule[field, row]


@inline
def root_depth(hru: Any, plant: Any) -> Any:
    deepest = minimum(hru.depth, plant.RDMX)
    return maximum(deepest * where(plant.perennial > 0.5, 1.0, minimum(2.5 * hru.heat, 1.0)), 10.0)


@inline
def grow(hru: Any, plant: Any, air: Any, awake: Any, supplied: Any, mild: Any) -> None:
    """Add a day's heat, leaves, height and biomass.

    `supplied` is the share of demand that was met, and `mild` marks a night that was not too cold.
    """
    tas, light = air.tas, air.radiation
    hru.heat += where(awake, maximum(tas - plant.T_BASE, 0.0) / hru.heat_units, 0.0)
    active = awake & (hru.heat <= 1.0)
    if not some(active):
        return
    margin = where(tas > plant.T_OPT, 2.0 * plant.T_OPT - tas, tas) - plant.T_BASE
    misfit = (plant.T_OPT - tas) / maximum(margin, 1e-3)
    cap = maximum(plant.growth_cap, hru.fertilised_cap)
    # The growth factor is that of the worst stress: water, temperature, or the cap for nutrients.
    factor = minimum(minimum(supplied, exp(-0.1054 * misfit * misfit)), cap)
    factor = where(active & (margin > 0.0) & mild, factor, 0.0)

    efficiency = maximum(plant.BIO_E - plant.WAVP * maximum(air.deficit - 1.0, 0.0), 0.27 * plant.BIO_E)
    hru.biomass += 0.5 * factor * efficiency * light * (1.0 - exp(-plant.EXT_COEF * (hru.lai + 0.05)))

    curve = s_curve(hru.heat, plant.leaf_a, plant.leaf_b)
    room = 1.0 - exp(5.0 * minimum(hru.lai - plant.BLAI, 0.0))
    grown = minimum(hru.lai + (curve - hru.leaf_curve) * plant.BLAI * room * sqrt(factor), plant.BLAI)
    rising = hru.heat <= plant.DLAI
    fading = hru.peak_lai * (1.0 - hru.heat) / maximum(1.0 - plant.DLAI, 1e-6)
    hru.lai = where(active, maximum(where(rising, grown, fading), plant.ALAI_MIN), hru.lai)
    hru.peak_lai = where(active & rising, hru.lai, hru.peak_lai)
    hru.leaf_curve = where(active, curve, hru.leaf_curve)
    hru.height = where(active, plant.CHTMX * where(plant.tree > 0.5, 1.0, sqrt(curve)), hru.height)


@inline
def dormancy(hru: Any, plant: Any, short_day: Any) -> None:
    """Keep trees and perennials dormant while the days are short."""
    asleep = (hru.growing > 0.5) & (plant.perennial > 0.5) & short_day
    entering = asleep & (hru.dormant < 0.5)
    hru.dormant = where(asleep, 1.0, 0.0)
    if some(entering):
        shed = where(entering, hru.biomass * where(plant.tree > 0.5, plant.BIO_LEAF, plant.BM_DIEOFF), 0.0)
        hru.biomass -= shed
        hru.residue += shed
        hru.lai = where(entering, plant.ALAI_MIN, hru.lai)
        hru.heat = where(entering, 0.0, hru.heat)
        hru.leaf_curve = where(entering & (plant.tree > 0.5), 0.0, hru.leaf_curve)
