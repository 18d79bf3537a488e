"""Checks of a gauge record. What would make a result wrong is an error; what real rivers do is a note.

These are errors:

- Mean runoff above 15,000 mm a year or ten times precipitation, or a day above 2,000 mm. A basin under 5 km2
  may be a spring that drains more land, so its limits of mean runoff are half as high again.
- A reported area of more than twice, or less than half, the basin's area.
- A source that serves no basin.

A basin is left out if it has no record, fewer than 300 observed days in the training period, or a flow that
never varies in that period.

These are notes: gaps; negative flows, which are read as missing; flat lines and dry spells of 30 days or
more; runoff above precipitation, below 0.2% of it, or below 5% of more than 800 mm a year; areas that are 10%
apart; and under five training years.

In a drought a real river may yield a thousandth of its rain, or less. So the least runoff ratio that is
accepted follows the precipitation: 0% at 300 mm a year, 0.02% at 600, 0.15% at 800, 0.6% at 1,650, and 3%
from 1,800 on. A river that runs dry counts 550 mm less, divided by the root of its years of record. A record
under three years counts 150 mm less for each year that it lacks. The limit is at least 0.002%, except for
under four years of a river that runs dry. These limits were set below 2,458 real records and their windows of
one, two, three and five years.

A basin below the limit is left out if at least half of the other basins of its source yield over 5% of their
precipitation, because the source's units are then right. Otherwise it is an error.
"""

from dataclasses import dataclass

import numpy as np

from reconstruct.core.errors import Findings, InputError
from reconstruct.core.periods import DAY, Observations
from reconstruct.io.unit_changes import refuse_unit_change

DAYS_PER_YEAR = 365.25
#: Well above the wettest gauged basin, and more than any day's rain on record.
MAX_RUNOFF_MM_YEAR, MAX_RUNOFF_MM_DAY = 15_000.0, 2000.0
#: Precipitation in mm a year, and a runoff ratio below that of any real river that flows all year.
_RAIN_MM, _LEAST_RATIO = (300, 600, 800, 1650, 1800), (0.0, 0.0002, 0.0015, 0.006, 0.03)
#: A spring drains more land than lies above it, so a basin this small may yield half as much again.
SPRING_KM2, SPRING_YIELD = 5.0, 1.5
#: No record in a unit 35 times too large has this ratio, and few rivers of humid basins have less.
LOW_RATIO = 0.05
LONG_SPELL_DAYS, MIN_TRAINING_DAYS = 30, 300


def check_areas(area_km2: float, reported_km2: float, reporter: str, basin: str, findings: Findings) -> None:
    """Note a reported area that is 10% from the basin's, and refuse one that is twice or half of it."""
    ratio = max(area_km2, reported_km2) / min(area_km2, reported_km2)
    message = f"{reporter} reports an area of {reported_km2:.6g} km2, but the basin has {area_km2:.6g} km2"
    if ratio > 2:
        raise InputError(f"{message}; check that the outline, the id and the area belong together")
    if ratio > 1.1:
        findings.note(f"{message}, which is used", basin)


def _spring_allowance(area_km2: float) -> float:
    return SPRING_YIELD if area_km2 < SPRING_KM2 else 1.0


def _is_constant(runoff: Observations) -> bool:
    return bool(np.ptp(runoff.value) <= 1e-6 * runoff.value.max())


def refuse_implausible(runoff: Observations, units: str, area_km2: float) -> None:
    """Refuse runoff, in mm/day, that no river has: its units or its basin's area must be wrong."""
    worst = runoff.value.argmax()
    # The mean of a few days may be that of a flood.
    slack = max(1.0, DAYS_PER_YEAR / runoff.days.sum()) ** 0.5
    yearly = np.average(runoff.value, weights=runoff.days) * DAYS_PER_YEAR
    plausible = yearly <= MAX_RUNOFF_MM_YEAR * slack * _spring_allowance(area_km2)
    if _is_constant(runoff) or (plausible and runoff.value[worst] <= MAX_RUNOFF_MM_DAY):
        return
    refuse_unit_change(runoff, area_km2)
    raise InputError(
        f"the flow of {runoff.start[worst]} is {runoff.value[worst]:.0f} mm/day, which is implausible; "
        "correct it or, if it is a code for a gap, leave it empty"
        if plausible
        else f"read as {units} over {area_km2:.6g} km2, the flow is {yearly:.3g} mm a year, which is "
        "implausible; correct `units`, `variable` or the basin's area"
    )


