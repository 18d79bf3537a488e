"""What a forecast method is given for some issue days, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import xarray as xr

from reconstruct.core.basin import Basin
from reconstruct.forecast.drivers import DailyInputs
from reconstruct.forecast.samples import Samples


@dataclass(frozen=True, eq=False)
class Known:
    """All that is known of a basin. Series lie on the days of `daily`, with NaN where they are missing.

    Attributes
    ----------
    flow
        The gauge, in units of its training mean.
    upstream
        Other gauges by id, in any unit.
    weather
        Forecasts of basin means over (issue_time, lead), and perhaps ``member``.
    """

    basin: Basin
    daily: DailyInputs
    flow: np.ndarray
    upstream: Mapping[str, np.ndarray]
    weather: xr.Dataset | None


@dataclass(frozen=True, eq=False)
class Forecast:
    """Forecasts as (day, lead), in the unit of `Known.flow`. A method may give no `distribution`.

    `linear` is the autoregression's, and `members` counts the weather forecasts that each one has read.
    """

    mean: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    linear: np.ndarray
    members: np.ndarray | None = None
    distribution: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class TrainingDays:
    """The training `days` with their `samples`, their `fold`, and the `targets` (part of flow, day, lead)."""

    days: np.ndarray
    samples: Samples
    targets: np.ndarray
    fold: np.ndarray
