import json
import shutil

import pytest
import xarray as xr

import reconstruct

BASINS = ["N2", "N3", "S1"]


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def splits(release):
    return release.table("basins").set_index("basin")[["test_start", "test_end", "train_start", "train_end"]]


def test_with_nothing_changed_no_stage_runs_and_no_version_is_written(published, computed):
    assert published.plan().empty
    assert not published.run().written
    assert (computed, published.versions()) == ({}, ["1.0.0"])


def test_moved_touched_and_resaved_files_are_no_change(published, computed):
    (published.folder / "inputs").rename(published.folder / "moved")
    published.recipe.write_text(published.recipe.read_text().replace("inputs/", "moved/"))
    (published.folder / "moved" / "dem.tif").touch()
    gauge = published.folder / "moved" / "gauges" / "N2.csv"
    gauge.write_bytes(gauge.read_bytes().replace(b"\n", b"\r\n"))
    assert not published.run().written
    assert computed == {}


def test_a_new_year_at_one_gauge_refits_that_basin_alone(published, computed):
    old = snapshot(published.outputs)
    published.add_year("N3")
    everything = snapshot(published.folder)
    assert published.plan().to_dict("index") == {"N3": {"work": "fit, simulate", "reason": "gauge changed"}}
    assert snapshot(published.folder) == everything

    release = published.run().release
    assert release.version == "1.1.0"
    stages = ("calibration", "fit", "simulation", "assessment", "residuals", "filling", "packing")
    # The gauges are restricted, so only the private series of its neighbours move.
    assert (computed.pop("private filling"), computed.pop("private packing")) == (BASINS, BASINS)
    assert computed == {stage: ["N3"] for stage in stages}
    before, after = published.daily("1.0.0"), published.daily("1.1.0")
    xr.testing.assert_equal(before.drop_sel(basin="N3"), after.drop_sel(basin="N3"))
    assert "Values changed in N3 (cause: gauge)." in release.manifest["changes"]
    assert old.items() <= snapshot(published.outputs).items()


def test_the_default_split_stays_put_until_a_refit_which_forgets_the_past(published, fresh):
    for place in (published, fresh):
        place.add_year("N3")
    assert splits(published.run().release).loc["N3"].tolist() == [
        *("2002-01-01", "2003-12-31"),
        *("2004-01-01", "2011-12-31"),
    ]
    refitted = published.run(refit=True).release
    assert splits(refitted).loc["N3", "test_end"] == "2004-12-31"
    fresh.run()
    xr.testing.assert_equal(published.daily(refitted.version), fresh.daily("1.0.0"))


@pytest.mark.parametrize("end", ["2011-12-31", "2009-06-15"], ids=["after the gauges", "before their end"])
def test_longer_forcing_extends_the_saved_models_and_leaves_earlier_values_identical(fresh, computed, end):
    fresh.set(period=["2000-01-01", end])
    fresh.run()
    fresh.set(period=None)
    reconstruct.prune(fresh.folder, days=0)
    computed.clear()
    assert fresh.run().release.version == "1.1.0"
    assert "fit" not in computed
    short, long = fresh.daily("1.0.0"), fresh.daily("1.1.0")
    assert str(long.time.values[-1]).startswith("2012-12-31")
    xr.testing.assert_equal(short, long.sel(time=short.time))


def test_a_pruned_cache_is_rebuilt_from_the_release_and_gives_no_new_version(published, computed):
    assert reconstruct.prune(published.folder)[0] == 0
    assert reconstruct.prune(published.folder, days=0)[1] > 100_000
    assert not published.run().written
    assert "simulation" in computed
    assert not computed.keys() & {"calibration", "fit"}


def test_versions_follow_the_rule_and_every_one_stays_in_the_catalog(published, computed):
    import intake

    published.set(metadata={"title": "Renamed"})
    assert published.run().release.version == "1.0.1"
    assert computed == {}
    published.set(correction="paper")
    assert published.run().release.version == "2.0.0"
    assert "fit" not in computed
    with pytest.raises(reconstruct.InputError, match="never overwritten"):
        published.run(version="1.0.1")
    catalog = intake.open_catalog(str(published.folder / "catalogs" / "small.yaml"))
    newest, oldest = catalog["daily"].read(), catalog(version="1.0.0")["daily"].read()
    assert newest.discharge_raw.equals(oldest.discharge_raw)
    assert not newest.discharge.equals(oldest.discharge)


def test_an_added_basin_is_the_only_work_and_values_ignore_the_order_of_basins(fresh, first, computed):
    path = fresh.folder / "basins.geojson"
    whole = json.loads(path.read_text())
    path.write_text(json.dumps(whole | {"features": whole["features"][:0:-1]}))
    fresh.run()
    path.write_text(json.dumps(whole | {"features": whole["features"][::-1]}))
    assert fresh.plan().loc["N2"].tolist() == ["build forcing, fit, simulate", "the basin is new"]
    computed.clear()
    fresh.run()
    assert {tuple(labels) for stage, labels in computed.items() if "private" not in stage} == {("N2",)}
    xr.testing.assert_equal(fresh.daily("1.1.0"), first.daily("1.0.0"))


def test_a_run_killed_before_it_listed_its_release_is_mended_by_the_next(published):
    shutil.rmtree(published.folder / "catalogs")
    assert not published.run().written
    assert "1.0.0" in (published.folder / "catalogs" / "small.yaml").read_text()
