"""Carrying an archive forward under climate scenarios."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

import xarray as xr

from reconstruct.archive.catalog import PROJECTIONS, refresh_catalog
from reconstruct.archive.manifest import public_text
from reconstruct.archive.published import Published
from reconstruct.archive.record import Release
from reconstruct.archive.versions import check_version, latest
from reconstruct.climate.changes import reached
from reconstruct.climate.reading import Ensemble, Loader, read_ensemble
from reconstruct.climate.selection import OVERALL, Ranking, rank_models
from reconstruct.climate.settings import Climate
from reconstruct.climate.sources import Sources
from reconstruct.core.errors import Findings, InputError, ReconstructError
from reconstruct.core.periods import Period, axis_step
from reconstruct.models.coupled import Coupled
from reconstruct.pipeline import progress, project_tasks
from reconstruct.pipeline.cache import Entry
from reconstruct.pipeline.inputs import load_forcing
from reconstruct.pipeline.provenance import fingerprints, input_checksums
from reconstruct.pipeline.recipe import RecipeLike
from reconstruct.pipeline.run import RunResult, fittings
from reconstruct.pipeline.study import Study, open_study
from reconstruct.pipeline.tasks import Fit

log = logging.getLogger(__name__)

MERGED = "merged"


@dataclass(frozen=True)
class Projection(RunResult):
    """What `project` did. Its release holds the tables that docs/projections.md describes.

    Attributes
    ----------
    left_out : dict
        Why each climate model, or one of its runs, is not used.
    faulty : tuple
        Those of them that could not be read. The others hold impossible values, or no scenario.
    """

    left_out: Mapping[str, str] = field(default_factory=dict)
    faulty: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Cached:
    entry: Entry

    def __call__(self) -> xr.Dataset:
        return load_forcing(self.entry)


def project(
    recipe: RecipeLike = "reconstruct.yaml",
    workspace: str | Path | None = None,
    *,
    version: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Projection:
    """Run a recipe's basins under its climate models, and publish the release ``<name>-projections``.

    The arguments are those of `run`. Basins are fitted first if need be, and only what has changed is redone.

    Raises
    ------
    InputError
        If the recipe's inputs have a fault, or a scenario is left without any climate model.
    """
    with open_study(recipe, workspace, workers, scheduler) as study:
        settings, name = study.recipe.climate, f"{study.recipe.name}-{PROJECTIONS}"
        if settings is None:
            raise InputError(
                "the recipe has no `climate` section; add one with `scenarios`, such as [ssp245, ssp585], "
                "and `forcing`, whose files may hold {model} and {scenario}"
            )
        if version is not None:
            check_version(study.outputs, name, version)
        notes = Findings()
        ensemble = read_climate(study, settings, notes)
        ranking = _rank(ensemble, settings, study.recipe.seed)
        chosen = _choose(ensemble, ranking, settings, notes)
        study = responding(study, settings, notes)
        for note in notes.notes:
            log.info("Note: %s", note)
        for model, reason in ensemble.left_out.items():
            notes.note(f"climate model {model} is left out: {reason}")
        parts, missing = _simulate(study, settings, ensemble, chosen)
        study.runner.workers.close()
        about = {
            "baseline": ensemble.baseline,
            "model": study.recipe.model.kind,
            "adjustment": settings.adjustment,
            "ensemble": settings.ensemble,
            "climate_models": sorted({model for models in chosen.values() for model in models}),
            "left_out": {model: public_text(reason) for model, reason in ensemble.left_out.items()},
        }
        release = _describe(study, name, ensemble, ranking, parts, missing, notes, about)
        published, written = _publish(study, release, parts, version)
        return Projection(published, written, missing, ensemble.left_out, tuple(ensemble.faulty))


def read_climate(study: Study, settings: Climate, notes: Findings) -> Ensemble:
    """Read and screen the climate models for the basins that can be fitted."""
    sites = study.sites

    def read(sources: Sources, period: Period | None, found: Findings) -> dict[str, Loader]:
        entries = study.forcing_from(sources, period, everywhere := Findings())
        found.add(*(one for one in everywhere.items if one.basin is None or one.basin in sites))
        return {name: _Cached(entry) for name, entry in entries.items() if name in sites}

    reference = {name: site.forcing for name, site in sites.items()}
    # Each run is read in several short steps, whose progress would fill pages. Each model is logged instead.
    level = progress.log.level
    progress.log.setLevel(logging.WARNING)
    try:
        return read_ensemble(settings, [site.basin for site in sites.values()], reference, read, notes)
    finally:
        progress.log.setLevel(level)


def _rank(ensemble: Ensemble, settings: Climate, seed: int) -> Ranking | None:
    if len(ensemble.modelled) < 2:
        return None
    return rank_models(
        ensemble.observed, ensemble.modelled, keep=settings.keep, matching=settings.matching, seed=seed
    )


def _choose(
    ensemble: Ensemble, ranking: Ranking | None, settings: Climate, notes: Findings
) -> dict[str, list[str]]:
    """Name the models to run, under "all", or those to merge for each variable."""
    merging = settings.ensemble != "separate"
    usable = [
        model for model, runs in ensemble.runs.items() if all(name in runs for name in settings.scenarios)
    ]
    if not merging and settings.select == "all":
        return {OVERALL: list(ensemble.runs)}
    if not usable:
        raise InputError(
            "no climate model has every scenario, as selecting and merging need; "
            "set `select: all` and `ensemble: separate`"
        )
    if partial_models := sorted(set(ensemble.runs) - set(usable)):
        notes.note(f"{', '.join(partial_models)} cannot be selected or merged, for lack of a scenario")
    chosen = {}
    for name in (
        [name for name in ensemble.observed if name in ("tas", *settings.forcing)] if merging else [OVERALL]
    ):
        order = usable
        if ranking is not None and settings.select != "all":
            ranked = name if name in ranking.ranks["variable"].array else OVERALL
            order = ranking.best(settings.select, len(ensemble.runs), ranked)
        having = [
            model for model in order if model in usable and name in (OVERALL, *ensemble.modelled[model])
        ]
        if having:
            chosen[name] = sorted(having if settings.select == "all" else having[: settings.keep])
    return chosen


def responding(study: Study, settings: Climate, notes: Findings) -> Study:
    """Return the study of the model that is projected."""
    model = study.recipe.model
    # Monthly forcing drives no simulator.
    daily = axis_step(next(iter(study.sites.values())).forcing().indexes["time"]) == "daily"
    if daily and settings.response == "simulator" and isinstance(model, Coupled) and model.base is not None:
        notes.note(f"flow is projected by the {model.base.kind} inside the {model.kind} model")
        # With the same seed and folds, these are the very calibrations inside the coupled model.
        model = model.base.model_copy(update={"folds": model.folds})
    return study.variant(model=model, members="model")


def _entries(runs: Mapping[str, Mapping[str, Any]], basin: str) -> dict[str, Entry]:
    return {scenario: loaders[basin].entry for scenario, loaders in runs.items()}


def _simulate(
    study: Study, settings: Climate, ensemble: Ensemble, chosen: Mapping[str, list[str]]
) -> tuple[dict[str, Entry], dict[str, str]]:
    """Return each basin's part of the release, and why the other basins have none."""
    outcomes = [fitting.run() for fitting in fittings(study)]
    missing = {name: reason for outcome in outcomes for name, reason in outcome.failed.items()}
    fits: dict[str, Fit] = {name: fit for name, fit in outcomes[-1].done.items() if name not in missing}
    models, baseline = sorted({model for some in chosen.values() for model in some}), ensemble.baseline
    runs: dict[str, dict[str, Any]] = {
        name: {model: _entries(ensemble.runs[model], name) for model in models} for name in fits
    }
    if settings.ensemble != "separate":
        common = {
            "chosen": chosen,
            "baseline": baseline,
            "kind": settings.ensemble,
            "seed": study.recipe.seed,
        }
        merged = study.map(
            "merging",
            project_tasks.merge,
            {name: {"site": fits[name].site, "runs": own, **common} for name, own in runs.items()},
        )
        runs, missing = (
            {name: {MERGED: entry} for name, entry in merged.done.items()},
            missing | merged.failed,
        )
    labels = {repr((name, model)): (name, model) for name, own in runs.items() for model in own}
    jobs = {
        label: {
            "fit": fits[name],
            "runs": runs[name][model],
            "baseline": baseline,
            "adjustment": settings.adjustment,
        }
        for label, (name, model) in labels.items()
    }
    simulated = study.map("projection", project_tasks.simulate, jobs)
    missing |= {
        labels[label][0]: f"{labels[label][1]}: {reason}" for label, reason in simulated.failed.items()
    }
    last = max(ensemble.spans[model][1] for model in models)
    future = min(ensemble.spans[model][0] for model in models).year, last.year
    common = {
        "scenarios": settings.scenarios,
        "period": (date(baseline[0], 1, 1), last),
        "baseline": baseline,
        "periods": reached(settings.periods, future),
    }
    jobs = {
        name: {
            "scored": outcomes[0].done[name],
            "fit": fits[name],
            "results": {model: simulated.done[repr((name, model))] for model in own},
            **common,
        }
        for name, own in runs.items()
        if name not in missing
    }
    parts = study.map("packing", project_tasks.pack, jobs)
    missing = dict(sorted((missing | parts.failed).items()))
    if not parts.done:
        reasons = (f"basin {name}: {reason}" for name, reason in missing.items())
        raise ReconstructError("\n".join(["no basin could be projected, so nothing was published", *reasons]))
    return parts.done, missing


