"""Glacier basins on test years: the Rhone at Gletsch, Kyzylsuu, and Ala-Archa back to 1930."""

import tempfile
from pathlib import Path
from typing import Any

from benchmarks.real_data import DATA, publish, read_recipe, scores_on_test_years
from benchmarks.tables import Tables

RHONE = DATA / "swiss_alpine" / "ch_rhone_gletsch"
NAMES = {"15189": "Alamedin", "15194": "Ala-Archa"}


def rhone() -> dict[str, Any]:
    """The ice is known from the 2016 outlines and thickness alone; measured balances only score it."""
    weather = {"file": f"{RHONE}/meteo.csv", "elevation": 2702}
    ice = {
        "file": f"{RHONE}/glaciers/sgi_2016.shp",
        "year": 2016,
        "thickness": f"{RHONE}/glaciers/ice_thickness.tif",
    }
    return {
        "basins": {"file": f"{RHONE}/outline.shp", "dem": f"{RHONE}/dem.tif", "glaciers": ice},
        "forcing": {
            "pr": weather | {"variable": "precip(mm/day)", "units": "mm/day"},
            "tas": weather | {"variable": "temp(C)", "units": "degC"},
        },
        "gauges": {"file": f"{RHONE}/discharge.csv", "variable": "Discharge (m3/s)", "units": "m3/s"},
        "split": {"train": [2001, 2020], "test": [1983, 2000]},
    }


def kyzylsuu() -> dict[str, Any]:
    folder = DATA / "tianshan_kyzylsuu"
    weather = {"file": f"{folder}/era5.csv", "elevation": 3335.7}
    ice = {"file": f"{folder}/glacier_profile.csv", "year": 2000}
    return {
        "basins": {
            "file": f"{folder}/catchment.geojson",
            "id": "LABEL_1",
            "dem": f"{folder}/srtm_gee.tif",
            "glaciers": ice,
        },
        "forcing": {
            "pr": weather | {"variable": "RRR", "units": "mm/day"},
            "tas": weather | {"variable": "T2", "units": "K"},
        },
        "gauges": {"file": f"{folder}/obs_runoff_example.csv", "variable": "Qobs", "units": "m3/s"},
        "split": {"train": [2000, 2020], "test": [1982, 1999]},
    }


def ala_archa_1930() -> dict[str, Any]:
    """Ten-day weather from a valley station gives a monthly model."""
    folder, basins = DATA / "tianshan_alaarcha_1930", read_recipe("ala_archa")["basins"]
    return {
        "basins": basins | {"only": ["15194"]},
        "forcing": {
            "pr": {"file": f"{folder}/P.csv", "units": "mm"},
            "tas": {"file": f"{folder}/T.csv", "units": "degC", "fill_gaps": 11},
        },
        "gauges": {"file": f"{folder}/Q.csv", "units": "m3/s"},
        "split": {"train": [1990, 2011], "test": [1930, 1989]},
    }


def years(recipe: dict[str, Any], part: str) -> str:
    return "-".join(str(day)[:4] for day in recipe["split"][part])


def measure() -> Tables:
    recipes = {
        "Rhone at Gletsch": rhone(),
        "Kyzylsuu": kyzylsuu(),
        "Ala-Archa and Alamedin": read_recipe("ala_archa"),
        "Ala-Archa, monthly, from a valley station": ala_archa_1930(),
    }
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for number, (label, recipe) in enumerate(recipes.items()):
            release, _ = publish(recipe | {"name": "mountain"}, Path(scratch, str(number)))
            scores = scores_on_test_years(
                release, "daily" if (release / "daily.zarr").exists() else "monthly"
            )
            rows += [
                {
                    "Basin": label if len(scores) == 1 else NAMES[str(basin)],
                    "Trained on, tested on": ", ".join(years(recipe, part) for part in ("train", "test")),
                    "NSE": score["nse"],
                    "Over day-of-year means": f"{score['climatology_skill']:.2f}",
                    "Annual anomaly correlation": f"{score['anomaly_correlation']:.2f}",
                    "PBIAS": f"{score['pbias']:.0f}%",
                }
                for basin, score in scores.iterrows()
            ]
    yield "skill", rows
