"""Run a task over a source's pieces: in place, on threads, in processes, or on a Dask cluster."""

import concurrent.futures as futures
import functools
import itertools
import multiprocessing
from collections.abc import Callable, Generator, Iterator
from typing import Any, TypeVar

import numpy as np

from fastex.errors import import_extra
from fastex.extraction.processes import Pace, Processes
from fastex.reading.source import Piece, Source
from fastex.running import thread_count

Result = TypeVar("Result")
Task = Callable[[Piece, int | None], Result]

_STACK_PIECE_PIXELS, _FILE_PIECE_PIXELS, _LEAST_PIECE_PIXELS = 2**23, 2**21, 2**20
_MOST_FILES = 256
_PIXELS_IN_WORK = 2**28  # beyond this, threads share an image rather than take one each
_LARGE_FILE_PIXELS = 2**20  # such files decode without the GIL, so they need no processes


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
    pool, processes = futures.ThreadPoolExecutor(lanes), Processes(lanes - 1)
    local: dict[futures.Future, Piece] = {}
    remote: dict[futures.Future, Piece] = {}
    pace = Pace(files)
    try:
        while True:
            ready = processes.ready()
            # One more piece waits its turn, unless that would wake a thread that a process replaces.
            room = lanes - ready if ready else lanes + 1
            for piece in itertools.islice(pieces, max(0, room - len(local))):
                local[pool.submit(task, piece, threads)] = piece
            for piece in itertools.islice(pieces, max(0, 2 * ready - len(remote))):
                remote[processes.submit(task, piece)] = piece
            if not local and not remote:
                return
            if local and not processes.warming and pace.needs_processes():
                processes.start(task, next(iter(local.values())))
            for future in futures.wait([*local, *remote], return_when=futures.FIRST_COMPLETED).done:
                if future in remote and future.exception():  # a process died; a fault of ours will show again
                    piece, processes.broken = remote.pop(future), True
                    local[pool.submit(task, piece, threads)] = piece
                    continue
                pace.count(len((local if future in local else remote).pop(future).items))
                yield future.result()
    finally:
        processes.stop()
        pool.shutdown(cancel_futures=True)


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
            result = future.result()  # A failed one must be cancelled too, or the cluster keeps its error.
            running.remove(future)
            yield result
    finally:
        if running:
            client.cancel(list(running))
