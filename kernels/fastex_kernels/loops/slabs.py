"""Cutting an image into pieces, and copying a piece into a compact slab.

A slab is flat, so a neighbour is a fixed offset away and one loop covers all rows. That loop also
passes over the margins; the slab's `valid` plane says which positions count, and takes the mask too.
"""

from typing import NamedTuple

import numpy as np
from numba import int64

from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import CACHE_LINE, Array, Record, layout
from fastex_kernels.simd import (
    LANES,
    SLACK,
    Vector,
    bits_of,
    cast,
    count_bits,
    load,
    prefetch,
    repeat,
    store,
    total,
    where,
)

PIECE = 256
"""The side of a piece: small enough for the cache, large enough to pay for its margin."""

MAX_BORDER = 64
_ROWS_AHEAD = 12
PLANE = (PIECE + 2 * MAX_BORDER) ** 2 + 3 * SLACK
SLAB = layout(grey=(np.uint8, PLANE), inside=(np.uint8, PLANE), valid=(np.uint8, PLANE))


class Image(NamedTuple):
    pixels: Array  # Row after row. It may go on past the image, which lets vectors overshoot.
    mask: Array  # 0 or 1 for each pixel, or empty.
    height: int
    width: int


class Area(NamedTuple):
    top: int
    left: int
    height: int
    width: int


class Stretch(NamedTuple):
    """The flat positions in a slab from its first centre to its last."""

    start: int
    stop: int
    pitch: int


@inlined
def is_masked(image: Image) -> bool:
    return len(image.mask) > 0


@inlined
def divide_up(count: int, size: int) -> int:
    return (count + size - 1) // size


@helper
def piece_count(height: int, width: int) -> int:
    return divide_up(height, PIECE) * divide_up(width, PIECE)


@helper
def overlap(area: Area, top: int, left: int, bottom: int, right: int) -> Area:
    """The part of `area` within the given edges; 0 by 0 if there is none."""
    bottom, right = min(area.top + area.height, bottom), min(area.left + area.width, right)
    top, left = max(area.top, top), max(area.left, left)
    return Area(top, left, bottom - top, right - left) if bottom > top and right > left else Area(0, 0, 0, 0)


