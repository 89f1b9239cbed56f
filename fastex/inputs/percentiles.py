"""Exact percentiles of more values than fit in memory.

Values become integer keys of the same order, and are counted by as many leading bits as keep the count
small. While a wanted rank lies in a bucket of several keys, the data is read again for that bucket.
Integers of up to 16 bits need one reading, and other values seldom more than two.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_MOST_BUCKETS = 2**16


class Counts(NamedTuple):
    shift: int  # The bits that were dropped from the keys.
    buckets: np.ndarray  # Rising.
    counts: np.ndarray


NOTHING = Counts(0, np.empty(0, np.int64), np.empty(0, np.int64))


def _flipped(bits: np.ndarray) -> np.ndarray:
    """Turns the bits of floats into keys, and back: those of negative numbers run the wrong way."""
    return bits ^ (bits >> 63 & 2**63 - 1)


def count(values: np.ndarray, only: Counts | None) -> Counts:
    """Count the finite values; with `only`, just those in its buckets."""
    if values.dtype.kind != "f":
        least = np.iinfo(values.dtype).min
        by_value = np.bincount(np.subtract(values, least, dtype=np.intp))
        found = np.flatnonzero(by_value)
        keys, counts = _flipped((found + least).astype(float).view(np.int64)), by_value[found]
    else:
        keys, counts = _flipped(values[np.isfinite(values)].astype(float).view(np.int64)), None
    if only is not None:
        kept = np.isin(keys >> only.shift, only.buckets)
        keys, counts = keys[kept], None if counts is None else counts[kept]
    if counts is None:
        keys, counts = np.unique(keys, return_counts=True)
    return _compacted(0, keys, counts)


def add(first: Counts, second: Counts) -> Counts:
    shift = max(first.shift, second.shift)
    buckets = np.concatenate([part.buckets >> shift - part.shift for part in (first, second)])
    order = np.argsort(buckets, kind="stable")
    return _compacted(shift, buckets[order], np.concatenate([first.counts, second.counts])[order])


def _compacted(shift: int, buckets: np.ndarray, counts: np.ndarray) -> Counts:
    if not len(buckets):
        return NOTHING
    changes, more = (buckets[1:] ^ buckets[:-1]).view(np.uint64), 0
    if len(changes) >= _MOST_BUCKETS:  # Drop the bits in which all but so many neighbours differ.
        more = int(np.partition(changes, -_MOST_BUCKETS)[-_MOST_BUCKETS]).bit_length()
    starts = np.flatnonzero(np.concatenate([[True], changes >> np.uint64(more)]))
    return Counts(shift + more, buckets[starts] >> more, np.add.reduceat(counts, starts))


class Search:
    """Narrows down some percentiles, interpolated as by `np.percentile`."""

    def __init__(self, percents: Sequence[float]) -> None:
        self.percents = percents
        self.only: Counts | None = None  # The buckets to count in the next reading.
        self.found: list[float] | None = None  # NaN if there are no values.

    def take(self, counted: Counts) -> None:
        """Take in one whole reading."""
        if not len(counted.counts):
            self.found = [math.nan] * len(self.percents)
            return
        if self.only is None:
            self.positions = np.array(self.percents) / 100 * (counted.counts.sum() - 1)
            self.ranks = np.array([np.floor(self.positions), np.ceil(self.positions)], np.int64)
        ends = counted.counts.cumsum()
        places = np.minimum(np.searchsorted(ends, self.ranks, "right"), len(ends) - 1)
        if counted.shift == 0:
            below, above = _flipped(counted.buckets[places]).view(float)
            self.found = (below + (above - below) * (self.positions % 1)).tolist()
            return
        kept = np.unique(places)
        self.only = Counts(counted.shift, counted.buckets[kept], counted.counts[kept])
        self.ranks += self.only.counts.cumsum()[np.searchsorted(kept, places)] - ends[places]
