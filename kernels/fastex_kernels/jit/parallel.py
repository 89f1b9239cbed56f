"""The parallel driver: one `prange` loop that runs any worker once per slot.

It calls the worker by address, so it is compiled once per signature, not once per descriptor.
"""

import functools
import hashlib
from typing import Any

from numba import prange, types
from numba.core import cgutils
from numba.extending import intrinsic

from fastex_kernels.jit.compiling import Worker, writes
from fastex_kernels.jit.helpers import named
from fastex_kernels.jit.records import Array


@intrinsic
def _call(typing: Any, address: Any, slot: Any, arguments: Any) -> Any:
    """Call compiled code; true if it raised."""
    signature = (types.int64, *arguments)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        prototype = context.call_conv.get_function_type(types.none, signature)
        function = builder.inttoptr(values[0], prototype.as_pointer())
        actual = [values[1], *cgutils.unpack_tuple(builder, values[2])]
        status, _ = context.call_conv.call_function(builder, function, types.none, signature, actual)
        return status.is_error

    return types.boolean(types.int64, types.int64, arguments), generate


@functools.cache
def _driver(argument_types: tuple[Any, ...]) -> Worker:
    def drive(address: int, raised: Array, arguments: tuple[Any, ...]) -> None:
        for slot in prange(len(raised)):
            raised[slot] = _call(address, slot, arguments)

    name = "drive_" + hashlib.sha256(repr(argument_types).encode()).hexdigest()[:8]
    return Worker(named(drive, name), writes(bool), types.Tuple(argument_types), parallel=True)


def run_slots(worker: Worker, raised: Array, arguments: tuple[Any, ...]) -> None:
    """Run `worker` for each slot of `raised` on Numba's threads, and note there which ones failed."""
    (code,) = worker.compiled().overloads.values()
    address = code.library.get_pointer_to_function(code.fndesc.llvm_func_name)
    _driver(worker.arguments).call(address, raised, arguments)
