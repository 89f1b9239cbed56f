"""CDSDP and ICDSDP: differences across the ring, weighted by least squares, on the standardised image.

    W_p = Σ g_p·g_q / Σ g_q², over all centres of the image scaled to mean 128 and deviation 20
    d_p = g_p − W_p·g_q
    code = Σ_(p < P/2) [d_p > threshold]·2^p

The row is the histogram of the codes or, if invariant, its mean over the P places where a half ring
can start. ICDSDP adds the deviation of each |d_p|, over 10·P.

Sample q lies opposite p. With δ = g_p − g_q, the loop computes d_p = δ − (W_p − 1)·g_q.
W_p is close to 1, so this form keeps float32 from cancelling.

W_p needs a stage of its own. An image of one piece keeps each pair's samples and sets its bits at
once; a larger one is sampled again.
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
    mean_and_variance,
    normalise,
    real,
)
from fastex_kernels.loops.driver import kernel
from fastex_kernels.loops.ring import OFFSETS, RING, TIE, UNIT, load_rings, rotated, sample
from fastex_kernels.loops.slabs import PLANE, SLAB, Image, Stretch, count_valid, piece_count, valid_at
from fastex_kernels.simd import (
    FOLDED,
    LANES,
    Vector,
    absolute,
    cast,
    load,
    multiply_add,
    partial_sum,
    repeat,
    store,
    total,
    where,
)

_MEAN, _DEVIATION = 128, 20
_FLOATS = max(LANES // 4, FOLDED)  # A register of them.
_SHORT = 16 * LANES  # How many positions are summed in float32.

# The totals: moments, centres, seven real sums for each pair of opposite points, then counts.
_CENTRES = MOMENTS
_CROSS, _DIFFERENCES, _OPPOSITES = 0, 2, 4  # Σ δ·g_q, Σ δ² and Σ g_q².
_SPREADS = 6  # Σ e and Σ e², where e is |d| less a constant, for p and then for q.
_PER_PAIR = 14
COUNTS = _CENTRES + 1 + 12 * _PER_PAIR

# The invariant form averages a histogram for each start. Codes of `starts` consecutive ones
# overlap, so they are counted as one longer code, and cut apart at the end.
PLAN = layout(
    totals=np.int64, threshold=np.float64, invariant=np.int64, starts=np.int64, improved=np.int64, ring=RING
)
WORK = layout(
    slab=SLAB,
    offsets=OFFSETS,
    differences=(np.float32, PLANE),
    opposites=(np.float32, PLANE),
    codes=(np.uint32, PLANE),
    counter=COUNTER,
    histogram=(np.int64, 2**12),
)

Scale = tuple[int, float, float]  # standardised = (sample − origin)·factor + offset


@inlined
def _sums_of(pair: int) -> int:
    return _CENTRES + 1 + pair * _PER_PAIR


@inlined
def _across(at: int, pair: int, scale: Scale, ring: Record, work: Record) -> tuple[Vector, Vector]:
    """δ and g_q; both 0 where the centre does not count."""
    origin, factor, offset = scale
    near = sample(work.slab.grey, at, ring, work.offsets, pair)
    far = sample(work.slab.grey, at, ring, work.offsets, pair + (ring.points >> 1))
    valid = valid_at(work.slab, at)
    opposite = multiply_add(cast(far - origin, np.float32), factor, offset)
    return where(valid, cast(near - far, np.float32) * factor, 0), where(valid, opposite, 0)


@inlined
def _keep(work: Record, at: int, difference: Vector, opposite: Vector) -> None:
    store(work.differences, at, difference)
    store(work.opposites, at, opposite)


@helper
def _survey(
    stretch: Stretch, pair: int, scale: Scale, alone: bool, ring: Record, work: Record, sums: Array
) -> None:
    """Add to the sums that decide a pair's weights, and keep its samples if the piece is alone."""
    cross = differences = opposites = repeat(0, np.float64, FOLDED)
    for start in range(stretch.start, stretch.stop, _SHORT):
        short_cross = short_differences = short_opposites = repeat(0, np.float32, LANES)
        for at in range(start, min(start + _SHORT, stretch.stop), LANES):
            difference, opposite = _across(at, pair, scale, ring, work)
            if alone:
                _keep(work, at - stretch.start, difference, opposite)
            short_cross = multiply_add(difference, opposite, short_cross)
            short_differences = multiply_add(difference, difference, short_differences)
            short_opposites = multiply_add(opposite, opposite, short_opposites)
        cross += partial_sum(short_cross)
        differences += partial_sum(short_differences)
        opposites += partial_sum(short_opposites)
    add_real(sums, _CROSS, total(cross))
    add_real(sums, _DIFFERENCES, total(differences))
    add_real(sums, _OPPOSITES, total(opposites))


@inlined
def _fit(cross: float, opposites: float, differences: float, centres: int) -> tuple[float, float]:
    """W − 1 and the root mean square of d, from Σ δ·g, Σ g² and Σ δ²."""
    slope = cross / opposites if opposites > 0 else 0.0
    return slope, math.sqrt(max(differences - slope * cross, 0) / max(centres, 1))


@inlined
def _add_spread(
    values: Vector, usual: float, valid: Vector, sums: Vector, squares: Vector
) -> tuple[Vector, Vector]:
    """The deviation is a difference of these two sums, so they are taken about the usual |d|."""
    excess = where(valid, absolute(values) - usual, 0)
    return sums + excess, multiply_add(excess, excess, squares)


