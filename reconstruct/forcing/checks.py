"""Checks of one basin's forcing. What would make a result wrong is an error; the rest is a note.

These are errors:

- Missing, unknown or implausible units: over 5% impossible values, or a long-term mean that no climate has.
  Geopotential that is labelled as metres, or the reverse. Years in other units.
- More than 18 days of one year lost to impossible values that are no code for a gap. A wet spell far beyond
  the world's records. Daily rain that behaves as a code for a gap, until `missing` is given.
- Duplicate dates, or a gap inside the period. A day without all its hours is a gap.
- A basin less than half on the grid, `tasmin` above `tasmax` on most days, or a damaged file.

These are notes:

- A basin partly off the grid or on missing cells, with its coverage.
- Stray impossible values. They count as missing, as do undeclared sentinels such as -999 and 1e20.
- Thirty days of one value, or two years of zeros. 700 mm in a spell with over 100 mm on every day.
- `tasmin` above `tasmax` on odd days.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from reconstruct.core.errors import Findings, InputError
from reconstruct.core.periods import DAY, Period, in_period, share_a_day
from reconstruct.core.wording import listed
from reconstruct.forcing.series import EXAMPLES, Daily, DailyRule, StoredSeries, runs
from reconstruct.forcing.settings import LONGEST_FILL_DAYS
from reconstruct.forcing.unit_changes import CERTAIN, find_odd_months, find_unit_change
from reconstruct.forcing.variables import Variable
from reconstruct.io.messages import naming
from reconstruct.io.sentinels import gap_codes

#: More impossible values than this share show wrong units, and not stray faults.
IMPOSSIBLE_SHARE = 0.05
#: So do more days than this in one year that impossible values leave without a mean.
LOST_DAYS = 18
HEAVY_RAIN_MM, HEAVY_SPELL_MM = 100, 700
FLAT_DAYS = 30
DRY_DAYS = 730
_AROUND_DAYS = 30
_SET_UNITS = "set `units` to those that the values really have"
_CONVERT = "convert the values of those dates"
_ALLOW = "set `allow_jumps: true` if they are right"
_impossible = partial(InputError, topic="impossible values")


def check_reading(stored: StoredSeries, series: Daily, period: Period, findings: Findings) -> None:
    """Refuse impossible values that are more than stray faults, and report what was left out of the means."""
    tally = stored.tally
    if tally.impossible:
        example, days = f"such as {tally.examples[0]:.4g} {series.origin.units}", stored.impossible_days()
        many = tally.impossible > max(IMPOSSIBLE_SHARE * tally.values, 1) or tally.impossible == tally.values
        kept = series.first + np.flatnonzero(~np.isnan(series.mean))
        lost = np.setdiff1d(days[in_period(days, period)], kept)
        crowded = np.flatnonzero(lost[LOST_DAYS:] - lost[:-LOST_DAYS] < 365 * DAY)
        if len(crowded) and len(tally.examples) == EXAMPLES:
            many, days = True, lost[crowded[0] : crowded[-1] + LOST_DAYS + 1]
        if many:
            when = f" from {days[0]} to {days[-1]}" if len(days) else ""
            raise _impossible(
                f"{series.label} has implausible units{when}: {tally.impossible:,} of its {tally.values:,} "
                f"values are impossible, {example}; {_SET_UNITS}, or {_CONVERT}"
            )
        stray = f"{series.label} has {tally.impossible} impossible values, {example}"
        findings.note(f"{stray}, which are read as missing", topic="impossible values")
    if tally.partial:
        findings.note(
            f"{series.label} lacks some of the basin's cells at {tally.partial} steps; the mean of the rest "
            f"is used, and their coverage is {tally.lowest:.0%} at the least"
        )
    if not series.values.size:
        raise InputError(
            f"{series.label} has no whole day with values for half of the basin; use a product that covers "
            "the basin, with every time step of each day"
        )


def check_steady_units(
    series: Daily, variable: Variable, period: Period, allowed: bool, findings: Findings
) -> None:
    """Refuse years of the period whose units differ from the rest, or note them if weather may do that."""
    change = find_unit_change(series, variable)
    if change is None or not any(share_a_day(days, period) for days in change.periods):
        return
    dates, units = _dates(change.periods), series.origin.units
    means = f"a mean of {change.odd_mean:.3g} {units} {dates}, and of {change.usual_mean:.3g} in other years"
    # Inputs that are often absent, such as snow depth, have no usual level.
    intermittent = variable.units is None and (series.mean == 0).any()
    if change.score >= CERTAIN and not (allowed or intermittent):
        raise _impossible(
            f"{series.label} has implausible units in some years: {means}; {_CONVERT}, or {_ALLOW}"
        )
    findings.note(f"{series.label} has {means}; check that their units agree")


def refuse_odd_months(series: Daily, variable: Variable, period: Period) -> None:
    """Refuse months of temperature or rain in other units, such as the last ones that were appended."""
    if odd := [days for days in find_odd_months(series, variable) if share_a_day(days, period)]:
        raise _impossible(
            f"{series.label} has implausible units {_dates(odd)}: those months are unlike the same ones of "
            f"other years, and the months beside them may be too; {_CONVERT}, or {_ALLOW}"
        )


def _dates(periods: list[Period]) -> str:
    return listed(f"from {first} to {last}" for first, last in periods)


def refuse_gap_codes(series: Daily) -> None:
    """Ask about daily rain such as 888 or 99.9, which is possible and yet behaves as a code."""
    with naming(series.label):
        for code in gap_codes(series.mean):
            raise InputError(
                f"{code:g} lies beyond all other values; set `missing: [{code:g}]` if it stands for a gap, "
                "or `missing: []` if it was measured"
            )


def check_mean(series: Daily, rule: DailyRule, usual: tuple[float, float]) -> None:
    """Refuse a long-term mean that no climate has, and monthly totals that could as well be daily ones."""
    valid = series.mean[~np.isnan(series.mean)]
    mean, (label, units, _) = valid.mean(dtype=float), series.origin
    if rule == "daily or monthly totals" and 30 * mean < usual[1] / 2 < np.inf:
        raise InputError(
            f"{series.label} may hold each month's total, or that of its mean day as ECMWF's files do; "
            "set `units` to say which, such as m/month or m/day"
        )
    if len(valid) >= 365 and not usual[0] <= mean <= usual[1]:
        raise _impossible(f"{label} has implausible units: its mean is {mean:.3g} {units}; {_SET_UNITS}")


def check_wet_spells(series: Daily, period: Period, findings: Findings) -> None:
    """Note days of very heavy rain that add up to a deluge, and refuse one beyond the world's records."""
    for start, stop in zip(*runs(series.mean > HEAVY_RAIN_MM), strict=True):
        dates, total = series.first + np.arange(start, stop), series.mean[start:stop].sum()
        if total >= HEAVY_SPELL_MM and in_period(dates, period).any():
            spell = f"{series.label} has {total:,.0f} mm from {dates[0]} to {dates[-1]}"
            # Jennings' envelope of record rainfall, and half as much again for the later records of Reunion.
            if total > 1.5 * 422 * (24 * (stop - start)) ** 0.475:
                raise _impossible(f"{spell}, which is impossible in so short a time; correct those days")
            findings.note(f"{spell}, and over {HEAVY_RAIN_MM} mm on each day; check those values")


