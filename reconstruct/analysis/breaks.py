"""Finding and dating breaks in a gauge record, as steps in its relation to the weather.

Thirty-six uncalibrated monthly water balances turn the basin's weather into runoff. Each has degree-day
snow, the soil storage of GR2M and a linear storage. The square root of monthly flow is regressed on the
best four, on precipitation, on warmth and on the season. Each month with 36 observed months on both sides
is tried as the start of a step. The score of the best step is its size over its standard error, allowing
for errors that persist for a year. The step must explain at least 90% of what a steady drift would
explain. Both sides of a break are then searched again.

Slow errors of the forcing can hide a small step, and nearby basins share them. So the regression for volume
also takes the mean flow and the mean residual of the recipe's ten nearest gauges within 300 km, weighted by
how alike their errors are from month to month. A step that the weather alone shows in a neighbour is first
taken out of that neighbour. It then does not spread to sound records, and gauges that all shift together are
still reported.

There are three signatures:

- Volume must change by a factor of 1.19. A score of 6.4 is a clear break. A score of 4.5 is a possible break,
  with 48 months on both sides.
- Seasonality must move 8% of the flow to other months. A score of 7.5 is a clear break.
- Flashiness, the Richards-Baker index of a daily gauge, must change by a factor of 1.65. A score of 7 is a
  clear break.

A break is put down to the forcing if it lies at a splice, or if it is a break in volume that half of the five
nearest basins within 300 km, and at least two, share.

A release records its clear breaks. Later runs keep their dates while size and score stay above 60% of the
limits, so that one more year does not move the training period. ``--refit`` searches again.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

import numpy as np

from reconstruct.analysis.water_balance import WaterBalance
from reconstruct.core.periods import Observations

Signature = Literal["volume", "seasonality", "flashiness"]

#: The fewest observed months on each side of a break.
SHORTEST_SIDE = 36
#: The least size and score of a clear break in each signature, chosen on real records.
LIMITS = {"volume": (0.17, 6.4), "seasonality": (0.08, 7.5), "flashiness": (0.5, 7.0)}
#: A step in volume is a possible break with this score and this many months on each side.
POSSIBLE_SCORE, POSSIBLE_SIDE = 4.5, 48
#: A break that was clear in a shorter record stays so, on its date, down to this share of the limits.
_KEEP = 0.6
#: How many runs of the water balance enter the regression, and for how many months an error may persist.
_RUNS, _MEMORY = 4, 12


@dataclass(frozen=True)
class Break:
    """A step in a gauge record that the weather does not explain.

    `day` is the first of the later side. `signature` is what changes most clearly, or None for a known break.
    `size` is the logarithm of the later side over the earlier, under the same weather; for seasonality, the
    share of the flow that has moved to other months. A break that is not `clear` is only possible.
    `forcing` says why the forcing is the likelier cause, if it is.
    """

    day: date
    signature: Signature | None = None
    size: float = np.nan
    clear: bool = True
    forcing: str = ""


@dataclass(frozen=True, eq=False)
class _Step:
    """A step's size over its standard error, and what each side's regression gives for all the months."""

    day: date
    score: float
    shorter_side_months: int
    before: np.ndarray
    after: np.ndarray

    def size(self, signature: Signature) -> float:
        """Return `Break.size`, from a regression of roots."""
        before, after = self.before**2, self.after**2
        if signature == "seasonality":
            return float(np.abs(after / after.sum() - before / before.sum()).sum() / 2)
        return float(np.log(after.sum() / before.sum()))


@dataclass(frozen=True, eq=False)
class Reference:
    """The root of a neighbour's monthly flow, and what the weather leaves unexplained, both standardised."""

    months: np.ndarray
    flow: np.ndarray
    residuals: np.ndarray


def as_reference(observed: Observations, balance: WaterBalance) -> Reference | None:
    """Take out a step that the weather alone shows, which would spread to neighbours or hide their steps."""
    if not _searchable(monthly := observed.monthly()):
        return None
    terms, flow = _weather_terms(monthly, balance), np.sqrt(monthly.value)
    step = _fit_step(monthly.start, flow, terms, _fitted(flow, terms)[:, None], None)
    if step and step.score >= POSSIBLE_SCORE and abs(step.size("volume")) >= LIMITS["volume"][0]:
        flow[monthly.start < np.datetime64(step.day)] *= np.exp(step.size("volume") / 2)
    residuals = flow - _fitted(flow, terms)
    return Reference(monthly.start, flow / flow.std(), residuals / (residuals.std() + 1e-9))