@helper
def _set_bits(
    stretch: Stretch, pair: int, scale: Scale, alone: bool, plan: Record, work: Record, totals: Array
) -> None:
    """Add the bits of a pair of opposite points to the codes, and sum their spread."""
    sums, centres, improved = totals[_sums_of(pair) :], totals[_CENTRES], plan.improved
    cross, differences, opposites = real(sums, _CROSS), real(sums, _DIFFERENCES), real(sums, _OPPOSITES)
    near_slope, near_usual = _fit(cross, opposites, differences, centres)
    far_slope, far_usual = _fit(
        cross + differences, opposites + 2 * cross + differences, differences, centres
    )
    bar, near_bit, far_bit = plan.threshold + TIE / UNIT, 1 << pair, 1 << pair + (plan.ring.points >> 1)
    near_sum = near_squares = far_sum = far_squares = repeat(0, np.float64, FOLDED)
    for start in range(stretch.start, stretch.stop, _SHORT):
        stop, first_kept = min(start + _SHORT, stretch.stop), stretch.start if alone else start
        for at in range(start, start if alone else stop, LANES):
            difference, opposite = _across(at, pair, scale, plan.ring, work)
            _keep(work, at - start, difference, opposite)
        zero = repeat(0, np.float32, _FLOATS)
        nears = fars = zero, zero
        for at in range(start, stop, _FLOATS):
            difference = load(work.differences, at - first_kept, _FLOATS)
            opposite = load(work.opposites, at - first_kept, _FLOATS)
            near = multiply_add(opposite, -near_slope, difference)
            far = multiply_add(opposite + difference, far_slope, difference * -1)
            codes = load(work.codes, at - stretch.start, _FLOATS) if pair else repeat(0, np.uint32, _FLOATS)
            codes = where(near > bar, codes | near_bit, codes)
            store(work.codes, at - stretch.start, where(far > bar, codes | far_bit, codes))
            if improved:
                valid = cast(load(work.slab.valid, at, _FLOATS), np.int32) != 0
                nears = _add_spread(near, near_usual, valid, nears[0], nears[1])
                fars = _add_spread(far, far_usual, valid, fars[0], fars[1])
        near_sum, near_squares = near_sum + partial_sum(nears[0]), near_squares + partial_sum(nears[1])
        far_sum, far_squares = far_sum + partial_sum(fars[0]), far_squares + partial_sum(fars[1])
    for index, value in enumerate((total(near_sum), total(near_squares), total(far_sum), total(far_squares))):
        add_real(sums, _SPREADS + 2 * index, value)


@helper
def _accumulate(stage: int, image: Image, piece: int, plan: Record, work: Record, totals: Array) -> None:
    if stage == 0:
        add_moments(image, piece, work.slab, totals)
        return
    alone = piece_count(image.height, image.width) == 1
    if alone and stage == 2:
        return
    whole, fraction, variance = mean_and_variance(totals)
    gain = _DEVIATION / math.sqrt(variance) if variance > 0 else 0.0
    scale, points = (whole * UNIT, gain / UNIT, _MEAN - gain * fraction), plan.ring.points
    stretch = load_rings(image, piece, plan.ring, False, work.slab, work.offsets)
    if stage == 1:
        totals[_CENTRES] += count_valid(work.slab.valid, stretch)
    for pair in range(points >> 1):
        if stage == 1:
            _survey(stretch, pair, scale, alone, plan.ring, work, totals[_sums_of(pair) :])
        if alone or stage == 2:
            _set_bits(stretch, pair, scale, alone, plan, work, totals)
    if stage == 1 and not alone:
        return
    bins = plan.totals - COUNTS
    for at in range(stretch.start, stretch.stop, LANES):
        codes = load(work.codes, at - stretch.start, LANES)
        for start in range(0, points if plan.invariant else 1, plan.starts):
            count(work.counter, rotated(codes, start, points) & (bins - 1), valid_at(work.slab, at), bins)
    flush(work.counter, bins, totals[COUNTS:])


@inlined
def _deviation(totals: Array, at: int) -> float:
    mean = real(totals, at) / totals[_CENTRES]
    variance = real(totals, at + 2) / totals[_CENTRES] - mean * mean
    return 0.0 if variance < 0 else math.sqrt(variance)


@helper
def _finish(image: Image, plan: Record, work: Record, totals: Array, out: Array) -> None:
    half = plan.ring.points >> 1
    bins, counts = 1 << half, totals[COUNTS:]
    for code in range(bins):
        work.histogram[code] = 0
    for start in range(plan.starts):  # Each round reads the lowest bits, then drops one.
        size = plan.totals - COUNTS >> start
        for high in range(0, size, bins):
            part = counts[high:]
            for code in range(bins):
                work.histogram[code] += part[code]
        for code in range(size >> 1):
            counts[code] = counts[2 * code] + counts[2 * code + 1]
    normalise(work.histogram[:], out[:bins])
    spreads = out[bins:]
    for pair in range(len(spreads)):
        value, place = _deviation(totals, _sums_of(pair) + _SPREADS), pair
        if plan.invariant:
            value = (value + _deviation(totals, _sums_of(pair) + _SPREADS + 4)) / 2
        value /= 10 * plan.ring.points
        while plan.invariant and place and spreads[place - 1] > value:
            spreads[place] = spreads[place - 1]
            place -= 1
        spreads[place] = value


KERNEL = kernel(PLAN, WORK, _accumulate, _finish, stages=3)
