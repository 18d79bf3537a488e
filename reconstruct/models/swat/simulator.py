"""SWAT as a simulator: batches of changes in SWAT-CUP's notation in, hydrographs out."""

from collections.abc import Iterable, Mapping
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reconstruct.core.display import displayed
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Period
from reconstruct.core.simd import LANES
from reconstruct.core.simulator import Parameter, ParameterSpace
from reconstruct.io.swat.changes import Amounts, Change, batch_values, changed
from reconstruct.io.swat.layout import SWITCHES
from reconstruct.io.swat.project import Project, Weather
from reconstruct.io.swat.reader import read_project
from reconstruct.models.swat.blocks import MEANS, TRACE
from reconstruct.models.swat.engine import Engine, SwatRun
from reconstruct.models.swat.settings import SNOW_RANGES, USUAL_RANGES, GrowthCaps

if TYPE_CHECKING:
    import xarray as xr

Ranges = Mapping[str, tuple[float, float]]

_UNITS = {"soil_water": "mm", "swe": "mm", "lai": "m2 m-2"}


def usual_ranges(
    project: Project, weather: Weather, fixed: Iterable[str] = (), more: Ranges | None = None
) -> Ranges:
    """Return the parameters most often calibrated, and `more`, but for those that are `fixed`.

    Snow's are among them where 2% of the precipitation falls in the cold.
    """
    series, values = weather.series, project.values
    highest = values["ELEVB.sub"].max(axis=1)
    cooling = (highest > 0) * values["TLAPS.sub"] * (highest - weather.tas_elevation_m) / 1000
    cold = (series["tasmax"] + series["tasmin"]) / 2 + cooling[:, None] < 1
    snowy = np.nansum(series["pr"] * cold) > 0.02 * np.nansum(series["pr"])
    taken = {Change.parse(text, project).key for text in fixed}
    ranges = {**USUAL_RANGES, **(SNOW_RANGES if snowy else {}), **(more or {})}
    return {text: ends for text, ends in ranges.items() if Change.parse(text, project).key not in taken}


