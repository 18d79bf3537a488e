"""DREAM: differential evolution adaptive Metropolis (Vrugt 2016).

Jumps are differences between earlier states, as in DREAM(ZS). No chain then waits for another, so
a generation is one batch for the simulator, and a round of jumps is drawn at once. The first
generations are annealed, which keeps chains out of the many poor local optima of a runoff model.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from reconstruct.calibration.sampling import latin_hypercube
from reconstruct.core.errors import InputError
from reconstruct.core.seeds import generator
from reconstruct.core.simulator import ParameterSpace
from reconstruct.core.state import State
from reconstruct.sensitivity.chains import Chains, r_hat
from reconstruct.sensitivity.settings import Sampler

#: Maps (set, parameter) to the log density of each set. NaN counts as impossible.
LogDensity = Callable[[np.ndarray], np.ndarray]

_ROUND = 20
_ANNEALING_PER_PARAMETER = 100
_MOST_DRAWS = 1000
_FEWEST_DRAWS = 100
_MODE_JUMPS = 0.05

#: Each kind of move: the share of parameters that it changes, and its length against the usual one.
_MOVES = np.array(list(product((0.1, 1 / 3, 2 / 3, 1.0), (1.0, 0.5, 0.2))))


@dataclass
class _Progress:
    """All that a run needs to go on. Points are on the unit cube."""

    points: np.ndarray
    density: np.ndarray
    heat: float
    draws: np.ndarray
    densities: np.ndarray
    stamps: np.ndarray
    travelled: np.ndarray = field(default_factory=lambda: np.zeros(len(_MOVES)))
    tried: np.ndarray = field(default_factory=lambda: np.ones(len(_MOVES)))
    generation: int = 0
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
        return np.fmax(log_density(space.from_unit(points)), -1e300)

    annealing = _ROUND * -(-_ANNEALING_PER_PARAMETER * len(space) // _ROUND)
    run = _Progress(**resume) if resume else _start(evaluate, len(space), sampler.chains, annealing, seed)
    while not run.converged and run.generation < sampler.max_generations:
        rng = generator(seed, "dream", run.generation)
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
    draws = space.from_unit(run.draws[kept].swapaxes(0, 1))
    return Chains(space.names, draws, run.densities[kept].T, run.generation, bool(run.converged))


def _start(evaluate: LogDensity, dimensions: int, chains: int, annealing: int, seed: int) -> _Progress:
    points = latin_hypercube(chains, dimensions, generator(seed, "dream", "start"))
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
        next_check=annealing + _ROUND,
    )


def _jumps(archive: np.ndarray, moves: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Draw one symmetric jump for each move. Also tell which are whole differences, made to change mode."""
    count, dimensions = len(moves), archive.shape[1]
    pairs = rng.integers(1, 4, count)
    leaps = rng.random(count) < _MODE_JUMPS
    pairs[leaps] = 1
    picked = archive[rng.integers(len(archive), size=(2, 3, count))]
    difference = ((picked[0] - picked[1]) * (np.arange(3)[:, None] < pairs)[..., None]).sum(axis=0)
    crossover, length = _MOVES[moves].T
    changed = (rng.random((count, dimensions)) < crossover[:, None]) | leaps[:, None]
    changed[np.arange(count), rng.integers(dimensions, size=count)] = True
    rate = np.where(leaps, 1.0, length * 2.38 / np.sqrt(2 * pairs * changed.sum(axis=1)))
    rate *= rng.uniform(0.95, 1.05, count)
    return changed * (rate[:, None] * difference + rng.uniform(-1e-8, 1e-8, changed.shape)), leaps


def _advance(run: _Progress, evaluate: LogDensity, annealing: int, rng: np.random.Generator) -> None:
    """Run one round of generations."""
    chains, dimensions = run.points.shape
    archive = run.draws[run.stamps >= min(0.8 * run.generation, run.stamps[-1])].reshape(-1, dimensions)
    merit = run.travelled / run.tried + 1e-30
    moves = rng.choice(len(_MOVES), _ROUND * chains, p=0.9 * merit / merit.sum() + 0.1 / len(_MOVES))
    jumps, leaps = _jumps(archive, moves, rng)
    temperature = run.heat ** max(1 - run.generation / annealing, 0)
    hurdles = -temperature * rng.standard_exponential((_ROUND, chains))
    accepted = np.empty((_ROUND, chains), bool)
    draws, densities = np.empty((_ROUND, chains, dimensions)), np.empty((_ROUND, chains))
    for i, jump in enumerate(jumps.reshape(_ROUND, chains, dimensions)):
        # Folding the cube's faces together keeps the jump symmetric; reflection would not.
        trial = (run.points + jump) % 1
        density = evaluate(trial)
        accepted[i] = density - run.density > hurdles[i]
        draws[i] = run.points = np.where(accepted[i, :, None], trial, run.points)
        densities[i] = run.density = np.where(accepted[i], density, run.density)

    spread = archive[:: 1 + len(archive) // 500].var(axis=0) + 1e-18
    distance = (jumps**2 / spread).sum(axis=1) * accepted.ravel()
    memory = 1 - _ROUND / (_ROUND + 0.2 * run.generation)
    run.travelled = memory * run.travelled + np.bincount(moves, distance * ~leaps, len(_MOVES))
    run.tried = memory * run.tried + np.bincount(moves, ~leaps, len(_MOVES)) + 1e-9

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
    stray = level < np.quantile(level, 0.75) - 3 - 2 * np.median(recent.std(axis=0))
    if stray.any():
        source = np.arange(len(stray))
        source[stray] = rng.choice(np.flatnonzero(~stray), stray.sum())
        run.points, run.density = run.points[source], run.density[source]
        run.draws, run.densities = run.draws[:, source], run.densities[:, source]
        run.settled = run.generation
