"""Co-occurrence measures of whole images: count a table per offset, then reduce it to sums."""

import numpy as np
from numba import int64

from fastex_kernels.glcm import measures as rows
from fastex_kernels.glcm.measures import BY_DIFFERENCE, POOL, REQUEST, add_offset
from fastex_kernels.glcm.table import (
    HISTOGRAMS,
    MARGINAL_ZERO,
    PITCH,
    Cells,
    Extent,
    add_marginal,
    count_pairs,
    drain_pairs,
    drain_rows,
    merge_copies,
    table_size,
)
from fastex_kernels.jit.embedding import describer
from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, Record, layout
from fastex_kernels.loops.counting import QUEUE
from fastex_kernels.loops.driver import kernel
from fastex_kernels.loops.entropy import TERMS, entropy_term, sum_terms
from fastex_kernels.loops.pairs import PAIR_PLANES, Pairs, load_pairs
from fastex_kernels.loops.slabs import Image, piece_count
from fastex_kernels.simd import cast, lane_numbers, load, multiply_add, repeat, store, total

_STEP = 16
_CELLS_PER_PAIR = 12  # Beyond this, visiting the pairs is quicker than visiting the table.

# A split image's tables lie in `totals`, two uint32 counts to an element; neither can carry.
PLAN = layout(totals=np.int64, request=REQUEST, by_difference=(np.float64, (BY_DIFFERENCE, 256)), terms=TERMS)
WORK = layout(
    planes=PAIR_PLANES,
    queue=QUEUE,
    table=(np.uint32, table_size(256)),
    histograms=HISTOGRAMS,
    pool=POOL,
)


@inlined
def _load(image: Image, piece: int, offset: int, request: Record, work: Record) -> Pairs:
    return load_pairs(image, piece, request.offsets[offset, 0], request.offsets[offset, 1], work.planes)


@inlined
def _add_powers(histograms: Record, extent: Extent, pairs: float, sums: Array) -> None:
    """Fill in the moments of i + j."""
    even = 2 * lane_numbers(np.float64, _STEP)
    first = second = third = fourth = weighted = repeat(0, np.float64, _STEP)
    for parity in range(2):
        for column in range(extent.left, extent.right, _STEP):
            counts = cast(load(histograms.sums, parity * PITCH + column, _STEP), np.float64)
            weighted = multiply_add(counts, even + (2 * column + parity), weighted)
    origin = np.floor(total(weighted) / pairs + 0.5)
    for parity in range(2):
        for column in range(extent.left, extent.right, _STEP):
            away = even + (2 * column + parity - origin)
            term = cast(load(histograms.sums, parity * PITCH + column, _STEP), np.float64) * away
            first += term
            second += term * away
            third += term * away * away
            fourth += term * away * away * away
    sums[rows.ORIGIN, 0] = origin
    for power, terms in enumerate((total(first), total(second), total(third), total(fourth))):
        sums[rows.POWERS + power, 0] = terms


@helper
def drain(table: Array, extent: Extent, plan: Record, work: Record) -> Cells:
    if plan.request.costly:
        add_marginal(table, extent, work.histograms.marginal)
    return drain_rows(table, extent, plan.terms, work.histograms)


