"""For each part of the flow, a linear autoregression and one network for each fold that corrects it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from reconstruct.core.seeds import generator
from reconstruct.core.state import State
from reconstruct.forecast.linear import fit_ridge
from reconstruct.forecast.networks import build
from reconstruct.forecast.samples import FLOOR, Samples
from reconstruct.forecast.settings import ForecastNetwork
from reconstruct.models.networks.training import device, load_weights, penalty, repeatable, train, weights_of

#: A single member overstates the noise in the mean of all, so some of the correction is always kept.
_TRUST = (0.4, 1.0)
#: Errors are divided by this many of their standard deviations, so that Huber's loss spares only floods.
_ERROR_UNIT = 1.5


@dataclass(frozen=True)
class _Inputs:
    """A network's inputs, and the size of its corrections, which grows with the linear forecast."""

    past: Tensor
    now: Tensor
    ahead: Tensor
    gain: Tensor

    @classmethod
    def of(cls, samples: Samples, linear: np.ndarray, mean: float, on: torch.device | None = None) -> Self:
        level = linear / mean + FLOOR
        ahead = np.concatenate([np.log(level)[..., None], samples.ahead], axis=2)
        # A flood far beyond the training years must not throw the network off; the regression follows it.
        bounded = [2 * np.arcsinh(values / 2) for values in (samples.past, samples.now, ahead)]
        return cls(*(torch.tensor(x, dtype=torch.float32, device=on) for x in (*bounded, np.sqrt(level))))

    def network(self, variant: str, size: ForecastNetwork) -> nn.Module:
        return build(variant, self.past.shape[1:], self.now.shape[1], self.ahead.shape[1:], size)


def _train(
    variant: str, size: ForecastNetwork, inputs: _Inputs, error: np.ndarray, rng: np.random.Generator
) -> State:
    """Teach one network the standardised errors of the regression. NaN marks a missing target."""
    on = inputs.gain.device
    target = torch.tensor(np.nan_to_num(error), dtype=torch.float32, device=on)
    # Errors grow with the flow, and weighting them down there makes better use of a short record.
    weight = torch.tensor(~np.isnan(error), device=on) / inputs.gain

    def batch_loss() -> Tensor:
        days = torch.randint(len(target), (size.batch,), device=on)
        now = inputs.now[days]
        # Matrices this small multiply more slowly in bfloat16.
        with torch.autocast("cpu", enabled=False):
            found = network(inputs.past[days], now + size.noise * torch.randn_like(now), inputs.ahead[days])
            miss = (inputs.gain[days] * found - target[days]) / _ERROR_UNIT
            return (weight[days] * penalty(miss, size)).mean()

    with repeatable(rng):
        network = inputs.network(variant, size).to(on)
        train(network, batch_loss, max(round(size.epochs * len(target) / size.batch), size.min_steps), size)
    return weights_of(network)


def _linear(samples: Samples, coefficients: np.ndarray) -> np.ndarray:
    return np.maximum(samples.flat() @ coefficients, 0)


def _correction(state: State, part: State, fold: int, samples: Samples) -> np.ndarray:
    inputs = _Inputs.of(samples, _linear(samples, part["linear"][fold]), part["mean"])
    # Building a network draws random numbers, which must not be taken from the caller's stream.
    with repeatable(np.random.default_rng(0)), torch.no_grad():
        network = inputs.network(state["variant"], ForecastNetwork.model_validate(state["size"])).eval()
        load_weights(network, part["networks"][fold])
        return (inputs.gain * network(inputs.past, inputs.now, inputs.ahead)).numpy() * part["spread"]


def fit_ensemble(
    variant: str, size: ForecastNetwork, samples: Samples, targets: np.ndarray, fold: np.ndarray, seed: int
) -> State:
    """Fit to `targets` of shape (part, day, lead), NaN where missing. Each network leaves out one fold."""
    design = samples.flat()
    # The constant and the latest flow are certain to matter.
    free = np.arange(design.shape[1]) <= len(targets)
    state: State = {"variant": variant, "size": size.model_dump(), "parts": []}
    for index, target in enumerate(targets):
        linear = np.stack([fit_ridge(design, column, fold, free) for column in target.T], axis=2)
        mean = float(np.nanmean(target)) + 1e-3
        spread = np.nanstd(target - _linear(samples, linear[-1]), axis=0) + 1e-6
        networks = []
        for k, coefficients in enumerate(linear[:-1]):
            seen = samples[fold != k]
            guess = _linear(seen, coefficients)
            inputs, error = _Inputs.of(seen, guess, mean, device()), (target[fold != k] - guess) / spread
            networks.append(_train(variant, size, inputs, error, generator(seed, "forecast", index, k)))
        state["parts"].append({"linear": linear, "mean": mean, "spread": spread, "networks": networks})
    guess, correction = _held_out_terms(state, samples, fold)
    error = targets.sum(axis=0) - guess
    weighted = np.where(np.isnan(error), 0, correction) / (np.nanvar(error, axis=0) + 1e-12)
    trust = np.nansum(weighted * error) / ((weighted * correction).sum() + 1e-12)
    return state | {"trust": float(np.clip(trust, *_TRUST))}


def _held_out_terms(state: State, samples: Samples, fold: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    guess, correction = np.zeros((2, *samples.ahead.shape[:2]))
    for k in np.unique(fold):
        unseen = samples[fold == k]
        for part in state["parts"]:
            guess[fold == k] += _linear(unseen, part["linear"][k])
            correction[fold == k] += _correction(state, part, k, unseen)
    return guess, correction


def held_out(state: State, samples: Samples, fold: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Forecast training days by the members that left them out. Returns what `predict` does."""
    guess, correction = _held_out_terms(state, samples, fold)
    return np.maximum(guess + state["trust"] * correction, 0), guess


def predict(state: State, samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """Return the forecast and the linear autoregression's alone, each (day, lead), summed over the parts."""
    guess, correction = np.zeros((2, *samples.ahead.shape[:2]))
    for part in state["parts"]:
        guess += _linear(samples, part["linear"][-1])
        correction += np.mean([_correction(state, part, k, samples) for k in range(len(part["networks"]))], 0)
    return np.maximum(guess + state["trust"] * correction, 0), guess
