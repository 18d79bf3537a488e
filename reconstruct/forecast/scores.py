"""Scores of past forecasts by lead, beside those of persistence, climatology and the autoregression."""

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.core.periods import DAY, Observations, Period, as_days, in_period
from reconstruct.evaluation.climatology import calendar_day, day_of_year_mean, near_in_season
from reconstruct.evaluation.intervals import coverage
from reconstruct.evaluation.metrics import kge, mae, nse, rmse, skill_score
from reconstruct.evaluation.paired import ratio
from reconstruct.evaluation.probabilistic import brier_skill, crps, reliability, share_below
from reconstruct.forecast.checks import YEAR_DAYS
from reconstruct.forecast.gaps import LONGEST_GAP_DAYS
from reconstruct.forecast.series import last_known

REFERENCES = ("persistence", "climatology", "linear")
#: The quantiles from which a distribution is scored.
SCORED_LEVELS = (0.01, 0.025, *(percent / 100 for percent in range(5, 100, 5)), 0.975, 0.99)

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
    `train`. All are scored on the same days. A skill is 1 - MSE / MSE of the reference. A distribution is
    scored from the quantiles that the hindcast has, which are best `SCORED_LEVELS`.
    """
    issued, leads = as_days(hindcast.indexes["issue_time"]), hindcast["lead"].to_numpy()
    days = np.arange(issued[0] - LONGEST_GAP_DAYS * DAY, issued[-1] + (leads.max() + 1) * DAY)
    flow, at = observed.values_on(days).astype(float), np.searchsorted(days, issued)
    usual = day_of_year_mean(observed.within(train), Observations(days, days + DAY, flow))
    latest, scored = last_known(flow)[0][at], np.where(in_period(days, test), flow, np.nan)
    rows, seasons = [], _climatology(observed.within(train), hindcast) if "quantiles" in hindcast else None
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
        if seasons:
            season = seasons.isel(day=calendar_day(days[at + lead]))
            rows[-1] |= _distribution_scores(hindcast.sel(lead=lead), obs, season)
    return pd.DataFrame(rows)


def _climatology(trained: Observations, hindcast: xr.Dataset) -> xr.Dataset:
    """Give the hindcast's ``quantiles`` and ``chance`` by calendar ``day``, from training days near it."""
    daily, levels = trained[trained.days == 1], hindcast["quantile"].to_numpy()
    thresholds = np.asarray(hindcast.get("threshold_discharge", []))
    quantiles, chance = (
        np.full((YEAR_DAYS, len(levels)), np.nan),
        np.full((YEAR_DAYS, len(thresholds)), np.nan),
    )
    for day, near in enumerate(near_in_season(np.arange(YEAR_DAYS), daily.start)):
        if len(flows := daily.value[near]):
            quantiles[day] = np.quantile(flows, levels)
            chance[day] = (flows[:, None] > thresholds).mean(axis=0)
    return xr.Dataset(
        {"quantiles": (("day", "quantile"), quantiles), "chance": (("day", "threshold"), chance)}
    )


def _distribution_scores(forecasts: xr.Dataset, obs: np.ndarray, usual: xr.Dataset) -> dict[str, float]:
    """Score one lead's distributions, beside climatology's for the same days."""
    levels, quantiles = forecasts["quantile"].to_numpy(), forecasts["quantiles"].to_numpy()
    reference = usual["quantiles"].to_numpy()
    both = np.where(np.isnan(reference[:, 0]), np.nan, obs)
    scores = {
        "crps": crps(quantiles, levels, obs),
        "crps_skill": 1 - float(ratio(*(np.array(crps(x, levels, both)) for x in (quantiles, reference)))),
        "reliability": reliability(share_below(quantiles, levels, obs), levels),
    }
    for i, name in enumerate(forecasts.indexes.get("threshold", ())):
        passed = np.heaviside(both - float(forecasts["threshold_discharge"][i]), 0)
        chance, its_usual = (given["chance"].to_numpy()[:, i] for given in (forecasts, usual))
        scores[f"brier_skill_{name}"] = brier_skill(chance, its_usual, passed)
    return scores


def reliability_by_lead(hindcast: xr.Dataset, observed: Observations, test: Period) -> pd.DataFrame:
    """Give, for each lead and quantile, the share of the test days' observations that lay below it."""
    issued, levels, tables = as_days(hindcast.indexes["issue_time"]), hindcast["quantile"].to_numpy(), []
    for lead in hindcast["lead"].to_numpy():
        obs = observed.within(test).values_on(issued + lead * DAY)
        shares = share_below(hindcast["quantiles"].sel(lead=lead).to_numpy(), levels, obs)
        tables.append(pd.DataFrame({"lead": lead, "quantile": levels, "share_below": shares}))
    return pd.concat(tables, ignore_index=True)
