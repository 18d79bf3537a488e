"""The summary of a basin's training years that scales its networks' inputs and tells it from other basins."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from reconstruct.core.records import build


@dataclass(frozen=True, eq=False)
class StorageScales:
    """The `factor` on precipitation for the two uncalibrated HBVs, and the spread of two of their fluxes."""

    factor: float
    recharge: np.ndarray
    slow_flow: np.ndarray


@dataclass(frozen=True)
class BestLag:
    """The forcing variable and lag that correlate best with flow; if `summed`, as a total over the lag."""

    variable: str
    lag: int
    summed: bool
    correlation: float


@dataclass(frozen=True, eq=False)
class Profile:
    """A basin's typical flow (`scale`) and spread of precipitation in mm/day, and its `static` attributes.

    `storages` and `lagged` are there only if some input needs them.
    """

    scale: float
    pr_spread: float
    static: dict[str, float]
    storages: StorageScales | None = None
    lagged: BestLag | None = None


def profile_from_format_1(stored: dict[str, Any]) -> Profile:
    """Read a profile as saved models and forecast models of format 1 hold it."""
    return build(Profile, stored | {"static": stored["traits"], "storages": stored.get("stores")})
