"""The co-occurrence measures, from a few sums over the matrix.

A whole image and a sliding window gather the same sums in different ways. Both put them in a
column of `work.sums`, and the formulas run across columns.
"""

import numpy as np

from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, Record, layout
from fastex_kernels.simd import Vector, exponential, load, maximum, square_root, store, where

# These measures are means of a weight of the difference d between two of L levels.
WEIGHTS = {
    "homogeneity": lambda d, levels: 1 / (1 + d**2),
    "inverse_difference": lambda d, levels: 1 / (1 + d),
    "inverse_variance": lambda d, levels: (d > 0) / np.maximum(d, 1) ** 2,
    "normalised_inverse_difference": lambda d, levels: 1 / (1 + d / levels),
    "normalised_homogeneity": lambda d, levels: 1 / (1 + (d / levels) ** 2),
}

# The rows of `sums`, for n pairs; the symmetric matrix then holds 2n counts.
DIFFERENCES, DIFFERENCES_2, PAIRS = 5, 6, 7  # Σd, Σd² and n, after the five sums of weights.
BY_DIFFERENCE = 8  # How many rows are sums of a function of d.
POWERS = 8  # Four rows: Σ(i + j − origin)^k, k = 1…4.
ORIGIN = 12  # A whole number near the mean of i + j, which keeps the moments exact.
SQUARES, PEAK = 13, 14  # Σ count² and the largest count of the symmetric matrix.
CELL_BITS, MARGINAL_BITS = 15, 16  # Entropies times 2n.
SUM_BITS, DIFFERENCE_BITS = 17, 18  # Entropies times n.
DIFFERENCE_SQUARES = 19
_ROWS = 20

MEASURES = {name: row for row, name in enumerate(WEIGHTS)} | {
    "dissimilarity": DIFFERENCES,
    "contrast": DIFFERENCES_2,
    "sum_entropy": SUM_BITS,
    "difference_entropy": DIFFERENCE_BITS,
}
"""The code of each measure. For one that is a row of `sums` divided by n, it is that row."""


def _formula(name: str) -> int:
    """A code for a measure that has a formula of its own below."""
    return MEASURES.setdefault(name, _ROWS + len(MEASURES))


_ASM = _formula("asm")
_AUTOCORRELATION = _formula("autocorrelation")
_CORRELATION = _formula("correlation")
_DIFFERENCE_VARIANCE = _formula("difference_variance")
_ENERGY = _formula("energy")
_ENTROPY = _formula("entropy")
_INFORMATION_1 = _formula("information_correlation_1")
_INFORMATION_2 = _formula("information_correlation_2")
_MAXIMUM = _formula("maximum")
_MEAN = _formula("mean")
_PROMINENCE = _formula("prominence")
_SHADE = _formula("shade")
_SUM_MEAN = _formula("sum_mean")
_SUM_VARIANCE = _formula("sum_variance")
_VARIANCE = _formula("variance")

DIFFERENCE_ASM = _ROWS + len(MEASURES)
"""The code of Σ p(|i − j|)², a costly measure of whole images that only mahotas's tenth feature needs."""

COSTLY = {
    "maximum",
    "sum_entropy",
    "difference_entropy",
    "information_correlation_1",
    "information_correlation_2",
}
"""The measures whose sums are gathered only when the request's `costly` asks."""

SPAN = 264
"""The columns of `sums`."""

MAX_DISTANCES = 16
MAX_OFFSETS = 64
_STEP = 8
_NO_INFORMATION = 1e-10  # Bits. Below this, rounding would show through the square root.

# Each `merged` offsets in turn are counted into one matrix, and each `pooled` matrices are averaged.
REQUEST = layout(
    levels=np.int64,
    first_level=np.int64,
    offset_count=np.int64,
    merged=np.int64,
    pooled=np.int64,
    measure_count=np.int64,
    costly=np.int64,
    offsets=(np.int64, (MAX_OFFSETS, 2)),
    measures=(np.int64, len(MEASURES)),
)
POOL = layout(
    sums=(np.float64, (_ROWS, SPAN)),
    values=(np.float64, (len(MEASURES), SPAN)),
    offsets=(np.float64, SPAN),
)


