"""Find years or months whose units differ from the rest, and tell them from droughts and wet years.

Yearly means, starting in each of the twelve months in turn, are parted into a high and a low group. The
smaller group is refused if the jump between them is abrupt, large and at least 5.5 standard deviations; from
4 it is noted. Large means a factor of 5 for precipitation, 10 K for temperature, 3.3 for the other known
variables, and 7.4 for any further input. Short records, deserts and droughts of up to three years get more
room. A further input that is ever zero, such as snow depth, gets only the note.

Shorter stretches of temperature and precipitation are set against the median of their calendar months, given
five years and unless they are a climate model's. One month that is 22 K from it is refused. So are three
months in a row with over five times, or under a hundredth of, the median rain, in a season that has 1 mm a
day in three years of four. Under a year of rain in other units is not found in a drier season. Knots among
metres a second are not found.

No whole real record is refused or noted: 8,625 series of precipitation, temperature, radiation, humidity,
pressure and snow. They come from 2,458 basin records on four continents, with 222 to 4,522 mm a year, from
further benchmark basins, from stations and grids of up to two centuries, and from climate models. The basin
records reach 16 K, three times and a tenth. Of 27,165 five-year and ten-year pieces of their precipitation,
seven are noted and one is refused: a decade in which a climate model dries the Amazon to 60 mm a year. Drier
deserts are tested only on invented rain.

The table gives the share of planted faults that are refused, and in brackets those at least noted. Each
starts in a random month of every fourth basin record, and each figure rests on 73 to 254 trials.
`pytest -m slow -s tests/forcing/test_unit_changes.py` prints it. One year in centimetres is hard to tell from
a Californian drought.

| Fault | 4 years of 23-37 | 1 year of 23-37 | 1 year of 5 |
|---|---|---|---|
| Fahrenheit | 100% | 100% | 100% |
| Metres | 100% | 99% (99%) | 100% |
| Tenths of a millimetre | 99% (100%) | 97% (97%) | 99% (100%) |
| Inches | 100% | 95% (97%) | 85% (98%) |
| Centimetres | 98% (98%) | 90% (94%) | 5% (93%) |
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reconstruct.core.periods import DAY, MONTH, Period, as_days
from reconstruct.forcing.series import Daily, runs
from reconstruct.forcing.variables import Variable

#: The least jump, in multiples of the variable's `scatter`.
LEAST_JUMP = 4
#: The standard deviations from which a jump is doubtful, and from which it is beyond weather.
DOUBTFUL, CERTAIN = 4.0, 5.5
#: Up to three dry years count for this much, since real droughts go further than real wet years do.
DROUGHT_WEIGHT = 0.8
#: In the standard deviation, `scatter` counts as this many years: a short record does not show its own.
_PRIOR_YEARS = 4
#: A dry season leaves the month of a change open, and most files start in January.
_JANUARY_WEIGHT = 1.03
#: No month's mean temperature lies this far from the median of its calendar month.
ODD_MONTH_DEGC = 22
#: Months that are reliably wet never have less, or more, than these shares of their median, three in a row.
ODD_RAIN_RATIOS, RELIABLE_RAIN_MM_DAY = (0.01, 5), 1.0


@dataclass(frozen=True)
class UnitChange:
    """Years that lie `score` standard deviations from the others, and the median yearly mean of both."""

    periods: list[Period]
    odd_mean: float
    usual_mean: float
    score: float


def find_unit_change(series: Daily, variable: Variable) -> UnitChange | None:
    """Find the most distinct group of years, which may start in any month, that is at least doubtful."""
    months, means = _monthly_means(series)
    yearly = _yearly(means)
    levels = _level(yearly, variable)
    known = np.flatnonzero(np.isfinite(levels))
    if len(known) <= 12 or np.ptp(levels[known]) < LEAST_JUMP * variable.scatter:
        return None
    changes, contrasts, month_levels = [], [], np.nan_to_num(_yearly(_level(means, variable)))
    for month in range(12):
        firsts = known[months[known].astype(int) % 12 == month]
        odd, score = _odd_years(levels[firsts], yearly[firsts], variable)
        if score >= DOUBTFUL:
            starts, ends = as_days(months[firsts]), as_days(months[firsts] + 12 * MONTH)
            starts[0], ends[-1] = series.first, series.after
            first, after = runs(odd)
            periods = list(zip(starts[first].tolist(), (ends[after - 1] - DAY).tolist(), strict=True))
            odd_mean, usual_mean = (float(np.median(yearly[firsts[group]])) for group in (odd, ~odd))
            changes.append(UnitChange(periods, odd_mean, usual_mean, score))
            # A year's mean hardly tells where the change falls, but the levels of its months do.
            contrast = abs(month_levels[firsts[odd]].mean() - month_levels[firsts[~odd]].mean())
            contrasts.append(contrast * np.sqrt(odd.sum()) * (_JANUARY_WEIGHT if month == 0 else 1))
    if not changes:
        return None
    return replace(changes[np.argmax(contrasts)], score=max(change.score for change in changes))


def find_odd_months(series: Daily, variable: Variable) -> list[Period]:
    """Find temperature or rain that its season never has, for too short a time to move a year's mean."""
    months, means = _monthly_means(series)
    calendar_months = pd.Series(means).groupby(months.astype(int) % 12)
    usual = calendar_months.transform("median").where(calendar_months.transform("count") >= 5)
    if variable.lapsed:
        odd, fewest = (means - usual).abs() > ODD_MONTH_DEGC, 1
    else:
        ratio = means / usual.where(calendar_months.transform("quantile", 0.25) >= RELIABLE_RAIN_MM_DAY)
        odd, fewest = (ratio > 0) & ~ratio.between(*ODD_RAIN_RATIOS), 3
    return [
        (as_days(months[first]).item(), (as_days(months[after - 1] + MONTH) - DAY).item())
        for first, after in zip(*runs(odd.to_numpy()), strict=True)
        if after - first >= fewest
    ]


