"""Whether a basin's forcing stays of the kind that trained its model, and the error in flow where not.

Nothing here changes the forcing. A departure may be the climate's own, so it widens the realisations and is
reported, but is not taken out.

A splice, or ISIMIP3a's change of source in 1979, is tested for a step in yearly precipitation and
temperature, in the years up to the last that trained. On the side away from the training years, the standard
deviation of the error is the step, if one is found, and at least 5% of precipitation and 0.3 degC.

Drift is tested by twenty-year means of precipitation, of the number of wet days and of the five wettest days
of a year, against those of the training years. What lies beyond three standard errors is added in quadrature,
and the last two count 0.3 times. Temperature is not tested for drift, because it has truly changed.

Flow answers to precipitation by the ratio of the two in the training years, kept between 1 and 2.5, and to
temperature by 5% a degree. No error passes 50%. These sizes are assumptions.
"""

import numpy as np
import pandas as pd

from reconstruct.analysis.steps import first_year_after, step_test
from reconstruct.core.basin import Basin, basin_mean
from reconstruct.core.periods import DAY, axis_step, period_bounds
from reconstruct.core.records import Dataset
from reconstruct.forcing.splice import WET_DAY_MM, splices_of

#: A window's mean drifts if it lies this many standard errors from the training years'.
_DRIFT_ERRORS = 3.0
_WINDOW_YEARS, _FEWEST_YEARS = 20, 5
#: The statistics that are tested for drift, and their effect on flow beside that of the total.
_EFFECTS = {"precipitation": 1.0, "the number of wet days": 0.3, "the wettest days' precipitation": 0.3}
_WETTEST_DAYS = 5
#: The error that any change of source is given, since a test of yearly values cannot rule out one so small:
#: in log precipitation, in degC, and in log flow for any other variable.
_UNSEEN_STEP_PR, _UNSEEN_STEP_DEGC, _UNSEEN_STEP_OTHER = 0.05, 0.3, 0.01
_FLOW_PER_DEGC = 0.05
_LARGEST_ERROR = 0.5


def _yearly(basin: Basin, forcing: Dataset) -> pd.DataFrame:
    """Return each whole year's temperature, and the logarithms of its statistics of precipitation."""
    time = forcing.indexes["time"]
    first, after = period_bounds(time, axis_step(time))
    days, pr = (after - first) // DAY, basin_mean(forcing["pr"], basin).astype(float)
    starts = np.unique(time.year, return_index=True)[1]
    amounts = [np.add.reduceat(pr * days, starts)]
    if axis_step(time) == "daily":
        amounts += [np.add.reduceat(pr >= WET_DAY_MM, starts, dtype=float)]
        amounts += [np.array([np.sort(year)[-_WETTEST_DAYS:].sum() for year in np.split(pr, starts[1:])])]
    table = pd.DataFrame(dict(zip(_EFFECTS, np.log1p(amounts), strict=False)), time.year[starts])
    counted = np.add.reduceat(days, starts)
    table["temperature"] = np.add.reduceat(basin_mean(forcing["tas"], basin) * days, starts) / counted
    return table[counted >= 365]


def _drift(yearly: pd.DataFrame, years: tuple[int, int]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the departure of each year's window from the training years, and the part beyond chance.

    Before the training years a window lies around its year, and after them it ends before its year.
    Temperature is not tested, because it has truly changed nearly everywhere.
    """
    yearly = yearly.drop(columns="temperature")
    before, trained, later = (
        yearly.loc[: years[0] - 1],
        yearly.loc[years[0] : years[1]],
        yearly.loc[years[1] + 1 :],
    )
    # From differences, which a step or a trend hardly enlarges.
    scatter = yearly.loc[: years[1]].diff().std() / np.sqrt(2)
    if len(before) + len(trained) < 2 * _FEWEST_YEARS:
        scatter *= np.nan
    windows = [
        before.rolling(_WINDOW_YEARS, _FEWEST_YEARS, center=True),
        later.set_axis(later.index + 1).rolling(_WINDOW_YEARS, _FEWEST_YEARS),
    ]
    departure = pd.concat([window.mean() for window in windows]) - trained.mean()
    counts = pd.concat([window.count() for window in windows])
    chance = _DRIFT_ERRORS**2 * scatter**2 * (1 / counts + 1 / max(len(trained), 1))
    return departure, np.sqrt((departure**2 - chance).clip(lower=0)).fillna(0)


def _step(series: pd.Series, day: pd.Timestamp, unseen: float) -> float:
    """Return the size of the step on a day if a test finds one, and at least one that a test could miss."""
    step = step_test(series, first_year_after(day))
    return max(abs(step.size), unseen) if step.found() else unseen


def flow_errors(basin: Basin, forcing: Dataset, runoff: np.ndarray, years: tuple[int, int]) -> np.ndarray:
    """Give the standard deviations of the errors in log flow that come of forcing unlike the training years'.

    Parameters
    ----------
    runoff : (time,)
        The simulated flow in mm/day. The smaller its share of precipitation, the more it answers to that.
    years
        The first and the last training year.

    Returns
    -------
    (cause, time)
        First drift, then each date on which a source changes, in order. A change counts on its far side
        from the training years. No value depends on weather after both its own date and the training years.
    """
    time, yearly = forcing.indexes["time"], _yearly(basin, forcing)
    trained, seen = (time.year >= years[0]) & (time.year <= years[1]), yearly.loc[: years[1]]
    pr_mm, runoff_mm = basin_mean(forcing["pr"], basin)[trained].sum(), runoff[trained].sum()
    elasticity = np.clip(pr_mm / runoff_mm, 1, 2.5) if runoff_mm > 0 else 2.0

    splices, changes = splices_of(forcing), []
    for date in sorted({splice["date"] for splice in splices}):
        day, names = pd.Timestamp(date), {splice["variable"] for splice in splices if splice["date"] == date}
        errors = [_UNSEEN_STEP_OTHER]
        if "pr" in names:
            errors.append(elasticity * _step(seen["precipitation"], day, _UNSEEN_STEP_PR))
        if names & {"tas", "tasmin", "tasmax"}:
            errors.append(_FLOW_PER_DEGC * _step(seen["temperature"], day, _UNSEEN_STEP_DEGC))
        changes.append(np.linalg.norm(errors) * (time < day if day.year <= np.mean(years) else time >= day))

    excess = _drift(yearly, years)[1]
    by_year = elasticity * (excess * pd.Series(_EFFECTS)).max(axis=1)
    # The days before the first whole year take its value.
    drift = by_year.reindex(np.maximum(time.year, yearly.index.min()), fill_value=0).to_numpy()
    # A step at a change of source is a drift too, and counts once.
    drift = np.sqrt(np.maximum(drift**2 - np.square(changes).sum(axis=0), 0))
    return np.minimum([drift, *changes], _LARGEST_ERROR)


def drift_note(basin: Basin, forcing: Dataset, years: tuple[int, int]) -> str | None:
    """Say in which years, if any, precipitation differs from the training years' by more than chance."""
    departure, excess = _drift(_yearly(basin, forcing), years)
    notes = []
    for name, size in excess.items():
        for side in (size.loc[: years[0]], size.loc[years[1] + 1 :]):
            if len(drifting := side.index[side > 0]):
                percent = 100 * np.expm1(departure.loc[side.idxmax(), name])
                notes.append(f"{name} differs by up to {percent:+.0f}% around {drifting[0]}-{drifting[-1]}")
    return "beside the training years, " + "; ".join(notes) if notes else None
