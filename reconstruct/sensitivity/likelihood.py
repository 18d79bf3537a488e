"""The Gaussian likelihood of Box-Cox transformed errors that follow an AR(1) process.

With g(y) = ((y + k)^lambda - 1) / lambda and r = g(obs) - g(sim), r[t] = phi r[t-1] + sigma e[t].
Across a gap of n steps, the correlation is phi^n. Sigma is integrated out under the prior 1 / sigma,
which spares the sampler the narrow ridge between it and lambda.

The likelihood includes the transform's Jacobian. Implausible glacier mass balances count as they do in
calibration.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import boxcox, inv_boxcox

from reconstruct.core.compiled import kernel
from reconstruct.core.errors import InputError
from reconstruct.core.periods import DAY, Observations
from reconstruct.core.simd import LANES, exp, lanes, load, log, maximum, power, store, to_lanes
from reconstruct.core.simulator import Parameter, ParameterSpace, Simulator, run_with_misfit
from reconstruct.sensitivity.settings import Errors

#: float32 sums are handed over to float64 after this many terms.
_RUN = 64
_FEWEST = 12
#: A usual 1 - NSE, by which a misfit gets the weight beside flow that it has in calibration.
_USUAL_LOSS = 0.15


class _Target(NamedTuple):
    """Observations for the kernel: their slices of the simulated days, and logs of value plus offset."""

    first: np.ndarray
    after: np.ndarray
    log_obs: np.ndarray
    lag: np.ndarray


@kernel
def _squares(sim: np.ndarray, block: int, target: _Target, offset: float, errors: np.ndarray) -> np.ndarray:
    """Sum the squared innovations and their log variances, for one block of (time, block, lane) flows."""
    first, after, log_obs, lag = target
    exponent, phi = load(errors, 0), load(errors, 1)
    stationary = 1.0 / (1.0 - phi * phi)
    sums = np.zeros((len(lag) // _RUN + 1, 2, LANES), np.float32)
    previous = lanes(0.0)
    for i in range(len(lag)):
        flow = load(sim, (first[i], block))
        for t in range(first[i] + 1, after[i]):
            flow += load(sim, (t, block))
        log_sim = log(maximum(flow, 0.0) * (1.0 / (after[i] - first[i])) + offset)
        # The difference of powers, as a series for sinh(x) / x, which stays exact as lambda goes to zero.
        gap = log_obs[i] - log_sim
        x = 0.5 * exponent * gap
        ratio = lanes(1.0)
        for k in range(20, 0, -2):
            ratio = 1.0 + ratio * (x * x * (1.0 / (k * (k + 1))))
        # The last term passes on a NaN, which `maximum` would hide.
        error = gap * ratio * exp(exponent * log_sim + x) + 0.0 * flow
        run = i // _RUN
        if lag[i] == 1:
            innovation = error - phi * previous
            square = innovation * innovation
        else:
            memory = power(phi, lag[i])
            variance = (1.0 - memory * memory) * stationary
            innovation = error - memory * previous
            square = innovation * innovation / variance
            store(sums, (run, 1), load(sums, (run, 1)) + log(variance))
        store(sums, (run, 0), load(sums, (run, 0)) + square)
        previous = error
    return sums.astype(np.float64).sum(axis=0)


class Likelihood:
    """The log likelihood, up to a constant, of parameter sets under Box-Cox AR(1) errors.

    Call it with (set, parameter), in the order of `space`, for one value for each set.

    Parameters
    ----------
    simulator : Simulator
    observed : Observations
        Runoff in mm/day, at one step. What lies outside the simulated days is left out.
    errors : Errors, optional
        The error model. By default, its exponent and autocorrelation are inferred.

    Attributes
    ----------
    space : ParameterSpace
        The simulator's parameters, then ``lambda`` and ``phi`` where they are inferred.

    Raises
    ------
    InputError
        If the record is constant, has under twelve values, or mixes time steps.
    """

    def __init__(self, simulator: Simulator, observed: Observations, errors: Errors | None = None) -> None:
        errors = errors or Errors()
        obs = observed.on_axis(simulator.time)
        self.simulator, self.observed = simulator, obs
        if len(obs) < _FEWEST or not np.ptp(obs.value):
            raise InputError(
                f"a likelihood needs {_FEWEST} or more observations that vary, and the simulated period "
                f"has {len(obs)}: check the gauge and the training period"
            )
        if obs.mixed:
            raise InputError("the record mixes time steps, whose errors differ: use its monthly means")
        self.offset = errors.offset * float(obs.value.mean())
        self._given = {"lambda": errors.box_cox, "phi": errors.autocorrelation}
        highest = {"lambda": 1.0, "phi": errors.max_autocorrelation}
        ranges = {
            name: Parameter(0, top, top / 2) for name, top in highest.items() if self._given[name] == "infer"
        }
        self.space = ParameterSpace(simulator.space.parameters | ranges)
        #: The steps since the observation before; the first has an endless gap behind it.
        self.lag = np.r_[1e9, np.round(np.diff(obs.start) / DAY / obs.days.mean())]
        log_obs = np.log(obs.value + self.offset)
        self._log_sum = log_obs.sum()
        self._target = _Target(*obs.positions(simulator.time), log_obs.astype("f4"), self.lag.astype("f4"))

    def split(self, sets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the simulator's columns, and lambda and phi as (set, 2)."""
        errors = np.empty((len(sets), 2))
        for k, (name, value) in enumerate(self._given.items()):
            errors[:, k] = sets[:, self.space.names.index(name)] if value == "infer" else value
        return sets[:, : len(self.simulator.space)], errors

    def __call__(self, sets: np.ndarray) -> np.ndarray:
        parameters, errors = self.split(sets)
        sim, misfit = run_with_misfit(self.simulator, parameters)
        squares, log_variances = self._sums(sim, errors)
        squares *= 1 + misfit / _USUAL_LOSS
        jacobian = (errors[:, 0] - 1) * self._log_sum
        return jacobian - 0.5 * (len(self.lag) * np.log(np.maximum(squares, 1e-30)) + log_variances)

    def _sums(self, sim: np.ndarray, errors: np.ndarray) -> np.ndarray:
        by_time = np.pad(sim.T, ((0, 0), (0, -len(sim) % LANES))) if len(sim) % LANES else sim.T
        flows = np.ascontiguousarray(by_time, np.float32).reshape(len(by_time), -1, LANES)
        sums = [
            _squares(flows, i, self._target, self.offset, terms) for i, terms in enumerate(to_lanes(errors))
        ]
        return np.concatenate(sums, axis=1)[:, : len(sim)]

    def error_size(self, sets: np.ndarray) -> np.ndarray:
        """Return the root mean square of each set's transformed errors."""
        parameters, errors = self.split(sets)
        squares, _ = self._sums(self.simulator(parameters), errors * [1, 0])
        return np.sqrt(squares / len(self.lag))

    def transform(self, flow: np.ndarray, exponent: Any) -> np.ndarray:
        """Take the Box-Cox transform of runoff in mm/day."""
        return boxcox(np.maximum(flow, 0) + self.offset, exponent)

    def restore(self, transformed: np.ndarray, exponent: Any) -> np.ndarray:
        """Invert `transform`. What lies below zero flow becomes zero."""
        lowest = self.transform(np.zeros(1), exponent)
        return np.maximum(inv_boxcox(np.maximum(transformed, lowest), exponent) - self.offset, 0)
