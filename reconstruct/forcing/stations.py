"""Scores of forcing products against weather stations."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.basins.bands import NOMINAL_ELEVATION_M, build_bands
from reconstruct.basins.rows import read_rows
from reconstruct.basins.settings import BasinSettings
from reconstruct.basins.terrain import level_terrain
from reconstruct.core.basin import Basin, basin_mean
from reconstruct.core.errors import Findings, InputError
from reconstruct.core.periods import Observations
from reconstruct.evaluation.metrics import METRICS
from reconstruct.evaluation.ranking import rating_index
from reconstruct.forcing.sources import scale_to
from reconstruct.forcing.variables import variable_of
from reconstruct.io.tables.records import DatedSeries

SCORES = ["mae", "nse", "pbias", "r2", "rmse", "rsr"]
#: Fewer pairs than this give no score.
LEAST_PAIRS = 12

_SITE_KM2 = 1e-4


@dataclass(frozen=True)
class StationScores:
    """The scores of one product's variable against `count` observations of one station."""

    variable: str
    step: str
    product: str
    station: str
    count: int
    mae: float
    nse: float
    pbias: float
    r2: float
    rmse: float
    rsr: float


def load_stations(table: BasinSettings, findings: Findings) -> list[Basin]:
    """Read a table of stations as basins that are too small to reach a second cell."""
    stations = []
    for row in read_rows(table, findings):
        position = (row.shape.centroid.x, row.shape.centroid.y) if row.shape else row.position(table.crs)
        if position is None:
            raise InputError(f"station {row.id} has no position; add lat and lon to {table.file!r}")
        ground = level_terrain(row.figures.get("elevation_m", NOMINAL_ELEVATION_M))
        bands = build_bands(ground, np.zeros(1, int), table.band_m, np.zeros(1), np.zeros(1))
        stations.append(Basin(row.id, _SITE_KM2, position[1], position[0], bands))
    return stations


def score_station(
    name: str, record: DatedSeries, place: Basin, products: Mapping[str, xr.Dataset]
) -> list[StationScores]:
    """Score every product on the same observations: at the record's own step, and by month."""
    for product, forcing in products.items():
        if name not in forcing:
            raise InputError(f"the product {product} has no {name}; add it, or remove it from `observed`")
    target = next(iter(products.values()))[name].attrs["units"]
    observed = record.observations
    scale, offset = scale_to(target, record.units, observed.days, f"the observed {name}")
    observed = replace(observed, value=observed.value * scale + offset)
    low, high = variable_of(name).possible
    possible = (observed.value >= low) & (observed.value <= high)
    if possible.mean() < 0.95:
        raise InputError(f"the observed {name} has implausible units; set `units` to its real ones")
    observed = observed[possible]
    for forcing in products.values():
        observed = observed.on_axis(forcing["time"].to_numpy())
    steps: dict[str, Observations] = {observed.step: observed, "monthly": observed.monthly()}
    rows = []
    for step, obs in ((step, obs) for step, obs in steps.items() if len(obs) >= LEAST_PAIRS):
        for product, forcing in products.items():
            sim = obs.means_of(basin_mean(forcing[name], place), forcing["time"].to_numpy())
            scores = {score: float(METRICS[score](sim, obs.value)) for score in SCORES}
            rows.append(StationScores(name, step, product, place.id, len(obs), **scores))
    return rows


def rank(scores: pd.DataFrame, by: list[str], columns: list[str] = SCORES) -> pd.DataFrame:
    """Take each product's median scores, and add their comprehensive rating index, ``cri``.

    Bias is taken by its size, so that stations that are too wet do not hide those that are too dry.

    >>> scores = pd.DataFrame({"step": "daily", "product": ["a", "b"], "nse": [0.5, 0.8], "pbias": [-9, 3]})
    >>> rank(scores, ["step"], ["nse", "pbias"])
        step product  nse  pbias  cri
    0  daily       b  0.8    3.0  0.5
    1  daily       a  0.5    9.0  0.0
    """
    if scores.empty:
        return pd.DataFrame(columns=[*by, "product", *columns, "cri"])
    medians = scores.assign(pbias=scores["pbias"].abs()).groupby([*by, "product"])[columns].median()
    medians["cri"] = pd.concat(rating_index(group) for _, group in medians.groupby(by))
    ascending = [True] * len(by) + [False, False]
    return medians.reset_index().sort_values([*by, "cri", "nse"], ascending=ascending, ignore_index=True)
