"""Zones: the largest sets of one level that are joined through neighbours.

Each zone becomes a tree in which a place's parent lies before it. Most places simply take an earlier
neighbour of their level as parent. Trees need joining only where a place has two such neighbours that
do not touch each other.
"""

import numpy as np
from numba import int64, uint64

from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, Record, layout
from fastex_kernels.loops import tallies
from fastex_kernels.loops.grids import WORD, Grid, distance_of, levels_from
from fastex_kernels.loops.tallies import MEASURES, Tally, add_items
from fastex_kernels.simd import bit_length, bits_of, lane_numbers, load, lowest_bit, repeat, store, where

_MOST = 13
PLAN = layout(
    **{name: tallies.PLAN[name] for name in tallies.PLAN.names or ()},
    touching=(np.int64, (_MOST, _MOST)),  # All bits set where two earlier neighbours touch.
)
WORK = layout(measures=MEASURES, distances=(np.int64, _MOST), same=(np.int64, _MOST))


def neighbour_order(steps: Array) -> tuple[Array, Array]:
    """The steps, all one way, and `touching`. Those that touch most others come first: they spare most."""
    steps = np.array([max(tuple(step), tuple(-step)) for step in steps])
    touching = np.abs(steps[:, None] - steps).max(axis=2) <= 1
    order = np.argsort(-touching.sum(axis=1), kind="stable")
    return steps[order], -touching[order][:, order].astype(np.int64)


@inlined
def _join(parents: Array, first: int, second: int) -> None:
    """Rem's union: climb from both places, moving each place passed into the tree with the earlier root."""
    above_first, above_second = int64(parents[uint64(first)]), int64(parents[uint64(second)])
    while above_first != above_second:
        if above_first < above_second:
            first, second, above_first, above_second = second, first, above_second, above_first
        parents[uint64(first)] = above_second
        if above_first == first:
            return
        first, above_first = above_first, int64(parents[uint64(above_first)])


@helper
def find_zones(grid: Grid, plan: Record, work: Record, parents: Array) -> None:
    """Fill in the parent of each place inside. A zone's first place is its own parent."""
    count, distances, same = plan.geometry.step_count, work.distances, work.same
    for step in range(count):
        distances[step] = distance_of(grid, plan.geometry, step)
    for at in range(grid.start, grid.stop, WORD):
        levels = levels_from(grid, at)
        inside = levels != 0
        if not bits_of(inside):
            continue
        back = repeat(0, np.uint32, WORD)
        for step in range(count - 1, -1, -1):
            alike = inside & (levels_from(grid, at - distances[uint64(step)]) == levels)
            back = where(alike, distances[uint64(step)], back)
            same[uint64(step)] = bits_of(alike)
        store(parents, at, lane_numbers(np.uint32, WORD) + at - back)
        with_parent = same[0]
        for step in range(1, count):
            bits = same[step] & with_parent
            with_parent |= same[step]
            for other in range(step):
                bits &= ~(same[other] & plan.touching[step, other])
            while bits:
                place = at + lowest_bit(bits)
                bits &= bits - 1
                _join(parents, place, place - distances[step])


@inlined
def add_zones(grid: Grid, parents: Array, values: Array, least: bool, tally: Tally) -> None:
    """Count each zone, with the sum of its places' `values` as its size, or with the least of them."""
    for at in range(grid.stop - WORD, grid.start - 1, -WORD):
        inside = bits_of(levels_from(grid, at) != 0)
        if not inside:
            continue
        roots = inside & bits_of(load(parents, at, WORD) == lane_numbers(np.uint32, WORD) + at)
        bits = inside ^ roots
        while bits:  # Backwards, so that a place has gathered its children before it is passed on.
            bit = bit_length(bits) - 1
            bits ^= 1 << bit
            value, parent = values[uint64(at + bit)], uint64(parents[uint64(at + bit)])
            values[parent] = min(values[parent], value) if least else values[parent] + value
        add_items(tally, grid, at, roots, values, at)
