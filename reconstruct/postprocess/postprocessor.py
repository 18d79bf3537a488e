"""Learning, from a basin's training years, how to correct its prediction and how far to trust it."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from reconstruct.bias_correction.chain import Chain
from reconstruct.core.basin import Case
from reconstruct.core.records import Dataset
from reconstruct.core.seeds import generator
from reconstruct.evaluation.metrics import s_test
from reconstruct.postprocess import flow_intervals
from reconstruct.postprocess.flags import WeatherRange, fit_range
from reconstruct.postprocess.glue import BehaviouralRuns, select_like_paper, select_weighted
from reconstruct.postprocess.intervals import Interval
from reconstruct.postprocess.realisations.errors import ErrorProcess

Glue = Literal["weighted", "paper"]


@dataclass(frozen=True, eq=False)
class Runs:
    """The series of `Model.predict`, in mm/day. The paper's separate monthly model is a second set."""

    time: pd.DatetimeIndex
    best: np.ndarray
    held_out: np.ndarray
    members: np.ndarray
    member_nse: np.ndarray

    @classmethod
    def of(cls, prediction: Dataset, suffix: str = "") -> Self:
        best = prediction["runoff" + suffix]
        return cls(
            prediction.indexes[best.dims[0]],
            best.to_numpy().astype(np.float64),
            prediction["held_out" + suffix].to_numpy(),
            prediction["members" + suffix].transpose(..., best.dims[0]).to_numpy(),
            prediction["member_nse" + suffix].to_numpy(),
        )


@dataclass(frozen=True, eq=False)
class ErrorModel:
    """What the errors of one set of runs have taught.

    Attributes
    ----------
    correction
        What each step of the chain has learnt.
    daily, monthly
        The prediction intervals, where the record is long enough at that step. Both are stretched by `widen`.
    years
        The first and the last observed year.
    process
        What the realisations are drawn from. A model that was saved without one has its intervals to go by.
    """

    correction: list[Any]
    glue: BehaviouralRuns
    daily: Interval | None
    monthly: Interval | None
    years: tuple[int, int]
    widen: float
    process: ErrorProcess | None = None


@dataclass(frozen=True, eq=False)
class Postprocessor:
    """All that turns one basin's predictions into its series. It holds no observation, and may be released.

    `monthly` is for a model that simulates months apart from days, as the paper's does.
    """

    chain: Chain
    weather: WeatherRange
    main: ErrorModel
    monthly: ErrorModel | None


def fit_postprocessor(case: Case, prediction: Dataset, chain: Chain, glue: Glue, seed: int) -> Postprocessor:
    """Fit the correction, the intervals, the error process, the GLUE runs and the range of the weather.

    `prediction` is what the fitted model gives on the case's forcing; nothing after the last
    training observation is read.
    """
    rng = generator(seed, case.basin.id, "glue")
    main, monthly = _fit_errors(Runs.of(prediction), case, chain, glue, rng, seed), None
    if "runoff_monthly" in prediction:
        monthly = _fit_errors(Runs.of(prediction, "_monthly"), case, chain, glue, rng, seed)
    weather = fit_range(case.basin, case.forcing, case.observed.on_axis(prediction.indexes["time"]))
    return Postprocessor(chain, weather, main, monthly)


def _fit_errors(
    runs: Runs, case: Case, chain: Chain, glue: Glue, rng: np.random.Generator, seed: int
) -> ErrorModel:
    from reconstruct.postprocess.realisations.fitting import fit_process

    observed = case.observed.on_axis(runs.time)
    first, after = observed.positions(runs.time)
    span = slice(max(min(first[0], after[-1] - 2) - 31, 0), max(after[-1], 2))
    time, best, held_out = runs.time[span], runs.best[span], runs.held_out[span]
    correction = chain.fit(best, time, observed, held_out=held_out)
    unseen = chain.apply(correction, np.where(np.isnan(held_out), best, held_out), time)
    validated = observed[np.isfinite(observed.means_of(held_out, time))]
    in_sample = validated.days.sum() < observed.days.sum() / 2
    if glue == "paper":
        members = observed.means_of(chain.apply(correction, runs.members[:, span], time), time)
        behavioural = select_like_paper(runs.member_nse, s_test(members, observed.value), rng)
    else:
        behavioural = select_weighted(runs.member_nse, rng)
    errors_from = observed if in_sample else validated
    widen = flow_intervals.IN_SAMPLE_WIDENING if in_sample else 1.0
    return ErrorModel(
        correction,
        behavioural,
        flow_intervals.fit_daily(unseen, time, errors_from),
        flow_intervals.fit_monthly(unseen, time, errors_from),
        (int(observed.years[0]), int(observed.years[-1])),
        widen,
        fit_process(case.basin, unseen, time, errors_from, widen, seed),
    )
