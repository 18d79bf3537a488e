"""Sources in a public bucket on a loopback S3 server, read by a user who has no credentials."""

import os

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import s3fs
import shapely
import xarray as xr

from reconstruct import check
from reconstruct.core import buckets


@pytest.fixture
def bucket(monkeypatch):
    """The bucket as its owner sees it. No call can look for credentials, or go, anywhere else."""
    server = pytest.importorskip("moto.server").ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.get_host_and_port()[1]}")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, os.devnull)
    buckets._has_credentials.cache_clear()
    owner = s3fs.S3FileSystem(key="made-up", secret="made-up", s3_additional_kwargs={"ACL": "public-read"})
    owner.mkdir("open", acl="public-read", region_name="eu-west-1")
    yield owner
    buckets._has_credentials.cache_clear()
    s3fs.S3FileSystem.clear_instance_cache()
    server.stop()


def test_every_kind_of_source_is_read_anonymously(bucket, tmp_path, monkeypatch):
    (data := tmp_path / "data").mkdir()
    days, random = pd.date_range("2000", "2009-12-31"), np.random.default_rng(0)
    gpd.GeoDataFrame({"id": ["A1"]}, geometry=[shapely.box(8, 47, 8.2, 47.2)], crs=4326).to_file(
        data / "b.shp"
    )
    pd.DataFrame({"date": days, "q": random.gamma(4, 1, len(days))}).to_csv(data / "A1.csv", index=False)
    coords = {"time": days, "lat": [46.9, 47.3], "lon": [7.9, 8.3]}
    noise = xr.DataArray(random.gamma(1, 3, (len(days), 2, 2)), coords, list(coords))
    noise.assign_attrs(units="mm/day").rename("pr").to_netcdf(data / "pr_2000.nc")
    noise.assign_attrs(units="degC").rename("tas").to_zarr(data / "tas.zarr", zarr_format=2)
    bucket.put(f"{data}/", "open/", recursive=True)
    recipe = {
        "name": "invented",
        "basins": "s3://open/b.shp",
        "forcing": {"pr": "s3://open/pr_*.nc", "tas": "s3://open/tas.zarr"},
        "gauges": {"file": "s3://open/{basin}.csv", "units": "m3/s"},
    }
    assert set(check(recipe, tmp_path, workers=1)["level"]) == {"note"}
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "made-up")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "made-up")
    buckets._has_credentials.cache_clear()
    assert buckets.storage_options("s3://open/b.shp") == {}