@displayed("swat")
class SWAT:
    """The SWAT simulator: a project and its weather, ready to be run with many sets of changes.

    Parameters
    ----------
    project : path or Project
        A TxtInOut folder, or the result of `read_project` or `simple_project`.
    ranges : mapping, optional
        The lowest and highest amount of each change, such as ``{"r__CN2.mgt": (-0.2, 0.2)}``.
        By default, `usual_ranges`.
    period : (date, date), optional
        The days of the output. By default, all of the weather's.
    weather : Weather, optional
        To use in place of the project's own.
    reach : int or str, optional
        The reach that ends at the gauge, or a reservoir such as ``"reservoir_1"``. By default, the outlet.
    fixed : mapping or Series, optional
        Changes to apply first, to every set.
    spin_up_years : int, optional
        Start this many years before the period, repeating the first years where the weather has too few.
        The shallow aquifer then starts at the level that it would take decades to settle at. By default,
        start on the weather's first day with the project's initial storages, as SWAT does.
    growth_caps : GrowthCaps, optional
        What stands in for nutrient stress.
    most_snow_mm : float, optional
        Snow beyond this much leaves the basin, every 128 days. By default it piles up, as in SWAT.

    Attributes
    ----------
    space : ParameterSpace
        The changes of `ranges`, in the order of a set's columns.
    time : pandas.DatetimeIndex
        The days of the output.
    area_km2 : float
        The area above the gauge.

    Raises
    ------
    InputError
        If the project cannot be read or uses what is not modelled, a change or a range is wrong, or the
        weather does not cover the period.

    Notes
    -----
    Beside the growth caps, the engine departs from SWAT2012, revision 681, in these ways:

    - Residue decays by 1% a day without frost, and tillage removes 60%.
    - The damping of soil temperature with depth is within 0.002 of SWAT's.
    - Generated radiation, humidity and wind take their expected value for the month, wet or dry.
    - Gaps (-99) take the month's mean. Precipitation or temperature that lacks over 10% is refused.
    """

    def __init__(
        self,
        project: Project | Path | str,
        ranges: Ranges | None = None,
        *,
        period: Period | None = None,
        weather: Weather | None = None,
        reach: int | str | None = None,
        fixed: Amounts | None = None,
        spin_up_years: int | None = None,
        growth_caps: GrowthCaps | None = None,
        most_snow_mm: float | None = None,
    ) -> None:
        if not isinstance(project, Project):
            project = read_project(project, weather=weather is None)
        weather, fixed = weather or project.weather, {} if fixed is None else dict(fixed)
        if weather is None:
            raise InputError("the SWAT project has no weather; read it with its own, or give some")
        self.project = project = changed(project, fixed)
        ranges = usual_ranges(project, weather, fixed) if ranges is None else ranges
        self._changes = [Change.parse(text, project) for text in ranges]
        self.space = ParameterSpace({text: self._parameter(text, ends) for text, ends in ranges.items()})
        self._settled = spin_up_years is not None
        self.reach, self.area_km2 = project.outlet(reach)
        self._reaches = sorted(project.drainage())

        covered, length = weather.time, len(weather.days)
        first, last = period or covered
        if not covered[0] <= first <= last <= covered[1]:
            raise InputError(f"the weather covers {covered[0]} to {covered[1]}, not {first} to {last}")
        start = covered[0] if spin_up_years is None else date(first.year - spin_up_years, 1, 1)
        days = pd.date_range(start, last, name="time")
        self._first = (first - start).days
        self.time = days[self._first :]
        source = np.arange(len(days)) + (start - covered[0]).days
        if source[0] < 0:
            cycle = round(max(min(length // 365, 4), 1) * 365.25)
            source = np.where(source < 0, np.minimum(source % cycle, length - 1), source)
        growth_caps = growth_caps or GrowthCaps()
        self._engine = Engine(project, weather, days, source, growth_caps, self.reach, most_snow_mm)

    def _parameter(self, text: str, ends: tuple[float, float]) -> Parameter:
        change = Change.parse(text, self.project)
        if change.key in SWITCHES:
            raise InputError(f"{text} chooses a method, and cannot be calibrated; give it a fixed value")
        if not -np.inf < ends[0] < ends[1] < np.inf:
            raise InputError(f"{text}: the range {list(ends)} must run from a lower number to a higher one")
        as_it_is = self.project.values[change.key][change.where].mean() if change.how == "v" else 0
        # A range of two decades or more would otherwise leave its lowest one almost unsampled.
        log = change.how == "v" and 0 < 50 * ends[0] <= ends[1]
        return Parameter(*ends, default=float(np.clip(as_it_is, *ends)), log=log)

    def _run(self, parameters: ArrayLike, reaches: list[int], trace: bool = False) -> SwatRun:
        """Return what `Engine.run` does, for any number of sets, and without the spin-up."""
        sets = np.atleast_2d(np.asarray(parameters, float))
        if not len(sets) or sets.shape[1] != len(self.space) or not np.isfinite(sets).all():
            raise InputError(f"each set needs one finite number for each of {self.space.names}")
        runs = []
        for batch in np.split(sets, range(LANES, len(sets), LANES)):
            values = batch_values(self.project, self._changes, batch)
            if self._settled:
                values["SHALLST.gw"] = np.maximum(values["GWQMN.gw"], values["REVAPMN.gw"])
            runs.append(self._engine.run(values, len(batch), reaches, trace))
        return SwatRun(*(np.concatenate(parts, axis=-1)[self._first :] for parts in zip(*runs, strict=True)))

    def _runoff(self, outflow: np.ndarray) -> np.ndarray:
        return (outflow / np.float32(1000 * self.area_km2)).T

    def __call__(self, parameters: ArrayLike) -> np.ndarray:
        """Map amounts of change, (set, parameter), to runoff at the gauge in mm/day, (set, time)."""
        return self._runoff(self._run(parameters, [self.reach]).outflow[:, 0])

    def discharge(self, amounts: ArrayLike = ()) -> pd.DataFrame:
        """Run one set of changes.

        Parameters
        ----------
        amounts : array_like, (parameter,)

        Returns
        -------
        pandas.DataFrame
            Each day's outflow in m3/s, in columns ``reach_1``, ``reach_2`` and so on, then ``reservoir_1``.
        """
        m3s = self._run(np.ravel(amounts), self._reaches).outflow[..., 0] / 86400
        return pd.DataFrame(m3s, self.time.rename("date"), list(map(self.project.name, self._reaches)))

    def details(self, parameters: ArrayLike) -> "xr.Dataset":
        """Run sets of changes, and keep the land's storages and fluxes.

        A day's runoff is split among rain, snow and ice as that day's yield of the land above the gauge is.

        Parameters
        ----------
        parameters : array_like, (set, parameter)

        Returns
        -------
        xarray.Dataset
            On (set, time): ``runoff``, its sources and the land's fluxes in mm/day, ``soil_water`` and
            ``swe`` in mm, and ``lai``. On (set, reach, time): ``discharge`` in m3/s, and likewise any
            ``reservoir_outflow``.
        """
        import xarray as xr

        outflow, traces = self._run(parameters, self._reaches, trace=True)
        traced = dict(zip(TRACE.names, traces.transpose(1, 2, 0), strict=True))
        runoff = self._runoff(outflow[:, self._reaches.index(self.reach)])
        snow, ice = (traced[name] / np.maximum(traced["gauged"], 1e-30) for name in ("from_snow", "from_ice"))
        series = {
            "runoff": runoff,
            **{name: traced[name] for name in MEANS},
            "runoff_rain": runoff * np.maximum(1 - snow - ice, 0),
            "runoff_snow": runoff * snow,
            "runoff_ice": runoff * ice,
        }
        details = xr.Dataset(coords={"time": self.time})
        for name, values in series.items():
            details[name] = ("set", "time"), values, {"units": _UNITS.get(name, "mm day-1")}
        dammed = np.array([self.project.reservoir(index) is not None for index in self._reaches])
        for name, dim, chosen in (
            ("discharge", "reach", ~dammed),
            ("reservoir_outflow", "reservoir", dammed),
        ):
            if chosen.any():
                details.coords[dim] = np.arange(chosen.sum()) + 1
                details[name] = ("set", dim, "time"), outflow.T[:, chosen] / 86400, {"units": "m3 s-1"}
        return details


def simulate_swat(
    project: Project | Path | str, changes: Amounts | None = None, *, growth_caps: GrowthCaps | None = None
) -> pd.DataFrame:
    """Run a project on its own weather, for the whole period in its file.cio.

    Parameters
    ----------
    project : path or Project
        A TxtInOut folder, or what `read_project` made of one.
    changes : mapping or Series, optional
        Amounts by their names in SWAT-CUP's notation, such as ``{"r__CN2.mgt": -0.1}``.
    growth_caps : GrowthCaps, optional
        What stands in for nutrient stress.

    Returns
    -------
    pandas.DataFrame
        Each day's outflow in m3/s, in columns ``reach_1``, ``reach_2`` and so on, then ``reservoir_1``.

    Raises
    ------
    InputError
        If the project cannot be read or uses what is not modelled, or a change matches nothing.
    """
    return SWAT(project, {}, fixed=changes, growth_caps=growth_caps).discharge()
