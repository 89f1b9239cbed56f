"""Named, typed fields over plain bytes.

A kernel's parameters (its plan) and its scratch memory (its work) are records. They cross into
compiled code as bytes, so every descriptor's worker has the same signature.
"""

from typing import Any, TypeAlias

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

Array: TypeAlias = np.ndarray[Any, Any]
Record: TypeAlias = Any

CACHE_LINE = 64


def layout(**fields: Any) -> np.dtype:
    """A record type. A field is a dtype or `(dtype, shape)`; arrays start on a cache line."""
    formats = [np.dtype(field) for field in fields.values()]
    offsets, end = [], 0
    for dtype in formats:
        end += -end % (CACHE_LINE if dtype.kind == "V" else dtype.itemsize)
        offsets.append(end)
        end += dtype.itemsize
    size = end + -end % CACHE_LINE
    return np.dtype({"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": size})


def zeroed(count: int, size: int) -> Array:
    """`count` rows of at least `size` zero bytes, one for each slot, the first on a cache line."""
    if count > 1:
        size += 4096  # A core's prefetcher reads past its own row, and would take another's lines.
    memory = np.zeros(count * size + CACHE_LINE, np.uint8)
    skip = -memory.ctypes.data % CACHE_LINE
    return memory[skip : skip + count * size].reshape(count, size)


def pack(dtype: np.dtype, **fields: Any) -> Array:
    """A record's bytes. A short array fills the start of its field; a dict fills an inner record."""
    memory = zeroed(1, dtype.itemsize)[0]
    _assign(memory.view(dtype), fields)
    return memory


def _assign(record: Array, fields: dict[str, Any]) -> None:
    for name, value in fields.items():
        if isinstance(value, dict):
            _assign(record[name], value)
        else:
            corner: Any = (0, *map(slice, np.shape(value)))
            record[name][corner] = value


def array_fields(context: Any, builder: Any, array: Any, value: Any) -> Any:
    """For intrinsics: the `data` and `nitems` of an array, reached as in Numba's guide to extending."""
    return cgutils.create_struct_proxy(array)(context, builder, value=value)


@intrinsic
def unpack(typing: Any, memory: Any, dtype: Any) -> Any:
    """The record that lies at the start of `memory`."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        data = array_fields(context, builder, memory, values[0]).data
        return builder.bitcast(data, context.get_value_type(dtype.dtype))

    return dtype.dtype(memory, dtype), generate


@intrinsic
def claim(typing: Any, cursor: Any, count: Any) -> Any:
    """Advance `cursor[0]` by `count` atomically and return its old value: how slots share work."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        data = array_fields(context, builder, cursor, values[0]).data
        return builder.atomic_rmw("add", data, values[1], "monotonic")

    return types.int64(cursor, types.int64), generate
