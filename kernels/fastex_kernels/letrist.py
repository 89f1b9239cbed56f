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
    ODD,
    ROWS_ACROSS,
    STRIP,
    TAPS,
    TILE_ROWS,
    filter_across,
    filter_down,
    mark_strip,
    remove_mean,
)
from fastex_kernels.loops.slabs import (
    PIECE,
    SLAB,
    Area,
    Image,
    centres,
    copy_padded,
    count_valid,
    divide_up,
    erode,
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
_PLANE = PIECE * PIECE + 3 * SLACK  # Strip after strip, each of whole tiles.
_LEVEL_BINS = 12**3  # Counting (a₁, a₂, a₄) takes one increment, where its two pairs would take two.

PLAN = layout(totals=np.int64, taps=(np.float32, (3, *TAPS)))  # Taps 0, 1 and 3 are k₀, k₂ and k₁.
WORK = layout(
    slab=SLAB,
    centred=CENTRED,
    rows=FILTERED_ROWS,
    gradients=(np.float32, (3, _PLANE)),
    anisotropies=(np.float32, (3, _PLANE)),
    traces=(np.float32, (3, _PLANE)),
    marks=(np.int32, _PLANE),
    codes=(np.int32, 2 * LANES),
    levels=COUNTER,
    ratios=COUNTER,
    joint=(np.int64, _LEVEL_BINS + SLACK),
)

Codes = tuple[Vector, Vector]  # The bins of (a₁, a₂, a₄) and of (r₁, r₂, r₄).


@inlined
def _length(first: Vector, second: Vector, valid: Vector) -> Vector:
    square = multiply_add(first, first, second * second)
    return where(valid & (square >= _FLOOR**2), square_root(square), 0)


@inlined
def _strip_size(area: Area) -> int:
    return divide_up(area.height, TILE_ROWS) * LANES


@inlined
def _filter_strip(
    area: Area, left: int, start: int, scale: int, taps: Array, work: Record
) -> tuple[float, float]:
    """Fill one scale's planes with a strip, from `start` on, and sum its gradient and anisotropy."""
    reach, smooths, slopes, curves = 3 * SIGMAS[scale], work.rows[0], work.rows[1], work.rows[2]
    for row in range(0, area.height + 2 * reach, ROWS_ACROSS):
        smooth, curve, _, slope = filter_across(
            work.centred, _BORDER - reach + row, _BORDER + left, taps, reach
        )
        store(smooths, row * STRIP, smooth)
        store(slopes, row * STRIP, slope)
        store(curves, row * STRIP, curve)
    gradients = anisotropies = repeat(0, np.float64, FOLDED)
    for row in range(reach, area.height + reach, TILE_ROWS):
        at = start + (row - reach) * STRIP
        lx, ly = filter_down(slopes, row, taps, 0, reach), filter_down(smooths, row, taps, ODD, reach)
        valid = load(work.marks, at, LANES) != 0
        gradient = _length(lx, ly, valid)
        store(work.gradients[scale], at, gradient)
        lxx, lyy = filter_down(curves, row, taps, 0, reach), filter_down(smooths, row, taps, 1, reach)
        store(work.traces[scale], at, lxx + lyy)
        gradients += partial_sum(gradient)
        difference = lxx - lyy
        lxy = filter_down(slopes, row, taps, ODD, reach)
        anisotropy = _length(difference, lxy + lxy, valid)
        store(work.anisotropies[scale], at, anisotropy)
        anisotropies += partial_sum(anisotropy)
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
    for left in range(0, area.width, STRIP):
        start = (
            left // STRIP * _strip_size(area) if keep else 0
        )  # Else all strips share a place in the cache.
        mark_strip(slab.valid, stretch, area, left, work.marks[start:])
        sums = (  # Written out, so that each has a constant reach.
            _filter_strip(area, left, start, 0, plan.taps[0], work)
            + _filter_strip(area, left, start, 1, plan.taps[1], work)
            + _filter_strip(area, left, start, 2, plan.taps[2], work)
        )
        for index in range(6 if survey else 0):
            add_real(totals, _SUMS + 2 * index, sums[index])


@inlined
def _bars(totals: Array, scale: int) -> tuple[float, float]:
    twice_per_centre = 2 / max(totals[_CENTRES], 1)
    at = _SUMS + 4 * scale
    return real(totals, at) * twice_per_centre + _TIE, real(totals, at + 2) * twice_per_centre + _TIE


@inlined
def _floored(bar: Vector) -> Vector:
    return where(bar > _FLOOR, bar, _FLOOR)


@inlined
def _add_digits(codes: Codes, work: Record, at: int, scale: int, bars: tuple[float, float]) -> Codes:
    """Add one scale's a and r to a register of codes, as digits in base 12 and 5."""
    (levels, ratios), level, ratio = codes, (144, 12, 1)[scale], (25, 5, 1)[scale]
    gradient, trace = load(work.gradients[scale], at, STRIP), load(work.traces[scale], at, STRIP)
    anisotropy = load(work.anisotropies[scale], at, STRIP)
    edge = anisotropy * _SHAPE_EDGE
    levels = where(trace * -1 <= _floored(edge + _TIE), levels + 4 * level, levels)
    levels = where(trace >= _floored(edge - _TIE), levels + 4 * level, levels)
    levels = where(gradient > bars[0], levels + 2 * level, levels)
    levels = where(anisotropy > bars[1], levels + level, levels)
    tangent = where(anisotropy > 0, (anisotropy + _TIE) / gradient, 0)
    for least in _RATIO_EDGES:
        ratios = where(tangent >= least, ratios + ratio, ratios)
    return levels, ratios


@inlined
def _flush_pairs(work: Record, counts: Array) -> None:
    """Sum the counts of (a₁, a₂, a₄) over the last, and over the first."""
    for code in range(_LEVEL_BINS):
        work.joint[code] = 0
    flush(work.levels, _LEVEL_BINS, work.joint[:])
    for pair in range(PAIR_BINS):
        fine = coarse = 0
        for level in range(12):
            fine += work.joint[np.uint64(pair * 12 + level)]
            coarse += work.joint[np.uint64(level * PAIR_BINS + pair)]
        counts[pair] += fine
        counts[PAIR_BINS + pair] += coarse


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
    for at in range(0, divide_up(area.width, STRIP) * _strip_size(area), LANES):
        for step in range(0, LANES, STRIP):  # A register at a time, or they would run out.
            zero = repeat(0, np.int32, STRIP)
            codes = _add_digits((zero, zero), work, at + step, 0, bars[0])
            codes = _add_digits(codes, work, at + step, 1, bars[1])
            levels, ratios = _add_digits(codes, work, at + step, 2, bars[2])
            store(work.codes, step, levels)
            store(work.codes, LANES + step, ratios)
        valid = load(work.marks, at, LANES) != 0
        count(work.levels, load(work.codes, 0, LANES), valid, _LEVEL_BINS)
        count(work.ratios, load(work.codes, LANES, LANES), valid, RATIO_BINS)
    flush(work.ratios, RATIO_BINS, totals[COUNTS + 2 * PAIR_BINS :])
    _flush_pairs(work, totals[COUNTS:])


@helper
def _finish(image: Image, plan: Record, work: Record, totals: Array, out: Array) -> None:
    normalise_each(totals[COUNTS:], PAIR_BINS, out)


KERNEL = kernel(PLAN, WORK, _accumulate, _finish, stages=3)
