"""Histograms of codes, and sums that do not depend on the order of pieces."""

import math

import numpy as np

from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, Record, layout
from fastex_kernels.loops.slabs import Image, centres, copy_area, fill, is_masked
from fastex_kernels.simd import (
    LANES,
    SLACK,
    Vector,
    bits_of,
    cast,
    count_bits,
    lane_numbers,
    load,
    repeat,
    store,
    total,
    where,
)

MAX_BINS = 2**16
COPIES = 4
"""Neighbouring pixels count into different copies of a table, since equal ones would stall on one."""

_LAG = 2
QUEUE = layout(pushed=np.int64, indices=(np.uint32, 2 * _LAG * LANES))
"""Indices wait here for a while: reading them straight after the vector store that wrote them stalls."""

_WAITING = 128 * LANES  # Few enough for counts in byte lanes.
COUNTER = layout(
    filled=np.int64, waiting=(np.uint8, _WAITING), queue=QUEUE, table=(np.uint32, COPIES * (MAX_BINS + SLACK))
)

_FRACTION = 2**40
PIXELS, GREYS, SQUARES, MOMENTS = range(4)  # Where `add_moments` keeps its totals, and how many.


@inlined
def _increment_queued(table: Array, queue: Record, number: int) -> None:
    start = np.uint64((number & 2 * _LAG - 1) * LANES)
    for lane in range(LANES):
        table[queue.indices[start + np.uint64(lane)]] += np.uint32(1)


@inlined
def increment(table: Array, indices: Vector, queue: Record) -> None:
    """Add one to `table` at each of `LANES` uint32 indices, by the time of the next `empty_queue`."""
    pushed = queue.pushed
    queue.pushed = pushed + 1
    store(queue.indices, (pushed & 2 * _LAG - 1) * LANES, indices)
    if pushed >= _LAG:
        _increment_queued(table, queue, pushed - _LAG)


@helper
def empty_queue(table: Array, queue: Record) -> None:
    for number in range(max(queue.pushed - _LAG, 0), queue.pushed):
        _increment_queued(table, queue, number)
    queue.pushed = 0


@helper
def _count_waiting(counter: Record, bins: int) -> None:
    """With few bins, comparing every code with each is quicker than an increment per code."""
    for code in range(0, bins, 4):
        first = second = third = fourth = repeat(0, np.uint8, LANES)
        for at in range(0, counter.filled, LANES):
            codes = load(counter.waiting, at, LANES)
            first, second = (
                where(codes == code, first + 1, first),
                where(codes == code + 1, second + 1, second),
            )
            third, fourth = (
                where(codes == code + 2, third + 1, third),
                where(codes == code + 3, fourth + 1, fourth),
            )
        for step, found in enumerate((first, second, third, fourth)):
            counter.table[code + step] += total(cast(found, np.uint16))
    counter.filled = 0


@inlined
def _pitch(bins: int) -> int:
    """The length of one copy: whole vectors, and a last bin for the pixels that do not count."""
    return ((bins + 15) & -16) + 16


@inlined
def count(counter: Record, codes: Vector, valid: Vector, bins: int) -> None:
    """Count the valid lanes of unsigned `codes`, which lie below `bins`."""
    if bins <= LANES:
        store(counter.waiting, counter.filled, where(valid, cast(codes, np.uint8), 255))
        counter.filled += LANES
        if counter.filled == _WAITING:
            _count_waiting(counter, bins)
    else:
        copies = (lane_numbers(np.uint32, LANES) & (COPIES - 1)) * _pitch(bins)
        indices = where(valid, cast(codes, np.uint32), _pitch(bins) - 1) + copies
        increment(counter.table, indices, counter.queue)


@helper
def flush(counter: Record, bins: int, totals: Array) -> None:
    """Move the counts to the start of `totals`, which needs a vector's slack."""
    if counter.filled:
        _count_waiting(counter, bins)
    empty_queue(counter.table, counter.queue)
    pitch = _pitch(bins)
    for copy in range(COPIES):
        counter.table[copy * pitch + pitch - 1] = 0
    for at in range(0, bins, 16):
        counts = repeat(0, np.uint32, 16)
        for copy in range(COPIES):
            counts += load(counter.table, copy * pitch + at, 16)
            store(counter.table, copy * pitch + at, repeat(0, np.uint32, 16))
        store(totals, at, load(totals, at, 16) + cast(counts, np.int64))


@helper
def normalise(counts: Array, out: Array) -> None:
    """Write the first counts to `out` as shares of their sum; NaN if there are none."""
    number = 0
    for at in range(len(out)):
        number += counts[at]
    for at in range(len(out)):
        out[at] = counts[at] / number


@helper
def normalise_each(counts: Array, bins: int, out: Array) -> None:
    """`normalise` consecutive histograms of one size; the last may be shorter."""
    for start in range(0, len(out), bins):
        normalise(counts[start:], out[start : start + bins])


@inlined
def add_real(totals: Array, at: int, value: float) -> None:
    """Add to a real number kept as two totals: its whole part and its fraction."""
    whole = math.floor(value)
    fraction = totals[at + 1] + int((value - whole) * _FRACTION)
    totals[at] += whole + fraction // _FRACTION  # Carried, or the many strips of a thin image would overflow.
    totals[at + 1] = fraction % _FRACTION


@inlined
def real(totals: Array, at: int) -> float:
    return totals[at] + totals[at + 1] / _FRACTION


@helper
def add_moments(image: Image, piece: int, slab: Record, totals: Array) -> None:
    """Add a piece's pixels inside the mask, their greys and their squares to the first totals."""
    area = centres(image, piece, 0)
    size = area.height * area.width
    copy_area(image.pixels, image.width, area, slab.grey)
    if is_masked(image):
        copy_area(image.mask, image.width, area, slab.inside)
    else:
        fill(slab.inside, 0, size, 1)
    fill(slab.inside, size, 1, 0)
    pixels = 0
    greys = squares = repeat(0, np.uint32, LANES)  # A piece's squares stay just under 2³².
    for at in range(0, size, LANES):
        inside = load(slab.inside, at, LANES) != 0
        grey = cast(where(inside, load(slab.grey, at, LANES), 0), np.uint32)
        pixels += count_bits(bits_of(inside))
        greys += grey
        squares += grey * grey
    totals[PIXELS] += pixels
    totals[GREYS] += total(greys)
    totals[SQUARES] += total(squares)


@helper
def mean_and_variance(totals: Array) -> tuple[int, float, float]:
    """The mean's whole part, its fraction, and the variance. Added brightness moves only the first."""
    pixels = max(totals[PIXELS], 1)
    whole = totals[GREYS] // pixels
    fraction = (totals[GREYS] - whole * pixels) / pixels
    squares = totals[SQUARES] - 2 * whole * totals[GREYS] + whole * whole * pixels
    return whole, fraction, squares / pixels - fraction * fraction
