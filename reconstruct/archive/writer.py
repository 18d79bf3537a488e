"""Putting a release together from its basins' parts, one at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reconstruct.analysis.tables import across_basins
from reconstruct.archive import documents
from reconstruct.archive.basin_table import geopackage, with_scores, workbook
from reconstruct.archive.catalog import refresh_catalog, release_catalog
from reconstruct.archive.change_list import summarise
from reconstruct.archive.citation import citation_file
from reconstruct.archive.diff import diff
from reconstruct.archive.manifest import (
    FORMAT_VERSION,
    MANIFEST,
    dump_manifest,
    public_data,
    public_path,
    public_text,
    software,
)
from reconstruct.archive.names import file_stems
from reconstruct.archive.netcdf import write_netcdf
from reconstruct.archive.published import Location, Published, StorageOptions
from reconstruct.archive.record import Release
from reconstruct.archive.staging import Draft, drafting
from reconstruct.archive.stores import StoreLayout
from reconstruct.archive.versions import bumped, check_version, dataset_url, latest, next_version
from reconstruct.core.csv_tables import csv_bytes
from reconstruct.core.errors import InputError, ReconstructError
from reconstruct.core.periods import covered
from reconstruct.core.state import State


def publish(
    release: Release,
    parts: Iterable[State],
    files: Iterable[tuple[str, bytes]] = (),
    *,
    outputs: Location,
    catalogs: Path,
    version: str | None = None,
    storage_options: StorageOptions = None,
    page: Callable[[Published], None] | None = None,
) -> Published:
    """Write one version of a dataset, whole or not at all, and list it in the workspace's catalog.

    Parameters
    ----------
    parts
        What `pack_basin` made of each of ``release.basins``, in that order. One is held at a time.
    files
        Further files, such as the models, each with its path inside the release.
    outputs
        The folder or fsspec URL under which ``<name>/<version>`` is made.
    version
        By default, the next one by the rule of `next_version`.
    page
        Given the finished draft, it writes ``report.html`` there.
    """
    if not release.basins:
        reasons = "".join(f"\nbasin {basin}: {reason}" for basin, reason in release.missing.items())
        raise ReconstructError(f"no basin can be published, so no release was written{reasons}")
    name = release.name
    with drafting(outputs, name, catalogs, storage_options) as (draft, destination):
        if version is not None:
            check_version(outputs, name, version, storage_options)
        previous = latest(outputs, name, storage_options, below=version)
        parts = iter(parts)
        first = next(parts)
        manifest = _describe(release, first)
        if version is None:
            fingerprints = {basin: entry["fingerprints"] for basin, entry in manifest["basins"].items()}
            version = next_version(previous, fingerprints, manifest["period"])
            while not destination.reserve(version):
                version = bumped(version, 2)
        elif not destination.reserve(version):
            raise InputError(
                f"{dataset_url(outputs, name)}/{version} holds other files, or another run is writing it; "
                "choose another version"
            )
        manifest |= {"version": version, "previous": previous and previous.version}
        manifest |= {"files": draft.checksums, "sizes": draft.sizes}
        _write_basins(draft, manifest, release, chain([first], parts))
        for path, data in files:
            draft.write(path, data)
        _finish(draft, manifest, previous, page)
        destination.commit(draft, version)
    for dataset in filter(None, (name, release.parent)):
        try:
            refresh_catalog(outputs, dataset, catalogs, storage_options)
        except OSError as fault:
            raise ReconstructError(
                f"version {version} is published, but its entry in {catalogs} could not be written: {fault}. "
                "Check the free space and the permissions there; the next run adds it"
            ) from fault
    return Published(f"{dataset_url(outputs, name)}/{version}", storage_options)


def _describe(release: Release, part: State) -> dict[str, Any]:
    """Start the manifest."""
    time = next(iter(part["stores"].values()))["axes"]["time"].astype("datetime64[D]")
    inputs: dict[str, str] = {}
    for path, digest in release.inputs.items():
        name = public_path(path)
        inputs[name if inputs.get(name, digest) == digest else f"{name} ({digest[:8]})"] = digest
    return {
        "format_version": FORMAT_VERSION,
        "name": release.name,
        "version": None,
        "previous": None,
        "created": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "period": [str(day) for day in covered(time)],
        "metadata": release.metadata.model_dump(mode="json", exclude_defaults=True),
        "changes": [],
        "missing": {basin: public_text(reason) for basin, reason in release.missing.items()},
        "notes": [{"basin": note.basin, "message": public_text(note.message)} for note in release.notes],
        "recipe": public_data(release.recipe),
        "analysis": part["analysis"],
        "software": software(),
        "inputs": inputs,
        "run": release.extra,
        "stores": {},
        "tables": {},
        "basins": {
            basin: {"file": stem, "fingerprints": dict(release.fingerprints.get(basin, {}))}
            for basin, stem in file_stems(release.basins).items()
        },
    }


def _write_basins(draft: Draft, manifest: dict[str, Any], release: Release, parts: Iterable[State]) -> None:
    """Stream the series to disk, then write the tables and store descriptions, which span all basins."""
    layouts: dict[str, StoreLayout] = defaultdict(StoreLayout)
    pieces: dict[str, list[dict[str, list]]] = defaultdict(list)
    rows, outlines = [], []
    for position, (basin, part) in enumerate(zip(release.basins, parts, strict=True)):
        if part["row"]["basin"] != basin:
            raise ValueError(f"expected the part of basin {basin}, not of {part['row']['basin']}")
        stem = manifest["basins"][basin]["file"]
        for step, packed in part["stores"].items():
            for key, chunk in layouts[step].add(packed, position, basin):
                draft.write(f"{step}.zarr/{key}", chunk)
        for step, text in part["csv"].items():
            draft.write(f"{step}/{stem}.csv", text.data)
        for table, columns in part["tables"].items():
            pieces[table].append({"basin": [basin] * max(map(len, columns.values()), default=0)} | columns)
        rows.append(part["row"] | {"source": public_path(part["row"]["source"]), "file": stem})
        outlines.append(None if part["outline"] is None else part["outline"].tobytes())

    basins = pd.DataFrame(rows)
    tables = {path: _stack(gathered) for path, gathered in pieces.items()} | dict(release.tables)
    if "skill" in tables:
        basins = with_scores(basins, tables["skill"])
    if manifest["analysis"]:
        analysed = {path.removeprefix("analysis/"): table for path, table in tables.items()}
        judged = across_basins(
            analysed, basins.set_index("basin")["river_system"], manifest["analysis"]["alpha"]
        )
        tables |= {f"analysis/{name}": table for name, table in judged.items()}
    for path, table in {"basins": basins, **tables}.items():
        _write_table(draft, manifest, path, table)
    draft.write("basins.xlsx", workbook(basins, manifest["missing"]))
    draft.write("basins.gpkg", geopackage(basins, outlines))
    manifest["stores"] = {step: list(layout.variables) for step, layout in layouts.items()}
    for step, layout in layouts.items():
        for key, content in layout.metadata(basins, documents.store_attributes(manifest, step)).items():
            draft.write(f"{step}.zarr/{key}", content)


def _stack(pieces: list[dict[str, list]]) -> pd.DataFrame:
    """Join the basins' rows before any column is given a type, since one basin's may be all missing."""
    names = dict.fromkeys(name for piece in pieces for name in piece)
    return pd.DataFrame(
        {
            name: [
                np.nan if value is None else value
                for piece in pieces
                for value in piece.get(name, [None] * len(piece["basin"]))
            ]
            for name in names
        }
    )


def _write_table(draft: Draft, manifest: dict[str, Any], path: str, table: pd.DataFrame) -> None:
    draft.write(f"{path}.csv", csv_bytes(table, float_format=None))
    manifest["tables"][path.rpartition("/")[2]] = f"{path}.csv"


def _finish(
    draft: Draft,
    manifest: dict[str, Any],
    previous: Published | None,
    page: Callable[[Published], None] | None,
) -> None:
    """Write the files that are made by reading the draft as a user would, and last the manifest."""
    drafted = Published(draft.folder)
    drafted.manifest = manifest
    if previous is not None:
        try:
            changes = diff(previous, drafted)
        except ReconstructError as fault:
            manifest["changes"] = [
                f"Version {previous.version} could not be compared: {public_text(str(fault))}"
            ]
        else:
            manifest["changes"] = summarise(changes)
            _write_table(draft, manifest, "changes", changes)
    if manifest["metadata"].get("netcdf"):
        for step in manifest["stores"]:
            write_netcdf(drafted.store(step), draft.folder / f"{step}.nc")
    draft.write("catalog.yaml", release_catalog(manifest))
    draft.write("CITATION.cff", citation_file(manifest))
    draft.write("README.md", documents.readme(drafted))
    if page is not None:
        page(drafted)
    draft.adopt()
    (draft.folder / MANIFEST).write_bytes(dump_manifest(manifest))
