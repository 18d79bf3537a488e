"""The calling convention of every score: align, mask jointly, and reduce over time."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

#: A NumPy array of shape (..., time), a pandas Series or an xarray DataArray.
Values = Any

#: Values that differ by less than this share of their mean are equal but for rounding, even in float32.
ROUNDING = 1e-6


def over_time(formula: Callable[..., np.ndarray], *series: Values, dim: str) -> Values:
    """Evaluate a formula on the steps that every series has.

    Labelled series are matched by label and plain arrays by position. `formula` gets float64
    arrays that broadcast, with time last and NaN in the same places.
    """
    if any(hasattr(values, "dims") for values in series):
        import xarray as xr

        return xr.apply_ufunc(
            lambda *arrays: over_time(formula, *arrays, dim=dim),
            *(xr.DataArray(v.rename_axis(dim)) if isinstance(v, pd.Series) else v for v in series),
            input_core_dims=[[dim]] * len(series),
            join="inner",
            dask="parallelized",
            dask_gufunc_kwargs={"allow_rechunk": True},
            keep_attrs=False,
        )
    if all(isinstance(values, pd.Series) for values in series):
        series = tuple(pd.concat(series, axis=1, join="inner").to_numpy(np.float64).T)
    arrays = [np.asarray(values, np.float64) for values in series]
    if any(np.isnan(values).any() for values in arrays):
        missing = np.isnan(sum(arrays))
        arrays = [np.where(missing, np.nan, values) for values in arrays]
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(formula(*arrays))[()]


def mean(values: np.ndarray) -> np.ndarray:
    """Average the last axis, skipping NaN. No values give NaN."""
    total = values.sum(axis=-1)
    if not np.isnan(total).any():
        return total / values.shape[-1]
    return np.nansum(values, axis=-1) / (~np.isnan(values)).sum(axis=-1)


def anomaly(values: np.ndarray) -> np.ndarray:
    """Subtract the mean of the last axis, giving exact zeros for a constant series."""
    centre = mean(values)[..., None]
    departure = values - centre
    departure[mean(departure**2) <= (ROUNDING * centre[..., 0]) ** 2] *= 0.0
    return departure


def variance(values: np.ndarray) -> np.ndarray:
    """Return the population variance of the last axis."""
    return mean(anomaly(values) ** 2)


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """Divide, giving NaN where the divisor is zero."""
    return top / np.where(bottom == 0, np.nan, bottom)
