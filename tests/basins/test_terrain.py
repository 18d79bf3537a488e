import numpy as np
import pytest
import shapely
from affine import Affine

from reconstruct.core.basin import ASPECTS, COVERS
from reconstruct.core.errors import InputError
from reconstruct.io import dem


def aspects(basin):
    return dict(zip(ASPECTS, basin.bands.unit_fraction.sum(axis=(0, 1)).round(3).tolist(), strict=True))


def covers(basin):
    return dict(zip(COVERS, basin.bands.unit_fraction.sum(axis=(0, 2)).round(3).tolist(), strict=True))


def test_bands_of_an_even_slope(folder, slope):
    bands = folder.one(**slope).bands
    np.testing.assert_allclose(bands.fraction, [0.5, 0.5], atol=1e-4)
    np.testing.assert_allclose(bands.elevation_m, [2250, 2750], atol=0.1)
    np.testing.assert_allclose(bands.edges_m, [[2025, 2500], [2500, 2975]])
    assert len(folder.one(**slope, band_m=100).bands) == 10


@pytest.mark.parametrize("nodata", [-32768, None])
def test_scale_offset_and_nodata(folder, nodata):
    raw = np.array([[1000, 3000, -32768]], "int16")
    file = folder.raster("dem.tif", raw, scale=0.1, offset=100, nodata=nodata)
    outline = folder.shapes("b.gpkg", [folder.cells((0, 3), (0, 1))], id=["A"])
    assert folder.one(outline, dem=file).elevation_m == pytest.approx(300, abs=0.01)


def test_zero_and_negative_heights_are_real_but_a_rim_of_zeros_is_not(folder):
    outline = folder.shapes("b.gpkg", [folder.cells((0, 40), (0, 1))], id=["A"])
    polder = folder.raster("polder.tif", np.array([[0, -4] * 20], "int16"))
    assert folder.one(outline, dem=polder).elevation_m == pytest.approx(-2, abs=0.01)
    clipped = folder.raster("clipped.tif", np.array([[0] + [3000] * 39], "int16"))
    assert folder.one(outline, dem=clipped).bands.elevation_m.tolist() == pytest.approx([3000])


@pytest.mark.parametrize("south_up", [False, True])
def test_cells_count_by_their_true_area(folder, south_up):
    heights = np.repeat([[1200.0], [200.0]], 60, axis=0)
    grid = Affine(1, 0, 10, 0, 0.5, 0) if south_up else Affine(1, 0, 10, 0, -0.5, 60)
    file = folder.raster("dem.tif", heights[::-1] if south_up else heights, grid, "EPSG:4326")
    outline = folder.shapes("b.gpkg", [shapely.box(10, 0, 11, 60)], "EPSG:4326", id=["A"])
    # On a sphere, the share below 30 degrees is sin 30 / sin 60; the ellipsoid differs by 0.3%.
    assert folder.one(outline, dem=file).bands.fraction[0] == pytest.approx(0.5 / np.sin(np.pi / 3), rel=4e-3)


def test_parts_of_cells_count_exactly(folder):
    file = folder.raster("dem.tif", [[1000.0, 2000.0]])
    outline = folder.shapes("b.gpkg", [folder.cells((0.7, 1.1), (0.2, 0.3))], id=["A"])
    np.testing.assert_allclose(folder.one(outline, dem=file).bands.fraction, [0.75, 0.25], atol=1e-4)


def test_tiles_join_and_a_missing_one_is_refused(folder):
    outline = folder.shapes("b.gpkg", [folder.cells((0, 20), (0, 10))], id=["A"])
    folder.raster("tile_w.tif", np.full((10, 10), 1100.0))
    assert "heights for 50% of the basin" in folder.error(outline, dem="tile_*.tif")
    folder.raster("tile_e.tif", np.full((10, 5), 2100, "int16"), Affine(200, 0, 501_000, 0, -100, 4_700_000))
    np.testing.assert_allclose(folder.one(outline, dem="tile_*.tif").bands.fraction, 0.5, atol=1e-4)


def test_a_dem_elsewhere_is_refused_with_both_extents(folder, slope):
    far = folder.raster("far.tif", np.ones((2, 2)), Affine(1, 0, 60, 0, -1, 42), "EPSG:4326")
    message = folder.error(slope["file"], dem=far)
    assert "basin A: far.tif: the DEM covers 60 to 62 E, 40 to 42 N, not 75 to 75.02 E" in message


