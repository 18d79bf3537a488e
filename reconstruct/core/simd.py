"""Arithmetic on `LANES` parameter sets at once, inside numba kernels.

A *lanes* value is one LLVM vector of float32, so a model written as if for one parameter set runs
on all of them with SIMD instructions, on any processor, without relying on auto-vectorisation. Lanes
mix with scalars under ``+ - * /``; comparisons give masks, which combine under ``& | ~`` and feed
`where` and `some`. No lane's result depends on another's.

>>> import numpy as np
>>> @numba.njit
... def drain(storages, rate):
...     water = load(storages, 0)
...     store(storages, 0, where(water > 1, water * exp(-rate), water))
>>> storages = to_lanes(np.array([[1.0], [2.0]]))[0]
>>> drain(storages, np.log(2.0) / 2)
>>> storages[0, :2].round(3)
array([1.   , 1.414], dtype=float32)
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 32

#: Compiles a helper into each kernel that calls it.
inline = numba.njit(nogil=True, error_model="numpy", forceinline=True)

FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_BITS = ir.VectorType(ir.IntType(1), LANES)
_FUSE = ("contract",)


class _Vector(types.Type):
    pass


LANES_TYPE, _mask = _Vector("lanes"), _Vector("lane_mask")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, FLOATS if kind == LANES_TYPE else _BITS)


def aligned_zeros(*shape: int) -> np.ndarray:
    """Return float32 zeros on (*shape, lane) that start on a cache line, since straddling two is slow."""
    size = LANES * math.prod(shape)
    room = np.zeros(size + 16, np.float32)
    start = -room.ctypes.data % 64 // 4
    return room[start : start + size].reshape(*shape, LANES)


def aligned(values: np.ndarray) -> np.ndarray:
    """Copy values on (..., lane) into `aligned_zeros`."""
    copy = aligned_zeros(*values.shape[:-1])
    copy[...] = values
    return copy


def to_lanes(sets: np.ndarray) -> np.ndarray:
    """Arrange (set, value) as float32 (block, value, lane), filling the last block with the last set."""
    padded = sets[np.minimum(np.arange(-(-len(sets) // LANES) * LANES), len(sets) - 1)]
    return aligned(padded.reshape(-1, LANES, sets.shape[1]).transpose(0, 2, 1))


def _widen(context: Any, builder: ir.IRBuilder, value: ir.Value, kind: types.Type) -> ir.Value:
    if isinstance(kind, _Vector):
        return value
    scalar = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(FLOATS(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, FLOATS(ir.Undefined), _INTEGERS(None))


def _lowered(emit: Callable[..., ir.Value], result: types.Type, *kinds: types.Type) -> tuple[Any, Any]:
    """Type and lower a call whose scalar arguments are first copied to every lane."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Sequence[ir.Value]) -> ir.Value:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_widen(context, builder, value, kind) for value, kind in pairs))

    return result(*kinds), generate


def _unary(emit: Callable[..., ir.Value], result: types.Type = LANES_TYPE) -> Any:
    return intrinsic(lambda typing, x: _lowered(emit, result, x))


def _binary(emit: Callable[..., ir.Value], result: types.Type = LANES_TYPE) -> Any:
    return intrinsic(lambda typing, x, y: _lowered(emit, result, x, y))


def _define(symbols: Sequence[Callable[..., Any]], emit: Callable[..., ir.Value], result: types.Type) -> None:
    """Give operators a meaning directly. numba's `overload` would compile a function for every use."""
    for symbol in symbols:
        type_callable(symbol)(lambda typing: lambda x, y: result if _Vector in (type(x), type(y)) else None)
        for kinds in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
            lower_builtin(symbol, *kinds)(_lowered(emit, result)[1])


def _define_unary(symbol: Callable[..., Any], emit: Callable[..., ir.Value], kind: types.Type) -> None:
    type_callable(symbol)(lambda typing: lambda x: kind if x == kind else None)
    lower_builtin(symbol, kind)(_lowered(emit, kind)[1])


