"""Circular difference patterns: bit p compares ring sample p with the one across the ring.

    code = Σ_(p < P/2) [g_p − g_(p + P/2) > threshold]·2^p

The row is the histogram of the codes.
"""

import numpy as np

from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, Record, layout
from fastex_kernels.loops.counting import COUNTER, count, flush, normalise
from fastex_kernels.loops.drawing import CODES, drawer
from fastex_kernels.loops.driver import kernel
from fastex_kernels.loops.ring import (
    BITS,
    OFFSETS,
    PRECISION,
    RING,
    TIE,
    binary,
    load_rings,
    on_grid,
    pixel_sample,
    sample,
    set_bit,
)
from fastex_kernels.loops.slabs import SLAB, Image, Stretch, valid_at
from fastex_kernels.simd import LANES, Vector, maximum

PLAN = layout(totals=np.int64, threshold=np.int64, ring=RING)  # The threshold is on the scale of samples.
WORK = layout(slab=SLAB, offsets=OFFSETS, bits=BITS, counter=COUNTER, codes=CODES)


@inlined
def _prepare(image: Image, piece: int, plan: Record, work: Record) -> Stretch:
    return load_rings(image, piece, plan.ring, False, work.slab, work.offsets)


@inlined
def _codes_at(at: int, stretch: Stretch, plan: Record, work: Record) -> Vector:
    ring, grey, half = plan.ring, work.slab.grey, plan.ring.points >> 1
    bar = plan.threshold + TIE
    for point in range(half):
        if on_grid(ring, point):
            near, far = (
                pixel_sample(grey, at, work.offsets, point),
                pixel_sample(grey, at, work.offsets, point + half),
            )
            set_bit(work.bits, point, maximum(near, far) - far > bar >> PRECISION)
        else:
            rise = sample(grey, at, ring, work.offsets, point) - sample(
                grey, at, ring, work.offsets, point + half
            )
            set_bit(work.bits, point, rise > bar)
    return binary(work.bits, half)


@helper
def _accumulate(stage: int, image: Image, piece: int, plan: Record, work: Record, totals: Array) -> None:
    stretch = _prepare(image, piece, plan, work)
    for at in range(stretch.start, stretch.stop, LANES):
        count(work.counter, _codes_at(at, stretch, plan, work), valid_at(work.slab, at), plan.totals)
    flush(work.counter, plan.totals, totals)


@helper
def _finish(image: Image, plan: Record, work: Record, totals: Array, out: Array) -> None:
    normalise(totals, out)


KERNEL = kernel(PLAN, WORK, _accumulate, _finish)
DRAW = drawer(PLAN, WORK, _prepare, _codes_at)
