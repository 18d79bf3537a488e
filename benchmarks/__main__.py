"""Make the manual's measured tables: all of them, or those of the benchmarks named.

Those on real data take its folder from RECONSTRUCT_DATA. Peers come from ``pip install ".[benchmark]"``.
"""

import argparse
import os
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path

from benchmarks import tables

FOLDER = Path(__file__).parent
KNOWN = sorted(path.stem for path in FOLDER.glob("*.py") if "\ndef measure(" in path.read_text("utf-8"))


def run_here(name: str, write: bool) -> None:
    for key, rows in import_module(f"benchmarks.{name}").measure():
        table = tables.markdown(f"{name}/{key}", rows)
        print(table, flush=True)
        if write:
            tables.write(f"{name}/{key}", table)


def run_apart(name: str, write: bool) -> bool:
    """Run a benchmark on one thread, in a process that inherits no other's imports, caches or peak memory."""
    print(f"## {name}\n", flush=True)
    start = time.monotonic()
    code = f"from benchmarks.__main__ import run_here; run_here({name!r}, {write})"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=FOLDER.parent, env=os.environ | {"OMP_NUM_THREADS": "1"}
    )
    print(f"{name} took {time.monotonic() - start:.0f} s.\n", flush=True)
    return done.returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(KNOWN)}")
    parser.add_argument("--write", action="store_true", help="put the tables into the manual too")
    given = parser.parse_args()
    if unknown := set(given.names) - set(KNOWN):
        parser.error(f"no such benchmark: {', '.join(unknown)}")
    if failed := [name for name in given.names or KNOWN if not run_apart(name, given.write)]:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
