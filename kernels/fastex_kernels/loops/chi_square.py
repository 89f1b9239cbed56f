"""The chi-square distance Σ (a − b)²/(a + b) between rows.

It is also Σ a + Σ b − 4·Σ 1/(1/a + 1/b), which takes half the work once the reciprocals are known.
That difference loses digits between rows that are nearly equal, so those take the first form.
"""

import numpy as np

from fastex_kernels.jit.compiling import reads, worker, writes
from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array
from fastex_kernels.loops.driver import claim_range
from fastex_kernels.simd import LANES, Vector, bits_of, lane, load, multiply_add, repeat, store, total, where

PANEL = LANES // 8
"""References are transposed this many at a time, one to a lane."""

QUERIES = 128
"""Slots claim queries in groups of this many, which pays for transposing."""

GROUP = 8
"""Columns that share a division."""

_TINY = 1e-70  # Turns 0/0 into 0. The product of four stays a normal number.
_LEAST = 1e-36  # Stands in for less when inverted. The product of eight reciprocals stays finite.
_NEAR = 2.0**-10  # Of Σ a + Σ b. A greater distance keeps twelve digits in the second form.
_NEGLIGIBLE = 1e-15  # A greater distance is not moved by `_LEAST`.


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


@inlined
def _inverses(query: Array, panel: Array, column: int) -> tuple[Vector, Vector]:
    """1/(1/a + 1/b) for two columns, as one fraction."""
    first = load(panel, column * PANEL, PANEL) + query[np.uint64(column)]
    second = load(panel, (column + 1) * PANEL, PANEL) + query[np.uint64(column + 1)]
    return first + second, first * second


@inlined
def _overlaps(query: Array, panel: Array) -> Vector:
    """Σ ab/(a + b), from reciprocals in whole groups."""
    sums = repeat(0, np.float64, PANEL)
    for at in range(0, len(query), GROUP):
        near = _add(_inverses(query, panel, at), _inverses(query, panel, at + 2))
        above, below = _add(near, _add(_inverses(query, panel, at + 4), _inverses(query, panel, at + 6)))
        sums += above / below
    return sums


@inlined
def _inverted(values: Vector) -> Vector:
    return 1 / where(values > _LEAST, values, _LEAST)


@helper
def _invert_query(query: Array, inverse: Array) -> float:
    """Write the reciprocals, as if zeros filled the last group, and return the sum."""
    for column in range(len(query)):
        inverse[column] = query[column]
    for column in range(len(query), len(inverse)):
        inverse[column] = 0
    sums = repeat(0, np.float64, GROUP)
    for at in range(0, len(inverse), GROUP):
        values = load(inverse, at, GROUP)
        sums += values
        store(inverse, at, _inverted(values))
    return total(sums)


@inlined
def _load_panel(references: Array, panel: Array, inverse: Array, columns: int) -> Vector:
    """Transpose and invert some references, and return their sums. The rest of `panel` stays zero."""
    for index in range(len(references)):
        reference = references[index]
        for column in range(len(reference)):
            panel[np.uint64(column * PANEL + index)] = reference[column]
    sums = repeat(0, np.float64, PANEL)
    for at in range(0, columns * PANEL, PANEL):
        values = load(panel, at, PANEL)
        sums += values
        store(inverse, at, _inverted(values))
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


@inlined
def _report(distances: Vector, start: int, filled: int, row: int, out: Array, nearest: Array) -> None:
    if nearest.shape[1] == 0:
        for index in range(filled):
            out[row, start + index] = lane(distances, index)
    elif bits_of(distances < out[row, -1]):
        for index in range(filled):
            _insert(lane(distances, index), start + index, out[row], nearest[row])


@worker(
    writes(np.int64),
    reads(np.float64, 2),
    reads(np.float64, 2),
    writes(np.float64, 2),
    writes(np.float64, 2),
    writes(np.int64, 2),
)
def chi_square(
    slot: int, cursor: Array, queries: Array, references: Array, scratch: Array, out: Array, nearest: Array
) -> None:
    """Fill `out` with all distances or, if `nearest` has columns, with the least; those start infinite."""
    columns = queries.shape[1] + -queries.shape[1] % GROUP
    panel, inverse_panel = scratch[slot], scratch[slot, columns * PANEL :]
    query_sums, inverses = inverse_panel[columns * PANEL :], inverse_panel[columns * PANEL + QUERIES :]
    first, stop = claim_range(cursor)
    while first < stop:
        for top in range(first * QUERIES, stop * QUERIES, QUERIES):
            rows = min(QUERIES, len(queries) - top)
            for row in range(rows):
                query_sums[row] = _invert_query(queries[top + row], inverses[row * columns :][:columns])
            for start in range(0, len(references), PANEL):
                filled = min(PANEL, len(references) - start)
                sums = _load_panel(references[start : start + filled], panel, inverse_panel, columns)
                for row in range(rows):
                    both = sums + query_sums[row]
                    distances = both - _overlaps(inverses[row * columns :][:columns], inverse_panel) * 4
                    near = distances < both * _NEAR + _NEGLIGIBLE
                    if bits_of(near):
                        distances = where(near, _distances(queries[top + row], panel), distances)
                    _report(distances, start, filled, top + row, out, nearest)
        first, stop = claim_range(cursor)


def scratch_size(queries: int, columns: int) -> int:
    """The numbers that a slot needs: two panels, then a group's sums and reciprocals."""
    return (columns + -columns % GROUP) * (2 * PANEL + min(queries, QUERIES)) + QUERIES
