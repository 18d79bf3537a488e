"""Ranking candidates, such as models or forcing products, on several scores at once."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
import pandas as pd

from reconstruct.core.errors import InputError

#: Whether a score is better high, low, near zero or near one.
Goal = Literal["high", "low", "zero", "one"]

GOALS: dict[str, Goal] = {
    **dict.fromkeys(("nse", "kge", "r2", "correlation", "s_test"), "high"),
    **dict.fromkeys(("climatology_skill", "anomaly_correlation", "interval_skill"), "high"),
    **dict.fromkeys(("rsr", "rmse", "mae", "interval_score"), "low"),
    **dict.fromkeys(("pbias", "high_flow_bias", "low_flow_bias"), "zero"),
}


def _losses(table: pd.DataFrame, goals: Mapping[str, Goal] | None) -> pd.DataFrame:
    """Turn each column so that lower is better."""
    known = {**GOALS, **(goals or {})}
    if unknown := [name for name in table if name not in known]:
        raise InputError(f"cannot tell which way {unknown} are better: name each in `goals`")
    losses = {}
    for name, column in table.astype(float).items():
        turned = {"high": -column, "low": column, "zero": column.abs(), "one": (column - 1).abs()}
        losses[name] = turned[known[str(name)]]
    return pd.DataFrame(losses)


def rating_index(table: pd.DataFrame, *, goals: Mapping[str, Goal] | None = None) -> pd.Series:
    """Return the comprehensive rating index, 1 - sum(rank) / (candidates x scores). Higher wins.

    Ties share the best of their ranks, and a missing score ranks last.

    Parameters
    ----------
    table : pandas.DataFrame
        A row for each candidate and a column for each score.
    goals : dict, optional
        Whether each score that `GOALS` lacks is better "high", "low", near "zero" or near "one".

    Returns
    -------
    pandas.Series
        By candidate.

    Examples
    --------
    >>> rating_index(pd.DataFrame({"nse": [0.9, 0.5], "pbias": [-3, 8]}, index=["a", "b"])).to_dict()
    {'a': 0.5, 'b': 0.0}
    """
    ranks = _losses(table, goals).rank(method="min", na_option="bottom")
    return (1 - ranks.mean(axis=1) / len(table)).rename("rating_index")


def efficiency_distance(nse: pd.Series, pbias: pd.Series) -> pd.Series:
    """Return how far each candidate is from a perfect simulation, from 0 to 1. Lower wins.

    The loss is L = 1 - NSE + 5 |ln(1 + B)|^2.5, where B is the relative error of the volume (Viney et al.
    2009). It is given as L / (1 + L), so that one hopeless basin cannot decide a mean. No candidate's
    distance depends on the others. A missing score gives 1.

    Parameters
    ----------
    nse, pbias : pandas.Series
        By candidate. PBIAS is in percent, and positive for too little flow.

    Returns
    -------
    pandas.Series
        By candidate.

    Examples
    --------
    >>> efficiency_distance(pd.Series([0.75, 0.75, 0.75, 0.5]), pd.Series([0, 5, 30, 0])).round(3).tolist()
    [0.2, 0.202, 0.386, 0.333]
    """
    with np.errstate(divide="ignore"):
        loss = 1 - nse + 5 * np.log(1 - pbias / 100).abs() ** 2.5
    return (1 - 1 / (1 + loss)).fillna(1.0).rename("distance")


def compromise_distance(
    table: pd.DataFrame, *, p: float = 1, goals: Mapping[str, Goal] | None = None
) -> pd.Series:
    """Return each candidate's L_p distance from the best value of every score. Lower wins.

    Each score is first scaled from 0 for the best candidate to 1 for the worst, so that its unit
    has no say. A missing score counts as the worst.

    Parameters
    ----------
    table : pandas.DataFrame
        A row for each candidate and a column for each score.
    p : float
        The norm: 1 adds the distances, and a larger one stresses the worst.
    goals : dict, optional
        Whether each score that `GOALS` lacks is better "high", "low", near "zero" or near "one".

    Returns
    -------
    pandas.Series
        By candidate.

    Examples
    --------
    >>> table = pd.DataFrame({"nse": [0.9, 0.5, 0.7], "pbias": [-3, 1, 5]})
    >>> compromise_distance(table).round(3).tolist()
    [0.5, 1.0, 1.5]
    """
    losses = _losses(table, goals)
    span = losses.max() - losses.min()
    scaled = ((losses - losses.min()) / span.where(span > 0, 1.0)).fillna(1.0)
    return ((scaled**p).sum(axis=1) ** (1 / p)).rename("distance")
