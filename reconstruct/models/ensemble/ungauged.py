"""Fitting a coupled model to a basin without a gauge."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from reconstruct.core.basin import Case
from reconstruct.core.periods import Observations
from reconstruct.models.ensemble.records import EnsembleFit
from reconstruct.models.ensemble.settings import CoupledSettings
from reconstruct.models.ensemble.stages import on_days, prepare
from reconstruct.models.ensemble.warming import warming_like_simulator
from reconstruct.models.pretrained.records import Donation
from reconstruct.models.pretrained.running import run_tuned
from reconstruct.models.pretrained.ungauged import regionalise
from reconstruct.models.pretrained.weights import open_weights

#: The simulator is calibrated to so many days of the networks' flow, and then gets this weight.
_CALIBRATED_DAYS, _SIMULATOR_WEIGHT = 2557, 0.15


def fit_ungauged(model: CoupledSettings, case: Case, donations: Sequence[Donation], seed: int) -> EnsembleFit:
    """Adapt the pretrained networks without a gauge, and calibrate the simulator to their flow."""
    model, days = model.model_copy(update={"roles": ()}), on_days(model, case)
    tuned = regionalise(open_weights(model.pretrained), days, donations, model.folds)
    recent = days.forcing.isel(time=slice(-2 * _CALIBRATED_DAYS, None))
    flow = pd.Series(run_tuned(tuned, case.basin, recent).mean(axis=0), recent.indexes["time"])
    days = replace(days, observed=Observations.from_series(flow.iloc[-_CALIBRATED_DAYS:]))
    prepared = replace(prepare(model, days, seed, None), spread=days.forcing is not case.forcing)
    tuned = warming_like_simulator(model, days, prepared, tuned)
    blended = model.blend and prepared.base is not None
    weights = np.array([1 - _SIMULATOR_WEIGHT, _SIMULATOR_WEIGHT] if blended else [1.0])
    runs = len(prepared.base.left_out) if blended and prepared.base else model.folds
    return EnsembleFit(prepared, [], weights, np.full(runs, np.nan), tuned)
