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
from fastex_kernels.loops.grids import Grid, distance_of, levels_from
from fastex_kernels.loops.places import PLACES, SPAN, WORD, list_places
from fastex_kernels.loops.tallies import MEASURES, Tally, add_items
from fastex_kernels.simd import Vector, bits_of, lane_numbers, load, lowest_bit, repeat, store, where

_MOST = 13  # Earlier neighbours. A pattern has a bit for each, set if it has the place's own level.
PLAN = layout(
    **{name: tallies.PLAN[name] for name in tallies.PLAN.names or ()},
    joins=(np.uint16, 2**_MOST),
)
WORK = layout(measures=MEASURES, distances=(np.int64, _MOST), patterns=(np.uint16, SPAN), places=PLACES)


def plan_joins(steps: Array) -> tuple[Array, Array]:
    """The steps back to the earlier neighbours, and the neighbours that each pattern must be joined with.

    A pattern's first neighbour is the parent. Neighbours that touch were joined when the later of them
    had its turn, so one of each further group is enough.
    """
    steps = np.array([max(tuple(step), tuple(-step)) for step in steps])
    touching = np.abs(steps[:, None] - steps).max(axis=2) <= 1
    order = np.argsort(-touching.sum(axis=1), kind="stable")
    steps, touching = steps[order], touching[order][:, order]
    patterns = np.arange(2 ** len(steps))
    around = np.zeros(1, np.int64)  # For each pattern, all that touches it.
    for touched in touching @ (1 << np.arange(len(steps))):
        around = np.concatenate([around, around | touched])
    firsts, left = np.zeros_like(patterns), patterns
    while left.any():
        group: Array = left & -left
        firsts |= group
        for _ in steps:
            group = around[group] & left
        left = left ^ group
    return steps, firsts & (firsts - 1)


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


@inlined
def _take_parents(grid: Grid, at: int, distances: Array, parents: Array) -> Vector:
    """Give each place of a word its first parent, and return their patterns."""
    levels, places = levels_from(grid, at), lane_numbers(np.uint32, WORD) + at
    found, patterns = places, repeat(0, np.uint16, WORD)
    for step in range(len(distances) - 1, -1, -1):
        apart = distances[uint64(step)]
        alike = (levels != 0) & (levels_from(grid, at - apart) == levels)
        # The neighbour's own parent, if it has one by now, keeps the trees flat.
        found = where(alike, load(parents, at - apart, WORD) if apart >= WORD else places - apart, found)
        patterns = where(alike, patterns | 1 << step, patterns)
    store(parents, at, found)
    return patterns


@helper
def find_zones(grid: Grid, plan: Record, work: Record, parents: Array) -> None:
    """Fill in the parent of each place inside. A zone's first place is its own parent."""
    distances, places = work.distances[: plan.geometry.step_count], work.places[:]
    for step in range(len(distances)):
        distances[step] = distance_of(grid, plan.geometry, step)
    for span in range(grid.start, grid.stop, SPAN):
        listed = 0
        for place in range(0, min(SPAN, grid.stop - span), WORD):
            if bits_of(levels_from(grid, span + place) != 0):
                patterns = _take_parents(grid, span + place, distances, parents)
                store(work.patterns, place, patterns)
                # The first neighbour touches all the others.
                several = (patterns & 1 == 0) & (patterns & patterns - 1 != 0)
                listed = list_places(bits_of(several), place, places, listed)
        kept = 0
        for index in range(listed):
            places[uint64(kept)] = place = places[uint64(index)]
            kept += plan.joins[work.patterns[uint64(place)]] != 0
        for place in places[:kept]:
            others = int64(plan.joins[work.patterns[place]])
            while others:
                _join(parents, span + place, span + place - distances[uint64(lowest_bit(others))])
                others &= others - 1


@inlined
def _list_roots(grid: Grid, span: int, parents: Array, wanted: bool, places: Array) -> int:
    """List the places of a span that are their own parents, or if those are not `wanted`, the others."""
    listed = 0
    for at in range(span, min(span + SPAN, grid.stop), WORD):
        inside = bits_of(levels_from(grid, at) != 0)
        if inside:
            roots = bits_of(load(parents, at, WORD) == lane_numbers(np.uint32, WORD) + at)
            listed = list_places(inside & (roots if wanted else ~roots), at - span, places, listed)
    return listed


@inlined
def add_zones(grid: Grid, parents: Array, values: Array, least: bool, places: Array, tally: Tally) -> None:
    """Count each zone, with the sum of its places' `values` as its size, or with the least of them."""
    # Backwards, so that a place has gathered its children before it is passed on.
    for span in range(grid.start + (grid.stop - 1 - grid.start) // SPAN * SPAN, grid.start - 1, -SPAN):
        for index in range(_list_roots(grid, span, parents, False, places) - 1, -1, -1):
            at = uint64(span + places[uint64(index)])
            value, parent = values[at], uint64(parents[at])
            values[parent] = min(values[parent], value) if least else values[parent] + value
        roots = _list_roots(grid, span, parents, True, places)
        add_items(tally, grid.levels[span:], values[span:], places[:roots])
