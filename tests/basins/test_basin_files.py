import json
import shutil

import geopandas as gpd
import numpy as np
import pytest
import shapely
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from reconstruct.basins.bands import band_index, build_bands, has_elevation
from reconstruct.basins.carried import read_carried
from reconstruct.basins.glaciers import ice_on_highest_ground, sliced
from reconstruct.basins.settings import BasinSettings
from reconstruct.basins.terrain import terrain_from_percentiles
from reconstruct.core.errors import Findings

TABLE = (
    "basin,name,area_km2,lat,lon,elevation_m\n01,Чу,587.676,42.125,74.5,2100\n=A/1.10,Inn,443,46.5,350,980\n"
)


@pytest.mark.parametrize(
    "saved",
    [
        TABLE,
        TABLE + "Total,,1030.676,88.625,424.5,3080\n",
        TABLE.replace("elevation_m\n", "elevation (m)\n-,-,-,-,-,m\n"),
        "\ufeffBasins of the study\n\n" + TABLE.replace("\n", "\r\n\r\n").replace("basin,name", "Basin,NAME"),
        TABLE.replace(",", ";").replace(".676", ",676").replace(".125", ",125").replace(".5;", ",5;"),
        TABLE.replace("area_km2", "Area").replace("elevation_m\n", "Elevation\n,,km²,,,m\n"),
    ],
)
def test_a_table_gives_basins_with_ids_as_text(folder, saved):
    basins = folder.load(folder.text("basins.csv", saved))
    assert [(b.id, b.name, b.area_km2, b.lat, b.lon, b.elevation_m, len(b.bands)) for b in basins] == [
        ("01", "Чу", 587.676, 42.125, 74.5, 2100, 1),
        ("=A/1.10", "Inn", 443, 46.5, -10, 980, 1),
    ]


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1251", ["Ала-Арча", "Аламедин"]),
        ("cp1251", ["Нарын"]),
        ("cp1252", ["Rhône", "Río Ñuble", "Ötztaler Ache"]),
        ("cp1252", ["Júcar"]),
        ("gbk", ["塔里木河", "阿克苏河", "开都河"]),
        ("utf-8", ["Ысык-Көл", "Isère"]),
    ],
)
def test_names_keep_their_letters_in_tables_and_in_shapefiles_that_name_no_code_page(folder, encoding, names):
    ids = [str(number) for number in range(len(names))]
    rows = "".join(f"{basin},{name},10,42,74\n" for basin, name in zip(ids, names, strict=True))
    for saved in (encoding, "utf-8-sig", "utf-16"):
        (folder.path / "basins.csv").write_bytes(f"id,name,area_km2,lat,lon\n{rows}".encode(saved))
        assert [basin.name for basin in folder.load("basins.csv")] == names
    shapes = gpd.GeoDataFrame(
        {"id": ids, "name": names}, geometry=[shapely.box(74, 42, 75, 43)] * len(ids), crs=4326
    )
    shapes.to_file(folder.path / "basins.shp", encoding=encoding)
    (folder.path / "basins.cpg").unlink()
    assert [basin.name for basin in folder.load("basins.shp")] == names


def test_geojson_that_is_not_utf8_is_refused(folder):
    shapes = gpd.GeoDataFrame({"id": ["Нарын"]}, geometry=[shapely.box(74, 42, 75, 43)], crs=4326)
    (folder.path / "basins.geojson").write_bytes(shapes.to_json(ensure_ascii=False).encode("cp1251"))
    assert "save it as UTF-8" in folder.error("basins.geojson")


def test_every_faulty_row_is_reported_and_the_others_load(folder):
    rows = {
        "ok": "10,40,70,900,0",
        "area": "-5,40,70,900,0",
        "swapped": "10,140,70,900,0",
        "word": "large,40,70,900,0",
        "feet": "10,40,70,14000,0",
        "percent": "10,40,70,900,12",
        "blank": ",40,70,900,0",
        "twice": "10,40,70,900,0\ntwice,11,40,70,900,0",
    }
    text = "basin,area_km2,lat,lon,elevation_m,glacier_frac\n" + "\n".join(map(",".join, rows.items()))
    assert [basin.id for basin in folder.load(folder.text("basins.csv", text))] == ["ok"]
    assert {finding.basin for finding in folder.findings.errors} == set(rows) - {"ok"}
    assert folder.one("basins.csv", only=["ok"]).id == "ok"
    assert "has no basin OK" in folder.error("basins.csv", only=["OK"])


