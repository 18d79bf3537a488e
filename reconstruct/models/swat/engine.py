"""Arrange HRUs and parameter sets in lanes, run the land phase, and route what it yields."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from reconstruct.core.errors import InputError
from reconstruct.core.fields import Fields
from reconstruct.core.simd import LANES, aligned, aligned_zeros
from reconstruct.io.swat.project import MEASURED_DAILY, MEASURED_MONTHLY, Project, Weather
from reconstruct.models.swat import blocks, constants
from reconstruct.models.swat.air import run_air
from reconstruct.models.swat.channel import run_reach
from reconstruct.models.swat.constants import Values
from reconstruct.models.swat.days import day_table
from reconstruct.models.swat.impoundments import run_reservoir
from reconstruct.models.swat.land import run_land
from reconstruct.models.swat.schedules import schedules
from reconstruct.models.swat.settings import GrowthCaps
from reconstruct.models.swat.water_bodies import pond_constants, reservoir_constants

#: A subbasin's HRUs take turns at this many days, whose weather then stays in the processor's cache.
_STRETCH = 128


class SwatRun(NamedTuple):
    """Reaches' `outflow` in m3 a day, (day, reach, set), and the `traces` of `TRACE`, (day, field, set)."""

    outflow: np.ndarray
    traces: np.ndarray


def _by_item(fields: Fields, values: Values, sets: int) -> np.ndarray:
    """Turn values on (set, owner, item) into a table on (item, field, set, owner)."""
    shape = np.broadcast_shapes((sets, 1, 1), *(value.shape for value in values.values()))
    return fields.table(values, shape).transpose(3, 0, 1, 2)


class Engine:
    """A project on a time axis, whose day `i` has the weather at position ``source[i]``.

    `gauge` is the index of the reach whose water is traced to its sources. Snow beyond `most_snow_mm` is
    removed after each stretch of days.
    """

    def __init__(
        self,
        project: Project,
        weather: Weather,
        time: pd.DatetimeIndex,
        source: np.ndarray,
        growth_caps: GrowthCaps,
        gauge: int,
        most_snow_mm: float | None,
    ) -> None:
        self.project, self.weather, self.time, self.growth_caps = project, weather, time, growth_caps
        self.most_snow_mm = most_snow_mm
        self.days = day_table(project, weather, time, source)
        self.schedules = schedules(project, time[0])
        self.drainage = project.drainage()
        self.gauged = np.isin(project.subbasin, self.drainage[gauge])
        self.inflows = project.point_sources[:, time.month - 1]
        if len(self.inflows) and weather.inflows is not None:
            self.inflows = weather.inflows[:, source]
        self.rules = project.values.get("IRESCO.res", np.zeros(0)).astype(int)
        self.dammed = project.values.get("RES_SUB.res", np.zeros(0)).astype(int) - 1
        self.months = (12 * time.year + time.month - 1).to_numpy(np.int64)
        self.outflows = np.zeros((len(self.rules), len(time)))
        if np.isin(self.rules, (MEASURED_MONTHLY, MEASURED_DAILY)).any():
            if weather.outflows is None:
                raise InputError(
                    "a reservoir's measured outflow (IRESCO 1 or 3) fits only the project's own weather; "
                    "use that, or let a rule release its water, with the change v__IRESCO.res of 0 or 2"
                )
            self.outflows = np.ascontiguousarray(weather.outflows[:, source])

    def run(self, values: Values, sets: int, reaches: Sequence[int], trace: bool = False) -> SwatRun:
        """Run all that drains to some reaches, for up to `LANES` sets. Without `trace`, traces are empty."""
        batch, last = _Batch(self, constants.with_defaults(values), sets, trace), len(self.days) - 1
        # The last HRU's PET is still in SWAT's memory when it routes, and so holds for every reach.
        last_yield, pets = batch.land(last)
        needed = {sub for reach in reaches for sub in self.drainage[reach]}
        flowing: dict[int, np.ndarray] = {}
        outflow = np.empty((len(self.time), len(reaches), sets), np.float32)
        for reach in self.project.reaches:
            if needed.issuperset(self.drainage[reach.index]):
                flows = aligned_zeros(len(self.time))
                for sub in reach.subbasins:
                    flows[:, : batch.width] += last_yield if sub == last else batch.land(sub)[0]
                for above in reach.upstream:
                    flows += flowing.pop(above)
                if reach.point_sources:
                    # A source below 0 is a withdrawal, which takes no more than there is.
                    np.maximum(flows + self.inflows[reach.point_sources].sum(axis=0)[:, None], 0, out=flows)
                batch.route(reach.index, pets, flows)
                flowing[reach.index] = flows
                if reach.index in reaches:
                    outflow[:, reaches.index(reach.index)] = flows[:, :sets]
        return SwatRun(outflow, batch.over_hrus(batch.traces)[..., :sets])


