"""Choosing the parameters that DREAM samples, and holding the others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.calibration.evolution import differential_evolution
from reconstruct.calibration.objectives import Objective
from reconstruct.core.periods import Observations
from reconstruct.core.seeds import generator
from reconstruct.core.simulator import ParameterSpace, Simulator, run_with_misfit
from reconstruct.sensitivity.factorial import check_factors
from reconstruct.sensitivity.screening import lh_oat
from reconstruct.sensitivity.settings import SensitivitySettings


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
    sampled, factors
        The parameters that DREAM samples, and those of them that the factorial design crosses.
    base
        A whole parameter set, which gives their values to the parameters that are not sampled.
    """

    ranks: pd.DataFrame
    sampled: list[str]
    factors: list[str]
    base: np.ndarray


def screen(
    simulator: Simulator, observed: Observations, settings: SensitivitySettings, seed: int
) -> Screening:
    """Rank parameters by their effect on RMSE. Those that miss the cut take their calibrated values."""
    space, cost, rng = simulator.space, Objective(simulator, observed), generator(seed, "lh-oat")
    ranks = lh_oat(lambda sets: np.sqrt(cost.of_flow(simulator(sets))), space, rng, settings.points)
    sensitive, wanted = list(ranks.index[: settings.sampled]), settings.factors
    factors = sensitive[:wanted] if isinstance(wanted, int) else list(dict.fromkeys(wanted))
    check_factors(factors, space.names)
    sampled = [name for name in space.names if name in sensitive or name in factors]
    base = space.default
    if len(sampled) < len(space):
        base = differential_evolution(cost, space, generator(seed, "held parameters")).sets[0]
    return Screening(ranks, sampled, factors, base)
