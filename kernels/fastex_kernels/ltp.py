"""Local ternary patterns: which ring samples lie a threshold above the centre, and which below.

    upper = Σ_p [g_p − c ≥ threshold]·2^p        lower = Σ_p [c − g_p ≥ threshold]·2^p

The row is the histogram of riu2(upper), then that of riu2(lower).
"""

import numpy as np

from fastex_kernels.jit.helpers import helper
from fastex_kernels.jit.records import Array, Record, layout
from fastex_kernels.loops.counting import COUNTER, count, flush, normalise_each
from fastex_kernels.loops.driver import kernel
from fastex_kernels.loops.ring import BITS, OFFSETS, RING, TIE, grey_at, load_rings, riu2, sample, set_bit
from fastex_kernels.loops.slabs import SLAB, Image, valid_at
from fastex_kernels.simd import LANES

PLAN = layout(totals=np.int64, threshold=np.int64, ring=RING)  # The threshold is on the scale of samples.
WORK = layout(slab=SLAB, offsets=OFFSETS, above=BITS, below=BITS, uppers=COUNTER, lowers=COUNTER)


@helper
def _accumulate(stage: int, image: Image, piece: int, plan: Record, work: Record, totals: Array) -> None:
    ring, grey, bar = plan.ring, work.slab.grey, plan.threshold - TIE
    stretch = load_rings(image, piece, ring, True, work.slab, work.offsets)
    bins = ring.points + 2
    for at in range(stretch.start, stretch.stop, LANES):
        centre = grey_at(grey, at)
        for point in range(ring.points):
            rise = sample(grey, at, ring, work.offsets, point) - centre
            set_bit(work.above, point, rise >= bar)
            set_bit(work.below, point, rise <= -bar)
        count(work.uppers, riu2(work.above, ring.points), valid_at(work.slab, at), bins)
        count(work.lowers, riu2(work.below, ring.points), valid_at(work.slab, at), bins)
    flush(work.uppers, bins, totals)
    flush(work.lowers, bins, totals[bins:])


@helper
def _finish(image: Image, plan: Record, work: Record, totals: Array, out: Array) -> None:
    normalise_each(totals, plan.ring.points + 2, out)


KERNEL = kernel(PLAN, WORK, _accumulate, _finish)
