"""Sequential Uncertainty Fitting (SUFI-2; Abbaspour et al. 2004): Latin hypercubes on shrinking ranges."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from reconstruct.calibration.objectives import Objective
from reconstruct.calibration.sampling import Output, RankedSets, in_batches, latin_hypercube
from reconstruct.core.display import displayed
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations
from reconstruct.core.simulator import ParameterSpace, Simulator, run_with_misfit
from reconstruct.evaluation.intervals import coverage, relative_width
from reconstruct.evaluation.metrics import kge, nse, pbias

#: The P-factor that is usually asked of discharge.
P_FACTOR = 0.7


@displayed("sufi2")
@dataclass(frozen=True, eq=False)
class Sufi2:
    """The result of a calibration by SUFI-2.

    Attributes
    ----------
    parameters : DataFrame
        For each parameter, the ``best`` value of all rounds, the ``lower`` and ``upper`` bounds of the round
        returned, and ``t_statistic`` and ``p_value`` in a regression of cost on the first round's sets.
    brackets : bool
        Whether the 95PPU of those bounds holds as many of the fitted observations as was asked.
    rounds : DataFrame
        Each round's lowest ``cost``, that run's ``nse``, the share of observations inside the 95PPU
        (``p_factor``), its mean width over their standard deviation (``r_factor``), and whether it is the
        round ``returned``.
    scores : DataFrame
        For the calibration and any validation period: the best run's ``nse``, ``kge`` and ``pbias``, and
        the 95PPU's ``p_factor`` and ``r_factor``.
    band : DataFrame
        The ``best`` run and the 95PPU, ``lower`` and ``upper``, for each day in mm/day.
    compared : DataFrame
        The same at the gauge's step, beside the ``observed`` values, by period.
    runs : DataFrame
        Every set and its ``cost``, by round.
    licensed : bool
        Whether the observations are known to be free to publish. Only then does a notebook draw them.
    """

    parameters: pd.DataFrame
    brackets: bool
    rounds: pd.DataFrame
    scores: pd.DataFrame
    band: pd.DataFrame
    compared: pd.DataFrame
    runs: pd.DataFrame
    licensed: bool = False


@dataclass(frozen=True, eq=False)
class _Round:
    """One Latin hypercube: its ranges, (2, parameter), and its points, both in the unit cube."""

    ranges: np.ndarray
    points: np.ndarray
    costs: np.ndarray

    @property
    def best(self) -> np.ndarray:
        return self.points[self.costs.argmin()]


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


def _sampled(
    cost: Output, space: ParameterSpace, rng: np.random.Generator, ranges: np.ndarray, runs: int
) -> _Round:
    points = ranges[0] + (ranges[1] - ranges[0]) * latin_hypercube(runs, len(space), rng)
    costs = in_batches(cost, space.from_unit(points))
    failed = ~np.isfinite(costs)
    if failed.all():
        raise InputError("no run of a SUFI-2 round gave a finite cost; narrow the ranges")
    costs[failed] = costs[~failed].max() + 1e-6
    return _Round(ranges, points, costs)


def _rounds(
    cost: Output, space: ParameterSpace, rng: np.random.Generator, rounds: int, runs: int
) -> Iterator[_Round]:
    if rounds < 1 or runs < len(space) + 2:
        raise InputError(
            f"SUFI-2 needs a round of at least {len(space) + 2} runs for {len(space)} parameters"
        )
    ranges = np.array([np.zeros(len(space)), np.ones(len(space))])
    for _ in range(rounds):
        yield (round_ := _sampled(cost, space, rng, ranges, runs))
        ranges = next_ranges(round_.points, round_.costs, ranges)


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
    p_factor: float = P_FACTOR,
    validation: Observations | None = None,
) -> Sufi2:
    """Calibrate any simulator by SUFI-2.

    The best set is that of all rounds. The ranges are those of the last round that brackets the
    observations, or else of the one that holds the most. If the best set lies outside such ranges, one
    more round tries them widened to hold it.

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
    p_factor : float
        The share of the observations that a 95PPU must hold to bracket them.
    validation : Observations, optional
        Runoff that is only scored.

    Returns
    -------
    Sufi2

    Raises
    ------
    InputError
        If a period has too few observations, there are too few runs, or no run of a round has a finite cost.
    """
    space, time = simulator.space, simulator.time
    given = {"calibration": observed, "validation": validation}
    periods = {name: record.on_axis(time) for name, record in given.items() if record is not None}
    for name, record in periods.items():
        if len(record) < 2:
            raise InputError(
                f"too few observations for {name} lie between {time[0].date()} and {time[-1].date()}, the "
                "simulated days; check the record's dates and the years asked for"
            )
    history = _History(simulator, periods, criterion)
    for round_ in _rounds(history.cost, space, rng, rounds, runs):
        history.add(round_)
    ranges, best = history.returned(p_factor).round.ranges, history.best().round.best
    widened = np.array([np.minimum(ranges[0], best), np.maximum(ranges[1], best)])
    if (widened != ranges).any():
        history.add(_sampled(history.cost, space, rng, widened, runs))
    return history.result(p_factor)


@dataclass(frozen=True, eq=False)
class _Outcome:
    """A round, with its `band`, `compared` and calibration `scores` as in `Sufi2`."""

    round: _Round
    band: pd.DataFrame
    compared: pd.DataFrame
    scores: dict[str, float]


class _History:
    """The rounds so far. Only the newest one's hydrographs are in memory."""

    def __init__(self, simulator: Simulator, periods: Mapping[str, Observations], criterion: str) -> None:
        self._simulator, self._periods = simulator, periods
        self._objective = Objective(simulator, periods["calibration"], criterion)
        self._batches: list[np.ndarray] = []
        self._outcomes: list[_Outcome] = []

    def cost(self, sets: np.ndarray) -> np.ndarray:
        flows, misfit = run_with_misfit(self._simulator, sets)
        self._batches.append(flows)
        return self._objective.of_flow(flows) + misfit

    def add(self, round_: _Round) -> None:
        """Take in the round whose costs were computed last."""
        flows, time, self._batches = np.concatenate(self._batches), self._simulator.time, []
        tables = {}
        for name, record in self._periods.items():
            obs = record.to_series()
            tables[name] = _band(record.means_of(flows, time), round_, obs.index).assign(observed=obs)
        compared, scores = pd.concat(tables, names=["period"]), _scores(tables["calibration"])
        self._outcomes.append(_Outcome(round_, _band(flows, round_, time), compared, scores))

    def best(self) -> _Outcome:
        return min(self._outcomes, key=lambda outcome: outcome.round.costs.min())

    def returned(self, p_factor: float) -> _Outcome:
        return max(reversed(self._outcomes), key=lambda outcome: min(outcome.scores["p_factor"], p_factor))

    def result(self, p_factor: float) -> Sufi2:
        space, first = self._simulator.space, self._outcomes[0].round
        best, returned = self.best(), self.returned(p_factor)
        parameters = pd.DataFrame(index=pd.Index(space.names, name="parameter"))
        parameters["best"] = space.from_unit(best.round.best)
        parameters["lower"], parameters["upper"] = space.from_unit(returned.round.ranges)
        parameters["t_statistic"], parameters["p_value"] = t_statistics(first.points, first.costs)
        rounds, runs = {}, {}
        for number, outcome in enumerate(self._outcomes, 1):
            points, costs = outcome.round.points, outcome.round.costs
            scores = {name: outcome.scores[name] for name in ("nse", "p_factor", "r_factor")}
            rounds[number] = {"cost": costs.min(), **scores, "returned": outcome is returned}
            runs[number] = pd.DataFrame(space.from_unit(points), columns=space.names).assign(cost=costs)
        compared = returned.compared.assign(best=best.compared["best"])
        by_period = {name: _scores(compared.loc[name]) for name in self._periods}
        return Sufi2(
            parameters,
            returned.scores["p_factor"] >= p_factor,
            pd.DataFrame.from_dict(rounds, orient="index").rename_axis("round"),
            pd.DataFrame.from_dict(by_period, orient="index").rename_axis("period"),
            returned.band.assign(best=best.band["best"]),
            compared,
            pd.concat(runs, names=["round", "run"]),
        )


def _band(flows: np.ndarray, round_: _Round, time: pd.Index) -> pd.DataFrame:
    """Return the best of a round's flows, and the 95% prediction uncertainty (95PPU) of the finite ones."""
    lower, upper = np.quantile(flows[np.isfinite(flows).all(axis=1)], (0.025, 0.975), axis=0)
    return pd.DataFrame(
        {"best": flows[round_.costs.argmin()], "lower": lower, "upper": upper}, time, dtype=float
    )


def _scores(compared: pd.DataFrame) -> dict[str, float]:
    best, lower, upper, obs = compared[["best", "lower", "upper", "observed"]].to_numpy().T
    scores = {"nse": nse(best, obs), "kge": kge(best, obs), "pbias": pbias(best, obs)}
    scores |= {"p_factor": coverage(lower, upper, obs), "r_factor": relative_width(lower, upper, obs)}
    return {name: float(score) for name, score in scores.items()}
