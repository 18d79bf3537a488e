"""Scores of past forecasts by lead, beside those of persistence, climatology and the autoregression."""

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.core.periods import DAY, Observations, Period, as_days, in_period
from reconstruct.evaluation.climatology import day_of_year_mean
from reconstruct.evaluation.intervals import coverage
from reconstruct.evaluation.metrics import kge, mae, nse, rmse, skill_score
from reconstruct.forecast.covariates import last_known
from reconstruct.forecast.gaps import LONGEST_GAP_DAYS

REFERENCES = ("persistence", "climatology", "linear")

#: A year with fewer scored days may have missed its flood.
_FEWEST_DAYS_FOR_A_PEAK = 180


def peak_error(sim: np.ndarray, obs: np.ndarray, years: np.ndarray) -> float:
    """Return the mean percent error on the day of each year's highest observed flow; negative is too low.

    >>> peak_error(np.full(400, 4.0), np.r_[np.ones(199), 8, np.ones(199), 4], np.repeat([1, 2], 200))
    -25.0
    """
    pairs = pd.DataFrame({"sim": sim, "obs": obs, "year": years}).dropna()
    by_year = pairs.groupby("year")["obs"]
    peaks = pairs.loc[by_year.idxmax()[(by_year.size() >= _FEWEST_DAYS_FOR_A_PEAK) & (by_year.max() > 0)]]
    return float(100 * (peaks["sim"] / peaks["obs"] - 1).mean())


def score_by_lead(hindcast: xr.Dataset, observed: Observations, train: Period, test: Period) -> pd.DataFrame:
    """Score one basin's forecasts of the days in `test`, against its whole record in m3/s.

    Persistence is the last observation up to the issue time, and climatology the day-of-year mean of
    `train`. All are scored on the same days. A skill is 1 - MSE / MSE of the reference.
    """
    issued, leads = as_days(hindcast.indexes["issue_time"]), hindcast["lead"].to_numpy()
    days = np.arange(issued[0] - LONGEST_GAP_DAYS * DAY, issued[-1] + (leads.max() + 1) * DAY)
    flow, at = observed.values_on(days).astype(float), np.searchsorted(days, issued)
    usual = day_of_year_mean(observed.within(train), Observations(days, days + DAY, flow))
    latest, scored = last_known(flow)[0][at], np.where(in_period(days, test), flow, np.nan)
    rows = []
    for lead in leads:
        made = {name: values.to_numpy().astype(float) for name, values in hindcast.sel(lead=lead).items()}
        sim = made["discharge"]
        obs = np.where(np.isnan(sim), np.nan, scored[at + lead])
        references = dict(zip(REFERENCES, (latest, usual[at + lead], made["discharge_linear"]), strict=True))
        rows.append(
            {"lead": lead, "count": np.isfinite(obs).sum()}
            | {metric.__name__: float(metric(sim, obs)) for metric in (nse, kge, rmse, mae)}
            | {"peak_error": peak_error(sim, obs, days[at + lead].astype("datetime64[Y]").astype(int))}
            | {f"skill_{name}": float(skill_score(sim, obs, other)) for name, other in references.items()}
            | {f"nse_{name}": float(nse(other, obs)) for name, other in references.items()}
            | {"coverage": float(coverage(made["discharge_lower"], made["discharge_upper"], obs))}
        )
    return pd.DataFrame(rows)
