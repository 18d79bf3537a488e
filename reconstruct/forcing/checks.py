"""Checks of one basin's forcing. What would make a result wrong is an error; the rest is a note."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from reconstruct.core.errors import InputError
from reconstruct.core.periods import DAY
from reconstruct.forcing.series import Daily, Stored
from reconstruct.forcing.settings import LONGEST_FILL_DAYS
from reconstruct.forcing.variables import Variable

Note = Callable[[str], None]

#: More impossible values than this share show wrong units, and not stray faults.
IMPOSSIBLE_SHARE = 0.05
FLAT_DAYS = 30
DRY_DAYS = 730
_DAYS_AROUND_A_GAP = 30


def check_reading(stored: Stored, series: Daily, variable: Variable, note: Note) -> None:
    """Refuse units that make no physical sense, and report what was left out of the means."""
    tally, remedy = stored.tally, "set `units` to those that the values really have"
    example = f"such as {tally.example:.4g} {stored.units}"
    if tally.impossible > max(IMPOSSIBLE_SHARE * tally.values, 1) or tally.impossible == tally.values:
        raise InputError(
            f"{stored.label} has implausible units: {tally.impossible / tally.values:.0%} of its values "
            f"are impossible, {example}; {remedy}"
        )
    if tally.impossible:
        note(f"{stored.label} has {tally.impossible} impossible values, {example}, which are read as missing")
    if tally.partial:
        note(
            f"{stored.label} lacks some of the basin's cells at {tally.partial} steps; the mean of the rest "
            f"is used, and their coverage is {tally.lowest:.0%} at the least"
        )
    if not series.values.size:
        raise InputError(
            f"{stored.label} has no whole day with values for half of the basin; use a product that covers "
            "the basin, with every time step of each day"
        )
    valid = series.values[0][~np.isnan(series.values[0])]
    if len(valid) >= 365 and not variable.usual[0] <= (mean := valid.mean(dtype=float)) <= variable.usual[1]:
        raise InputError(
            f"{stored.label} has implausible units: its mean is {mean:.3g} {stored.units}; {remedy}"
        )


def runs(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the starts and stops of the runs of True.

    >>> runs(np.array([True, False, True, True]))
    (array([0, 2]), array([1, 4]))
    """
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges[::2], edges[1::2]


def fill_gaps(series: Daily, longest: int, *, interpolate: bool, note: Note) -> Daily:
    """Fill a trimmed series' gaps of up to `longest` days, along a line or with the mean around them."""
    gaps = [gap for gap in zip(*runs(np.isnan(series.values[0])), strict=True) if gap[1] - gap[0] <= longest]
    if not gaps:
        return series
    values = series.values.copy()
    for start, stop in gaps:
        if interpolate:
            values[:, start - 1 : stop + 1] = np.linspace(
                values[:, start - 1], values[:, stop], stop - start + 2, axis=1
            )
        else:
            around = series.values[:, max(start - _DAYS_AROUND_A_GAP, 0) : stop + _DAYS_AROUND_A_GAP]
            values[:, start:stop] = around[:, ~np.isnan(around[0])].mean(axis=1, keepdims=True)
    way = (
        "by linear interpolation"
        if interpolate
        else f"with the mean of {_DAYS_AROUND_A_GAP} days on either side"
    )
    days = sum(stop - start for start, stop in gaps)
    note(f"{days} days in {len(gaps)} gaps, the first on {series.first + gaps[0][0] * DAY}, are filled {way}")
    return replace(series, values=values)


def refuse_gaps(series: Daily, label: str) -> None:
    starts, stops = runs(np.isnan(series.values[0]))
    if len(starts):
        first, last = series.first + starts[0] * DAY, series.first + (stops[0] - 1) * DAY
        longest = (stops - starts).max()
        filling = f", or set `fill_gaps: {longest}` to fill them" if longest <= LONGEST_FILL_DAYS else ""
        raise InputError(
            f"{label} has gaps: {(stops - starts).sum()} days are missing, first from {first} to {last}; add "
            f"the missing data, narrow `period`, list a second source to splice in{filling}"
        )


def note_flat_lines(series: Daily, variable: Variable, label: str, note: Note) -> None:
    """Report the longest stretch of one value, if weather is never that steady."""
    mean = series.values[0]
    starts, stops = runs(mean[1:] == mean[:-1])
    days = stops - starts + 1
    # Deserts are dry, and polar nights are dark, for months.
    limit = np.where(
        variable.flux & (mean[starts] == 0), DRY_DAYS, FLAT_DAYS if series.step == "daily" else 4 * FLAT_DAYS
    )
    if (days >= limit).any():
        worst = int((days * (days >= limit)).argmax())
        value, first = mean[starts[worst]], series.first + starts[worst] * DAY
        note(f"{label} is a flat line at {value:.4g} for {days[worst]} days from {first}")


def check_extremes(tasmin: np.ndarray, tasmax: np.ndarray, note: Note) -> None:
    inverted = int((tasmin > tasmax).sum())
    if 2 * inverted > len(tasmin):
        raise InputError(
            f"tasmin is above tasmax on {inverted / len(tasmin):.0%} of days; swap their sources"
        )
    if inverted:
        note(f"tasmin is above tasmax on {inverted} days")
    if (tasmin == tasmax).all():
        note("tasmin equals tasmax on every day, so they give no daily range")
