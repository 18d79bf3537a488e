"""Bayesian search over a network's settings."""

from collections.abc import Callable

import numpy as np
import optuna

from reconstruct.core.state import State
from reconstruct.models.networks.settings import Network


def search(
    network: Network, trials: int, fit: Callable[[Network], State], rng: np.random.Generator
) -> list[State]:
    """Fit `trials` variants of a network, each chosen in the light of those before it.

    `fit` returns a state with its validation ``loss``. All states are returned, the best first.
    """
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(n_startup_trials=max(trials // 3, 1), seed=int(rng.integers(2**31)))
    study = optuna.create_study(sampler=sampler)
    found = []
    for _ in range(trials):
        trial = study.ask()
        found.append(fit(network.model_copy(update=network.suggest(trial))))
        study.tell(trial, found[-1]["loss"])
    return sorted(found, key=lambda state: state["loss"])
