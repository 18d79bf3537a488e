"""What a run puts into its release beside the basins' parts: its description and its saved models."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict

from reconstruct.archive.names import file_stems
from reconstruct.archive.record import Release
from reconstruct.core import records
from reconstruct.execution.cache import Entry
from reconstruct.pipeline.fit.saved import basin_file, shared_file
from reconstruct.pipeline.fit.stages import Fitted
from reconstruct.pipeline.publish.provenance import fingerprints, input_checksums
from reconstruct.pipeline.simulate import Fit, Simulation
from reconstruct.pipeline.study.history import RunRecord
from reconstruct.pipeline.study.study import Study

#: The held-out fit and any final one, each with its simulations of the basins that are published.
Fits = Sequence[tuple[Fitted, Mapping[str, Fit]]]


def describe_run(study: Study, fits: Fits, parts: Mapping[str, Entry], missing: dict[str, str]) -> Release:
    """Say what a release was made from, and what the next run may build on."""
    recipe, digests, names, sites = study.recipe, study.runner.digests, list(parts), study.sites
    models = [[fit.result for fit in basins.values()] for _, basins in fits]
    # A basin that is out of this release keeps its test years for when it comes back.
    tests = study.inherited.default_tests | {
        name: site.split.test for name, site in sites.items() if site.split.test
    }
    record = RunRecord(
        content=digests.of([parts, models, sorted(missing), recipe.metadata]),
        default_tests={} if recipe.split.train or recipe.split.test else tests,
        breaks={name: site.breaks for name, site in sites.items() if site.breaks},
        fits={fit.plan.role: fit.plan.record(names, fit.shared, fit.trained) for fit, _ in fits},
    )
    shared = {"shared networks": digests.of(fits[-1][0].shared)}
    return Release(
        recipe.name,
        names,
        metadata=recipe.metadata,
        recipe=recipe.model_dump(mode="json", exclude_none=True),
        inputs=input_checksums(study),
        fingerprints={name: causes | shared for name, causes in fingerprints(study).items()},
        missing=missing,
        notes=study.findings.notes,
        extra=asdict(record),
    )


def model_files(fits: Fits) -> Iterator[tuple[str, bytes]]:
    """Yield the saved models with their names in a release."""
    for fitted, basins in fits:
        folder = fitted.plan.folder
        for part, entry in enumerate(fitted.shared):
            yield shared_file(folder, part), entry.read()
        for name, stem in file_stems(list(basins)).items():
            yield basin_file(folder, stem), records.dumps(basins[name].result.load(Simulation).model)
