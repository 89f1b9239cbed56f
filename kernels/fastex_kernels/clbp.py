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
    RING,
    TIE,
    grey_at,
    least_grey_reaching,
    load_rings,
    riu2,
    sample,
    set_bit,
)
from fastex_kernels.loops.slabs import SLAB, Image, Stretch, count_valid, sum_valid, valid_at
from fastex_kernels.simd import FOLDED, LANES, absolute, cast, fold, load, repeat, total, where

_CENTRES, _GREYS, _MAGNITUDES, COUNTS = range(4)  # The totals.
_DROPPED_BITS = 5  # So that the magnitudes of 32 points add up within an int32.

PLAN = layout(totals=np.int64, ring=RING)
WORK = layout(slab=SLAB, offsets=OFFSETS, signs=BITS, magnitudes=BITS, counter=COUNTER)


@inlined
def _survey(stretch: Stretch, ring: Record, work: Record, totals: Array) -> None:
    grey, sums = work.slab.grey, repeat(0, np.int64, FOLDED)
    for at in range(stretch.start, stretch.stop, LANES):
        centre, around = grey_at(grey, at), repeat(0, np.int32, LANES)
        for point in range(ring.points):
            around += absolute(sample(grey, at, ring, work.offsets, point) - centre) >> _DROPPED_BITS
        sums += fold(cast(where(valid_at(work.slab, at), around, 0), np.int64))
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
    for at in range(stretch.start, stretch.stop, LANES):
        centre = grey_at(grey, at)
        for point in range(ring.points):
            rise = sample(grey, at, ring, work.offsets, point) - centre
            set_bit(work.signs, point, rise >= -TIE)
            set_bit(work.magnitudes, point, absolute(rise) >= large)
        codes = cast(riu2(work.signs, ring.points), np.uint16) * (ring.points + 2)
        codes += cast(riu2(work.magnitudes, ring.points), np.uint16)
        codes += codes + cast(load(grey, at, LANES) >= bright, np.uint16)
        count(work.counter, codes, valid_at(work.slab, at), bins)
    flush(work.counter, bins, totals[COUNTS:])


@helper
def _finish(image: Image, plan: Record, work: Record, totals: Array, out: Array) -> None:
    normalise(totals[COUNTS:], out)


KERNEL = kernel(PLAN, WORK, _accumulate, _finish, stages=2)
