"""The spread of projected changes, and how much of it each source of uncertainty gives.

The sources are those of Hawkins and Sutton (2009), with the flow model beside them. Each is a variance of the
change in percent:

- `scenario`: among the scenarios' means, over the models that have them all.
- `climate_model`: among the models, within a scenario.
- `flow_model`: among the flow model's members, each against its own baseline.
- `natural_variability`: of the baseline and the period, when their years, less the trend, are resampled in
  blocks.

Every run holds some chance, which would pass for a difference between models or scenarios. So its expected
part is taken out of the first two, unless the runs only repeat observed years. With one scenario or one
model, that share is empty. The 90% range of a scenario holds the last three sources.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from reconstruct.evaluation.intervals import TAILS

#: Each run's distribution is stood in for by its values at these probabilities.
_LEVELS = (np.arange(60) + 0.5) / 60


class Variances(NamedTuple):
    """Of a change in percent. One scenario or one climate model shows nothing of its kind, and gives NaN."""

    scenario: float
    climate_model: float
    flow_model: float
    natural_variability: float


def partition(runs: pd.DataFrame, own_weather: bool = True) -> Variances:
    """Divide the variance of one statistic's change in one period among its sources.

    Parameters
    ----------
    runs
        Rows of `flow_changes`, with ``scenario`` and ``climate_model``.
    own_weather
        Whether each run has wet and dry years of its own. Runs that repeat the observed years differ by
        little chance, so none is taken out.
    """
    squares = (runs[["flow_model_sd", "baseline_sd", "future_sd"]].to_numpy() ** 2).T
    flow_model, baseline, future = (
        np.nanmean(values) if np.isfinite(values).any() else np.nan for values in squares
    )
    (scenario, _), (model, _) = (pd.factorize(runs[name]) for name in ("scenario", "climate_model"))
    changes = np.full((scenario.max() + 1, model.max() + 1), np.nan)
    changes[scenario, model] = runs["change_percent"]
    natural, among_scenarios, among_models = baseline + future, np.nan, np.nan
    in_baseline, in_future = np.nan_to_num([baseline, future]) * own_weather
    if (several := np.isfinite(changes).sum(axis=1) > 1).any():
        among_models = max(np.nanvar(changes[several], axis=1, ddof=1).mean() - in_baseline - in_future, 0)
    # A model that lacks a scenario would pass for a difference between scenarios. They share their baseline.
    complete = changes[:, np.isfinite(changes).all(axis=0)]
    if len(complete) > 1 and complete.size:
        chance = in_future / complete.shape[1] * (1 - 1 / len(complete))
        among_scenarios = max(complete.mean(axis=1).var() - chance, 0)
    return Variances(among_scenarios, among_models, flow_model, natural)


def _uncertain(changes: pd.DataFrame) -> pd.DataFrame:
    return changes.dropna(subset=["baseline_sd", "future_sd"])


def uncertainty_shares(changes: pd.DataFrame, own_weather: bool = True) -> pd.DataFrame:
    """Give each source's standard deviation and its share of the variance, by period and statistic."""
    rows = []
    for (period, statistic), runs in _uncertain(changes).groupby(["period", "statistic"], sort=False):
        variances = partition(runs, own_weather)
        total = np.nansum(variances) or np.nan
        rows += [
            (period, statistic, source, np.sqrt(variance), 100 * variance / total)
            for source, variance in variances._asdict().items()
        ]
    return pd.DataFrame(rows, columns=["period", "statistic", "source", "sd", "share_percent"])


def _whole_range(runs: pd.DataFrame, own_weather: bool) -> np.ndarray:
    """Return the 90% range of one scenario's change in percent, from all of its sources.

    It is that of a mixture with a gamma distribution for each climate model, so that no flow is negative.
    """
    variances, ratio = partition(runs, own_weather), 1 + runs["change_percent"].to_numpy() / 100
    # The models are a sample, so their mean is uncertain too.
    in_mean = ratio.var(ddof=1) / len(ratio) if len(ratio) > 1 else 0
    stretch = np.sqrt((np.nan_to_num(variances.climate_model) / 1e4 + in_mean) / (ratio.var() + 1e-12))
    mean = np.maximum(ratio.mean() + stretch * (ratio - ratio.mean()), 1e-6)[:, None]
    sd = np.sqrt(np.nansum(runs[["flow_model_sd", "baseline_sd", "future_sd"]] ** 2, axis=1))[:, None] / 100
    shape = (mean / np.maximum(sd, 1e-3 * mean)) ** 2
    ratios = special.gammaincinv(shape, _LEVELS) * mean / shape
    return 100 * (np.quantile(ratios, TAILS, method="hazen") - 1)


def spread(changes: pd.DataFrame, own_weather: bool = True) -> pd.DataFrame:
    """Summarise `flow_changes`, with its ``scenario``, over the climate models.

    Changes are in percent, but in degC for temperature. ``extrapolated`` is a share of the period. ``lower``
    and ``upper`` hold the flow model and natural variability too.
    """
    statistic, change, keys = changes["statistic"], changes["change"], ["scenario", "period", "statistic"]
    value = changes["change_percent"].mask(statistic == "temperature", change)
    value = value.mask(statistic == "extrapolated", 100 * changes["future"])
    unit = np.where(statistic == "temperature", "degC", "%")
    table = changes.assign(value=value, unit=unit, rising=change > 0, falling=change < 0)
    groups = table.groupby([*keys, "unit"], sort=False)
    summary = groups["value"].agg(models="count", lowest="min", median="median", highest="max")
    summary.insert(2, "p10", groups["value"].quantile(0.1))
    summary.insert(4, "p90", groups["value"].quantile(0.9))
    summary = summary.join(groups[["rising", "falling"]].sum()).reset_index()
    ranges = {key: _whole_range(runs, own_weather) for key, runs in _uncertain(changes).groupby(keys)}
    summary[["lower", "upper"]] = [
        ranges.get(key, (np.nan, np.nan)) for key in summary[keys].itertuples(index=False, name=None)
    ]
    return summary
