"""Reading a release, on any file system."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from reconstruct.archive.manifest import MANIFEST, checksum, has_escapes, load_manifest, public_text
from reconstruct.core.csv_tables import read_table
from reconstruct.core.errors import InputError, ReconstructError

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

Location = str | Path
StorageOptions = dict[str, Any] | None


@contextmanager
def reaching(url: str) -> Iterator[None]:
    """Explain a failure to reach a file system. Each kind has exceptions of its own, with no common base."""
    try:
        yield
    except (ReconstructError, FileNotFoundError, NotADirectoryError):
        raise
    except Exception as fault:
        address = public_text(url) if "://" in url else url
        raise InputError(
            f"cannot reach {address}: {fault}. Check the address and your credentials"
        ) from fault


class Published:
    """One version of a dataset: a folder or URL that holds ``manifest.json``."""

    def __init__(self, location: Location, storage_options: StorageOptions = None) -> None:
        self.storage_options = storage_options
        url = re.sub(r"[/\\]+(manifest\.json|catalog\.yaml)?$", "", str(location))
        with reaching(url):
            self.fs, self.root = fsspec.url_to_fs(url, **(storage_options or {}))
        self.url: str = self.root if isinstance(self.fs, LocalFileSystem) else url

    def __repr__(self) -> str:
        return f"Published({self.url!r})"

    @cached_property
    def manifest(self) -> dict[str, Any]:
        try:
            with reaching(self.url):
                return load_manifest(self.fs.cat_file(f"{self.root}/{MANIFEST}"), self.url)
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(
                f"{self.url} is not a release: it has no {MANIFEST}. "
                "Give the folder of one version, such as outputs/<name>/1.0.0"
            ) from None

    @property
    def name(self) -> str:
        return self.manifest["name"]

    @property
    def version(self) -> str:
        return self.manifest["version"]

    @property
    def steps(self) -> list[str]:
        """``daily`` and ``monthly``, or ``monthly`` alone."""
        return [step for step in ("daily", "monthly") if step in self.manifest["stores"]]

    def read(self, path: str) -> bytes:
        """Return a file's content, having checked it against the manifest."""
        try:
            data = self.fs.cat_file(f"{self.root}/{path}")
        except FileNotFoundError:
            raise ReconstructError(f"{path} is missing from {self.url}; restore it from a copy") from None
        if checksum(data) != self.manifest["files"].get(path):
            raise ReconstructError(f"{path} has been altered in {self.url}; restore it from a copy")
        return data

    def table(self, name: str) -> "pd.DataFrame":
        """Read a table by its catalog name, such as ``skill``. One that the release lacks is empty."""
        import pandas as pd

        if name not in self.manifest["tables"]:
            return pd.DataFrame({"basin": []})
        return read_table(self.read(self.manifest["tables"][name]), is_escaped=has_escapes(self.manifest))

    def store(self, step: str) -> "xr.Dataset":
        """Open the ``daily``, ``monthly`` or ``yearly`` store lazily."""
        import xarray as xr

        options = {"storage_options": self.storage_options} if self.storage_options else {}
        return xr.open_dataset(
            f"{self.url}/{step}.zarr", engine="zarr", consolidated=True, backend_kwargs=options
        )

    def load_lines(self, folder: str | None = None) -> str:
        """Return the Python that opens this release, as it lies here or in `folder`."""
        catalog = f"{self.url if folder is None else folder}/catalog.yaml"
        return (
            "import intake\n"
            f"catalog = intake.open_catalog({catalog!r})\n"
            f"flow = catalog[{self.steps[0]!r}].read()\n"
            f"flow['discharge'].sel(basin={next(iter(self.manifest['basins']))!r})"
        )


def as_published(release: "Published | Location") -> Published:
    return release if isinstance(release, Published) else Published(release)


def outside_releases(folder: Path) -> Path:
    """Refuse to write into a release, which is never changed once published."""
    folder = folder.expanduser().resolve()
    for parent in (folder, *folder.parents):
        if (parent / MANIFEST).is_file() and (parent / "monthly.zarr").is_dir():
            raise InputError(f"{folder} lies in a release, which is never changed; choose another folder")
    return folder
