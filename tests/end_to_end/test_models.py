"""What the pipeline promises about fitted models, with the default kind of model at a tiny size."""

import shutil

import numpy as np
import pytest
import xarray as xr

import reconstruct

TINY = {
    "kind": "hybrid",
    "folds": 2,
    "base": {"runs": 64},
    "network": {"cells": 4, "epochs": 0.1, "min_steps": 6, "batch": 4},
}


@pytest.fixture(scope="module")
def first_hybrid(first, tmp_path_factory):
    place = first.copy(tmp_path_factory.mktemp("hybrid") / "workspace")
    shutil.rmtree(place.outputs)
    place.set(model=TINY, period=["2000-01-01", "2011-12-31"])
    place.run()
    return place


@pytest.fixture
def hybrid(first_hybrid, tmp_path):
    return first_hybrid.copy(tmp_path / "hybrid")


def shared_from(release):
    return release.manifest["run"]["fits"]["held-out"]["shared"]["from_version"]


def test_noise_in_place_of_the_test_observations_changes_no_simulated_value(first_hybrid, fresh):
    rng = np.random.default_rng(0)
    fresh.set(model=TINY, period=["2000-01-01", "2011-12-31"])
    for basin in ("N2", "N3", "S1"):
        fresh.edit_gauge(basin, lambda q: q.mask(q.index.year <= 2003, 0 * q + rng.uniform(1, 30, len(q))))
    noisy, true = fresh.run(), first_hybrid.run()
    assert (noisy.skill["nse"] != true.skill["nse"]).all()
    for step in ("daily", "monthly"):
        xr.testing.assert_equal(noisy.release.store(step), true.release.store(step))


def test_a_new_year_takes_the_shared_networks_from_the_release_which_the_manifest_names(hybrid, computed):
    hybrid.add_year("N3")
    reconstruct.prune(hybrid.folder, days=0)
    assert shared_from(hybrid.run().release) == "1.0.0"
    assert "shared networks" not in computed
    assert computed["fit"] == computed["calibration"] == ["N3"]
    xr.testing.assert_equal(
        hybrid.daily("1.0.0").drop_sel(basin="N3"), hybrid.daily("1.1.0").drop_sel(basin="N3")
    )
    hybrid.add_year("N2")
    assert shared_from(hybrid.run().release) == "1.0.0"
    assert hybrid.plan(refit=True).loc["(all)", "reason"] == "a refit was asked for"


def test_longer_forcing_leaves_the_networks_earlier_values_identical(hybrid, computed):
    hybrid.set(period=None)
    hybrid.run()
    assert not computed.keys() & {"calibration", "shared networks", "fit"}
    short = hybrid.daily("1.0.0")
    xr.testing.assert_equal(short, hybrid.daily("1.1.0").sel(time=short.time))


def test_shared_networks_are_not_reused_once_years_that_trained_them_become_a_test(hybrid):
    hybrid.edit_gauge("N3", lambda flow: flow["2004":])
    assert hybrid.plan().loc["(all)", "reason"] == "they were trained on years that now test basin N3"
    hybrid.set(split={"test": [2009, 2010]})
    assert hybrid.plan().loc["(all)", "reason"] == "the split changed"


def test_shared_networks_are_trained_again_when_most_records_are_revised(hybrid):
    hybrid.edit_gauge("N2", lambda flow: 1.2 * flow)
    assert hybrid.plan().index.tolist() == ["N2"]
    hybrid.edit_gauge("N3", lambda flow: 1.2 * flow)
    assert "more than half" in hybrid.plan().loc["(all)", "reason"]


def test_a_saved_model_repeats_its_release_after_a_move_and_runs_on_new_weather(first_hybrid, tmp_path):
    moved = shutil.copytree(first_hybrid.outputs / "1.0.0", tmp_path / "elsewhere")
    model, inputs = reconstruct.load_model(moved, "N2"), first_hybrid.folder / "inputs"
    weather = {
        name: xr.load_dataarray(inputs / f"weather/invented_{name}_2000_2011.nc") for name in ("pr", "tas")
    }
    again = model.predict(weather, dem=inputs / "dem.tif")
    released = first_hybrid.daily("1.0.0").sel(basin="N2")
    for name in ("discharge", "discharge_upper", "glue_members", "discharge_realisations"):
        np.testing.assert_array_equal(again[name], released[name].transpose(*again[name].dims))
    wetter = model.predict(
        weather | {"pr": weather["pr"].copy(data=1.3 * weather["pr"])}, dem=inputs / "dem.tif"
    )
    assert wetter.discharge.mean() > 1.05 * again.discharge.mean()
    with pytest.raises(reconstruct.InputError, match="add pet to the forcing"):
        model.predict(model.forcing(weather).drop_vars("pet"))
    with pytest.raises(reconstruct.InputError, match="has no basin 'N9'"):
        reconstruct.load_model(moved, "N9")


def test_monthly_forcing_gives_a_monthly_release_and_says_so(fresh):
    for path in (fresh.folder / "inputs" / "weather").glob("*.nc"):
        xr.load_dataset(path).resample(time="MS").mean(keep_attrs=True).drop_encoding().to_netcdf(path)
    fresh.set(model=TINY)
    result = fresh.run()
    assert (result.missing, result.release.steps) == ({}, ["monthly"])
    assert result.release.store("monthly").discharge.notnull().sum() == 3 * 13 * 12
    assert any("release is monthly" in note["message"] for note in result.release.manifest["notes"])


def test_without_a_split_a_final_fit_uses_every_year_and_keeps_the_held_out_fits_scores(published, computed):
    held_out = published.run()
    published.set(final_fit=None)
    final = published.run()
    assert final.skill.equals(held_out.skill)
    assert set(final.release.table("skill")["fit"]) == {"held-out"}
    published.set(split={"train": [2002, 2010]})
    everything = published.run().release
    xr.testing.assert_equal(final.release.store("daily"), everything.store("daily"))
    assert not final.release.store("daily").discharge.equals(held_out.release.store("daily").discharge)
    assert sorted(computed["fit"]) == ["N2", "N3", "S1"]


def test_a_new_year_at_one_gauge_redoes_only_that_basins_two_fits(published, computed):
    published.set(final_fit=None)
    before = published.daily(published.run().release.version)
    computed.clear()
    published.add_year("N3")
    reconstruct.prune(published.folder, days=0)
    after = published.daily(published.run().release.version)
    assert computed["calibration"] == computed["fit"] == ["N3", "N3"]
    xr.testing.assert_equal(before["discharge"].drop_sel(basin="N3"), after["discharge"].drop_sel(basin="N3"))


@pytest.mark.slow
def test_a_posterior_supplies_the_members_and_nothing_else(published):
    published.set(members="posterior", sensitivity={"sampled": 3, "points": 8})
    result = published.run()
    assert result.missing == {}
    before, after = published.daily("1.0.0"), published.daily(result.release.version)
    xr.testing.assert_equal(before.discharge, after.discharge)
    assert not before.glue_members.equals(after.glue_members)
    assert reconstruct.load_model(result.release, "N2").posterior is not None
