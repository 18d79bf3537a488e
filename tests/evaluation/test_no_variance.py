"""Scores and grades where there is nothing to explain."""

import numpy as np
import pandas as pd
import pytest

from reconstruct.core.periods import Observations
from reconstruct.evaluation.grade import grade
from reconstruct.evaluation.table import series_scores

DAYS = pd.date_range("1990-01-01", "1999-12-31")
TESTED = {"period": "test", "series": "corrected", "step": "daily"}


@pytest.mark.parametrize("value", [0.0, 0.1, 7.3])
def test_constant_observations_have_no_efficiency_and_no_grade(value):
    rounded = value * (1 + 1e-7 * np.sin(np.arange(len(DAYS))))
    for flow in (value, rounded):
        obs = Observations.from_series(pd.Series(flow, DAYS))
        scores = series_scores(1 + np.cos(np.arange(len(obs))), obs, obs)
        assert np.isnan([scores[name] for name in ("nse", "kge", "rsr", "r2", "climatology_skill")]).all()
        assert grade(pd.DataFrame([TESTED | scores])) == "untested"


def test_a_break_in_the_record_makes_good_scores_fair():
    row = TESTED | {"count": 999, "nse": 0.9, "pbias": 1, "s_test": True, "climatology_skill": 0.8}
    assert [grade(pd.DataFrame([row]), doubtful) for doubtful in (False, True)] == ["very good", "fair"]