@helper
def report(matrix: int, extent: Extent, cells: Cells, plan: Record, work: Record, out: Array) -> None:
    """Turn the drained histograms into measures, and clear them."""
    histograms, sums, terms = work.histograms, work.pool.sums, plan.terms
    for row in range(BY_DIFFERENCE):
        weighted = repeat(0, np.float64, _STEP)
        for at in range(0, extent.rows, _STEP):
            counts = cast(load(histograms.differences, at, _STEP), np.float64)
            weighted = multiply_add(counts, load(plan.by_difference, row * 256 + at, _STEP), weighted)
        sums[row, 0] = total(weighted)
    pairs = int64(sums[rows.PAIRS, 0])
    _add_powers(histograms, extent, pairs, sums)
    sums[rows.SQUARES, 0], sums[rows.PEAK, 0] = cells.squares, cells.peak
    doubled = entropy_term(terms, 2 * pairs)
    sums[rows.CELL_BITS, 0] = doubled - cells.entropy_terms - 2.0 * histograms.differences[0]
    if plan.request.costly:
        single = entropy_term(terms, pairs)
        even, odd = (
            histograms.sums[0, extent.left : extent.right],
            histograms.sums[1, extent.left : extent.right],
        )
        sums[rows.SUM_BITS, 0] = single - sum_terms(terms, even) - sum_terms(terms, odd)
        sums[rows.DIFFERENCE_BITS, 0] = single - sum_terms(terms, histograms.differences[: extent.rows])
        sums[rows.DIFFERENCE_SQUARES, 0] = 0
        for row in range(extent.rows):
            sums[rows.DIFFERENCE_SQUARES, 0] += np.float64(histograms.differences[row]) ** 2
        marginal = histograms.marginal[MARGINAL_ZERO : MARGINAL_ZERO + plan.request.levels]
        sums[rows.MARGINAL_BITS, 0] = doubled - sum_terms(terms, marginal)
    for at in range(0, 256, 16):
        store(histograms.differences, at, repeat(0, np.uint32, 16))
        store(histograms.sums, at, repeat(0, np.uint32, 16))
        store(histograms.sums, PITCH + at, repeat(0, np.uint32, 16))
        store(histograms.marginal, MARGINAL_ZERO + at, repeat(0, np.uint32, 16))
    if add_offset(plan.request, matrix, work.pool, 1):
        measures = plan.request.measure_count
        for index in range(measures):
            out[matrix // plan.request.pooled * measures + index] = work.pool.values[index, 0]


@helper
def _whole(image: Image, plan: Record, work: Record, totals: Array, out: Array) -> None:
    request, table = plan.request, work.table[:]
    pieces = max(piece_count(image.height, image.width), 1)
    for matrix in range(request.offset_count // request.merged):
        extent = Extent(0, 256, 0)
        for offset in range(matrix * request.merged, (matrix + 1) * request.merged):
            for piece in range(pieces):
                pairs = _load(image, piece, offset, request, work)
                extent = count_pairs(pairs, request.levels, table, work.queue, extent)
        merge_copies(table, extent, request.levels)
        all_loaded = pieces * request.merged == 1
        if all_loaded and extent.rows * (extent.right - extent.left) > _CELLS_PER_PAIR * pairs.size:
            cells = drain_pairs(table, pairs, request.levels, plan.terms, work.histograms)
        else:
            cells = drain(table, extent, plan, work)
        report(matrix, extent, cells, plan, work, out)


@inlined
def _table_start(matrix: int, plan: Record) -> int:
    return matrix * plan.totals * plan.request.merged // plan.request.offset_count


@helper
def _accumulate(stage: int, image: Image, piece: int, plan: Record, work: Record, totals: Array) -> None:
    for offset in range(plan.request.offset_count):
        table = totals[_table_start(offset // plan.request.merged, plan) :].view(np.uint32)
        pairs = _load(image, piece, offset, plan.request, work)
        count_pairs(pairs, plan.request.levels, table, work.queue, Extent(0, 256, 0))


@helper
def _finish(image: Image, plan: Record, work: Record, totals: Array, out: Array) -> None:
    everything = Extent(plan.request.levels, 0, plan.request.levels)
    for matrix in range(plan.request.offset_count // plan.request.merged):
        table = totals[_table_start(matrix, plan) :].view(np.uint32)
        merge_copies(table, everything, plan.request.levels)
        cells = drain(table, everything, plan, work)
        report(matrix, everything, cells, plan, work, out)


KERNEL = kernel(PLAN, WORK, _accumulate, _finish, whole=_whole)
describe = describer(KERNEL)
