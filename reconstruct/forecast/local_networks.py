"""The methods that learn from one basin alone: a Transformer, an LSTM or an ANN, with its interval.

They read flow and weather of the last 45 days, as seven tokens that run from single days to a four-week mean.
They also read the season, the storages of two uncalibrated HBVs, the gauge's weekly cycle and the covariates.
The ``bs-`` variants fit baseflow and quick flow apart, each from the past of both, and sum them.

The networks correct a ridge autoregression on the same inputs, since ten years of one river are too few to
learn that too. The years that each leaves out set the ridge penalty, the share of the correction that is
kept, and the prediction interval of each lead. In a gap of the record, a regression on the weather carries
the last observation forward, and the interval widens by factors found by cutting gaps into those years.
Days without their weather forecast get no forecast of flow.
"""

from dataclasses import dataclass

import numpy as np

from reconstruct.forecast.contract import Forecast, Known, TrainingDays
from reconstruct.forecast.ensemble import ForecastEnsemble, fit_ensemble
from reconstruct.forecast.intervals import ForecastIntervals, fit_intervals, with_trial_gaps
from reconstruct.forecast.samples import Preprocessing, Samples
from reconstruct.forecast.settings import ForecastNetwork


@dataclass(frozen=True, eq=False)
class LocalNetworks:
    """One basin's fitted networks, and the intervals around their forecasts."""

    ensemble: ForecastEnsemble
    intervals: ForecastIntervals

    @property
    def variant(self) -> str:
        return self.ensemble.variant

    def forecast(self, known: Known, days: np.ndarray, samples: Samples) -> Forecast:
        mean, linear = self.ensemble.predict(samples)
        lower, upper = self.intervals.around(mean, known.daily.time[days], samples)
        return Forecast(mean, lower, upper, linear)


def fit_local_networks(
    variant: str, size: ForecastNetwork, known: Known, steps: Preprocessing, training: TrainingDays, seed: int
) -> tuple[LocalNetworks, tuple[np.ndarray, np.ndarray]]:
    """Train one variant. Also returns its cross-validated forecasts, and the autoregression's."""
    days, whole, fold = training.days, training.samples, training.fold
    ensemble = fit_ensemble(variant, size, whole, training.targets, fold, seed)
    sim, linear = ensemble.predict(whole, fold)
    gappy = steps.samples(with_trial_gaps(known.flow, days[0]), known.daily, days)
    obs, bridged = training.targets.sum(axis=0), ensemble.predict(gappy, fold)[0]
    intervals = fit_intervals(known.daily.time[days], obs, sim, whole, bridged, gappy)
    return LocalNetworks(ensemble, intervals), (sim, linear)
