"""Days without flow, which reservoirs and networks only approach."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from reconstruct.bias_correction.contract import FEWEST_VALUES, ValueMapping


@dataclass(frozen=True)
class CeaseToFlow:
    """The simulated flow at which the river is dry."""

    threshold: float


class ZeroFlow(ValueMapping):
    """Make the lowest simulated flows zero, as often as the river is dry.

    From that threshold the flow rises to meet the simulation at twice the threshold, and higher flows stay
    as they are. The observed share of zeros is rounded to 1%, or to five values if that is more.

    Examples
    --------
    >>> sim = np.arange(101.0)
    >>> fitted = ZeroFlow().fit_values(sim[:100], np.where(sim < 20, 0, sim)[:100])
    >>> ZeroFlow().map_values(fitted, np.array([5.0, 19.0, 30.0, 50.0])).round()
    array([ 0.,  0., 20., 50.])
    """

    kind: Literal["zero_flow"] = "zero_flow"

    def fit_values(self, sim: np.ndarray, obs: np.ndarray) -> CeaseToFlow | None:
        # An exact share would tell whether one more value of a restricted record is zero.
        steps = min(len(obs) // FEWEST_VALUES, 100)
        dry = round(np.mean(obs == 0) * steps) / steps
        return CeaseToFlow(float(np.quantile(sim, dry))) if dry else None

    def map_values(self, fitted: CeaseToFlow, sim: np.ndarray) -> np.ndarray:
        return np.clip(2 * (sim - fitted.threshold), 0, sim)
