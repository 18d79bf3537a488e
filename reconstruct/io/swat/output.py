"""Read the reach output that SWAT itself writes."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.core.errors import InputError
from reconstruct.io.swat.text import Folder
from reconstruct.io.swat.weather import simulated_days

_FLOWS = {"FLOW_IN": "flow_in", "FLOW_OUT": "flow_out", "EVAP": "evaporation", "TLOSS": "transmission_loss"}
_MONTHLY, _DAILY = 0, 1


def read_reach_output(path: Path | str, *, project: Path | str | None = None) -> xr.Dataset:
    """Read the flows in an ``output.rch`` of daily, monthly or yearly values, which may be compressed.

    Parameters
    ----------
    path : path
        The output file.
    project : path, optional
        The folder whose ``file.cio`` dates the rows, which hold no year. By default, the output's folder.

    Returns
    -------
    xarray.Dataset
        Those printed of ``flow_in``, ``flow_out``, ``evaporation`` and ``transmission_loss``, in m3/s on
        (reach, time). Months and years are dated on their first day, and SWAT's summary rows are left out.
    """
    path = Path(path)
    lines = pd.read_csv(path, sep="\0", header=None, dtype=str, encoding="latin-1", quoting=3)[0]
    is_row, headings = lines.str.startswith("REACH"), lines[lines.str.match(r"\s+RCH\s")]
    if headings.empty or not is_row.any():
        raise InputError(f"{path} is not SWAT2012's output.rch: it has no RCH heading above REACH rows")
    before, _, after = headings.iloc[0].partition("AREAkm2")
    names = [name for name in re.findall(r"(\w+?)cms", after) if name in _FLOWS]
    dates = before.split()[2:]
    width = len(dates) + 3 + len(names)
    words = lines[is_row].str[5:].str.split(n=width, expand=True).reindex(columns=range(width))
    table = words.apply(pd.to_numeric, errors="coerce")
    if table.isna().any(axis=None):
        raise InputError(f"{path} has a broken row; run SWAT again, and let it finish")
    reaches = table[0].unique()
    if len(table) % len(reaches):
        raise InputError(f"{path} ends in the middle of a time step; run SWAT again, and let it finish")
    steps = table.to_numpy().reshape(-1, len(reaches), width)
    if len(dates) == 3:
        month, day, year = steps[:, 0, 2:5].T
        time = pd.DatetimeIndex(pd.to_datetime({"year": year, "month": month, "day": day}))
    else:
        time, rows = _dated(steps[:, 0, 2], Folder(project or path.parent), path)
        steps = steps[rows]
    flows = {
        _FLOWS[name]: (("reach", "time"), steps[:, :, column].T, {"units": "m3 s-1"})
        for column, name in enumerate(names, len(dates) + 3)
    }
    return xr.Dataset(flows, {"reach": reaches.astype(int), "time": time.rename("time")})


def _dated(stamps: np.ndarray, folder: Folder, path: Path) -> tuple[pd.DatetimeIndex, np.ndarray]:
    """Date the MON column by file.cio, and say which of its rows are time steps."""
    cio = folder.open("file.cio")
    values = cio.values("cio")
    if values["ILOG.cio"]:
        raise InputError(f"{path} holds logarithms of flow; set ILOG to 0 in {cio.path}, and run SWAT again")
    days = simulated_days(cio)
    days = days[days.year >= days.year[0] + values["NYSKIP.cio"]]
    if values["IPRINT.cio"] == _DAILY:
        time, expected, rows = days, days.day_of_year, np.arange(len(stamps))
    elif values["IPRINT.cio"] == _MONTHLY:
        time = days.to_period("M").unique().to_timestamp()
        # A row for the year follows each December, and the mean of all years comes last.
        expected, rows = time.month, np.flatnonzero(stamps[:-1] <= 12)
    else:
        time = days.to_period("Y").unique().to_timestamp()
        expected, rows = time.year, np.flatnonzero(stamps > 1000)
    if not np.array_equal(stamps[rows], expected):
        raise InputError(f"{path} does not cover the period in {cio.path}; run SWAT again with that file.cio")
    return time, rows
