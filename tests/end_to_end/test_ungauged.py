import shutil

import numpy as np
import pytest
import xarray as xr
import yaml

import reconstruct
from reconstruct.core.flags import Flag
from reconstruct.models.registry import MODELS


@pytest.fixture
def place(fresh, monkeypatch, request):
    monkeypatch.syspath_prepend(request.path.parent)
    monkeypatch.setitem(MODELS, "borrowing", "pretrained:Borrowing")
    fresh.set(model="borrowing")
    return fresh


def name_ungauged(place, ungauged):
    place.set(basins=yaml.safe_load(place.recipe.read_text())["basins"] | {"ungauged": ungauged})


def findings(place, level):
    table = reconstruct.check(place.recipe, workers=1).fillna("")
    return table[table["level"] == level].groupby("basin")["message"].agg("\n".join)


def test_a_named_basin_is_scored_on_its_record_and_no_value_depends_on_it(place, computed):
    name_ungauged(place, ["N3"])
    release = place.run().release
    daily, basins = place.daily("1.0.0"), release.table("basins").set_index("basin")
    assert (daily["flag"] & Flag.UNGAUGED > 0).mean("time").to_numpy().tolist() == [0, 1, 0]
    assert not (daily["flag"].sel(basin="N3") & Flag.FITTED).any()
    assert basins.loc["N3", ["test_start", "test_end"]].tolist() == ["2002-01-01", "2010-12-31"]
    assert basins.loc["N3", "grade"] == "ungauged"
    assert basins["unlike_training"].dropna().to_dict() == {"N2": "it has ice", "S1": "it has ice"}
    corrected = release.table("skill").query("step == 'daily' and period == 'test' and series == 'corrected'")
    assert corrected["pretrained_share"].tolist() == pytest.approx([0, 1 / 9], abs=0.02)
    assert set(release.table("skill").query("basin == 'N3'")["period"]) == {"test"}

    with reconstruct.open_study(place.recipe) as study:
        rerun = reconstruct.load_model(release, "N3").predict(study.sites["N3"].forcing())
    np.testing.assert_allclose(rerun["discharge"], daily["discharge"].sel(basin="N3"), rtol=1e-3)
    assert (rerun["flag"] & Flag.UNGAUGED).all()

    place.edit_gauge("N3", lambda flow: flow * np.random.default_rng(0).uniform(0.2, 1.5, len(flow)))
    noisy = place.run(refit=True).release
    simulated = [name for name in daily if name != "discharge_observed"]
    xr.testing.assert_equal(place.daily(noisy.version)[simulated], daily[simulated])
    assert not noisy.table("skill").equals(release.table("skill"))


def test_a_basin_without_a_record_is_regenerated_like_any_other(place, computed, tmp_path):
    record = shutil.move(place.gauge_file("N3"), tmp_path)
    assert "`basins.ungauged`" in findings(place, "left out")["N3"]
    name_ungauged(place, "missing")
    later = [shutil.move(file, tmp_path) for file in list(place.folder.glob("inputs/weather/*2012*"))]
    assert not place.run().missing
    first = place.daily("1.0.0")

    computed.clear()
    for file in later:
        shutil.move(file, place.folder / "inputs" / "weather")
    place.add_year("N2")
    reconstruct.prune(place.folder, days=0)
    longer = place.daily(place.run().release.version)
    assert set(computed["fit"]) == {"N2"}
    assert longer.sizes["time"] == first.sizes["time"] + 366
    kept = {"basin": "N3", "time": first["time"]}
    xr.testing.assert_equal(longer[["discharge", "flag"]].sel(kept), first[["discharge", "flag"]].sel(kept))

    place.edit_gauge("N2", lambda flow: 0.8 * flow)
    assert place.plan().loc["N3"].tolist() == ["fit, simulate", "the gauged basins' fits are new"]

    shutil.move(record, place.gauge_file("N3"))
    gauged = place.daily(place.run().release.version).sel(basin="N3")
    assert (gauged["flag"] & Flag.FITTED).any()
    assert not (gauged["flag"] & Flag.UNGAUGED).any()


def test_without_gauges_every_basin_is_published_and_commands_that_need_records_refuse(place):
    place.set(gauges=None)
    result = place.run()
    assert (list(result.skill.index), result.missing) == (["N2", "N3", "S1"], {})
    assert np.isfinite(place.daily("1.0.0")["discharge"]).all()
    assert not place.run().written
    for refusing in (reconstruct.compare, reconstruct.hindcast):
        with pytest.raises(reconstruct.InputError, match="every basin is ungauged"):
            refusing(place.recipe, workers=1)


def test_missing_takes_in_a_record_that_is_too_short_to_fit(place):
    name_ungauged(place, "missing")
    place.edit_gauge("N3", lambda flow: flow[:100])
    assert "it is ungauged, since the record is too short" in findings(place, "note")["N3"]


def test_optional_basins_are_skipped_only_by_a_model_that_needs_a_gauge(place):
    name_ungauged(place, "optional")
    place.gauge_file("N3").unlink()
    assert list(place.plan().index) == ["N2", "N3", "S1"]
    place.set(model={"kind": "hbv", "runs": 64, "folds": 2})
    assert "skipped, since model hbv needs a gauge" in findings(place, "note")["N3"]
    result = place.run()
    assert (list(result.skill.index), result.missing) == (["N2", "S1"], {})


def test_notes_say_what_pretrained_the_model_and_what_did_not(place):
    notes = findings(place, "note")
    assert "pretrained the model on 50% of its test days" in notes["N3"]
    assert "unlike the basins that pretrained the model: it has ice" in notes["N2"]


@pytest.mark.parametrize(
    ("ungauged", "model", "message"),
    [
        ("all", "ffann", "model ffann cannot simulate a basin without a gauge; remove `basins.ungauged`"),
        ("N3", "borrowing", "give `missing`, `all` or a list of ids"),
        (["n3"], "borrowing", "basins.ungauged: there is no basin 'n3': did you mean 'N3'"),
    ],
)
def test_a_faulty_choice_is_refused_before_any_fit(place, ungauged, model, message):
    name_ungauged(place, ungauged)
    place.set(model=model)
    with pytest.raises(reconstruct.InputError, match=message):
        place.run()
