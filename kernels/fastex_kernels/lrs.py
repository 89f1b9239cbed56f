"""Local relational strings: four neighbours, each below, level with or above the centre.

    digit(g) = [g ≥ c − tolerance] + [g > c + tolerance]
    code = 27·digit(east) + 9·digit(north) + 3·digit(west) + digit(south)

The row is the histogram of the codes at each distance.

With the widest vectors it is quicker never to form a code. Each relation is reduced to one bit per
pixel, and a bin's count is the number of ones in the AND of four such planes. With narrower
ones, codes are counted two at a time.
"""

import numpy as np

from fastex_kernels.jit.embedding import describer
from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, Record, layout
from fastex_kernels.loops.counting import COUNTER, count, flush, normalise_each
from fastex_kernels.loops.drawing import CODES, drawer
from fastex_kernels.loops.driver import kernel
from fastex_kernels.loops.slabs import SLAB, Image, Stretch, fill, is_masked, load_centres, require, valid_at
from fastex_kernels.loops.twins import IGNORED, LEAST_CODES, TWINS, count_twins, flush_twins
from fastex_kernels.simd import (
    LANES,
    Vector,
    cast,
    count_ones,
    load,
    maximum,
    minimum,
    repeat,
    store,
    total,
    view,
    where,
)

BINS = 81
MAX_DISTANCES = 64

_GROUP = 8 * LANES  # The pixels whose bits fill a register.
_WORDS = LANES // 8
_GROUPS = 32  # Reduced to bits at a time, to stay in the first cache.

PLAN = layout(totals=np.int64, tolerance=np.int64, distances=(np.int64, MAX_DISTANCES))
WORK = layout(slab=SLAB, planes=(np.uint8, _GROUPS * 9 * LANES), counter=COUNTER, twins=TWINS, codes=CODES)


@helper
def _load(image: Image, piece: int, distance: int, slab: Record) -> Stretch:
    stretch = load_centres(image, piece, distance, slab)
    if is_masked(image):
        for offset in (0, distance, -distance * stretch.pitch, -distance, distance * stretch.pitch):
            require(slab.valid, stretch, slab.inside, offset)
    return stretch


@inlined
def _relation(
    grey: Array, at: int, side: int, distance: int, pitch: int, tolerance: int
) -> tuple[Vector, Vector]:
    """Whether the neighbour to the east, north, west or south is below, and whether above."""
    centre = load(grey, at, LANES)
    neighbour = load(grey, at + distance * (1, -pitch, -1, pitch)[side], LANES)
    lowest, highest = maximum(centre, tolerance) - tolerance, minimum(centre, 255 - tolerance) + tolerance
    return neighbour < lowest, neighbour > highest


@inlined
def _pack(
    slab: Record, stretch: Stretch, start: int, groups: int, distance: int, tolerance: int, planes: Array
) -> None:
    """For each group, nine registers of bits: below and above for each side, then valid."""
    for step in range(8 * groups):
        at = start + step * LANES
        to = (step >> 3) * 9 * LANES + (step & 7) * _WORDS
        if at >= stretch.stop:
            store(planes, to + 8 * LANES, repeat(0, np.uint8, _WORDS))
            continue
        for side in range(4):
            below, above = _relation(slab.grey, at, side, distance, stretch.pitch, tolerance)
            store(planes, to + 2 * side * LANES, view(below, np.uint8))
            store(planes, to + (2 * side + 1) * LANES, view(above, np.uint8))
        store(planes, to + 8 * LANES, view(valid_at(slab, at), np.uint8))


@inlined
def _plane(planes: Array, group: int, index: int) -> Vector:
    return view(load(planes, (group * 9 + index) * LANES, LANES), np.int64)


