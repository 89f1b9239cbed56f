"""How well a range suits each image: whether it clips the values, or crushes them to a few greys.

A range crushes an image if, with its commonest value set aside, 90% of the values within the range fall
on 16 greys or fewer, and most of those share their grey with a different value. This is judged on an
even sample of the pixels inside the mask.
"""

from typing import Any

import numpy as np
from numba import float64, int64

from fastex_kernels.jit.compiling import reads, writes
from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, Record, layout, unpack
from fastex_kernels.loops.driver import DEPTH, HEIGHT, MASKED, START, WIDTH
from fastex_kernels.loops.grey import for_each_type

# The columns of a finding: the share clipped; then, if crushed, the number of greys that take 90%, the
# brightest of those, and the least and greatest value of the bulk.
CLIPPED, GREYS, BRIGHTEST, LOW, HIGH, FINDING = range(6)

_FEW_GREYS, _MOST = 16, 0.9
_GLANCE, _SAMPLE, _ENOUGH = 256, 2048, 128
# Two pixels of a crushed image share a grey with a chance of 0.048 or more; this is five deviations less.
_WELL_SPREAD = 0.036

_BY_GREY = (np.float64, 256)
WORK = layout(
    sample=(np.float64, _SAMPLE), counts=(np.int32, 256), lows=_BY_GREY, highs=_BY_GREY, leaders=_BY_GREY
)


@inlined
def _grey(value: float, low: float, scale: float) -> Any:
    return np.uint64(min(int64((value - low) * scale), 255))


@inlined
def _sample(values: Array, mask: Array, places: int, sample: Array) -> int:
    """Take one pixel from each of `places` equal parts, at a spot that locks on to no pattern."""
    places, taken = min(places, len(values)), 0
    part = (len(values) << 16) // places
    for place in range(places):
        at = np.uint64((place * part + (part * (place * 40503 & 0xFFFF) >> 16)) >> 16)
        sample[np.uint64(taken)] = values[at]
        taken += len(mask) == 0 or mask[at] != 0
    return taken


@inlined
def _sift(values: Array, mask: Array, aside: float, sample: Array) -> int:
    """Take evenly from all the pixels inside that differ from `aside`, however few they are."""
    taken, every, seen = 0, 1, 0
    for start in range(0, len(values), 256):
        part, inside, found = values[start : start + 256], mask[start : start + 256], False
        if len(mask):
            for at in range(len(part)):
                found |= (inside[at] != 0) & (part[at] != aside)
        else:
            for at in range(len(part)):
                found |= part[at] != aside
        for at in range(len(part) if found else 0):
            if part[at] == aside or (len(mask) and not inside[at]):
                continue
            if taken == _SAMPLE:
                taken, every = taken // 2, every * 2
                for kept in range(taken):
                    sample[kept] = sample[2 * kept]
            if seen & (every - 1) == 0:
                sample[taken] = part[at]
                taken += 1
            seen += 1
    return taken


@helper
def _is_well_spread(taken: int, low: float, high: float, work: Record) -> bool:
    for grey in range(256):
        work.counts[grey] = 0
    within, meetings, scale = 0, 0, 256 / (high - low)
    for value in work.sample[:taken]:
        if low <= value <= high:
            grey = _grey(value, low, scale)
            meetings += work.counts[grey]
            work.counts[grey] += 1
            within += 1
    return within >= max(_ENOUGH, _MOST * taken) and meetings < _WELL_SPREAD * within * (within - 1) / 2


@helper
def _commonest(taken: int, low: float, high: float, work: Record) -> tuple[float, int]:
    """The commonest value in the range among those that lead their grey (Boyer and Moore's vote)."""
    scale, votes, best = 256 / (high - low), work.counts, np.uint64(0)
    for grey in range(256):
        votes[grey], work.leaders[grey] = 0, np.nan
    for value in work.sample[:taken]:
        if low <= value <= high:
            grey = _grey(value, low, scale)
            leader = work.leaders[grey] if votes[grey] else value
            work.leaders[grey] = leader
            votes[grey] += 2 * (value == leader) - 1
    for grey in range(256):
        votes[grey] = 0
    for value in work.sample[:taken]:
        if low <= value <= high:
            grey = _grey(value, low, scale)
            votes[grey] += value == work.leaders[grey]
            best = grey if votes[grey] > votes[best] else best
    return work.leaders[best], votes[best]


@helper
def _judge(
    taken: int, low: float, high: float, aside: float, noise: float, work: Record, finding: Array
) -> None:
    counts, lows, highs, scale, rest = work.counts, work.lows, work.highs, 256 / (high - low), 0
    for grey in range(256):
        counts[grey], lows[grey], highs[grey] = 0, np.inf, -np.inf
    if low <= aside <= high:
        lows[_grey(aside, low, scale)] = highs[_grey(aside, low, scale)] = aside
    for value in work.sample[:taken]:
        if low <= value <= high and value != aside:
            grey = _grey(value, low, scale)
            counts[grey] += 1
            lows[grey], highs[grey] = min(lows[grey], value), max(highs[grey], value)
            rest += 1
    finding[LOW], finding[HIGH] = np.inf, -np.inf
    for grey in range(256):
        if 200 * counts[grey] > rest:
            finding[LOW], finding[HIGH] = min(finding[LOW], lows[grey]), max(finding[HIGH], highs[grey])
    crowd = merged = 0
    for greys in range(1, _FEW_GREYS + 1):
        most = fullest = 0
        for grey in range(256):
            most = max(most, counts[grey])
        while counts[fullest] < most:
            fullest += 1
        crowd += most
        merged += most if highs[fullest] - lows[fullest] > noise else 0
        counts[fullest], finding[BRIGHTEST] = 0, max(finding[BRIGHTEST], fullest)
        if crowd >= _MOST * rest:
            finding[GREYS] = greys if 2 * merged > crowd else 0
            return


@for_each_type
def survey(dtype: Any) -> tuple[Any, ...]:
    def survey(
        slot: int,
        pixels: Array,
        masks: Array,
        frames: Array,
        limits: Array,
        noise: float,
        works: Array,
        out: Array,
    ) -> None:
        """Fill a row of `out`, which starts as zeros, for each frame. Values within `noise` are the same.

        `limits` holds lo and hi, for all frames or for each.
        """
        work = unpack(works[slot], WORK)
        for index, frame in enumerate(frames):
            low, high = limits[min(index, len(limits) - 1)]
            stop = frame[START] + frame[DEPTH] * frame[HEIGHT] * frame[WIDTH]
            values, mask = pixels[frame[START] : stop], masks[frame[START] : stop if frame[MASKED] else 0]
            if not low < high or _is_well_spread(
                _sample(values, mask, _GLANCE, work.sample), low, high, work
            ):
                continue
            taken = _sample(values, mask, _SAMPLE, work.sample)
            if taken < _ENOUGH:
                taken = _sift(values, mask, np.nan, work.sample)
            clipped = 0
            for value in work.sample[:taken]:
                clipped += (value < low) | (value > high)
            out[index, CLIPPED] = clipped / max(taken, 1)
            aside, count = _commonest(taken, low, high, work)
            if taken - count < _ENOUGH:
                taken = _sift(values, mask, aside, work.sample)
            _judge(taken, low, high, aside, noise, work, out[index])

    arguments = reads(np.uint8), reads(np.int64, 2), reads(np.float64, 2), float64, writes(np.uint8, 2)
    return survey, reads(dtype), *arguments, writes(np.float64, 2)
