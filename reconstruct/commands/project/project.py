"""Carrying an archive forward under climate scenarios."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from reconstruct.archive.catalog import PROJECTIONS
from reconstruct.archive.published import Published
from reconstruct.archive.record import NewRelease
from reconstruct.archive.redaction import public_text
from reconstruct.archive.versions import check_version
from reconstruct.climate.reading import Ensemble
from reconstruct.climate.selection import Ranking, rank_models
from reconstruct.climate.settings import ProjectionRecord
from reconstruct.commands.project.models import (
    choose_models,
    climate_of,
    note_left_out,
    note_short_products,
    read_climate,
)
from reconstruct.commands.run import RunResult
from reconstruct.core.csv_tables import csv_bytes
from reconstruct.core.display import displayed
from reconstruct.core.errors import Findings
from reconstruct.core.records import build
from reconstruct.execution.stages import Outcome
from reconstruct.pipeline.publish.methods import projection_methods
from reconstruct.pipeline.publish.provenance import fingerprints, input_checksums, run_key
from reconstruct.pipeline.publish.publishing import publish_if_new, remember, remembered
from reconstruct.pipeline.study.recipe import RecipeLike
from reconstruct.pipeline.study.study import Study, open_study

log = logging.getLogger(__name__)


@displayed("projection")
@dataclass(frozen=True)
class Projection(RunResult):
    """What `project` did.

    Attributes
    ----------
    left_out : dict
        Why each climate model, or one of its runs, is not used.
    faulty : tuple
        Those of them that could not be read. The others hold impossible values, or no scenario.
    """

    left_out: Mapping[str, str] = field(default_factory=dict)
    faulty: tuple[str, ...] = ()


def project(
    recipe: RecipeLike = "reconstruct.yaml",
    workspace: str | Path | None = None,
    *,
    version: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Projection:
    """Run a recipe's basins under its climate models, and publish the release ``<name>-projections``.

    Basins are fitted first if need be, and only what has changed is redone.

    Parameters
    ----------
    recipe, workspace, workers, scheduler
        As for `open_study`. The recipe needs a ``climate`` section.
    version
        The release's version, such as "2.0.0". By default it follows from what has changed.

    Returns
    -------
    Projection
        Its ``release``, whether that was ``written``, the ``missing`` basins, and the climate models that
        were ``left_out``.

    Raises
    ------
    InputError
        If the recipe's inputs have a fault, or a scenario is left without any climate model.

    Notes
    -----
    The release's stores hold ``discharge``, ``discharge_raw``, the split into rain, snow and ice, and
    ``flag``; ``yearly`` holds the glacier and the weather. ``historical`` starts with the baseline, and each
    scenario repeats it and goes on. Its tables are:

    - ``flow_changes``: by scenario, model and period, against that run's own baseline. The statistics are
      ``mean`` flow, each season's runoff, ``high`` and ``low`` flow (exceeded 5% and 95% of the time),
      ``annual_maximum``, the weather, and the time extrapolated. ``flood_2``, ``flood_10``, ``flood_100``,
      ``low_flow_2`` and ``low_flow_10`` are return levels of one day and of seven, from realisations; they
      need ten years.
    - ``flow_change_spread``: the models' median and range, and how many rise and fall. ``lower`` and
      ``upper`` are the 90% range of one scenario.
    - ``uncertainty_shares``: each source's standard deviation, and its share of the variance.
    - ``peak_water``: the ``year`` in which the 21-year mean of ``discharge_ice``, or of ``discharge``, is
      highest, and the ``earliest`` and ``latest`` at which it is lower only by chance. ``timing`` is
      ``passed`` or ``not reached`` at the ends. The series is the archive's own years and then the scenario,
      so it has no baseline.
    - ``climate_model_ranks`` and ``climate_model_sets``: each method's ranks by variable, and its set's
      validation scores.
    - ``warming_response`` and ``skill``: the flow model's test on 4 degC of warming, and its scores on the
      observed years.
    """
    with open_study(recipe, workspace, workers, scheduler) as study:
        name = f"{study.recipe.name}-{PROJECTIONS}"
        # The archive's newest release counts, since splits and fits are taken from it.
        key = study.runner.key("project", [climate_of(study), run_key(study), study.inherited.content])
        if version is not None:
            check_version(study.outputs, name, version)
        elif current := remembered(study, key, name):
            return Projection(current, False, {}, build(ProjectionRecord, current.description.run).left_out)
        result = _build(study, name, version)
        if not result.missing and not result.faulty:
            remember(study, key, result.release)
        return result


def _build(study: Study, name: str, version: str | None) -> Projection:
    from reconstruct.commands.project.stages import project_basins, responding

    settings, notes, ranking = climate_of(study), Findings(), None
    ensemble = read_climate(study, study.sites, notes)
    if len(ensemble.modelled) > 1:
        weather, seed = (ensemble.observed, ensemble.modelled), study.recipe.seed
        ranking = rank_models(*weather, keep=settings.keep, matching=settings.matching, seed=seed)
    chosen = choose_models(ensemble, ranking, settings, notes)
    note_short_products(study, ensemble, notes)
    whole, study = study, responding(study, settings, notes)
    for note in notes.notes:
        log.info("Note: %s", note)
    note_left_out(ensemble, notes)
    parts = project_basins(study, whole, ensemble, chosen)
    study.runner.workers.close()
    release = _describe(study, name, ensemble, ranking, chosen, parts, notes)
    published, written = publish_if_new(study, release, parts.done, version, _page)
    return Projection(published, written, parts.failed, ensemble.left_out, tuple(ensemble.faulty))


def _describe(
    study: Study,
    name: str,
    ensemble: Ensemble,
    ranking: Ranking | None,
    chosen: Mapping[str, list[str]],
    parts: Outcome,
    notes: Findings,
) -> NewRelease:
    recipe, settings, digests = study.recipe, climate_of(study), study.runner.digests
    left_out = {model: public_text(reason) for model, reason in ensemble.left_out.items()}
    models, kind = sorted({model for models in chosen.values() for model in models}), recipe.model.kind
    choices = settings.adjustment, settings.ensemble
    record = ProjectionRecord(ensemble.baseline, kind, *choices, models, left_out, ensemble.calibration)
    about, methods = vars(record), projection_methods(study, list(parts.done), settings, record)
    method = digests.of([recipe.method, settings.model_dump(exclude={"forcing", "models", "scenarios"})])
    causes = fingerprints(study)
    for basin, hashes in causes.items():
        weather = {model: ensemble.runs_in(basin, model) for model in ensemble.runs}
        causes[basin] = replace(hashes, settings=method, climate_models=digests.of(weather))
    # The archive's DOI and citation are not this dataset's.
    labels = {"title": f"Climate projections of {recipe.name}", "doi": "", "citation": "", "url": ""}
    metadata, tables = recipe.metadata.model_copy(update=labels), {}
    if ranking:
        unranked = {model: reason for model, reason in left_out.items() if model in ensemble.offered}
        tables = {"climate_model_ranks": ranking.table(unranked), "climate_model_sets": ranking.sets}
    texts = [csv_bytes(table, None) for table in tables.values()]
    if study.carried is not None:
        texts.append(study.carried.reindex(list(parts.done)).to_csv().encode())
    return NewRelease(
        name,
        list(parts.done),
        metadata=metadata,
        recipe=recipe.model_dump(mode="json", exclude_none=True),
        inputs=input_checksums(study, settings),
        fingerprints=causes,
        missing=parts.failed,
        notes=[*study.findings.notes, *notes.notes, *ensemble.remarks.notes],
        run={
            "content": digests.of([parts.done, sorted(parts.failed), metadata, about, methods.stated, texts]),
            **about,
        },
        tables=tables,
        parent=recipe.name,
        carried=study.carried,
        methods=methods,
    )


def _page(draft: Published) -> None:
    from reconstruct.report.page import write_page
    from reconstruct.report.projections import projection_section

    write_page(draft, [projection_section(draft)])
