"""Finding a part of a gauge record that is in another unit than the rest.

Such a part starts and ends abruptly or, if it is long, rises and falls as the river always does. It lies
far outside the scatter of the logarithm of flow about the seasons and the weather.

The part may lie at an end or inside, and needs four weeks and two values. Its factor must be near 10,
35.3, 86.4, 100, 1,000 or the basin's own factor from mm/day to m3/s (if that is 2.5 or more), or else be
above 6 and clearer still. Short parts, short records and rivers that run dry need more evidence, because
floods and droughts look the same there.

A step under these limits is left to the search for breaks. In a record that is too short for that search, a
step of about five times that lasts a year is reported as a possible break.
"""

from datetime import date

import numpy as np

from reconstruct.core.errors import InputError
from reconstruct.core.periods import DAY, Observations, span

_FACTORS = {35.3: "ft3/s and m3/s", 86.4: "m3/s and thousands of m3 a day", 1000.0: "l/s and m3/s"}
_FACTORS |= dict.fromkeys([10.0, 100.0], "a moved decimal point")
#: A smaller step is left to the search for breaks.
_LEAST_FACTOR = 2.5
#: The share of the step by which the jump at each end of the part may fall short of it.
_BLUNT = 0.35
_YEAR = 12


def refuse_unit_change(
    observed: Observations, area_km2: float, expected: np.ndarray | None = None
) -> dict[date, float]:
    """Raise an `InputError` that names the dates and the factor of a part in another unit.

    `expected` holds (observation, run) of runoff from the weather alone. Without it, fewer changes are found.
    In a record too short to search for breaks, return the day and the log ratio of a step that may be one.
    """
    flowing, flowing_share = observed[observed.value > 0], np.mean(observed.value > 0)
    months, first = np.unique(flowing.start.astype("datetime64[M]"), return_index=True)
    if len(months) < _YEAR:
        return {}
    bounds = np.append(first, len(flowing))
    monthly = np.add.reduceat(np.log(flowing.value), first) / np.diff(bounds)
    angle = months.astype(int) * np.pi / 6
    seasons = [wave(harmonic * angle) for harmonic in (1, 2) for wave in (np.cos, np.sin)]
    weather = () if expected is None else np.log(expected[observed.value > 0][first] + 0.01).T
    terms = np.column_stack([*seasons, *weather])
    # Among the changes from month to month, a step is one outlier and can be left out of the fit.
    changes, steps = np.diff(terms, axis=0), np.diff(monthly)
    misfit = np.abs(steps - changes @ np.linalg.lstsq(changes, steps)[0])
    usual = misfit <= 4 * misfit.mean()
    fitted = terms @ np.linalg.lstsq(changes[usual], steps[usual])[0]
    begin, end = _oddest_stretch(residuals := monthly - fitted)
    inside = (begin <= np.arange(len(months))) & (np.arange(len(months)) < end)
    shift = np.median(residuals[inside]) - np.median(residuals[~inside])
    if abs(shift) < np.log(2):
        return {}
    start, starts_sharp = _edge(flowing, bounds, begin, shift)
    stop, ends_sharp = _edge(flowing, bounds, end, -shift)
    odd, shorter, sharp = flowing[start:stop], min(inside.sum(), (~inside).sum()), starts_sharp and ends_sharp
    # One value, a few days, or a trickle between dry spells may be the river's own.
    if len(odd) < 2 or odd.days.sum() < max(28, observed.within(span(odd)).days.sum() * flowing_share / 2):
        return {}
    # A long part must be a river: follow the weather by a third, or change daily about as much as the rest.
    follows = (np.cov(monthly[s], fitted[s])[0, 1] >= fitted[s].var() / 3 for s in (inside, ~inside))
    jumps = np.abs(np.diff(np.log(flowing.value), prepend=np.log(flowing.value[0])))
    usual_jump = np.delete(jumps, np.s_[start:stop]).mean()
    as_rough = odd.step == "daily" and usual_jump / 1.5 < jumps[start:stop].mean() < 1.5 * usual_jump
    if not (sharp if shorter < _YEAR else as_rough or all(follows)):
        return {}

    # Low flows scatter most, so the step is measured again on mean flows, with more weight on wet months.
    mended = flowing.value.copy()
    mended[start:stop] /= np.exp(shift)
    means = np.log(np.add.reduceat(mended, first) / np.diff(bounds)) + shift * inside
    step, scatter = _step_and_scatter(means, inside, terms, np.exp(fitted / 4))
    size = step * np.sign(shift)
    factors = _FACTORS | {max(area_km2 / 86.4, 86.4 / area_km2): "mm/day and m3/s in this basin"}
    nearest = min(factors, key=lambda factor: abs(np.log(factor) - size))
    matches = nearest >= _LEAST_FACTOR and abs(np.log(nearest) - size) <= min(0.35, np.log(nearest) / 7)
    # A step in the forcing leaves the flow itself where it was.
    matches &= abs(means[inside].mean() - means[~inside].mean()) >= size / 2
    # Floods and droughts look like a unit in a short part, unless the jumps show from one day to the next;
    # and also in a short record, and in a river that runs dry. These limits lie above those of real records.
    least_score = 1.15 + (9 if sharp and odd.step == "daily" else 15) / np.sqrt(shorter)
    least_score *= (1 + 1200 / len(months) ** 2) / flowing_share**2 * (1 if matches else 1.3)
    certainty = size / (least_score * np.hypot(scatter, 0.2))
    huge = shorter >= _YEAR and min(size, abs(shift)) >= np.log(300)
    if huge or (certainty >= 1 and (matches or size >= np.log(6))):
        raise InputError(
            f"the unit of the gauge record changes: from {span(odd)[0]} to {span(odd)[1]} the flow is about "
            f"{float(f'{np.exp(size):.2g}'):g} times {'higher' if shift > 0 else 'lower'} than in the "
            f"rest of it, and the nearest usual factor is {nearest:.4g} ({factors[nearest]}); convert one "
            "part, or list the two under `gauges` with their own `units`. If the river itself changed, give "
            "this basin's `dates` under `breaks`"
        )
    suspect = certainty >= 0.4 and size >= 1.5 and shorter >= _YEAR and len(months) < 6 * _YEAR
    return {flowing.start[start or stop].item(): step if start else -step} if suspect else {}


