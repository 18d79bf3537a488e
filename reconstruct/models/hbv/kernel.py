"""One block of parameter sets through HBV's daily water balance."""

from typing import Any, NamedTuple

import numpy as np

from reconstruct.core.basin import LAPSE_DEGC_PER_M
from reconstruct.core.compiled import kernel
from reconstruct.core.fields import Fields
from reconstruct.core.simd import LANES, exp, inline, lanes, load, maximum, minimum, power, some, store, where
from reconstruct.models.hbv.glacier import IceHistory
from reconstruct.models.hbv.parameters import PARAMETERS

PARAMETER = Fields(" ".join(PARAMETERS))

#: What a traced run records each day: basin means in mm/day, storages in mm, and the share under snow.
TRACE = Fields("""
    rain snowfall snowmelt glacier_rain glacier_snowmelt ice_melt evaporation recharge
    quick_flow slow_flow glacier_flow snow soil upper lower glacier_water ice snow_cover
""")

#: A response unit's storages and constants. `water` is the soil's on land, and the glacier's on ice.
#: The second line holds, within a day: the water that left the pack, the soil as it takes that in, and what
#: has still to enter it.
UNIT = Fields("""
    pack liquid water area warmer wetter melt_factor capacity per_capacity gained
    drained wetted waiting
""")

#: One band's day.
WEATHER = np.dtype([(name, np.float32) for name in ("pr", "tas", "pet", "tas_anomaly")])

#: Snow deeper than this on ice-free ground slides to the foot of the basin.
DEEPEST_SNOW_MM = 2000.0
#: Slid snow and surplus ice melt at the foot as a layer this thick, and never slower than the base rate.
DEBRIS_MM, DEBRIS_BASE_RATE = 1000.0, 3e-4
_TAPS = 8
_TINY = 1e-9


class RunInputs(NamedTuple):
    """The weather of a run and its start.

    Attributes
    ----------
    weather, summer
        Records of `WEATHER` on (day, band), and a season that runs from 0 in midwinter to 1, on (day,).
    steps
        The day of each step. Days may repeat, for spin-up.
    settle
        The step at which the lower zone is set to its equilibrium.
    wetness
        The soil's first content, as a share of LP * FC.
    ice_warming
        By how much the air over the ice is warmer in each year than in the one before, beyond the weather.
    trunk_days, branch_days
        Days after the first `trunk_days` form branches of `branch_days` each, as for weather forecasts.
        After a branch, the storages are put back as it found them.
    """

    weather: np.ndarray
    summer: np.ndarray
    steps: np.ndarray
    settle: int
    wetness: float
    ice_warming: np.ndarray
    trunk_days: int = 2**62
    branch_days: int = 1


class BlockRun(NamedTuple):
    """What `simulate` fills in.

    Attributes
    ----------
    flow : (step, lane)
        Unrouted runoff in mm/day.
    balance : (year, ice unit, 2, lane)
        The gain of ice, then of ice and snow, in mm over the unit.
    trace : (step, field, lane)
        The fields of `TRACE`. If it has no steps, nothing is traced.
    """

    flow: np.ndarray
    balance: np.ndarray
    trace: np.ndarray


@inline
def _set_constants(p: Any, unit: Any, place: Any) -> None:
    # The forcing is already lapsed to the band at the standard rate; take that out first.
    warmer = p.TCALT / 100 * (p.Telev - place.height_m) - LAPSE_DEGC_PER_M * place.band_height_m
    unit.warmer = warmer + p.TCORR + p.TSPREAD * place.spread - p.TT
    unit.wetter = p.PCORR * maximum(1 + p.PCALT * (place.height_m - p.Pelev) / 10000, 0.05)
    unit.melt_factor = p.CFMAX * power(p.CFSlope, place.sunward)
    unit.capacity = p.FC * (1 + (p.FCbare - 1) * place.bareness)
    unit.per_capacity = 1 / unit.capacity
    unit.area = lanes(place.ground)