def test_only_named_attributes_are_kept_and_gaps_are_noted(folder):
    file = folder.text(
        "b.csv", "id,area_km2,lat,lon,sand,q_mean,Einzugsgebiet\nA,9,1,2,,5,Rhein\nB,9,1,2,0.4,5,Po\n"
    )
    first, second = folder.load(file, attributes=["sand"], group="Einzugsgebiet")
    assert (np.isnan(first.attributes["sand"]), second.attributes, second.group) == (
        True,
        {"sand": 0.4},
        "Po",
    )
    assert any(note.basin == "A" and "sand" in note.message for note in folder.findings.notes)
    assert not has_elevation(first)
    assert "did you mean 'sand'" in folder.error(file, attributes=["snad"])


def test_hypsometry_gives_bands_and_ice_on_the_highest_ground(folder):
    text = "id,area_km2,lat,lon,elevation_p0,elevation_p50,elevation_p100,glacier_frac,glacier_year\n"
    basin = folder.one(folder.text("b.csv", text + "A,100,46,8,1000,1500,3500,0.2,2003\n"))
    np.testing.assert_allclose(basin.bands.fraction, [0.5, 0.125, 0.125, 0.125, 0.125])
    np.testing.assert_allclose(basin.bands.elevation_m, [1250, 1750, 2250, 2750, 3250])
    np.testing.assert_allclose(basin.bands.glacier_fraction, [0, 0, 0, 0.075, 0.125], atol=1e-9)
    assert (basin.glacier.year, round(basin.glacier.elevation_m[0], -1)) == (2003, pytest.approx(2705, abs=5))


@given(
    st.lists(st.integers(-400, 8000), min_size=3, max_size=3),
    st.floats(0, 1),
    st.floats(0, 1),
    st.integers(50, 900),
)
def test_bands_and_slices_account_for_all_ground_and_ice(heights, mean, ice, band_m):
    low, middle, high = sorted(heights)
    terrain = terrain_from_percentiles({0: low, 50: middle, 100: high}, low + mean * (high - low))
    band, icy = band_index(terrain.elevation_m, band_m), ice_on_highest_ground(terrain, ice)
    bands = build_bands(terrain, band, band_m, icy, np.zeros(len(band)))
    assert (bands.fraction.sum(), bands.glacier_fraction.sum()) == pytest.approx((1, ice), abs=1e-9)
    assert (bands.fraction > 0).all()
    assert (
        np.abs(bands.elevation_m - bands.edges_m.mean(1)) <= np.ptp(bands.edges_m, axis=1) / 2 + 1e-6
    ).all()
    if glacier := sliced(terrain, band, icy, 100):
        in_bands = np.bincount(glacier.band, glacier.fraction, len(bands))
        np.testing.assert_allclose(in_bands, bands.glacier_fraction, atol=1e-9)
        assert (np.diff(glacier.elevation_m) > 0).all()


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857", "EPSG:32642", "EPSG:3413"])
def test_area_is_true_in_any_crs_and_holes_are_left_out(folder, crs):
    ring = folder.cells((0, 100), (0, 100)).difference(folder.cells((20, 70), (20, 60)))
    moved = gpd.GeoSeries([ring], crs="EPSG:32643").to_crs(crs)
    basin = folder.one(folder.shapes("b.gpkg", moved, crs, id=[7]))
    # Lengths on a UTM zone's central meridian are 0.9996 of the true ones.
    assert (basin.id, basin.area_km2) == ("7", pytest.approx(80 / 0.9996**2, rel=1e-4))


def test_a_crossed_outline_is_repaired(folder):
    bow_tie = shapely.Polygon([(500e3, 47e5), (502e3, 4702e3), (502e3, 47e5), (500e3, 4702e3)])
    assert folder.one(folder.shapes("b.shp", [bow_tie], id=["A"])).area_km2 == pytest.approx(2, rel=2e-3)


def test_a_polygon_far_from_its_reported_area_is_refused(folder):
    file = folder.shapes("b.gpkg", [folder.cells((0, 1), (0, 1))], id=["A"], area_km2=[100.0])
    assert "reports an area of 100 km2, but the basin has 0.01" in folder.error(file)


def test_metres_in_a_file_of_degrees_are_refused_until_crs_is_set(folder):
    file = folder.shapes("b.geojson", [folder.cells((0, 10), (0, 10))], "EPSG:4326", id=["A"])
    assert "set `crs`" in folder.error(file)
    assert folder.one(file, crs=32643).area_km2 == pytest.approx(1, rel=1e-3)


def test_ids_may_come_from_file_names(folder):
    for name in ("007", "B"):
        folder.shapes(f"outline_{name}.gpkg", [folder.cells((0, 10), (0, 10))], id=[1])
    assert [basin.id for basin in folder.load("outline_{basin}.gpkg")] == ["007", "B"]


