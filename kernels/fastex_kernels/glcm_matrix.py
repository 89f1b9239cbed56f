"""Plain co-occurrence matrices, for callers who want the counts themselves."""

import numpy as np
from numba import boolean, int64

from fastex_kernels.blocks import piece_count
from fastex_kernels.compiling import reads, worker, writes
from fastex_kernels.counting import QUEUE, increment, settle
from fastex_kernels.driver import BATCH, claim_range, image_at
from fastex_kernels.pairs import PAIR_PLANES, levels_at, load_pairs
from fastex_kernels.records import Array, layout, unpack
from fastex_kernels.simd import LANES, cast, load, where

WORK = layout(planes=PAIR_PLANES, queue=QUEUE)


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
    work = unpack(works[slot], WORK)
    first, stop = claim_range(cursor)
    while first < stop:
        for index in range(first, stop):
            image = image_at(pixels, masks, frames, index)
            for piece in range(piece_count(image.height, image.width)):
                for offset in range(len(offsets)):
                    pairs = load_pairs(image, piece, offsets[offset, 0], offsets[offset, 1], work.planes)
                    for at in range(0, pairs.size, LANES):
                        row = cast(levels_at(pairs.first, at, levels), np.uint32)
                        column = cast(levels_at(pairs.second, at, levels), np.uint32)
                        valid = load(pairs.valid, at, LANES) != 0
                        for _ in range(1 + symmetric):
                            cell = where(valid, row * side + column, side * side)
                            increment(out[index], cell * len(offsets) + offset, work.queue)
                            row, column = column, row
            settle(out[index], work.queue)
        first, stop = claim_range(cursor)
