"""Median robust extended LBP: rings of eight at four radii, each sampled from its own median filter.

    NI = riu2([g_p ≥ the ring's mean])        RD = riu2([g_p ≥ g_p of the ring inside, or c])
    CI = [c ≥ mean c]

At radius r = 2, 4, 6 and 8, g_p samples the medians of side r + 1, and c those of side 3. The row is
the histogram of (NI·10 + RD)·2 + CI at each radius.
"""

import numpy as np

from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, Record, layout
from fastex_kernels.loops.counting import COUNTER, count, flush, normalise_each
from fastex_kernels.loops.driver import kernel
from fastex_kernels.loops.medians import HISTORY, median_3, median_5, median_7, median_9
from fastex_kernels.loops.ring import (
    BITS,
    OFFSETS,
    RING,
    TIE,
    grey_at,
    least_grey_reaching,
    place_ring,
    require_ring,
    riu2,
    sample,
    set_bit,
)
from fastex_kernels.loops.slabs import (
    PLANE,
    SLAB,
    Area,
    Image,
    Stretch,
    centres,
    copy_bytes,
    copy_padded,
    count_valid,
    erode,
    fill,
    grown,
    is_masked,
    mark_centres,
    overlap,
    require,
    sum_valid,
)
from fastex_kernels.simd import LANES, Vector, cast, load, repeat, store

RADII = (2, 4, 6, 8)
POINTS = 8
BINS = 200
_MARGIN = 4  # The reach of the widest median.
_CENTRES, _GREYS, COUNTS = 0, 4, 8  # The totals; the first two for each radius.

_RINGS = layout(first=RING, second=RING, third=RING, fourth=RING)
PLAN = layout(totals=np.int64, rings=_RINGS)
_SCALE = layout(
    start=np.int64,
    stop=np.int64,
    bright=np.int64,
    valid=(np.uint8, PLANE),
    medians=(np.uint8, PLANE),
    inside=(np.uint8, PLANE),
    offsets=OFFSETS,
)
WORK = layout(
    slab=SLAB,
    history=HISTORY,
    first=_SCALE,
    second=_SCALE,
    third=_SCALE,
    fourth=_SCALE,
    samples=(np.int32, POINTS * LANES),
    intensities=BITS,
    differences=BITS,
    counter=COUNTER,
)


@helper
def _load(image: Image, piece: int, every_median: bool, plan: Record, work: Record) -> Area:
    """Filter the piece and what its rings reach. Returns the area that the planes hold."""
    around = grown(
        overlap(grown(centres(image, piece, 0), RADII[-1]), 0, 0, image.height, image.width), _MARGIN
    )
    slab, rings = work.slab, plan.rings
    copy_padded(image.pixels, image, around, True, slab.grey)
    median_3(slab.grey, around, _MARGIN, work.history, work.first.medians)
    if every_median:
        median_5(slab.grey, around, _MARGIN, work.history, work.second.medians)
        median_7(slab.grey, around, _MARGIN, work.history, work.third.medians)
        median_9(slab.grey, around, _MARGIN, work.history, work.fourth.medians)
    if is_masked(image):
        copy_padded(image.mask, image, around, True, slab.inside)
    for index, scale in enumerate((work.first, work.second, work.third, work.fourth)):
        place_ring((rings.first, rings.second, rings.third, rings.fourth)[index], around.width, scale.offsets)
        if is_masked(image):
            erode(slab.inside, around, 3)  # Each median is two wider than the last.
            copy_bytes(
                slab.inside, 0, around.height * around.width, scale.inside, (index + 1) * (around.width + 1)
            )
    return around


@inlined
def _codes(at: int, ring: Record, scale: Record, work: Record) -> Vector:
    """One radius's codes. `work.samples` holds the ring before, and is left holding this one."""
    mean = repeat(0, np.int32, LANES)
    for point in range(ring.points):
        value = sample(scale.medians, at, ring, scale.offsets, point)
        set_bit(work.differences, point, value + TIE >= load(work.samples, point * LANES, LANES))
        store(work.samples, point * LANES, value)
        mean += value >> 3
    for point in range(ring.points):
        set_bit(work.intensities, point, load(work.samples, point * LANES, LANES) >= mean - TIE)
    codes = riu2(work.intensities, POINTS) * (POINTS + 2) + riu2(work.differences, POINTS)
    return codes + codes + cast(load(work.first.medians, at, LANES) >= scale.bright, np.uint8)


@helper
def _mark(
    image: Image,
    area: Area,
    around: Area,
    ring: Record,
    scale: Record,
    inner_ring: Record,
    inner: Record,
    work: Record,
) -> None:
    """Find the centres of one radius."""
    fill(scale.valid, 0, around.height * around.width, 0)
    stretch = mark_centres(scale.valid, area, around) if area.height else Stretch(0, 0, around.width)
    scale.start, scale.stop = stretch.start, stretch.stop
    if is_masked(image):
        require(scale.valid, stretch, work.first.inside, 0)
        require_ring(scale.valid, stretch, scale.inside, ring, scale.offsets)
        require_ring(scale.valid, stretch, inner.inside, inner_ring, inner.offsets)


@helper
def _accumulate(stage: int, image: Image, piece: int, plan: Record, work: Record, totals: Array) -> None:
    around = _load(image, piece, stage == 1, plan, work)
    rings = plan.rings.first, plan.rings.second, plan.rings.third, plan.rings.fourth
    scales = work.first, work.second, work.third, work.fourth
    for index, scale in enumerate(scales):
        ring, before = rings[index], max(index - 1, 0)
        _mark(
            image,
            centres(image, piece, ring.border),
            around,
            ring,
            scale,
            rings[before],
            scales[before],
            work,
        )
        if stage == 0:
            stretch = Stretch(scale.start, scale.stop, around.width)
            totals[_CENTRES + index] += count_valid(scale.valid, stretch)
            totals[_GREYS + index] += sum_valid(work.first.medians, scale.valid, stretch)
        else:
            scale.bright = least_grey_reaching(totals[_GREYS + index] / max(totals[_CENTRES + index], 1))
    if stage == 0:
        return
    for at in range(work.first.start, work.first.stop, LANES):
        for point in range(POINTS):
            store(work.samples, point * LANES, grey_at(work.first.medians, at))
        for index, scale in enumerate(scales):
            if scale.start - LANES < at < scale.stop:  # A wider ring's centres lie among a narrower one's.
                codes = cast(_codes(at, rings[index], scale, work), np.uint16) + index * BINS
                count(work.counter, codes, load(scale.valid, at, LANES) != 0, len(RADII) * BINS)
    flush(work.counter, len(RADII) * BINS, totals[COUNTS:])


@helper
def _finish(image: Image, plan: Record, work: Record, totals: Array, out: Array) -> None:
    normalise_each(totals[COUNTS:], BINS, out)


KERNEL = kernel(PLAN, WORK, _accumulate, _finish, stages=2)