def fill_gaps(series: Daily, longest: int, findings: Findings, *, interpolate: bool) -> Daily:
    """Fill a trimmed series' gaps of up to `longest` days, along a line or with the mean around them."""
    gaps = [gap for gap in zip(*runs(np.isnan(series.mean)), strict=True) if gap[1] - gap[0] <= longest]
    if not gaps:
        return series
    values = series.values.copy()
    for start, stop in gaps:
        if interpolate:
            before, after = values[:, start - 1], values[:, stop]
            values[:, start - 1 : stop + 1] = np.linspace(before, after, stop - start + 2, axis=1)
        else:
            around = series.values[:, max(start - _AROUND_DAYS, 0) : stop + _AROUND_DAYS]
            values[:, start:stop] = around[:, ~np.isnan(around[0])].mean(axis=1, keepdims=True)
    way = "by linear interpolation" if interpolate else f"with the mean of {_AROUND_DAYS} days on either side"
    days, first = sum(stop - start for start, stop in gaps), series.first + gaps[0][0]
    findings.note(f"{days} days in {len(gaps)} gaps, the first on {first}, are filled {way}")
    return replace(series, values=values)


def refuse_gaps(series: Daily) -> None:
    starts, stops = runs(np.isnan(series.mean))
    if len(starts):
        first, last = series.first + starts[0] * DAY, series.first + (stops[0] - 1) * DAY
        longest = (stops - starts).max()
        filling = f", or set `fill_gaps: {longest}` to fill them" if longest <= LONGEST_FILL_DAYS else ""
        raise InputError(
            f"{series.label} has gaps: {(stops - starts).sum()} days are missing, first from {first} to "
            f"{last}; add the missing data, narrow `period`, list a second source to splice in{filling}"
        )


def note_flat_lines(series: Daily, variable: Variable, findings: Findings) -> None:
    """Report the longest stretch of one value, if weather is never that steady."""
    mean = series.mean
    starts, stops = runs(mean[1:] == mean[:-1])
    days = stops - starts + 1
    # Deserts are dry, and polar nights are dark, for months.
    dry = variable.flux & (mean[starts] == 0)
    limit = np.where(dry, DRY_DAYS, FLAT_DAYS if series.step == "daily" else 4 * FLAT_DAYS)
    if (days >= limit).any():
        worst = int((days * (days >= limit)).argmax())
        value, first = mean[starts[worst]], series.first + starts[worst] * DAY
        findings.note(f"{series.label} is a flat line at {value:.4g} for {days[worst]} days from {first}")


def check_extremes(tasmin: np.ndarray, tasmax: np.ndarray, findings: Findings) -> None:
    inverted = int((tasmin > tasmax).sum())
    if 2 * inverted > len(tasmin):
        raise InputError(f"tasmin is above tasmax on {inverted / len(tasmin):.0%} of days; swap the sources")
    if inverted:
        findings.note(f"tasmin is above tasmax on {inverted} days")
    if (tasmin == tasmax).all():
        findings.note("tasmin equals tasmax on every day, so they give no daily range")
