"""DREAM: differential evolution adaptive Metropolis (Vrugt 2016).

Jumps are differences between earlier states, as in DREAM(ZS). No chain then waits for another, so
a generation is one batch for the simulator, and a round of jumps is drawn at once. A runoff
model has many local optima, and R-hat cannot tell when every chain has missed the highest. So the
first generations are annealed, and are followed by a few independent searches for higher peaks.

HBV's posterior has several modes and presses against bounds, so:

- chains move on normal scores of the prior, which have no bounds;
- every other generation moves by a Gaussian mixture fitted to earlier states;
- the first 100 generations for each parameter are annealed, and six optimisations then follow;
- a chain stuck far below the best is moved, and all earlier draws are discarded.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import ndtr, ndtri

from reconstruct.calibration.evolution import differential_evolution
from reconstruct.calibration.sampling import Output, latin_hypercube
from reconstruct.core.errors import InputError
from reconstruct.core.seeds import generator
from reconstruct.core.simulator import ParameterSpace
from reconstruct.sensitivity.chains import Chains, r_hat
from reconstruct.sensitivity.jumps import CROSSOVERS, REFRESHMENTS, Mixture, differences
from reconstruct.sensitivity.settings import Sampler

_ROUND = 20
_ANNEALING_PER_PARAMETER = 100
_SEARCHES = 6
_SEARCH_RUNS_PER_SQUARED_PARAMETER = 40
_MOST_DRAWS = 600
_FEWEST_DRAWS = 100
_MOVES = len(CROSSOVERS) + len(REFRESHMENTS)


@dataclass
class DreamState:
    """The checkpoint of a DREAM run. Points are normal scores of the prior, so they have no bounds.

    Attributes
    ----------
    points, density
        Each chain's present state, (chain, parameter), and its log density.
    start_temperature
        What log densities are divided by as annealing starts.
    draws, densities, drawn_at
        The archive, (draw, chain, parameter) and (draw, chain), and the generation of each draw.
    settled_at
        The generation at which annealing ends, or at which a stray chain was last moved.
    next_check, next_fit
        The generations at which R-hat is next tested, and `mixture` next fitted.
    travelled, tried
        For each kind of move, how far it has lately carried the chains, and how often it was tried.
    searches
        How many of the searches for higher peaks are done.
    thinning
        The archive keeps one generation in this many.
    """

    points: np.ndarray
    density: np.ndarray
    start_temperature: float
    draws: np.ndarray
    densities: np.ndarray
    drawn_at: np.ndarray
    settled_at: int
    next_check: int
    travelled: np.ndarray = field(default_factory=lambda: np.zeros(_MOVES))
    tried: np.ndarray = field(default_factory=lambda: np.ones(_MOVES))
    mixture: Mixture | None = None
    generation: int = 0
    next_fit: int = 0
    searches: int = 0
    thinning: int = 1
    converged: bool = False

    def kept(self) -> np.ndarray:
        """Mark the draws of the run's second half that follow the last move of a stray chain."""
        return self.drawn_at > max(self.settled_at, self.generation // 2)


def dream(
    log_density: Output,
    space: ParameterSpace,
    seed: int = 0,
    sampler: Sampler | None = None,
    *,
    resume: DreamState | None = None,
    checkpoint: Callable[[DreamState], None] | None = None,
) -> Chains:
    """Sample a density under a prior that is uniform between the bounds, on each parameter's scale.

    Parameters
    ----------
    log_density : callable
        Maps (set, parameter) to the log density of each set, such as a `Likelihood`. NaN is impossible.
    space : ParameterSpace
    seed : int
    sampler : Sampler, optional
        The number of chains, and when to stop.
    resume : DreamState, optional
        A checkpoint, from which the run goes on to the very draws that it would have made unbroken.
    checkpoint : callable, optional
        Is given the run's state after every round of generations.

    Returns
    -------
    Chains
        They are a posterior only if `Chains.converged`.

    Raises
    ------
    InputError
        If every starting set is impossible.

    Examples
    --------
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
    run = replace(resume) if resume else _start(evaluate, len(space), sampler.chains, annealing, seed)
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
            checkpoint(replace(run))
    kept = run.kept() if run.converged else run.drawn_at >= run.generation // 2
    draws = space.from_unit(ndtr(run.draws[kept].swapaxes(0, 1)))
    return Chains(space.names, draws, run.densities[kept].T, run.generation, run.converged)


def _start(evaluate: Output, dimensions: int, chains: int, annealing: int, seed: int) -> DreamState:
    points = ndtri(latin_hypercube(chains, dimensions, generator(seed, "dream", "start")))
    density = evaluate(points)
    possible = density[density > -1e300]
    if not len(possible):
        raise InputError("no starting parameter set has a likelihood: check the ranges and the forcing")
    temperature = max(float(possible.max() - np.median(possible)) / dimensions, 1.0)
    drawn_at, first_check = np.zeros(1, int), int(1.3 * annealing)
    return DreamState(
        points, density, temperature, points[None], density[None], drawn_at, annealing, first_check
    )


def _search(run: DreamState, log_density: Output, space: ParameterSpace, rng: np.random.Generator) -> None:
    """Look for a narrow peak that annealing passed by, and move the worst chain there if it is higher."""
    runs = max(_SEARCH_RUNS_PER_SQUARED_PARAMETER * len(space) ** 2, 64)
    sets, costs = differential_evolution(lambda sets: -log_density(sets), space, rng, runs)
    run.searches += 1
    if -costs[0] > run.density.max():
        worst = np.arange(len(run.density)) == run.density.argmin()
        peak = ndtri(np.clip(space.to_unit(sets[0]), 1e-9, 1 - 1e-9))
        run.points = np.where(worst[:, None], peak, run.points)
        run.density = np.where(worst, -costs[0], run.density)


def _advance(run: DreamState, evaluate: Output, annealing: int, rng: np.random.Generator) -> None:
    """Run one round of generations."""
    chains, dimensions = run.points.shape
    since = (0.8 if run.generation < annealing else 0.5) * run.generation
    archive = run.draws[run.drawn_at >= min(since, run.drawn_at[-1])].reshape(-1, dimensions)
    if run.mixture is None or run.generation >= run.next_fit:
        run.mixture, run.next_fit = Mixture.fit(archive, rng), int(1.1 * run.generation) + 2 * _ROUND
    merits = np.split(run.travelled / run.tried + 1e-30, [len(CROSSOVERS)])
    crossed, refreshed = (
        rng.choice(len(merit), (_ROUND // 2, chains), p=0.8 * merit / merit.sum() + 0.2 / len(merit))
        for merit in merits
    )
    jumps = differences(archive, CROSSOVERS[crossed.ravel()], rng).reshape(-1, chains, dimensions)
    temperature = run.start_temperature ** max(1 - run.generation / annealing, 0)
    hurdles = -rng.standard_exponential((_ROUND, chains))
    start = run.points
    draws, densities = np.empty((_ROUND, chains, dimensions)), np.empty((_ROUND, chains))
    for i in range(_ROUND):
        if i % 2:
            trial, ratio = run.mixture.propose(run.points, REFRESHMENTS[refreshed[i // 2]], rng)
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

    drawn_at = np.r_[run.drawn_at, run.generation + 1 + np.arange(_ROUND)]
    run.generation += _ROUND
    if run.generation > 2 * _MOST_DRAWS * run.thinning:
        run.thinning *= 2
    keep = (drawn_at % run.thinning == 0) & (drawn_at >= run.generation // 2)
    run.drawn_at = drawn_at[keep]
    run.draws = np.concatenate([run.draws, draws])[keep]
    run.densities = np.concatenate([run.densities, densities])[keep]


def _replace_strays(run: DreamState, rng: np.random.Generator) -> None:
    """Move chains that are stuck far below the others on to those. The draws up to now are then void."""
    recent = run.densities[run.drawn_at > 0.9 * run.generation]
    level = recent.mean(axis=0)
    stray = level < level.max() - 5 - 3 * np.median(recent.std(axis=0))
    if stray.any():
        source = np.arange(len(stray))
        source[stray] = rng.choice(np.flatnonzero(~stray), stray.sum())
        run.points, run.density = run.points[source], run.density[source]
        run.draws, run.densities = run.draws[:, source], run.densities[:, source]
        run.settled_at = run.generation
