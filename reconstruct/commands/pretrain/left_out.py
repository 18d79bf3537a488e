"""What the gauges left out of pretraining show: skill in ungauged basins, and intervals that hold there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reconstruct.commands.pretrain.corpus import Record, place_of
from reconstruct.core.periods import DAY, Observations
from reconstruct.evaluation.metrics import nse
from reconstruct.execution.cache import Entry
from reconstruct.models.pretrained.inputs import ATTRIBUTES
from reconstruct.models.pretrained.network import adaptation_of, simulate
from reconstruct.models.pretrained.ungauged import borrow, error_size
from reconstruct.models.pretrained.weights import Weights
from reconstruct.postprocess.flow_intervals import swings
from reconstruct.postprocess.intervals import Interval, fit_interval

#: What a basin is given: all that it has, that without its attributes, and that without any donor too.
CASES = ("all", "no attributes", "no attributes or donors")
#: So many days and months of each record and case teach the intervals.
_DAYS, _MONTHS = 300, 48


@dataclass(frozen=True, eq=False)
class Errors:
    """Some periods of one record: flow in units of its simulated mean, and (predictor, period)."""

    sim: np.ndarray
    obs: np.ndarray
    predictors: np.ndarray


@dataclass(frozen=True, eq=False)
class Trial:
    """One record simulated as if it had no gauge."""

    nse: float
    daily: Errors
    monthly: Errors


def _ungauged(weights: Weights, record: Record, case: str, days: slice) -> tuple[np.ndarray, np.ndarray]:
    if case != "all":
        record = replace(record, static=record.static | dict.fromkeys(ATTRIBUTES, np.nan))
    place = place_of(record, weights.static)
    borrowed = borrow(weights, place, alone=case == CASES[-1])
    series = np.nan_to_num(weights.series.standardised(record.series[days].astype(np.float32)))
    water = record.water[days].astype(np.float32)
    flows = [
        simulate(network.runoff, adaptation_of(network.adapter, place.static, donated), series, water)
        for network, donated in zip(weights.networks, borrowed.donated, strict=True)
    ]
    return np.mean(flows, axis=0), borrowed.predictors


def training_errors(weights: Entry, records: Sequence[Entry]) -> np.ndarray:
    """Measure, with one network and a sample of days, how hard each training record is without its gauge."""
    every, errors = weights.load(Weights), []
    one = replace(every, networks=every.networks[:1])
    for record in (entry.load(Record) for entry in records):
        days = slice(None, None, len(record.flow) // 1024 + 1)
        errors.append(error_size(_ungauged(one, record, "all", days)[0], record.flow[days]))
    return np.array(errors, np.float32)


def trials(weights: Entry, record: Entry) -> dict[str, Trial]:
    """Simulate the last ten observed years of a left-out record in each of the `CASES`."""
    loaded, basin, days = weights.load(Weights), record.load(Record), slice(-3652, None)
    obs, month, results = basin.flow[days], basin.days[days].astype("datetime64[M]"), {}
    for case in CASES:
        sim, predictors = _ungauged(loaded, basin, case, days)
        relative = np.stack([sim, obs]) / sim.mean()
        daily = np.vstack([relative, swings(relative[0]), np.repeat(predictors[:, None], len(sim), 1)])
        months = pd.DataFrame(np.delete(daily, [2, 3, 4], 0).T).groupby(month)
        monthly = months.mean()[months.size() >= 25].to_numpy().T
        results[case] = Trial(float(nse(sim, obs)), _sample(daily, _DAYS), _sample(monthly, _MONTHS))
    return results


def _sample(rows: np.ndarray, count: int) -> Errors:
    kept = rows[:, np.linspace(0, rows.shape[1], min(count, rows.shape[1]), endpoint=False, dtype=int)]
    return Errors(kept[0], kept[1], kept[2:])


def pooled_interval(errors: Sequence[Errors], days: int) -> Interval | None:
    """Fit one interval to all records' periods of so many `days`. Their seasons differ, so it has none."""
    sim, obs = np.concatenate([part.sim for part in errors]), np.concatenate([part.obs for part in errors])
    start = np.datetime64("2001-01-01") + np.arange(len(sim)) * 97 % 1460 * DAY
    predictors = np.hstack([part.predictors for part in errors])
    return fit_interval(sim, Observations(start, start + days * DAY, obs), predictors=predictors)
