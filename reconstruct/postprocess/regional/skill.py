"""The scores of the filled series on test years, beside those of record extension by MOVE.1 (Hirsch 1982)."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import get_args

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.core.periods import Observations, Split, Step, as_days, period_bounds
from reconstruct.evaluation.intervals import coverage, interval_score
from reconstruct.evaluation.table import series_scores
from reconstruct.postprocess.regional.errors import GaugeErrors, from_root
from reconstruct.postprocess.skill import paired_flows

_FEWEST_SHARED = 24


def filled_skill(
    filled: Mapping[str, xr.Dataset],
    trained: Observations,
    neighbours: Sequence[GaugeErrors],
    days: np.ndarray,
    split: Split,
) -> Callable[[Observations], pd.DataFrame]:
    """Return a function that scores, on a record, what was filled from its `trained` part alone."""
    flows = {}
    for step, series in filled.items():
        time = as_days(series["time"].to_numpy())
        periods = Observations(
            *period_bounds(time, "daily" if step == "daily" else "monthly"), np.zeros(len(time))
        )
        others = (from_root(n.root + n.error, 1) for n in neighbours if n.is_daily or step == "monthly")
        extended = move1(trained.values_on(time), (periods.means_of(other, days) for other in others))
        flows[step] = {
            "filled": series["discharge_filled"],
            "move1": series["discharge_filled"].copy(data=extended),
        }

    def skill_on(observed: Observations) -> pd.DataFrame:
        rows = []
        for step in get_args(Step):
            if (store := "monthly" if step == "monthly" else "daily") not in filled:
                continue
            for pair in paired_flows(flows[store], observed, split, step):
                if pair.period != "test" or not (given := np.isfinite(pair.sim)).any():
                    continue
                row = {"step": step, "period": pair.period, "series": pair.series}
                rows.append(row | series_scores(pair.sim[given], pair.obs[given], pair.climate))
                if pair.series == "filled" and step != "ten-day":
                    edges = np.stack(
                        [filled[store][f"discharge_filled_{side}"] for side in ("lower", "upper")]
                    )
                    lower, upper = pair.obs.means_of(edges, filled[store].indexes["time"])
                    rows[-1]["coverage"] = coverage(lower, upper, pair.obs.value)
                    rows[-1]["interval_score"] = interval_score(lower, upper, pair.obs.value)
        return pd.DataFrame(rows, columns=None if rows else ["step", "period", "series", "count"])

    return skill_on


def move1(record: np.ndarray, neighbours: Iterable[np.ndarray]) -> np.ndarray:
    """Extend a record from the best-correlated neighbour, keeping the mean and variance of its logarithms.

    All series lie on one axis, with NaN in their gaps. So does the result, where no neighbour reports.

    >>> flow = np.arange(1.0, 31.0)
    >>> move1(np.where(flow < 29, 2 * flow, np.nan), [flow])[-2:].round()
    array([58., 60.])
    """
    extensions = []
    for neighbour in neighbours:
        shared = np.isfinite(record + neighbour)
        if shared.sum() < _FEWEST_SHARED or not (np.ptp(record[shared]) and np.ptp(neighbour[shared])):
            continue
        offset, other_offset = 0.01 * record[shared].mean(), 0.01 * neighbour[shared].mean()
        logs, other = np.log(record[shared] + offset), np.log(neighbour + other_offset)
        standard = (other - other[shared].mean()) / other[shared].std()
        flow = np.maximum(np.exp(logs.mean() + logs.std() * standard) - offset, 0)
        extensions.append((np.corrcoef(logs, other[shared])[0, 1], flow))
    extended = np.full(len(record), np.nan)
    for _, flow in sorted(extensions, key=lambda extension: -extension[0]):
        extended = np.where(np.isnan(extended), flow, extended)
    return extended
