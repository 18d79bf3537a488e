"""Named rows of lanes, so that a kernel can write ``hru.snow -= melt`` for a whole vector."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import intrinsic, models, register_model

from reconstruct.core import simd


class _View(types.Type):
    """A pointer to the first of some named rows."""

    def __init__(self, fields: tuple[str, ...]) -> None:
        self.fields = fields
        super().__init__(f"view({','.join(fields)})")


@register_model(_View)
class _ViewModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _View) -> None:
        super().__init__(manager, kind, simd.FLOATS.as_pointer())


@infer_getattr
class _Attributes(AttributeTemplate):
    key = _View

    def generic_resolve(self, view: _View, name: str) -> types.Type | None:  # type: ignore[override]
        return simd.LANES_TYPE if name in view.fields else None


def _row(builder: ir.IRBuilder, kind: _View, view: ir.Value, name: str) -> ir.Value:
    return builder.gep(view, [ir.IntType(64)(kind.fields.index(name))])


@lower_getattr_generic(_View)
def _get(context: Any, builder: ir.IRBuilder, kind: _View, view: ir.Value, name: str) -> ir.Value:
    return builder.load(_row(builder, kind, view, name), align=4)


@lower_setattr_generic(_View)
def _set(context: Any, builder: ir.IRBuilder, signature: Any, values: Sequence[ir.Value], name: str) -> None:
    builder.store(values[1], _row(builder, signature.args[0], values[0], name), align=4)


class Fields:
    """The layout of a float32 array of shape (item, field, lane).

    In a kernel, ``at(array, item)`` gives a view whose attributes read and write that item's fields.
    """

    def __init__(self, names: str) -> None:
        self.names = tuple(names.split())
        kind, size = _View(self.names), len(self.names)

        def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Sequence[ir.Value]) -> Any:
            data = context.make_array(signature.args[0])(context, builder, values[0]).data
            first = builder.bitcast(data, simd.FLOATS.as_pointer())
            return builder.gep(first, [builder.mul(values[1], ir.IntType(64)(size))])

        def typed(typing: Any, array: types.Type, item: types.Type) -> tuple[Any, Any]:
            return kind(types.Array(types.float32, 3, "C"), types.int64), generate

        self.at: Any = intrinsic(typed)

    def table(self, values: Mapping[str, Any], shape: tuple[int, ...]) -> np.ndarray:
        """Broadcast named values to (field, *shape). Fields that are not given start at 0."""
        table = np.zeros((len(self.names), *shape), np.float32)
        for name, value in values.items():
            table[self.names.index(name)] = value
        return table
