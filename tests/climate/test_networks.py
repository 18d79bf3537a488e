import numpy as np
import pandas as pd
import pytest

from reconstruct.core import records
from reconstruct.core.basin import Case, basin_mean
from reconstruct.core.periods import Observations
from reconstruct.evaluation.metrics import nse
from reconstruct.models.registry import model_from

QUICK = {"epochs": 1, "min_steps": 150, "layers": [32, 8], "dropout": 0, "learning_rate": 0.01, "batch": 4}


@pytest.fixture(scope="module")
def skill(basin, weather):
    """Score a model on flow that is made from the forcing by a known rule."""
    forcing = weather(2001, 2008)
    time = forcing.indexes["time"]
    rules = {
        "same day": 0.3 * basin_mean(forcing["pr"], basin),
        "two days later": 0.3 * np.roll(basin_mean(forcing["pr"], basin), 2),
        # Temperature is the same in spring and in autumn.
        "spring": 1 + np.sin(2 * np.pi * (200 - time.day_of_year.to_numpy()) / 365.25),
    }

    def score(kind, rule):
        model = model_from(
            {
                "kind": kind,
                "folds": 2,
                "network": QUICK | ({"window": 64, "warm_up": 8} if kind == "deep_lstm" else {}),
            }
        )
        case = Case(basin, forcing, Observations.from_series(pd.Series(rules[rule], time)[:"2006"]))
        fitted = model.fit(case, model.prepare(case, 0), [], 0)
        fitted = records.loads(records.dumps(fitted), type(fitted))
        reopened = model_from(model.model_dump(mode="json"))
        flow = reopened.predict(basin, forcing, fitted, [])["runoff"].to_numpy()
        return nse(flow[-730:], rules[rule][-730:])

    return score


@pytest.mark.parametrize(
    ("kind", "rule"),
    [("ffann", "same day"), ("sann", "spring"), ("tlann", "two days later"), ("deep_lstm", "two days later")],
)
def test_each_network_learns_what_its_inputs_hold(skill, kind, rule):
    assert skill(kind, rule) > 0.8


@pytest.mark.parametrize("rule", ["spring", "two days later"])
def test_the_plain_network_has_no_memory_and_no_calendar(skill, rule):
    assert skill("ffann", rule) < 0.1


def test_the_published_layers_are_a_named_setting():
    network = model_from({"kind": "deep_lstm", "network": {"layers": "paper"}}).network
    modules = list(network.build(3, 1).modules())
    assert [module.hidden_size for module in modules if hasattr(module, "hidden_size")] == [512]
    assert [module.out_features for module in modules if hasattr(module, "out_features")] == [
        256,
        128,
        64,
        32,
        16,
        8,
        4,
        1,
    ]
