"""The published Tianshan method: a searched LSTM for each basin and step, beside a Monte Carlo HBV."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from reconstruct.core.basin import Basin, Case
from reconstruct.core.periods import Period, axis_step, monthly_means, span
from reconstruct.core.seeds import generator
from reconstruct.core.simulator import Simulator
from reconstruct.core.state import State
from reconstruct.models.contract import Model
from reconstruct.models.coupled import Coupled, Role
from reconstruct.models.folds import Folds
from reconstruct.models.hbv.model import Hbv
from reconstruct.models.hbv.parameters import LIGHT
from reconstruct.models.networks.settings import Lstm

if TYPE_CHECKING:
    import xarray as xr

#: The fold whose years validate every trial.
_VALIDATION = 0


class Paper(Model):
    """``preset: paper``. The best trial is the reconstruction, and the others are GLUE's runs.

    Attributes
    ----------
    trials, network
        The Bayesian search's length, and the settings that it does not vary.
    runs
        Random parameter sets for the HBV that the LSTM is compared with.
    screen
        Trials and the HBV count only above this NSE. A basin whose best trial fails keeps that one.
    """

    revision = 1

    kind: Literal["paper"] = "paper"
    trials: int = Field(15, ge=1)
    network: Lstm = Lstm(window=365, warm_up=224, batch=8, epochs=60, min_steps=150, loss="mse")
    runs: int = Field(3000, ge=1)
    screen: float = 0.3

    @property
    def _lstm(self) -> Coupled:
        return Coupled(network=self.network, roles=(Role(inputs=("raw",)),), search=self.trials)

    @property
    def _hbv(self) -> Hbv:
        return Hbv(splits=("cover", "aspect"), free=LIGHT, mean_pet=True)

    def revisions(self) -> list[int]:
        return super().revisions() + self._lstm.revisions() + self._hbv.revisions()

    def simulator(self, basin: Basin, forcing: "xr.Dataset", period: Period | None = None) -> Simulator:
        return self._hbv.simulator(basin, forcing, period)

    def fit(self, case: Case, prepared: State, shared: Sequence[State], seed: int) -> State:
        from reconstruct.calibration.objectives import Objective
        from reconstruct.calibration.sampling import monte_carlo

        fitted = {"main": self._search(case, seed)}
        if axis_step(case.forcing.indexes["time"]) == "daily":
            months = _by_month(case.forcing)
            fitted["monthly"] = self._search(
                Case(case.basin, months, case.observed.on_axis(months.indexes["time"])), seed
            )
            description = self._hbv.describe(case)
            hbv = self._hbv.build(case.basin, case.forcing, span(case.observed), description)
            objective, rng = Objective(hbv, case.observed), generator(seed, case.basin.id, "monte carlo")
            sets, costs = monte_carlo(lambda batch: objective.of_flow(hbv(batch)), hbv.space, rng, self.runs)
            if 1 - costs[0] > self.screen:
                fitted["hbv"] = {"description": description, "parameters": sets[:1]}
        return fitted

    def _search(self, case: Case, seed: int) -> State:
        from reconstruct.models.ensemble import fit_candidates

        found = self._lstm.prepare(case, seed)
        found["trials"] = fit_candidates(self._lstm, _VALIDATION, [self._lstm.sample(case, found)], seed)
        runs = self._runs(case.basin, case.forcing, found)
        left_out = np.full(len(runs), _VALIDATION)
        nse = Folds(**found["folds"]).validation_nse(
            runs, left_out, case.forcing.indexes["time"], case.observed
        )
        kept = [i for rank, i in enumerate(np.argsort(-nse)) if rank == 0 or nse[i] > self.screen]
        return found | {"trials": [found["trials"][i] for i in kept], "member_nse": nse[kept]}

    def _runs(self, basin: Basin, forcing: "xr.Dataset", found: State) -> np.ndarray:
        from reconstruct.models.ensemble import run_networks
        from reconstruct.models.ensemble_inputs import basin_inputs

        inputs = basin_inputs(self._lstm, basin, forcing, found)
        parts = [_VALIDATION] * len(found["trials"])
        return np.stack(run_networks(self._lstm, parts, found["trials"], inputs, found["profile"]))

    def _predict(self, basin: Basin, forcing: "xr.Dataset", found: State) -> "xr.Dataset":
        from reconstruct.models.prediction import prediction

        runs, time = self._runs(basin, forcing, found), forcing.indexes["time"]
        held_out = Folds(**found["folds"]).held_out(runs[:1], [_VALIDATION], time)
        return prediction(time, runs[0], held_out, runs, found["member_nse"])

    def predict(
        self, basin: Basin, forcing: "xr.Dataset", fitted: State, shared: Sequence[State]
    ) -> "xr.Dataset":
        found = self._predict(basin, forcing, fitted["main"])
        if "monthly" in fitted:
            monthly = self._predict(basin, _by_month(forcing), fitted["monthly"])
            names = {name: f"{name}_monthly" for name in monthly}
            found = found.merge(monthly.rename(names | {"time": "month", "member": "member_monthly"}))
        if "hbv" in fitted:
            found["comparison"] = self._hbv.details(basin, forcing, fitted["hbv"])["runoff"][0]
        return found


def _by_month(forcing: "xr.Dataset") -> "xr.Dataset":
    import xarray as xr

    time = forcing.indexes["time"]
    means = {name: (one.dims, monthly_means(one.to_numpy().T, time)[1].T) for name, one in forcing.items()}
    return xr.Dataset(means, {"time": monthly_means(np.zeros(len(time)), time)[0]})
