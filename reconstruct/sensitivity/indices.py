"""Sobol's indices and Morris's elementary effects: SALib's designs, run in batches."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from SALib.analyze import morris as morris_analysis
from SALib.analyze import sobol as sobol_analysis
from SALib.sample import morris as morris_design
from SALib.sample import sobol as sobol_design

from reconstruct.calibration.sampling import Output
from reconstruct.core.errors import InputError
from reconstruct.core.simulator import ParameterSpace
from reconstruct.sensitivity.screening import run_blocks

_LEVELS = 8


def sobol(
    output: Output,
    space: ParameterSpace,
    rng: np.random.Generator,
    samples: int = 1024,
    responses: Sequence[str] = ("response",),
) -> pd.DataFrame:
    """Share each response's variance among the parameters, in `samples` x (parameters + 2) runs.

    Parameters
    ----------
    output : callable
        Maps (set, parameter) to one value for each set, or to (set, response). Samples for which any
        value is not finite are left out.
    space : ParameterSpace
        Each parameter is uniform over its range, on its scale.
    rng : numpy.random.Generator
    samples : int
        The number of base samples, a power of two.
    responses : sequence of str
        The names of the columns of `output`.

    Returns
    -------
    DataFrame
        By response and parameter: ``first_order``, the share that it causes alone, and ``total``, with
        its interactions. Each has a 95% bootstrap interval, in ``_lower`` and ``_upper``. All are
        missing for a response that never varies.

    Raises
    ------
    InputError
        If `samples` is no power of two, or most of them are left out.

    Examples
    --------
    >>> from reconstruct.core.simulator import Parameter
    >>> space = ParameterSpace({name: Parameter(-1, 1, 0) for name in "ab"})
    >>> indices = sobol(lambda sets: sets @ [1, 3], space, np.random.default_rng(0))
    >>> indices.loc["response", "total"].round(2).to_dict()
    {'a': 0.1, 'b': 0.9}
    """
    if samples < 2 or samples.bit_count() != 1:
        raise InputError(f"Sobol's sequence needs a power of two, such as 512 or 1024, not {samples} samples")
    problem, seed = _unit_cube(space), int(rng.integers(1, 2**31))
    design = sobol_design.sample(problem, samples, calc_second_order=False, seed=seed)
    _, values = run_blocks(output, space, design.reshape(samples, -1, len(space)))
    tables = {}
    for response, column in zip(responses, values.reshape(-1, len(responses)).T, strict=True):
        indices = dict.fromkeys(["S1", "S1_conf", "ST", "ST_conf"], np.nan)
        if np.ptp(column):
            indices = sobol_analysis.analyze(problem, column, calc_second_order=False, seed=seed)
        columns = _with_interval("first_order", indices["S1"], indices["S1_conf"])
        columns |= _with_interval("total", indices["ST"], indices["ST_conf"])
        tables[response] = pd.DataFrame(columns, space.names)
    return pd.concat(tables, names=["response", "parameter"])


def morris(
    output: Output,
    space: ParameterSpace,
    rng: np.random.Generator,
    trajectories: int = 128,
    responses: Sequence[str] = ("response",),
) -> pd.DataFrame:
    """Measure each parameter's elementary effects, in `trajectories` x (parameters + 1) runs.

    An effect is the change of a response over a step of 4/7 of the range, scaled to the whole range.

    Parameters
    ----------
    output, space, rng, responses
        As for `sobol`.
    trajectories : int
        The number of paths through a grid of eight levels. Each moves every parameter once.

    Returns
    -------
    DataFrame
        By response and parameter, in the response's unit: the mean absolute effect ``mu_star`` with its
        95% bootstrap interval, the mean effect ``mu``, and ``sigma``, the effects' standard deviation,
        which is large where the response is not linear or parameters interact.

    Raises
    ------
    InputError
        If most trajectories are left out.

    Examples
    --------
    >>> from reconstruct.core.simulator import Parameter
    >>> space = ParameterSpace({name: Parameter(0, 2, 0) for name in "ab"})
    >>> effects = morris(lambda sets: sets @ [1, -3], space, np.random.default_rng(0), 8)
    >>> effects.loc["response", "mu"].round(6).to_dict()
    {'a': 2.0, 'b': -6.0}
    """
    problem, seed = _unit_cube(space), int(rng.integers(1, 2**31))
    design = morris_design.sample(problem, trajectories, _LEVELS, seed=seed)
    design, values = run_blocks(output, space, design.reshape(trajectories, -1, len(space)))
    points, tables = design.reshape(-1, len(space)), {}
    for response, column in zip(responses, values.reshape(-1, len(responses)).T, strict=True):
        effects = morris_analysis.analyze(problem, points, column, num_levels=_LEVELS, seed=seed)
        columns = _with_interval("mu_star", effects["mu_star"], effects["mu_star_conf"])
        columns |= {"mu": effects["mu"], "sigma": effects["sigma"]}
        tables[response] = pd.DataFrame(columns, space.names)
    return pd.concat(tables, names=["response", "parameter"])


def _unit_cube(space: ParameterSpace) -> dict[str, Any]:
    return {"num_vars": len(space), "names": space.names, "bounds": [[0.0, 1.0]] * len(space)}


def _with_interval(name: str, estimate: Any, half_width: Any) -> dict[str, Any]:
    return {name: estimate, f"{name}_lower": estimate - half_width, f"{name}_upper": estimate + half_width}
