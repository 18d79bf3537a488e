"""What kind of content a file holds, told mostly by its name."""

import zipfile
from contextlib import suppress
from pathlib import Path

from reconstruct.core.source import is_url
from reconstruct.io.messages import file_name

_RASTERS = (".tif", ".tiff", ".tif.gz")
_ARRAYS = (
    ".nc",
    ".nc4",
    ".cdf",
    ".netcdf",
    ".h5",
    ".grib",
    ".grib1",
    ".grib2",
    ".grb",
    ".grb1",
    ".grb2",
    *_RASTERS,
)
_VECTORS = (".shp", ".gpkg", ".geojson", ".json", ".fgb", ".kml", ".gml", ".gdb", ".zip")
_PACKED_TABLES = (".csv.zip", ".txt.zip")


def _ends(path: str, endings: tuple[str, ...]) -> bool:
    name = file_name(path).lower()
    return name.endswith(endings) and not name.endswith(_PACKED_TABLES)


def is_zarr(path: str) -> bool:
    return _ends(path, (".zarr",)) or (not is_url(path) and Path(path).is_dir())


def is_array(path: str) -> bool:
    """Tell whether a file is NetCDF, Zarr, GRIB or GeoTIFF, or a ZIP archive that may hold such."""
    if _ends(path, (".zip",)) and not is_url(path) and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return bool(array_members(archive))
    return _ends(path, (".zip", *_ARRAYS)) or is_zarr(path) or _is_grib(path)


def _is_grib(path: str) -> bool:
    """Tell GRIB by its first bytes, since its providers often give it no ending."""
    head = b""
    # Whichever reader is chosen says why a file cannot be opened.
    with suppress(OSError), Path(path).open("rb") as stream:
        head = stream.read(8)
    return head[:4] == b"GRIB" and head[7:] in (b"\1", b"\2")


def is_raster(path: str) -> bool:
    return _ends(path, _RASTERS)


def array_members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    members = (member for member in archive.infolist() if "__MACOSX" not in member.filename)
    return [member for member in members if member.filename.lower().endswith(_ARRAYS)]


def is_table(path: str) -> bool:
    """Tell whether a source of values through time is a table, which goes by any name but an array's.

    >>> is_table("01060000.dly.gz"), is_table("flow.csv.zip"), is_table("era5.zarr/")
    (True, True, False)
    """
    return not is_array(path)


def is_vector(path: str) -> bool:
    """Tell whether a file holds shapes."""
    return _ends(path, _VECTORS)