def test_large_windows_are_thinned_or_refused(folder, slope, monkeypatch):
    path, bounds = [str(folder.path / slope["dem"])], (74, 42, 76, 43)
    assert dem.Mosaic(path).read_heights(bounds, max_pixels=100).values.shape == (10, 10)
    monkeypatch.setattr(dem, "MAX_CELLS", 399)
    with pytest.raises(InputError, match="over the limit"):
        dem.Mosaic(path).read_heights(bounds)


@pytest.mark.parametrize(
    ("lat", "rise_north", "rise_east", "expected"),
    [
        (45, 0.3, 0, "south"),
        (45, -0.3, 0.1, "north"),
        (-45, 0.3, 0, "north"),
        (45, 0.01, 0, "east_west"),
        # At 70 degrees this slope rises more from row to row than from column to column.
        (70, 0.2, 0.3, "east_west"),
    ],
)
def test_aspect_is_relative_to_the_sun_and_uses_metres(folder, lat, rise_north, rise_east, expected):
    rows, columns = np.mgrid[:8, :8] * 111.0
    heights = 2000 - rows * rise_north + columns * np.cos(np.radians(lat)) * rise_east
    file = folder.raster("dem.tif", heights, Affine(0.001, 0, 10, 0, -0.001, lat), "EPSG:4326")
    outline = folder.shapes("b.gpkg", [shapely.box(10, lat - 0.008, 10.008, lat)], "EPSG:4326", id=["A"])
    assert aspects(folder.one(outline, dem=file))[expected] == 1


def test_land_cover_from_a_raster(folder, slope):
    classes = np.repeat(np.array([70, 60, 30, 10], "uint8"), 5)[:, None].repeat(20, axis=1)
    basin = folder.one(**slope, land_cover=folder.raster("cover.tif", classes))
    assert covers(basin) == {"vegetated": 0.5, "bare": 0.25, "glacier": 0.25}
    assert basin.bands.unit_fraction[1, COVERS.index("bare"), ASPECTS.index("south")] == pytest.approx(
        0.25, abs=1e-3
    )
    ice = folder.shapes("ice.gpkg", [folder.cells((0, 20), (0, 2))], n=[1])
    outlined = folder.one(**slope, land_cover="cover.tif", glaciers=ice)
    assert covers(outlined) == {"vegetated": 0.5, "bare": 0.4, "glacier": 0.1}
    own = folder.raster("own.tif", classes // 10)
    assert "set `legend`" in folder.error(**slope, land_cover=own)
    assert covers(folder.one(**slope, land_cover={"file": own, "bare": [6, 7]}))["bare"] == 0.5


def test_land_cover_from_polygons(folder, slope):
    shapes = [folder.cells((-5, 2.5), (0, 20)), folder.cells((2.5, 20), (0, 20))]
    file = folder.shapes("corine.gpkg", shapes, Code_18=["332", "312"])
    basin = folder.one(**slope, land_cover={"file": file, "legend": "corine"})
    assert covers(basin) == {"vegetated": 0.875, "bare": 0.125, "glacier": 0}


@pytest.mark.parametrize(
    ("settings", "areas_km2", "elevations_m"),
    [
        (
            {"file": "tianshan_kyzylsuu/*.geojson", "id": "LABEL_1", "dem": "tianshan_kyzylsuu/*.tif"},
            [295.5],
            [3293],
        ),
        (
            {
                "file": "tianshan_alamedin*/gis/*.gpkg",
                "id": "CODE",
                "dem": "tianshan_alamedin*/{basin}_*/dem.tif",
            },
            [414.0, 270.8],
            [3140, 3197],
        ),
    ],
)
def test_published_areas_and_mean_elevations(real, settings, areas_km2, elevations_m):
    basins = real.load(**settings)
    assert [basin.area_km2 for basin in basins] == pytest.approx(areas_km2, rel=3e-3)
    assert [basin.elevation_m for basin in basins] == pytest.approx(elevations_m, abs=2)


def test_basins_are_the_same_in_several_tasks(folder, slope):
    ids, boxes = (
        [f"B{row:02}" for row in range(20)],
        [folder.cells((0, 20), (row, row + 1)) for row in range(20)],
    )
    basins = folder.load(folder.shapes("strips.gpkg", boxes, id=ids), dem=slope["dem"])
    assert [basin.id for basin in basins] == ids
    assert [basin.elevation_m for basin in basins] == pytest.approx(range(2975, 2000, -50), abs=0.5)