def test_grdc_basins_in_esri_json(folder):
    attributes = {"grdc_no": 1160635.0, "station": "INVENTED", "area": 120.0, "lat_pp": 0.05, "long_pp": 20.0}
    rings = [[[20, 0], [20, 0.1], [20.1, 0.1], [20.1, 0], [20, 0]]]
    fields = [
        {"name": k, "type": f"esriFieldType{'String' if k == 'station' else 'Double'}"} for k in attributes
    ]
    content = {
        "geometryType": "esriGeometryPolygon",
        "spatialReference": {"wkid": 4326},
        "fields": fields,
        "features": [{"attributes": attributes, "geometry": {"rings": rings}}],
    }
    basin = folder.one(folder.text("stationbasins.geojson", json.dumps(content)))
    assert (basin.id, basin.name, basin.outlet) == ("1160635", "INVENTED", (20, 0.05))
    assert basin.area_km2 == pytest.approx(11.132 * 11.0574, rel=1e-4)


def test_a_bare_area_is_km2_only_where_the_provider_says_so(folder):
    caravan = "gauge_id,gauge_name,gauge_lat,gauge_lon,area\ncamels_01,Invented Creek,44.6,-67.9,619.1\n"
    basin = folder.one(folder.text("attributes_other_camels.csv", caravan))
    assert (basin.id, basin.name, basin.area_km2) == ("camels_01", "Invented Creek", 619.1)
    assert "does not state its units" in folder.error(folder.text("own.csv", caravan.replace("gauge_", "")))


def test_the_rhone_outline_and_then_without_its_crs(real, folder):
    basin = real.one("swiss_alpine/ch_rhone_gletsch/outline.shp")
    assert (basin.area_km2, basin.lat) == (pytest.approx(39.41, abs=0.01), pytest.approx(46.6, abs=0.05))
    for ending in ("shp", "shx", "dbf"):
        shutil.copy(real.path / f"swiss_alpine/ch_rhone_gletsch/outline.{ending}", folder.path)
    assert "outline.shp: it has no coordinate reference system (CRS)" in folder.error("outline.shp")


def test_providers_station_lists(real):
    camels = {basin.id: basin for basin in real.load("formats/camels_us/camels_topo.txt")}
    assert (len(camels), camels["01022500"].area_km2, camels["01022500"].elevation_m) == (671, 573.6, 92.68)
    assert "area_gages2" in real.findings.notes[0].message
    mopex = {basin.id: basin for basin in real.load("formats/mopex/allrfc438.gls")}
    assert mopex["01060000"].area_km2 == pytest.approx(365.188, abs=1e-3)
    caravan = real.load("formats/caravan/*.shp")
    assert "camels_01022500" in [basin.id for basin in caravan]


def test_a_longitude_of_99_west_is_no_code_for_a_gap(folder):
    basin = folder.one(folder.text("basins.csv", "id,area_km2,lat,lon,elevation_m\nA,50,31,-99,400\n"))
    assert (basin.lon, basin.elevation_m) == (-99, 400)


def test_all_faults_of_a_table_come_in_one_pass(folder):
    text = (
        "id,area_km2,lat,lon,elevation_m,glacier_frac,glacier_year,elev_min,elev_max\n"
        "A,-5,140,70,14000,12,99,,\n,9,1,2,,,,,\nB,large,1,2,900,,,1000,800\n,9,1,2,,,,,\nC,,,,,,,,\nD,9,1,2,,,,,\n"
    )
    settings = {"name": "nmae", "attributes": ["sand", "clay"], "only": ["A", "B", "C", "D", "E"]}
    errors = folder.error(folder.text("b.csv", text), **settings, dem=None, glaciers="absent.shp").split("\n")
    expected = [
        *(
            "row 3 has no id",
            "row 5 has no id",
            "no basin E",
            "column 'nmae'",
            "'sand';",
            "'clay';",
            "absent.shp",
        ),
        *("area of -5", "not on Earth", "not those of land", "glacier_year is 99"),
        *("'large' is not a number", "percentiles fall", "nor area_km2", "nor lat and lon"),
    ]
    assert [sum(fault in error for error in errors) for fault in expected] == [1] * len(errors)


def test_a_downstream_id_may_have_lost_its_zeros(folder):
    file = folder.text("b.csv", "id,area_km2,lat,lon,downstream\n001,5,1,2,2\n002,9,1,2,\n")
    assert [basin.downstream for basin in folder.load(file)] == ["002", ""]


