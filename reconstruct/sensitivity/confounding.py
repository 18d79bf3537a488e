"""Finding parameters that cannot be told apart, from what they do to flow or from their posterior."""

import numpy as np
import pandas as pd

from reconstruct.calibration.sampling import in_batches
from reconstruct.core.periods import Observations
from reconstruct.core.simulator import ParameterSpace, Simulator

#: A parameter is confounded with others that explain this share of its sum of squares.
CONFOUNDED_R2 = 0.95

#: Shares of a parameter's range. Longer steps bend, and shorter ones magnify a simulator's jumps. At a
#: bound, a smooth transition may become such a jump.
_STEP, _MARGIN = 0.01, 0.05


def flow_effects(simulator: Simulator, observed: Observations, base: np.ndarray) -> pd.DataFrame:
    """Return how a small change of each parameter, near the set `base`, moves the square root of flow.

    The table has a row for each observed period, and a column for each parameter.
    """
    space, observed = simulator.space, observed.on_axis(simulator.time)
    steps = _STEP * np.eye(len(space))
    sets = space.from_unit(np.clip(space.to_unit(base), _MARGIN, 1 - _MARGIN) + np.vstack([steps, -steps]))
    flows = observed.means_of(in_batches(simulator, sets), simulator.time).astype(float)
    raised, lowered = np.split(np.sqrt(np.maximum(flows, 0)), 2)
    return pd.DataFrame(np.nan_to_num(raised - lowered).T, columns=space.names)


def confounded(columns: pd.DataFrame) -> dict[str, list[str]]:
    """Find the parameters whose column is, almost wholly, a weighted sum of earlier ones.

    Parameters
    ----------
    columns : DataFrame
        One for each parameter, the most important first: its effect on flow at each time, or its
        posterior draws less their mean. A column of zeros is confounded with nothing.

    Returns
    -------
    dict
        For each such parameter, the few earlier ones that explain 95% of its sum of squares. None of
        those is itself a key.

    Examples
    --------
    >>> confounded(pd.DataFrame({"a": [1, 0, 0], "b": [0, 1, 1], "c": [-2, 0, 0], "d": [0, 1, 0]}))
    {'c': ['a']}
    """
    # The triangle of a QR decomposition gives the same regressions as the columns, from far fewer rows.
    columns = pd.DataFrame(np.linalg.qr(columns.to_numpy(float), mode="r"), columns=columns.columns)
    distinct: list[str] = []
    partners = {}
    for name in columns:
        if explaining := _explaining(columns, name, distinct):
            partners[name] = explaining
        else:
            distinct.append(name)
    return partners


def _explaining(columns: pd.DataFrame, name: str, candidates: list[str]) -> list[str]:
    """Return those of the candidates that are needed to explain a column, or none if all of them cannot."""

    def left(by: list[str]) -> float:
        column, predictors = columns[name].to_numpy(), columns[by].to_numpy()
        return float(((column - predictors @ np.linalg.lstsq(predictors, column)[0]) ** 2).sum())

    limit, chosen = (1 - CONFOUNDED_R2) * left([]), list(candidates)
    if left(chosen) >= limit:
        return []
    while True:
        fewer = min(([kept for kept in chosen if kept != dropped] for dropped in chosen), key=left)
        if left(fewer) >= limit:
            return chosen
        chosen = fewer


def posterior_ranges(
    space: ParameterSpace, draws: np.ndarray, base: np.ndarray, order: list[str]
) -> tuple[dict[str, tuple[float, float]], dict[str, list[str]]]:
    """Return the 95% ranges of the parameters that a posterior tells apart, in `order`, and the others.

    The others come as from `confounded`. A parameter may range widely only because its partners make up
    for it, so its range is the one that remains while they stay as in the set `base`.
    """
    unit = pd.DataFrame(space.to_unit(draws), columns=space.names)
    deviations, held = unit - unit.mean(), pd.Series(space.to_unit(base), space.names) - unit.mean()
    partners = confounded(deviations[order])
    groups = [{name, *others} for name, others in partners.items()]
    for name in space.names:
        mates = sorted({mate for group in groups if name in group for mate in group} - {name})
        slopes = np.linalg.lstsq(deviations[mates], deviations[name])[0]
        unit[name] -= (deviations[mates] - held[mates]).to_numpy() @ slopes
    ends = space.from_unit(np.quantile(unit, [0.025, 0.975], axis=0).clip(0, 1))
    return {name: tuple(ends[:, space.names.index(name)]) for name in order if name not in partners}, partners