def find_breaks(
    runoff: Observations, balance: WaterBalance, earlier: Sequence[date] = (), near: Sequence[Reference] = ()
) -> list[Break]:
    """Find the clearest break, and then those on each side of it. They are returned in order of time.

    `runoff` may have any step and any gaps, inside the months of `balance`. The `earlier` clear
    breaks of a shorter record stay as long as this one supports them. `near` holds the neighbours.
    """
    clearest = next(filter(None, (_clearest(runoff, balance, near, day) for day in (*earlier, None))), None)
    if clearest is None:
        return []
    sides = (date.min, clearest.day - timedelta(1)), (clearest.day, date.max)
    before, after = (find_breaks(runoff.within(side), balance, earlier, near) for side in sides)
    return [*before, clearest, *after]


def _clearest(
    observed: Observations, balance: WaterBalance, near: Sequence[Reference], day: date | None
) -> Break | None:
    """Return the clearest of the signatures' steps, at any time or else on `day`, if it is a break."""
    if not _searchable(monthly := observed.monthly()):
        return None
    months, terms, flow = monthly.start, _weather_terms(monthly, balance), np.sqrt(monthly.value)
    fitted, flashiness = _fitted(flow, terms), _flashiness(observed, monthly)
    regional, known = _regional_terms(months, flow, fitted, near), np.isfinite(flashiness)
    steps: dict[Signature, _Step | None] = {
        "volume": _fit_step(months, flow, np.column_stack([terms, *regional]), fitted[:, None], day),
        "seasonality": _fit_step(months, flow, terms, np.column_stack([fitted, terms[:, :3]]), day),
        "flashiness": _fit_step(months[known], flashiness[known], terms[known], terms[known, :1], day),
    }
    share, ranked = _KEEP if day else 1.0, []
    for signature, step in ((signature, step) for signature, step in steps.items() if step):
        (least_size, least_score), size = LIMITS[signature], step.size(signature)
        clear = step.score >= share * least_score
        possible = step.score >= POSSIBLE_SCORE and step.shorter_side_months >= POSSIBLE_SIDE
        if abs(size) >= share * least_size and (clear or (possible and signature == "volume")):
            ranked.append((step.score / least_score, Break(step.day, signature, size, clear)))
    return max(ranked, key=lambda pair: pair[0])[1] if ranked else None


def _searchable(monthly: Observations) -> bool:
    return len(monthly) >= 2 * SHORTEST_SIDE and monthly.value.std() > 1e-6 * monthly.value.mean()


def _weather_terms(monthly: Observations, balance: WaterBalance) -> np.ndarray:
    """Return the (month, term) that explain the root of runoff. A constant and the year's wave come first."""
    months = monthly.start.astype("datetime64[M]")
    at = np.searchsorted(balance.months, months)
    previous, angle = np.maximum(at - 1, 0), months.astype(int) * np.pi / 6
    seasons = [wave(harmonic * angle) for harmonic in (1, 2) for wave in (np.cos, np.sin)]
    weather = np.sqrt([balance.pr[at], balance.pr[previous], balance.warmth[at]])
    terms, runs = np.column_stack([np.ones(len(at)), *seasons, *weather]), np.sqrt(balance.runoff[at])
    basis, chosen = np.linalg.qr(terms)[0], []
    # Forward selection: each run that is added explains the most of what the others have left.
    unexplained = runs - basis @ (basis.T @ runs)
    for _ in range(_RUNS):
        directions = unexplained / (np.linalg.norm(unexplained, axis=0) + 1e-6)
        chosen.append(np.abs(np.sqrt(monthly.value) @ directions).argmax())
        unexplained -= np.outer(directions[:, chosen[-1]], directions[:, chosen[-1]] @ unexplained)
    best = balance.runoff[:, chosen[0]]
    return np.column_stack([terms, runs[:, chosen], best[at], np.sqrt(best[previous])])


