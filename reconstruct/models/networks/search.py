"""Bayesian search over a network's settings."""

from collections.abc import Callable

import numpy as np
import optuna

from reconstruct.models.networks.settings import Member, Network


def search(
    network: Network, trials: int, fit: Callable[[Network], Member], rng: np.random.Generator
) -> list[Member]:
    """Fit `trials` variants of a network, each chosen in the light of those before it.

    All are returned, the lowest validation loss first.
    """
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(n_startup_trials=max(trials // 3, 1), seed=int(rng.integers(2**31)))
    study = optuna.create_study(sampler=sampler)
    members = []
    for _ in range(trials):
        trial = study.ask()
        members.append(fit(network.model_copy(update=network.suggest(trial))))
        study.tell(trial, members[-1].loss)
    return sorted(members, key=lambda member: member.loss)
