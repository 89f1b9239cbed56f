"""The loop that every descriptor shares: images, then stages, then pieces.

A descriptor supplies two functions:

- `accumulate(stage, image, piece, plan, work, totals)` adds one piece to int64 `totals`. A later
  stage may read what earlier ones gathered, such as the image's mean.
- `finish(image, plan, work, totals, out)` turns the totals into a row of features.

Pieces depend only on the image's shape and totals are integers, so no result depends on which
thread took which piece.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastex_kernels.jit.compiling import Worker, reads, worker, writes
from fastex_kernels.jit.helpers import helper, inlined, named
from fastex_kernels.jit.records import Array, Record, claim, unpack
from fastex_kernels.loops.slabs import Image, piece_count

# The columns of `frames`, which place images in a buffer. A volume is DEPTH slices, one after another.
START, HEIGHT, WIDTH, MASKED, DEPTH = range(5)
NEXT, STOP, STEP, TASK = range(4)  # The entries of `cursor`, from which slots claim images or pieces.
WHOLE_IMAGES, FINISH = -1, -2  # Tasks. Any other is a stage, over the pieces of the first frame.

BATCH = (reads(np.uint8), reads(np.uint8), reads(np.int64, 2))
"""The types of pixels, masks and frames."""

_ARGUMENTS = (writes(np.int64), *BATCH, reads(np.uint8), writes(np.uint8, 2), writes(np.int64, 2))


class Kernel(NamedTuple):
    worker: Worker
    stages: int
    plan: np.dtype  # Its field `totals` says how many totals are used.
    work: np.dtype  # Zeroed once. Counters in it are zero again after each image.


@helper
def image_at(pixels: Array, masks: Array, frames: Array, index: int) -> Image:
    start = frames[index, START]
    mask = masks[start:] if frames[index, MASKED] else masks[:0]
    return Image(pixels[start:], mask, frames[index, HEIGHT], frames[index, WIDTH])


@inlined
def claim_range(cursor: Array) -> tuple[int, int]:
    """The next items that no other slot has taken; an empty range when none are left."""
    first = claim(cursor, cursor[STEP])
    return first, min(first + cursor[STEP], cursor[STOP])


def kernel(
    plan_type: np.dtype,
    work_type: np.dtype,
    accumulate: Callable[..., None],
    finish: Callable[..., None],
    stages: int = 1,
    whole: Callable[..., None] | None = None,
) -> Kernel:
    """Assemble a descriptor's kernel. `whole`, shaped like `finish`, is a shortcut for an unsplit image."""
    name = accumulate.__module__.rpartition(".")[2]

    def stage_by_stage(image: Image, plan: Record, work: Record, totals: Array, out: Array) -> None:
        for at in range(plan.totals):
            totals[at] = 0
        for stage in range(stages):
            for piece in range(piece_count(image.height, image.width)):
                accumulate(stage, image, piece, plan, work, totals)
        finish(image, plan, work, totals, out)

    describe_image = whole or inlined(named(stage_by_stage, f"{name}_whole"))

    def work_on(
        slot: int,
        cursor: Array,
        pixels: Array,
        masks: Array,
        frames: Array,
        plan_bytes: Array,
        works: Array,
        totals: Array,
        out: Array,
    ) -> None:
        plan, work, task = unpack(plan_bytes, plan_type), unpack(works[slot], work_type), cursor[TASK]
        first, stop = claim_range(cursor)
        while first < stop:
            for index in range(first, stop):
                image = image_at(pixels, masks, frames, index if task == WHOLE_IMAGES else 0)
                if task == WHOLE_IMAGES:
                    describe_image(image, plan, work, totals[slot], out[index])
                elif task == FINISH:
                    finish(image, plan, work, totals[slot], out[0])
                else:
                    accumulate(task, image, index, plan, work, totals[slot])
            first, stop = claim_range(cursor)

    runner = Worker(named(work_on, name), *_ARGUMENTS, writes(np.float64, 2))
    return Kernel(runner, stages, plan_type, work_type)


@worker(writes(np.int64), writes(np.int64, 2), writes(np.int64))
def merge_totals(slot: int, cursor: Array, totals: Array, merged: Array) -> None:
    """Add what each slot has gathered since the last merge to `merged`, and give all slots the result."""
    first, stop = claim_range(cursor)
    while first < stop:
        sums, before = totals[0, first:stop], merged[first:stop]
        for other in range(1, len(totals)):
            more = totals[other, first:stop]
            for at in range(len(sums)):
                sums[at] += more[at] - before[at]
        for other in range(len(totals)):
            copy = totals[other, first:stop] if other else before
            for at in range(len(sums)):
                copy[at] = sums[at]
        first, stop = claim_range(cursor)
