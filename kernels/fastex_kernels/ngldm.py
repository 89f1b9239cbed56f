"""Neighbouring grey-level dependence. An item is a voxel; its size is 1 + its neighbours of that level."""

import numpy as np

from fastex_kernels.jit.helpers import helper
from fastex_kernels.jit.records import Array, Record, layout
from fastex_kernels.loops.grids import WORD, Grid, distance_of, grid_kernel, levels_from
from fastex_kernels.loops.tallies import MEASURES, PLAN, add_items, new_tally, report
from fastex_kernels.simd import bits_of, repeat, store, where

WORK = layout(measures=MEASURES, sizes=(np.uint8, WORD))


@helper
def _describe(grid: Grid, plan: Record, work: Record, spare: Array, zeros: Array, out: Array) -> None:
    tally = new_tally(grid, plan, zeros)
    for at in range(grid.start, grid.stop, WORD):
        levels = levels_from(grid, at)
        inside = bits_of(levels != 0)
        if not inside:
            continue
        sizes = repeat(1, np.uint8, WORD)
        for step in range(plan.geometry.step_count):
            apart = distance_of(grid, plan.geometry, step)
            sizes = where(levels_from(grid, at - apart) == levels, sizes + 1, sizes)
            sizes = where(levels_from(grid, at + apart) == levels, sizes + 1, sizes)
        store(work.sizes, 0, sizes)
        add_items(tally, grid, at, inside, work.sizes[:], 0)
    report(tally, grid, plan, work.measures, out)


KERNEL = grid_kernel(PLAN, WORK, _describe)
