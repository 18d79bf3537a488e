"""Forecasts as users get them: a labelled dataset of many issue days, and a table of one."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.forecast.contract import Forecast
from reconstruct.forecast.distribution import chance_above, quantiles_at

_FLOWS = ("discharge", "discharge_lower", "discharge_upper")
_VARIABLES = {
    "discharge": ("Mean of the forecast discharge", "m3 s-1"),
    "discharge_lower": ("Lower bound of the 90% prediction interval", "m3 s-1"),
    "discharge_upper": ("Upper bound of the 90% prediction interval", "m3 s-1"),
    "discharge_linear": ("Forecast of a linear autoregression", "m3 s-1"),
    "quantiles": ("Quantiles of the forecast discharge", "m3 s-1"),
    "chance": ("Probability that the day's discharge passes the threshold", "1"),
    "weather_members": ("Members of the weather forecast that were read", "1"),
}
_ISSUE_TIME = {"long_name": "Last day of the data that the forecast reads"}
# A unit of "days" would make readers turn the leads into durations.
_LEAD = {"long_name": "Days after the issue time"}
_GAP_DAYS = {"long_name": "Days from the last observation to the issue time"}


def as_dataset(
    forecast: Forecast,
    gap_days: pd.Series,
    made: np.ndarray,
    unit_m3s: float,
    quantiles: Sequence[float],
    thresholds: Mapping[str, float],
) -> xr.Dataset:
    """Lay forecasts out in m3/s over (issue_time, lead).

    `gap_days` is by issue time. `made` marks those that `forecast` has, and the others are NaN.
    """
    dataset = xr.Dataset(
        {"gap_days": ("issue_time", gap_days.to_numpy(np.float32), _GAP_DAYS)},
        {
            "issue_time": ("issue_time", gap_days.index.to_numpy(), _ISSUE_TIME),
            "lead": ("lead", np.arange(forecast.mean.shape[1], dtype=np.int32) + 1, _LEAD),
        },
    )

    def add(name: str, values: np.ndarray, *dims: str) -> None:
        everywhere = np.full((len(made), *values.shape[1:]), np.nan, np.float32)
        everywhere[made], (text, units) = values, _VARIABLES[name]
        dataset[name] = ("issue_time", "lead", *dims), everywhere, {"long_name": text, "units": units}

    for name, values in zip(_FLOWS, (forecast.mean, forecast.lower, forecast.upper), strict=True):
        add(name, values * unit_m3s)
    add("discharge_linear", forecast.linear * unit_m3s)
    if forecast.distribution is not None and len(quantiles):
        dataset.coords["quantile"] = levels = np.unique(quantiles)
        add("quantiles", quantiles_at(forecast.distribution, levels) * unit_m3s, "quantile")
    if forecast.distribution is not None and thresholds:
        flows = np.array(list(thresholds.values()), float)
        dataset.coords["threshold"] = np.array(list(thresholds), object)
        dataset["threshold_discharge"] = "threshold", flows, {"units": "m3 s-1"}
        add("chance", chance_above(forecast.distribution, flows / unit_m3s), "threshold")
    if forecast.members is not None:
        add("weather_members", forecast.members)
    return dataset


def as_table(forecast: xr.Dataset, issued: pd.Timestamp) -> pd.DataFrame:
    """Give one issue time of `as_dataset` a row for each lead."""
    lead = forecast["lead"].to_numpy()
    columns = {"issue_time": issued, "lead": lead, "date": issued + pd.to_timedelta(lead, "D")}
    columns |= {name: forecast[name] for name in _FLOWS} | {"gap_days": int(forecast["gap_days"])}
    if "weather_members" in forecast:
        columns["weather_members"] = forecast["weather_members"].astype(int)
    for level in forecast.indexes.get("quantile", ()):
        columns[f"q{100 * level:02g}"] = forecast["quantiles"].sel(quantile=level)
    for name in forecast.indexes.get("threshold", ()):
        columns[f"chance_{name}"] = forecast["chance"].sel(threshold=name).round(4)
    return pd.DataFrame(columns)
