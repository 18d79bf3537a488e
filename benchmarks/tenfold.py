"""An invented archive of the Tianshan paper's size, and one of ten times that, on 20 GB of disk."""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.large_region import large_region
from benchmarks.tables import Tables
from benchmarks.whole_runs import BASINS, CHEAP_HBV, compile_kernels, invent, measured


def measure() -> Tables:
    costs = {}
    for basins in (BASINS, 10 * BASINS):
        with TemporaryDirectory() as temporary:
            compile_kernels(folder := Path(temporary))
            costs[basins] = measured("run", invent(large_region(basins), CHEAP_HBV, folder), "--workers", 2)
    rows = [
        {"Basins": basins, **cost.cells(), "Times as long": f"{cost.seconds / costs[BASINS].seconds:.1f}"}
        for basins, cost in costs.items()
    ]
    yield "runs", rows
