"""Years of a model's runs: where history ends, which years are the baseline, and repeating them."""

from collections.abc import Collection, Mapping
from datetime import timedelta
from statistics import median_high, median_low

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.climate.settings import CLIMATE_YEARS, HISTORICAL, LAST_YEAR, SHORTEST_BASELINE, Years
from reconstruct.core.errors import InputError
from reconstruct.core.periods import DAY, MONTH, as_days, axis_step, covered

#: Where CMIP6's scenarios take over. It divides files that hold both history and a scenario.
SCENARIOS_BEGIN = pd.Timestamp("2015-01-01")


def day_after(time: pd.DatetimeIndex) -> pd.Timestamp:
    return pd.Timestamp(covered(time)[1] + timedelta(1))


def whole_years(time: pd.DatetimeIndex) -> Years:
    """Return the first and last year that an axis wholly covers.

    >>> whole_years(pd.date_range("1999-12-31", "2010-12-30"))
    (2000, 2009)
    """
    return (time[0] - DAY).year + 1, day_after(time).year - 1


def in_years(time: pd.DatetimeIndex, years: Years) -> slice:
    """Return the positions of some years on a sorted axis."""
    return slice(*time.searchsorted([pd.Timestamp(years[0], 1, 1), pd.Timestamp(years[1] + 1, 1, 1)]))


def divided(runs: Mapping[str, xr.Dataset]) -> dict[str, xr.Dataset]:
    """Cut one model's runs so that its history, which comes first, ends before its scenarios begin."""
    history = runs[HISTORICAL]
    futures = {name: run for name, run in runs.items() if name != HISTORICAL}
    begins = max(min(run.indexes["time"][0] for run in futures.values()), SCENARIOS_BEGIN)
    history = history.isel(time=slice(history.indexes["time"].searchsorted(begins)))
    if history.sizes["time"] < 2:
        raise InputError("it has no historical run; add its files, or correct their pattern")
    cut = {HISTORICAL: history}
    after = day_after(history.indexes["time"]).date()
    for name, run in futures.items():
        cut[name] = run.sel(time=slice(str(after), str(LAST_YEAR)))
        time = cut[name].indexes["time"]
        if len(time) < 2 or np.diff(whole_years(time)) < 0:
            raise InputError(f"{name} has no whole year from {after} to {LAST_YEAR}; correct its files")
        if axis_step(time) != axis_step(history.indexes["time"]):
            raise InputError(f"{name} and {HISTORICAL} differ in time step; give both daily, or both monthly")
    return cut


def choose_baseline(
    given: Years | None, observed: Years, histories: Collection[Years], key: str = "baseline"
) -> Years:
    """Take the last climate that the forcing shares with most historical runs, or check a given one.

    >>> choose_baseline(None, (1901, 2019), [(1850, 2014), (1950, 2014), (1850, 2005)])
    (1985, 2014)
    """
    begins, ends = median_low(years[0] for years in histories), median_high(years[1] for years in histories)
    first, last = max(observed[0], begins), min(observed[1], ends)
    spans = "the recipe's forcing has the whole years {}-{}".format(*observed)
    spans += f", and the historical runs {begins}-{ends}"
    if given and not first <= given[0] <= given[1] <= last:
        raise InputError(f"climate.{key} is {given[0]}-{given[1]}, but {spans}; choose years that both have")
    if last - first + 1 < SHORTEST_BASELINE:
        raise InputError(f"{spans}; adjustment needs {SHORTEST_BASELINE} shared years; extend the forcing")
    return given or (max(first, last - CLIMATE_YEARS + 1), last)


def same_days(time: pd.DatetimeIndex, years: np.ndarray, source: pd.DatetimeIndex) -> np.ndarray:
    """Find, for each date, the position in `source` of the same calendar day in another year."""
    days = as_days(time)
    months = days.astype("datetime64[M]")
    month = months + 12 * (years - time.year.to_numpy())
    wanted = np.minimum(as_days(month) + (days - as_days(months)), as_days(month + MONTH) - DAY)
    return np.searchsorted(as_days(source), wanted)


def repeated(time: pd.DatetimeIndex, source: pd.DatetimeIndex, years: Years) -> np.ndarray:
    """Find, for each date, the position in `source` of the same calendar day in a cycle of `years`.

    >>> source = pd.date_range("2001-01-01", "2002-12-31")
    >>> positions = repeated(pd.to_datetime(["2003-03-01", "2004-02-29"]), source, (2001, 2002))
    >>> source[positions].astype(str).tolist()
    ['2001-03-01', '2002-02-28']
    """
    return same_days(time, years[0] + (time.year.to_numpy() - years[0]) % (years[1] - years[0] + 1), source)
