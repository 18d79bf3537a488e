"""The file of pretrained weights, and the gauges that trained them."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError

from reconstruct.core import records
from reconstruct.core.errors import InputError
from reconstruct.core.source import Files, local_file
from reconstruct.models.pretrained.inputs import check_version
from reconstruct.models.pretrained.records import Places, Scaling, Tensors

SHIPPED = Path(__file__).with_name("assets") / "weights.safetensors"


@dataclass(frozen=True, eq=False)
class Network:
    """One pretrained network: its two modules, and the `embeddings` (record, value) of its records."""

    runoff: Tensors
    adapter: Tensors
    embeddings: np.ndarray


@dataclass(frozen=True, eq=False)
class Weights:
    """What `reconstruct pretrain` writes.

    Attributes
    ----------
    inputs
        The version of `inputs` that the networks read.
    series, static
        How those inputs are scaled.
    gauges, periods, errors
        Each training record's basin, its observed stretches as first and last days, and the size of its
        errors when it is taken for ungauged. A gauge has one record for each forcing.
    intervals
        The plain data of the ``daily`` and ``monthly`` intervals of ungauged basins.
    """

    inputs: int
    series: Scaling
    static: Scaling
    networks: list[Network]
    gauges: Places
    periods: list[list[tuple[str, str]]]
    errors: np.ndarray
    intervals: dict[str, Any]


def open_weights(given: Files | bool = True) -> Weights:
    """Open a file of weights, or else the package's own."""
    path = Path(local_file(given.paths()[0])) if isinstance(given, Files) else SHIPPED
    status = path.stat()
    try:
        weights = _read(path, status.st_mtime_ns, status.st_size)
    except (SafetensorError, KeyError, ValueError) as fault:
        raise InputError(f"{path.name} is not a file that `reconstruct pretrain` wrote") from fault
    check_version(weights.inputs)
    return weights


@lru_cache(maxsize=2)
def _read(path: Path, *stamp: int) -> Weights:
    return records.loads(path.read_bytes(), Weights)
