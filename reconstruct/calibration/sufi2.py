"""Sequential Uncertainty Fitting (SUFI-2; Abbaspour et al. 2004): Latin hypercubes on shrinking ranges."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from reconstruct.calibration.objectives import Objective
from reconstruct.calibration.sampling import Output, RankedSets, in_batches, latin_hypercube
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations
from reconstruct.core.simulator import ParameterSpace, Simulator, run_with_misfit
from reconstruct.evaluation.intervals import coverage, relative_width
from reconstruct.evaluation.metrics import nse


@dataclass(frozen=True, eq=False)
class Sufi2:
    """The result of a calibration by SUFI-2.

    Attributes
    ----------
    parameters : DataFrame
        For each parameter, the ``best`` value of all rounds, the last round's ``lower`` and ``upper``
        bounds, and ``t_statistic`` and ``p_value`` in a regression of cost on the first round's sets.
    rounds : DataFrame
        Each round's lowest ``cost``, that run's ``nse``, the share of observations inside the 95PPU
        (``p_factor``), and its mean width over their standard deviation (``r_factor``).
    band : DataFrame
        The ``best`` run and the last round's 95PPU, ``lower`` and ``upper``, in mm/day.
    """

    parameters: pd.DataFrame
    rounds: pd.DataFrame
    band: pd.DataFrame


@dataclass(frozen=True, eq=False)
class _Round:
    """One Latin hypercube: its ranges, (2, parameter), and its points, both in the unit cube."""

    ranges: np.ndarray
    points: np.ndarray
    costs: np.ndarray


def next_ranges(points: np.ndarray, costs: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    """Centre ranges, (2, parameter) in the unit cube, on the best of a round's points.

    The best point's 95% interval comes from the slopes of cost between all pairs of runs. It is widened on
    both sides by half its distance from the farther of the old bounds.
    """
    runs, count = points.shape
    normal = np.zeros((count, count))
    for first in range(runs - 1):
        slopes = (costs[first + 1 :, None] - costs[first]) / (points[first + 1 :] - points[first])
        normal += slopes.T @ slopes
    variances = costs.var(ddof=1) * np.diag(np.linalg.pinv(normal, hermitian=True))
    half = special.stdtrit(runs - count, 0.975) * np.sqrt(np.maximum(variances, 0))
    low, high = points[costs.argmin()] + np.array([-half, half])
    margin = np.maximum(np.maximum(low - ranges[0], ranges[1] - high), 0) / 2
    return np.clip([low - margin, high + margin], 0, 1)


def t_statistics(points: np.ndarray, costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each parameter's t-statistic and two-sided p-value in a linear regression of cost."""
    design = np.column_stack([np.ones(len(points)), points])
    inverse = np.linalg.inv(design.T @ design)
    slopes = inverse @ design.T @ costs
    freedom = len(points) - design.shape[1]
    variance = max(((costs - design @ slopes) ** 2).sum() / freedom, 1e-300)
    t = (slopes / np.sqrt(variance * np.diag(inverse)))[1:]
    return t, 2 * special.stdtr(freedom, -abs(t))


def _rounds(
    cost: Output, space: ParameterSpace, rng: np.random.Generator, rounds: int, runs: int
) -> Iterator[_Round]:
    if rounds < 1 or runs < len(space) + 2:
        raise InputError(
            f"SUFI-2 needs a round of at least {len(space) + 2} runs for {len(space)} parameters"
        )
    ranges = np.array([np.zeros(len(space)), np.ones(len(space))])
    for _ in range(rounds):
        points = ranges[0] + (ranges[1] - ranges[0]) * latin_hypercube(runs, len(space), rng)
        costs = in_batches(cost, space.from_unit(points))
        failed = ~np.isfinite(costs)
        if failed.all():
            raise InputError("no run of a SUFI-2 round gave a finite cost; narrow the ranges")
        costs[failed] = costs[~failed].max() + 1e-6
        yield _Round(ranges, points, costs)
        ranges = next_ranges(points, costs, ranges)


def sufi2_search(
    cost: Output, space: ParameterSpace, rng: np.random.Generator, runs: int = 2000
) -> RankedSets:
    """Share `runs` among four rounds, and rank the sets of them all."""
    rounds = list(_rounds(cost, space, rng, 4, runs // 4))
    points = np.concatenate([round_.points for round_ in rounds])
    return RankedSets.of(space.from_unit(points), np.concatenate([round_.costs for round_ in rounds]))


def sufi2(
    simulator: Simulator,
    observed: Observations,
    rng: np.random.Generator,
    *,
    rounds: int = 4,
    runs: int = 512,
    criterion: str = "nse",
) -> Sufi2:
    """Calibrate any simulator by SUFI-2.

    Ranges never leave the simulator's, and close in on a logarithmic scale where those use one.

    Parameters
    ----------
    simulator : Simulator
    observed : Observations
        Runoff in mm/day, at any step. What lies outside the simulated days is left out.
    rng : numpy.random.Generator
    rounds, runs : int
        The number of Latin hypercubes, and of the simulations in each.
    criterion : {"nse", "nse_sqrt", "kge", "rmse"}

    Returns
    -------
    Sufi2

    Raises
    ------
    InputError
        If there are too few observations or runs, or no run of a round has a finite cost.
    """
    space, time = simulator.space, simulator.time
    observed = observed.on_axis(time)
    if len(observed) < 2:
        raise InputError(
            f"too few observations to fit lie between {time[0].date()} and {time[-1].date()}, the simulated "
            "days; check the record's dates and the years asked for"
        )
    objective, batches = Objective(simulator, observed, criterion), []

    def cost(sets: np.ndarray) -> np.ndarray:
        flows, misfit = run_with_misfit(simulator, sets)
        batches.append(flows)
        return objective.of_flow(flows) + misfit

    history, scores, best_flows = [], [], []
    for round_ in _rounds(cost, space, rng, rounds, runs):
        flows, best = np.concatenate(batches), round_.costs.argmin()
        batches.clear()
        means, obs = observed.means_of(flows, time), observed.value
        low, high = _ppu(means)
        p_factor, r_factor = coverage(low, high, obs), relative_width(low, high, obs)
        scores.append([round_.costs[best], nse(means[best], obs), p_factor, r_factor])
        history.append(round_)
        best_flows.append(flows[best].copy())
    first, last, winner = history[0], history[-1], np.argmin([round_.costs.min() for round_ in history])
    parameters = pd.DataFrame(index=pd.Index(space.names, name="parameter"))
    parameters["best"] = space.from_unit(history[winner].points[history[winner].costs.argmin()])
    parameters["lower"], parameters["upper"] = space.from_unit(last.ranges)
    parameters["t_statistic"], parameters["p_value"] = t_statistics(first.points, first.costs)
    numbers = pd.RangeIndex(1, rounds + 1, name="round")
    return Sufi2(
        parameters,
        pd.DataFrame(scores, numbers, ["cost", "nse", "p_factor", "r_factor"], float),
        pd.DataFrame(np.column_stack([best_flows[winner], *_ppu(flows)]), time, ["best", "lower", "upper"]),
    )


def _ppu(flows: np.ndarray) -> np.ndarray:
    """Return the edges of the 95% prediction uncertainty (95PPU) of the runs that are finite."""
    return np.quantile(flows[np.isfinite(flows).all(axis=1)], (0.025, 0.975), axis=0)
