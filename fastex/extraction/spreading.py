"""Run a task over a source's parcels: in place, on threads and processes, or on a Dask cluster."""

import contextlib
import functools
import itertools
import queue
import time
from collections.abc import Callable, Generator, Iterator
from concurrent import futures
from typing import Any, TypeVar

import numpy as np

from fastex.engine.threads import thread_count
from fastex.errors import import_extra
from fastex.extraction.processes import Processes
from fastex.inputs.sources.source import Parcel, Source

Result = TypeVar("Result")
Task = Callable[[Parcel, int | None], Result]

_STACK_PARCEL_PIXELS, _FILE_PARCEL_PIXELS, _LEAST_PARCEL_PIXELS = 2**23, 2**21, 2**20
_MOST_FILES = 256
_PIXELS_IN_WORK = 2**28  # Beyond this, threads share an image rather than take one each.
# Decoders and kernels free the GIL, but each plane holds it for up to 0.1 ms. So this many hold it for
# about as long as a process takes to start.
_PLANES_PER_PROCESS = 10_000
_LEAST_CLUSTER = 16  # Parcels are cut for so many threads, since a cluster may yet grow.
_RECOUNT_SECONDS = 0.25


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
    cores = thread_count(threads) if client is None else max(_LEAST_CLUSTER, _threads_of(client))
    size = max(1, min(_parcel_size(source, count, cores), most_items))
    parcels = source.parcels(wanted, size, client is not None)
    lanes = min(
        cores, max(2, _PIXELS_IN_WORK // source.pixels), cores if count is None else -(-count // size)
    )
    if client is not None:
        yield from _on_cluster(task, parcels, client)
    elif lanes <= 1:
        yield from (task(parcel, threads) for parcel in parcels)
    else:
        planes = (count or 0) * source.planes if source.decodes else 0
        processes = min(lanes - 1, planes // _PLANES_PER_PROCESS)
        yield from _in_lanes(task, _with_threads(parcels, count, cores, lanes), lanes, processes)


def _parcel_size(source: Source, count: int | None, cores: int) -> int:
    size = _STACK_PARCEL_PIXELS // source.pixels
    if source.decodes:
        size = min(_MOST_FILES, _FILE_PARCEL_PIXELS // source.pixels)
    if count is None or cores == 1:
        return size
    # Several parcels for each core, so that all finish together.
    return min(size, max(count // (4 * cores), _LEAST_PARCEL_PIXELS // source.pixels))


def _with_threads(
    parcels: Iterator[Parcel], count: int | None, cores: int, lanes: int
) -> Iterator[tuple[Parcel, int]]:
    """Give each parcel its lane's share of the cores, and the last one all, as the other lanes run dry."""
    items = 0
    for parcel in parcels:
        items += len(parcel.items)
        yield parcel, cores if items == count else -(-cores // lanes)


def _in_lanes(
    task: Task[Result], calls: Iterator[tuple[Parcel, int]], lanes: int, processes: int
) -> Iterator[Result]:
    """Each lane is a thread, which reads and computes a parcel or waits for a process to do so."""
    running: set[futures.Future] = set()
    with contextlib.closing(Processes(task)) as call:
        pool = futures.ThreadPoolExecutor(lanes)
        try:
            if processes:
                first = next(calls)
                call.start(processes, *first)
                running.add(pool.submit(call, *first))
            while True:
                room = lanes + 1 + processes - len(running)  # The spare ones keep a lane from waiting.
                running |= {pool.submit(call, *arguments) for arguments in itertools.islice(calls, room)}
                if not running:
                    return
                done, running = futures.wait(running, return_when=futures.FIRST_COMPLETED)
                while done:
                    yield done.pop().result()
        finally:
            call.kill()
            pool.shutdown(cancel_futures=True)


def _threads_of(client: Any) -> int:
    return sum(client.nthreads().values())


def _on_cluster(task: Task[Result], parcels: Iterator[Parcel], client: Any) -> Iterator[Result]:
    """Keep two parcels in flight for each thread that the cluster has now, or two that wait for the first."""
    call = import_extra("dask", "dask").delayed(functools.partial(task), name="fastex", pure=False)
    running: set[Any] = set()
    finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
    in_flight, recount = 0, 0.0
    try:
        while True:
            if time.monotonic() >= recount:
                in_flight, recount = 2 * max(1, _threads_of(client)), time.monotonic() + _RECOUNT_SECONDS
            for parcel in itertools.islice(parcels, max(0, in_flight - len(running))):
                running.add(future := client.compute(call(parcel, 1)))
                future.add_done_callback(finished.put)
            if not running:
                return
            try:
                future = finished.get(timeout=_RECOUNT_SECONDS)
            except queue.Empty:
                continue
            result = future.result()  # A failed one must be cancelled too, or the cluster keeps its error.
            running.remove(future)
            yield result
    finally:
        if running:
            client.cancel(list(running))
