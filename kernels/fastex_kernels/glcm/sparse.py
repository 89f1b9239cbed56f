"""The sums of a matrix with few pairs far apart, from visiting the pairs instead of the cells.

A pair that finds c in its cell adds (c + 1)·log₂(c + 1) − c·log₂ c to Σ c·log₂ c, and 2c + 1 to Σ c².
A second visit clears the cell and adds the pair's other terms. Real terms are in fixed point, since
integer additions need not wait for one another.
"""

from typing import Any

import numpy as np
from numba import int64, uint64

from fastex_kernels.glcm import measures as rows
from fastex_kernels.glcm.measures import BY_DIFFERENCE
from fastex_kernels.glcm.sums import add_cells, add_entropies, clear_histograms
from fastex_kernels.glcm.table import Cells, Extent
from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, Record, layout
from fastex_kernels.loops.pairs import Pairs, levels_at, load_pairs
from fastex_kernels.loops.places import WORD, list_places
from fastex_kernels.loops.slabs import PIECE, Image
from fastex_kernels.simd import (
    LANES,
    SLACK,
    bits_of,
    cast,
    greatest,
    lane,
    lane_numbers,
    least,
    load,
    maximum,
    minimum,
    repeat,
    store,
    where,
)

_MAX_PAIRS = 4000  # Few enough for the sums in fixed point.
_CELLS_PER_PAIR = 20  # Beyond this, visiting the pairs is quicker than visiting the table.
_WEIGHT_SCALE, _GAIN_SCALE = 2.0**51, 2.0**46
_MAX_SUM = 510

TERMS_OF_PAIRS = layout(
    by_difference=(np.int64, (256, BY_DIFFERENCE)),
    powers=(np.int64, (2 * _MAX_SUM + 1, 4)),  # Of each number from −_MAX_SUM up.
    gains=(np.int64, _MAX_PAIRS),
)
VISITS = layout(
    cells=(np.uint16, _MAX_PAIRS + SLACK),  # 256·|i − j| + min(i, j)
    places=(np.uint16, _MAX_PAIRS + SLACK),  # Which of those are valid.
    counts=(np.uint16, 256 * 256),
)


def pair_term_fields(by_difference: Array) -> dict[str, Any]:
    """The fields of `TERMS_OF_PAIRS`, from each difference's terms for the first rows of `sums`."""
    counts = np.arange(_MAX_PAIRS + 1)
    scales = np.where(np.arange(BY_DIFFERENCE) < rows.DIFFERENCES, _WEIGHT_SCALE, 1)
    return {
        "by_difference": np.round(by_difference * scales),
        "powers": np.arange(-_MAX_SUM, _MAX_SUM + 1)[:, None] ** np.arange(1, 5),
        "gains": np.diff(np.round(counts * np.log2(np.maximum(counts, 1)) * _GAIN_SCALE).astype(np.int64)),
    }


@helper
def sparse_extent(image: Image, request: Record, planes: Record) -> Extent:
    """The part of a table that an image's levels can reach; no rows unless its pairs are few for that."""
    if image.height * image.width * request.merged > _MAX_PAIRS or max(image.height, image.width) > PIECE:
        return Extent(0, 0, 0)
    pixels = load_pairs(image, 0, 0, 0, planes)
    lowest, highest = repeat(255, np.uint8, LANES), repeat(0, np.uint8, LANES)
    for at in range(0, pixels.size, LANES):
        levels, inside = levels_at(pixels.first, at, request.levels), load(pixels.valid, at, LANES) != 0
        lowest, highest = (
            minimum(lowest, where(inside, levels, 255)),
            maximum(highest, where(inside, levels, 0)),
        )
    left, right = int64(least(lowest)), int64(greatest(highest)) + 1
    is_sparse = max(right - left, 0) ** 2 > _CELLS_PER_PAIR * pixels.size * request.merged
    return Extent(right - left if is_sparse else 0, left, right)


