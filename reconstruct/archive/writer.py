"""Putting a release together from its basins' parts, one at a time."""

import platform
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

import pandas as pd

from reconstruct.archive import documents
from reconstruct.archive.basin_rows import stack_tables
from reconstruct.archive.basin_table import carried_kinds, shape_files, with_scores, workbook
from reconstruct.archive.catalog import refresh_catalog, release_catalog
from reconstruct.archive.change_list import summarise
from reconstruct.archive.citation import citation_file
from reconstruct.archive.diff import diff
from reconstruct.archive.manifest import (
    FORMAT_VERSION,
    MANIFEST,
    Fingerprints,
    InputNote,
    ListedBasin,
    Manifest,
    dump_manifest,
)
from reconstruct.archive.methods import dated, methods_of
from reconstruct.archive.names import file_stems
from reconstruct.archive.netcdf import write_netcdf
from reconstruct.archive.parts import BasinPart
from reconstruct.archive.published import Location, Published
from reconstruct.archive.record import NewRelease
from reconstruct.archive.redaction import public_data, public_path, public_text
from reconstruct.archive.staging import Draft, drafting
from reconstruct.archive.stores import StoreLayout
from reconstruct.archive.versions import bumped, check_version, dataset_url, latest, next_version
from reconstruct.core.csv_tables import csv_bytes
from reconstruct.core.errors import InputError, ReconstructError
from reconstruct.core.periods import covered

#: Those whose versions the values depend on.
_LIBRARIES = ("streamflow-reconstruct", "numpy", "scipy", "pandas", "xarray", "zarr", "numba", "torch")


def publish(
    release: NewRelease,
    parts: Iterable[BasinPart],
    files: Iterable[tuple[str, bytes]] = (),
    *,
    outputs: Location,
    catalogs: Path,
    version: str | None = None,
    page: Callable[[Published], None] | None = None,
) -> Published:
    """Write one version of a dataset, whole or not at all, and list it in the workspace's catalog.

    Parameters
    ----------
    parts
        Those of ``release.basins``, in that order. One basin's series are held at a time.
    files
        Further files, such as the models, each with its path inside the release.
    outputs
        The folder or fsspec URL under which ``<name>/<version>`` is made.
    version
        By default, the next one by the rule of `next_version`.
    page
        Given the finished draft, it writes ``report.html`` there.
    """
    name = release.name
    with drafting(outputs, name, catalogs) as (draft, destination):
        if version is not None:
            check_version(outputs, name, version)
        previous = latest(outputs, name, below=version)
        written = _write_series(draft, release, parts)
        manifest = _describe(release, written, draft, previous)
        if version is None:
            version = manifest.version
            while not destination.reserve(version):
                version = bumped(version, 2)
        elif not destination.reserve(version):
            raise InputError(
                f"{dataset_url(outputs, name)}/{version} holds other files, or another run is writing it; "
                "choose another version"
            )
        manifest = replace(manifest, version=version)
        _write_tables(draft, manifest, release, written)
        for path, data in files:
            draft.write(path, data)
        _finish(draft, manifest, previous, page)
        destination.commit(draft, version)
    for dataset in filter(None, (name, release.parent)):
        try:
            refresh_catalog(outputs, dataset, catalogs)
        except OSError as fault:
            raise ReconstructError(
                f"version {version} is published, but its entry in {catalogs} could not be written: {fault}. "
                "Check the free space and the permissions there; the next run adds it"
            ) from fault
    return Published(f"{dataset_url(outputs, name)}/{version}")


def write_unlisted(release: NewRelease, parts: Iterable[BasinPart], folder: Path, version: str) -> None:
    """Write series and tables that open as a release does, in a new folder that is no version."""
    draft = Draft(folder)
    written = _write_series(draft, release, parts)
    manifest = replace(_describe(release, written, draft, None), version=version)
    _write_tables(draft, manifest, release, written)
    draft.write("catalog.yaml", release_catalog(manifest))
    (folder / MANIFEST).write_bytes(dump_manifest(manifest))


@dataclass(frozen=True, eq=False)
class _Written:
    """What is kept once the series are on disk: the basins' file names and rows, and the stores' layouts."""

    stems: dict[str, str]
    parts: dict[str, BasinPart] = field(default_factory=dict)
    layouts: dict[str, StoreLayout] = field(default_factory=lambda: defaultdict(StoreLayout))


