"""Grey-level size zones. An item is a zone; its size is the number of its voxels."""

import numpy as np

from fastex_kernels.jit.helpers import helper
from fastex_kernels.jit.records import Array, Record
from fastex_kernels.loops.grids import Grid, grid_kernel
from fastex_kernels.loops.places import WORD
from fastex_kernels.loops.tallies import new_tally, report
from fastex_kernels.loops.zones import PLAN, WORK, add_zones, find_zones
from fastex_kernels.simd import repeat, store


@helper
def _describe(grid: Grid, plan: Record, work: Record, spare: Array, zeros: Array, out: Array) -> None:
    tally, parents, sizes = new_tally(grid, plan, zeros), spare, spare[grid.stop :]
    find_zones(grid, plan, work, parents)
    for at in range(grid.start, grid.stop, WORD):
        store(sizes, at, repeat(1, np.uint32, WORD))
    add_zones(grid, parents, sizes, False, work.places[:], tally)
    report(tally, grid, plan, work.measures, out)


KERNEL = grid_kernel(PLAN, WORK, _describe, spare=2)
