"""The one place that decides on which threads a kernel runs.

The main thread of an original process uses Numba's parallel runtime, if `runtime.py` finds that
safe. Everywhere else the same workers run on Python threads made for that call, without the GIL.
Other threads and child processes are usually part of a pool already, so by default they use one.
"""

import collections
import contextlib
import functools
import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from fastex.engine import runtime
from fastex.errors import FastexError

if TYPE_CHECKING:
    from fastex_kernels.jit.compiling import Worker

Item = TypeVar("Item")
Result = TypeVar("Result")

GRAIN = 2**17
"""The least number of pixels worth waking a thread for."""

SLICE = 2**24
"""The pixels per thread in one call, which is how long Ctrl-C may have to wait."""

_forked = False


def _note_fork() -> None:
    global _forked
    _forked = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


def _is_main() -> bool:
    original = not _forked and multiprocessing.parent_process() is None
    return original and threading.current_thread() is threading.main_thread()


@functools.cache
def _cores(affinity: int) -> int:
    """The cores that a container's quota leaves. Asking is slow, so it is done once for each affinity."""
    from joblib import cpu_count

    return cpu_count()


def thread_count(threads: int | None) -> int:
    """How many threads a call may use."""
    if threads is not None:
        if isinstance(threads, bool) or not isinstance(threads, Integral) or threads < 1:
            raise FastexError(
                f"threads must be a whole number from 1 up, or None for all cores, not {threads!r}"
            )
        return int(threads)
    if not _is_main():
        return 1
    cores = _cores(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0)
    for variable in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS"):
        limit = os.environ.get(variable, "").partition(",")[0].strip()
        if limit.isdecimal() and int(limit):
            return min(cores, int(limit))
    return cores


def slot_count(threads: int | None, items: int, pixels: int) -> int:
    """How many threads this much work can keep busy."""
    useful = min(items, pixels // GRAIN) or 1
    return 1 if useful == 1 and threads is None else min(useful, thread_count(threads))


def dispatch(
    worker: "Worker", items: int, pixels: int, slots: int, arguments: tuple[Any, ...], task: int = 0
) -> None:
    """Have `slots` threads share `items`, which together cost as much as `pixels`.

    The worker gets its slot, a cursor from which it claims items, and `arguments`.
    """
    if slots == 1 and pixels <= SLICE:
        worker.call(0, np.array((0, items, items, task)), *arguments)
        return
    per_call = max(slots, items * slots * SLICE // max(pixels, 1))
    step = max(1, min(items * GRAIN // max(pixels, 1), items // (8 * slots)))
    for first in range(0, items, per_call):
        cursor = np.array((first, min(first + per_call, items), step, task))
        _spread(worker, slots, (cursor, *arguments))


def _spread(worker: "Worker", slots: int, arguments: tuple[Any, ...]) -> None:
    if slots > 1 and _is_main() and runtime.is_usable():
        from fastex_kernels.jit.parallel import run_in_parallel

        run_in_parallel(worker, slots, arguments)
    else:
        compiled = worker.compiled()
        share_out(lambda slot: compiled(slot, *arguments), range(slots), slots)


def share_out(task: Callable[[Item], Result], items: Sequence[Item], slots: int) -> list[Result]:
    """`task` of each item, on this thread and others made for this call. It should release the GIL."""
    if slots == 1:
        return [task(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor

    # A future for each item would wake a waiting thread each time, to fight the others for the GIL.
    waiting, results = collections.deque(enumerate(items)), {}

    def work() -> None:
        try:
            while True:
                try:
                    place, item = waiting.popleft()
                except IndexError:
                    return
                results[place] = task(item)
        finally:
            waiting.clear()  # After an error or Ctrl-C, the others stop too.

    with ThreadPoolExecutor(slots - 1) as pool:
        others = [pool.submit(work) for _ in range(slots - 1)]
        work()
    for other in others:
        other.result()
    return [results[place] for place in range(len(items))]


@contextlib.contextmanager
def on_compile(callback: Callable[[], None]) -> Iterator[None]:
    """Call `callback` once if a kernel has to be compiled, rather than loaded from the cache."""
    from fastex_kernels import compile_listeners

    def tell_once() -> None:
        compile_listeners.remove(tell_once)
        callback()

    compile_listeners.append(tell_once)
    try:
        yield
    finally:
        with contextlib.suppress(ValueError):
            compile_listeners.remove(tell_once)