def note_oddities(basin: str, runoff: Observations, findings: Findings) -> None:
    """Note gaps, flat lines and dry spells. Notes are published, so only gaps get dates and lengths."""
    missing = (runoff.start[1:] - runoff.end[:-1]) // DAY
    if missing.any():
        longest = missing.argmax()
        findings.note(
            f"the gauge record lacks {missing.sum()} days (gaps: {np.count_nonzero(missing)}); "
            f"the longest is {runoff.end[longest]} to {runoff.start[longest + 1] - DAY}",
            basin,
        )
    first = np.flatnonzero(np.append(True, (np.diff(runoff.value) != 0) | (missing > 0)))
    last = np.append(first[1:], len(runoff)) - 1
    days = np.where(last - first >= 5, (runoff.end[last] - runoff.start[first]) // DAY, 0)
    long, dry = days >= LONG_SPELL_DAYS, runoff.value[first] == 0
    for kind, spells in (("flat lines", long & ~dry), ("dry spells", long & dry)):
        if spells.any() and not _is_constant(runoff):
            findings.note(f"the gauge record has {kind} of {LONG_SPELL_DAYS} days or more", basin)


@dataclass(frozen=True)
class RunoffRatio:
    """Runoff over precipitation. If no real river has so little, `scant` holds the message."""

    value: float = np.nan
    scant: str = ""


def check_against_precipitation(
    basin: str, runoff: Observations, pr: np.ndarray, area_km2: float, findings: Findings
) -> RunoffRatio:
    """Compare runoff with the precipitation of each observation, both in mm/day.

    Ice loss and undercatch put runoff above precipitation in many mountain basins, so that is a note.
    Whether a scant ratio is an error depends on the source's other basins, and is left to the caller.
    """
    if runoff.days.sum() < MIN_TRAINING_DAYS or _is_constant(runoff):
        return RunoffRatio()
    years, rain_mm = runoff.days.sum() / DAYS_PER_YEAR, np.average(pr, weights=runoff.days) * DAYS_PER_YEAR
    value = np.average(runoff.value, weights=runoff.days) * DAYS_PER_YEAR / max(rain_mm, 1e-9)
    # A river that runs dry, or a short record, which may be all drought, counts as having less rain.
    runs_dry = np.quantile(runoff.value, 0.1) <= 0.05 * runoff.value.mean()
    counted_mm = rain_mm - 550 * runs_dry / np.sqrt(years) - 150 * max(3 - years, 0)
    least = max(np.interp(counted_mm, _RAIN_MM, _LEAST_RATIO), 2e-5 if years >= 4 or not runs_dry else 0)
    fault = (
        f"runoff is {value:.2g} times precipitation, which is implausible; "
        "check the `units` of the gauge and of `pr`, and the basin's area"
    )
    if value > 10 * _spring_allowance(area_km2):
        findings.error(fault, basin)
    elif value > 1:
        findings.note("runoff exceeds precipitation: ice loss, undercatch or a dry product", basin)
    elif least <= value < (LOW_RATIO if rain_mm > 800 else 0.002):
        findings.note("runoff is a very small share of precipitation: karst, drought or wrong units", basin)
    return RunoffRatio(value, fault if value < least else "")


def why_unfit(trained: Observations) -> str | None:
    """Tell why no model can be fitted to a training record, if so. The reason is published."""
    if (days := int(trained.days.sum())) < MIN_TRAINING_DAYS:
        return (
            f"the record is too short: {days} observed days with forcing lie in the training period, "
            f"and {MIN_TRAINING_DAYS} are needed; widen `split.train` or `period`, or add observations"
        )
    if _is_constant(trained):
        return "the flow never varies in the training period; check the gauge's file and `variable`"
    return None
