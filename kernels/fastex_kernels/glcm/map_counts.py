"""Histograms of the keys in a window that slides along a row, for the measures that are not sums.

A step adds one column of keys and removes another, and looks up what each changes in the entropy and
in the squares. Nothing is read off the histogram, so the number of levels costs nothing.

A counter is an index into the table of those changes, which has three parts of `part` entries: for a key
that stands for two cells of the symmetric matrix, for one on its diagonal, and zeros for key 0. So
counting takes no branch.
"""

import numpy as np
from numba import int64

from fastex_kernels.glcm.map_keys import KEYS
from fastex_kernels.glcm.measures import SPAN
from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, Record, layout
from fastex_kernels.simd import Vector, load, repeat, store

MAX_PAIRS = 2**20
"""The most that one window may hold."""

# `found` has Σ c·log₂ c and Σ c² for each window, with c the counts of the symmetric matrix.
TALLY = layout(
    peak=np.int64,
    found=(np.float64, (SPAN, 2)),
    counters=(np.uint32, KEYS),
    cells_holding=(np.int32, 2 * MAX_PAIRS + 1),
)


@inlined
def _follow_peak(counter: int, sign: int, part: int, tally: Record) -> None:
    """Keep up the largest count, as a pair is added at `counter` or taken away down to it."""
    if counter < 2 * part:
        size = 2 if counter >= part else 1
        low = (counter - part) * 2 if counter >= part else counter
        tally.cells_holding[low] -= sign
        tally.cells_holding[low + size] += sign
        peak = max(tally.peak, low + size)
        while peak and not tally.cells_holding[peak]:
            peak -= 1
        tally.peak = peak


@inlined
def _count(key: int, sign: int, changes: Array, peaks: Array, tally: Record) -> Vector:
    counter = int64(tally.counters[key])
    tally.counters[key] = counter + sign
    counter += min(sign, 0)
    if peaks.size:
        _follow_peak(counter, sign, len(changes) // 3, tally)
    return load(changes, 2 * counter, 2)


@inlined
def _count_window(
    keys: Array, stride: int, boxes: Array, left: int, sign: int, changes: Array, peaks: Array, tally: Record
) -> Vector:
    total = repeat(0, np.float64, 2)
    for box in range(len(boxes)):
        start, height, width = boxes[box, 0] + left, boxes[box, 1], boxes[box, 2]
        for column in range(start, start + width):
            for row in range(height):
                total += _count(keys[np.uint64(column + row * stride)], sign, changes, peaks, tally)
    return total


@inlined
def _slide(
    keys: Array, stride: int, boxes: Array, count: int, changes: Array, peaks: Array, tally: Record
) -> None:
    total = _count_window(keys, stride, boxes, 0, 1, changes, peaks, tally)
    for left in range(count):
        store(tally.found, 2 * left, total)
        if peaks.size:
            peaks[left] = tally.peak
        for box in range(len(boxes)):
            at, width = boxes[box, 0] + left, boxes[box, 2]
            stop = at + boxes[box, 1] * stride
            while at < stop:  # LLVM would unroll a range, which costs more than it saves on a short column.
                lost = _count(keys[np.uint64(at)], -1, changes, peaks, tally)
                total += _count(keys[np.uint64(at + width)], 1, changes, peaks, tally) - lost
                at += stride
    _count_window(keys, stride, boxes, count, -1, changes, peaks, tally)


@helper
def slide(
    keys: Array,
    stride: int,
    boxes: Array,
    count: int,
    diagonal: int,
    changes: Array,
    peaks: Array,
    tally: Record,
) -> None:
    """Fill `tally.found` for `count` windows, and `peaks` with their largest counts unless it is empty.

    The first window holds the keys in `boxes`, each a flat start, a height and a width. Keys 1 to
    `diagonal` lie on the diagonal. The tally's counters are zero before and after.
    """
    part = len(changes) // 3
    tally.counters[0] = 2 * part
    for key in range(1, diagonal + 1):
        tally.counters[key] = part
    if peaks.size:
        _slide(keys, stride, boxes, count, changes, peaks, tally)
    else:  # The same again, compiled without the peaks.
        _slide(keys, stride, boxes, count, changes, peaks[:0], tally)
    for key in range(diagonal + 1):
        tally.counters[key] = 0
