"""A SWAT project as plain data, apart from the files that it came from."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from reconstruct.core.errors import InputError
from reconstruct.core.periods import Period
from reconstruct.core.wording import listed

#: Columns of `Project.operations`. ``day`` counts days of a leap year, and is 0 where heat units decide.
OPERATION = ("hru", "code", "day", "heat_fraction", "plant", "heat_units", "lai", "biomass", "curve_number")
PLANT, HARVEST_AND_KILL, TILL, HARVEST, KILL, END_OF_YEAR = 1, 5, 6, 7, 8, 17
FERTILISE = (3, 11, 14)

#: Values of ``IPET.bsn``.
PENMAN_MONTEITH, HARGREAVES, GIVEN_PET = 1, 2, 3

#: Values of ``IRESCO.res``.
UNCONTROLLED, MEASURED_MONTHLY, TARGET_RELEASE, MEASURED_DAILY = range(4)

LEAP_MONTH_DAYS = np.array([31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])


@dataclass(frozen=True, eq=False)
class Weather:
    """Daily weather at each subbasin's gauges, and the flows that were measured on the same days.

    Attributes
    ----------
    time : (date, date)
        The first and the last day.
    series : dict of (subbasin, day) arrays
        ``pr`` and ``pet`` (mm), ``tasmax`` and ``tasmin`` (degC), ``radiation`` (MJ/m2), ``humidity``
        (a fraction, or else a dew point) and ``wind`` (m/s). What is NaN or absent comes from the
        project's monthly statistics.
    pr_elevation_m, tas_elevation_m : (subbasin,)
        The elevations from which the lapse rates count.
    inflows, outflows : (point source, day) and (reservoir, day), optional
        The inflow of point sources and the measured outflow of reservoirs, in m3 a day.
    """

    time: Period
    series: dict[str, np.ndarray]
    pr_elevation_m: np.ndarray
    tas_elevation_m: np.ndarray
    inflows: np.ndarray | None = None
    outflows: np.ndarray | None = None

    @property
    def days(self) -> pd.DatetimeIndex:
        return pd.date_range(*self.time)


@dataclass(frozen=True)
class Reach:
    """A channel or a reservoir, with the subbasins, reaches and point sources that enter it.

    All count from 0. Reservoirs are numbered on from the last subbasin's channel.
    """

    index: int
    subbasins: list[int]
    upstream: list[int]
    point_sources: list[int] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Project:
    """A SWAT project: all that its water balance needs.

    Attributes
    ----------
    values : dict
        Numbers as the files hold them, under names such as ``CN2.mgt``. The first axis is the basin
        (of length 1), the subbasin, the HRU, the reservoir or the plant. Soil layers (NaN below the last),
        elevation bands and months make a second axis.
    subbasin : (hru,)
        Each HRU's subbasin, from 0, in ascending order.
    labels : dict of lists
        Each HRU's ``group`` (hydrologic), ``texture``, ``land_use`` and ``slope`` class.
    operations : (operation, column)
        The schedules, HRU by HRU. See `OPERATION`.
    reaches : list
        In an order that puts every reach after those that feed it.
    climate : dict of (subbasin, month) arrays
        The weather generator's ``tasmax``, ``tasmin``, ``pr`` (mm a month), ``wet_days``, ``radiation``,
        ``humidity`` and ``wind``.
    first_year : int
        The year in which rotations start.
    files : dict
        For each extension, the file behind each row of its values.
    point_sources : (point source, month)
        The mean inflow in each calendar month, in m3 a day, for weather that brings no record of it.
    """

    values: dict[str, np.ndarray]
    subbasin: np.ndarray
    labels: dict[str, list[str]]
    operations: np.ndarray
    reaches: list[Reach]
    climate: dict[str, np.ndarray]
    first_year: int
    weather: Weather | None = None
    files: dict[str, list[str]] = field(default_factory=dict)
    point_sources: np.ndarray = field(default_factory=lambda: np.zeros((0, 12)))

    def drainage(self) -> dict[int, list[int]]:
        """Return the subbasins above the end of each reach."""
        above: dict[int, list[int]] = {}
        for reach in self.reaches:
            above[reach.index] = reach.subbasins + [sub for up in reach.upstream for sub in above[up]]
        return above

    def reservoir(self, index: int) -> int | None:
        """Return which reservoir a reach is, from 0, or None for a channel."""
        channels = len(self.values["SUB_KM.sub"])
        return index - channels if index >= channels else None

    def name(self, index: int) -> str:
        """Name a reach by SWAT's number for it, such as ``reach_3`` or ``reservoir_1``."""
        reservoir = self.reservoir(index)
        return f"reach_{index + 1}" if reservoir is None else f"reservoir_{reservoir + 1}"

    def outlet(self, reach: int | str | None = None) -> tuple[int, float]:
        """Return the index and drainage area (km2) of a reach, by its number or name, or else of the last."""
        areas = {index: self.values["SUB_KM.sub"][subs].sum() for index, subs in self.drainage().items()}
        names = {self.name(index): index for index in sorted(areas)}
        index = max(reversed(areas), key=areas.__getitem__)
        if reach is not None:
            index = names.get(f"reach_{reach}", names.get(str(reach), -1))
        if index not in areas:
            choices = f"1 to {sum(self.reservoir(index) is None for index in areas)}"
            dams = [name for name, index in names.items() if self.reservoir(index) is not None]
            raise InputError(
                f"the SWAT project has no reach {reach}; its reaches are {listed([choices, *dams])}"
            )
        return index, float(areas[index])
