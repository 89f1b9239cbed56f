"""LETRIST: joint histograms of quantised Gaussian derivatives at three scales.

    g = √(Lx² + Ly²)        d = √((Lxx − Lyy)² + 4·Lxy²)        t = Lxx + Lyy
    s = min(2, floor(3·(½ + atan2(t, d)/π)))
    a = 4s + 2·[g > 2·mean g] + [d > 2·mean d]
    r = min(4, floor(10/π·atan2(d, g)))

With σ = 1, 2 and 4 as subscripts, the row is the histograms of (a₁, a₂), (a₂, a₄) and (r₁, r₂, r₄).

Two of the levels compare with means over the image. An image of one piece keeps its responses for
that second look; a larger one filters each piece again, so memory does not grow with its size.
"""

import math

import numpy as np

from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, Record, layout
from fastex_kernels.loops.counting import (
    COUNTER,
    MOMENTS,
    add_moments,
    add_real,
    count,
    flush,
    normalise_each,
    real,
)
from fastex_kernels.loops.driver import kernel
from fastex_kernels.loops.filters import (
    CENTRED,
    FILTERED_ROWS,
    ROW,
    STRIP,
    TAPS,
    filter_at,
    remove_mean,
    valid_in_strip,
)
from fastex_kernels.loops.slabs import (
    PIECE,
    SLAB,
    Area,
    Image,
    Stretch,
    centres,
    copy_padded,
    count_valid,
    erode,
    fill,
    grown,
    is_masked,
    mark_centres,
    piece_count,
    require,
)
from fastex_kernels.simd import (
    FOLDED,
    LANES,
    SLACK,
    Vector,
    absolute,
    cast,
    load,
    multiply_add,
    partial_sum,
    repeat,
    square_root,
    store,
    total,
    where,
)

SIGMAS = (1, 2, 4)
PAIR_BINS, RATIO_BINS = 144, 125
_BORDER = 3 * SIGMAS[-1]
_FLOOR = 0.00025  # Weaker responses are zero, so that rounding does not decide flat areas.
_TIE = 2.0**-13
_SHAPE_EDGE = math.tan(math.pi / 6)
_RATIO_EDGES = tuple(math.tan(math.pi * step / 10) for step in range(1, 5))

# The totals: moments, centres, the real sums of gradient and anisotropy for each scale, then counts.
_CENTRES, _SUMS, COUNTS = MOMENTS, MOMENTS + 1, MOMENTS + 13
_PLANE = PIECE * PIECE + 3 * SLACK

PLAN = layout(totals=np.int64, taps=(np.float32, (3, *TAPS)))  # Taps 0, 1 and 3 are k₀, k₂ and k₁.
WORK = layout(
    slab=SLAB,
    centred=CENTRED,
    rows=FILTERED_ROWS,
    gradients=(np.float32, 3 * _PLANE),
    anisotropies=(np.float32, 3 * _PLANE),
    shapes=(np.uint8, 3 * _PLANE),
    ratios=(np.uint8, 3 * _PLANE),
    valid=(np.uint8, _PLANE),
    fine=COUNTER,
    coarse=COUNTER,
    mixed=COUNTER,
)


@inlined
def _length(first: Vector, second: Vector) -> Vector:
    length = square_root(multiply_add(first, first, second * second))
    return where(length < _FLOOR, 0, length)


@inlined
def _shape_level(trace: Vector, anisotropy: Vector) -> Vector:
    trace = where(absolute(trace) < _FLOOR, 0, trace)
    edge = anisotropy * _SHAPE_EDGE
    return cast(trace + edge >= -_TIE, np.uint8) + cast((trace - edge >= -_TIE) & (trace > 0), np.uint8)


@inlined
def _ratio_level(gradient: Vector, anisotropy: Vector) -> Vector:
    level, bar = repeat(0, np.uint8, STRIP), where(anisotropy > 0, anisotropy + _TIE, -1)
    for edge in _RATIO_EDGES:
        level += cast(bar >= gradient * edge, np.uint8)
    return level


