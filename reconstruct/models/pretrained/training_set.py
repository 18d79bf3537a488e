"""How a basin stands to those that trained the networks: is its gauge among them, and is it like any?"""

from datetime import date

import numpy as np
import xarray as xr

from reconstruct.core.basin import Basin
from reconstruct.core.periods import Period, axis_step
from reconstruct.core.source import Files
from reconstruct.models.pretrained import inputs
from reconstruct.models.pretrained.donors import same_gauge, unlikeness
from reconstruct.models.pretrained.months import spread_over_days
from reconstruct.models.pretrained.records import Place
from reconstruct.models.pretrained.weights import Weights, open_weights

#: A basin's climate is that of so many days, if its forcing has them. The lead before fills the storages.
USUAL_DAYS, LEAD_DAYS = 7305, 1096
#: A value counts as beyond the training basins' by this many standard deviations.
_MARGIN = 0.05
#: The static values to speak of, and the words for less and for more of each.
_COMPARED = {
    "area": ("smaller", "larger"),
    "latitude": ("nearer the equator", "nearer the pole"),
    "ice": ("less glaciated", "more glaciated"),
    "precipitation": ("drier", "wetter"),
    "temperature": ("colder", "warmer"),
    "elevation": ("lower", "higher"),
}
#: Under one in a hundred of the shipped weights' records is as unlike every other gauge as this.
_UNLIKE = 0.3


def _beyond(weights: Weights, static: dict[str, float]) -> dict[str, bool]:
    """Name the static values that lie beyond those of all training basins, and tell whether above."""
    scaling, values = weights.static, np.array(list(static.values()))
    below, above = scaling.low - values, values - scaling.high
    outside = np.fmax(below, above) > _MARGIN * scaling.spread
    return {name: bool(above[i] > 0) for i, name in enumerate(static) if outside[i]}


def place_of(weights: Weights, basin: Basin, static: dict[str, float]) -> Place:
    """Standardise a basin. An attribute beyond all that trained may be in other units, and is not read."""
    unread = dict.fromkeys(_beyond(weights, static).keys() & inputs.ATTRIBUTES, np.nan)
    values = weights.static.standardised(np.array(list((static | unread).values())))
    return Place(basin.id, basin.lat, basin.lon, basin.area_km2, values)


def years_of_gauge(file: Files | bool, basin: Basin) -> list[Period]:
    """List the periods of a basin's own gauge that trained the weights."""
    weights = open_weights(file)
    positions = [(basin.lat, basin.lon), *([basin.outlet[::-1]] if basin.outlet else [])]
    places = (Place(basin.id, lat, lon, basin.area_km2, np.empty(0)) for lat, lon in positions)
    records = np.flatnonzero(np.any([same_gauge(weights.gauges, place) for place in places], axis=0))
    periods = {period for record in records for period in weights.periods[record]}
    return [(date.fromisoformat(first), date.fromisoformat(last)) for first, last in sorted(periods)]


def differences(file: Files | bool, basin: Basin, forcing: xr.Dataset) -> list[str]:
    """Say how a basin differs from all that trained the weights."""
    weights, monthly = open_weights(file), axis_step(forcing.indexes["time"]) == "monthly"
    recent = (spread_over_days(forcing) if monthly else forcing).isel(time=slice(-USUAL_DAYS, None))
    static = inputs.static_inputs(basin, inputs.weather_inputs(basin, recent), slice(None))
    beyond = _beyond(weights, static)
    phrases = [_COMPARED[name][above] for name, above in beyond.items() if name in _COMPARED]
    if not phrases and unlikeness(weights.gauges, place_of(weights, basin, static)).min() > _UNLIKE:
        phrases.append("another kind of climate")
    return phrases + [f"{name} is out of range and not read" for name in beyond if name in inputs.ATTRIBUTES]
