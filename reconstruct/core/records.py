"""Storing what is fitted or cached as plain data, never as a pickle.

A record is a dataclass. Its fields may hold JSON values, dates, arrays, datasets, tables, shapes, settings
and other records. It is stored as one safetensors file: numeric arrays as tensors, and the rest as JSON
text in one more tensor. No class is named in the file, so the reader says which record it expects.
"""

import dataclasses
import json
from collections.abc import Callable
from datetime import date
from functools import cache
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeVar, get_type_hints

import numpy as np
import pandas as pd
import safetensors.numpy
from pydantic import BaseModel, ConfigDict, TypeAdapter

# For the fields of records: naming these types must not cost the time that their libraries take to load.
if TYPE_CHECKING:
    from shapely import Geometry as Geometry
    from xarray import Dataset as Dataset
else:
    Dataset = Geometry = Any

Record = TypeVar("Record")

_OUTLINE = "outline.json"


def dumps(record: object) -> bytes:
    """Serialise a record. Equal records give equal bytes.

    >>> @dataclasses.dataclass
    ... class Scaling:
    ...     factors: np.ndarray
    ...     years: tuple[int, int]
    >>> loads(dumps(Scaling(np.ones(2), (1991, 2020))), Scaling)
    Scaling(factors=array([1., 1.]), years=(1991, 2020))
    """
    tensors: dict[str, np.ndarray] = {}

    def encoded(value: Any) -> Any:
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            tensors[str(len(tensors))] = np.asarray(value, order="C")
            return {"$array": str(len(tensors) - 1)}
        return _simpler(value)

    outline = json.dumps(record, default=encoded).encode()
    return safetensors.numpy.save({**tensors, _OUTLINE: np.frombuffer(outline, np.uint8)})


def loads(data: bytes, kind: type[Record]) -> Record:
    """Read what `dumps` wrote, as a record of a given kind."""
    return build(kind, plain(data))


def plain(data: bytes) -> Any:
    """Read what `dumps` wrote, with dicts in place of records and lists in place of tuples."""
    tensors = safetensors.numpy.load(data)
    readers = _READERS | {"$array": tensors.__getitem__}

    def decoded(node: dict[str, Any]) -> Any:
        tag = next(iter(node), "")
        return readers[tag](node[tag]) if tag in readers else node

    return json.loads(tensors[_OUTLINE].tobytes(), object_hook=decoded)


def build(kind: type[Record], fields: Any) -> Record:
    """Check plain data against a record's annotations, and make the record. A record passes as it is."""
    return _adapter(kind).validate_python([fields])[0]  # type: ignore[arg-type]


def returned_by(function: Callable[..., Record]) -> type[Record]:
    """Return the kind of record that a function is annotated to return. Without one, any data will do."""
    only_result = SimpleNamespace(__annotations__={"return": function.__annotations__.get("return", Any)})
    return get_type_hints(only_result, function.__globals__)["return"]


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    # In a list, because a bare dataclass would not take the configuration.
    return TypeAdapter(list[kind], config=ConfigDict(arbitrary_types_allowed=True))


def _simpler(value: Any) -> Any:
    """Take a value one step towards JSON and numeric arrays."""
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        return {
            "$typed": [value.view(np.int64) if value.dtype.kind in "Mm" else value.tolist(), value.dtype.str]
        }
    if isinstance(value, pd.DataFrame):
        labels = [name for name in value.index.names if name]
        columns = (value.reset_index() if labels else value).items()
        return {"$table": [{name: column.to_numpy() for name, column in columns}, labels]}
    if hasattr(value, "data_vars"):
        parts = [
            {name: [array.dims, array.to_numpy(), array.attrs] for name, array in variables.items()}
            for variables in (value.data_vars, value.coords)
        ]
        return {"$dataset": [*parts, value.attrs]}
    if hasattr(value, "wkb"):
        return {"$shape": np.frombuffer(value.wkb, np.uint8)}
    raise TypeError(f"a record cannot hold a {type(value).__name__}")


def _table(stored: list[Any]) -> pd.DataFrame:
    columns, labels = stored
    return pd.DataFrame(columns).set_index(labels) if labels else pd.DataFrame(columns)


def _dataset(stored: list[Any]) -> Dataset:
    import xarray as xr

    variables, coords = ({name: tuple(parts) for name, parts in group.items()} for group in stored[:2])
    return xr.Dataset(variables, coords, stored[2])


def shape_from(wkb: np.ndarray) -> Geometry:
    """Read a shape from its well-known binary form."""
    import shapely

    return shapely.from_wkb(wkb.tobytes())


_READERS: dict[str, Callable[[Any], Any]] = {
    "$typed": lambda stored: np.array(*stored),
    "$table": _table,
    "$dataset": _dataset,
    "$shape": shape_from,
}
