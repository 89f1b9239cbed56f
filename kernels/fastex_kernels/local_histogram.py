"""The modulus and phase of the grey histogram of each whole window.

    modulus = Σ (256 − j²/256)·ln r_j over r_j > 0, where r_j counts grey j − 1
    phase = 2π/256·(the least j with the greatest r_j)

The row is the mean of each over the windows.
"""

import math

import numpy as np
from numba import int64

from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import CACHE_LINE, Array, Record, layout
from fastex_kernels.loops.counting import COPIES, add_real, real
from fastex_kernels.loops.driver import kernel
from fastex_kernels.loops.slabs import Image, centres, divide_up, is_masked
from fastex_kernels.simd import (
    FOLDED,
    LANES,
    cast,
    greatest,
    lane_numbers,
    load,
    log2,
    maximum,
    partial_sum,
    prefetch,
    repeat,
    store,
    total,
)

_WINDOWS, _FULLEST, _MODULUS, TOTALS = 0, 1, 2, 4
_PITCH = 256 + 16

PLAN = layout(totals=np.int64, window=np.int64)
WORK = layout(counts=(np.uint32, (COPIES, _PITCH)))


@inlined
def _all_inside(image: Image, start: int, side: int) -> bool:
    inside = 0
    for row in range(side):
        line = image.mask[start + row * image.width :]
        for column in range(side):
            inside += line[column]
    return inside == side * side


@inlined
def _count(image: Image, start: int, side: int, counts: Array) -> None:
    for row in range(side):
        line = image.pixels[start + row * image.width :]
        prefetch(line, 2 * CACHE_LINE)
        for group in range(side // COPIES):
            for copy in range(COPIES):
                counts[copy, line[np.uint64(group * COPIES + copy)]] += np.uint32(1)
        for column in range(side & -COPIES, side):
            counts[0, line[np.uint64(column)]] += np.uint32(1)


@inlined
def _drain(counts: Array) -> tuple[float, int]:
    """Empty the histogram. Returns its modulus over ln 2, and its fullest bin, counted from 1."""
    modulus, best = repeat(0, np.float64, FOLDED), repeat(0, np.uint32, LANES)
    for at in range(0, 256, LANES):
        merged = repeat(0, np.uint32, LANES)
        for copy in range(COPIES):
            merged += load(counts, copy * _PITCH + at, LANES)
            store(counts, copy * _PITCH + at, repeat(0, np.uint32, LANES))
        greys = lane_numbers(np.uint32, LANES) + at
        best = maximum(best, (merged << 8) + (255 - greys))  # The lowest grey wins a tie.
        bins = cast(greys + 1, np.float32)
        modulus += partial_sum(
            (256 - bins * bins * (1 / 256)) * log2(cast(cast(maximum(merged, 1), np.int32), np.float32))
        )
    return total(modulus), 256 - (int64(greatest(best)) & 255)


@helper
def _accumulate(stage: int, image: Image, piece: int, plan: Record, work: Record, totals: Array) -> None:
    area, side, moduli = centres(image, piece, 0), plan.window, 0.0  # The windows that start in the piece.
    windows = phases = 0
    for top in range(
        divide_up(area.top, side) * side, min(area.top + area.height, image.height - side + 1), side
    ):
        for left in range(
            divide_up(area.left, side) * side, min(area.left + area.width, image.width - side + 1), side
        ):
            if is_masked(image) and not _all_inside(image, top * image.width + left, side):
                continue
            _count(image, top * image.width + left, side, work.counts)
            modulus, fullest = _drain(work.counts)
            moduli += modulus
            windows, phases = windows + 1, phases + fullest
    totals[_WINDOWS] += windows
    totals[_FULLEST] += phases
    add_real(totals, _MODULUS, moduli)


@helper
def _finish(image: Image, plan: Record, work: Record, totals: Array, out: Array) -> None:
    out[0] = math.log(2) * real(totals, _MODULUS) / totals[_WINDOWS]
    out[1] = 2 * math.pi / 256 * totals[_FULLEST] / totals[_WINDOWS]


KERNEL = kernel(PLAN, WORK, _accumulate, _finish)
