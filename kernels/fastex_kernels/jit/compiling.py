"""How kernels are compiled, and a disk cache that never serves stale code."""

import contextlib
import hashlib
import os
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba import config, types
from numba.core import caching
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

from fastex_kernels import compile_listeners

# Kernels allocate nothing, so they go without reference counts, which are atomic and costly.
_OPTIONS = {"error_model": "numpy", "_nrt": False}

_DAMAGED = (OSError, EOFError, pickle.UnpicklingError)


def _hash_sources() -> str:
    paths = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:16]


# Numba checks only the file of the cached function, and so misses a change to what it calls.
SOURCES = _hash_sources()

if hasattr(os, "register_at_fork"):
    # A child forked in the middle of another thread's compile would inherit a lock that nobody frees.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


def reads(dtype: type, dimensions: int = 1) -> Any:
    """The type of an input array. It accepts writable ones too, so one compile serves both."""
    return types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C", readonly=True)


def writes(dtype: type, dimensions: int = 1) -> Any:
    """The type of an output or scratch array."""
    return types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C")


class _Cache(caching.FunctionCache):
    """One file per kernel, sources, CPU and bounds checking, so that writers cannot mix them up."""

    def __init__(self, function: Callable[..., Any], target: Any, allocates: bool) -> None:
        super().__init__(function)
        self._allocates = allocates
        self._stem = self._impl.filename_base.partition("-")[0]
        build = repr((target.magic_tuple(), config.BOUNDSCHECK, numba.__version__, np.__version__))
        python = self._impl.filename_base.rpartition(".")[2]
        name = f"{self._stem}-{SOURCES}-{hashlib.sha256(build.encode()).hexdigest()[:16]}.{python}"
        self._cache_file = caching.IndexDataCacheFile(self.cache_path, name, SOURCES)

    def _index_key(self, signature: Any, target: Any) -> str:
        return SOURCES

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import its whole compiler, which takes longer than all the rest of starting up.
        if self._allocates:
            rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except _DAMAGED:
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(*_DAMAGED):  # A full disk costs a compile, not the run.
            if _hash_sources() != SOURCES:  # Kernels are imported late, so this one may be of either version.
                return
            for path in Path(self.cache_path).glob(f"{self._stem}-*"):
                if SOURCES not in path.name:
                    path.unlink(missing_ok=True)
            super().save_overload(signature, compiled)


class Worker:
    """A serial kernel `function(slot, *arguments)` of one signature, compiled at first use.

    It runs without the GIL. Calls with different slots may run at once and share the arguments.
    """

    def __init__(self, function: Callable[..., None], *arguments: Any, parallel: bool = False) -> None:
        self.function = function
        self.arguments = arguments
        self._options = {"parallel": True} if parallel else _OPTIONS
        self.call: Callable[..., None] = self._compile_and_call
        self._dispatcher: Any = None

    def compiled(self) -> Any:
        """The Numba dispatcher."""
        with global_compiler_lock:
            if self._dispatcher is None:
                self.call = self._dispatcher = self._compile()
        return self._dispatcher

    def _compile_and_call(self, *arguments: Any) -> None:
        self.compiled()(*arguments)

    def _compile(self) -> Any:
        dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **self._options)(self.function)
        with contextlib.suppress(RuntimeError):  # No folder is writable: compile in each process.
            dispatcher._cache = _Cache(
                self.function, dispatcher.targetctx.codegen(), "parallel" in self._options
            )
        compile_afresh = dispatcher._compiler.compile

        def announce_and_compile(*arguments: Any) -> Any:
            for listener in list(compile_listeners):  # A listener may remove itself.
                listener()
            return compile_afresh(*arguments)

        dispatcher._compiler.compile = announce_and_compile
        dispatcher.compile(types.void(types.int64, *self.arguments))
        dispatcher.disable_compile()
        return dispatcher


def worker(*arguments: Any) -> Callable[[Callable[..., None]], Worker]:
    """Declare a `Worker` by the types of its arguments after the slot."""
    return lambda function: Worker(function, *arguments)
