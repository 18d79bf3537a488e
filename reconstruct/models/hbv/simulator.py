"""HBV for one basin and its weather, as a simulator."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.core.basin import Basin, basin_mean
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Period, axis_step, in_period
from reconstruct.core.settings import suggestion
from reconstruct.core.simd import LANES, aligned_zeros, to_lanes
from reconstruct.core.simulator import SOURCES, ParameterSpace
from reconstruct.models.hbv import glacier, kernel
from reconstruct.models.hbv.components import unrouted_components
from reconstruct.models.hbv.parameters import GLACIER, PARAMETERS, RELIEF, SELDOM
from reconstruct.models.hbv.units import response_units, zones_per_band

SPIN_UP_YEARS = 12
_YEAR = 365
#: Spin-up repeats at most this many of the first years.
_REPEATED_YEARS = 4
_ALL = ParameterSpace(PARAMETERS)


def free_parameters(basin: Basin, splits: Collection[str]) -> list[str]:
    """Name the parameters worth calibrating: those that have an effect in this basin."""
    idle = set(SELDOM)
    if basin.glacier is None:
        idle.update(GLACIER)
    if len(basin.bands) == 1:
        idle.update(RELIEF)
    for name, split in (("CFSlope", "aspect"), ("FCbare", "cover"), ("TSPREAD", "zones")):
        if split not in splits or (split == "zones" and zones_per_band(basin) == 1):
            idle.add(name)
    return [name for name in PARAMETERS if name not in idle]


@dataclass(frozen=True, eq=False)
class _Timetable:
    """The steps of a run, and the hydrological years in which its ice is updated.

    Attributes
    ----------
    steps, shown
        Each step's day of the forcing, and the steps that are returned.
    year_starts
        The first step of each year, and the end of the last.
    repeated, anchor
        How many years at the start are repeated weather, and which year has the inventory's ice.
    years, whole
        For the years after the repeated ones: their numbers, and whether they are shown in whole.
    """

    steps: np.ndarray
    shown: slice
    year_starts: np.ndarray
    repeated: int
    anchor: int
    years: np.ndarray
    whole: np.ndarray


def _timetable(
    years: np.ndarray, wanted: np.ndarray, spin_up_years: int, anchor: int, moving: bool
) -> _Timetable:
    """Lay out a run for the `wanted` days, from each day's year. Moving ice must reach the year `anchor`."""
    first, last = wanted[0], wanted[-1]
    if moving:
        known = min(int(np.searchsorted(years, anchor)), len(years) - 1)
        first, last = min(first, known), max(last, known)
    repeated = -(-max(spin_up_years * _YEAR - first, 0) // _YEAR)
    first = max(first - spin_up_years * _YEAR, 0)
    spin_up = np.arange(-repeated * _YEAR, 0) % (min(_REPEATED_YEARS, len(years) // _YEAR) * _YEAR)
    steps = np.r_[spin_up, np.arange(first, last + 1)]
    shown = slice(len(spin_up) + wanted[0] - first, len(spin_up) + wanted[-1] + 1 - first)
    years, starts = np.unique(years[first : last + 1], return_index=True)
    bounds = np.r_[len(spin_up) + starts, len(steps)]
    whole = (bounds[:-1] >= shown.start) & (bounds[1:] <= shown.stop) & (np.diff(bounds) >= _YEAR)
    anchor = repeated + min(int(np.searchsorted(years, anchor)), len(years) - 1)
    return _Timetable(
        steps, shown, np.r_[np.arange(repeated) * _YEAR, bounds], repeated, anchor, years, whole
    )


class HBV:
    """HBV-light on one basin: call it with (set, parameter) for runoff in mm/day, (set, time).

    Parameters
    ----------
    basin, forcing
        As in `Case`; the forcing is daily.
    period
        The days to return. Default: all of the forcing.
    free
        The parameters that callers give, in order. Default: `free_parameters`.
    fixed
        Values for the others, in place of their defaults.
    splits
        Which of "cover", "aspect" and "zones" divide the bands.
    reference
        The period whose middle anchors ice of unknown date, and whose calendar-day means `Cet` uses.
    mean_pet
        Use calendar-day means of PET, as HBV-light does.
    spin_up_years
        Years run before the period: those that precede it, and then the first ones repeated.
    wetness
        The soil's first content, as a share of LP * FC.
    moving_ice
        If not, the ice keeps the inventory's area, and no day depends on later weather.
    """

    def __init__(
        self,
        basin: Basin,
        forcing: xr.Dataset,
        period: Period | None = None,
        *,
        free: Sequence[str] | None = None,
        fixed: Mapping[str, float] | None = None,
        splits: Collection[str] = ("zones",),
        reference: Period | None = None,
        mean_pet: bool = False,
        spin_up_years: int = SPIN_UP_YEARS,
        wetness: float = 1.0,
        moving_ice: bool = True,
    ) -> None:
        days = pd.DatetimeIndex(forcing.indexes["time"])
        if axis_step(days) != "daily" or len(days) < _YEAR:
            raise InputError(f"basin {basin.id}: HBV needs a year or more of daily forcing")
        fixed = fixed or {}
        if free is None:
            free = [name for name in free_parameters(basin, splits) if name not in fixed]
        for name in (*free, *fixed):
            if name not in PARAMETERS:
                raise InputError(f"HBV has no parameter {name!r}: {suggestion(name, list(PARAMETERS))}")
        self.basin, self.moving_ice = basin, moving_ice
        self.space = ParameterSpace({name: PARAMETERS[name] for name in free})
        self.units = response_units(basin, splits)
        self._defaults = np.array([fixed.get(name, p.default) for name, p in PARAMETERS.items()])

        wanted = np.arange(len(days)) if period is None else np.flatnonzero(in_period(days, period))
        if not len(wanted):
            raise InputError(f"basin {basin.id}: the forcing has no day in {period}")
        self.time = days[wanted]
        usual = in_period(days, reference) if reference else np.zeros(len(days), bool)
        usual = usual if usual.sum() >= _YEAR else np.ones(len(days), bool)
        # A hydrological year is named for the calendar year in which it ends.
        years = days.year.to_numpy() + (days.month.to_numpy() >= (10 if basin.lat >= 0 else 4))
        ice = basin.glacier
        anchor = (ice.year if ice and ice.year else days[usual][usual.sum() // 2].year) + 1
        self._plan = _timetable(years, wanted, spin_up_years, anchor, bool(ice) and moving_ice)
        solstice = 172 if basin.lat >= 0 else 355
        summer = 0.5 + 0.5 * np.cos(2 * np.pi * (days.day_of_year.to_numpy() - solstice) / 365.25)
        weather, settle = _weather(basin, forcing, usual, mean_pet), (spin_up_years * 2 // 3) * _YEAR - 1
        self._inputs = kernel.RunInputs(weather, summer.astype("f4"), self._plan.steps, settle, wetness)

    def _blocks(self, parameters: np.ndarray) -> np.ndarray:
        if parameters.ndim != 2 or parameters.shape[1] != len(self.space):
            raise InputError(f"HBV takes (set, {len(self.space)}) values for {', '.join(self.space.names)}")
        return to_lanes(_ALL.varied(self._defaults, self.space.names, parameters))[:, None]

    def _run(self, block: np.ndarray, traced: bool = False) -> tuple[kernel.BlockRun, glacier.IceYears]:
        """Run one block, up to the last day that is shown."""
        plan, units = self._plan, self.units
        years, n_ice = len(plan.year_starts) - 1, units.ice_area.shape[1]
        flow = np.empty((len(plan.steps), LANES), np.float32)
        trace = np.zeros((len(flow) * traced, len(kernel.TRACE.names), LANES), np.float32)
        balance = np.zeros((years, n_ice, 2, LANES), np.float32)
        still = np.full((years, n_ice, LANES), units.ice_area[glacier.LEVELS, :, None], np.float32)
        ice = glacier.IceHistory(still, np.full((years + 1, LANES), units.ice_mm, np.float32))
        first = plan.repeated if self.moving_ice else years

        def simulate(year_starts: np.ndarray, places: np.ndarray, trace: np.ndarray) -> None:
            zeros = aligned_zeros(1, len(places), len(kernel.UNIT.names))
            out = kernel.BlockRun(flow, balance, trace)
            kernel.simulate(block, self._inputs, year_starts, places, ice, first, zeros, out)

        if n_ice and self.moving_ice:
            simulate(plan.year_starts, units.table[-n_ice:], trace[:0])
            ice = glacier.carry(units.ice_area, units.ice_mm, balance, first, plan.anchor)
        # Years after the period mattered only on the way to the anchor.
        needed = np.searchsorted(plan.year_starts, plan.shown.stop) + 1
        simulate(plan.year_starts[:needed], units.table, trace)
        area = ice.area[plan.repeated :]
        total, gain = area.sum(axis=1), (area * balance[plan.repeated :, :, 1]).sum(axis=1)
        mean_balance = np.divide(gain, total, out=np.zeros_like(gain), where=total > 0)
        run = kernel.BlockRun(flow[: plan.shown.stop], balance, trace[: plan.shown.stop])
        return run, glacier.IceYears(total * self.basin.area_km2, mean_balance)

    def __call__(self, parameters: np.ndarray) -> np.ndarray:
        return self.with_misfit(parameters)[0]

    def with_misfit(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return runoff, and each set's disagreement with what is known of the ice (see `glacier.misfit`)."""
        blocks, basin, plan = self._blocks(parameters), self.basin, self._plan
        out = np.empty((len(self.time), len(blocks), LANES), np.float32)
        misfit = np.zeros((len(blocks), LANES))
        for i, block in enumerate(blocks):
            run, ice = self._run(block)
            kernel.route(block, run.flow, out, i)
            if basin.glacier:
                misfit[i] = glacier.misfit(basin.glacier, basin.area_km2, ice, plan.years, plan.whole)
        return out.reshape(len(out), -1).T[: len(parameters)], misfit.ravel()[: len(parameters)]

    def details(self, parameters: np.ndarray, components: bool = True) -> xr.Dataset:
        """Return runoff, its components, everything in `kernel.TRACE`, and the ice by hydrological year."""
        blocks = [
            self._details(block, min(LANES, len(parameters) - LANES * i), components)
            for i, block in enumerate(self._blocks(parameters))
        ]
        return blocks[0] if len(blocks) == 1 else xr.concat(blocks, "set")

    def _details(self, block: np.ndarray, sets: int, components: bool) -> xr.Dataset:
        (run, ice), plan = self._run(block, traced=True), self._plan
        traced = run.trace[plan.shown, :, :sets].transpose(1, 2, 0).copy()
        daily, unrouted = dict(zip(kernel.TRACE.names, traced, strict=True)), {"runoff": run.flow}
        if components:
            for source, flow in zip(SOURCES, unrouted_components(run.trace), strict=True):
                unrouted[f"runoff_{source}"] = flow
        routed = np.empty((len(self.time), 1, LANES), np.float32)
        for name, flow in unrouted.items():
            kernel.route(block, flow, routed, 0)
            daily[name] = routed[:, 0, :sets].T.copy()
        out = xr.Dataset({name: (("set", "time"), daily[name]) for name in daily}, {"time": self.time})
        if self.basin.glacier:
            out.coords["year"] = plan.years[plan.whole]
            out["glacier_area_km2"] = ("set", "year"), ice.area_km2[plan.whole, :sets].T
            out["mass_balance_mm"] = ("set", "year"), ice.balance_mm[plan.whole, :sets].T
        return out


def _weather(basin: Basin, forcing: xr.Dataset, usual: np.ndarray, mean_pet: bool) -> np.ndarray:
    """Arrange the forcing as records of `kernel.WEATHER` on (day, band)."""
    calendar_day = np.minimum(forcing.indexes["time"].day_of_year.to_numpy(), _YEAR) - 1

    def calendar_means(values: np.ndarray) -> np.ndarray:
        means = np.bincount(calendar_day[usual], values[usual]) / np.bincount(calendar_day[usual])
        return means[calendar_day]

    pr, tas, pet = (forcing[name].transpose("time", "band").to_numpy() for name in ("pr", "tas", "pet"))
    if mean_pet:
        pet = np.column_stack([calendar_means(column) for column in pet.T])
    mean_tas = basin_mean(forcing["tas"], basin)
    weather = np.empty(pr.shape, kernel.WEATHER)
    weather["pr"], weather["tas"], weather["pet"] = pr, tas, pet
    weather["tas_anomaly"] = (mean_tas - calendar_means(mean_tas))[:, None]
    return weather
