"""For each part of the flow, a linear autoregression and one network for each fold that corrects it."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from reconstruct.core.device import training_device
from reconstruct.core.seeds import generator
from reconstruct.forecast.linear import fit_autoregression
from reconstruct.forecast.networks import NETWORKS
from reconstruct.forecast.samples import FLOOR, Samples
from reconstruct.forecast.settings import ForecastNetwork
from reconstruct.models.networks.training import load_weights, penalty, repeatable, train, weights_of

#: Each lead keeps the share of the correction that did best on left-out years, within these limits. Those
#: years are forecast by one member, which is noisier than the mean of all, so the least share is not zero.
_TRUST = (0.4, 1.0)
#: Longer records get no more updates than this many days do.
_LONGEST_EPOCH = 10_000
#: Errors are divided by this many of their standard deviations, so that Huber's loss spares only floods.
_ERROR_UNIT = 1.5

Weights = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class PartModel:
    """The models of one part of the flow: of all of it, of baseflow or of quick flow.

    Attributes
    ----------
    index, mean
        The part's column in `Samples.latest`, and its mean flow.
    linear : (fold + 1, input, lead)
        The autoregression without each fold, and last that of all days.
    spread : (lead,)
        The standard error of that last one.
    networks
        For each fold, the network that left it out.
    """

    index: int
    linear: np.ndarray
    mean: float
    spread: np.ndarray
    networks: list[Weights]


@dataclass(frozen=True, eq=False)
class ForecastEnsemble:
    """The models of every part. `trust` is, by lead, the share of the networks' correction that is kept."""

    variant: str
    size: ForecastNetwork
    parts: list[PartModel]
    trust: np.ndarray

    def predict(self, samples: Samples, fold: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return the forecast and the autoregression's alone, each (day, lead), summed over the parts.

        Given each day's `fold`, it cross-validates: a day is forecast by the members that left it out.
        """
        linear, correction = self.terms(samples, np.full(len(samples.now), -1) if fold is None else fold)
        return np.maximum(linear + self.trust * correction, 0), linear

    def terms(self, samples: Samples, fold: np.ndarray) -> np.ndarray:
        """Return the autoregression and the networks' correction. Fold -1 takes all networks."""
        terms = np.zeros((2, *samples.ahead.shape[:2]))
        for k, part in product(np.unique(fold), self.parts):
            days, members = samples[fold == k], range(len(part.networks)) if k < 0 else [k]
            terms[0, fold == k] += _linear(days, part.linear[k])
            terms[1, fold == k] += np.mean([self._correction(days, part, member) for member in members], 0)
        return terms

    def _correction(self, samples: Samples, part: PartModel, fold: int) -> np.ndarray:
        inputs = _Inputs.of(samples, part, fold)
        # Building a network draws random numbers, which must not be taken from the caller's stream.
        with repeatable(np.random.default_rng(0)), torch.no_grad():
            network = inputs.network(self.variant, self.size).eval()
            load_weights(network, part.networks[fold])
            return inputs.correction(network).numpy() * part.spread


@dataclass(frozen=True)
class _Inputs:
    """A network's inputs, and the worth of its two outputs in standard errors of the regression.

    `gain` grows with the linear forecast. `pull` leads back to the latest flow: a regression that is
    fitted to floods strays from it in a quiet recession.
    """

    past: Tensor
    now: Tensor
    ahead: Tensor
    gain: Tensor
    pull: Tensor

    @classmethod
    def of(cls, samples: Samples, part: PartModel, fold: int, on: str = "cpu") -> Self:
        linear = _linear(samples, part.linear[fold])
        level = linear / part.mean + FLOOR
        gain = np.sqrt(level)
        pull = np.tanh((samples.latest[:, [part.index]] - linear) / (part.spread * gain))
        ahead = np.dstack([np.log(level), 2 * pull, samples.ahead])
        # A flood far beyond the training years must not throw the network off; the regression follows it.
        bounded = [2 * np.arcsinh(values / 2) for values in (samples.past, samples.now, ahead)]
        return cls(*(torch.tensor(x, dtype=torch.float32, device=on) for x in (*bounded, gain, pull)))

    def correction(self, network: nn.Module, days: Tensor | slice = slice(None), noise: float = 0) -> Tensor:
        now = self.now[days]
        outputs = network(self.past[days], now + noise * torch.randn_like(now), self.ahead[days])
        return self.gain[days] * (outputs[..., 0] + outputs[..., 1] * self.pull[days])

    def network(self, variant: str, size: ForecastNetwork) -> nn.Module:
        shapes = self.past.shape[1:], self.now.shape[1], self.ahead.shape[1:]
        return NETWORKS[variant.removeprefix("bs-")](shapes, size)


def _train(
    variant: str, size: ForecastNetwork, inputs: _Inputs, error: np.ndarray, rng: np.random.Generator
) -> Weights:
    """Teach one network the standardised errors of the regression. NaN marks a missing target."""
    on = inputs.gain.device
    target = torch.tensor(np.nan_to_num(error), dtype=torch.float32, device=on)
    # Errors grow with the flow, and weighting them down there makes better use of a short record.
    weight = torch.tensor(~np.isnan(error), device=on) / inputs.gain

    def batch_loss() -> Tensor:
        days = torch.randint(len(target), (size.batch,), device=on)
        # Matrices this small multiply more slowly in bfloat16.
        with torch.autocast("cpu", enabled=False):
            miss = (inputs.correction(network, days, size.noise) - target[days]) / _ERROR_UNIT
            return (weight[days] * penalty(miss, size)).mean()

    with repeatable(rng):
        network = inputs.network(variant, size).to(on)
        steps = round(size.epochs * min(len(target), _LONGEST_EPOCH) / size.batch)
        train(network, batch_loss, max(steps, size.min_steps), size)
    return weights_of(network)


def _linear(samples: Samples, coefficients: np.ndarray) -> np.ndarray:
    return np.maximum(samples.flat() @ coefficients, 0)


def fit_ensemble(
    variant: str, size: ForecastNetwork, samples: Samples, targets: np.ndarray, fold: np.ndarray, seed: int
) -> ForecastEnsemble:
    """Fit to `targets` of shape (part, day, lead), NaN where missing. Each network leaves out one fold."""
    autoregression = fit_autoregression(samples.flat(), targets, fold)
    ensemble = ForecastEnsemble(variant, size, [], np.ones(targets.shape[2]))
    for index, (target, linear) in enumerate(zip(targets, autoregression, strict=True)):
        spread = np.nanstd(target - _linear(samples, linear[-1]), axis=0) + 1e-6
        part = PartModel(index, linear, float(np.nanmean(target)) + 1e-3, spread, [])
        for k, coefficients in enumerate(linear[:-1]):
            seen = samples[fold != k]
            error = (target[fold != k] - _linear(seen, coefficients)) / spread
            inputs, rng = _Inputs.of(seen, part, k, training_device()), generator(seed, "forecast", index, k)
            part.networks.append(_train(variant, size, inputs, error, rng))
        ensemble.parts.append(part)
    guess, correction = ensemble.terms(samples, fold)
    error = targets.sum(axis=0) - guess
    trust = np.nansum(correction * error, axis=0) / (np.sum(correction**2, 0, where=~np.isnan(error)) + 1e-12)
    return replace(ensemble, trust=np.clip(trust, *_TRUST))
