"""From a counted table to the sums that the measures are made of, and on to a row of features."""

import numpy as np
from numba import int64

from fastex_kernels.glcm import measures as rows
from fastex_kernels.glcm.measures import BY_DIFFERENCE, add_offset
from fastex_kernels.glcm.table import (
    PITCH,
    Cells,
    Extent,
    drain_rows,
    fill_marginal,
    merge_copies,
)
from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, Record
from fastex_kernels.loops.entropy import entropy_term, sum_terms
from fastex_kernels.simd import cast, lane_numbers, load, multiply_add, repeat, store, total

_STEP = 16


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


@inlined
def add_cells(cells: Cells, on_diagonal: int, terms: Record, sums: Array) -> None:
    """Fill in the sums over the cells. The number of pairs must be there already."""
    doubled = entropy_term(terms, 2 * int64(sums[rows.PAIRS, 0]))
    sums[rows.SQUARES, 0], sums[rows.PEAK, 0] = cells.squares, cells.peak
    sums[rows.CELL_BITS, 0] = doubled - cells.entropy_terms - 2.0 * on_diagonal


@helper
def add_entropies(
    extent: Extent, low: int, high: int, terms: Record, histograms: Record, sums: Array
) -> None:
    """Fill in what only the costly measures need. The levels lie from `low` up to `high`."""
    pairs = int64(sums[rows.PAIRS, 0])
    single, differences = entropy_term(terms, pairs), histograms.differences[: extent.rows]
    even, odd = histograms.sums[0, extent.left : extent.right], histograms.sums[1, extent.left : extent.right]
    marginal = histograms.marginal[low:high]
    sums[rows.SUM_BITS, 0] = single - sum_terms(terms, even) - sum_terms(terms, odd)
    sums[rows.DIFFERENCE_BITS, 0] = single - sum_terms(terms, differences)
    sums[rows.MARGINAL_BITS, 0] = entropy_term(terms, 2 * pairs) - sum_terms(terms, marginal)
    squares = repeat(0, np.float64, _STEP)
    for at in range(0, extent.rows, _STEP):
        counts = cast(load(histograms.differences, at, _STEP), np.float64)
        squares += counts * counts
    sums[rows.DIFFERENCE_SQUARES, 0] = total(squares)


@helper
def clear_histograms(histograms: Record) -> None:
    for at in range(0, 256, _STEP):
        store(histograms.differences, at, repeat(0, np.uint32, _STEP))
        store(histograms.sums, at, repeat(0, np.uint32, _STEP))
        store(histograms.sums, PITCH + at, repeat(0, np.uint32, _STEP))
        store(histograms.marginal, at, repeat(0, np.uint32, _STEP))


@helper
def sums_from_table(table: Array, extent: Extent, plan: Record, work: Record) -> None:
    """Empty a table into the first column of the pool's sums."""
    histograms, sums = work.histograms, work.pool.sums[:]
    merge_copies(table, extent, plan.request.levels)
    low, high = fill_marginal(table, extent, histograms.marginal) if plan.request.costly else (0, 0)
    cells = drain_rows(table, extent, plan.terms, histograms)
    for row in range(BY_DIFFERENCE):
        weighted = repeat(0, np.float64, _STEP)
        for at in range(0, extent.rows, _STEP):
            counts = cast(load(histograms.differences, at, _STEP), np.float64)
            weighted = multiply_add(counts, load(plan.by_difference, row * 256 + at, _STEP), weighted)
        sums[row, 0] = total(weighted)
    _add_powers(histograms, extent, sums[rows.PAIRS, 0], sums)
    add_cells(cells, int64(histograms.differences[0]), plan.terms, sums)
    if plan.request.costly:
        add_entropies(extent, low, high, plan.terms, histograms, sums)
    clear_histograms(histograms)


@helper
def report(matrix: int, request: Record, pool: Record, out: Array) -> None:
    """Turn a matrix's sums into measures, and write those that are complete."""
    if add_offset(request, matrix, pool):
        start = matrix // request.pooled * request.measure_count
        for index in range(request.measure_count):
            out[start + index] = pool.values[index, 0]
