"""Grey-level distance zones. An item is a zone; its size is its least city-block distance to the outside."""

import numpy as np

from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, Record
from fastex_kernels.loops.grids import Grid, grid_kernel, levels_from
from fastex_kernels.loops.places import WORD
from fastex_kernels.loops.tallies import new_tally, report
from fastex_kernels.loops.zones import PLAN, WORK, add_zones, find_zones
from fastex_kernels.simd import bits_of, lane_numbers, load, lowest_bit, maximum, minimum, repeat, store

_STEP = 16


@helper
def _along_rows(grid: Grid, distances: Array) -> None:
    """The distance of each place to the nearest zero of its row."""
    before = first = 0  # Whether the place before a word is inside, and where the latest such line began.
    for at in range(0, grid.start + grid.stop, WORD):
        store(distances, at, repeat(0, np.int32, WORD))
        inside = bits_of(levels_from(grid, at) != 0)
        edges, before = inside ^ (inside << 1 | before), inside >> WORD - 1 & 1
        while edges:
            bit = lowest_bit(edges)
            edges &= edges - 1
            if inside >> bit & 1:
                first = at + bit
                continue
            length = at + bit - first
            for passed in range(0, length, _STEP):
                place = lane_numbers(np.int32, _STEP) + passed
                store(distances, first + passed, maximum(minimum(place + 1, length - place), 0))


@inlined
def _lower(distances: Array, at: int, row: int, plane: int) -> None:
    beside = minimum(load(distances, at + row, _STEP), load(distances, at + plane, _STEP))
    store(distances, at, minimum(load(distances, at, _STEP), beside + 1))


@helper
def _find_distances(grid: Grid, is_volume: bool, distances: Array) -> None:
    """A shortest path may go along its row, then on through rows and slices, then back: a pass for each."""
    _along_rows(grid, distances)
    plane = grid.plane if is_volume else grid.row
    step = min(grid.row, _STEP)  # Lanes more than a row ahead are only bounds, and get another turn.
    for at in range(grid.start, grid.stop, step):
        _lower(distances, at, -grid.row, -plane)
    for at in range(grid.stop - _STEP, grid.start - _STEP, -step):
        _lower(distances, at, grid.row, plane)


@helper
def _describe(grid: Grid, plan: Record, work: Record, spare: Array, zeros: Array, out: Array) -> None:
    tally, parents, distances = new_tally(grid, plan, zeros), spare, spare[grid.stop :]
    find_zones(grid, plan, work, parents)
    _find_distances(grid, plan.geometry.reach[0] > 0, distances.view(np.int32))
    add_zones(grid, parents, distances, True, work.places[:], tally)
    report(tally, grid, plan, work.measures, out)


KERNEL = grid_kernel(PLAN, WORK, _describe, spare=2)
