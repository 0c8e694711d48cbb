"""A vector of 16 float32 for kernels whose loops are too short, or too nested, for the compiler to vectorise.

LLVM maps it to one AVX-512 register, two of AVX2 or four of NEON. Indices are offsets into a contiguous array, counted
in elements, and are checked when numba's bounds checks are on.
"""

import operator
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from ...data.support.compile import inlined, intrinsic

LANES = 16
FLOAT = ir.FloatType()
INT = ir.IntType(32)
_VECTOR = ir.VectorType(FLOAT, LANES)
_BYTES = ir.VectorType(ir.IntType(8), 32)


class _Vector(types.Type):
    pass


_vector = _Vector("float32x16")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def call(builder: Any, name: str, result: Any, *arguments: Any, flags: tuple[str, ...] = ()) -> Any:
    """Emit a call of one of LLVM's intrinsic functions."""
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments, fastmath=flags)


def broadcast(builder: Any, value: Any, lanes: int) -> Any:
    """Emit a vector with `value` in every lane."""
    first = builder.insert_element(ir.VectorType(value.type, lanes)(ir.Undefined), value, INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INT, lanes)(None))


def address(context: Any, builder: Any, kind: Any, array: Any, index: Any, count: Any, pointee: Any) -> Any:
    """Emit a pointer to `count` elements of a contiguous array, from flat position `index`."""
    assert kind.layout == "C"
    fields = context.make_array(kind)(context, builder, array)
    if config.BOUNDSCHECK:  # type: ignore[attr-defined]
        last = builder.add(index, builder.sub(count, count.type(1)))
        for end in index, last:
            cgutils.do_boundscheck(context, builder, end, fields.nitems)
    return builder.bitcast(builder.gep(fields.data, [index]), pointee.as_pointer())


class Emitter:
    """The base of what emits a tile. It knows the tile's arguments by their `names`."""

    names: ClassVar[tuple[str, ...]]

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context = context
        self.builder = builder
        self.kinds = dict(zip(self.names, signature.args, strict=True))
        self.values = dict(zip(self.names, values, strict=True))
        self.index = context.get_value_type(types.intp)

    def length(self, name: str, axis: int) -> Any:
        """That of an array along an axis."""
        fields = self.context.make_array(self.kinds[name])(self.context, self.builder, self.values[name])
        return self.builder.extract_value(fields.shape, axis)

    def pointer(self, name: str, position: Any, pointee: Any, count: Any = None) -> Any:
        """To one `pointee`, or to `count` elements, at a flat position in an array."""
        count = count or self.index(getattr(pointee, "count", 1))
        return address(self.context, self.builder, self.kinds[name], self.values[name], position, count, pointee)


def _part(context: Any, builder: Any, kind: Any, array: Any, index: Any, count: Any) -> tuple[Any, Any]:
    """The pointer to, and the mask of, the first `count` lanes."""
    count = builder.select(builder.icmp_signed("<", count, count.type(LANES)), count, count.type(LANES))
    lanes = ir.VectorType(INT, LANES)(list(range(LANES)))
    mask = builder.icmp_signed("<", lanes, broadcast(builder, builder.trunc(count, INT), LANES))
    return address(context, builder, kind, array, index, count, _VECTOR), mask


@intrinsic
def load(typing: Any, array: Any, index: Any, count: Any) -> Any:
    """`count` values from `index` on (at most 16), then zeros."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer, mask = _part(context, builder, array, *values)
        return call(builder, "llvm.masked.load.v16f32.p0", _VECTOR, pointer, INT(4), mask, _VECTOR(None))

    return _vector(array, types.intp, types.intp), emit


@intrinsic
def store(typing: Any, array: Any, index: Any, count: Any, vector: Any) -> Any:
    """Write the first `count` lanes (at most 16) from `index` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer, mask = _part(context, builder, array, *values[:3])
        is_whole = builder.icmp_signed(">=", values[2], values[2].type(LANES))
        with builder.if_else(is_whole, likely=True) as (whole, part):  # AVX2's masked store is slow on AMD
            with whole:
                builder.store(values[3], pointer, align=4)
            with part:
                call(builder, "llvm.masked.store.v16f32.p0", ir.VoidType(), values[3], pointer, INT(4), mask)

    return types.void(array, types.intp, types.intp, _vector), emit


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """`value` in every lane."""
    return _vector(types.float32), lambda context, builder, signature, values: broadcast(builder, values[0], LANES)


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return call(builder, "llvm.vector.reduce.fadd.v16f32", FLOAT, FLOAT(-0.0), values[0], flags=("reassoc",))

    return types.float32(_vector), emit


@intrinsic
def where_at_least(typing: Any, left: Any, right: Any, yes: Any, no: Any) -> Any:
    """`yes` in the lanes where left >= right, and `no` in the others."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">=", values[0], values[1]), values[2], values[3])

    return _vector(_vector, _vector, _vector, _vector), emit


def _arithmetic(operation: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        return _vector(left, right), lambda context, builder, _, values: getattr(builder, instruction)(*values)

    overload(operation)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _vector else None)


_arithmetic(operator.add, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")


@intrinsic
def as_float(typing: Any, bits: Any) -> Any:
    """The float32 with these 32 bits."""
    return types.float32(types.int32), lambda context, builder, signature, values: builder.bitcast(values[0], FLOAT)


@intrinsic
def as_bits(typing: Any, value: Any) -> Any:
    """The bits of a float32."""
    return types.int32(types.float32), lambda context, builder, signature, values: builder.bitcast(values[0], INT)


@inlined
def sortable(bits: np.int32) -> np.int32:
    """Turn a float's bits into an integer that sorts as the float does, and back. Only integers' extremes vectorise."""
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@intrinsic
def copy32(typing: Any, target: Any, to: Any, source: Any, start: Any) -> Any:
    """Copy 32 bytes of `source` into `target`, which holds uint8, int16 or float32; or int8, less 128."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        count = values[1].type(32)
        stored = ir.VectorType(context.get_data_type(target.dtype), 32)
        run = builder.load(address(context, builder, source, values[2], values[3], count, _BYTES), align=1)
        if target.dtype == types.int8:
            run = builder.xor(run, _BYTES([-128] * 32))
        elif target.dtype != types.uint8:
            run = builder.zext(run, stored) if target.dtype == types.int16 else builder.uitofp(run, stored)
        builder.store(run, address(context, builder, target, values[0], values[1], count, stored), align=1)

    return types.void(target, types.intp, source, types.intp), emit
