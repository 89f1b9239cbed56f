"""Running a descriptor's kernel over a batch: whole images side by side, a large one in pieces."""

import threading
from typing import Any

import numpy as np

from fastex.engine.batch import Batch
from fastex.engine.threads import dispatch, slot_count
from fastex_kernels.jit.compiling import Worker
from fastex_kernels.jit.records import zeroed
from fastex_kernels.loops.driver import FINISH, HEIGHT, WHOLE_IMAGES, WIDTH, Kernel, merge_totals
from fastex_kernels.loops.slabs import piece_count
from fastex_kernels.simd import SLACK

SPLIT_PIXELS = 2**19
"""A larger image is shared among the threads."""

_per_thread = threading.local()


def workspace(owner: object, slots: int, size: int) -> np.ndarray:
    """This thread's scratch rows for `owner`, zeroed when first made and kept between calls."""
    kept: dict[Any, np.ndarray] = _per_thread.__dict__
    rows = kept.get(owner)
    if rows is None or len(rows) < slots or rows.shape[1] < size:
        rows = kept[owner] = zeroed(slots, size)
    return rows


def scratch(owner: object, slots: int, size: int, most_kept: int = 2**24) -> np.ndarray:
    """A `workspace` whose size follows the image. Fresh pages are slow, so it is kept, but not if huge."""
    return workspace(owner, slots, size) if size <= most_kept else zeroed(slots, size)


def totals_size(plan: np.ndarray) -> int:
    """The totals that a plan needs, with slack, in whole cache lines."""
    return (int(plan[:8].view(np.int64)[0]) + SLACK) & -8


def compute(
    kernel: Kernel, plan: np.ndarray, totals: int, columns: int, batch: Batch, threads: int | None
) -> np.ndarray:
    """One row of features for each image."""
    frames, pixels = batch.frames, len(batch.pixels)
    out = np.empty((len(frames), columns))
    first = 0
    if pixels > SPLIT_PIXELS:
        for index in np.flatnonzero(frames[:, HEIGHT] * frames[:, WIDTH] > SPLIT_PIXELS).tolist():
            _whole_images(kernel, plan, totals, batch, frames[first:index], out[first:index], threads)
            _in_pieces(
                kernel, plan, totals, batch, frames[index : index + 1], out[index : index + 1], threads
            )
            first = index + 1
    if first:
        _whole_images(kernel, plan, totals, batch, frames[first:], out[first:], threads)
    else:  # Slicing would add to the cost of every small call.
        _whole_images(kernel, plan, totals, batch, frames, out, threads)
    return out


def _scratch(kernel: Kernel, totals: int, slots: int) -> tuple[np.ndarray, np.ndarray]:
    return workspace(kernel.worker, slots, kernel.work.itemsize), workspace(None, slots, 8 * totals).view(
        np.int64
    )


def _whole_images(
    kernel: Kernel,
    plan: np.ndarray,
    totals: int,
    batch: Batch,
    frames: np.ndarray,
    out: np.ndarray,
    threads: int | None,
) -> None:
    if count := len(frames):
        cost = len(batch.pixels) * count // len(batch.frames) + 512 * count
        slots = slot_count(threads, count, cost)
        arguments = batch.pixels, batch.masks, frames, plan, *_scratch(kernel, totals, slots), out
        dispatch(kernel.worker, count, cost, slots, arguments, WHOLE_IMAGES)


def _in_pieces(
    kernel: Kernel,
    plan: np.ndarray,
    totals: int,
    batch: Batch,
    frame: np.ndarray,
    out: np.ndarray,
    threads: int | None,
) -> None:
    height, width = frame[0, [HEIGHT, WIDTH]].tolist()
    pieces = piece_count(height, width)
    slots = slot_count(threads, pieces, height * width)
    sums = zeroed(slots, 8 * totals).view(np.int64)
    merged = np.zeros(totals, np.int64)
    arguments = (
        batch.pixels,
        batch.masks,
        frame,
        plan,
        workspace(kernel.worker, slots, kernel.work.itemsize),
        sums,
        out,
    )
    for stage in range(kernel.stages):
        dispatch(kernel.worker, pieces, height * width, slots, arguments, stage)
        if slots > 1:
            cost = slots * totals
            dispatch(merge_totals, totals, cost, slot_count(slots, totals, cost), (sums, merged))
    dispatch(kernel.worker, 1, 0, 1, arguments, FINISH)


def draw(
    worker: Worker, work: np.dtype, plan: np.ndarray, border: int, image: np.ndarray, threads: int | None
) -> np.ndarray:
    """The code of each centre of a contiguous image."""
    height, width = image.shape
    out = np.empty((height - 2 * border, width - 2 * border), np.uint32)
    pieces = piece_count(height, width)
    slots = slot_count(threads, pieces, image.size)
    dispatch(worker, pieces, image.size, slots, (image, plan, workspace(worker, slots, work.itemsize), out))
    return out
