import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine


def ice_km2(basin):
    assert basin.glacier.fraction.sum() == pytest.approx(basin.bands.glacier_fraction.sum())
    return basin.glacier.fraction.sum() * basin.area_km2


def test_outlines_are_clipped_keep_their_holes_and_count_once(folder, slope):
    spilling = folder.cells((10, 40), (0, 15)).difference(folder.cells((12, 17), (2, 6)))
    for name in ("ice_g.shp", "ice_c.shp"):
        folder.shapes(name, [shapely.force_3d(spilling)], rgi_id=["x"], src_date=["2003-07-30T00:00:00"])
    basin = folder.one(**slope, glaciers="ice_*.shp")
    np.testing.assert_allclose(basin.bands.glacier_fraction, [50 / 400, 80 / 400], atol=1e-4)
    glacier = basin.glacier
    assert (glacier.year, glacier.body_area_km2) == (2003, pytest.approx(1.3, rel=2e-3))
    assert glacier.band[glacier.fraction > 1e-4].tolist() == [0] * 5 + [1] * 10


@pytest.mark.parametrize(
    ("columns", "given", "year"),
    [
        ({"RGIId": ["x"], "BgnDate": ["19980799"]}, None, 1998),
        ({"RGIId": ["x"], "BgnDate": ["-9999999"]}, None, 2000),
        ({"RGIId": ["x"], "BgnDate": ["19980799"]}, 2016, 2016),
        ({"n": [1]}, None, None),
    ],
)
def test_the_year_of_an_inventory(folder, slope, columns, given, year):
    file = folder.shapes("ice.gpkg", [folder.cells((0, 5), (0, 5))], **columns)
    assert folder.one(**slope, glaciers={"file": file, "year": given}).glacier.year == year


def test_a_basin_without_ice_has_no_glacier(folder, slope):
    basin = folder.one(**slope, glaciers=folder.shapes("ice.gpkg", [folder.cells((50, 55), (0, 5))], n=[1]))
    assert (basin.glacier, basin.bands.glacier_fraction.sum()) == (None, 0)
    assert "no file matches" in folder.error(**slope, glaciers="typo_{basin}.shp")


def test_thickness_inventories_and_mass_balance(folder, slope):
    thickness = np.full((20, 40), 100, "float32")
    thickness[10:] = 20
    glaciers = {
        "file": folder.shapes("ice.gpkg", [folder.cells((0, 20), (0, 10))], n=[1]),
        "thickness": folder.raster("h.tif", thickness, Affine(50, 0, 500_000, 0, -50, 4_700_000)),
        "other_years": {1850: folder.shapes("old.gpkg", [folder.cells((0, 30), (0, 15))], n=[1])},
        "mass_balance": folder.text(
            "mb.csv", "Year;Mass balance (m w.e.)\n2001/02;-0,999\n2002/03;\n2004.0;0,25\n"
        ),
    }
    glacier = folder.one(**slope, glaciers=glaciers).glacier
    assert glacier.water_mm[glacier.fraction > 1e-4].tolist() == pytest.approx([18_000] * 5 + [90_000] * 5)
    assert glacier.other_areas_km2 == pytest.approx({1850: 3}, rel=2e-3)
    assert glacier.mass_balance_mm == pytest.approx({2002: -999, 2004: 250})


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("year,mass_balance\n2001,-1\n", "set `units`"),
        ("year,mass_balance (m)\n2001,-1200\n", "implausible"),
        ("glacier name,year,Ba (mm)\nx,2001,-1\ny,2002,-2\n", "several glaciers"),
    ],
)
def test_a_doubtful_mass_balance_is_refused(folder, slope, table, cause):
    ice = folder.shapes("ice.gpkg", [folder.cells((0, 5), (0, 5))], n=[1])
    assert cause in folder.error(
        **slope, glaciers={"file": ice, "mass_balance": folder.text("mb.csv", table)}
    )


def test_a_profile_that_overfills_a_band_spills_into_the_next(folder, slope):
    text = "Elevation;Area;WE\n2.100;0;0\n2.600;0,2;30.000,5\n2.900;0,4;50.000\n"
    basin = folder.one(**slope, glaciers={"file": folder.text("profile.csv", text), "year": 2000})
    np.testing.assert_allclose(basin.bands.glacier_fraction, [0.2, 0.4])
    assert (basin.glacier.elevation_m.tolist(), basin.glacier.water_mm.tolist()) == (
        [2600, 2900],
        [30000.5, 50000],
    )


def test_one_profile_is_not_given_to_every_basin(folder):
    basins = folder.text("b.csv", "id,area_km2,lat,lon,elevation_m\nA,10,1,2,3000\nB,10,1,2,3000\n")
    unnamed = folder.text("p.csv", "Elevation,Area\n3000,0.1\n")
    assert "does not say which basin" in folder.error(basins, glaciers=unnamed)
    first, second = folder.load(
        basins, glaciers=folder.text("p.csv", "basin,Elevation,Area (km2)\nB,3000,2\n")
    )
    assert (first.glacier, ice_km2(second)) == (None, pytest.approx(2))


@pytest.mark.parametrize("file", ["Hintereisferner_RGI6.shp", "rgi7g_hef.shp"])
def test_hintereisferner_in_both_versions_of_rgi(real_data, folder, file):
    outline = folder.shapes("b.gpkg", [shapely.box(10.7, 46.77, 10.85, 46.85)], "EPSG:4326", id=["A"])
    dem = str(real_data / "oetztal_century/srtm_oetztal.tif")
    basin = folder.one(outline, dem=dem, glaciers=str(real_data / "formats/rgi" / file))
    assert (ice_km2(basin), basin.glacier.year) == (pytest.approx(8.036, abs=1e-3), 2003)


@pytest.mark.parametrize("table", ["massbalance_fixdate.csv", "massbalance_fixdate_elevationbins.csv"])
def test_the_rhone_glacier(real, table):
    here = "swiss_alpine/ch_rhone_gletsch"
    glaciers = {
        "file": f"{here}/glaciers/sgi_2016.shp",
        "year": 2016,
        "thickness": f"{here}/glaciers/ice_thickness.tif",
        "other_years": {year: f"{here}/glaciers/sgi_{year}.shp" for year in (1850, 1931)},
        "mass_balance": f"{here}/glaciers/{table}",
    }
    basin = real.one(f"{here}/outline.shp", dem=f"{here}/dem.tif", glaciers=glaciers)
    glacier = basin.glacier
    # The published areas are not clipped to the basin.
    areas = [ice_km2(basin), *glacier.other_areas_km2.values()]
    assert areas == pytest.approx([17.0, 24.8, 21.6], rel=0.05)
    assert [glacier.mass_balance_mm[year] for year in (1885, 1886)] == pytest.approx([-625, 517], abs=3)
    with rasterio.open(real.path / glaciers["thickness"]) as raster:
        water_m3 = raster.read(1, masked=True).sum() * 10 * 10 * 0.9
    assert glacier.water_mm @ glacier.fraction * basin.area_km2 * 1e3 == pytest.approx(water_m3, rel=0.05)


def test_the_kyzylsuu_profile(real):
    here = "tianshan_kyzylsuu"
    basin = real.one(
        f"{here}/*.geojson", id="LABEL_1", dem=f"{here}/*.tif", glaciers=f"{here}/glacier_profile.csv"
    )
    assert ice_km2(basin) == pytest.approx(31.8, rel=0.01)
    assert np.average(basin.glacier.elevation_m, weights=basin.glacier.fraction) == pytest.approx(
        4002, abs=15
    )
