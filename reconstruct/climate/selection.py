"""Ranking climate models three ways, and choosing among the three best sets."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reconstruct.climate.merging import by_month, on_one_step, regressor, scaled
from reconstruct.climate.settings import Matching
from reconstruct.core.display import displayed
from reconstruct.core.errors import InputError
from reconstruct.core.seeds import generator
from reconstruct.evaluation.climatology import month_of
from reconstruct.evaluation.metrics import correlation, mae, rmse
from reconstruct.evaluation.ranking import compromise_distance

METHODS = ("taylor", "random_forest", "gradient_boosting")
#: The name under which precipitation and temperature are ranked together.
OVERALL = "all"

_RANKED = ("pr", "tas", "tasmin", "tasmax")
_LEVELS = (np.arange(20) + 0.5) / 20


@displayed("climate_ranking")
@dataclass(frozen=True)
class Ranking:
    """How climate models compare with observations.

    Attributes
    ----------
    ranks : pandas.DataFrame
        ``variable``, ``method``, ``climate_model``, ``score`` and ``rank``, from 1 for the best. Taylor's
        rows also have ``correlation``, ``std_ratio`` and ``bias``. The variable "all" goes by the mean rank
        for precipitation and temperature.
    sets : pandas.DataFrame
        Each method's best models, with their scores on validation years and the ``distance`` of compromise
        programming. The lowest wins.
    """

    ranks: pd.DataFrame
    sets: pd.DataFrame

    def best(self, method: str, keep: int, variable: str = OVERALL) -> list[str]:
        """Name the best models, best first.

        Parameters
        ----------
        method
            "taylor", "random_forest" or "gradient_boosting"; or "compromise", for the one that it prefers.
        keep
            How many to name.
        variable
            A ranked variable, or "all" for precipitation and temperature together.

        Returns
        -------
        list of str
        """
        if method == "compromise":
            sets = self.sets[self.sets["variable"] == variable]
            method = sets["method"].iloc[sets["distance"].argmin()]
        rows = self.ranks[(self.ranks["variable"] == variable) & (self.ranks["method"] == method)]
        return rows["climate_model"].head(keep).tolist()

    def table(self, left_out: Mapping[str, str]) -> pd.DataFrame:
        """Return `ranks` with the models that were left out, which share the last rank.

        Parameters
        ----------
        left_out
            The reason for each such model, which goes into a column ``left_out``.

        Returns
        -------
        pandas.DataFrame
        """
        last = (self.ranks.groupby(["variable", "method"], sort=False).size() + 1).reset_index(name="rank")
        reasons = pd.DataFrame(left_out.items(), columns=["climate_model", "left_out"])
        unranked = last.merge(reasons, how="cross")
        return pd.concat([self.ranks, unranked], ignore_index=True) if left_out else self.ranks


def monthly_quantiles(monthly: pd.DataFrame | pd.Series) -> np.ndarray:
    """Describe a climate by 20 quantiles of each calendar month, whatever the order of its years."""
    months, values = month_of(monthly.index), monthly.to_numpy()
    return np.concatenate([np.quantile(values[months == month], _LEVELS, axis=0) for month in range(12)])


def taylor_statistics(sims: pd.DataFrame, obs: np.ndarray) -> pd.DataFrame:
    """Compare each column with the observations.

    ``score`` is Taylor's (2001) skill, 2 (1 + r) / (s + 1/s)^2, for correlation r and ratio of standard
    deviations s. It is 1 for a perfect match, and blind to bias, which adjustment removes.

    >>> obs = np.array([1.0, 2.0, 4.0])
    >>> taylor_statistics(pd.DataFrame({"double": 2 * obs}), obs).round(2).loc["double"].tolist()
    [0.64, 1.0, 2.0, 2.33]
    """
    r, ratio = np.nan_to_num(correlation(sims.to_numpy().T, obs)), sims.std(ddof=0) / (obs.std() + 1e-30)
    skill = 2 * (1 + r) * ratio**2 / (ratio**2 + 1) ** 2
    bias = sims.mean() - obs.mean()
    return pd.DataFrame({"score": skill, "correlation": r, "std_ratio": ratio, "bias": bias})


class _Comparison:
    """One variable's models and observations, with every third observed year kept for validation."""

    def __init__(self, obs: pd.Series, sims: pd.DataFrame, matching: Matching, seed: int) -> None:
        self._by_date, self._seed, self._name = matching == "dates", seed, str(obs.name)
        held = (obs.index.year - obs.index.year[0]) % 3 == 2
        if self._by_date:
            sims = sims.apply(lambda sim: scaled(sim.mask(held), obs[~held], [sim])[0])
            self._sims, self._held_sims = sims[~held], sims[held]
            self._obs, self._held_obs = obs[~held].to_numpy(), obs[held].to_numpy()
        else:
            self._sims = self._held_sims = pd.DataFrame(monthly_quantiles(sims), columns=sims.columns)
            self._obs, self._held_obs = monthly_quantiles(obs[~held]), monthly_quantiles(obs[held])

    def _fitted(self, kind: str, models: list[str]) -> Any:
        rng = generator(self._seed, "climate models", self._name, kind)
        return regressor(kind, rng).fit(self._sims[models].to_numpy(), self._obs)

    def scores(self, method: str) -> pd.DataFrame:
        models = list(self._sims)
        if method != "taylor":
            return pd.DataFrame({"score": self._fitted(method, models).feature_importances_}, models)
        statistics = taylor_statistics(self._sims, self._obs)
        return statistics.assign(score=statistics["correlation"]) if self._by_date else statistics

    def validate(self, models: list[str]) -> dict[str, float]:
        obs, sims = self._held_obs, self._held_sims[sorted(models)].to_numpy()
        sim = self._fitted("random_forest", sorted(models)).predict(sims) if self._by_date else sims.mean(1)
        scores = {metric.__name__: metric(sim, obs) for metric in (rmse, mae, correlation)}
        return scores | {"std_ratio": sim.std() / (obs.std() + 1e-30)}


