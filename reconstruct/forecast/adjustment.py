"""Adjusting the updating network's forecasts to one basin, by what its training years show.

For each lead, a regression corrects the mean, and the quantiles are moved until each holds its share.
"""

from dataclasses import dataclass, replace

import numpy as np

from reconstruct.forecast.contract import TrainingDays
from reconstruct.forecast.distribution import DEVIATES, calibrated, fit_calibration, log_flow, quantiles_at
from reconstruct.forecast.linear import fit_autoregression, fit_ridge
from reconstruct.forecast.samples import Samples, Standardisation

#: The autoregression errs in other ways than the network, so it gets this share. It strays in a quiet
#: recession, so its departure from the network's forecast is limited to so many spreads.
_LINEAR_SHARE, _LINEAR_REACH = 0.25, 2.0
#: The regression has little to add, and a smaller penalty would let it learn a few floods by heart.
_LEAST_PENALTY = 0.009


@dataclass(frozen=True, eq=False)
class Guess:
    """The network's forecasts before any adjustment, over (day, lead, ...), and what may correct them.

    Attributes
    ----------
    spread
        The width of the central two thirds, given the weather.
    flows
        Predictors that are flows.
    states
        Other predictors, which count in proportion to the spread.
    """

    mean: np.ndarray
    distribution: np.ndarray
    spread: np.ndarray
    flows: np.ndarray
    states: np.ndarray

    def __getitem__(self, days: np.ndarray) -> "Guess":
        return Guess(*(values[days] for values in vars(self).values()))


def spread_of(distribution: np.ndarray) -> np.ndarray:
    return np.diff(quantiles_at(distribution, np.array([1 / 6, 5 / 6])))[..., 0] + 0.01


@dataclass(frozen=True, eq=False)
class Adjustment:
    """What a basin's training years say of the network's forecasts.

    Attributes
    ----------
    autoregression : (part of flow, fold + 1, input, lead)
    scaling, regression : by lead, and (fold + 1, input, lead)
        Of `Guess.states`, and the coefficients of the correction.
    calibration : (lead, deviate)
        Where each quantile is read.
    """

    autoregression: np.ndarray
    scaling: Standardisation
    regression: np.ndarray
    calibration: np.ndarray

    def linear(self, samples: Samples, fold: np.ndarray) -> np.ndarray:
        """Return the autoregression's forecasts, from the fit that left out each day's `fold`, or -1."""
        design, linear = np.nan_to_num(samples.flat()), np.zeros(samples.ahead.shape[:2])
        for k in np.unique(fold):
            linear[fold == k] = np.maximum(design[fold == k] @ self.autoregression[:, k], 0).sum(axis=0)
        return linear

    def apply(self, guess: Guess, samples: Samples, fold: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the corrected mean, the autoregression, and the distribution, moved and calibrated."""
        linear = self.linear(samples, fold)
        correction = np.einsum("dli,dil->dl", _design(guess, self.scaling), self.regression[fold])
        mean = np.maximum(_with_linear(guess, linear) + correction, 0)
        moved = guess.distribution + (log_flow(mean) - log_flow(guess.mean))[..., None]
        return mean, linear, calibrated(moved, self.calibration, samples.age)


def _with_linear(guess: Guess, linear: np.ndarray) -> np.ndarray:
    reach = _LINEAR_REACH * guess.spread
    return guess.mean + _LINEAR_SHARE * np.clip(linear - guess.mean, -reach, reach)


def _design(guess: Guess, scaling: Standardisation) -> np.ndarray:
    spread = guess.spread[..., None]
    return np.dstack([spread, guess.flows, spread * scaling(guess.states).clip(-6, 6)])


def fit_adjustment(guess: Guess, training: TrainingDays) -> Adjustment:
    """Fit to forecasts of the training days, made from simulations that left those days out."""
    obs, fold, scaling = training.targets.sum(axis=0), training.fold, Standardisation.of(guess.states)
    autoregression = fit_autoregression(np.nan_to_num(training.samples.flat()), training.targets, fold)
    adjustment = Adjustment(autoregression, scaling, np.empty(0), DEVIATES)
    linear = adjustment.linear(training.samples, fold)
    # Errors grow with the spread, and weighting them down there makes better use of a short record.
    weight = guess.spread**-0.5
    design, error = _design(guess, scaling) * weight[..., None], (obs - _with_linear(guess, linear)) * weight
    size = np.sqrt(np.square(design).mean(axis=0)) + 1e-3
    none_free = np.zeros(design.shape[2], bool)
    by_lead = [
        fit_ridge(design[:, lead] / size[lead], error[:, lead], fold, none_free, _LEAST_PENALTY) / size[lead]
        for lead in range(obs.shape[1])
    ]
    adjustment = replace(adjustment, regression=np.stack(by_lead, axis=2, dtype=np.float32))
    moved = adjustment.apply(guess, training.samples, fold)[2]
    return replace(adjustment, calibration=fit_calibration(moved, obs))
