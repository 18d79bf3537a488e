import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import rasterio
import rasterio.features
import shapely
import xarray as xr
import zarr
from pydantic import TypeAdapter
from pyproj import CRS, Transformer
from rasterio.transform import from_origin
from rasterstats import zonal_stats

from reconstruct.core.basin import basin_mean
from reconstruct.core.errors import Findings, InputError
from reconstruct.forcing import blocks
from reconstruct.forcing.build import basin_forcing, read_forcing
from reconstruct.forcing.means import BasinMeans
from reconstruct.forcing.settings import Forcing
from reconstruct.io.grids import values as grid_values


def test_missing_cells_are_left_out_and_coverage_is_reported(grid, build):
    rain = grid([[[10, np.nan]], [[10, 20]], [[np.nan, np.nan]]], "mm/day")
    means = BasinMeans(rain, {"A1": shapely.box(60, 40, 61, 40.5)})
    np.testing.assert_array_equal(means(rain)[0], [10, 15, np.nan])
    np.testing.assert_array_equal(means.coverage(rain)[0], [0.5, 1, 0])
    forcing, notes = build(pr=rain)
    assert forcing.pr[:, 0].values.tolist() == [10, 15]
    assert "coverage is 50%" in notes


def test_cells_masked_in_temperature_count_for_no_variable(grid, build):
    rain = grid([[[6, 0]]] * 3, "mm/day").sortby("lon", ascending=False)
    forcing, _ = build(pr=rain, tas=grid([[[5, np.nan]]] * 3, "degC"))
    assert forcing.pr[0, 0] == 6 and forcing.tas[0, 0] == 5


@pytest.mark.parametrize("lon", [(60.25,), (59.75, 60.25, 60.75)])
def test_a_tiny_basin_takes_its_cell(grid, build, flat_basin, lon):
    rain = grid([[[7 if x == 60.25 else 1 for x in lon]]] * 3, "mm/day", lon=lon)
    forcing, _ = build(flat_basin(shapely.box(60.1, 40.1, 60.11, 40.11)), pr=rain)
    assert (forcing.pr == 7).all()


def test_a_basin_off_the_grid_is_named_with_both_extents(grid, build, flat_basin):
    rain = grid(1, "mm/day", lon=np.arange(60.25, 70, 0.5))
    with pytest.raises(InputError, match=r"basin A1.*80 to 81 E.*60 to 70 E"):
        build(flat_basin(shapely.box(80, 40, 81, 40.5)), pr=rain)
    with pytest.raises(InputError, match="only 40%"):
        build(flat_basin(shapely.box(69.6, 40, 70.6, 40.5)), pr=rain)
    forcing, notes = build(flat_basin(shapely.box(69.4, 40, 70.4, 40.5)), pr=rain)
    assert (forcing.pr == 1).all() and "partly off the grid" in notes


def test_cells_weigh_by_their_true_area(grid):
    rain = grid([[[0], [1]]], "mm/day", lon=(15,), lat=(15, 45))
    mean = BasinMeans(rain, {"A1": shapely.box(10, 0, 11, 60)})(rain).item()
    assert mean == pytest.approx((np.sin(np.pi / 3) - 0.5) / np.sin(np.pi / 3), rel=1e-6)


