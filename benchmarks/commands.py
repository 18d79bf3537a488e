"""Every command on the example, cold and warm, and its Python function in a session that has used it.

``swat`` runs on the Huancané project. ``fetch`` is left out, since its time is the server's.
"""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import yaml

from benchmarks.real_data import DATA
from benchmarks.swat import unpack
from benchmarks.tables import Tables
from benchmarks.whole_runs import measured
from reconstruct.example.region import EXAMPLE


class Command(NamedTuple):
    """A command line and the same as a call. ``{out}`` is a new path each time."""

    line: str
    call: str = ""
    cached: bool = False


RELEASE = "outputs/example/1.0.0"
COMMANDS = {
    "--help": Command("--help"),
    "init --example": Command("init {out} --example", "init(out, example=True)"),
    "check": Command("check", "check()", cached=True),
    "run": Command("run", "run()", cached=True),
    "run --dry-run": Command("run --dry-run", "plan()"),
    "verify": Command(f"verify {RELEASE}", f"verify('{RELEASE}')"),
    "diff": Command(f"diff {RELEASE} hbv/{RELEASE}", f"diff('{RELEASE}', 'hbv/{RELEASE}')"),
    "report": Command("report --out {out}", "private_report(out=out)"),
    "prune": Command("prune", "prune()"),
    "delineate": Command(
        "delineate outlets.csv inputs/dem.tif --out {out}.gpkg", "delineate('outlets.csv', 'inputs/dem.tif')"
    ),
    "products": Command("products", "rank_products()", cached=True),
    "compare -m hbv,lstm": Command("compare -m hbv,lstm", "compare(models=['hbv', 'lstm'])", cached=True),
    "sensitivity": Command("sensitivity", "sensitivity_analysis()", cached=True),
    "project": Command("project", "project()", cached=True),
    "forecast": Command("forecast", "issue_forecast()", cached=True),
    "forecast --hindcast": Command("forecast --hindcast", "hindcast()", cached=True),
    "swat simulate": Command("swat simulate TxtInOut --out {out}.csv", "simulate_swat('TxtInOut')"),
    "swat copy": Command(
        "swat copy TxtInOut --out {out} --change r__CN2.mgt=-0.1",
        "copy_swat('TxtInOut', out, {'r__CN2.mgt': -0.1})",
    ),
    "swat calibrate": Command(
        "swat calibrate TxtInOut observed.csv.xz --out {out}",
        "calibrate_swat('TxtInOut', 'observed.csv.xz', out)",
    ),
}
SECTIONS = {
    "sensitivity": {"basins": ["N3"]},
    "products": {
        "candidates": {"own": None, "other": {"pr": "inputs/climate/pr_day_Invented-A_historical_*.nc"}}
    },
}
SESSION = """
import tempfile, time, reconstruct
for _ in range(2):
    out, started = tempfile.mkdtemp(dir=".") + "/new", time.perf_counter()
    reconstruct.{call}
print(time.perf_counter() - started)
"""


def prepare(folder: Path) -> None:
    """Add to the example what the other commands need."""
    recipe = yaml.safe_load((folder / "reconstruct.yaml").read_text())
    (folder / "reconstruct.yaml").write_text(yaml.safe_dump(recipe | SECTIONS))
    (folder / "hbv.yaml").write_text(yaml.safe_dump(recipe | {"model": "hbv"}))
    measured("run", "hbv.yaml", "--workspace", "hbv", cwd=folder)
    rows = (f"{valley.id},{valley.outlet[0]},{valley.outlet[1]}\n" for valley in EXAMPLE.valleys)
    (folder / "outlets.csv").write_text("id,lon,lat\n" + "".join(rows))
    unpack("hu_shipped", folder)
    shutil.copy(DATA / "swat" / "observed_huancane.csv.xz", folder / "observed.csv.xz")


def timed_row(name: str, folder: Path) -> dict[str, Any]:
    command, cold, in_python = COMMANDS[name], None, None
    words = shlex.split(command.line.format(out=name.replace(" ", "-") + "-out"))
    if command.cached:
        shutil.rmtree(folder / "private" / ".cache", ignore_errors=True)
        cold = measured(*words, cwd=folder)
    if command.call:
        session = [sys.executable, "-c", SESSION.format(call=command.call)]
        in_python = float(subprocess.check_output(session, cwd=folder))
    warm = measured(*words, cwd=folder)
    return {
        "Command": f"`{name}`",
        "Empty cache, s": cold and f"{cold.seconds:.1f}",
        "Again, s": f"{warm.seconds:.2f}",
        "Again in Python, s": in_python and f"{in_python:.2f}",
        "Peak memory, GiB": f"{(cold or warm).gib:.2f}",
    }


def measure() -> Tables:
    with TemporaryDirectory() as temporary:
        measured("init", folder := Path(temporary), "--example")
        prepare(folder)
        new = {"NUMBA_CACHE_DIR": str(folder / "kernels")}
        first = measured("run", "--workspace", "first", cwd=folder, env=new)
        rows = [timed_row(name, folder) for name in COMMANDS]
    compiling = {"Empty cache, s": f"{first.seconds:.1f}", "Peak memory, GiB": f"{first.gib:.2f}"}
    rows.insert(list(COMMANDS).index("run"), {"Command": "`run`, an installation's first"} | compiling)
    yield "example", rows
