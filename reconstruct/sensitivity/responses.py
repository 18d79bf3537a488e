"""Responses: the summaries of simulated flow whose sensitivity is analysed."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from reconstruct.calibration.sampling import Output
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations
from reconstruct.core.simulator import Simulator
from reconstruct.evaluation.climatology import month_of
from reconstruct.sensitivity.settings import Response

_STATISTICS: dict[str, Any] = {"mean": np.mean, "maximum": np.max, "minimum": np.min, "std": np.std}


def seasonal_responses(observed: Observations) -> dict[str, Response]:
    """Return mean flow in the flood season, outside it and over the year.

    The flood season is the calendar months whose observed mean is above that of all months.
    """
    means = pd.Series(observed.value).groupby(month_of(observed.start) + 1).mean()
    flood = tuple(means.index[means > means.mean()].tolist()) or (int(means.idxmax()),)
    return {
        "flood season": Response(months=flood),
        "outside the flood season": Response(months=tuple(m for m in range(1, 13) if m not in flood)),
        "whole year": Response(),
    }


def summaries(
    time: pd.DatetimeIndex, responses: Mapping[str, Response]
) -> Callable[[np.ndarray], np.ndarray]:
    """Return the function from flows on these days, (set, time), to their responses, (set, response)."""
    days = {name: np.isin(time.month, response.months) for name, response in responses.items()}
    if empty := [name for name, chosen in days.items() if not chosen.any()]:
        raise InputError(f"the training period has no day in the months of the response {empty[0]!r}")

    def summarise(flows: np.ndarray) -> np.ndarray:
        flows = flows.astype(np.float64)
        statistics = [_STATISTICS[responses[name].statistic](flows[:, days[name]], axis=1) for name in days]
        return np.column_stack(statistics)

    return summarise


def flow_responses(simulator: Simulator, responses: Mapping[str, Response]) -> Output:
    """Return the function from parameter sets to these summaries of their runoff, (set, response)."""
    summarise = summaries(simulator.time, responses)
    return lambda sets: summarise(simulator(sets))
