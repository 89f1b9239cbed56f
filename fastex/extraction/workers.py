"""Run a task over a source's pieces: in place, on threads, in processes, or on a Dask cluster."""

import concurrent.futures as futures
import contextlib
import functools
import itertools
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterator
from typing import Any, TypeVar

import numpy as np

from fastex.errors import import_extra
from fastex.reading.source import Piece, Source
from fastex.running import thread_count

Result = TypeVar("Result")
Task = Callable[[Piece, int | None], Result]

_STACK_PIECE_PIXELS, _FILE_PIECE_PIXELS, _LEAST_PIECE_PIXELS = 2**23, 2**21, 2**20
_MOST_FILES = 256
_PIXELS_IN_WORK = 2**28  # beyond this, threads share an image rather than take one each
# A process takes most of a second to start. Large images need none, since they decode without the GIL.
_WORTH_PROCESSES_SECONDS, _WORTH_PROCESSES_FILES, _LARGE_FILE_PIXELS = 1.5, 20_000, 2**20


def run_pieces(
    task: Task[Result],
    source: Source,
    wanted: np.ndarray | None,
    most_items: int,
    threads: int | None,
    client: Any,
) -> Generator[Result, None, None]:
    """Yield the task's results as they come, with few pieces in hand at once."""
    count = source.count if wanted is None else len(wanted)
    cores = thread_count(threads) if client is None else max(1, sum(client.nthreads().values()))
    size = (
        min(_MOST_FILES, _FILE_PIECE_PIXELS // source.pixels)
        if source.decodes
        else _STACK_PIECE_PIXELS // source.pixels
    )
    if count is not None and cores > 1:  # several pieces for each core, so that all finish together
        size = min(size, max(count // (4 * cores), _LEAST_PIECE_PIXELS // source.pixels))
    size = max(1, min(size, most_items))
    pieces = source.pieces(wanted, size, client is not None)
    lanes = min(
        cores, max(2, _PIXELS_IN_WORK // source.pixels), cores if count is None else -(-count // size)
    )
    if client is not None:
        yield from _on_cluster(task, pieces, client, 2 * cores)
    elif lanes <= 1:
        yield from (task(piece, threads) for piece in pieces)
    else:
        may_spawn = (
            source.decodes
            and source.pixels < _LARGE_FILE_PIXELS
            and not multiprocessing.current_process().daemon
        )
        yield from _locally(task, pieces, lanes, -(-cores // lanes), (count or 0) if may_spawn else 0)


def _locally(
    task: Task[Result], pieces: Iterator[Piece], lanes: int, threads: int, files: int
) -> Iterator[Result]:
    """Work on threads. If `files` will take long, start processes, and hand over as they get ready."""
    pool, helpers = futures.ThreadPoolExecutor(lanes), _Helpers(lanes - 1)
    local: dict[futures.Future, Piece] = {}
    remote: dict[futures.Future, Piece] = {}
    pace = _Pace(files)
    try:
        while True:
            ready = helpers.ready()
            # One more piece waits its turn, unless that would wake a thread that a process replaces.
            room = lanes - ready if ready else lanes + 1
            for piece in itertools.islice(pieces, max(0, room - len(local))):
                local[pool.submit(task, piece, threads)] = piece
            for piece in itertools.islice(pieces, max(0, 2 * ready - len(remote))):
                remote[helpers.submit(task, piece)] = piece
            if not local and not remote:
                return
            if local and not helpers.warming and pace.needs_processes():
                helpers.start(task, next(iter(local.values())))
            for future in futures.wait([*local, *remote], return_when=futures.FIRST_COMPLETED).done:
                if future in remote and future.exception():  # a process died; a fault of ours will show again
                    piece, helpers.broken = remote.pop(future), True
                    local[pool.submit(task, piece, threads)] = piece
                    continue
                pace.count(len((local if future in local else remote).pop(future).items))
                yield future.result()
    finally:
        helpers.stop()
        pool.shutdown(cancel_futures=True)


class _Pace:
    """Estimates the time left, from after the first piece, which pays for loading the kernels."""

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


class _Helpers:
    """Worker processes. joblib's do not import the user's script, and inherit no open file or lock."""

    def __init__(self, count: int) -> None:
        self.count, self.broken = count, False
        self.warming: list[futures.Future] = []

    def start(self, task: Task, piece: Piece) -> None:
        from joblib.externals import loky

        self.lifeline = multiprocessing.Pipe(duplex=False)
        self.pool = loky.ProcessPoolExecutor(
            self.count, initializer=_follow_parent, initargs=self.lifeline[:1]
        )
        with _interrupts_ignored():  # which the processes inherit: Ctrl-C is for the parent to handle
            self.warming = [self.submit(task, piece) for _ in range(self.count)]

    def ready(self) -> int:
        return 0 if self.broken else sum(future.done() and not future.exception() for future in self.warming)

    def submit(self, task: Task, piece: Piece) -> futures.Future:
        try:
            return self.pool.submit(task, piece, 1)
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


def _on_cluster(task: Task[Result], pieces: Iterator[Piece], client: Any, in_flight: int) -> Iterator[Result]:
    dask, distributed = import_extra("dask", "dask"), import_extra("distributed", "dask")
    call = dask.delayed(functools.partial(task), name="fastex", pure=False)
    running: set[Any] = set()
    try:
        while True:
            for piece in itertools.islice(pieces, in_flight - len(running)):
                running.add(client.compute(call(piece, 1)))
            if not running:
                return
            future = next(distributed.as_completed(running, loop=client.loop))
            running.remove(future)
            yield future.result()
    finally:
        if running:
            client.cancel(list(running))
