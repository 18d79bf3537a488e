"""The best estimate of a basin's daily flow, from its simulation, its neighbours and its own observations.

Errors are differences of square roots of flow over its mean. They are those of ``discharge`` itself, in
every year.

1. **Neighbours.** A basin takes the ten gauges whose errors should be most like its own, within 400 km or on
   the same river. It takes others for the years in which these have no values. The expected correlation is
   0.6 / (1 + distance / 50 km), raised towards 1 by the share of area that two nested basins have in common.
   A monthly neighbour's errors are spread smoothly over its days. What lies beyond a break in a record is
   left out, unless it is the simulation that changes there and not the river.
2. **Drift.** Each neighbour's error is smoothed over about seven years, and set against its level in the
   years of the basin's own record. It counts as far as the simulation has moved with it, which tells a drift
   of the forcing from a drift of the gauge. The median of the neighbours corrects the basin where it is clear
   of their scatter, and fades beyond 250 km. One long gauge is enough.
3. **Regression** uses the neighbours that share 365 days or 24 longer means with the gauge. The predictors
   are each neighbour's errors on the day before, the day itself and the day after, and the difference between
   its simulation and the basin's. Each set of neighbours that report together has its own ridge regression,
   cross-validated over five blocks of the record. A day takes the best regression whose neighbours all
   report, if that takes away 5% of the squared error, both of flows and of roots. An update with a small gain
   is made only in part.
4. **Kriging** uses all other neighbours, with the expected correlations. These are scaled down if the
   neighbours' errors agree less with each other than expected.
5. **Gaps.** The errors that remain at both ends of a gap, in logarithms, are carried into it by their own
   autocorrelation, for at most a year.

The interval is that of ``discharge``, narrowed in fourth roots by the factor that cross-validation or kriging
gives, and narrowed further near an observation.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from reconstruct.core.filled_from import FilledFrom
from reconstruct.core.flags import FLAG_DTYPE
from reconstruct.core.periods import Observations
from reconstruct.postprocess.regional.drift import regional_drift
from reconstruct.postprocess.regional.errors import GaugeErrors, Update
from reconstruct.postprocess.regional.gaps import bridge, with_means
from reconstruct.postprocess.regional.kriging import kriged_updates
from reconstruct.postprocess.regional.neighbours import Place, distances_km, expected_correlation
from reconstruct.postprocess.regional.regression import Regression

#: The share of a day's squared error that a mean over ten days or a month takes away.
_OF_LONGER_MEAN = 0.4
#: The share of the squared error that is new in other decades, and that no neighbour explains.
_UNFORESEEN = 0.03


@dataclass(frozen=True, eq=False)
class Filled:
    """A basin's flow on each day, and what is known of it.

    Attributes
    ----------
    daily_width, monthly_width
        The factors by which the simulation's prediction intervals shrink.
    source
        A sum of `FilledFrom`.
    weights
        For each neighbour, the share of its error that is passed on: NaN on days that it does not inform.
    """

    flow: np.ndarray
    daily_width: np.ndarray
    monthly_width: np.ndarray
    source: np.ndarray
    weights: dict[str, np.ndarray]

    @classmethod
    def unchanged(cls, sim: np.ndarray) -> Self:
        return cls(
            sim.astype(float), np.ones(len(sim)), np.ones(len(sim)), np.zeros(len(sim), FLAG_DTYPE), {}
        )


def from_neighbours(
    place: Place,
    sim: np.ndarray,
    obs: Observations,
    days: np.ndarray,
    neighbours: Sequence[GaugeErrors],
    places: Mapping[str, Place],
) -> Filled:
    """Update a simulation by the errors at other gauges.

    Parameters
    ----------
    place, sim, days
        The basin, and its daily flow on an axis that the neighbours share. It is NaN where it has no forcing.
    obs
        The observations from which weights may be learnt, in the unit of `sim`. There may be none.
    neighbours, places
        The other gauges' errors, and where each lies.
    """
    filled = Filled.unchanged(sim)
    if not neighbours:
        return filled
    others = [places[other.basin] for other in neighbours]
    correlation = np.stack([expected_correlation(each, [place, *others]) for each in (place, *others)])
    informs = np.zeros((len(others), len(days)), bool)
    if len(obs):
        factor, informs = regional_drift(neighbours, distances_km(place, others), obs.overlaps(days))
        if _helps(sim * factor**2, sim, obs, days):
            filled.flow[:] = sim = sim * factor**2
            scale = factor.astype(np.float32)
            neighbours = [
                replace(n, root=n.root * scale, error=n.error - n.root * (scale - 1)) for n in neighbours
            ]
        else:
            informs[:] = False
    weights = np.where(informs, np.float32(0), np.float32(np.nan))
    unexplained = np.ones(len(days))
    for update in _updates(sim, obs, days, neighbours, correlation):
        better = update.unexplained < unexplained[update.days]
        at = update.days[better]
        filled.flow[at], unexplained[at] = update.flow[better], update.unexplained
        filled.daily_width[at] = np.sqrt(_UNFORESEEN + (1 - _UNFORESEEN) * update.daily_width**2)
        filled.monthly_width[at] = np.sqrt(_UNFORESEEN + (1 - _UNFORESEEN) * update.monthly_width**2)
        weights[:, at] = np.where(informs[:, at], 0, np.nan)
        for index, weight in update.weights.items():
            weights[index, at] = weight
    weights[:, np.isnan(sim)] = np.nan
    for other, weight in zip(others, weights, strict=True):
        filled.source[np.isfinite(weight)] |= FilledFrom[place.relation_of(other).upper()].value
        filled.weights[other.id] = np.fmax(weight, filled.weights.get(other.id, np.nan))
    return filled


def _helps(drifted: np.ndarray, sim: np.ndarray, obs: Observations, days: np.ndarray) -> bool:
    """Tell whether the basin's own record, as far as it reaches into a drift, allows its correction."""
    after, before = (
        np.square(np.sqrt(obs.means_of(flow, days)) - np.sqrt(obs.value)) for flow in (drifted, sim)
    )
    return bool(after.sum() <= 1.02 * before.sum())


