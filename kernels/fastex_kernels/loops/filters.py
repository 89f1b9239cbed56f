"""Separable filtering in float32, down strips that stay in the first cache.

A strip is one register wide, and a vector holds a tile: four of its rows. Rows are filtered first,
because their unaligned loads are then shared by several filters.
"""

import numpy as np

from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array
from fastex_kernels.loops.counting import mean_and_variance
from fastex_kernels.loops.slabs import MAX_BORDER, PIECE, Area, Stretch
from fastex_kernels.simd import (
    LANES,
    SLACK,
    Vector,
    cast,
    lane_numbers,
    load,
    load_rows,
    multiply_add,
    repeat,
    shift_down,
    shift_up,
    store,
    where,
)

TILE_ROWS = 4
STRIP = LANES // TILE_ROWS

MAX_REACH = MAX_BORDER // 2
TAPS = (MAX_REACH + 1, 4)
"""For each distance from the middle, the weights of three even filters and an odd one."""
ODD = 3

_PITCH = PIECE + 2 * MAX_REACH + 16  # Fixed, so that offsets are constants; an odd number of cache lines.
_MOST_ROWS = PIECE + 2 * MAX_REACH + TILE_ROWS
CENTRED = (np.float32, _MOST_ROWS * _PITCH + SLACK)
FILTERED_ROWS = (np.float32, (4, _MOST_ROWS * STRIP))
"""A strip after each of the four filters along its rows."""

ROWS_ACROSS = 4 if LANES == 64 else 2
"""The rows that `filter_across` takes at once: their four sums fit the registers."""


@helper
def remove_mean(grey: Array, area: Area, totals: Array, centred: Array) -> None:
    """Convert a slab, less the mean that `add_moments` found."""
    whole, fraction, _ = mean_and_variance(totals)
    for row in range(area.height):
        for column in range(0, area.width, STRIP):
            greys = cast(load(grey, row * area.width + column, STRIP), np.int32)
            store(centred, row * _PITCH + column, cast(greys - whole, np.float32) - fraction)


@inlined
def _rows_at(centred: Array, at: int) -> Vector:
    return load_rows(centred, at, _PITCH, ROWS_ACROSS, STRIP)


@inlined
def filter_across(
    centred: Array, row: int, column: int, taps: Array, reach: int
) -> tuple[Vector, Vector, Vector, Vector]:
    """The four filters of `taps` along some rows. Those that the caller ignores are compiled away."""
    at = row * _PITCH + column
    middle = _rows_at(centred, at)
    first, second, third, odd = middle * taps[0, 0], middle * taps[0, 1], middle * taps[0, 2], middle * 0
    for distance in range(1, reach + 1):
        after, before = _rows_at(centred, at + distance), _rows_at(centred, at - distance)
        first = multiply_add(after + before, taps[distance, 0], first)
        second = multiply_add(after + before, taps[distance, 1], second)
        third = multiply_add(after + before, taps[distance, 2], third)
        odd = multiply_add(after - before, taps[distance, 3], odd)
    return first, second, third, odd


@inlined
def filter_down(strip: Array, row: int, taps: Array, which: int, reach: int) -> Vector:
    """One filter of `taps` along the columns of a tile. A tile one row further on takes only one load."""
    after = before = load(strip, row * STRIP, LANES)
    sums = repeat(0, np.float32, LANES) if which == ODD else after * taps[0, which]
    for distance in range(1, reach + 1):
        after = shift_down(after, load(strip, (row + distance + TILE_ROWS - 1) * STRIP, STRIP))
        before = shift_up(before, load(strip, (row - distance) * STRIP, STRIP))
        sums = multiply_add(after - before if which == ODD else after + before, taps[distance, which], sums)
    return sums


@inlined
def mark_strip(valid: Array, stretch: Stretch, area: Area, left: int, marks: Array) -> None:
    """Copy a strip of `valid` to int32 `marks`, with zeros up to whole tiles."""
    within = lane_numbers(np.int32, STRIP) < area.width - left
    for row in range(area.height):
        flags = load(valid, stretch.start + row * stretch.pitch + left, STRIP)
        store(marks, row * STRIP, where(within, cast(flags, np.int32), 0))
    store(marks, area.height * STRIP, repeat(0, np.int32, LANES))
