"""Counting the turns of a smoothed grey along every line of four directions.

    s_0 = v_0        s_k = clamp(s_(k − 1), v_k − threshold/2, v_k + threshold/2), for a line of greys v

A turn is a move of s against its last move. The row is the turns per pixel in each direction.

A line must be walked in order, so the lanes of a vector follow different lines. Strips of lines are
copied to a slab with one step to a row: transposed for 0°, and sheared for the diagonals. A
diagonal that leaves the image comes back on the other side as a new line.
"""

import numpy as np

from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, Record, layout
from fastex_kernels.loops.driver import kernel
from fastex_kernels.loops.pairs import STEPS
from fastex_kernels.loops.slabs import (
    PIECE,
    SLAB,
    Area,
    Image,
    copy_area,
    copy_bytes,
    divide_up,
    fetch_ahead,
    fill,
    is_masked,
    piece_count,
)
from fastex_kernels.simd import (
    LANES,
    cast,
    lane_numbers,
    load,
    maximum,
    minimum,
    repeat,
    store,
    total,
    view,
    where,
)

TOTALS = 2 * len(STEPS)  # For each direction, its extrema and its pixels.
_LINE_START = 2  # In the slab's `inside`, beside 0 and 1.
_WORD_BYTES = 8 * LANES

PLAN = layout(totals=np.int64, threshold=np.int64)
WORK = layout(
    slab=SLAB,
    words=(np.uint8, 8 * PIECE),
    smoothed=(np.int16, PIECE),  # In half grey levels.
    last_move=(np.int16, PIECE),
    was_inside=(np.uint8, PIECE),
)


@helper
def _transpose(source: Array, width: int, area: Area, work: Record, plane: Array) -> None:
    compact = work.slab.valid
    copy_area(source, width, area, compact)
    for left in range(0, area.width, 8):
        for row in range(area.height):
            store(work.words, 8 * row, load(compact, row * area.width + left, 8))
        for row in range(0, area.height, LANES):
            words = view(load(work.words, 8 * row, _WORD_BYTES), np.uint64)
            for column in range(8):
                store(plane, (left + column) * PIECE + row, cast(words >> 8 * column, np.uint8))


@helper
def _shear(source: Array, image: Image, across: int, strip: Area, plane: Array) -> None:
    """Copy the steps of a strip whose lines go up the image, moving `across` with each."""
    left = (strip.left + strip.top * across) % image.width
    for step in range(strip.height):
        start, head = (
            (image.height - 1 - strip.top - step) * image.width,
            min(strip.width, image.width - left),
        )
        fetch_ahead(source, start + left, head, across - image.width)
        copy_bytes(source, start + left, head, plane, step * PIECE)
        copy_bytes(source, start, strip.width - head, plane, step * PIECE + head)
        left += across
        left = 0 if left == image.width else image.width - 1 if left < 0 else left


@inlined
def _mark_line_starts(image: Image, across: int, strip: Area, inside: Array) -> None:
    entry = 0 if across > 0 else image.width - 1
    line = (entry - strip.left - strip.top * across) % image.width
    for step in range(strip.height):
        if line < strip.width:
            inside[step * PIECE + line] *= _LINE_START
        line -= across
        line = 0 if line == image.width else image.width - 1 if line < 0 else line


@inlined
def _load(image: Image, direction: int, strip: Area, work: Record) -> None:
    """A strip's rows are steps, and its columns lines."""
    slab, across = work.slab, STEPS[direction][1]
    if not is_masked(image):
        fill(slab.inside, 0, strip.height * PIECE, 1)
    if direction == 0:
        area = Area(strip.left, strip.top, strip.width, strip.height)
        _transpose(image.pixels, image.width, area, work, slab.grey)
        if is_masked(image):
            _transpose(image.mask, image.width, area, work, slab.inside)
        return
    _shear(image.pixels, image, across, strip, slab.grey)
    if is_masked(image):
        _shear(image.mask, image, across, strip, slab.inside)
    if across:
        _mark_line_starts(image, across, strip, slab.inside)


@inlined
def _walk(strip: Area, first: int, threshold: int, work: Record, totals: Array) -> None:
    """Take a vector of lines through the slab."""
    smoothed, last_move = load(work.smoothed, first, LANES), load(work.last_move, first, LANES)
    was_inside = load(work.was_inside, first, LANES)
    extrema = pixels = repeat(0, np.int16, LANES)
    for at in range(first, strip.height * PIECE, PIECE):
        inside, value = (
            load(work.slab.inside, at, LANES),
            cast(load(work.slab.grey, at, LANES), np.int16) * 2,
        )
        goes_on = (inside == 1) & (was_inside != 0)
        moved = minimum(maximum(smoothed, value - threshold), value + threshold)
        move = minimum(maximum(moved - smoothed, -1), 1)
        extrema = where(goes_on, extrema - minimum(move * last_move, 0), extrema)
        last_move = where(goes_on, where(move != 0, move, last_move), 0)
        smoothed, was_inside = where(goes_on, moved, value), inside
        pixels += cast(inside != 0, np.int16)
    store(work.smoothed, first, smoothed)
    store(work.last_move, first, last_move)
    store(work.was_inside, first, was_inside)
    lines = lane_numbers(np.int16, LANES) < strip.width - first
    totals[0] += total(where(lines, extrema, 0))
    totals[1] += total(where(lines, pixels, 0))


@helper
def _accumulate(stage: int, image: Image, piece: int, plan: Record, work: Record, totals: Array) -> None:
    """Lines cross pieces, so a piece's number only picks a share of the strips."""
    pieces = piece_count(image.height, image.width)
    for direction in range(len(STEPS)):
        lines, steps = (image.width, image.height) if direction else (image.height, image.width)
        strips = divide_up(lines, PIECE)
        for left in range(piece * strips // pieces * PIECE, (piece + 1) * strips // pieces * PIECE, PIECE):
            fill(work.was_inside, 0, PIECE, 0)
            for top in range(0, steps, PIECE):
                strip = Area(top, left, min(PIECE, steps - top), min(PIECE, lines - left))
                _load(image, direction, strip, work)
                for first in range(0, strip.width, LANES):
                    _walk(strip, first, plan.threshold, work, totals[2 * direction :])


@helper
def _finish(image: Image, plan: Record, work: Record, totals: Array, out: Array) -> None:
    for direction in range(len(out)):
        out[direction] = totals[2 * direction] / totals[2 * direction + 1]


KERNEL = kernel(PLAN, WORK, _accumulate, _finish)