def _yearly(monthly: np.ndarray) -> np.ndarray:
    """Average the twelve months that start with each month."""
    return np.convolve(monthly, np.full(12, 1 / 12), "valid")


def _level(means: np.ndarray, variable: Variable) -> np.ndarray:
    """Put means on the scale on which a change of units is a step: logarithms, but for temperature."""
    size = np.abs(means) + variable.slight
    return means if variable.lapsed else np.log(np.where(size > 0, size, np.nan))


def _odd_years(levels: np.ndarray, means: np.ndarray, variable: Variable) -> tuple[np.ndarray, float]:
    """Part years half way between their extreme levels. Return the smaller group, and its score."""
    if len(levels) < 2 or not np.ptp(levels):
        return levels > np.inf, 0.0
    high = levels > (levels.min() + levels.max()) / 2
    odd = high if high.mean() < 0.5 else ~high
    odd_level, usual_level = np.median(levels[odd]), np.median(levels[~odd])
    jump = abs(odd_level - usual_level)
    # A warming climate goes as far, but by small steps.
    if jump < LEAST_JUMP * variable.scatter or np.abs(np.diff(levels)).max() < 0.4 * jump:
        return odd, 0.0
    deviation = 1.25 * np.abs(levels - np.where(odd, odd_level, usual_level)).mean()
    variance = np.average([deviation**2, variable.scatter**2], weights=[len(levels) - 2, _PRIOR_YEARS])
    # In a desert, one season can bring the rain of decades.
    aridity = variable.slight / max(np.median(means[~odd]), 1e-9)
    if 0 < aridity < 0.2 and np.median(means[odd]) < np.median(means[~odd]) / 200:
        return odd, np.inf  # Outside deserts, no year is this dry.
    drought = odd.sum() <= 3 and odd_level < usual_level and not variable.lapsed
    return odd, float(jump / np.sqrt(variance + aridity**2)) * (DROUGHT_WEIGHT if drought else 1)


def _monthly_means(series: Daily) -> tuple[np.ndarray, np.ndarray]:
    """Average the basin's mean by calendar month. A month with under ten days of values is NaN."""
    months = np.arange(
        series.first.astype("datetime64[M]"), (series.after - DAY).astype("datetime64[M]") + MONTH
    )
    starts, known = np.maximum((as_days(months) - series.first) // DAY, 0), ~np.isnan(series.mean)
    days = np.add.reduceat(known, starts, dtype=int)
    totals = np.add.reduceat(np.where(known, series.mean, 0), starts, dtype=float)
    return months, totals / np.where(days >= 10, days, np.nan)
