"""Lists of stations: plain tables, and those that stand inside GRDC's and NetCDF files of records."""

from collections.abc import Sequence

import pandas as pd

from reconstruct.core.errors import InputError
from reconstruct.io.kinds import is_array, is_raster
from reconstruct.io.tables.names import find_column
from reconstruct.io.tables.plain import table_in
from reconstruct.io.tables.providers import grdc_header
from reconstruct.io.tables.sheets import numbered_lines, read_sheets

_IN_ANY_LIST = (("lat", "latitude", "gaugelat"), ("lon", "longitude", "gaugelon"), ("area", "areakm2"))
#: MOPEX's list has no heading, and ends each line with a name of several words.
_MOPEX_ENDING, _MOPEX_COLUMNS = ".gls", ["basin", "lon", "lat", "area (mi2)"]


def read_station_list(path: str, sheet: str | None, id_names: Sequence[str]) -> pd.DataFrame:
    """Read a row for each station, indexed by line. One of `id_names` heads the column of ids."""
    if is_raster(path):
        raise InputError("it is a raster; give a table or shapes here, and heights as the `dem`")
    if is_array(path):
        return _in_array(path, id_names)
    sheets = read_sheets(path, sheet)
    if path.endswith(_MOPEX_ENDING):
        words = numbered_lines(sheets[0].text).str.split(expand=True)
        return words.reindex(columns=range(4)).set_axis(_MOPEX_COLUMNS, axis=1)
    if header := grdc_header(sheets[0]):
        table = pd.DataFrame(header, [1]).drop(columns="content")
        table.attrs["decimal"] = "."
        return table
    return _upright(table_in(sheets, id_names))


def _in_array(path: str, id_names: Sequence[str]) -> pd.DataFrame:
    """Read the variables of a NetCDF or Zarr file that have one value for each station."""
    from reconstruct.io.grids.files import open_dataset
    from reconstruct.io.tables.arrays import station_table

    with open_dataset(path) as dataset:
        names = [str(name) for name, values in dataset.variables.items() if values.ndim == 1]
        if (position := find_column(names, id_names)) is None:
            raise InputError(f"no variable is plainly the id; set `id` to one of {', '.join(names)}")
        return station_table(dataset, dataset[names[position]].dims[0])


def _upright(cells: pd.DataFrame) -> pd.DataFrame:
    """Turn a table that has a column for each station, and so has its headings down its first column."""
    names = cells.iloc[:, 0].tolist()
    if sum(find_column(names[:200], usual) is not None for usual in _IN_ANY_LIST) < 2:
        return cells
    turned = cells.iloc[:, 1:].set_axis(names).T.reset_index(names=cells.columns[0])
    return turned.set_axis(turned.index + 1)
