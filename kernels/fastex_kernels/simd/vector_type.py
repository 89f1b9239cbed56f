"""A Numba type for LLVM's generic vectors, with its operators.

LLVM maps these to AVX-512, AVX2, SSE or NEON. Unlike Numba's scalars, lanes keep their width and
wrap around. A scalar beside a vector is converted to the lanes' type and repeated.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable


class VectorType(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype = dtype
        self.count = count
        super().__init__(f"Vector({dtype}x{count})")

    @property
    def kind(self) -> int:
        """0 for unsigned or boolean lanes, 1 for signed, 2 for floating point."""
        return 2 if isinstance(self.dtype, types.Float) else int(getattr(self.dtype, "signed", False))


@register_model(VectorType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.count))


def shuffle(builder: Any, value: Any, lanes: Any, more: Any = None) -> Any:
    """The vector of the given lanes of `value`, which go on into `more`."""
    indices = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes))
    return builder.shuffle_vector(value, value if more is None else more, indices)


def joined(builder: Any, parts: list[Any]) -> Any:
    """A power of two of equal vectors, end to end."""
    if len(parts) == 1:
        return parts[0]
    low, high = joined(builder, parts[: len(parts) // 2]), joined(builder, parts[len(parts) // 2 :])
    return shuffle(builder, low, range(2 * low.type.count), high)


def parts_of(builder: Any, value: Any, count: int) -> list[Any]:
    """Undo `joined`, for parts of `count` lanes."""
    return [shuffle(builder, value, range(at, at + count)) for at in range(0, value.type.count, count)]


def broadcast(context: Any, builder: Any, value: Any, given: Any, vector: VectorType) -> Any:
    """`value` as a `vector`: itself if it is one, else repeated."""
    if isinstance(given, VectorType):
        return value
    lane = context.cast(builder, value, given, vector.dtype)
    first = builder.insert_element(context.get_value_type(vector)(ir.Undefined), lane, ir.IntType(32)(0))
    return shuffle(builder, first, [0] * vector.count)


def call_named(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Call the function of this full name, declaring it at first use."""
    prototype = ir.FunctionType(result, [value.type for value in values])
    function = builder.module.globals.get(name) or ir.Function(builder.module, prototype, name)
    return builder.call(function, values)


def call_llvm(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Call the LLVM intrinsic `name` for the type of the last vector in `values`."""
    vector = next(value.type for value in reversed(values) if isinstance(value.type, ir.VectorType))
    return call_named(builder, f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}", result, *values)


def shared_vector(*operands: Any) -> VectorType | None:
    """The one vector type among operands that are otherwise numbers."""
    vectors = {operand for operand in operands if not isinstance(operand, types.Number)}
    vector = vectors.pop() if len(vectors) == 1 else None
    return vector if isinstance(vector, VectorType) else None


def _define(operation: Any, emit: Any, gives_flags: bool = False) -> None:
    @type_callable(operation)
    def declare(_: Any) -> Any:
        def result(left, right):  # type: ignore[no-untyped-def]  # Numba rejects annotations here.
            vector = shared_vector(left, right)
            return VectorType(types.boolean, vector.count) if vector is not None and gives_flags else vector

        return result

    @lower_builtin(operation, VectorType, VectorType)
    @lower_builtin(operation, VectorType, types.Number)
    @lower_builtin(operation, types.Number, VectorType)
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = shared_vector(*signature.args)
        assert vector is not None
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, vector.kind, *(broadcast(context, builder, *pair, vector) for pair in pairs))


_INSTRUCTIONS = {  # For unsigned, signed and floating-point lanes.
    "add": ("add", "add", "fadd"),
    "sub": ("sub", "sub", "fsub"),
    "mul": ("mul", "mul", "fmul"),
    "truediv": ("", "", "fdiv"),
    "and": ("and_", "and_", ""),
    "or": ("or_", "or_", ""),
    "xor": ("xor", "xor", ""),
    "lshift": ("shl", "shl", ""),
    "rshift": ("lshr", "ashr", ""),
}
_COMPARE = ("icmp_unsigned", "icmp_signed", "fcmp_ordered")
_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}

for _name, _choices in _INSTRUCTIONS.items():
    for _prefix in ("", "i"):
        _define(
            getattr(operator, f"__{_prefix}{_name}__"),
            lambda builder, kind, left, right, choices=_choices: getattr(builder, choices[kind])(left, right),
        )
for _name, _sign in _COMPARISONS.items():
    _define(
        getattr(operator, _name),
        lambda builder, kind, left, right, sign=_sign: getattr(builder, _COMPARE[kind])(sign, left, right),
        gives_flags=True,
    )
