"""HBV for one basin and its weather, as a simulator."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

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
from reconstruct.models.hbv.history import HeldIce, KnownIce, Targets, ice_warming, known_ice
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

    @property
    def every_year(self) -> np.ndarray:
        """The number of each year of the run. Repeated ones count as the first."""
        return np.r_[np.full(self.repeated, self.years[0]), self.years]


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
    history
        What moving ice keeps to. In a run of a `period`, as in calibration, the ice simply has its mass.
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
        history: HeldIce | None = None,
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
        self._anchor = (ice.year if ice and ice.year else days[usual][usual.sum() // 2].year) + 1
        self._history, self._carried = history, self.units.ice_mm > 0 and not (history and period)
        self._plan = _timetable(years, wanted, spin_up_years, self._anchor, self._carried and moving_ice)
        weather, settle = _weather(basin, forcing, usual, mean_pet), (spin_up_years * 2 // 3) * _YEAR - 1
        steps, unchanged = self._plan.steps, np.zeros(len(self._plan.year_starts), "f4")
        self._inputs = kernel.RunInputs(weather, melt_season(basin, days), steps, settle, wetness, unchanged)

    def _blocks(self, parameters: np.ndarray) -> np.ndarray:
        if parameters.ndim != 2 or parameters.shape[1] != len(self.space):
            raise InputError(f"HBV takes (set, {len(self.space)}) values for {', '.join(self.space.names)}")
        return to_lanes(_ALL.varied(self._defaults, self.space.names, parameters))[:, None]

    @cached_property
    def known_ice(self) -> KnownIce:
        """The history of the basin's ice, as far as it is known without the forcing."""
        basin, units = self.basin, self.units
        assert basin.glacier
        area = units.ice_area.sum(axis=1)
        return known_ice(basin, basin.glacier, area, units.ice_mm, self._anchor, self._plan.years)

    @cached_property
    def _targets(self) -> Targets:
        return self.known_ice.targets(self._plan.years, self._plan.whole)

    @cached_property
    def _held(self) -> HeldIce:
        """The history in each year of the run. Without one, the ice may start with any mass."""
        years = self._plan.every_year
        if self._history and self.moving_ice:
            return self._history.at(years)
        return HeldIce(years, np.ones(len(years)), np.full(len(years), np.inf), np.zeros(len(years)))

    @cached_property
    def _prescribed(self) -> glacier.IceHistory:
        return glacier.prescribed(self.units.ice_area, self.units.ice_mm, self._held.mass)

    def _simulate(
        self,
        block: np.ndarray,
        ice: glacier.IceHistory,
        warming_degc: np.ndarray,
        ice_alone: bool = False,
        traced: bool = False,
    ) -> kernel.BlockRun:
        """Run the ice alone through all years, or the whole basin through those that are shown."""
        plan, (years, n_ice, _) = self._plan, ice.area.shape
        places, starts = self.units.table[-n_ice:], plan.year_starts
        if not ice_alone:
            # Years after the period mattered only on the way to the anchor.
            places, starts = self.units.table, starts[: np.searchsorted(starts, plan.shown.stop) + 1]
        flow = np.empty((len(plan.steps), LANES), np.float32)
        trace = np.zeros((len(flow) * traced, len(kernel.TRACE.names), LANES), np.float32)
        run = kernel.BlockRun(flow, np.zeros((years, n_ice, 2, LANES), np.float32), trace)
        inputs = self._inputs._replace(ice_warming=np.diff(warming_degc, prepend=0).astype("f4"))
        first = plan.repeated if self._carried and self.moving_ice else years
        zeros = aligned_zeros(1, len(places), len(kernel.UNIT.names))
        kernel.simulate(block, inputs, starts, places, ice, first, zeros, run)
        return run

    def _carry(self, block: np.ndarray, held: HeldIce) -> glacier.IceHistory:
        """Simulate the ice's balances, and let its mass follow them."""
        plan, units = self._plan, self.units
        balance = self._simulate(block, self._prescribed, held.warming_degc, ice_alone=True).balance
        shares = held.mass[plan.anchor], held.mass[0] - held.spread[0], held.mass[0] + held.spread[0]
        anchor = glacier.Anchor(plan.anchor, *(share * units.ice_mm for share in shares))
        return glacier.carry(units.ice_area, units.ice_mm, balance, plan.repeated, anchor)

    def _ice_years(self, ice: glacier.IceHistory, run: kernel.BlockRun) -> glacier.IceYears:
        area, balance = ice.area[self._plan.repeated :], run.balance[self._plan.repeated :, :, 1]
        total, gain = area.sum(axis=1), (area * balance).sum(axis=1)
        mean_balance = np.divide(gain, total, out=np.zeros_like(gain), where=total > 0)
        return glacier.IceYears(total * self.basin.area_km2, mean_balance)

    def _run(self, block: np.ndarray, traced: bool = False) -> tuple[kernel.BlockRun, glacier.IceYears]:
        """Run one block, up to the last day that is shown."""
        ice = self._carry(block, self._held) if self._carried and self.moving_ice else self._prescribed
        run, end = self._simulate(block, ice, self._held.warming_degc, traced=traced), self._plan.shown.stop
        return run._replace(flow=run.flow[:end], trace=run.trace[:end]), self._ice_years(ice, run)

    def hold_ice(self, parameters: np.ndarray) -> HeldIce:
        """Find the warming that gives the mean of some sets the known balances, and their ice under it."""
        plan, known, blocks, sets = self._plan, self.known_ice, self._blocks(parameters), len(parameters)
        unheld = known.unheld().at(plan.every_year)
        ice = glacier.prescribed(self.units.ice_area, self.units.ice_mm, unheld.mass)

        def mean_balance(warming_degc: np.ndarray) -> np.ndarray:
            warming_degc = np.interp(plan.every_year, plan.years, warming_degc)
            runs = (self._simulate(block, ice, warming_degc, ice_alone=True) for block in blocks)
            return np.hstack([self._ice_years(ice, run).balance_mm for run in runs])[:, :sets].mean(axis=1)

        warming = ice_warming(mean_balance, plan.years, self._targets)
        each_year = np.interp(plan.every_year, plan.years, warming)
        unbounded = replace(unheld, spread=unheld.spread + np.inf, warming_degc=each_year)
        masses = np.hstack([self._carry(block, unbounded).mass for block in blocks])
        masses = masses[plan.repeated : -1, :sets].astype(float) / self.units.ice_mm
        mass = masses.mean(axis=1)
        # The margin is for rounding, which must not part a set from its anchor.
        spread = np.abs(masses - mass[:, None]).max(axis=1) + 1e-4
        simulated = HeldIce(plan.years, mass / unheld.mass[plan.repeated :], spread, warming).at(known.years)
        return replace(simulated, mass=simulated.mass * known.mass)

    def __call__(self, parameters: np.ndarray) -> np.ndarray:
        return self.with_misfit(parameters)[0]

    def with_misfit(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return runoff, and each set's disagreement with what is known of the ice (see `Targets.misfit`)."""
        blocks, ice_share = self._blocks(parameters), self.basin.bands.glacier_fraction.sum()
        out = np.empty((len(self.time), len(blocks), LANES), np.float32)
        misfit = np.zeros((len(blocks), LANES))
        for i, block in enumerate(blocks):
            run, ice = self._run(block)
            kernel.route(block, run.flow, out, i)
            if self.units.ice_mm:
                misfit[i] = self._targets.misfit(ice.balance_mm, ice_share)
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
            if self._history and self.moving_ice:
                warming = self._history.at(plan.years[plan.whole]).warming_degc
                out["ice_warming_degc"] = ("set", "year"), np.tile(warming.astype("f4"), (sets, 1))
        return out


def melt_season(basin: Basin, days: pd.DatetimeIndex) -> np.ndarray:
    """Return a wave that runs from 0 in midwinter to 1 at midsummer."""
    solstice = 172 if basin.lat >= 0 else 355
    return (0.5 + 0.5 * np.cos(2 * np.pi * (days.day_of_year.to_numpy() - solstice) / 365.25)).astype("f4")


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
