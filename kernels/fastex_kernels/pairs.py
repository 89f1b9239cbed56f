"""Pairs of pixels a fixed offset apart, laid side by side in two flat planes."""

import numpy as np

from fastex_kernels.blocks import (
    PIECE,
    Area,
    Image,
    Run,
    centres,
    copy_area,
    fill,
    is_masked,
    overlap,
    require,
)
from fastex_kernels.helpers import helper, inlined
from fastex_kernels.records import Array, Record, layout
from fastex_kernels.simd import LANES, SLACK, Vector, cast, load, lowest_bit

DIRECTIONS = {0: (0, 1), 45: (-1, 1), 90: (-1, 0), 135: (-1, -1)}
"""Steps in (rows, columns), by their angle anticlockwise on screen."""

STEPS = tuple(DIRECTIONS.values())

_PLANE = (np.uint8, PIECE * PIECE + 3 * SLACK)
PAIRS = layout(first=_PLANE, second=_PLANE, valid=_PLANE)


@helper
def load_pairs(image: Image, piece: int, down: int, across: int, pairs: Record) -> int:
    """Copy the pairs whose first pixel lies in a piece. Returns how many there are, valid or not."""
    bottom, right = image.height - max(down, 0), image.width - max(across, 0)
    first = overlap(centres(image, piece, 0), max(-down, 0), max(-across, 0), bottom, right)
    second = Area(first.top + down, first.left + across, first.height, first.width)
    size, gap = first.height * first.width, image.width - first.width
    if size and image.width <= PIECE and 8 * gap <= image.width:
        # Quicker than copying row by row: copy one stretch, and leave out the pairs that wrap around.
        size += (first.height - 1) * gap
        gaps = range(first.width, size, image.width)
        first, second = Area(first.top, first.left, 1, size), Area(second.top, second.left, 1, size)
    else:
        gaps = range(0, 0, 1)
    if is_masked(image):
        copy_area(image.mask, image.width, first, pairs.valid)
        copy_area(image.mask, image.width, second, pairs.second)
        require(pairs.valid, Run(0, size, 0), pairs.second, 0)
    else:
        fill(pairs.valid, 0, size, 1)
    for step in range(gap if len(gaps) else 0):
        for at in gaps:
            pairs.valid[np.uint64(at + step)] = 0
    fill(pairs.valid, size, 1, 0)
    copy_area(image.pixels, image.width, first, pairs.first)
    copy_area(image.pixels, image.width, second, pairs.second)
    return size


@inlined
def levels_at(plane: Array, at: int, levels: int) -> Vector:
    """Greys reduced to `levels`."""
    greys = load(plane, at, LANES)
    if levels & (levels - 1) == 0:
        return greys >> 8 - lowest_bit(levels)
    return cast((cast(greys, np.uint16) * levels) >> 8, np.uint8)