def _native(name: str) -> Callable[..., ir.Value]:
    kind, symbol = ir.FunctionType(FLOATS, [FLOATS]), f"llvm.{name}.v{LANES}f32"
    return lambda b, x: b.call(cgutils.get_or_insert_function(b.module, kind, symbol), [x])


def _all(value: float, kind: ir.VectorType = FLOATS) -> ir.Constant:
    return ir.Constant(kind, [value] * LANES)


def _minimum(b: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
    return b.select(b.fcmp_ordered("<", x, y), x, y)


def _maximum(b: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
    return b.select(b.fcmp_ordered(">", x, y), x, y)


def _polynomial(b: ir.IRBuilder, x: ir.Value, coefficients: np.ndarray) -> ir.Value:
    """Evaluate by Estrin's scheme, whose chain of dependent steps is half as long as Horner's."""
    terms = [_all(float(coefficient)) for coefficient in coefficients]
    while len(terms) > 1:
        pairs = zip(terms[::2], terms[1::2], strict=False)
        odd_one = terms[len(terms) // 2 * 2 :]
        terms = [b.fadd(b.fmul(high, x, flags=_FUSE), low, flags=_FUSE) for low, high in pairs] + odd_one
        x = b.fmul(x, x)
    return terms[0]


def _near_minimax(function: Callable[..., Any], degree: int, lower: float, upper: float) -> np.ndarray:
    fit = np.polynomial.Chebyshev.interpolate(function, degree, domain=[lower, upper])
    return np.round(fit.convert(kind=np.polynomial.Polynomial).coef, 10)


# Both are written as x * p(x), so that exp(0) is exactly 1 and log(1) exactly 0.
_EXP2 = np.r_[1.0, _near_minimax(lambda x: np.expm1(x * math.log(2)) / x, 5, -0.5, 0.5)]
_LOG2 = _near_minimax(lambda x: np.log1p(x) / x / math.log(2), 7, math.sqrt(0.5) - 1, math.sqrt(2) - 1)


def _exp2(b: ir.IRBuilder, x: ir.Value) -> ir.Value:
    # The floor keeps products of the result clear of subnormal numbers, which are slow.
    x = _minimum(b, _maximum(b, x, _all(-80.0)), _all(126.0))
    whole = _native("rint")(b, x)
    scale = b.shl(b.add(b.fptosi(whole, _INTEGERS), _all(127, _INTEGERS)), _all(23, _INTEGERS))
    return b.fmul(_polynomial(b, b.fsub(x, whole), _EXP2), b.bitcast(scale, FLOATS))


def _log2(b: ir.IRBuilder, x: ir.Value) -> ir.Value:
    bits = b.bitcast(x, _INTEGERS)
    root_half = _all(int(np.float32(math.sqrt(0.5)).view(np.int32)), _INTEGERS)
    exponent = b.ashr(b.sub(bits, root_half), _all(23, _INTEGERS))
    rest = b.fsub(b.bitcast(b.sub(bits, b.shl(exponent, _all(23, _INTEGERS))), FLOATS), _all(1.0))
    of_mantissa = b.fmul(rest, _polynomial(b, rest, _LOG2), flags=_FUSE)
    return b.fadd(of_mantissa, b.sitofp(exponent, FLOATS), flags=_FUSE)


_define([operator.add, operator.iadd], lambda b, x, y: b.fadd(x, y, flags=_FUSE), LANES_TYPE)
_define([operator.sub, operator.isub], lambda b, x, y: b.fsub(x, y, flags=_FUSE), LANES_TYPE)
_define([operator.mul, operator.imul], lambda b, x, y: b.fmul(x, y, flags=_FUSE), LANES_TYPE)
_define([operator.truediv, operator.itruediv], ir.IRBuilder.fdiv, LANES_TYPE)
_define([operator.and_, operator.iand], ir.IRBuilder.and_, _mask)
_define([operator.or_, operator.ior], ir.IRBuilder.or_, _mask)
_define([operator.lt], lambda b, x, y: b.fcmp_ordered("<", x, y), _mask)
_define([operator.le], lambda b, x, y: b.fcmp_ordered("<=", x, y), _mask)
_define([operator.gt], lambda b, x, y: b.fcmp_ordered(">", x, y), _mask)
_define([operator.ge], lambda b, x, y: b.fcmp_ordered(">=", x, y), _mask)
_define_unary(operator.neg, ir.IRBuilder.fneg, LANES_TYPE)
_define_unary(operator.invert, ir.IRBuilder.not_, _mask)

#: Copy a scalar to every lane. A variable that will hold lanes must start as lanes.
lanes = _unary(lambda b, x: x)
minimum = _binary(_minimum)
maximum = _binary(_maximum)
absolute = _unary(_native("fabs"))
floor = _unary(_native("floor"))
sqrt = _unary(_native("sqrt"))
#: Within a few float32 roundings, for results between 1e-24 and 1e37; clamped beyond.
exp = _unary(lambda b, x: _exp2(b, b.fmul(x, _all(1 / math.log(2)))))
#: For positive arguments. Zero gives about -88.
log = _unary(lambda b, x: b.fmul(_log2(b, x), _all(math.log(2))))
#: For a base that is not negative.
power = _binary(lambda b, x, y: _exp2(b, b.fmul(_log2(b, x), y)))
#: Whether a mask is true in any lane, to skip work that no lane needs.
some = _unary(lambda b, x: cgutils.is_true(b, b.bitcast(x, ir.IntType(LANES))), types.boolean)
#: ``where(mask, if_true, if_false)``.
where: Any = intrinsic(lambda typing, mask, x, y: _lowered(ir.IRBuilder.select, LANES_TYPE, mask, x, y))


def _holds_lanes(array: types.Type, index: types.Type) -> bool:
    indices = len(index) if isinstance(index, types.BaseTuple) else 1
    wanted = (types.float32, "C", indices + 1)
    return isinstance(array, types.Array) and (array.dtype, array.layout, array.ndim) == wanted


def _address(context: Any, builder: ir.IRBuilder, signature: Any, values: Sequence[ir.Value]) -> ir.Value:
    array_kind, index_kind = signature.args[:2]
    indices = [(values[1], index_kind)]
    if kinds := getattr(index_kind, "types", None):
        indices = list(zip(cgutils.unpack_tuple(builder, values[1]), kinds, strict=True))
    array = context.make_array(array_kind)(context, builder, values[0])
    offset = context.get_constant(types.intp, 0)
    for (index, kind), size in zip(indices, cgutils.unpack_tuple(builder, array.shape), strict=False):
        offset = builder.add(builder.mul(offset, size), context.cast(builder, index, kind, types.intp))
    first = builder.gep(array.data, [builder.mul(offset, context.get_constant(types.intp, LANES))])
    return builder.bitcast(first, FLOATS.as_pointer())


def _load(typing: Any, array: types.Type, index: types.Type) -> tuple[Any, Any] | None:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Sequence[ir.Value]) -> ir.Value:
        return builder.load(_address(context, builder, signature, values), align=4)

    return (LANES_TYPE(array, index), generate) if _holds_lanes(array, index) else None


def _store(typing: Any, array: types.Type, index: types.Type, value: types.Type) -> tuple[Any, Any] | None:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Sequence[ir.Value]) -> ir.Value:
        wide = _widen(context, builder, values[2], signature.args[2])
        builder.store(wide, _address(context, builder, signature, values), align=4)
        return context.get_dummy_value()

    return (types.none(array, index, value), generate) if _holds_lanes(array, index) else None


#: ``load(array, i)`` or ``load(array, (i, j))``, from C-ordered float32 whose last axis is `LANES` long.
load: Any = intrinsic(_load)
#: ``store(array, index, value)``, the reverse of `load`.
store: Any = intrinsic(_store)
