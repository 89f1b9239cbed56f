"""Co-occurrence measures in a window that slides along each row.

A step adds one column of pairs and removes another. The sums are integers, so nothing drifts, and
none of them is read off the matrix, so the number of levels costs nothing.
"""

import numpy as np
from numba import int64

from fastex_kernels.glcm import measures as rows
from fastex_kernels.glcm.measures import BY_DIFFERENCE, POOL, REQUEST, add_offset
from fastex_kernels.jit.compiling import reads, worker, writes
from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, Record, layout, unpack
from fastex_kernels.loops.driver import claim_range
from fastex_kernels.loops.slabs import divide_up
from fastex_kernels.simd import Vector, lane, load, repeat

MAX_WINDOW = 511
SEGMENT = 256
"""The pixels of a row that are done at a time."""

WEIGHT_SCALE = 2.0**40
TERM_SCALE = 2.0**36

PLAN = layout(
    reach=np.int64,
    request=REQUEST,
    by_difference=(np.int64, (256, BY_DIFFERENCE)),  # Times WEIGHT_SCALE, for the weights alone.
    by_sum=(np.int64, (511, 4)),
)
_TALLIES = layout(
    sum_terms=np.int64,
    difference_terms=np.int64,
    marginal_terms=np.int64,
    peak=np.int64,
    sums=(np.uint32, 511),
    differences=(np.uint32, 256),
    marginal=(np.uint32, 256),
    cells_holding=(np.int32, 2 * MAX_WINDOW**2 + 1),
)
WORK = layout(matrix=(np.uint32, 256 * 272), tallies=_TALLIES, pool=POOL)

Window = tuple[Vector, Vector, int, int]  # Sums by difference and by sum, entropy terms, and squares.


@inlined
def _bump(histogram: Array, at: int, sign: int, terms: Array) -> int:
    """Move a count by one, and return the change in its entropy term."""
    before = int64(histogram[np.uint64(at)])
    histogram[np.uint64(at)] = before + sign
    return terms[np.uint64(before + sign)] - terms[np.uint64(before)]


@helper
def _tally(
    first: int, second: int, sign: int, before: int, after: int, terms: Array, tallies: Record
) -> None:
    """Keep up what only the costly measures need."""
    tallies.sum_terms += _bump(tallies.sums, first + second, sign, terms)
    tallies.difference_terms += _bump(tallies.differences, abs(first - second), sign, terms)
    tallies.marginal_terms += _bump(tallies.marginal, first, sign, terms) + _bump(
        tallies.marginal, second, sign, terms
    )
    tallies.cells_holding[before] -= 1
    tallies.cells_holding[after] += 1
    peak = max(tallies.peak, after)
    while peak and not tallies.cells_holding[peak]:
        peak -= 1
    tallies.peak = peak


@inlined
def _move(
    window: Window,
    sign: int,
    levels: Array,
    span: range,
    apart: int,
    terms: Array,
    plan: Record,
    work: Record,
) -> Window:
    """Add (sign 1) or remove (sign −1) the pairs that start at the flat positions of `span`."""
    by_difference, by_sum, entropy_terms, squares = window
    for at in span:
        first, second = int64(levels[np.uint64(at)]), int64(levels[np.uint64(at + apart)])
        if first | second < 0:
            continue
        difference = abs(first - second)
        by_difference += load(plan.by_difference, difference * BY_DIFFERENCE, BY_DIFFERENCE) * sign
        by_sum += load(plan.by_sum, (first + second) * 4, 4) * sign
        # A pair adds 2 to one cell of the symmetric matrix, or 1 to each of two.
        cell, twins = np.uint64(difference * 272 + min(first, second)), int64(difference != 0)
        before = int64(work.matrix[cell])
        after = before + sign * (2 - twins)
        work.matrix[cell] = after
        entropy_terms += (terms[np.uint64(after)] - terms[np.uint64(before)]) << twins
        squares += 2 * sign * (before + after)
        if plan.request.costly:
            _tally(first, second, sign, before, after, terms, work.tallies)
    return by_difference, by_sum, entropy_terms, squares


