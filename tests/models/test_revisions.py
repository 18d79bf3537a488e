"""A fit is reused for as long as its model's revision stays, so the values must stay too.

``revisions.json`` holds what each model gives on one invented basin. After raising a `revision`, store the
new values with ``STORE_REVISIONS=1 scripts/test tests/models/test_revisions.py``. That never replaces the
values of a revision that is already stored.
"""

import json
import os
import platform
from pathlib import Path

import numpy as np
import pytest

from reconstruct.core.basin import Case
from reconstruct.core.periods import Observations
from reconstruct.models.networks import training
from reconstruct.models.registry import MODELS, model_from
from reconstruct.sensitivity.settings import SAMPLING_REVISION, SensitivitySettings

STORED = Path(__file__).with_name("revisions.json")
BRIEF = {"epochs": 0.01, "min_steps": 12}
SIMULATOR = {"folds": 2, "runs": 128}
COUPLED = {"folds": 2, "network": BRIEF}
SETTINGS = {
    "hbv": SIMULATOR,
    "swat": SIMULATOR,
    "hybrid": {"folds": 2, "base": SIMULATOR, "tuning": 2},
    "coupled": COUPLED | {"base": {"kind": "hbv", **SIMULATOR}, "roles": [{"inputs": ["raw", "states"]}]},
    "paper": {"trials": 1, "runs": 64, "screen": -9, "network": BRIEF},
    **{kind: COUPLED | {"base": SIMULATOR} for kind in MODELS if kind.startswith("swat-")},
}


@pytest.fixture(scope="module")
def case(make_basin, make_forcing):
    basin = make_basin((1500.0, 2500.0), ice=(0, 0.4), year=1992)
    forcing = make_forcing(basin, last=1993)
    water = (0.7 * forcing["pr"] + 0.3 * forcing["tas"].clip(0))[:, 0].to_series().astype(float)
    return Case(basin, forcing, Observations.from_series(water.ewm(span=15).mean()["1991":]))


def assert_as_stored(name, revisions, values):
    stored = json.loads(STORED.read_text(encoding="utf-8"))
    if stored.get(name, {}).get("revisions") != revisions and os.environ.get("STORE_REVISIONS"):
        stored[name] = {"revisions": revisions, "values": [float(f"{value:.6g}") for value in values]}
        lines = (f"{json.dumps(key)}: {json.dumps(stored[key])}" for key in sorted(stored))
        STORED.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    assert stored[name]["revisions"] == revisions, "store the values of the new revision"
    # The tolerance is for the rounding of other processors and other versions of the libraries.
    np.testing.assert_allclose(values, stored[name]["values"], 5e-4, 1e-3, err_msg="raise the `revision`")


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="dropout draws other numbers here")
@pytest.mark.parametrize("kind", MODELS)
def test_a_model_gives_the_values_of_its_revision(kind, case, monkeypatch):
    monkeypatch.setattr(training, "_has_bfloat16", lambda: False)
    model = model_from({"kind": kind} | SETTINGS.get(kind, COUPLED))
    prepared = model.prepare(case, 0)
    parts = range(model.shared_parts())
    shared = [model.fit_shared(part, [model.sample(case, prepared)], 0) for part in parts]
    prediction = model.predict(case.basin, case.forcing, model.fit(case, prepared, shared, 0), shared)
    values = [*prediction["runoff"][400::150], *(prediction[name].mean() for name in sorted(prediction))]
    assert_as_stored(kind, model.revisions(), np.array(values, float))


def test_sampling_gives_the_values_of_its_revision(case):
    from reconstruct.pipeline.fit.sampling import sample, screen_model

    model = model_from("hbv")
    settings = SensitivitySettings(sampled=3, sampler={"max_generations": 20})
    inference = screen_model(case, model, settings, 0).inference(case, model)
    chains = sample(inference, settings.errors, settings.sampler)
    assert_as_stored("sampling", [SAMPLING_REVISION], np.median(chains.draws, axis=(0, 1)))
