"""Recognising products. The files are invented, unless `real_data` gives them."""

import zipfile

import geopandas as gpd
import numpy as np
import pytest
import shapely
import xarray as xr

from reconstruct.io.origins import products_of

NEW_CDS = {"GRIB_centre": "ecmf", "history": 'GRIB to CDM+CF via cfgrib with {"source": "tmp/data.grib"}'}
OLD_CDS = {"history": "by grib_to_netcdf-2.24.3: grib_to_netcdf -o /cache/adaptor.mars.internal-1.nc"}
EITHER = "ERA5 or ERA5-Land"


def names(path):
    return [credit.name for credit in products_of(str(path))]


def grid(path, attributes, spacing=0.25, origin=None):
    t2m = ("longitude", np.zeros(2), {"GRIB_dataType": origin} if origin else {})
    xr.Dataset({"t2m": t2m}, {"longitude": np.float32([8, 8 + spacing])}, attributes).to_netcdf(path)
    return path


@pytest.mark.parametrize(
    ("name", "attributes", "spacing", "origin", "expected"),
    [
        ("download.nc", NEW_CDS, 0.25, "an", ["ERA5"]),
        ("data_0.nc", NEW_CDS, 0.1, "fc", ["ERA5-Land"]),
        ("era5.nc", NEW_CDS, 0.1, "fc", ["ERA5-Land"]),
        ("ERA5_Land_2001.nc", OLD_CDS, 0.1, None, ["ERA5-Land"]),
        # Either can be ordered on the other's grid.
        ("era5.nc", OLD_CDS, 0.1, None, [EITHER]),
        ("download.nc", NEW_CDS, 0.25, "fc", [EITHER]),
        ("download.nc", OLD_CDS, 0.75, None, []),
        ("forecast.nc", {"GRIB_centre": "ecmf"}, 0.25, "fc", []),
        ("era5.nc", {}, 0.25, None, []),
        ("a.nc", {"source": "ERA5-Land"}, 0.25, None, ["ERA5-Land"]),
        ("a.nc", {"title": "ERA5 daily means"}, 0.1, None, ["ERA5"]),
        ("a.nc", {"title": "ERA5 daily means", "source": "ERA5-Land"}, 0.1, None, []),
        ("a.nc", {"title": "ERA5 downscaled to 1 km"}, 0.01, None, []),
        ("a.nc", {"title": "Invented rain, like that of ERA5"}, 0.25, None, []),
        ("a.nc", {"mip_era": "CMIP6", "source_id": "Invented-1"}, 1, None, ["CMIP6", "Invented-1"]),
        ("gswp3-w5e5_obsclim_tas_1901.nc", {}, 0.5, None, ["ISIMIP3a GSWP3-W5E5 obsclim"]),
    ],
)
def test_a_grid_is_credited_only_on_its_providers_evidence(
    tmp_path, name, attributes, spacing, origin, expected
):
    assert names(grid(tmp_path / name, attributes, spacing, origin)) == expected


def test_a_download_is_recognised_inside_its_zip_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "download.zip", "w") as packed:
        packed.write(grid(tmp_path / "a.nc", NEW_CDS, origin="an"), "data_stream-oper_stepType-instant.nc")
    assert names(tmp_path / "download.zip") == ["ERA5"]


@pytest.mark.parametrize(
    ("glacier", "expected"), [("RGI2000-v7.0-G-11-00001", ["Randolph Glacier Inventory 7.0"]), ("G1", [])]
)
def test_an_inventory_is_known_by_its_ids_and_not_by_its_name(tmp_path, glacier, expected):
    outlines = gpd.GeoDataFrame({"rgi_id": [glacier]}, geometry=[shapely.box(8, 46, 9, 47)], crs=4326)
    outlines.to_file(tmp_path / "rgi60.geojson")
    assert names(tmp_path / "rgi60.geojson") == expected


@pytest.mark.parametrize(
    ("headings", "expected"),
    [("total_precipitation_sum,streamflow", ["Caravan", "ERA5-Land"]), ("total_precipitation_sum", [])],
)
def test_a_table_is_known_by_its_headings(tmp_path, headings, expected):
    (tmp_path / "era5.csv").write_text(f"date,{headings}\r\n")
    assert names(tmp_path / "era5.csv") == expected


def test_real_files_are_recognised_or_left_alone(real_data):
    expected = {
        "formats/era5/new_cds_hourly/data_stream-oper_stepType-accum.nc": ["ERA5"],
        "formats/era5/old_cds/SURF_202001.nc": ["ERA5"],
        "formats/caravan/test_caravan_file.nc": ["Caravan", "ERA5-Land"],
        "formats/ghcnd/USW00003870_2009-2011.dly": ["GHCN-Daily"],
        "formats/rgi/Hintereisferner_RGI6.shp": ["Randolph Glacier Inventory 6.0"],
        "oetztal_century/sel_cera-20c_pcp_1901-2010.nc": ["CERA-20C"],
        "piave_era5_cmip6/era5_daily.nc": ["ERA5"],
        "swiss_era5/era5_tp_0p5_daily_2000_2023.nc": ["ERA5"],
        "tianshan_kyzylsuu/ERA5_land_Z_geopotential_HMA.nc": ["ERA5-Land"],
        "tianshan_kyzylsuu/era5.csv": [],  # It holds ERA5-Land.
    }
    assert {path: names(real_data / path) for path in expected} == expected
