"""Peak water: when a shrinking glacier gives its river the most."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

#: The length of the running mean whose highest value is the peak.
PEAK_YEARS = 21
#: A year may be the peak if its running mean lies within so many standard errors of the highest.
_MARGIN = 1.645

Timing = Literal["passed", "within", "not reached"]


@dataclass(frozen=True)
class PeakWater:
    """The peak of a running mean of yearly flow.

    Attributes
    ----------
    year, earliest, latest
        Where that mean is highest, and the first and last year at which it is lower only by chance.
    timing
        "passed" if `year` is the first with a whole window, so that the peak is then or earlier, and "not
        reached" if it is the last.
    peak_m3s, last_m3s
        The highest mean, and the last one.
    """

    year: int
    earliest: int
    latest: int
    timing: Timing
    peak_m3s: float
    last_m3s: float


def peak_water(annual: pd.Series) -> PeakWater:
    """Find the peak of yearly flow. Missing years are passed over, and so is a window that lacks half.

    >>> years = np.arange(1985, 2101)
    >>> peak = peak_water(pd.Series(5000.0 - (years - 2040) ** 2 + 200 * (-1) ** years, years))
    >>> peak.earliest, peak.year, peak.latest, peak.timing
    (2032, 2040, 2048, 'within')
    """
    annual = annual.dropna()
    annual = annual.reindex(range(annual.index[0], annual.index[-1] + 1))
    length = min(PEAK_YEARS, len(annual))
    total, known = (
        yearly.rolling(length, center=True).sum() for yearly in (annual.fillna(0), annual.notna())
    )
    running = (total / known)[2 * known > length]
    year, (first, last) = int(running.idxmax()), running.index[[0, -1]]
    # Once the ice is gone its melt has no scatter, so only the years around the peak count.
    scatter = np.nan_to_num((annual - running).loc[year - length : year + length].std())
    near = running.index[running >= running[year] - _MARGIN * scatter * np.sqrt(2 / length)]
    timing: Timing = "passed" if year == first else "not reached" if year == last else "within"
    return PeakWater(year, int(near[0]), int(near[-1]), timing, running[year], running[last])
