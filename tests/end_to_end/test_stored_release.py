"""What users have stored must open in every later version.

``stored/format1.zip`` holds an invented workspace's release of format 1, with a small hybrid model, and the
weather that made it. ``stored/format1_models.zip`` holds tiny models of other kinds, as version 0.2.0 saved
them, with their invented forcing and what they gave. Neither is ever remade: a
change that fails here needs a migration.
"""

import shutil
from pathlib import Path

import intake
import numpy as np
import pytest
import xarray as xr

import reconstruct
from reconstruct.core import records
from reconstruct.models.paper import _by_month
from reconstruct.pipeline.fit.saved import model_of_any_format


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    shutil.unpack_archive(Path(__file__).parent / "stored" / "format1.zip", folder)
    shutil.unpack_archive(Path(__file__).parent / "stored" / "format1_models.zip", folder / "models")
    return folder


def test_a_stored_release_is_whole_and_opens_through_its_catalog(stored):
    assert reconstruct.verify(stored / "outputs" / "small" / "1.0.0") == []
    catalog = intake.open_catalog(str(stored / "catalogs" / "small.yaml"))
    assert catalog["daily"].read()["discharge"].notnull().all()
    assert catalog["basins"].read()["basin"].tolist() == ["N2", "N3"]


@pytest.mark.parametrize("basin", ["N2", "N3"])
def test_a_stored_model_gives_the_values_that_it_published(stored, basin):
    release = reconstruct.Published(stored / "outputs" / "small" / "1.0.0")
    weather = {
        name: {"file": str(stored / "weather" / f"{basin}.nc"), "variable": name} for name in ("pr", "tas")
    }
    again = reconstruct.load_model(release, basin).predict(weather)
    published = release.store("daily").sel(basin=basin)
    for name in ("discharge", "discharge_lower", "discharge_upper", "discharge_ice"):
        # Other processors round float32 differently, and a release keeps few digits.
        np.testing.assert_allclose(again[name], published[name], rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize(
    "name", ["hbv_posterior", "hbv_monthly_gauge", "hybrid", "monthly_forcing", "paper", "swat_bilstm"]
)
def test_every_kind_of_model_of_format_1_gives_the_values_that_it_gave(stored, name):
    folder = stored / "models"
    files = [folder / f"{name}.safetensors", *sorted(folder.glob(f"{name}.?.safetensors"))]
    basin_part, *shared = (records.plain(file.read_bytes()) for file in files)
    forcing = xr.load_dataset(folder / "forcing.nc")
    model = model_of_any_format(basin_part, shared)
    monthly = model.run(_by_month(forcing) if name == "monthly_forcing" else forcing).monthly
    assert monthly["discharge_realisations"].notnull().all()
    monthly = monthly.drop_dims("realisation")
    xr.testing.assert_allclose(monthly, xr.load_dataset(folder / f"{name}.nc"), rtol=2e-4, atol=2e-4)
