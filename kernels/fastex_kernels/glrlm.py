"""Grey-level run lengths. An item is a longest run of one level along a direction; its size is its length.

The length of the run up to a place is 1, plus that of the place a step before if it has the same level.
Only runs of two or more are counted one by one: the voxels that they leave are the runs of one.
"""

import numpy as np
from numba import int64, uint64

from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, Record, layout
from fastex_kernels.loops.grids import Grid, distance_of, grid_kernel, levels_from
from fastex_kernels.loops.places import PLACES, SPAN, WORD, list_places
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
from fastex_kernels.simd import (
    Vector,
    bit_length,
    bits_of,
    cast,
    load,
    lowest_bit,
    minimum,
    repeat,
    store,
    where,
)

WORK = layout(measures=MEASURES, histogram=(np.uint32, MAX_PITCH), places=PLACES)


@helper
def _count_levels(grid: Grid, histogram: Array) -> None:
    for at in range(grid.start, grid.stop, WORD):
        bits = bits_of(levels_from(grid, at) != 0)
        while bits:
            histogram[uint64(grid.levels[uint64(at + lowest_bit(bits))])] += np.uint32(1)
            bits &= bits - 1


@inlined
def _lengths_at(grid: Grid, at: int, apart: int, steps: int, linked: Vector, earlier: Vector) -> Vector:
    """The length of the run up to each place of a word. `earlier` has those of the places `steps` back.

    `linked` is a place's level while its run goes on backwards, and then 0.
    """
    near = repeat(1, np.uint16, WORD)
    for step in range(2, steps + 1):
        if not bits_of(linked != 0):
            break
        near += minimum(linked, 1)
        linked = where(levels_from(grid, at - step * apart) == linked, linked, 0)
    return cast(near, np.uint32) + where(linked != 0, earlier, 0)


@helper
def _add_longer_runs(grid: Grid, apart: int, lengths: Array, places: Array, tally: Tally) -> None:
    """`lengths` is a ring of the latest spans. Its first word is repeated after its end."""
    # A short step stays within the word whose lengths are being found, so look back far enough to leave it.
    steps = divide_up(WORD, apart)
    ring = 1 << bit_length(min(max(steps * apart + WORD, SPAN), grid.stop - grid.start) - 1)
    for span in range(grid.start, grid.stop, SPAN):
        listed, in_ring = 0, (span - grid.start) & (ring - 1)
        for place in range(0, min(SPAN, grid.stop - span), WORD):
            at, to = span + place, in_ring + place
            levels = levels_from(grid, at)
            if not bits_of(levels != 0):
                continue
            linked = where(levels_from(grid, at - apart) == levels, levels, 0)
            earlier = load(lengths, (to - steps * apart) & (ring - 1), WORD)
            length = _lengths_at(grid, at, apart, steps, linked, earlier)
            store(lengths, to, length)
            if to == 0:
                store(lengths, ring, length)
            ends = (linked != 0) & (levels_from(grid, at + apart) != levels)
            listed = list_places(bits_of(ends), place, places, listed)
        add_items(tally, grid.levels[span:], lengths[in_ring:], places[:listed])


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
            _add_longer_runs(grid, distance_of(grid, plan.geometry, step), spare, work.places[:], tally)
        _add_single_runs(histogram, plan.merged, tally)
        measure(tally, grid.voxels * plan.merged, plan, work.measures)
        for index in range(MEASURE_COUNT):
            out[group // plan.pooled * MEASURE_COUNT + index] += work.measures.values[index]
    for index in range(len(out)):
        out[index] /= plan.pooled
    for at in range(0, tally.pitch, STEP):
        store(histogram, at, repeat(0, np.uint32, STEP))


KERNEL = grid_kernel(PLAN, WORK, _describe, spare=2)
