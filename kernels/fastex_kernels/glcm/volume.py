"""Co-occurrence measures of volumes. Only the way to the pairs differs from that for images."""

import numpy as np
from numba import int64

from fastex_kernels import glcm
from fastex_kernels.glcm.sums import report, sums_from_table
from fastex_kernels.glcm.table import Extent, count_pairs
from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, Record, layout
from fastex_kernels.loops.grids import GEOMETRY, Grid, distance_of, grid_kernel
from fastex_kernels.loops.pairs import Pairs
from fastex_kernels.loops.slabs import fill
from fastex_kernels.simd import bits_of, cast, load, minimum, store

_STEP = 16
_LOADED = 2**13  # Three planes of this size stay in the nearest cache, beside the table.

PLAN = layout(geometry=GEOMETRY, glcm=glcm.PLAN)
"""The geometry has 256 levels, so that the grid holds 1 + the greys that `count_pairs` expects."""


@helper
def _load_pairs(grid: Grid, start: int, stop: int, apart: int, planes: Record) -> Pairs:
    """The pairs whose first voxel lies from `start` to `stop`, less most of those that are not valid."""
    size = 0
    for at in range(start, stop, _STEP):
        first, second = load(grid.levels, at, _STEP), load(grid.levels, at + apart, _STEP)
        valid = minimum(first, second) != 0
        store(planes.first, size, cast(first - 1, np.uint8))
        store(planes.second, size, cast(second - 1, np.uint8))
        store(planes.valid, size, cast(valid, np.uint8))
        size += _STEP * int64(bits_of(valid) != 0)
    fill(planes.valid, size, 1, 0)
    return Pairs(planes.first[:], planes.second[:], planes.valid[:], size)


@inlined
def _fits(grid: Grid, geometry: Record, step: int) -> bool:
    """The zeros after a row or slice are no more than its own length, so a longer step would pass them."""
    fits = True
    for axis in range(3):
        fits &= abs(geometry.steps[step, axis]) < grid.shape[axis]
    return fits


@helper
def _describe(grid: Grid, plan: Record, work: Record, spare: Array, zeros: Array, out: Array) -> None:
    request, table = plan.glcm.request, work.table[:]
    for matrix in range(request.offset_count // request.merged):
        extent = Extent(0, 256, 0)
        for step in range(matrix * request.merged, (matrix + 1) * request.merged):
            apart = distance_of(grid, plan.geometry, step)
            stop = grid.stop - apart if _fits(grid, plan.geometry, step) else 0
            for start in range(grid.start, stop, _LOADED):
                pairs = _load_pairs(grid, start, min(start + _LOADED, stop), apart, work.planes)
                extent = count_pairs(pairs, request.levels, table, work.queue, extent)
        sums_from_table(table, extent, plan.glcm, work)
        report(matrix, request, work.pool, out)


KERNEL = grid_kernel(PLAN, glcm.WORK, _describe)
