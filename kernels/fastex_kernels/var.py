"""The variance of each ring against the image's, in logarithmic bins: alone, or joint with LBP.

    v = variance of the g_p / variance of the image, or 0 if that is flat
    bin = Σ_(0 < k < bins) [v ≥ 2^(−7 + 8k/bins)]

The row is the histogram of the bins, or of riu2([g_p ≥ c])·bins + bin.
"""

import numpy as np

from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, Record, layout
from fastex_kernels.loops.counting import (
    COUNTER,
    MOMENTS,
    add_moments,
    count,
    flush,
    mean_and_variance,
    normalise,
)
from fastex_kernels.loops.drawing import CODES, drawer
from fastex_kernels.loops.driver import kernel
from fastex_kernels.loops.ring import (
    BITS,
    OFFSETS,
    RING,
    TIE,
    UNIT,
    grey_at,
    load_rings,
    riu2,
    sample,
    set_bit,
)
from fastex_kernels.loops.slabs import SLAB, Image, Stretch, valid_at
from fastex_kernels.simd import LANES, Vector, cast, log2, maximum, minimum, multiply_add, repeat, view

_LOWEST_OCTAVE, _OCTAVES = -7, 8
_EDGE_TIE = 2e-6  # A variance this close below an edge, relatively, reaches it.

PLAN = layout(totals=np.int64, bins=np.int64, with_lbp=np.int64, ring=RING)  # Totals: moments, then counts.
WORK = layout(slab=SLAB, offsets=OFFSETS, bits=BITS, counter=COUNTER, codes=CODES)


@inlined
def _ring_variance(at: int, plan: Record, work: Record) -> Vector:
    """In squared grey levels. With `with_lbp`, this sets the LBP bits too."""
    ring, grey = plan.ring, work.slab.grey
    bar = grey_at(grey, at) - TIE
    sums = squares = repeat(0, np.float32, LANES)
    first = sample(grey, at, ring, work.offsets, 0)
    set_bit(work.bits, 0, first >= bar)
    for point in range(1, ring.points):
        value = sample(grey, at, ring, work.offsets, point)
        if plan.with_lbp:
            set_bit(work.bits, point, value >= bar)
        rise = cast(value - first, np.float32)  # Differences keep float32 from cancelling.
        sums += rise
        squares = multiply_add(rise, rise, squares)
    return (squares * ring.points - sums * sums) * (1 / (ring.points * UNIT) ** 2)


@inlined
def _prepare(image: Image, piece: int, plan: Record, work: Record) -> Stretch:
    return load_rings(image, piece, plan.ring, plan.with_lbp != 0, work.slab, work.offsets)


@helper
def _accumulate(stage: int, image: Image, piece: int, plan: Record, work: Record, totals: Array) -> None:
    if stage == 0:
        add_moments(image, piece, work.slab, totals)
        return
    variance, bins = mean_and_variance(totals)[2], plan.totals - MOMENTS
    scale = (1 + _EDGE_TIE) * 2.0**-_LOWEST_OCTAVE / variance if variance > 0 else 0.0
    stretch = _prepare(image, piece, plan, work)
    for at in range(stretch.start, stretch.stop, LANES):
        octaves = log2(maximum(_ring_variance(at, plan, work) * scale, 1))
        codes = minimum(cast(octaves * (plan.bins / _OCTAVES), np.uint32), plan.bins - 1)
        if plan.with_lbp:
            codes += cast(riu2(work.bits, plan.ring.points), np.uint32) * plan.bins
        count(work.counter, codes, valid_at(work.slab, at), bins)
    flush(work.counter, bins, totals[MOMENTS:])


@helper
def _finish(image: Image, plan: Record, work: Record, totals: Array, out: Array) -> None:
    normalise(totals[MOMENTS:], out)


@inlined
def _variance_bits(at: int, stretch: Stretch, plan: Record, work: Record) -> Vector:
    return view(maximum(_ring_variance(at, plan, work), 0), np.uint32)


KERNEL = kernel(PLAN, WORK, _accumulate, _finish, stages=2)
DRAW = drawer(PLAN, WORK, _prepare, _variance_bits)
"""Draws each ring's variance, as the bits of a float32."""
