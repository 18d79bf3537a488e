"""Sequential Uncertainty Fitting (SUFI-2; Abbaspour et al. 2004): Latin hypercubes on shrinking ranges."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from reconstruct.calibration.objectives import Objective
from reconstruct.calibration.sampling import Cost, in_batches, latin_hypercube
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations
from reconstruct.core.simulator import ParameterSpace, Simulator, run_with_misfit
from reconstruct.evaluation.intervals import coverage, relative_width
from reconstruct.evaluation.metrics import nse

_PPU = (0.025, 0.975)


@dataclass(frozen=True, eq=False)
class Sufi2:
    """What SUFI-2 found.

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
    cost: Cost, space: ParameterSpace, rng: np.random.Generator, rounds: int, runs: int
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield each round's ranges and points, both in the unit cube, and their costs."""
    if rounds < 1 or runs < len(space) + 2:
        raise InputError(
            f"SUFI-2 needs a round of at least {len(space) + 2} runs for {len(space)} parameters"
        )
    ranges = np.array([np.zeros(len(space)), np.ones(len(space))])
    for _ in range(rounds):
        points = ranges[0] + (ranges[1] - ranges[0]) * latin_hypercube(runs, len(space), rng)
        sets = space.from_unit(points)
        costs = in_batches(cost, sets)
        failed = ~np.isfinite(costs)
        if failed.all():
            raise InputError("no run of a SUFI-2 round gave a finite cost; narrow the ranges")
        costs[failed] = costs[~failed].max() + 1e-6
        yield ranges, points, costs
        ranges = next_ranges(points, costs, ranges)


def sufi2_search(
    cost: Cost, space: ParameterSpace, rng: np.random.Generator, runs: int = 2000, rounds: int = 4
) -> tuple[np.ndarray, np.ndarray]:
    """Share `runs` among the rounds. Return all their sets and costs, the best first."""
    _, points, costs = map(
        np.concatenate, zip(*_rounds(cost, space, rng, rounds, runs // rounds), strict=True)
    )
    order = np.argsort(costs)
    return space.from_unit(points[order]), costs[order]


def sufi2(
    simulator: Simulator,
    observed: Observations,
    rng: np.random.Generator,
    *,
    rounds: int = 4,
    runs: int = 512,
    criterion: str = "nse",
) -> Sufi2:
    """Calibrate any simulator to observed runoff in mm/day, with `runs` simulations in each round.

    Ranges never leave the simulator's own, and close in on a logarithmic scale where those use one.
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

    history, winners, sensitivity = [], [], None
    for ranges, points, costs in _rounds(cost, space, rng, rounds, runs):
        flows = np.concatenate(batches)
        batches.clear()
        means = observed.means_of(flows, time)
        low, high = np.quantile(means[np.isfinite(means).all(axis=1)], _PPU, axis=0)
        history.append(
            {
                "cost": costs.min(),
                "nse": float(nse(means[costs.argmin()], observed.value)),
                "p_factor": float(coverage(low, high, observed.value)),
                "r_factor": float(relative_width(low, high, observed.value)),
            }
        )
        winners.append((costs.min(), points[costs.argmin()], flows[costs.argmin()].copy()))
        sensitivity = sensitivity or t_statistics(points, costs)
        bounds = space.from_unit(ranges)
    _, best, flow = min(winners, key=lambda winner: winner[0])
    columns = np.column_stack([space.from_unit(best), *bounds, *(sensitivity or ())])
    band = np.column_stack([flow, *np.quantile(flows[np.isfinite(flows).all(axis=1)], _PPU, axis=0)])
    return Sufi2(
        pd.DataFrame(
            columns,
            pd.Index(space.names, name="parameter"),
            ["best", "lower", "upper", "t_statistic", "p_value"],
        ),
        pd.DataFrame(history, pd.RangeIndex(1, rounds + 1, name="round")),
        pd.DataFrame(band, time, ["best", "lower", "upper"]),
    )
