"""Counting items by level and size, and the measures that runs, zones and dependences share.

A tally has a row of counts by level for each size that occurs, in order of first sight. Items that
cover V voxels have fewer than √(2V) different sizes, so a huge zone costs one row like any other.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, Record, layout
from fastex_kernels.loops.entropy import TERMS, entropy_term
from fastex_kernels.loops.grids import GEOMETRY, Grid
from fastex_kernels.simd import bits_of, load, lowest_bit, repeat, store

MEASURE_COUNT = 16
"""Of the seventeen that `measure` knows, the last is for NGLDM alone."""

STEP = 16
MAX_PITCH = 256 + STEP

PLAN = layout(
    geometry=GEOMETRY,
    merged=np.int64,  # How many steps in turn share a tally.
    pooled=np.int64,  # How many tallies in turn are averaged.
    inverse_squares=(np.float64, MAX_PITCH),
    terms=TERMS,
)
MEASURES = layout(by_level=(np.float64, MAX_PITCH), values=(np.float64, MEASURE_COUNT + 1))
"""Scratch memory for `measure`, which leaves its results in `values`."""


class Tally(NamedTuple):
    counts: Array  # Rows of `pitch` counts. Row 0 is not used.
    sizes: Array  # The size of each row; first, how many are in use.
    row_of: Array  # For each size, its row, or 0.
    pitch: int


@inlined
def tally_layout(voxels: int, levels: int, merged: int) -> tuple[int, int, int]:
    """The rows and pitch of a tally for so many voxels, and how many uint32 it takes in all."""
    rows = int(math.sqrt(2.0 * voxels * merged)) + 28  # Dependences need up to 27 rows, however few voxels.
    pitch = (levels + STEP) & -STEP
    return rows, pitch, rows * (pitch + 1) + voxels + 1


@inlined
def new_tally(grid: Grid, plan: Record, zeros: Array) -> Tally:
    rows, pitch, _ = tally_layout(grid.voxels, plan.geometry.levels, plan.merged)
    return Tally(zeros, zeros[rows * pitch :], zeros[rows * (pitch + 1) :], pitch)


@inlined
def row_start(tally: Tally, size: int) -> int:
    """Where the counts of a size begin."""
    row = int64(tally.row_of[uint64(size)])
    if row == 0:
        row = int64(tally.sizes[0]) + 1
        tally.sizes[0] = tally.row_of[uint64(size)] = row
        tally.sizes[uint64(row)] = size
    return row * tally.pitch


@inlined
def add_items(tally: Tally, levels: Array, sizes: Array, places: Array) -> None:
    """Count an item for each of `places`, with the level and size found there."""
    for index in range(len(places)):
        place = uint64(places[uint64(index)])
        tally.counts[uint64(row_start(tally, sizes[place]) + levels[place])] += np.uint32(1)


@helper
def measure(tally: Tally, voxels: int, plan: Record, work: Record) -> None:
    """Empty a tally into `work.values`. With n items of level i and size j, over N voxels, they are:

    the means of 1/j², j², 1/i², i², 1/(i²j²), i²/j², j²/i² and i²j²; Σ (items of a level)² over n and n²;
    Σ (items of a size)² over n and n²; n/N; the variances of i and of j; and the entropy and the sum
    of squares of the shares of (i, j).
    """
    values, by_level = work.values, work.by_level
    for index in range(MEASURE_COUNT + 1):
        values[index] = 0
    items = size_mean = size_scatter = size_squares = entropy_terms = cell_squares = 0.0
    for row in range(1, int64(tally.sizes[0]) + 1):
        size, start = int64(tally.sizes[row]), row * tally.pitch
        tally.sizes[row] = tally.row_of[size] = 0
        of_size = low = high = 0.0
        for at in range(0, tally.pitch, STEP):
            bits = bits_of(load(tally.counts, start + at, STEP) != 0)
            while bits:
                level = at + lowest_bit(bits)
                bits &= bits - 1
                count = int64(tally.counts[uint64(start + level)])
                of_size += count
                low += count * plan.inverse_squares[uint64(level)]
                high += count * level * level
                by_level[uint64(level)] += count
                entropy_terms += entropy_term(plan.terms, count)
                cell_squares += float(count) * count
            store(tally.counts, start + at, repeat(0, np.uint32, STEP))
        if of_size == 0:
            continue
        large = float(size) * size
        small = 1 / large
        terms = (
            of_size * small,
            of_size * large,
            low,
            high,
            low * small,
            high * small,
            low * large,
            high * large,
        )
        for index in range(len(terms)):
            values[index] += terms[index]
        items += of_size
        size_squares += of_size * of_size
        away = size - size_mean  # Welford's update: huge zones of like size would cancel in a sum of squares.
        size_mean += away * (of_size / items)
        size_scatter += of_size * away * (size - size_mean)
    tally.sizes[0] = 0
    level_squares, level_scatter = _drain_levels(by_level[: plan.geometry.levels + 1], items)
    for index in range(8):
        values[index] /= items
    values[8], values[9] = level_squares / items, level_squares / (items * items)
    values[10], values[11] = size_squares / items, size_squares / (items * items)
    values[12], values[13], values[14] = items / voxels, level_scatter / items, size_scatter / items
    values[15] = (entropy_term(plan.terms, int64(items)) - entropy_terms) / items
    values[16] = cell_squares / (items * items)


@inlined
def _drain_levels(by_level: Array, items: float) -> tuple[float, float]:
    """Σ count² and Σ count·(level − mean)² of a histogram, which is cleared."""
    weighted = squares = scatter = 0.0
    for level in range(len(by_level)):
        weighted += level * by_level[level]
    mean = weighted / items
    for level in range(len(by_level)):
        squares += by_level[level] * by_level[level]
        scatter += by_level[level] * ((level - mean) * (level - mean))
        by_level[level] = 0
    return squares, scatter


@inlined
def report(tally: Tally, grid: Grid, plan: Record, work: Record, out: Array) -> None:
    """Empty a tally of a whole grid into a row of features."""
    measure(tally, grid.voxels, plan, work)
    for index in range(len(out)):
        out[index] = work.values[index]
