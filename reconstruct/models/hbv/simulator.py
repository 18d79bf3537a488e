"""HBV for one basin and its weather, as a simulator."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.core.basin import Basin, basin_mean
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Period, axis_step, in_period
from reconstruct.core.settings import suggestion
from reconstruct.core.simd import LANES, to_lanes
from reconstruct.core.simulator import SOURCES, ParameterSpace
from reconstruct.models.hbv import glacier, kernel
from reconstruct.models.hbv.components import unrouted_components
from reconstruct.models.hbv.parameters import GLACIER, PARAMETERS, RELIEF, SELDOM
from reconstruct.models.hbv.units import response_units, zones_per_band

SPIN_UP_YEARS = 12
_YEAR = 365
#: Spin-up repeats at most this many of the first years.
_REPEATED_YEARS = 4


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
        free = (
            [name for name in free_parameters(basin, splits) if name not in fixed] if free is None else free
        )
        for name in (*free, *fixed):
            if name not in PARAMETERS:
                raise InputError(f"HBV has no parameter {name!r}: {suggestion(name, list(PARAMETERS))}")
        self.basin, self.wetness, self.moving_ice = basin, wetness, moving_ice
        self.space = ParameterSpace({name: PARAMETERS[name] for name in free})
        self.units = response_units(basin, splits)
        self._defaults = np.array([fixed.get(name, p.default) for name, p in PARAMETERS.items()])
        self._columns = [list(PARAMETERS).index(name) for name in free]

        wanted = np.arange(len(days)) if period is None else np.flatnonzero(in_period(days, period))
        if not len(wanted):
            raise InputError(f"basin {basin.id}: the forcing has no day in {period}")
        self.time = days[wanted]
        usual = in_period(days, reference) if reference else np.zeros(len(days), bool)
        usual = usual if usual.sum() >= _YEAR else np.ones(len(days), bool)
        self._weather = _weather(basin, forcing, usual, mean_pet)
        solstice = 172 if basin.lat >= 0 else 355
        self._summer = (
            0.5 + 0.5 * np.cos(2 * np.pi * (days.day_of_year.to_numpy() - solstice) / 365.25)
        ).astype("f4")
        self._plan(days, wanted, spin_up_years, days[usual][usual.sum() // 2].year)

    def _plan(self, days: pd.DatetimeIndex, wanted: np.ndarray, spin_up_years: int, usual_year: int) -> None:
        """Lay out the steps to run, and the hydrological years in which ice is updated."""
        ice = self.basin.glacier
        # A hydrological year is named for the calendar year in which it ends.
        years = days.year.to_numpy() + (days.month.to_numpy() >= (10 if self.basin.lat >= 0 else 4))
        anchor = (ice.year if ice and ice.year else usual_year) + 1
        first, last = wanted[0], wanted[-1]
        if ice and self.moving_ice:
            known = min(int(np.searchsorted(years, anchor)), len(days) - 1)
            first, last = min(first, known), max(last, known)
        lacking = -(-max(spin_up_years * _YEAR - first, 0) // _YEAR)
        first = max(first - spin_up_years * _YEAR, 0)
        repeated = np.arange(-lacking * _YEAR, 0) % (min(_REPEATED_YEARS, len(days) // _YEAR) * _YEAR)
        self._steps = np.r_[repeated, np.arange(first, last + 1)]
        self._shown = slice(len(repeated) + wanted[0] - first, len(repeated) + wanted[-1] + 1 - first)
        self._settle = (spin_up_years * 2 // 3) * _YEAR - 1
        real = np.r_[0, 1 + np.flatnonzero(np.diff(years[first : last + 1]))]
        self._year_starts = np.r_[np.arange(lacking) * _YEAR, len(repeated) + real, len(self._steps)]
        self._first_year = lacking
        self._years = years[first + real]
        self._anchor = lacking + min(int(np.searchsorted(self._years, anchor)), len(real) - 1)

    def _blocks(self, parameters: np.ndarray) -> np.ndarray:
        if parameters.ndim != 2 or parameters.shape[1] != len(self.space):
            raise InputError(f"HBV takes (set, {len(self.space)}) values for {', '.join(self.space.names)}")
        complete = np.tile(self._defaults, (len(parameters), 1))
        complete[:, self._columns] = parameters
        return to_lanes(complete)

    def _run(
        self, p: np.ndarray, traced: bool = False
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Run one block. Return unrouted flow, the trace, and each year's ice area and balance."""
        units, years = self.units, len(self._year_starts) - 1
        n_land, n_ice = len(units.ground), len(units.partner)
        flow = np.empty((len(self._steps), LANES), np.float32)
        trace = np.zeros((len(flow) * traced, len(kernel.TRACED), LANES), np.float32)
        balance = np.zeros((years, n_ice, 2, LANES), np.float32)
        still = np.zeros((years, n_ice, LANES)) + units.ice_area[glacier.LEVELS, :, None]
        ice = glacier.History(still.astype(np.float32), np.full((years + 1, LANES), units.ice_mm, np.float32))
        first = self._first_year if self.moving_ice else years
        common = (p, self._weather, self._summer, self._steps, self._settle, self.wetness)
        if n_ice and self.moving_ice:
            ice_alone = (units.band[n_land:], units.table[n_land:], units.ground[:0], units.partner)
            kernel.simulate(*common, self._year_starts, *ice_alone, *ice, first, flow, balance, trace[:0])
            ice = glacier.history(units.ice_area, units.ice_mm, balance, first, self._anchor)
        everything = (units.band, units.table, units.ground, units.partner)
        # Years after the period mattered only on the way to the anchor.
        needed = self._year_starts[: np.searchsorted(self._year_starts, self._shown.stop) + 1]
        kernel.simulate(*common, needed, *everything, *ice, first, flow, balance, trace)
        area = ice.area[self._first_year :]
        total = area.sum(axis=1)
        gain = (area * balance[self._first_year :, :, 1]).sum(axis=1)
        mean_balance = np.divide(gain, total, out=np.zeros_like(gain), where=total > 0)
        return flow[: self._shown.stop], trace[: self._shown.stop], total * self.basin.area_km2, mean_balance

    def __call__(self, parameters: np.ndarray) -> np.ndarray:
        return self.with_misfit(parameters)[0]

    def with_misfit(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return runoff, and each set's disagreement with what is known of the ice (see `glacier.misfit`)."""
        blocks = self._blocks(parameters)
        out = np.empty((len(self.time), len(blocks), LANES), np.float32)
        misfit = np.zeros((len(blocks), LANES))
        for i, p in enumerate(blocks):
            flow, _, area, balance = self._run(p)
            kernel.route(p, flow, out, i)
            if self.basin.glacier:
                misfit[i] = glacier.misfit(
                    self.basin.glacier, self.basin.area_km2, self._years, area, balance, self._whole_years()
                )
        return out.reshape(len(out), -1).T[: len(parameters)], misfit.ravel()[: len(parameters)]

    def _whole_years(self) -> np.ndarray:
        """Mark the hydrological years that lie wholly in the period."""
        starts, ends = self._year_starts[self._first_year : -1], self._year_starts[self._first_year + 1 :]
        return (starts >= self._shown.start) & (ends <= self._shown.stop) & (ends - starts >= _YEAR)

    def details(self, parameters: np.ndarray, components: bool = True) -> xr.Dataset:
        """Return runoff, its components, everything in `kernel.TRACED`, and the ice by hydrological year."""
        blocks = [
            self._details(p, min(LANES, len(parameters) - LANES * i), components)
            for i, p in enumerate(self._blocks(parameters))
        ]
        return blocks[0] if len(blocks) == 1 else xr.concat(blocks, "set")

    def _details(self, p: np.ndarray, sets: int, components: bool) -> xr.Dataset:
        flow, trace, area, balance = self._run(p, traced=True)
        stores = trace[self._shown, :, :sets].transpose(1, 2, 0).copy()
        daily = dict(zip(kernel.TRACED, stores, strict=True))
        routed = np.empty((len(self.time), 1, LANES), np.float32)
        names = ["runoff", *(f"runoff_{source}" for source in SOURCES)]
        for name, unrouted in zip(
            names, [flow, *(unrouted_components(trace) if components else ())], strict=False
        ):
            kernel.route(p, unrouted, routed, 0)
            daily[name] = routed[:, 0, :sets].T.copy()
        out = xr.Dataset(
            {name: (("set", "time"), values) for name, values in daily.items()}, {"time": self.time}
        )
        if self.basin.glacier:
            whole = self._whole_years()
            out.coords["year"] = self._years[whole]
            out["glacier_area_km2"] = ("set", "year"), area[whole, :sets].T
            out["mass_balance_mm"] = ("set", "year"), balance[whole, :sets].T
        return out


def _weather(basin: Basin, forcing: xr.Dataset, usual: np.ndarray, mean_pet: bool) -> np.ndarray:
    """Arrange the forcing as (day, band, variable) for the kernel."""
    calendar_day = np.minimum(forcing.indexes["time"].day_of_year.to_numpy(), _YEAR) - 1

    def calendar_means(values: np.ndarray) -> np.ndarray:
        return (np.bincount(calendar_day[usual], values[usual]) / np.bincount(calendar_day[usual]))[
            calendar_day
        ]

    pr, tas, pet = (forcing[name].transpose("time", "band").to_numpy() for name in ("pr", "tas", "pet"))
    if mean_pet:
        pet = np.column_stack([calendar_means(column) for column in pet.T])
    mean_tas = basin_mean(forcing["tas"], basin)
    anomaly = np.broadcast_to((mean_tas - calendar_means(mean_tas))[:, None], pr.shape)
    return np.ascontiguousarray(np.stack([pr, tas, pet, anomaly], axis=-1, dtype=np.float32))