def test_band_means_agree_with_rasterstats(mountains, weather):
    basins, dem = mountains
    given = weather(2)
    forcing = basin_forcing(given, basins[:2], dem=dem)
    # rasterstats counts pixel centres, so it gets the rain on pixels 250 times smaller than its cells.
    fine = np.kron(given["pr"][0, ::-1], np.ones((250, 250)))
    affine = from_origin(60, 41.5, 0.002, 0.002)
    with rasterio.open(dem) as source:
        heights, placed = source.read(1), source.transform
    for basin in basins[:2]:
        level = np.floor(heights / 500).astype(np.int16)
        shapes = list(rasterio.features.shapes(level, transform=placed))
        for band, elevation in enumerate(basin.bands.elevation_m):
            parts = [shapely.geometry.shape(shape) for shape, value in shapes if value == elevation // 500]
            footprint = shapely.union_all(parts).intersection(basin.geometry)
            expected = zonal_stats([footprint], fine, affine=affine, nodata=-1, stats="mean")[0]["mean"]
            assert forcing[basin.id].pr[0, band] == pytest.approx(expected, rel=0.01)
        whole = BasinMeans(given["pr"], {"whole": basin.geometry})(given["pr"])[0]
        np.testing.assert_allclose(basin_mean(forcing[basin.id].pr, basin), whole, rtol=2e-4)


@pytest.mark.parametrize("how", ["orography", "geopotential", "same file"])
def test_a_planted_lapse_rate_comes_back(mountains, weather, save, how):
    basins, dem = mountains
    given = weather(3)
    cell_m = given["tas"][0].drop_vars("time").copy(data=np.random.default_rng(2).uniform(1200, 3000, (3, 4)))
    tas = (given["tas"] * 0 + 290 - 0.0065 * cell_m).assign_attrs(units="K").rename("tas")
    if how == "same file":
        source = save(
            xr.merge([tas, cell_m.rename("orog").assign_attrs(units="m")], combine_attrs="override")
        )
    elif how == "orography":
        source = {"file": save(tas), "elevation": save(cell_m.rename("orog").assign_attrs(units="m")[::-1])}
    else:
        z = (
            (cell_m * 9.80665)
            .rename("z")
            .assign_attrs(units="m**2 s**-2")
            .expand_dims(time=given["tas"].time[:1])
        )
        source = {"file": save(tas), "elevation": save(z)}
    forcing = basin_forcing({"pr": given["pr"], "tas": source}, basins, dem=dem)
    for basin in basins:
        np.testing.assert_allclose(
            forcing[basin.id].tas[0], 16.85 - 0.0065 * basin.bands.elevation_m, atol=1e-3
        )


def test_without_orography_a_cell_lies_at_the_mean_of_the_dem(mountains, weather):
    (*_, basin), dem = mountains
    given = weather(3)
    cell_m = zonal_stats([shapely.box(60, 41, 60.5, 41.5)], dem, nodata=-1, stats="mean")[0]["mean"]
    expected = given["tas"][0, 2, 0].item() - 273.15 - 0.0065 * (basin.bands.elevation_m - cell_m)
    # rasterstats takes whole pixels, which moves the cell's mean by a few metres.
    np.testing.assert_allclose(basin_forcing(given, [basin], dem=dem)["C"].tas[0], expected, atol=0.06)


def test_a_station_is_lapsed_from_its_own_elevation(build, flat_basin, tmp_path):
    (tmp_path / "t.csv").write_text("date,t,tmin\n2000-01-01,10,5\n2000-01-02,11,6\n")
    source = {"file": tmp_path / "t.csv", "units": "degC", "elevation": 400}
    np.testing.assert_allclose(build(tas=source)[0].tas[:, 0], [6.1, 7.1], rtol=1e-6)
    forcing, _ = build(tas=source, tasmin={"file": tmp_path / "t.csv", "units": "degC"})
    np.testing.assert_allclose(forcing.tasmin, [1.1, 2.1], rtol=1e-6)
    unknown_height = flat_basin(elevation_m=0.0)
    np.testing.assert_allclose(build(unknown_height, tas=source)[0].tas[:, 0], [10, 11])


LAYOUTS = {
    "north first": lambda a: a.isel(lat=slice(None, None, -1)),
    "east first": lambda a: a.isel(lon=slice(None, None, -1)),
    "newest first": lambda a: a.isel(time=slice(None, None, -1)),
    "time last": lambda a: a.transpose("lon", "lat", "time"),
    "another turn": lambda a: a.assign_coords(lon=a.lon - 360),
    "single precision": lambda a: a.assign_coords(lon=a.lon.astype("f4")).rename(
        lon="longitude", lat="latitude"
    ),
    "stamped at noon": lambda a: a.assign_coords(time=a.time + np.timedelta64(12, "h")),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_layout_of_a_grid_changes_no_bit(mountains, weather, layout):
    basins, dem = mountains
    given = weather()
    expected = basin_forcing(given, basins[1:2], dem=dem)["B"]
    turned = {name: LAYOUTS[layout](array) for name, array in given.items()}
    xr.testing.assert_identical(basin_forcing(turned, basins[1:2], dem=dem)["B"], expected)


def test_values_depend_on_no_other_basin_block_chunk_or_later_file(
    mountains, weather, save, tmp_path, monkeypatch
):
    basins, dem = mountains
    given = weather(90)
    given["pr"][::7, 0, 1] = np.nan
    expected = basin_forcing({name: array[:70] for name, array in given.items()}, basins[:1], dem=dem)["A"]
    packings = [
        {"chunksizes": (7, 2, 3), "zlib": True},
        {"chunksizes": (9, 3, 1), "zlib": True, "shuffle": False},
        {},
    ]
    for name, array in given.items():
        for part, packing in enumerate(packings):
            save(array[30 * part : 30 * part + 30], f"{name}_{9 - part}.nc", encoding={name: packing})
    for limit, values in ((blocks, "BLOCK_VALUES"), (blocks, "MEMORY_VALUES"), (grid_values, "READ_VALUES")):
        monkeypatch.setattr(limit, values, 60)
    banded = basin_forcing({name: tmp_path / f"{name}_?.nc" for name in given}, basins[::-1], dem=dem)["A"]
    xr.testing.assert_identical(banded.isel(time=slice(70)), expected)


def test_each_chunk_is_read_once_and_only_where_basins_lie(grid, flat_basin, tmp_path, monkeypatch):
    cells = {"lon": np.arange(0.5, 40), "lat": np.arange(0.5, 20), "steps": 20}
    arrays = {"pr": grid(2, "mm/day", **cells), "tas": grid(3, "degC", **cells)}
    chunks = {name: {"chunks": (10, 10, 10)} for name in arrays}
    xr.Dataset(arrays).to_zarr(tmp_path / "w.zarr", encoding=chunks, zarr_format=2, consolidated=False)
    reads, get = Counter(), zarr.storage.LocalStore.get

    async def counted(self, key, *args, **kwargs):
        reads[key] += 1
        return await get(self, key, *args, **kwargs)

    monkeypatch.setattr(zarr.storage.LocalStore, "get", counted)
    shapes = [shapely.box(1, 1, 4, 4), shapely.box(2, 2, 12, 5), shapely.box(33, 14, 35, 16)]
    basins = [flat_basin(shape, str(number)) for number, shape in enumerate(shapes)]
    sources = TypeAdapter(Forcing).validate_python(dict.fromkeys(arrays, tmp_path / "w.zarr"))

    def as_on_workers(function, items):
        return [pickle.loads(pickle.dumps(function(pickle.loads(pickle.dumps(item))))) for item in items]

    jobs = read_forcing(sources, basins, tmp_path, Findings(), map=as_on_workers)
    assert (pickle.loads(pickle.dumps(jobs["2"]))()[0].pr == 2).all()
    expected = {f"pr/{step}.{tile}": 1 for step in (0, 1) for tile in ("0.0", "0.1", "1.3")}
    assert {
        key: count for key, count in reads.items() if key.startswith("pr/") and key[3].isdigit()
    } == expected


def test_a_basin_across_the_seam_of_a_global_grid(grid):
    lon = np.arange(0.0, 360, 10)
    rain = grid(np.broadcast_to(lon, (1, 2, 36)), "mm/day", lon=lon, lat=(0, 10))
    assert BasinMeans(rain, {"A1": shapely.box(-15, 0, 5, 1)})(rain).item() == pytest.approx(175)


ROTATED = {
    "grid_mapping_name": "rotated_latitude_longitude",
    "grid_north_pole_latitude": 49.75,
    "grid_north_pole_longitude": -119.5,
}


@pytest.mark.parametrize("how", ["mapping", "kilometres", "crs", "rotated", "lon and lat"])
def test_projected_and_rotated_grids_recover_a_field_of_longitude(build, flat_basin, save, grid, how):
    crs = CRS.from_cf(ROTATED) if how == "rotated" else CRS(32641)
    steps = np.arange(-40, 41)
    x, y = (0.02 * steps, 0.02 * steps) if how == "rotated" else (290e3 + 2e3 * steps, 4458e3 - 2e3 * steps)
    lon, lat = Transformer.from_crs(crs, 4326, always_xy=True).transform(*np.meshgrid(x, y))
    rain = grid([10 * (lon - 59) + (lat - 39)] * 2, "mm/day", lon=x, lat=y, name="pr").rename(
        lon="x", lat="y"
    )
    if how == "lon and lat":
        rain = rain.assign_coords(lon=(("y", "x"), lon), lat=(("y", "x"), lat))
    elif how != "crs":
        rain = rain.assign_coords(mapping=((), 0, crs.to_cf())).assign_attrs(grid_mapping="mapping")
    if how == "kilometres":
        rain = rain.assign_coords(x=("x", x / 1e3, {"units": "km"}), y=("y", y / 1e3, {"units": "km"}))
    basin, source = flat_basin(shapely.box(60.3, 40.1, 60.9, 40.4)), {"file": save(rain)}
    if how == "crs":
        with pytest.raises(InputError, match="set `crs`"):
            build(basin, pr=source)
        source["crs"] = "EPSG:32641"
    assert build(basin, pr=source)[0].pr[0, 0] == pytest.approx(17.25, abs=0.002)


def test_hourly_temperature_is_read_once_for_its_mean_and_its_extremes(mountains, weather, save, monkeypatch):
    (basins, dem), given = mountains, weather(days=72)
    hourly = given["tas"].assign_coords(time=pd.date_range("2000-01-01", periods=72, freq="h"))
    apart = {"pr": save(given["pr"]), "tas": save(hourly), "tasmin": save(hourly), "tasmax": save(hourly)}
    expected = basin_forcing(apart, basins, dem=dem)["A"]
    read, paths = blocks.read_cells, []
    monkeypatch.setattr(
        blocks, "read_cells", lambda variable, *rest: paths.append(variable.path) or read(variable, *rest)
    )
    together = apart | dict.fromkeys(["tasmin", "tasmax"], apart["tas"])
    xr.testing.assert_identical(basin_forcing(together, basins, dem=dem)["A"], expected)
    assert sorted(paths) == [apart["pr"], apart["tas"]]
