"""Judging a climate model's means against the forcing's, to catch what only wrong units can give."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.climate.settings import CLIMATE_YEARS, HISTORICAL
from reconstruct.climate.years import divided
from reconstruct.core.basin import Basin, basin_mean
from reconstruct.core.errors import Findings, InputError
from reconstruct.core.periods import Period, covered

#: How far a model's mean may lie from the forcing's: degC apart, and times as wet or dry. Real models come to
#: a factor of five, and a coarse cell can lie kilometres below a basin.
_BIAS = {"pr": 10.0} | dict.fromkeys(("tas", "tasmin", "tasmax"), 25.0)
#: How far a scenario's first years may lie from the end of its history.
_JUMP = {"pr": 4.0} | dict.fromkeys(("tas", "tasmin", "tasmax"), 12.0)


def basin_means(forcing: xr.Dataset, basin: Basin) -> pd.DataFrame:
    """Average band forcing over a basin, giving a column for each variable."""
    columns = {name: basin_mean(variable, basin).astype(float) for name, variable in forcing.items()}
    return pd.DataFrame(columns, forcing.indexes["time"])


def _climate_near(means: pd.DataFrame, step: int) -> pd.Series:
    years = means.index.year
    return means[np.abs(years - years[step]) < CLIMATE_YEARS].mean()


class RegionalWeather:
    """One source's weather, gathered a basin at a time. `latest` holds each basin's last 30-year means."""

    def __init__(self) -> None:
        self.latest: dict[str, pd.Series] = {}
        self._total: Any = 0
        self._area_km2 = 0.0

    def add(self, basin: Basin, forcing: xr.Dataset) -> None:
        means = basin_means(forcing, basin)
        self.latest[basin.id] = _climate_near(means, -1)
        self._total, self._area_km2 = self._total + means * basin.area_km2, self._area_km2 + basin.area_km2

    @property
    def mean(self) -> pd.DataFrame:
        """The mean over all basins, at the steps that they share."""
        return self._total.dropna(subset="tas") / self._area_km2


def screened(
    model: str,
    runs: Mapping[str, Mapping[str, Callable[[], xr.Dataset]]],
    basins: Sequence[Basin],
    observed: RegionalWeather,
    findings: Findings,
) -> tuple[pd.DataFrame, Period]:
    """Refuse a model that is far off in any basin. Return its regional history and its scenarios' span."""
    modelled, ends = RegionalWeather(), []
    for basin in basins:
        cut = divided({scenario: loaders[basin.id]() for scenario, loaders in runs.items()})
        history = cut.pop(HISTORICAL)
        modelled.add(basin, history)
        latest, ended = modelled.latest[basin.id], covered(history.indexes["time"])[1]
        _refuse_apart(latest, observed.latest[basin.id], _BIAS, HISTORICAL, "the recipe's forcing", basin)
        for scenario, run in cut.items():
            earliest = _climate_near(basin_means(run, basin), 0)
            _refuse_apart(earliest, latest, _JUMP, scenario, HISTORICAL, basin)
            first, last = covered(run.indexes["time"])
            ends += [first, last]
            if (first - ended).days > 1:
                findings.note(
                    f"climate model {model} has nothing between {ended} and {first}: the simulation bridges "
                    "that gap with the years around it, and the release leaves it empty"
                )
    return modelled.mean, (min(ends), max(ends))


def _refuse_apart(
    means: pd.Series, others: pd.Series, limits: Mapping[str, float], run: str, other: str, basin: Basin
) -> None:
    for name in (name for name in limits if name in means and name in others):
        mean, usual, limit = means[name], others[name], limits[name]
        if not usual / limit <= mean <= usual * limit if name == "pr" else abs(mean - usual) > limit:
            raise InputError(
                f"{run}: basin {basin.id}: {name} is implausible: its mean is {mean:.3g} "
                f"{'mm/day' if name == 'pr' else 'degC'}, against {usual:.3g} in {other}; check its units",
                "impossible values",
            )
