"""Checks of a gauge record. What would make a result wrong is an error; what real rivers do is a note."""

import numpy as np
import pandas as pd

from reconstruct.core.errors import Findings, InputError
from reconstruct.core.periods import DAY, Observations
from reconstruct.io.unit_changes import refuse_unit_change

DAYS_PER_YEAR = 365.25
#: The wettest and driest gauged basins lie well within these means.
MEAN_RUNOFF_MM_YEAR = (0.05, 15_000.0)
#: More than any day's rain on record.
MAX_RUNOFF_MM_DAY = 2000.0
#: A spring drains more land than lies above it, so a basin this small may yield half as much again.
SPRING_KM2, SPRING_YIELD = 5.0, 1.5
LONG_SPELL_DAYS = 30
MIN_TRAINING_DAYS = 300
SHORT_TRAINING_YEARS = 5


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
    if _is_constant(runoff):
        return
    worst = runoff.value.argmax()
    # The mean of a few days may be that of a flood or a drought.
    slack = max(1.0, DAYS_PER_YEAR / runoff.days.sum()) ** 0.5
    yearly = np.average(runoff.value, weights=runoff.days) * DAYS_PER_YEAR
    least, most = MEAN_RUNOFF_MM_YEAR
    plausible = least / slack <= yearly <= most * slack * _spring_allowance(area_km2)
    if not plausible or runoff.value[worst] > MAX_RUNOFF_MM_DAY:
        refuse_unit_change(runoff, area_km2)
    if not plausible:
        raise InputError(
            f"read as {units} over {area_km2:.6g} km2, the flow is {yearly:.3g} mm a year, which is "
            "implausible; correct `units`, `variable` or the basin's area"
        )
    if runoff.value[worst] > MAX_RUNOFF_MM_DAY:
        raise InputError(
            f"the flow of {runoff.start[worst]} is {runoff.value[worst]:.0f} mm/day, which is implausible; "
            "correct it or, if it is a code for a gap, leave it empty"
        )


def note_oddities(basin: str, runoff: Observations, findings: Findings) -> None:
    """Note gaps, flat lines and dry spells. Notes are published, so only gaps get dates and lengths."""
    missing = (runoff.start[1:] - runoff.end[:-1]) // DAY
    if missing.any():
        longest = missing.argmax()
        findings.note(
            f"gaps in the gauge record: {np.count_nonzero(missing)}, of {missing.sum()} days in all; "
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


def check_against_precipitation(
    basin: str, runoff: Observations, pr: pd.Series, area_km2: float, findings: Findings
) -> None:
    """Compare runoff with precipitation, both in mm/day, over the time that they share.

    Ice loss and undercatch put runoff above precipitation in many mountain basins, so that is a note.
    Ten times as much, or next to nothing in a humid basin or in a river that never runs dry, takes
    wrong units.
    """
    shared = runoff.on_axis(pr.index)
    if shared.days.sum() < MIN_TRAINING_DAYS or _is_constant(shared):
        return
    rain = float(np.average(shared.means_of(pr.to_numpy(), pr.index), weights=shared.days))
    ratio = float(np.average(shared.value, weights=shared.days)) / max(rain, 1e-9)
    rain_mm = rain * DAYS_PER_YEAR
    runs_dry = np.quantile(shared.value, 0.02) <= 0.02 * shared.value.mean()
    scant = (ratio < 0.002 and rain_mm > (900 if runs_dry else 400)) or (ratio < 0.03 and rain_mm > 1500)
    if scant or ratio > 10 * _spring_allowance(area_km2):
        findings.error(
            f"runoff is {ratio:.2g} times precipitation, which is implausible; "
            "check the `units` of the gauge and of `pr`, and the basin's area",
            basin,
        )
    elif ratio < 0.05 and rain_mm > 800:
        findings.note(
            "runoff is a very small share of precipitation: karst, withdrawals or wrong units", basin
        )
    elif ratio > 1:
        findings.note("runoff exceeds precipitation: ice loss, undercatch or a dry product", basin)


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


def note_short_training(basin: str, trained: Observations, findings: Findings) -> None:
    """Note a training record too short to trust."""
    if (days := trained.days.sum()) < SHORT_TRAINING_YEARS * 365:
        findings.note(f"the training record is short: {days / DAYS_PER_YEAR:.1f} years", basin)
