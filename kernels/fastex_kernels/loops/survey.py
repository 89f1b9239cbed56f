"""How well a range suits each image: what it clips, and how few greys it leaves the rest.

The greys are counted on an even sample of the pixels inside the mask, with the commonest value set
aside, since that is often a background or a saturated one.
"""

from typing import Any

import numpy as np
from numba import float64, int64

from fastex_kernels.jit.compiling import reads, writes
from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, Record, layout, unpack
from fastex_kernels.loops.driver import DEPTH, HEIGHT, MASKED, START, WIDTH
from fastex_kernels.loops.grey import for_each_type
from fastex_kernels.simd import cast, greatest, lane_numbers, load, maximum, minimum, repeat, store, where

# The columns of a finding. CLIPPED is a share, or 0 if that is small. The rest are 0 unless the image is
# crowded: 90% of it lies on FEW greys or fewer, and most of that shares a grey with a different value.
# They are the number of those greys, the brightest of them, the share on FEW + 1 greys, and the least and
# greatest value but for a trace at each end.
CLIPPED, GREYS, BRIGHTEST, SHARE, LOW, HIGH, FINDING = range(7)
FEW, _MOST, _TRACE = 16, 0.9, 0.002
_SOME_CLIPPED = 0.1

_LEAST_SAMPLE, _MOST_SAMPLE, _ENOUGH = 512, 4096, 128
_OUTSIDE = 256  # In place of the grey of a value that is clipped or set aside.
_STEP = 16
WORK = layout(
    sample=(np.float64, _MOST_SAMPLE + _STEP),
    greys=(np.uint32, _MOST_SAMPLE + _STEP),
    counts=(np.int32, 256 + _STEP),
    ranked=(np.int32, FEW + 1),
    votes=(np.int32, 256 + _STEP),
    last=(np.float64, 256 + _STEP),
)


@inlined
def _sample(values: Array, mask: Array, sample: Array) -> int:
    """Take one pixel from each of many equal parts, at a spot that locks on to no pattern."""
    places, taken = min(max(len(values) >> 7, _LEAST_SAMPLE), _MOST_SAMPLE, len(values)), 0
    part = (len(values) << 16) // places
    for place in range(places):
        at = np.uint64((place * part + (part * (place * 40503 & 0xFFFF) >> 16)) >> 16)
        sample[np.uint64(taken)] = values[at]
        taken += len(mask) == 0 or mask[at] != 0
    return taken


@helper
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
            if taken == 2 * _LEAST_SAMPLE:
                taken, every = taken // 2, every * 2
                for kept in range(taken):
                    sample[kept] = sample[2 * kept]
            if seen & (every - 1) == 0:
                sample[taken] = part[at]
                taken += 1
            seen += 1
    return taken


@inlined
def _clipped_share(values: Array, mask: Array, low: float, high: float) -> float:
    clipped = inside = 0
    for at in range(len(values)):
        counts = len(mask) == 0 or mask[at] != 0
        clipped += counts & ((values[at] < low) | (values[at] > high))
        inside += counts
    return clipped / inside


@helper
def _tally(taken: int, low: float, high: float, aside: float, work: Record) -> int:
    """Count the sample by grey, and rank the fullest as count·256 + grey. Returns how many were counted."""
    counts, scale = work.counts, 256 / (high - low)
    for at in range(0, taken, _STEP):
        values = load(work.sample, at, _STEP)
        counted = (values >= low) & (values <= high)
        greys = cast(minimum(where(counted, (values - low) * scale, 0), 255), np.uint32)
        store(work.greys, at, where(values == aside, _OUTSIDE, where(counted, greys, _OUTSIDE)))
    for grey in range(_OUTSIDE + 1):
        counts[grey] = 0
    for at in range(taken):
        counts[work.greys[at]] += 1
    bar = 2**31 - 1
    for rank in range(FEW + 1):
        best = repeat(0, np.int32, _STEP)
        for grey in range(0, 256, _STEP):
            keys = (load(counts, grey, _STEP) << 8) + lane_numbers(np.int32, _STEP) + grey
            best = where(keys < bar, maximum(best, keys), best)
        bar = work.ranked[rank] = greatest(best)
    return taken - counts[_OUTSIDE]


