"""Finding and dating breaks in a gauge record, as steps in its relation to the weather.

Monthly flow is regressed on a water balance, and every month is tried as the start of a step in that
regression. A drought or a wet decade is in the water balance too, and so is no break.
"""

from collections.abc import Iterator, Sequence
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
LIMITS: dict[Signature, tuple[float, float]] = {
    "volume": (0.17, 6.0),
    "seasonality": (0.08, 7.5),
    "flashiness": (0.5, 7.0),
}
#: A step in volume is a possible break with this score and this many months on each side.
POSSIBLE_SCORE, POSSIBLE_SIDE = 4.5, 48
#: A break that was clear in a shorter record stays so, on its date, down to this share of the limits.
_KEEP = 0.6
#: How many runs of the water balance enter the regression.
_RUNS = 4
#: Errors are taken to persist for up to this many months.
_MEMORY = 12


@dataclass(frozen=True)
class Break:
    """A step in a gauge record that the weather does not explain.

    Attributes
    ----------
    day : date
        The first day of the later side.
    signature : str or None
        What changes most clearly. None for a break that is known and was not searched for.
    size : float
        For volume and flashiness, the logarithm of the later side over the earlier, under the same
        weather. For seasonality, the share of the flow that has moved to other months.
    clear : bool
        False if it is only possible.
    forcing : str
        Why the forcing is the likelier cause, if it is.
    """

    day: date
    signature: Signature | None = None
    size: float = np.nan
    clear: bool = True
    forcing: str = ""


@dataclass(frozen=True, eq=False)
class _Step:
    """A step in a regression.

    Attributes
    ----------
    score : float
        The step over its standard error.
    shorter_side : int
        In observed months.
    abrupt : bool
        Whether it explains the values better than a steady drift does.
    before, after : (month,)
        What each side's regression gives for all the months.
    """

    day: date
    score: float
    shorter_side: int
    abrupt: bool
    before: np.ndarray
    after: np.ndarray


def find_breaks(observed: Observations, balance: WaterBalance, earlier: Sequence[date] = ()) -> list[Break]:
    """Find the clearest break, and then those on each side of it. They are returned in order of time.

    Parameters
    ----------
    observed : Observations
        Runoff at any step and with any gaps, inside the months of `balance`.
    earlier : dates
        Clear breaks of a shorter record. They stay as long as this one still supports them.
    """
    clearest = next(filter(None, (_clearest(observed, balance, day) for day in (*earlier, None))), None)
    if clearest is None:
        return []
    sides = (date.min, clearest.day - timedelta(1)), (clearest.day, date.max)
    before, after = (find_breaks(observed.within(side), balance, earlier) for side in sides)
    return [*before, clearest, *after]


def _clearest(observed: Observations, balance: WaterBalance, day: date | None) -> Break | None:
    share, ranked = _KEEP if day else 1.0, []
    for signature, size, step in _candidates(observed, balance, day):
        least_size, least_score = LIMITS[signature]
        clear = step.score >= share * least_score
        possible = (
            signature == "volume" and step.score >= POSSIBLE_SCORE and step.shorter_side >= POSSIBLE_SIDE
        )
        if abs(size) >= share * least_size and (step.abrupt or day) and (clear or possible):
            ranked.append((step.score / least_score, Break(step.day, signature, float(size), clear)))
    return max(ranked, key=lambda pair: pair[0])[1] if ranked else None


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


def _candidates(
    observed: Observations, balance: WaterBalance, day: date | None
) -> Iterator[tuple[Signature, float, _Step]]:
    """Yield the likeliest step in each signature with its size, however weak; or else the steps on a day."""
    if observed.days.sum() < 2 * SHORTEST_SIDE * 28:
        return
    monthly = observed.monthly()
    if len(monthly) < 2 * SHORTEST_SIDE:
        return
    terms, flow = _weather_terms(monthly, balance), np.sqrt(monthly.value)
    fitted = np.maximum(terms @ np.linalg.lstsq(terms, flow)[0], 0)
    if step := _fit_step(monthly.start, flow, terms, fitted[:, None], day):
        before, after = step.before**2, step.after**2
        yield "volume", np.log(after.sum() / before.sum()), step
    if step := _fit_step(monthly.start, flow, terms, np.column_stack([fitted, terms[:, :3]]), day):
        before, after = (side**2 / (side @ side) for side in (step.before, step.after))
        yield "seasonality", np.abs(after - before).sum() / 2, step
    flashiness = _flashiness(observed, monthly)
    known = np.isfinite(flashiness)
    if step := _fit_step(monthly.start[known], flashiness[known], terms[known], terms[known, :1], day):
        yield "flashiness", 2 * np.log(step.after.mean() / step.before.mean()), step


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

    drift = changing * (months - months[0]).astype(float)[:, None]
    drift -= basis @ (basis.T @ drift)
    abrupt = gains[best] > residuals @ drift @ np.linalg.lstsq(drift, residuals)[0]

    # Bartlett's long-run variance, because a month's error is like those of the months around it.
    weighted = np.cumsum(np.pad(np.linalg.qr(changing)[0] * errors[:, None], ((_MEMORY,), (0,))), axis=0)
    persistent = ((weighted[_MEMORY:] - weighted[:-_MEMORY]) ** 2).sum() / (_MEMORY * changing.shape[1])
    variance = max(persistent, errors.var(), 1e-12 * values.var())
    # Fitting the two sides' levels has taken a part of it out of the errors.
    variance *= (len(values) + _MEMORY) / (len(values) - _MEMORY)
    score = np.sqrt(max(gains[best], 0) / variance)
    return _Step(
        day or months[starts[best]].item(),
        float(score),
        min(starts[best], len(values) - starts[best]),
        bool(abrupt),
        np.maximum(before, 1e-9),
        np.maximum(before + change, 1e-9),
    )