@inlined
def _list_pairs(pairs: Pairs, levels: int, visits: Record, start: int, listed: int) -> int:
    """Put the pairs' cells from `start` on, and list the valid ones."""
    for at in range(0, pairs.size, LANES):
        first, second = levels_at(pairs.first, at, levels), levels_at(pairs.second, at, levels)
        low = minimum(first, second)
        store(
            visits.cells,
            start + at,
            cast(maximum(first, second) - low, np.uint16) << 8 | cast(low, np.uint16),
        )
    for at in range(0, pairs.size, WORD):
        valid = (load(pairs.valid, at, WORD) != 0) & (
            lane_numbers(np.uint8, WORD) < min(pairs.size - at, WORD)
        )
        listed = list_places(bits_of(valid), start + at, visits.places[:], listed)
    return listed


@inlined
def _count(visits: Record, listed: int, gains: Array) -> tuple[float, int, int]:
    """Σ c·log₂ c over the cells; Σ c², with the diagonal's counted twice; and the pairs on the diagonal."""
    gained = found = on_diagonal = 0
    for index in range(listed):
        cell = uint64(visits.cells[uint64(visits.places[uint64(index)])])
        before = int64(visits.counts[cell])
        visits.counts[cell] = before + 1
        gained += gains[uint64(before)]
        found += 2 * before if cell < 256 else before
        on_diagonal += cell < 256
    return gained / _GAIN_SCALE, 2 * found + listed + on_diagonal, on_diagonal


@inlined
def _fill_histograms(visits: Record, listed: int, histograms: Record) -> int:
    """What the costly measures need. Returns the largest count of the symmetric matrix."""
    peak = 0
    for index in range(listed):
        cell = int64(visits.cells[uint64(visits.places[uint64(index)])])
        difference, low = cell >> 8, cell & 255
        peak = max(peak, int64(visits.counts[uint64(cell)]) << int64(cell < 256))
        histograms.differences[uint64(difference)] += np.uint32(1)
        histograms.sums[uint64(difference & 1), uint64(low + (difference >> 1))] += np.uint32(1)
        histograms.marginal[uint64(low)] += np.uint32(1)
        histograms.marginal[uint64(low + difference)] += np.uint32(1)
    return peak


@inlined
def _clear(visits: Record, listed: int, terms: Record, sums: Array) -> None:
    """Clear the counts, and fill in the sums of functions of |i − j| and of i + j."""
    cell = int64(visits.cells[visits.places[0]]) if listed else 0
    origin = 2 * (cell & 255) + (cell >> 8)  # No pair lies so far from the mean as to spoil the moments.
    by_difference, powers = repeat(0, np.int64, BY_DIFFERENCE), repeat(0, np.int64, 4)
    for index in range(listed):
        cell = int64(visits.cells[uint64(visits.places[uint64(index)])])
        visits.counts[uint64(cell)] = 0
        by_difference += load(terms.by_difference, (cell >> 8) * BY_DIFFERENCE, BY_DIFFERENCE)
        powers += load(terms.powers, (2 * (cell & 255) + (cell >> 8) + _MAX_SUM - origin) * 4, 4)
    for row in range(BY_DIFFERENCE):
        sums[row, 0] = lane(by_difference, row) * (1 / _WEIGHT_SCALE if row < rows.DIFFERENCES else 1.0)
    for power in range(4):
        sums[rows.POWERS + power, 0] = lane(powers, power)
    sums[rows.ORIGIN, 0] = origin


@helper
def sums_from_pairs(image: Image, matrix: int, extent: Extent, plan: Record, work: Record) -> None:
    request, visits = plan.request, work.visits
    start = listed = 0
    for offset in range(matrix * request.merged, (matrix + 1) * request.merged):
        pairs = load_pairs(image, 0, request.offsets[offset, 0], request.offsets[offset, 1], work.planes)
        listed = _list_pairs(pairs, request.levels, visits, start, listed)
        start += pairs.size
    entropy_terms, squares, on_diagonal = _count(visits, listed, plan.of_pairs.gains[:])
    peak = _fill_histograms(visits, listed, work.histograms) if request.costly else 0
    _clear(visits, listed, plan.of_pairs, work.pool.sums[:])
    add_cells(Cells(2 * entropy_terms, 2.0 * squares, peak), on_diagonal, plan.terms, work.pool.sums[:])
    if request.costly:
        add_entropies(extent, extent.left, extent.right, plan.terms, work.histograms, work.pool.sums[:])
        clear_histograms(work.histograms)
