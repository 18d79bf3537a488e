"""Merged weather: a regressor from several climate models' values to the observed value of the same date.

A climate model's days are not the observed days, so the regressor learns little beyond the seasons: it
flattens extremes, and trees cannot go beyond the warmest value that they have seen.
"""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.bias_correction.scaling import LinearScaling
from reconstruct.climate.adjustment import is_additive
from reconstruct.climate.settings import HISTORICAL, Merger, Years
from reconstruct.climate.years import in_years
from reconstruct.core.periods import Observations, axis_step, monthly_means


def regressor(kind: str, rng: np.random.Generator) -> Any:
    """Return the unfitted scikit-learn regressor of one `Merger`."""
    from sklearn.ensemble import AdaBoostRegressor, GradientBoostingRegressor, RandomForestRegressor
    from sklearn.tree import DecisionTreeRegressor

    regressors = {
        "random_forest": RandomForestRegressor(60, min_samples_leaf=5, max_features=0.5, max_samples=0.6),
        "gradient_boosting": GradientBoostingRegressor(subsample=0.6, max_features=0.5),
        "adaboost": AdaBoostRegressor(),
        "tree": DecisionTreeRegressor(min_samples_leaf=5),
    }
    return regressors[kind].set_params(random_state=int(rng.integers(2**31)))


def by_month(table: pd.DataFrame) -> pd.DataFrame:
    """Average daily or monthly rows to whole calendar months."""
    months, means = monthly_means(table.to_numpy().T, table.index)
    return pd.DataFrame(means.T, pd.DatetimeIndex(months, name="time"), table.columns)


def on_one_step(tables: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    """Turn every table monthly if any is."""
    monthly = any(axis_step(table.index) == "monthly" for table in tables)
    return [by_month(table) for table in tables] if monthly else list(tables)


def scaled(sim: pd.Series, obs: pd.Series, runs: Sequence[pd.Series]) -> list[pd.Series]:
    """Fit linear scaling from `sim` to `obs`, and apply it to some runs of the same model."""
    additive = str(obs.name).startswith("tas") or is_additive(str(obs.name), obs.to_numpy())
    scaling = LinearScaling(additive=additive, smooth=False, shrink=0)
    target = Observations.from_series(obs, axis_step(obs.index))
    fitted = scaling.fit(sim.to_numpy(), sim.index, target, paired=False)
    return [pd.Series(scaling.apply(fitted, run.to_numpy(), run.index), run.index) for run in runs]


def merge_runs(
    observed: pd.DataFrame,
    runs: Mapping[str, Mapping[str, pd.DataFrame]],
    chosen: Mapping[str, Sequence[str]],
    baseline: Years,
    kind: Merger,
    rng: np.random.Generator,
) -> dict[str, pd.DataFrame]:
    """Merge climate models into one, after scaling each to the observed monthly means.

    Parameters
    ----------
    observed, runs
        A column for each variable: observed, and by model and scenario. Every model has every scenario.
    chosen
        The models that are merged for each variable.

    Returns
    -------
    dict
        By scenario, on the dates that all models have. Baseline years are cross-validated: a regressor
        recalls the days that it was fitted to, which would make history look more variable than the future.
    """
    from sklearn.model_selection import cross_val_predict

    scenarios = list(next(iter(runs.values())))
    labels = list(product(runs, scenarios))
    observed, *others = on_one_step([observed, *(runs[model][scenario] for model, scenario in labels)])
    tables = dict(zip(labels, others, strict=True))
    merged: dict[str, dict[str, pd.Series]] = {scenario: {} for scenario in scenarios}
    for name, models in chosen.items():
        obs, series = observed[name].iloc[in_years(observed.index, baseline)], []
        for model in models:
            history = tables[model, HISTORICAL][name].loc[obs.index]
            series.append(scaled(history, obs, [tables[model, scenario][name] for scenario in scenarios]))
        predictors = [pd.concat(columns, axis=1, join="inner") for columns in zip(*series, strict=True)]
        training = predictors[scenarios.index(HISTORICAL)].loc[obs.index].to_numpy()
        estimator = regressor(kind, rng).fit(training, obs)
        for scenario, table in zip(scenarios, predictors, strict=True):
            merged[scenario][name] = pd.Series(estimator.predict(table.to_numpy()), table.index)
        merged[HISTORICAL][name].loc[obs.index] = cross_val_predict(estimator, training, obs, cv=3)
    return {scenario: pd.concat(columns, axis=1, join="inner") for scenario, columns in merged.items()}


def as_run(table: pd.DataFrame, bands: int) -> xr.Dataset:
    """Lay merged basin means out as band forcing. Adjustment then gives each band its own climate."""
    run = xr.Dataset.from_dataframe(table.rename_axis("time"))
    banded = [name for name in ("pr", "tas", "pet") if name in run]
    return run.assign(run[banded].expand_dims(band=bands, axis=1))
