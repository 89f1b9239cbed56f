"""Separable filtering in float32, down strips that stay in the first cache.

Rows are filtered first, because their unaligned loads are then shared by several filters.
"""

import numpy as np

from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array
from fastex_kernels.loops.counting import mean_and_variance
from fastex_kernels.loops.slabs import MAX_BORDER, PIECE, PLANE, Area, Stretch
from fastex_kernels.simd import LANES, Vector, cast, lane_numbers, load, multiply_add, repeat, store

STRIP = 64 if LANES == 64 else 16
"""The width of a strip: four sums of it, and their terms, fit the registers."""

MAX_REACH = MAX_BORDER // 2
TAPS = (MAX_REACH + 1, 4)
"""For each distance from the middle, the weights of three even filters and an odd one."""

CENTRED = (np.float32, PLANE)
ROW = 4 * STRIP
FILTERED_ROWS = (np.float32, (PIECE + 2 * MAX_REACH) * ROW)


@helper
def remove_mean(grey: Array, area: Area, totals: Array, centred: Array) -> None:
    """Convert a slab, less the mean that `add_moments` found."""
    whole, fraction, _ = mean_and_variance(totals)
    for at in range(0, area.height * area.width, LANES):
        store(centred, at, cast(cast(load(grey, at, LANES), np.int32) - whole, np.float32) - fraction)


@inlined
def filter_at(
    plane: Array, at: int, step: int, taps: Array, reach: int
) -> tuple[Vector, Vector, Vector, Vector]:
    """The four filters of `taps` along `step`. Those that the caller ignores are compiled away."""
    middle = load(plane, at, STRIP)
    first, second, third = middle * taps[0, 0], middle * taps[0, 1], middle * taps[0, 2]
    odd = repeat(0, np.float32, STRIP)
    for distance in range(1, reach + 1):
        after, before = load(plane, at + distance * step, STRIP), load(plane, at - distance * step, STRIP)
        first = multiply_add(after + before, taps[distance, 0], first)
        second = multiply_add(after + before, taps[distance, 1], second)
        third = multiply_add(after + before, taps[distance, 2], third)
        odd = multiply_add(after - before, taps[distance, 3], odd)
    return first, second, third, odd


@inlined
def valid_in_strip(valid: Array, stretch: Stretch, area: Area, row: int, left: int) -> Vector:
    """Which lanes of a strip's row are centres that count."""
    within = lane_numbers(np.uint8, STRIP) < min(area.width - left, STRIP)
    return within & (load(valid, stretch.start + row * stretch.pitch + left, STRIP) != 0)
