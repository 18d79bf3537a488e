"""Change factors: how each calendar month's climate moves in a model, to be laid on observed days."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reconstruct.climate.quantile_delta import TRACE, change_ratio
from reconstruct.climate.settings import CLIMATE_YEARS, Years
from reconstruct.core.periods import monthly_means

#: Values of shape (row, step), and their daily or monthly axis.
Run = tuple[np.ndarray, pd.DatetimeIndex]


def _trend_weights(known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Return (wanted, known) weights that read each year off a line through the nearest known years.

    A running mean would flatten the last fifteen years, which are those that a study quotes.
    """
    apart = (known - wanted[:, None]).astype(float)
    near = np.abs(apart) <= np.sort(np.abs(apart), axis=1)[:, [min(CLIMATE_YEARS, len(known) - 1)]]
    share = near / near.sum(axis=1, keepdims=True)
    centre = (share * apart).sum(axis=1, keepdims=True)
    spread = (share * (apart - centre) ** 2).sum(axis=1, keepdims=True)
    return share * (1 - centre * (apart - centre) / spread)


def change_factors(
    runs: Sequence[Run], baseline: Years, time: pd.DatetimeIndex, *, additive: bool
) -> np.ndarray:
    """Return (row, time) differences or ratios between a model's climate at each date and in its baseline.

    >>> past, later = pd.date_range("1985", "2014-12", freq="MS"), pd.date_range("2015", "2100-12", freq="MS")
    >>> runs = [(0.04 * months.year.to_numpy()[None], months) for months in (past, later)]
    >>> change_factors(runs, (1985, 2014), pd.to_datetime(["2100-07-04"]), additive=True).round(2)
    array([[4.02]])
    """
    stamps, values = zip(*(monthly_means(*run) for run in runs), strict=True)
    months, means = pd.DatetimeIndex(np.concatenate(stamps)), np.concatenate(values, axis=1)
    years, calendar = months.year.to_numpy(), months.month.to_numpy() - 1
    wanted, which = np.unique(time.year, return_inverse=True)
    in_baseline = (years >= baseline[0]) & (years <= baseline[1])
    trace = TRACE * means[:, in_baseline].mean(axis=1, keepdims=True) + 1e-30
    factors = np.empty((len(means), len(wanted), 12))
    for month in range(12):
        in_month = calendar == month
        after = means[:, in_month] @ _trend_weights(years[in_month], wanted).T
        before = means[:, in_month & in_baseline].mean(axis=1, keepdims=True)
        factors[..., month] = after - before if additive else change_ratio(after.clip(0), before, trace)
    return factors[:, which, time.month.to_numpy() - 1]
