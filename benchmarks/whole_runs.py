"""Timing a whole command with its workers, and the invented archives that it is timed on."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import yaml

from benchmarks.large_region import large_region
from reconstruct.commands.init import workspace_files
from reconstruct.example.files import outlines, write_inputs
from reconstruct.example.region import Region

#: The number of basins in the Tianshan paper.
BASINS = 89
#: The least that can be asked of HBV, which leaves the rest of a run to show.
CHEAP_HBV = {"kind": "hbv", "runs": 64, "folds": 2, "criteria": ["nse"]}


@dataclass(frozen=True)
class Cost:
    """What a command and its workers took. `gib` is the peak of their summed proportional set sizes."""

    seconds: float
    cpu_seconds: float
    gib: float

    def cells(self) -> dict[str, str]:
        return {
            "Seconds": f"{self.seconds:.1f}",
            "CPU seconds": f"{self.cpu_seconds:.1f}",
            "Peak memory, GiB": f"{self.gib:.2f}",
        }


def measured(*words: object, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> Cost:
    """Run ``reconstruct`` with some arguments, sampling its memory from another thread."""
    line = [sys.executable, "-m", "reconstruct", *map(str, words)]
    started, before = time.perf_counter(), sum(os.times()[2:4])
    ended, sizes = threading.Event(), [0]
    command = subprocess.Popen(
        line, cwd=cwd, env=os.environ | dict(env or {}), stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )

    def sample() -> None:
        while not ended.wait(min(0.02 + (time.perf_counter() - started) / 20, 0.5)):
            with suppress(psutil.Error):
                parent = psutil.Process(command.pid)
                family = [one.memory_full_info() for one in (parent, *parent.children(recursive=True))]
                sizes.append(sum(getattr(size, "pss", size.rss) for size in family))

    threading.Thread(target=sample, daemon=True).start()
    printed = command.communicate()[0]
    ended.set()
    if command.returncode:
        sys.exit(f"reconstruct {words[0]} failed:\n{printed.decode()[-2000:]}")
    return Cost(time.perf_counter() - started, sum(os.times()[2:4]) - before, max(sizes) / 2**30)


def invent(region: Region, model: str | dict[str, Any], folder: Path) -> Path:
    """Write a region's inputs, and return its recipe."""
    write_inputs(region, folder / "inputs")
    (folder / "basins.geojson").write_text(outlines(region))
    example = yaml.safe_load(workspace_files(example=True)["reconstruct.yaml"])
    recipe = {"name": "invented", "model": model} | {
        key: example[key] for key in ("basins", "forcing", "gauges")
    }
    recipe["basins"]["file"] = "basins.geojson"
    (folder / "reconstruct.yaml").write_text(yaml.safe_dump(recipe, sort_keys=False))
    return folder / "reconstruct.yaml"


def compile_kernels(folder: Path) -> None:
    """Run a tiny archive, so that no timed run pays what an installation pays once."""
    measured("run", invent(large_region(2, (2008, 2019)), CHEAP_HBV, folder / "tiny"), "--workers", 1)
