"""Which gauges may inform a basin, and how alike their errors are expected to be from the map alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal

import numpy as np

from reconstruct.core.basin import Basin, down_river
from reconstruct.core.sphere import great_circle_km

#: A gauge is taken if fewer than the first number of better ones report in most of its years, or fewer
#: than the second in any.
_MOST, _FEWEST = 10, 3
_FARTHEST_KM = 400

#: Daily errors of two separate basins correlate by `_AT_NO_DISTANCE`, halved at a distance of `_HALVING_KM`.
_AT_NO_DISTANCE, _HALVING_KM = 0.6, 50


@dataclass(frozen=True)
class Place:
    """Where a basin lies, on the map and on its river. `below` are the basins further down."""

    id: str
    lat: float
    lon: float
    area_km2: float
    below: tuple[str, ...] = ()

    def relation_of(self, other: "Place") -> Literal["upstream", "downstream", "nearby"]:
        return "downstream" if other.id in self.below else "upstream" if self.id in other.below else "nearby"


def places_of(basins: Mapping[str, Basin]) -> dict[str, Place]:
    links = {name: basin.downstream for name, basin in basins.items()}
    return {
        name: Place(name, basin.lat, basin.lon, basin.area_km2, tuple(down_river(name, links)))
        for name, basin in basins.items()
    }


def distances_km(place: Place, others: Sequence[Place]) -> np.ndarray:
    """Return the great-circle distance to each of the others."""
    return great_circle_km(place.lat, place.lon, [p.lat for p in others], [p.lon for p in others])


def expected_correlation(place: Place, others: Sequence[Place]) -> np.ndarray:
    """Estimate how a basin's errors correlate with each other's, from distance and the area that they share.

    >>> upper, lower = Place("upper", 47, 9, 50, ("lower",)), Place("lower", 47, 9.3, 100)
    >>> expected_correlation(upper, [upper, lower, Place("beside", 47, 9.3, 100)]).round(1)
    array([1. , 0.7, 0.4])
    """
    apart = _AT_NO_DISTANCE / (1 + distances_km(place, others) / _HALVING_KM)
    nested = [other.id == place.id or place.relation_of(other) != "nearby" for other in others]
    ratio = np.array([other.area_km2 for other in others]) / place.area_km2
    return apart + (1 - apart) * nested * np.minimum(ratio, 1 / ratio)


def choose_neighbours(place: Place, gauges: Sequence[Place], years: Mapping[str, np.ndarray]) -> list[Place]:
    """List the gauges that are among the most alike in the `years` that they report, the most alike first."""
    others = [gauge for gauge in gauges if gauge.id != place.id]
    near = distances_km(place, others) <= _FARTHEST_KM
    reporting, chosen = np.zeros(date.max.year + 1, int), []
    for index in np.argsort(-expected_correlation(place, others), kind="stable").tolist():
        other = others[index]
        if near[index] or place.relation_of(other) != "nearby":
            better = reporting[years[other.id]]
            if better.min() < _FEWEST or (better < _MOST).mean() > 0.5:
                reporting[years[other.id]] += 1
                chosen.append(other)
    return chosen
