"""Co-occurrence measures in the window around every pixel, a piece of the map at a time.

For each row of windows and each matrix, only the rows of `sums` that the plan lists are gathered, and
the formulas in `measures` run across them. All sums are exact, so a value depends on its window alone.
"""

import numpy as np

from fastex_kernels.glcm import measures as rows
from fastex_kernels.glcm.map_counts import TALLY, slide
from fastex_kernels.glcm.map_keys import CELL, DIFFERENCE, GREATER, LESSER, SUM, fill_keys, load_levels
from fastex_kernels.glcm.map_pooling import add_matrix, write_means
from fastex_kernels.glcm.map_sums import ROWS, centre_powers, move_down, sum_across
from fastex_kernels.glcm.measures import MAX_OFFSETS, POOL, REQUEST, WEIGHTS
from fastex_kernels.jit.compiling import reads, worker, writes
from fastex_kernels.jit.helpers import helper
from fastex_kernels.jit.records import Array, Record, layout, unpack
from fastex_kernels.loops.driver import claim_range
from fastex_kernels.loops.slabs import divide_up

MAX_WINDOW = 511
PIECE_WIDTH = 256

PLAN = layout(
    request=REQUEST,
    reach=(np.int64, 2),  # From a window's centre, down and across.
    piece_height=np.int64,
    is_needed=(np.uint8, rows.DIFFERENCE_BITS + 1),  # For each row of `sums`.
    weights=(np.float64, (len(WEIGHTS), 257)),  # By key.
)
WORK = layout(pool=POOL, band=(np.float32, PIECE_WIDTH), boxes=(np.int64, (2 * MAX_OFFSETS, 3)), tally=TALLY)


@helper
def _window(offset: int, plan: Record) -> tuple[int, int]:
    """The height and width of the rectangle of an offset's keys in a window."""
    down, across = plan.request.offsets[offset, 0], plan.request.offsets[offset, 1]
    return 2 * plan.reach[0] + 1 - abs(down), 2 * plan.reach[1] + 1 - abs(across)


@helper
def _take_in(offset: int, line: int, stride: int, keys: Array, plan: Record, columns: Array) -> None:
    """Move an offset's column sums down so that they end at row `line` of its keys."""
    entering, leaving = line * stride, max(line - _window(offset, plan)[0], 0) * stride
    for row in range(ROWS):
        if plan.is_needed[row]:
            plane = keys[offset, SUM if row >= rows.POWERS else DIFFERENCE]
            move_down(row, plane, entering, leaving, plan.request.levels, plan.weights, columns[offset, row])


@helper
def _add_sums(
    first: int, line: int, count: int, stride: int, keys: Array, plan: Record, columns: Array, sums: Array
) -> None:
    """The sums over pairs, for the matrix that starts at offset `first`."""
    for offset in range(first, first + plan.request.merged):
        height, width = _window(offset, plan)
        _take_in(offset, line + height, stride, keys, plan, columns)
        for row in range(ROWS):
            if plan.is_needed[row]:
                sum_across(columns[offset, row], width, count, offset > first, sums[row])
    if plan.is_needed[rows.POWERS]:
        centre_powers(sums, plan.request.levels, count, plan.is_needed[rows.POWERS + 3])


