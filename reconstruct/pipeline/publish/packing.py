"""Turning each basin into its part of a release, on the workers and through the cache."""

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
from reconstruct.pipeline.regional import AssessedBasin, RegionalResults
from reconstruct.pipeline.study.study import Study

if TYPE_CHECKING:
    from reconstruct.io.gauges import Gauge


def pack_all(study: Study, regional: RegionalResults) -> Outcome[Entry]:
    """Pack each basin. The exact scores of restricted gauges go to the private folder."""
    if regional.private_skill:
        table = csv_bytes(pd.concat(regional.private_skill), float_format=None)
        replace_file(study.workspace.private_folder() / "skill.csv", table, private=True)
    jobs = {
        name: {"assessed": assessed, "gauge": study.gauges[name], "period": regional.period}
        for name, assessed in regional.basins.items()
    }
    return study.map("packing", _pack, jobs)


def _pack(assessed: AssessedBasin, gauge: "Gauge", period: Period) -> BasinPart:
    site, series = assessed.scored.site, assessed.published.series()
    assessment = assessed.assessment.load(Assessment)
    results = BasinResults(
        # A gauge file may know the station's name and place where the basin table does not.
        replace(site.basin, name=site.basin.name or gauge.name, outlet=site.basin.outlet or gauge.outlet),
        series.monthly,
        series.daily,
        assessment.yearly,
        assessment.skill.released.drop(columns="basin"),
        assessment.summary,
        site.split,
        site.observed,
        gauge.licensed,
        gauge.license,
        gauge.source,
    )
    return pack_basin(results, period)
