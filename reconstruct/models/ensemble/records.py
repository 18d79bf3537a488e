"""What the stages of a coupled model learn and pass on."""

from dataclasses import dataclass

import numpy as np

from reconstruct.models.conceptual import Calibration
from reconstruct.models.folds import Folds
from reconstruct.models.networks.settings import Member
from reconstruct.models.pretrained.records import TunedNetworks
from reconstruct.models.profile import Profile

#: Each group's named inputs: (time,) from the forcing, or (fold, time) from that fold's calibrations.
Groups = dict[str, dict[str, np.ndarray]]


@dataclass(frozen=True, eq=False)
class Preparation:
    """What a basin's networks build on. With `monthly` forcing no simulator is calibrated as their `base`.

    Monthly forcing that is `spread` over its days counts as daily.
    """

    monthly: bool
    folds: Folds
    profile: Profile
    base: Calibration | None
    spread: bool = False


@dataclass(frozen=True, eq=False)
class Sample:
    """One basin's training years, and the steps that warm up to them. `Pool` describes the arrays.

    `climates` holds the real inputs, and then those of each shifted climate.
    """

    basin: str
    monthly: bool
    climates: list[Groups]
    static: dict[str, float]
    target: np.ndarray
    first: np.ndarray
    after: np.ndarray
    fold: np.ndarray
    weight: float


@dataclass(frozen=True, eq=False)
class EnsembleFit:
    """One basin's ensemble.

    Attributes
    ----------
    networks
        Its fine-tuned or separately trained networks. Empty if it uses the shared ones as they are.
    weights
        Of each role, then of the `tuned` networks, and then of the simulator if that is blended in.
    member_nse
        Each GLUE run's score on the years that it left out.
    tuned
        The pretrained networks as adapted to the basin, whole, so that it needs no file of weights.
    """

    prepared: Preparation
    networks: list[Member]
    weights: np.ndarray
    member_nse: np.ndarray
    tuned: TunedNetworks | None = None
