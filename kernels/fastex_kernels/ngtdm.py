"""Neighbourhood grey-tone differences.

Over the n voxels that have a neighbour, p(i) is the share of level i, and s(i) sums
|i − the mean of the voxel's neighbours|. With k neighbours whose levels add up to t, that is
|i·k − t| / k. The numerators are summed apart for each k, so they stay integers.
"""

import numpy as np
from numba import uint64

from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, Record, layout
from fastex_kernels.loops.grids import GEOMETRY, Grid, distance_of, grid_kernel, levels_from
from fastex_kernels.loops.places import WORD
from fastex_kernels.simd import absolute, bits_of, lowest_bit, minimum, repeat, store, view

_COLUMNS = 27
_ALL_COARSE = 1e6

PLAN = layout(geometry=GEOMETRY)
WORK = layout(
    neighbours=(np.uint16, WORD),
    numerators=(np.int16, WORD),
    table=(np.int64, (257, _COLUMNS)),  # For each level: its voxels, then the sum of numerators for each k.
    present=(np.float64, (3, 256)),  # Each level that occurs, its voxels, and its s.
)


@helper
def _gather(grid: Grid, geometry: Record, work: Record) -> None:
    for at in range(grid.start, grid.stop, WORD):
        levels = levels_from(grid, at)
        if not bits_of(levels != 0):
            continue
        neighbours = sums = repeat(0, np.uint16, WORD)
        for step in range(geometry.step_count):
            apart = distance_of(grid, geometry, step)
            before, after = levels_from(grid, at - apart), levels_from(grid, at + apart)
            sums += before + after
            neighbours += minimum(before, 1) + minimum(after, 1)
        store(work.neighbours, 0, neighbours)
        store(work.numerators, 0, absolute(view(levels * neighbours - sums, np.int16)))
        bits = bits_of((levels != 0) & (neighbours != 0))
        while bits:
            bit = lowest_bit(bits)
            bits &= bits - 1
            level = uint64(grid.levels[uint64(at + bit)])
            work.table[level, 0] += 1
            work.table[level, uint64(work.neighbours[uint64(bit)])] += work.numerators[uint64(bit)]


@inlined
def _list_present(geometry: Record, work: Record) -> int:
    """Empty the table into `present`, and return how many levels occur."""
    found = 0
    for level in range(1, geometry.levels + 1):
        if work.table[level, 0]:
            difference = 0.0
            for neighbours in range(1, 2 * geometry.step_count + 1):
                difference += work.table[level, neighbours] / neighbours
                work.table[level, neighbours] = 0
            work.present[0, found], work.present[1, found] = level, work.table[level, 0]
            work.present[2, found], work.table[level, 0] = difference, 0
            found += 1
    return found


@helper
def _describe(grid: Grid, plan: Record, work: Record, spare: Array, zeros: Array, out: Array) -> None:
    """With sums over the G levels present, or over their ordered pairs (a, b):

    coarseness = 1 / Σ p·s, contrast = Σ p(a)·p(b)·(a − b)² / (G(G − 1)) · Σ s / n,
    busyness = Σ p·s / Σ |a·p(a) − b·p(b)|, strength = Σ (p(a) + p(b))·(a − b)² / Σ s,
    and complexity = Σ |a − b|·(p(a)·s(a) + p(b)·s(b)) / (p(a) + p(b)) / n.
    """
    _gather(grid, plan.geometry, work)
    found = _list_present(plan.geometry, work)
    level, count, difference = work.present[0], work.present[1], work.present[2]
    # These sums use counts for shares, and take each pair once.
    voxels = differences = weighted = contrast = imbalance = complexity = strength = 0.0
    for a in range(found):
        voxels += count[a]
        differences += difference[a]
        weighted += count[a] * difference[a]
        for b in range(a):
            gap, both = level[a] - level[b], count[a] + count[b]
            contrast += count[a] * count[b] * gap * gap
            imbalance += abs(level[a] * count[a] - level[b] * count[b])
            complexity += gap * (count[a] * difference[a] + count[b] * difference[b]) / both
            strength += both * gap * gap
    out[0] = voxels / weighted if weighted else _ALL_COARSE
    out[1] = 2 * contrast * differences / (voxels**3 * found * (found - 1)) if found > 1 else 0.0
    out[2] = weighted / (2 * imbalance) if imbalance else 0.0
    out[3] = 2 * complexity / voxels
    out[4] = 2 * strength / (voxels * differences) if differences else 0.0
    for index in range(0 if found else len(out)):
        out[index] = np.nan


KERNEL = grid_kernel(PLAN, WORK, _describe)
