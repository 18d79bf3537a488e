"""Reading 89 century-long daily gauge records, beside pandas told exactly what each file looks like.

The records are invented. Times are CPU seconds, the better of two runs.
"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.tables import Tables
from benchmarks.timing import best_time
from reconstruct.core.source import Source
from reconstruct.io.tables import read_series

IDS = [f"G{number:03}" for number in range(89)]


def write_layouts(folder: Path) -> dict[str, tuple[str, Callable[[], dict]]]:
    """Write the same flows in each layout. Returns its `file`, and the pandas code that reads it."""
    days = pd.date_range("1901-01-01", "2019-12-31")
    flows = np.random.default_rng(0).gamma(2, 20, (len(IDS), len(days))).round(2)
    iso, dotted = days.strftime("%Y-%m-%d").tolist(), days.strftime("%d.%m.%Y").tolist()
    cells = [list(map(str, flow)) for flow in flows.tolist()]
    with (folder / "long.csv").open("w") as long:
        long.write("basin,date,flow\n")
        for basin, flow in zip(IDS, cells, strict=True):
            rows = list(map(",".join, zip(iso, flow, strict=True)))
            (folder / f"{basin}.csv").write_text("\n".join(["date,flow", *rows]))
            long.write(f"{basin}," + f"\n{basin},".join(rows) + "\n")
            european = "\n".join(map(";".join, zip(dotted, (c.replace(".", ",") for c in flow), strict=True)))
            (folder / f"{basin}.txt").write_text(f"Datum;Abfluss\n{european}")
    wide = map(",".join, zip(iso, *cells, strict=True))
    (folder / "wide.csv").write_text("\n".join([",".join(["date", *IDS]), *wide]))

    def read(name: str, date_format: str = "%Y-%m-%d", **options: Any) -> pd.DataFrame:
        table = pd.read_csv(folder / name, **options)
        column = "Datum" if "Datum" in table else "date"
        return table.set_index(pd.to_datetime(table.pop(column), format=date_format))

    return {
        "A CSV for each gauge": ("{basin}.csv", lambda: {b: read(f"{b}.csv")["flow"] for b in IDS}),
        "The same with semicolons, decimal commas and dd.mm.yyyy": (
            "{basin}.txt",
            lambda: {b: read(f"{b}.txt", "%d.%m.%Y", sep=";", decimal=",")["Abfluss"] for b in IDS},
        ),
        "One wide CSV": ("wide.csv", lambda: dict(read("wide.csv").items())),
        "One long CSV": ("long.csv", lambda: dict(iter(read("long.csv").groupby("basin")["flow"]))),
    }


def measure() -> Tables:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for layout, (file, peer) in write_layouts(Path(folder)).items():
            source = Source(file=f"{folder}/{file}")
            ours, series = best_time(partial(read_series, source, IDS, quantity="discharge"), 2)
            theirs, expected = best_time(peer, 2)
            for basin in IDS:
                np.testing.assert_allclose(series[basin].observations.value, expected[basin], rtol=1e-12)
            times = {"This package (CPU s)": f"{ours:.2f}", "pandas (CPU s)": f"{theirs:.2f}"}
            rows.append({"Layout": layout, **times, "Speed-up": f"{theirs / ours:.1f}"})
    yield "tables", rows