def _describe(
    study: Study,
    name: str,
    ensemble: Ensemble,
    ranking: Ranking | None,
    parts: Mapping[str, Entry],
    missing: Mapping[str, str],
    notes: Findings,
    about: dict[str, Any],
) -> Release:
    recipe, digests = study.recipe, study.runner.digests
    assert recipe.climate is not None
    method = digests.of(
        [recipe.method, recipe.climate.model_dump(exclude={"forcing", "models", "scenarios"})]
    )
    causes = {
        basin: own
        | {
            "settings": method,
            "climate models": digests.of(
                {model: _entries(runs, basin) for model, runs in ensemble.runs.items()}
            ),
        }
        for basin, own in fingerprints(study).items()
    }
    title = f"Climate projections of {recipe.name}"
    # The archive's DOI and citation are not this dataset's.
    metadata = recipe.metadata.model_copy(update={"title": title, "doi": "", "citation": "", "url": ""})
    unranked = {model: reason for model, reason in about["left_out"].items() if model in ensemble.found}
    tables = (
        {"climate_model_ranks": ranking.table(unranked), "climate_model_sets": ranking.sets}
        if ranking
        else {}
    )
    content = digests.of(
        [parts, sorted(missing), metadata, about, [table.to_csv() for table in tables.values()]]
    )
    return Release(
        name,
        list(parts),
        metadata=metadata,
        recipe=recipe.model_dump(mode="json", exclude_none=True),
        inputs=input_checksums(study, recipe.climate),
        fingerprints=causes,
        missing=missing,
        notes=[*study.findings.notes, *notes.notes, *ensemble.remarks.notes],
        extra={"content": content, **about},
        tables=tables,
        parent=recipe.name,
    )


def _publish(
    study: Study, release: Release, parts: Mapping[str, Entry], version: str | None
) -> tuple[Published, bool]:
    from reconstruct.archive.writer import publish
    from reconstruct.report.page import write_page
    from reconstruct.report.projections import projection_section

    newest, catalogs = latest(study.outputs, release.name), study.workspace.catalogs
    if version is None and newest and newest.manifest["run"].get("content") == release.extra["content"]:
        for name in (release.name, study.recipe.name):
            refresh_catalog(study.outputs, name, catalogs)
        return newest, False
    published = publish(
        release,
        progress.tracked((entry.load() for entry in parts.values()), "Publishing", len(parts)),
        outputs=study.outputs,
        catalogs=catalogs,
        version=version,
        page=lambda draft: write_page(draft, [projection_section(draft)]),
    )
    return published, True
