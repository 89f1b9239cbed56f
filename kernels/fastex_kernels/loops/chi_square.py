"""The chi-square distance Σ (a − b)²/(a + b) between rows."""

import numpy as np

from fastex_kernels.jit.compiling import reads, worker, writes
from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array
from fastex_kernels.loops.driver import claim_range
from fastex_kernels.simd import LANES, Vector, bits_of, lane, load, multiply_add, repeat

PANEL = LANES // 4
"""References are transposed this many at a time, one to a lane."""

QUERIES = 128
"""Slots claim queries in groups of this many, which pays for transposing."""

_TINY = 1e-70  # Turns 0/0 into 0. The product of four stays a normal number.


@inlined
def _term(query: Array, panel: Array, column: int) -> tuple[Vector, Vector]:
    value, references = query[np.uint64(column)], load(panel, column * PANEL, PANEL)
    difference = references - value
    return difference * difference, references + value + _TINY


@inlined
def _add(left: tuple[Vector, Vector], right: tuple[Vector, Vector]) -> tuple[Vector, Vector]:
    return multiply_add(left[0], right[1], right[0] * left[1]), left[1] * right[1]


@inlined
def _distances(query: Array, panel: Array) -> Vector:
    """Division is slow, so four fractions go over a common denominator."""
    sums, grouped = repeat(0, np.float64, PANEL), len(query) & -4
    for at in range(0, grouped, 4):
        near = _add(_term(query, panel, at), _term(query, panel, at + 1))
        above, below = _add(near, _add(_term(query, panel, at + 2), _term(query, panel, at + 3)))
        sums += above / below
    for at in range(grouped, len(query)):
        above, below = _term(query, panel, at)
        sums += above / below
    return sums


@helper
def _insert(distance: float, index: int, distances: Array, indices: Array) -> None:
    """Keep a sorted list of the nearest; an earlier entry stays ahead of an equal one."""
    place = len(distances) - 1
    if distance < distances[place]:
        while place and distances[place - 1] > distance:
            distances[place], indices[place] = distances[place - 1], indices[place - 1]
            place -= 1
        distances[place], indices[place] = distance, index


@worker(
    writes(np.int64),
    reads(np.float64, 2),
    reads(np.float64, 2),
    writes(np.float64, 2),
    writes(np.float64, 2),
    writes(np.int64, 2),
)
def chi_square(
    slot: int, cursor: Array, queries: Array, references: Array, panels: Array, out: Array, nearest: Array
) -> None:
    """Fill `out` with all distances or, if `nearest` has columns, with the least; those start infinite."""
    panel = panels[slot]
    first, stop = claim_range(cursor)
    while first < stop:
        for start in range(0, len(references), PANEL):
            filled = min(PANEL, len(references) - start)
            for index in range(filled):
                reference = references[start + index]
                for column in range(len(reference)):
                    panel[np.uint64(column * PANEL + index)] = reference[column]
            for row in range(first * QUERIES, min(stop * QUERIES, len(queries))):
                distances = _distances(queries[row], panel)
                if nearest.shape[1] == 0:
                    for index in range(filled):
                        out[row, start + index] = lane(distances, index)
                elif bits_of(distances < out[row, -1]):
                    for index in range(filled):
                        _insert(lane(distances, index), start + index, out[row], nearest[row])
        first, stop = claim_range(cursor)
