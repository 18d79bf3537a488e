"""Holding simulated ice to what is known of its past: inventories, measured balances and regional rates.

Half a degree of error in the forcing is half a metre of ice a year, which over a century is a whole glacier.
So the known history is worked out first, without the forcing, and HBV is calibrated on ice of that size. Then
the air over the ice is made warmer or colder, as little as will do, until the simulated balances agree.

The known history starts from the region's published balances, and is moved to agree with the glacier's own
inventories and measured balances. Each counts by its standard error:

- A measured balance holds for its year, with an error of 100 mm.
- Another inventory holds for the years between it and the main one, with an error of 2% of its area.
- The region's balance holds for 1961-1980, 1981-2000 and 2001-2016. It has its published error, and 150 mm a
  year for one basin against its region.
- All years before 1961 together have the mean of those three, with another 300 mm a year.

In calibration, a mean balance that is 1 m a year from the known one costs 0.3 of NSE, times the share of ice
in the basin. The shift of temperature is saved with the model. After the last known year the latest shift
stays, and the ice follows the weather.

A release's ``ice_history`` says what the ice is held to. Where the forcing does not give that history, it
names the largest twenty-year shift if that is over 0.25 degC, the years in which 3 degC is not enough, and
the inventories that are missed by over 10%. Of a model without HBV, it says that its ice is not held.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from reconstruct.core.basin import Basin, Glacier
from reconstruct.core.records import Dataset
from reconstruct.models.hbv.regions import PERIOD_ENDS, region_at

#: The air over the ice is shifted by at most this much.
LARGEST_WARMING_DEGC = 3.0

_FIRST_YEAR = 1850
#: Standard errors in mm a year: of a measured balance; of one glacier against its region; of the region's
#: mean for the years before its record; and of one year against the years around it.
_MEASURED_MM, _LOCAL_MM, _UNPUBLISHED_MM, _YEARLY_MM = 100.0, 150.0, 300.0, 600.0
#: The standard error of an inventory's area, as a share of it.
_MAPPED = 0.02
#: The forcing's error over the ice has a slow part and a yearly one, in degC.
_SLOW_DEGC, _YEARLY_DEGC = 1.5, 0.2
_MEMORY_YEARS = 40.0
#: Ice too cold to melt would otherwise seem not to answer to warmth at all. In mm a year for each degC.
_LEAST_SENSITIVITY = 200.0
#: The loss of NSE that a balance 1 m a year from the known one costs in a basin that is all ice.
_MISFIT_WEIGHT = 0.3
#: A release reports a mean shift over twenty years, and a missed inventory, beyond these.
_NOTED_DEGC, _NOTED_MISS = 0.25, 0.1


@dataclass(frozen=True, eq=False)
class HeldIce:
    """The history that a fitted model's ice keeps to, by hydrological year. The end values hold beyond it.

    Attributes
    ----------
    mass, spread
        The mass as the year starts, and how far one set's may lie from it, as shares of the inventory's.
    warming_degc
        What is added to the temperature over the ice.
    """

    years: np.ndarray
    mass: np.ndarray
    spread: np.ndarray
    warming_degc: np.ndarray

    def at(self, years: np.ndarray) -> Self:
        series = (np.interp(years, self.years, part) for part in (self.mass, self.spread, self.warming_degc))
        return type(self)(years, *series)


class Span(NamedTuple):
    """Hydrological years whose mean balance is known, and the standard error of that in mm a year."""

    first: int
    last: int
    error_mm: float


class Targets(NamedTuple):
    """Known mean balances in mm a year, and the `weights` (target, year) that average yearly ones to them."""

    weights: np.ndarray
    balance_mm: np.ndarray
    error_mm: np.ndarray

    def misfit(self, balance_mm: np.ndarray, ice_share: float) -> np.ndarray:
        """Score yearly balances, (year, lane), in units of lost NSE.

        Flow alone cannot tell melting ice from missing precipitation. A small glacier gets little say, since
        holding it afterwards hardly moves the flow.
        """
        years = (self.weights > 0).sum(axis=1)
        trust = years / max(years.sum(), 1) * np.minimum(2 * _LOCAL_MM / self.error_mm, 1) ** 2
        error_m = (self.weights @ balance_mm - self.balance_mm[:, None]) / 1000
        return _MISFIT_WEIGHT * ice_share * trust @ error_m**2


@dataclass(frozen=True, eq=False)
class KnownIce:
    """The likeliest yearly balance and mass without any forcing, and the spans over which they are known."""

    years: np.ndarray
    balance_mm: np.ndarray
    mass: np.ndarray
    spans: list[Span]

    def unheld(self) -> HeldIce:
        """Return the history for parameter sets whose balances have not been held, and so scatter widely."""
        return HeldIce(self.years, self.mass, self.mass / 4, np.zeros(len(self.years)))

    def targets(self, years: np.ndarray, usable: np.ndarray) -> Targets:
        """Cut the spans to the `usable` ones of some `years`. Part of a span is known less well than all."""
        spans = [span for span in self.spans if (usable & (years >= span.first) & (years <= span.last)).any()]
        first, last, error_mm = np.reshape(spans, (-1, 3)).T
        inside = usable & (years >= first[:, None]) & (years <= last[:, None])
        count = inside.sum(axis=1)
        weights, chance = inside / count[:, None], _YEARLY_MM**2 * (1 / count - 1 / (last - first + 1))
        balance_mm = weights @ np.interp(years, self.years, self.balance_mm)
        return Targets(weights, balance_mm, np.sqrt(error_mm**2 + chance))


def _likeliest(
    years: np.ndarray,
    slow: float,
    yearly: ArrayLike,
    response: np.ndarray,
    miss: np.ndarray,
    error: np.ndarray,
) -> np.ndarray:
    """Return the likeliest x, of a `slow` and a `yearly` part, given ``response @ x = miss +- error``."""
    apart = np.abs(years[:, None] - years)
    covariance = (slow**2 * np.exp(-apart / _MEMORY_YEARS) + np.square(yearly) * (apart == 0)) @ response.T
    return covariance @ np.linalg.solve(response @ covariance + np.diag(error**2), miss)


def known_ice(
    basin: Basin, glacier: Glacier, area: np.ndarray, ice_mm: float, anchor: int, simulated: np.ndarray
) -> KnownIce:
    """Work out a glacier's history from its region's rates, moved to agree with its own measurements.

    Parameters
    ----------
    area, ice_mm
        The ice's share of the basin at each mass level, and the inventory's mass, as in `area_table`.
    anchor
        The year that starts with the inventory's ice.
    simulated
        Years that the history must cover.
    """
    from reconstruct.models.hbv.glacier import LEVELS

    surveys = {year + 1: km2 for year, km2 in glacier.other_areas_km2.items() if year + 1 != anchor}
    covered = [_FIRST_YEAR, PERIOD_ENDS[-1], anchor, *surveys, *glacier.mass_balance_mm, *simulated]
    years = np.arange(min(covered), max(covered) + 2)
    # The balance, summed over any years, that takes the ice from the inventory's mass to each level.
    thickening_mm = np.r_[0, np.cumsum(2 * ice_mm / LEVELS / (area[1:] + area[:-1]))]
    thickening_mm -= thickening_mm[LEVELS]

    own = [(Span(year, year, _MEASURED_MM), mm) for year, mm in glacier.mass_balance_mm.items()]
    for year, km2 in surveys.items():
        shares = km2 / basin.area_km2 * np.array([1 - _MAPPED, 1, 1 + _MAPPED])
        least, mean, most = np.interp(shares, area, thickening_mm) / (year - anchor)
        own.append((Span(min(year, anchor), max(year, anchor) - 1, abs(most - least) / 2 + 1), mean))

    region = region_at(basin.lat, basin.lon)
    error_mm, rates = np.hypot(region.error_mm, _LOCAL_MM), [np.mean(region.balances_mm), *region.balances_mm]
    balance_mm = np.array(rates)[np.searchsorted(PERIOD_ENDS[:-1], years)]
    if own:
        weights = np.array([(years >= span.first) & (years <= span.last) for span, _ in own], float)
        weights /= weights.sum(axis=1, keepdims=True)
        means, errors = np.array([(mean, span.error_mm) for span, mean in own]).T
        slow_mm = np.hypot(error_mm, _UNPUBLISHED_MM)
        balance_mm += _likeliest(years, slow_mm, _YEARLY_MM, weights, means - weights @ balance_mm, errors)

    summed = np.cumsum(balance_mm) - balance_mm
    level = np.interp(summed - summed[years == anchor], thickening_mm, np.arange(len(area)))
    spans = [Span(years[0], PERIOD_ENDS[0], np.hypot(error_mm, _UNPUBLISHED_MM))]
    spans += [Span(before + 1, last, error_mm) for before, last in pairwise(PERIOD_ENDS)]
    return KnownIce(years, balance_mm, np.maximum(level, 1) / LEVELS, spans + [span for span, _ in own])


def ice_warming(
    simulate: Callable[[np.ndarray], np.ndarray], years: np.ndarray, targets: Targets
) -> np.ndarray:
    """Find the warming of each year that brings simulated balances to their targets, by Gauss-Newton steps.

    `simulate` gives each year's balance in mm for a warming in degC.
    """
    warming = np.zeros(len(years))
    # A measured year may depart far by itself, or one wrong winter's snow would shift the decades around it.
    yearly = np.where((targets.weights == 1).any(axis=0), LARGEST_WARMING_DEGC, _YEARLY_DEGC)
    for _ in range(4):
        balance_mm = simulate(warming)
        sensitivity = np.maximum((balance_mm - simulate(warming + 0.25)) / 0.25, _LEAST_SENSITIVITY)
        response = -targets.weights * sensitivity
        miss = targets.balance_mm - targets.weights @ balance_mm + response @ warming
        warming = _likeliest(years, _SLOW_DEGC, yearly, response, miss, targets.error_mm)
        warming = np.clip(warming, -LARGEST_WARMING_DEGC, LARGEST_WARMING_DEGC)
    return warming


def ice_history_note(basin: Basin, yearly: Dataset) -> str | None:
    """Say what a basin's ice is held to, and where its forcing does not give that history."""
    if (glacier := basin.glacier) is None:
        return None
    if "ice_warming_degc" not in yearly:
        return (
            "not held to its known history, so the flow of distant years may have too much or too little melt"
        )
    region = region_at(basin.lat, basin.lon)
    sources = [f"the balances of {region.name} ({region.source})"]
    sources += ["other inventories"] * bool(glacier.other_areas_km2)
    sources += ["measured balances"] * bool(glacier.mass_balance_mm)
    notes = ["held to " + ", ".join(sources)]
    warming = yearly["ice_warming_degc"].to_series().dropna()
    lasting = warming.rolling(min(20, len(warming))).mean().dropna()
    if (lasting.abs() > _NOTED_DEGC).any():
        last = lasting.abs().idxmax()
        shift = f"{lasting[last]:+.1f} degC over the ice in {max(last - 19, warming.index[0])}-{last}"
        notes.append(f"the forcing does not give this history without {shift}")
    if len(limited := warming.index[warming.abs() >= LARGEST_WARMING_DEGC - 0.01]):
        notes.append(
            f"the largest shift falls short in {len(limited)} years from {limited[0]} to {limited[-1]}"
        )
    area_km2 = yearly["glacier_area_km2"].to_series()
    for year, km2 in sorted(glacier.other_areas_km2.items()):
        if abs(miss := area_km2.get(year + 1, np.nan) / km2 - 1) > _NOTED_MISS:
            notes.append(f"its area misses the inventory of {year} by {miss:+.0%}")
    return "; ".join(notes)
