"""Reading a release, on any file system."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from io import BufferedIOBase
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

import fsspec
from fsspec.implementations.local import LocalFileSystem

from reconstruct.archive.manifest import MANIFEST, Manifest, checksum, manifest_of_any_format, parse_manifest
from reconstruct.archive.redaction import public_text
from reconstruct.core import buckets
from reconstruct.core.csv_tables import read_table
from reconstruct.core.display import displayed
from reconstruct.core.errors import InputError, ReconstructError

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

Location = str | Path


@dataclass(eq=False)
class DamagedFile(ReconstructError):
    """A file of the release at `url` is missing, or else has been altered."""

    path: str
    url: str
    is_missing: bool = False

    @property
    def fault(self) -> str:
        return f"{self.path} is missing" if self.is_missing else f"{self.path} has been altered"

    def __str__(self) -> str:
        return f"{self.fault} {'from' if self.is_missing else 'in'} {self.url}; restore it from a copy"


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


@displayed("release", own_repr=True)
class Published:
    """A release: one version of a dataset, in a folder or packed in a ZIP file, on disk or at a URL.

    Parameters
    ----------
    location : path or URL
        Such as ``outputs/example/1.0.0`` or ``example-1.0.0.zip``. No file is read until it is asked for.
    storage_options : dict, optional
        What fsspec needs to reach a URL, such as credentials.

    Attributes
    ----------
    name, version, url : str
    steps : list of str
        ``daily`` and ``monthly``, or ``monthly`` alone.
    manifest : dict
        ``manifest.json`` as it is stored.

    Raises
    ------
    InputError
        If the location cannot be reached or, on first use, holds no release.
    """

    def __init__(self, location: Location, storage_options: dict[str, Any] | None = None) -> None:
        url = re.sub(r"[/\\]+(manifest\.json|catalog\.yaml)?$", "", str(location))
        self.storage_options = storage_options or buckets.storage_options(url)
        with reaching(url):
            self.fs, self.root = fsspec.url_to_fs(url, **self.storage_options)
        self.url: str = self.root if isinstance(self.fs, LocalFileSystem) else url
        self._folder = self.url
        if self.url.partition("?")[0].lower().endswith(".zip") and "::" not in url:
            self._enter_zip()

    def _enter_zip(self) -> None:
        self.storage_options = {"fo": self.url, "target_options": self.storage_options}
        with reaching(self.url):
            try:
                self.fs = fsspec.filesystem("zip", **self.storage_options)
            except FileNotFoundError:
                raise InputError(f"there is no file {self.url}; check its name") from None
            except BadZipFile:
                raise InputError(f"{self.url} is cut short or is no ZIP file; download it again") from None
        # A file manager puts the release's folder itself into the file.
        manifests = self.fs.glob(f"*/{MANIFEST}") if not self.fs.exists(MANIFEST) else []
        self.root = manifests[0].rpartition("/")[0] if len(manifests) == 1 else ""
        self._folder = f"zip://{self.root}"

    def __repr__(self) -> str:
        return f"Published({self.url!r})"

    @cached_property
    def manifest(self) -> dict[str, Any]:
        try:
            with reaching(self.url):
                return parse_manifest(self.fs.cat_file(f"{self.root}/{MANIFEST}"), self.url)
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(
                f"{self.url} is not a release: it has no {MANIFEST}. "
                "Give the folder of one version, such as outputs/<name>/1.0.0"
            ) from None

    @cached_property
    def description(self) -> Manifest:
        """The manifest as a typed record, which is alike for every format. The package reads only this."""
        return manifest_of_any_format(self.manifest)

    @property
    def name(self) -> str:
        return self.description.name

    @property
    def version(self) -> str:
        return self.description.version

    @property
    def steps(self) -> list[str]:
        return [step for step in ("daily", "monthly") if step in self.description.stores]

    @contextmanager
    def opened(self, path: str) -> Iterator[BufferedIOBase]:
        """Open one file as a stream, unchecked.

        Parameters
        ----------
        path : str
            Inside the release.

        Yields
        ------
        binary file
        """
        # Without blocks, a web server need not serve byte ranges.
        block_size = 0 if self._folder.startswith(("http:", "https:")) else None
        try:
            with self.fs.open(f"{self.root}/{path}", block_size=block_size) as file:
                yield file
        except FileNotFoundError:
            raise DamagedFile(path, self.url, is_missing=True) from None
        except (BadZipFile, zlib.error, EOFError):
            raise DamagedFile(path, self.url) from None

    def read(self, path: str) -> bytes:
        """Read one file, and check it against its checksum.

        Parameters
        ----------
        path : str
            Inside the release, such as ``daily/N1.csv``.

        Returns
        -------
        bytes

        Raises
        ------
        ReconstructError
            If the file is missing or has been altered.
        """
        with self.opened(path) as file:
            data = file.read()
        if checksum(data) != self.description.files.get(path):
            raise DamagedFile(path, self.url)
        return data

    def table(self, name: str) -> "pd.DataFrame":
        """Read one table, and check it against its checksum.

        Parameters
        ----------
        name : str
            As in the catalog, such as ``basins``, ``skill`` or ``trends``.

        Returns
        -------
        pandas.DataFrame
            With ids as text. A table that the release lacks has a column ``basin`` and no rows.

        Raises
        ------
        ReconstructError
            If the file is missing or has been altered.
        """
        import pandas as pd

        if name not in self.description.tables:
            return pd.DataFrame({"basin": []})
        content, text = self.read(self.description.tables[name]), self.description.text_columns(name)
        return read_table(content, is_escaped=self.description.has_escapes, text=text)

    def store(self, step: str) -> "xr.Dataset":
        """Open one Zarr store lazily. Its chunks are not checked: see `verify`.

        Parameters
        ----------
        step : {"daily", "monthly", "yearly"}

        Returns
        -------
        xarray.Dataset
            Discharge in m3/s on (basin, time), or glaciers and weather on (basin, year). Projections also
            have the dimensions ``scenario`` and ``climate_model``. What a basin lacks is NaN.
        """
        import xarray as xr

        options = {"storage_options": self.storage_options} if self.storage_options else {}
        return xr.open_dataset(
            f"{self._folder}/{step}.zarr", engine="zarr", consolidated=True, backend_kwargs=options
        )

    def load_lines(self, folder: str | None = None) -> str:
        """Write the lines of Python that open this release with intake.

        Parameters
        ----------
        folder : str, optional
            Where the reader will find the release. By default, where it is.

        Returns
        -------
        str
        """
        catalog = repr(f"{self.url if folder is None else folder}/catalog.yaml")
        if folder is None and self._folder != self.url:
            inside = f"{self.root}/catalog.yaml".lstrip("/")
            catalog = f"{'zip://' + inside!r}, storage_options={{'fo': {self.url!r}}}"
        return (
            "import intake\n"
            f"catalog = intake.open_catalog({catalog})\n"
            f"flow = catalog[{self.steps[0]!r}].read()\n"
            f"flow['discharge'].sel(basin={next(iter(self.description.basins))!r})"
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
