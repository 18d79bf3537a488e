"""Providers' own files, against values that xarray gives for the same cells."""

import numpy as np
import pandas as pd
import pytest
import shapely
import xarray as xr

from reconstruct.basins.load import load_basins
from reconstruct.basins.settings import BasinSettings
from reconstruct.core.basin import basin_mean
from reconstruct.core.errors import Findings, InputError
from reconstruct.forcing.build import basin_forcing
from reconstruct.forcing.splice import splice_dates
from reconstruct.pipeline.study.recipe import load_recipe


@pytest.fixture
def one_cell(real_data, flat_basin):
    """Return a file's path, a tiny basin of unknown height in one of its cells, and that cell's values."""

    def pick(name, variable, row=1, column=1):
        path = next(real_data.glob(name))
        with xr.open_dataset(path) as dataset:
            array = dataset[variable]
            cell = array.isel({array.dims[-2]: row, array.dims[-1]: column}).load()
        lat, lon = (
            float(cell[name]) for name in (array.dims[-2:] if "lat" not in cell.coords else ("lat", "lon"))
        )
        return (
            path,
            flat_basin(shapely.Point((lon + 180) % 360 - 180, lat).buffer(0.002), elevation_m=0.0),
            cell,
        )

    return pick


def shapes_of(folder, file, id, dem):
    settings = BasinSettings.model_validate({"file": file, "id": id, "dem": dem}, context={"folder": folder})
    return load_basins(settings), settings.dem


@pytest.mark.parametrize("name", ["old_cds/SURF_202001.nc", "new_cds_hourly/*.nc"])
def test_hourly_era5_days_run_from_one_oclock_to_midnight(build, one_cell, name):
    path, basin, cell = one_cell(f"formats/era5/{name}", "tp")
    hours = cell.to_series() * 1000
    expected = hours.shift(-1, "h").resample("D").sum(min_count=24).dropna()
    forcing, _ = build(basin, pr=path)
    assert forcing.indexes["time"].equals(expected.index)
    np.testing.assert_allclose(forcing.pr[:, 0], expected, atol=1e-4)


def test_monthly_era5_merges_expver_and_is_per_day(build, one_cell):
    path, basin, cell = one_cell("formats/era5/old_cds/ERA5.nc", "tp")
    expected = 1000 * cell.sel(expver=1).fillna(cell.sel(expver=5))
    assert cell.sel(expver=1).isnull().any()
    np.testing.assert_allclose(build(basin, pr=path, tas=path)[0].pr[:, 0], expected, rtol=1e-5)


@pytest.mark.parametrize(("name", "kind", "variable"), [("pr", "accum", "tp"), ("tas", "instant", "t2m")])
def test_one_hour_of_each_month_is_refused(build, one_cell, name, kind, variable):
    path, basin, _ = one_cell(f"formats/era5/new_cds_sparse/*{kind}.nc", variable)
    with pytest.raises(InputError, match="looks monthly, but holds single hours"):
        build(basin, **{name: path})


def test_a_western_basin_finds_longitudes_past_180(build, one_cell):
    path, basin, cell = one_cell("formats/era5/old_cds/era5-test-dataset-crop.nc", "t", 40, 60)
    forcing, _ = build(basin, tas={"file": path, "variable": "t", "step": "daily"})
    assert basin.lon == pytest.approx(-85) and forcing.tas.item() == pytest.approx(
        cell.item() - 273.15, abs=1e-3
    )


def test_stamps_at_noon_and_half_past_eleven_are_one_day(build, one_cell):
    rain_path, basin, rain = one_cell("formats/era5/cmorized/*_pr_*", "pr", 14, 15)
    warmth_path, _, warmth = one_cell("formats/era5/cmorized/*_tas_*", "tas", 14, 15)
    forcing, _ = build(basin, pr=rain_path, tas=warmth_path)
    assert forcing.indexes["time"].equals(pd.date_range("2000-01-01", periods=30))
    np.testing.assert_allclose(forcing.pr[:, 0], np.maximum(rain * 86400, 0), atol=1e-5)
    np.testing.assert_allclose(forcing.tas[:, 0], warmth - 273.15, atol=1e-4)


