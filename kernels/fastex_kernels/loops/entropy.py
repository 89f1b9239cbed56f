"""The terms of an entropy: for counts c that add up to n, it is (n·log₂ n − Σ c·log₂ c) / n."""

import math
from typing import Any

import numpy as np
from numba import uint64

from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, Record, layout
from fastex_kernels.simd import LANES

SMALL = 16 if LANES == 64 else 8
"""How many of the smallest counts have terms that fit one register."""

HALF_BITS = 24
_TABULATED = 4096

TERMS = layout(exact=(np.float64, _TABULATED), high=(np.uint32, SMALL), low=(np.uint32, SMALL))
"""c·log₂ c for counts c; for the smallest also in two halves of fixed point, which fit registers."""


def term_fields() -> dict[str, Any]:
    """The fields of `TERMS`."""
    counts = np.arange(_TABULATED)
    exact = counts * np.log2(np.maximum(counts, 1))
    fixed = np.round(exact[:SMALL] * 2.0 ** (2 * HALF_BITS - 6)).astype(np.int64)
    return {"exact": exact, "high": fixed >> HALF_BITS, "low": fixed & (2**HALF_BITS - 1)}


@inlined
def entropy_term(terms: Record, count: int) -> float:
    return terms.exact[uint64(count)] if count < _TABULATED else count * math.log2(count)


@inlined
def _tabulated(terms: Record, counts: Array, at: int) -> float:
    return terms.exact[uint64(counts[uint64(at)] & _TABULATED - 1)]


@helper
def sum_terms(terms: Record, counts: Array) -> float:
    """Σ c·log₂ c. Counts beyond the table are put right afterwards: a call in the loop would slow it."""
    first = second = third = fourth = 0.0  # Four chains of additions run side by side.
    whole, any_bits = len(counts) & -4, np.uint32(0)
    for at in range(0, whole, 4):
        first, second = first + _tabulated(terms, counts, at), second + _tabulated(terms, counts, at + 1)
        third, fourth = third + _tabulated(terms, counts, at + 2), fourth + _tabulated(terms, counts, at + 3)
    for at in range(whole, len(counts)):
        first += _tabulated(terms, counts, at)
    for at in range(len(counts)):
        any_bits |= counts[uint64(at)]
    for at in range(len(counts) if any_bits >= _TABULATED else 0):
        if counts[at] >= _TABULATED:
            first += entropy_term(terms, counts[at]) - _tabulated(terms, counts, at)
    return (first + second) + (third + fourth)
