"""The tables of a comparison of models: scores, flow-duration curves, series and the ranking."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.core.periods import DAY, Observations, Split
from reconstruct.evaluation.ranking import compromise_distance, efficiency_distance
from reconstruct.postprocess.skill import PairedFlow, paired_flows

Ranking = Literal["efficiency", "compromise"]

SCORES = ["nse", "kge", "r2", "pbias", "rsr"]
OBSERVED = "observed"
#: The columns of a basin's series that are no model's.
SERIES_COLUMNS = ("period", "date", "last_day", OBSERVED)

_COMPROMISE_CRITERIA = ["r2", "nse", "pbias", "rsr"]
_EXCEEDED_PERCENT = np.r_[0.1, 0.2, 0.5, 1:100, 99.5, 99.8, 99.9]
#: A year's peak, low flow and error count if the gauge ran for this many of its days.
_WHOLE_YEAR = 300
#: What the tables call each of a prediction's series, in each period of the split.
_PERIODS = {("runoff", "train"): "train", ("held_out", "train"): "validation", ("runoff", "test"): "test"}


@dataclass(frozen=True, eq=False)
class ModelTables:
    """Rows of a comparison's tables. `errors` holds the mean squared error of each validation year."""

    scores: pd.DataFrame
    durations: pd.DataFrame
    errors: pd.DataFrame


@dataclass(frozen=True, eq=False)
class ScoredModel:
    """One model in one basin: its rows, and by period the flows that were scored."""

    label: str
    tables: ModelTables
    pairs: dict[str, PairedFlow]


def score_model(
    basin: str, label: str, prediction: xr.Dataset, observed: Observations, split: Split
) -> ScoredModel:
    """Score a prediction's ``runoff`` and ``held_out``, which are in the unit of the observations."""
    flows = {name: prediction[name] for name in ("runoff", "held_out")}
    pairs = {
        _PERIODS[pair.series, pair.period]: pair
        for pair in paired_flows(flows, observed, split)
        if (pair.series, pair.period) in _PERIODS
    }
    scores, durations, errors = [], [], pd.DataFrame(columns=["year", "error"], dtype=float)
    for period, pair in pairs.items():
        row, skill, years = {"basin": basin, "model": label, "period": period}, pair.scores(), _years(pair)
        scores.append(row | {name: skill[name] for name in SCORES} | dict(years.drop(columns="error").mean()))
        sim, obs = np.nanpercentile([pair.sim, pair.obs.value], 100 - _EXCEEDED_PERCENT, axis=1).T
        curve = pd.DataFrame(row | {"exceeded_percent": _EXCEEDED_PERCENT, "discharge": sim})
        durations += [curve.assign(model=OBSERVED, discharge=obs), curve]
        if period == "validation":
            errors = years["error"].reset_index()
    tables = ModelTables(pd.DataFrame(scores), pd.concat(durations), errors.assign(basin=basin, model=label))
    kept = {period: replace(pair, climate=Observations.none()) for period, pair in pairs.items()}
    return ScoredModel(label, tables, kept)


def _years(pair: PairedFlow) -> pd.DataFrame:
    """Give each whole year's peak and low flows of the model and of the gauge, and its squared error."""
    sim, obs = pair.sim.astype(float), pair.obs.value
    flows = pd.DataFrame({"sim": sim, "obs": obs, "error": (sim - obs) ** 2, "days": pair.obs.days})
    years = flows.groupby(pd.Index(pair.obs.years, name="year"))
    table = years.agg(
        peak_flow=("sim", "max"),
        observed_peak_flow=("obs", "max"),
        low_flow=("sim", "min"),
        observed_low_flow=("obs", "min"),
        error=("error", "mean"),
    )
    return table[years["days"].sum() >= _WHOLE_YEAR]


def joined_tables(parts: Iterable[ModelTables]) -> ModelTables:
    """Join the rows of several models and basins. The gauges' curves come first, and once each."""
    parts = list(parts)
    curves = pd.concat(part.durations for part in parts)
    curves = curves.drop_duplicates(["basin", "model", "period", "exceeded_percent"])
    curves = curves.sort_values("model", key=lambda name: name != OBSERVED, kind="stable", ignore_index=True)
    scores = pd.concat((part.scores for part in parts), ignore_index=True)
    return ModelTables(scores, curves, pd.concat(part.errors for part in parts))


def series_table(models: Sequence[ScoredModel]) -> pd.DataFrame:
    """Put one basin's observations beside each model's means over the same days, period after period."""
    periods = []
    for period in _PERIODS.values():
        pairs = {model.label: model.pairs[period] for model in models if period in model.pairs}
        if pairs:
            obs = next(iter(pairs.values())).obs
            columns = dict(zip(SERIES_COLUMNS, (period, obs.start, obs.end - DAY, obs.value), strict=True))
            periods.append(pd.DataFrame(columns | {label: pair.sim for label, pair in pairs.items()}))
    return pd.concat(periods, ignore_index=True)


def rank_table(tables: ModelTables, method: Ranking) -> pd.DataFrame:
    """Rank on validation years alone, so that the test years can still judge the winner."""
    scores = tables.scores
    scores = scores[scores.groupby("basin")["model"].transform("nunique") == scores["model"].nunique()]
    validation = scores[scores["period"] == "validation"].set_index("model")
    distances = {basin: _distance(rows, method) for basin, rows in validation.groupby("basin")}
    distance = pd.DataFrame(distances).mean(axis=1).sort_values(kind="stable")
    ranking = pd.DataFrame({"rank": distance.rank(method="min").astype(int), "distance": distance})
    errors = tables.errors[tables.errors["basin"].isin(distances)]
    ranking["beats_next"] = pd.Series(_share_of_years_won(errors, list(distance.index)), dtype=float)
    for period, names in {"validation": ["nse", "pbias"], "test": SCORES}.items():
        medians = scores[scores["period"] == period].groupby("model")[names].median()
        ranking = ranking.join(medians.add_prefix(f"{period}_"))
    return ranking.rename_axis("model")


def _distance(scores: pd.DataFrame, method: Ranking) -> pd.Series:
    if method == "compromise":
        return compromise_distance(scores[_COMPROMISE_CRITERIA])
    return efficiency_distance(scores["nse"], scores["pbias"])


def _share_of_years_won(errors: pd.DataFrame, order: Sequence[str]) -> Mapping[str, float]:
    """Tell in what share of the basins' years each model has less error than the next. A tie is half."""
    by_model = errors.pivot(index=["basin", "year"], columns="model", values="error").reindex(columns=order)
    return {
        model: (np.sign(by_model[following] - by_model[model]).mean() + 1) / 2
        for model, following in pairwise(order)
    }
