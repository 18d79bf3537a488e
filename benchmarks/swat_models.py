"""SWAT, the BiLSTM and their three couplings on the test years of Little River and Huancane.

python -m benchmarks.swat_models [DATA] [--workspace DIR]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from benchmarks.real_data import DATA
from benchmarks.swat import unpack
from reconstruct.io.swat.reader import read_project
from reconstruct.pipeline.compare import compare

#: The project, the gauge's file, and the training and test years. The years before them are warm-up.
BASINS = {
    "little-river": ("lr_shipped", "observed_little_river_j.csv.xz", [2003, 2009], [2010, 2012]),
    "huancane": ("hu_shipped", "observed_huancane.csv.xz", [2011, 2013], [2014, 2015]),
}

COLUMNS = {
    "Rank": ("rank", ".0f"),
    "Validation NSE": ("validation_nse", ".3f"),
    "Test NSE": ("nse", ".3f"),
    "R2": ("r2", ".3f"),
    "PBIAS (%)": ("pbias", ".1f"),
    "RSR": ("rsr", ".2f"),
    "Peak (m3/s)": ("peak_flow", ".3g"),
    "Low (m3/s)": ("low_flow", ".3g"),
}


def write_recipe(name: str, data: Path, folder: Path) -> Path:
    """Write a recipe in which SWAT runs on its own gauges, and the networks read their basin means."""
    variant, gauge, train, test = BASINS[name]
    project = read_project(unpack(data, variant, folder))
    assert project.weather is not None
    km2 = project.values["SUB_KM.sub"]
    means = {
        variable: pd.DataFrame(project.weather.series[variable].T, project.weather.time).mul(km2).sum(axis=1)
        / (km2 @ np.isfinite(project.weather.series[variable]))
        for variable in ("pr", "tasmin", "tasmax")
    }
    pd.DataFrame(means).rename_axis("date").to_csv(folder / "weather.csv", float_format="%.3f")
    lat, elevation = (km2 @ project.values[key] / km2.sum() for key in ("LATITUDE.sub", "ELEV.sub"))
    lon = -83.7 if lat > 0 else -69.8
    (folder / "basin.csv").write_text(
        f"id,area_km2,lat,lon,elevation_m\n{name},{km2.sum():.2f},{lat:.2f},{lon},{elevation:.0f}\n"
    )
    recipe = {
        "name": name,
        "basins": {"file": "basin.csv", "id": "id"},
        "forcing": {
            variable: {
                "file": "weather.csv",
                "variable": variable,
                "units": "mm/day" if variable == "pr" else "degC",
            }
            for variable in means
        },
        "gauges": {
            "file": str((data / "swat" / gauge).absolute()),
            "variable": "discharge_m3s",
            "units": "m3/s",
        },
        "split": {"train": train, "test": test},
        "model": {"kind": "swat", "project": "TxtInOut", "weather": "project"},
    }
    (folder / "reconstruct.yaml").write_text(yaml.safe_dump(recipe, sort_keys=False))
    return folder / "reconstruct.yaml"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=DATA)
    parser.add_argument("--workspace", type=Path, help="Keep the recipes, the cache and the figures here.")
    given = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in BASINS:
            folder = (given.workspace or Path(scratch)) / name
            found = compare(write_recipe(name, given.data, folder), workers=1)
            test = found.scores[found.scores["period"] == "test"].set_index("model")
            for model, row in found.ranking.join(test).iterrows():
                cells = [format(row[column], style) for column, style in COLUMNS.values()]
                rows.append([name, model, *cells])
            extremes = (f"{row[f'observed_{which}_flow']:.3g}" for which in ("peak", "low"))
            rows.append([name, "observed", *[""] * (len(COLUMNS) - 2), *extremes])
    for cells in [["Basin", "Model", *COLUMNS], ["---"] * (len(COLUMNS) + 2), *rows]:
        print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
