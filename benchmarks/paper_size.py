"""An invented archive of the Tianshan paper's size with the default model: built, then regenerated."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import reconstruct
from benchmarks.large_region import large_region
from benchmarks.tables import Tables
from benchmarks.whole_runs import BASINS, compile_kernels, invent, measured
from reconstruct.example.region import Region


def add_a_year(region: Region, folder: Path) -> str:
    """Repeat the last year of the daily gauge whose record is nearest to the median length."""
    daily = (one for one in region.valleys if not one.monthly and one.years[1] < region.years[1])
    valley = min(daily, key=lambda one: abs(one.years[1] - one.years[0] - 19))
    gauge = folder / "inputs" / "gauges" / f"{valley.id}.csv"
    flow = pd.read_csv(gauge, index_col=0, parse_dates=True)
    pd.concat([flow, flow[-365:].shift(365, "D")]).to_csv(gauge)
    return valley.id


def measure() -> Tables:
    with TemporaryDirectory() as temporary:
        folder, region = Path(temporary), large_region(BASINS)
        compile_kernels(folder)
        run = "run", invent(region, "hybrid", folder), "--workers", 2
        costs = {"The first run": measured(*run)}
        disk = {
            heading: sum(file.stat().st_size for file in (folder / inner).rglob("*"))
            for heading, inner in {
                "The release, GB": "outputs/invented",
                "Its cache, GB": "private/.cache",
            }.items()
        }
        costs["Again with nothing changed"] = measured(*run)
        grown = add_a_year(region, folder)
        costs["After one gauge gains a year"] = measured(*run)
        changes = reconstruct.diff(*(folder / "outputs/invented" / version for version in ("1.0.0", "1.1.0")))
    # Filled values move wherever the gauge is a neighbour.
    if (moved := set(changes.loc[changes["variable"] == "discharge", "basin"])) != {grown}:
        raise SystemExit(f"A new year at {grown} moved the discharge of {moved}.")
    yield "runs", [{"Job": job} | cost.cells() for job, cost in costs.items()]
    yield "disk", [{heading: f"{size / 1e9:.1f}" for heading, size in disk.items()}]
