"""A basin's rows of the skill table. This is the only place that reads the test years' values."""

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.core.basin import Basin
from reconstruct.core.periods import Observations, Split, Step
from reconstruct.evaluation.table import band_scores, series_scores
from reconstruct.postprocess.series import Series


def _at_step(observed: Observations, step: Step) -> Observations:
    if step == "monthly":
        return observed.monthly()
    return observed[observed.days == 1 if step == "daily" else (observed.days > 1) & (observed.days <= 11)]


def skill_table(
    series: Series, basin: Basin, observed: Observations, split: Split, prediction: xr.Dataset
) -> pd.DataFrame:
    """Score the corrected and raw series at each step that the gauge has, on training and test years.

    `observed` is the whole record in mm/day; errors come out in m3/s. A ``comparison`` in the
    prediction is scored too, as the series ``hbv``.
    """
    observed = observed.scaled(basin.m3s_per_mm_day)
    rows = []
    stores: dict[Step, xr.Dataset | None] = {
        "daily": series.daily,
        "ten-day": series.daily,
        "monthly": series.monthly,
    }
    for step, store in stores.items():
        if store is None or not store.sizes["time"]:
            continue
        time = store.indexes["time"]
        train = _at_step(observed.within(split.train), step)
        for name, period in (("train", split.train), ("test", split.test)):
            if period is None or not len(obs := _at_step(observed.within(period), step).on_axis(time)):
                continue
            variables = ["discharge", "discharge_raw", "discharge_lower", "discharge_upper"]
            corrected, raw, lower, upper = obs.means_of(np.stack([store[v] for v in variables]), time)
            sims = {"corrected": corrected, "raw": raw}
            if "comparison" in prediction:
                comparison = prediction["comparison"].to_numpy() * basin.m3s_per_mm_day
                sims["hbv"] = obs.means_of(comparison, prediction.indexes["time"])
            # A gauge may be daily in its test years and monthly in its training years.
            climate = train if train.days.sum() >= 300 else observed.within(split.train)
            for kind, sim in sims.items():
                row = {"basin": basin.id, "step": step, "period": name, "series": kind}
                banded = kind == "corrected" and step != "ten-day"
                band = band_scores(sim, lower, upper, obs, train) if banded else {}
                rows.append(row | series_scores(sim, obs, climate) | band)
    return pd.DataFrame(rows)
