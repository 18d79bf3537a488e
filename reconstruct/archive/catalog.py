"""Intake catalogs: one inside each release, and one in the workspace for all versions of a dataset.

They are in intake's second format, because the first quietly ignores a parameter in a Zarr path.
"""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import fsspec
import yaml
from filelock import FileLock
from fsspec.implementations.local import LocalFileSystem

from reconstruct.archive.manifest import OUTLINES, Manifest
from reconstruct.archive.names import file_stem
from reconstruct.archive.published import Location, Published
from reconstruct.archive.redaction import public_text
from reconstruct.archive.staging import work_folder
from reconstruct.archive.versions import dataset_url, list_versions
from reconstruct.core.atomic import replace_file
from reconstruct.core.csv_tables import reader_options
from reconstruct.core.errors import ReconstructError

PROJECTIONS = "projections"

_XARRAY, _PANDAS, _CATALOG = "xarray:Dataset", "pandas:DataFrame", "intake.readers.entry:Catalog"
_SHAPES = "geopandas:GeoDataFrame"
#: By what an entry gives: intake's type of its files, and their reader.
_READERS = {
    _XARRAY: ("Zarr", "XArrayDatasetReader"),
    _PANDAS: ("CSV", "PandasCSV"),
    _SHAPES: ("FlatGeoBuf", "GeoPandasReader"),
    _CATALOG: ("YAMLFile", "YAMLCatalogReader"),
}


class _Dumper(yaml.SafeDumper):
    """Intake cannot follow YAML's references."""

    def ignore_aliases(self, data: Any) -> bool:
        return True


class _CatalogFile:
    """An intake catalog being put together, which takes its description from the last of some versions."""

    def __init__(self, manifests: list[Manifest]) -> None:
        metadata = {"name": manifests[-1].name, "versions": [manifest.version for manifest in manifests]}
        metadata |= manifests[-1].metadata.model_dump(mode="json", exclude_defaults=True)
        self.content: dict[str, Any] = {"version": 2, "metadata": metadata}
        self.content |= {key: {} for key in ("user_parameters", "aliases", "data", "entries")}

    def add(self, manifests: list[Manifest], folder: str, prefix: str = "") -> None:
        """List what any of these versions holds. The last is the default."""
        parameters = self.content["user_parameters"]
        parameters[f"{prefix}version"] = manifests[-1].version
        parameters.setdefault("basin", next(iter(manifests[-1].basins.values())).file)
        escaping = {manifest.has_escapes for manifest in manifests}
        table_options = reader_options(any(escaping))
        for manifest in manifests:
            for step in manifest.stores:
                self._file(prefix + step, _XARRAY, f"{folder}/{step}.zarr", {"consolidated": True})
                if step != "yearly":
                    options = table_options | {"parse_dates": ["date"]}
                    self._file(f"{prefix}{step}_csv", _PANDAS, f"{folder}/{step}/{{basin}}.csv", options)
            if OUTLINES in manifest.files:
                self._file(f"{prefix}outlines", _SHAPES, f"{folder}/{OUTLINES}", {})
            for name, path in manifest.tables.items():
                text = [column for version in manifests for column in version.text_columns(name)]
                self._file(prefix + name, _PANDAS, f"{folder}/{path}", reader_options(any(escaping), text))
                if len(escaping) > 1:
                    self._read_as_its_release_does(prefix, name, folder)

    def _read_as_its_release_does(self, prefix: str, table: str, folder: str) -> None:
        """Pass a table on to the chosen version's own catalog, as formats differ in the reader's options.

        These are two calls of methods, because a pipeline of intake drops the keywords given to ``read``.
        """
        release, reader = f"{prefix}release", f"{prefix}{table}_reader"
        self._file(release, _CATALOG, f"{folder}/catalog.yaml", {})
        getting = {"args": [f"{{data({release})}}", table], "method_name": "__getitem__"}
        self._entry(reader, "transform:Method", "intake.readers.readers:PandasCSV", getting)
        reading = {"args": [f"{{data({reader})}}"], "method_name": "read"}
        self._entry(prefix + table, "transform:Method", _PANDAS, reading)

    def _file(self, name: str, output: str, url: str, options: dict[str, Any]) -> None:
        datatype, reader = _READERS[output]
        self.content["aliases"][name] = name
        self.content["data"][f"{name}_files"] = {"metadata": {}, "user_parameters": {}} | {
            "datatype": f"intake.readers.datatypes:{datatype}",
            "kwargs": {"url": url, "storage_options": "{STORAGE_OPTIONS}"},
        }
        self._entry(name, f"readers:{reader}", output, {"args": [f"{{data({name}_files)}}"], **options})

    def _entry(self, name: str, reader: str, output: str, keywords: dict[str, Any]) -> None:
        described = {"reader": f"intake.readers.{reader}", "output_instance": output, "kwargs": keywords}
        self.content["entries"][name] = {"metadata": {}, "user_parameters": {}, **described}

    def text(self) -> bytes:
        """Return YAML in ASCII, which reads the same under any locale."""
        return yaml.dump(self.content, Dumper=_Dumper, sort_keys=False, default_flow_style=None).encode()