@helper
def _add_counts(
    first: int,
    line: int,
    count: int,
    stride: int,
    keys: Array,
    tables: tuple[Array, Array],
    plan: Record,
    work: Record,
) -> None:
    """The entropies, squares and peaks, likewise."""
    sums, (terms, changes) = work.pool.sums, tables
    for row in range(rows.CELL_BITS, rows.DIFFERENCE_BITS + 1):
        if not plan.is_needed[row]:
            continue
        is_matrix, is_marginal = row == rows.CELL_BITS, row == rows.MARGINAL_BITS
        plane = CELL if is_matrix else LESSER if is_marginal else SUM if row == rows.SUM_BITS else DIFFERENCE
        boxes = 0
        for offset in range(first, first + plan.request.merged):
            for each in range(plane, (GREATER if is_marginal else plane) + 1):
                work.boxes[boxes, 0] = (offset * keys.shape[1] + each) * keys.shape[2] + (line + 1) * stride
                work.boxes[boxes, 1], work.boxes[boxes, 2] = _window(offset, plan)
                boxes += 1
        peaks = sums[rows.PEAK, : count * (is_matrix and plan.is_needed[rows.PEAK])]
        diagonal = plan.request.levels if is_matrix else 0
        slide(
            keys.reshape(keys.size), stride, work.boxes[:boxes], count, diagonal, changes, peaks, work.tally
        )
        # The matrix and its marginal hold each pair twice. Only in the matrix is a key two cells.
        held, share = 2 if is_matrix or is_marginal else 1, 1.0 if is_matrix else 0.5
        for at in range(count):
            whole = terms[np.uint64(held * np.int64(sums[rows.PAIRS, at]))]
            sums[row, at] = whole - share * work.tally.found[at, 0]
            if is_matrix:
                sums[rows.SQUARES, at] = work.tally.found[at, 1]


@worker(
    writes(np.int64),
    reads(np.uint8, 2),
    reads(np.uint8, 2),
    reads(np.int64),
    reads(np.uint8),
    reads(np.float64),
    reads(np.float64, 2),
    writes(np.uint8, 2),
    writes(np.uint16, 3),
    writes(np.uint16, 4),
    writes(np.float64, 4),
    writes(np.float32, 3),
)
def map_pieces(
    slot: int,
    cursor: Array,
    greys: Array,
    inside: Array,
    corner: Array,
    plan_bytes: Array,
    terms: Array,
    changes: Array,
    works: Array,
    all_levels: Array,
    all_keys: Array,
    all_columns: Array,
    out: Array,
) -> None:
    """Fill pieces of `out`. `corner` is the row and column of `greys` where it starts, and its first band.

    `inside` is the mask, or empty. `terms[c]` is c·log₂ c, and `changes` is the table of `map_counts`.
    """
    plan, work = unpack(plan_bytes, PLAN), unpack(works[slot], WORK)
    levels, keys, columns = all_levels[slot], all_keys[slot], all_columns[slot]
    request, stride, bands = plan.request, levels.shape[1], out.shape[2]
    across = divide_up(out.shape[1], PIECE_WIDTH)
    start, stop = claim_range(cursor)
    while start < stop:
        for piece in range(start, stop):
            top, left = piece // across * plan.piece_height, piece % across * PIECE_WIDTH
            height, width = min(plan.piece_height, len(out) - top), min(PIECE_WIDTH, out.shape[1] - left)
            lines = height + 2 * plan.reach[0] + 1
            from_top, from_left = corner[0] + top - plan.reach[0] - 1, corner[1] + left - plan.reach[1]
            load_levels(greys, inside, from_top, from_left, request.levels, levels[:lines])
            for offset in range(request.offset_count):
                down, aside = request.offsets[offset, 0], request.offsets[offset, 1]
                fill_keys(levels, lines, down, aside, request.levels, keys[offset])
                for row in range(ROWS):
                    for at in range(columns.shape[2]):
                        columns[offset, row, at] = 0
                for line in range(1, _window(offset, plan)[0]):
                    _take_in(offset, line, stride, keys, plan, columns)
            for line in range(height):
                for matrix in range(request.offset_count // request.merged):
                    first = matrix * request.merged
                    _add_sums(first, line, width, stride, keys, plan, columns, work.pool.sums)
                    _add_counts(first, line, width, stride, keys, (terms, changes), plan, work)
                    place = matrix % request.pooled
                    add_matrix(request, plan.is_needed, place == 0, width, work.pool)
                    if place == request.pooled - 1:
                        band = left * bands + corner[2] + matrix // request.pooled * request.measure_count
                        pixels = out[top + line].reshape(out.shape[1] * bands)[band:]
                        write_means(request.measure_count, width, work.pool, work.band, pixels, bands)
        start, stop = claim_range(cursor)
