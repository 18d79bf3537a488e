"""Three-level full factorial analysis: how parameters shape a response, alone and in pairs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from reconstruct.calibration.sampling import Output, in_batches
from reconstruct.core.errors import InputError
from reconstruct.core.settings import suggestion
from reconstruct.core.simulator import ParameterSpace


@dataclass(frozen=True, eq=False)
class Factorial:
    """A three-level factorial design and its analysis of variance.

    Attributes
    ----------
    runs : DataFrame
        The responses, indexed by each factor's value.
    terms : DataFrame
        By response and term, ``sum_of_squares`` and its ``share`` of the total. For one factor,
        ``effect`` is the high level's mean minus the low one's, and ``curvature`` is the middle
        level's mean minus their average. For a pair, ``effect`` is half the change in one's effect
        across the other's range. The term "higher order" holds the rest.
    """

    runs: pd.DataFrame
    terms: pd.DataFrame


def check_factors(names: Sequence[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"{name!r} is not a sampled parameter: {suggestion(name, known)}")


def factorial(
    output: Output,
    space: ParameterSpace,
    base: np.ndarray,
    ranges: Mapping[str, tuple[float, float]],
    responses: Sequence[str] = ("response",),
) -> Factorial:
    """Run a three-level full factorial design, and share each response's variance among the factors.

    Parameters
    ----------
    output : callable
        Maps (set, parameter) to one value for each set, or to (set, response).
    space : ParameterSpace
    base : ndarray, (parameter,)
        The values of the parameters that are not factors.
    ranges : mapping
        Each factor's low and high level. The third lies midway, on the parameter's scale.
    responses : sequence of str
        The names of the columns of `output`.

    Returns
    -------
    Factorial
        From 3 ** len(ranges) runs.

    Raises
    ------
    InputError
        If a factor is not in `space`.

    Examples
    --------
    >>> from reconstruct.core.simulator import Parameter
    >>> space = ParameterSpace({name: Parameter(-1, 1, 0) for name in "ab"})
    >>> design = factorial(lambda sets: sets @ [1, 3], space, space.default, {"a": (-1, 1), "b": (-1, 1)})
    >>> design.terms.loc["response", "share"].round(6).to_dict()
    {'a': 0.1, 'b': 0.9, 'a x b': 0.0}
    """
    check_factors(list(ranges), space.names)
    levels = [
        (np.geomspace if space.parameters[name].log else np.linspace)(low, high, 3)
        for name, (low, high) in ranges.items()
    ]
    design = pd.MultiIndex.from_product(levels, names=list(ranges))
    sets = space.varied(base, list(ranges), design.to_frame().to_numpy())
    runs = pd.DataFrame(in_batches(output, sets).astype(float), design, list(responses))
    terms = {name: _terms(runs[name].to_numpy().reshape((3,) * len(ranges)), list(ranges)) for name in runs}
    return Factorial(runs, pd.concat(terms, names=["response", "term"]))


def _terms(values: np.ndarray, names: list[str]) -> pd.DataFrame:
    rest = values - values.mean()
    total, rows = (rest**2).sum(), {}
    for order in (1, 2):
        for axes in combinations(range(len(names)), order):
            part = rest.mean(axis=tuple(set(range(len(names))) - set(axes)), keepdims=True)
            rest, means = rest - part, part.squeeze()
            row = {"sum_of_squares": (part**2).mean() * values.size}
            if order == 1:
                row |= {"effect": means[2] - means[0], "curvature": means[1] - (means[0] + means[2]) / 2}
            else:
                row["effect"] = (means[2, 2] - means[2, 0] - means[0, 2] + means[0, 0]) / 2
            rows[" x ".join(names[axis] for axis in axes)] = row
    if len(names) > 2:
        rows["higher order"] = {"sum_of_squares": (rest**2).sum()}
    table = pd.DataFrame.from_dict(rows, orient="index")
    return table.assign(share=table["sum_of_squares"] / total if total else np.nan)
