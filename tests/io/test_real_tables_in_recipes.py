"""Every kind of real gauge and forcing table, from a recipe to what a model would see.

The expected means, in mm a year, are those that each data set's own notes give.
"""

import numpy as np
import pytest
import yaml

from reconstruct.core.basin import basin_mean
from reconstruct.pipeline.study.inputs import load_forcing
from reconstruct.pipeline.study.study import open_study

pytestmark = pytest.mark.slow


def source(file, variable=None, units=None, **more):
    return {"file": file, "variable": variable, "units": units, **more}


def weather(file, pr=None, tas=None, units=(None, None)):
    return {"pr": source(file, pr, units[0]), "tas": source(file, tas, units[1])}


def swiss(place):
    folder = f"swiss_alpine/ch_{place}"
    basins = {"file": f"{folder}/outline.shp", "dem": f"{folder}/dem.tif"}
    return basins, weather(f"{folder}/meteo.csv"), source(f"{folder}/discharge.csv", "Discharge (m3/s)")


def chirchik(kind):
    return source("tianshan_chirchik/*.csv.gz", "data", where={"code": "38462", "type": kind})


ARCHA = "tianshan_alamedin_alaarcha"
ARCHA_BASIN = {"file": f"{ARCHA}/gis/*.gpkg", "id": "CODE", "only": ["15194"]}

#: Basins (settings, or the id and area of a table's one row), forcing, gauges, and the means of P and Q.
CASES = {
    "rhone": (*swiss("rhone_gletsch"), 1969, 2338),
    "appenzell": (*swiss("sitter_appenzell"), 1909, 1441),
    "st-gallen": (*swiss("sitter_stgallen"), 1735, 1222),
    "kyzylsuu": (
        {"file": "tianshan_kyzylsuu/catchment.geojson", "id": "LABEL_1"},
        weather("tianshan_kyzylsuu/era5.csv", "RRR", "T2", ("mm", "K")),
        source("tianshan_kyzylsuu/obs_runoff_example.csv", units="m3/s"),
        1304,
        672,
    ),
    "mswep": (
        ARCHA_BASIN,
        {"pr": f"{ARCHA}/{{basin}}_*/mswep_*.csv", "tas": f"{ARCHA}/{{basin}}_*/era5_temperature_daily.csv"},
        f"{ARCHA}/{{basin}}_*/*.xlsx",
        669,
        663,
    ),
    "yearbooks": (
        ARCHA_BASIN,
        {
            "pr": source("tianshan_alaarcha_1930/P.csv", units="mm"),
            "tas": source("tianshan_alaarcha_1930/T.csv", units="degC", fill_gaps=15),
        },
        source("tianshan_alaarcha_1930/Q.csv", units="m3/s"),
        547,
        534,
    ),
    "chirchik": (
        ("16290", 2521),
        {"pr": chirchik("P") | {"fill_gaps": 366}, "tas": chirchik("T") | {"fill_gaps": 366}},
        source("tianshan_chirchik/*.csv.gz", "data"),
        842,
        994,
    ),
    "fulda": (("A", 2976), weather("isimip3a_hesse/*.csv"), "isimip3a_hesse/*.csv", 839, 332),
    "camels": (
        ("01022500", 587.676),
        dict.fromkeys(["pr", "tasmin", "tasmax", "rsds"], "formats/camels_us/{basin}_lump_cida_*.txt"),
        "formats/camels_us/{basin}_streamflow_qc.txt",
        3.2331 * 365.25,
        10.3356 * 86.4 / 587.676 * 365.25,
    ),
    "mopex": (
        ("01060000", 365.188),
        dict.fromkeys(["pr", "tasmin", "tasmax"], "formats/mopex/{basin}.dly.gz"),
        "formats/mopex/{basin}.dly.gz",
        None,
        1.8410 * 365.25,
    ),
    "ghcn": (
        ("A", 22),
        dict.fromkeys(["pr", "tasmin", "tasmax"], "formats/ghcnd/USW*.dly"),
        "swat/observed_little_river_j.csv.xz",
        3.2840 * 365.25,
        None,
    ),
    "manaus": (
        ("A", 3600),
        weather("cmip6_manaus/xavier_aggregated.csv", units=("mm/month", "degC")),
        "swat/observed_huancane.csv.xz",
        2341,
        None,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_real_tables_load_through_a_recipe(real_data, tmp_path, case):
    basins, forcing, gauges, pr_mm, runoff_mm = CASES[case]
    for folder in real_data.iterdir():
        (tmp_path / folder.name).symlink_to(folder)
    if isinstance(basins, tuple):
        (tmp_path / "basins.csv").write_text("basin,area_km2,lat,lon\n{},{},42,70\n".format(*basins))
        basins = {"file": "basins.csv"}
    recipe = tmp_path / "reconstruct.yaml"
    recipe.write_text(yaml.safe_dump({"name": case, "basins": basins, "forcing": forcing, "gauges": gauges}))
    with open_study(recipe, workers=1) as study:
        (basin,), (gauge,) = study.basins.values(), study.gauges.values()
        (entry,) = study.forcing_from(study.recipe.forcing).values()
        pr = load_forcing(entry).pr
    runoff = np.average(gauge.runoff.value, weights=gauge.runoff.days) * 365.25
    assert runoff == pytest.approx(runoff_mm, rel=0.01) if runoff_mm else runoff > 0
    rain = basin_mean(pr, basin).mean() * 365.25
    assert rain == pytest.approx(pr_mm, rel=0.02) if pr_mm else rain > 0
