"""Band forcing and basin means for 89 invented basins and 119 years, beside a bare read and beside xagg.

Times are CPU seconds of one process, after imports and with numba's cache warm. The files take 1.2 GB.
"""

import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
from pydantic import TypeAdapter

from benchmarks.invented_grids import LAT, LON, WEATHER, outlines, weather, write_region
from benchmarks.tables import Rows, Tables
from benchmarks.timing import best_time
from reconstruct.basins.load import load_basins
from reconstruct.basins.settings import BasinSettings
from reconstruct.core.basin import Basin
from reconstruct.core.errors import Findings
from reconstruct.forcing.build import basin_forcing, read_forcing
from reconstruct.forcing.means import BasinMeans
from reconstruct.forcing.settings import Forcing


def read_only(folder: Path, basins: list[Basin]) -> None:
    """Decompress the window that holds the basins with netCDF4 itself, and do nothing with it."""
    west, south, east, north = np.array([basin.geometry.bounds for basin in basins if basin.geometry]).T
    rows = np.flatnonzero((south.min() - 0.25 < LAT) & (north.max() + 0.25 > LAT))
    columns = np.flatnonzero((west.min() - 0.25 < LON) & (east.max() + 0.25 > LON))
    for name in WEATHER:
        for path in folder.glob(f"*_{name}_*.nc"):
            with netCDF4.Dataset(path) as file:
                file.set_auto_maskandscale(False)
                file[name][:, rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]


def from_files(folder: Path, scratch: Path) -> Rows:
    settings = BasinSettings.model_validate(
        {"file": "basins.gpkg", "dem": "dem.tif"}, context={"folder": folder}
    )
    basins = load_basins(settings)
    basin_forcing(
        {name: folder / f"*_{name}_*1901_1910.nc" for name in ("pr", "tas")}, basins[:1], dem=settings.dem
    )
    sources = TypeAdapter(Forcing).validate_python({name: folder / f"*_{name}_*.nc" for name in WEATHER})
    seconds: Counter[str] = Counter()

    def timed(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        started = time.process_time()
        results = [function(item) for item in items]
        seconds[function.__name__] += time.process_time() - started
        return results

    def assemble(job: Any) -> int:
        return job()[0]["pet"].size

    started = time.process_time()
    read_only(folder, basins)
    floor, started = time.process_time() - started, time.process_time()
    jobs = read_forcing(sources, basins, scratch, Findings(), dem=settings.dem, map=timed)
    timed(assemble, jobs.values())
    total = time.process_time() - started
    steps = {
        "Only reading the chunks, with netCDF4": floor,
        "Building all forcing": total,
        "- scanning the files": seconds["scan_forcing"],
        "- weights, from the DEM": seconds["weigh_basins"],
        "- reading and averaging": seconds["read_grids"],
        "- checks and Penman-Monteith PET": seconds["assemble"],
    }
    return [
        {"Step": step, "CPU s": f"{taken:.1f}", "Times the read": f"{taken / floor:.2f}"}
        for step, taken in steps.items()
    ]


def in_memory() -> Rows:
    import xagg

    basins = outlines()
    # xagg would otherwise be charged for sorting the grid.
    grid = weather("tas", 1901, 2019).sortby("lat").copy()
    grid.data = np.ascontiguousarray(grid.data)
    weighing, means = best_time(lambda: BasinMeans(grid, basins.set_index("id").geometry), 5)
    averaging, ours = best_time(lambda: means(grid), 5)
    dataset = grid.to_dataset()
    with xagg.set_options(silent=True), warnings.catch_warnings(action="ignore"):
        weighing_too, overlaps = best_time(lambda: xagg.pixel_overlaps(dataset, basins), 2)
        xagg.aggregate(dataset.isel(time=slice(10)), overlaps, impl="numba")
        averaging_too, theirs = best_time(lambda: xagg.aggregate(dataset, overlaps, impl="numba"), 1)
    # xagg's weights are approximate, and the cells differ by several kelvin.
    np.testing.assert_allclose(theirs.to_dataset()["tas"].transpose(..., "time"), ours, atol=0.2)
    tools = {
        "`BasinMeans`": (weighing, averaging),
        f"xagg {version('xagg')}, with numba": (weighing_too, averaging_too),
    }
    return [
        {
            "Tool": tool,
            "Weights (CPU s)": one,
            "Means (CPU s)": two,
            "Means, times ours": round(two / averaging),
        }
        for tool, (one, two) in tools.items()
    ]


def measure() -> Tables:
    with tempfile.TemporaryDirectory() as inputs, tempfile.TemporaryDirectory() as scratch:
        write_region(Path(inputs))
        yield "files", from_files(Path(inputs), Path(scratch))
    yield "means", in_memory()
