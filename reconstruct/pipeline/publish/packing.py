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
from reconstruct.execution.cache import Entry
from reconstruct.execution.stages import Outcome
from reconstruct.pipeline.publish.scoring import Scores, score
from reconstruct.pipeline.simulate import Fit
from reconstruct.pipeline.study.inputs import Site
from reconstruct.pipeline.study.study import Study

if TYPE_CHECKING:
    import xarray as xr


def pack_all(study: Study, scored: Mapping[str, Fit], published: Mapping[str, Fit]) -> Outcome[Entry]:
    """Pack the series of one fit with the scores of another, which differs if there is a final fit.

    The exact scores of restricted gauges go to the private folder.
    """
    gauges = {name: study.gauges[name] for name in scored if name in published}
    to_score = {
        name: {"fit": scored[name], "observed": gauge.runoff, "licensed": gauge.licensed}
        for name, gauge in gauges.items()
    }
    scores = study.map("scoring", score, to_score)
    arguments: dict[str, dict[str, Any]] = {}
    for name, entry in scores.done.items():
        gauge = gauges[name]
        arguments[name] = {
            "site": scored[name].site,
            "scores": entry,
            "published": published[name],
            "analysis": study.recipe.analysis,
            "period": study.period,
            "licensed": gauge.licensed,
            "described": {"license": gauge.license, "source": gauge.source},
            "station": {"name": gauge.name, "outlet": gauge.outlet},
        }
    if exact := [entry.load(Scores).exact for name, entry in scores.done.items() if gauges[name].restricted]:
        table = csv_bytes(pd.concat(exact), float_format=None)
        replace_file(study.workspace.private_folder() / "skill.csv", table, private=True)
    packed = study.map("packing", _pack, arguments)
    return Outcome(packed.done, scores.failed | packed.failed)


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
    site: Site,
    scores: Entry,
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

    series, skill = published.series(), scores.load(Scores).released.drop(columns="basin")
    forcing = site.forcing()
    summary: dict[str, Any] = {
        "grade": grade(skill, site.doubtful),
        "pet_method": forcing.attrs["pet_method"],
    }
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