def _updates(
    sim: np.ndarray,
    obs: Observations,
    days: np.ndarray,
    neighbours: Sequence[GaugeErrors],
    correlation: np.ndarray,
) -> list[Update]:
    """Regress on the neighbours that share years with the gauge, and krige the others."""
    regression = Regression(sim, obs, days, neighbours, correlation[0, 1:])
    updates = regression.updates()
    if len(rest := np.flatnonzero(~regression.shares_years).tolist()):
        among = [0, *(index + 1 for index in rest)]
        for update in kriged_updates(
            sim, [neighbours[index] for index in rest], correlation[np.ix_(among, among)]
        ):
            updates.append(
                replace(update, weights={rest[index]: weight for index, weight in update.weights.items()})
            )
    return updates


def with_observations(filled: Filled, obs: Observations, days: np.ndarray) -> Filled:
    """Put in the basin's own observations, and make the days around them meet these."""
    if not len(obs):
        return filled
    known, longer = np.full(len(days), np.nan), obs[obs.days > 1]
    if len(longer):
        known = with_means(filled.flow, longer, days)
    averaged, single = np.isfinite(known), obs.positions(days)[0][obs.days == 1]
    known[single] = obs.value[obs.days == 1]
    flow, explained = bridge(filled.flow, known, np.where(averaged, _OF_LONGER_MEAN, 1.0))
    source = filled.source | (explained > 0) * np.where(
        averaged, FilledFrom.OBSERVED_MEAN, FilledFrom.OWN_GAUGE
    )
    source[single] = FilledFrom.OBSERVED
    source[np.isnan(flow)] = 0
    left = np.sqrt(1 - explained)
    return Filled(
        flow,
        filled.daily_width * left,
        filled.monthly_width * left * np.isnan(known),
        source.astype(FLAG_DTYPE),
        {
            name: np.where(source > FilledFrom.OBSERVED, weight, np.nan)
            for name, weight in filled.weights.items()
        },
    )
