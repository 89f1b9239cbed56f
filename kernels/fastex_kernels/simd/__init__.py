"""Portable vector operations for kernels. Lane counts are compile-time constants."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.extending import intrinsic

from fastex_kernels.jit.helpers import inlined
from fastex_kernels.jit.records import array_fields
from fastex_kernels.jit.target import CPU_FEATURES, USES_INTERNALS
from fastex_kernels.simd.vector_type import (
    VectorType,
    broadcast,
    call_llvm,
    call_named,
    joined,
    parts_of,
    shared_vector,
    shuffle,
)

if USES_INTERNALS:
    from fastex_kernels.jit import internals

Vector: TypeAlias = Any

LANES = 64 if "+avx512bw" in CPU_FEATURES else 32 if "+avx2" in CPU_FEATURES else 16
"""Pixels handled in one step: the bytes in a register."""

SLACK = 128
"""Spare elements at the end of a buffer, which whole vectors may run into."""

FOLDED = 8
"""The lanes of a running sum; see `fold`."""

_FALSE = ir.IntType(1)(0)

_operation: Callable[..., Any] = intrinsic(prefer_literal=True)


def address(context: Any, builder: Any, array: Any, value: Any, at: Any, vector: VectorType) -> Any:
    """A pointer to a vector in an array, checked when Numba's bounds checking is on."""
    fields = array_fields(context, builder, array, value)
    if config.BOUNDSCHECK and USES_INTERNALS:
        end = builder.add(at, at.type(vector.count))
        outside = builder.or_(
            builder.icmp_signed("<", at, at.type(0)), builder.icmp_signed(">", end, fields.nitems)
        )
        with builder.if_then(outside, likely=False):
            internals.raise_index_error(context, builder, "vector is out of bounds")
    return builder.bitcast(builder.gep(fields.data, [at]), context.get_value_type(vector).as_pointer())


@_operation
def load(typing: Any, array: Any, at: Any, count: Any) -> Any:
    """`count` elements of a contiguous array, from flat index `at`."""
    vector = VectorType(array.dtype, count.literal_value)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(address(context, builder, array, values[0], values[1], vector), align=1)

    return vector(array, types.int64, count), generate


@_operation
def store(typing: Any, array: Any, at: Any, vector: Any) -> Any:
    """Write a vector of the array's own type at flat index `at`."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], address(context, builder, array, values[0], values[1], vector), align=1)

    return (types.void(array, types.int64, vector), generate) if vector.dtype == array.dtype else None


@_operation
def prefetch(typing: Any, array: Any, at: Any) -> Any:
    """Ask for an element to be brought into the cache. It need not exist."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        data = array_fields(context, builder, array, values[0]).data
        pointer = builder.bitcast(builder.gep(data, [values[1]]), ir.IntType(8).as_pointer())
        hints = map(ir.IntType(32), (0, 3, 1))  # To read, soon, as data.
        call_named(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, *hints)

    return types.void(array, types.int64), generate


@_operation
def repeat(typing: Any, value: Any, dtype: Any, count: Any) -> Any:
    """`value` in every lane."""
    vector = VectorType(dtype.dtype, count.literal_value)
    return vector(value, dtype, count), lambda c, b, _, values: broadcast(c, b, values[0], value, vector)


@_operation
def lane_numbers(typing: Any, dtype: Any, count: Any) -> Any:
    """0, 1, 2 and so on."""
    vector = VectorType(dtype.dtype, count.literal_value)
    return vector(dtype, count), lambda c, *_: ir.Constant(
        c.get_value_type(vector), list(range(vector.count))
    )


@_operation
def lane(typing: Any, vector: Any, index: Any) -> Any:
    return vector.dtype(vector, types.int64), lambda _, builder, __, values: builder.extract_element(*values)


@_operation
def load_rows(typing: Any, array: Any, at: Any, pitch: Any, rows: Any, count: Any) -> Any:
    """`load` from several rows, `pitch` apart, into one vector."""
    row = VectorType(array.dtype, count.literal_value)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        starts = [
            builder.add(values[1], values[1].type(n * pitch.literal_value)) for n in range(rows.literal_value)
        ]
        pointers = [address(context, builder, array, values[0], start, row) for start in starts]
        return joined(builder, [builder.load(pointer, align=1) for pointer in pointers])

    return VectorType(array.dtype, rows.literal_value * row.count)(
        array, types.int64, pitch, rows, count
    ), generate


@_operation
def shift_down(typing: Any, vector: Any, last: Any) -> Any:
    """Drop the first lanes of `vector`, and end it with the shorter one `last`."""
    return vector(vector, last), lambda _, b, __, values: joined(
        b, [*parts_of(b, values[0], last.count)[1:], values[1]]
    )


@_operation
def shift_up(typing: Any, vector: Any, first: Any) -> Any:
    """Drop the last lanes of `vector`, and begin it with the shorter one `first`."""
    return vector(vector, first), lambda _, b, __, values: joined(
        b, [values[1], *parts_of(b, values[0], first.count)[:-1]]
    )


@_operation
def cast(typing: Any, vector: Any, dtype: Any) -> Any:
    """Convert each lane, as `astype` would. Flags become 0 and 1."""
    result = VectorType(dtype.dtype, vector.count)
    wider = result.dtype.bitwidth > getattr(vector.dtype, "bitwidth", 1)
    if result.kind == 2:
        instruction = ("uitofp", "sitofp", "fpext" if wider else "fptrunc")[vector.kind]
    else:
        instruction = "fptosi" if vector.kind == 2 else ("zext", "sext")[vector.kind] if wider else "trunc"

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return getattr(builder, instruction)(values[0], context.get_value_type(result))

    return result(vector, dtype), generate


