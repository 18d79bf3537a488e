"""Another package, built and installed from ``extension/``, adds to this one through entry points."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import reconstruct
from reconstruct.core import plugins
from reconstruct.models.registry import model_from

MODEL = {
    "kind": "coupled",
    "folds": 2,
    "base": {"kind": "linear", "runs": 64},
    "network": {"kind": "gru", "epochs": 0.1, "min_steps": 5},
    "roles": [{"inputs": ["weather", "flow"], "predicts": "error"}],
}


@pytest.fixture(scope="module")
def site_packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extension")
    source = shutil.copytree(Path(__file__).parent / "extension", folder / "source")
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    shutil.unpack_archive(next(source.glob("dist/*.whl")), folder / "site-packages", "zip")
    return folder / "site-packages"


@pytest.fixture
def install(site_packages, monkeypatch):
    def set_installed(installed):
        path = [str(site_packages)] * installed + [entry for entry in sys.path if entry != str(site_packages)]
        monkeypatch.setattr(sys, "path", path)
        plugins.installed.cache_clear()

    yield set_installed
    plugins.installed.cache_clear()


def test_what_it_adds_runs_in_a_recipe_and_reopens_from_the_release(fresh, install):
    install(True)
    flow = pd.read_csv(fresh.gauge_file("N3"), index_col=0)["discharge"].dropna()
    lines = ["INVENTED", *(f"{value} on {day}" for day, value in flow.items())]
    fresh.gauge_file("N3").write_text("\n".join(lines), encoding="utf-8")
    fresh.set(model=MODEL, correction=["ratio"])
    result = fresh.run()
    assert result.missing == {}

    saved = reconstruct.load_model(result.release, "N3")
    assert (saved.model.base.kind, saved.model.network.kind) == ("linear", "gru")
    with reconstruct.open_study(fresh.recipe, workers=1) as study:
        assert len(study.sites["N3"].observed) == len(flow)
        again = saved.predict(study.sites["N3"].forcing())
    # A release keeps few digits.
    published = result.release.store("daily").sel(basin="N3")
    np.testing.assert_allclose(again["discharge"], published["discharge"], rtol=2e-3, atol=2e-3)
    assert np.ptp((again["discharge"] / again["discharge_raw"]).dropna("time").to_numpy()) < 1e-5

    install(False)
    with pytest.raises(reconstruct.InputError, match="install the package that provides it"):
        reconstruct.load_model(result.release, "N3")


def test_its_revision_decides_whether_basins_are_fitted_again(fresh, install, monkeypatch, computed):
    install(True)
    fresh.set(model=MODEL["base"] | {"folds": 2})
    fresh.run()
    computed.clear()
    assert not fresh.run().written
    monkeypatch.setattr(type(model_from("linear")), "revision", 2)
    fresh.run()
    assert len(computed["calibration"]) == 3


def test_a_model_without_a_revision_is_refused(install, monkeypatch):
    install(True)
    monkeypatch.delattr(type(model_from("linear")), "revision")
    with pytest.raises(reconstruct.ReconstructError, match="`revision`"):
        model_from("linear")
