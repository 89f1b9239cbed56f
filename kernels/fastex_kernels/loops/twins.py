"""Counting small codes two at a time, which halves the increments.

A table has a row for the first code and a column for the second, and its margins add up to the
histogram. Summing it takes a while, so this pays only for thousands of codes.
"""

import numpy as np

from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, Record, layout
from fastex_kernels.loops.counting import QUEUE, empty_queue, increment
from fastex_kernels.simd import LANES, Vector, cast, lane_numbers, load, repeat, store, total

IGNORED = 81
"""The greatest code. It marks a pixel that does not count."""

LEAST_CODES = 2048

_PITCH, _THIRD = 96, 32
_COPY = (IGNORED + 1) * _PITCH  # There are two, as equal neighbours would stall on one counter.

# 16 bits hold half the positions of a slab, and keep the table in the first cache.
TWINS = layout(queue=QUEUE, table=(np.uint16, 2 * _COPY), columns=(np.uint16, _PITCH))


@inlined
def count_twins(twins: Record, first: Vector, second: Vector) -> None:
    """Count two vectors of byte codes."""
    copies = (lane_numbers(np.uint16, LANES) & 1) * _COPY
    indices = cast(first, np.uint16) * _PITCH + cast(second, np.uint16) + copies
    increment(twins.table, cast(indices, np.uint32), twins.queue)


@inlined
def _take(table: Array, at: int) -> Vector:
    counts = load(table, at, _THIRD) + load(table, _COPY + at, _THIRD)
    store(table, at, repeat(0, np.uint16, _THIRD))
    store(table, _COPY + at, repeat(0, np.uint16, _THIRD))
    return counts


@helper
def flush_twins(twins: Record, totals: Array) -> None:
    """Move one piece's counts to the start of `totals`."""
    empty_queue(twins.table, twins.queue)
    for code in range(IGNORED + 1):
        row = repeat(0, np.uint16, _THIRD)
        for at in range(0, _PITCH, _THIRD):
            counts = _take(twins.table, code * _PITCH + at)
            row += counts
            store(twins.columns, at, load(twins.columns, at, _THIRD) + counts if code else counts)
        if code < IGNORED:
            totals[code] += total(row)
    for code in range(IGNORED):
        totals[code] += twins.columns[code]
