"""The post-processing of a basin without a gauge."""

import numpy as np

from reconstruct.bias_correction.chain import Chain
from reconstruct.core.basin import Case
from reconstruct.core.periods import Observations, axis_step, period_bounds
from reconstruct.core.records import Dataset, build
from reconstruct.core.seeds import generator
from reconstruct.models.pretrained.records import ErrorsElsewhere
from reconstruct.postprocess.flags import fit_range
from reconstruct.postprocess.glue import select_weighted
from reconstruct.postprocess.intervals import Edge, Interval
from reconstruct.postprocess.postprocessor import ErrorModel, Postprocessor
from reconstruct.postprocess.realisations.errors import process_from_intervals


def ungauged_postprocessor(case: Case, prediction: Dataset, seed: int) -> Postprocessor:
    """Take the intervals that a model learnt on other rivers. Nothing is corrected, and every run counts."""
    time = case.forcing.indexes["time"]
    steps = Observations(*period_bounds(time, axis_step(time)), np.zeros(len(time)))
    runs = select_weighted(np.ones(prediction.sizes["member"]), generator(seed, case.basin.id, "glue"))
    elsewhere = prediction["held_out"].attrs.get("elsewhere")
    daily, monthly = (elsewhere and _interval(elsewhere, step) for step in ("daily", "monthly"))
    years = time[0].year, time[-1].year
    errors = ErrorModel([], runs, daily, monthly, years, 1.0, process_from_intervals(daily, monthly, seed))
    return Postprocessor(Chain(steps=()), fit_range(case.basin, case.forcing, steps), errors, None)


def _interval(elsewhere: ErrorsElsewhere, step: str) -> Interval | None:
    """Make one basin's interval from the pooled one, whose last predictors describe the basin."""
    if not elsewhere.intervals[step]:
        return None
    pooled = build(Interval, elsewhere.intervals[step])
    mean, count = elsewhere.mean_runoff, len(elsewhere.predictors)
    lower, upper = (
        # The other predictors are differences of fourth roots of flow, pooled in units of the mean.
        Edge(
            edge.flow + edge.predictors[-count:] @ elsewhere.predictors,
            0 * edge.season,
            edge.predictors[:-count] / mean**0.25,
        )
        for edge in (pooled.lower, pooled.upper)
    )
    return Interval(pooled.unit * mean, pooled.knots, lower, upper)
