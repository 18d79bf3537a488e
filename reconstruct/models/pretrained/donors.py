"""Donors: the gauged basins near and like a basin, whose embeddings stand in for its own."""

import re

import numpy as np

from reconstruct.core.sphere import great_circle_km
from reconstruct.models.pretrained.inputs import ALWAYS_KNOWN
from reconstruct.models.pretrained.records import Place, Places

#: So many donors serve a basin.
DONORS = 24
#: A donor's weight halves at this distance, and falls to 1/e at this `unlikeness`.
_REACH_KM, _UNLIKENESS = 80.0, 0.4
#: The weight of having no donor, which wins where all are far or unlike.
_NO_DONOR = 0.15


def distances_km(places: Places, place: Place) -> np.ndarray:
    """Return the great-circle distance from one place to each of many."""
    return great_circle_km(place.lat, place.lon, places.lat, places.lon)


def _number(label: str) -> str:
    """Drop a data set's prefix and any leading zeros, so that "usgs:01013500" is "hysets_01013500"."""
    return re.split(r"[\W_]", label)[-1].lstrip("0").lower()


def same_gauge(places: Places, place: Place) -> np.ndarray:
    """Mark the places that are a basin's own gauge, under any name. Its position may be its centroid."""
    away, unequal = distances_km(places, place), np.abs(np.log(places.area_km2 / place.area_km2))
    same = (away < 2) & (unequal < 0.1)
    for near in np.flatnonzero((away < 5 + 2 * np.sqrt(place.area_km2)) & (unequal < 0.3)):
        same[near] |= _number(places.id[near]) == _number(place.id)
    return same


def unlikeness(places: Places, place: Place) -> np.ndarray:
    """Return the mean squared difference from each place, in the static values that every basin has."""
    theirs, its = places.static[:, :ALWAYS_KNOWN], place.static[:ALWAYS_KNOWN]
    return np.nanmean(np.square(theirs.clip(-3, 3) - its.clip(-3, 3)), axis=1)


def choose_donors(places: Places, place: Place, barred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the best donors among the places that are not `barred`, and how alike and near each is."""
    likeness = np.exp(-unlikeness(places, place) / _UNLIKENESS)
    closeness = ~barred * likeness / (1 + (distances_km(places, place) / _REACH_KM) ** 2)
    best = np.argsort(-closeness, kind="stable")[:DONORS]
    return best, closeness[best].astype(np.float32)


def donated(values: np.ndarray, closeness: np.ndarray) -> np.ndarray:
    """Weigh (..., donor, value) by (..., donor). The sum of the weights, below one, comes as a last value."""
    weights = closeness / (closeness.sum(axis=-1, keepdims=True) + _NO_DONOR)
    mean = (weights[..., None] * values).sum(axis=-2)
    return np.concatenate([mean, weights.sum(axis=-1, keepdims=True)], -1, dtype=np.float32)
