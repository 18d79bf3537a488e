"""DREAM: differential evolution adaptive Metropolis (Vrugt 2016).

Jumps are differences between earlier states, as in DREAM(ZS). No chain then waits for another, so
a generation is one batch for the simulator, and a round of jumps is drawn at once. A runoff
model has many local optima, and R-hat cannot tell when every chain has missed the highest. So the
first generations are annealed, and are followed by a few independent searches for higher peaks.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtr, ndtri

from reconstruct.calibration.evolution import differential_evolution
from reconstruct.calibration.sampling import latin_hypercube
from reconstruct.core.errors import InputError
from reconstruct.core.seeds import generator
from reconstruct.core.simulator import ParameterSpace
from reconstruct.core.state import State
from reconstruct.sensitivity.chains import Chains, r_hat
from reconstruct.sensitivity.jumps import CROSSOVERS, REFRESHMENTS, Mixture, differences
from reconstruct.sensitivity.settings import Sampler

#: Maps (set, parameter) to the log density of each set. NaN counts as impossible.
LogDensity = Callable[[np.ndarray], np.ndarray]

_ROUND = 20
_ANNEALING_PER_PARAMETER = 100
_SEARCHES = 6
_SEARCH_RUNS_PER_SQUARED_PARAMETER = 40
_MOST_DRAWS = 600
_FEWEST_DRAWS = 100
_MOVES = len(CROSSOVERS) + len(REFRESHMENTS)


@dataclass
class _Progress:
    """All that a run needs to go on. Points are normal scores of the prior, so they have no bounds."""

    points: np.ndarray
    density: np.ndarray
    heat: float
    draws: np.ndarray
    densities: np.ndarray
    stamps: np.ndarray
    travelled: np.ndarray = field(default_factory=lambda: np.zeros(_MOVES))
    tried: np.ndarray = field(default_factory=lambda: np.ones(_MOVES))
    mixture: State = field(default_factory=dict)
    generation: int = 0
    next_fit: int = 0
    searches: int = 0
    thinning: int = 1
    settled: int = 0
    next_check: int = 0
    converged: bool = False

    def kept(self) -> np.ndarray:
        """Mark the draws of the run's second half that follow the last move of a stray chain."""
        return self.stamps > max(self.settled, self.generation // 2)


def dream(
    log_density: LogDensity,
    space: ParameterSpace,
    seed: int = 0,
    sampler: Sampler | None = None,
    *,
    resume: State | None = None,
    checkpoint: Callable[[State], None] | None = None,
) -> Chains:
    """Sample a density under a prior that is uniform between the bounds, on each parameter's scale.

    `checkpoint` is given the run's state after every round. With such a state as `resume`, the run
    goes on to the very draws that it would have made unbroken. Look at `Chains.converged`.

    >>> from reconstruct.core.simulator import Parameter
    >>> space = ParameterSpace({"a": Parameter(-10, 10, 0)})
    >>> chains = dream(lambda sets: -0.5 * (sets[:, 0] - 3) ** 2, space)
    >>> chains.converged, round(float(chains.sets().mean()))
    (True, 3)
    """
    sampler = sampler or Sampler()

    def evaluate(points: np.ndarray) -> np.ndarray:
        return np.fmax(log_density(space.from_unit(ndtr(points))), -1e300)

    annealing = _ROUND * -(-_ANNEALING_PER_PARAMETER * len(space) // _ROUND)
    run = _Progress(**resume) if resume else _start(evaluate, len(space), sampler.chains, annealing, seed)
    while not run.converged and run.generation < sampler.max_generations:
        rng = generator(seed, "dream", run.generation)
        if run.generation == annealing and run.searches < _SEARCHES:
            _search(run, log_density, space, generator(seed, "dream", "search", run.searches))
        else:
            _advance(run, evaluate, annealing, rng)
        if run.generation >= run.next_check:
            run.next_check = int(1.1 * run.generation)
            _replace_strays(run, rng)
            draws = run.draws[run.kept()].swapaxes(0, 1)
            run.converged = draws.shape[1] >= _FEWEST_DRAWS and all(
                r_hat(draws, method).max() < sampler.r_hat for method in ("split", "rank")
            )
        if checkpoint:
            checkpoint(dict(vars(run)))
    kept = run.kept() if run.converged else run.stamps >= run.generation // 2
    draws = space.from_unit(ndtr(run.draws[kept].swapaxes(0, 1)))
    return Chains(space.names, draws, run.densities[kept].T, run.generation, bool(run.converged))


def _start(evaluate: LogDensity, dimensions: int, chains: int, annealing: int, seed: int) -> _Progress:
    points = ndtri(latin_hypercube(chains, dimensions, generator(seed, "dream", "start")))
    density = evaluate(points)
    possible = density[density > -1e300]
    if not len(possible):
        raise InputError("no starting parameter set has a likelihood: check the ranges and the forcing")
    heat = max(float(possible.max() - np.median(possible)) / dimensions, 1.0)
    return _Progress(
        points,
        density,
        heat,
        points[None],
        density[None],
        np.zeros(1, int),
        settled=annealing,
        next_check=int(1.3 * annealing),
    )


def _search(run: _Progress, log_density: LogDensity, space: ParameterSpace, rng: np.random.Generator) -> None:
    """Look for a narrow peak that annealing passed by, and move the worst chain there if it is higher."""
    runs = max(_SEARCH_RUNS_PER_SQUARED_PARAMETER * len(space) ** 2, 64)
    sets, costs = differential_evolution(lambda sets: -log_density(sets), space, rng, runs)
    run.searches += 1
    if -costs[0] > run.density.max():
        worst = np.arange(len(run.density)) == run.density.argmin()
        peak = ndtri(np.clip(space.to_unit(sets[0]), 1e-9, 1 - 1e-9))
        run.points = np.where(worst[:, None], peak, run.points)
        run.density = np.where(worst, -costs[0], run.density)


def _advance(run: _Progress, evaluate: LogDensity, annealing: int, rng: np.random.Generator) -> None:
    """Run one round of generations."""
    chains, dimensions = run.points.shape
    since = (0.8 if run.generation < annealing else 0.5) * run.generation
    archive = run.draws[run.stamps >= min(since, run.stamps[-1])].reshape(-1, dimensions)
    if run.generation >= run.next_fit:
        run.mixture, run.next_fit = (
            dict(vars(Mixture.fit(archive, rng))),
            int(1.1 * run.generation) + 2 * _ROUND,
        )
    mixture = Mixture(**run.mixture)
    merits = np.split(run.travelled / run.tried + 1e-30, [len(CROSSOVERS)])
    crossed, refreshed = (
        rng.choice(len(merit), (_ROUND // 2, chains), p=0.8 * merit / merit.sum() + 0.2 / len(merit))
        for merit in merits
    )
    jumps = differences(archive, CROSSOVERS[crossed.ravel()], rng).reshape(-1, chains, dimensions)
    temperature = run.heat ** max(1 - run.generation / annealing, 0)
    hurdles = -rng.standard_exponential((_ROUND, chains))
    start = run.points
    draws, densities = np.empty((_ROUND, chains, dimensions)), np.empty((_ROUND, chains))
    for i in range(_ROUND):
        if i % 2:
            trial, ratio = mixture.propose(run.points, REFRESHMENTS[refreshed[i // 2]], rng)
        else:
            trial, ratio = run.points + jumps[i // 2], np.zeros(chains)
        density = evaluate(trial)
        ratio += (density - run.density) / temperature + 0.5 * (run.points**2 - trial**2).sum(axis=1)
        accepted = ratio > hurdles[i]
        draws[i] = run.points = np.where(accepted[:, None], trial, run.points)
        densities[i] = run.density = np.where(accepted, density, run.density)

    # Moves are chosen in proportion to how far they have lately carried the chains.
    moves = np.stack([crossed, refreshed + len(CROSSOVERS)], axis=1).ravel()
    spread = archive[:: 1 + len(archive) // 500].var(axis=0) + 1e-18
    distance = (np.diff(draws, axis=0, prepend=start[None]) ** 2 / spread).sum(axis=2).ravel()
    memory = 1 - _ROUND / (_ROUND + 0.2 * run.generation)
    run.travelled = memory * run.travelled + np.bincount(moves, distance, _MOVES)
    run.tried = memory * run.tried + np.bincount(moves, minlength=_MOVES) + 1e-9

    stamps = run.generation + 1 + np.arange(_ROUND)
    run.generation += _ROUND
    if run.generation > 2 * _MOST_DRAWS * run.thinning:
        run.thinning *= 2
    stamps = np.r_[run.stamps, stamps]
    keep = (stamps % run.thinning == 0) & (stamps >= run.generation // 2)
    run.stamps = stamps[keep]
    run.draws = np.concatenate([run.draws, draws])[keep]
    run.densities = np.concatenate([run.densities, densities])[keep]


def _replace_strays(run: _Progress, rng: np.random.Generator) -> None:
    """Move chains that are stuck far below the others on to those. The draws up to now are then void."""
    recent = run.densities[run.stamps > 0.9 * run.generation]
    level = recent.mean(axis=0)
    stray = level < level.max() - 5 - 3 * np.median(recent.std(axis=0))
    if stray.any():
        source = np.arange(len(stray))
        source[stray] = rng.choice(np.flatnonzero(~stray), stray.sum())
        run.points, run.density = run.points[source], run.density[source]
        run.draws, run.densities = run.draws[:, source], run.densities[:, source]
        run.settled = run.generation
