"""What kind of content a file holds, told by its name."""

from pathlib import Path

from reconstruct.core.source import is_url
from reconstruct.io.messages import file_name

_ARRAYS = (".nc", ".nc4", ".cdf", ".netcdf", ".h5", ".zarr", ".zip", ".grib", ".grb", ".grib2")
_VECTORS = (".shp", ".gpkg", ".geojson", ".json", ".fgb", ".kml", ".gml", ".gdb", ".zip")
_PACKED_TABLES = (".csv.zip", ".txt.zip")


def _ends(path: str, endings: tuple[str, ...]) -> bool:
    name = file_name(path).lower()
    return name.endswith(endings) and not name.endswith(_PACKED_TABLES)


def is_zarr(path: str) -> bool:
    return _ends(path, (".zarr",)) or (not is_url(path) and Path(path).is_dir())


def is_array(path: str) -> bool:
    """Tell whether a file is NetCDF or Zarr, or a ZIP archive that may hold such."""
    return _ends(path, _ARRAYS) or is_zarr(path)


def is_table(path: str) -> bool:
    """Tell whether a source of values through time is a table, which goes by any name but an array's.

    >>> is_table("01060000.dly.gz"), is_table("flow.csv.zip"), is_table("era5.zarr/")
    (True, True, False)
    """
    return not is_array(path)


def is_vector(path: str) -> bool:
    """Tell whether a file holds shapes."""
    return _ends(path, _VECTORS)