def test_a_column_may_be_named_by_its_position(folder):
    file = folder.text("b.csv", "id,area_km2,lat,lon,x1,x2\nA,5,1,2,Inn,0.4\n")
    basin = folder.one(file, name="column 5", attributes=["column 6"])
    assert (basin.name, basin.attributes) == ("Inn", {"column 6": 0.4})


def test_a_dem_in_place_of_the_basins_is_called_a_raster(folder):
    assert "dem.tif: it is a raster" in folder.error(folder.text("dem.tif", "II*"))


def test_a_list_of_files_is_joined_by_id(folder):
    stations = folder.text("s.csv", "site_no,name,lat,lon,area_km2\n01,Upper,42.45,75,1\n02,,42,74,7\n")
    outlines = folder.shapes("o.gpkg", [folder.cells((0, 10), (0, 10))] * 2, CODE=[1, 3])
    more = folder.text("m.csv", "id;name;sand\n2;Lower;0,5\n1;Other;0,25\n")
    first, second = folder.load([stations, {"file": outlines, "id": "CODE"}, more], attributes="sand")
    assert (first.name, first.outlet, first.attributes) == ("Upper", (75, 42.45), {"sand": 0.25})
    assert (first.area_km2, first.geometry.is_valid) == (pytest.approx(1.0008, abs=1e-4), True)
    assert (second.id, second.name, second.area_km2, second.geometry) == ("02", "Lower", 7, None)
    assert [basin.id for basin in folder.load([stations, more], where={"sand": "0,5"})] == ["02"]
    assert "(X) are not those of the basins (01, 02)" in folder.error(
        [stations, folder.text("x.csv", "id,a\nX,1\n")]
    )


@pytest.mark.parametrize(
    ("headings", "cells", "edges"),
    [
        ("elev_min,elev_5,elev_50,elev_95,elev_max", "1000,1050,1500,1950,2000", [1000, 2000]),
        ("Min elevation (ft),Max elevation (ft)", "3280.84,6561.67", [1000, 2000]),
        ("elev_percentile10,elev_med,elev_90,elev_2010", "1100,1500,1900,7", [1000, 2000]),
        ("elev_median,elev_max", "1500,2000", [1500, 1500]),
    ],
)
def test_relief_is_read_under_its_usual_headings_or_is_noted(folder, headings, cells, edges):
    basin = folder.one(folder.text("b.csv", f"id,area_km2,lat,lon,{headings}\nA,9,1,2,{cells}\n"))
    assert [*basin.bands.edges_m.flat[[0, -1]], basin.elevation_m] == pytest.approx([*edges, 1500], abs=0.5)
    assert len(folder.findings.notes) == (edges[0] == edges[1])


def test_grdc_headers_and_netcdf_serve_as_the_basin_table(folder):
    header = (
        "# GRDC-No.: {}\n# River: INVENTED\n# Station: A, B\n# Country: NA\n# Latitude (dec. °): -20.5\n"
        "# Longitude (de. °): 17.25\n# Catchment area (km²): {}\n# Altitude (m ASL): -999.0\n"
        "# Next d/s station: {}\nYYYY-MM-DD;hh:mm; Value\n"
    )
    for name, cells in {
        "1_Q_Day": (1, 10, 2),
        "1_Q_Month": (1, 10, 2),
        "2_Q_Day": (2, "1234.000", "-"),
    }.items():
        (folder.path / f"{name}.txt").write_bytes(header.format(*cells).encode("latin-1"))
    assert [(b.id, b.name, b.area_km2, b.outlet, b.downstream) for b in folder.load("*_Q_*.txt")] == [
        ("1", "INVENTED at A, B", 10, (17.25, -20.5), "2"),
        ("2", "INVENTED at A, B", 1234, (17.25, -20.5), ""),
    ]
    stations = {"geo_x": [17.25], "geo_y": [-20.5], "area": [10.0], "station_name": ["A"]}
    xr.Dataset({name: ("id", cells) for name, cells in stations.items()}, {"id": [1]}).to_netcdf(
        folder.path / "g.nc"
    )
    basin = folder.one("g.nc")
    assert (basin.id, basin.name, basin.area_km2, basin.outlet) == ("1", "A", 10, (17.25, -20.5))


def test_a_carried_column_is_text_unless_it_is_plainly_numbers(folder):
    text = "id;code;count;share;long;word\nA;007;1;0,5;12345678901234567;M\nB;12;NA;2;1;T\n"
    settings = BasinSettings(file=str(folder.path / folder.text("b.csv", text)), carry="all")
    table = read_carried(settings, Findings())
    assert table.loc["A"].tolist() == ["007", 1, 0.5, "12345678901234567", "M"]
    assert [dtype.kind for dtype in table.dtypes] == ["O", "i", "f", "O", "O"]
