"""Turning each fitted basin into its part of a release, on the workers and through the cache."""

import calendar
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from reconstruct.analysis.settings import AnalysisSettings
from reconstruct.archive.record import BasinRecord
from reconstruct.core.atomic import replace_file
from reconstruct.core.basin import Basin, basin_mean
from reconstruct.core.csv_tables import csv_bytes
from reconstruct.core.periods import DAY, Observations, Period, axis_step, period_bounds
from reconstruct.core.state import State
from reconstruct.pipeline.cache import Entry
from reconstruct.pipeline.stages import Outcome
from reconstruct.pipeline.study import Study
from reconstruct.pipeline.tasks import Fit

if TYPE_CHECKING:
    import xarray as xr


def pack_all(study: Study, scored: Mapping[str, Fit], published: Mapping[str, Fit]) -> Outcome[Entry]:
    """Pack the series of one fit with the scores of another, which differs if there is a final fit.

    The exact scores of restricted gauges go to the private folder.
    """
    arguments: dict[str, dict[str, Any]] = {}
    for name in filter(published.__contains__, scored):
        gauge = study.gauges[name]
        arguments[name] = {
            "scored": scored[name],
            "published": published[name],
            "analysis": study.recipe.analysis,
            "period": study.period,
            "licensed": gauge.licensed,
            "described": {"license": gauge.license, "source": gauge.source},
            "station": {"name": gauge.name, "outlet": gauge.outlet},
        }
    if exact := [scored[name].skill() for name in arguments if study.gauges[name].restricted]:
        table = csv_bytes(pd.concat(exact), float_format=None)
        replace_file(study.workspace.private_folder() / "skill.csv", table, private=True)
    return study.runner.map("packing", _pack, arguments)


def yearly_weather(basin: Basin, forcing: "xr.Dataset") -> "xr.Dataset":
    """Sum precipitation and average temperature over the basin and over each whole year."""
    time = forcing.indexes["time"]
    first, after = period_bounds(time, axis_step(time))
    days = pd.Series((after - first) // DAY, time.year.rename("year"))
    counted, rain, warmth = (
        (days * values).groupby("year").sum()
        for values in (1, basin_mean(forcing["pr"], basin), basin_mean(forcing["tas"], basin))
    )
    whole = counted == [365 + calendar.isleap(year) for year in counted.index]
    return pd.DataFrame({"precipitation_mm": rain, "temperature_degc": warmth / counted})[whole].to_xarray()


def _pack(
    scored: Fit,
    published: Fit,
    analysis: AnalysisSettings,
    period: Period,
    licensed: Observations,
    described: Mapping[str, Any],
    station: Mapping[str, Any],
) -> State:
    from reconstruct.analysis.baseflow import baseflow_index, recession_constant
    from reconstruct.archive.parts import pack_basin
    from reconstruct.evaluation.grade import grade
    from reconstruct.forcing.splice import splice_dates
    from reconstruct.pipeline.skill import released_skill

    site, series, skill = scored.site, published.series(), released_skill(scored, licensed)
    forcing = site.forcing()
    summary: dict[str, Any] = {"grade": grade(skill), "pet_method": forcing.attrs["pet_method"]}
    if series.daily is not None:
        flow = series.daily["discharge"].to_numpy()
        summary["baseflow_index"] = baseflow_index(series.daily["baseflow"].to_numpy(), flow)
        summary["recession_constant"] = recession_constant(flow)
    if published.site.split != site.split:
        skill["fit"] = "held-out"
        summary["scores_from"] = "the held-out fit; the series are from a final fit on all observed years"
    # A gauge file may know the station's name and place where the basin table does not.
    basin = replace(site.basin, **{key: getattr(site.basin, key) or value for key, value in station.items()})
    record = BasinRecord(
        basin,
        series.monthly,
        series.daily,
        series.annual.merge(yearly_weather(basin, forcing), join="outer"),
        skill,
        summary,
        site.split,
        site.observed,
        licensed,
        **described,
    )
    return pack_basin(record, analysis, splice_dates(forcing), period)