@pytest.mark.parametrize(
    ("variable", "name", "first", "last"),
    [
        ("pr", "pr_*EC-Earth3*", "1962-01-01", "1962-12-31"),
        ("prsn", "prsn_*CanESM5*", "1991-01-01", "2010-12-31"),
        # CESM2 stamps each day at its end, as its time bounds say.
        ("tas", "tas_*CESM2*", "1999-12-31", "2001-12-30"),
        ("tasmin", "tasmin_*HadGEM3*19611230.nc", "1961-01-01", "1961-12-31"),
    ],
)
def test_cmip6_calendars(build, one_cell, variable, name, first, last):
    path, basin, cell = one_cell(f"formats/cmip6/{name}", variable)
    forcing, _ = build(basin, **{variable: path})
    assert forcing.indexes["time"].equals(pd.date_range(first, last))
    expected = {"pr": cell.clip(0) * 86400, "prsn": cell}.get(variable, cell - 273.15).values
    np.testing.assert_allclose(np.unique(forcing[variable]), np.unique(expected), rtol=1e-4, atol=1e-4)


def test_thinned_cells_do_not_reach_between_their_bounds(build, real_data, flat_basin):
    with pytest.raises(InputError, match="only 0% of the basin"):
        build(flat_basin(), pr=real_data / "formats/cmip6/pr_*.nc")


def test_a_360_day_model_joins_across_files(build, one_cell, real_data):
    _, basin, _ = one_cell("formats/cmip6/tasmin_*", "tasmin")
    forcing, _ = build(basin, tasmin=real_data / "formats/cmip6/tasmin_*.nc")
    assert forcing.indexes["time"].equals(pd.date_range("1960-11-01", "1961-12-31"))


def test_an_isimip_mask_is_no_forcing(build, real_data):
    with pytest.raises(InputError, match=r"germany_mask.nc: no variable 'pr'"):
        build(pr=real_data / "formats/isimip/*.nc")


def test_an_isimip_cell_records_its_splice(build, real_data, flat_basin):
    path = real_data / "isimip3a_hesse/*.nc"
    names = ("pr", "tas", "tasmin", "tasmax", "hurs", "rsds")
    forcing, _ = build(flat_basin(shapely.box(9.3, 50.5, 9.9, 50.9)), **dict.fromkeys(names, path))
    assert forcing.sizes["time"] == 44_925 and [str(day) for day in splice_dates(forcing)] == ["1979-01-01"]
    assert forcing.pr.sel(time=slice("1979", "1988")).mean() * 365.25 == pytest.approx(899, abs=1)
    assert (forcing.tasmin <= forcing.tas[:, 0]).all() and (forcing.tas[:, 0] <= forcing.tasmax).all()


def test_caravan_arrays_need_only_a_file(build, real_data, flat_basin):
    path = real_data / "formats/caravan/test_caravan_file.nc"
    forcing, _ = build(flat_basin(id="camels_03439000"), pr=path, tas=path, ps=path)
    with xr.open_dataset(path) as dataset:
        np.testing.assert_allclose(
            forcing.pr[:, 0], dataset.total_precipitation_sum.isel(basin_id=1), atol=1e-4
        )
    with pytest.raises(InputError, match="implausible units: its mean is 1"):
        build(flat_basin(id="camels_01022500"), pet=path)


def test_a_swiss_grid_with_an_unusable_mapping(build, one_cell):
    path, basin, cell = one_cell("swiss_alpine/ch_sitter_appenzell/gridded_precip.nc", "RhiresD", 180, 90)
    for source in (path, {"file": path, "crs": "EPSG:2056"}):
        np.testing.assert_allclose(build(basin, pr=source)[0].pr[:, 0], cell, atol=0.01)


