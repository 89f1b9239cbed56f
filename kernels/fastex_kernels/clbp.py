"""Completed LBP: the signs of the ring's differences, their magnitudes, and the centre's grey."""

import numpy as np

from fastex_kernels.blocks import BLOCK, Image, Run, count_valid, sum_valid, valid_at
from fastex_kernels.counting import COUNTER, count, flush, normalise
from fastex_kernels.driver import kernel
from fastex_kernels.helpers import helper, inlined
from fastex_kernels.records import Array, Record, layout
from fastex_kernels.ring import (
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
from fastex_kernels.simd import FOLDED, LANES, absolute, cast, fold, load, repeat, total, where

_CENTRES, _GREYS, _MAGNITUDES, COUNTS = range(4)  # The totals.
_DROPPED_BITS = 5  # So that the magnitudes of 32 points add up within an int32.

PLAN = layout(totals=np.int64, ring=RING)
WORK = layout(block=BLOCK, offsets=OFFSETS, signs=BITS, magnitudes=BITS, counter=COUNTER)


@inlined
def _survey(run: Run, ring: Record, work: Record, totals: Array) -> None:
    grey, sums = work.block.grey, repeat(0, np.int64, FOLDED)
    for at in range(run.start, run.stop, LANES):
        centre, around = grey_at(grey, at), repeat(0, np.int32, LANES)
        for point in range(ring.points):
            around += absolute(sample(grey, at, ring, work.offsets, point) - centre) >> _DROPPED_BITS
        sums += fold(cast(where(valid_at(work.block, at), around, 0), np.int64))
    totals[_MAGNITUDES] += total(sums)
    totals[_CENTRES] += count_valid(work.block.valid, run)
    totals[_GREYS] += sum_valid(grey, work.block.valid, run)


@helper
def _accumulate(stage: int, image: Image, piece: int, plan: Record, work: Record, totals: Array) -> None:
    ring, grey = plan.ring, work.block.grey
    run = load_rings(image, piece, ring, True, work.block, work.offsets)
    if stage == 0:
        _survey(run, ring, work, totals)
        return
    centres, bins = max(totals[_CENTRES], 1), plan.totals - COUNTS
    bright = least_grey_reaching(totals[_GREYS] / centres)
    large = (totals[_MAGNITUDES] // (centres * ring.points) << _DROPPED_BITS) - TIE
    for at in range(run.start, run.stop, LANES):
        centre = grey_at(grey, at)
        for point in range(ring.points):
            rise = sample(grey, at, ring, work.offsets, point) - centre
            set_bit(work.signs, point, rise >= -TIE)
            set_bit(work.magnitudes, point, absolute(rise) >= large)
        codes = cast(riu2(work.signs, ring.points), np.uint16) * (ring.points + 2)
        codes += cast(riu2(work.magnitudes, ring.points), np.uint16)
        codes += codes + cast(load(grey, at, LANES) >= bright, np.uint16)
        count(work.counter, codes, valid_at(work.block, at), bins)
    flush(work.counter, bins, totals[COUNTS:])


@helper
def _finish(image: Image, plan: Record, work: Record, totals: Array, out: Array) -> None:
    normalise(totals[COUNTS:], out)


KERNEL = kernel(PLAN, WORK, _accumulate, _finish, stages=2)
