"""Building band forcing for 89 invented basins and 119 years, beside only reading the same chunks.

The optional argument is a folder that keeps the 1.2 GB of invented files for the next run.
Times are CPU seconds of one process, after imports and with numba's cache warm.
"""

import resource
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
from pydantic import TypeAdapter

from benchmarks.invented_grids import LAT, LON, WEATHER, write_region
from reconstruct.basins.load import load_basins
from reconstruct.basins.settings import BasinSettings
from reconstruct.core.basin import Basin
from reconstruct.core.errors import Findings
from reconstruct.forcing.build import basin_forcing, read_forcing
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


def measure(folder: Path, scratch: Path) -> None:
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
    band_days = sum(timed(assemble, jobs.values()))
    total = time.process_time() - started
    steps = {
        "Only reading the chunks, with netCDF4": floor,
        "Building all forcing": total,
        "- scanning the files": seconds["scan_forcing"],
        "- weights, from the DEM": seconds["weigh_basins"],
        "- reading and averaging": seconds["read_grids"],
        "- checks and Penman-Monteith PET": seconds["assemble"],
    }
    print("| Step | CPU seconds | Times the read |\n|---|---|---|")
    for step, taken in steps.items():
        print(f"| {step} | {taken:.2f} | {taken / floor:.2f} |")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"\n{band_days / 1e6:.0f} million band-days; peak memory {peak:.0f} MiB.")


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(temporary, "inputs")
        write_region(folder)
        measure(folder, Path(temporary))


if __name__ == "__main__":
    main()
