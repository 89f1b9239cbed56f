"""Counting level pairs into a table, and reading the table back as histograms and sums.

The pair (i, j) is counted at row |i − j| and column (i + j) // 2. Textures fill only a small
patch of that table, its row sums are the histogram of differences, and its column sums that of sums.
"""

from typing import NamedTuple

import numpy as np
from numba import int64

from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, Record, layout
from fastex_kernels.loops.counting import empty_queue, increment
from fastex_kernels.loops.entropy import HALF_BITS, SMALL, sum_terms
from fastex_kernels.loops.pairs import Pairs, levels_at
from fastex_kernels.simd import (
    FOLDED,
    LANES,
    bits_of,
    cast,
    fold,
    greatest,
    lane_numbers,
    least,
    load,
    look_up,
    maximum,
    minimum,
    repeat,
    store,
    total,
    where,
)

PITCH = 256 + 16  # Keeps rows from competing for the same sets of the cache.
_NEAR = 4  # The first rows take most pairs of a smooth image, so they have copies, which lie before them.
_FIRST_ROW = _NEAR * 8
_STEP = SMALL  # The terms of small counts fill one vector.

HISTOGRAMS = layout(
    differences=(np.uint32, PITCH),
    sums=(np.uint32, (2, PITCH)),  # By parity, then half of i + j.
    marginal=(np.uint32, PITCH),
    large=(np.uint32, 256 * 256),  # Counts set aside, whose terms do not fit registers.
)


class Extent(NamedTuple):
    """The rows and columns of a table that may hold counts."""

    rows: int
    left: int
    right: int


class Cells(NamedTuple):
    """Sums over the cells of the symmetric matrix, leaving aside that the diagonal counts double."""

    entropy_terms: float
    squares: float
    peak: int


def table_size(levels: int) -> int:
    return (_FIRST_ROW + max(levels, _NEAR)) * PITCH


@inlined
def _copies(levels: int) -> int:
    """Few levels crowd into few cells, which leaves room in the cache for more copies."""
    return 8 if levels <= 64 else 4


@helper
def count_pairs(pairs: Pairs, levels: int, table: Array, queue: Record, extent: Extent) -> Extent:
    """Count loaded pairs into `table`, and widen `extent` to hold them."""
    lanes = lane_numbers(np.uint8, LANES)
    copy = _FIRST_ROW - (lanes & (_copies(levels) - 1)) * _NEAR
    widest = highest = repeat(0, np.uint8, LANES)
    lowest = repeat(255, np.uint8, LANES)
    for at in range(0, pairs.size, LANES):
        first, second = levels_at(pairs.first, at, levels), levels_at(pairs.second, at, levels)
        valid = load(pairs.valid, at, LANES) != 0
        row = maximum(first, second) - minimum(first, second)
        column = minimum(first, second) + (row >> 1)
        widest = where(valid, maximum(widest, row), widest)
        highest = where(valid, maximum(highest, column), highest)
        lowest = where(valid, minimum(lowest, column), lowest)
        shift = where(valid, where(row < _NEAR, copy, _FIRST_ROW), 0)
        rows = cast(where(valid, row, 0), np.uint16) + cast(shift, np.uint16)
        increment(
            table, cast(rows, np.uint32) * PITCH + cast(where(valid, column, lanes & 15), np.uint32), queue
        )
    empty_queue(table, queue)
    store(table, 0, repeat(0, np.uint32, 16))
    return Extent(
        max(extent.rows, int64(greatest(widest)) + 1),
        min(extent.left, int64(least(lowest)) & -_STEP),
        max(extent.right, int64(greatest(highest)) + 1),
    )


@helper
def merge_copies(table: Array, extent: Extent, levels: int) -> None:
    for row in range(min(_NEAR, extent.rows)):
        for at in range(row * PITCH + extent.left, row * PITCH + extent.right, _STEP):
            counts = load(table, _FIRST_ROW * PITCH + at, _STEP)
            for copy in range(9 - _copies(levels), 8):
                counts += load(table, copy * _NEAR * PITCH + at, _STEP)
                store(table, copy * _NEAR * PITCH + at, repeat(0, np.uint32, _STEP))
            store(table, _FIRST_ROW * PITCH + at, counts)


@inlined
def _columns(extent: Extent, row: int) -> range:
    """Where a row may hold counts: no pair that differs by d has a mean within d/2 of either end."""
    return range(max(extent.left, (row >> 1) & -_STEP), min(extent.right, 256 - (row >> 1)), _STEP)


@helper
def fill_marginal(table: Array, extent: Extent, marginal: Array) -> tuple[int, int]:
    """Count each level in both places of a pair, and return between which levels that may be above 0.

    A pair's lower level is (row >> 1) left of its column, and its higher (row + 1 >> 1) right of it.
    """
    reach = extent.rows >> 1
    low, high = max(extent.left - reach, 0) & -_STEP, min(extent.right + reach, 256)
    for level in range(low, high, _STEP):
        counts = repeat(0, np.uint32, _STEP)
        # A vector that is only partly within the extent ends in the empty columns between two rows.
        for row in range(min(extent.rows, 2 * (extent.right - level))):
            counts += load(table, (_FIRST_ROW + row) * PITCH + level + (row >> 1), _STEP)
        for row in range(min(extent.rows, 2 * (level + _STEP - extent.left) - 1)):
            counts += load(table, (_FIRST_ROW + row) * PITCH + level - (row + 1 >> 1), _STEP)
        store(marginal, level, counts)
    return low, high


@helper
def drain_rows(table: Array, extent: Extent, terms: Record, histograms: Record) -> Cells:
    """Empty a table into the histograms of sums and differences, by visiting its occupied patch."""
    high_terms, low_terms = load(terms.high, 0, _STEP), load(terms.low, 0, _STEP)
    high_sum = low_sum = repeat(0, np.int64, FOLDED)
    small_squares = peaks = diagonal_squares = diagonal_peaks = repeat(0, np.uint32, _STEP)
    large = large_on_diagonal = 0
    for row in range(extent.rows):
        row_sum = high = low = repeat(0, np.uint32, _STEP)
        start = (_FIRST_ROW + row) * PITCH
        for column in _columns(extent, row):
            counts = load(table, start + column, _STEP)
            row_sum += counts
            peaks = maximum(peaks, counts)
            at = (row & 1) * PITCH + column
            store(histograms.sums, at, load(histograms.sums, at, _STEP) + counts)
            small = where(counts < _STEP, counts, 0)
            high += look_up(high_terms, small)
            low += look_up(low_terms, small)
            small_squares += small * small
            if bits_of(counts >= _STEP):
                store(histograms.large, large, counts - small)
                large += _STEP
            store(table, start + column, repeat(0, np.uint32, _STEP))
        histograms.differences[row] = total(row_sum)
        high_sum += cast(fold(high), np.int64)
        low_sum += cast(fold(low), np.int64)
        if row == 0:
            diagonal_squares, diagonal_peaks, large_on_diagonal = small_squares, peaks, large
    entropy_terms = (total(high_sum) * 2.0**HALF_BITS + total(low_sum)) / 2.0 ** (2 * HALF_BITS - 6)
    squares = repeat(0, np.float64, _STEP)
    for at in range(0, large, _STEP):
        counts = cast(load(histograms.large, at, _STEP), np.float64)
        squares += counts * counts * (1 + (at < large_on_diagonal))
    return Cells(
        2 * (entropy_terms + sum_terms(terms, histograms.large[:large])),
        2 * (total(squares) + total(small_squares + diagonal_squares)),
        max(2 * int64(greatest(diagonal_peaks)), int64(greatest(peaks))),
    )
