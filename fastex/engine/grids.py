"""Running a kernel that takes each image or volume whole, with scratch memory to suit the largest."""

from typing import Any

import numpy as np

from fastex.engine.batch import MAX_PIXELS, Batch
from fastex.engine.computing import scratch, workspace
from fastex.engine.threads import dispatch, slot_count
from fastex.errors import FastexError
from fastex_kernels.loops.driver import DEPTH, HEIGHT, MASKED, START, WIDTH
from fastex_kernels.loops.grids import MAX_PLACES, GridKernel, measure_grids
from fastex_kernels.loops.tallies import tally_layout

_COST = 8
"""About how many pixels of a plain kernel take as long as a voxel here."""


def geometry(levels: int, steps: np.ndarray) -> dict[str, Any]:
    """The fields of `GEOMETRY`, for steps of two or three axes."""
    steps = np.pad(steps, ((0, 0), (3 - steps.shape[1], 0)))
    return {"levels": levels, "reach": np.abs(steps).max(axis=0), "step_count": len(steps), "steps": steps}


def check_merged(batch: Batch, merged: int) -> None:
    """Refuse what would overflow the counts of a matrix that `merged` directions share."""
    most = MAX_PIXELS // merged
    for frame in batch.frames.tolist() if len(batch.pixels) > most else ():
        voxels = frame[DEPTH] * frame[HEIGHT] * frame[WIDTH]
        if frame[MASKED]:
            voxels = np.count_nonzero(batch.masks[frame[START] :][:voxels])
        if voxels > most:
            raise FastexError(
                f"pool='merged' over {merged} directions takes up to {most:,} pixels or voxels, "
                f"and this has {voxels:,}: use pool='mean'"
            )


def _rows_of(purpose: str, slots: int, count: int, dtype: type) -> np.ndarray:
    size = (count * np.dtype(dtype).itemsize + 63) & -64
    return scratch(purpose, slots, size).view(dtype)


def compute_grids(
    kernel: GridKernel,
    plan: np.ndarray,
    tally: tuple[int, int] | None,
    columns: int,
    batch: Batch,
    threads: int | None,
) -> np.ndarray:
    """One row of features for each frame. `tally` gives its levels and merged directions, if there is one."""
    frames, sizes = batch.frames, np.empty(3, np.int64)
    measure_grids.call(0, frames, plan, sizes)
    places, largest, voxels = sizes.tolist()
    if places > MAX_PLACES:
        raise FastexError(
            f"with its border this has {places:,} voxels; the limit is {MAX_PLACES:,}: cut it into tiles"
        )
    out, cost = np.empty((len(frames), columns)), _COST * voxels + 2048 * len(frames)
    slots = slot_count(threads, len(frames), cost)
    arguments = (
        *(batch.pixels, batch.masks, frames, plan),
        workspace(kernel.worker, slots, kernel.work.itemsize),
        _rows_of("grid", slots, places, np.uint16),
        _rows_of("spare", slots, kernel.spare * places, np.uint32),
        _rows_of("tally", slots, tally_layout(largest, *tally)[2] if tally else 0, np.uint32),
        out,
    )
    dispatch(kernel.worker, len(frames), cost, slots, arguments)
    return out
