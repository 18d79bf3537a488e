"""From daily series to what the models read on each issue day."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from reconstruct.analysis.baseflow import baseflow, recession_constant
from reconstruct.forecast.drivers import DailyInputs
from reconstruct.forecast.gaps import GapFiller, filled, fit_filler
from reconstruct.forecast.series import last_known
from reconstruct.forecast.settings import Separation

#: Each token is a mean between two of these ages, in days. Flow forgets details as they grow old, and
#: the storages hold what is older still.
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
    members : (day, member, lead, input)
        The weather inputs of `ahead` under each member of a weather forecast, if they are read apart.
    """

    past: np.ndarray
    now: np.ndarray
    ahead: np.ndarray
    latest: np.ndarray
    age: np.ndarray
    rain: np.ndarray
    members: np.ndarray

    def __getitem__(self, days: np.ndarray) -> Self:
        return type(self)(*(values[days] for values in vars(self).values()))

    @property
    def leads(self) -> int:
        return self.ahead.shape[1]

    def without_weather(self) -> Self:
        """Leave out the weather forecast, and keep the weekly cycle."""
        return replace(self, ahead=self.ahead[..., :1])

    def under(self, member: int) -> Self:
        """Read one member of the weather forecast in place of their mean."""
        return replace(self, ahead=np.dstack([self.ahead[..., :1], self.members[:, member]]))

    def flat(self) -> np.ndarray:
        """Return a constant and then every input, newest token first, as (day, input)."""
        inputs = (self.past[:, ::-1], self.now, self.ahead)
        columns = [values.reshape(len(values), np.prod(values.shape[1:])) for values in inputs]
        return np.column_stack([np.ones(len(self.now), np.float32), *columns])


@dataclass(frozen=True, eq=False)
class Standardisation:
    """Each input's `mean` on the training days, and the `gain` that gives it unit variance."""

    mean: np.ndarray
    gain: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        mean, spread = values.mean(axis=0, dtype=float), values.std(axis=0, dtype=float)
        # An input that never varied in training has taught nothing, so it stays at zero.
        return cls(mean, 1 / np.where(spread > 1e-6 * np.abs(mean) + 1e-12, spread, np.inf))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return ((values - self.mean) * self.gain).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Preprocessing:
    """The fitted steps from flow and `DailyInputs` to `Samples`.

    Attributes
    ----------
    separation
        The baseflow filter, if baseflow and quick flow are forecast apart.
    week
        Each weekday's usual log departure from its week, which power stations cause.
    scaling
        For the inputs ``past``, ``now`` and ``ahead``.
    """

    filler: GapFiller
    separation: Separation | None
    week: np.ndarray
    scaling: dict[str, Standardisation]

    def flow_parts(self, flow: np.ndarray, drivers: DailyInputs) -> np.ndarray:
        """Return the bridged flow as (time, part): whole, or as baseflow and quick flow."""
        whole, settings = filled(self.filler, flow, drivers), self.separation
        if settings is None:
            return whole[:, None]
        base = baseflow(whole, settings.filter, recession=settings.recession, bfi_max=settings.bfi_max)
        return np.column_stack([base, whole - base])

    def samples(
        self, flow: np.ndarray, drivers: DailyInputs, days: np.ndarray, members: np.ndarray | None = None
    ) -> Samples:
        """Gather and standardise the inputs of the issue days at some positions of the time axis.

        `members` holds those days' `member_inputs`. Without them, the weather ahead is the one member.
        """
        parts, week = self.flow_parts(flow, drivers), self.week
        sums = _daily(parts, drivers).cumsum(axis=0)
        tokens = [(sums[days - new] - sums[days - old]) / (old - new) for new, old in pairwise(TOKEN_EDGES)]
        weekday, ahead = drivers.time.day_of_week.to_numpy()[days, None], drivers.ahead[days]
        weekly = (week[(weekday + 1 + np.arange(ahead.shape[1])) % 7] - week[weekday]) / _WEEKLY_UNIT
        return Samples(
            self.scaling["past"](np.stack(tokens[::-1], axis=1)),
            self.scaling["now"](drivers.now[days]),
            np.concatenate([weekly[..., None], self.scaling["ahead"](ahead)], axis=2, dtype=np.float32),
            parts[days],
            last_known(flow)[1][days],
            drivers.weather[days, 0],
            self.scaling["ahead"](ahead[:, None] if members is None else members),
        )


def fit_preprocessing(
    separation: Separation | None, flow: np.ndarray, drivers: DailyInputs, days: np.ndarray
) -> Preprocessing:
    """Fit every step to the training flow, whose issue days are at the positions `days`."""
    # Lyne-Hollick's parameter is not a recession constant, so it keeps its usual value.
    if separation and separation.recession is None and separation.filter != "lyne-hollick":
        recession = recession_constant(flow)
        separation = separation.model_copy(update={"recession": None if np.isnan(recession) else recession})
    unscaled = Preprocessing(fit_filler(flow, drivers), separation, _weekly_cycle(flow, drivers), {})
    past = _daily(unscaled.flow_parts(flow, drivers), drivers)
    inputs = {"past": past[days], "now": drivers.now[days], "ahead": np.concatenate(drivers.ahead[days])}
    return replace(unscaled, scaling={name: Standardisation.of(values) for name, values in inputs.items()})


def _weekly_cycle(flow: np.ndarray, drivers: DailyInputs) -> np.ndarray:
    level = np.log(flow + FLOOR)
    departure = level - np.convolve(level, np.ones(7) / 7, "same")
    known, weekday = ~np.isnan(departure), drivers.time.day_of_week.to_numpy()
    return np.bincount(weekday[known], departure[known], 7) / (np.bincount(weekday[known], minlength=7) + 10)


def _daily(parts: np.ndarray, drivers: DailyInputs) -> np.ndarray:
    return np.column_stack([parts, np.log(parts + FLOOR), drivers.weather])
