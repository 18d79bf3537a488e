"""The records that pretraining learns from: each gauge's observed days, as the networks read them.

A source is a recipe or a corpus folder. A recipe gives its basins that have daily forcing and 600 or more
daily observations, and never the test years of its ``split``.

A corpus has a folder for each set. That folder holds ``basins.csv`` and a NetCDF file of the folder's name,
with `prcp`, `q_obs`, and either `tmean` or both `tmin` and `tmax`.

The work is kept every 2,500 updates, and the same command resumes it. It uses a GPU if there is one. With all
sets of the shipped weights, each worker needs about 4.5 GiB. The file of weights holds each gauge's id,
place, years and embedding, and no observation.
"""

import logging
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.core.basin import Basin
from reconstruct.core.errors import Finding, Findings, InputError
from reconstruct.core.periods import DAY, Observations, as_days, axis_step
from reconstruct.core.wording import grouped
from reconstruct.execution.cache import Entry
from reconstruct.models.pretrained import inputs
from reconstruct.models.pretrained.donors import same_gauge
from reconstruct.models.pretrained.records import Place, Places, Scaling
from reconstruct.pipeline.study.inputs import load_forcing
from reconstruct.pipeline.study.recipe import Recipe, RecipeLike, load_recipe
from reconstruct.pipeline.study.study import Study

log = logging.getLogger(__name__)

#: The names of the weather in a set of a corpus folder.
_VARIABLES = {"pr": "prcp", "tas": "tmean", "tasmin": "tmin", "tasmax": "tmax"}
#: The first days of the forcing only fill the storages. A record needs `_FEWEST_DAYS` after them.
_WARM_UP_DAYS, _FEWEST_DAYS = 300, 600
#: One gauge in so many is left out of training.
_LEFT_OUT = 8


@dataclass(frozen=True, eq=False)
class Record:
    """One gauge under one forcing. `series` and `water` are (day, input), on the observed `days` alone."""

    id: str
    lat: float
    lon: float
    area_km2: float
    static: dict[str, float]
    names: list[str]
    days: np.ndarray
    series: np.ndarray
    water: np.ndarray
    flow: np.ndarray

    def periods(self) -> list[tuple[str, str]]:
        """List the observed stretches, between gaps of more than a month."""
        stretches = np.split(self.days, np.flatnonzero(np.diff(self.days) > 31 * DAY) + 1)
        return [(str(days[0]), str(days[-1])) for days in stretches]


def place_of(record: Record, scaling: Scaling) -> Place:
    static = scaling.standardised(np.array(list(record.static.values())))
    return Place(record.id, record.lat, record.lon, record.area_km2, static)


def recipes_of(source: RecipeLike) -> list[Recipe]:
    """Load a recipe, or make one for each set of a corpus folder."""
    if not isinstance(source, str | Path) or not Path(source).is_dir():
        return [load_recipe(source)]
    tables = sorted(Path(source).absolute().glob("*/basins.csv"))
    if not tables:
        raise InputError(f"{source} has no set of basins: each is a folder NAME with basins.csv and NAME.nc")
    return [_recipe_of_set(table, table.with_name(f"{table.parent.name}.nc")) for table in tables]


def _recipe_of_set(table: Path, series: Path) -> Recipe:
    with xr.open_dataset(series) as dataset:
        weather = {name: variable for name, variable in _VARIABLES.items() if variable in dataset}
    attributes = [name for name in pd.read_csv(table, nrows=0) if name in inputs.ATTRIBUTES]
    return load_recipe(
        {
            "name": table.parent.name,
            "basins": {"file": str(table), "id": "basin", "attributes": attributes},
            "forcing": {k: {"file": str(series), "variable": weather[k], "fill_gaps": 5} for k in weather},
            "gauges": {"file": str(series), "variable": "q_obs"},
        }
    )


def read_records(study: Study) -> dict[str, Entry]:
    """Make a `Record` of each basin that can teach: daily forcing and daily flow, outside any test years."""
    recipe, faults = study.recipe, Findings()
    forcings = study.forcing_from(recipe.forcing, recipe.period, faults, basins=study.gauges)
    jobs = {}
    for name, forcing in forcings.items():
        observed = study.gauges[name].runoff
        if recipe.split.train:
            observed = observed.within(recipe.split.train)
        if recipe.split.test:
            observed = observed[~observed.inside(recipe.split.test)]
        jobs[name] = {"basin": study.basins[name], "forcing": forcing, "observed": observed}
    made = study.runner.map("inputs", _record, jobs, inputs.VERSION)
    unfit = (Finding("note", why.removeprefix("inputs failed: "), name) for name, why in made.failed.items())
    for line in grouped([*faults.errors, *unfit]):
        log.info("Note: not used: %s", line)
    return made.done


def _record(basin: Basin, forcing: Entry, observed: Observations) -> Record:
    weather = load_forcing(forcing)
    time = weather.indexes["time"]
    flow = observed.values_on(time)
    kept = np.flatnonzero(np.isfinite(flow) & (np.arange(len(flow)) >= _WARM_UP_DAYS))
    if axis_step(time) != "daily" or len(kept) < _FEWEST_DAYS:
        raise InputError(f"it has under {_FEWEST_DAYS} days with both daily forcing and daily flow")
    days = inputs.daily_inputs(basin, weather)
    static = inputs.static_inputs(basin, days, slice(None))
    series, water = (inputs.table(columns)[kept].astype(np.float16) for columns in (days.read, days.water))
    place = basin.id, basin.lat, basin.lon, basin.area_km2
    return Record(*place, static, list(days.read), as_days(time)[kept], series, water, flow[kept])


def choose_left_out(places: Places, river_systems: Sequence[str]) -> np.ndarray:
    """Mark the records that only score. A gauge's records go together, and so do a river system's."""
    first_twin = [int(same_gauge(places, place).argmax()) for place in places]
    return np.array([zlib.crc32(river_systems[i].encode()) % _LEFT_OUT == 0 for i in first_twin])
