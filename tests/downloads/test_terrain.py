"""Outlines, DEM tiles and glaciers, from the local services."""

import geopandas as gpd
import pytest
import shapely

from reconstruct import init, load_recipe
from reconstruct.basins.load import load_basins
from reconstruct.core.errors import InputError
from reconstruct.downloads import outlines
from tests.downloads.coast import AREA_KM2, GAUGE_LAT, GAUGES, ICE, valley

NO_WEATHER = {"forcing": {"pr": "pr.nc", "tas": "tas.nc"}}


def basins(folder):
    return {basin.id: basin for basin in load_basins(load_recipe(folder).basins)}


def agreement(basin, lon):
    return basin.geometry.intersection(valley(lon)).area / basin.geometry.union(valley(lon)).area


def test_the_agencys_outline_is_used_with_its_ice_and_only_the_tiles_under_it(server, fetched, tmp_path):
    counts = fetched(fetch={"gauges": GAUGES[0]}, **NO_WEATHER)
    basin = basins(tmp_path)["01000500"]
    assert agreement(basin, -0.3) == pytest.approx(1) and counts["Copernicus DEM GLO-90"] == 2
    (ice,) = gpd.read_file(tmp_path / "inputs/glaciers/rgi60.geojson").geometry
    assert ice.equals(ICE) and basin.glacier.year == 2003 and not server.asked("13_rgi60")


@pytest.mark.parametrize("fault", [404, 500, "html", None])
def test_a_basin_is_delineated_if_the_agency_gives_no_outline_of_its_area(server, fetched, tmp_path, fault):
    server.outline, server.faults = shapely.box(-0.35, 49.92, -0.25, 50.06), {"/basin": [fault]}
    fetched(fetch={"gauges": GAUGES[0]}, **NO_WEATHER)
    assert agreement(basins(tmp_path)["01000500"], -0.3) > 0.97


def test_a_table_of_coordinates_gives_basins_beside_the_sea_and_without_ice(fetched, tmp_path, monkeypatch):
    """The outlet is 430 m off its river, its longitude is counted from 0 to 360, and the DEM is thinned."""
    table = tmp_path / "my outlets.csv"
    table.write_text(f"id;lon;lat;area_km2\n007;359.906;{GAUGE_LAT};{AREA_KM2:.0f}\n")
    recipe = load_recipe(init(tmp_path, gauges=table))
    assert recipe.basins.ungauged == "missing"
    assert load_recipe({"name": "own", "fetch": {"outlets": str(table)}, "gauges": "a.csv", "model": "hbv"})
    monkeypatch.setattr(outlines, "_MOST_CELLS", 40_000)
    assert fetched(fetch={"outlets": recipe.fetch.outlets.file}, **NO_WEATHER)["Copernicus DEM GLO-90"] == 3
    basin = basins(tmp_path)["007"]
    assert agreement(basin, -0.1) > 0.95 and basin.glacier is None


def test_outlets_correct_a_gauge_and_an_outline_put_in_place_stays(server, fetched, tmp_path):
    (table := tmp_path / "outlets.csv").write_text("id,area_km2\n05AA001,20\n")
    keys = {"fetch": {"gauges": GAUGES[1], "outlets": "outlets.csv"}, **NO_WEATHER}
    with pytest.raises(InputError, match=r"basin 05AA001: delineating: no river .* `fetch.outlets` can give"):
        fetched(**keys)
    for lon in (-0.3, -0.4):
        table.write_text(f"id,lon,lat\n05AA001,{lon},{GAUGE_LAT}\n")
        fetched(**keys)
    assert agreement(basins(tmp_path)["05AA001"], -0.4) > 0.97
    gpd.GeoDataFrame(geometry=[valley(-0.5)], crs=4326).to_file(tmp_path / "inputs/outlines/05AA001.geojson")
    table.write_text(f"id,lon,lat\n05AA001,-0.5,{GAUGE_LAT}\n")
    assert fetched(**keys)["Agency or DEM"] == 0


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("A,50.03,-0.3,88", "lies in the open sea"),
        ("A,-0.3,50.03,400000", "too large to delineate"),
        ("A,,,88", "has no position"),
        ("A/B,-0.3,50.03,88", "cannot name a file"),
    ],
)
def test_an_impossible_outlet_is_refused_before_any_tile_comes(server, fetched, tmp_path, row, message):
    (tmp_path / "outlets.csv").write_text(f"id,lon,lat,area_km2\n{row}\n")
    with pytest.raises(InputError, match=message):
        fetched(fetch={"outlets": "outlets.csv"}, **NO_WEATHER)
    assert not server.asked(".tif")


def test_a_tile_that_fails_is_never_taken_for_sea_or_kept_in_part(server, fetched, tmp_path):
    gpd.GeoDataFrame({"id": ["A"]}, geometry=[valley(-0.3)], crs=4326).to_file(tmp_path / "mine.gpkg")
    keys = {"fetch": {}, "basins": "mine.gpkg", **NO_WEATHER}
    for faults, message in (([404], "answers 404"), (["html"] * 4, "came damaged")):
        server.faults = {"N50_00_W001": faults}
        with pytest.raises(InputError, match=f"Copernicus DEM: .*{message}"):
            fetched(**keys)
        assert not list(tmp_path.glob("inputs/dem/*N50*"))
    fetched(**keys)
    # 600 m, 150 m more for the sides of the valley, and 27.5 m less for its fall.
    assert basins(tmp_path)["A"].elevation_m == pytest.approx(722.5, abs=2)