@inline
def _snow(p: Any, unit: Any, pr: Any, warmth: Any, factor: Any, per_interval: Any) -> tuple[Any, ...]:
    """Advance one unit's pack. `warmth` is the temperature above TT."""
    fall = pr * unit.wetter
    rain = fall * minimum(maximum(0.5 + (warmth - 1e-6) * per_interval, 0), 1)
    snowfall = (fall - rain) * p.SFCF
    pack, liquid = unit.pack + snowfall, unit.liquid
    potential = factor * warmth
    melt = minimum(pack, maximum(potential, 0))
    change = minimum(liquid, maximum(-potential, 0) * p.CFR) - melt
    pack += change
    liquid += rain - change
    drained = maximum(liquid - p.CWH * pack, 0)
    unit.liquid = liquid - drained
    return pack, drained, rain, snowfall, melt


@inline
def _wet_soils(land: Any, beta: Any, waiting: Any) -> None:
    """Integrate dS/dx = 1 - (S/FC)^BETA over the day's input, by linearised midpoint steps.

    HBV-light feeds 1 mm at a time. Second-order steps of up to FC/4 need one power on most days. All units
    take each step together, so that the processor can overlap their powers. Frozen and dry ones skip it.
    """
    while some(waiting > 0):
        waiting = lanes(0)
        for u in range(len(land)):
            unit, soil = land[u], land[u].wetted
            if not some(unit.waiting > 0):
                continue
            portion = minimum(unit.waiting, maximum(unit.capacity * 0.25, 15))
            share = minimum(power(soil * unit.per_capacity, beta), 1)
            unit.wetted += portion * (1 - share) * soil / (soil + 0.5 * portion * beta * share)
            unit.waiting -= portion
            waiting += unit.waiting


@inline
def _move_ice(ice: Any, bed: Any, new: Any) -> None:
    """Give a glacier unit a new area. Snow goes with the ground; soil water stays with the land."""
    gained, lost, new_bed = (
        maximum(new - ice.area, 0),
        maximum(ice.area - new, 0),
        bed.area + (ice.area - new),
    )
    pack, liquid = bed.pack - ice.pack, bed.liquid - ice.liquid
    ice.pack += pack * gained / maximum(new, _TINY)
    ice.liquid += liquid * gained / maximum(new, _TINY)
    bed.pack -= pack * lost / new_bed
    bed.liquid -= liquid * lost / new_bed
    bed.water = bed.water * bed.area / new_bed
    ice.area, bed.area = new, new_bed


@inline
def _slide(land: Any) -> Any:
    slid = lanes(0)
    for u in range(len(land)):
        excess = maximum(land[u].pack - DEEPEST_SNOW_MM, 0)
        land[u].pack -= excess
        slid += excess * land[u].area
    return slid


@inline
def _keep_storages(units: Any, kept: Any, basin: Any) -> None:
    for u in range(len(units)):
        store(kept, (u, 0), units[u].pack)
        store(kept, (u, 1), units[u].liquid)
        store(kept, (u, 2), units[u].water)
    for i in range(len(basin)):
        store(kept, (len(units), i), basin[i])


@inline
def _put_back_storages(units: Any, kept: Any) -> tuple[Any, ...]:
    n = len(units)
    for u in range(n):
        unit = units[u]
        unit.pack, unit.liquid, unit.water = load(kept, (u, 0)), load(kept, (u, 1)), load(kept, (u, 2))
    return load(kept, (n, 0)), load(kept, (n, 1)), load(kept, (n, 2)), load(kept, (n, 3))


