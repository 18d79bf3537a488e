"""One basin's forecast model: fitting it, and running it for any issue days."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.archive.parts import observed_on
from reconstruct.core.basin import Basin, Case
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations, Period, axis_step, in_period, span
from reconstruct.core.state import State
from reconstruct.evaluation.metrics import nse
from reconstruct.forecast import ensemble
from reconstruct.forecast.drivers import YEAR, Drivers, drivers, fit_drivers, recorded_weather
from reconstruct.forecast.gaps import LONGEST_GAP_DAYS, fit_filler
from reconstruct.forecast.samples import fit_scaling, fit_separation, fit_week, flow_parts, samples
from reconstruct.forecast.settings import ForecastSettings
from reconstruct.forecast.spread import apply_spread, fit_spread, with_trial_gaps
from reconstruct.models.conceptual import Conceptual
from reconstruct.models.folds import Folds

_NAMES = {
    "discharge": "Forecast discharge",
    "discharge_lower": "Lower bound of the 90% prediction band",
    "discharge_upper": "Upper bound of the 90% prediction band",
    "discharge_linear": "Forecast of a linear autoregression on the same inputs",
}
_ISSUE_TIME = {"long_name": "Last day of the data that the forecast reads"}
# A unit of "days" would make readers turn the leads into durations.
_LEAD = {"long_name": "Days after the issue time"}


def by_lead(values: np.ndarray, days: np.ndarray, leads: int) -> np.ndarray:
    """Return the values that follow each position, as (day, lead), with NaN beyond the end."""
    return np.r_[values, np.full(leads, np.nan)][days[:, None] + np.arange(1, leads + 1)]


def daily_runoff(observed: Observations, time: pd.DatetimeIndex) -> np.ndarray:
    """Lay the daily observations on an axis. Means over longer periods count as gaps."""
    return observed_on(observed, time.to_numpy()).astype(float)


@dataclass(frozen=True, eq=False, repr=False)
class Forecaster:
    """A fitted forecast model. Its state holds no observation.

    Its methods take band `forcing`, laid out as in `Case`, and `discharge`: a daily Series in m3/s, which
    may have gaps, or `Observations` in mm/day. A model that was fitted with a weather forecast also
    takes `weather`: basin means of ``pr`` (mm/day) and ``tas`` (degC) over (issue_time, lead).
    """

    basin: Basin
    state: State

    def __repr__(self) -> str:
        return f"<Forecaster: {self.variant} of basin {self.basin.id}>"

    @property
    def variant(self) -> str:
        return self.state["ensemble"]["variant"]

    @property
    def leads(self) -> int:
        return self.state["drivers"]["leads"]

    @property
    def trained(self) -> Period:
        """The first and last day that it was fitted to."""
        first, last = map(date.fromisoformat, self.state["trained"])
        return first, last

    @property
    def future_weather(self) -> str:
        """What it was trained on after each issue day: "none", "archived" forecasts or "recorded" weather."""
        return self.state["method"]["future_weather"]

    def validation(self) -> pd.DataFrame:
        """Return the NSE on left-out training years, by lead, of each variant that was tried."""
        return pd.DataFrame(self.state["validation"]).rename(lambda index: index + 1).rename_axis("lead")

    def hindcast(
        self,
        forcing: xr.Dataset,
        discharge: pd.Series | Observations,
        period: Period | None = None,
        weather: xr.Dataset | None = None,
    ) -> xr.Dataset:
        """Forecast from each day of a period, reading only what was known on that day.

        Returns
        -------
        xarray.Dataset
            ``discharge``, its band and ``discharge_linear`` in m3/s over (issue_time, lead), and
            ``gap_days``, the age of the last observation. Days with none in the last 30, or without
            their weather forecast, have NaN.
        """
        state, given = self.state, forcing.indexes["time"]
        if weather is None and self.future_weather == "recorded":
            weather = recorded_weather(self.basin, forcing, self.leads)
        known = drivers(state["drivers"], self.basin, forcing, weather)
        issued = given if period is None else given[in_period(given, period)]
        flow = daily_runoff(self._observed(discharge), known.time) / state["unit"]
        inputs = samples(state, flow, flow_parts(state, flow, known), known, known.time.get_indexer(issued))
        able = (inputs.age <= LONGEST_GAP_DAYS) & ~np.isnan(inputs.ahead).any(axis=(1, 2))
        flows = np.full((len(_NAMES), *inputs.ahead.shape[:2]), np.nan)
        if able.any():
            best, linear = ensemble.predict(state["ensemble"], inputs[able])
            flows[:, able] = best, *apply_spread(state["spread"], issued[able], best, inputs[able]), linear
        flows = (flows * state["unit"] * self.basin.m3s_per_mm_day).astype(np.float32)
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
        """Return the forcing's last day or, if the gauge fell silent over 30 days before it, the gauge's."""
        time = forcing.indexes["time"]
        seen = time[~np.isnan(daily_runoff(self._observed(discharge), time))]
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
        day: date | None = None,
        weather: xr.Dataset | None = None,
    ) -> pd.DataFrame:
        """Forecast from one day, by default `newest_day`. Returns a row for each lead, in m3/s."""
        time = forcing.indexes["time"]
        day = self.newest_day(forcing, discharge) if day is None else pd.Timestamp(day).date()
        if not time[0] + pd.Timedelta(days=YEAR - 1) <= pd.Timestamp(day) <= time[-1]:
            raise InputError(
                f"a forecast from {day} needs the year of weather up to that day, for snow and soil, but the "
                f"forcing covers {time[0]:%Y-%m-%d} to {time[-1]:%Y-%m-%d}; extend it, or choose another day"
            )
        past = forcing.sel(time=slice(None, day.isoformat()))
        found = self.hindcast(past, discharge, (day, day), weather).isel(issue_time=0)
        if not found["gap_days"] <= LONGEST_GAP_DAYS:
            raise InputError(
                f"the gauge has no daily value in the {LONGEST_GAP_DAYS} days before {day}; "
                "add recent discharge, or choose another day"
            )
        lead = found["lead"].to_numpy()
        dates = pd.Timestamp(day) + pd.to_timedelta(lead, "D")
        if found["discharge"].isnull().any():
            raise InputError(
                f"the weather forecast of {day} must cover {dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}; "
                "update it, or choose another day"
            )
        flows = {name: found[name].to_numpy() for name in _NAMES if name != "discharge_linear"}
        head = {"issue_time": pd.Timestamp(day), "lead": lead, "date": dates}
        return pd.DataFrame(head | flows | {"gap_days": int(found["gap_days"])})

    def _observed(self, discharge: pd.Series | Observations) -> Observations:
        if isinstance(discharge, Observations):
            return discharge
        if not isinstance(discharge.index, pd.DatetimeIndex):
            raise InputError("discharge must be a Series with dates as its index")
        days = discharge.index.tz_localize(None).normalize()
        if days.has_duplicates or (discharge < 0).any() or np.isinf(discharge).any():
            raise InputError("discharge needs one value a day, none negative; mark missing days as NaN")
        return Observations.from_series(discharge.set_axis(days)).scaled(1 / self.basin.m3s_per_mm_day)


def fit_forecaster(
    case: Case,
    settings: ForecastSettings | None = None,
    *,
    weather: xr.Dataset | None = None,
    simulator: Conceptual | None = None,
    seed: int = 0,
) -> Forecaster:
    """Fit each variant that the settings name, and keep the best on left-out training years.

    Parameters
    ----------
    weather
        Past weather forecasts, if the settings name an archive of them.
    simulator
        A model such as ``hbv``, to calibrate on the training years and read the state of.
    """
    settings = settings or ForecastSettings()
    observed, time = case.observed[case.observed.days == 1], case.forcing.indexes["time"]
    if axis_step(time) != "daily":
        raise InputError("a forecast needs daily forcing, and this is monthly")
    _need_a_year(len(observed), "daily observations")
    if settings.weather:
        weather = recorded_weather(case.basin, case.forcing, settings.leads)
    # Nothing after the last training day may shape the fit.
    forcing = case.forcing.sel(time=slice(None, span(observed)[1].isoformat()))
    fitted = fit_drivers(Case(case.basin, forcing, observed), settings, simulator, seed)
    known = drivers(fitted, case.basin, forcing, weather)
    unit = float(observed.value.mean()) or 1.0
    flow = daily_runoff(observed, known.time) / unit
    days = np.flatnonzero(~np.isnan(flow))
    pairs = ~np.isnan(by_lead(flow, days, settings.leads))
    _need_a_year(pairs.sum(axis=0).min(), "pairs of observations at some lead")
    pairs &= ~np.isnan(known.ahead[days]).any(axis=(1, 2))[:, None]
    _need_a_year(pairs.sum(axis=0).min(), "days with a whole weather forecast in `weather_archive`")
    days = days[pairs.any(axis=1)]
    issued = Observations.from_series(pd.Series(flow[days], known.time[days]))
    fold = Folds.of(issued, settings.folds).at(issued.start)
    common = {"unit": unit, "filler": fit_filler(flow, known), "week": fit_week(flow, known)}
    tried = {
        name: _fit_variant(name, settings, common, flow, known, days, fold, seed) for name in settings.model
    }
    best = max(tried, key=lambda name: np.nan_to_num(tried[name][1][name]).mean())
    state, scores = tried[best]
    described = {
        "method": settings.method,
        "trained": [day.isoformat() for day in span(observed)],
        "validation": {name: found[1][name] for name, found in tried.items()} | {"linear": scores["linear"]},
    }
    return Forecaster(case.basin, state | described | {"drivers": fitted})


def _need_a_year(count: int, what: str) -> None:
    if count <= YEAR:
        raise InputError(
            f"the training period has {count} {what}, and a forecast needs over {YEAR}; "
            "add daily data, or widen `split.train`"
        )


def _fit_variant(
    variant: str,
    settings: ForecastSettings,
    common: State,
    flow: np.ndarray,
    known: Drivers,
    days: np.ndarray,
    fold: np.ndarray,
    seed: int,
) -> tuple[State, dict[str, np.ndarray]]:
    """Return the variant's state, and its own and the regression's validation NSE by lead."""
    separated = variant.startswith("bs-")
    state: State = common | {"separation": fit_separation(settings.baseflow, flow) if separated else None}
    parts = flow_parts(state, flow, known)
    state["scaling"] = fit_scaling(parts, known, days)
    whole = samples(state, flow, parts, known, days)
    targets = np.stack([by_lead(np.where(np.isnan(flow), np.nan, p), days, settings.leads) for p in parts.T])
    state["ensemble"] = ensemble.fit_ensemble(variant, settings.network, whole, targets, fold, seed)
    unseen, linear = ensemble.held_out(state["ensemble"], whole, fold)
    cut = with_trial_gaps(flow, days[0])
    gappy = samples(state, cut, flow_parts(state, cut, known), known, days)
    bridged, obs = ensemble.held_out(state["ensemble"], gappy, fold)[0], targets.sum(axis=0)
    state["spread"] = fit_spread(known.time[days], obs, (unseen, whole), (bridged, gappy))
    return state, {variant: nse(unseen.T, obs.T), "linear": nse(linear.T, obs.T)}
