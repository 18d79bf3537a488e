"""What users have stored must open in every later version.

``stored/format1.zip`` and ``format2.zip`` each hold an invented workspace's release, with a small hybrid
model, and the weather that made it. The second, of version 0.3.0, has a forecast model and its forecast too.
The ``_models.zip`` beside each holds tiny models of other kinds, as 0.2.0 and 0.3.0 saved them
(``pretrained`` is of 0.4.0), with their invented forcing and what they gave. None is ever remade: a change
that fails here needs a migration.
"""

import shutil
from pathlib import Path

import intake
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import reconstruct
from reconstruct.archive.catalog import refresh_catalog
from reconstruct.core import records
from reconstruct.models.paper import _by_month
from reconstruct.pipeline.fit.saved import model_of_any_format

KINDS = ["hbv_posterior", "hbv_monthly_gauge", "hybrid", "monthly_forcing", "paper", "swat_bilstm"]
each_format = pytest.mark.parametrize("stored", [1, 2], indirect=True)


@pytest.fixture
def stored(request, tmp_path):
    samples = Path(__file__).parent / "stored"
    shutil.unpack_archive(samples / f"format{request.param}.zip", tmp_path)
    shutil.unpack_archive(samples / f"format{request.param}_models.zip", tmp_path / "models")
    return tmp_path


@each_format
def test_a_stored_release_is_whole_and_opens_through_its_catalog(stored):
    assert reconstruct.verify(stored / "outputs" / "small" / "1.0.0") == []
    catalog = intake.open_catalog(str(stored / "catalogs" / "small.yaml"))
    assert catalog["daily"].read()["discharge"].notnull().all()
    assert catalog["basins"].read()["basin"].tolist() == ["N2", "N3"]


@each_format
def test_a_catalog_written_today_lists_only_what_a_stored_release_holds(stored):
    path = stored / "catalogs" / "small.yaml"
    entries = set(intake.open_catalog(str(path)).aliases)
    refresh_catalog(stored / "outputs", "small", path.parent)
    assert set(intake.open_catalog(str(path)).aliases) == entries


@each_format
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
    ("stored", "name"),
    [*((number, name) for number in (1, 2) for name in KINDS), (2, "pretrained")],
    indirect=["stored"],
)
def test_every_kind_of_stored_model_gives_the_values_that_it_gave(stored, name):
    folder = stored / "models"
    files = [folder / f"{name}.safetensors", *sorted(folder.glob(f"{name}.?.safetensors"))]
    basin_part, *shared = (records.plain(file.read_bytes()) for file in files)
    forcing = xr.load_dataset(folder / "forcing.nc")
    model = model_of_any_format(basin_part, shared)
    monthly = model.run(_by_month(forcing) if name == "monthly_forcing" else forcing).monthly
    assert monthly["discharge_realisations"].notnull().all()
    monthly = monthly.drop_dims("realisation")
    xr.testing.assert_allclose(monthly, xr.load_dataset(folder / f"{name}.nc"), rtol=2e-4, atol=2e-4)


@pytest.mark.parametrize("stored", [2], indirect=True)
def test_a_stored_forecast_model_gives_the_forecast_that_it_gave(stored):
    folder = stored / "outputs" / "small"
    gauge = reconstruct.Published(folder / "1.0.0").store("daily")["discharge_observed"].sel(basin="N2")
    model = reconstruct.load_forecaster(folder / "forecast" / "models" / "N2.safetensors")
    now = model.issue(xr.load_dataset(stored / "models" / "forcing.nc"), gauge.to_series())
    then = pd.read_csv(folder / "forecast" / "forecast.csv")
    np.testing.assert_allclose(now.filter(like="discharge"), then.filter(like="discharge"), rtol=1e-3)
