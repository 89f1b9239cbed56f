"""The terms of an entropy: for counts c that add up to n, it is (n·log₂ n − Σ c·log₂ c) / n."""

import math
from typing import Any

import numpy as np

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
    return terms.exact[np.uint64(count)] if count < _TABULATED else count * math.log2(count)


@helper
def sum_terms(terms: Record, counts: Array) -> float:
    first = second = third = fourth = 0.0  # Four chains of additions run side by side.
    for group in range(len(counts) >> 2):
        four = counts[4 * group :]
        first, second = first + entropy_term(terms, four[0]), second + entropy_term(terms, four[1])
        third, fourth = third + entropy_term(terms, four[2]), fourth + entropy_term(terms, four[3])
    for count in counts[len(counts) & -4 :]:
        first += entropy_term(terms, count)
    return (first + second) + (third + fourth)
