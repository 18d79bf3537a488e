"""From daily series to what the models read on each issue day."""

from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Self

import numpy as np

from reconstruct.analysis.baseflow import baseflow, recession_constant
from reconstruct.core.state import State
from reconstruct.forecast.covariates import last_known
from reconstruct.forecast.drivers import Drivers
from reconstruct.forecast.gaps import filled
from reconstruct.forecast.settings import Separation

#: Each token is a mean between two of these ages, in days. Flow forgets details as they grow old, and
#: the stores hold what is older still.
TOKEN_EDGES = (0, 1, 2, 3, 5, 8, 17, 45)
#: Added to flow, as a share of its mean, before a logarithm or a root.
FLOOR = 0.1
#: A change of 5% from one day of the week to another counts like one standard deviation of other inputs.
_WEEKLY_UNIT = 0.05


@dataclass(frozen=True)
class Samples:
    """The inputs of some issue days. Flows are in units of the training mean.

    Attributes
    ----------
    past : (day, token, input)
        The oldest token first. The first inputs are the parts of the flow.
    now : (day, input)
    ahead : (day, lead, input)
    latest : (day, part)
        The flow of the issue day, bridged if it is missing.
    age : (day,)
        Days since the last observation; NaN before the first.
    rain : (day,)
        The root of the issue day's precipitation.
    """

    past: np.ndarray
    now: np.ndarray
    ahead: np.ndarray
    latest: np.ndarray
    age: np.ndarray
    rain: np.ndarray

    def __getitem__(self, days: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name)[days] for field in fields(self)))

    def flat(self) -> np.ndarray:
        """Return a constant and then every input, newest token first, as (day, input)."""
        inputs = (self.past[:, ::-1], self.now, self.ahead)
        columns = [one.reshape(len(one), np.prod(one.shape[1:])) for one in inputs]
        return np.column_stack([np.ones(len(self.now), np.float32), *columns])


def fit_separation(settings: Separation, flow: np.ndarray) -> State:
    """Fix the filter. Lyne-Hollick's parameter is not a recession constant, so it keeps its usual value."""
    recession = settings.recession
    if recession is None and settings.filter != "lyne-hollick":
        found = recession_constant(flow)
        recession = None if np.isnan(found) else found
    return {"method": settings.filter, "recession": recession, "bfi_max": settings.bfi_max}


def fit_week(flow: np.ndarray, drivers: Drivers) -> np.ndarray:
    """Return each weekday's usual log departure from its week, which power stations cause."""
    level = np.log(flow + FLOOR)
    departure = level - np.convolve(level, np.ones(7) / 7, "same")
    known, weekday = ~np.isnan(departure), drivers.time.dayofweek.to_numpy()
    return np.bincount(weekday[known], departure[known], 7) / (np.bincount(weekday[known], minlength=7) + 10)


def flow_parts(state: State, flow: np.ndarray, drivers: Drivers) -> np.ndarray:
    """Return the bridged flow as (time, part): whole, or as baseflow and quick flow."""
    whole = filled(state["filler"], flow, drivers)
    if state["separation"] is None:
        return whole[:, None]
    base = baseflow(whole, **state["separation"])
    return np.column_stack([base, whole - base])


def _daily(parts: np.ndarray, drivers: Drivers) -> np.ndarray:
    return np.column_stack([parts, np.log(parts + FLOOR), drivers.weather])


def fit_scaling(parts: np.ndarray, drivers: Drivers, days: np.ndarray) -> State:
    """Find each input's mean and spread on the training days."""
    inputs = {
        "past": _daily(parts, drivers)[days],
        "now": drivers.now[days],
        "ahead": np.concatenate(drivers.ahead[days]),
    }
    found = {}
    for name, values in inputs.items():
        mean, spread = values.mean(axis=0, dtype=float), values.std(axis=0, dtype=float)
        # An input that never varied in training has taught nothing, so it stays at zero.
        gain = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-6 * np.abs(mean) + 1e-12)
        found[name] = {"mean": mean, "gain": gain}
    return found


def samples(state: State, flow: np.ndarray, parts: np.ndarray, drivers: Drivers, days: np.ndarray) -> Samples:
    """Gather and standardise the inputs of the issue days at some positions of the time axis."""

    def scaled(name: str, values: np.ndarray) -> np.ndarray:
        return ((values - state["scaling"][name]["mean"]) * state["scaling"][name]["gain"]).astype(np.float32)

    sums = _daily(parts, drivers).cumsum(axis=0)
    tokens = [(sums[days - new] - sums[days - old]) / (old - new) for new, old in pairwise(TOKEN_EDGES)]
    week, weekday = state["week"], drivers.time.dayofweek.to_numpy()[days, None]
    weekly = (week[(weekday + 1 + np.arange(drivers.ahead.shape[1])) % 7] - week[weekday]) / _WEEKLY_UNIT
    return Samples(
        scaled("past", np.stack(tokens[::-1], axis=1)),
        scaled("now", drivers.now[days]),
        np.concatenate([weekly[..., None], scaled("ahead", drivers.ahead[days])], axis=2, dtype=np.float32),
        parts[days],
        last_known(flow)[1][days],
        drivers.weather[days, 0],
    )
