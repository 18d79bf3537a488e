"""A 90% band for each lead, from errors on years left out, and wider after a gap in the record."""

import numpy as np
import pandas as pd

from reconstruct.core.periods import Observations
from reconstruct.core.state import State
from reconstruct.evaluation.intervals import LEVEL, coverage
from reconstruct.forecast.gaps import LONGEST_GAP_DAYS
from reconstruct.forecast.samples import FLOOR, Samples
from reconstruct.uncertainty.bands import apply_band, fit_band

#: The last observation's greatest age in each class, in days.
_AGES = (0, 1, 3, 7, LONGEST_GAP_DAYS)
_FACTORS = 1.1 ** np.arange(32)
#: The lengths of the gaps that are cut into the training record in turn, three days apart.
_TRIAL_GAPS = (1, 3, 1, 7, 3, LONGEST_GAP_DAYS, 2)


def with_trial_gaps(flow: np.ndarray, first: int) -> np.ndarray:
    """Blank out stretches of a record, to see how much they cost. The pattern starts at a position."""
    kept = np.concatenate([[True] * 3 + [False] * length for length in _TRIAL_GAPS])
    return np.where(kept[(np.arange(len(flow)) - first) % len(kept)], flow, np.nan)


def _clues(sim: np.ndarray, samples: Samples) -> np.ndarray:
    """Errors are larger while it rains, and when a large change is forecast."""
    change = np.log((sim + FLOOR) / (samples.latest.sum(axis=1) + FLOOR))
    return np.stack([samples.rain, change, np.abs(change)])


def _valid(issued: pd.DatetimeIndex, index: int) -> pd.DatetimeIndex:
    return issued + pd.Timedelta(days=index + 1)


def fit_spread(
    issued: pd.DatetimeIndex,
    obs: np.ndarray,
    whole: tuple[np.ndarray, Samples],
    gappy: tuple[np.ndarray, Samples],
) -> State:
    """Learn the bands from held-out forecasts (day, lead) and their inputs, without and with trial gaps."""
    bands, factors = [], np.ones((obs.shape[1], len(_AGES)))
    age_class = np.searchsorted(_AGES, gappy[1].age)
    for index, seen in enumerate(obs.T):
        valid, known, sim = _valid(issued, index), ~np.isnan(seen), whole[0][:, index]
        observed = Observations.from_series(pd.Series(seen, valid))
        bands.append(fit_band(sim[known], observed, clues=_clues(sim, whole[1])[:, known]))
        sim = gappy[0][:, index]
        lower, upper = apply_band(bands[-1], sim, valid, _clues(sim, gappy[1]), _FACTORS[:, None])
        for k in range(1, len(_AGES)):
            short = coverage(lower, upper, np.where(age_class == k, seen, np.nan)) < LEVEL
            factors[index, k] = _FACTORS[min(short.sum(), len(_FACTORS) - 1)]
    return {"bands": bands, "ages": _AGES, "factors": np.maximum.accumulate(factors, axis=1)}


def apply_spread(
    state: State, issued: pd.DatetimeIndex, sim: np.ndarray, samples: Samples
) -> tuple[np.ndarray, np.ndarray]:
    """Return the lower and upper edges around forecasts of shape (day, lead)."""
    widening = state["factors"][:, np.searchsorted(state["ages"], samples.age)]
    edges = [
        apply_band(
            band, sim[:, index], _valid(issued, index), _clues(sim[:, index], samples), widening[index]
        )
        for index, band in enumerate(state["bands"])
    ]
    lower, upper = np.stack(edges, axis=2)
    return lower, upper
