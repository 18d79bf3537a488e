"""The published Tianshan method: a searched LSTM for each basin and step, beside a Monte Carlo HBV."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from reconstruct.core.basin import Basin, Case
from reconstruct.core.periods import monthly_means, span
from reconstruct.core.records import Dataset
from reconstruct.core.seeds import generator
from reconstruct.models.contract import Model
from reconstruct.models.coupled import Coupled
from reconstruct.models.ensemble.records import Preparation
from reconstruct.models.ensemble.settings import Role
from reconstruct.models.hbv.model import Hbv, HbvSetup
from reconstruct.models.hbv.parameters import LIGHT
from reconstruct.models.networks.settings import Lstm, Member

#: The fold whose years validate every trial.
_VALIDATION = 0


@dataclass(frozen=True, eq=False)
class Search:
    """The trials that passed the screen at one step, the best first, and their validation scores."""

    prepared: Preparation
    trials: list[Member]
    member_nse: np.ndarray


@dataclass(frozen=True, eq=False)
class BestHbv:
    """The best of the random parameter sets, as (1, parameter)."""

    description: HbvSetup
    parameters: np.ndarray


@dataclass(frozen=True, eq=False)
class PaperFit:
    """The search at the forcing's step. Daily forcing adds a monthly one, and HBV if it passes the screen."""

    main: Search
    monthly: Search | None = None
    hbv: BestHbv | None = None


class Paper(Model):
    """The published Tianshan method. The best trial is the reconstruction, and the others are GLUE's runs.

    Each basin gets a daily and a monthly LSTM, from the weather alone. A Bayesian search tries 1 to 3 layers,
    16 to 64 cells, Adam, RMSprop or SGD with momentum, the learning rate, an L2 penalty up to 0.01, a clip up
    to 3, dropout up to 0.5 and 0 to 7 days of lag. Trials are validated on a quarter of the training years.
    The paper's tables of ranges were not available, so the ranges of the cells and of the learning rate, and
    the number of trials, are this package's.

    HBV has its 26 parameters and is split by cover and aspect. It is scored as the series ``hbv``.

    Attributes
    ----------
    trials
        The number of trials of the search.
    network
        The settings that the search does not vary.
    runs
        The number of random parameter sets for the HBV that the LSTM is compared with.
    screen
        Trials and the HBV count only above this NSE. A basin whose best trial fails is still published, with
        its grade and without GLUE runs.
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

    def trains_networks(self) -> bool:
        return True

    def fit(self, case: Case, prepared: None, shared: Sequence[None], seed: int) -> PaperFit:
        from reconstruct.calibration.objectives import Objective
        from reconstruct.calibration.sampling import monte_carlo

        main = self._search(case, seed)
        if main.prepared.monthly:
            return PaperFit(main)
        months = _by_month(case.forcing)
        monthly = self._search(Case(case.basin, months, case.observed.on_axis(months.indexes["time"])), seed)
        description = self._hbv.describe(case)
        hbv = self._hbv.build(case.basin, case.forcing, span(case.observed), description)
        objective, rng = Objective(hbv, case.observed), generator(seed, case.basin.id, "monte carlo")
        sets, costs = monte_carlo(lambda batch: objective.of_flow(hbv(batch)), hbv.space, rng, self.runs)
        return PaperFit(main, monthly, BestHbv(description, sets[:1]) if 1 - costs[0] > self.screen else None)

    def _search(self, case: Case, seed: int) -> Search:
        from reconstruct.models.ensemble.stages import fit_candidates

        prepared, time = self._lstm.prepare(case, seed), case.forcing.indexes["time"]
        trials = fit_candidates(self._lstm, _VALIDATION, [self._lstm.sample(case, prepared)], seed)
        runs = self._runs(case.basin, case.forcing, prepared, trials)
        nse = prepared.folds.validation_nse(runs, np.full(len(runs), _VALIDATION), time, case.observed)
        kept = [i for rank, i in enumerate(np.argsort(-nse)) if rank == 0 or nse[i] > self.screen]
        return Search(prepared, [trials[i] for i in kept], nse[kept])

    def _runs(
        self, basin: Basin, forcing: Dataset, prepared: Preparation, trials: list[Member]
    ) -> np.ndarray:
        from reconstruct.models.ensemble.inputs import basin_inputs
        from reconstruct.models.ensemble.stages import run_networks

        inputs = basin_inputs(self._lstm, basin, forcing, prepared)
        return np.stack(
            run_networks(self._lstm, [_VALIDATION] * len(trials), trials, inputs, prepared.profile)
        )

    def _predict(self, basin: Basin, forcing: Dataset, search: Search) -> Dataset:
        from reconstruct.models.prediction import prediction

        runs, time = self._runs(basin, forcing, search.prepared, search.trials), forcing.indexes["time"]
        held_out = search.prepared.folds.held_out(runs[:1], [_VALIDATION], time)
        return prediction(time, runs[0], held_out, runs, search.member_nse)

    def predict(self, basin: Basin, forcing: Dataset, fitted: PaperFit, shared: Sequence[None]) -> Dataset:
        runoff = self._predict(basin, forcing, fitted.main)
        if fitted.monthly:
            monthly = self._predict(basin, _by_month(forcing), fitted.monthly)
            names = {name: f"{name}_monthly" for name in monthly}
            runoff = runoff.merge(monthly.rename(names | {"time": "month", "member": "member_monthly"}))
        if fitted.hbv:
            hbv = self._hbv.build(basin, forcing, None, fitted.hbv.description)
            runoff["comparison"] = hbv.details(fitted.hbv.parameters)["runoff"][0]
        return runoff


def _by_month(forcing: Dataset) -> Dataset:
    import xarray as xr

    time = forcing.indexes["time"]
    means = {name: (x.dims, monthly_means(x.to_numpy().T, time)[1].T) for name, x in forcing.items()}
    return xr.Dataset(means, {"time": monthly_means(np.zeros(len(time)), time)[0]})
