"""Grey-level distance zones. An item is a zone; its size is its least city-block distance to the outside."""

import numpy as np
from numba import int64, uint64

from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, Record
from fastex_kernels.loops.grids import WORD, Grid, grid_kernel, levels_from
from fastex_kernels.loops.tallies import new_tally, report
from fastex_kernels.loops.zones import PLAN, WORK, add_zones, find_zones
from fastex_kernels.simd import bits_of, repeat, store, where

_FAR = 2**30


@inlined
def _sweep(grid: Grid, first: int, sign: int, plane: int, distances: Array) -> None:
    """Lower each distance to 1 more than that of the neighbours that this sweep has already passed."""
    latest = 0
    for word in range((grid.stop - grid.start) // WORD):
        at = first + sign * word * WORD
        if not bits_of(levels_from(grid, at) != 0):
            latest = 0
            continue
        place = at if sign > 0 else at + WORD - 1
        for _ in range(WORD):
            passed = min(distances[uint64(place - sign * grid.row)], distances[uint64(place - sign * plane)])
            latest = min(latest + 1, min(int64(passed) + 1, int64(distances[uint64(place)])))
            distances[uint64(place)] = latest
            place += sign


@helper
def _find_distances(grid: Grid, is_volume: bool, distances: Array) -> None:
    for at in range(0, grid.start + grid.stop, WORD):
        store(distances, at, where(levels_from(grid, at) != 0, repeat(_FAR, np.uint32, WORD), 0))
    plane = grid.plane if is_volume else grid.row
    _sweep(grid, grid.start, 1, plane, distances)
    _sweep(grid, grid.stop - WORD, -1, plane, distances)


@helper
def _describe(grid: Grid, plan: Record, work: Record, spare: Array, zeros: Array, out: Array) -> None:
    tally, parents, distances = new_tally(grid, plan, zeros), spare, spare[grid.stop :]
    find_zones(grid, plan, work, parents)
    _find_distances(grid, plan.geometry.reach[0] > 0, distances)
    add_zones(grid, parents, distances, True, tally)
    report(tally, grid, plan, work.measures, out)


KERNEL = grid_kernel(PLAN, WORK, _describe, spare=2)
