"""Grey-level run lengths. An item is a longest run of one level along a direction; its size is its length.

The length of the run up to a place is 1, plus that of the place a step before if it has the same level.
Only runs of two or more are counted one by one: the voxels that they leave are the runs of one.
"""

import numpy as np
from numba import int64, uint64

from fastex_kernels.jit.helpers import helper
from fastex_kernels.jit.records import Array, Record, layout
from fastex_kernels.loops.grids import WORD, Grid, distance_of, grid_kernel, levels_from
from fastex_kernels.loops.slabs import divide_up
from fastex_kernels.loops.tallies import (
    MAX_PITCH,
    MEASURE_COUNT,
    MEASURES,
    PLAN,
    STEP,
    Tally,
    add_items,
    measure,
    new_tally,
    row_start,
)
from fastex_kernels.simd import bit_length, bits_of, cast, load, lowest_bit, repeat, store, where

WORK = layout(measures=MEASURES, histogram=(np.uint32, MAX_PITCH))


@helper
def _count_levels(grid: Grid, histogram: Array) -> None:
    for at in range(grid.start, grid.stop, WORD):
        bits = bits_of(levels_from(grid, at) != 0)
        while bits:
            histogram[uint64(grid.levels[uint64(at + lowest_bit(bits))])] += np.uint32(1)
            bits &= bits - 1


@helper
def _add_longer_runs(grid: Grid, apart: int, lengths: Array, tally: Tally) -> None:
    """`lengths` is a ring of the latest places. Its first word is repeated after its end."""
    # A short step stays within this word, whose lengths are not known yet, so look that many steps back.
    steps = divide_up(WORD, apart)
    ring = 1 << bit_length(steps * apart + WORD)
    for at in range(grid.start, grid.stop, WORD):
        levels = levels_from(grid, at)
        unbroken = levels != 0
        if not bits_of(unbroken):
            continue
        unbroken &= levels_from(grid, at - apart) == levels
        ends = bits_of(unbroken & (levels_from(grid, at + apart) != levels))
        near = repeat(1, np.uint8, WORD)
        for step in range(2, steps + 1):
            if not bits_of(unbroken):
                break
            near = where(unbroken, near + 1, near)
            unbroken &= levels_from(grid, at - step * apart) == levels
        earlier = load(lengths, (at - steps * apart) & (ring - 1), WORD)
        length, place = cast(near, np.uint32) + where(unbroken, earlier, 0), at & (ring - 1)
        store(lengths, place, length)
        if place == 0:
            store(lengths, ring, length)
        add_items(tally, grid, at, ends, lengths, place)


@helper
def _add_single_runs(histogram: Array, directions: int, tally: Tally) -> None:
    longer = int64(tally.sizes[0])
    start = row_start(tally, 1)
    for at in range(0, tally.pitch, STEP):
        left = load(histogram, at, STEP) * directions
        for row in range(1, longer + 1):
            left -= load(tally.counts, row * tally.pitch + at, STEP) * tally.sizes[row]
        store(tally.counts, start + at, left)


@helper
def _describe(grid: Grid, plan: Record, work: Record, spare: Array, zeros: Array, out: Array) -> None:
    tally, histogram = new_tally(grid, plan, zeros), work.histogram[:]
    _count_levels(grid, histogram)
    for index in range(len(out)):
        out[index] = 0
    for group in range(plan.geometry.step_count // plan.merged):
        for step in range(group * plan.merged, (group + 1) * plan.merged):
            _add_longer_runs(grid, distance_of(grid, plan.geometry, step), spare, tally)
        _add_single_runs(histogram, plan.merged, tally)
        measure(tally, grid.voxels * plan.merged, plan, work.measures)
        for index in range(MEASURE_COUNT):
            out[group // plan.pooled * MEASURE_COUNT + index] += work.measures.values[index]
    for index in range(len(out)):
        out[index] /= plan.pooled
    for at in range(0, tally.pitch, STEP):
        store(histogram, at, repeat(0, np.uint32, STEP))


KERNEL = grid_kernel(PLAN, WORK, _describe, spare=2)
