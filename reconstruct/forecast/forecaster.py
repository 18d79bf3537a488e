"""One basin's forecast model, and running it for any issue days."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.core.basin import Basin
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations, Period, in_period
from reconstruct.forecast.checks import YEAR
from reconstruct.forecast.drivers import DriverSetup, drivers, recorded_weather
from reconstruct.forecast.ensemble import ForecastEnsemble
from reconstruct.forecast.gaps import LONGEST_GAP_DAYS
from reconstruct.forecast.intervals import ForecastIntervals
from reconstruct.forecast.samples import Preprocessing
from reconstruct.forecast.settings import FutureWeather

_NAMES = {
    "discharge": "Forecast discharge",
    "discharge_lower": "Lower bound of the 90% prediction interval",
    "discharge_upper": "Upper bound of the 90% prediction interval",
    "discharge_linear": "Forecast of a linear autoregression on the same inputs",
}
_ISSUE_TIME = {"long_name": "Last day of the data that the forecast reads"}
# A unit of "days" would make readers turn the leads into durations.
_LEAD = {"long_name": "Days after the issue time"}


@dataclass(frozen=True, eq=False, repr=False)
class Forecaster:
    """One basin's fitted forecast model, from `fit_forecaster` or `load_forecaster`. It holds no observation.

    Attributes
    ----------
    basin
        The basin that it was fitted to.
    unit
        The mean runoff of the training years, in mm/day, by which flow is divided.
    drivers, preprocessing, ensemble, intervals
        The fitted steps, in the order in which they run.
    trained
        The first and last day that it was fitted to.
    future_weather
        What it was trained on after each issue day: "none", "archived" forecasts or "recorded" weather.
    validation_nse
        What `validation` shows.
    """

    basin: Basin
    unit: float
    drivers: DriverSetup
    preprocessing: Preprocessing
    ensemble: ForecastEnsemble
    intervals: ForecastIntervals
    trained: Period
    future_weather: FutureWeather
    validation_nse: dict[str, np.ndarray]

    def __repr__(self) -> str:
        return f"<Forecaster: {self.variant} of basin {self.basin.id}>"

    @property
    def variant(self) -> str:
        """The name of its kind of network, such as ``bs-former``."""
        return self.ensemble.variant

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
        return period[0] <= self.trained[1] and self.trained[0] <= period[1]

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
        discharge: pd.Series | Observations,
        period: Period | None = None,
        weather: xr.Dataset | None = None,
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
            over (issue_time, lead).

        Returns
        -------
        xarray.Dataset
            ``discharge``, ``discharge_lower``, ``discharge_upper`` and ``discharge_linear`` in m3/s over
            (issue_time, lead), and ``gap_days``, the age of the last observation. Days with none in the
            last 30, or without their weather forecast, have NaN.

        Raises
        ------
        InputError
            If the forcing has gaps or is unlike that of the training years, or discharge is negative.
        """
        given = forcing.indexes["time"]
        if weather is None and self.future_weather == "recorded":
            weather = recorded_weather(self.basin, forcing, self.leads)
        known = drivers(self.drivers, self.basin, forcing, weather)
        issued = given if period is None else given[in_period(given, period)]
        flow = self._runoff(discharge, known.time) / self.unit
        inputs = self.preprocessing.samples(flow, known, known.time.get_indexer(issued))
        able = (inputs.age <= LONGEST_GAP_DAYS) & ~np.isnan(inputs.ahead).any(axis=(1, 2))
        flows = np.full((len(_NAMES), *inputs.ahead.shape[:2]), np.nan)
        if able.any():
            best, linear = self.ensemble.predict(inputs[able])
            flows[:, able] = best, *self.intervals.around(best, issued[able], inputs[able]), linear
        flows = (flows * self.unit * self.basin.m3s_per_mm_day).astype(np.float32)
        variables = {
            name: xr.Variable(("issue_time", "lead"), values, {"long_name": text, "units": "m3 s-1"})
            for (name, text), values in zip(_NAMES.items(), flows, strict=True)
        }
        age = {"long_name": "Days from the last observation to the issue time"}
        variables["gap_days"] = xr.Variable("issue_time", inputs.age.astype(np.float32), age)
        coords = {
            "issue_time": ("issue_time", issued.to_numpy(), _ISSUE_TIME),
            "lead": ("lead", np.arange(flows.shape[2], dtype=np.int32) + 1, _LEAD),
        }
        return xr.Dataset(variables, coords, {"future_weather": self.future_weather})

    def newest_day(self, forcing: xr.Dataset, discharge: pd.Series | Observations) -> date:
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
        discharge: pd.Series | Observations,
        day: date | str | None = None,
        weather: xr.Dataset | None = None,
    ) -> pd.DataFrame:
        """Forecast from one day.

        Parameters
        ----------
        forcing, discharge, weather
            As for `hindcast`.
        day
            The last day to read. By default, `newest_day`.

        Returns
        -------
        pandas.DataFrame
            A row for each lead: ``issue_time``, ``lead``, ``date``, ``gap_days``, and ``discharge`` with its
            90% prediction interval, ``discharge_lower`` and ``discharge_upper``, in m3/s.

        Raises
        ------
        InputError
            If the day lacks a year of weather before it, an observation in the last 30 days, or its weather
            forecast.
        """
        time = forcing.indexes["time"]
        day = self.newest_day(forcing, discharge) if day is None else pd.Timestamp(day).date()
        if not time[0] + pd.Timedelta(days=YEAR - 1) <= pd.Timestamp(day) <= time[-1]:
            raise InputError(
                f"a forecast from {day} needs the year of weather up to that day, for snow and soil, but the "
                f"forcing covers {time[0]:%Y-%m-%d} to {time[-1]:%Y-%m-%d}; extend it, or choose another day"
            )
        past = forcing.sel(time=slice(None, day.isoformat()))
        forecast = self.hindcast(past, discharge, (day, day), weather).isel(issue_time=0)
        if not forecast["gap_days"] <= LONGEST_GAP_DAYS:
            raise InputError(
                f"the gauge has no daily value in the {LONGEST_GAP_DAYS} days before {day}; "
                "add recent discharge, or choose another day"
            )
        lead = forecast["lead"].to_numpy()
        dates = pd.Timestamp(day) + pd.to_timedelta(lead, "D")
        if forecast["discharge"].isnull().any():
            raise InputError(
                f"the weather forecast of {day} must cover {dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}; "
                "update it, or choose another day"
            )
        flows = {name: forecast[name].to_numpy() for name in _NAMES if name != "discharge_linear"}
        head = {"issue_time": pd.Timestamp(day), "lead": lead, "date": dates}
        return pd.DataFrame(head | flows | {"gap_days": int(forecast["gap_days"])})

    def _runoff(self, discharge: pd.Series | Observations, time: pd.DatetimeIndex) -> np.ndarray:
        """Lay the daily observations on an axis, in mm/day. Means over longer periods count as gaps."""
        if not isinstance(discharge, Observations):
            if not isinstance(discharge, pd.Series) or not isinstance(discharge.index, pd.DatetimeIndex):
                raise InputError("discharge must be a pandas Series with dates as its index")
            days = discharge.index.tz_localize(None).normalize()
            if days.has_duplicates or (discharge < 0).any() or np.isinf(discharge).any():
                raise InputError("discharge needs one value a day, none negative; mark missing days as NaN")
            discharge = Observations.from_series(discharge.set_axis(days))
            discharge = discharge.scaled(1 / self.basin.m3s_per_mm_day)
        return discharge.values_on(time).astype(float)
