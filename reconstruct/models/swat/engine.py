"""Arrange HRUs and parameter sets in lanes, run the land phase, and route what it yields."""

from functools import reduce
from itertools import pairwise

import numpy as np
import pandas as pd

from reconstruct.core.simd import LANES
from reconstruct.io.swat.project import END_OF_YEAR, OPERATION, PLANT, Project, Weather
from reconstruct.models.swat import blocks, constants
from reconstruct.models.swat.channel import run_reach
from reconstruct.models.swat.constants import Values
from reconstruct.models.swat.days import day_table
from reconstruct.models.swat.fields import Fields
from reconstruct.models.swat.land import run_land
from reconstruct.models.swat.settings import GrowthCaps


def _aligned(values: np.ndarray) -> np.ndarray:
    """Copy to the start of a cache line, since a vector that straddles two is slow to read and write."""
    room = np.empty(values.size + 16, np.float32)
    start = -room.ctypes.data % 64 // 4
    copy = room[start : start + values.size].reshape(values.shape)
    copy[...] = values
    return copy


def _zeros(*shape: int) -> np.ndarray:
    return _aligned(np.broadcast_to(np.float32(0), (*shape, LANES)))


def _over_hrus(lanes: np.ndarray, width: int) -> np.ndarray:
    """Add up the lanes, on the last axis, that hold the same one of `width` parameter sets."""
    return reduce(np.add, np.split(lanes, LANES // width, axis=-1))


def _by_item(fields: Fields, values: Values, sets: int) -> np.ndarray:
    """Turn values on (set, owner, item) into a table on (item, field, set, owner)."""
    shape = np.broadcast_shapes((sets, 1, 1), *(value.shape for value in values.values()))
    return fields.table(values, shape).transpose(3, 0, 1, 2)


class Engine:
    """A project on a time axis, whose day `i` has the weather at position ``source[i]``."""

    def __init__(
        self,
        project: Project,
        weather: Weather,
        time: pd.DatetimeIndex,
        source: np.ndarray,
        growth_caps: GrowthCaps,
    ) -> None:
        self.project, self.weather, self.time, self.growth_caps = project, weather, time, growth_caps
        self.days = day_table(project, weather, time, source)
        self._plan_operations()

    def _plan_operations(self) -> None:
        """Link each HRU's operations in a ring, and find where the first simulated day joins it."""
        project, rows, self.first_operation = self.project, [], []
        offset, year_end = 0, np.zeros(len(OPERATION))
        year_end[OPERATION.index("code")] = END_OF_YEAR
        bounds = np.searchsorted(project.operations[:, 0], np.arange(len(project.subbasin) + 1))
        for hru, (first, after) in enumerate(pairwise(bounds)):
            own = project.operations[first:after]
            if not len(own) or own[-1, 1] != END_OF_YEAR:
                own = np.vstack([own, year_end])
            columns = dict(zip(OPERATION, own.T, strict=True))
            ends = np.flatnonzero(columns["code"] == END_OF_YEAR)
            start = np.r_[0, ends + 1][(self.time[0].year - project.first_year) % len(ends)]
            while 0 < columns["day"][start] < self.time[0].dayofyear and start not in ends:
                start += 1
            columns["next"] = offset + (np.arange(len(own)) + 1) % len(own)
            columns["heat_units"] = constants.heat_units(columns["heat_units"])
            number = columns["curve_number"]
            columns["curve_number"] = (number > 0) * constants.paved_curve_number(number, project, hru)
            del columns["hru"]
            rows.append(blocks.PENDING.table(columns, (len(own),)))
            self.first_operation.append(int(offset + start))
            offset += len(own)
        self.schedule = np.concatenate(rows, axis=1)
        numbers = project.values["ICNUM.plant.dat"]
        standing = (project.values["PLANT_ID.mgt"][:, None] == numbers).argmax(axis=1)
        code, plant = (self.schedule[blocks.PENDING.names.index(name)] for name in ("code", "plant"))
        self.plants = np.union1d(standing, plant[code == PLANT].astype(int))
        self.first_plant = np.searchsorted(self.plants, standing)
        plant[:] = np.searchsorted(self.plants, plant)

    def run(self, values: Values, sets: int, trace: bool = False) -> tuple[dict[int, np.ndarray], np.ndarray]:
        """Simulate up to `LANES` parameter sets.

        Returns
        -------
        outflow : dict
            For each reach's index, m3 a day on (day, set).
        traces : (day, field, set)
            The fields of `blocks.TRACE`, on no days unless `trace`.
        """
        values = constants.with_defaults(values)
        # Lanes that a small batch leaves free carry further HRUs, so one set is nearly as cheap per HRU.
        width = 1 << (sets - 1).bit_length()
        member = np.minimum(np.arange(LANES) % width, sets - 1)
        days = len(self.time)
        traces = _zeros(days * trace, len(blocks.TRACE.names))
        yields, pets = self._land(values, sets, member, np.arange(LANES) // width, traces)

        table = blocks.REACH.table(constants.reach_constants(values, self.project), (sets, len(self.days)))
        muskingum = bool(values["IRTE.bsn"].item())
        outflow: dict[int, np.ndarray] = {}
        for reach in self.project.reaches:
            inflows = [*yields[reach.subbasins], *(outflow[above] for above in reach.upstream)]
            flows = _aligned(sum(inflows, np.zeros((days, sets), np.float32))[:, member])
            run_reach(_aligned(table[None, :, member, reach.index]), muskingum, pets, flows)
            outflow[reach.index] = flows[:, :sets].copy()
        return outflow, _over_hrus(traces, width)[..., :sets]

    def _land(
        self, values: Values, sets: int, member: np.ndarray, slot: np.ndarray, traces: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the yields on (subbasin, day, set), and the PET that SWAT applies to every reach."""
        project, subbasin = self.project, self.project.subbasin
        subbasins, count = len(self.days), len(subbasin)
        layer_fields, fields = constants.soil_constants(values, project, self.time[0].month - 1)
        band_fields, banded = constants.band_constants(values, project, self.weather)
        shared = constants.subbasin_constants(values, project, band_fields) | {"banded": banded}
        fields |= {name: field[:, subbasin] for name, field in shared.items()}
        fields |= constants.hru_constants(values, project, self.growth_caps) | {
            "set": np.arange(sets)[:, None]
        }
        month_fields = {name: values[f"{name}.sub"] for name in blocks.MONTH.names[1:]}
        month_fields["pr_factor"] = 1 + values["RFINC.sub"] / 100

        hrus = blocks.HRU.table(fields, (sets, count))
        layers, bands = _by_item(blocks.LAYER, layer_fields, sets), _by_item(blocks.BAND, band_fields, sets)
        months = _by_item(blocks.MONTH, month_fields, sets)
        species = constants.plant_constants(values, self.plants, self.growth_caps)
        plants = blocks.PLANT.table(species, (sets, len(self.plants)))
        depths = (layer_fields["bottom"] > layer_fields["top"]).any(axis=0).cumsum(axis=1).argmax(axis=1) + 1
        weights = [blocks.HRU.names.index(name) for name in ("share", "basin_share")]
        waiting = self.schedule[:, self.first_operation]

        yields, pets = np.empty((subbasins, len(self.time), sets), np.float32), _zeros(len(self.time))
        bounds = np.searchsorted(subbasin, np.arange(subbasins + 1))
        for sub, (first, after) in enumerate(pairwise(bounds)):
            own_bands, own_months = bands[:, :, member, sub], _aligned(months[:, :, member, sub])
            total = _zeros(len(self.time))
            for start in range(first, after, slot[-1] + 1):
                hru = np.minimum(start + slot, after - 1)
                block = _aligned(hrus[None, :, member, hru])
                block[0, weights] *= start + slot < after
                run_land(
                    block,
                    _aligned(layers[: max(depths[hru].max(), 2), :, member, hru]),
                    _aligned(own_bands),
                    own_months,
                    _aligned(plants[None, :, member, self.first_plant[hru]]),
                    _aligned(waiting[None, :, hru]),
                    self.schedule,
                    plants,
                    self.days[sub],
                    int(values["IPET.bsn"].item()),
                    total,
                    pets,
                    traces,
                )
            yields[sub] = _over_hrus(total, LANES // (slot[-1] + 1))[:, :sets]
        # The last HRU's PET is still in SWAT's memory when it routes.
        return yields, _aligned(pets[:, np.flatnonzero(slot == slot[-1])[member]])
