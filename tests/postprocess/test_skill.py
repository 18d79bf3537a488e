from datetime import date

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.core.periods import Observations, Split
from reconstruct.postprocess.skill import paired_flows

DAYS = pd.date_range("2001-01-01", "2003-12-31", name="time")
FLOW = pd.Series(np.arange(len(DAYS), dtype=float), DAYS)
SPLIT = Split((date(2001, 1, 1), date(2002, 12, 31)), (date(2003, 1, 1), date(2003, 12, 31)))


def paired(step):
    """Pair the flow with an invented record of itself: monthly in 2001, and daily afterwards."""
    parts = Observations.from_series(FLOW[:"2001"]).monthly(), Observations.from_series(FLOW["2002":])
    observed = Observations(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))
    return list(paired_flows({"flow": xr.DataArray(FLOW)}, observed, SPLIT, step))


def test_a_step_is_scored_on_its_values_alone():
    assert [len(pair.obs) for pair in paired("daily")] == [365, 365]
    assert [len(pair.obs) for pair in paired("monthly")] == [24, 12]
    assert paired("ten-day") == []


def test_a_period_that_mixes_steps_is_scored_by_months():
    train, test = paired(None)
    assert (train.period, train.obs.step, test.period, test.obs.step) == ("train", "monthly", "test", "daily")
    np.testing.assert_allclose(train.sim, train.obs.value)
    assert test.scores()["nse"] == 1
