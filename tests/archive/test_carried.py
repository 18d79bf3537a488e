"""Columns of the user's basin table in a release. All values are invented."""

import io

import geopandas as gpd
import intake
import openpyxl
import pandas as pd

from reconstruct.archive.basin_table import named_apart
from reconstruct.core.errors import Findings


def test_carried_columns_keep_their_types_in_every_copy_and_refit_nothing(creek):
    first = creek.run(creek.flow).release
    (creek.folder / "basins.csv").write_text(
        "id,area_km2,lat,lon,elevation_m,huc,Grade,dams,forest,=remark\nA1,86.4,46,8,500,01,NA,2,0.25,=1+1\n"
    )
    carry = ["huc", "grade", "dams", "forest", "=remark"]
    release = creek.run(creek.flow, basins={"file": "basins.csv", "id": "id", "carry": carry}).release
    expected = {"huc": "01", "given_Grade": "NA", "dams": 2, "forest": 0.25, "=remark": "=1+1"}
    headings, cells = openpyxl.load_workbook(io.BytesIO(release.read("basins.xlsx")))["basins"].values
    copies = [
        release.table("basins").iloc[0],
        intake.open_catalog(str(creek.folder / "catalogs/creek.yaml"))["basins"].read().iloc[0],
        gpd.read_file(creek.folder / "outputs/creek/1.0.1/basins.gpkg").iloc[0],
        dict(zip(headings, cells, strict=True)),
    ]
    assert [{name: row[name] for name in expected} for row in copies] == [expected] * 4
    assert any("Grade as given_Grade" in note.message for note in release.description.notes)
    assert (release.version, release.description.run["fits"]) == ("1.0.1", first.description.run["fits"])
    own = list(first.table("basins"))
    assert list(named_apart(pd.DataFrame(columns=own), Findings())) == [f"given_{name}" for name in own]
