"""The post-processing of a basin without a gauge."""

import numpy as np

from reconstruct.bias_correction.chain import Chain
from reconstruct.core.basin import Case
from reconstruct.core.periods import Observations, axis_step, period_bounds
from reconstruct.core.records import Dataset, build
from reconstruct.core.seeds import generator
from reconstruct.postprocess.flags import fit_range
from reconstruct.postprocess.glue import select_weighted
from reconstruct.postprocess.intervals import Interval
from reconstruct.postprocess.postprocessor import ErrorModel, Postprocessor


def ungauged_postprocessor(case: Case, prediction: Dataset, seed: int) -> Postprocessor:
    """Take the intervals that a model learnt on other rivers. Nothing is corrected, and every run counts."""
    time = case.forcing.indexes["time"]
    steps = Observations(*period_bounds(time, axis_step(time)), np.zeros(len(time)))
    runs = select_weighted(np.ones(prediction.sizes["member"]), generator(seed, case.basin.id, "glue"))
    daily, monthly = (
        build(Interval, learnt) if (learnt := prediction.attrs.get(f"{step}_interval")) else None
        for step in ("daily", "monthly")
    )
    errors = ErrorModel([], runs, daily, monthly, (1, 9999), 1.0)
    return Postprocessor(Chain(steps=()), fit_range(case.basin, case.forcing, steps), errors, None)
