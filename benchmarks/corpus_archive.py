"""Real records of four continents as one archive: whether time and memory grow faster than the basins."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import xarray as xr
import yaml

from benchmarks.real_data import DATA
from benchmarks.tables import Tables
from benchmarks.whole_runs import CHEAP_HBV, compile_kernels, measured

RECORDS = (250, 2000)


def corpus_recipe(records: int, folder: Path) -> Path:
    """Join so many records, spread evenly over the corpus, in one file. Each keeps its own years."""
    tables, series = [], []
    for part in sorted(path.parent for path in (DATA / "corpus").glob("*/basins.csv")):
        table = pd.read_csv(part / "basins.csv", dtype={"basin": str}, index_col="basin")
        tables.append(table[["area_km2", "lat", "lon", "elevation_m"]].add_prefix(f"{part.name}-", axis=0))
        data = xr.load_dataset(part / f"{part.name}.nc").astype("float32")
        if "tmean" not in data:
            data["tmean"] = ((data["tmin"] + data["tmax"]) / 2).assign_attrs(units="degC")
        ids = [f"{part.name}-{basin}" for basin in data.indexes["basin"]]
        series.append(data[["prcp", "tmean", "q_obs"]].assign_coords(basin=ids))
    basins = pd.concat(tables)
    basins = basins.iloc[np.linspace(0, len(basins) - 1, records).round().astype(int)]
    folder.mkdir(parents=True, exist_ok=True)
    basins.to_csv(folder / "basins.csv")
    joined = xr.concat(series, "basin", join="outer").sel(basin=basins.index).drop_encoding()
    joined.to_netcdf(folder / "corpus.nc")
    recipe = {
        "name": "corpus",
        "basins": {"file": "basins.csv", "faulty": "leave out", "ungauged": "optional"},
        "forcing": {
            "pr": {"file": "corpus.nc", "variable": "prcp", "fill_gaps": 31},
            "tas": {"file": "corpus.nc", "variable": "tmean", "fill_gaps": 31},
        },
        "gauges": {"file": "corpus.nc", "variable": "q_obs", "license": "CC-BY-4.0"},
        "model": CHEAP_HBV,
        "final_fit": False,
    }
    (folder / "reconstruct.yaml").write_text(yaml.safe_dump(recipe, sort_keys=False))
    return folder / "reconstruct.yaml"


def measure() -> Tables:
    rows = []
    for records in RECORDS:
        with TemporaryDirectory() as temporary:
            compile_kernels(folder := Path(temporary))
            cost = measured("run", corpus_recipe(records, folder / "corpus"), "--workers", 2)
            basins = len(pd.read_csv(next(folder.glob("corpus/outputs/corpus/*/basins.csv"))))
        rows.append({"Basins": basins, **cost.cells(), "Seconds a basin": f"{cost.seconds / basins:.2f}"})
    yield "runs", rows
