"""Workers: serial kernels of one signature, compiled at first use."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numba
import numpy as np
from numba import config, types

from fastex_kernels.jit.cache import load_or_compile
from fastex_kernels.jit.target import USES_INTERNALS

if USES_INTERNALS:
    from fastex_kernels.jit.internals import COMPILER_LOCK, WORKER_OPTIONS
else:
    COMPILER_LOCK, WORKER_OPTIONS = threading.RLock(), {}

if hasattr(os, "register_at_fork"):
    # A child forked in the middle of another thread's compile would inherit a lock that nobody frees.
    os.register_at_fork(
        before=COMPILER_LOCK.acquire,
        after_in_parent=COMPILER_LOCK.release,
        after_in_child=COMPILER_LOCK.release,
    )


def reads(dtype: type, dimensions: int = 1) -> Any:
    """The type of an input array. It accepts writable ones too, so one compile serves both."""
    return types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C", readonly=True)


def writes(dtype: type, dimensions: int = 1) -> Any:
    """The type of an output or scratch array."""
    return types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C")


@contextlib.contextmanager
def compiling() -> Iterator[None]:
    """Hold the compiler, switched on even under `NUMBA_DISABLE_JIT`: vectors have no Python form."""
    with COMPILER_LOCK:
        disabled, config.DISABLE_JIT = config.DISABLE_JIT, 0
        try:
            yield
        finally:
            config.DISABLE_JIT = disabled


def fix_signature(dispatcher: Any, signature: Any) -> Any:
    """Compile an `njit` function, or load it, for `signature` and no other."""
    load_or_compile(dispatcher, signature)
    dispatcher.disable_compile()
    return dispatcher


class Worker:
    """A serial kernel `function(slot, *arguments)` of one signature, compiled at first use.

    It runs without the GIL. Calls with different slots may run at once and share the arguments.
    """

    def __init__(self, function: Callable[..., None], *arguments: Any) -> None:
        self.function = function
        self.arguments = arguments
        self.signature = types.void(types.int64, *arguments)
        self.call: Callable[..., None] = self._compile_and_call
        self._dispatcher: Any = None

    def compiled(self) -> Any:
        """The `njit` function."""
        if self._dispatcher is None:
            with compiling():
                self.compiled_while_typing()
        return self._dispatcher

    def compiled_while_typing(self) -> Any:
        """`compiled` for code that Numba's compiler calls, where waiting for a second lock could deadlock."""
        if self._dispatcher is None:
            dispatcher = numba.njit(nogil=True, error_model="numpy", **WORKER_OPTIONS)(self.function)
            self.call = self._dispatcher = fix_signature(dispatcher, self.signature)
        return self._dispatcher

    def _compile_and_call(self, *arguments: Any) -> None:
        self.compiled()(*arguments)


def worker(*arguments: Any) -> Callable[[Callable[..., None]], Worker]:
    """Declare a `Worker` by the types of its arguments after the slot."""
    return lambda function: Worker(function, *arguments)