@inlined
def _on_fullest(work: Record) -> int:
    found = 0
    for key in work.ranked[:]:
        found += key >> 8
    return found


@helper
def _commonest(taken: int, work: Record) -> tuple[float, int]:
    """The value that leads its grey by most (Boyer and Moore's vote), and its count."""
    votes, leaders = work.votes, work.last
    for grey in range(_OUTSIDE + 1):
        votes[grey] = 0
    for at in range(taken):
        grey, value = work.greys[at], work.sample[at]
        leader = leaders[grey] = leaders[grey] if votes[grey] else value
        votes[grey] += 2 * (value == leader) - 1
    best = work.ranked[0] & 255
    for key in work.ranked[:]:
        best = key & 255 if votes[key & 255] > votes[best] else best
    count = 0
    for at in range(taken):
        count += work.sample[at] == leaders[best]
    return leaders[best], count


@helper
def _judge(
    taken: int, counted: int, aside: float, aside_grey: int, noise: float, work: Record, finding: Array
) -> None:
    merges, last = work.votes, work.last
    for grey in range(_OUTSIDE + 1):
        merges[grey], last[grey] = 0, np.nan
    last[aside_grey] = aside
    for at in range(taken):
        grey, value = work.greys[at], work.sample[at]
        merges[grey] += abs(value - last[grey]) > noise
        last[grey] = value
    greys = crowd = merged = brightest = 0
    while crowd < _MOST * counted and greys <= FEW:
        grey, count = work.ranked[greys] & 255, work.ranked[greys] >> 8
        greys, crowd, brightest = greys + 1, crowd + count, max(brightest, grey)
        merged += count if merges[grey] else 0
    if greys > FEW or 2 * merged <= crowd:
        return
    first, below, last_grey, above = 0, work.counts[0], 255, work.counts[255]
    while below <= _TRACE * counted + 1 < counted:
        first += 1
        below += work.counts[first]
    while above <= _TRACE * counted + 1 < counted:
        last_grey -= 1
        above += work.counts[last_grey]
    low, high = np.inf, -np.inf
    for at in range(taken):
        grey, value = work.greys[at], work.sample[at]
        if first <= grey <= last_grey:
            low, high = value if value < low else low, value if value > high else high
    finding[GREYS], finding[BRIGHTEST], finding[SHARE] = greys, brightest, _on_fullest(work) / counted
    finding[LOW], finding[HIGH] = low, high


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
            if not low < high:
                continue
            stop = frame[START] + frame[DEPTH] * frame[HEIGHT] * frame[WIDTH]
            values, mask = pixels[frame[START] : stop], masks[frame[START] : stop if frame[MASKED] else 0]
            taken = _sample(values, mask, work.sample)
            if taken < _ENOUGH:
                taken = _sift(values, mask, np.nan, work.sample[:])
            counted = _tally(taken, low, high, np.nan, work)
            if taken - counted > _SOME_CLIPPED * taken:
                out[index, CLIPPED] = _clipped_share(values, mask, low, high)
            if (
                not counted or _on_fullest(work) < _MOST * counted
            ):  # Setting a value aside would not crowd it.
                continue
            aside, count = _commonest(taken, work)
            if counted - count < _ENOUGH:
                taken = _sift(values, mask, aside, work.sample[:])
            counted = _tally(taken, low, high, aside, work)
            aside_grey = min(int64((aside - low) * (256 / (high - low))), 255)
            _judge(taken, counted, aside, aside_grey, noise, work, out[index])

    arguments = reads(np.uint8), reads(np.int64, 2), reads(np.float64, 2), float64, writes(np.uint8, 2)
    return survey, reads(dtype), *arguments, writes(np.float64, 2)