def _regional_terms(
    months: np.ndarray, flow: np.ndarray, fitted: np.ndarray, near: Sequence[Reference]
) -> np.ndarray:
    """Return the neighbours' mean flow and mean residual, or no rows. The weather fills their gaps."""
    total = np.zeros((2, len(months)))
    for neighbour in near:
        _, here, there = np.intersect1d(months, neighbour.months, assume_unique=True, return_indices=True)
        series = np.array([fitted / fitted.std(), 0 * fitted])
        series[:, here] = neighbour.flow[there], neighbour.residuals[there]
        # The weights come from the changes between months, which a step leaves as they are.
        total += series * max(np.diff(series[1]) @ np.diff(flow - fitted), 0) ** 2
    return total[total.any(axis=1)]


def _fitted(flow: np.ndarray, terms: np.ndarray) -> np.ndarray:
    return np.maximum(terms @ np.linalg.lstsq(terms, flow)[0], 0)


def _flashiness(observed: Observations, monthly: Observations) -> np.ndarray:
    """Return the root of each month's Richards-Baker index, or NaN without 20 days' changes or any flow."""
    paired = (observed.days[:-1] == 1) & (observed.days[1:] == 1) & (observed.start[1:] == observed.end[:-1])
    days, changes = observed.start[1:][paired], np.abs(np.diff(observed.value))[paired]
    first, after = np.searchsorted(days, monthly.start), np.searchsorted(days, monthly.end)
    total = np.append(0, np.cumsum(changes))
    flow = np.where((after - first >= 20) & (monthly.value > 0), (after - first) * monthly.value, np.nan)
    return np.sqrt((total[after] - total[first]) / flow)


def _fit_step(
    months: np.ndarray, values: np.ndarray, terms: np.ndarray, changing: np.ndarray, day: date | None
) -> _Step | None:
    """Fit `values` to `terms` and, from the month that fits best or from `day`, to `changing` as well."""
    starts = np.arange(SHORTEST_SIDE, len(values) - SHORTEST_SIDE + 1)
    if day is not None:
        starts = starts[starts == np.searchsorted(months, np.datetime64(day))]
    if not len(starts) or values.std() <= 1e-6 * values.mean():
        return None

    def from_each_start(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return np.cumsum((left[:, :, None] * right[:, None, :])[::-1], axis=0)[::-1][starts]

    # With the terms projected out, running sums give the regression for every start at once.
    basis = np.linalg.qr(terms)[0]
    residuals = values - basis @ (basis.T @ values)
    overlap, pull = from_each_start(changing, basis), from_each_start(changing, residuals[:, None])
    spread = from_each_start(changing, changing) - overlap @ overlap.transpose(0, 2, 1)
    changes = np.linalg.solve(spread + 1e-9 * np.eye(changing.shape[1]), pull)
    gains = (changes * pull).sum(axis=(1, 2))
    best = gains.argmax()
    change = changing @ changes[best, :, 0]
    stepped = change * (np.arange(len(values)) >= starts[best])
    before = basis @ (basis.T @ (values - stepped))
    errors = values - before - stepped

    # A steady drift is no break. A step explains three quarters of one.
    drift = changing * (months - months[0]).astype(float)[:, None]
    drift -= basis @ (basis.T @ drift)
    if day is None and gains[best] < 0.9 * residuals @ drift @ np.linalg.lstsq(drift, residuals)[0]:
        return None

    # Bartlett's long-run variance, because a month's error is like those of the months around it.
    weighted = np.cumsum(np.pad(np.linalg.qr(changing)[0] * errors[:, None], ((_MEMORY,), (0,))), axis=0)
    persistent = ((weighted[_MEMORY:] - weighted[:-_MEMORY]) ** 2).sum() / (_MEMORY * changing.shape[1])
    variance = max(persistent, errors.var(), 1e-12 * values.var())
    # Fitting the two sides' levels has taken a part of it out of the errors.
    variance *= (len(values) + _MEMORY) / (len(values) - _MEMORY)
    score, start = float(np.sqrt(max(gains[best], 0) / variance)), starts[best]
    before, after = np.maximum([before, before + change], 1e-9)
    return _Step(day or months[start].item(), score, min(start, len(values) - start), before, after)