@helper
def centres(image: Image, piece: int, border: int) -> Area:
    """The pixels of a piece that lie at least `border` from every edge of the image."""
    across = max(divide_up(image.width, PIECE), 1)
    square = Area(piece // across * PIECE, piece % across * PIECE, PIECE, PIECE)
    return overlap(square, border, border, image.height - border, image.width - border)


@inlined
def grown(area: Area, margin: int) -> Area:
    return Area(area.top - margin, area.left - margin, area.height + 2 * margin, area.width + 2 * margin)


@inlined
def fill(plane: Array, start: int, count: int, value: int) -> None:
    """Set `count` bytes, and up to a vector more."""
    for at in range(start, start + count, LANES):
        store(plane, at, repeat(value, np.uint8, LANES))


@inlined
def copy_bytes(source: Array, start: int, count: int, plane: Array, to: int) -> None:
    """Copy `count` bytes; up to a vector more of `plane` is overwritten."""
    if start + count + LANES <= len(source):
        for step in range(0, count, LANES):
            store(plane, to + step, load(source, start + step, LANES))
        return
    whole = count & -LANES
    for step in range(0, whole, LANES):
        store(plane, to + step, load(source, start + step, LANES))
    for step in range(whole, count):
        plane[to + step] = source[start + step]


@inlined
def fetch_ahead(source: Array, start: int, count: int, step: int) -> None:
    """Prefetch a later row. Rows of a wide image lie too far apart for the CPU to foresee."""
    if abs(step) > 2 * PIECE:
        for at in range(start, start + count + CACHE_LINE, CACHE_LINE):
            prefetch(source, at + _ROWS_AHEAD * step)


@helper
def copy_area(source: Array, width: int, area: Area, plane: Array) -> None:
    """Copy an area of an image `width` wide to the start of a plane, with no gaps between rows."""
    if area.width == width:
        copy_bytes(source, area.top * width, area.height * width, plane, 0)
        return
    for row in range(area.height):
        start = (area.top + row) * width + area.left
        fetch_ahead(source, start, area.width, width)
        copy_bytes(source, start, area.width, plane, row * area.width)


@inlined
def _padding_source(at: int, size: int, mirror: bool) -> int:
    while mirror and not 0 <= at < size:
        at = -1 - at if at < 0 else 2 * size - 1 - at
    return min(max(at, 0), size - 1)


@helper
def copy_padded(source: Array, image: Image, area: Area, mirror: bool, plane: Array) -> None:
    """As `copy_area`, for an area that reaches past the edges, which are mirrored or repeated."""
    before = max(0, -area.left)
    stop = min(area.width, image.width - area.left)
    for row in range(area.height):
        start, to = _padding_source(area.top + row, image.height, mirror) * image.width, row * area.width
        if not mirror:
            fill(plane, to, before, source[start])
        copy_bytes(source, start + area.left + before, stop - before, plane, to + before)
        if not mirror:
            fill(plane, to + stop, area.width - stop, source[start + image.width - 1])
    for step in range(before + area.width - stop if mirror else 0):
        column = step if step < before else stop + step - before
        origin = _padding_source(area.left + column, image.width, mirror) - area.left
        for row in range(area.height):
            plane[np.uint64(row * area.width + column)] = plane[np.uint64(row * area.width + origin)]


@helper
def mark_centres(valid: Array, area: Area, around: Area) -> Stretch:
    """Mark `area` as valid in a slab that holds `around`."""
    pitch = around.width
    start = (area.top - around.top) * pitch + area.left - around.left
    for row in range(area.height):
        fill(valid, start + row * pitch, area.width, 1)
        fill(valid, start + row * pitch + area.width, pitch - area.width + 1, 0)
    return Stretch(start, start + (area.height - 1) * pitch + area.width if area.height else start, pitch)


@helper
def require(valid: Array, stretch: Stretch, inside: Array, offset: int) -> None:
    """Keep as valid only the centres whose neighbour at `offset` is inside."""
    for at in range(stretch.start, stretch.stop, LANES):
        store(valid, at, load(valid, at, LANES) & load(inside, at + offset, LANES))


@helper
def erode(inside: Array, area: Area, side: int) -> None:
    """Leave set the positions that are the top left corner of a square that is all inside."""
    for step in (1, area.width):
        reach = 1
        while reach < side:
            gain = min(reach, side - reach)
            require(inside, Stretch(0, area.height * area.width - gain * step, 0), inside, gain * step)
            reach += gain


@helper
def load_centres(image: Image, piece: int, border: int, slab: Record) -> Stretch:
    """Copy a piece's centres and their margin. A masked centre stays valid until `require` drops it."""
    area = centres(image, piece, border)
    around = grown(area, border if area.height else 0)
    copy_area(image.pixels, image.width, around, slab.grey)
    if is_masked(image):
        copy_area(image.mask, image.width, around, slab.inside)
    return mark_centres(slab.valid, area, around)


@inlined
def valid_at(slab: Record, at: int) -> Vector:
    return load(slab.valid, at, LANES) != 0


@helper
def count_valid(valid: Array, stretch: Stretch) -> int:
    number = 0
    for at in range(stretch.start, stretch.stop, LANES):
        number += count_bits(bits_of(load(valid, at, LANES) != 0))
    return number


@helper
def sum_valid(greys: Array, valid: Array, stretch: Stretch) -> int:
    sums = repeat(0, np.uint32, LANES)
    for at in range(stretch.start, stretch.stop, LANES):
        sums += cast(where(load(valid, at, LANES) != 0, load(greys, at, LANES), 0), np.uint32)
    return int64(total(sums))
