"""Whether Numba's parallel runtime may be used, which is only where that cannot hurt the host program.

A process has one threading layer, shared with the host's own Numba code. Once GNU OpenMP has run, a
`prange` kills any forked child; under workqueue, two threads in `prange` loops abort the process.
TBB has neither fault.
"""

import contextlib
import ctypes
import functools
import multiprocessing
import sys
from collections.abc import Iterator

_TBB_LIBRARY = {"win32": "tbb12.dll", "darwin": "libtbb.12.dylib"}.get(sys.platform, "libtbb.so.12")
_LEAST_TBB = 12060  # The interface of 2021.6. Numba warns of an older one.

_hosted = True


@contextlib.contextmanager
def without_host() -> Iterator[None]:
    """Say that the process runs only fastex, so that any layer will do."""
    global _hosted
    before, _hosted = _hosted, False
    try:
        yield
    finally:
        _hosted = before


def is_usable() -> bool:
    """Whether kernels may run on the runtime, which is started if so."""
    return _layer(_hosted) in (("tbb",) if _hosted else ("tbb", "omp", "workqueue"))


@functools.cache
def _layer(hosted: bool) -> str | None:
    """The layer that runs, after starting TBB if the host's settings lead to it, or with no host any."""
    import numba

    with contextlib.suppress(ValueError):
        return numba.threading_layer()
    chosen = str(numba.config.THREADING_LAYER).lower()
    first = numba.config.THREADING_LAYER_PRIORITY[0] if chosen == "default" else chosen
    started = _start("tbb") if first in ("tbb", "safe", "threadsafe", "forksafe") and _load_tbb() else None
    return started if started or hosted else _start(chosen)


def _load_tbb() -> bool:
    """Numba asks the system for the library by name, which finds a wheel's only once it is loaded."""
    from importlib import metadata

    with contextlib.suppress(metadata.PackageNotFoundError, OSError):
        for file in metadata.files("tbb") or ():
            if file.name == _TBB_LIBRARY:
                ctypes.CDLL(str(file.locate()))
    try:
        return ctypes.CDLL(_TBB_LIBRARY).TBB_runtime_interface_version() >= _LEAST_TBB
    except (OSError, AttributeError):
        return False


def _start(layer: str) -> str | None:
    """Start this layer and no other, leaving the settings as they were."""
    import numba

    start_method = multiprocessing.get_start_method(allow_none=True)  # Starting fixes it.
    chosen, numba.config.THREADING_LAYER = numba.config.THREADING_LAYER, layer
    try:
        numba.get_num_threads()
        return numba.threading_layer()
    except ValueError:  # This build of Numba lacks the layer.
        return None
    finally:
        numba.config.THREADING_LAYER = chosen
        multiprocessing.set_start_method(start_method, force=True)