@inlined
def _having(planes: Array, group: int, side: int, digit: int) -> Vector:
    """The pixels with this digit on this side."""
    if digit == 1:
        return (_plane(planes, group, 2 * side) | _plane(planes, group, 2 * side + 1)) ^ -1
    return _plane(planes, group, 2 * side + digit // 2)


@helper
def _count(planes: Array, groups: int, totals: Array) -> None:
    for east in range(3):
        for north in range(3):
            # One sum for each western digit, holding the three southern ones in 21 bits each.
            below = level = above = repeat(0, np.int64, _WORDS)
            for group in range(groups):
                chosen = (
                    _plane(planes, group, 8)
                    & _having(planes, group, 0, east)
                    & _having(planes, group, 1, north)
                )
                below += _by_south(planes, group, chosen & _having(planes, group, 2, 0))
                level += _by_south(planes, group, chosen & _having(planes, group, 2, 1))
                above += _by_south(planes, group, chosen & _having(planes, group, 2, 2))
            sums = total(below), total(level), total(above)
            for west in range(3):
                for south in range(3):
                    totals[((east * 3 + north) * 3 + west) * 3 + south] += (
                        sums[west] >> 21 * south
                    ) & 0x1FFFFF


@inlined
def _by_south(planes: Array, group: int, chosen: Vector) -> Vector:
    below = count_ones(chosen & _having(planes, group, 3, 0))
    level = count_ones(chosen & _having(planes, group, 3, 1))
    return below + (level << 21) + (count_ones(chosen & _having(planes, group, 3, 2)) << 42)


@inlined
def _code(grey: Array, at: int, distance: int, pitch: int, tolerance: int) -> Vector:
    code = repeat(0, np.uint8, LANES)
    for side, weight in enumerate((27, 9, 3, 1)):
        below, above = _relation(grey, at, side, distance, pitch, tolerance)
        step = repeat(weight, np.uint8, LANES)
        code += where(below, 0, step) + where(above, step, 0)
    return code


@helper
def _accumulate(stage: int, image: Image, piece: int, plan: Record, work: Record, totals: Array) -> None:
    slab, tolerance = work.slab, plan.tolerance
    for index in range(plan.totals // BINS):
        distance, counts = plan.distances[index], totals[index * BINS :]
        stretch = _load(image, piece, distance, slab)
        if LANES == 64:
            for start in range(stretch.start, stretch.stop, _GROUPS * _GROUP):
                groups = min(_GROUPS, (stretch.stop - start + _GROUP - 1) // _GROUP)
                _pack(slab, stretch, start, groups, distance, tolerance, work.planes)
                _count(work.planes, groups, counts)
        elif stretch.stop - stretch.start >= LEAST_CODES:
            fill(slab.valid, stretch.stop, 2 * LANES, 0)
            for at in range(stretch.start, stretch.stop, 2 * LANES):
                first = _code(slab.grey, at, distance, stretch.pitch, tolerance)
                second = _code(slab.grey, at + LANES, distance, stretch.pitch, tolerance)
                first = where(valid_at(slab, at), first, IGNORED)
                count_twins(work.twins, first, where(valid_at(slab, at + LANES), second, IGNORED))
            flush_twins(work.twins, counts)
        else:
            for at in range(stretch.start, stretch.stop, LANES):
                codes = _code(slab.grey, at, distance, stretch.pitch, tolerance)
                count(work.counter, codes, valid_at(slab, at), BINS)
            flush(work.counter, BINS, counts)


@helper
def _finish(image: Image, plan: Record, work: Record, totals: Array, out: Array) -> None:
    normalise_each(totals, BINS, out)


@inlined
def _prepare(image: Image, piece: int, plan: Record, work: Record) -> Stretch:
    return _load(image, piece, plan.distances[0], work.slab)


@inlined
def _codes_at(at: int, stretch: Stretch, plan: Record, work: Record) -> Vector:
    return cast(_code(work.slab.grey, at, plan.distances[0], stretch.pitch, plan.tolerance), np.uint32)


KERNEL = kernel(PLAN, WORK, _accumulate, _finish)
DRAW = drawer(PLAN, WORK, _prepare, _codes_at)
describe = describer(KERNEL)
