"""Open NetCDF, Zarr, GRIB and GeoTIFF, wherever they lie and however they were packed for download."""

import errno
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from reconstruct.core.buckets import storage_options
from reconstruct.core.errors import InputError
from reconstruct.core.records import Dataset
from reconstruct.core.source import is_url, local_file
from reconstruct.io.kinds import array_members, is_zarr
from reconstruct.io.messages import file_name, naming

#: Past this, one member of a ZIP archive is more likely a fault than a download.
MAX_UNPACKED_BYTES = 200 * 2**30


def members(path: str) -> list[str]:
    """List the gridded files inside a ZIP archive, whatever its name, or else return the path itself."""
    if is_zarr(path) or path.startswith("zip://"):
        return [path]
    with unreadable(path), Path(local_file(path)).open("rb") as stream:
        if stream.read(4) != b"PK\x03\x04":
            return [path]
        inside = array_members(zipfile.ZipFile(stream))
    if not inside:
        raise InputError(f"{file_name(path)} is a ZIP archive without grids; unpack it, and name a file")
    if max(member.file_size for member in inside) > MAX_UNPACKED_BYTES:
        raise InputError(f"{file_name(path)} holds a file over {MAX_UNPACKED_BYTES >> 30} GiB; unpack it")
    return sorted(f"zip://{member.filename}::{path}" for member in inside)


@contextmanager
def unreadable(path: str) -> Iterator[None]:
    """Turn a library's complaint about a damaged file into an error that names it."""
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError, KeyError, zipfile.BadZipFile, zlib.error) as fault:
        if getattr(fault, "errno", None) == errno.ENOSPC:
            raise
        reason = getattr(fault, "strerror", None) or str(fault).partition("\n")[0].replace(path, "it")
        raise InputError(
            f"cannot read {file_name(path)} as NetCDF, Zarr, GRIB or GeoTIFF ({reason}); "
            "if it is damaged or cut short, download it again"
        ) from fault


def on_disk(path: str) -> str:
    """Return the local file that holds one of `members`."""
    if not path.startswith("zip://"):
        return local_file(path)
    member, _, archive = path.removeprefix("zip://").partition("::")
    local = local_file(archive)
    return str(Path(_unpacked(local, Path(local).stat().st_mtime_ns, member).name, "member.nc"))


# Only the last few copies are kept, so that decades of archives never fill the temporary folder.
@lru_cache(maxsize=3)
def _unpacked(archive: str, modified_ns: int, member: str) -> TemporaryDirectory[str]:
    # A folder, because Windows lets nobody else open a temporary file while it is held.
    folder = TemporaryDirectory(prefix="reconstruct-", ignore_cleanup_errors=True)
    with zipfile.ZipFile(archive) as packed, Path(folder.name, "member.nc").open("wb") as copy:
        shutil.copyfileobj(packed.open(member), copy)
    return folder


def _open(path: str, **options: Any) -> Dataset:
    import xarray as xr

    with unreadable(path):
        if is_zarr(path):
            if not is_url(path) and not any(Path(path, name).exists() for name in ("zarr.json", ".zgroup")):
                name = file_name(path)
                raise InputError(f"{name} is a folder, and no Zarr store; name its files, as in {name}/*.nc")
            consolidated = None if is_url(path) else False
            options["storage_options"] = storage_options(path) or None
            return xr.open_dataset(path, engine="zarr", consolidated=consolidated, **options)
        if _needs_h5netcdf(file := on_disk(path)):
            return xr.open_dataset(file, engine="h5netcdf", phony_dims="sort", **options)
        return xr.open_dataset(file, engine="netcdf4", **options)


def _needs_h5netcdf(file: str) -> bool:
    """Tell whether a file has variables of strings, and no compression that h5py lacks.

    netCDF4 is faster, but crashes Python on such a file if the user's notebook has it open too.
    """
    import h5py

    if not h5py.is_hdf5(file):
        return False
    with h5py.File(file) as content:
        arrays = [array for array in content.values() if isinstance(array, h5py.Dataset)]
        pipelines = (array.id.get_create_plist() for array in arrays)
        filters = (each.get_filter(index)[0] for each in pipelines for index in range(each.get_nfilters()))
        return any(array.dtype.kind == "O" for array in arrays) and all(map(h5py.h5z.filter_avail, filters))


def open_dataset(path: str) -> Dataset:
    """Open a file with its times and packed values decoded. It is lazy, unless it is a ZIP archive."""
    import xarray as xr

    if (inside := members(path)) == [path]:
        return _open(path, decode_timedelta=False)
    parts = []
    for member in inside:
        with _open(member, decode_timedelta=False) as part:
            parts.append(part.load())
    return xr.merge(parts, join="outer", compat="override")


def open_raw(path: str) -> Dataset:
    """Open one of `members` lazily, with every value as it is stored. Its content tells its format."""
    if not is_zarr(path):
        with unreadable(path):
            with Path(file := on_disk(path)).open("rb") as stream:
                head = stream.read(256)
            with naming(file_name(path)):
                if head.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+", b"\x1f\x8b")):
                    from reconstruct.io.grids.geotiff import open_geotiff

                    return open_geotiff(file)
                if b"GRIB" in head and not head.startswith((b"CDF", b"\x89HDF")):
                    from reconstruct.io.grids.grib import open_grib

                    return open_grib(file)
    return _open(path, decode_cf=False, cache=False, create_default_indexes=False)


def labels_in(values: np.ndarray) -> list[str]:
    """Read ids or names as text, whether a file keeps them as numbers, strings or rows of characters.

    >>> labels_in(np.array([2316200.0])), labels_in(np.array([[b"A", b"1", b" "]]))
    (['2316200'], ['A1'])
    """
    if values.dtype.kind == "f":
        return [np.format_float_positional(value, trim="-") for value in values]
    cells = [b"".join(characters) for characters in values] if values.ndim == 2 else values.tolist()
    if any(isinstance(cell, bytes) for cell in cells):
        from reconstruct.io.text import decode

        cells = list(map(decode, cells))
    return [str(cell).strip() for cell in cells]
