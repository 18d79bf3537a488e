"""GeoTIFF stacks as weather. All values are invented."""

import gzip

import numpy as np
import pandas as pd
import pytest
import rasterio
from affine import Affine

from reconstruct.core.errors import InputError

DAYS = pd.date_range("2000-02-01", "2000-02-29")
RAIN = np.arange(29.0)


@pytest.fixture
def tiff(tmp_path):
    """Write bands on 59.5 to 61 E and 41 to 40 N. The basin's two cells are 0.5 and 1.5 times each value."""

    def write(name, values, labels=None, scale=1, tags=None, **profile):
        bands = np.multiply.outer(np.atleast_1d(values), [[9, 9, 9], [9, 0.5, 1.5]]) / scale
        profile = {"crs": 4326, "dtype": "float32", "transform": Affine(0.5, 0, 59.5, 0, -0.5, 41)} | profile
        with rasterio.open(tmp_path / name, "w", width=3, height=2, count=len(bands), **profile) as out:
            out.write(bands.round(3))
            out.scales = [scale] * len(bands)
            out.descriptions = list(labels) if labels is not None else [None] * len(bands)
            out.update_tags(**tags or {})
        return {"file": str(tmp_path / name), "units": "mm/day"}

    return write


def rain_of(build, source):
    return build(pr=source)[0]["pr"][:, 0].to_series()


@pytest.mark.parametrize(
    ("name", "labels", "keys"),
    [
        ("rain.tif", DAYS.strftime("%Y-%m-%d"), {}),
        ("rain.tif", DAYS.strftime("%Y%m%d_precipitation"), {}),
        ("rain.tif", DAYS.strftime("X%Y.%m.%d"), {}),
        ("rain.tif", DAYS.strftime("chirps-v2.0.%Y%j"), {}),
        ("rain.tif", DAYS.strftime("%d/%m/%Y"), {"date_format": "%d/%m/%Y"}),
        ("rain_2000-02.tif", [f"Band {n}" for n in range(29)], {}),
        ("rain_20000201_20000229.tiff", None, {}),
        ("rain_2000.tif", None, {"start": "2000-02-01"}),
    ],
)
def test_bands_are_dated_by_labels_by_the_name_or_by_start(build, tiff, name, labels, keys):
    rain = rain_of(build, tiff(name, RAIN, labels, scale=0.5, dtype="int16") | keys)
    assert (rain.index.tolist(), rain.tolist()) == (DAYS.tolist(), RAIN.tolist())


def test_undated_bands_ask_for_start(build, tiff):
    with pytest.raises(InputError, match=r"29 time steps have no dates .* set `start`"):
        build(pr=tiff("rain_2000.tif", RAIN))
    months = rain_of(build, tiff("rain.tif", RAIN + 1) | {"start": "2000-02-01", "step": "monthly"})
    assert (str(months.index[-1].date()), months.iloc[-1]) == ("2002-06-01", 29)


def test_a_file_for_each_date_with_a_band_for_each_variable(build, tiff, tmp_path):
    for day, rain in zip(DAYS[:4], RAIN, strict=False):
        tiff(f"day_{day:%d_%m_%Y}.tif", [5, rain, 15], ["tmin", "prcp", "tmax"])
        tiff(name := f"v2.0.{day:%Y.%m.%d}.tif", rain, tags={"units": "mm/day"})
        (tmp_path / f"{name}.gz").write_bytes(gzip.compress((tmp_path / name).read_bytes()))
    assert rain_of(build, str(tmp_path / "v2*.tif.gz")).tolist() == [0, 1, 2, 3]
    files = {"file": str(tmp_path / "day_*.tif"), "units": "degC", "date_format": "%d_%m_%Y"}
    forcing, _ = build(pr=files | {"units": "mm/day"}, tas=None, tasmin=files, tasmax=files)
    assert (forcing["pr"][:, 0].values.tolist(), forcing["tas"][:, 0].values.tolist()) == (
        [0, 1, 2, 3],
        [10] * 4,
    )
    with pytest.raises(InputError, match="set `date_format`"):
        build(pr={"file": files["file"], "units": "mm/day"})


def test_nodata_and_a_projection_that_only_the_recipe_gives(build, tiff):
    metres = Affine(55_660, 0, 59.5 * 111_319.49, 0, -73_500, 5_012_700)
    source = tiff("rain_200002.tif", np.full(29, 4), crs=None, transform=metres, nodata=36)
    with pytest.raises(InputError, match="set `crs`"):
        build(pr=source)
    np.testing.assert_allclose(rain_of(build, source | {"crs": "EPSG:3857"}), 4, rtol=1e-3)
