"""Year-to-year persistence, which every test here allows for as an AR(1) process."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from reconstruct.analysis.years import Labelled, as_series
from reconstruct.core.errors import InputError

#: Beyond this a series is all but a random walk, and the corrections divide by next to nothing.
STRONGEST = 0.95


@dataclass(frozen=True, eq=False)
class Yearly:
    """An annual series: one value a year, in order and without the missing years."""

    years: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, series: Labelled) -> Self:
        """Read a series whose index is years, or dates with one in each year."""
        series = as_series(series)
        index = series.index
        years = np.asarray(index.year if isinstance(index, pd.DatetimeIndex | pd.PeriodIndex) else index, int)
        if len(np.unique(years)) < len(years):
            raise InputError("the test needs one value a year; make them with annual_statistics")
        values = series.to_numpy(float, na_value=np.nan)
        order = np.argsort(years)
        order = order[np.isfinite(values[order])]
        return cls(years[order], values[order])

    def __len__(self) -> int:
        return len(self.years)

    @cached_property
    def later(self) -> np.ndarray:
        """The positions of the years that directly follow another."""
        return np.flatnonzero(np.diff(self.years) == 1) + 1

    def persistence(self, residuals: np.ndarray, terms: int) -> float:
        """Estimate the lag-one correlation from the residuals of a fit with so many smooth terms.

        Fitting takes persistence out of the residuals, so the plain estimate is too low by about
        ``(terms (1 + rho) + 2 rho) / n``. Left in, that bias doubles the false alarms of a short series.
        """
        now, before = residuals[self.later], residuals[self.later - 1]
        n = len(now)
        if n <= terms + 2 or before @ before <= 1e-20 * (self.values @ self.values):
            return 0.0
        plain = now @ before / (before @ before)
        return float(np.clip((n * plain + terms) / (n - terms - 2), 0, STRONGEST))

    def whiten(self, values: np.ndarray, rho: float) -> np.ndarray:
        """Turn AR(1) noise on (year, ...) into white noise, whatever the gaps (Prais and Winsten)."""
        memory = np.r_[0.0, rho ** np.diff(self.years)].reshape(-1, *[1] * (values.ndim - 1))
        return (values - memory * np.roll(values, 1, axis=0)) / np.sqrt(1 - memory**2)


def least_squares(design: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the coefficients and the residuals."""
    coefficients = np.linalg.lstsq(design, values)[0]
    return coefficients, values - design @ coefficients