def release_catalog(manifest: Manifest) -> bytes:
    """Return the catalog that opens a release wherever its folder is moved or served."""
    catalog = _CatalogFile([manifest])
    catalog.add([manifest], "{CATALOG_DIR}")
    return catalog.text()


def _manifests(outputs: Location, name: str) -> list[Manifest]:
    manifests = []
    for version in list_versions(outputs, name):
        # One damaged version must not take the others out of the catalog; `verify` reports it.
        with suppress(ReconstructError):
            release = Published(f"{dataset_url(outputs, name)}/{version}")
            # The lists of files are long, and the catalog asks only for the outlines.
            files = {path: digest for path, digest in release.description.files.items() if path == OUTLINES}
            manifest = replace(release.description, version=version, files=files, sizes={})
            manifests.append(replace(manifest, has_escapes=_reads_as_escaped(release)))
    return manifests


def _reads_as_escaped(release: Published) -> bool:
    """Tell whether today's options read a release's tables right, as they do unless format 1 has a backslash.

    Its own catalog is the last resort, since that passes pandas the deprecated ``float_precision``.
    """
    manifest = release.description
    with_users_text = [path for name, path in manifest.tables.items() if name in ("basins", "changes")]
    with suppress(ReconstructError):
        return manifest.has_escapes or not any(b"\\" in release.read(path) for path in with_users_text)
    return False


def _seen_from(catalogs: Path, url: str) -> str:
    fs, root = fsspec.url_to_fs(url)
    if not isinstance(fs, LocalFileSystem):
        return public_text(url)
    # Windows has no relative path from one drive to another.
    if Path(root).resolve().drive != catalogs.resolve().drive:
        return root
    # A path through a linked folder still holds when the workspace moves, so it is the first choice.
    relative = os.path.relpath(root, catalogs)
    if (catalogs / relative).resolve() != Path(root).resolve():
        relative = os.path.relpath(Path(root).resolve(), catalogs.resolve())
    return "{CATALOG_DIR}/" + Path(relative).as_posix()


def refresh_catalog(outputs: Location, name: str, catalogs: Path) -> None:
    """Make ``catalogs/<name>.yaml`` list the versions that exist, and those of the dataset's projections."""
    catalogs.mkdir(parents=True, exist_ok=True)
    path = catalogs / f"{file_stem(name)}.yaml"
    with FileLock(work_folder(outputs, catalogs) / f"{path.name}.lock"):
        if not (manifests := _manifests(outputs, name)):
            return
        catalog = _CatalogFile(manifests)
        catalog.add(manifests, f"{_seen_from(catalogs, dataset_url(outputs, name))}/{{version}}")
        if projections := _manifests(outputs, f"{name}-{PROJECTIONS}"):
            folder = _seen_from(catalogs, dataset_url(outputs, f"{name}-{PROJECTIONS}"))
            catalog.add(projections, f"{folder}/{{{PROJECTIONS}_version}}", f"{PROJECTIONS}_")
        text = catalog.text()
        if not path.is_file() or path.read_bytes() != text:
            replace_file(path, text)
