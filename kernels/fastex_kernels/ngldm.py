"""Neighbouring grey-level dependence. An item is a voxel; its size is 1 + its neighbours of that level."""

import numpy as np

from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, Record, layout
from fastex_kernels.loops.grids import Grid, distance_of, grid_kernel, levels_from
from fastex_kernels.loops.places import PLACES, SPAN, WORD, list_places
from fastex_kernels.loops.tallies import MEASURES, PLAN, add_items, new_tally, report
from fastex_kernels.simd import Vector, bits_of, repeat, store, where

WORK = layout(measures=MEASURES, sizes=(np.uint8, SPAN), places=PLACES)


@inlined
def _sizes_at(grid: Grid, at: int, geometry: Record) -> Vector:
    levels, sizes = levels_from(grid, at), repeat(1, np.uint8, WORD)
    for step in range(geometry.step_count):
        apart = distance_of(grid, geometry, step)
        sizes = where(levels_from(grid, at - apart) == levels, sizes + 1, sizes)
        sizes = where(levels_from(grid, at + apart) == levels, sizes + 1, sizes)
    return sizes


@helper
def _describe(grid: Grid, plan: Record, work: Record, spare: Array, zeros: Array, out: Array) -> None:
    tally = new_tally(grid, plan, zeros)
    for span in range(grid.start, grid.stop, SPAN):
        listed = 0
        for place in range(0, min(SPAN, grid.stop - span), WORD):
            inside = bits_of(levels_from(grid, span + place) != 0)
            if inside:
                store(work.sizes, place, _sizes_at(grid, span + place, plan.geometry))
                listed = list_places(inside, place, work.places[:], listed)
        add_items(tally, grid.levels[span:], work.sizes[:], work.places[:listed])
    report(tally, grid, plan, work.measures, out)


KERNEL = grid_kernel(PLAN, WORK, _describe)
