"""The parallel driver: a `prange` loop that runs a serial worker once for each slot.

The worker is an argument, a first-class function. So the loop is compiled once for each signature,
which all descriptors share, and no worker is compiled a second time inside it.
"""

import functools
from typing import Any

import numpy as np
from numba import get_num_threads, njit, prange, set_num_threads, types
from numba.extending import register_jitable

from fastex_kernels.jit.compiling import Worker, compiling, fix_signature, writes
from fastex_kernels.jit.records import Array


@functools.cache
def _driver(signature: Any) -> Any:
    with compiling():

        @njit(parallel=True, nogil=True)
        def run_slots(worker: Any, failed: Array, arguments: tuple[Any, ...]) -> None:
            for slot in prange(len(failed)):
                failed[slot] = _fails(worker, np.int64(slot), arguments)

        arguments = types.Tuple(signature.args[1:])
        return fix_signature(run_slots, types.void(types.FunctionType(signature), writes(bool), arguments))


@register_jitable
def _fails(worker: Any, slot: int, arguments: tuple[Any, ...]) -> bool:
    """An exception cannot leave a `prange` loop."""
    given = (slot,) + arguments  # noqa: RUF005  # Numba takes a star only as a call's sole argument here.
    try:
        worker(*given)
    except Exception:
        return True
    return False


def run_in_parallel(worker: Worker, slots: int, arguments: tuple[Any, ...]) -> None:
    """Call `worker(slot, *arguments)` for each slot, on Numba's threads."""
    failed, allowed = np.zeros(slots, bool), get_num_threads()
    try:
        set_num_threads(min(slots, allowed))  # Or the runtime would wake a thread for every core.
        _driver(worker.signature)(worker.compiled(), failed, arguments)
    finally:
        set_num_threads(allowed)
    if failed.any():
        raise IndexError(f"the kernel {worker.function.__name__} failed its bounds check")
