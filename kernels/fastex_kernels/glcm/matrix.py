"""Plain co-occurrence matrices, for callers who want the counts themselves."""

import numpy as np
from numba import boolean, int64

from fastex_kernels.jit.compiling import reads, worker, writes
from fastex_kernels.jit.helpers import inlined
from fastex_kernels.jit.records import Array, Record, layout, unpack
from fastex_kernels.loops.counting import COUNTER, QUEUE, count, empty_queue, flush, increment
from fastex_kernels.loops.driver import BATCH, claim_range, image_at
from fastex_kernels.loops.pairs import PAIR_PLANES, Pairs, levels_at, load_pairs
from fastex_kernels.loops.slabs import piece_count
from fastex_kernels.simd import LANES, SLACK, Vector, cast, load, where

_SMALL_SIDE = 64
WORK = layout(planes=PAIR_PLANES, queue=QUEUE, counter=COUNTER, counts=(np.int64, _SMALL_SIDE**2 + SLACK))


@inlined
def _levels(pairs: Pairs, at: int, levels: int) -> tuple[Vector, Vector, Vector]:
    first, second = levels_at(pairs.first, at, levels), levels_at(pairs.second, at, levels)
    return cast(first, np.uint32), cast(second, np.uint32), load(pairs.valid, at, LANES) != 0


@inlined
def _add_crowded(pairs: Pairs, levels: int, side: int, step: int, work: Record, out: Array) -> None:
    """Many pairs in few cells would stall on one another, so they go through a counter."""
    for at in range(0, pairs.size, LANES):
        row, column, valid = _levels(pairs, at, levels)
        count(work.counter, row * side + column, valid, side * side)
    flush(work.counter, side * side, work.counts[:])
    for cell in range(side * side):
        out[cell * step] += work.counts[cell]
        work.counts[cell] = 0


@inlined
def _add_directly(
    pairs: Pairs, levels: int, side: int, step: int, twice: bool, queue: Record, out: Array
) -> None:
    for at in range(0, pairs.size, LANES):
        row, column, valid = _levels(pairs, at, levels)
        for _ in range(1 + twice):
            increment(out, where(valid, row * side + column, side * side) * step, queue)
            row, column = column, row
    empty_queue(out, queue)


@inlined
def _add_transpose(side: int, step: int, out: Array) -> None:
    for row in range(side):
        for column in range(row + 1):
            below, above = out[(row * side + column) * step :], out[(column * side + row) * step :]
            for at in range(step):
                below[at] = above[at] = below[at] + above[at]


@worker(
    writes(np.int64),
    *BATCH,
    reads(np.int64, 2),
    int64,
    int64,
    boolean,
    writes(np.uint8, 2),
    writes(np.uint32, 2),
)
def count_matrices(
    slot: int,
    cursor: Array,
    pixels: Array,
    masks: Array,
    frames: Array,
    offsets: Array,
    levels: int,
    side: int,
    symmetric: bool,
    works: Array,
    out: Array,
) -> None:
    """Count the pairs of each image at each offset; if `symmetric`, in both orders.

    A row of `out` holds (side, side, offsets), then a cell per offset for the pairs that do not count.
    """
    work, step = unpack(works[slot], WORK), len(offsets)
    first, stop = claim_range(cursor)
    while first < stop:
        for index in range(first, stop):
            image = image_at(pixels, masks, frames, index)
            dense = image.height * image.width > side * side  # Then visiting every cell costs little.
            for piece in range(piece_count(image.height, image.width)):
                for offset in range(step):
                    pairs = load_pairs(image, piece, offsets[offset, 0], offsets[offset, 1], work.planes)
                    if dense and side <= _SMALL_SIDE:
                        _add_crowded(pairs, levels, side, step, work, out[index, offset:])
                    else:
                        _add_directly(
                            pairs,
                            levels,
                            side,
                            step,
                            symmetric and not dense,
                            work.queue,
                            out[index, offset:],
                        )
            if symmetric and dense:
                _add_transpose(side, step, out[index])
        first, stop = claim_range(cursor)
