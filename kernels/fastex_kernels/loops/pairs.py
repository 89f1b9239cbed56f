"""Pairs of pixels a fixed offset apart, laid side by side in two flat planes."""

from typing import NamedTuple

import numpy as np

from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, Record, layout
from fastex_kernels.loops.slabs import (
    PIECE,
    Area,
    Image,
    Stretch,
    centres,
    copy_area,
    fill,
    is_masked,
    overlap,
    require,
)
from fastex_kernels.simd import LANES, SLACK, Vector, cast, load, lowest_bit

DIRECTIONS = {0: (0, 1), 45: (-1, 1), 90: (-1, 0), 135: (-1, -1)}
"""Steps in (rows, columns), by their angle anticlockwise on screen."""

STEPS = tuple(DIRECTIONS.values())

_PLANE = (np.uint8, PIECE * PIECE + 3 * SLACK)
PAIR_PLANES = layout(first=_PLANE, second=_PLANE, valid=_PLANE)


class Pairs(NamedTuple):
    first: Array
    second: Array
    valid: Array
    size: int


@helper
def load_pairs(image: Image, piece: int, down: int, across: int, planes: Record) -> Pairs:
    """The pairs whose first pixel lies in a piece, among others that are not valid."""
    bottom, right = image.height - max(down, 0), image.width - max(across, 0)
    first = overlap(centres(image, piece, 0), max(-down, 0), max(-across, 0), bottom, right)
    size, gap = first.height * first.width, image.width - first.width
    if size and image.width <= PIECE and 8 * gap <= image.width:
        # Quicker than copying rows: take one stretch of the image, less the pairs that wrap around.
        size += (first.height - 1) * gap
        first = Area(first.top, first.left, 1, size)
    second = Area(first.top + down, first.left + across, first.height, first.width)
    if is_masked(image):
        copy_area(image.mask, image.width, first, planes.valid)
        copy_area(image.mask, image.width, second, planes.second)
        require(planes.valid, Stretch(0, size, 0), planes.second, 0)
    else:
        fill(planes.valid, 0, size, 1)
    is_stretch = first.height == 1
    for column in range(image.width - gap, min(image.width, size) if is_stretch else 0):
        for at in range(column, size, image.width):
            planes.valid[np.uint64(at)] = 0
    fill(planes.valid, size, 1, 0)
    start, other = first.top * image.width + first.left, second.top * image.width + second.left
    if is_stretch and max(start, other) + size + LANES <= len(image.pixels):
        firsts, seconds = image.pixels[start:], image.pixels[other:]
    else:
        copy_area(image.pixels, image.width, first, planes.first)
        copy_area(image.pixels, image.width, second, planes.second)
        firsts, seconds = planes.first[:], planes.second[:]
    return Pairs(firsts, seconds, planes.valid[:], size)


@inlined
def levels_at(plane: Array, at: int, levels: int) -> Vector:
    """Greys reduced to `levels`."""
    greys = load(plane, at, LANES)
    if levels & (levels - 1) == 0:
        return greys >> 8 - lowest_bit(levels)
    return cast((cast(greys, np.uint16) * levels) >> 8, np.uint8)
