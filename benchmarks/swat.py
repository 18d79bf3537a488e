"""The engine against the daily output of SWAT2012 itself, and its speed.

python -m benchmarks.swat [DATA]
"""

import sys
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.real_data import DATA
from reconstruct.evaluation.metrics import nse, pbias
from reconstruct.io.swat.reader import read_project
from reconstruct.models.swat.simulator import SWAT, simulate_swat

VARIANTS = ("lr_shipped", "lr_p2", "lr_snow", "lr_snow_p1", "hu_shipped", "hu_snow")
_FIRST_SCORED = {"lr": "2003", "hu": "2011"}


def unpack(data: Path, variant: str, folder: Path) -> Path:
    with tarfile.open(data / "swat" / variant / "TxtInOut.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "TxtInOut"


def nanoseconds(simulator: SWAT, sets: int) -> float:
    """Return the CPU time for one HRU and day, set-up and routing included, for random sets."""
    parameters = simulator.space.from_unit(np.random.default_rng(0).random((sets, len(simulator.space))))
    times = []
    for _ in range(3):
        start = time.process_time()
        simulator(parameters)
        times.append(time.process_time() - start)
    return 1e9 * min(times) / (sets * len(simulator.project.subbasin) * len(simulator.time))


def main() -> None:
    data = Path(sys.argv[1]) if len(sys.argv) > 1 else DATA
    print("| Variant | HRUs | Daily NSE | Volume (%) | ns an HRU-day, 64 sets | ns an HRU-day, 1 set |")
    print("|---" * 6 + "|")
    for variant in VARIANTS:
        with tempfile.TemporaryDirectory() as folder:
            project = read_project(unpack(data, variant, Path(folder)))
        ours = simulate_swat(project)["reach_3"][_FIRST_SCORED[variant[:2]] :].to_numpy()
        theirs = pd.read_csv(data / "swat" / variant / "reach_daily.csv.xz")["flow_out_3"].to_numpy()[
            -len(ours) :
        ]
        simulator = SWAT(project)
        print(
            f"| {variant} | {len(project.subbasin)} | {nse(ours, theirs):.4f} | {-pbias(ours, theirs):+.2f} "
            f"| {nanoseconds(simulator, 64):.1f} | {nanoseconds(simulator, 1):.0f} |"
        )


if __name__ == "__main__":
    main()
