"""Ice whose area follows its mass, anchored to the inventory's year.

Mass balance per unit of area does not depend on the area. So the balance of every year is simulated
first, and the mass is then carried forward and backward from the year in which it is known. Where that
would start the run with ice that never was, as in a warmer climate, it is carried forward from the start.

The area is updated every hydrological year, which starts in October, or in April south of the equator. For
every parameter set, the ice has the inventory's area at the end of the inventory's year. Ice without a
year is anchored to the middle of the training period. On other weather, a run starts with no more and no
less ice than the calibrated sets had in that year, and may then miss the inventory.

Growing ice spreads over its low slices, up to three times the inventory's mass, and does not advance below
them. Each year, snow beyond 2000 mm on open ground and ice beyond the largest mass move to the foot of the
basin and melt there.
"""

from typing import NamedTuple

import numpy as np

from reconstruct.core.basin import Glacier
from reconstruct.core.compiled import kernel
from reconstruct.core.simd import LANES

#: The area table has this many rows for each inventory mass, up to `LARGEST_MASS` times that mass.
LEVELS = 100
LARGEST_MASS = 3
#: Before the inventory, the ice is never taken to have been less than this share of its mass then.
SMALLEST_PAST_MASS = 0.5
_ICE_DENSITY = 0.9
_VOLUME_EXPONENT = 1.375


class IceHistory(NamedTuple):
    """Ice as each year starts: `area` (year, unit, lane) as a share of the basin, `mass` in basin mm."""

    area: np.ndarray
    mass: np.ndarray


def thickness_mm(glacier: Glacier) -> np.ndarray:
    """Return each slice's water equivalent: measured, or by volume-area scaling, thinner at both ends."""
    if glacier.water_mm is not None:
        return np.maximum(glacier.water_mm, 1.0)
    mean_km = 0.034 * glacier.body_area_km2 ** (_VOLUME_EXPONENT - 1)
    share = glacier.fraction / glacier.fraction.sum()
    position = np.cumsum(share) - share / 2
    shape = np.sqrt(position * (1 - position))
    return 1e6 * _ICE_DENSITY * mean_km * shape / (shape @ share)


def thinning_pattern(glacier: Glacier) -> np.ndarray:
    """Return the relative thinning of each slice, by the delta-h curves of Huss et al. (2010)."""
    height = glacier.elevation_m
    depth = (height.max() - height) / np.ptp(height) if np.ptp(height) else np.ones_like(height)
    if glacier.body_area_km2 > 20:
        a, b, c, gamma = -0.02, 0.12, 0.0, 6
    elif glacier.body_area_km2 >= 5:
        a, b, c, gamma = -0.05, 0.19, 0.01, 4
    else:
        a, b, c, gamma = -0.30, 0.60, 0.09, 2
    # A floor, so that the summit too thins once all below it is gone.
    return np.maximum((depth + a) ** gamma + b * (depth + a) + c, 1e-3)


def area_table(glacier: Glacier) -> tuple[np.ndarray, float]:
    """Tabulate each slice's area against the ice's mass; also return the inventory's mass in basin mm.

    Slices thin by `thinning_pattern` and narrow with the root of their thickness (Seibert et al. 2018).
    Above the inventory's mass, area grows by volume-area scaling, mostly on the low slices.
    """
    thickness, pattern, fraction = thickness_mm(glacier), thinning_pattern(glacier), glacier.fraction
    lifetimes = thickness / pattern
    thinning = np.r_[np.geomspace(lifetimes.max(), lifetimes.min() / 1000, 600), 0]
    left = np.maximum(1 - thinning[:, None] / lifetimes, 0)
    masses = left**1.5 @ (fraction * thickness)
    levels = np.arange(LARGEST_MASS * LEVELS + 1) / LEVELS
    shrunk = np.column_stack([np.interp(levels, masses / masses[-1], np.sqrt(column)) for column in left.T])
    growth = (np.maximum(levels, 1) ** (1 / _VOLUME_EXPONENT) - 1) * fraction.sum()
    return shrunk * fraction + np.outer(growth, pattern * fraction / (pattern @ fraction)), float(masses[-1])


@kernel
def _gain(table: np.ndarray, level: float, balance: np.ndarray, area: np.ndarray) -> float:
    """Look up the units' areas at one mass level, and return the basin's gain of ice over them."""
    row = min(int(level), len(table) - 2)
    weight = min(level - row, 1.0)
    gain = 0.0
    for g in range(table.shape[1]):
        area[g] = table[row, g] + weight * (table[row + 1, g] - table[row, g])
        gain += area[g] * balance[g]
    return gain


class Anchor(NamedTuple):
    """The `year` of a run that starts with a known mass, and the limits of the mass as the run starts."""

    year: int
    mass_mm: float
    least_mm: float
    most_mm: float


@kernel
def carry(table: np.ndarray, known_mm: float, balance: np.ndarray, first: int, anchor: Anchor) -> IceHistory:
    """Carry the mass from the `anchor` through `balance` (year, unit, 2, lane); it rests before `first`."""
    years, units = balance.shape[:2]
    area = np.zeros((years, units, LANES), np.float32)
    mass = np.zeros((years + 1, LANES), np.float32)
    per_mm = LEVELS / known_mm
    for lane in range(LANES):
        start = anchor.year
        mass[start, lane] = anchor.mass_mm
        for y in range(start - 1, first - 1, -1):
            after = now = mass[y + 1, lane]
            for _ in range(2):
                gain = _gain(table, now * per_mm, balance[y, :, 0, lane], area[y, :, lane])
                now = max(after - gain, SMALLEST_PAST_MASS * known_mm)
            mass[y, lane] = now
        if not anchor.least_mm <= mass[first, lane] <= anchor.most_mm:
            start = first
            mass[start, lane] = min(max(mass[start, lane], anchor.least_mm), anchor.most_mm)
        for y in range(start, years):
            now = mass[y, lane]
            after = max(now + _gain(table, now * per_mm, balance[y, :, 0, lane], area[y, :, lane]), 0)
            mass[y + 1, lane] = min(after, max(LARGEST_MASS * known_mm, now))
        for y in range(first):
            mass[y, lane] = mass[first, lane]
            for g in range(units):
                area[y, g, lane] = area[first, g, lane]
    return IceHistory(area, mass)


def prescribed(table: np.ndarray, known_mm: float, mass: np.ndarray) -> IceHistory:
    """Give every lane the same ice: `mass` (year,), as a share of the inventory's."""
    area = np.array([np.interp(mass * LEVELS, np.arange(len(table)), unit) for unit in table.T])
    by_year = area.reshape(-1, len(mass)).T, mass * known_mm
    return IceHistory(*(np.repeat(part[..., None], LANES, -1).astype(np.float32, "C") for part in by_year))


class IceYears(NamedTuple):
    """All the ice by hydrological year, (year, lane): its area, and its mean gain of ice and snow."""

    area_km2: np.ndarray
    balance_mm: np.ndarray
