"""One block of parameter sets through HBV's daily water balance."""

import numpy as np

from reconstruct.core.basin import LAPSE_DEGC_PER_M
from reconstruct.core.compiled import kernel
from reconstruct.core.simd import (
    LANES,
    aligned_zeros,
    exp,
    inline,
    lanes,
    load,
    maximum,
    minimum,
    power,
    some,
    store,
    where,
)

# Rows of the parameter block, as in `parameters.PARAMETERS`.
TT, CFMAX, SP, SFCF, CFR, CWH, FC, LP, BETA, CET, PERC, UZL, K0, K1, K2, MAXBAS = range(16)
PCALT, TCALT, PELEV, TELEV, CFGLACIER, CFSLOPE, KSI, KGMIN, DKG, AG = range(16, 26)
PCORR, TCORR, ECORR, TTI, TSPREAD, FCBARE, LAG = range(26, 33)

#: What a traced run records each day: basin means in mm or mm/day, and the share under snow.
TRACED = (
    "rain", "snowfall", "snowmelt", "glacier_rain", "glacier_snowmelt", "ice_melt", "evaporation", "recharge",
    "quick_flow", "slow_flow", "glacier_flow",
    "snow", "soil", "upper", "lower", "glacier_water", "ice", "snow_cover",
)  # fmt: skip
RAIN, SNOWFALL, SNOWMELT, GLACIER_RAIN, GLACIER_SNOWMELT, ICE_MELT, EVAPORATION, RECHARGE = range(8)
QUICK_FLOW, SLOW_FLOW, GLACIER_FLOW = range(8, 11)
SNOW, SOIL, UPPER, LOWER, GLACIER_WATER, ICE, SNOW_COVER = range(11, len(TRACED))

# Columns of the unit table, the weather, and each unit's stores and constants.
BAND_HEIGHT, UNIT_HEIGHT, SPREAD, SUNWARD, BARE = range(5)
PR, TAS, PET, TAS_ANOMALY = range(4)
PACK, LIQUID, WATER, AREA, WARMER, WETTER, MELT_FACTOR, CAPACITY, PER_CAPACITY, GAINED = range(10)
# Within a day: the water that left the pack, the soil as it takes that in, and what has still to enter it.
DRAINED, WETTED, WAITING = range(10, 13)

#: Snow deeper than this on ice-free ground slides to the foot of the basin.
DEEPEST_SNOW_MM = 2000.0
#: Slid snow and surplus ice melt at the foot as a layer this thick, and never slower than the base rate.
DEBRIS_MM, DEBRIS_BASE_RATE = 1000.0, 3e-4
_TAPS = 8
_TINY = 1e-9


@inline
def _set_up(p, table):  # type: ignore[no-untyped-def]
    units = aligned_zeros((len(table), WAITING + 1, LANES))
    lapse = load(p, TCALT) / 100
    for u in range(len(table)):
        band_m, unit_m = table[u, BAND_HEIGHT], table[u, UNIT_HEIGHT]
        # The forcing is already lapsed to the band at the standard rate; take that out first.
        warmer = lapse * (load(p, TELEV) - unit_m) - LAPSE_DEGC_PER_M * band_m
        store(units, (u, WARMER), warmer + load(p, TCORR) + load(p, TSPREAD) * table[u, SPREAD] - load(p, TT))
        gradient = maximum(1 + load(p, PCALT) * (unit_m - load(p, PELEV)) / 10000, 0.05)
        store(units, (u, WETTER), load(p, PCORR) * gradient)
        store(units, (u, MELT_FACTOR), load(p, CFMAX) * power(load(p, CFSLOPE), table[u, SUNWARD]))
        capacity = load(p, FC) * (1 + (load(p, FCBARE) - 1) * table[u, BARE])
        store(units, (u, CAPACITY), capacity)
        store(units, (u, PER_CAPACITY), 1 / capacity)
    return units


