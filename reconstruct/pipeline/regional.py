"""The work across basins, between simulating each and publishing all.

It holds every basin's rows of the tables, and only handles to the series, which stay in the cache.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd

from reconstruct.archive.basin_rows import Columns, stack_tables
from reconstruct.archive.manifest import AnalysisRecord
from reconstruct.core.basin import Basin, next_among
from reconstruct.core.errors import Finding, ReconstructError
from reconstruct.core.periods import Observations, Period
from reconstruct.core.wording import grouped, listed
from reconstruct.evaluation.disclosure import whole_blocks
from reconstruct.execution.cache import Entry
from reconstruct.execution.stages import Outcome
from reconstruct.pipeline.assess import Assessment, assess
from reconstruct.pipeline.filling import FilledBasin, fill_basins
from reconstruct.pipeline.simulate import Fit
from reconstruct.pipeline.study.study import Study
from reconstruct.postprocess.regional.nesting import nested_balance, river_systems, with_sums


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
    downstream
        The next of the `basins` down each one's river, or empty text.
    filled, privately_filled
        Each basin's `FilledBasin` from licensed records, and from all if any is restricted.
    private_skill
        The exact scores of each basin whose gauge is restricted.
    """

    basins: dict[str, AssessedBasin]
    missing: dict[str, str]
    period: Period
    analysis: AnalysisRecord
    tables: dict[str, pd.DataFrame]
    downstream: dict[str, str]
    filled: dict[str, Entry]
    privately_filled: dict[str, Entry]
    private_skill: list[pd.DataFrame]


def combine_basins(
    study: Study, scored: Outcome[Fit], published: Outcome[Fit], left_out: Mapping[str, str] | None = None
) -> RegionalResults:
    """Pair each basin's two fits (one, without a final fit), assess and fill it, and judge all together.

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
    fits = [{name: outcome.done[name] for name in assessed.done} for outcome in (scored, published)]
    restricted = [name for name in assessed.done if gauges[name].restricted]
    filled, private = fill_basins(study, *fits, restricted=False), Outcome[Entry]()
    if study.gauged.keys() & restricted:
        private = fill_basins(study, *fits, restricted=True)
    if failed := filled.failed | private.failed:
        return combine_basins(study, scored, published, missing | failed)

    links = {name: basin.downstream for name, basin in study.basins.items()}
    basins = {
        name: replace(study.basins[name], downstream=next_among(name, links, fits[0])) for name in fits[0]
    }
    assessments = {name: entry.load(Assessment) for name, entry in assessed.done.items()}
    rows = {name: assessment.analysis for name, assessment in assessments.items()}
    tables = regional_tables(rows, river_systems(basins), settings.alpha)
    tables["analysis/river_systems"] = with_sums(
        tables["analysis/river_systems"], tables["analysis/trends"], basins
    )
    private_skill = []
    for name in restricted:
        private_skill.append(assessments[name].skill.exact)
        if skill := (private.done or filled.done)[name].load(FilledBasin).skill:
            private_skill.append(skill.exact.assign(basin=name))
    return RegionalResults(
        basins={
            name: AssessedBasin(fits[0][name], fits[1][name], entry) for name, entry in assessed.done.items()
        },
        missing=missing,
        period=study.period,
        analysis=AnalysisRecord(settings.periods, settings.alpha, next(iter(assessments.values())).splices),
        tables=tables | _nesting_table(study, basins, fits[1]),
        downstream={name: basin.downstream for name, basin in basins.items()},
        filled=filled.done,
        privately_filled=private.done,
        private_skill=private_skill,
    )


def _nesting_table(
    study: Study, basins: Mapping[str, Basin], fits: Mapping[str, Fit]
) -> dict[str, pd.DataFrame]:
    """Check each basin against those directly inside it, and note where the gauges say otherwise."""
    nests: dict[str, list[str]] = {}
    for name, basin in basins.items():
        if basin.downstream:
            nests.setdefault(basin.downstream, [basin.downstream]).append(name)
    records = {name: whole_blocks(study.gauges[name].runoff, study.gauges[name].licensed) for name in basins}
    jobs = {
        name: {"fits": [fits[basin] for basin in nest], "records": [records[basin] for basin in nest]}
        for name, nest in sorted(nests.items())
    }
    balances, rows = study.map("nesting", _balance, jobs), []
    if balances.failed:
        raise ReconstructError("\n".join(f"basin {name}: {why}" for name, why in balances.failed.items()))
    for name, entry in balances.done.items():
        rows.append({"basin": name, "basins_inside": len(nests[name]) - 1, **entry.load()})
        if rows[-1]["verdict"] == "contradicted":
            study.findings.note(
                f"its simulated flow is less than that of the basins in it ({listed(nests[name][1:])}) in "
                f"{rows[-1]['months_wrongly_short']:.0%} of months in which the gauges say otherwise",
                name,
            )
    study.log_notes()
    return {"analysis/nesting": pd.DataFrame(rows)} if rows else {}


def _balance(fits: list[Fit], records: list[Observations]) -> dict[str, float | str]:
    sim = [fit.series().monthly["discharge"].to_series().astype(float) for fit in fits]
    obs = [
        record.monthly().to_series() * fit.site.basin.m3s_per_mm_day
        for fit, record in zip(fits, records, strict=True)
    ]
    return nested_balance(pd.concat(sim, axis=1, sort=True), pd.concat(obs, axis=1, sort=True))


def regional_tables(
    rows: Mapping[str, Mapping[str, Columns]], systems: Mapping[str, str], alpha: float
) -> dict[str, pd.DataFrame]:
    """Join the basins' analysis, control false discoveries, and add regional steps and river systems."""
    from reconstruct.analysis.tables import across_basins

    tables = stack_tables(rows)
    tables |= across_basins(tables, pd.Series(systems), alpha)
    return {f"analysis/{name}": table for name, table in tables.items()}
