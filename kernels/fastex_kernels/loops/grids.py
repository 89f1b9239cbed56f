"""A whole image or volume as one flat array of levels, and the loop that describes a batch of them.

Runs and zones cross any cut, so these kernels take an image whole and not in pieces. In a grid, levels
count from 1 and 0 means outside. Zeros follow each row and each slice and surround the whole, so a
neighbour is a fixed distance away and edges need no care. An image is a volume of one slice.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastex_kernels.jit.compiling import Worker, reads, worker, writes
from fastex_kernels.jit.helpers import helper, inlined, named
from fastex_kernels.jit.records import Array, Record, layout, unpack
from fastex_kernels.loops.driver import BATCH, DEPTH, HEIGHT, WIDTH, claim_range, image_at
from fastex_kernels.loops.places import WORD
from fastex_kernels.loops.slabs import Image, is_masked
from fastex_kernels.simd import Vector, bits_of, cast, count_bits, lane_numbers, load, repeat, store, where

MAX_PLACES = 2**32 - 1
MAX_STEPS = 13 * 16
_COPIED = 32

GEOMETRY = layout(
    levels=np.int64,
    reach=(np.int64, 3),  # The longest step across slices, rows and columns.
    step_count=np.int64,
    steps=(np.int64, (MAX_STEPS, 3)),
)
"""The first field of a plan, named `geometry`."""


class Grid(NamedTuple):
    levels: Array
    start: int  # A multiple of WORD, and at least a WORD more than the distance to any adjacent place.
    stop: int  # Likewise far from the end, `start + stop`.
    shape: tuple[int, int, int]
    row: int  # The distance from one row to the next.
    plane: int  # From one slice to the next.
    voxels: int  # How many are inside.


class GridKernel(NamedTuple):
    worker: Worker
    plan: np.dtype
    work: np.dtype
    spare: int  # How many uint32 it needs for each place of a grid. They may hold anything.


@inlined
def _whole_words(count: int) -> int:
    return (count + WORD - 1) & -WORD


@helper
def _arrange(frame: Array, reach: Array) -> tuple[int, int, int, int]:
    """A grid's `start`, `stop`, `row` and `plane`."""
    row = frame[WIDTH] + min(reach[2], frame[WIDTH])
    plane = row * (frame[HEIGHT] + min(reach[1], frame[HEIGHT]))
    start = _whole_words((plane if reach[0] else 0) + row + 1) + WORD
    return start, start + _whole_words(frame[DEPTH] * plane), row, plane


@worker(reads(np.int64, 2), reads(np.uint8), writes(np.int64))
def measure_grids(slot: int, frames: Array, plan_bytes: Array, out: Array) -> None:
    """Write the places of the largest grid, and the voxels of the largest frame and of all, to `out`."""
    reach = unpack(plan_bytes, GEOMETRY).reach[:]
    out[0] = out[1] = out[2] = 0
    for index in range(len(frames)):
        frame = frames[index]
        start, stop, _, _ = _arrange(frame, reach)
        voxels = frame[DEPTH] * frame[HEIGHT] * frame[WIDTH]
        out[0], out[1], out[2] = max(out[0], start + stop), max(out[1], voxels), out[2] + voxels


@inlined
def _copy_row(image: Image, source: int, levels: int, grid: Array, to: int) -> int:
    """Copy a row as levels, and return how many are inside. Up to a vector of zeros follows it."""
    voxels = 0
    for column in range(0, image.width, _COPIED):
        at, count = source + column, min(image.width - column, _COPIED)
        if at + _COPIED > len(image.pixels):
            for step in range(count):
                if not is_masked(image) or image.mask[at + step]:
                    grid[to + column + step] = (image.pixels[at + step] * levels >> 8) + 1
                    voxels += 1
            continue
        inside = lane_numbers(np.uint8, _COPIED) < count
        if is_masked(image):
            inside &= load(image.mask, at, _COPIED) != 0
        greys = cast(load(image.pixels, at, _COPIED), np.uint16)
        store(grid, to + column, where(inside, (greys * levels >> 8) + 1, 0))
        voxels += count_bits(bits_of(inside))
    return voxels


@helper
def _load_grid(image: Image, frame: Array, geometry: Record, levels: Array) -> Grid:
    start, stop, row, plane = _arrange(frame, geometry.reach[:])
    for at in range(0, start + stop, WORD):
        store(levels, at, repeat(0, np.uint16, WORD))
    voxels = 0
    for z in range(frame[DEPTH]):
        for y in range(image.height):
            source, to = (z * image.height + y) * image.width, start + z * plane + y * row
            voxels += _copy_row(image, source, geometry.levels, levels, to)
    return Grid(levels, start, stop, (frame[DEPTH], image.height, image.width), row, plane, voxels)


@inlined
def levels_from(grid: Grid, at: int) -> Vector:
    return load(grid.levels, at, WORD)


@inlined
def distance_of(grid: Grid, geometry: Record, step: int) -> int:
    """How far apart in the grid two places are that lie a step apart, whichever way it is taken."""
    steps = geometry.steps
    return abs(steps[step, 0] * grid.plane + steps[step, 1] * grid.row + steps[step, 2])


def grid_kernel(
    plan_type: np.dtype, work_type: np.dtype, describe: Callable[..., None], spare: int = 0
) -> GridKernel:
    """Assemble a kernel from `describe(grid, plan, work, spare, zeros, out)`, which writes one row.

    `zeros` is memory for a tally, and must be zero again afterwards. An empty grid gives NaN.
    """

    def work_on(
        slot: int,
        cursor: Array,
        pixels: Array,
        masks: Array,
        frames: Array,
        plan_bytes: Array,
        works: Array,
        levels: Array,
        spares: Array,
        zeros: Array,
        out: Array,
    ) -> None:
        plan, work = unpack(plan_bytes, plan_type), unpack(works[slot], work_type)
        first, stop = claim_range(cursor)
        while first < stop:
            for index in range(first, stop):
                image = image_at(pixels, masks, frames, index)
                grid = _load_grid(image, frames[index], plan.geometry, levels[slot])
                if grid.voxels:
                    describe(grid, plan, work, spares[slot], zeros[slot], out[index])
                else:
                    for column in range(out.shape[1]):
                        out[index, column] = np.nan
            first, stop = claim_range(cursor)

    runner = Worker(
        named(work_on, describe.__module__.partition(".")[2].replace(".", "_")),
        writes(np.int64),
        *BATCH,
        reads(np.uint8),
        writes(np.uint8, 2),
        writes(np.uint16, 2),
        writes(np.uint32, 2),
        writes(np.uint32, 2),
        writes(np.float64, 2),
    )
    return GridKernel(runner, plan_type, work_type, spare)
