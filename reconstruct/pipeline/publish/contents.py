"""What a run puts into its release beside the basins' parts: its description and its saved models."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace

from reconstruct.archive.names import file_stems
from reconstruct.archive.record import NewRelease
from reconstruct.core import records
from reconstruct.execution.cache import Entry
from reconstruct.pipeline.fit.saved import basin_file, shared_file
from reconstruct.pipeline.fit.stages import Fitted
from reconstruct.pipeline.publish.methods import reconstruction_methods
from reconstruct.pipeline.publish.provenance import fingerprints, input_checksums
from reconstruct.pipeline.regional import RegionalResults
from reconstruct.pipeline.simulate import Simulation
from reconstruct.pipeline.study.history import RunRecord
from reconstruct.pipeline.study.study import Study


def describe_run(
    study: Study, fitted: Sequence[Fitted], regional: RegionalResults, parts: Mapping[str, Entry]
) -> NewRelease:
    """Say what a release was made from, and what the next run may build on."""
    recipe, digests, names, sites = study.recipe, study.runner.digests, list(parts), study.sites
    models = [[basin.scored.result, basin.published.result] for basin in regional.basins.values()]
    analysis = [regional.analysis, records.dumps(regional.tables)]
    # A basin that is out of this release keeps its test years for when it comes back.
    tests = study.inherited.default_tests | {
        name: site.split.test for name, site in study.gauged.items() if site.split.test
    }
    carried = [] if study.carried is None else [study.carried.reindex(names).to_csv()]
    methods = reconstruction_methods(study, names)
    description = [recipe.metadata, methods.stated, *carried]
    record = RunRecord(
        content=digests.of([parts, models, analysis, sorted(regional.missing), description]),
        default_tests={} if recipe.split.train or recipe.split.test else tests,
        breaks={name: site.breaks for name, site in sites.items() if site.breaks},
        fits={fit.plan.role: fit.plan.record(names, fit.shared, fit.trained) for fit in fitted},
    )
    shared, causes = digests.of(fitted[-1].shared), fingerprints(study)
    return NewRelease(
        recipe.name,
        names,
        metadata=recipe.metadata,
        recipe=recipe.model_dump(mode="json", exclude_none=True),
        inputs=input_checksums(study),
        fingerprints={name: replace(causes[name], shared_networks=shared) for name in names},
        missing=regional.missing,
        notes=study.findings.notes,
        run=asdict(record),
        tables=regional.tables,
        analysis=regional.analysis,
        carried=study.carried,
        methods=methods,
    )


def model_files(fitted: Sequence[Fitted], regional: RegionalResults) -> Iterator[tuple[str, bytes]]:
    """Yield the saved models of the held-out fit and of any final one, with their names in a release."""
    for fit in fitted:
        folder = fit.plan.folder
        for part, entry in enumerate(fit.shared):
            yield shared_file(folder, part), entry.read()
        for name, stem in file_stems(regional.basins).items():
            basin = regional.basins[name]
            simulated = basin.published if fit.plan.final else basin.scored
            yield basin_file(folder, stem), records.dumps(simulated.result.load(Simulation).model)
