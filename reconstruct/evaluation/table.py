"""All the scores of one series and its interval on one set of observations."""

import numpy as np

from reconstruct.core.periods import Observations
from reconstruct.evaluation.climatology import (
    SEASONS,
    anomaly_correlation,
    climatological_interval,
    day_of_year_mean,
    season_of,
)
from reconstruct.evaluation.intervals import coverage, interval_score
from reconstruct.evaluation.metrics import scores, skill_score
from reconstruct.evaluation.paired import ratio

THIRDS = ("low", "middle", "high")


def series_scores(sim: np.ndarray, obs: Observations, train: Observations) -> dict[str, float]:
    """Score a simulation of the periods of `obs`. The climatology is that of `train`."""
    reference = day_of_year_mean(train, obs) if len(train) else np.full(len(obs), np.nan)
    return {
        "count": len(obs),
        **scores(sim, obs.value),
        "climatology_skill": skill_score(sim, obs.value, reference),
        "anomaly_correlation": anomaly_correlation(sim, obs),
    }


def interval_scores(
    sim: np.ndarray, lower: np.ndarray, upper: np.ndarray, obs: Observations, train: Observations
) -> dict[str, float]:
    """Score a 90% interval, and give its coverage in each season and each third of the simulated flow.

    ``interval_skill`` is the share by which its interval score is below that of the climatological
    interval of `train`, on the periods that both cover.
    """
    low, high = climatological_interval(train, obs)
    shared = np.where(np.isnan(low + lower), np.nan, obs.value)
    third = np.argsort(np.argsort(sim, kind="stable")) * 3 // len(sim)
    groups = {
        **{name: season_of(obs.start) == k for k, name in enumerate(SEASONS)},
        **{name: third == k for k, name in enumerate(THIRDS)},
    }
    return {
        "coverage": coverage(lower, upper, obs.value),
        "interval_score": interval_score(lower, upper, obs.value),
        "interval_skill": 1
        - float(ratio(interval_score(lower, upper, shared), interval_score(low, high, shared))),
        **{f"coverage_{name}": coverage(lower[at], upper[at], obs.value[at]) for name, at in groups.items()},
    }
