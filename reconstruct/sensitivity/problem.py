"""The inference problem: which parameters DREAM samples, and the values at which it holds the others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.calibration.evolution import differential_evolution
from reconstruct.calibration.objectives import Objective
from reconstruct.core.periods import Observations, Period, span
from reconstruct.core.seeds import generator
from reconstruct.core.simulator import ParameterSpace, Simulator, run_with_misfit
from reconstruct.sensitivity.confounding import confounded, flow_effects
from reconstruct.sensitivity.factorial import check_factors
from reconstruct.sensitivity.likelihood import Likelihood
from reconstruct.sensitivity.screening import lh_oat
from reconstruct.sensitivity.settings import Errors, SensitivitySettings


class Subset:
    """A simulator with only some parameters free, and the others as in `base`."""

    def __init__(self, simulator: Simulator, names: Sequence[str], base: np.ndarray) -> None:
        self._simulator, self._base, self.time = simulator, base, simulator.time
        self.space = ParameterSpace({name: simulator.space.parameters[name] for name in names})

    def complete(self, parameters: np.ndarray) -> np.ndarray:
        """Return the sets of the whole simulator."""
        return self._simulator.space.varied(self._base, self.space.names, parameters)

    def __call__(self, parameters: np.ndarray) -> np.ndarray:
        return self._simulator(self.complete(parameters))

    def with_misfit(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return run_with_misfit(self._simulator, self.complete(parameters))

    def details(self, parameters: np.ndarray) -> xr.Dataset:
        return self._simulator.details(self.complete(parameters))


@dataclass(frozen=True, eq=False)
class Screening:
    """The result of screening a simulator's parameters.

    Attributes
    ----------
    ranks
        The table of `lh_oat`.
    sampled
        The parameters that DREAM samples.
    base
        A whole parameter set, which gives their values to the parameters that are not sampled.
    passed_over
        The sensitive parameters that are not sampled, each with those that change flow in the same way.
    """

    ranks: pd.DataFrame
    sampled: list[str]
    base: np.ndarray
    passed_over: dict[str, list[str]]


def by_priority(ranks: pd.DataFrame, settings: SensitivitySettings) -> list[str]:
    """Order the parameters: the factors that are asked for by name, and then the most sensitive."""
    return list(dict.fromkeys([*settings.named_factors, *ranks.index]))


def screen(
    simulator: Simulator, observed: Observations, settings: SensitivitySettings, seed: int
) -> Screening:
    """Rank parameters by their effect on RMSE, and choose the most sensitive that can be told apart.

    Those that miss the cut take their calibrated values. Without a cut, all are sampled.
    """
    space, cost, rng = simulator.space, Objective(simulator, observed), generator(seed, "lh-oat")
    check_factors(settings.named_factors, space.names)
    ranks = lh_oat(lambda sets: np.sqrt(cost.of_flow(simulator(sets))), space, rng, settings.points)
    if settings.sampled is None or settings.sampled >= len(space):
        return Screening(ranks, space.names, space.default, {})
    base = differential_evolution(cost, space, generator(seed, "held parameters")).sets[0]
    partners = confounded(flow_effects(simulator, observed, base)[by_priority(ranks, settings)])
    sensitive = [name for name in ranks.index if name not in partners][: settings.sampled]
    sampled = [name for name in space.names if name in sensitive or name in settings.named_factors]
    cut = ranks.index.get_loc(sensitive[-1]) if len(sensitive) == settings.sampled else None
    passed_over = {name: partners[name] for name in ranks.index[:cut] if name not in sampled}
    return Screening(ranks, sampled, base, passed_over)


@dataclass(frozen=True, eq=False)
class Inference:
    """The inference problem of one basin: a screened simulator and its training record.

    Attributes
    ----------
    build
        Sets up the simulator for a period.
    observed
        Runoff in mm/day, at one step.
    """

    build: Callable[[Period], Simulator]
    observed: Observations
    screening: Screening
    seed: int

    def simulator(self, at: Observations) -> Subset:
        """Return the simulator of the sampled parameters, for the days of any record."""
        return Subset(self.build(span(at)), self.screening.sampled, self.screening.base)

    def likelihood(self, errors: Errors) -> Likelihood:
        return Likelihood(self.simulator(self.observed), self.observed, errors)
