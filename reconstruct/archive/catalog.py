"""Intake catalogs: one inside each release, and one in the workspace for all versions of a dataset.

They are in intake's second format, because the first quietly ignores a parameter in a Zarr path.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import fsspec
import yaml
from filelock import FileLock
from fsspec.implementations.local import LocalFileSystem

from reconstruct.archive.manifest import has_escapes, public_text
from reconstruct.archive.names import file_stem
from reconstruct.archive.published import Location, Published, StorageOptions
from reconstruct.archive.staging import work_folder
from reconstruct.archive.versions import dataset_url, list_versions
from reconstruct.core.atomic import replace_file
from reconstruct.core.csv_tables import reader_options
from reconstruct.core.errors import ReconstructError

_XARRAY = ("Zarr", "XArrayDatasetReader", "xarray:Dataset")
_PANDAS = ("CSV", "PandasCSV", "pandas:DataFrame")
_CATALOG = ("YAMLFile", "YAMLCatalogReader", "intake.readers.entry:Catalog")
PROJECTIONS = "projections"


class _Dumper(yaml.SafeDumper):
    """Intake cannot follow YAML's references."""

    def ignore_aliases(self, data: Any) -> bool:
        return True


class Catalog:
    """A catalog being put together."""

    def __init__(self, manifest: dict[str, Any], versions: list[str]) -> None:
        metadata = {"name": manifest["name"], "versions": versions} | manifest["metadata"]
        self.content: dict[str, Any] = {"version": 2, "metadata": metadata}
        self.content |= {key: {} for key in ("user_parameters", "aliases", "data", "entries")}

    def add(self, manifests: list[dict[str, Any]], folder: str, prefix: str = "") -> None:
        """List what any of these versions holds. The last is the default."""
        parameters = self.content["user_parameters"]
        parameters[f"{prefix}version"] = manifests[-1]["version"]
        escaping = set(map(has_escapes, manifests))
        table_options = reader_options(any(escaping))
        for manifest in manifests:
            for step in manifest["stores"]:
                self._entry(prefix + step, _XARRAY, f"{folder}/{step}.zarr", {"consolidated": True})
                if step != "yearly":
                    options = table_options | {"parse_dates": ["date"]}
                    self._entry(f"{prefix}{step}_csv", _PANDAS, f"{folder}/{step}/{{basin}}.csv", options)
            for name, path in manifest["tables"].items():
                self._entry(prefix + name, _PANDAS, f"{folder}/{path}", table_options)
                if len(escaping) > 1:
                    self._read_as_its_release_does(prefix, name, folder)
        parameters.setdefault("basin", next(iter(manifests[-1]["basins"].values()))["file"])

    def _read_as_its_release_does(self, prefix: str, table: str, folder: str) -> None:
        """Pass a table on to the chosen version's own catalog, as formats differ in the reader's options."""
        self._entry(f"{prefix}release", _CATALOG, f"{folder}/catalog.yaml", {})
        steps = [
            [f"{{data({prefix}release)}}", [], {}],
            ["{func(intake.readers.transform:GetItem)}", [table], {}],
            # Intake reads a reader before it calls a method on it.
            ["{func(intake.readers.transform:Method)}", [], {"method_name": "copy"}],
        ]
        outputs = [_CATALOG[2], "intake.readers.readers:PandasCSV", _PANDAS[2]]
        self.content["entries"][prefix + table] |= {
            "reader": "intake.readers.convert:Pipeline",
            "kwargs": {"steps": steps, "out_instances": outputs},
        }

    def _entry(self, name: str, kind: tuple[str, str, str], url: str, options: dict[str, Any]) -> None:
        datatype, reader, output = kind
        empty: dict[str, Any] = {"metadata": {}, "user_parameters": {}}
        self.content["aliases"][name] = name
        self.content["data"][f"{name}_files"] = empty | {
            "datatype": f"intake.readers.datatypes:{datatype}",
            "kwargs": {"url": url, "storage_options": "{STORAGE_OPTIONS}"},
        }
        self.content["entries"][name] = empty | {
            "reader": f"intake.readers.readers:{reader}",
            "output_instance": output,
            "kwargs": {"args": [f"{{data({name}_files)}}"], **options},
        }

    def text(self) -> bytes:
        """Return YAML in ASCII, which reads the same under any locale."""
        return yaml.dump(self.content, Dumper=_Dumper, sort_keys=False, default_flow_style=None).encode()


def release_catalog(manifest: dict[str, Any]) -> bytes:
    """Return the catalog that opens a release wherever its folder is moved or served."""
    catalog = Catalog(manifest, [manifest["version"]])
    catalog.add([manifest], "{CATALOG_DIR}")
    return catalog.text()


def _manifests(outputs: Location, name: str, storage_options: StorageOptions) -> list[dict[str, Any]]:
    manifests = []
    for version in list_versions(outputs, name, storage_options):
        # One damaged version must not take the others out of the catalog; `verify` reports it.
        with suppress(ReconstructError):
            manifest = Published(f"{dataset_url(outputs, name)}/{version}", storage_options).manifest
            manifests.append(manifest | {"version": version, "files": None, "sizes": None})
    return manifests


def _seen_from(catalogs: Path, url: str, storage_options: StorageOptions) -> str:
    fs, root = fsspec.url_to_fs(url, **(storage_options or {}))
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


def refresh_catalog(
    outputs: Location, name: str, catalogs: Path, storage_options: StorageOptions = None
) -> Path:
    """Make ``catalogs/<name>.yaml`` list the versions that exist, and those of the dataset's projections."""
    catalogs.mkdir(parents=True, exist_ok=True)
    path = catalogs / f"{file_stem(name)}.yaml"
    work = work_folder(outputs, catalogs)
    with FileLock(work / f"{path.name}.lock"):
        manifests = _manifests(outputs, name, storage_options)
        if not manifests:
            return path
        catalog = Catalog(manifests[-1], [manifest["version"] for manifest in manifests])
        folder = _seen_from(catalogs, dataset_url(outputs, name), storage_options)
        catalog.add(manifests, f"{folder}/{{version}}")
        if projections := _manifests(outputs, f"{name}-{PROJECTIONS}", storage_options):
            folder = _seen_from(catalogs, dataset_url(outputs, f"{name}-{PROJECTIONS}"), storage_options)
            catalog.add(projections, f"{folder}/{{{PROJECTIONS}_version}}", f"{PROJECTIONS}_")
        text = catalog.text()
        if not path.is_file() or path.read_bytes() != text:
            replace_file(path, text)
    return path