@inline
def _snow(p, units, u, pr, warmth, factor, per_interval):  # type: ignore[no-untyped-def]
    """Advance one unit's pack. `warmth` is the temperature above TT."""
    fall = pr * load(units, (u, WETTER))
    rain = fall * minimum(maximum(0.5 + (warmth - 1e-6) * per_interval, 0), 1)
    snowfall = (fall - rain) * load(p, SFCF)
    pack, liquid = load(units, (u, PACK)) + snowfall, load(units, (u, LIQUID))
    potential = factor * warmth
    melt = minimum(pack, maximum(potential, 0))
    change = minimum(liquid, maximum(-potential, 0) * load(p, CFR)) - melt
    pack += change
    liquid += rain - change
    drained = maximum(liquid - load(p, CWH) * pack, 0)
    store(units, (u, LIQUID), liquid - drained)
    return pack, drained, rain, snowfall, melt


@inline
def _wet_soils(units, n_land, beta, waiting):  # type: ignore[no-untyped-def]
    """Integrate dS/dx = 1 - (S/FC)^BETA over the day's input, by linearised midpoint steps.

    HBV-light feeds 1 mm at a time. Second-order steps of up to FC/4 need one power on most days. All units
    take each step together, so that the processor can overlap their powers.
    """
    while some(waiting > 0):
        waiting = lanes(0)
        for u in range(n_land):
            soil, water = load(units, (u, WETTED)), load(units, (u, WAITING))
            portion = minimum(water, maximum(load(units, (u, CAPACITY)) * 0.25, 15))
            share = minimum(power(soil * load(units, (u, PER_CAPACITY)), beta), 1)
            soil += portion * (1 - share) * soil / (soil + 0.5 * portion * beta * share)
            store(units, (u, WETTED), soil)
            store(units, (u, WAITING), water - portion)
            waiting += water - portion


@inline
def _move_ice(units, partner, area, year):  # type: ignore[no-untyped-def]
    """Give each glacier unit its new area. Snow goes with the ground; soil water stays with the land."""
    first = len(units) - len(partner)
    for g in range(len(partner)):
        u, land = first + g, partner[g]
        old, new = load(units, (u, AREA)), load(area, (year, g))
        old_land = load(units, (land, AREA))
        new_land = old_land + (old - new)
        for row in (PACK, LIQUID):
            on_ice, on_land = load(units, (u, row)), load(units, (land, row))
            store(units, (u, row), on_ice + (on_land - on_ice) * maximum(new - old, 0) / maximum(new, _TINY))
            store(units, (land, row), on_land + (on_ice - on_land) * maximum(old - new, 0) / new_land)
        store(units, (land, WATER), load(units, (land, WATER)) * old_land / new_land)
        store(units, (u, AREA), new)
        store(units, (land, AREA), new_land)


@inline
def _slide(units, n_land):  # type: ignore[no-untyped-def]
    slid = lanes(0)
    for u in range(n_land):
        excess = maximum(load(units, (u, PACK)) - DEEPEST_SNOW_MM, 0)
        store(units, (u, PACK), load(units, (u, PACK)) - excess)
        slid += excess * load(units, (u, AREA))
    return slid


@inline
def _note(trace, t, row, value):  # type: ignore[no-untyped-def]
    store(trace, (t, row), load(trace, (t, row)) + value)


