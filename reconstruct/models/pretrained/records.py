"""What a basin's model keeps of the pretrained networks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

#: A module's tensors by name.
Tensors = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Scaling:
    """The mean, the spread and the limits of each named input, over the basins that trained."""

    names: list[str]
    mean: np.ndarray
    spread: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, names: list[str], values: np.ndarray) -> "Scaling":
        """Learn from (sample, input), which may have gaps. An input without any value is never read."""
        values = np.where(np.isnan(values).all(axis=0), 0, values.astype(np.float32))
        spread = np.nanstd(values, axis=0, dtype=float)
        return cls(
            names,
            np.nanmean(values, axis=0, dtype=float).astype(np.float32),
            np.where(spread > 1e-6, spread, 1).astype(np.float32),
            np.nanmin(values, axis=0),
            np.nanmax(values, axis=0),
        )

    def standardised(self, values: np.ndarray) -> np.ndarray:
        """Scale (..., input). A value beyond the limits is read as the nearest within them."""
        return ((np.clip(values, self.low, self.high) - self.mean) / self.spread).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Place:
    """A basin's id, position and area, and its standardised `static` values."""

    id: str
    lat: float
    lon: float
    area_km2: float
    static: np.ndarray


@dataclass(frozen=True, eq=False)
class Places:
    """Many of `Place`, field by field."""

    id: list[str]
    lat: np.ndarray
    lon: np.ndarray
    area_km2: np.ndarray
    static: np.ndarray

    @classmethod
    def of(cls, places: Sequence[Place]) -> "Places":
        ids, *numbers = zip(*((p.id, p.lat, p.lon, p.area_km2, p.static) for p in places), strict=True)
        return cls(list(ids), *map(np.array, numbers))

    def __iter__(self) -> Iterator[Place]:
        return map(Place, self.id, self.lat, self.lon, self.area_km2, self.static)


@dataclass(frozen=True, eq=False)
class Donation:
    """What a recipe's gauged basin gives to the others.

    `embeddings` are (network, value), and NaN for a network that it did not tune. `error` is as `error_size`
    gives it for the basin taken as ungauged.
    """

    place: Place
    embeddings: np.ndarray
    error: float


@dataclass(frozen=True, eq=False)
class ErrorsElsewhere:
    """The intervals of ungauged rivers, as in `Weights`, with one basin's predictors and mean runoff."""

    intervals: dict[str, Any]
    predictors: np.ndarray
    mean_runoff: float


@dataclass(frozen=True, eq=False)
class TunedNetworks:
    """One basin's networks, one for each fold.

    Attributes
    ----------
    inputs, series
        The version of the inputs that they read, and their scaling.
    further, further_series
        The variables that they have learnt to read in this basin, and the scaling of those.
    runoff, adaptations
        Each one's `RunoffModule` and its adaptation.
    pr_factor
        The factor on precipitation.
    usual_degc, shifts_degc, factors
        The mean temperature that they were fitted in, and the factors on their flow in climates that are so
        much warmer, by which they respond as the simulator does.
    donation, errors
        What a gauged basin gives to others; or what an ungauged basin's intervals are made from.
    """

    inputs: int
    series: Scaling
    further: list[str]
    further_series: Scaling | None
    runoff: list[Tensors]
    adaptations: np.ndarray
    pr_factor: float
    usual_degc: float
    shifts_degc: np.ndarray = field(default_factory=lambda: np.zeros(1))
    factors: np.ndarray = field(default_factory=lambda: np.ones(1))
    donation: Donation | None = None
    errors: ErrorsElsewhere | None = None


def halved(tensors: Tensors) -> Tensors:
    """Round weights to half precision, in which they are stored."""
    return {name: values.astype(np.float16) for name, values in tensors.items()}
