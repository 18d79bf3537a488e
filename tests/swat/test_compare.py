"""The BiLSTM, and comparisons of models through a recipe."""

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from typer.testing import CliRunner

from reconstruct.cli import app
from reconstruct.commands.compare import _candidates, compare
from reconstruct.core.errors import InputError
from reconstruct.evaluation.metrics import nse
from reconstruct.io.swat.reader import read_project
from reconstruct.models.registry import network_from
from reconstruct.models.swat.couplings import COMPARED
from reconstruct.models.swat.model import Swat
from reconstruct.models.swat.simulator import simulate_swat
from reconstruct.pipeline.study.recipe import load_recipe

TINY = {"min_steps": 10, "epochs": 1, "cells": 4, "batch": 4}


@pytest.mark.parametrize("ahead", [0, 2])
def test_the_bilstm_reads_only_as_far_ahead_as_it_is_told(ahead):
    torch.manual_seed(0)
    module = network_from({"kind": "bilstm", "look_ahead": ahead}).build(2, 1).eval()
    inputs = torch.randn(30, 3, 2)
    altered = inputs.clone()
    altered[20, 1] += 5
    moved = (module(altered) != module(inputs))[..., 0]
    assert moved.any(0).tolist() == [False, True, False]
    assert moved[:, 1].nonzero()[0] == 20 - ahead


def test_the_papers_network_has_its_layers_and_loss():
    network = network_from("bilstm-paper")
    module = network.build(3, 2)
    assert module.forwards.hidden_size == module.backwards.hidden_size == 512
    assert [layer.out_features for layer in module.dense] == [256, 64, 32]
    assert (module.dropout.p, network.loss, network.learning_rate) == (0.2, "mae_mse", 1e-3)


def write_recipe(txtinout, folder, spoil_test=False):
    weather = read_project(txtinout).weather
    table = pd.DataFrame({name: values[0] for name, values in weather.series.items()}, weather.days)
    table["flow"] = simulate_swat(txtinout, {"r__CN2.mgt": 0.1, "v__GW_DELAY.gw": 4})["reach_2"]
    if spoil_test:
        table.loc["2001", "flow"] = np.random.default_rng(0).random(365, np.float32)
    folder.mkdir(exist_ok=True)
    table.rename_axis("date").to_csv(folder / "table.csv")
    (folder / "basins.csv").write_text("id,area_km2,lat,lon,elevation_m\nA,50,46,8,1060\n")
    units = {"pr": "mm/day", "tasmin": "degC", "tasmax": "degC", "flow": "m3/s"}
    sources = {name: {"file": "table.csv", "variable": name, "units": unit} for name, unit in units.items()}
    recipe = {"name": "trial", "basins": {"file": "basins.csv", "id": "id"}, "gauges": sources.pop("flow")}
    recipe |= {"forcing": sources, "split": {"train": [2002, 2004], "test": [2001, 2001]}}
    recipe["model"] = {
        "kind": "swat",
        "project": str(txtinout),
        "weather": "project",
        "folds": 2,
        "runs": 256,
    }
    (folder / "reconstruct.yaml").write_text(yaml.safe_dump(recipe))
    return folder / "reconstruct.yaml"


def test_a_swat_recipe_is_compared_with_the_couplings_of_its_own_project(txtinout, tmp_path):
    recipe = load_recipe(write_recipe(txtinout, tmp_path))
    models = _candidates(recipe, None)
    assert tuple(models) == COMPARED
    assert [models[name].base for name in COMPARED[1:]] == [None, *[recipe.model] * 3]
    with pytest.raises(InputError, match="label of its own"):
        _candidates(recipe, ["hbv", "hbv"])


