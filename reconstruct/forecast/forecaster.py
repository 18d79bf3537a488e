"""One basin's forecast model, and running it for any issue days."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.core.basin import Basin
from reconstruct.core.display import displayed
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Period, in_period, share_a_day
from reconstruct.forecast.checks import YEAR_DAYS
from reconstruct.forecast.contract import Forecast, Known
from reconstruct.forecast.drivers import DriverSetup, drivers, member_inputs
from reconstruct.forecast.gaps import LONGEST_GAP_DAYS
from reconstruct.forecast.local_networks import LocalNetworks
from reconstruct.forecast.outputs import as_dataset, as_table
from reconstruct.forecast.samples import Preprocessing
from reconstruct.forecast.series import Record, on_days
from reconstruct.forecast.settings import QUANTILES, FutureWeather
from reconstruct.forecast.updating import Updating
from reconstruct.forecast.weather import recorded_weather
from reconstruct.models.contract import check_like_fitted

#: The default model issues up to so many days after the end of the forcing, which often comes late.
LATEST_FORCING_DAYS = 10


@displayed("forecaster")
@dataclass(frozen=True, eq=False, repr=False)
class Forecaster:
    """One basin's fitted forecast model, from `fit_forecaster` or `load_forecaster`. It holds no observation.

    Attributes
    ----------
    basin
        The basin that it was fitted to.
    unit
        The mean runoff of the training years, in mm/day, by which flow is divided.
    drivers, preprocessing, method
        The fitted steps, in the order in which they run.
    trained
        The first and last day that it was fitted to.
    future_weather
        What it was trained on after each issue day: "none", "archived" forecasts or "recorded" weather.
    validation_nse
        What `validation` shows.
    return_levels
        The daily floods in m3/s by return period in years, as far as the training years can tell them.
    """

    basin: Basin
    unit: float
    drivers: DriverSetup
    preprocessing: Preprocessing
    method: Updating | LocalNetworks
    trained: Period
    future_weather: FutureWeather
    validation_nse: dict[str, np.ndarray]
    return_levels: dict[int, float] = field(default_factory=dict)

    @property
    def variant(self) -> str:
        """The name of its method, such as ``pretrained`` or ``bs-former``."""
        return self.method.variant

    @property
    def upstream(self) -> list[str]:
        """The ids of the gauges up the river that it reads."""
        return list(self.method.guesser.upstream) if isinstance(self.method, Updating) else []

    @property
    def leads(self) -> int:
        """The number of days that it forecasts."""
        return self.drivers.leads

    @property
    def weather_ahead(self) -> list[str]:
        """The variables whose forecasts it reads."""
        return self.drivers.weather_ahead

    def was_trained_on(self, period: Period) -> bool:
        """Tell whether a period overlaps the training period.

        Parameters
        ----------
        period
            Its first and last day.

        Returns
        -------
        bool
        """
        return share_a_day(period, self.trained)

    def validation(self) -> pd.DataFrame:
        """Give the cross-validated NSE on the training years.

        Returns
        -------
        pandas.DataFrame
            By ``lead``, a column for each variant that was tried, and ``linear`` for the autoregression.
        """
        return pd.DataFrame(self.validation_nse).rename(lambda index: index + 1).rename_axis("lead")

    def hindcast(
        self,
        forcing: xr.Dataset,
        discharge: Record,
        period: Period | None = None,
        weather: xr.Dataset | None = None,
        *,
        upstream: Mapping[str, Record] | None = None,
        quantiles: Sequence[float] = QUANTILES,
        thresholds: Mapping[str, float] | None = None,
    ) -> xr.Dataset:
        """Forecast from each day of a period, reading only what was known on that day.

        Parameters
        ----------
        forcing
            Daily forcing by elevation band, laid out as in `Case`, with the variables of the training years.
        discharge
            A daily Series in m3/s, which may have gaps, or `Observations` in mm/day.
        period
            The first and last issue day. By default, those of the forcing.
        weather
            For a model that reads a weather forecast: basin means of ``pr`` (mm/day) and ``tas`` (degC)
            over (issue_time, lead), and over ``member`` if it is an ensemble.
        upstream
            The records of the gauges that it reads, by id, in any unit. One that is left out is silent.
        quantiles
            The probabilities of the quantiles to give.
        thresholds
            Named discharges in m3/s, such as `return_levels`, whose chance of being passed is wanted.

        Returns
        -------
        xarray.Dataset
            The mean ``discharge``, ``discharge_lower``, ``discharge_upper`` and ``discharge_linear`` in m3/s
            over (issue_time, lead), and ``gap_days``, the age of the last observation. Days with none in the
            last 30 have NaN. The default model adds ``quantiles`` (m3/s) and ``chance`` (0 to 1), over
            ``quantile`` and ``threshold``. If it reads a weather forecast, ``weather_members`` counts those
            that each lead had; without any, the other models give NaN.

        Raises
        ------
        InputError
            If the forcing has gaps or is unlike that of the training years, or discharge is negative.
        """
        given, updating = forcing.indexes["time"], isinstance(self.method, Updating)
        if not all(0 < level < 1 for level in quantiles):
            raise InputError(f"quantiles are probabilities between 0 and 1, not {list(quantiles)}")
        as_recorded = weather is None and self.future_weather == "recorded"
        read = recorded_weather(self.basin, forcing, self.leads) if as_recorded else weather
        daily = drivers(self.drivers, self.basin, forcing, read)
        issued = given if period is None else given[in_period(given, period)]
        flow, days = self._runoff(discharge, daily.time) / self.unit, daily.time.get_indexer(issued)
        others = {name: on_days(record, daily.time) for name, record in (upstream or {}).items()}
        members = None
        if updating and self.future_weather == "recorded" and weather is not None:
            members = member_inputs(self.drivers, issued, weather)
        samples = self.preprocessing.samples(flow, daily, days, members)
        able = (samples.age <= LONGEST_GAP_DAYS) & (updating | ~np.isnan(samples.ahead).any(axis=(1, 2)))
        nothing = np.empty((0, self.leads))
        forecast = Forecast(nothing, nothing, nothing, nothing)
        if able.any():
            known = Known(self.basin, daily, flow, others, weather)
            forecast = self.method.forecast(known, days[able], samples[able])
        if not self.weather_ahead:
            forecast = replace(forecast, members=None)
        gap_days, unit_m3s = pd.Series(samples.age, issued), self.unit * self.basin.m3s_per_mm_day
        dataset = as_dataset(forecast, gap_days, able, unit_m3s, quantiles, thresholds or {})
        return dataset.assign_attrs(future_weather=self.future_weather)

    def newest_day(self, forcing: xr.Dataset, discharge: Record) -> date:
        """Find the last day from which a forecast can be issued.

        Parameters
        ----------
        forcing, discharge
            As for `hindcast`.

        Returns
        -------
        datetime.date
            The forcing's last day or, if the gauge fell silent over 30 days before it, the gauge's.

        Raises
        ------
        InputError
            If no daily observation falls within the forcing.
        """
        time = forcing.indexes["time"]
        seen = time[~np.isnan(self._runoff(discharge, time))]
        if not len(seen):
            raise InputError(
                f"no daily observation falls in the forcing, {time[0]:%Y-%m-%d} to {time[-1]:%Y-%m-%d}; "
                "add recent discharge"
            )
        return (time[-1] if (time[-1] - seen[-1]).days <= LONGEST_GAP_DAYS else seen[-1]).date()

    def issue(
        self,
        forcing: xr.Dataset,
        discharge: Record,
        day: date | str | None = None,
        weather: xr.Dataset | None = None,
        *,
        upstream: Mapping[str, Record] | None = None,
        quantiles: Sequence[float] = QUANTILES,
        thresholds: Mapping[str, float] | None = None,
    ) -> pd.DataFrame:
        """Forecast from one day.

        Parameters
        ----------
        forcing, discharge, weather, upstream, quantiles, thresholds
            As for `hindcast`.
        day
            The last day to read. By default, `newest_day`. For the default model it may lie up to ten days
            after the forcing, which is then continued by the weather forecast, or else by the usual weather.

        Returns
        -------
        pandas.DataFrame
            A row for each lead: ``issue_time``, ``lead``, ``date``, ``gap_days``, and the mean ``discharge``
            with its 90% prediction interval, ``discharge_lower`` and ``discharge_upper``, in m3/s. The
            default model adds quantiles such as ``q25``, ``chance_<threshold>``, and ``weather_members``.

        Raises
        ------
        InputError
            If the day lacks a year of weather before it or an observation in the last 30 days, or if a model
            that needs its weather forecast lacks it.
        """
        time = forcing.indexes["time"]
        day = self.newest_day(forcing, discharge) if day is None else pd.Timestamp(day).date()
        late, most = (day - time[-1].date()).days, LATEST_FORCING_DAYS * isinstance(self.method, Updating)
        if pd.Timestamp(day) < time[0] + pd.Timedelta(days=YEAR_DAYS - 1) or late > most:
            raise InputError(
                f"a forecast from {day} needs the year of weather up to that day, for snow and soil, but the "
                f"forcing covers {time[0]:%Y-%m-%d} to {time[-1]:%Y-%m-%d}; extend it, or choose another day"
            )
        past = forcing.sel(time=slice(None, day.isoformat()))
        if late > 0 and isinstance(self.method, Updating):
            check_like_fitted(forcing, self.basin, self.drivers.units)
            past = self.method.guesser.continued(self.basin, past, late, weather)
        forecast = self.hindcast(
            past,
            discharge,
            (day, day),
            weather,
            upstream=upstream,
            quantiles=quantiles,
            thresholds=thresholds,
        ).isel(issue_time=0)
        if not forecast["gap_days"] <= LONGEST_GAP_DAYS:
            raise InputError(
                f"the gauge has no daily value in the {LONGEST_GAP_DAYS} days before {day}; "
                "add recent discharge, or choose another day"
            )
        if forecast["discharge"].isnull().any() or (weather is None and self.weather_ahead):
            raise InputError(
                f"the weather forecast of {day} must cover {day + timedelta(1)} to "
                f"{day + timedelta(self.leads)}; update it, or choose another day"
            )
        return as_table(forecast, pd.Timestamp(day))

    def _runoff(self, discharge: Record, time: pd.DatetimeIndex) -> np.ndarray:
        """Lay the daily observations on an axis, in mm/day."""
        return on_days(discharge, time, 1 / self.basin.m3s_per_mm_day)