@inlined
def _record(window: Window, terms: Array, costly: int, tallies: Record, sums: Array, at: int) -> None:
    by_difference, by_sum, entropy_terms, squares = window
    for row in range(BY_DIFFERENCE):
        sums[row, at] = lane(by_difference, row) * (1 / WEIGHT_SCALE if row < rows.DIFFERENCES else 1.0)
    pairs = lane(by_difference, rows.PAIRS)
    first, second, third, fourth = lane(by_sum, 0), lane(by_sum, 1), lane(by_sum, 2), lane(by_sum, 3)
    origin = int64(first / max(pairs, 1))
    sums[rows.ORIGIN, at] = origin
    sums[rows.POWERS, at] = first - origin * pairs
    sums[rows.POWERS + 1, at] = second - origin * (2 * first - origin * pairs)
    sums[rows.POWERS + 2, at] = third - origin * (3 * second - origin * (3 * first - origin * pairs))
    sums[rows.POWERS + 3, at] = fourth - origin * (
        4 * third - origin * (6 * second - origin * (4 * first - origin * pairs))
    )
    sums[rows.SQUARES, at] = squares
    doubled = terms[np.uint64(2 * pairs)]
    sums[rows.CELL_BITS, at] = (doubled - entropy_terms) / TERM_SCALE
    if costly:
        sums[rows.PEAK, at] = tallies.peak
        sums[rows.MARGINAL_BITS, at] = (doubled - tallies.marginal_terms) / TERM_SCALE
        sums[rows.SUM_BITS, at] = (terms[pairs] - tallies.sum_terms) / TERM_SCALE
        sums[rows.DIFFERENCE_BITS, at] = (terms[pairs] - tallies.difference_terms) / TERM_SCALE


@helper
def _slide(
    levels: Array, row: int, left: int, right: int, offset: int, terms: Array, plan: Record, work: Record
) -> None:
    """Record the sums of one offset for the windows around the pixels `left` to `right` of a row."""
    height, width = levels.shape
    flat, reach = levels.reshape(levels.size), plan.reach
    down, across = plan.request.offsets[offset, 0], plan.request.offsets[offset, 1]
    top = (max(row - reach, 0) + max(-down, 0)) * width
    bottom = (min(row + reach + 1, height) - max(down, 0)) * width
    apart = down * width + across
    window = repeat(0, np.int64, BY_DIFFERENCE), repeat(0, np.int64, 4), int64(0), int64(0)
    start = stop = max(left - reach, 0) + max(-across, 0)  # The columns whose pairs are in the window.
    for column in range(left, right + 1):  # One step more, to empty the window.
        new_start = stop if column == right else max(column - reach, 0) + max(-across, 0)
        new_stop = stop if column == right else min(column + reach + 1, width) - max(across, 0)
        for leaving in range(start, min(new_start, stop)):
            window = _move(window, -1, flat, range(top + leaving, bottom, width), apart, terms, plan, work)
        for entering in range(max(stop, new_start), new_stop):
            window = _move(window, 1, flat, range(top + entering, bottom, width), apart, terms, plan, work)
        start, stop = new_start, max(new_start, new_stop)
        _record(window, terms, plan.request.costly, work.tallies, work.pool.sums, column - left)


@worker(
    writes(np.int64),
    reads(np.int16, 2),
    reads(np.int64),
    reads(np.uint8),
    writes(np.uint8, 2),
    writes(np.float32, 3),
)
def map_segments(
    slot: int, cursor: Array, levels: Array, terms: Array, plan_bytes: Array, works: Array, out: Array
) -> None:
    """Fill segments of `out`. `levels` is −1 outside the mask; `terms[c]` is c·log₂ c in fixed point."""
    plan, work = unpack(plan_bytes, PLAN), unpack(works[slot], WORK)
    request, width = plan.request, levels.shape[1]
    measures, across = request.measure_count, divide_up(width, SEGMENT)
    first, stop = claim_range(cursor)
    while first < stop:
        for segment in range(first, stop):
            row, left = segment // across, segment % across * SEGMENT
            right = min(left + SEGMENT, width)
            for offset in range(request.offset_count):
                _slide(levels, row, left, right, offset, terms, plan, work)
                if add_offset(request, offset, work.pool, right - left):
                    for column in range(right - left):
                        bands = out[row, left + column, offset // request.pooled * measures :]
                        for index in range(measures):
                            bands[index] = work.pool.values[index, column]
        first, stop = claim_range(cursor)
