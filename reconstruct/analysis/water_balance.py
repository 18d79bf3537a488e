"""Uncalibrated monthly water balances: the runoff that a basin's weather alone would lead one to expect."""

from dataclasses import dataclass

import numpy as np

from reconstruct.core.periods import DAY, Period, axis_step, period_bounds

_MELT_MM_PER_DEGC_DAY = 3.0
#: Parts of the basin that are colder and warmer than its mean, so that snow does not melt all at once.
_ZONES_DEGC = np.array([-5.0, -2.5, 0.0, 2.5])
#: Every combination is run: soil capacity in mm, a factor on PET, and the groundwater's time in months.
_CAPACITY_MM, _PET_FACTOR, _RECESSION_MONTHS = (
    grid.ravel() for grid in np.meshgrid([80.0, 200.0, 500.0, 1200.0], [0.7, 1.1, 1.7], [0.4, 1.2, 4.0])
)
_LEAD_IN_YEARS, _SPIN_UP_MONTHS = 3, 36


@dataclass(frozen=True, eq=False)
class WaterBalance:
    """Monthly series from the weather alone.

    `runoff` is (month, run), for each set of parameters. It and `pr` are in mm/day. `warmth` is the mean of
    the degrees above freezing, which melt ice.
    """

    months: np.ndarray
    runoff: np.ndarray
    pr: np.ndarray
    warmth: np.ndarray

    def sample(self, days: np.ndarray) -> np.ndarray:
        """Return the runoff (day, run) of six unlike runs, in the month of each day."""
        return self.runoff[:, ::7][np.searchsorted(self.months, days.astype("datetime64[M]"))]


def water_balance(
    time: np.ndarray, pr: np.ndarray, tas: np.ndarray, pet: np.ndarray, needed: Period
) -> WaterBalance:
    """Run degree-day snow, the soil store of GR2M (Mouelhi et al. 2006) and a linear store.

    The weather is the basin's mean on a daily or monthly axis, in mm/day and degC. The result starts
    some years before the days that are `needed`, if the weather does, and ends with them.
    """
    start, end = period_bounds(time, axis_step(time))
    lead_in = np.datetime64(needed[0], "Y") - np.timedelta64(_LEAD_IN_YEARS, "Y")
    kept = slice(*np.searchsorted(start, [lead_in.astype(start.dtype), np.datetime64(needed[1]) + DAY]))
    start, days, pr, tas, pet = (values[kept] for values in (start, (end - start) // DAY, pr, tas, pet))
    month_of = start.astype("datetime64[M]")
    first = np.flatnonzero(np.append(True, month_of[1:] != month_of[:-1]))
    zones = tas + _ZONES_DEGC[:, None]
    # A store that cannot fall below zero is its running sum less the lowest that this has been.
    gained = np.cumsum(days * np.where(zones < 0, pr, -_MELT_MM_PER_DEGC_DAY * zones), axis=1)
    snow = (gained - np.minimum.accumulate(np.minimum(gained, 0), axis=1)).mean(axis=0)
    liquid = np.maximum(pr * days - np.diff(snow, prepend=0), 0)
    length, water, demand, rain, warmth = np.add.reduceat(
        [days, liquid, pet * days, pr * days, np.maximum(tas, 0) * days], first, axis=1
    )
    wetting = np.tanh(water[:, None] / _CAPACITY_MM)
    drying = np.tanh(demand[:, None] * _PET_FACTOR / _CAPACITY_MM)
    recession = np.exp(-1 / _RECESSION_MONTHS)
    soil, outflow = np.full_like(recession, 0.5), np.zeros_like(recession)
    runoff = np.empty_like(wetting)
    spin_up = np.arange(_SPIN_UP_MONTHS) % min(_SPIN_UP_MONTHS, len(first) // 12 * 12 or 1)
    for month in (*spin_up, *range(len(first))):
        wet = (soil + wetting[month]) / (1 + wetting[month] * soil)
        dry = wet * (1 - drying[month]) / (1 + drying[month] * (1 - wet))
        drained = dry / np.cbrt(1 + dry * dry * dry)
        excess = water[month] + (soil - wet + dry - drained) * _CAPACITY_MM
        soil = drained
        runoff[month] = outflow = excess + recession * (outflow - excess)
    runoff = np.maximum(runoff, 0) / length[:, None]
    return WaterBalance(month_of[first], runoff, rain / length, warmth / length)
