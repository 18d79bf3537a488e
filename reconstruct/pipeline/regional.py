"""The work across basins, between simulating each and publishing all.

It holds every basin's rows of the tables, and only handles to the series, which stay in the cache.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from reconstruct.archive.basin_rows import Columns, stack_tables
from reconstruct.archive.manifest import AnalysisRecord
from reconstruct.core.errors import Finding, ReconstructError
from reconstruct.core.periods import Period
from reconstruct.core.wording import grouped
from reconstruct.execution.cache import Entry
from reconstruct.execution.stages import Outcome
from reconstruct.pipeline.assess import Assessment, assess
from reconstruct.pipeline.simulate import Fit
from reconstruct.pipeline.study.study import Study


@dataclass(frozen=True)
class AssessedBasin:
    """The fit that is `scored`, the one that is `published`, and their `Assessment` in the cache."""

    scored: Fit
    published: Fit
    assessment: Entry


@dataclass(frozen=True, eq=False)
class RegionalResults:
    """All basins together, ready to be published.

    Attributes
    ----------
    basins, missing
        Those that the release will hold, in order, and why it will not hold the others.
    period
        The release's first and last day. A basin's series may be shorter.
    tables
        The tables of the `analysis`, by their path in the release.
    private_skill
        The exact scores of each basin whose gauge is restricted.
    """

    basins: dict[str, AssessedBasin]
    missing: dict[str, str]
    period: Period
    analysis: AnalysisRecord
    tables: dict[str, pd.DataFrame]
    private_skill: list[pd.DataFrame]


def combine_basins(
    study: Study, scored: Outcome[Fit], published: Outcome[Fit], left_out: Mapping[str, str] | None = None
) -> RegionalResults:
    """Pair each basin's two fits, which are one without a final fit, assess it, and judge all together.

    Raises
    ------
    ReconstructError
        If no basin is left.
    """
    settings, missing = study.recipe.analysis, {**published.failed, **scored.failed, **(left_out or {})}
    gauges = {name: study.gauges[name] for name in scored.done if name not in missing}
    jobs = {
        name: {
            "scored": scored.done[name],
            "published": published.done[name],
            "observed": gauge.runoff,
            "licensed": gauge.licensed,
            "license": gauge.license,
            "settings": settings,
        }
        for name, gauge in gauges.items()
    }
    assessed = study.map("assessment", assess, jobs)
    missing = dict(sorted((missing | assessed.failed).items()))
    if not assessed.done:
        reasons = grouped(Finding("error", reason, name) for name, reason in missing.items())
        raise ReconstructError("\n".join(["no basin could be fitted, so nothing was published", *reasons]))
    assessments = {name: entry.load(Assessment) for name, entry in assessed.done.items()}
    rows = {name: assessment.analysis for name, assessment in assessments.items()}
    return RegionalResults(
        basins={
            name: AssessedBasin(scored.done[name], published.done[name], entry)
            for name, entry in assessed.done.items()
        },
        missing=missing,
        period=study.period,
        analysis=AnalysisRecord(settings.periods, settings.alpha, next(iter(assessments.values())).splices),
        tables=regional_tables(rows, {name: study.basins[name].group for name in rows}, settings.alpha),
        private_skill=[assessments[name].skill.exact for name in assessments if gauges[name].restricted],
    )


def regional_tables(
    rows: Mapping[str, Mapping[str, Columns]], river_systems: Mapping[str, str], alpha: float
) -> dict[str, pd.DataFrame]:
    """Join the basins' analysis, control false discoveries, and add regional steps and river systems."""
    from reconstruct.analysis.tables import across_basins

    tables = stack_tables(rows)
    tables |= across_basins(tables, pd.Series(river_systems), alpha)
    return {f"analysis/{name}": table for name, table in tables.items()}
