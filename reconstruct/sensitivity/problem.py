"""Choosing the parameters that DREAM samples, and holding the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from reconstruct.calibration.evolution import differential_evolution
from reconstruct.calibration.objectives import Objective
from reconstruct.core.periods import Observations
from reconstruct.core.seeds import generator
from reconstruct.core.simulator import ParameterSpace, Simulator, run_with_misfit
from reconstruct.core.state import State
from reconstruct.sensitivity.factorial import check_factors
from reconstruct.sensitivity.screening import lh_oat
from reconstruct.sensitivity.settings import SensitivitySettings

if TYPE_CHECKING:
    import xarray as xr


class Subset:
    """A simulator with only some parameters free, and the others as in `base`."""

    def __init__(self, simulator: Simulator, names: Sequence[str], base: np.ndarray) -> None:
        self._simulator, self._base, self.time = simulator, base, simulator.time
        self._columns = [simulator.space.names.index(name) for name in names]
        self.space = ParameterSpace({name: simulator.space.parameters[name] for name in names})

    def complete(self, parameters: np.ndarray) -> np.ndarray:
        """Return the sets of the whole simulator."""
        sets = np.tile(self._base, (len(parameters), 1))
        sets[:, self._columns] = parameters
        return sets

    def __call__(self, parameters: np.ndarray) -> np.ndarray:
        return self._simulator(self.complete(parameters))

    def with_misfit(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return run_with_misfit(self._simulator, self.complete(parameters))

    def details(self, parameters: np.ndarray) -> "xr.Dataset":
        return self._simulator.details(self.complete(parameters))


@dataclass(frozen=True, eq=False)
class Screened:
    """LH-OAT's ranks, the parameters to sample and to cross, and values for those that are not sampled."""

    ranks: pd.DataFrame
    sampled: list[str]
    factors: list[str]
    base: np.ndarray

    @classmethod
    def of(
        cls, simulator: Simulator, observed: Observations, settings: SensitivitySettings, seed: int
    ) -> Self:
        """Rank by the effect on RMSE. Parameters that miss the cut take their calibrated values."""
        space, cost = simulator.space, Objective(simulator, observed)
        ranks = lh_oat(
            lambda sets: np.sqrt(cost.of_flow(simulator(sets))),
            space,
            generator(seed, "lh-oat"),
            settings.points,
        )
        named = list(dict.fromkeys(settings.factors)) if isinstance(settings.factors, tuple) else []
        check_factors(named, space.names)
        chosen = {*ranks.index[: settings.sampled], *named}
        sampled = [name for name in space.names if name in chosen]
        factors = named
        if isinstance(settings.factors, int):
            factors = [name for name in ranks.index if name in chosen][: settings.factors]
        base = space.default
        if len(sampled) < len(space):
            base = differential_evolution(cost, space, generator(seed, "held parameters"))[0][0]
        return cls(ranks, sampled, factors, base)

    def narrow(self, simulator: Simulator) -> Subset:
        return Subset(simulator, self.sampled, self.base)

    def to_state(self) -> State:
        return vars(self) | {"ranks": self.ranks.to_dict("tight")}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(**state | {"ranks": pd.DataFrame.from_dict(state["ranks"], "tight")})
