"""What users have stored must open in every later version.

``stored/format1.zip`` holds an invented workspace's release of format 1, with a small hybrid model, and the
weather that made it. It is never remade: a change that fails here needs a migration.
"""

import shutil
from pathlib import Path

import intake
import numpy as np
import pytest

import reconstruct


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    shutil.unpack_archive(Path(__file__).parent / "stored" / "format1.zip", folder)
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
