"""From a row of windows' sums to the map's bands.

This does for a map what `add_offset` does for an image, with the same formulas. Their divisions by the
number of pairs would be a quarter of a map's time, so the sums are first scaled to those of one pair.
"""

import numpy as np

from fastex_kernels.glcm.measures import PAIRS, SQUARES, measure_at
from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, Record
from fastex_kernels.simd import cast, load, repeat, store, where

_STEP = 8


@inlined
def _invert(counts: Array, count: int) -> None:
    for at in range(0, count, _STEP):
        some = load(counts, at, _STEP)
        store(counts, at, where(some > 0, 1 / some, 0))


@inlined
def _scale(values: Array, factors: Array, count: int) -> None:
    for at in range(0, count, _STEP):
        store(values, at, load(values, at, _STEP) * load(factors, at, _STEP))


@helper
def add_matrix(request: Record, is_needed: Array, is_first: bool, count: int, pool: Record) -> None:
    """Add the measures of each window that has pairs to `pool.values`, and 1 to `pool.offsets`."""
    sums, shares, one = pool.sums, pool.sums[PAIRS], repeat(1, np.float64, _STEP)
    _invert(shares, count)
    for row in range(len(is_needed)):
        if is_needed[row] and row != PAIRS:
            _scale(sums[row], shares, count)
    if is_needed[SQUARES]:  # They go with the square of the pairs.
        _scale(sums[SQUARES], shares, count)
    for index in range(request.measure_count):
        kind, first_level, values = request.measures[index], request.first_level, pool.values[index]
        for at in range(0, count, _STEP):
            value = where(load(shares, at, _STEP) > 0, measure_at(kind, first_level, sums, at, one), 0)
            store(values, at, value if is_first else value + load(values, at, _STEP))
    for at in range(0, count, _STEP):
        found = where(load(shares, at, _STEP) > 0, one, 0)
        store(pool.offsets, at, found if is_first else found + load(pool.offsets, at, _STEP))


@helper
def write_means(measures: int, count: int, pool: Record, band: Array, pixels: Array, bands: int) -> None:
    """Write the pool's means, or NaN, to flat `pixels` that have `bands` each. `band` is scratch memory."""
    _invert(pool.offsets, count)
    for index in range(measures):
        for at in range(0, count, _STEP):
            share = load(pool.offsets, at, _STEP)
            mean = cast(load(pool.values[index], at, _STEP) * share, np.float32)
            store(band, at, where(share > 0, mean, np.nan))
        for at in range(count):
            pixels[np.uint64(index + at * bands)] = band[at]
