"""Everything that is fitted is kept as plain data, never as a pickle.

A state is a nested mapping of JSON values and numeric arrays. It is stored as one safetensors file:
the arrays as tensors, and the rest as JSON text in one more tensor.
"""

import json
from typing import Any

import numpy as np
import safetensors.numpy

State = dict[str, Any]

_OUTLINE = "outline.json"
_ARRAY = "$array"


def dumps(state: State) -> bytes:
    """Serialise a state. Equal states give equal bytes.

    >>> loads(dumps({"gamma": {"shape": np.float64(2.0), "factors": np.ones(2)}}))
    {'gamma': {'shape': 2.0, 'factors': array([1., 1.])}}
    """
    arrays: dict[str, np.ndarray] = {}

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise TypeError(f"a state holds JSON values and arrays, not {type(value).__name__}")
        name = str(len(arrays))
        arrays[name] = np.asarray(value, order="C")
        return {_ARRAY: name}

    outline = json.dumps(state, default=set_aside).encode()
    return safetensors.numpy.save({**arrays, _OUTLINE: np.frombuffer(outline, np.uint8)})


def loads(data: bytes) -> State:
    """Read what `dumps` wrote. Tuples come back as lists."""
    arrays = safetensors.numpy.load(data)
    return json.loads(
        arrays[_OUTLINE].tobytes(), object_hook=lambda node: arrays[node[_ARRAY]] if _ARRAY in node else node
    )
