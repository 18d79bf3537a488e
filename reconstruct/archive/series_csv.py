"""A basin's series as CSV text."""

import csv
import io
from functools import lru_cache
from itertools import groupby

import numpy as np
import orjson
import xarray as xr

from reconstruct.archive.variables import BITS
from reconstruct.core.csv_tables import escaped

COLUMNS = ("discharge", "discharge_lower", "discharge_upper", "glue_p05", "glue_p95")


@lru_cache(maxsize=2)
def _dates(days: bytes) -> np.ndarray:
    """Spell out the dates once, since every basin has the same."""
    return np.frombuffer(days, "datetime64[D]").astype("S10").astype(object)


def _rows(table: np.ndarray) -> list[bytes]:
    """Format a 2-D array. orjson finds the shortest exact digits many times faster than pandas."""
    text = orjson.dumps(np.ascontiguousarray(table), option=orjson.OPT_SERIALIZE_NUMPY)
    return text[2:-2].replace(b"null", b"").split(b"],[")


def _line(cells: list[str]) -> bytes:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(map(escaped, cells))
    return line.getvalue().encode()


def series_csv(series: xr.Dataset) -> bytes:
    """Write the date, the main flows and the flags, with the digits that give back each float32 exactly.

    Further dimensions, such as the scenario, become columns at the end, and times at which they have no
    discharge are left out.

    >>> time = np.array(["2000-01-01"], "datetime64[ns]")
    >>> series_csv(xr.Dataset({"discharge": ("time", [0.1]), "flag": ("time", [2])}, {"time": time}))
    b'date,discharge,flag\\n2000-01-01,0.1,2\\n'
    """
    names = [name for name in (*COLUMNS, "flag", "discharge_filled", "filled_from") if name in series]
    outer = [str(dim) for dim in series["discharge"].dims if dim != "time"]
    sizes = {dim: series.sizes[dim] for dim in (*outer, "time")}
    arrays = {name: series.variables[name].set_dims(sizes).to_numpy() for name in names}
    dates = _dates(series["time"].to_numpy().astype("datetime64[D]").tobytes())
    text = [_line(["date", *names, *outer])]
    for index in np.ndindex(arrays["discharge"].shape[:-1]):
        kept = np.isfinite(arrays["discharge"][index]) if outer else np.ones(len(dates), bool)
        if not kept.any():
            continue
        columns = [dates[kept].tolist()]
        for is_bits, run in groupby(names, BITS.__contains__):
            columns.append(
                _rows(
                    np.stack([arrays[name][index][kept] for name in run], 1).astype(
                        np.int32 if is_bits else np.float32
                    )
                )
            )
        labels = [str(series[dim].to_numpy()[i]) for dim, i in zip(outer, index, strict=True)]
        end = b"," + _line(labels) if outer else b"\n"
        text += [end.join(map(b",".join, zip(*columns, strict=True))), end]
    return b"".join(text)
