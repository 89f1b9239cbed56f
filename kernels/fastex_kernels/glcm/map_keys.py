"""What a map knows of each pixel pair: planes of small numbers, its keys.

A pair's key lies at the top left corner of the box around its two pixels, so that the pairs of any
window fill a rectangle. Key 0 means that there is no pair, at the image's edges and under a mask alike.
"""

from fastex_kernels.jit.helpers import helper
from fastex_kernels.jit.records import Array
from fastex_kernels.simd import LANES, load, maximum, minimum, store, where

# The keys of levels i and j, counted from 1: |i − j|, i + j, the cell (the diagonal's first), min and max.
DIFFERENCE, SUM, CELL, LESSER, GREATER = range(5)
KEYS = 256 * 257 // 2 + 1
_STEP = LANES // 2


@helper
def load_levels(greys: Array, inside: Array, top: int, left: int, levels: int, out: Array) -> None:
    """out = 1 + floor(grey·levels/256) from (top, left) on, or 0 off the image and outside a mask, if any.

    The first row is 0 too: it is the row that leaves while a window is still filling.
    """
    height, width = greys.shape
    start, stop = max(left, 0), min(left + out.shape[1], width)
    for row in range(len(out)):
        line = out[row]
        for column in range(len(line)):
            line[column] = 0
        if row and 0 <= top + row < height:
            line, source = line[start - left :], greys[top + row, start:stop]
            for column in range(len(source)):
                line[column] = 1 + (source[column] * levels >> 8)
            if inside.size:
                flags = inside[top + row, start:stop]
                for column in range(len(flags)):
                    line[column] *= flags[column] != 0


@helper
def fill_keys(tile: Array, rows: int, down: int, across: int, levels: int, planes: Array) -> None:
    """The first `len(planes)` kinds of key for one offset, from `rows` rows of `load_levels`."""
    stride, size = tile.shape[1], planes.shape[1]
    to_first = max(-down, 0) * stride + max(-across, 0)
    to_second = to_first + down * stride + across
    for at in range(0, (rows - abs(down)) * stride, _STEP):
        first, second = load(tile, at + to_first, _STEP), load(tile, at + to_second, _STEP)
        lesser, greater = minimum(first, second), maximum(first, second)
        is_pair, difference = lesser > 0, greater - lesser
        store(planes, DIFFERENCE * size + at, where(is_pair, difference + 1, 0))
        store(planes, SUM * size + at, where(is_pair, first + second - 1, 0))
        if len(planes) > CELL:
            cell = difference * levels - (difference * (difference - 1) >> 1) + lesser
            store(planes, CELL * size + at, where(is_pair, cell, 0))
        if len(planes) > LESSER:
            store(planes, LESSER * size + at, lesser)
            store(planes, GREATER * size + at, where(is_pair, greater, 0))
