"""Two workers against one, on an invented archive of the Tianshan paper's size with ``model: hbv``."""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.large_region import large_region
from benchmarks.tables import Tables
from benchmarks.whole_runs import BASINS, compile_kernels, invent, measured


def measure() -> Tables:
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        compile_kernels(folder)
        recipe = invent(large_region(BASINS), "hbv", folder)
        costs = {n: measured("run", recipe, "--workspace", folder / str(n), "--workers", n) for n in (1, 2)}
    rows = [
        {"Workers": count, **cost.cells(), "Times as fast": f"{costs[1].seconds / cost.seconds:.2f}"}
        for count, cost in costs.items()
    ]
    yield "runs", rows
