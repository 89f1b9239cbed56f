"""Run a task over a source's parcels: in place, on threads, in processes, or on a Dask cluster."""

import concurrent.futures as futures
import functools
import itertools
import multiprocessing
from collections.abc import Callable, Generator, Iterator
from typing import Any, TypeVar

import numpy as np

from fastex.engine.threads import thread_count
from fastex.errors import import_extra
from fastex.extraction.processes import Pace, Processes
from fastex.inputs.sources.source import Parcel, Source

Result = TypeVar("Result")
Task = Callable[[Parcel, int | None], Result]

_STACK_PARCEL_PIXELS, _FILE_PARCEL_PIXELS, _LEAST_PARCEL_PIXELS = 2**23, 2**21, 2**20
_MOST_FILES = 256
_PIXELS_IN_WORK = 2**28  # beyond this, threads share an image rather than take one each
_LARGE_FILE_PIXELS = 2**20  # such files decode without the GIL, so they need no processes


def run_parcels(
    task: Task[Result],
    source: Source,
    wanted: np.ndarray | None,
    most_items: int,
    threads: int | None,
    client: Any,
) -> Generator[Result, None, None]:
    """Yield the task's results as they come, with few parcels in hand at once."""
    count = source.count if wanted is None else len(wanted)
    cores = thread_count(threads) if client is None else max(1, sum(client.nthreads().values()))
    size = (
        min(_MOST_FILES, _FILE_PARCEL_PIXELS // source.pixels)
        if source.decodes
        else _STACK_PARCEL_PIXELS // source.pixels
    )
    if count is not None and cores > 1:  # several parcels for each core, so that all finish together
        size = min(size, max(count // (4 * cores), _LEAST_PARCEL_PIXELS // source.pixels))
    size = max(1, min(size, most_items))
    parcels = source.parcels(wanted, size, client is not None)
    lanes = min(
        cores, max(2, _PIXELS_IN_WORK // source.pixels), cores if count is None else -(-count // size)
    )
    if client is not None:
        yield from _on_cluster(task, parcels, client, 2 * cores)
    elif lanes <= 1:
        yield from (task(parcel, threads) for parcel in parcels)
    else:
        may_spawn = (
            source.decodes
            and source.pixels < _LARGE_FILE_PIXELS
            and not multiprocessing.current_process().daemon
        )
        yield from _locally(task, parcels, lanes, -(-cores // lanes), (count or 0) if may_spawn else 0)


def _locally(
    task: Task[Result], parcels: Iterator[Parcel], lanes: int, threads: int, files: int
) -> Iterator[Result]:
    """Work on threads. If `files` will take long, start processes, and hand over as they get ready."""
    pool, processes = futures.ThreadPoolExecutor(lanes), Processes(lanes - 1)
    local: dict[futures.Future, Parcel] = {}
    remote: dict[futures.Future, Parcel] = {}
    pace = Pace(files)
    try:
        while True:
            ready = processes.ready()
            # One more parcel waits its turn, unless that would wake a thread that a process replaces.
            room = lanes - ready if ready else lanes + 1
            for parcel in itertools.islice(parcels, max(0, room - len(local))):
                local[pool.submit(task, parcel, threads)] = parcel
            for parcel in itertools.islice(parcels, max(0, 2 * ready - len(remote))):
                remote[processes.submit(task, parcel)] = parcel
            if not local and not remote:
                return
            if local and not processes.warming and pace.needs_processes():
                processes.start(task, next(iter(local.values())))
            for future in futures.wait([*local, *remote], return_when=futures.FIRST_COMPLETED).done:
                if future in remote and future.exception():  # a process died; a fault of ours will show again
                    parcel, processes.broken = remote.pop(future), True
                    local[pool.submit(task, parcel, threads)] = parcel
                    continue
                pace.count(len((local if future in local else remote).pop(future).items))
                yield future.result()
    finally:
        processes.stop()
        pool.shutdown(cancel_futures=True)


def _on_cluster(
    task: Task[Result], parcels: Iterator[Parcel], client: Any, in_flight: int
) -> Iterator[Result]:
    dask, distributed = import_extra("dask", "dask"), import_extra("distributed", "dask")
    call = dask.delayed(functools.partial(task), name="fastex", pure=False)
    running: set[Any] = set()
    try:
        while True:
            for parcel in itertools.islice(parcels, in_flight - len(running)):
                running.add(client.compute(call(parcel, 1)))
            if not running:
                return
            future = next(distributed.as_completed(running, loop=client.loop))
            result = future.result()  # A failed one must be cancelled too, or the cluster keeps its error.
            running.remove(future)
            yield result
    finally:
        if running:
            client.cancel(list(running))
