"""Local binary patterns: bit p says whether ring sample p reaches the centre.

    code = Σ_p [g_p ≥ c]·2^p

The row is the histogram of the codes, after the plan's mapping.
"""

import numpy as np

from fastex_kernels.jit.embedding import describer
from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, Record, layout
from fastex_kernels.loops.counting import COUNTER, count, flush, normalise
from fastex_kernels.loops.drawing import CODES, drawer
from fastex_kernels.loops.driver import kernel
from fastex_kernels.loops.ring import (
    BITS,
    OFFSETS,
    RING,
    TIE,
    binary,
    bit,
    diagonal_reaches,
    grey_at,
    load_rings,
    on_grid,
    pixel_sample,
    riu2,
    rotated,
    sample,
    set_bit,
)
from fastex_kernels.loops.slabs import SLAB, Image, Stretch, valid_at
from fastex_kernels.simd import LANES, Vector, cast, load, minimum, repeat, where

MAPPINGS = ("riu2", "u2", "ri", "none")
_RIU2, _U2, _RI, _NONE = range(4)
_MAX_RI_BINS = 4116  # At 16 points.

# `totals` is the number of possible codes; for "ri", `occurring` lists those that get a column.
PLAN = layout(totals=np.int64, mapping=np.int64, ring=RING, occurring=(np.uint16, _MAX_RI_BINS))
WORK = layout(slab=SLAB, offsets=OFFSETS, bits=BITS, counter=COUNTER, codes=CODES)


@inlined
def compare_ring(grey: Array, at: int, ring: Record, offsets: Array, bits: Array) -> None:
    """Set the bits of the centres from `at` on."""
    centre = load(grey, at, LANES)
    if ring.is_square:
        for point in range(0, 8, 2):
            set_bit(bits, point, pixel_sample(grey, at, offsets, point) >= centre)
            set_bit(bits, point + 1, diagonal_reaches(grey, at, offsets, point + 1, centre))
        return
    bar = grey_at(grey, at) - TIE
    for point in range(ring.points):
        if on_grid(ring, point):
            set_bit(bits, point, pixel_sample(grey, at, offsets, point) >= centre)
        else:
            set_bit(bits, point, sample(grey, at, ring, offsets, point) >= bar)


@inlined
def _u2(bits: Array, points: int) -> Vector:
    """Uniform patterns numbered by their ones, then by how far back from bit 0 those start."""
    back = repeat(0, np.uint8, LANES)
    for point in range(1, points):
        back = where(bit(bits, point) > bit(bits, point - 1), points - point, back)
    ones = cast(riu2(bits, points), np.uint32)
    code = (ones - 1) * points + cast(back, np.uint32) + 1
    return where(ones == 0, 0, where(ones > points, points * (points - 1) + 2, code))


@inlined
def _mapped(plan: Record, bits: Array) -> Vector:
    points = plan.ring.points
    if plan.mapping == _RIU2:
        return cast(riu2(bits, points), np.uint32)
    if plan.mapping == _U2:
        return _u2(bits, points)
    code = smallest = binary(bits, points)
    if plan.mapping == _RI:
        for steps in range(1, points):
            smallest = minimum(smallest, rotated(code, steps, points))
    return smallest


@inlined
def _prepare(image: Image, piece: int, plan: Record, work: Record) -> Stretch:
    return load_rings(image, piece, plan.ring, True, work.slab, work.offsets)


@inlined
def _codes_at(at: int, stretch: Stretch, plan: Record, work: Record) -> Vector:
    compare_ring(work.slab.grey, at, plan.ring, work.offsets, work.bits)
    return _mapped(plan, work.bits)


@helper
def _accumulate(stage: int, image: Image, piece: int, plan: Record, work: Record, totals: Array) -> None:
    stretch = _prepare(image, piece, plan, work)
    for at in range(stretch.start, stretch.stop, LANES):
        compare_ring(work.slab.grey, at, plan.ring, work.offsets, work.bits)
        if plan.mapping == _RIU2:  # These codes can stay bytes.
            count(work.counter, riu2(work.bits, plan.ring.points), valid_at(work.slab, at), plan.totals)
        else:
            count(work.counter, _mapped(plan, work.bits), valid_at(work.slab, at), plan.totals)
    flush(work.counter, plan.totals, totals)


@helper
def _finish(image: Image, plan: Record, work: Record, totals: Array, out: Array) -> None:
    if plan.mapping == _RI:
        for column in range(len(out)):
            totals[column] = totals[plan.occurring[column]]
    normalise(totals, out)


KERNEL = kernel(PLAN, WORK, _accumulate, _finish)
DRAW = drawer(PLAN, WORK, _prepare, _codes_at)
describe = describer(KERNEL)
