"""Every HRU's management operations, as rings that the engine follows year after year."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from reconstruct.io.swat.project import END_OF_YEAR, OPERATION, PLANT, Project
from reconstruct.models.swat.blocks import PENDING
from reconstruct.models.swat.constants import heat_units, paved_curve_number


class Schedules(NamedTuple):
    """Plants are numbered by their place in `plants`, which lists the rows of plant.dat that are ever grown.

    Attributes
    ----------
    table : (field, operation)
        The fields of `blocks.PENDING`.
    first_operation, first_plant : (hru,)
        What each HRU waits for, and grows, on the first day.
    """

    table: np.ndarray
    plants: np.ndarray
    first_operation: np.ndarray
    first_plant: np.ndarray


def schedules(project: Project, first_day: pd.Timestamp) -> Schedules:
    """Link each HRU's operations in a ring, and find where the first simulated day joins it."""
    rows, first_operation = [], []
    offset, year_end = 0, np.zeros(len(OPERATION))
    year_end[OPERATION.index("code")] = END_OF_YEAR
    bounds = np.searchsorted(project.operations[:, 0], np.arange(len(project.subbasin) + 1))
    for hru, (first, after) in enumerate(pairwise(bounds)):
        ring = project.operations[first:after]
        if not len(ring) or ring[-1, 1] != END_OF_YEAR:
            ring = np.vstack([ring, year_end])
        columns = dict(zip(OPERATION, ring.T, strict=True))
        ends = np.flatnonzero(columns["code"] == END_OF_YEAR)
        start = np.r_[0, ends + 1][(first_day.year - project.first_year) % len(ends)]
        while 0 < columns["day"][start] < first_day.day_of_year and start not in ends:
            start += 1
        columns["next"] = offset + (np.arange(len(ring)) + 1) % len(ring)
        columns["heat_units"] = heat_units(columns["heat_units"])
        number = columns["curve_number"]
        columns["curve_number"] = (number > 0) * paved_curve_number(number, project, hru)
        del columns["hru"]
        rows.append(PENDING.table(columns, (len(ring),)))
        first_operation.append(offset + start)
        offset += len(ring)
    table = np.concatenate(rows, axis=1)
    standing = (project.values["PLANT_ID.mgt"][:, None] == project.values["ICNUM.plant.dat"]).argmax(axis=1)
    code, plant = (table[PENDING.names.index(name)] for name in ("code", "plant"))
    plants = np.union1d(standing, plant[code == PLANT].astype(int))
    plant[:] = np.searchsorted(plants, plant)
    return Schedules(table, plants, np.array(first_operation), np.searchsorted(plants, standing))
