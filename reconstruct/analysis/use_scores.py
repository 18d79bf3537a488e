"""Scores for three uses of a series: its yearly runoff, its floods and its low flows.

With three whole test years, the test rows of ``corrected`` in ``skill.csv`` have these columns too. Years
start in ``analysis.first_month``. Biases are percent errors, and **negative means too low**. They are
those of ``discharge``, or with the ending ``_realisations``, those of the median realisation.

- `whole_years`: the test years in which every month is 80% observed.
- `annual_nse`, `mean_bias`, `spread_bias`: the NSE of annual runoff, and the errors in its mean and in its
  standard deviation.
- `peak_correlation`, `peak_bias`: the correlation of the annual peaks, and the error in their mean.
- `minimum_correlation`, `minimum_bias`: the same for the 7-day minimum. The bias is missing if only the gauge
  falls dry every year.
- `flood_bias_realisations`: the error in the 10-year flood.
- `dry_bias_realisations`: the error in the share of dry days, in percentage points.
- `worst_annual_bias`, `worst_floods_bias`, `worst_low_flows_bias`: the largest size of that use's biases,
  those of ``discharge`` included, in these years, in calendar years or in years from October.

Each grade by use reads one score of timing, and some biases:

- `grade_annual` reads `annual_nse`, with `mean_bias`, `mean_bias_realisations` and
  `spread_bias_realisations`. Its worst bias also counts `spread_bias`.
- `grade_floods` reads `peak_correlation`, with `peak_bias_realisations` and `flood_bias_realisations`. Its
  worst bias also counts `peak_bias`.
- `grade_low_flows` reads `minimum_correlation`, with `minimum_bias_realisations` and `dry_bias_realisations`.
  Its worst bias also counts `minimum_bias`.
"""

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.analysis.frequency import FrequencyCurve
from reconstruct.analysis.years import Flows, realisations_of
from reconstruct.core.periods import Observations
from reconstruct.evaluation.grade import USES
from reconstruct.evaluation.metrics import correlation, nse

#: Fewer whole years than this give no score.
FEWEST_YEARS = 3
#: Calendar years, and the most usual water years.
_USUAL_FIRST_MONTHS = (1, 10)


def use_scores(series: xr.Dataset, observed: Observations, first_month: int = 1) -> dict[str, float]:
    """Score `discharge` and the realisations on the gauge's whole years, and on its own days in them.

    `observed` is in m3/s, on the series' axis. Floods and low flows are scored only if it is daily. With few
    years a bias depends on where they are cut, so each use's worst is also sought in the other usual years.
    """
    if Flows.of(observed, first_month).whole.sum() < FEWEST_YEARS:
        return {}
    best, realisations = series["discharge"].to_numpy()[None], realisations_of(series)
    simulated = [
        observed.means_of(x, series.indexes["time"])
        for x in (best, best if realisations is None else realisations)
    ]
    values = np.vstack([observed.value, *simulated], dtype=np.float32)
    cuts = [Flows(observed, values, month) for month in dict.fromkeys((first_month, *_USUAL_FIRST_MONTHS))]
    by_cut = pd.DataFrame(_scores(flows) for flows in cuts if flows.whole.sum() >= FEWEST_YEARS)
    scores = by_cut.iloc[0].to_dict()
    for name, use in USES.items():
        if use.best_estimate in by_cut:
            biases = by_cut.filter([*use.biases, use.best_estimate]).to_numpy()
            scores[f"worst_{name}_bias"] = float(np.abs(biases).max())
    return scores


def _scores(flows: Flows) -> dict[str, float]:
    """The first series is the gauge, the second `discharge`, and the others are the realisations."""
    whole = flows.whole
    runoff = flows.monthly_totals(flows.values).sum(axis=-1)[:, whole]
    scores = {"whole_years": int(whole.sum()), "annual_nse": float(nse(runoff[1], runoff[0]))}
    scores |= _biases("mean", runoff.mean(axis=1)) | _biases("spread", runoff.std(axis=1))
    if flows.periods.days.max() > 1:
        return scores
    peaks, lows = flows.peaks()[:, whole], np.nan_to_num(flows.lows()[:, whole])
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
