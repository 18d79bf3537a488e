"""Turning each basin into its part of a release, on the workers and through the cache."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from reconstruct.archive.parts import BasinPart, pack_basin
from reconstruct.archive.record import BasinResults
from reconstruct.core.atomic import replace_file
from reconstruct.core.csv_tables import csv_bytes
from reconstruct.core.periods import Period
from reconstruct.execution.cache import Entry
from reconstruct.execution.stages import Outcome
from reconstruct.pipeline.assess import Assessment
from reconstruct.pipeline.filling import FilledBasin
from reconstruct.pipeline.regional import AssessedBasin, RegionalResults
from reconstruct.pipeline.study.study import Study
from reconstruct.postprocess.regional.nesting import river_systems

if TYPE_CHECKING:
    from reconstruct.io.gauges import Gauge

#: What the private series repeat from the release.
_BESIDE_FILLED = ["discharge", "discharge_lower", "discharge_upper", "flag"]


def pack_all(study: Study, regional: RegionalResults) -> Outcome[Entry]:
    """Pack each basin. The exact scores of restricted gauges go to the private folder."""
    if regional.private_skill:
        table = csv_bytes(pd.concat(regional.private_skill), float_format=None)
        replace_file(study.workspace.private_folder() / "skill.csv", table, private=True)
    return _pack_each(study, regional, regional.filled, is_private=False)


def pack_private(study: Study, regional: RegionalResults) -> Outcome[Entry]:
    """Pack the series that restricted gauges fill too, if there are any."""
    return _pack_each(study, regional, regional.privately_filled, is_private=True)


def _pack_each(
    study: Study, regional: RegionalResults, filled: Mapping[str, Entry], is_private: bool
) -> Outcome[Entry]:
    linked = {
        name: replace(study.basins[name], downstream=below) for name, below in regional.downstream.items()
    }
    systems = river_systems(linked)
    jobs = {
        name: {
            "assessed": regional.basins[name],
            "filled": entry,
            "gauge": study.gauges[name],
            "downstream": regional.downstream[name],
            "river_system": systems[name],
            "period": regional.period,
            "is_private": is_private,
        }
        for name, entry in filled.items()
    }
    return study.map("private packing" if is_private else "packing", _pack, jobs)


def _pack(
    assessed: AssessedBasin,
    filled: Entry,
    gauge: "Gauge",
    downstream: str,
    river_system: str,
    period: Period,
    is_private: bool,
) -> BasinPart:
    site, series = assessed.scored.site, assessed.published.series()
    assessment, filling = assessed.assessment.load(Assessment), filled.load(FilledBasin)
    stores = {}
    for step, variables in filling.series.items():
        simulated = getattr(series, step)
        stores[step] = (simulated[_BESIDE_FILLED] if is_private else simulated).assign(variables.variables)
    skills = filter(None, (assessment.skill, filling.skill))
    skill = pd.concat([rows.exact if is_private else rows.released for rows in skills], ignore_index=True)
    # A gauge file may know the station's name and place where the basin table does not.
    basin = replace(site.basin, name=site.basin.name or gauge.name, outlet=site.basin.outlet or gauge.outlet)
    results = BasinResults(
        replace(basin, downstream=downstream, group=river_system),
        stores["monthly"],
        stores.get("daily"),
        None if is_private else assessment.yearly,
        skill.drop(columns="basin"),
        assessment.summary,
        site.split,
        site.observed,
        gauge.runoff if is_private else gauge.licensed,
        "restricted" if is_private and gauge.restricted else gauge.license,
        gauge.source,
        {"neighbours": filling.neighbours},
    )
    return pack_basin(results, period)
