"""Completed LBP: the signs of the ring's differences, their magnitudes, and the centre's grey.

    S = riu2([g_p ≥ c])        M = riu2([|g_p − c| ≥ mean |g_p − c|])        C = [c ≥ mean c]

The means are over the image, so they take a stage of their own. The row is the histogram of
(S·(P + 2) + M)·2 + C.
"""

import numpy as np

from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, Record, layout
from fastex_kernels.loops.counting import COUNTER, count, flush, normalise
from fastex_kernels.loops.driver import kernel
from fastex_kernels.loops.ring import (
    BITS,
    OFFSETS,
    PRECISION,
    RING,
    TIE,
    UNIT,
    least_grey_reaching,
    load_rings,
    on_grid,
    pixel_sample,
    rise_at,
    riu2,
    set_bit,
)
from fastex_kernels.loops.slabs import SLAB, Image, Stretch, count_valid, sum_valid, valid_at
from fastex_kernels.simd import (
    FOLDED,
    LANES,
    Vector,
    absolute,
    cast,
    fold,
    load,
    maximum,
    minimum,
    repeat,
    total,
    view,
    where,
)

_CENTRES, _GREYS, _MAGNITUDES, COUNTS = range(4)  # The totals.
_DROPPED_BITS = 5  # So that the magnitudes of 32 points add up within an int32.

PLAN = layout(totals=np.int64, ring=RING)
WORK = layout(slab=SLAB, offsets=OFFSETS, signs=BITS, magnitudes=BITS, counter=COUNTER)


@inlined
def _distance(first: Vector, second: Vector) -> Vector:
    return maximum(first, second) - minimum(first, second)


@inlined
def _survey(stretch: Stretch, ring: Record, work: Record, totals: Array) -> None:
    grey, sums = work.slab.grey, repeat(0, np.int64, FOLDED)
    for at in range(stretch.start, stretch.stop, LANES):
        centre, whole, around = load(grey, at, LANES), repeat(0, np.uint16, LANES), repeat(0, np.int32, LANES)
        for point in range(ring.points):
            if on_grid(ring, point):
                whole += cast(_distance(pixel_sample(grey, at, work.offsets, point), centre), np.uint16)
            else:
                around += absolute(rise_at(grey, at, ring, work.offsets, point, centre)) >> _DROPPED_BITS
        around += cast(whole, np.int32) << PRECISION - _DROPPED_BITS
        pairs = view(where(valid_at(work.slab, at), around, 0), np.int64)
        sums += fold((pairs & 0xFFFFFFFF) + (pairs >> 32))
    totals[_MAGNITUDES] += total(sums)
    totals[_CENTRES] += count_valid(work.slab.valid, stretch)
    totals[_GREYS] += sum_valid(grey, work.slab.valid, stretch)


@helper
def _accumulate(stage: int, image: Image, piece: int, plan: Record, work: Record, totals: Array) -> None:
    ring, grey = plan.ring, work.slab.grey
    stretch = load_rings(image, piece, ring, True, work.slab, work.offsets)
    if stage == 0:
        _survey(stretch, ring, work, totals)
        return
    centres, bins = max(totals[_CENTRES], 1), plan.totals - COUNTS
    bright = least_grey_reaching(totals[_GREYS] / centres)
    large = (totals[_MAGNITUDES] // (centres * ring.points) << _DROPPED_BITS) - TIE
    large_step = (large + UNIT - 1) >> PRECISION
    for at in range(stretch.start, stretch.stop, LANES):
        centre = load(grey, at, LANES)
        for point in range(ring.points):
            if on_grid(ring, point):
                pixel = pixel_sample(grey, at, work.offsets, point)
                set_bit(work.signs, point, pixel >= centre)
                set_bit(work.magnitudes, point, _distance(pixel, centre) >= large_step)
            else:
                rise = rise_at(grey, at, ring, work.offsets, point, centre)
                set_bit(work.signs, point, rise >= -TIE)
                set_bit(work.magnitudes, point, absolute(rise) >= large)
        codes = cast(riu2(work.signs, ring.points), np.uint16) * (ring.points + 2)
        codes += cast(riu2(work.magnitudes, ring.points), np.uint16)
        codes += codes + cast(centre >= bright, np.uint16)
        count(work.counter, codes, valid_at(work.slab, at), bins)
    flush(work.counter, bins, totals[COUNTS:])


@helper
def _finish(image: Image, plan: Record, work: Record, totals: Array, out: Array) -> None:
    normalise(totals[COUNTS:], out)


KERNEL = kernel(PLAN, WORK, _accumulate, _finish, stages=2)
