"""Finding a part of a gauge record that is in another unit than the rest.

Such a part starts and ends abruptly, rises and falls as the river always does, and lies far outside the
scatter of the logarithm of flow about the seasons and the weather.
"""

import numpy as np

from reconstruct.core.errors import InputError
from reconstruct.core.periods import DAY, Observations, span

_FACTORS = {
    10.0: "a moved decimal point",
    35.3: "ft3/s and m3/s",
    86.4: "m3/s and thousands of m3 a day",
    100.0: "a moved decimal point",
    1000.0: "l/s and m3/s",
}
#: A smaller step is left to the search for breaks. A factor that is not a usual one must also stand out more.
_LEAST_USUAL_FACTOR, _LEAST_OTHER_FACTOR = 2.5, 7.0
#: The share of the step by which the jump at each end of the part may fall short of it.
_BLUNT = 0.35
_YEAR = 12


def refuse_unit_change(observed: Observations, area_km2: float, expected: np.ndarray | None = None) -> None:
    """Raise an `InputError` that names the dates and the factor of a part in another unit.

    `expected` holds (observation, run) of runoff from the weather alone. Without it, only the seasons
    are allowed for, and fewer changes are found.
    """
    flowing = observed[observed.value > 0]
    months, first = np.unique(flowing.start.astype("datetime64[M]"), return_index=True)
    if len(months) < _YEAR:
        return
    level, bounds = np.log(flowing.value), np.append(first, len(flowing))
    monthly = np.add.reduceat(level, first) / np.diff(bounds)
    angle = months.astype(int) * np.pi / 6
    seasons = [wave(harmonic * angle) for harmonic in (1, 2) for wave in (np.cos, np.sin)]
    weather = () if expected is None else np.log(expected[observed.value > 0][first] + 0.01).T
    terms = np.column_stack([*seasons, *weather])
    # Among the changes from month to month, a step is one outlier and can be left out of the fit.
    changes, steps = np.diff(terms, axis=0), np.diff(monthly)
    misfit = np.abs(steps - changes @ np.linalg.lstsq(changes, steps)[0])
    usual = misfit <= 4 * misfit.mean()
    fitted = terms @ np.linalg.lstsq(changes[usual], steps[usual])[0]
    residuals = monthly - fitted
    begin, end = _oddest_stretch(residuals)
    inside = (begin <= np.arange(len(months))) & (np.arange(len(months)) < end)
    shift = np.median(residuals[inside]) - np.median(residuals[~inside])

    basin_factor = max(area_km2 / 86.4, 86.4 / area_km2)
    factors = _FACTORS | {basin_factor: "mm/day and m3/s in this basin"}
    nearest = min(factors, key=lambda factor: abs(np.log(factor) - abs(shift)))
    miss = abs(np.log(nearest) - abs(shift))
    # A flood or a drought lasts months, and in monthly means it starts as abruptly as a new unit does.
    shorter = min(inside.sum(), (~inside).sum())
    least_score = 3 + (8 if flowing.days[bounds[begin]] > 1 else 5) / np.sqrt(shorter)
    strength = abs(shift) / (least_score * np.std(residuals - shift * inside) + 1e-9)
    matches = strength >= 1 and nearest >= _LEAST_USUAL_FACTOR and miss <= min(0.35, np.log(nearest) / 7)
    if not (matches or (strength >= 1.5 and abs(shift) >= np.log(_LEAST_OTHER_FACTOR))):
        return
    start, stop = _edge(flowing, bounds, begin, shift), _edge(flowing, bounds, end, -shift)
    if start is None or stop is None or start >= stop:
        return
    odd, part = flowing[start:stop], span(flowing[start:stop])
    # One value, a few days, or a trickle between dry spells may be the river's own.
    if len(odd) < 2 or odd.days.sum() < max(28, observed.within(part).days.sum() / 2):
        return
    follows = shorter < _YEAR or all(_follows(monthly[side], fitted[side]) for side in (inside, ~inside))
    if follows or (odd.step == "daily" and _as_rough(np.diff(level), start, stop)):
        raise InputError(
            f"the unit of the gauge record changes: from {part[0]} to {part[1]} the flow is about "
            f"{float(f'{np.exp(abs(shift)):.2g}'):g} times {'higher' if shift > 0 else 'lower'} than in the "
            f"rest of it, and the nearest usual factor is {nearest:.4g} ({factors[nearest]}); convert one "
            "part, or list the two under `gauges` with their own `units`. If the river itself changed, give "
            "this basin's `dates` under `breaks`"
        )


def _oddest_stretch(values: np.ndarray) -> tuple[int, int]:
    """Return the slice whose mean differs most clearly from the rest; of two ends, the shorter."""
    count, total = len(values), np.append(0, np.cumsum(values - values.mean()))
    ends = np.arange(count + 1)
    length = ends - ends[:, None]
    gain = (total - total[:, None]) ** 2 / np.where(
        (length > 0) & (length < count), length * (count - length), np.inf
    )
    begin, end = divmod(int(gain.argmax()), count + 1) if gain.any() else (0, 1)
    if 2 * (end - begin) > count and (begin == 0 or end == count):
        return (end, count) if begin == 0 else (0, begin)
    return begin, end


def _follows(values: np.ndarray, fitted: np.ndarray) -> bool:
    """Tell whether values rise and fall by at least a third as much as they were expected to."""
    return bool(np.cov(values, fitted)[0, 1] >= fitted.var() / 3)


def _as_rough(jumps: np.ndarray, start: int, stop: int) -> bool:
    """Tell whether a slice changes from day to day about as much as the rest does."""
    inside, outside = np.abs(jumps[start:stop]).mean(), np.abs(np.delete(jumps, np.s_[start:stop])).mean()
    return bool(outside / 2 < inside < 2 * outside)


def _edge(flowing: Observations, bounds: np.ndarray, month: int, jump: float) -> int | None:
    """Find the observation, near the start of a month, at which the logarithm of flow makes a jump."""
    if month in (0, len(bounds) - 1):
        return int(bounds[month])
    near = np.arange(max(bounds[month - 1], 1), bounds[month + 1])
    shares = np.log(flowing.value[near] / flowing.value[near - 1]) / jump
    # Over a gap the river may have done anything.
    shares = np.where(
        flowing.start[near] - flowing.end[near - 1] > 5 * DAY, np.maximum(shares, 1 - _BLUNT), shares
    )
    # A flood may start with the same jump, but it does not stay up.
    around = np.arange(bounds[max(month - 2, 0)], bounds[min(month + 2, len(bounds) - 1)])
    mended = np.log(flowing.value[around]) / jump - (around >= near[:, None])
    best = np.argmin(np.abs(shares - 1) + 4 * mended.var(axis=1))
    return int(near[best]) if shares[best] >= 1 - _BLUNT else None