@_operation
def view(typing: Any, vector: Any, dtype: Any) -> Any:
    """The same bits as lanes of another type. A flag is one bit."""
    bits = vector.count * getattr(vector.dtype, "bitwidth", 1)
    result = VectorType(dtype.dtype, bits // dtype.dtype.bitwidth)
    return result(vector, dtype), lambda c, b, _, values: b.bitcast(values[0], c.get_value_type(result))


@_operation
def bits_of(typing: Any, flags: Any) -> Any:
    """Flags as one integer, lane 0 lowest."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(flags.count)), ir.IntType(64))

    return types.int64(flags), generate


@_operation
def where(typing: Any, flags: Any, chosen: Any, otherwise: Any) -> Any:
    """As `np.where`."""
    vector = shared_vector(chosen, otherwise)
    if vector is None:
        return None

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        first = broadcast(context, builder, values[1], chosen, vector)
        return builder.select(values[0], first, broadcast(context, builder, values[2], otherwise, vector))

    return vector(flags, chosen, otherwise), generate


@_operation
def look_up(typing: Any, table: Any, indices: Any) -> Any:
    """The lanes of `table` at `indices`, which must be in range."""
    result = VectorType(table.dtype, indices.count)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        found = context.get_value_type(result)(ir.Undefined)
        for at in map(ir.IntType(32), range(indices.count)):
            entry = builder.extract_element(values[0], builder.extract_element(values[1], at))
            found = builder.insert_element(found, entry, at)
        return found

    return result(table, indices), generate


def _add_halves(builder: Any, vector: VectorType, value: Any, lanes: int) -> Any:
    add = builder.fadd if vector.kind == 2 else builder.add
    while (half := value.type.count // 2) >= lanes:
        value = add(shuffle(builder, value, range(half)), shuffle(builder, value, range(half, 2 * half)))
    return value


@_operation
def fold(typing: Any, vector: Any) -> Any:
    """Add lanes together until `FOLDED` are left: a step towards `total` that suits a loop."""
    result = VectorType(vector.dtype, FOLDED)
    return result(vector), lambda _, builder, __, values: _add_halves(builder, vector, values[0], FOLDED)


@_operation
def total(typing: Any, vector: Any) -> Any:
    """The sum of the lanes, in their own type."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.extract_element(_add_halves(builder, vector, values[0], 1), ir.IntType(32)(0))

    return vector.dtype(vector), generate


def _lanewise(names: tuple[str, str, str], *operands: Any) -> Any:
    """The LLVM intrinsic named for unsigned, signed and floating-point lanes."""
    vector = shared_vector(*operands)
    if vector is None:
        return None

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        values = [broadcast(context, builder, *pair, vector) for pair in zip(values, operands, strict=True)]
        flags = [_FALSE] if names[vector.kind] == "abs" else []
        return call_llvm(builder, names[vector.kind], values[0].type, *values, *flags)

    return vector(*operands), generate


def _reduction(name: str, vector: Any) -> Any:
    name = "vector.reduce." + "usf"[vector.kind] + name
    return vector.dtype(vector), lambda _, b, __, values: call_llvm(b, name, values[0].type.element, *values)


@_operation
def minimum(typing: Any, left: Any, right: Any) -> Any:
    return _lanewise(("umin", "smin", "minnum"), left, right)


@_operation
def maximum(typing: Any, left: Any, right: Any) -> Any:
    return _lanewise(("umax", "smax", "maxnum"), left, right)


@_operation
def absolute(typing: Any, vector: Any) -> Any:
    return _lanewise(("", "abs", "fabs"), vector)


@_operation
def count_ones(typing: Any, vector: Any) -> Any:
    return _lanewise(("ctpop", "ctpop", ""), vector)


@_operation
def square_root(typing: Any, vector: Any) -> Any:
    return _lanewise(("", "", "sqrt"), vector)


@_operation
def exponential(typing: Any, vector: Any) -> Any:
    return _lanewise(("", "", "exp"), vector)


@_operation
def multiply_add(typing: Any, left: Any, right: Any, addend: Any) -> Any:
    """`left * right + addend`, fused where the CPU can."""
    return _lanewise(("", "", "fmuladd"), left, right, addend)


@_operation
def least(typing: Any, vector: Any) -> Any:
    return _reduction("min", vector)


@_operation
def greatest(typing: Any, vector: Any) -> Any:
    return _reduction("max", vector)


@_operation
def count_bits(typing: Any, bits: Any) -> Any:
    """The set bits of one integer."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.ctpop(values[0])


@_operation
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The position of the lowest set bit of one integer."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.cttz(values[0], _FALSE)


@_operation
def bit_length(typing: Any, bits: Any) -> Any:
    """One past the position of the highest set bit of one integer."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.sub(values[0].type(64), builder.ctlz(values[0], _FALSE))

    return types.int64(types.int64), generate


@inlined
def partial_sum(values: Vector) -> Vector:
    """A term for a running sum in float64, so that float32 only ever adds a few numbers."""
    return cast(fold(values), np.float64)


@inlined
def log2(values: Vector) -> Vector:
    """The logarithm of positive float32 lanes, to their precision."""
    # Split off the power of two that leaves √½ ≤ m < √2; then ln m = 2·artanh((m − 1)/(m + 1)).
    bits = view(values, np.int32)
    power = (bits - 0x3F3504F3) >> 23
    mantissa = view(bits - (power << 23), np.float32)
    ratio = (mantissa - 1) / (mantissa + 1)
    square = ratio * ratio
    series = multiply_add(multiply_add(multiply_add(square, 1 / 7, 1 / 5), square, 1 / 3), square, 1)
    return multiply_add(ratio * series, 2.8853900817779268, cast(power, np.float32))
