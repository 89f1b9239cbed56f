"""The curvilinear integral: the mean length of a step along the grey surface, in four directions.

length = √(H/256·dcolumn² + W/256·drow² + dgrey²), in an image of H rows and W columns
"""

import numpy as np

from fastex_kernels.jit.helpers import helper
from fastex_kernels.jit.records import Array, Record, layout
from fastex_kernels.loops.counting import add_real, real
from fastex_kernels.loops.driver import kernel
from fastex_kernels.loops.pairs import PAIR_PLANES, STEPS, load_pairs
from fastex_kernels.loops.slabs import Image, Stretch, count_valid
from fastex_kernels.simd import (
    FOLDED,
    LANES,
    cast,
    load,
    maximum,
    minimum,
    multiply_add,
    partial_sum,
    repeat,
    square_root,
    total,
    where,
)

TOTALS = 3 * len(STEPS)  # For each direction, its pairs and the real sum of their lengths.

PLAN = layout(totals=np.int64)
WORK = layout(planes=PAIR_PLANES)


@helper
def _accumulate(stage: int, image: Image, piece: int, plan: Record, work: Record, totals: Array) -> None:
    for direction, (down, across) in enumerate(STEPS):
        pairs = load_pairs(image, piece, down, across, work.planes)
        ground = (image.height * across * across + image.width * down * down) / 256
        lengths = repeat(0, np.float64, FOLDED)
        for at in range(0, pairs.size, LANES):
            first, second = load(pairs.first, at, LANES), load(pairs.second, at, LANES)
            rise = cast(maximum(first, second) - minimum(first, second), np.float32)
            lengths += partial_sum(
                where(load(pairs.valid, at, LANES) != 0, square_root(multiply_add(rise, rise, ground)), 0)
            )
        totals[3 * direction] += count_valid(pairs.valid, Stretch(0, pairs.size, 0))
        add_real(totals, 3 * direction + 1, total(lengths))


@helper
def _finish(image: Image, plan: Record, work: Record, totals: Array, out: Array) -> None:
    for direction in range(len(out)):
        out[direction] = real(totals, 3 * direction + 1) / totals[3 * direction]


KERNEL = kernel(PLAN, WORK, _accumulate, _finish)
