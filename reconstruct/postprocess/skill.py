"""Scoring simulated flow against a gauge, for the skill table and for comparisons of models and products.

``skill.csv`` has a row for each `basin`, `step`, `period` and `series`. The step is daily, ten-day or
monthly, as far as the gauge allows, and a month counts when 80% of its days are observed. The period is
``train`` or ``test``. The series is ``corrected`` for ``discharge`` and ``raw`` for ``discharge_raw``.
There are also ``filled`` and ``move1`` where neighbours fill the basin, and ``hbv`` under ``preset:
paper``.

- `count`: the number of observations that are scored.
- `nse`: the Nash-Sutcliffe efficiency.
- `kge`: the Kling-Gupta efficiency of 2009.
- `pbias`: 100 sum(obs - sim) / sum(obs). **Positive means too low.**
- `rsr`: the RMSE over the standard deviation of the observations.
- `s_test`: true if NSE >= 0.5, abs(PBIAS) <= 25 and RSR <= 0.7.
- `r2`: the squared Pearson correlation.
- `rmse`, `mae`: the root mean squared error and the mean absolute error, in m3/s.
- `high_flow_bias`, `low_flow_bias`: the percent error in the volume of the top 2% and of the bottom 30% of
  the flow-duration curve. **Negative means too low.**
- `climatology_skill`: 1 - MSE / MSE of the training years' day-of-year mean.
- `anomaly_correlation`: the correlation of yearly means, each series less its own seasonal cycle. It needs
  three years that are 80% observed.
- `coverage`: the share of observations inside the 90% prediction interval. `coverage_djf` to `coverage_son`
  give it by season, and `coverage_low`, `coverage_middle` and `coverage_high` by third of simulated flow.
- `interval_score`: the interval's mean width plus 20 times its mean miss, in m3/s.
- `interval_skill`: 1 - interval score / that of the training years' 5th to 95th percentiles within 15 days of
  the date.
- `pretrained_share`: the share of the scored days on which this gauge pretrained the model.

A score that is undefined, such as the NSE of a river that never flows, is missing and fails the S-test. In an
ungauged basin, the scores that need a training climatology are missing.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.core.basin import Basin
from reconstruct.core.periods import Observations, Period, Split, Step
from reconstruct.evaluation.table import interval_scores, series_scores
from reconstruct.postprocess.series import Series

#: A climatology at one step needs this many observed days.
_CLIMATOLOGY_DAYS = 300


def at_step(observed: Observations, step: Step) -> Observations:
    """Keep a record's daily or ten-day values, or average all of it to months."""
    if step == "monthly":
        return observed.monthly()
    return observed[observed.days == 1 if step == "daily" else (observed.days > 1) & (observed.days <= 11)]


@dataclass(frozen=True, eq=False)
class PairedFlow:
    """A simulated `series` beside the observations of the "train" or the "test" `period`.

    `sim` holds its means over the periods of `obs`, and `climate` the training values behind the climatology.
    """

    series: str
    period: str
    sim: np.ndarray
    obs: Observations
    climate: Observations

    def scores(self) -> dict[str, float]:
        return series_scores(self.sim, self.obs, self.climate)


def paired_flows(
    flows: Mapping[str, xr.DataArray], observed: Observations, split: Split, step: Step | None = None
) -> Iterator[PairedFlow]:
    """Pair each flow with each period of the split that has observations at `step`.

    Scores need one step. By default it is that of the period's observations, or months where they mix steps.
    """
    time, train = next(iter(flows.values())).indexes["time"], observed.within(split.train)
    for name, period in (("train", split.train), ("test", split.test)):
        if period is None or not len(usable := observed.within(period).on_axis(time)):
            continue
        scored_at = step or ("monthly" if usable.mixed else usable.step)
        obs, climate = at_step(observed.within(period), scored_at).on_axis(time), at_step(train, scored_at)
        # A gauge may be daily in its test years and monthly in its training years.
        climate = climate if climate.days.sum() >= _CLIMATOLOGY_DAYS else train
        for series, flow in flows.items() if len(obs) else ():
            yield PairedFlow(series, name, obs.means_of(flow.to_numpy(), flow.indexes["time"]), obs, climate)


def skill_table(
    series: Series,
    basin: Basin,
    observed: Observations,
    split: Split,
    prediction: xr.Dataset,
    pretrained: Sequence[Period] = (),
) -> pd.DataFrame:
    """Score the corrected and raw series at each step that the gauge has, on training and test years.

    `observed` is the whole record in mm/day; errors come out in m3/s. A ``comparison`` in the
    prediction is scored too, as the series ``hbv``. ``pretrained_share`` is the share of a row's days that
    lie in the periods on which this gauge `pretrained` the model.
    """
    observed, rows = observed.scaled(basin.m3s_per_mm_day), []
    for step in get_args(Step):
        store = series.monthly if step == "monthly" else series.daily
        if store is None or not store.sizes["time"]:
            continue
        flows = {"corrected": store["discharge"], "raw": store["discharge_raw"]}
        if "comparison" in prediction:
            flows["hbv"] = prediction["comparison"] * basin.m3s_per_mm_day
        for pair in paired_flows(flows, observed, split, step):
            row = {"basin": basin.id, "step": step, "period": pair.period, "series": pair.series}
            rows.append(row | pair.scores() | {"pretrained_share": pair.obs.share_inside(pretrained)})
            if pair.series == "corrected" and step != "ten-day":
                edges = np.stack([store["discharge_lower"], store["discharge_upper"]])
                lower, upper = pair.obs.means_of(edges, store.indexes["time"])
                train = at_step(observed.within(split.train), step)
                rows[-1] |= interval_scores(pair.sim, lower, upper, pair.obs, train)
    return pd.DataFrame(rows, columns=None if rows else ["basin", "step", "period", "series", "count"])