def test_piave_is_refused_until_its_units_are_given(real_data):
    folder = real_data / "piave_era5_cmip6"
    basins, dem = shapes_of(folder, "subcatch_*.geojson", "value", "dem_1min.tif")
    daily, orography = {"file": folder / "era5_daily.nc", "stamp": "end"}, folder / "era5_orography.nc"

    def forcing(**keys):
        return next(iter(basin_forcing({"pr": daily, "tas": daily | keys}, basins, dem=dem).values()))

    with pytest.raises(InputError, match=r"temp in era5_daily\.nc has implausible units"):
        forcing()
    with pytest.raises(InputError, match=r"elevtn in era5_orography\.nc has implausible units"):
        forcing(units="degC", elevation=orography)
    lapsed = forcing(units="degC", elevation={"file": orography, "units": "m"})
    assert basin_mean(lapsed.pr, basins[0]).mean() * 365.25 == pytest.approx(1840, rel=0.05)
    assert (
        1 < basin_mean(lapsed.tas, basins[0]).mean() < 6 and str(lapsed.time.values[0])[:10] == "1999-12-30"
    )


def test_the_oetztal_products_splice_into_1901_to_2018(real_data):
    folder = real_data / "oetztal_century"
    basins, dem = shapes_of(folder, "rofental_hydrosheds.shp", "HYBAS_ID", "srtm_oetztal.tif")
    rain = [folder / "sel_era5_monthly_prcp*", folder / "sel_cera-20c_pcp*"]
    warmth = [
        {"file": folder / "sel_era5_monthly_t2m*", "elevation": folder / "sel_era5_invariant.nc"},
        {"file": folder / "sel_cera-20c_t2m*", "elevation": folder / "sel_cera-20c_invariant.nc"},
    ]
    (forcing,) = basin_forcing({"pr": rain, "tas": warmth}, basins, dem=dem).values()
    assert forcing.indexes["time"].equals(pd.date_range("1901-01-01", "2018-12-01", freq="MS"))
    assert [str(day) for day in splice_dates(forcing)] == ["1979-01-01"]
    np.testing.assert_array_equal(forcing.source, forcing.time.dt.year < 1979)
    (stations,) = basin_forcing(dict.fromkeys(["pr", "tas"], folder / "HISTALP*"), basins, dem=dem).values()
    (as_given,) = basin_forcing(
        {"pr": rain, "tas": [warmth[0], warmth[1] | {"adjust": False}]}, basins, dem=dem
    ).values()

    def step(spliced):
        """HISTALP is made from stations, so a series' difference from it should not step in 1979."""
        difference = (spliced.tas - stations.tas).mean("band")
        return abs(
            difference.sel(time=slice("1959", "1978")).mean()
            - difference.sel(time=slice("1979", "1998")).mean()
        )

    assert step(forcing) < step(as_given) / 4


@pytest.mark.parametrize(
    "name", ["ala_archa", "birse_century", "camels_ch", "camels_us", "mopex", "swiss_era5"]
)
def test_real_recipes_give_whole_forcing(real_data, name):
    path = real_data.parent / "recipes" / f"{name}.yaml"
    if not path.exists():
        pytest.skip("no recipes lie beside the real data")
    recipe = load_recipe(path)
    basins = load_basins(recipe.basins)[:3]
    built = basin_forcing(
        recipe.forcing, basins, period=recipe.period, dem=recipe.basins.dem, findings=Findings()
    )
    for basin in basins:
        forcing = built[basin.id]
        assert forcing.sizes["band"] == len(basin.bands) and forcing.notnull().to_dataarray().all()
        assert (np.diff(forcing.tas.mean("time")) < 0).all() and 0.3 < basin_mean(
            forcing.pet, basin
        ).mean() < 3
