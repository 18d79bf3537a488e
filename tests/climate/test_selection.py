import numpy as np
import pandas as pd
import pytest

from reconstruct.climate.merging import merge_runs
from reconstruct.climate.selection import METHODS, rank_models

MONTHS = pd.date_range("1985-01", "2014-12", freq="MS")


def climate(seed, shift=0.0, swing=1.0, time=MONTHS, warmer=0.0):
    rng, season = np.random.default_rng(seed), np.cos(2 * np.pi * (time.month.to_numpy() - 7 - shift) / 12)
    columns = {
        "pr": (3 + 2 * season) * rng.gamma(8, 1 / 8, len(time)),
        "tas": warmer + 9 * swing * season + rng.normal(0, 1.5, len(time)),
    }
    return pd.DataFrame(columns, time)


MODELS = {
    "true": climate(1),
    "late": climate(2, 1.5),
    "flat": climate(3, 0.8, 0.4),
    "reversed": climate(4, 4),
}


@pytest.fixture(scope="module")
def ranking():
    return rank_models(climate(0), MODELS, keep=2)


@pytest.mark.parametrize("method", [*METHODS, "compromise"])
def test_the_model_with_the_observed_climate_wins(ranking, method):
    assert ranking.best(method, 1) == ["true"]


def test_compromise_takes_the_set_nearest_the_ideal(ranking):
    sets = ranking.sets.set_index(["variable", "method"]).loc["tas"]
    chosen = ", ".join(ranking.best("compromise", 2, "tas"))
    assert sets.loc[sets["climate_models"] == chosen, "rmse"].iloc[0] == sets["rmse"].min()


def test_shuffling_a_models_years_leaves_every_rank_and_score(ranking):
    order = (12 * np.random.default_rng(0).permutation(30)[:, None] + np.arange(12)).ravel()
    shuffled = {name: table.iloc[order].set_axis(MONTHS) for name, table in reversed(MODELS.items())}
    pd.testing.assert_frame_equal(rank_models(climate(0), shuffled, keep=2).ranks, ranking.ranks)


def test_matching_dates_rewards_the_model_whose_years_follow_the_observed():
    observed = climate(0)[["tas"]]
    ranking = rank_models(observed, MODELS | {"twin": observed * 0.8 + 5}, matching="dates")
    assert [ranking.best(method, 1) for method in METHODS] == [["twin"]] * 3


@pytest.mark.parametrize("kind", ["random_forest", "gradient_boosting", "adaboost", "tree"])
def test_merging_keeps_the_seasons_and_loses_the_warming_of_summers(kind):
    later = pd.date_range("2071-01", "2100-12", freq="MS")
    runs = {
        str(seed): {"historical": climate(seed) + 2, "hot": climate(seed + 9, time=later, warmer=5) + 2}
        for seed in (1, 2, 3)
    }
    observed = climate(0)
    merged = merge_runs(observed, runs, {"tas": list(runs)}, (1985, 2014), kind, np.random.default_rng(0))
    past, future = (
        merged[name]["tas"].groupby(merged[name].index.month).mean() for name in ("historical", "hot")
    )
    assert past.to_numpy() == pytest.approx(observed["tas"].groupby(MONTHS.month).mean().to_numpy(), abs=1.3)
    assert future[4] - past[4] > 3
    assert future[7] - past[7] < 2
