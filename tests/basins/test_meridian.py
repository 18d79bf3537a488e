"""Basins across the 180th meridian give what the same basins give ten degrees further west."""

import numpy as np
import pytest
import shapely
import xarray as xr
from affine import Affine

from reconstruct import BasinMeans
from reconstruct.io.shapes import WGS84, area_km2, reproject, turned

WHOLE = shapely.box(179.9, 66.0, 180.2, 66.1)
HALVES = shapely.MultiPolygon([shapely.box(179.9, 66.0, 180, 66.1), shapely.box(-180, 66.0, -179.8, 66.1)])
ZONE_60 = "EPSG:32660"
OUTLINES = {
    "past 180": (WHOLE, WGS84),
    "before -180": (turned(WHOLE, -360), WGS84),
    "halves": (HALVES, WGS84),
    "a ring that jumps": (shapely.Polygon([(179.9, 66), (-179.8, 66), (-179.8, 66.1), (179.9, 66.1)]), WGS84),
    "projected": (reproject(shapely.segmentize(WHOLE, 0.01), WGS84, ZONE_60), ZONE_60),
}


def tile(folder, name, west, columns, crs=WGS84):
    """Cells of 0.01 degree that are 1200 m high before the meridian, and 2100 m beyond it."""
    lon = west + 0.01 * (np.arange(columns) + 0.5)
    heights = np.tile(np.where(lon % 360 < 180, 1200, 2100).astype("int16"), (30, 1))
    return folder.raster(name, heights, Affine(0.01, 0, west, 0, -0.01, 66.2), crs)


def dem(folder, kind):
    if kind == "global":
        return tile(folder, "dem.tif", -180, 36000)
    if kind == "past 180":
        return tile(folder, "dem.tif", 179.5, 100)
    if kind == "projected":
        x, y = np.meshgrid(625_050 + 100 * np.arange(250), 7_339_950 - 100 * np.arange(220))
        lon = shapely.get_coordinates(reproject(shapely.points(x, y), ZONE_60, WGS84))[:, 0].reshape(x.shape)
        heights = np.where(lon > 0, 1200, 2100).astype("int16")
        return folder.raster("dem.tif", heights, Affine(100, 0, 625_000, 0, -100, 7_340_000), ZONE_60)
    crs = "EPSG:4269" if kind == "another datum" else WGS84
    tile(folder, "dem_east.tif", 179.5, 50, crs)
    tile(folder, "dem_west.tif", -180, 50, crs)
    return "dem_*.tif"


@pytest.mark.parametrize(
    ("outline", "tiles"),
    [(kind, "tiles") for kind in OUTLINES]
    + [("halves", kind) for kind in ("global", "past 180", "projected", "another datum")],
)
def test_area_position_and_heights(folder, outline, tiles):
    shape, crs = OUTLINES[outline]
    basin = folder.one(folder.shapes("basin.gpkg", [shape], crs, id=["A"]), dem=dem(folder, tiles))
    assert basin.area_km2 == pytest.approx(area_km2(turned(WHOLE, -10)), rel=1e-4)
    assert (basin.lon, basin.lat) == pytest.approx((-179.95, 66.05))
    assert basin.elevation_m == pytest.approx(1800, abs=2)
    assert basin.geometry.geom_type == "Polygon"
    assert not folder.findings.items


def test_ice_cover_and_nested_basins_beyond_the_meridian(folder):
    beyond = shapely.box(-179.95, 66.0, -179.85, 66.1)
    outlines = folder.shapes("basins.gpkg", [HALVES, beyond], WGS84, id=["A", "B"])
    ice = [shapely.box(179.97, 66.0, 180.06, 66.1), shapely.box(-179.9, 66.0, -179.87, 66.1)]
    glaciers = {"file": folder.shapes("ice.gpkg", ice, WGS84, kind=["across", "beyond"]), "year": 2000}
    lower, upper = folder.load(outlines, dem=dem(folder, "past 180"), glaciers=glaciers)
    folder.findings.raise_errors()
    assert (lower.downstream, upper.downstream) == ("", "A")
    assert upper.elevation_m == pytest.approx(2100)
    assert [basin.glacier.fraction.sum() for basin in (lower, upper)] == pytest.approx([0.4, 0.4], rel=1e-3)


def test_longitudes_from_0_to_360_across_greenwich(folder):
    ring = shapely.Polygon([(359.9, 51), (0.2, 51), (0.2, 51.1), (359.9, 51.1)])
    basin = folder.one(folder.shapes("basin.gpkg", [ring], WGS84, id=["A"]))
    assert basin.geometry.bounds == pytest.approx((-0.1, 51, 0.2, 51.1))


@pytest.mark.parametrize("lon", [np.arange(-179.75, 180, 0.5), np.arange(0.25, 360, 0.5), [179.75, -179.75]])
def test_grids_are_averaged_over_both_sides(lon):
    rain = np.tile(np.where(np.mod(lon, 360) < 180, 3.0, 6.0), (2, 1))
    grid = xr.DataArray(rain, {"lat": [66.25, 66.75], "lon": lon})
    assert BasinMeans(grid, {"A": HALVES})(grid).item() == pytest.approx(5)


@pytest.mark.parametrize("flows_east", [True, False])
def test_a_valley_is_delineated_across_the_meridian(folder, flows_east):
    down, along = np.mgrid[-15:16, -20:20]
    along = along if flows_east else -1 - along
    # Beyond the ridges, the ground falls away from the valley.
    across, upstream = 8 - abs(abs(down) - 8), 12 - abs(along + 12)
    heights = (1000 + 20 * across + 5 * upstream).astype("float32")
    basins = []
    for middle in (170, 180):
        for name, west, half in (("a", middle - 0.2, heights[:, :20]), ("b", middle, heights[:, 20:])):
            grid = Affine(0.01, 0, (west + 180) % 360 - 180, 0, -0.01, 0.155)
            folder.raster(f"{middle}{name}.tif", half, grid, WGS84)
        lon = (middle + (0.105 if flows_east else -0.105) + 180) % 360 - 180
        outlets = folder.text("outlets.csv", f"id,lon,lat\nA,{lon},0\n")
        basins.append(folder.one(outlets, dem=f"{middle}?.tif"))
    assert basins[1].geometry.bounds == pytest.approx(turned(basins[0].geometry, 10).bounds)
    assert basins[1].area_km2 == pytest.approx(basins[0].area_km2)
    assert basins[1].outlet == pytest.approx((lon, 0), abs=1e-6)
