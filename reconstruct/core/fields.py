"""Named rows of lanes, so that a kernel can write ``hru.snow -= melt`` for a whole vector.

Views are bare pointers. Handing numba's arrays to helpers would count references on every day, with
slow atomic instructions.
"""

import operator
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from reconstruct.core import simd

_POINTER, _INDEX = simd.FLOATS.as_pointer(), ir.IntType(64)
_POINTER_AND_COUNT = ir.LiteralStructType([_POINTER, _INDEX])


class _View(types.Type):
    """A pointer to the first of one item's named rows."""

    def __init__(self, fields: tuple[str, ...]) -> None:
        self.fields = fields
        super().__init__(f"view({','.join(fields)})")


class _Views(types.Type):
    """Several items, which have a `len` and are taken by index."""

    def __init__(self, item: _View) -> None:
        self.item = item
        super().__init__(f"several({item})")


@register_model(_View)
@register_model(_Views)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: types.Type) -> None:
        super().__init__(manager, kind, _POINTER if isinstance(kind, _View) else _POINTER_AND_COUNT)


@infer_getattr
class _Attributes(AttributeTemplate):
    key = _View

    def generic_resolve(self, view: _View, name: str) -> types.Type | None:  # type: ignore[override]
        return simd.LANES_TYPE if name in view.fields else None


def _row(builder: ir.IRBuilder, kind: _View, view: ir.Value, name: str) -> ir.Value:
    return builder.gep(view, [_INDEX(kind.fields.index(name))])


def _item(builder: ir.IRBuilder, kind: _View, first: ir.Value, index: ir.Value) -> ir.Value:
    return builder.gep(first, [builder.mul(index, _INDEX(len(kind.fields)))])


@lower_getattr_generic(_View)
def _get(context: Any, builder: ir.IRBuilder, kind: _View, view: ir.Value, name: str) -> ir.Value:
    return builder.load(_row(builder, kind, view, name), align=4)


@lower_setattr_generic(_View)
def _set(context: Any, builder: ir.IRBuilder, signature: Any, values: Sequence[ir.Value], name: str) -> None:
    builder.store(values[1], _row(builder, signature.args[0], values[0], name), align=4)


type_callable(len)(lambda context: lambda views: types.int64 if isinstance(views, _Views) else None)
type_callable(operator.getitem)(
    lambda context: lambda views, index: views.item if isinstance(views, _Views) else None
)


@lower_builtin(len, _Views)
def _count(context: Any, builder: ir.IRBuilder, signature: Any, values: Sequence[ir.Value]) -> ir.Value:
    return builder.extract_value(values[0], 1)


@lower_builtin(operator.getitem, _Views, types.Integer)
def _take(context: Any, builder: ir.IRBuilder, signature: Any, values: Sequence[ir.Value]) -> ir.Value:
    return _item(builder, signature.return_type, builder.extract_value(values[0], 0), values[1])


class Fields(ModuleType):
    """The layout of float32 arrays whose last axes are (field, lane).

    In a kernel, ``at(array, i)`` views an item of (item, field, lane), whose attributes read and write its
    fields. ``several_at(array, i, count)`` views the first items of a group in (group, item, field, lane).
    A view does not keep its array alive, so the array must be one of the kernel's arguments.

    It is a module because numba can look up a module's attributes while it compiles, and no other object's.
    """

    def __init__(self, names: str) -> None:
        super().__init__(__name__)
        self.names = tuple(names.split())
        kind = _View(self.names)

        def view(context: Any, builder: ir.IRBuilder, signature: Any, values: Sequence[ir.Value]) -> ir.Value:
            array = context.make_array(signature.args[0])(context, builder, values[0])
            first = builder.bitcast(array.data, _POINTER)
            if signature.return_type == kind:
                return _item(builder, kind, first, values[1])
            first = _item(builder, kind, first, builder.mul(values[1], builder.extract_value(array.shape, 1)))
            return cgutils.pack_struct(builder, [first, values[2]])

        single = kind(types.float32[:, :, ::1], types.int64)
        several = _Views(kind)(types.float32[:, :, :, ::1], types.int64, types.int64)
        self.at: Any = intrinsic(lambda typing, array, item: (single, view))
        self.several_at: Any = intrinsic(lambda typing, array, group, count: (several, view))

    def table(self, values: Mapping[str, Any], shape: tuple[int, ...]) -> np.ndarray:
        """Broadcast named values to (field, *shape). Fields that are not given start at 0."""
        table = np.zeros((len(self.names), *shape), np.float32)
        for name, value in values.items():
            table[self.names.index(name)] = value
        return table
