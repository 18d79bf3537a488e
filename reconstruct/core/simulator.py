"""The contract between conceptual models and the methods that sample their parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    import xarray as xr

#: Where runoff comes from, as in ``runoff_rain``, ``share_rain`` and ``discharge_rain``.
SOURCES = ("rain", "snow", "ice")


@dataclass(frozen=True)
class Parameter:
    """The range of one parameter of a simulator.

    Attributes
    ----------
    lower, upper : float
        The bounds of the search, in the parameter's unit.
    default : float
        The value that it takes when it is not searched.
    log : bool
        Whether it is searched on a logarithmic scale. Both bounds must then be positive.
    """

    lower: float
    upper: float
    default: float
    log: bool = False


class ParameterSpace:
    """Named parameters in the order of a simulator's columns.

    Parameters
    ----------
    parameters : mapping of str to Parameter

    Attributes
    ----------
    names : list of str
    lower, upper, default : ndarray, (parameter,)

    Examples
    --------
    >>> space = ParameterSpace({"K2": Parameter(0.001, 0.1, 0.02, log=True)})
    >>> space.from_unit(np.array([[0.5]])).round(3)
    array([[0.01]])
    """

    def __init__(self, parameters: Mapping[str, Parameter]) -> None:
        self.parameters = dict(parameters)
        self.names = list(parameters)
        self.lower = np.array([p.lower for p in parameters.values()], float)
        self.upper = np.array([p.upper for p in parameters.values()], float)
        self.default = np.array([p.default for p in parameters.values()], float)
        self._log = np.array([p.log for p in parameters.values()], bool)
        self._origin = self._warp(self.lower)
        self._span = self._warp(self.upper) - self._origin

    def __len__(self) -> int:
        return len(self.names)

    def _warp(self, values: np.ndarray) -> np.ndarray:
        return np.log(values, out=np.array(values, float), where=self._log)

    def from_unit(self, unit: np.ndarray) -> np.ndarray:
        """Map points of the unit cube, (..., parameter), to parameter values."""
        warped = self._origin + unit * self._span
        return np.exp(warped, out=warped, where=self._log)

    def to_unit(self, values: np.ndarray) -> np.ndarray:
        """Map parameter values, (..., parameter), to points of the unit cube. It inverts `from_unit`."""
        return (self._warp(values) - self._origin) / self._span

    def varied(self, base: np.ndarray, names: Sequence[str], values: np.ndarray) -> np.ndarray:
        """Return copies of the set `base` in which the parameters `names` take `values`, (set, name)."""
        sets = np.full((len(values), len(self)), base, float)
        sets[:, [self.names.index(name) for name in names]] = values
        return sets


class Simulator(Protocol):
    """One basin and its weather, ready to turn batches of parameter sets into hydrographs."""

    @property
    def space(self) -> ParameterSpace:
        """The free parameters."""

    @property
    def time(self) -> pd.DatetimeIndex:
        """The days of the output. Spin-up comes before them."""

    def __call__(self, parameters: np.ndarray) -> np.ndarray:
        """Map (set, parameter) to runoff in mm/day, (set, time). Batches of 32 or 64 are the fastest."""

    def details(self, parameters: np.ndarray) -> "xr.Dataset":
        """Return ``runoff`` with the storages and fluxes behind it, on (set, time).

        Where the simulator knows them, ``runoff_rain``, ``runoff_snow`` and ``runoff_ice`` sum to
        ``runoff``, and ``glacier_area_km2`` and ``mass_balance_mm`` are on (set, year).
        """


def run_with_misfit(simulator: Simulator, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return runoff, and each set's disagreement with what else the simulator knows, such as its ice."""
    if with_misfit := getattr(simulator, "with_misfit", None):
        return with_misfit(parameters)
    return simulator(parameters), np.zeros(len(parameters))
