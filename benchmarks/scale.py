"""Whole runs on an invented archive of the Tianshan paper's size, each timed as a command.

``python -m benchmarks.scale [ROW ...]`` runs some rows or all. A row makes whatever it needs, and with
``--folder`` a later call reuses the inputs, the first release and its timing. Memory is the peak of
the summed proportional set sizes of the command and its workers. Building forcing is timed by
``benchmarks.forcing``.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import pandas as pd
import psutil
import yaml

import reconstruct
from reconstruct.core.code import code_digest
from reconstruct.example.files import outlines, write_inputs
from reconstruct.example.region import large_region
from reconstruct.pipeline.init import workspace_files


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    gib: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.cpu_seconds:.1f} CPU s, {self.gib:.2f} GiB"


def measured(*words: object) -> Cost:
    """Run the command, sampling it and its workers."""
    started, before, peak = time.perf_counter(), os.times(), 0
    command = psutil.Popen([sys.executable, "-m", "reconstruct", *map(str, words)], stdout=subprocess.DEVNULL)
    while command.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [command, *command.children(recursive=True)]
            sizes = [process.memory_full_info() for process in family]
            peak = max(peak, sum(getattr(size, "pss", size.rss) for size in sizes))
        with suppress(psutil.TimeoutExpired):
            command.wait(min(0.05 + (time.perf_counter() - started) / 20, 0.5))
    if command.returncode:
        raise SystemExit(f"reconstruct {words[0]} failed")
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return Cost(time.perf_counter() - started, cpu, peak / 2**30)


@dataclass(frozen=True)
class Archive:
    """An invented region, and a workspace for each model and number of workers."""

    folder: Path
    basins: int
    model: str
    workers: int = 2

    @property
    def inputs(self) -> Path:
        return self.folder / f"{self.basins}-basins"

    @property
    def workspace(self) -> Path:
        return self.inputs / f"{self.model}-{self.workers}-workers"

    def recipe(self) -> Path:
        """Invent the inputs, unless they are there, and write the recipe."""
        if not (self.inputs / "basins.geojson").exists():
            shutil.rmtree(self.inputs, ignore_errors=True)
            region = large_region(self.basins)
            write_inputs(region, self.inputs / "inputs")
            (self.inputs / "basins.geojson").write_text(outlines(region))
        example = yaml.safe_load(workspace_files(example=True)["reconstruct.yaml"])
        recipe = {key: example[key] for key in ("basins", "forcing", "gauges")}
        recipe["basins"]["file"] = "basins.geojson"
        path = self.inputs / f"{self.model}.yaml"
        path.write_text(yaml.safe_dump({"name": "invented", "model": self.model} | recipe, sort_keys=False))
        return path

    def run(self) -> Cost:
        return measured("run", self.recipe(), "--workspace", self.workspace, "--workers", self.workers)

    def first_run(self) -> Cost:
        """Time a run in an empty workspace, unless this code has already been timed there."""
        record = self.workspace / f"cost-{code_digest()[:12]}.json"
        if not record.exists():
            shutil.rmtree(self.workspace, ignore_errors=True)
            record.write_text(json.dumps(asdict(self.run())))
        return Cost(**json.loads(record.read_text()))


def first(archive: Archive) -> str:
    return f"{archive.basins} basins, {archive.model} | 20 minutes, 4 GiB | {archive.first_run()}"


def unchanged(archive: Archive) -> str:
    archive.first_run()
    return f"Again with nothing changed | 5 s | {archive.run()}"


def new_year(archive: Archive) -> str:
    """Repeat the last year of the daily gauge of median length, in a copy of the workspace."""
    archive.first_run()
    daily = (one for one in large_region(archive.basins).valleys if not one.monthly and one.years[1] < 2019)
    valley = min(daily, key=lambda one: abs(one.years[1] - one.years[0] - 19))
    gauge = archive.inputs / "inputs" / "gauges" / f"{valley.id}.csv"
    original, flow = gauge.read_bytes(), pd.read_csv(gauge, index_col=0, parse_dates=True)
    with tempfile.TemporaryDirectory(dir=archive.folder) as copy:
        shutil.copytree(archive.workspace, copy, dirs_exist_ok=True)
        try:
            pd.concat([flow, flow[-365:].shift(365, "D")]).to_csv(gauge)
            cost = measured("run", archive.recipe(), "--workspace", copy, "--workers", archive.workers)
        finally:
            gauge.write_bytes(original)
        changes = reconstruct.diff(*(f"{copy}/outputs/invented/{version}" for version in ("1.0.0", "1.1.0")))
    moved = changes.loc[changes["what"] == "values", "basin"].nunique()
    return f"After one gauge gains a year | 45 s | {cost}; values moved in {moved} basin"


def workers(archive: Archive) -> str:
    two, one = archive.first_run(), replace(archive, workers=1).first_run()
    ratio = f"{one.seconds / two.seconds:.2f} times ({one.seconds:.0f} s against {two.seconds:.0f} s)"
    return f"Two workers against one | 1.8 times as fast | {ratio}"


def tenfold(archive: Archive) -> str:
    small = replace(archive, model="hbv")
    few, many = small.first_run(), replace(small, basins=10 * small.basins).first_run()
    ratio = f"{many.seconds / few.seconds:.1f} times ({many}; against {few})"
    return f"Ten times the basins, hbv | 11 times the time, 6 GiB | {ratio}"


def catalog(archive: Archive) -> str:
    archive.first_run()
    program = (
        "import sys, time, dask.array, intake, xarray, zarr\n"
        "started = time.perf_counter()\n"
        "flow = intake.open_catalog(sys.argv[1])['daily'].read()\n"
        "flow['discharge'].sel({sys.argv[2]: sys.argv[3]}).load()\n"
        "print(time.perf_counter() - started)"
    )
    line = [sys.executable, "-c", program, str(archive.workspace / "catalogs" / "invented.yaml")]
    basin, month = (
        float(subprocess.check_output(line + at)) for at in (["basin", "B001"], ["time", "1985-07"])
    )
    return (
        f"Open and read a basin's century; a month of every basin | 1 s each | {basin:.2f} s; {month:.2f} s"
    )


ROWS: dict[str, Callable[[Archive], str]] = {
    row.__name__.replace("_", "-"): row for row in (first, unchanged, new_year, catalog, workers, tenfold)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}")
    parser.add_argument("--basins", type=int, default=89)
    parser.add_argument("--model", default="hybrid")
    parser.add_argument("--folder", type=Path, help="keep inputs and workspaces here")
    asked = parser.parse_args()
    if unknown := set(asked.rows) - set(ROWS):
        parser.error(f"no such row: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as temporary:
        archive = Archive((asked.folder or Path(temporary)).absolute(), asked.basins, asked.model)
        print("| Job | Target | Measured |\n|---|---|---|", flush=True)
        for row in asked.rows or ROWS:
            print(f"| {ROWS[row](archive)} |", flush=True)


if __name__ == "__main__":
    main()