def _write_series(draft: Draft, release: NewRelease, parts: Iterable[BasinPart]) -> _Written:
    written = _Written(file_stems(release.basins))
    for position, (basin, part) in enumerate(zip(release.basins, parts, strict=True)):
        if part.row["basin"] != basin:
            raise ValueError(f"expected the part of basin {basin}, not of {part.row['basin']}")
        for step, packed in part.stores.items():
            for key, chunk in written.layouts[step].add(packed, position, basin):
                draft.write(f"{step}.zarr/{key}", chunk)
        for step, text in part.csv.items():
            draft.write(f"{step}/{written.stems[basin]}.csv", text.data)
        written.parts[basin] = replace(part, stores={}, csv={})
    return written


def _describe(release: NewRelease, written: _Written, draft: Draft, previous: Published | None) -> Manifest:
    """Make the manifest. Its lists of tables, files and changes grow as the draft does."""
    period = covered(next(iter(written.layouts.values())).axes["time"].astype("datetime64[D]"))
    basins = {
        basin: ListedBasin(stem, release.fingerprints.get(basin, Fingerprints()))
        for basin, stem in written.stems.items()
    }
    inputs: dict[str, str] = {}
    for path, digest in release.inputs.items():
        name = public_path(path)
        inputs[name if inputs.get(name, digest) == digest else f"{name} ({digest[:8]})"] = digest
    software = {"python": platform.python_version()}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            software[library] = metadata.version(library)
    created = datetime.now(UTC)
    return Manifest(
        format_version=FORMAT_VERSION,
        name=release.name,
        version=next_version(previous, basins, period),
        previous=previous.version if previous else None,
        created=created.strftime("%Y-%m-%dT%H:%M:%SZ"),
        period=period,
        metadata=release.metadata,
        changes=[],
        missing={basin: public_text(reason) for basin, reason in release.missing.items()},
        notes=[InputNote(note.basin, public_text(note.message)) for note in release.notes],
        recipe=public_data(release.recipe),
        analysis=release.analysis,
        software=software,
        inputs=inputs,
        run=release.run,
        stores={step: list(layout.variables) for step, layout in written.layouts.items()},
        tables={},
        basins=basins,
        files=draft.checksums,
        sizes=draft.sizes,
        carried=carried_kinds(release.carried),
        methods=release.methods and dated(release.methods, created.year),
    )


def _write_tables(draft: Draft, manifest: Manifest, release: NewRelease, written: _Written) -> None:
    """Write the tables and the stores' descriptions, which span all basins."""
    parts = written.parts
    basins = pd.DataFrame([part.row | {"file": written.stems[basin]} for basin, part in parts.items()])
    tables = stack_tables({basin: part.tables for basin, part in parts.items()}) | dict(release.tables)
    if "skill" in tables:
        basins = with_scores(basins, tables["skill"])
    if release.carried is not None:
        basins = basins.join(release.carried, on="basin")
    for path, table in {"basins": basins, **tables}.items():
        _write_table(draft, manifest, path, table)
    draft.write("basins.xlsx", workbook(basins, manifest.missing))
    outlines = [None if part.outline is None else part.outline.tobytes() for part in parts.values()]
    for path, content in shape_files(basins, outlines).items():
        draft.write(path, content)
    for step, layout in written.layouts.items():
        for key, content in layout.metadata(basins, documents.store_attributes(manifest, step)).items():
            draft.write(f"{step}.zarr/{key}", content)


def _write_table(draft: Draft, manifest: Manifest, path: str, table: pd.DataFrame) -> None:
    draft.write(f"{path}.csv", csv_bytes(table, float_format=None))
    manifest.tables[path.rpartition("/")[2]] = f"{path}.csv"


def _finish(
    draft: Draft, manifest: Manifest, previous: Published | None, page: Callable[[Published], None] | None
) -> None:
    """Write the files that are made by reading the draft as a user would, and last the manifest."""
    drafted = Published(draft.folder)
    drafted.description = manifest
    if previous is not None:
        try:
            changes = diff(previous, drafted)
        except ReconstructError as fault:
            reason = public_text(str(fault))
            manifest.changes.append(f"Version {previous.version} could not be compared: {reason}")
        else:
            manifest.changes.extend(summarise(changes))
            _write_table(draft, manifest, "changes", changes)
    for step in manifest.stores if manifest.metadata.netcdf else ():
        write_netcdf(drafted.store(step), draft.folder / f"{step}.nc")
    draft.write("catalog.yaml", release_catalog(manifest))
    draft.write("CITATION.cff", citation_file(manifest, methods_of(drafted)))
    draft.write("README.md", documents.readme(drafted))
    if page is not None:
        page(drafted)
    draft.adopt()
    (draft.folder / MANIFEST).write_bytes(dump_manifest(manifest))
