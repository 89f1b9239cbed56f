"""Sums over the pairs in each window, at a cost that the window's size does not change.

Each column keeps the sum of its pairs, which gains a row and loses one as the window moves down. A
running sum along the columns then gives the windows. Every term is a multiple of one power of two and
small enough for float64 to add without rounding, so nothing drifts and no order matters.
"""

import numpy as np

from fastex_kernels.glcm.measures import (
    DIFFERENCES,
    DIFFERENCES_2,
    ORIGIN,
    PAIRS,
    POWERS,
    SPAN,
)
from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array
from fastex_kernels.simd import (
    Vector,
    cast,
    lane,
    lane_numbers,
    load,
    look_up,
    maximum,
    repeat,
    store,
    where,
)

ROWS = POWERS + 4
"""The rows of `sums` before this one are sums over pairs."""

COLUMN_STEP = 16
"""The columns come in multiples of this."""

_STEP = 8
_ROUNDER = 1.5 * 2.0**52  # Adding this leaves no bits for a fraction.


@inlined
def _term(keys: Array, at: int, zero: int, power: int) -> Vector:
    """(key − zero)^power as int32, or 0 where there is no pair."""
    key = cast(load(keys, at, COLUMN_STEP), np.int32)
    base, term = key - zero, repeat(1, np.int32, COLUMN_STEP)
    for _ in range(power):
        term *= base
    return where(key > 0, term, 0)


@inlined
def _move_powers(keys: Array, entering: int, leaving: int, zero: int, power: int, columns: Array) -> None:
    exponent = 2 if power == 4 else power  # A fourth power is too large for int32.
    for at in range(0, len(columns), COLUMN_STEP):
        new, old = _term(keys, entering + at, zero, exponent), _term(keys, leaving + at, zero, exponent)
        change = cast(new - old, np.float64)
        if power == 4:
            change *= cast(new + old, np.float64)
        store(columns, at, load(columns, at, COLUMN_STEP) + change)


@helper
def move_down(
    row: int, keys: Array, entering: int, leaving: int, levels: int, weights: Array, columns: Array
) -> None:
    """Add to `columns` the terms of one row of `sums` for the keys at `entering`, less those at `leaving`.

    The terms are weights by key, powers of |i − j|, or powers of i + j − (levels − 1).
    """
    if row < DIFFERENCES:
        table, new, old = weights[row], keys[entering:], keys[leaving:]
        for at in range(len(columns)):
            columns[at] += table[new[at]] - table[old[at]]
        return
    # Each power is spelled out, so that it gets a loop of its own.
    zero = levels if row >= POWERS else 1
    if row == PAIRS:
        _move_powers(keys, entering, leaving, zero, 0, columns)
    elif row in (DIFFERENCES, POWERS):
        _move_powers(keys, entering, leaving, zero, 1, columns)
    elif row in (DIFFERENCES_2, POWERS + 1):
        _move_powers(keys, entering, leaving, zero, 2, columns)
    elif row == POWERS + 2:
        _move_powers(keys, entering, leaving, zero, 3, columns)
    else:
        _move_powers(keys, entering, leaving, zero, 4, columns)


@inlined
def _add_earlier(values: Vector, distance: int) -> Vector:
    source = lane_numbers(np.int32, _STEP) - distance
    return values + where(source >= 0, look_up(values, maximum(source, 0)), 0)


@helper
def sum_across(columns: Array, width: int, count: int, adding: bool, out: Array) -> None:
    """out[x] = Σ columns[x : x + width] for x < count, on top of what is there if `adding`."""
    first = 0.0
    for at in range(width):
        first += columns[at]
    carried = repeat(first, np.float64, _STEP)
    for at in range(0, count, _STEP):
        steps = load(columns, at + width, _STEP) - load(columns, at, _STEP)
        running = _add_earlier(_add_earlier(_add_earlier(steps, 1), 2), 4)
        windows = carried + (running - steps)
        store(out, at, windows + load(out, at, _STEP) if adding else windows)
        carried += lane(running, _STEP - 1)


@helper
def centre_powers(sums: Array, levels: int, count: int, higher: bool) -> None:
    """Move the powers' origin from levels − 1 to each window's own; the third and fourth only if `higher`."""
    for at in range(0, count, _STEP):
        pairs, first = load(sums, PAIRS * SPAN + at, _STEP), load(sums, POWERS * SPAN + at, _STEP)
        second = load(sums, (POWERS + 1) * SPAN + at, _STEP)
        shift = where(pairs > 0, first / pairs + _ROUNDER - _ROUNDER, 0)
        moved = shift * pairs
        store(sums, ORIGIN * SPAN + at, shift + (levels - 1))
        store(sums, POWERS * SPAN + at, first - moved)
        store(sums, (POWERS + 1) * SPAN + at, second - shift * (2 * first - moved))
        if higher:
            third = load(sums, (POWERS + 2) * SPAN + at, _STEP)
            fourth = load(sums, (POWERS + 3) * SPAN + at, _STEP)
            store(sums, (POWERS + 2) * SPAN + at, third - shift * (3 * second - shift * (3 * first - moved)))
            fourth -= shift * (4 * third - shift * (6 * second - shift * (4 * first - moved)))
            store(sums, (POWERS + 3) * SPAN + at, fourth)
