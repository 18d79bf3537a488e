"""``reconstruct pretrain`` on a tiny invented corpus."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.signal import lfilter

import reconstruct
from reconstruct.commands.pretrain import pretrain as command_module
from reconstruct.commands.pretrain import training
from reconstruct.core import records
from reconstruct.models.pretrained.weights import Weights

BASINS = [f"{number:04}" for number in range(1, 15)]
BRIEF = {"steps": 40, "networks": 1, "workers": 1}


def write_set(folder, ids, noise_from=None):
    """Invented rivers: linear reservoirs that yield half of the rain."""
    folder.mkdir(parents=True)
    rng, time = np.random.default_rng(0), pd.date_range("2001", "2004-12-31")
    shape, count = (len(ids), len(time)), np.arange(len(ids))
    pr = (rng.random(shape) < 0.35) * rng.gamma(0.8, 10, shape)
    tas = 15 - 8 * np.cos(2 * np.pi * time.day_of_year.to_numpy() / 365) + rng.normal(0, 2, shape)
    flow = lfilter([0.1], [1, -0.8], pr)
    if noise_from:
        flow[:, time >= noise_from] *= rng.uniform(0.5, 2, (time >= noise_from).sum())
    series = {"prcp": (pr, "mm/day"), "tmean": (tas, "degC"), "q_obs": (flow, "mm/day")}
    variables = {name: (("basin", "time"), x, {"units": units}) for name, (x, units) in series.items()}
    xr.Dataset(variables, {"basin": ids, "time": time}).to_netcdf(folder / f"{folder.name}.nc")
    table = pd.DataFrame({"area_km2": 100 + 40 * count, "lat": 45 + count / 5, "lon": 10}, ids)
    table.to_csv(folder / "basins.csv", index_label="basin")


def recipe_of(folder, **keys):
    file = str(folder / f"{folder.name}.nc")
    return {
        "name": "invented",
        "basins": {"file": str(folder / "basins.csv"), "id": "basin"},
        "forcing": {"pr": {"file": file, "variable": "prcp"}, "tas": {"file": file, "variable": "tmean"}},
        "gauges": {"file": file, "variable": "q_obs"},
    } | keys


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pretrain")
    write_set(folder / "corpus" / "first", BASINS)
    write_set(folder / "corpus" / "second", [f"other_{name}" for name in BASINS])
    return folder, reconstruct.pretrain(folder / "corpus", folder / "ours.safetensors", **BRIEF)


def test_it_learns_and_leaves_out_every_record_of_some_gauges(trained):
    _, result = trained
    weights, scored = records.loads(result.path.read_bytes(), Weights), result.scores.reset_index()
    left_out = scored.groupby("source")["basin"].agg(lambda ids: {name[-4:] for name in ids})
    assert left_out["first"] == left_out["second"] == set(BASINS) - set(weights.gauges.id) != set()
    assert weights.periods[0] == [("2001-10-28", "2004-12-31")]
    assert result.scores["all"].min() > 0.8


def test_a_recipe_runs_on_the_weights_and_its_scores_say_what_they_saw(trained, tmp_path):
    folder, result = trained
    unseen = result.scores.loc["first"].index[0]
    seen = next(name for name in BASINS if name not in result.scores.loc["first"].index)
    model = {"kind": "hybrid", "pretrained": str(result.path), "folds": 2, "tuning": 1, "base": {"runs": 64}}
    recipe = recipe_of(folder / "corpus" / "first", model=model, split={"test": [2004, 2004]})
    recipe["basins"] |= {"only": [seen, unseen], "ungauged": [unseen]}
    skill = reconstruct.run(recipe, tmp_path, workers=1).release.table("skill")
    tested = skill[skill["period"] == "test"].groupby("basin")
    assert tested["pretrained_share"].max().to_dict() == {seen: 1, unseen: 0}
    assert tested["coverage"].max()[unseen] > 0.7


def test_it_resumes_to_the_same_weights_and_never_reads_test_years(tmp_path, monkeypatch):
    monkeypatch.setattr(command_module, "_LEG_STEPS", 2)
    legs, train_leg = [], training.train_leg

    def stopping(**job):
        legs.append(job["leg"])
        if legs == [(0, 2), (2, 4)]:
            raise KeyboardInterrupt
        return train_leg(**job)

    def pretrain(name):
        recipe = recipe_of(tmp_path / name, split={"test": [2004, 2004]})
        out = tmp_path / name / "weights.safetensors"
        return reconstruct.pretrain(recipe, out, **BRIEF | {"steps": 4}).path.read_bytes()

    monkeypatch.setattr(training, "train_leg", stopping)
    write_set(tmp_path / "true", BASINS)
    write_set(tmp_path / "noisy", BASINS, noise_from="2004")
    with pytest.raises(KeyboardInterrupt):
        pretrain("true")
    resumed = pretrain("true")
    assert legs == [(0, 2), (2, 4), (2, 4)]
    assert resumed == pretrain("noisy")


def test_too_little_data_is_refused_at_once(tmp_path):
    with pytest.raises(reconstruct.InputError, match="has no set of basins"):
        reconstruct.pretrain(tmp_path, tmp_path / "weights.safetensors")
    write_set(tmp_path / "few", BASINS[:3])
    with pytest.raises(reconstruct.InputError, match="needs 10 or more daily records, and has 3"):
        reconstruct.pretrain(tmp_path, tmp_path / "weights.safetensors", workers=1)
