"""LH-OAT screening (van Griensven et al. 2006): change one parameter at a time, from many points."""

import numpy as np
import pandas as pd

from reconstruct.calibration.sampling import Output, in_batches, latin_hypercube
from reconstruct.core.errors import InputError
from reconstruct.core.simulator import ParameterSpace

_RESAMPLES = 1000


def run_blocks(output: Output, space: ParameterSpace, design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Run a design in the unit cube, (block, run, parameter), whose runs are compared within blocks.

    Returns the blocks whose every output is finite, and their outputs as (block, run and response).
    """
    values = in_batches(output, space.from_unit(design.reshape(-1, len(space)))).reshape(len(design), -1)
    finite = np.isfinite(values).all(axis=1)
    if finite.mean() < 0.5:
        raise InputError("most parameter sets give no finite output: narrow their ranges")
    return design[finite], values[finite].astype(float)


def lh_oat(
    output: Output, space: ParameterSpace, rng: np.random.Generator, points: int = 128, step: float = 0.05
) -> pd.DataFrame:
    """Rank parameters by their mean effect on an output M, in `points` x (parameters + 1) runs.

    An effect is abs(100 (M' - M) / (step (M' + M) / 2)). The step is a share of the parameter's
    range, not of its value as first published, which would hide any parameter that lies near zero.

    Parameters
    ----------
    output : callable
        Maps (set, parameter) to M for each set. Points at which M is not finite are left out.
    space : ParameterSpace
    rng : numpy.random.Generator
    points : int
        The size of the Latin hypercube of starting points.
    step : float
        The share of its range by which each parameter is moved.

    Returns
    -------
    DataFrame
        By parameter, the most sensitive first: ``effect``, ``rank``, and the 95% interval of each
        from resampling the points. Ties share the worst of their ranks.

    Raises
    ------
    InputError
        If most points are left out.

    Examples
    --------
    >>> from reconstruct.core.simulator import Parameter
    >>> space = ParameterSpace({name: Parameter(1, 2, 1) for name in "abc"})
    >>> lh_oat(lambda sets: sets @ [1, 0, 5], space, np.random.default_rng(0))["rank"].to_dict()
    {'c': 1, 'a': 2, 'b': 3}
    """
    start = latin_hypercube(points, len(space), rng)
    move = step * rng.choice([-1, 1], start.shape)
    move[np.abs(start + move - 0.5) > 0.5] *= -1
    design = start[:, None] + move[:, None] * np.eye(len(space) + 1, len(space), -1)
    _, values = run_blocks(output, space, design)
    base, moved = values[:, :1], values[:, 1:]
    effects = 100 * np.abs(moved - base) / (step * np.maximum(np.abs(moved) + np.abs(base), 1e-300) / 2)
    counts = rng.multinomial(len(effects), np.full(len(effects), 1 / len(effects)), _RESAMPLES)
    resampled = pd.DataFrame(counts @ effects / len(effects), columns=space.names)
    table = pd.DataFrame({"effect": effects.mean(axis=0)}, pd.Index(space.names, name="parameter"))
    table[["effect_lower", "effect_upper"]] = resampled.quantile([0.025, 0.975]).T
    table["rank"] = table["effect"].rank(ascending=False, method="max").astype(int)
    ranks = resampled.rank(axis=1, ascending=False, method="max").astype(int)
    table[["rank_lower", "rank_upper"]] = ranks.quantile([0.025, 0.975], interpolation="nearest").T
    return table.sort_values("rank", kind="stable")
