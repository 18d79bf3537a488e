"""An invented pretrained model: one linear reservoir, whose runoff ratio ungauged basins borrow."""

from dataclasses import dataclass
from datetime import date

import numpy as np
from scipy.signal import lfilter

from reconstruct.core.basin import basin_mean
from reconstruct.models.contract import Model
from reconstruct.models.prediction import prediction


@dataclass(frozen=True)
class Ratio:
    runoff: float


class Borrowing(Model):
    revision = 1
    kind: str = "borrowing"

    def fit(self, case, prepared, shared, seed) -> Ratio:
        return Ratio(float(case.observed.value.mean() / basin_mean(case.forcing["pr"], case.basin).mean()))

    def serves_ungauged(self):
        return True

    def donation(self, basin, fitted) -> Ratio:
        return fitted

    def fit_ungauged(self, case, donations, seed):
        assert not len(case.observed)
        wetness = float(basin_mean(case.forcing["pr"], case.basin).mean())
        return Ratio(float(np.mean([wetness / (2 + wetness), *(ratio.runoff for ratio in donations)])))

    def pretrained_years(self, basin):
        return [(date(1990, 1, 1), date(2002, 12, 31))] if basin.id == "N3" else []

    def unlike_training(self, basin, forcing):
        return ["it has ice"] if basin.glacier else []

    def predict(self, basin, forcing, fitted, shared):
        flow = lfilter([0.05 * fitted.runoff], [1, -0.95], basin_mean(forcing["pr"], basin))
        members = np.outer([0.9, 1.1], flow)
        return prediction(forcing.indexes["time"], flow, flow * np.nan, members, np.full(2, np.nan))