@kernel
def simulate(
    p: np.ndarray,
    weather: np.ndarray,
    summer: np.ndarray,
    steps: np.ndarray,
    settle: int,
    wetness: float,
    year_starts: np.ndarray,
    band: np.ndarray,
    table: np.ndarray,
    ground: np.ndarray,
    partner: np.ndarray,
    area: np.ndarray,
    mass: np.ndarray,
    first_year: int,
    flow: np.ndarray,
    balance: np.ndarray,
    trace: np.ndarray,
) -> None:
    """Fill `flow` (step, lane) with unrouted runoff, and `balance` (year, glacier unit, 2, lane).

    Land units come first, lowest first; the last ``len(partner)`` units are ice, each lying on the
    land unit that `partner` names. `ground` is each land unit's area with all ice gone. `area` and
    `mass` prescribe the ice at the start of each year; after `first_year`, ice beyond that mass moves to the
    foot of the basin. `steps` are rows of `weather` (day, band, variable), and may repeat for spin-up; at
    step `settle` the lower zone is set to its equilibrium.
    `balance` is the gain of ice, then of ice and snow, in mm over the unit. An empty `trace` is left alone.
    """
    n_land, n_ice = len(ground), len(partner)
    tracing = len(trace) > 0
    given, p = p, aligned_zeros(p.shape)
    for row in range(len(p)):
        store(p, row, load(given, row))
    units = _set_up(p, table)
    for u in range(n_land):
        store(units, (u, AREA), ground[u])
    if n_land:
        _move_ice(units, partner, area, 0)
    for u in range(n_land):
        store(units, (u, WATER), wetness * load(p, LP) * load(units, (u, CAPACITY)))
    per_interval, per_lp = 1 / maximum(load(p, TTI), 1e-6), 1 / load(p, LP)
    upper = lower = ice = debris = percolated = lanes(0)

    for year in range(len(year_starts) - 1):
        if n_land:
            _move_ice(units, partner, area, year)
            debris += _slide(units, n_land)
        if year <= first_year:
            ice = load(mass, year)
        surplus = maximum(ice - load(mass, year), 0)
        ice -= surplus
        debris += surplus
        # Kept apart, or float32 would round a day's change away against the whole mass.
        ice_change = lanes(0)
        for g in range(n_ice):
            store(units, (n_land + g, GAINED), 0)
            store(balance, (year, g, 1), load(units, (n_land + g, PACK)) + load(units, (n_land + g, LIQUID)))

        for t in range(year_starts[year], year_starts[year + 1]):
            day = steps[t]
            season = load(p, SP) + (1 - load(p, SP)) * summer[day]
            demand = load(p, ECORR) * minimum(maximum(1 + load(p, CET) * weather[day, 0, TAS_ANOMALY], 0), 2)
            recharge = glacier_flow = waiting = lanes(0)

            for u in range(n_land):
                b, share = band[u], load(units, (u, AREA))
                warmth = weather[day, b, TAS] + load(units, (u, WARMER))
                factor = season * load(units, (u, MELT_FACTOR))
                pack, drained, rain, snowfall, melt = _snow(
                    p, units, u, weather[day, b, PR], warmth, factor, per_interval
                )
                store(units, (u, PACK), pack)
                store(units, (u, DRAINED), drained)
                store(units, (u, WAITING), drained)
                store(units, (u, WETTED), maximum(load(units, (u, WATER)), _TINY))
                waiting += drained
                if tracing:
                    _note(trace, t, RAIN, share * rain)
                    _note(trace, t, SNOWFALL, share * snowfall)
                    _note(trace, t, SNOWMELT, share * melt)

            _wet_soils(units, n_land, load(p, BETA), waiting)

            for u in range(n_land):
                b, share = band[u], load(units, (u, AREA))
                pack, drained = load(units, (u, PACK)), load(units, (u, DRAINED))
                dry, per_capacity = load(units, (u, WATER)), load(units, (u, PER_CAPACITY))
                wet = minimum(load(units, (u, WETTED)), load(units, (u, CAPACITY)))
                supply = minimum(0.5 * (dry + wet) * per_capacity * per_lp, 1)
                evaporation = where(pack > 0, 0, minimum(wet, weather[day, b, PET] * demand * supply))
                store(units, (u, WATER), wet - evaporation)
                recharge += share * maximum(drained - (wet - dry), 0)
                if tracing:
                    _note(trace, t, EVAPORATION, share * evaporation)
                    _note(trace, t, SNOW, share * (pack + load(units, (u, LIQUID))))
                    _note(trace, t, SOIL, share * (wet - evaporation))
                    _note(trace, t, SNOW_COVER, share * minimum(pack * 0.1, 1))

            for u in range(n_land, n_land + n_ice):
                b, share = band[u], load(units, (u, AREA))
                warmth = weather[day, b, TAS] + load(units, (u, WARMER))
                factor = season * load(units, (u, MELT_FACTOR))
                pack, drained, rain, snowfall, melt = _snow(
                    p, units, u, weather[day, b, PR], warmth, factor, per_interval
                )
                firn = load(p, KSI) * pack
                pack = where(pack > 1e-6, pack - firn, 0)
                store(units, (u, PACK), pack)
                # Ice takes the part of the day's heat that the snow left over.
                thinning = load(p, CFGLACIER) * maximum(factor * warmth - melt, 0)
                store(units, (u, GAINED), load(units, (u, GAINED)) + (firn - thinning))
                if n_land == 0:
                    continue
                ice_melt = minimum(share * thinning, maximum(ice + ice_change, 0))
                ice_change += share * firn - ice_melt
                held = load(units, (u, WATER)) + share * drained + ice_melt
                outflow = held * minimum(load(p, KGMIN) + load(p, DKG) * exp(-load(p, AG) * pack), 1)
                store(units, (u, WATER), maximum(held - outflow, _TINY))
                glacier_flow += outflow
                if tracing:
                    _note(trace, t, GLACIER_RAIN, share * rain)
                    _note(trace, t, SNOWFALL, share * snowfall)
                    _note(trace, t, GLACIER_SNOWMELT, share * melt)
                    _note(trace, t, ICE_MELT, ice_melt)
                    _note(trace, t, SNOW, share * (pack + load(units, (u, LIQUID))))
                    _note(trace, t, GLACIER_WATER, held - outflow)
                    _note(trace, t, SNOW_COVER, share * minimum(pack * 0.1, 1))

            at_foot = maximum(weather[day, band[0], TAS] + load(units, (0, WARMER)), 0)
            debris_melt = debris * minimum(DEBRIS_BASE_RATE + at_foot * load(p, CFMAX) * (1 / DEBRIS_MM), 1)
            debris = where(debris > 1e-6, debris - debris_melt, 0)
            recharge += debris_melt

            upper += recharge
            percolation = minimum(load(p, PERC), upper)
            upper -= percolation
            percolated += percolation
            if t == settle:
                lower = percolated * (1 - load(p, K2)) / (load(p, K2) * (t + 1))
            lower = maximum(lower + percolation, _TINY)
            quick = minimum(load(p, K0) * maximum(upper - load(p, UZL), 0) + load(p, K1) * upper, upper)
            slow = load(p, K2) * lower
            upper -= quick
            lower -= slow
            store(flow, t, quick + slow + glacier_flow)
            if tracing:
                _note(trace, t, SNOWMELT, debris_melt)
                _note(trace, t, SNOW, debris)
                store(trace, (t, RECHARGE), recharge)
                store(trace, (t, QUICK_FLOW), quick)
                store(trace, (t, SLOW_FLOW), slow)
                store(trace, (t, GLACIER_FLOW), glacier_flow)
                store(trace, (t, UPPER), upper)
                store(trace, (t, LOWER), lower)
                store(trace, (t, ICE), ice + ice_change)

        ice += ice_change
        for g in range(n_ice):
            u = n_land + g
            snow_gain = load(units, (u, PACK)) + load(units, (u, LIQUID)) - load(balance, (year, g, 1))
            store(balance, (year, g, 0), load(units, (u, GAINED)))
            store(balance, (year, g, 1), load(units, (u, GAINED)) + snow_gain)


@kernel
def route(p: np.ndarray, flow: np.ndarray, out: np.ndarray, block: int) -> None:
    """Spread `flow` over a triangle of base MAXBAS, LAG days late. Its end fills `out` (day, block, lane)."""
    weights = np.empty((_TAPS, LANES), np.float32)
    before = lanes(0)
    for tap in range(_TAPS):
        x = minimum(maximum((tap + 1 - load(p, LAG)) / load(p, MAXBAS), 0), 1)
        arrived = where(x < 0.5, 2 * x * x, 1 - 2 * (1 - x) * (1 - x)) if tap < _TAPS - 1 else lanes(1)
        store(weights, tap, arrived - before)
        before = arrived
    skipped = len(flow) - len(out)
    for t in range(len(out)):
        total = lanes(0)
        for tap in range(_TAPS):
            total += load(weights, tap) * load(flow, max(skipped + t - tap, 0))
        store(out, (t, block), total)
