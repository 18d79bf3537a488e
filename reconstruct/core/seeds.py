"""Random generators that depend on the run's seed and on names, never on the order of work."""

import hashlib
import json

import numpy as np


def generator(seed: int, *names: str | int) -> np.random.Generator:
    """Return the stream for one job, such as ``generator(0, basin.id, "calibration")``.

    >>> generator(0, "A1").random() == generator(0, "A1").random() != generator(0, "A2").random()
    True
    """
    digest = hashlib.sha256(json.dumps([seed, *names]).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest, "little"))
