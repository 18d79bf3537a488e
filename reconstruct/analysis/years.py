"""Flow series that share their dates, and their statistics by calendar or water year."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self, TypeAlias

import numpy as np
import pandas as pd

from reconstruct.core.errors import InputError
from reconstruct.core.periods import COMPLETE_MONTH, DAY, Observations, Step, as_days

if TYPE_CHECKING:
    import xarray as xr

#: Low flows and droughts are of means over this many days, so that one shower does not split a drought.
_WEEK = 7

Labelled: TypeAlias = "pd.Series | xr.DataArray"


def as_series(values: Labelled) -> pd.Series:
    """Give a DataArray of one dimension as a Series."""
    if values.ndim != 1:
        raise InputError(f"the data have {values.ndim} dimensions; select one basin's series")
    return values if isinstance(values, pd.Series) else values.to_series()


def as_observations(series: "Labelled | Observations", step: Step | None = None) -> Observations:
    """Give a dated series its periods. Without `step` it is told from the closest pair of dates."""
    if isinstance(series, Observations):
        return series
    series = as_series(series)
    if not isinstance(series.index, pd.DatetimeIndex):
        raise InputError("the series needs dates as its index; use pandas.to_datetime")
    series = series.tz_localize(None)
    if step is None:
        closest = np.diff(series.index.sort_values()).min(initial=np.timedelta64(31, "D"))
        days = closest / np.timedelta64(1, "D")
        step = "daily" if days < 8 else "ten-day" if days < 28 else "monthly"
    observations = Observations.from_series(series, step)
    repeated = observations.start[1:][np.diff(observations.start).astype(int) == 0]
    if len(repeated):
        raise InputError(f"the series has several values for {repeated[0]}; average it to {step} means first")
    return observations


@dataclass(frozen=True, eq=False)
class Flows:
    """One series or several, such as realisations, on the same periods.

    Attributes
    ----------
    periods
        Only their bounds are read. Gaps are absent.
    values : (series, period)
    first_month
        The month that starts a year. A water year is named for the calendar year in which it ends.
    """

    periods: Observations
    values: np.ndarray
    first_month: int = 1

    @classmethod
    def of(
        cls, discharge: "pd.Series | pd.DataFrame | xr.DataArray | Observations", first_month: int = 1
    ) -> Self:
        """Read a dated series, or a table or array of several. A date that one of them lacks is left out."""
        if first_month not in range(1, 13):
            raise InputError(
                f"first_month is {first_month!r}; give a month from 1 to 12, such as 10 for October"
            )
        if isinstance(discharge, Observations):
            return cls(discharge, discharge.value[None], first_month)
        if hasattr(discharge, "dims"):
            others = [dim for dim in discharge.dims if dim != "time" and discharge.sizes[dim] > 1]
            if "time" not in discharge.dims or others not in ([], ["realisation"], ["member"]):
                raise InputError(f"the array is on {discharge.dims}; select one basin's series on `time`")
            columns = discharge.transpose("time", ...).to_numpy().reshape(discharge.sizes["time"], -1)
            discharge = pd.DataFrame(columns, discharge["time"].to_numpy())
        table = pd.DataFrame(discharge)
        try:
            values = table.to_numpy(float, na_value=np.nan).T
        except (TypeError, ValueError) as fault:
            raise InputError(f"the series holds text ({fault}); use pandas.to_numeric") from None
        rows = np.where(np.isnan(values).any(axis=0), np.nan, np.arange(len(table)))
        periods = as_observations(pd.Series(rows, table.index))
        values = values[:, periods.value.astype(int)]
        if (wrong := (values < 0) | np.isinf(values)).any():
            date = periods.start[wrong.any(axis=0)][0]
            raise InputError(f"the flow on {date} is negative or infinite; set such values to NaN")
        return cls(periods, values, first_month)

    def on(self, periods: Observations) -> Self:
        """Average gap-free series over other periods, such as a gauge's."""
        return type(self)(periods, periods.means_of(self.values, self.periods.start), self.first_month)

    @cached_property
    def _month(self) -> np.ndarray:
        """Each period's month, counted from the start of the year 0."""
        return (
            self.periods.start.astype("datetime64[M]").astype(int) + 12 * 1970 + (13 - self.first_month) % 12
        )

    @cached_property
    def years(self) -> np.ndarray:
        """Every year from the first to the last."""
        return (
            np.arange(self._month[0] // 12, self._month[-1] // 12 + 1) if len(self.periods) else np.arange(0)
        )

    @cached_property
    def year(self) -> np.ndarray:
        """The position of each period's year in `years`."""
        return self._month // 12 - self.years[:1]

    @cached_property
    def _months(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each observed month's first period and place, and its days over those observed: NaN if too few."""
        first = np.flatnonzero(np.diff(self._month, prepend=0))
        month = self.periods.start[first].astype("datetime64[M]")
        days = (as_days(month + np.timedelta64(1, "M")) - as_days(month)) // DAY
        seen = np.add.reduceat(self.periods.days, first)
        return (
            first,
            self._month[first] - 12 * self.years[:1],
            np.where(seen >= COMPLETE_MONTH * days, days / seen, np.nan),
        )

    def monthly_totals(self, values: np.ndarray) -> np.ndarray:
        """Sum (..., period) over each day, as (..., year, month). A month under 80% covered is NaN."""
        first, place, filled = self._months
        daily = values if self.periods.days.max(initial=1) == 1 else values * self.periods.days
        totals = np.full((*values.shape[:-1], 12 * len(self.years)), np.nan)
        totals[..., place] = np.add.reduceat(daily, first, axis=-1, dtype=float) * filled
        return totals.reshape(*values.shape[:-1], len(self.years), 12)

    @cached_property
    def year_days(self) -> np.ndarray:
        """The days of each year, or NaN unless all its months are 80% covered."""
        return self.monthly_totals(np.ones(len(self.periods))).sum(axis=-1)

    @property
    def whole(self) -> np.ndarray:
        """Mark the years that count."""
        return np.isfinite(self.year_days)

    @property
    def low_flow_steps(self) -> int:
        """The length of the running mean of low flows: a week of days, or one longer step."""
        return _WEEK if self.periods.step == "daily" else 1

    def peaks(self) -> np.ndarray:
        """Return each whole year's highest flow, as (series, year)."""
        return self.extreme(np.fmax)

    def lows(self) -> np.ndarray:
        """Return each whole year's lowest mean over `low_flow_steps`, as (series, year)."""
        return self.extreme(np.fmin, self.low_flow_steps)

    def extreme(self, choose: np.ufunc, days: int = 1) -> np.ndarray:
        """Return each whole year's `numpy.fmax` or `numpy.fmin` of the running mean, as (series, year)."""
        first = np.flatnonzero(np.diff(self.year, prepend=-1))
        extremes = np.full((len(self.values), len(self.years)), np.nan)
        extremes[:, self.year[first]] = choose.reduceat(self.running_mean(days), first, axis=1)
        return np.where(self.whole, extremes, np.nan)

    def running_mean(self, days: int) -> np.ndarray:
        """Average daily values over a centred window. It is NaN where the window has a gap."""
        if days == 1:
            return self.values
        windows = max(len(self.periods) - days + 1, 0)
        total = self.values[:, :windows].copy()
        for day in range(1, days):
            total += self.values[:, day : day + windows]
        total[:, self.periods.start[days - 1 :] - self.periods.start[:windows] != (days - 1) * DAY] = np.nan
        means = np.full_like(self.values, np.nan)
        means[:, days // 2 : days // 2 + windows] = total / days
        return means


def realisations_of(series: "xr.Dataset") -> np.ndarray | None:
    """Return a basin's realisations as (realisation, time). One without a prediction interval has none."""
    if "discharge_realisations" not in series:
        return None
    realisations = series["discharge_realisations"].to_numpy()
    return realisations if np.isfinite(realisations[0]).any() else None