@inlined
def _row(sums: Array, row: int, at: int) -> Vector:
    return load(sums, row * SPAN + at, _STEP)


@inlined
def _of_moments(kind: int, first_level: int, sums: Array, at: int, pairs: Vector) -> Vector:
    shift = _row(sums, POWERS, at) / pairs
    sum_mean = _row(sums, ORIGIN, at) + 2 * first_level + shift
    if kind == _MEAN:
        return sum_mean * 0.5
    if kind == _SUM_MEAN:
        return sum_mean
    second = _row(sums, POWERS + 1, at) / pairs
    spread = second - shift * shift
    if kind == _SUM_VARIANCE:
        return spread
    if (kind == _SHADE) | (kind == _PROMINENCE):
        third = _row(sums, POWERS + 2, at) / pairs
        if kind == _SHADE:
            return third - shift * (3 * second - 2 * shift * shift)
        return _row(sums, POWERS + 3, at) / pairs - shift * (
            4 * third - shift * (6 * second - 3 * shift * shift)
        )
    # The variances of i + j and i − j are 2σ² + 2·covariance and 2σ² − 2·covariance.
    contrast = _row(sums, DIFFERENCES_2, at) / pairs
    if kind == _VARIANCE:
        return (spread + contrast) * 0.25
    if kind == _CORRELATION:
        return where(spread + contrast > 0, (spread - contrast) / (spread + contrast), 1)
    return (spread - contrast + sum_mean * sum_mean) * 0.25  # Only the autocorrelation is left.


@inlined
def _of_information(kind: int, sums: Array, at: int, pairs: Vector) -> Vector:
    marginal = _row(sums, MARGINAL_BITS, at) / (2 * pairs)
    mutual = 2 * marginal - _row(sums, CELL_BITS, at) / (2 * pairs)
    value = 0 - mutual / marginal if kind == _INFORMATION_1 else square_root(1 - exponential(-2 * mutual))
    return where(mutual > _NO_INFORMATION, value, 0)


@inlined
def measure_at(kind: int, first_level: int, sums: Array, at: int, pairs: Vector) -> Vector:
    if kind < _ROWS:
        return _row(sums, kind, at) / pairs
    if kind == _DIFFERENCE_VARIANCE:
        mean = _row(sums, DIFFERENCES, at) / pairs
        return maximum(_row(sums, DIFFERENCES_2, at) / pairs - mean * mean, 0)
    if (kind == _ASM) | (kind == _ENERGY):
        asm = _row(sums, SQUARES, at) / (4 * pairs * pairs)
        return asm if kind == _ASM else square_root(asm)
    if kind == _ENTROPY:
        bits = _row(sums, CELL_BITS, at) / (2 * pairs)
        return where(bits > _NO_INFORMATION, bits, 0)
    if kind == _MAXIMUM:
        return _row(sums, PEAK, at) / (2 * pairs)
    if kind == DIFFERENCE_ASM:
        return _row(sums, DIFFERENCE_SQUARES, at) / (pairs * pairs)
    if (kind == _INFORMATION_1) | (kind == _INFORMATION_2):
        return _of_information(kind, sums, at, pairs)
    return _of_moments(kind, first_level, sums, at, pairs)


@helper
def add_offset(request: Record, matrix: int, pool: Record) -> bool:
    """Add one matrix's measures to the pool. True if that ends a group, whose means are then in `values`."""
    place = matrix % request.pooled
    pairs = _row(pool.sums, PAIRS, 0)
    offsets = where(pairs > 0, pairs / pairs, 0)
    if place:
        offsets += load(pool.offsets, 0, _STEP)
    store(pool.offsets, 0, offsets)
    for index in range(request.measure_count):
        value = where(
            pairs > 0, measure_at(request.measures[index], request.first_level, pool.sums, 0, pairs), 0
        )
        if place:
            value += _row(pool.values, index, 0)
        if place == request.pooled - 1:
            value /= offsets  # NaN where no offset has a pair.
        store(pool.values, index * SPAN, value)
    return place == request.pooled - 1
