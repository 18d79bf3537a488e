"""The engine against the daily output of SWAT2012 itself, and the speed of the engine and its commands."""

import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.real_data import DATA
from benchmarks.tables import Rows, Tables
from benchmarks.timing import best_time
from benchmarks.whole_runs import measured
from reconstruct import SWAT, simulate_swat
from reconstruct.evaluation.metrics import nse, pbias

VARIANTS = ("lr_shipped", "lr_p2", "lr_snow", "lr_snow_p1", "hu_shipped", "hu_snow")
#: Each basin's project, its gauge's file, and its training and test years. Those before them are warm-up.
BASINS = {
    "Little River": ("lr_shipped", "observed_little_river_j.csv.xz", [2003, 2009], [2010, 2012]),
    "Huancané": ("hu_shipped", "observed_huancane.csv.xz", [2011, 2013], [2014, 2015]),
}
_FIRST_SCORED = {"lr": "2003", "hu": "2011"}


def unpack(variant: str, folder: Path) -> Path:
    with tarfile.open(DATA / "swat" / variant / "TxtInOut.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "TxtInOut"


def nanoseconds(simulator: SWAT, sets: int) -> float:
    """Return the CPU time for one HRU and day, set-up and routing included, for random sets."""
    parameters = simulator.space.from_unit(np.random.default_rng(0).random((sets, len(simulator.space))))
    seconds, _ = best_time(lambda: simulator(parameters))
    return 1e9 * seconds / (sets * len(simulator.project.subbasin) * len(simulator.time))


def engine(scratch: Path) -> Rows:
    rows = []
    for variant in VARIANTS:
        simulator = SWAT(unpack(variant, scratch / variant))
        theirs = pd.read_csv(
            DATA / "swat" / variant / "reach_daily.csv.xz", index_col="date", parse_dates=True
        )
        ours, theirs = (
            flow[_FIRST_SCORED[variant[:2]] :].to_numpy()
            for flow in (simulate_swat(simulator.project)["reach_3"], theirs["flow_out_3"])
        )
        rows.append(
            {
                "Variant": variant,
                "HRUs": len(simulator.project.subbasin),
                "NSE against SWAT": f"{nse(ours, theirs):.4f}",
                "Volume (%)": f"{-pbias(ours, theirs):+.2f}",
                "ns an HRU-day, 64 sets": f"{nanoseconds(simulator, 64):.1f}",
                "ns an HRU-day, 1 set": f"{nanoseconds(simulator, 1):.0f}",
            }
        )
    return rows


def commands(scratch: Path) -> Rows:
    rows = []
    for name, (variant, gauge, train, _) in BASINS.items():
        project, out = unpack(variant, scratch / name), scratch / name / "calibrated"
        simulate = ("swat", "simulate", project, "--out", scratch / "flow.csv")
        calibrate = ("swat", "calibrate", project, DATA / "swat" / gauge, "--out", out)
        rows.append(
            {
                "Project": name,
                "`simulate` (CPU s)": f"{min(measured(*simulate).cpu_seconds for _ in range(2)):.1f}",
                "`calibrate` (CPU s)": f"{measured(*calibrate, '--years', *train).cpu_seconds:.1f}",
                **{
                    f"NSE, P-factor in {period}": f"{scores.nse:.2f}, {scores.p_factor:.2f}"
                    for period, scores in pd.read_csv(out / "scores.csv", index_col="period").iterrows()
                },
            }
        )
    return rows


def measure() -> Tables:
    with tempfile.TemporaryDirectory() as scratch:
        yield "engine", engine(Path(scratch))
        yield "commands", commands(Path(scratch))