@kernel
def simulate(
    block: np.ndarray,
    inputs: RunInputs,
    year_starts: np.ndarray,
    places: np.ndarray,
    history: IceHistory,
    first_year: int,
    zeros: np.ndarray,
    out: BlockRun,
) -> None:
    """Run a block of `PARAMETER`, (1, field, lane), through the years that start at the steps `year_starts`.

    `places` is the table of `ResponseUnits`, or its ice alone. `history` prescribes the ice at the start of
    each year; after `first_year`, ice beyond that mass moves to the foot of the basin. `zeros` is room for
    each place's `UNIT`, (1, unit, field, lane).
    """
    weather, summer, steps, settle, wetness, ice_warming, trunk_days, branch_days = inputs
    (flow, balance, traces), kept = out, np.empty((len(places) + 1, 4, LANES), np.float32)
    n_land, tracing = len(places) - balance.shape[1], len(traces) > 0
    p = PARAMETER.at(block, 0)
    units, land = UNIT.several_at(zeros, 0, len(places)), UNIT.several_at(zeros, 0, n_land)
    glaciers = range(n_land, len(units))
    for u in range(len(units)):
        _set_constants(p, units[u], places[u])
    if n_land:
        for u in glaciers:
            _move_ice(units[u], land[places[u].bed], load(history.area, (0, u - n_land)))
    for u in range(n_land):
        land[u].water = wetness * p.LP * land[u].capacity
    per_interval, per_lp = 1 / maximum(p.TTI, 1e-6), 1 / p.LP
    upper = lower = ice = debris = percolated = lanes(0)

    for year in range(len(year_starts) - 1):
        for u in glaciers:
            if n_land:
                _move_ice(units[u], land[places[u].bed], load(history.area, (year, u - n_land)))
            units[u].gained = lanes(0)
            units[u].warmer += ice_warming[year]
            store(balance, (year, u - n_land, 1), units[u].pack + units[u].liquid)
        debris += _slide(land)
        if year <= first_year:
            ice = load(history.mass, year)
        surplus = maximum(ice - load(history.mass, year), 0)
        ice -= surplus
        debris += surplus
        # Kept apart, or float32 would round a day's change away against the whole mass.
        ice_change = lanes(0)

        for t in range(year_starts[year], year_starts[year + 1]):
            day, trace = steps[t], TRACE.at(traces, t)
            if day >= trunk_days and (day - trunk_days) % branch_days == 0:
                _keep_storages(units, kept, (upper, lower, debris, ice_change))
            season = p.SP + (1 - p.SP) * summer[day]
            demand = p.ECORR * minimum(maximum(1 + p.Cet * weather[day, 0].tas_anomaly, 0), 2)
            recharge = glacier_flow = waiting = lanes(0)

            for u in range(n_land):
                unit, air = land[u], weather[day, places[u].band]
                warmth, factor = air.tas + unit.warmer, season * unit.melt_factor
                unit.pack, drained, rain, snowfall, melt = _snow(
                    p, unit, air.pr, warmth, factor, per_interval
                )
                unit.drained = unit.waiting = drained
                unit.wetted = maximum(unit.water, _TINY)
                waiting += drained
                if tracing:
                    trace.rain += unit.area * rain
                    trace.snowfall += unit.area * snowfall
                    trace.snowmelt += unit.area * melt

            _wet_soils(land, p.BETA, waiting)

            for u in range(n_land):
                unit, air = land[u], weather[day, places[u].band]
                dry, wet = unit.water, minimum(unit.wetted, unit.capacity)
                supply = minimum(0.5 * (dry + wet) * unit.per_capacity * per_lp, 1)
                evaporation = where(unit.pack > 0, 0, minimum(wet, air.pet * demand * supply))
                unit.water = wet - evaporation
                recharge += unit.area * maximum(unit.drained - (wet - dry), 0)
                if tracing:
                    trace.evaporation += unit.area * evaporation
                    trace.snow += unit.area * (unit.pack + unit.liquid)
                    trace.soil += unit.area * unit.water
                    trace.snow_cover += unit.area * minimum(unit.pack * 0.1, 1)

            for u in glaciers:
                unit, air = units[u], weather[day, places[u].band]
                warmth, factor = air.tas + unit.warmer, season * unit.melt_factor
                pack, drained, rain, snowfall, melt = _snow(p, unit, air.pr, warmth, factor, per_interval)
                firn = p.KSI * pack
                unit.pack = where(pack > 1e-6, pack - firn, 0)
                # Ice takes the part of the day's heat that the snow left over.
                thinning = p.CFGlacier * maximum(factor * warmth - melt, 0)
                unit.gained += firn - thinning
                if n_land == 0:
                    continue
                ice_melt = minimum(unit.area * thinning, maximum(ice + ice_change, 0))
                ice_change += unit.area * firn - ice_melt
                held = unit.water + unit.area * drained + ice_melt
                outflow = held * minimum(p.KGmin + p.dKG * exp(-p.AG * unit.pack), 1)
                unit.water = maximum(held - outflow, _TINY)
                glacier_flow += outflow
                if tracing:
                    trace.glacier_rain += unit.area * rain
                    trace.snowfall += unit.area * snowfall
                    trace.glacier_snowmelt += unit.area * melt
                    trace.ice_melt += ice_melt
                    trace.snow += unit.area * (unit.pack + unit.liquid)
                    trace.glacier_water += held - outflow
                    trace.snow_cover += unit.area * minimum(unit.pack * 0.1, 1)

            at_foot = maximum(weather[day, places[0].band].tas + units[0].warmer, 0)
            debris_melt = debris * minimum(DEBRIS_BASE_RATE + at_foot * p.CFMAX * (1 / DEBRIS_MM), 1)
            debris = where(debris > 1e-6, debris - debris_melt, 0)
            recharge += debris_melt

            upper += recharge
            percolation = minimum(p.PERC, upper)
            upper -= percolation
            percolated += percolation
            if t == settle:
                lower = percolated * (1 - p.K2) / (p.K2 * (t + 1))
            lower = maximum(lower + percolation, _TINY)
            quick = minimum(p.K0 * maximum(upper - p.UZL, 0) + p.K1 * upper, upper)
            slow = p.K2 * lower
            upper -= quick
            lower -= slow
            store(flow, t, quick + slow + glacier_flow)
            if tracing:
                trace.snowmelt += debris_melt
                trace.snow += debris
                trace.quick_flow, trace.slow_flow, trace.glacier_flow = quick, slow, glacier_flow
                trace.recharge, trace.upper, trace.lower, trace.ice = recharge, upper, lower, ice + ice_change
            if day >= trunk_days and (day + 1 - trunk_days) % branch_days == 0:
                upper, lower, debris, ice_change = _put_back_storages(units, kept)

        ice += ice_change
        for u in glaciers:
            snow_gain = units[u].pack + units[u].liquid - load(balance, (year, u - n_land, 1))
            store(balance, (year, u - n_land, 0), units[u].gained)
            store(balance, (year, u - n_land, 1), units[u].gained + snow_gain)


@kernel
def route(block: np.ndarray, flow: np.ndarray, out: np.ndarray, column: int) -> None:
    """Spread `flow` over a triangle of base MAXBAS, LAG days late. Its end fills ``out[:, column]``."""
    p, weights = PARAMETER.at(block, 0), np.empty((_TAPS, LANES), np.float32)
    before = lanes(0)
    for tap in range(_TAPS):
        x = minimum(maximum((tap + 1 - p.LAG) / p.MAXBAS, 0), 1)
        arrived = where(x < 0.5, 2 * x * x, 1 - 2 * (1 - x) * (1 - x)) if tap < _TAPS - 1 else lanes(1)
        store(weights, tap, arrived - before)
        before = arrived
    skipped = len(flow) - len(out)
    for t in range(len(out)):
        total = lanes(0)
        for tap in range(_TAPS):
            total += load(weights, tap) * load(flow, max(skipped + t - tap, 0))
        store(out, (t, column), total)
