"""Costs that compare a batch of hydrographs with period means."""

import numpy as np

from reconstruct.core.compiled import kernel
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations
from reconstruct.core.settings import suggestion
from reconstruct.core.simulator import Simulator, run_with_misfit

CRITERIA = ["nse", "nse_sqrt", "kge", "rmse"]


@kernel
def _moments(
    sim: np.ndarray, first: np.ndarray, after: np.ndarray, obs: np.ndarray, weight: np.ndarray, rooted: bool
) -> np.ndarray:
    """Return the weighted means of error, squared error and error times `obs`, for (time, set) flows."""
    sets = sim.shape[1]
    mean = np.empty(sets, np.float32)
    moments = np.zeros((3, sets), np.float32)
    bias, square, product = moments[0], moments[1], moments[2]
    for i in range(len(obs)):
        row, w, o = sim[first[i]], weight[i], obs[i]
        if after[i] > first[i] + 1 or rooted:
            per_day = np.float32(1 / (after[i] - first[i]))
            for s in range(sets):
                mean[s] = row[s]
            for t in range(first[i] + 1, after[i]):
                for s in range(sets):
                    mean[s] += sim[t, s]
            for s in range(sets):
                mean[s] = np.sqrt(mean[s] * per_day) if rooted else mean[s] * per_day
            row = mean
        for s in range(sets):
            error = row[s] - o
            bias[s] += w * error
            square[s] += w * error * error
            product[s] += w * error * o
    return moments


class Objective:
    """The objective function of a calibration: 1 - NSE, 1 - NSE of square roots, 1 - KGE, or RMSE in mm/day.

    Periods count by their days, so that a record may mix steps. A simulator that knows more than flow
    adds its disagreement with that through ``with_misfit``.
    """

    def __init__(self, simulator: Simulator, observed: Observations, criterion: str = "nse") -> None:
        if criterion not in CRITERIA:
            raise InputError(f"unknown criterion {criterion!r}: {suggestion(criterion, CRITERIA)}")
        observed = observed.on_axis(simulator.time)
        self.simulator, self.criterion = simulator, criterion
        obs = np.sqrt(observed.value) if criterion == "nse_sqrt" else observed.value
        weight = observed.days / observed.days.sum()
        self._mean = max(weight @ obs, 1e-9)
        self._variance = max(weight @ (obs - self._mean) ** 2, 1e-12)
        self._first, self._after = observed.positions(simulator.time)
        self._obs, self._weight = obs.astype("f4"), weight.astype("f4")

    def __call__(self, parameters: np.ndarray) -> np.ndarray:
        sim, misfit = run_with_misfit(self.simulator, parameters)
        return self.of_flow(sim) + misfit

    def of_flow(self, sim: np.ndarray) -> np.ndarray:
        """Return the cost of hydrographs, (set, time)."""
        by_time, rooted = np.ascontiguousarray(sim.T, np.float32), self.criterion == "nse_sqrt"
        moments = _moments(by_time, self._first, self._after, self._obs, self._weight, rooted)
        bias, square, product = moments.astype(np.float64)
        if self.criterion == "rmse":
            return np.sqrt(square)
        if self.criterion != "kge":
            return square / self._variance
        with_obs = product - bias * self._mean
        variance = np.maximum(self._variance + 2 * with_obs + square - bias**2, 1e-12)
        correlation = (self._variance + with_obs) / np.sqrt(variance * self._variance)
        return np.sqrt(
            (correlation - 1) ** 2 + (np.sqrt(variance / self._variance) - 1) ** 2 + (bias / self._mean) ** 2
        )
