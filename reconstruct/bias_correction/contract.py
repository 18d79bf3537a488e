"""What every correction offers. A correction is its settings; what it learns is a record."""

from typing import Any

import numpy as np
import pandas as pd

from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations, axis_step, period_bounds
from reconstruct.core.records import build, returned_by
from reconstruct.core.settings import Method
from reconstruct.evaluation.climatology import month_of

#: No fitted number rests on fewer observations: it would be noise, and would give them away.
FEWEST_VALUES = 5

#: A month in which the model is all but dry would otherwise turn a later storm into a deluge.
LARGEST_FACTOR = 10.0


class Correction(Method):
    """A bias correction: a map from simulated values to corrected ones.

    One that a recipe can name has a field ``kind``. The return annotation of its `fit` names the record that
    a release stores for it.
    """

    def fit(self, sim: np.ndarray, time: pd.DatetimeIndex, obs: Observations, *, paired: bool = True) -> Any:
        """Learn the correction.

        Parameters
        ----------
        sim : (time,)
            The simulation, in the unit of `obs`. NaN is left out.
        time
            A gap-free daily or monthly axis.
        paired
            Whether `sim` tries to follow the observed days, as modelled flow does. It is then
            averaged over each observed period. Otherwise, as for a climate model, the two are
            independent samples of any dates and lengths.

        Returns
        -------
        record
            Summary values from which no observation can be read back.
        """
        raise NotImplementedError

    def fit_validated(
        self, sim: np.ndarray, held_out: np.ndarray, time: pd.DatetimeIndex, obs: Observations, paired: bool
    ) -> Any:
        """`fit`, as a step of a chain that also has the model's out-of-fold flow. Most steps need none."""
        return self.fit(sim, time, obs, paired=paired)

    def apply(self, fitted: Any, sim: np.ndarray, time: pd.DatetimeIndex) -> np.ndarray:
        """Correct (..., time) with what `fit` learnt. A value depends on itself and its date alone."""
        raise NotImplementedError

    def restore(self, stored: Any) -> Any:
        """Make the record that `fit` returns from its plain data."""
        return build(returned_by(self.fit), stored)


def samples(
    sim: np.ndarray, time: pd.DatetimeIndex, obs: Observations, paired: bool
) -> tuple[Observations, Observations]:
    """Return the simulated and the observed sample that a fit compares, without NaN."""
    sim = np.asarray(sim, np.float64)
    obs = obs[np.isfinite(obs.value)]
    if paired:
        obs = obs.on_axis(time)
        model = Observations(obs.start, obs.end, obs.means_of(sim, time))
        obs = obs[np.isfinite(model.value)]
    else:
        model = Observations(*period_bounds(time, axis_step(time)), sim)
    model = model[np.isfinite(model.value)]
    if (count := min(len(model), len(obs))) < FEWEST_VALUES:
        raise InputError(
            f"a correction needs at least {FEWEST_VALUES} observed and simulated values and has {count}: "
            "check that their dates overlap, or set `correction: none`"
        )
    return model, obs


def refuse_negative(*sampled: Observations) -> None:
    """Stop a correction that is meant for amounts from being fitted to, say, temperature."""
    if any(sample.value.min() < 0 for sample in sampled):
        raise InputError(
            "this correction is for amounts and found negative values: "
            "for temperature, use linear_scaling or quantile with `additive: true`"
        )


class ValueMapping(Correction):
    """A correction that is one function of the value, or one for each calendar month.

    A month takes the function of the whole year if it has fewer than `FEWEST_VALUES` values, or
    would need more than `LARGEST_FACTOR` times the year's factor.

    Attributes
    ----------
    by_month
        Whether each calendar month has its own function. A month with under five values takes that of the
        whole year.
    """

    by_month: bool = False

    @property
    def signed(self) -> bool:
        """Whether values may be negative."""
        return False

    def fit_values(self, sim: np.ndarray, obs: np.ndarray) -> Any:
        """Learn the function from two samples without NaN. None leaves values as they are."""
        raise NotImplementedError

    def map_values(self, fitted: Any, sim: np.ndarray) -> np.ndarray:
        """Apply the function that `fit_values` learnt."""
        raise NotImplementedError

    def fit(
        self, sim: np.ndarray, time: pd.DatetimeIndex, obs: Observations, *, paired: bool = True
    ) -> list[Any]:
        model, obs = samples(sim, time, obs, paired)
        if not self.signed:
            refuse_negative(model, obs)
        if not self.by_month:
            return [self.fit_values(model.value, obs.value)]
        months = []
        for month in range(12):
            pair = [sample.value[month_of(sample.start) == month] for sample in (model, obs)]
            enough = min(map(len, pair)) >= FEWEST_VALUES
            if enough and not self.signed:
                enough = (
                    pair[1].mean() * model.value.mean() <= LARGEST_FACTOR * pair[0].mean() * obs.value.mean()
                )
            months.append(self.fit_values(*pair) if enough else self.fit_values(model.value, obs.value))
        return months

    def apply(self, fitted: list[Any], sim: np.ndarray, time: pd.DatetimeIndex) -> np.ndarray:
        corrected = np.maximum(sim, -np.inf if self.signed else 0, dtype=np.float64)
        for month, function in enumerate(fitted):
            steps = month_of(time) == month if self.by_month else slice(None)
            if function is not None:
                corrected[..., steps] = self.map_values(function, corrected[..., steps])
        return corrected

    def restore(self, stored: Any) -> list[Any]:
        return [build(returned_by(self.fit_values), function) for function in stored]
