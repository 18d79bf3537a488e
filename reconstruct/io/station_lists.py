"""Lists of stations that stand inside files of their records: GRDC's headers, and NetCDF."""

from collections.abc import Sequence

import pandas as pd

from reconstruct.core.errors import InputError
from reconstruct.io.messages import file_name, naming
from reconstruct.io.tables.names import find_column, folded
from reconstruct.io.tables.sheets import WORKBOOKS, read_sheets

#: The columns that a header gives, by how their keys begin in old and new exports.
_GRDC_KEYS = {
    "grdc_no": ("grdcno",),
    "river": ("river",),
    "station": ("station",),
    "country": ("country",),
    "lat": ("latitude",),
    "lon": ("longitude",),
    "area_km2": ("catchmentarea",),
    "gauge_altitude_m": ("altitude",),
    "downstream": ("nextd",),
}


def grdc_station(path: str) -> pd.DataFrame | None:
    """Read the header of a GRDC text file as a table of one row. For any other file, return None."""
    if path.lower().endswith(WORKBOOKS):
        return None
    with naming(file_name(path)):
        lines = [line.strip('"; \t,') for line in read_sheets(path)[0].lines]
    header = [line.partition(":") for line in lines if line.startswith("#") and ":" in line]
    row = {
        column: next((value.strip() for key, _, value in header if folded(key).startswith(starts)), "")
        for column, starts in _GRDC_KEYS.items()
    }
    if not row["grdc_no"]:
        return None
    row = {column: "" if cell == "-" or cell.startswith("-999") else cell for column, cell in row.items()}
    row["name"] = " at ".join(filter(None, (row["river"], row["station"])))
    table = pd.DataFrame(row, [1])
    table.attrs["decimal"] = "."
    return table


def array_stations(path: str, id_names: Sequence[str]) -> pd.DataFrame:
    """Read the variables of a NetCDF or Zarr file that have one value for each station."""
    from reconstruct.io.grids.files import labels_in, open_dataset

    with naming(file_name(path)), open_dataset(path) as dataset:
        columns = {str(name): values for name, values in dataset.variables.items() if values.ndim == 1}
        if (position := find_column(list(columns), id_names)) is None:
            raise InputError(f"no variable is plainly the id; set `id` to one of {', '.join(columns)}")
        stations = list(columns.values())[position].dims
        cells = {name: array.to_numpy() for name, array in columns.items() if array.dims == stations}
    table = pd.DataFrame({name: v if v.dtype.kind in "iuf" else labels_in(v) for name, v in cells.items()})
    return table.set_axis(table.index + 1)