def test_test_years_are_scored_but_never_ranked(txtinout, tmp_path):
    models = {"swat": "swat", "network": {"kind": "bilstm", "folds": 2, "network": TINY}}
    clean, spoilt = (
        compare(write_recipe(txtinout, tmp_path / str(spoil), spoil), models, workers=1)
        for spoil in (False, True)
    )
    ranked = ["rank", "distance", "beats_next", "validation_nse"]
    pd.testing.assert_frame_equal(clean.ranking[ranked], spoilt.ranking[ranked])
    assert clean.ranking.index.tolist() == ["swat", "network"]
    assert clean.ranking["test_nse"]["swat"] > 0.5 > spoilt.ranking["test_nse"]["swat"]
    flow = pd.read_csv(tmp_path / "False" / "table.csv", index_col="date", parse_dates=True)["flow"]
    row = clean.scores.query("model == 'swat' and period == 'validation'").iloc[0]
    assert row["observed_peak_flow"] == pytest.approx(flow["2002":].resample("YS").max().mean())
    median = clean.durations.query("model == 'observed' and period == 'test' and exceeded_percent == 50")
    assert median["discharge"].item() == pytest.approx(flow["2001"].median())
    series = clean.series("A")
    np.testing.assert_allclose(series.loc["test", "observed"], flow["2001"], rtol=1e-5)
    assert nse(*series.loc["validation", ["swat", "observed"]].T.to_numpy()) == pytest.approx(
        row["nse"], 1e-4
    )
    assert {file.relative_to(clean.folder).as_posix() for file in clean.folder.rglob("*.*")} == {
        *("ranking.csv", "scores.csv", "flow_duration.csv"),
        *("A.png", "hydrographs/A.png", "scatter/A.png", "cross_correlation/A.png", "series/A.csv"),
    }


def test_a_model_that_fails_leaves_the_others_ranked_and_the_status_not_zero(txtinout, tmp_path):
    words = ["compare", str(write_recipe(txtinout, tmp_path)), "--workers", "1", "-m", "swat"]
    words += ["--ranking", "compromise"]
    result = CliRunner().invoke(app, [*words, "-m", "lost={kind: swat, project: nowhere}"])
    assert result.exit_code == 1
    assert "basin A: lost: " in result.output
    assert pd.read_csv(tmp_path / "private/trial/compare/ranking.csv")["model"].tolist() == ["swat"]


def test_a_coupled_model_publishes_a_release_that_predicts_again(txtinout, tmp_path):
    from reconstruct import load_model

    path = write_recipe(txtinout, tmp_path)
    recipe = yaml.safe_load(path.read_text())
    base = recipe["model"] | {"weather": "recipe", "runs": 64}
    recipe["model"] = {"kind": "swat-bilstm-lagged", "base": base, "folds": 2, "network": TINY}
    path.write_text(yaml.safe_dump(recipe))
    result = CliRunner().invoke(app, ["run", str(path), "--workers", "1"], catch_exceptions=False)
    assert result.exit_code == 0
    release = tmp_path / "outputs/trial/1.0.0"
    again = load_model(release, "A").predict(load_recipe(path).forcing)
    np.testing.assert_allclose(
        again["discharge"], pd.read_csv(release / "daily/A.csv")["discharge"], atol=1e-3, rtol=1e-3
    )
    assert not any(
        str(txtinout.parent).encode() in file.read_bytes() for file in release.rglob("*") if file.is_file()
    )


def test_a_simulator_is_calibrated_once_for_all_the_models_built_on_it(txtinout, tmp_path, monkeypatch):
    searches, calibrate = [], Swat.calibrate
    monkeypatch.setattr(Swat, "calibrate", lambda *given: searches.append(1) or calibrate(*given))
    path = write_recipe(txtinout, tmp_path)
    coupled = {"base": yaml.safe_load(path.read_text())["model"], "folds": 2, "network": TINY}
    comparison = compare(path, [{"kind": "swat-bilstm", **coupled}, "swat"], workers=1)
    assert not comparison.failed
    assert len(searches) == coupled["folds"]


def test_models_may_be_named_in_one_text_as_on_the_command_line():
    recipe = load_recipe({"name": "a", "basins": "basins.csv", "forcing": {"pr": "a.nc", "tas": "a.nc"}})
    assert list(_candidates(recipe, "hbv,lstm")) == ["hbv", "lstm"]
