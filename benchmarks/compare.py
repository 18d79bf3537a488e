"""SWAT, the BiLSTM and their three couplings on the test years of Little River and Huancané."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.real_data import DATA
from benchmarks.swat import BASINS, unpack
from benchmarks.tables import Tables
from reconstruct import compare
from reconstruct.io.swat.reader import read_project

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


def swat_recipe(name: str, folder: Path) -> dict[str, Any]:
    """Return a recipe in which SWAT runs on its own gauges, and the networks read their basin means."""
    variant, gauge, train, test = BASINS[name]
    label = name.lower().replace(" ", "-").replace("é", "e")
    project = read_project(unpack(variant, folder))
    assert project.weather is not None
    km2 = project.values["SUB_KM.sub"]
    means = {
        variable: pd.DataFrame(project.weather.series[variable].T, project.weather.days).mul(km2).sum(axis=1)
        / (km2 @ np.isfinite(project.weather.series[variable]))
        for variable in ("pr", "tasmin", "tasmax")
    }
    pd.DataFrame(means).rename_axis("date").to_csv(folder / "weather.csv", float_format="%.3f")
    lat, elevation = (km2 @ project.values[key] / km2.sum() for key in ("LATITUDE.sub", "ELEV.sub"))
    lon = -83.7 if lat > 0 else -69.8
    (folder / "basin.csv").write_text(
        f"id,area_km2,lat,lon,elevation_m\n{label},{km2.sum():.2f},{lat:.2f},{lon},{elevation:.0f}\n"
    )
    return {
        "name": label,
        "basins": {"file": str(folder / "basin.csv"), "id": "id"},
        "forcing": {
            variable: {
                "file": str(folder / "weather.csv"),
                "variable": variable,
                "units": "mm/day" if variable == "pr" else "degC",
            }
            for variable in means
        },
        "gauges": {
            "file": str(DATA / "swat" / gauge),
            "variable": "discharge_m3s",
            "units": "m3/s",
        },
        "split": {"train": train, "test": test},
        "model": {"kind": "swat", "project": str(folder / "TxtInOut"), "weather": "project"},
    }


def measure() -> Tables:
    rows = []
    for name in BASINS:
        with tempfile.TemporaryDirectory() as scratch:
            found = compare(swat_recipe(name, Path(scratch)), workspace=scratch, workers=1)
        if found.failed:
            raise RuntimeError(found.failed)
        test = found.scores[found.scores["period"] == "test"].set_index("model")
        for model, row in found.ranking.join(test).iterrows():
            cells = {head: format(row[column], style) for head, (column, style) in COLUMNS.items()}
            rows.append({"Basin": name, "Model": model, **cells})
        extremes = {f"{one.title()} (m3/s)": f"{row[f'observed_{one}_flow']:.3g}" for one in ("peak", "low")}
        rows.append({"Basin": name, "Model": "observed", **extremes})
    yield "couplings", rows
