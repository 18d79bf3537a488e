"""Keeping what is published about a restricted record from giving its values back.

Two releases can be subtracted, so a record is used in blocks: a few more values change nothing, and a
block's values change a figure together. Rounding hides a single value that is filled in or revised.

- Fits, scores and the manifest's hashes use whole blocks. A daily record is cut to its first and last
  complete calendar month, and other values count in sixes.
- Scores, also those of ``products``, have three decimals with 300 observations in the period, and two with
  fewer. Percentages have two decimals less, and errors in m3/s have that many significant digits. The scores
  by use are whole percents.
- No row of scores rests on fewer than 10 values. `low_flow_bias` needs 20, and `high_flow_bias` needs 300.
- The correction, the prediction interval and the realisations are fitted with each calendar month's mean
  rounded to 0.5%, or to a fifth of one value if that is more.
- In saved models, means, spreads, signatures and the members' scores are rounded.
- Trends, steps and extremes of the gauge have two significant digits, and the balance of nested basins has
  two decimals.
- Notes quote no observed value, date no dry spell or flat line, and give the size of a break only to 10%.
- If any gauge is restricted, the manifest withholds the checksums of the files under ``gauges``, unless they
  hold other inputs too.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from reconstruct.core.periods import Observations
from reconstruct.evaluation.climatology import month_of

#: The block of ten-day, monthly or scattered daily values. It divides a year of each.
BLOCK_VALUES = 6
#: No score is given for fewer values.
FEWEST_SCORED = 10
#: With this many observations behind it, a score has one more digit.
MANY_OBSERVATIONS = 300
#: A tail of the flow-duration curve is scored if it holds six values.
_FEWEST_FOR_TAILS = {"high_flow_bias": 300, "low_flow_bias": 20}

_PERCENTAGES = ("pbias", "high_flow_bias", "low_flow_bias")
#: These scores rest on one value a year.
_OF_EXTREMES = ("mean_", "worst_", "spread_", "peak_", "flood_", "minimum_", "dry_")
_FLOWS = ("rmse", "mae", "interval_score")


def whole_blocks(observed: Observations, licensed: Observations) -> Observations:
    """Leave out the restricted values that do not fill a block. `licensed` values all stay.

    Daily values run from the first to the last calendar month that is complete and is reached to its edge.
    """
    kept = np.isin(observed.start, licensed.start)
    daily = ~kept & (observed.days == 1)
    counted = ~kept
    if len(days := observed[daily]):
        months = days.monthly()
        starts, ends = months.start[months.start >= days.start[0]], months.end[months.end <= days.end[-1]]
        if len(starts) and len(ends):
            kept |= daily & (observed.start >= starts[0]) & (observed.end <= ends[-1])
            counted &= ~daily
    in_blocks = np.cumsum(counted) <= counted.sum() // BLOCK_VALUES * BLOCK_VALUES
    return observed[kept | (counted & in_blocks)]


def blurred(observed: Observations) -> Observations:
    """Scale each calendar month's values so that their mean is rounded: to 0.5%, or a fifth of one value.

    A correction's monthly factors are sums of the observations, and are published with every digit.
    """
    month = month_of(observed.start)
    count = np.bincount(month)[month]
    mean = (
        np.bincount(month, observed.value * observed.days)[month] / np.bincount(month, observed.days)[month]
    )
    # Steps come in powers of two, so that one more value seldom moves the grid.
    step = 0.005 * 2.0 ** np.ceil(np.log2(np.maximum(40 / count, 1)))
    level = np.log(np.where(mean > 0, mean, 1))
    return replace(observed, value=observed.value * np.exp(np.round(level / step) * step - level))


def significant(values: pd.Series, digits: int) -> pd.Series:
    """Round to some significant digits."""
    return values.map(lambda value: float(f"{value:.{digits}g}"))


def coarse_scores(scores: pd.DataFrame, observations: int) -> pd.DataFrame:
    """Round the scores of one period, which has that many `observations`, and drop those of few values."""
    scores = scores[scores["count"] >= FEWEST_SCORED].copy()
    digits = 3 if observations >= MANY_OBSERVATIONS else 2
    for name, column in scores.select_dtypes("floating").items():
        decimals = digits - 2 if name in _PERCENTAGES else digits
        if name.startswith(_OF_EXTREMES):
            decimals = 2 if name.endswith("correlation") else 0
        rounded = significant(column, digits) if name in _FLOWS else column.round(decimals)
        scores[name] = rounded.where(scores["count"] >= _FEWEST_FOR_TAILS.get(name, 0))
    return scores
