"""Scores for three uses of a series: its yearly runoff, its floods and its low flows."""

import numpy as np
import xarray as xr

from reconstruct.analysis.droughts import WEEK
from reconstruct.analysis.frequency import FrequencyCurve
from reconstruct.analysis.years import Flows, realisations_of
from reconstruct.core.periods import Observations
from reconstruct.evaluation.metrics import correlation, nse

#: Fewer whole years than this give no score.
FEWEST_YEARS = 3


def use_scores(series: xr.Dataset, observed: Observations, first_month: int = 1) -> dict[str, float]:
    """Score `discharge` and the realisations on the gauge's whole years, and on its own days in them.

    `observed` is in m3/s, on the series' axis. Floods and low flows are scored only if it is daily.
    """
    gauge, realisations = Flows.of(observed, first_month), realisations_of(series)
    if (whole := gauge.whole).sum() < FEWEST_YEARS:
        return {}
    best = series["discharge"].to_numpy()[None]
    simulated = [
        observed.means_of(x, series.indexes["time"])
        for x in (best, best if realisations is None else realisations)
    ]
    # The first row is the gauge, the second `discharge`, and the others are the realisations.
    flows = Flows(observed, np.vstack([gauge.values, *simulated], dtype=np.float32), first_month)
    runoff = flows.monthly_totals(flows.values).sum(axis=-1)[:, whole]
    scores = {"whole_years": int(whole.sum()), "annual_nse": float(nse(runoff[1], runoff[0]))}
    scores |= _biases("spread", runoff.std(axis=1))
    if observed.days.max() > 1:
        return scores
    peaks, lows = flows.extreme(np.fmax)[:, whole], np.nan_to_num(flows.extreme(np.fmin, WEEK)[:, whole])
    for name, yearly in (("peak", peaks), ("minimum", lows)):
        scores |= _biases(name, yearly.mean(axis=1))
        scores[f"{name}_correlation"] = float(correlation(yearly[1], yearly[0]))
    floods = FrequencyCurve.fit(peaks, 1).levels(np.array([10.0]))[:, 0]
    dry = (flows.values == 0).mean(axis=1)
    return scores | {
        "flood_bias_realisations": _biases("flood", floods)["flood_bias_realisations"],
        "dry_bias_realisations": float(100 * (np.median(dry[2:]) - dry[0])),
    }


def _biases(name: str, values: np.ndarray) -> dict[str, float]:
    """Give the percent error of `discharge` and of the median realisation. NaN if only the gauge has 0."""
    simulated = {f"{name}_bias": values[1], f"{name}_bias_realisations": np.median(values[2:])}
    return {
        key: float(100 * (value / values[0] - 1)) if values[0] else np.nan if value else 0.0
        for key, value in simulated.items()
    }