def rank_models(
    observed: pd.DataFrame,
    modelled: Mapping[str, pd.DataFrame],
    *,
    keep: int = 3,
    matching: Matching = "distributions",
    seed: int = 0,
) -> Ranking:
    """Rank climate models by Taylor's skill and by their importance to a forest and to boosted trees.

    Parameters
    ----------
    observed, modelled
        Daily or monthly weather over the same whole years, at least three, with columns among ``pr``,
        ``tas``, ``tasmin`` and ``tasmax``: observed, and by model. A model is ranked for those that it has.
    keep
        The size of each method's set.
    matching
        "distributions" compares each calendar month's quantiles. "dates" pairs equal dates after linear
        scaling, and ranks Taylor's statistics by correlation; it rewards a chance likeness of the years.
    seed
        Seeds the forest and the boosted trees.

    Returns
    -------
    Ranking
        Its ``ranks`` and ``sets`` are tables, and its ``best`` names the models that a method would keep.

    Raises
    ------
    InputError
        If the tables cover different dates, or fewer than three years.
    """
    models = sorted(modelled)
    tables = [observed, *(modelled[model] for model in models)]
    observed, *others = on_one_step(tables) if matching == "dates" else map(by_month, tables)
    if observed.index.year.nunique() < 3 or not all(table.index.equals(observed.index) for table in others):
        raise InputError("ranking needs the same years, three or more, of the observations and every model")
    comparisons = {}
    ranks: dict[tuple[str, str], pd.DataFrame] = {}
    for name in filter(observed.__contains__, _RANKED):
        if sims := {model: table[name] for model, table in zip(models, others, strict=True) if name in table}:
            comparisons[name] = _Comparison(observed[name], pd.DataFrame(sims), matching, seed)
            ranks |= {(name, method): _ordered(comparisons[name].scores(method)) for method in METHODS}
    main = [name for name in ("pr", "tas") if name in comparisons] or list(comparisons)
    for method in METHODS:
        mean = pd.concat([ranks[name, method]["rank"] for name in main], axis=1).mean(axis=1, skipna=False)
        score = 1 - (mean.dropna().sort_index() - 1) / len(models)
        ranks[OVERALL, method] = _ordered(score.to_frame("score"))
    sets = {}
    for name in (*comparisons, OVERALL):
        best = pd.Series({method: ranks[name, method].index[:keep].tolist() for method in METHODS})
        judges = [comparisons[variable] for variable in (main if name == OVERALL else [name])]
        scores = [pd.DataFrame(map(judge.validate, best), best.index) for judge in judges]
        distance = sum(compromise_distance(table, goals={"std_ratio": "one"}) for table in scores)
        table = pd.DataFrame({"climate_models": best.str.join(", "), "distance": distance})
        sets[name] = table if name == OVERALL else table.join(scores[0])
    return Ranking(
        pd.concat(ranks, names=["variable", "method", "climate_model"]).reset_index(),
        pd.concat(sets, names=["variable", "method"]).reset_index(),
    )


def _ordered(scores: pd.DataFrame) -> pd.DataFrame:
    ordered = scores.sort_values("score", ascending=False, kind="stable")
    ordered.insert(0, "rank", np.arange(1, len(ordered) + 1))
    return ordered
