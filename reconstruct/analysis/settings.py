"""The recipe's ``analysis`` section."""

from itertools import pairwise

from pydantic import Field, field_validator

from reconstruct.core.settings import Settings

PERIODS = ((1901, 1930), (1931, 1960), (1961, 1990), (1991, 2019))

#: No trend, change point or period mean is given for fewer years, nor a step with fewer on one side.
MINIMUM_YEARS = 10


class AnalysisSettings(Settings):
    """The settings of the trends and extremes in a release.

    Attributes
    ----------
    periods
        The periods whose means are compared, each as its first and last year. Each needs ten years or more,
        and they may not overlap.
    alpha
        The false-discovery rate at which a test is significant.
    first_month
        The month that starts the year of the extremes and of the scores by use. Give 10 for water years from
        October. A water year is named for the calendar year in which it ends.
    """

    periods: tuple[tuple[int, int], ...] = PERIODS
    alpha: float = Field(default=0.05, gt=0, lt=1)
    first_month: int = Field(default=1, ge=1, le=12)

    @field_validator("periods")
    @classmethod
    def _separate_periods(cls, periods: tuple[tuple[int, int], ...]) -> tuple[tuple[int, int], ...]:
        periods = tuple(sorted(periods))
        if any(last - first + 1 < MINIMUM_YEARS for first, last in periods):
            raise ValueError(f"give each period as [first year, last year], of {MINIMUM_YEARS} years or more")
        for (_, last), (first, _) in pairwise(periods):
            if first <= last:
                raise ValueError(f"two periods share the year {first}; a t-test needs separate periods")
        return periods
