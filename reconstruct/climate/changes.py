"""How one run's flow changes from its baseline, and how much of that the flow model and chance could move."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.analysis.annual import flow_duration, yearly_values
from reconstruct.analysis.frequency import FrequencyCurve
from reconstruct.analysis.settings import MINIMUM_YEARS
from reconstruct.analysis.years import Flows
from reconstruct.climate.settings import Years
from reconstruct.climate.years import in_years
from reconstruct.core.flags import Flag
from reconstruct.core.periods import Observations, Step, period_bounds
from reconstruct.core.records import Dataset
from reconstruct.core.seeds import generator
from reconstruct.evaluation.climatology import SEASONS

_RESAMPLES = 200


def _mean(yearly: np.ndarray) -> np.ndarray:
    return yearly.mean(axis=-1)


def _return_level(yearly: np.ndarray, sign: int, years: int) -> np.ndarray:
    return FrequencyCurve.fit(yearly, sign).levels(np.array([float(years)]))[..., 0]


class _Statistic(NamedTuple):
    """The yearly `variable` that a statistic is made from, and how to `reduce` (..., year) to it."""

    variable: str
    unit: str = "m3 s-1"
    reduce: Callable[[np.ndarray], np.ndarray] = _mean
    fewest_years: int = 1


_FROM_YEARS = {
    "mean": _Statistic("mean_m3s"),
    **{season: _Statistic(f"{season}_mm", "mm") for season in SEASONS},
    "annual_maximum": _Statistic("max_m3s"),
    **{
        f"{name}_{years}": _Statistic(
            name, reduce=partial(_return_level, sign=sign, years=years), fewest_years=MINIMUM_YEARS
        )
        for name, sign, return_periods in (("flood", 1, (2, 10, 100)), ("low_flow", -1, (2, 10)))
        for years in return_periods
    },
}


@dataclass(frozen=True, eq=False)
class YearlyFlows:
    """One run's yearly values, on (series, year).

    Attributes
    ----------
    runs
        Those of `yearly_values`, ``flood`` and ``low_flow``: of the published series, and then of each
        member of the flow model.
    realisations
        ``flood`` and ``low_flow`` of series with realistic errors. A best estimate alone is too smooth.
    """

    runs: Dataset
    realisations: Dataset

    @classmethod
    def of(
        cls,
        runs: np.ndarray,
        realisations: np.ndarray,
        time: pd.DatetimeIndex,
        step: Step,
        area_km2: float,
        first_month: int = 1,
    ) -> Self:
        """Reduce (series, time) in m3/s. The years of floods and low flows start in `first_month`."""
        periods = Observations(*period_bounds(time, step), np.zeros(len(time)))

        def labelled(flows: Flows, values: dict[str, np.ndarray]) -> Dataset:
            return xr.Dataset(
                {name: (("series", "year"), values[name]) for name in values}, {"year": flows.years}
            )

        def extremes(values: np.ndarray) -> Dataset:
            flows = Flows(periods, values, first_month)
            return labelled(flows, {"flood": flows.peaks(), "low_flow": flows.lows()})

        flows = Flows(periods, runs)
        means = labelled(flows, yearly_values(flows, area_km2))
        return cls(means.merge(extremes(runs), join="outer"), extremes(realisations))


class _Estimate(NamedTuple):
    """A statistic of one period, that of each member, and its standard deviation by chance."""

    value: float
    members: np.ndarray
    chance: float


def chance_of(yearly: np.ndarray, reduce: Callable[[np.ndarray], np.ndarray]) -> float:
    """Return the standard deviation of a statistic, had chance brought other years of the same climate.

    The years, less their trend, are resampled in blocks of a sixth of them, which keeps wet and dry spells.
    """
    count, block = len(yearly), max(len(yearly) // 6, 1)
    if count <= 2 * block:
        return np.nan
    elapsed = np.arange(count) - (count - 1) / 2
    steady = np.maximum(yearly - elapsed * (elapsed @ yearly) / (elapsed @ elapsed), 0)
    starts = generator(0, "natural variability").integers(count, size=(_RESAMPLES, -(-count // block), 1))
    resampled = (starts + np.arange(block)).reshape(_RESAMPLES, -1)[:, :count] % count
    # The mean and the trend each took a block's worth of the variance with them.
    return float(reduce(steady[resampled]).std() * np.sqrt(count / (count - 2 * block)))


def _estimate(yearly: YearlyFlows, statistic: _Statistic, years: Years) -> _Estimate:
    def within(flows: Dataset) -> np.ndarray:
        values, year = flows.variables[statistic.variable].data, flows.variables["year"].data
        return values[:, (year >= years[0]) & (year <= years[1]) & np.isfinite(values[0])]

    runs = within(yearly.runs)
    if runs.shape[1] < statistic.fewest_years:
        return _Estimate(np.nan, np.empty(0), np.nan)
    values = statistic.reduce(runs)
    if statistic.variable in yearly.realisations:
        values[0] = statistic.reduce(within(yearly.realisations)).mean()
    return _Estimate(values[0], values[1:], chance_of(runs[0], statistic.reduce))


def _deviations(before: _Estimate, after: _Estimate) -> dict[str, float]:
    """Give the standard deviations of a change in percent. A dry baseline has none."""
    flow_model, usual = np.nan, before.value or np.nan
    if len(after.members) == len(before.members) > 1 and (mean := before.members.mean()) > 0:
        # Each member's own ratio would have no bound where its baseline is nearly dry.
        flow_model = np.std(after.members - before.members * after.members.mean() / mean, ddof=1) / mean
    return {
        "flow_model_sd": 100 * flow_model,
        "baseline_sd": 100 * before.chance * after.value / usual**2,
        "future_sd": 100 * after.chance / usual,
    }


def reached(periods: Sequence[Years], future: Years) -> list[Years]:
    """Keep the periods of which half or more is projected. If none is, take all the projected years.

    >>> reached([(2021, 2050), (2071, 2100)], (2015, 2060)), reached([(2071, 2100)], (2015, 2030))
    ([(2021, 2050)], [(2015, 2030)])
    """
    kept = [(a, b) for a, b in periods if 2 * (min(b, future[1]) - max(a, future[0]) + 1) >= b - a + 1]
    return kept or [future]


def flow_changes(
    yearly: YearlyFlows,
    series: pd.DataFrame,
    weather: pd.DataFrame,
    baseline: Years,
    periods: Sequence[Years],
) -> pd.DataFrame:
    """Compare one run's periods with its own baseline.

    Parameters
    ----------
    series
        ``discharge`` and ``flag``, daily or monthly. High and low flow are exceeded 5% and 95% of the time.
    weather
        ``precipitation_mm`` and ``temperature_degc`` by year.

    Returns
    -------
    pandas.DataFrame
        A row for each statistic in each period of which the run has half the years or more.
    """
    projected = yearly.runs["mean_m3s"][0].to_series().dropna().index
    weather = weather.reindex(projected)
    units = {name: statistic.unit for name, statistic in _FROM_YEARS.items()}
    units |= {"high": "m3 s-1", "low": "m3 s-1", "precipitation": "mm", "temperature": "degC"}

    def estimates(years: Years) -> dict[str, _Estimate]:
        within, climate = series.iloc[in_years(series.index, years)], weather.loc[years[0] : years[1]].mean()
        high, low = flow_duration(within["discharge"], (5, 95))
        plain = {
            "high": high,
            "low": low,
            "precipitation": climate["precipitation_mm"],
            "temperature": climate["temperature_degc"],
            "extrapolated": np.mean(within["flag"].to_numpy() & Flag.EXTRAPOLATED > 0),
        }
        from_years = {name: _estimate(yearly, statistic, years) for name, statistic in _FROM_YEARS.items()}
        return from_years | {name: _Estimate(value, np.empty(0), np.nan) for name, value in plain.items()}

    usual, rows = estimates(baseline), []
    for first, last in periods:
        if 2 * (count := len(weather.loc[first:last])) < last - first + 1:
            continue
        for name, after in estimates((first, last)).items():
            before = usual[name]
            relative = before.value > 0 and name not in ("temperature", "extrapolated")
            rows.append(
                {"period": f"{first}-{last}", "years": count, "statistic": name, "unit": units.get(name, "1")}
                | {"baseline": before.value, "future": after.value, "change": after.value - before.value}
                | {"change_percent": 100 * (after.value / before.value - 1) if relative else np.nan}
                | _deviations(before, after)
            )
    return pd.DataFrame(rows)
