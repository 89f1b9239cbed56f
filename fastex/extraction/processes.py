"""Worker processes for small files, and when they are worth starting."""

import concurrent.futures as futures
import contextlib
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from fastex.inputs.sources.source import Parcel

# A process takes most of a second to start.
_WORTH_PROCESSES_SECONDS, _WORTH_PROCESSES_FILES = 1.5, 20_000


class Pace:
    """Estimates the time left, from after the first parcel, which pays for loading the kernels."""

    def __init__(self, files: int) -> None:
        self.left, self.timed, self.since = files, 0, 0.0

    def count(self, items: int) -> None:
        self.left -= items
        self.timed += items if self.since else 0
        self.since = self.since or time.perf_counter()

    def needs_processes(self) -> bool:
        elapsed = time.perf_counter() - self.since
        slow = (
            self.timed > 0 and elapsed > 0.15 and self.left * elapsed / self.timed > _WORTH_PROCESSES_SECONDS
        )
        return slow or self.left >= _WORTH_PROCESSES_FILES


class Processes:
    """Worker processes. joblib's do not import the user's script, and inherit no open file or lock."""

    def __init__(self, count: int) -> None:
        self.count, self.broken = count, False
        self.warming: list[futures.Future] = []

    def start(self, task: Callable[..., Any], parcel: Parcel) -> None:
        from joblib.externals import loky

        self.lifeline = multiprocessing.Pipe(duplex=False)
        self.pool = loky.ProcessPoolExecutor(
            self.count, initializer=_follow_parent, initargs=self.lifeline[:1]
        )
        with _interrupts_ignored():  # which the processes inherit: Ctrl-C is for the parent to handle
            self.warming = [self.submit(task, parcel) for _ in range(self.count)]

    def ready(self) -> int:
        return 0 if self.broken else sum(future.done() and not future.exception() for future in self.warming)

    def submit(self, task: Callable[..., Any], parcel: Parcel) -> futures.Future:
        try:
            return self.pool.submit(task, parcel, 1)
        except (RuntimeError, OSError) as error:
            refused: futures.Future = futures.Future()
            refused.set_exception(error)
            return refused

    def stop(self) -> None:
        if self.warming:
            self.pool.shutdown(kill_workers=True)
            for end in self.lifeline:
                end.close()


@contextlib.contextmanager
def _interrupts_ignored() -> Iterator[None]:
    handler = (
        signal.getsignal(signal.SIGINT) if threading.current_thread() is threading.main_thread() else None
    )
    if handler is not None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        if handler is not None:
            signal.signal(signal.SIGINT, handler)


def _follow_parent(lifeline: Any) -> None:
    """End this process when the parent's end of the pipe closes, as it does however the parent dies."""

    def wait() -> None:
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
