"""An invented pair of straight valleys that fall southwards, 3.1 km wide and 1.1 km wide."""

import geopandas as gpd
import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from reconstruct.basins.delineation import delineate
from reconstruct.cli.delineate import command
from reconstruct.core.errors import Findings, InputError


def valleys():
    across = np.concatenate(
        [np.arange(16, 0, -1), np.arange(16), np.arange(15, 0, -3), np.arange(0, 16, 3), [-9]]
    )
    heights = 1000 + 30.0 * across + 2 * np.arange(60, 0, -1)[:, None]
    # The outer slopes keep the divides away from the edge of the raster.
    return np.pad(heights[:, 1:-1], ((4, 0), (4, 4)), constant_values=500).astype("float32")


def outlets(folder, *rows):
    lines = (
        f"{name},{500_050 + 100 * column},{4_699_950 - 100 * row},{area}" for name, column, row, area in rows
    )
    return folder.path / folder.text("outlets.csv", "\n".join(["basin,easting,northing,area_km2", *lines]))


@pytest.fixture
def dem(folder):
    return folder.path / folder.raster("dem.tif", valleys())


def test_the_reported_area_picks_the_river_and_nesting_is_found(folder, dem):
    found = delineate(
        outlets(folder, ("lower", 21, 53, 14.5), ("upper", 19, 23, ""), ("side", 33, 53, 5)), dem
    )
    found = found.set_index("basin")
    assert found.area_km2.to_dict() == pytest.approx({"lower": 14.5, "side": 5, "upper": 5.7}, rel=0.1)
    assert found.nested_in.to_dict() == {"lower": "", "side": "", "upper": "lower"}
    assert 650 < found.moved_m["side"] < 1000


def test_outlets_that_fit_no_river_are_reported_together(folder, dem):
    findings = Findings()
    rows = [("good", 19, 53, 14.5), ("large", 19, 53, 100), ("away", 900, 53, 5)]
    assert delineate(outlets(folder, *rows), dem, findings=findings).basin.tolist() == ["good"]
    errors = {finding.basin: finding.message for finding in findings.errors}
    assert "reported 100 km2" in errors["large"]
    assert "off the DEM" in errors["away"]


def test_a_basin_that_the_dem_cuts_off_is_refused(folder):
    cut = folder.path / folder.raster("cut.tif", valleys()[20:])
    with pytest.raises(InputError, match="runs off the edge"):
        delineate(outlets(folder, ("A", 19, 30, "")), cut)


def test_a_deep_hollow_is_closed_only_if_the_area_says_so(folder, caplog):
    heights = valleys()
    heights[20:24, 17:22] = 900
    dem = folder.path / folder.raster("karst.tif", heights)
    whole, upper = delineate(outlets(folder, ("a", 19, 58, ""), ("b", 19, 24, "")), dem).area_km2
    findings = Findings()
    found = delineate(
        outlets(folder, ("open", 19, 58, whole), ("shut", 19, 58, whole - upper)), dem, findings=findings
    )
    assert found.area_km2.tolist() == pytest.approx([whole, whole - upper], rel=0.03)
    assert [note.basin for note in findings.notes if "left out as closed" in note.message] == ["shut"]
    delineate(outlets(folder, ("shut", 19, 58, whole - upper)), dem)
    assert "left out as closed" in caplog.text


def test_a_recipe_with_outlets_and_the_command_agree(folder, dem):
    table, out = outlets(folder, ("007", 19, 53, 14.5)), folder.path / "found.gpkg"
    app = typer.Typer()
    app.command()(command)
    arguments = [str(table), str(dem), "--out", str(out)]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    direct, saved = folder.one(table.name, dem=dem.name), folder.one(out.name, dem=dem.name)
    assert (direct.id, direct.area_km2, direct.outlet) == (
        saved.id,
        pytest.approx(saved.area_km2),
        saved.outlet,
    )
    assert "exists already" in str(CliRunner().invoke(app, arguments).exception)


def test_a_wrong_setting_is_refused_in_words(folder, dem):
    with pytest.raises(InputError, match=r"^crs: 'nonsense' is not a coordinate system"):
        delineate(outlets(folder, ("A", 19, 53, "")), dem, crs="nonsense")


def test_outlets_may_be_points(folder, dem):
    points = folder.shapes("gauges.shp", gpd.points_from_xy([501_950], [4_694_650]), CODE=[15189])
    found = delineate(folder.path / points, dem)
    assert (found.basin[0], found.area_km2[0]) == ("15189", pytest.approx(14.5, rel=0.1))


def test_the_sitter_basins_match_their_official_outlines(real_data):
    here = real_data / "swiss_alpine"
    found = delineate(here / "outlets.csv", here / "ch_sitter_*/dem.tif").to_crs("EPSG:2056")
    for ours, name in zip(found.geometry, ("appenzell", "stgallen"), strict=True):
        official = gpd.read_file(here / f"ch_sitter_{name}/outline.shp").geometry[0]
        assert ours.intersection(official).area / ours.union(official).area >= 0.95
    assert found.nested_in.tolist() == ["2468", ""]


@pytest.mark.parametrize("void", [np.s_[30, 18], np.s_[26:34, 15:23], np.s_[30:32, :]], ids=str)
def test_a_void_or_seam_on_the_river_swallows_nothing(folder, dem, void):
    heights, findings = valleys(), Findings()
    heights[void] = np.nan
    table = outlets(folder, ("A", 19, 53, ""))
    basins = delineate(table, folder.path / folder.raster("void.tif", heights), findings=findings)
    assert basins.area_km2[0] == pytest.approx(delineate(table, dem).area_km2[0], rel=0.02)
    assert "void cells" in findings.notes[0].message


def test_a_basin_that_ends_at_wide_nodata_is_noted(folder):
    heights, findings = valleys(), Findings()
    heights[:20] = np.nan
    delineate(
        outlets(folder, ("A", 19, 53, "")), folder.path / folder.raster("a.tif", heights), findings=findings
    )
    assert "runs along the DEM's nodata" in findings.notes[0].message