class _Batch:
    """The constants of some parameter sets. Lanes that a small batch leaves free carry further HRUs."""

    def __init__(self, engine: Engine, values: Values, sets: int, trace: bool) -> None:
        project, caps = engine.project, engine.growth_caps
        self.engine, self.width = engine, 1 << (sets - 1).bit_length()
        self.slot, place = np.divmod(np.arange(LANES), self.width)
        self.member = np.minimum(place, sets - 1)
        self.method, self.muskingum = int(values["IPET.bsn"].item()), bool(values["IRTE.bsn"].item())

        subbasins, bands, packs = constants.subbasin_constants(values, project, engine.weather)
        self.subbasins = blocks.SUBBASIN.table(subbasins, (sets, len(engine.days)))
        self.bands, self.packs = _by_item(blocks.BAND, bands, sets), _by_item(blocks.PACK, packs, sets)
        self.months = _by_item(blocks.MONTH, constants.month_constants(values), sets)
        reaches = constants.reach_constants(values, project)
        self.reaches = blocks.REACH.table(reaches, (sets, len(engine.days)))

        layers, hrus = constants.soil_constants(values, project, engine.time[0].month - 1)
        hrus |= constants.hru_constants(values, project, caps)
        hrus |= {"set": np.arange(sets)[:, None], "gauged_share": hrus["share"] * engine.gauged}
        hrus["snow"] = (bands["fraction"] * (packs["snow"] + packs["ice"])).sum(axis=-1)[:, project.subbasin]
        self.hrus = blocks.HRU.table(hrus, (sets, len(project.subbasin)))
        self.layers = _by_item(blocks.LAYER, layers, sets)
        self.depths = (layers["bottom"] > layers["top"]).any(axis=0).cumsum(axis=1).argmax(axis=1) + 1
        species = constants.plant_constants(values, engine.schedules.plants, caps)
        self.species = blocks.PLANT.table(species, (sets, len(engine.schedules.plants)))

        shape = (sets, len(engine.days))
        self.ponds = [blocks.WATER_BODY.table(body, shape) for body in pond_constants(values)]
        if len(engine.rules):
            reservoirs, operation = reservoir_constants(values)
            self.reservoirs = blocks.WATER_BODY.table(reservoirs, (sets, len(engine.rules)))
            self.operation = _by_item(blocks.DAM_MONTH, operation, sets)
        #: The daily precipitation and soil wetness of the subbasins with a reservoir, once they have run.
        self.at_dams: dict[int, tuple[np.ndarray, np.ndarray]] = {}

        self.airs = aligned_zeros(_STRETCH, len(blocks.AIR.names))
        self.band_airs = aligned_zeros(_STRETCH, len(self.bands), len(blocks.BAND_AIR.names))
        self.traces = aligned_zeros(len(engine.time) * trace, len(blocks.TRACE.names))

    def over_hrus(self, lanes: np.ndarray) -> np.ndarray:
        """Add up the lanes, on the last axis, that hold the same parameter set."""
        while lanes.shape[-1] > self.width:
            lanes = np.add(*np.split(lanes, 2, axis=-1))
        return lanes

    def route(self, index: int, pets: np.ndarray, flows: np.ndarray) -> None:
        """Turn the inflow of a channel or a reservoir into its outflow."""
        engine, dam = self.engine, self.engine.project.reservoir(index)
        if dam is None:
            run_reach(aligned(self.reaches[None, :, self.member, index]), self.muskingum, pets, flows)
            return
        tables = (aligned(table[..., self.member, dam]) for table in (self.reservoirs[None], self.operation))
        pr, wetness = self.at_dams[engine.dammed[dam]]
        run_reservoir(
            *tables, engine.rules[dam], engine.months, engine.outflows[dam], pr, pets, wetness, flows
        )

    def _ponds(self, sub: int, vectors: int) -> np.ndarray | None:
        """Copy a subbasin's wetland and pond for each vector of HRUs. None if it impounds no water."""
        drained = blocks.WATER_BODY.names.index("drained")
        present = [table[:, self.member, sub] for table in self.ponds if table[drained, :, sub].any()]
        if not present and sub not in self.engine.dammed:
            return None
        ponds = aligned_zeros(vectors, len(present), len(blocks.WATER_BODY.names))
        ponds[:] = np.reshape(present, ponds.shape[1:])
        return ponds

    def land(self, sub: int) -> tuple[np.ndarray, np.ndarray]:
        """Return a subbasin's yield in m3, on (day, `width`), and its last HRU's PET in lanes."""
        plan, member, days = self.engine.schedules, self.member, self.engine.days[sub]
        first, after = np.searchsorted(self.engine.project.subbasin, [sub, sub + 1])
        places = np.arange(first, after, LANES // self.width)[:, None] + self.slot
        hru = np.minimum(places, after - 1)

        def by_vector(values: np.ndarray) -> np.ndarray:
            """Turn (..., vector, lane) into (vector, ..., lane)."""
            return aligned(np.moveaxis(values, -2, 0))

        hrus = by_vector(self.hrus[:, member, hru])
        # Lanes beyond the last HRU repeat it, and count for nothing.
        for share in ("share", "basin_share", "gauged_share"):
            hrus[:, blocks.HRU.names.index(share)] *= places < after
        tables = self.subbasins[None], self.bands[None], self.months
        subbasin, bands, months = (aligned(table[..., member, sub]) for table in tables)
        profiles, depths = by_vector(self.layers[..., member, hru]), np.maximum(self.depths[hru].max(1), 2)
        packs = aligned(np.repeat(self.packs[None, ..., member, sub], len(hru), axis=0))
        plants = by_vector(self.species[:, member, plan.first_plant[hru]])
        waiting = by_vector(plan.table[:, plan.first_operation[hru]])
        melt_shares = aligned_zeros(len(hru), 2, len(blocks.MELT_SHARE.names))
        ponds, dammed = self._ponds(sub, len(hru)), sub in self.engine.dammed
        land = hrus, profiles, depths, packs, plants, waiting, melt_shares, ponds, plan.table, self.species
        yields, pets = aligned_zeros(len(days)), aligned_zeros(len(days))
        pr, soils = aligned_zeros(len(days) * dammed), aligned_zeros(len(days) * dammed)
        for start in range(0, len(days), _STRETCH):
            now = slice(start, start + _STRETCH)
            weather = days[now], self.method, self.airs, self.band_airs
            run_air(subbasin, bands, months, *weather)
            run_land(subbasin, bands, *weather, *land, yields[now], pets[now], soils[now], self.traces[now])
            if self.engine.most_snow_mm is not None:
                snow = packs[:, :, blocks.PACK.names.index("snow")]
                np.minimum(snow, self.engine.most_snow_mm, out=snow)
            if dammed:
                pr[now] = self.airs[: len(pr[now]), blocks.AIR.names.index("pr")]
        if dammed:
            weight, capacity = (hrus[:, blocks.HRU.names.index(name)] for name in ("share", "total_capacity"))
            full = self.over_hrus((weight * capacity).sum(axis=0))
            soils[:, : self.width] = self.over_hrus(soils) / np.maximum(full, 1e-9)
            self.at_dams[sub] = pr, soils
        pets[:, : self.width] = pets[:, -self.width :]
        return self.over_hrus(yields), pets