def _step_and_scatter(
    values: np.ndarray, inside: np.ndarray, terms: np.ndarray, weights: np.ndarray
) -> tuple[float, float]:
    """Return how far the values `inside` lie above the rest in a weighted regression, and its error."""
    design = np.column_stack([inside, ~inside, terms]) * weights[:, None]
    slopes = np.linalg.lstsq(design, values * weights)[0]
    squares = np.sum((values * weights - design @ slopes) ** 2) / np.mean(weights**2)
    return slopes[0] - slopes[1], np.sqrt(squares / max(len(values) - design.shape[1], 1))


def _oddest_stretch(values: np.ndarray) -> tuple[int, int]:
    """Return the slice whose mean differs most clearly from the rest; of two ends, the shorter."""
    count, total = len(values), np.append(0, np.cumsum(values - values.mean()))
    ends = np.arange(count + 1)
    length = ends - ends[:, None]
    spread = np.where((length > 0) & (length < count), length * (count - length), np.inf)
    gain = (total - total[:, None]) ** 2 / spread
    begin, end = divmod(int(gain.argmax()), count + 1) if gain.any() else (0, 1)
    if 2 * (end - begin) > count and (begin == 0 or end == count):
        return (end, count) if begin == 0 else (0, begin)
    return begin, end


def _edge(flowing: Observations, bounds: np.ndarray, month: int, jump: float) -> tuple[int, bool]:
    """Find where, near the start of a month, the logarithm of flow best makes a jump; and if it is sharp."""
    if month in (0, len(bounds) - 1):
        return int(bounds[month]), True
    near = np.arange(max(bounds[month - 1], 1), bounds[month + 1])
    shares = np.log(flowing.value[near] / flowing.value[near - 1]) / jump
    # Over a gap the river may have done anything.
    after_gap = flowing.start[near] - flowing.end[near - 1] > 5 * DAY
    shares[after_gap] = np.maximum(shares[after_gap], 1 - _BLUNT)
    # A flood may start with the same jump, but it does not stay up.
    around = np.arange(bounds[max(month - 2, 0)], bounds[min(month + 2, len(bounds) - 1)])
    mended = np.log(flowing.value[around]) / jump - (around >= near[:, None])
    best = np.argmin(np.abs(shares - 1) + 4 * mended.var(axis=1))
    return int(near[best]), bool(shares[best] >= 1 - _BLUNT)