@helper
def _filter_strip(
    stretch: Stretch, area: Area, left: int, scale: int, keep: bool, taps: Array, work: Record
) -> tuple[float, float]:
    """Sum one strip's gradient and anisotropy at one scale and, if `keep`, fill the planes."""
    reach = 3 * SIGMAS[scale]
    gradients = anisotropies = repeat(0, np.float64, FOLDED)
    for row in range(-2 * reach, area.height):
        smooth, curve, _, slope = filter_at(
            work.centred, stretch.start + (row + reach) * stretch.pitch + left, 1, taps, reach
        )
        at = (row + 2 * reach) * ROW
        store(work.rows, at, smooth)
        store(work.rows, at + STRIP, slope)
        store(work.rows, at + 2 * STRIP, curve)
        if row < 0:
            continue
        at -= reach * ROW
        _, lyy, _, ly = filter_at(work.rows, at, ROW, taps, reach)
        lx, _, _, lxy = filter_at(work.rows, at + STRIP, ROW, taps, reach)
        gradient = _length(lx, ly)
        lxx = filter_at(work.rows, at + 2 * STRIP, ROW, taps, reach)[0]
        anisotropy = _length(lxx - lyy, lxy + lxy)
        valid, to = valid_in_strip(work.slab.valid, stretch, area, row, left), row * area.width + left
        gradients += partial_sum(where(valid, gradient, 0))
        anisotropies += partial_sum(where(valid, anisotropy, 0))
        if not keep:
            continue
        store(work.valid, to, cast(valid, np.uint8))
        to += scale * _PLANE
        store(work.gradients, to, gradient)
        store(work.anisotropies, to, anisotropy)
        store(work.shapes, to, _shape_level(lxx + lyy, anisotropy))
        store(work.ratios, to, _ratio_level(gradient, anisotropy))
    return total(gradients), total(anisotropies)


@helper
def _filter(
    image: Image, area: Area, survey: bool, keep: bool, plan: Record, work: Record, totals: Array
) -> None:
    around, slab = grown(area, _BORDER), work.slab
    copy_padded(image.pixels, image, around, False, slab.grey)
    remove_mean(slab.grey, around, totals, work.centred)
    stretch = mark_centres(slab.valid, area, around)
    if is_masked(image):
        copy_padded(image.mask, image, around, False, slab.inside)
        erode(slab.inside, around, 2 * _BORDER + 1)
        require(slab.valid, stretch, slab.inside, -stretch.start)
    if survey:
        totals[_CENTRES] += count_valid(slab.valid, stretch)
    # From right to left, since the last strip spills into the start of the next row.
    for left in range((area.width - 1) // STRIP * STRIP, -1, -STRIP):
        for scale in range(3):
            gradient, anisotropy = _filter_strip(stretch, area, left, scale, keep, plan.taps[scale], work)
            if survey:
                add_real(totals, _SUMS + 4 * scale, gradient)
                add_real(totals, _SUMS + 4 * scale + 2, anisotropy)
    fill(work.valid, area.height * area.width, 1, 0)


@inlined
def _bars(totals: Array, scale: int) -> tuple[float, float]:
    twice_per_centre = 2 / max(totals[_CENTRES], 1)
    at = _SUMS + 4 * scale
    return real(totals, at) * twice_per_centre + _TIE, real(totals, at + 2) * twice_per_centre + _TIE


@inlined
def _level(work: Record, at: int, bars: tuple[float, float]) -> Vector:
    level = load(work.shapes, at, LANES) * 2 + cast(load(work.gradients, at, LANES) > bars[0], np.uint8)
    return level * 2 + cast(load(work.anisotropies, at, LANES) > bars[1], np.uint8)


@helper
def _accumulate(stage: int, image: Image, piece: int, plan: Record, work: Record, totals: Array) -> None:
    if stage == 0:
        add_moments(image, piece, work.slab, totals)
        return
    area = centres(image, piece, 0)
    alone = piece_count(image.height, image.width) == 1
    if stage == 1 or not alone:
        _filter(image, area, stage == 1, alone or stage == 2, plan, work, totals)
    if stage == 1:
        return
    bars = _bars(totals, 0), _bars(totals, 1), _bars(totals, 2)
    for at in range(0, area.height * area.width, LANES):
        valid, middle = load(work.valid, at, LANES) != 0, _level(work, _PLANE + at, bars[1])
        count(work.fine, _level(work, at, bars[0]) * 12 + middle, valid, PAIR_BINS)
        count(work.coarse, middle * 12 + _level(work, 2 * _PLANE + at, bars[2]), valid, PAIR_BINS)
        ratios = load(work.ratios, at, LANES) * 5 + load(work.ratios, _PLANE + at, LANES)
        count(work.mixed, ratios * 5 + load(work.ratios, 2 * _PLANE + at, LANES), valid, RATIO_BINS)
    flush(work.fine, PAIR_BINS, totals[COUNTS:])
    flush(work.coarse, PAIR_BINS, totals[COUNTS + PAIR_BINS :])
    flush(work.mixed, RATIO_BINS, totals[COUNTS + 2 * PAIR_BINS :])


@helper
def _finish(image: Image, plan: Record, work: Record, totals: Array, out: Array) -> None:
    normalise_each(totals[COUNTS:], PAIR_BINS, out)


KERNEL = kernel(PLAN, WORK, _accumulate, _finish, stages=3)
